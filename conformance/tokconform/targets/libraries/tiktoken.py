"""OpenAI's tiktoken, the authority for rank files."""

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
