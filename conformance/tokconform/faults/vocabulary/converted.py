"""What a converter can do to a whole table: its scores, its merges, or its map from ID to token."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import pairwise, product
from math import exp
from struct import pack, unpack
from typing import Annotated, Self

from tokconform.core.model import Stage
from tokconform.core.operations import parse_ids
from tokconform.faults import values
from tokconform.faults.edits import on_ids, override
from tokconform.faults.fault import Clue, Words, fail, space
from tokconform.faults.models.bpe import in_bpe, without_merges
from tokconform.faults.sites import spelling_of_bytes
from tokconform.faults.values import Several, Value, one_of
from tokconform.faults.variants import Variant, space_of_variants
from tokref import Tokenizer, bytelevel
from tokref.models import Model
from tokref.models.bpe import BPE, NEVER, MergeListBPE, RankBPE, ScoreBPE
from tokref.models.unigram import Unigram

CONVERTER = "One possible reason is a mistake in converting or loading the vocabulary."
LARGEST_HALF_FLOAT = 65504.0
BYTE_COUNT = 256

# Scores.

# Gives a token's score in the port, from the right score of each ID and the token's own ID.
Rescore = Callable[[Mapping[int, float], int], float]


def _half_float(score: float) -> float:
    return float(unpack("e", pack("e", max(score, -LARGEST_HALF_FLOAT)))[0])


RESCORINGS: dict[str, tuple[str, Rescore]] = {
    "zeroed": ("every token has the same score, 0", lambda scores, n: 0.0),
    "negated": ("every score has the wrong sign", lambda scores, n: -scores[n]),
    "rounded": ("scores are rounded to whole numbers", lambda scores, n: round(scores[n])),
    "truncated": ("scores lose their fractions", lambda scores, n: int(scores[n])),
    "tenths": ("scores are rounded to tenths", lambda scores, n: round(scores[n], 1)),
    "hundredths": ("scores are rounded to hundredths", lambda scores, n: round(scores[n], 2)),
    "half-float": ("scores are rounded to 16-bit floats", lambda scores, n: _half_float(scores[n])),
    "of-next": ("each token has the next token's score", lambda scores, n: scores.get(n + 1, 0.0)),
    "of-previous": (
        "each token has the previous token's score",
        lambda scores, n: scores.get(n - 1, 0.0),
    ),
    "by-id": ("each token's score is minus its ID", lambda scores, n: -n),
    "equal": ("every token has the same negative score", lambda scores, n: -1.0),
    "probabilities": (
        "scores are probabilities instead of their logarithms",
        lambda scores, n: exp(min(scores[n], 0)),
    ),
}


@lru_cache(maxsize=len(RESCORINGS))
def _rescored(model: Unigram | ScoreBPE, name: str) -> Model:
    """The tables are large, so all tokenizers with this model and this damage share one."""
    right = {model.vocab[token]: score for token, score in model.scores.items()}
    rescore = RESCORINGS[name][1]
    wrong = {token: float(rescore(right, model.vocab[token])) for token in model.scores}
    if isinstance(model, Unigram):
        return replace(model, scores=wrong, lowest_score=min(wrong.values(), default=0.0))
    return replace(model, scores=wrong)


def _with_scores(name: str, t: Tokenizer) -> Tokenizer | None:
    if not isinstance(t.model, Unigram | ScoreBPE):
        return None
    return replace(t, model=_rescored(t.model, name))


def _only_cuts_differ(clue: Clue) -> bool:
    """No score can make or lose an added token, and each other table of scores is costly."""
    added = {token.id for token in clue.reference.added}
    is_alike = clue.op.gives_ids and clue.keeps_text
    return is_alike and added.intersection(clue.got.ids) == added.intersection(clue.expected.ids)


scores = space_of_variants(
    "scores",
    Stage.LOAD,
    "the tokens have other scores",
    f"Give every token the score that the vocabulary declares. {CONVERTER}",
    {
        name: Variant(phrase, partial(_with_scores, name))
        for name, (phrase, _) in RESCORINGS.items()
    },
    home="t5",
    worth_trying=_only_cuts_differ,
)

# Merges.

# How a report says each loss, and whether a merge is lost, given its rank and the value's numbers.
LOSSES: dict[str, tuple[str, Callable[..., bool]]] = {
    "lost-from": ("the merges from rank {0:,} on are never applied", lambda rank, n: rank >= n),
    "lost-below": ("the merges below rank {0:,} are never applied", lambda rank, n: rank < n),
    "lost-every": (
        "one merge in {0:,} is never applied: those whose rank leaves a remainder of {1:,}",
        lambda rank, step, remainder: rank % step == remainder,
    ),
}
# How a report says each order, and the key by which it sorts a merge.
ORDERS: dict[str, tuple[str, Callable[[tuple[str, str]], str]]] = {
    "sorted": ("merges are applied in alphabetical order", " ".join),
    "sorted-by-token": ("merges are applied in the alphabetical order of their tokens", "".join),
}
LIKELY_STEPS = (*range(2, 11), 16, 20, 32, 50, 64, 100, 128, 256, 1000)
# Damage is proposed for at most this many of the merges that a failure lacks.
MOST_LOST_MERGES = 3


@dataclass(frozen=True)
class Damage(Value):
    how: Annotated[str, one_of([*LOSSES, *ORDERS])]
    numbers: Annotated[Several[int], values.ids]

    def __post_init__(self) -> None:
        needed = LOSSES[self.how][0].count("{") if self.how in LOSSES else 0
        if len(self.numbers) != needed or min(self.numbers[:1], default=1) < 1:
            raise ValueError(f"{self.how} takes {needed} numbers, the first of them positive")

    @classmethod
    def read(cls, written: str) -> Self:
        return super().read(written if ":" in written else f"{written}:")

    def __str__(self) -> str:
        return super().__str__().removesuffix(":")


def _unapplied_ranks(clue: Clue, model: BPE) -> list[int]:
    """The ranks of neighbours that the port left apart, though they can merge."""
    tokens = [clue.reference.spellings.get(n, "") for n in clue.got.ids]
    return sorted({model.rank(*pair) for pair in pairwise(tokens)} - {NEVER})


def _round_ranks(rank: int) -> set[int]:
    """Sizes that a table may be cut to, at or below a rank that it lacks."""
    powers = (1 << max(rank.bit_length() - less, 0) for less in (1, 2))
    sizes = {*powers, *(rank // step * step for step in (100, 1000, 5000, 10_000))}
    # A limit on tokens is 256 more than the limit on merges, since single bytes are tokens too.
    near = {size + shift for size in sizes for shift in (0, BYTE_COUNT, -BYTE_COUNT)}
    return {size for size in (rank, *near) if 0 < size <= rank}


def _guess_damage(clue: Clue) -> Iterator[Damage]:
    model = clue.reference.model
    if not (isinstance(model, BPE) and clue.op.gives_ids and clue.keeps_text):
        return
    for rank in _unapplied_ranks(clue, model)[:MOST_LOST_MERGES]:
        yield from (Damage("lost-from", Several([n])) for n in sorted(_round_ranks(rank)))
        yield Damage("lost-below", Several([rank + 1]))
        yield from (Damage("lost-every", Several([step, rank % step])) for step in LIKELY_STEPS)
    yield from (Damage(order, Several()) for order in ORDERS)


def _describe_damage(t: Tokenizer, damage: Damage) -> Words:
    phrase = (LOSSES.get(damage.how) or ORDERS[damage.how])[0].format(*damage.numbers)
    fix = f"Apply all of the vocabulary's merges, in its order. {CONVERTER}"
    return Words.of(Stage.LOAD, phrase, fix)


@lru_cache(maxsize=len(ORDERS))
def _reordered(model: MergeListBPE, order: str) -> dict[tuple[str, str], int]:
    return {pair: rank for rank, pair in enumerate(sorted(model.merges, key=ORDERS[order][1]))}


@space(
    Stage.LOAD,
    "merges are lost or reordered",
    "The merges are cut short, thinned out or sorted: HOW[:NUMBERS].",
    example="lost-from:40000",
    read=Damage.read,
    guess=_guess_damage,
    words=_describe_damage,
)
def merges(t: Tokenizer, damage: Damage) -> Tokenizer | None:
    if not isinstance(model := t.model, BPE):
        return None
    if damage.how in LOSSES:
        lost = LOSSES[damage.how][1]
        return without_merges(t, lambda left, right: lost(model.rank(left, right), *damage.numbers))
    if not isinstance(model, MergeListBPE):
        return None
    return in_bpe(t, merges=_reordered(model, damage.how))


# The map between IDs and tokens.

ALL_SHIFTED = "shifted"
SHIFTS = {ALL_SHIFTED: "every token", "ordinary-shifted": "every token but the added ones"}
# Each way of numbering tokens by their merges: how a report says it, and the order of the bytes.
NUMBERINGS = {
    "by-merge": ("", ""),
    "by-merge-and-alphabet": (", and bytes in GPT-2's order", "".join(sorted(bytelevel.ALPHABET))),
    "by-merge-and-byte": (", and bytes by their values", bytelevel.ALPHABET),
}
# A numbering is proposed for at most this many of a failure's IDs.
MOST_SHIFTS = 3


@dataclass(frozen=True)
class IdMap(Value):
    way: Annotated[str, one_of(("encoding", "decoding"))]
    rule: Annotated[str, one_of([*SHIFTS, *NUMBERINGS])]
    number: int  # what is added to a token's right ID, or to the rank of its merge


@lru_cache(maxsize=2)
def _merge_ranks(model: Model) -> dict[str, int]:
    """For each token that a merge forms, the place of that merge among all."""
    if isinstance(model, MergeListBPE):
        return {model.join(*pair): rank for pair, rank in model.merges.items()}
    merged = (token for token in model.vocab if len(token) > 1 and isinstance(model, RankBPE))
    return {token: rank for rank, token in enumerate(sorted(merged, key=model.vocab.__getitem__))}


@lru_cache(maxsize=8)
def _numbered(model: Model, rule: str, first: int) -> tuple[dict[str, int], dict[int, str]]:
    """The port's ID of each token that it numbers itself, and the way back."""
    ids = {byte: n for n, byte in enumerate(NUMBERINGS[rule][1] if model.byte_level else "")}
    ids |= {token: first + rank for token, rank in _merge_ranks(model).items()}
    return ids, {n: token for token, n in ids.items()}


def _ids_and_tokens(clue: Clue) -> Iterable[tuple[int, str]]:
    """IDs, each with the token that the port seems to take it for."""
    t = clue.reference
    if clue.op.gives_ids:
        right = (t.spellings.get(n, "") for n in clue.expected.ids)
        pairs = zip(clue.got.ids, right, strict=False)
        return [(n, token) for n, token in pairs if t.spellings.get(n) != token][:MOST_SHIFTS]
    tokens = (spelling_of_bytes(t, data) for data in (clue.got.data, b" " + clue.got.data))
    return product(parse_ids(clue.data)[:1], tokens)


def _guess_maps(clue: Clue) -> Iterator[IdMap]:
    if not (clue.got.ok and clue.expected.ok):
        return
    model, way = clue.reference.model, "encoding" if clue.op.gives_ids else "decoding"
    for token_id, token in _ids_and_tokens(clue):
        if model.vocab.get(token, token_id) == token_id:
            continue
        yield from (IdMap(way, rule, token_id - model.vocab[token]) for rule in SHIFTS)
        if ranks := _merge_ranks(model):
            first = token_id - ranks[token] if token in ranks else BYTE_COUNT
            yield from (IdMap(way, rule, first) for rule in NUMBERINGS)


def _describe_map(t: Tokenizer, wrong: IdMap) -> Words:
    if tokens := SHIFTS.get(wrong.rule):
        side = "higher" if wrong.number > 0 else "lower"
        how = f"{tokens} is numbered {abs(wrong.number):,} {side} than in the vocabulary"
    else:
        how = f"a token is numbered {wrong.number:,} plus the rank of its merge"
        how += NUMBERINGS[wrong.rule][0]
    fix = f"Give every token the ID that the vocabulary declares. {CONVERTER}"
    return Words.of(Stage.LOAD, f"in {wrong.way}, {how}", fix)


@space(
    Stage.LOAD,
    "the tokens have other IDs",
    "In encoding or decoding, IDs are shifted, or follow the ranks of merges: WAY:RULE:NUMBER.",
    example="decoding:by-merge-and-alphabet:256",
    home="smollm2",
    read=IdMap.read,
    guess=_guess_maps,
    words=_describe_map,
)
def id_map(t: Tokenizer, wrong: IdMap) -> Tokenizer | None:
    """Added tokens have a table of their own, which is right unless all IDs are shifted."""
    kept = set() if wrong.rule == ALL_SHIFTED else {token.id for token in t.added}
    if wrong.rule in SHIFTS and wrong.way == "encoding":
        return on_ids(t, lambda ids: [n if n in kept else n + wrong.number for n in ids])
    if wrong.rule in SHIFTS:
        return override(t, spelling=lambda inner, n: inner(n if n in kept else n - wrong.number))
    if not _merge_ranks(t.model):
        return None
    id_of, token_of = _numbered(t.model, wrong.rule, wrong.number)
    added = {token.id for token in t.added}

    def merge(inherited: Callable[[Iterable[str]], list[int]], pieces: Iterable[str]) -> list[int]:
        return [id_of.get(t.spellings.get(n, ""), n) for n in inherited(pieces)]

    def spelling(inherited: Callable[[int], str], token_id: int) -> str:
        if token_id in added or (token_id < wrong.number and token_id not in token_of):
            return inherited(token_id)
        return token_of.get(token_id) or fail()

    return override(t, merge=merge) if wrong.way == "encoding" else override(t, spelling=spelling)
