"""Show each chat bug on its smallest conversation, with the difference in the rendered text."""

from collections.abc import Callable, Iterator, Sequence

from tokconform.chat.conversation import parse, shared_start, traits
from tokconform.chat.dialect import PYTHON_SPACES
from tokconform.core.model import Answer, Stage, Verdict, case_id
from tokconform.core.operations import Op
from tokconform.diagnose.apart import Placed, counting, shortest_of
from tokconform.diagnose.chat.search import ChatSearch, Reply, Theory, without
from tokconform.diagnose.chat.shrink import shrink_conversation
from tokconform.diagnose.theory import Observation, observation
from tokconform.faults import CHAT_FAULTS, Choice, dialect_of
from tokconform.report.align import spelled
from tokconform.report.build import finding_for
from tokconform.report.model import Cause, Finding
from tokconform.report.text import show_text
from tokconform.run.unit import Failure
from tokconform.system.storage import digest
from tokref.unicode import CharSet

MOST_UNEXPLAINED = 5  # findings; the last takes all the failures that are left
CONTEXT = 12  # characters that are shown on each side of a difference
LONGEST_SHOWN = 70  # characters, of each side's text

TITLES = {
    Verdict.WRONG: "the conversation is rendered otherwise",
    Verdict.ERROR: "the port fails on a conversation that the template accepts",
    Verdict.CRASH: "the port crashes on a conversation",
    Verdict.TIMEOUT: "the port hangs on a conversation",
}
SAME_TEXT = "the conversation is rendered rightly, and encoded otherwise"


def named(search: ChatSearch, choice: Choice, members: Sequence[Placed]) -> Finding:
    failure, rest = shortest_of(members), without(search.theory, choice)

    def takes_choice(reply: Reply) -> bool:
        return search.reproduces(search.theory, reply) and not search.reproduces(rest, reply)

    seen = _smallest(search, failure, takes_choice)
    causes = search.needed(search.theory, [Reply(failure.op, seen.data, seen.got)])
    twins = search.twins(choice) if not search.experiments.closed else []
    finding = _shown(search, failure.op, seen, choice.say(choice.fault.title), rest)
    finding.explanations = [
        Cause(
            str(c),
            c.say(c.fault.mistake),
            c.say(c.fault.fix),
            list(map(str, twins)) if c == choice else [],
        )
        for c in dict.fromkeys([choice, *causes])
    ]
    finding.causes = [cause.name for cause in finding.explanations]
    if choice.fault is CHAT_FAULTS["chat-trim-set"]:
        differing = CharSet.of(set(dialect_of([choice]).spaces) ^ set(PYTHON_SPACES))
        finding.ranges = [(start, stop - 1) for start, stop in differing.spans()]
    return counting(finding, str(choice), members)


def unexplained(
    search: ChatSearch, failed: Sequence[Placed]
) -> Iterator[tuple[Finding, list[Placed]]]:
    """Each shortest failure is shrunk, and takes with it those that have all of its traits."""
    left, groups = list(failed), dict[str, tuple[Finding, list[Placed]]]()
    while left:
        failure = left[0].failure
        seen = smallest_unexplained(search, failure)
        needed, last = traits(parse(seen.data)), len(groups) + 1 >= MOST_UNEXPLAINED
        alike, others = [left[0]], list[Placed]()
        for placed in left[1:]:
            other = placed.failure
            same = other.verdict is failure.verdict and needed <= traits(parse(other.case.data))
            (alike if same or last else others).append(placed)
        left = others
        title = TITLES[failure.verdict]
        if seen.got.ok and len(set(_texts(search, failure.op, seen))) == 1:
            title = SAME_TEXT
        # Two that fail with one message are one bug, whatever their traits.
        mark = (
            digest(seen.got.message)
            if failure.verdict is Verdict.ERROR
            else case_id(failure.op, seen.data)
        )
        finding = _shown(search, failure.op, seen, title, search.theory)
        groups.setdefault(f"chat/{mark[:8]}", (finding, []))[1].extend(alike)
    for key, (finding, members) in groups.items():
        yield counting(finding, key, members), members


def smallest_unexplained(search: ChatSearch, failure: Failure) -> Observation:
    return _smallest(search, failure, lambda reply: not search.reproduces(search.theory, reply))


def _smallest(search: ChatSearch, failure: Failure, keeps: Callable[[Reply], bool]) -> Observation:
    """Every step is put to the port, so what is shown is the port's own answer."""
    experiments, best = search.experiments, observation(failure)

    def fails(data: bytes) -> bool:
        nonlocal best
        seen = experiments.observe(failure.op, data)
        if still := seen.verdict is failure.verdict and keeps(Reply(failure.op, data, seen.got)):
            best = seen
        return still

    experiments.renew()
    shrink_conversation(failure.case.data, fails)
    return best


def _shown(search: ChatSearch, op: Op, seen: Observation, title: str, others: Theory) -> Finding:
    """The difference that is spelled out is what the `others` of the port's causes leave."""
    finding = finding_for(search.experiments.vocabulary, op, *seen, Stage.TEMPLATE, title)
    if seen.got.ok and op.gives_ids:  # an answer in text shows its own difference
        predicted = search.predict(others, op, seen.data)
        beside = seen._replace(expected=predicted) if predicted.ok else seen
        finding.detail = _difference(*_texts(search, op, beside))
    return finding


def _texts(search: ChatSearch, op: Op, seen: Observation) -> tuple[str, str]:
    def text(answer: Answer) -> str:
        tokens = search.experiments.vocabulary.tokens
        data = spelled(answer.ids, tokens) if op.gives_ids else answer.data
        return data.decode(errors="replace")

    return text(seen.expected), text(seen.got)


def _difference(right: str, wrong: str) -> str:
    if right == wrong:
        return ""
    before = shared_start(right, wrong)
    after = shared_start(right[before:][::-1], wrong[before:][::-1])
    start, cut = max(before - CONTEXT, 0), max(after - CONTEXT, 0)
    shown = (show_text(t[start : len(t) - cut].encode(), LONGEST_SHOWN) for t in (wrong, right))
    return "The text has {} in place of {}.".format(*shown)
