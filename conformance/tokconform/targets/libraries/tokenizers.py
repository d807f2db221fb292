"""Hugging Face's tokenizers, the authority for tokenizer.json."""

from dataclasses import replace

from tokconform.targets.libraries.base import LibraryTarget
from tokconform.targets.python.adapt import tokenizers_operations
from tokconform.vocabularies import Vocabulary
from tokconform.vocabularies.json_formats import in_format_1
from tokref.formats.files import as_text


def applies(vocabulary: Vocabulary) -> bool:
    convertible = vocabulary.authority == "tiktoken" and vocabulary.reference is not None
    own = vocabulary.authority == "tokenizers"
    return own or convertible or vocabulary.sibling("tokenizer.json") is not None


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
    text = as_text(in_format_1(path or vocabulary.files("tokenizer.json")[0]).read_bytes())
    tokenizer = tokenizers.Tokenizer.from_str(text)
    # Saved truncation and padding shape a batch; they are no part of tokenizing.
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return LibraryTarget(tokenizers_operations(tokenizer), aliases)
