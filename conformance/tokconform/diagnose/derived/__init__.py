"""Diagnose offsets, truncation, pairs and plain text.

A failure that follows from wrong IDs, or from wrongly decoded text, is restated as that failure and
left to the main diagnosis, so that its bug is reported once. The rest have causes of their own.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import msgspec

from tokconform.cases.recipe import chunked
from tokconform.core.model import Gap
from tokconform.core.operations import DERIVED_OPS, Op
from tokconform.diagnose.apart import Place, Placed, SetApart, counting, joined, placed_failures
from tokconform.diagnose.derived import findings
from tokconform.diagnose.derived.inheritance import Inheritance, Inherited
from tokconform.diagnose.derived.search import DerivedSearch
from tokconform.diagnose.derived.symptoms import CUT, Symptom, wrong_tokens
from tokconform.diagnose.diagnoser import STATE, UNEXAMINED, plain_to_see
from tokconform.diagnose.diagnosis import Attribution, Diagnosis
from tokconform.diagnose.evidence import Evidence
from tokconform.diagnose.experiments import Experiments
from tokconform.diagnose.observations import spread
from tokconform.diagnose.state import unsteady
from tokconform.diagnose.theory import Theory, observation
from tokconform.faults import BY_OPERATION, Choice
from tokconform.faults.scope import Scope
from tokconform.report.model import Finding
from tokconform.run.result import RunResult, UnitRecord
from tokconform.run.unit import Failure

ASKED_AGAIN, ASKED_AGAIN_BYTES = 60, 20_000  # failures of an operation, to see that they are steady
LOOKED_INTO_AT_ONCE = 1000  # failures whose underlying answers are asked for on one allowance
STUDIED, STUDIED_BYTES = 400, 300_000  # failures of an operation from which its search starts

About = Choice | Symptom | Evidence


def diagnose(
    result: RunResult,
    experiments: Experiments,
    accepted: Sequence[str],
    diagnose_rest: Callable[[RunResult], Diagnosis],
) -> Diagnosis:
    """`accepted` are a baseline's causes. `diagnose_rest` never meets a derived operation."""
    if not any(f.op in DERIVED_OPS and f.verdict and f.verdict.fails for f in result.fates):
        return diagnose_rest(result)
    failures = [placed for placed in placed_failures(result) if placed.failure.op in DERIVED_OPS]
    suspects = [Choice.parse(cause) for cause in accepted]
    try:
        apart = _Sorter(experiments, result, suspects).set_apart(failures)
    except KeyboardInterrupt:
        experiments.closed = True
        apart = _Sorter(experiments, result, suspects).set_apart(failures)
    if apart.interrupted:
        result = replace(result, stopped=Gap.INTERRUPTED)
    diagnosis = joined(result, apart, diagnose_rest, hides_passes=_is_derived)
    return replace(diagnosis, findings=_one_for_each_key(diagnosis.findings))


def _is_derived(record: UnitRecord) -> bool:
    return any(op in DERIVED_OPS for op in record.not_passed)


def _one_for_each_key(found: Sequence[Finding]) -> list[Finding]:
    """Both diagnoses may have met the same trouble, such as state that outlives a request."""
    firsts: dict[str, Finding] = {}
    for finding in found:
        if (first := firsts.setdefault(finding.key, finding)) is not finding:
            first.count += finding.count
            first.corpora = dict(Counter(first.corpora) + Counter(finding.corpora))
    return list(firsts.values())


def _restated(failure: Failure, inherited: Inherited) -> Failure:
    op, seen, _ = inherited
    case = msgspec.structs.replace(failure.case, data=seen.data, op=None, recorded=None)
    return Failure(failure.place, op, case, seen.verdict, seen.expected, seen.got)


class _Sorter:
    """Puts each failure down to an underlying one, to causes, or to a symptom."""

    def __init__(self, experiments: Experiments, result: RunResult, suspects: list[Choice]) -> None:
        self.experiments, self.result, self.suspects = experiments, result, suspects
        self.inheritance = Inheritance(experiments)
        self.searches: dict[Op, DerivedSearch] = {}
        self.restated: dict[Place, Failure] = {}
        self.causes: dict[Place, Theory] = {}
        self.groups: dict[About, list[Placed]] = defaultdict(list)

    def set_apart(self, failures: Sequence[Placed]) -> SetApart:
        for op in DERIVED_OPS:
            if members := [placed for placed in failures if placed.failure.op is op]:
                self._sort(op, members)
        choices = [choice for search in self.searches.values() for choice in search.theory]
        names = {choice: self._scoped(choice) for choice in choices}
        found, attributions = [], {}
        for about, members in self.groups.items():
            key = str(names[about]) if isinstance(about, Choice) else about.key
            found.append(counting(self._finding(about, members, names), key, members))
            for place, *_ in members:
                causes = tuple(str(names[choice]) for choice in self.causes.get(place, ()))
                attributions[place] = Attribution(causes, key, about is not STATE)
        return SetApart(
            findings=found,
            attributions=attributions,
            restated=self.restated,
            held=frozenset(map(str, names.values())),
            interrupted=self.experiments.closed,
        )

    def _sort(self, op: Op, members: list[Placed]) -> None:
        for placed in members:
            if evident := plain_to_see(placed.failure):
                self.groups[evident].append(placed)
        members = [placed for placed in members if not plain_to_see(placed.failure)]
        search = self._search(op)
        for some in chunked(members, LOOKED_INTO_AT_ONCE):
            self.inheritance.look_into(op, [observation(placed.failure) for placed in some])
            self.experiments.renew()
        if not (members := [p for p in members if not self._restate(search, p)]):
            return
        if self.experiments.spent:
            self.groups[UNEXAMINED] += members
            return
        own = [observation(placed.failure) for placed in members]
        session = self.experiments.session
        session.target.forget()
        if unsteady(session, op, spread(own, ASKED_AGAIN, ASKED_AGAIN_BYTES)):
            self.groups[STATE] += members
            return
        search.study(spread(own, STUDIED, STUDIED_BYTES) or own[:1])
        unexplained: dict[Symptom, list[Placed]] = defaultdict(list)
        found = [search.causes_of(seen) or () for seen in own]
        frequency = Counter(choice for causes in found for choice in causes)
        for placed, seen, causes in zip(members, own, found, strict=True):
            if causes:  # the rarest counts it, so that one that never comes alone has a finding
                self.causes[placed.place] = causes
                self.groups[min(causes, key=frequency.__getitem__)].append(placed)
            else:
                unexplained[search.symptom(seen)].append(placed)
        # Tokens that are wrong without a cut are wrong with one too.
        if (uncut := wrong_tokens(op)) in unexplained:
            unexplained[uncut] += unexplained.pop(CUT, [])
        for symptom, alike in unexplained.items():
            self.groups[symptom] += alike

    def _search(self, op: Op) -> DerivedSearch:
        if op not in self.searches:
            found = [choice for other in self.searches.values() for choice in other.theory]
            self.searches[op] = DerivedSearch(self.inheritance, op, [*self.suspects, *found])
        return self.searches[op]

    def _restate(self, search: DerivedSearch, placed: Placed) -> bool:
        seen = observation(placed.failure)
        inherited = self.inheritance.inherited(search.op, seen)
        if not inherited or (inherited.allowed_for and not search.fits((), seen)):
            return False
        self.restated[placed.place] = _restated(placed.failure, inherited)
        return True

    def _scoped(self, choice: Choice) -> Choice:
        """A mistake in cutting that only one of the two operations makes is named as that one's."""
        ops = [op for op in self.result.operations if choice.fault in BY_OPERATION.get(op, ())]
        having = [op for op in ops if choice in self._search(op).theory]
        others = (op for op in ops if op not in having and not any(choice.scope))
        if any(self._search(op).contradicts(choice) for op in others):
            return choice._replace(scope=Scope(tuple(having)))
        return choice

    def _finding(self, about: About, members: list[Placed], names: dict[Choice, Choice]) -> Finding:
        op = members[0].failure.op
        failures = [observation(p.failure) for p in members if p.failure.op is op]
        if isinstance(about, Choice):
            return findings.named(self.searches[op], about, failures, names)
        if isinstance(about, Symptom):
            return findings.unexplained(self.searches[op], about, failures)
        return findings.not_about_input(self.experiments, self.result, about, members)
