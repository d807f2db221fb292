"""From failures to causes. After a run, this is the only code that asks a target."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from functools import partial

from tokconform.diagnose import derived
from tokconform.diagnose.diagnoser import STATE, Diagnoser, Group
from tokconform.diagnose.diagnosis import Attribution, Diagnosis, Known, Recheck
from tokconform.diagnose.experiments import Experiments
from tokconform.diagnose.findings import describe
from tokconform.diagnose.slowness import slow_finding
from tokconform.diagnose.theory import fewest, observation, same
from tokconform.faults import Choice
from tokconform.model import Gap, Status, Verdict
from tokconform.run.result import RunResult
from tokconform.run.unit import Failure
from tokconform.run.workers import Workers
from tokconform.spool import Spool
from tokref import Tokenizer

__all__ = ["Attribution", "Diagnosis", "Known", "diagnose", "known_causes_of"]


def diagnose(
    result: RunResult, workers: Workers, known: Known, time_budget: float | None = None
) -> Diagnosis:
    """The operations that build on others are set apart, since they have causes of their own."""
    experiments = Experiments(workers.session, time_budget)
    experiments.closed = result.stopped is Gap.INTERRUPTED
    rest = partial(_by_tokenizer, workers=workers, known=known, time_budget=time_budget)
    return derived.diagnose(result, experiments, known.causes, rest)


def _by_tokenizer(
    result: RunResult, workers: Workers, known: Known, time_budget: float | None
) -> Diagnosis:
    """After Ctrl-C, the failures are sorted by what has been learned so far."""
    experiments = Experiments(workers.session, time_budget)
    accepted = [Choice.parse(cause) for cause in known.causes]
    with closing(Diagnoser(experiments, result.records, accepted, known.real_run)) as diagnoser:
        try:
            if result.stopped is not Gap.INTERRUPTED:
                diagnoser.find_causes(workers)
                workers.stop()
                return _conclude(diagnoser, result, known)
        except KeyboardInterrupt:
            workers.stop()
        experiments.closed = True
        return _conclude(diagnoser, result, known)


def known_causes_of(
    failure: Failure, causes: Sequence[str], reference: Tokenizer | None
) -> tuple[str, ...]:
    """A quick stand-in for diagnosis, which comes later and has the last word."""
    accepted = tuple(map(Choice.parse, causes))
    theories = (accepted, *((choice,) for choice in accepted))
    found = (fewest(reference, theory, failure.op, observation(failure)) for theory in theories)
    return tuple(map(str, next(filter(None, found), ())))


def _conclude(diagnoser: Diagnoser, result: RunResult, known: Known) -> Diagnosis:
    groups: dict[str, Group] = {}
    causes: dict[str, set[Verdict]] = defaultdict(set)
    attributions: Spool[list[Attribution]] = Spool()
    alike: dict[object, Attribution] = {}  # one object for equal ones, which pickle writes once
    for record, theories, abouts in diagnoser.sorted_failures():
        attributed = []
        for failure, theory, about in zip(record.failures, theories, abouts, strict=True):
            if (theory, about) not in alike:
                names = tuple(map(str, theory))
                alike[theory, about] = Attribution(
                    names, diagnoser.key_of(about), about is not STATE
                )
            attributed.append(attribution := alike[theory, about])
            if attribution.finding not in groups:
                groups[attribution.finding] = Group(about, failure)
            groups[attribution.finding].add(record.corpus, failure)
            for cause in attribution.causes:
                causes[cause].add(failure.verdict)
        attributions.append(attributed)
    experiments, searches = diagnoser.experiments, diagnoser.searches.values()
    findings = [describe(diagnoser, group) for group in groups.values()]
    findings += filter(None, [slow_finding(experiments.session, result)])
    held = frozenset(map(str, diagnoser.names.values()))
    return Diagnosis(
        findings=findings,
        attributions=attributions,
        causes=dict(causes),
        held=held,
        refuted=frozenset((s.op, str(choice)) for s in searches for choice in s.refuted),
        rechecked={
            cause: _recheck(experiments, known, cause)
            for cause, (op, _) in known.examples.items()
            if cause not in held and op in result.operations
        },
        interrupted=experiments.closed,
    )


def _recheck(experiments: Experiments, known: Known, cause: str) -> Recheck:
    op, data = known.examples[cause]
    experiments.renew()
    seen = experiments.observe(op, data)
    predicted = experiments.predict(map(Choice.parse, known.causes), op, seen)
    asked = seen.got.status is not Status.SKIPPED
    return Recheck(seen.verdict if asked else None, same(predicted, seen.got))
