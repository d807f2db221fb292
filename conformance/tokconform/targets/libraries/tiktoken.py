r"""OpenAI's tiktoken, the authority for rank files.

tiktoken and tokenizers differ in these ways:

- By default, tiktoken raises `ValueError` on a special token's spelling, and spells special tokens
  out when it decodes. tokenizers recognises the spelling, and skips the tokens when it decodes.
- tiktoken decodes the added token `café` as `"café"`. At byte level, tokenizers 0.23 reads `é` as
  the byte E9, and gives `"caf\ufffd"`.
- tiktoken panics on a byte that has no token, and tokenizers drops the byte before merging.
- tiktoken merges any pair that spells a token, and tokenizers only the listed pairs.

tiktoken also panics on a pattern that matches the empty string, and on loading two tokens with one
rank. With GPT-2's pattern, its matcher's stack overflows on 999,999 spaces and then `x`. A Rust
panic reaches Python as `PanicException`, which `except Exception` does not catch.

Where one special token begins another, tiktoken has no rule: `<a>` wins over `<a>b`, but `<b>b`
over `<b>`. The reference takes the longer. o200k_harmony gives the ID 200018 to both
`<|endofprompt|>` and `<|reserved_200018|>`. tiktoken and the reference decode it as the first.
"""

from dataclasses import replace

from tokconform.targets.libraries.base import LibraryTarget
from tokconform.targets.python.adapt import tiktoken_operations
from tokconform.vocabularies import Vocabulary
from tokref import Tokenizer, VocabularyError, bytelevel
from tokref.formats import convert


def applies(vocabulary: Vocabulary) -> bool:
    return vocabulary.authority == "tiktoken"


def ranks_and_pattern(vocabulary: Vocabulary) -> tuple[Tokenizer, str]:
    if vocabulary.outline and vocabulary.outline.ranks:
        return vocabulary.outline.ranks, vocabulary.outline.pattern
    reference = vocabulary.require_reference("Converting to ranks")
    convert.require_plain(reference, "tiktoken")
    pattern = convert.sole_pattern(reference)
    assert pattern
    if vocabulary.authority != "tiktoken" and not convert.family_of(pattern):
        raise VocabularyError("its pattern is written for another regex engine.")
    return replace(reference, model=convert.as_ranks(reference)), pattern.source


def load(vocabulary: Vocabulary) -> LibraryTarget:
    import tiktoken

    ranks, pattern = ranks_and_pattern(vocabulary)
    encoding = tiktoken.Encoding(
        vocabulary.name,
        pat_str=pattern,
        mergeable_ranks={bytelevel.unspell(t): rank for t, rank in ranks.model.vocab.items()},
        special_tokens={token.content: token.id for token in ranks.added},
    )
    return LibraryTarget(tiktoken_operations(encoding))
