"""Name a port that cuts long text at marks such as line ends.

The general search would shrink and vary inputs of up to a megabyte, which takes minutes. The texts
of cases/seams.py fail just when they are long enough to be cut, so one bisection finds the size.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice, product

from rapidfuzz.distance import Prefix

from tokconform.cases.seams import FAMILIES, FILLER, RUNS, hostile_period, repeated
from tokconform.core.model import Answer, Verdict
from tokconform.core.operations import Op, Route
from tokconform.diagnose.apart import SetApart
from tokconform.diagnose.diagnosis import Attribution, Bug
from tokconform.diagnose.port import Observation, Port
from tokconform.diagnose.tally import Placed, placed_failures, tally_of
from tokconform.diagnose.theory import imitation_of
from tokconform.diagnose.variations import ForCertifying
from tokconform.diagnose.views.outcome import Outcome, outcome
from tokconform.diagnose.views.tokens import Spelling
from tokconform.faults import Choice, Scope
from tokconform.faults.parameters import round_numbers
from tokconform.faults.pipeline.limits import UNITS
from tokconform.faults.pipeline.seams import MARKS, SIDES, TEXT_UNITS, Seams, seams
from tokconform.report.model import Cause
from tokconform.run.result import RunResult

LEAST_SIZE = 500  # A port that fails a text of this size has some other bug.
MOST_NEW, LEAST_NEW, NEW_BYTES = 150, 12, 3_000_000  # texts of the certifying test
WIDE = "\xe9\U0001f600," * 40  # has another size in each unit


def set_apart(result: RunResult, port: Port) -> SetApart:
    """The failures that such cuts explain. None, unless a cause passes the certifying test."""
    long = [
        placed
        for placed in placed_failures(result.records)
        if placed.failure.op.route is Route.SPECIAL and placed.failure.verdict is Verdict.WRONG
        if len(placed.failure.case.data) > LEAST_SIZE
    ]
    # The ladder climbs, so this keeps the shortest failure of each family.
    shortest = {p.failure.case.name.partition("/")[0]: p for p in long[::-1] if p.corpus == "seams"}
    for family in (name for name in (*FAMILIES, *RUNS) if name in shortest):
        placed = shortest[family]
        if port.vocabulary.reference and port.is_available:
            period = hostile_period(port.session.context, family)
            # Whether a text of runs fails depends on where in a run the port's size falls.
            study = _Study(port, placed.failure.op, period, len(period) if family in RUNS else 1)
            if found := study.explain(Observation.of(placed.failure), long):
                return found
    return SetApart()


class _Study:
    def __init__(self, port: Port, op: Op, period: str, shifts: int) -> None:
        self.port, self.op, self.period, self.shifts = port, op, period, shifts
        self.reference = port.vocabulary.require_reference("Naming a cause")

    def explain(self, start: Observation, long: Sequence[Placed]) -> SetApart | None:
        if self._fails(LEAST_SIZE) or self._ask(start.data.decode()).got != start.got:
            return None
        size = bisect_left(range(len(start.data)), True, LEAST_SIZE, key=self._fails)
        seen = self._ask(repeated(self.period, size))
        if not (seen.verdict is Verdict.WRONG and (best := self._best(seen))):
            return None
        if not (held := self._certified(best)):
            return None
        cause = Choice.of(seams, best, self._scope(seen.data))
        said = cause.words(self.reference)
        checked = f"Checked on {held} new inputs: this cause predicted the answer every time."
        bug = Bug(
            key=str(cause),
            stage=said.stage,
            title=said.title,
            seen=seen,
            causes=[Cause(str(cause), f"{said.more} {checked}", said.fix)],
            threshold=len(seen.data),
        )
        spelling, attributions = Spelling(self.port.vocabulary), {}
        for place, _, failure in long:
            op, data, right, got = Observation.of(failure)
            found = outcome(spelling, op, right, self._predicted(cause, op, data), got)
            # Where a second bug acts too, this cause does not reproduce the failure by itself.
            if found.holds:
                causes = (str(cause),) * (found is Outcome.EXACT)
                attributions[place] = Attribution(causes, bug.key, steady=True)
        if not (members := [placed for placed in long if placed.place in attributions]):
            return None
        return SetApart(bugs=[tally_of(members).counted(bug)], attributions=attributions)

    def _ask(self, text: str, op: Op | None = None) -> Observation:
        self.port.begin_step()
        return self.port.ask_again(op or self.op, [text.encode()])[0]

    def _fails(self, size: int) -> bool:
        sizes = range(size, size - self.shifts, -1)
        return any(self._ask(repeated(self.period, one)).verdict.fails for one in sizes)

    def _predicted(self, cause: Choice, op: Op, data: bytes) -> Answer:
        imitation = imitation_of(self.reference, [cause])
        assert imitation
        return imitation.answer(op, data)

    def _rivals(self, seen: Observation) -> Iterator[Seams]:
        """Rules whose first cut is near the first wrong token, the plainest first."""
        text, right = seen.data.decode(), seen.expected.ids
        size, margin = len(text), 2 * len(self.period)
        place = size * Prefix.similarity(right, seen.got.ids) // len(right)
        # A forward search first acts when the text's last mark is just at the size.
        marks = [at for at in range(size - len(self.period), size) if text[at] in " \t\r\n."]
        steps = [size, *round_numbers(place + margin), f"1/{round(size / (place + 1))}"]
        rules = [
            *((size - back, "last", size - back) for back in range(1, self.shifts + 1)),
            *((at, search, at) for search in ("next", "grid") for at in reversed(marks)),
            (size - 1, "each", 1),
            *((size - 1, search, step) for step in steps for search in ("last", "next", "grid")),
        ]
        for (above, search, step), mark, side in product(rules, MARKS, SIDES):
            rival = Seams(side, mark, above, TEXT_UNITS[0], search, str(step))
            if abs(next(rival.cuts(text), -size) - place) <= margin:
                yield from (Seams(side, mark, above, u, search, str(step)) for u in TEXT_UNITS)

    def _best(self, example: Observation) -> Seams | None:
        """The first rival that predicts the example, and texts of other sizes and widths."""
        size, period = len(example.data), self.period
        texts = [
            example.data.decode()[1:],
            *(repeated(period, size + more) for more in (7, len(period) // 2, len(period) + 3)),
            WIDE + repeated(period, size - len(WIDE) - 9),
            WIDE + repeated(period, size + len(period)),
            repeated(". \n\n\tone two.\n.\n \n" + FILLER + period, size + 3 * len(period)),
            repeated(period[:-9] or period, size * 7 // 2 if size < 200_000 else size * 5 // 4),
        ]
        if self.shifts > 1:  # Only a backward search cuts a text that has no mark at all.
            texts += [repeated(FILLER, size + more) for more in (0, 1)]
        rivals = [*self._rivals(example)]
        for text in [example.data.decode(), *texts]:
            seen = self._ask(text) if rivals else example
            # Many rules cut this text alike, and then one trial tells for all of them.
            cuts = {rival: tuple(rival.cuts(text)) for rival in rivals}
            trials = {places: Choice.of(seams, rival) for rival, places in cuts.items()}
            fits = {k: self._predicted(c, *seen[:2]) == seen.got for k, c in trials.items()}
            rivals = [rival for rival in rivals if fits[cuts[rival]]]
        return next(iter(rivals), None)

    def _certified(self, rule: Seams) -> int:
        """How many wrong answers to new texts the rule predicts. 0 if it misses any answer."""
        count = min(MOST_NEW, max(LEAST_NEW, NEW_BYTES // rule.above))
        held = 0
        for text in islice(self._new_texts(rule), count):
            seen = self._ask(text)
            if seen.verdict.judges:
                if self._predicted(Choice.of(seams, rule), *seen[:2]) != seen.got:
                    return 0
                held += seen.verdict.fails
        return held

    def _new_texts(self, rule: Seams) -> Iterator[str]:
        """Texts on both sides of the size. What the port gets wrong in a short text is left out."""
        variations = ForCertifying(self.port.session.context, self.op, b"seams")
        rng, unit = variations.rng, UNITS[rule.unit]
        for _ in range(3 * MOST_NEW):
            block = "".join(variations.text() for _ in range(rng.randint(1, 8))) + self.period
            if self._ask(block * 2).verdict is Verdict.PASS:
                most = 3 if rule.above < 200_000 else 1.2
                size = rule.above * rng.choice([rng.uniform(0.8, 1), *[rng.uniform(1, most)] * 3])
                yield repeated(block, int(size * len(block) / unit.size(block)))

    def _scope(self, data: bytes) -> Scope:
        """The operations that have the mistake, if another is right on the same text."""
        ops = Route.SPECIAL.ops(self.port.ops, raw=False)
        right = [op for op in ops if self._ask(data.decode(), op).verdict is Verdict.PASS]
        return Scope(tuple(op for op in ops if op not in right) if right else ())
