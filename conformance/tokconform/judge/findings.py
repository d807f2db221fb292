"""Turn a group of failures into a finding, on the shortest input that shows it."""

from collections.abc import Callable

from tokconform.faults import Choice
from tokconform.faults.edits import moved
from tokconform.judge import state
from tokconform.judge.align import alignment
from tokconform.judge.bench import Bench, Failure
from tokconform.judge.evidence import CLASS, Evidence, wrong_ranges
from tokconform.judge.inquiry import PROTOCOL, REFERENCE, STATE, UNEXAMINED, Group, Inquiry, key_of
from tokconform.judge.lab import Lab, Observation, Theory, model, same, varied, without
from tokconform.judge.shrink import shrink
from tokconform.judge.tally import growth, observation
from tokconform.model import Stage, Verdict, case_id, well_formed
from tokconform.operations import Op
from tokconform.report.model import Cause, Data, Finding, Request, Timing, TraceStep, output_of
from tokref import Tokenizer, VocabularyError
from tokref.unicode import CharSet

LONGEST_SHOWN = 1000
QUADRATIC = 1.6
QUADRATIC_TIME = Cause(
    "quadratic-time",
    "Time grows as the square of a piece's length, as when each merge rescans all pairs.",
    "Keep the pairs of a long piece in a heap, and the tokens in a linked list.",
)


def describe(inquiry: Inquiry, group: Group) -> Finding:
    if isinstance(group.about, Choice):
        finding = _named(inquiry, group, group.about)
    else:
        finding = _unexplained(inquiry, group, group.about)
    if not finding.verdict.fails:  # whatever the experiments gave, the run's own cases failed
        failure = group.shortest
        finding = _finding(
            inquiry.lab.bench, failure.op, observation(failure), finding.stage, finding.title
        )
    finding.key, finding.count = key_of(group.about), group.count
    finding.accepted = not group.unexcused
    finding.corpora = dict(group.corpora)
    finding.origin = group.shortest.case.name
    return finding


def _named(inquiry: Inquiry, group: Group, choice: Choice) -> Finding:
    lab, op = inquiry.lab, group.shortest.op
    sleuth = inquiry.sleuths[op]
    reference = lab.vocabulary.reference
    assert reference
    alone = varied(reference, frozenset([choice]))
    chars = moved(reference, alone) if alone and choice.fault.stage is Stage.SPLIT else CharSet()
    rest = without(sleuth.theory, choice)
    starts = [observation(group.shortest)]
    for seen in sorted(sleuth.seen.values(), key=lambda seen: len(seen.data)):
        if len(starts) < 6 and seen.got != seen.expected and len(seen.data) < 5000:
            starts += (
                [seen] if sleuth.fits(sleuth.theory, seen) and not sleuth.fits(rest, seen) else []
            )
    starts.sort(key=lambda seen: len(seen.data))
    del starts[1 if choice.fault.sized else 6 :]
    simpler = [chr(edge).encode() for edge in chars.edges[:6:2]]
    shown = [_smallest(lab, op, sleuth.theory, choice, start, simpler) for start in starts]
    seen, causes = min(shown, key=lambda item: (len(item[1]), len(item[0].data), item[0].data))
    twins = [twin for s in inquiry.sleuths.values() for twin in s.twins.get(choice, [])]
    named = dict.fromkeys([choice, *twins, *causes])
    finding = _finding(lab.bench, op, seen, choice.fault.stage, choice.say(choice.fault.title))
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
        chosen = "--unicode asks for" if lab.vocabulary.unicode else "the vocabulary's library uses"
        finding.title = f"uses Unicode {versions}, {chosen} {' and '.join(sorted(right))}"
    if choice.fault.sized:
        finding.threshold = len(seen.data) if op.takes_text else len(seen.data.split())
    return finding


def _smallest(
    lab: Lab, op: Op, theory: Theory, choice: Choice, start: Observation, simpler: list[bytes]
) -> tuple[Observation, Theory]:
    """Shrink on the faulty reference, which is quick and cannot crash, then ask the port."""

    def answers(*theories: Theory) -> Callable[[bytes], list[object]]:
        imitations = [model(lab.vocabulary.reference, t) for t in theories]
        return lambda data: [i and i.answer(op, data) for i in imitations]

    compared = answers((), (choice,), theory, without(theory, choice))

    def by_itself(data: bytes) -> bool:
        right, alone, together, _ = compared(data)
        return right != alone == together

    def with_others(data: bytes) -> bool:
        right, _, together, others = compared(data)
        return right != together != others

    lab.renew()
    solo = by_itself(start.data)
    seen = lab.observe(op, shrink(op, start.data, by_itself if solo else with_others, simpler))
    if not (seen.verdict.fails and same(lab.predict(theory, op, seen), seen.got)):
        seen = start
    for other in reversed(theory):
        if other != choice and same(lab.predict(without(theory, other), op, seen), seen.got):
            theory = without(theory, other)
    return seen, theory


def _unexplained(inquiry: Inquiry, group: Group, evidence: Evidence) -> Finding:
    lab = inquiry.lab
    op, seen = group.shortest.op, observation(group.shortest)
    leads = sorted(
        (
            (lead, e)
            for lead, e in inquiry.evidence
            if e.key == evidence.key and lead.seen.verdict.fails
        ),
        key=lambda item: (len(item[0].seen.data), item[0].seen.data),
    )
    history = inquiry.history() if evidence is STATE else None
    lab.renew()
    if history:
        _, seen, op = history
    elif leads:
        (op, _, seen, *_), evidence = leads[0]
    elif evidence not in (STATE, REFERENCE, PROTOCOL, UNEXAMINED):
        sleuth = inquiry.sleuths[op]
        seen, _ = sleuth.shrunk(seen, inquiry.rarest(sleuth.symptoms(seen)))
    elif evidence is not STATE:
        verdict = seen.verdict
        small = shrink(op, seen.data, lambda data: lab.observe(op, data).verdict is verdict)
        lab.renew()
        seen = again if (again := lab.observe(op, small)).verdict is verdict else seen
    shrunk = seen.got.ok and seen.data != group.shortest.case.data and evidence is not STATE
    if shrunk and not lab.closed and not _holds_when_fresh(lab.bench, op, seen):
        # Shrinking left something behind in the port, without which this input passes.
        failure = group.shortest
        earlier = [(lead.op, lead.start) for lead, _ in leads] + [(failure.op, failure.case.data)]
        history = inquiry.sequence(earlier, op, seen)
        op, seen = (op, history[1]) if history else (failure.op, observation(failure))
        evidence, leads = STATE, []
    finding = _finding(lab.bench, op, seen, evidence.stage, evidence.title)
    finding.detail, finding.threshold = evidence.detail, evidence.threshold
    others = {lead.seen.data: lead.op for lead, _ in leads[1:] if lead.seen.data != seen.data}
    finding.other_inputs = [Data.of_input(o, d) for d, o in others.items() if len(d) < 200][:5]
    if evidence is REFERENCE:
        finding.reference_is_wrong = True
        finding.detail = (
            f"{lab.vocabulary.authority} is the authority, and it gives the same answer as the "
            "target. This is a bug in tokconform; ports are not affected by it."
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
        chars = wrong_ranges(lab, inquiry.theory(op), op, suspects)
        chars |= CharSet.of(e.char for _, e in leads)
        finding.ranges = [(start, stop - 1) for start, stop in chars.spans()]
    return finding


def _holds_when_fresh(bench: Bench, op: Op, seen: Observation) -> bool:
    bench.target.forget()
    return not state.unsteady(bench, op, [seen])


def slow_finding(bench: Bench, slow: Failure, count: int, timings: list[Timing]) -> Finding:
    finding = _finding(
        bench, slow.op, observation(slow), Stage.TIME, "runs out of time on long input"
    )
    finding.verdict, finding.key, finding.count = Verdict.SLOW, "slow", count
    finding.expected, finding.origin = None, slow.case.name
    steepest = growth(timings)
    if steepest and steepest[0] > QUADRATIC:
        last = steepest[1]
        finding.causes, finding.explanations = [QUADRATIC_TIME.name], [QUADRATIC_TIME]
        finding.title = "takes quadratic time"
        finding.detail = f"{last.size:,} bytes of {last.family} took {last.seconds:.1f} s."
    return finding


def _finding(bench: Bench, op: Op, seen: Observation, stage: Stage, title: str) -> Finding:
    vocabulary = bench.vocabulary
    both = op.takes_text and seen.expected.ok and seen.got.ok
    traced = op.takes_text and len(seen.data) <= LONGEST_SHOWN and well_formed(seen.data)
    return Finding(
        causes=[],
        stage=stage,
        verdict=seen.verdict,
        op=op,
        count=0,
        input=Data.of_input(op, seen.data),
        expected=output_of(op, seen.expected),
        got=output_of(op, seen.got),
        key="",
        case=case_id(op, seen.data),
        title=title,
        message=seen.got.message,
        alignment=alignment(seen.expected.ids, seen.got.ids, vocabulary.tokens) if both else [],
        trace=_trace(vocabulary.reference, op, seen.data) if traced else [],
        reproduce=_command(bench, op, seen.data, stage),
    )


def _trace(reference: Tokenizer | None, op: Op, data: bytes) -> list[TraceStep]:
    try:
        trace = reference.trace(data.decode(), special=op is not Op.ENCODE) if reference else ()
    except VocabularyError:
        return []
    stages = (Stage.ADDED_TOKENS, Stage.NORMALIZE, Stage.SPLIT, Stage.MERGE, Stage.WRAP)
    steps = zip(stages[: 5 if op is Op.ENCODE_WRAPPED else 4], trace, strict=False)
    return [TraceStep(stage, [part.data.hex() for part in parts]) for stage, parts in steps]


def _command(bench: Bench, op: Op, data: bytes, stage: Stage) -> list[str]:
    target, spec = bench.job.target, bench.job.spec
    flag = {"oracle": "--against", "port": "--port", "python": "--python"}.get(target.kind)
    flags = [flag, target.name] if flag else []
    flags += ["--pattern", spec.pattern] if spec.pattern else []
    flags += ["--unicode", spec.unicode] if spec.unicode else []
    if stage is Stage.STATE:
        return ["tokconform", "check", spec.name, *flags]
    if len(data) > LONGEST_SHOWN:
        return ["tokconform", "check", spec.name, "--case", case_id(op, data), *flags]
    given = ["--hex", data.hex()] if op.takes_text else ["--ids", data.decode()]
    return ["tokconform", "explain", bench.vocabulary.name, *given, "--op", op.value, *flags]
