"""How two vocabularies differ, leaving out what only their formats make different.

Each difference comes with a count and five examples. For each aspect of tokenizing, `diff-vocab`
then shows a short input on which the two vocabularies answer differently, or says that it found
none. `--pattern` applies to each file that holds no pattern, and `--authority` to both sides. It
compares:

- Ordinary tokens and their IDs. It does not matter whether added tokens are listed among them.
- The merges that can ever happen, and their order, whether they are stored as ranks, scores or a
  list.
- Unigram's scores, rounded to 32 bits.
- The model: its family, byte fallback, unknown token, word marks, longest word, user-defined
  symbols and precision of sums, and whether it looks up whole pieces that merging would not form.
- Added tokens, with their IDs and flags. `normalized` is ignored if nothing normalizes and no two
  tokens overlap.
- Each split step. Two regexes that match the same text count as different, unless both are known
  spellings of one pattern.
- Each step of the normalizer, the post-processor and the decoder.
- The IDs of BOS, EOS, padding and the other roles. A role that only B states is ignored, and so is
  a missing one other than BOS and EOS.
- The text of each chat template, by name.

Roles and templates are compared only if each side is a GGUF file, or a model with its
configuration.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import pairwise
from typing import NamedTuple, TypeVar

from tokconform.system.storage import digest
from tokref import Tokenizer, bytelevel
from tokref.added import AddedToken
from tokref.character_map import MapClusters, MapLongest
from tokref.formats import convert, equivalence
from tokref.models.bpe import BPE, MergeListBPE, ScoreBPE, as_bpe
from tokref.models.unigram import Unigram, single
from tokref.models.wordpiece import WordPiece
from tokref.normalize import NormalForm, Replace, Surround
from tokref.patterns.pattern import Pattern
from tokref.split import Behavior, Split

Pair = tuple[str, str]
Token = str | Pair
K = TypeVar("K", bound=Token)


class Difference(NamedTuple):
    summary: str
    examples: list[str]
    tokens: Sequence[str] = ()  # those concerned, as the vocabularies spell them


def compare(a: Tokenizer, b: Tokenizer) -> dict[str, list[Difference]]:
    """The differences in each aspect. If all are empty, the two give the same answers."""
    tokens_a, tokens_b = _ordinary(a), _ordinary(b)
    show = _shower(a if a.model.byte_level == b.model.byte_level else None)
    moved = [t for t, token_id in tokens_a.items() if tokens_b.get(t, token_id) != token_id]
    aspects = {
        "tokens": _one_sided(tokens_a, tokens_b, show),
        "IDs": _counted(
            "with another ID",
            (f"{show(t)}: {tokens_a[t]} in A, {tokens_b[t]} in B" for t in moved),
            moved,
        ),
        **_ranking(a, b, show),
        "model": _model_differences(a, b),
        "added tokens": _added_differences(a, b),
        "pattern": _unless(
            equivalence.splitting(a) == equivalence.splitting(b), a.splitters, b.splitters
        ),
        "normalizer": _unless(a.normalizers == b.normalizers, a.normalizers, b.normalizers),
        "wrapper": _unless(a.wrapper == b.wrapper, _wrapping(a), _wrapping(b)),
        "decoder": _unless(a.decoders == b.decoders, a.decoders, b.decoders),
    }
    return {aspect: list(differences) for aspect, differences in aspects.items()}


def _ranking(
    a: Tokenizer, b: Tokenizer, show: Callable[[str], str]
) -> dict[str, Iterator[Difference]]:
    """The aspect that chooses among tokens, if both models have the same one."""
    if isinstance(a.model, BPE) and isinstance(b.model, BPE):
        return {"merges": _merge_differences(a, b, show)}
    if isinstance(a.model, Unigram) and isinstance(b.model, Unigram):
        return {"scores": _score_differences(a.model, b.model)}
    return {}


def _score_differences(a: Unigram, b: Unigram) -> Iterator[Difference]:
    """Scores are trained in 32 bits, so only a difference that shows in those counts."""
    changed = [t for t, s in a.scores.items() if single(s) != single(b.scores.get(t, s))]
    return _counted(
        "with another score",
        (f"{t!r}: {a.scores[t]:.9g} in A, {b.scores[t]:.9g} in B" for t in changed),
        changed,
    )


def _ordinary(tokenizer: Tokenizer) -> dict[str, int]:
    """Formats differ in whether they list an added token among the others too."""
    added = {token.content for token in tokenizer.added}
    by_id = sorted(tokenizer.model.vocab.items(), key=lambda item: item[1])
    return {token: token_id for token, token_id in by_id if token not in added}


def _shower(tokenizer: Tokenizer | None) -> Callable[[str], str]:
    def as_text(token: str) -> str:
        data = bytelevel.unspell(token)
        try:
            return repr(data.decode())
        except UnicodeDecodeError:
            return repr(data)

    return as_text if tokenizer and tokenizer.model.byte_level else repr


def _counted(what: str, examples: Iterable[str], tokens: Iterable[Token]) -> Iterator[Difference]:
    """A merge among the `tokens` stands for the token that it forms."""
    if listed := list(examples):
        yield Difference(f"{len(listed):,} {what}", listed, [*map("".join, tokens)])


def _one_sided(
    a: Mapping[K, int], b: Mapping[K, int], show: Callable[[K], str], numbered: str = "ID"
) -> Iterator[Difference]:
    for side, own, other in (("A", a, b), ("B", b, a)):
        alone = [key for key in own if key not in other]
        shown = (f"{show(key)} ({numbered} {own[key]})" for key in alone)
        yield from _counted(f"only in {side}", shown, alone)


def _unless(same: bool, a: Iterable[object], b: Iterable[object]) -> Iterator[Difference]:
    if not same:
        for side, stages in (("A", a), ("B", b)):
            yield Difference(f"in {side}", [*map(_describe, stages)] or ["none"])


def _describe(stage: object) -> str:
    match stage:
        case Split(pattern, behavior, invert):
            plain = stage.matches_are_pieces
            how = "" if plain else f" ({behavior}{', inverted' * invert})"
            isolates_digits = stage.name == "Digits" and behavior is Behavior.ISOLATED
            return "Digits" if isolates_digits else pattern.source + how
        case NormalForm(form):
            return form
        case MapLongest(table) | MapClusters(table):
            reading = "SentencePiece" if isinstance(stage, MapLongest) else "tokenizers"
            return f"character map {digest(table.data.hex())[:8]}, as {reading} applies it"
        case Replace(Pattern(source), new):
            return f"replace {source} with {new!r}"
        case Surround(pattern):
            return f"put spaces around {pattern.source}"
    return str(stage)


def _wrapping(tokenizer: Tokenizer) -> list[str]:
    sides = zip(("before", "after"), tokenizer.wrapper, strict=True)
    return [f"{list(ids)} {side} the text" for side, ids in sides if ids]


def _merges(tokenizer: Tokenizer) -> dict[Pair, int]:
    model = as_bpe(tokenizer.model)
    if isinstance(model, MergeListBPE) and (model.prefix or model.suffix):
        pairs = sorted(model.merges, key=model.merges.__getitem__)  # marks defeat `last_merge`
    else:
        pairs = convert.effective_merges(model)
    return {pair: place for place, pair in enumerate(pairs, 1)}


def _ties(tokenizer: Tokenizer, pairs: list[Pair]) -> set[tuple[Pair, Pair]]:
    """Neighbours of equal rank. Among runs of one character a list can say the same."""
    rank = as_bpe(tokenizer.model).rank
    return {
        (first, second)
        for first, second in pairwise(pairs)
        if rank(*first) == rank(*second) and len(set("".join(first + second))) > 1
    }


def _merge_differences(
    a: Tokenizer, b: Tokenizer, show: Callable[[str], str]
) -> Iterator[Difference]:
    def show_pair(pair: Pair) -> str:
        return " + ".join(map(show, pair))

    merges_a, merges_b = _merges(a), _merges(b)
    yield from _one_sided(merges_a, merges_b, show_pair, "merge")
    shared = [pair for pair in merges_a if pair in merges_b]
    swapped = [(x, y) for x, y in pairwise(shared) if merges_b[x] > merges_b[y]]
    yield from _counted(
        "out of order",
        (f"{show_pair(x)} precedes {show_pair(y)} only in A" for x, y in swapped),
        map(_overlapped, swapped),
    )
    tied = sorted(_ties(a, shared) ^ _ties(b, shared))
    yield from _counted(
        "tied on one side only",
        (f"{show_pair(x)} and {show_pair(y)}" for x, y in tied),
        map(_overlapped, tied),
    )


def _overlapped(merges: tuple[Pair, Pair]) -> str:
    """Their order shows only where two merges compete for one token."""
    first, second = merges if merges[0][1] == merges[1][0] else merges[::-1]
    return "".join(first) + second[1] if first[1] == second[0] else "".join(first + second)


def _options(tokenizer: Tokenizer) -> dict[str, object]:
    model = tokenizer.model
    family = "BPE" if isinstance(model, BPE) else type(model).__name__
    options: dict[str, object] = {"family": family, "byte-level": model.byte_level}
    if isinstance(model, WordPiece):
        options |= {"word prefix": model.prefix, "unknown token": model.unknown}
        options["longest word"] = model.max_chars
    if isinstance(model, Unigram):
        options |= {"byte fallback": model.byte_fallback, "unknown token": model.unknown}
        options["sums"] = "32-bit" if model.single_precision else "64-bit"
    if isinstance(model, MergeListBPE):
        options |= {"word prefix": model.prefix, "word suffix": model.suffix}
    if isinstance(model, ScoreBPE | Unigram):
        options["user-defined symbols"] = sorted(model.user_defined)
    knows_all = model.byte_level and all(map(model.vocab.__contains__, bytelevel.ALPHABET))
    if isinstance(model, MergeListBPE | ScoreBPE) and not knows_all:
        fuses = isinstance(model, ScoreBPE) or model.fuse_unknown
        options["byte fallback"] = model.byte_fallback
        options["unknown token"] = model.unknown
        options["fused unknowns"] = bool(model.unknown) and fuses
    return {name: value for name, value in options.items() if value}


def _model_differences(a: Tokenizer, b: Tokenizer) -> Iterator[Difference]:
    options_a, options_b = _options(a), _options(b)
    for name in options_a | options_b:
        if (in_a := options_a.get(name)) != (in_b := options_b.get(name)):
            yield Difference(name, [f"{in_a or 'off'} in A", f"{in_b or 'off'} in B"])
    if not (isinstance(a.model, BPE) and isinstance(b.model, BPE)):
        return
    if a.model.whole_piece != b.model.whole_piece:
        side, looking_up = ("A", a) if a.model.whole_piece else ("B", b)
        if unformed := list(equivalence.unformed_tokens(looking_up)):
            reason = f"only {side} emits tokens that no merge forms, when a whole piece spells one"
            yield Difference("whole-piece look-up", [reason], unformed)


def _added_differences(a: Tokenizer, b: Tokenizer) -> Iterator[Difference]:
    order_matters = any(map(equivalence.normalized_flag_matters, (a, b)))

    def changes(old: AddedToken, new: AddedToken) -> str:
        return "; ".join(
            f"{'ID' if name == 'id' else name} {value} in A, {getattr(new, name)} in B"
            for name, value in asdict(old).items()
            if value != getattr(new, name) and (order_matters or name != "normalized")
        )

    ids_a, ids_b = ({token.content: token.id for token in side.added} for side in (a, b))
    yield from _one_sided(ids_a, ids_b, repr)
    in_b = {token.content: token for token in b.added}
    shared = (token for token in a.added if token.content in in_b)
    changed = {t.content: how for t in shared if (how := changes(t, in_b[t.content]))}
    yield from _counted("changed", (f"{text!r}: {how}" for text, how in changed.items()), changed)
