"""Hugging Face's tokenizers, the authority for tokenizer.json."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tokconform.operations import Op
from tokconform.targets.libraries.base import LibraryTarget, Operations
from tokconform.vocabularies import Vocabulary
from tokref.formats.files import as_text


def applies(vocabulary: Vocabulary) -> bool:
    convertible = vocabulary.authority == "tiktoken" and vocabulary.reference is not None
    own = vocabulary.authority == "tokenizers"
    return own or convertible or vocabulary.sibling("tokenizer.json") is not None


def operations(tokenizer: Any) -> Operations:
    # Saved truncation and padding shape a batch; they are no part of tokenizing.
    tokenizer.no_truncation()
    tokenizer.no_padding()

    def encoder(as_text: bool, wrap: bool) -> Callable[[str], Any]:
        def encode(text: str) -> Any:
            tokenizer.encode_special_tokens = as_text
            return tokenizer.encode_batch_fast([text], add_special_tokens=wrap)[0].ids

        return encode

    return {
        Op.ENCODE: encoder(as_text=True, wrap=False),
        Op.ENCODE_SPECIAL: encoder(as_text=False, wrap=False),
        Op.ENCODE_WRAPPED: encoder(as_text=False, wrap=True),
        Op.DECODE_TEXT: lambda ids: tokenizer.decode(ids, skip_special_tokens=False),
    }


def load(vocabulary: Vocabulary) -> LibraryTarget:
    import tokenizers

    native = vocabulary.source and vocabulary.source.format == "tokenizer.json"
    # A file that came with the model is compared too, but never taken for the authority.
    foreign = vocabulary.authority != "tokenizers"
    path = vocabulary.sibling("tokenizer.json") if native or foreign else None
    # tokenizer.json cannot give one ID two spellings, as o200k_harmony does.
    firsts = {token.id: token for token in reversed(vocabulary.added)}
    aliases = [] if path else [t.content for t in vocabulary.added if firsts[t.id] is not t]
    if aliases and vocabulary.reference:
        reference = replace(vocabulary.reference, added=tuple(firsts.values()))
        vocabulary = replace(vocabulary, reference=reference, key=vocabulary.key + "-unaliased")
    text = as_text((path or vocabulary.files("tokenizer.json")[0]).read_bytes())
    return LibraryTarget(operations(tokenizers.Tokenizer.from_str(text)), aliases)
