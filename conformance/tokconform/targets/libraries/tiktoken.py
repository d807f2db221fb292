"""OpenAI's tiktoken, the authority for rank files."""

from dataclasses import replace
from typing import Any

from tokconform.operations import Op
from tokconform.targets.libraries.base import LibraryTarget, Operations
from tokconform.vocabularies import Vocabulary
from tokref import Tokenizer, VocabularyError, bytelevel
from tokref.formats import convert


def applies(vocabulary: Vocabulary) -> bool:
    return vocabulary.authority == "tiktoken"


def operations(encoding: Any) -> Operations:
    specials = set(encoding.special_tokens_set)
    return {
        Op.ENCODE: encoding.encode_ordinary,
        Op.ENCODE_SPECIAL: lambda text: encoding.encode(
            text, allowed_special=specials, disallowed_special=()
        ),
        Op.DECODE: encoding.decode_bytes,
        Op.DECODE_TEXT: encoding.decode,
    }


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
    return LibraryTarget(operations(encoding))
