"""The vocabulary: a set of tokens is never produced, is misnumbered, or is decoded differently.

A value is SET:EFFECT, as in `[ill-formed]:dropped`. An effect may carry a number, as `id-0` does.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import dropwhile, pairwise, takewhile
from typing import Any, NamedTuple

from tokconform.core.model import Stage
from tokconform.core.operations import parse_ids
from tokconform.faults.edits import on_ids, override, owner, seeking
from tokconform.faults.fault import Clue, Over, Words, fail, space
from tokconform.faults.models.bpe import in_bpe, without_merges
from tokconform.faults.models.unigram import without_pieces
from tokconform.faults.models.wordpiece import without_word_parts
from tokconform.faults.sites import on_token_bytes, spelling_of_bytes
from tokconform.faults.token_sets import Tokens, TokenSet, tokens_of
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer, bytelevel
from tokref.models import look_up
from tokref.models.bpe import BPE, NEVER
from tokref.models.wordpiece import WordPiece

# Edits are proposed for at most this many of a failure's tokens.
MOST_SUSPECTS = 6
SHIFTING = ("plus", "minus")  # the effects that move each ID by the same number
LOAD_FIX = (
    "Give every token the text and the ID that the vocabulary declares. One possible reason is a "
    "mistake in converting or loading the vocabulary."
)


@dataclass(frozen=True)
class Change(Value):
    members: TokenSet
    effect: str
    number: int | None = None  # for an effect that takes one; a port may give a negative ID

    def __str__(self) -> str:
        number = "" if self.number is None else f"-{self.number}"
        return f"{self.members}:{self.effect}{number}"

    def length(self) -> int:
        return super().length() - (self.number is None)


class Effect(NamedTuple):
    phrase: str  # may hold {n}
    apply: Callable[[Tokenizer, Callable[[int], bool], int], Tokenizer | None]
    fix: str = LOAD_FIX
    stage: Stage = Stage.LOAD


def _reader(effects: Mapping[str, Effect]) -> Callable[[str], Change]:
    def read(value: str) -> Change:
        tokens, effect = value.split(":")
        if effect in effects and "{n}" not in effects[effect].phrase:
            return Change(TokenSet.read(tokens), effect)
        name, number = re.split("-(?=-?[0-9])", effect, maxsplit=1)
        return Change(TokenSet.read(tokens), one_of(effects)(name), int(number))

    return read


def _describer(effects: Mapping[str, Effect]) -> Callable[[Tokenizer, Change], Words]:
    def describe(t: Tokenizer, change: Change) -> Words:
        effect, tokens = effects[change.effect], tokens_of(t)
        terms = change.members.terms
        if effect.stage is Stage.ADDED_TOKENS:  # A learned set may take in ordinary tokens too.
            added = filter(tokens.holds(terms), (token.id for token in t.added))
            terms = change.members.listing(added).terms or terms
        verb = "is" if tokens.count(terms) == 1 else "are"
        phrase = f"{tokens.say(terms)} {verb} {effect.phrase.format(n=change.number)}"
        return Words.of(effect.stage, phrase, effect.fix)

    return describe


def _applied(t: Tokenizer, change: Change, effects: Mapping[str, Effect]) -> Tokenizer | None:
    holds = cache(Tokens(t).holds(change.members.terms))
    return effects[change.effect].apply(t, holds, change.number or 0)


def _never_formed(t: Tokenizer, holds: Callable[[int], bool], _: int) -> Tokenizer | None:
    vocab = t.model.vocab
    if isinstance(t.model, BPE):
        join = t.model.join
        return without_merges(t, lambda left, right: holds(vocab.get(join(left, right), -1)))
    without = without_word_parts if isinstance(t.model, WordPiece) else without_pieces
    return without(t, lambda text: text in vocab and holds(vocab[text]))


def _merge_lost(t: Tokenizer, holds: Callable[[int], bool], _: int) -> Tokenizer | None:
    if not (isinstance(t.model, BPE) and t.model.whole_piece):
        return None
    vocab = t.model.vocab
    return in_bpe(t, rank=lambda rank, a, b: NEVER if holds(vocab.get(a + b, -1)) else rank(a, b))


def _not_loaded(t: Tokenizer, holds: Callable[[int], bool], _: int) -> Tokenizer | None:
    """A longer token that is merged from one of them is still found as a whole piece."""

    def encode(inherited: Callable[[str], list[int]], piece: str) -> list[int]:
        model = owner(inherited)
        if holds(model.vocab.get(spelled := model.spell(piece), -1)):
            merged: list[int] = model.ids(model.merge(model.symbols(spelled)))
            return merged
        return inherited(piece)

    unmerged = _merge_lost(t, holds, 0)
    return unmerged and in_bpe(unmerged, encode=encode)


def _absent(stand_in: Callable[[int], list[int]]) -> Callable[..., Tokenizer | None]:
    """Merges do not form the tokens, and single symbols among them give `stand_in`."""

    def apply(t: Tokenizer, holds: Callable[[int], bool], number: int) -> Tokenizer | None:
        model, vocab = t.model, t.model.vocab
        if not isinstance(model, BPE):
            return None
        lost = without_merges(t, lambda a, b: any(holds(vocab.get(s, -1)) for s in (a, b, a + b)))
        return _on_each_id(lambda n, _: stand_in(number))(lost, holds, number)

    return apply


def _dropped_early(t: Tokenizer, holds: Callable[[int], bool], _: int) -> Tokenizer | None:
    lost, vocab = _never_formed(t, holds, 0), t.model.vocab
    if not (lost and isinstance(t.model, BPE)):
        return None
    return in_bpe(
        lost, symbols=lambda inner, text: [s for s in inner(text) if not holds(vocab.get(s, -1))]
    )


def _on_each_id(change: Callable[[int, int], list[int]]) -> Callable[..., Tokenizer]:
    def apply(t: Tokenizer, holds: Callable[[int], bool], number: int) -> Tokenizer:
        return on_ids(
            t, lambda ids: [m for n in ids for m in (change(n, number) if holds(n) else [n])]
        )

    return apply


def _as_bytes(t: Tokenizer, holds: Callable[[int], bool], _: int) -> Tokenizer | None:
    def spelled(n: int, _: int) -> list[int]:
        return look_up((f"<0x{byte:02X}>" for byte in t.token_bytes(n)), t.model.vocab)

    return _on_each_id(spelled)(t, holds, 0) if "<0x00>" in t.model.vocab else None


def _as_text(t: Tokenizer, holds: Callable[[int], bool], _: int) -> Tokenizer | None:
    plain = replace(t, added=())
    texts = {token.id: token.content for token in t.added if holds(token.id)}
    spelled = _on_each_id(lambda n, _: plain.encode(texts[n]))
    return spelled(t, texts.__contains__, 0) if texts else None


def _without_last(holds: Callable[[int], bool]) -> Callable[[Iterable[int]], list[int]]:
    return lambda ids: [*dropwhile(holds, reversed([*ids]))][::-1]


def _until(holds: Callable[[int], bool], kept: int) -> Callable[[Iterable[int]], list[int]]:
    def head(ids: Iterable[int]) -> list[int]:
        whole = list(ids)
        return whole[: len([*takewhile(lambda n: not holds(n), whole)]) + kept]

    return head


LOSSES = {
    "unformed": Effect("never produced", _never_formed),
    "unmerged": Effect("found as a whole piece, but never formed by a merge", _merge_lost),
    "not-loaded": Effect("missing from the table of ranks", _not_loaded),
    "absent": Effect("missing, so that such a byte is lost", _absent(lambda _: [])),
    "absent-early": Effect("missing, so that such a byte is lost before merging", _dropped_early),
    "absent-id": Effect("missing, so that such a byte becomes ID {n}", _absent(lambda n: [n])),
    "absent-fails": Effect("missing, so that such a byte fails the request", _absent(fail)),
}
MISENCODINGS = {
    "unseen": Effect(
        "not recognised in text",
        lambda t, holds, _: seeking(t, lambda token: None if holds(token.id) else token),
        "Look for every added token of the vocabulary.",
        Stage.ADDED_TOKENS,
    ),
    "as-text": Effect(
        "cut out of the text, but then encoded as text",
        _as_text,
        "Give each added token that is found its own ID.",
        Stage.ADDED_TOKENS,
    ),
    "dropped": Effect("left out of the IDs", _on_each_id(lambda n, _: [])),
    "dropped-first": Effect(
        "left out at the start of the IDs",
        lambda t, holds, _: on_ids(t, lambda ids: ids[1:] if ids and holds(ids[0]) else ids),
        "Keep the first ID, whatever it is.",
    ),
    "as-bytes": Effect("spelled as byte tokens", _as_bytes),
    "id": Effect("given ID {n}", _on_each_id(lambda _, number: [number])),
    "plus": Effect("numbered {n} too high", _on_each_id(lambda n, number: [n + number])),
    "minus": Effect("numbered {n} too low", _on_each_id(lambda n, number: [n - number])),
    "doubled": Effect("given twice", _on_each_id(lambda n, _: [n, n]), "Give each token once."),
    "fails": Effect("not found, and the request fails", _on_each_id(fail)),
    "stops": Effect(
        "taken for the end of the IDs",
        lambda t, holds, _: on_ids(t, _until(holds, 0)),
        "Go on to the end of the text: no ID ends an answer.",
    ),
    "stops-after": Effect(
        "the last to be encoded",
        lambda t, holds, _: on_ids(t, _until(holds, 1)),
        "Go on to the end of the text.",
    ),
}


def _decoded(phrase: str, change: Callable[[bytes], bytes], fix: str = "") -> Effect:
    def apply(t: Tokenizer, holds: Callable[[int], bool], _: int) -> Tokenizer:
        return on_token_bytes(t, lambda n, data: change(data) if holds(n) else data)

    return Effect(phrase, apply, fix or "Decode these tokens like any other.", Stage.DECODE)


def _decoded_as(phrase: str, other: Callable[[int, int], int]) -> Effect:
    def apply(t: Tokenizer, holds: Callable[[int], bool], number: int) -> Tokenizer:
        return override(t, spelling=lambda inner, n: inner(other(n, number) if holds(n) else n))

    return Effect(phrase, apply)


def _on_id_lists(phrase: str, change: Callable[..., Callable[[Any], list[int]]]) -> Effect:
    def apply(t: Tokenizer, holds: Callable[[int], bool], _: int) -> Tokenizer:
        vary = change(holds)
        return override(t, chunks=lambda chunks, ids, exact: chunks(vary(ids), exact))

    return Effect(phrase, apply, "Decode every ID that is given.", Stage.DECODE)


def _as_spelled(t: Tokenizer, holds: Callable[[int], bool], _: int) -> Tokenizer | None:
    if not t.model.byte_level:
        return None
    return on_token_bytes(t, lambda n, data: bytelevel.spell(data).encode() if holds(n) else data)


MISDECODINGS = {
    "skipped": _on_id_lists(
        "skipped in decoding", lambda holds: lambda ids: [n for n in ids if not holds(n)]
    ),
    "nothing": _decoded("decoded to nothing", lambda data: b""),
    "fails": _decoded("refused in decoding", fail),
    "stops": _on_id_lists("taken for the end in decoding", lambda holds: _until(holds, 0)),
    "stops-after": _on_id_lists("the last to be decoded", lambda holds: _until(holds, 1)),
    "lost-at-end": _on_id_lists("held back in decoding, and lost at the end", _without_last),
    "lossy": _decoded(
        "decoded alone, with U+FFFD for a part of a character",
        lambda data: data.decode(errors="replace").encode(),
    ),
    "filtered": _decoded(
        "decoded alone, without any part of a character",
        lambda data: data.decode(errors="ignore").encode(),
    ),
    "replaced": _decoded("decoded as U+FFFD", lambda data: "\ufffd".encode()),
    "latin-1": _decoded(
        "read as Latin-1 in decoding", lambda data: data.decode("latin-1").encode()
    ),
    "spelled": Effect("decoded without undoing the byte table", _as_spelled, stage=Stage.DECODE),
    "trimmed": _decoded("trimmed in decoding", bytes.strip),
    "space-before": _decoded("decoded with a space before", lambda data: b" " + data),
    "space-after": _decoded("decoded with a space after", lambda data: data + b" "),
    "spaces-around": _decoded("decoded with a space on each side", lambda data: b" %b " % data),
    "doubled": _decoded("decoded twice", lambda data: data + data),
    "id": _decoded_as("decoded as token {n}", lambda _, number: number),
    "plus": _decoded_as("decoded as the token {n} higher", lambda n, number: n + number),
    "minus": _decoded_as("decoded as the token {n} lower", lambda n, number: n - number),
}


def _changes(
    suspects: Iterable[int], effects: Mapping[str, Effect], others: Iterable[int]
) -> Iterator[Change]:
    """Each effect on each suspect, and on all. `others` are IDs that may stand in their place."""
    some = [n for n in dict.fromkeys(suspects) if n >= 0][:MOST_SUSPECTS]
    others = [*dict.fromkeys(others)][:MOST_SUSPECTS]
    for group in [*([n] for n in some), *[some] * (len(some) > 1)]:
        for name, effect in effects.items():
            numbers = {
                "plus": [n - group[0] for n in others if n > group[0]],
                "minus": [group[0] - n for n in others if n < group[0]],
            }.get(name, others)
            for number in numbers if "{n}" in effect.phrase else [None]:
                yield Change(TokenSet.listing(group), name, number)


def _missing_and_extra(clue: Clue) -> tuple[list[int], list[int]]:
    right = clue.expected.ids if clue.expected.ok else []
    wrong = clue.got.ids if clue.got.ok else []
    missing = [n for n in right if right.count(n) != wrong.count(n)]
    return missing, [n for n in wrong if wrong.count(n) > right.count(n)]


def _guess_losses(clue: Clue) -> Iterator[Change]:
    t = clue.reference
    missing, extra = _missing_and_extra(clue)
    parts = [t.spellings.get(n, "") for n in (clue.got.ids if clue.got.ok else ())]
    # The lost token may be one that the right answer only passes through.
    unformed = [t.model.vocab[a + b] for a, b in pairwise(parts) if a + b in t.model.vocab]
    forming = {name: LOSSES[name] for name in ("unformed", "unmerged", "not-loaded")}
    yield from _changes([*unformed, *missing], forming, []) if clue.got.ok else ()
    if t.model.byte_level and clue.spelled(clue.expected) != clue.spelled(clue.got):
        symbols = [t.model.vocab.get(s, -1) for s in bytelevel.spell(clue.data)]
        others = {name: effect for name, effect in LOSSES.items() if name not in forming}
        yield from _changes([n for n in symbols if n >= 0], others, extra)


def _guess_misencodings(clue: Clue) -> Iterator[Change]:
    missing, extra = _missing_and_extra(clue)
    last = clue.got.ids[-1:] if clue.got.ok else []
    return _changes([*missing, *last], MISENCODINGS, extra)


def _guess_misdecodings(clue: Clue) -> Iterator[Change]:
    t = clue.reference
    data = clue.got.data if clue.got.ok else b""
    spellings = [spelling_of_bytes(t, text) for text in (data, b" " + data)]
    spellings[:0] = [f"<0x{data[0]:02X}>"] if len(data) == 1 else []
    others = [t.model.vocab[s] for s in spellings if s in t.model.vocab]
    others += [token.id for token in t.added if token.content.encode() == data]
    ids = parse_ids(clue.data)
    others += [n + step for n in ids[:1] for step in (1, -1) if n + step >= 0]
    return _changes(ids, MISDECODINGS, others)


@space(
    Stage.MERGE,
    "tokens are lost",
    "Some tokens are missing from the table that encoding uses: SET:EFFECT.",
    example="[starts-23]:unformed",
    read=_reader(LOSSES),
    guess=_guess_losses,
    words=_describer(LOSSES),
    over=Over.MERGES,
)
def tokens_lost(t: Tokenizer, change: Change) -> Tokenizer | None:
    return _applied(t, change, LOSSES)


@space(
    Stage.MERGE,
    "tokens are encoded differently",
    "Some tokens are dropped, misnumbered or not recognised: SET:EFFECT.",
    example="[ill-formed]:dropped",
    read=_reader(MISENCODINGS),
    guess=_guess_misencodings,
    words=_describer(MISENCODINGS),
    over=Over.TOKENS,
)
def tokens_encoded(t: Tokenizer, change: Change) -> Tokenizer | None:
    return _applied(t, change, MISENCODINGS)


@space(
    Stage.DECODE,
    "tokens are decoded differently",
    "Some tokens are skipped, refused, or decoded to other bytes: SET:EFFECT.",
    example="[ill-formed]:latin-1",
    read=_reader(MISDECODINGS),
    guess=_guess_misdecodings,
    words=_describer(MISDECODINGS),
    over=Over.TOKENS,
)
def tokens_decoded(t: Tokenizer, change: Change) -> Tokenizer | None:
    return _applied(t, change, MISDECODINGS)
