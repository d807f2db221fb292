"""The tokens of the probe vocabularies for WordPiece and Unigram.

The parent's special tokens keep their IDs wherever those are small, since a port may have them
built in. Only `special-ids` moves them.
"""

import random
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from itertools import count, product
from typing import Any

from tokref import Tokenizer, VocabularyError, unicode
from tokref.added import AddedToken
from tokref.character_map import MapClusters, MapLongest
from tokref.formats import json_models, sentencepiece, tokenizer_json
from tokref.formats.sentencepiece import Kind, Piece
from tokref.models.unigram import Unigram
from tokref.models.wordpiece import WordPiece
from tokref.normalize import SPACE_MARK
from tokref.unicode_export import mappings

KEPT_IDS = 200  # a special token above this is moved down, to keep the probe small
MOST_SPECIALS = 8
LONGEST_TOKEN = 300  # characters
SYMBOLS = [chr(point) for point in range(0x21, 0x7F)]
# Nothing continues a word with c but "bc" and "cc". So "abc" is unknown, though "a" and "bc" spell
# it, and "cab" can only begin a word. The last four show in decoding, and in reading lines.
WORD_STARTS = ("ab", "aaa", "ba", "cab", "bbbb", "constructor", "\U00010330", "\xdf")
WORD_PARTS = ("bc", "cc", "aab", "bab", "aaaa", "\U00010330", "\xdf", "#", "##", "\u2028", "a\x85a")
# Powers of two, so that sums are exact and ties are ties in any arithmetic.
SINGLE_SCORE, LOWEST_SCORE, HAIR = -4.0, -32.0, 2.0**-8
TIED = {
    "aa": -8.0, "ab": -6.0, "bc": -6.0, "ba": -6.0, "cb": -6.0 + HAIR, "ac": -8.0 - HAIR,
    "cc": -7.0, "bbb": -12.5, "abc": -10.0, "cab": -9.0, "abab": -12.0, "ccc": -13.0,
    f"{SPACE_MARK}a": -7.0, f"{SPACE_MARK}b": -8.0, f"{SPACE_MARK}ca": -11.0,
}  # fmt: skip
# No token is the first letter of these alone. Taking it as unknown must still be tried, and in the
# word that each three spell, that loses or wins by a quarter.
AROUND_UNKNOWN = {
    "\u0436\u0437": LOWEST_SCORE, "\u0437\u0438": -1.0, "\u0438": -10.75,
    "\u0431\u0432": LOWEST_SCORE, "\u0432\u0433": -1.0, "\u0433": -11.25,
    "\U00010330\U00010331": -9.0,
}  # fmt: skip


def build(base: Tokenizer, name: str, flagged: Iterable[AddedToken]) -> Tokenizer:
    """`flagged` are further added tokens, whose IDs are chosen here."""
    model = base.model
    assert isinstance(model, WordPiece | Unigram)
    scores = _unigram(base, model, name) if isinstance(model, Unigram) else {}
    ordinary = _wordpiece(base, model, name) if isinstance(model, WordPiece) else [*scores]
    specials = _specials(base, model.unknown)
    tokens = _in_id_order(specials, ordinary, moved=name == "special-ids")
    if base.authority == "sentencepiece":
        return _as_model_file(base, tokens, scores)
    vocab = {token: n for n, token in enumerate(tokens)}
    added = [token for token in base.added if token.content in specials]
    if isinstance(model, WordPiece):
        fields = json_models.write(replace(model, vocab=vocab))
    else:
        scores = dict.fromkeys(tokens, SINGLE_SCORE) | dict.fromkeys(specials, 0.0) | scores
        fields = json_models.write(replace(model, vocab=vocab, scores=scores))
    try:
        processor = _renumbered(base.declared["post_processor"], vocab)
    except KeyError as error:
        raise VocabularyError(f"Its post-processor needs the token {error}.") from None
    added_tokens = [asdict(token) for token in (*added, *flagged)]
    own = {"added_tokens": added_tokens, "post_processor": processor, "model": fields}
    return tokenizer_json.read({**base.declared, **own})


def _specials(base: Tokenizer, unknown: str | None) -> dict[str, int]:
    """The tokens that the pipeline needs, and the first few other special ones."""
    ids = {**base.model.vocab, **{token.content: token.id for token in base.added}}
    needed = [base.model_spelling(n) for side in base.wrapper for n in side]
    others = [token.content for token in base.added if token.special][:MOST_SPECIALS]
    return {text: ids[text] for text in (unknown, *needed, *others) if text and text in ids}


def _in_id_order(specials: Mapping[str, int], ordinary: list[str], moved: bool) -> list[str]:
    kept = {} if moved else {n: text for text, n in specials.items() if n < KEPT_IDS}
    last = [text for text in reversed([*specials]) if text not in kept.values()]
    tokens = [text for text in dict.fromkeys(ordinary) if text not in specials]
    fillers = (f"[unused{n}]" for n in count())
    for token_id in sorted(kept):
        tokens += (next(fillers) for _ in range(token_id - len(tokens)))
        tokens.insert(token_id, kept[token_id])
    return [*tokens, *last]


def _characters(base: Tokenizer, name: str) -> list[str]:
    """ASCII, and for `characters` all that normalizing can write. None is changed by it."""
    written = list(SYMBOLS)
    if name == "characters":
        for table in mappings.tables(base.at_unicode(unicode.VERSIONS[-1])):
            written += map(chr, table.values)
        for stage in base.normalizers:
            if isinstance(stage, MapClusters | MapLongest):
                written += "".join(stage.table.replacements)
    chars = sorted(set(written) - {*unicode.white_space(), SPACE_MARK, "\0"})
    return [char for char in chars if char in base.normalize(char)]


def _long(letters: str, longest: int) -> list[str]:
    sizes = [size for size in (17, 33, 65, 129, 257) if size < longest]
    return [letter * size for letter, size in product(letters, (*sizes, longest))]


def _wordpiece(base: Tokenizer, model: WordPiece, name: str) -> list[str]:
    starts = _characters(base, name)
    parts = starts.copy()
    if name == "dead-ends":
        starts += WORD_STARTS
        parts = [*WORD_PARTS, *(char for char in parts if char != "c")]
    elif name == "long-tokens":
        longest = min(model.max_chars, LONGEST_TOKEN)
        starts += _long("a\U00010330", longest)
        parts += _long("b", longest - 1)
    return [*starts, *(model.prefix + part for part in parts)]


def _unigram(base: Tokenizer, model: Unigram, name: str) -> dict[str, float]:
    scores = dict.fromkeys([SPACE_MARK, *_characters(base, name)], SINGLE_SCORE)
    if name == "ties":
        # IDs follow neither the scores nor the order of the texts.
        tied = [*(TIED | AROUND_UNKNOWN).items()]
        scores |= random.Random(0).sample(tied, len(tied))
    elif name == "long-tokens":
        scores |= dict.fromkeys(_long("a\U00010330", LONGEST_TOKEN), 2 * SINGLE_SCORE)
    if model.byte_fallback:
        scores |= {f"<0x{byte:02X}>": 0.0 for byte in range(256)}
    return scores


def _as_model_file(base: Tokenizer, tokens: list[str], scores: Mapping[str, float]) -> Tokenizer:
    pieces, dummy_prefix, squeeze = sentencepiece.disassemble(base)
    kinds = {p.text: p.kind for p in pieces if p.kind in (Kind.UNKNOWN, Kind.CONTROL, Kind.BYTE)}
    before, after = ([base.spelling(n) for n in side] for side in base.wrapper)
    return sentencepiece.assemble(
        [Piece(text, scores.get(text, 0.0), kinds.get(text, Kind.NORMAL)) for text in tokens],
        dummy_prefix,
        squeeze,
        unigram=True,
        character_map=sentencepiece.character_map_of(base),
        bos=next(iter(before), ""),
        eos=next(iter(after), ""),
    )


def _renumbered(processor: Any, vocab: Mapping[str, int]) -> Any:
    """A post-processor of tokenizer.json, which states the IDs of its tokens, with the probe's."""
    match processor:
        case {"special_tokens": dict(named)}:
            ids = {key: [vocab[text] for text in entry["tokens"]] for key, entry in named.items()}
            return processor | {"special_tokens": {k: named[k] | {"ids": ids[k]} for k in named}}
        case {"cls": [first, _], "sep": [last, _]}:
            return processor | {"cls": [first, vocab[first]], "sep": [last, vocab[last]]}
        case {"processors": list(steps)}:
            return processor | {"processors": [_renumbered(step, vocab) for step in steps]}
    return processor
