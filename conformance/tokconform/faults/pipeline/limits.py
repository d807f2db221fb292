"""Limits: something is counted, and beyond a number it is cut off, cut up or refused.

A value is SUBJECT:NUMBER:EFFECT. A subject is a count, such as `ids`, or a site and a unit, such as
`input-utf16`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from typing import Any, NamedTuple, TypeVar

from tokconform.core.model import Stage
from tokconform.core.operations import Op, parse_ids
from tokconform.faults import values
from tokconform.faults.edits import in_scanner, on_ids, override, with_raw_bytes
from tokconform.faults.fault import INTENDED_ERRORS, Clue, Words, fail, space
from tokconform.faults.models.bpe import in_bpe, with_loop
from tokconform.faults.parameters import LEAST_LIMIT, cut_place, round_numbers
from tokconform.faults.sites import SITES, Rewrite, texts_at
from tokconform.faults.values import Value
from tokref import Tokenizer
from tokref.models.bpe import BPE, NEVER

T = TypeVar("T")
# A limit may lie this far below the size of the shortest failure.
NEAR = 3
# A split pattern may look at this many characters past the end of a piece.
LOOKAHEAD = 4


class Unit(NamedTuple):
    noun: str
    codec: str
    width: int  # bytes of the codec
    errors: str  # what becomes of a character that a cut falls in; "strict" if it moves the cut
    phrase: str = ""

    def encode(self, text: str) -> bytes:
        return text.encode(self.codec, "surrogateescape" if self.width == 1 else "surrogatepass")

    def size(self, text: str) -> int:
        return len(self.encode(text)) // self.width

    def decode(self, data: bytes) -> str:
        return data.decode(self.codec, "ignore" if self.errors == "strict" else self.errors)


UNITS = {
    "bytes": Unit("bytes", "utf-8", 1, "strict"),
    "characters": Unit("characters", "utf-32-le", 4, "surrogatepass"),
    "utf16": Unit("UTF-16 units", "utf-16-le", 2, "strict"),
    "raw-bytes": Unit("bytes", "utf-8", 1, "surrogateescape", ", even inside a character"),
    "broken-bytes": Unit("bytes", "utf-8", 1, "replace", ", with U+FFFD for a cut character"),
    "lossy-bytes": Unit("bytes", "utf-8", 1, "ignore", ", which loses a character that is cut"),
    "broken-utf16": Unit("UTF-16 units", "utf-16-le", 2, "replace", ", even inside a pair"),
}
ANY_LENGTH = "Handle all of it, however long it is."
BUFFER = f"{ANY_LENGTH} One possible reason is a buffer of a fixed size."
# How a report says each effect, and its fix.
EFFECTS = {
    "first": ("is cut to its first {size}", BUFFER),
    "last": ("is cut to its last {size}", ANY_LENGTH),
    "fails": ("fails above {size}", BUFFER),
    "lost": ("is lost whole above {size}", BUFFER),
    "wraps": ("has a length that wraps to 0 above {size}", "Hold lengths in a wider integer."),
    "chunks": ("is handled in chunks of {size}", "Cut only where the result cannot depend on it."),
}
# Only for a unit that can cut a character: the chunks become text one by one, and are then joined.
REJOINED = "rejoined"
EFFECTS[REJOINED] = ("becomes text in chunks of {size}", "Join the bytes first, and decode once.")
# A chunk ends at the last of these characters that fits, with the character or without it.
BREAKS = {
    "chunks-before-space": (" ", 0),
    "chunks-after-space": (" ", 1),
    "chunks-before-line-end": ("\n", 0),
    "chunks-after-line-end": ("\n", 1),
}


def _limited(items: Sequence[T], size: int, effect: str, width: int = 1) -> list[Sequence[T]]:
    """`width` items make one unit of the size."""
    size *= width
    if len(items) <= size:
        return [items]
    if effect == "chunks":
        return [items[at : at + size] for at in range(0, len(items), size)]
    if effect == "fails":
        fail()
    if effect == "wraps":
        return [items[: len(items) % (size + width)]]
    return [{"first": items[:size], "last": items[-size:], "lost": items[:0]}[effect]]


def _whole_chunks(text: str, unit: Unit, size: int, effect: str) -> Iterator[str]:
    mark, kept = BREAKS.get(effect, ("", 0))
    at = 0
    while chunk := unit.decode(unit.encode(text[at : at + size])[: size * unit.width]):
        if mark and at + len(chunk) < len(text) and (end := chunk.rfind(mark) + kept) > 0:
            chunk = chunk[:end]
        yield chunk
        at += len(chunk)


def _text_limit(unit: Unit, size: int, effect: str) -> Rewrite:
    def rewrite(text: str) -> list[str]:
        if len(text) * values.LONGEST_CHARACTER <= size or unit.size(text) <= size:
            return [text]
        if effect in BREAKS or (effect == "chunks" and unit.errors == "strict"):
            return [*_whole_chunks(text, unit, size, effect)]
        cut = "chunks" if effect == REJOINED else effect
        parts: list[Any] = _limited(unit.encode(text), size, cut, unit.width)
        texts = [*map(unit.decode, parts)]
        return ["".join(texts)] if effect == REJOINED else texts

    return rewrite


def _on_ids(t: Tokenizer, size: int, effect: str) -> Tokenizer:
    return on_ids(t, lambda ids: list(_limited(ids, size, effect)[0]))


def _on_wrapped(t: Tokenizer, size: int, effect: str) -> Tokenizer | None:
    varied = override(t, wrap=lambda wrap, ids: list(_limited(wrap(ids), size, effect)[0]))
    return _on_ids(varied, size, effect) if any(t.wrapper) and effect == "first" else None


def _on_pieces(t: Tokenizer, size: int, effect: str) -> Tokenizer:
    return override(t, merge=lambda merge, pieces: merge(_limited([*pieces], size, effect)[0]))


def _on_blocks(t: Tokenizer, size: int, effect: str) -> Tokenizer:
    """A piece ends at the edge of a block, though the pattern can look across it."""

    def split(inherited: Callable[[str, bool], list[str]], text: str, first: bool) -> list[str]:
        pieces = []
        for start in range(0, len(text), size):
            room = size
            for piece in inherited(text[start : start + size + LOOKAHEAD], first and not start):
                pieces += [piece[:room]] if room > 0 else []
                room -= len(piece)
        return pieces

    return override(t, split=split)


def _on_piece_ids(t: Tokenizer, size: int, effect: str) -> Tokenizer:
    def merge(inherited: Callable[[list[str]], list[int]], pieces: list[str]) -> list[int]:
        return [n for piece in pieces for n in _limited(inherited([piece]), size, effect)[0]]

    return override(t, merge=merge)


def _on_decoded_ids(t: Tokenizer, size: int, effect: str) -> Tokenizer:
    def chunks(inherited: Callable[..., Any], ids: list[int], exact: bool) -> list[str]:
        return [text for some in _limited(ids, size, effect) for text in inherited(some, exact)]

    return override(t, chunks=chunks)


def _on_matches(t: Tokenizer, size: int, effect: str) -> Tokenizer | None:
    return in_scanner(t, find=lambda find, text: _limited([*find(text)], size, effect)[0])


def _on_symbols(t: Tokenizer, size: int, effect: str) -> Tokenizer:
    def merge(inherited: Callable[[list[str]], list[str]], symbols: list[str]) -> list[str]:
        if effect == "lost":
            return symbols if len(symbols) > size else inherited(symbols)
        return [token for some in _limited(symbols, size, effect) for token in inherited([*some])]

    return in_bpe(t, merge=merge)


def _rounds(model: BPE, symbols: list[str], at_once: bool) -> Iterator[list[str]]:
    """The symbols before merging, and after each round of it."""
    parts, ranks = list(symbols), [model.rank(*pair) for pair in pairwise(symbols)]
    yield parts
    while (best := min(ranks, default=NEVER)) != NEVER:
        at = ranks.index(best)
        while True:
            parts[at : at + 2] = [model.join(parts[at], parts[at + 1])]
            near = parts[max(at - 1, 0) : at + 2]
            ranks[max(at - 1, 0) : at + 2] = [model.rank(*pair) for pair in pairwise(near)]
            if not (at_once and best in ranks[at + 1 :]):
                break
            at = ranks.index(best, at + 1)
        yield parts


def _on_rounds(at_once: bool, t: Tokenizer, size: int, effect: str) -> Tokenizer:
    def loop(model: BPE, symbols: list[str]) -> list[str]:
        return [*islice(_rounds(model, symbols, at_once), size + 1)][-1]

    return with_loop(t, loop)


def _pieces(clue: Clue) -> list[str]:
    t = clue.varied
    segments = t.segments(clue.text, clue.op is not Op.ENCODE)
    return [piece for s in segments if not s.token for piece in t.split(s.text, s.start == 0)]


def _longest_symbols(clue: Clue) -> list[str]:
    model = clue.varied.model
    piece = max(_pieces(clue), key=len, default="")
    return model.symbols(model.spell(piece)) if isinstance(model, BPE) else []


def _count_rounds(at_once: bool, clue: Clue) -> int:
    model, symbols = clue.varied.model, _longest_symbols(clue)
    if not isinstance(model, BPE) or len(symbols) > LONGEST_MERGED:
        return 0
    return sum(1 for _ in _rounds(model, symbols, at_once)) - 1


# Counting rounds takes quadratic time, so it is not done for a piece of more symbols than this.
LONGEST_MERGED = 5000


class Count(NamedTuple):
    subject: str
    noun: str
    stage: Stage
    apply: Callable[[Tokenizer, int, str], Tokenizer | None]
    measure: Callable[[Clue], int]
    effects: Mapping[str, str]  # each with its own phrase, or "" for that of EFFECTS


def _id_count(clue: Clue) -> int:
    wrappers = sum(map(len, clue.varied.wrapper)) * (clue.op is Op.ENCODE_WRAPPED)
    return len(clue.expected.ids) - wrappers if clue.expected.ok else 0


_CUTS = dict.fromkeys(("first", "last", "fails", "lost", "wraps"), "")
COUNTS = {
    "ids": Count("an answer", "IDs", Stage.WRAP, _on_ids, _id_count, _CUTS),
    "wrapped-ids": Count(
        "an answer, with its closing tokens,", "IDs", Stage.WRAP, _on_wrapped,
        lambda clue: len(clue.expected.ids), {"first": ""},
    ),
    "pieces": Count("a text", "pieces", Stage.SPLIT, _on_pieces, lambda c: len(_pieces(c)), _CUTS),
    "blocks": Count(
        "a piece", "characters", Stage.SPLIT, _on_blocks, lambda clue: len(clue.text),
        {"chunks": "ends at each multiple of {size} in the text"},
    ),
    "piece-ids": Count(
        "a piece", "IDs", Stage.MERGE, _on_piece_ids,
        lambda clue: max((len(clue.varied.merge([p])) for p in _pieces(clue)), default=0), _CUTS,
    ),
    "added-tokens": Count(
        "a text", "added tokens", Stage.ADDED_TOKENS, _on_matches,
        lambda clue: sum(bool(s.token) for s in clue.varied.segments(clue.text, True)),
        {"first": "is searched only for its first {size}", "fails": ""},
    ),
    "symbols": Count(
        "a piece", "symbols", Stage.MERGE, _on_symbols, lambda clue: len(_longest_symbols(clue)),
        {"lost": "is not merged at all above {size}", "chunks": "", "first": "", "fails": ""},
    ),
    "merges": Count(
        "merging", "merges", Stage.MERGE, partial(_on_rounds, False), partial(_count_rounds, False),
        {"first": "stops after {size} in a piece"},
    ),
    "rounds": Count(
        "merging", "rounds", Stage.MERGE, partial(_on_rounds, True), partial(_count_rounds, True),
        {"first": "stops after {size} in a piece, each of which merges one pair everywhere"},
    ),
    "decoded-ids": Count(
        "a list to decode", "IDs", Stage.DECODE, _on_decoded_ids,
        lambda clue: len(parse_ids(clue.data)), {**_CUTS, "chunks": ""},
    ),
}  # fmt: skip


@dataclass(frozen=True)
class Limit(Value):
    subject: str
    size: int
    effect: str

    def __post_init__(self) -> None:
        site, _, unit = self.subject.partition("-")
        if count := COUNTS.get(self.subject):
            exists = self.effect in count.effects
        else:
            exists = site in SITES and unit in UNITS and self.effect in (*EFFECTS, *BREAKS)
        if not exists or self.size < self.least_size:
            raise ValueError("there is no such limit")

    @property
    def least_size(self) -> int:
        return 1 if self.subject in COUNTS else values.LONGEST_CHARACTER


def _describe(t: Tokenizer, limit: Limit) -> Words:
    phrase, fix = EFFECTS[limit.effect.partition("-")[0]]
    if count := COUNTS.get(limit.subject):
        phrase = (count.effects[limit.effect] or phrase).format(size=f"{limit.size:,} {count.noun}")
        fix = "Go on until no pair can merge." if count.subject == "merging" else fix
        return Words.of(count.stage, f"{count.subject} {phrase}", fix)
    site_name, _, unit_name = limit.subject.partition("-")
    site, unit = SITES[site_name], UNITS[unit_name]
    phrase = phrase.format(size=f"{limit.size:,} {unit.noun}") + unit.phrase
    if limit.effect in BREAKS:
        phrase += (
            f" at most, each ending {limit.effect.removeprefix('chunks-').replace('-', ' a ', 1)}"
        )
    stage = Stage.MERGE if site_name in ("piece", "word") else site.stage
    return Words.of(stage, f"{site.noun} {phrase}", fix)


def _effects_seen(clue: Clue) -> list[str]:
    if not clue.got.ok:
        return ["fails"]
    right, wrong = clue.spelled(clue.expected), clue.spelled(clue.got)
    breaks = BREAKS if right == wrong or " " in wrong else ()
    return ["chunks", "lost", *breaks, "first", "last", "wraps"]


def _guess(clue: Clue) -> Iterator[Limit]:
    if len(clue.data) <= LEAST_LIMIT or not clue.expected.ok:
        return
    effects = _effects_seen(clue)
    for name, count in COUNTS.items():
        if (count.stage is Stage.DECODE) != clue.op.takes_text:
            try:
                size = count.measure(clue)
            except INTENDED_ERRORS:
                continue
            least = 2 if name == "added-tokens" else LEAST_LIMIT
            sizes = range(size - 1, max(size - NEAR, least) - 1, -1)
            yield from (Limit(name, n, e) for e in effects if e in count.effects for n in sizes)
    for site_name, site in SITES.items():
        if site.encoding == clue.op.takes_text and site.is_in(clue.varied):
            yield from _guess_at(clue, site_name, effects)


def _guess_at(clue: Clue, site: str, effects: list[str]) -> Iterator[Limit]:
    text = max(texts_at(SITES[site], clue), key=len, default="")
    cuts = cut_place(clue)[:1] if site == "input" else []
    rewrites = {}
    for unit_name, unit in UNITS.items():
        if unit_name == "raw-bytes" and SITES[site].encoding and not with_raw_bytes(clue.varied):
            continue
        size = unit.size(text)
        sizes = [*range(size - 1, size - NEAR - 2, -1), *round_numbers(size)]
        sizes += [unit.size(clue.data[:cut].decode(errors="ignore")) for cut in cuts]
        for effect in [*effects, *[REJOINED] * bool(unit.phrase and clue.got.ok)]:
            if not unit.phrase or effect in ("first", "last", "chunks", REJOINED):
                for n in (n for n in sizes if n >= LEAST_LIMIT):
                    rewrites[Limit(f"{site}-{unit_name}", n, effect)] = _text_limit(unit, n, effect)
    # Many limits cut this text alike, and then one trial tells for all of them.
    verdicts: dict[tuple[str, ...], bool] = {}
    for value, rewrite in rewrites.items():
        if not clue.got.ok:
            yield value
            continue
        parts = tuple(rewrite(text))
        if parts not in verdicts:
            base = with_raw_bytes(clue.varied) if "raw" in value.subject else None
            verdicts[parts] = clue.is_reproduced_by(SITES[site].apply(base or clue.varied, rewrite))
        if verdicts[parts]:
            yield value


@space(
    Stage.LOAD,
    "there is a limit",
    "Beyond some size, something is cut off, cut up or refused: SUBJECT:NUMBER:EFFECT.",
    example="input-utf16:2000:first",
    read=Limit.read,
    guess=_guess,
    words=_describe,
    sized=True,
)
def limit(t: Tokenizer, given: Limit) -> Tokenizer | None:
    if count := COUNTS.get(given.subject):
        return count.apply(t, given.size, given.effect)
    site_name, _, unit = given.subject.partition("-")
    site = SITES[site_name]
    base = with_raw_bytes(t) if unit == "raw-bytes" and site.encoding else t
    return base and site.apply(base, _text_limit(UNITS[unit], given.size, given.effect))
