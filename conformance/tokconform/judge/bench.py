"""Put one unit of work to a target, and give each answer its verdict."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

import msgspec

from tokconform.cases.builtin import SMOKE, BuiltinPart
from tokconform.cases.files import FilePart
from tokconform.cases.recipe import PACK_BYTES, Context
from tokconform.judge.options import Options
from tokconform.judge.sheets import Sheet, Sheets
from tokconform.judge.truth import ILL_FORMED, Truth
from tokconform.model import Answer, Case, Level, Status, Verdict, case_id
from tokconform.operations import Op
from tokconform.report.model import Timing
from tokconform.targets import Patience, Target, TargetSpec
from tokconform.vocabularies import Spec, open_vocabulary

Part = BuiltinPart | FilePart

# Running out of time on a longer input is `slow`, not `timeout`. Every built-in case outside the
# ladders is shorter than LONG, so a hang on some character in it cannot pass for slowness.
LONG_IN_LADDER = 1100
LONG = 32_768
LADDER_BYTES_PER_TIMEOUT = 500_000
LEAST_SECONDS = 1  # of asking, even if loading has used up the time budget

OUT_OF_RESTARTS = "the port had used up its restarts"
OUT_OF_TIME = "the time budget ran out"
OVER_THE_CAP = "longer than --max-bytes"
AFTER_SLOW = "longer than an input that was too slow"
AFTER_CRASH = "longer than an input of the same kind that crashed the port"


@dataclass(frozen=True, eq=False)
class Job:
    """One target on one vocabulary. A worker needs nothing else to take part."""

    token: str
    spec: Spec
    target: TargetSpec
    options: Options
    watched: frozenset[str] = frozenset()  # case IDs that the baseline pins
    deadline: float | None = None  # on the wall clock, which other processes share
    batched: frozenset[str] = frozenset()  # units that the baseline pins whole


class Failure(msgspec.Struct, frozen=True, gc=False, array_like=True):
    place: int  # in its sheet
    op: Op
    case: Case
    verdict: Verdict
    expected: Answer
    got: Answer
    reference_is_wrong: bool = False


class Failures(list[Failure]):
    """Pickled as one block, several times faster, since nearly every case may fail."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (msgspec.msgpack.encode(list(self)),)


def _unpack(packed: bytes) -> Failures:
    return Failures(msgspec.msgpack.decode(packed, type=list[Failure]))


@dataclass
class Outcome:
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    scripts: dict[str, Counter[Verdict]] = field(default_factory=lambda: defaultdict(Counter))
    undefined: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)
    failures: list[Failure] = field(default_factory=Failures)
    slow: list[Failure] = field(default_factory=list)
    declined: list[Failure] = field(default_factory=list)  # the shortest that was unsupported
    # For each operation that ran, the places in its sheet that did not pass.
    not_passed: dict[Op, set[int]] = field(default_factory=dict)
    watched: dict[str, Verdict] = field(default_factory=dict)
    timings: list[Timing] = field(default_factory=list)
    misrecorded: list[tuple[Op, Case, Answer]] = field(default_factory=list)
    answered: set[Op] = field(default_factory=set)  # operations with a case that passed or failed
    refused: set[Op] = field(default_factory=set)  # and with one that was unsupported
    restarts: int = 0
    earlier: list[BuiltinPart] = field(default_factory=list)  # what this port was asked before
    log: str = ""


class Bench:
    def __init__(self, job: Job) -> None:
        self.job, self.options = job, job.options
        self.vocabulary = open_vocabulary(job.spec)
        self.truth = Truth(self.vocabulary, by_reference=job.target.kind == "oracle")
        pack_bytes = min(self.options.max_bytes or PACK_BYTES, PACK_BYTES)
        self.context = Context(
            self.vocabulary, self.options.level, self.truth.encode, self.options.seed,
            self.options.live_examples, pack_bytes,
        )  # fmt: skip
        self.sheets = Sheets(self.context, self.truth)
        self.done: list[BuiltinPart] = []
        self.timed = True  # whether the time budget holds for the part at hand

    @cached_property
    def target(self) -> Target:
        return self.job.target.open(self.vocabulary, self.options.timeout)

    def close(self) -> None:
        if target := vars(self).pop("target", None):
            target.close()

    def unit_key(self, part: Part) -> str:
        """Its name in a baseline. Under another cap it holds other cases."""
        cap = self.options.max_bytes
        return f"{part.key}@{cap}" if cap else part.key

    def sheets_of(self, part: Part) -> Iterator[tuple[Op, Sheet]]:
        ops = part.route.ops(self.target.ops, self.target.raw)
        if isinstance(part, BuiltinPart):
            yield from ((op, self.sheets.get(part, op)) for op in ops)
            return
        cases = part.cases()
        for op in [cases[0].op] if cases and cases[0].op and ops else ops:
            yield op, (cases, self.truth.expect(op, [case.data for case in cases]))

    def run(self, part: Part) -> Outcome:
        outcome = Outcome(earlier=list(self.done))
        self.timed = part != SMOKE
        patience = Patience(self.options.timeout, timeouts=2 if self.timed else 1)
        # Half of a unit would not match its batch, so one that is begun is finished.
        if self.unit_key(part) in self.job.batched or self.options.update_baseline:
            self.timed = self._late() or (isinstance(part, BuiltinPart) and part.ladder)
        restarts = patience.crashes
        for op, (cases, expected) in self.sheets_of(part):
            chosen = self._chosen(op, cases, expected, outcome)
            inputs = [cases[place].data for place in chosen]
            if op not in self.target.ops:
                answers = [Answer(Status.UNSUPPORTED)] * len(chosen)
            elif isinstance(part, BuiltinPart) and part.ladder:
                answers = list(self._climb(op, [cases[place] for place in chosen], outcome))
            else:
                answers = self._ask(op, inputs, [expected[place] for place in chosen], patience)
            long = LONG_IN_LADDER if isinstance(part, BuiltinPart) and part.ladder else LONG
            outcome.not_passed[op] = set(range(len(cases))).difference(chosen)
            if not self._judge(
                op, (cases, expected), zip(chosen, answers, strict=True), long, outcome
            ):
                break
        if isinstance(part, BuiltinPart):
            self.done = [*self.done[-11:], part]
        else:
            outcome.left_out.update(part.skipped)
        outcome.restarts = restarts - patience.crashes
        outcome.log = self.target.log
        return outcome

    def _chosen(
        self, op: Op, cases: list[Case], expected: list[Answer], outcome: Outcome
    ) -> Sequence[int]:
        places: Sequence[int] = range(len(cases))
        if self.options.max_bytes:
            fitting = [n for n in places if self.fits(op, cases[n].data, expected[n])]
            outcome.left_out += Counter({OVER_THE_CAP: len(places) - len(fitting)})
            places = fitting
        return places

    def fits(self, op: Op, data: bytes, expected: Answer) -> bool:
        size = len(data) if op.takes_text else max(data.count(b" "), len(expected.payload) // 2)
        return size <= (self.options.max_bytes or size)

    @cached_property
    def _deadline(self) -> float:
        """Settled at the first request that the time budget holds for."""
        return max(self.job.deadline or float("inf"), time.time() + LEAST_SECONDS)

    def _late(self) -> bool:
        return self.timed and time.time() > self._deadline

    def _ask(
        self, op: Op, inputs: list[bytes], likely: list[Answer], patience: Patience
    ) -> list[Answer]:
        answers: list[Answer] = []
        for long, group in groupby(inputs, key=lambda data: len(data) > LONG):
            waiting = list(group)
            # Under a time budget, look at the clock often; a slow input uses up no restart.
            size = 1 if long or self.job.deadline else len(waiting)
            while waiting and not self._late():
                started = time.monotonic()
                spare = patience.timeouts
                rights = likely[len(answers) : len(answers) + size]
                answers += self.target.ask(op, waiting[:size], patience, rights)
                patience.timeouts = spare if long else patience.timeouts
                del waiting[:size]
                size *= 2 if not long and time.monotonic() - started < 0.1 else 1
            if waiting:
                break
        return answers + [_skipped(OUT_OF_TIME)] * (len(inputs) - len(answers))

    def _climb(self, op: Op, cases: list[Case], outcome: Outcome) -> Iterator[Answer]:
        """Ever longer inputs, one by one, under an allowance of time that grows linearly."""
        timeout = self.options.timeout
        allowance, stopped = timeout / 3 if self.options.level is Level.QUICK else timeout, ""
        crashes: Counter[str] = Counter()
        for case in cases:
            family, _, size = case.name.partition("/")
            long = len(case.data) > LONG_IN_LADDER
            if reason := stopped or (OUT_OF_TIME if self._late() else ""):
                yield _skipped(reason)
                continue
            if crashes[family] >= 2:
                yield _skipped(AFTER_CRASH)
                continue
            share = timeout * len(case.data) / LADDER_BYTES_PER_TIMEOUT
            allowance += share
            seconds = max(timeout / 10, min(allowance, timeout + share)) if long else timeout
            if long:
                seconds = min(seconds, max(self._deadline - time.time(), 0.1))
            started = time.perf_counter()
            (answer,) = self.target.ask(op, [case.data], Patience(seconds))
            took = time.perf_counter() - started
            allowance -= took
            if long and (answer.status is Status.TIMEOUT or allowance < -timeout):
                stopped = OUT_OF_TIME if self._late() else AFTER_SLOW
            elif answer.status is Status.TIMEOUT:
                stopped = OUT_OF_RESTARTS
            crashes[family] += answer.status is Status.CRASH
            if int(size) > 60 and op in (Op.DECODE, *self.target.ops[:1]):
                outcome.timings.append(Timing(family, int(size), round(took, 6), not stopped))
            yield _skipped(stopped) if stopped == OUT_OF_TIME else answer

    def _judge(
        self,
        op: Op,
        sheet: Sheet,
        answers: Iterator[tuple[int, Answer]],
        long: int,
        outcome: Outcome,
    ) -> bool:
        """False if the run is to stop here."""
        cases, rights = sheet
        first_only = self.options.fail_fast and self.options.baseline is None
        passed = 0
        for place, got in answers:
            case, expected, verdict = cases[place], rights[place], Verdict.PASS
            if case.recorded is not None and expected.ok and case.recorded != expected.payload:
                outcome.misrecorded.append((op, case, expected))
            if got != expected:
                if got.status is Status.SKIPPED:
                    outcome.left_out[got.message or OUT_OF_RESTARTS] += 1
                    outcome.not_passed[op].add(place)
                    continue
                reference_is_wrong = False
                if got.status in (Status.OK, Status.ERROR):
                    expected, reference_is_wrong = self.truth.confirm(op, case.data, expected, got)
                verdict = verdict_of(expected, got, len(case.data) > long)
                failure = Failure(place, op, case, verdict, expected, got, reference_is_wrong)
                _record(failure, outcome)
            if case.script:
                outcome.scripts[case.script][verdict] += 1
            if self.job.watched and (name := case_id(op, case.data)) in self.job.watched:
                outcome.watched[name] = verdict
            passed += verdict is Verdict.PASS
            if first_only and verdict.fails:
                outcome.not_passed[op].update(range(place, len(cases)))
                break
        outcome.verdicts[Verdict.PASS] += passed
        if passed:
            outcome.answered.add(op)
        return not (first_only and outcome.failures)


def shortest(failures: list[Failure], count: int) -> list[Failure]:
    return sorted(failures, key=lambda failure: len(failure.case.data))[:count]


def _skipped(reason: str) -> Answer:
    return Answer.failure(Status.SKIPPED, reason)


def _record(failure: Failure, outcome: Outcome) -> None:
    outcome.not_passed[failure.op].add(failure.place)
    if failure.verdict is not Verdict.PASS:
        outcome.verdicts[failure.verdict] += 1
    if failure.verdict.fails:
        outcome.failures.append(failure)
        outcome.answered.add(failure.op)
    elif failure.verdict is Verdict.UNSUPPORTED:
        outcome.refused.add(failure.op)
        outcome.declined = shortest([*outcome.declined, failure], 1)
    elif failure.verdict is Verdict.SLOW:
        outcome.slow.append(failure)
    elif failure.verdict is Verdict.UNDEFINED:
        outcome.undefined[failure.expected.message] += 1


def verdict_of(expected: Answer, got: Answer, long: bool = False) -> Verdict:
    if got.status is Status.TIMEOUT:
        return Verdict.SLOW if long else Verdict.TIMEOUT
    if got.status in (Status.UNSUPPORTED, Status.SKIPPED):
        return Verdict.UNSUPPORTED
    if not expected.ok:
        died = got.status is Status.CRASH and expected.message == ILL_FORMED
        return Verdict.CRASH if died else Verdict.UNDEFINED
    if not got.ok:
        return Verdict(got.status.value)
    return Verdict.PASS if got == expected else Verdict.WRONG
