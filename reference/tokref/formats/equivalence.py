"""Which differences between two descriptions of a tokenizer can change an answer."""

import re
from collections.abc import Iterator

from tokref import bytelevel, unicode
from tokref.fast import Tokenizer
from tokref.formats import convert
from tokref.models.bpe import as_bpe
from tokref.patterns.dialects import parse
from tokref.split import Split, Splitter

# A token whose last line begins with what may be white space.
_ENDS_IN_INDENT = re.compile(rb"[\r\n][ \t\v\f\xc2\xe1-\xe3][^\r\n]*\Z")


def split_key(stage: Splitter) -> object:
    """Equal for stages that cut the same pieces, as far as their spelling shows."""
    if not isinstance(stage, Split):
        return stage
    if stage.matches_are_pieces and (family := convert.family_of(stage.pattern)):
        return family
    elements = parse(stage.pattern.source, stage.pattern.dialect, unicode.REGEX_ENGINES)
    return tuple(elements), stage.behavior, stage.invert, stage.name == "Digits"


def splitting(tokenizer: Tokenizer) -> list[object]:
    """Equal for pipelines that give the same IDs with this tokenizer's tokens."""
    keys = [split_key(stage) for stage in tokenizer.splitters]
    if keys == ["cl100k_base"] and tokenizer.model.byte_level:
        # Llama 3's pattern is cl100k's, except that it cuts trailing white space after a newline.
        spans_cut = map(_ENDS_IN_INDENT.search, map(bytelevel.unspell, tokenizer.model.vocab))
        if not any(spans_cut) and not whole_piece_matters(tokenizer, only_spaces=True):
            return ["llama3"]
    return keys


def whole_piece_matters(tokenizer: Tokenizer, only_spaces: bool = False) -> bool:
    return any(unformed_tokens(tokenizer, only_spaces))


def unformed_tokens(tokenizer: Tokenizer, only_spaces: bool = False) -> Iterator[str]:
    """The tokens that looking up a piece would find, and merging would not."""
    model = as_bpe(tokenizer.model)
    added = {token.content: token for token in tokenizer.added}
    for token, token_id in model.vocab.items():
        if len(token) < 2 or (only_spaces and not bytelevel.unspell(token).isspace()):
            continue
        if token in added and not (
            added[token].special and tokenizer.split(token, False) == [token]
        ):
            continue  # it never arrives as a piece
        if model.ids(model.merge(model.symbols(token))) != [token_id]:
            yield token


def flags_that_matter(tokenizer: Tokenizer) -> list[str]:
    """The flags of added tokens that can change this tokenizer's IDs."""
    flags = ["lstrip", "rstrip", "single_word"]
    return [*flags, "normalized"] if normalized_flag_matters(tokenizer) else flags


def normalized_flag_matters(tokenizer: Tokenizer) -> bool:
    """Without a normalizer the flag only orders two searches, which shows if tokens overlap."""
    if tokenizer.normalizers:
        return True
    texts = {token.content for token in tokenizer.added}
    beginnings = {text[:n] for text in texts for n in range(1, len(text))}
    return any(
        text[n:] in beginnings or (n > 0 and any(text.startswith(other, n) for other in texts))
        for text in texts
        for n in range(len(text))
        if text[n] in beginnings or text[n] in texts
    )
