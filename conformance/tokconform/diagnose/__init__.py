"""From failures to causes. After a run, this is the only code that asks a target."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from functools import partial

from tokconform.core.model import Gap, Status, Verdict
from tokconform.core.operations import Route
from tokconform.diagnose import builds, chat, derived, sharing
from tokconform.diagnose.apart import joined
from tokconform.diagnose.diagnoser import STATE, Diagnoser, Group
from tokconform.diagnose.diagnosis import Attribution, Diagnosis, Known, Recheck
from tokconform.diagnose.experiments import Experiments
from tokconform.diagnose.findings import describe
from tokconform.diagnose.other_library import OtherLibraries, evidence_for
from tokconform.diagnose.slowness import slow_finding
from tokconform.diagnose.theory import fewest, observation, same
from tokconform.faults import Choice
from tokconform.report.model import Finding
from tokconform.run.result import RunResult
from tokconform.run.session import Session
from tokconform.run.unit import Failure
from tokconform.run.workers import Workers
from tokconform.system.spool import Spool
from tokref import Tokenizer

__all__ = ["Attribution", "Diagnosis", "Known", "diagnose", "known_causes_of"]


def diagnose(
    result: RunResult, workers: Workers, known: Known, time_budget: float | None = None
) -> Diagnosis:
    """Failures that come of how inputs were sent are set apart first, since they would mislead."""
    by_input = _by_port if workers.session.job.against else _by_input
    rest = partial(by_input, workers=workers, known=known, time_budget=time_budget)
    experiments = _experiments(result, workers, time_budget)
    # Without a failure the target is not touched, since it may be one that refused to start.
    if not any(verdict.fails for verdict in result.verdicts) or not workers.session.target.sharing:
        return rest(result)
    return joined(result, sharing.set_apart(result, experiments), rest)


def _experiments(result: RunResult, workers: Workers, time_budget: float | None) -> Experiments:
    experiments = Experiments(workers.session, time_budget)
    experiments.closed = result.stopped is Gap.INTERRUPTED
    return experiments


def _by_port(
    result: RunResult, workers: Workers, known: Known, time_budget: float | None
) -> Diagnosis:
    """Two ports are compared, and each is diagnosed by itself."""

    def alone(own: RunResult, session: Session) -> Diagnosis:
        session.target.sharing &= workers.session.target.sharing
        return _by_input(own, Workers(session), Known(causes=known.causes), time_budget)

    workers.stop()
    apart = builds.set_apart(result, _experiments(result, workers, time_budget), alone)
    rest = partial(_by_input, workers=workers, known=Known(), time_budget=time_budget)
    return joined(result, apart, rest, hides_passes=lambda record: True)


def _by_input(
    result: RunResult, workers: Workers, known: Known, time_budget: float | None
) -> Diagnosis:
    """Conversations have causes of their own, unless it is the tokenizer that fails on them."""
    of_chat, of_tokens = chat.divided(known)
    rest = partial(_by_operation, workers=workers, known=of_tokens, time_budget=time_budget)
    if not Route.CHAT.ops(result.operations, result.raw):
        return rest(result)
    apart = chat.set_apart(result, _experiments(result, workers, time_budget), of_chat)
    return joined(result, apart, rest, hides_passes=chat.holds_conversations)


def _by_operation(
    result: RunResult, workers: Workers, known: Known, time_budget: float | None
) -> Diagnosis:
    """The operations that build on others are set apart, since they have causes of their own."""
    rest = partial(_by_tokenizer, workers=workers, known=known, time_budget=time_budget)
    return derived.diagnose(result, _experiments(result, workers, time_budget), known.causes, rest)


def _by_tokenizer(
    result: RunResult, workers: Workers, known: Known, time_budget: float | None
) -> Diagnosis:
    """After Ctrl-C, the failures are sorted by what has been learned so far."""
    experiments = Experiments(workers.session, time_budget)
    accepted = [Choice.parse(cause) for cause in known.causes]
    others = OtherLibraries(experiments)
    with closing(Diagnoser(experiments, result.records, accepted, known.real_run)) as diagnoser:
        try:
            if result.stopped is not Gap.INTERRUPTED:
                others.consult(result.records)
                # A port that simply is another library has no bug to seek.
                if accepted or not others.one_is_the_port(result):
                    diagnoser.find_causes(workers)
                workers.stop()
                return _conclude(diagnoser, others, result, known)
        except KeyboardInterrupt:
            workers.stop()
        experiments.closed = True
        return _conclude(diagnoser, others, result, known)


def known_causes_of(
    failure: Failure, causes: Sequence[str], reference: Tokenizer | None
) -> tuple[str, ...]:
    """A quick stand-in for diagnosis, which comes later and has the last word."""
    of_chat, of_tokens = chat.divided(Known(causes=causes))
    if failure.op.route is Route.CHAT:
        return tuple(of_chat.causes or of_tokens.causes)
    accepted = tuple(map(Choice.parse, of_tokens.causes))
    theories = (accepted, *((choice,) for choice in accepted))
    found = (fewest(reference, theory, failure.op, observation(failure)) for theory in theories)
    return tuple(map(str, next(filter(None, found), ())))


def _conclude(
    diagnoser: Diagnoser, others: OtherLibraries, result: RunResult, known: Known
) -> Diagnosis:
    groups: dict[str, Group] = {}
    causes: dict[str, set[Verdict]] = defaultdict(set)
    attributions: Spool[list[Attribution]] = Spool()
    alike: dict[object, Attribution] = {}  # one object for equal ones, which pickle writes once
    experiments, searches = diagnoser.experiments, diagnoser.searches.values()
    # What is left unexplained must not be shown on an input on which the port may be right.
    diagnoser.evidence = [(x, e) for x, e in diagnoser.evidence if not others.share(x.op, x.seen)]
    shared: dict[str, list[str]] = {}  # by finding: the libraries that share all its failures
    for record, theories, abouts in diagnoser.sorted_failures():
        attributed = []
        rows = zip(record.failures, theories, abouts, others.sharing(record.failures), strict=True)
        for failure, theory, about, libraries in rows:
            if libraries and not theory and about is not STATE:
                about = evidence_for(libraries[0])
            if (theory, about) not in alike:
                names = tuple(map(str, theory))
                alike[theory, about] = Attribution(
                    names, diagnoser.key_of(about), about is not STATE
                )
            attributed.append(attribution := alike[theory, about])
            if attribution.finding not in groups:
                groups[attribution.finding] = Group(about, failure)
            groups[attribution.finding].add(record.corpus, failure)
            so_far = shared.get(attribution.finding, libraries)
            shared[attribution.finding] = [name for name in so_far if name in libraries]
            for cause in attribution.causes:
                causes[cause].add(failure.verdict)
        attributions.append(attributed)
    findings = [_finding(diagnoser, others, group, shared[key]) for key, group in groups.items()]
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


def _finding(
    diagnoser: Diagnoser, others: OtherLibraries, group: Group, libraries: Sequence[str]
) -> Finding:
    if not libraries:
        return describe(diagnoser, group)
    library = libraries[0]
    unexplained = group.about == evidence_for(library)
    finding = others.finding(group, library) if unexplained else describe(diagnoser, group)
    others.tell(finding, library)
    return finding


def _recheck(experiments: Experiments, known: Known, cause: str) -> Recheck:
    op, data = known.examples[cause]
    experiments.renew()
    seen = experiments.observe(op, data)
    predicted = experiments.predict(map(Choice.parse, known.causes), op, seen)
    asked = seen.got.status is not Status.SKIPPED
    return Recheck(seen.verdict if asked else None, same(predicted, seen.got))
