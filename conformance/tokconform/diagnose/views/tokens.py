"""Read two lists of IDs view by view: the frame, added tokens, the text, and its boundaries.

Each view is blind to what the others show. The text is compared whatever its tokens are, and
boundaries are compared only where both lists spell the same text.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from itertools import accumulate, pairwise

from tokconform.core.model import Stage
from tokconform.core.operations import Op
from tokconform.diagnose.views.difference import (
    A_TIE,
    INSIDE_A_CHARACTER,
    UNKNOWN_TEXT,
    Change,
    Difference,
    Kind,
    before_the_cut,
    changes,
    class_of,
    common_ends,
    of_text,
)
from tokconform.faults import INTENDED_ERRORS
from tokconform.vocabularies import Vocabulary
from tokref import Tokenizer
from tokref.decode import BYTE_TOKEN
from tokref.models.unigram import Unigram
from tokref.models.wordpiece import WordPiece

CONTEXT = 4  # Of the tokens that two answers begin or end with alike, this many are read.
MOST_READ = 600  # tokens of each answer
# Each change of the text moves the boundaries near it. With more changes than this, the boundaries
# that differ are mostly such consequences, so they are not read.
MOST_CHANGES_READ_AROUND = 3
ROUNDING = 0.001  # Sums of 32-bit scores can be off by this much in a text of a few kilobytes.


class Spelling:
    """What the IDs of a vocabulary spell."""

    def __init__(self, vocabulary: Vocabulary, ports_unknown: int | None = None) -> None:
        """`ports_unknown` is an added token that the port gives in place of the unknown one."""
        self.vocabulary, self.tokens = vocabulary, vocabulary.tokens
        model = vocabulary.reference and vocabulary.reference.model
        # A byte-level model needs no unknown token, but its port may still give the file's.
        self.unknown = vocabulary.ids.get(getattr(model, "unknown", None) or "<unk>")
        self.ports_unknown = ports_unknown
        self.added = vocabulary.added_ids - {self.unknown, ports_unknown}
        # WordPiece marks each token that continues a word, so its IDs show where words begin.
        self.prefix = model.prefix.encode() if isinstance(model, WordPiece) else b""
        self._model = model
        self.bytes_of = cache(self._bytes_of)

    @cached_property
    def byte_tokens(self) -> set[int]:
        return {n for name, n in self.vocabulary.ids.items() if BYTE_TOKEN.fullmatch(name)}

    def _bytes_of(self, token_id: int) -> bytes:
        if token_id in (self.unknown, self.ports_unknown) or token_id not in self.tokens:
            return UNKNOWN_TEXT.encode()
        return self.tokens[token_id].removeprefix(self.prefix) or self.prefix

    def text(self, ids: list[int]) -> str:
        return b"".join(map(self.bytes_of, ids)).decode(errors="surrogateescape")

    def score(self, ids: list[int]) -> float:
        """The sum of these tokens' scores. It is not a number unless the model is Unigram."""
        if not isinstance(self._model, Unigram):
            return math.nan
        spellings = self.vocabulary.require_reference("Reading scores").spellings
        return sum(self._model.scores.get(spellings.get(n, ""), math.nan) for n in ids)

    def starts(self, ids: list[int]) -> list[int]:
        """The byte offset at which each token starts, and then the end of the last."""
        return [*accumulate(map(len, map(self.bytes_of, ids)), initial=0)]

    def word_starts(self, ids: list[int]) -> set[int]:
        places = zip(ids, self.starts(ids), strict=False)
        return {at for n, at in places if not self.tokens.get(n, b"").startswith(self.prefix)}


def read_ids(
    spelling: Spelling,
    theory: Tokenizer | None,
    op: Op,
    data: bytes,
    one: list[int],
    got: list[int],
) -> Iterator[Difference]:
    """`one` is the prediction of the tokenizer `theory`."""
    frame, right = _without_frame(spelling, op, data, one)
    other_frame, wrong = _without_frame(spelling, op, data, got)
    if frame != other_frame or right == wrong:
        yield Difference(Stage.WRAP, Kind.FRAME)
    unknown, ports = spelling.unknown, spelling.ports_unknown
    # The two spell the same text, so one in place of the other would be read as another cut.
    if ports is not None and {unknown, ports} <= {*right} ^ {*wrong}:
        yield Difference(Stage.MERGE, Kind.KNOWN if unknown in right else Kind.UNKNOWN)
        right, wrong = ([ports if n == unknown else n for n in ids] for ids in (right, wrong))
    if right == wrong:
        return
    start, end = (max(count - CONTEXT, 0) for count in common_ends(right, wrong))
    right, wrong = right[start : len(right) - end], wrong[start : len(wrong) - end]
    if not all(map(spelling.tokens.__contains__, wrong)):
        yield Difference(Stage.LOAD, Kind.NO_SUCH_ID)
    elif [n for n in right if n in spelling.added] != [n for n in wrong if n in spelling.added]:
        yield Difference(Stage.ADDED_TOKENS, Kind.ADDED)
    else:
        found = [*_in_the_text(spelling, theory, right, wrong)]
        # Otherwise two tokens are spelled alike, or the difference lies beyond what was read.
        yield from found or [Difference(Stage.MERGE, Kind.RECUT, INSIDE_A_CHARACTER)]


def _without_frame(
    spelling: Spelling, op: Op, data: bytes, ids: list[int]
) -> tuple[list[int], list[int]]:
    """The frame, which is the added tokens at the ends that the input lacks, and the rest."""
    reference = spelling.vocabulary.reference
    wrapper = reference.wrapper if reference and op is Op.ENCODE_WRAPPED else ((), ())

    def frames(token_id: int, side: int, taken: int) -> bool:
        if token_id in spelling.added and spelling.tokens[token_id].strip() in data:
            return token_id in wrapper[side] and taken < len(wrapper[side])
        return token_id in spelling.added or token_id in wrapper[side]

    start, stop = 0, len(ids)
    while start < stop and frames(ids[start], 0, start):
        start += 1
    while start < stop and frames(ids[stop - 1], 1, len(ids) - stop):
        stop -= 1
    return [*ids[:start], *ids[stop:]], ids[start:stop]


def _in_the_text(
    spelling: Spelling, theory: Tokenizer | None, right: list[int], wrong: list[int]
) -> Iterator[Difference]:
    is_read_whole = max(len(right), len(wrong)) <= MOST_READ
    is_same_text = not is_read_whole and spelling.text(right) == spelling.text(wrong)
    right, wrong = right[:MOST_READ], wrong[:MOST_READ]
    text, other = spelling.text(right), spelling.text(wrong)
    changed = [] if text == other else [*changes(text, other)]
    real = changed if is_read_whole else before_the_cut(changed, min(len(text), len(other)))
    for start, stop, other_start, other_stop in () if is_same_text else real:
        old, new = text[start:stop], other[other_start:other_stop]
        # WordPiece's unknown token takes a whole word, so text that seems lost may lie inside one.
        if spelling.prefix and not new and UNKNOWN_TEXT not in old:
            new = _unknown_at(other, other_start)
        elif spelling.prefix and not old and UNKNOWN_TEXT not in new:
            old = _unknown_at(text, start)
        yield of_text(Stage.NORMALIZE, old, new)
    if len(changed) > MOST_CHANGES_READ_AROUND:
        return
    starts, other_starts = spelling.starts(right), spelling.starts(wrong)
    stretches = [
        stretch
        for same_text in _between(changed, text, other)
        for stretch in _stretches(same_text, starts, other_starts)
        if right[stretch.start : stretch.stop] != wrong[stretch.other_start : stretch.other_stop]
    ]
    if not stretches:
        return
    data = text.encode(errors="surrogateescape")
    pieces = spelling.word_starts(right) if spelling.prefix else _piece_starts(theory, text)
    other_pieces = spelling.word_starts(wrong) if spelling.prefix else set()
    for start, stop, other_start, other_stop in stretches:
        shift = starts[start] - other_starts[other_start]
        own = starts[start:stop]
        ports = [at + shift for at in other_starts[other_start:other_stop]]
        words = [at for at in ports if at - shift in other_pieces]
        kept = words if spelling.prefix else ports
        if joined := [at for at in own if at in pieces and at not in kept]:
            yield Difference(Stage.SPLIT, Kind.JOINED, classes_at(data, joined[0]))
        elif cut := [at for at in words if at not in pieces]:
            yield Difference(Stage.SPLIT, Kind.CUT, classes_at(data, cut[0]))
        elif _is_a_tie(spelling, right[start:stop], wrong[other_start:other_stop]):
            yield Difference(Stage.MERGE, Kind.RECUT, A_TIE)
        else:
            at = next(iter([*ports[1:], *own[1:]]), own[0])
            yield Difference(Stage.MERGE, Kind.RECUT, classes_at(data, at))


def _is_a_tie(spelling: Spelling, right: list[int], wrong: list[int]) -> bool:
    return abs(spelling.score(right) - spelling.score(wrong)) < ROUNDING


def _unknown_at(text: str, place: int) -> str:
    return UNKNOWN_TEXT * (UNKNOWN_TEXT in text[max(place - 1, 0) : place + 1])


def _between(changed: list[Change], text: str, other: str) -> Iterator[Change]:
    """The stretches of equal text between the changes, in bytes."""

    def size(part: str) -> int:
        return len(part.encode(errors="surrogateescape"))

    ends = Change(len(text), len(text), len(other), len(other))
    at = other_at = 0
    for before, after in pairwise([Change(0, 0, 0, 0), *changed, ends]):
        at += size(text[before.start : before.stop])
        other_at += size(other[before.other_start : before.other_stop])
        length = size(text[before.stop : after.start])
        yield Change(at, at + length, other_at, other_at + length)
        at, other_at = at + length, other_at + length


def _stretches(same_text: Change, starts: list[int], other_starts: list[int]) -> Iterator[Change]:
    """The runs of tokens from one boundary that both answers have to the next, as indices."""

    def boundaries(all_starts: list[int], start: int, stop: int) -> dict[int, int]:
        places = range(bisect_left(all_starts, start), bisect_right(all_starts, stop))
        return {all_starts[place] - start: place for place in places}

    own, ports = boundaries(starts, *same_text[:2]), boundaries(other_starts, *same_text[2:])
    for start, stop in pairwise(at for at in own if at in ports):
        yield Change(own[start], own[stop], ports[start], ports[stop])


def _piece_starts(theory: Tokenizer | None, text: str) -> set[int]:
    """Where pieces begin in normalized text. There are none if splitting would change the text."""
    with suppress(*INTENDED_ERRORS):
        pieces = theory.split(text, False) if theory else []
        if "".join(pieces) == text:
            sizes = (len(piece.encode(errors="surrogateescape")) for piece in pieces)
            return set(accumulate(sizes))
    return set()


def classes_at(data: bytes, offset: int) -> str:
    """The classes of the characters before and after a byte offset."""
    before = data[max(offset - 4, 0) : offset].decode(errors="ignore")[-1:]
    after = data[offset : offset + 4].decode(errors="ignore")[:1]
    if 0x80 <= data[offset : offset + 1].ljust(1)[0] < 0xC0:
        return INSIDE_A_CHARACTER
    return "".join(class_of(char) if char else "-" for char in (before, after))
