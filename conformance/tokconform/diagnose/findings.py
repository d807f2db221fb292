"""The last experiments on a group of failures, for the shortest input that shows its bug."""

from collections.abc import Callable

from tokconform.diagnose import state
from tokconform.diagnose.diagnoser import (
    PROTOCOL,
    REFERENCE,
    STATE,
    UNEXAMINED,
    Diagnoser,
    Group,
    key_of,
)
from tokconform.diagnose.evidence import CLASS, Evidence, wrong_ranges
from tokconform.diagnose.experiments import Experiments
from tokconform.diagnose.shrink import shrink
from tokconform.diagnose.theory import (
    Observation,
    Theory,
    imitation_of,
    observation,
    same,
    varied,
    without,
)
from tokconform.faults import Choice
from tokconform.faults.edits import moved
from tokconform.model import Stage, case_id
from tokconform.operations import Op
from tokconform.report.build import finding_for
from tokconform.report.model import Cause, Data, Finding, Request
from tokconform.run.session import Session
from tokref.unicode import CharSet

LONGEST_IN_COMMAND = 1000  # bytes; a longer input is given by its case ID


def describe(diagnoser: Diagnoser, group: Group) -> Finding:
    if isinstance(group.about, Choice):
        finding = _named(diagnoser, group, group.about)
    else:
        finding = _unexplained(diagnoser, group, group.about)
    if not finding.verdict.fails:  # whatever the experiments gave, the run's own cases failed
        failure = group.shortest
        finding = shown_on(
            diagnoser.experiments.session,
            failure.op,
            observation(failure),
            finding.stage,
            finding.title,
        )
    finding.key, finding.count = key_of(group.about), group.count
    finding.corpora = dict(group.corpora)
    finding.origin = group.shortest.case.name
    return finding


def _named(diagnoser: Diagnoser, group: Group, choice: Choice) -> Finding:
    experiments, op = diagnoser.experiments, group.shortest.op
    search = diagnoser.searches[op]
    reference = experiments.vocabulary.reference
    assert reference
    alone = varied(reference, frozenset([choice]))
    chars = moved(reference, alone) if alone and choice.fault.stage is Stage.SPLIT else CharSet()
    rest = without(search.theory, choice)
    starts = [observation(group.shortest)]
    for seen in sorted(search.seen.values(), key=lambda seen: len(seen.data)):
        if len(starts) < 6 and seen.got != seen.expected and len(seen.data) < 5000:
            starts += (
                [seen] if search.fits(search.theory, seen) and not search.fits(rest, seen) else []
            )
    starts.sort(key=lambda seen: len(seen.data))
    del starts[1 if choice.fault.sized else 6 :]
    simpler = [chr(edge).encode() for edge in chars.edges[:6:2]]
    shown = [_smallest(experiments, op, search.theory, choice, start, simpler) for start in starts]
    seen, causes = min(shown, key=lambda item: (len(item[1]), len(item[0].data), item[0].data))
    twins = [twin for s in diagnoser.searches.values() for twin in s.twins.get(choice, [])]
    named = dict.fromkeys([choice, *twins, *causes])
    finding = shown_on(
        experiments.session, op, seen, choice.fault.stage, choice.say(choice.fault.title)
    )
    finding.causes = list(map(str, named))
    finding.explanations = [
        Cause(
            str(c),
            c.say(c.fault.mistake),
            c.say(c.fault.fix),
            [*map(str, twins)] if c == choice else [],
        )
        for c in named
    ]
    finding.ranges = [(start, stop - 1) for start, stop in chars.spans()]
    if choice.name == "unicode-table-version":
        right = {s.pattern.unicode for s in reference.splitters if hasattr(s, "pattern")}
        versions = " or ".join(c.value for c in (choice, *twins) if c.name == choice.name)
        chosen = (
            "--unicode asks for"
            if experiments.vocabulary.unicode
            else "the vocabulary's library uses"
        )
        finding.title = f"uses Unicode {versions}, {chosen} {' and '.join(sorted(right))}"
    if choice.fault.sized:
        finding.threshold = op.takes.size(seen.data)
    return finding


def _smallest(
    experiments: Experiments,
    op: Op,
    theory: Theory,
    choice: Choice,
    start: Observation,
    simpler: list[bytes],
) -> tuple[Observation, Theory]:
    """Shrink on the faulty reference, which is quick and cannot crash, then ask the port."""

    def answers(*theories: Theory) -> Callable[[bytes], list[object]]:
        imitations = [imitation_of(experiments.vocabulary.reference, t) for t in theories]
        return lambda data: [i and i.answer(op, data) for i in imitations]

    compared = answers((), (choice,), theory, without(theory, choice))

    def by_itself(data: bytes) -> bool:
        right, alone, together, _ = compared(data)
        return right != alone == together

    def with_others(data: bytes) -> bool:
        right, _, together, others = compared(data)
        return right != together != others

    experiments.renew()
    solo = by_itself(start.data)
    seen = experiments.observe(
        op, shrink(op, start.data, by_itself if solo else with_others, simpler)
    )
    if not (seen.verdict.fails and same(experiments.predict(theory, op, seen), seen.got)):
        seen = start
    for other in reversed(theory):
        if other != choice and same(
            experiments.predict(without(theory, other), op, seen), seen.got
        ):
            theory = without(theory, other)
    return seen, theory


def _unexplained(diagnoser: Diagnoser, group: Group, evidence: Evidence) -> Finding:
    experiments = diagnoser.experiments
    op, seen = group.shortest.op, observation(group.shortest)
    leads = sorted(
        (
            (lead, e)
            for lead, e in diagnoser.evidence
            if e.key == evidence.key and lead.seen.verdict.fails
        ),
        key=lambda item: (len(item[0].seen.data), item[0].seen.data),
    )
    history = diagnoser.history() if evidence is STATE else None
    experiments.renew()
    if history:
        _, seen, op = history
    elif leads:
        (op, _, seen, *_), evidence = leads[0]
    elif evidence not in (STATE, REFERENCE, PROTOCOL, UNEXAMINED):
        search = diagnoser.searches[op]
        seen, _ = search.shrunk(seen, diagnoser.rarest(search.symptoms(seen)))
    elif evidence is not STATE:
        verdict = seen.verdict
        small = shrink(op, seen.data, lambda data: experiments.observe(op, data).verdict is verdict)
        experiments.renew()
        seen = again if (again := experiments.observe(op, small)).verdict is verdict else seen
    shrunk = seen.got.ok and seen.data != group.shortest.case.data and evidence is not STATE
    if shrunk and not experiments.closed and not _holds_when_fresh(experiments.session, op, seen):
        # Shrinking left something behind in the port, without which this input passes.
        failure = group.shortest
        earlier = [(lead.op, lead.start) for lead, _ in leads] + [(failure.op, failure.case.data)]
        history = diagnoser.sequence(earlier, op, seen)
        op, seen = (op, history[1]) if history else (failure.op, observation(failure))
        evidence, leads = STATE, []
    finding = shown_on(experiments.session, op, seen, evidence.stage, evidence.title)
    finding.detail, finding.threshold = evidence.detail, evidence.threshold
    others = {lead.seen.data: lead.op for lead, _ in leads[1:] if lead.seen.data != seen.data}
    finding.other_inputs = [Data.of_input(o, d) for d, o in others.items() if len(d) < 200][:5]
    if evidence is REFERENCE:
        finding.reference_is_wrong = True
        finding.detail = (
            f"{experiments.vocabulary.authority} is the authority, and it gives the same answer "
            "as the target. This is a bug in tokconform; ports are not affected by it."
        )
    elif evidence is STATE:
        finding.history = (
            [Request(o, Data.of_input(o, d)) for o, d in history[0]] if history else []
        )
        finding.title = evidence.title if history else "the same request gets different answers"
        finding.detail = (
            "A fresh process answers otherwise unless it is first sent the earlier requests shown."
            if history
            else "No sequence of earlier requests was found that causes it, so it may be a race."
        ) + " Look for a cache, a buffer or a decoder that outlives a call."
    elif evidence.key == CLASS:
        suspects = group.suspects.union(*(lead.seen.data.decode() for lead, _ in leads))
        chars = wrong_ranges(experiments, diagnoser.theory(op), op, suspects)
        chars |= CharSet.of(e.char for _, e in leads)
        finding.ranges = [(start, stop - 1) for start, stop in chars.spans()]
    return finding


def _holds_when_fresh(session: Session, op: Op, seen: Observation) -> bool:
    session.target.forget()
    return not state.unsteady(session, op, [seen])


def shown_on(session: Session, op: Op, seen: Observation, stage: Stage, title: str) -> Finding:
    finding = finding_for(session.vocabulary, op, *seen, stage, title)
    finding.reproduce = _command(session, op, seen.data, stage)
    return finding


def _command(session: Session, op: Op, data: bytes, stage: Stage) -> list[str]:
    target, spec = session.job.target, session.job.spec
    flags = target.flags
    flags += ["--pattern", spec.pattern] if spec.pattern else []
    flags += ["--unicode", spec.unicode] if spec.unicode else []
    if stage is Stage.STATE:
        return ["tokconform", "check", spec.name, *flags]
    if len(data) > LONGEST_IN_COMMAND:
        return ["tokconform", "check", spec.name, "--case", case_id(op, data), *flags]
    given = ["--hex", data.hex()] if op.takes_text else ["--ids", data.decode()]
    return ["tokconform", "explain", session.vocabulary.name, *given, "--op", op.value, *flags]
