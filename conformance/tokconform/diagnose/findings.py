"""The last experiments on a group of failures, for the shortest input that shows its bug."""

from collections.abc import Callable
from functools import lru_cache

from tokconform.core.model import Stage
from tokconform.core.operations import Op
from tokconform.diagnose import joining, shape, state
from tokconform.diagnose.diagnoser import (
    PROTOCOL,
    REFERENCE,
    STATE,
    UNEXAMINED,
    Diagnoser,
    Group,
    History,
)
from tokconform.diagnose.evidence import Evidence
from tokconform.diagnose.experiments import Experiments
from tokconform.diagnose.memory import remembered
from tokconform.diagnose.search import TheorySearch
from tokconform.diagnose.shrink import shrink
from tokconform.diagnose.theory import (
    Observation,
    Theory,
    fewest,
    imitation_of,
    observation,
    same,
    varied,
    without,
)
from tokconform.faults import CATALOGUE, Choice
from tokconform.faults.edits import moved
from tokconform.faults.scope import Scope
from tokconform.report.build import finding_for
from tokconform.report.model import Cause, Data, Finding, Request
from tokconform.run.session import Session
from tokref import Tokenizer
from tokref.split import Split
from tokref.unicode import CharSet

SHRUNK_STARTS = 6  # failures of a cause that are each shrunk, since one may get stuck
MOST_OTHERS, LONGEST_OTHER = 5, 200  # unlike inputs that a finding lists, and their bytes


def describe(diagnoser: Diagnoser, group: Group) -> Finding:
    if isinstance(group.about, Choice):
        finding = _named(diagnoser, group, group.about)
    else:
        finding = _unexplained(diagnoser, group, group.about)
    if not finding.verdict.fails:  # whatever the experiments gave, the run's own cases failed
        failure = group.shortest
        finding = finding_for(
            diagnoser.experiments.vocabulary,
            failure.op,
            *observation(failure),
            finding.stage,
            finding.title,
        )
    finding.key, finding.count = diagnoser.key_of(group.about), group.count
    finding.corpora = dict(group.corpora)
    finding.origin = group.shortest.case.name
    return finding


def _named(diagnoser: Diagnoser, group: Group, choice: Choice) -> Finding:
    experiments, op = diagnoser.experiments, group.shortest.op
    search = diagnoser.searches[op]
    reference = experiments.vocabulary.reference
    assert reference
    seen, causes = _shown(experiments, search, choice, observation(group.shortest))
    twins = joining.twins_of(diagnoser.searches.values(), choice)
    joined = [other for other, first in diagnoser.told_with.items() if first == choice]
    names = {c: diagnoser.names[c] for c in (choice, *joined, *causes)}
    scope = names[choice].scope
    named = [names[choice], *(twin._replace(scope=scope) for twin in twins), *[*names.values()][1:]]
    words = {cause: cause.words(reference) for cause in named}
    first = words[named[0]]
    if first.more is not None:  # the title tells the mistake, so this says how it is known
        words[named[0]] = first._replace(mistake=f"{first.more} {_support(search, choice)}".strip())
    finding = finding_for(experiments.vocabulary, op, *seen, first.stage, first.title)
    finding.causes = list(map(str, words))
    or_else = [str(twin) for twin in named[1 : 1 + len(twins)]]
    finding.explanations = [
        Cause(str(cause), said.mistake, said.fix, or_else if cause == named[0] else [])
        for cause, said in words.items()
    ]
    finding.ranges = [(start, stop - 1) for start, stop in _moved(reference, choice).spans()]
    if choice.fault is CATALOGUE["unicode-table-version"]:
        finding.title = _versions(experiments, reference, [choice, *twins]) + scope.say("bytes")
    if choice.sized:
        finding.threshold = op.takes.size(seen.data)
    return finding


def _support(search: TheorySearch, choice: Choice) -> str:
    theory = search.theory
    count = sum(1 for _ in search.known.borne_out(theory, without(theory, choice)))
    passes = sum(seen.got == seen.expected for seen in search.known)
    return (
        f"This was inferred: with it the reference gives {count:,} of the port's wrong answers, "
        f"and still its {passes:,} right ones that were compared."
        if count
        else "This was inferred from the port's answers."
    )


@lru_cache(maxsize=8)
def _moved(reference: Tokenizer, choice: Choice) -> CharSet:
    """The characters that a fault puts in another class."""
    alone = varied(reference, frozenset([choice._replace(scope=Scope())]))
    return moved(reference, alone) if alone and choice.fault.stage is Stage.SPLIT else CharSet()


def _versions(experiments: Experiments, reference: Tokenizer, choices: list[Choice]) -> str:
    # White space is the same in every version.
    splits = (s for s in reference.splitters if isinstance(s, Split) and s.pattern.source != r"\s")
    right = {stage.pattern.unicode for stage in splits}
    versions = " or ".join(
        c.value for c in choices if c.fault is CATALOGUE["unicode-table-version"]
    )
    chosen = (
        "--unicode asks for" if experiments.vocabulary.unicode else "the vocabulary's library uses"
    )
    return f"uses Unicode {versions}, {chosen} {' and '.join(sorted(right))}"


def _shown(
    experiments: Experiments, search: TheorySearch, choice: Choice, failure: Observation
) -> tuple[Observation, Theory]:
    """The shortest input that shows a cause, with the fewest others, and all that it takes."""
    reference, theory = experiments.vocabulary.reference, search.theory
    assert reference
    if choice not in theory:  # its finding is shown on a cause that was joined to it
        choice = fewest(reference, theory, search.op, failure)[-1]
    others = search.known.borne_out(theory, without(theory, choice))
    starts = sorted([failure, *others], key=lambda seen: len(seen.data))
    del starts[1 if choice.sized else SHRUNK_STARTS :]
    simpler = [chr(edge).encode() for edge in _moved(reference, choice).edges[:6:2]]
    shown = [_smallest(experiments, search.op, theory, choice, start, simpler) for start in starts]
    return min(shown, key=lambda item: (len(item[1]), len(item[0].data), item[0].data))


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
        # Of leads that are taken for one bug, one that shows its stage tells most.
        placed = [item for item in leads if item[1].stage is not Stage.UNKNOWN]
        leads.sort(key=lambda item: item not in placed[:1])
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
    finding = finding_for(experiments.vocabulary, op, *seen, evidence.stage, evidence.title)
    finding.detail, finding.threshold = evidence.detail, evidence.threshold
    others = {lead.seen.data: lead.op for lead, _ in leads[1:] if lead.seen.data != seen.data}
    finding.other_inputs = [
        Data.of_input(o, d) for d, o in others.items() if len(d) < LONGEST_OTHER
    ][:MOST_OTHERS]
    if evidence is REFERENCE:
        tell_of_reference(finding, experiments.vocabulary.authority)
    elif evidence is STATE:
        tell_of_state(finding, history[0] if history else None)
        if history and not experiments.spent:
            _name_state(experiments.session, finding, history)
    elif evidence not in (PROTOCOL, UNEXAMINED):
        shown = shape.in_words(experiments, diagnoser.theory(op), op, seen)
        finding.detail = f"{evidence.detail} {shown}".strip()
    return finding


def tell_of_reference(finding: Finding, authority: str) -> None:
    finding.reference_is_wrong = True
    finding.detail = (
        f"{authority} is the authority, and it gives the same answer as the target. This is a bug "
        "in tokconform; ports are not affected by it."
    )


def tell_of_state(finding: Finding, history: list[state.Request] | None) -> None:
    finding.history = [Request(op, Data.of_input(op, data)) for op, data in history or ()]
    finding.title = STATE.title if history else "the same request gets different answers"
    finding.detail = (
        "A fresh process answers otherwise unless it is first sent the earlier requests shown."
        if history
        else "No sequence of earlier requests was found that causes it, so it may be a race."
    ) + " Look for a cache, a buffer or a decoder that outlives a call."


def _name_state(session: Session, finding: Finding, history: History) -> None:
    earlier, seen, op = history
    cause = remembered(session, [*earlier, (op, seen.data)], seen.got)
    if cause and session.vocabulary.reference:
        said = cause.words(session.vocabulary.reference)
        finding.title, finding.causes = said.title, [str(cause)]
        finding.explanations = [Cause(str(cause), finding.detail, said.fix)]
        finding.detail = "Until this is fixed, other bugs of these operations are counted with it."


def _holds_when_fresh(session: Session, op: Op, seen: Observation) -> bool:
    session.target.forget()
    return not state.unsteady(session, op, [seen])
