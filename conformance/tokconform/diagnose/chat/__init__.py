"""From failed conversations to causes: see `search` for how they are named."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from tokconform.chat.conversation import parse, traits
from tokconform.core.model import Case
from tokconform.core.operations import Op, Route
from tokconform.diagnose.apart import Place, Placed, SetApart, placed_failures
from tokconform.diagnose.chat import findings
from tokconform.diagnose.chat.search import ChatSearch, Reply, Theory
from tokconform.diagnose.diagnosis import Attribution, Known, Recheck
from tokconform.diagnose.experiments import Experiments
from tokconform.faults import CHAT_FAULTS, Choice
from tokconform.run.result import RunResult, UnitRecord
from tokconform.run.unit import Failure
from tokconform.targets.sandbox import Sandbox

MOST_MISSES = 8  # unlike failures that no theory is found for, before the search gives up


def holds_conversations(record: UnitRecord) -> bool:
    return record.unit is not None and record.unit.route is Route.CHAT


def divided(known: Known) -> tuple[Known, Known]:
    """What is known of the port's template engine, and what is known of its tokenizer."""

    def part(of_chat: bool) -> Known:
        causes = [c for c in known.causes if (c.partition("=")[0] in CHAT_FAULTS) == of_chat]
        examples = {c: example for c, example in known.examples.items() if c in causes}
        return replace(known, causes=causes, examples=examples)

    return part(of_chat=True), part(of_chat=False)


def set_apart(result: RunResult, experiments: Experiments, known: Known) -> SetApart:
    """Every failed conversation. `known` holds chat causes alone."""
    failed = [p for p in placed_failures(result) if p.failure.op.route is Route.CHAT]
    failed.sort(key=lambda placed: len(placed.failure.case.data))
    chat = experiments.vocabulary.chat
    if not (chat and (failed or known.examples)):
        return SetApart()
    replies = [*map(_reply, failed), *_passes(result, experiments)]
    search = ChatSearch(experiments, Sandbox(chat), replies)
    try:
        return _diagnosed(search, failed, known)
    except KeyboardInterrupt:
        experiments.closed = True
        return _diagnosed(search, failed, known)


def _reply(placed: Placed) -> Reply:
    return Reply(placed.failure.op, placed.failure.case.data, placed.failure.got)


def _passes(result: RunResult, experiments: Experiments) -> Iterator[Reply]:
    for record in filter(holds_conversations, result.records):
        assert record.unit
        for op, (cases, rights) in experiments.session.cases_of(record.unit):
            passed = set(range(len(cases))) - record.not_passed.get(op, set(range(len(cases))))
            yield from (Reply(op, cases[n].data, rights[n]) for n in sorted(passed) if rights[n].ok)


def _diagnosed(search: ChatSearch, failed: list[Placed], known: Known) -> SetApart:
    _find_theory(search, failed, [Choice.parse(cause) for cause in known.causes])
    restated: dict[Place, Failure] = {}
    explained: list[tuple[Placed, Theory]] = []
    unexplained = []
    for placed in failed:
        reply = _reply(placed)
        if encoding := _as_encoding(search, placed.failure):
            restated[placed.place] = encoding
        elif search.reproduces(search.theory, reply) and (
            causes := search.needed(search.theory, [reply])
        ):
            explained.append((placed, causes))
        else:
            unexplained.append(placed)
    found, attributions = [], {}
    for choice, members in _by_rarest_cause(explained).items():
        found.append(findings.named(search, choice, [placed for placed, _ in members]))
        for placed, causes in members:
            attributions[placed.place] = Attribution(tuple(map(str, causes)), str(choice), True)
    for finding, alike in findings.unexplained(search, unexplained):
        found.append(finding)
        attributions |= {placed.place: Attribution((), finding.key, True) for placed in alike}
    held = frozenset(map(str, search.theory))
    return SetApart(
        findings=found,
        attributions=attributions,
        restated=restated,
        held=held,
        rechecked={c: _recheck(search, known, c) for c in known.examples if c not in held},
        interrupted=search.experiments.closed,
    )


def _find_theory(search: ChatSearch, failed: Sequence[Placed], accepted: list[Choice]) -> None:
    """Accepted causes are tried first, so that a baseline is not upset by a twin of one."""
    experiments = search.experiments
    missed: list[set[str]] = []
    for placed in failed:
        reply = _reply(placed)
        experiments.renew()
        if experiments.spent or len(missed) >= MOST_MISSES:
            return
        if not reply.got.ok or search.reproduces(search.theory, reply):
            continue
        if accepted and search.explain(reply, accepted):
            continue
        if search.explain(reply) or any(seen <= traits(parse(reply.data)) for seen in missed):
            continue
        # A smaller conversation may take fewer faults.
        small = findings.smallest_unexplained(search, placed.failure)
        if not search.explain(Reply(reply.op, small.data, small.got)):
            missed.append(traits(parse(small.data)))


def _as_encoding(search: ChatSearch, failure: Failure) -> Failure | None:
    """If the port encodes the right text in just this wrong way, its tokenizer is at fault."""
    session, data = search.experiments.session, failure.case.data
    if failure.op is not Op.CHAT or Op.ENCODE_SPECIAL not in session.target.ops:
        return None
    text = search.predict((), Op.CHAT_TEXT, data)
    if not (text.ok and search.predict((), Op.CHAT, data) == failure.expected):
        return None
    if search.predict((), Op.CHAT, data, by_port=True) != failure.got:
        return None
    case = Case(text.data, failure.case.name, failure.case.hunts)
    return msgspec.structs.replace(failure, op=Op.ENCODE_SPECIAL, case=case)


def _by_rarest_cause(
    explained: Sequence[tuple[Placed, Theory]],
) -> dict[Choice, list[tuple[Placed, Theory]]]:
    """Of causes that always show together, each is given a failure, and so a finding."""
    frequency = Counter(choice for _, causes in explained for choice in causes)
    groups: dict[Choice, list[tuple[Placed, Theory]]] = defaultdict(list)
    for placed, causes in explained:
        groups[min(causes, key=lambda c: (c in groups, frequency[c]))].append((placed, causes))
    return groups


def _recheck(search: ChatSearch, known: Known, cause: str) -> Recheck:
    op, data = known.examples[cause]
    search.experiments.renew()
    seen = search.experiments.observe(op, data)
    theory = tuple(map(Choice.parse, known.causes))
    verdict = None if seen.got.gap else seen.verdict
    return Recheck(verdict, search.reproduces(theory, Reply(op, data, seen.got)))
