"""Find the edits of a split pattern that make it cut as a port does.

A pattern has thousands of neighbours, and building a tokenizer for each would take minutes. So
they are first compiled over just the characters of the inputs at hand, where most come out alike.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import chain, islice
from typing import NamedTuple

from tokconform.core.model import well_formed
from tokconform.core.operations import Op
from tokconform.diagnose.evidence import mixed, sample
from tokconform.diagnose.learn.pattern_edits import Pattern, is_atom, members, neighbours
from tokconform.diagnose.port import Observation
from tokconform.diagnose.search.inquiry import Inquiry, Proposal, narrowed
from tokconform.diagnose.theory import Theory
from tokconform.diagnose.variations import COMMON_CHARACTERS
from tokconform.faults import INTENDED_ERRORS, Choice
from tokconform.faults.split.pattern import alternatives, pattern_edit, write_edit
from tokref import Tokenizer, VocabularyError, unicode
from tokref.patterns.dialects import Dialect, parse
from tokref.split import Behavior, Split
from tokref.unicode import CharSet

MOST_EDITS = 4  # that are made in a row for one failure
LONGEST = 60  # bytes of an input that patterns are compared on
MORE_ASKED = 400  # inputs around the failure, since patterns part only on rare ones
CONTROLS = 500  # known inputs that a pattern is also held to
PROPOSED = 6  # patterns that go on to be tested as tokenizers
LEAST_SHARE = 8  # a further edit is sought only if the last mended one failure in so many
_HAN = unicode.script("Han", unicode.REGEX_ENGINES)
Matcher = Callable[[str, int], re.Match[str] | None]
_ASSERTIONS = {r"\z": r"\Z", "$": r"\Z", "^": r"\A"}


@lru_cache(maxsize=1024)
def _chars(member: str, dialect: Dialect, version: str) -> CharSet:
    try:
        element = parse(member, dialect, version)[0]
    except VocabularyError:
        return CharSet()
    return element if isinstance(element, CharSet) else CharSet()


@lru_cache(maxsize=20_000)
def _matcher(source: str) -> Matcher | None:
    """None if this is no alternative of a split pattern."""
    try:
        compiled = re.compile(source, re.ASCII)
    except re.error:
        return None
    return None if compiled.match("") else compiled.match


def _cut(matchers: list[Matcher], text: str, labels: str, keeps_unmatched: bool) -> list[str]:
    pieces = []
    at = done = 0
    while at < len(text):
        for matcher in matchers:
            if (found := matcher(labels, at)) and (end := found.end()) > at:
                pieces += [text[done:at]] if keeps_unmatched and done < at else []
                pieces.append(text[at:end])
                at = done = end
                break
        else:
            at += 1
    return [*pieces, text[done:]] if keeps_unmatched and done < at else pieces


class Candidate(NamedTuple):
    pattern: Pattern
    keeps_unmatched: bool


class Trials:
    """Runs candidates for one stage on some observations, without building tokenizers.

    Characters outside ASCII that no edit tells apart share a label, a character below U+0100, and
    each alternative is compiled by itself over the labels: most candidates change only one.
    """

    def __init__(
        self, t: Tokenizer, stage: Split, op: Op, observations: Sequence[Observation], named: str
    ) -> None:
        """`named` has the characters that an edit may name."""
        self.t, self.stage, self.op = t, stage, op
        at = next(n for n, other in enumerate(t.splitters) if other is stage)
        self._after = replace(t, splitters=t.splitters[at + 1 :])
        before = replace(t, splitters=t.splitters[:at])
        texts = {s.data: before.split(t.normalize(s.data.decode()), True) for s in observations}
        alphabet = sorted({char for some in texts.values() for text in some for char in text})
        kinds: dict[object, str] = {}
        labels: dict[str, str] = {}
        for char in alphabet:
            kind = unicodedata.category(char), stage.pattern.label(char), char in _HAN
            first = kinds.setdefault(char if char.isascii() or char in named else kind, char)
            labels[char] = labels.get(first) or (char if char.isascii() else chr(128 + len(kinds)))
        self._labels = {char: labels[char] for char in kinds.values()}
        table = str.maketrans(labels)
        self._texts = {d: [(x, x.translate(table)) for x in some] for d, some in texts.items()}
        self._translated, self._held = cache(self._translate), cache(self._holds)
        self._source = cache(lambda lexemes: "".join(map(self._translated, lexemes)))
        self._verdicts: dict[tuple[bytes, tuple[str, ...]], bool] = {}

    def _holds(self, member: str) -> frozenset[str]:
        chars = _chars(member, self.stage.pattern.dialect, self.stage.pattern.unicode)
        return frozenset(label for char, label in self._labels.items() if char in chars)

    def _translate(self, lexeme: str) -> str:
        if lexeme == r"\b":
            word = self._translate(r"\w")
            return f"(?:(?<={word})(?!{word})|(?<!{word})(?={word}))"
        if not is_atom(lexeme):
            return _ASSERTIONS.get(lexeme, lexeme)
        if found := members(lexeme):
            held = frozenset[str]().union(*(self._held(f"[{m}]") for m in found[1]))
            held = frozenset(self._labels.values()) - held if found[0] == "[^" else held
        else:
            held = self._held(lexeme)
        spans = CharSet.of(held).spans()
        inside = "".join(f"{re.escape(chr(a))}-{re.escape(chr(b - 1))}" for a, b in spans)
        return f"[{inside}]" if held else "\ud800"  # which no text holds

    def source(self, pattern: Pattern) -> tuple[str, ...]:
        """Patterns with the same source cut these observations alike."""
        return tuple(map(self._source, pattern))

    def misses(
        self, candidate: Candidate, observations: Sequence[Observation]
    ) -> Iterator[Observation]:
        """Those on which the port does not answer as this candidate has it."""
        matchers = [*filter(None, map(_matcher, self.source(candidate.pattern)))]
        if len(matchers) < len(candidate.pattern):
            yield from observations
            return
        for seen in observations:
            cuts = (_cut(matchers, *x, candidate.keeps_unmatched) for x in self._texts[seen.data])
            pieces = tuple(chain.from_iterable(cuts))
            if (seen.data, pieces) not in self._verdicts:
                self._verdicts[seen.data, pieces] = self._ids(pieces) == seen.got.ids
            if not self._verdicts[seen.data, pieces]:
                yield seen

    def _ids(self, pieces: Sequence[str]) -> list[int] | None:
        cut = (part for n, piece in enumerate(pieces) for part in self._after.split(piece, not n))
        try:
            ids = self.t.merge(cut)
        except INTENDED_ERRORS:
            return None
        return self.t.wrap(ids) if self.op is Op.ENCODE_WRAPPED else ids


def _mending(trials: Trials, start: Candidate, failure: Observation) -> list[Candidate]:
    """The neighbours that reproduce one failure."""
    alone = Trials(trials.t, trials.stage, trials.op, [failure], failure.data.decode())
    verdicts: dict[tuple[object, bool], bool] = {}
    found = []
    patterns = dict.fromkeys([start.pattern, *neighbours(start.pattern, failure.data.decode())])
    for pattern in filter(None, patterns):
        source = alone.source(pattern)
        for keeps in (start.keeps_unmatched, not start.keeps_unmatched):
            if (source, keeps) not in verdicts:
                verdicts[source, keeps] = not [*alone.misses(Candidate(pattern, keeps), [failure])]
            if verdicts[source, keeps]:
                found.append(Candidate(pattern, keeps))
                break
    return found


def _best(
    trials: Trials, candidates: list[Candidate], wrong: list[Observation], right: list[Observation]
) -> list[tuple[Candidate, list[Observation]]]:
    """The few that miss least, if that is less than now, each with what it misses."""

    def score(candidate: Candidate, observations: Sequence[Observation]) -> int:
        return -sum(1 for _ in trials.misses(candidate, observations))

    unlike: dict[object, Candidate] = {}
    for candidate in candidates:
        unlike.setdefault((trials.source(candidate.pattern), candidate.keeps_unmatched), candidate)
    ranked: list[tuple[Candidate, list[Observation]]] = []
    for candidate in narrowed([*unlike.values()], score, mixed(wrong), mixed(right)):
        bound = min(len(wrong), 2 * len(ranked[0][1]) + 1) if ranked else len(wrong)
        if len(missed := [*islice(trials.misses(candidate, [*wrong, *right]), bound)]) < bound:
            ranked = sorted([*ranked, (candidate, missed)], key=lambda item: len(item[1]))
    return ranked[:PROPOSED]


def _usable(seen: Observation) -> bool:
    return seen.got.ok and seen.expected.ok and len(seen.data) <= LONGEST and well_formed(seen.data)


def proposals(inquiry: Inquiry) -> Iterator[list[Proposal]]:
    """Those of one edit, then those of two, and so on. They replace the theory's own edit."""
    known, theory, failure = inquiry.evidence, inquiry.theory, inquiry.failure
    rest: Theory = tuple(choice for choice in theory if choice.fault is not pattern_edit)
    before, now = known.tokenizer(rest), known.tokenizer(theory)
    if not (before and now and known.op.takes_text and _usable(failure)):
        return
    if any(s.token for s in now.segments(failure.data.decode(), known.op is not Op.ENCODE)):
        return  # the trials know no added tokens, and a bug of the pattern needs none to show
    splits = [
        (old, new)
        for old, new in zip(before.splitters, now.splitters, strict=True)
        if isinstance(old, Split) and isinstance(new, Split) and new.matches_are_pieces
        if not new.pattern.sole_class  # That is only a table of characters.
    ]
    if not splits:
        return
    old, stage = max(splits, key=lambda pair: len(pair[0].pattern.source))
    original = alternatives(old.pattern.source)

    def choice(candidate: Candidate) -> Choice:
        changed = candidate.keeps_unmatched != (old.behavior is Behavior.ISOLATED)
        keeps = candidate.keeps_unmatched if changed else None
        return Choice.of(pattern_edit, write_edit(original, candidate.pattern, keeps))

    for size, candidates in enumerate(_descend(inquiry, now, stage), 1):
        yield [Proposal((*rest, c), c, size) for c in map(choice, candidates) if c.value]


def _descend(inquiry: Inquiry, t: Tokenizer, stage: Split) -> Iterator[list[Candidate]]:
    """The best single edits, and then the best of them with one further edit after another."""
    known, failure = inquiry.evidence, inquiry.failure
    start = Candidate(
        tuple(alternatives(stage.pattern.source)), stage.behavior is Behavior.ISOLATED
    )
    mending = _mending(Trials(t, stage, known.op, [], ""), start, failure)
    if not mending:
        return
    inquiry.ask(inquiry.pool[:MORE_ASKED])
    controls = sample(filter(_usable, known), CONTROLS, CONTROLS * LONGEST)
    usable = [*dict.fromkeys([*filter(_usable, inquiry.observations), *controls])]
    trials, fits = (
        Trials(t, stage, known.op, usable, failure.data.decode() + COMMON_CHARACTERS),
        known.explaining(inquiry.theory),
    )
    # Where these trials and the theory disagree, something other than the pattern is at work.
    missed = set(trials.misses(start, usable))
    usable = [seen for seen in usable if fits(seen) != (seen in missed)]
    wrong = [seen for seen in usable if seen in missed]
    for _ in range(MOST_EDITS):
        missed = set(wrong)
        if not (best := _best(trials, mending, wrong, [s for s in usable if s not in missed])):
            return
        yield [candidate for candidate, _ in best]
        start, wrong = best[0]
        if not wrong or LEAST_SHARE * (len(missed) - len(wrong)) < len(missed):
            return
        # What the last edit broke comes first: it shows that edit to be half of the truth.
        target = min(wrong, key=lambda seen: (seen in missed, len(seen.data)))
        mending = _mending(trials, start, target)
