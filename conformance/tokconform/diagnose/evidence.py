"""All that is known of how the port answers one operation, and how theories fare against it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from random import Random
from typing import NamedTuple

from tokconform.cases.builtin import builtin_units
from tokconform.core.model import Answer, Level, Stage, Status
from tokconform.core.operations import Op, Route
from tokconform.diagnose import views
from tokconform.diagnose.port import Observation
from tokconform.diagnose.shrink import is_plain
from tokconform.diagnose.theory import Theory, edited, same, without
from tokconform.diagnose.views.basis import BETWEEN_LETTERS, Basis
from tokconform.diagnose.views.difference import HIDING, OF_BOUNDARIES, Difference, Kind
from tokconform.diagnose.views.outcome import AGAINST, Outcome, outcome
from tokconform.diagnose.views.traits import Traits, steps_among, unusual_characters
from tokconform.faults import Choice
from tokconform.faults.parameters import LEAST_LIMIT
from tokref import Tokenizer

LONG = 100  # If the shortest input that shows a bug has more bytes, the bug is one of length.
WORK_OF_A_REQUEST = 50  # To predict any answer takes about as long as this many more bytes.
WEIGHT_OF_SPANS = 5  # An answer with spans takes about this many times as long.
SHRUNK_STARTS = 3  # Shrinking can get stuck, so an edit's example is sought from several failures.
MOST_SEARCHED_ALONE = 2000  # failures, among which one is sought that has no other bug
CONTROL_CORPORA = (
    "adversarial", "added-tokens", "decoding", "short", "sweep", "normalization", "merges",
    "vocabulary", "mosaics", "words", "chat", "offsets", "truncation", "text-pairs", "skip-special",
)  # fmt: skip
LONGEST_CONTROL = 5000  # bytes
ONE_CHARACTER = 6  # bytes of a case of the sweep that has one character between two letters


class Example(NamedTuple):
    """A shortest input on which the port departs from a theory, and how it does."""

    seen: Observation
    difference: Difference
    is_long: bool = False  # It stayed long although there was effort left to shrink it.
    traits: Traits = frozenset()

    def is_related_to(self, other: "Example") -> bool:
        """Whether one bug is likely to make both: they differ alike, on like characters."""
        if self.is_long or other.is_long:
            return (self.difference.kind, self.is_long) == (other.difference.kind, other.is_long)
        if not self.difference.may_be(other.difference):
            return False
        if self.traits and other.traits:
            return not self.traits.isdisjoint(other.traits)
        # One of them is of plain letters. A bug of those would show in the other's text too.
        hidden = self.difference.is_hidden_with(other.difference)
        return not hidden or self.traits | other.traits <= {"W"}


class Evidence:
    def __init__(self, basis: Basis, op: Op) -> None:
        self.basis, self.port, self.op = basis, basis.port, op
        self.runs: dict[object, set[int]] = {}  # for each unit that ran, what did not pass in it
        self._has_controls = False
        self._noted: dict[bytes, Observation] = {}
        self._failures: dict[bytes, Observation] = {}
        self._held: dict[Choice, list[Observation]] = {}
        self._answers: dict[frozenset[object], dict[bytes, Answer]] = {}
        self._differences: dict[tuple[Answer, bytes], tuple[Difference, ...]] = {}

    def __iter__(self) -> Iterator[Observation]:
        return iter(self._noted.values())

    def __contains__(self, data: bytes) -> bool:
        return data in self._noted

    # Observing.

    def note(self, observations: Iterable[Observation]) -> list[Observation]:
        """Keep those that tell something about this operation, and return them."""
        telling = self._telling(list(observations))
        self._noted.update((seen.data, seen) for seen in telling)
        self._failures.update((seen.data, seen) for seen in telling if seen.got != seen.expected)
        return telling

    def ask(self, inputs: Iterable[bytes]) -> list[Observation]:
        """Ask the port, and note its answers."""
        return self.note(self.port.observe_all(self.op, dict.fromkeys(inputs)))

    def try_out(self, inputs: Iterable[bytes]) -> list[Observation]:
        """As `ask`, but the answers are not noted, so no search will meet them."""
        return self._telling(self.port.observe_all(self.op, dict.fromkeys(inputs)))

    def add_controls(self) -> None:
        """Note the cases of `quick`, so that a theory meets right answers whatever was run."""
        if self._has_controls:
            return
        self._has_controls = True
        session, op = self.port.session, self.op
        corpora = session.vocabulary.corpora if op.route in (Route.SPECIAL, Route.IDS) else ()
        for unit in builtin_units(session.context, corpora or CONTROL_CORPORA):
            if unit.level is Level.QUICK and op in unit.route.ops(self.port.ops, raw=False):
                cases, rights = session.expected.get(unit, op)
                rows = [*enumerate(zip(cases, rights, strict=True))]
                rows = [row for row in rows if len(row[1][0].data) <= LONGEST_CONTROL]
                if (not_passed := self.runs.get(unit)) is not None:
                    passed = (row for place, row in rows if place not in not_passed)
                    self.note(Observation(op, case.data, right, right) for case, right in passed)
                    # The search has a sample of the failures, and needs all of these simplest ones.
                    failed = (
                        row for row in rows if row[0] in not_passed and unit.corpus == "sweep"
                    )
                    rows = [row for row in failed if len(row[1][0].data) <= ONE_CHARACTER]
                self.port.begin_step()
                self.ask(case.data for _, (case, _) in rows)

    def _telling(self, observations: list[Observation]) -> list[Observation]:
        self.basis.prepare(observations)
        orderly = (seen for seen in observations if seen.got.status is not Status.DISORDER)
        return [*filter(self.basis.is_telling, orderly)]

    # Predicting.

    def tokenizer(self, theory: Theory) -> Tokenizer | None:
        start = None if self.op.route is Route.CHAT else self.basis.tokenizer(self.op)
        return start and edited(start, theory)

    def applies(self, theory: Theory) -> bool:
        return self.basis.imitate(self.op, theory) is not None

    def answering(self, theory: Theory) -> Callable[[bytes], Answer]:
        """How the reference answers any input with these edits."""
        answers = self._answers.setdefault(frozenset(theory), {})
        imitation = self.basis.imitate(self.op, theory) or self.basis.imitate(self.op, ())
        assert imitation
        weight = WEIGHT_OF_SPANS if self.op is Op.ENCODE_OFFSETS else 1

        def answer(data: bytes) -> Answer:
            if data not in answers:
                answers[data] = imitation.answer(self.op, data)
                self.port.work += weight * (WORK_OF_A_REQUEST + len(data))
            return answers[data]

        return answer

    def predicting(self, theory: Theory) -> Callable[[Observation], Answer]:
        """As `answering`, but where no edit and no inherited failure acts, the authority does."""
        if not self.applies(()):
            return lambda seen: seen.expected
        answer, plain = self.answering(theory), self.answering(())

        def predict(seen: Observation) -> Answer:
            if not (seen.expected.ok and (theory or self.basis.inherited(seen))):
                return seen.expected
            predicted = answer(seen.data)
            if predicted in (seen.expected, seen.got) or predicted != plain(seen.data):
                return predicted
            return predicted if self.basis.inherited(seen) else seen.expected

        return predict

    def explaining(self, theory: Theory) -> Callable[[Observation], bool]:
        """A test of whether the port answered just as the theory says."""
        predict = self.predicting(theory)
        return lambda seen: seen.expected.ok and same(predict(seen), seen.got)

    def failures(self) -> list[Observation]:
        """The shortest come first."""
        return sorted(self._failures.values(), key=lambda seen: seen.size)

    def differences(self, theory: Theory, seen: Observation) -> tuple[Difference, ...]:
        predicted = self.predicting(theory)(seen)
        if seen.expected.ok and same(predicted, seen.got):
            return ()
        if (key := (predicted, seen.data)) not in self._differences:
            found = views.read(self.basis.spelling, self.tokenizer(theory), seen, predicted)
            # A wrong boundary changes the number of tokens, so a limit cuts the text elsewhere.
            # The text that is then lost or extra is not a further bug.
            if any(d.kind in OF_BOUNDARIES for d in found) and self._cuts_off(theory, seen):
                found = tuple(d for d in found if d.kind not in (Kind.LOST, Kind.EXTRA))
            self._differences[key] = found
        return self._differences[key]

    def _cuts_off(self, theory: Theory, seen: Observation) -> bool:
        """Whether the theory has a limit on the number of IDs, which this answer reaches."""
        limits = [edit for edit in theory if edit.sized or edit.fault.stage is Stage.WRAP]
        if not (limits and self.op.route is Route.SPECIAL):
            return False
        whole, kept = (self.predicting(t)(seen) for t in (without(theory, *limits), theory))
        return whole.ok and kept.ok and LEAST_LIMIT <= len(kept.ids) < len(whole.ids)

    def judging(self, before: Theory, after: Theory) -> Callable[[Observation], Outcome]:
        """A test of whether the port bears out the step from one theory to another."""
        one, other = self.predicting(before), self.predicting(after)

        def judge(seen: Observation) -> Outcome:
            found = outcome(self.basis.spelling, self.op, one(seen), other(seen), seen.got)
            is_against = self.op is Op.ENCODE_OFFSETS and found in AGAINST
            return Outcome.NO_EFFECT if is_against and self.basis.hides_its_text(seen) else found

        return judge

    def acting(self, theory: Theory, seen: Observation) -> Theory:
        """The edits of a theory that its prediction for this input needs."""
        predicted = self.predicting(theory)(seen)
        for edit in reversed(theory):
            if self.predicting(rest := without(theory, edit))(seen) == predicted:
                theory = rest
        return theory

    def note_support(self, edit: Choice, seen: Observation) -> None:
        """The failure that an edit was found for is likely to show it better than shorter ones."""
        self._held[edit] = [seen, *self._held.get(edit, [])]

    def borne_out(self, theory: Theory, edit: Choice, count: int) -> list[Observation]:
        """Some of the failures on which the port does what this edit of the theory predicts.

        They are the shortest, but those that have borne the edit out before are tried first.
        """
        judge, before = self.judging(without(theory, edit), theory), self._held.get(edit, [])
        failures = dict.fromkeys([*before, *self.failures()])
        held = [*islice((seen for seen in failures if judge(seen).holds), count)]
        self._held[edit] = [*dict.fromkeys([*held, *before])]
        return held

    # Shrinking.

    def shrunk(
        self, start: Observation, keeps: Callable[[Observation], bool], plainly: bool = False
    ) -> Observation:
        """As `Port.shrunk`, among the answers that tell something about this operation."""
        return self.port.shrunk(start, lambda seen: any(map(keeps, self._telling([seen]))), plainly)

    def example(
        self, theory: Theory, start: Observation, difference: Difference, plainly: bool = False
    ) -> Example:
        """A shortest failure that shows this difference from the theory."""

        traits, unusual = self.basis.traits.of, set(unusual_characters(start.data))

        def shows(seen: Observation) -> bool:
            found = self.differences(theory, seen) if seen.verdict.fails else ()
            # Plain text in place of other text changes the class of what differs.
            if plainly and (self.op.takes_ids or (len(seen.data) > LONG and is_plain(seen.data))):
                return any(other.kind is difference.kind for other in found)
            return difference in found and may_stand_in(seen)

        def may_stand_in(seen: Observation) -> bool:
            """Any bug can give the unknown token, so another character may bring another bug."""
            return difference.kind not in HIDING or unusual.issuperset(
                unusual_characters(seen.data)
            )

        def changes_text(seen: Observation) -> bool:
            found = self.differences(theory, seen) if seen.verdict is start.verdict else ()
            return any(other.stage is Stage.NORMALIZE for other in found)

        def changes_like_text(other: Observation) -> bool:
            """A text that lost all the unusual characters of this one may show another bug."""
            before, now = traits(seen), traits(other)
            kept = not before or now & (steps_among(before) or before)
            is_like = bool(other.data and kept) and now <= before and may_stand_in(other)
            return is_like and changes_text(other)

        seen = self.shrunk(start, shows, plainly)
        # A change of the text can look unlike from one input to the next, so any is now followed.
        # That would lead to another bug from an added token, or if even "a" is changed.
        has_added = any(spelling in seen.data for spelling in self.port.vocabulary.added_spellings)
        if changes_text(seen) and not (has_added or any(map(changes_text, self.try_out([b"a"])))):
            seen = self.shrunk(seen, changes_like_text, plainly)
        return self.as_example(seen, self.differences(theory, seen) or (difference,))

    def between_letters(self, theory: Theory, example: Example) -> Example:
        """Move a lone character between two letters, away from bugs at the ends of a text."""
        data = example.seen.data
        if self.op.route is not Route.SPECIAL or len(data.decode(errors="replace")) != 1:
            return example
        asked = self.ask([BETWEEN_LETTERS % data, BETWEEN_LETTERS % b""])
        if len(asked) < 2 or not asked[0].verdict.fails:
            return example
        own, of_letters = (self.differences(theory, seen) for seen in asked)
        found = tuple(difference for difference in own if difference not in of_letters)
        return self.as_example(asked[0], found) if found else example

    def example_of(self, theory: Theory, edit: Choice) -> Example | None:
        """A shortest failure that bears out an edit, with as few other bugs as can be."""
        rest = without(theory, edit)
        judge = self.judging(rest, theory)

        def company(seen: Observation) -> int:
            return len({edit, *self.acting(theory, seen)}) + (judge(seen) is not Outcome.EXACT)

        def shrunk(start: Observation) -> Observation:
            most = company(start)
            return self.shrunk(
                start, lambda s: s.verdict.fails and judge(s).holds and company(s) <= most, True
            )

        starts = sorted(self.borne_out(theory, edit, 8 * SHRUNK_STARTS), key=company)
        if starts and company(starts[0]) > 1 and self.applies((edit,)):
            alone = filter(self.explaining((edit,)), self.failures()[:MOST_SEARCHED_ALONE])
            starts[:0] = islice((seen for seen in alone if judge(seen).holds), 1)
        del starts[SHRUNK_STARTS:]
        found = [*map(shrunk, starts[:1] + [s for s in starts[1:] if len(s.data) <= LONG])]
        if not found:
            return None
        seen = min(found, key=lambda s: (company(s), len(s.data), not s.data.isascii()))
        before, after = self.differences(rest, seen), self.differences(theory, seen)
        return self.as_example(seen, tuple(d for d in before if d not in after) or before)

    def as_example(self, seen: Observation, differences: tuple[Difference, ...]) -> Example:
        is_long = self.op.route is not Route.CHAT and self.op.takes.size(seen.data) > LONG
        is_long &= self.port.is_available
        return Example(seen, views.essential(differences), is_long, self.basis.traits.of(seen))


def sample(observations: Iterable[Observation], count: int, size: int) -> list[Observation]:
    """At most `count` of them and `size` bytes, of all lengths, in a fixed but mixed order."""
    ordered = sorted(observations, key=lambda seen: seen.size)
    chosen = []
    for seen in ordered[:: len(ordered) // count + 1]:
        if (size := size - len(seen.data)) < 0:
            break
        chosen.append(seen)
    return mixed(chosen)


def mixed(observations: Sequence[Observation]) -> list[Observation]:
    """In an order in which any first few are a fair sample, and which is the same on every run."""
    return Random(0).sample(observations, len(observations))
