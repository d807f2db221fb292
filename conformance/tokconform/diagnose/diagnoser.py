"""After the cases have run: explain the failures, and sort each into a finding."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

from tokconform.core.model import Stage, Status
from tokconform.core.operations import Op
from tokconform.diagnose import joining, state
from tokconform.diagnose.audit import Claim, Tag, Task, audit
from tokconform.diagnose.evidence import ADDED_IDS, ADDED_TOKENS, Evidence, about_added, weigh
from tokconform.diagnose.experiments import Experiments
from tokconform.diagnose.probes import RealRun
from tokconform.diagnose.sample import sample_failures
from tokconform.diagnose.search import Lead, TheorySearch
from tokconform.diagnose.symptoms import ADDED, JOINED, RECUT, Symptom
from tokconform.diagnose.theory import Observation, Theory, observation
from tokconform.faults import Choice
from tokconform.run.result import UnitRecord
from tokconform.run.unit import Failure
from tokconform.run.workers import Workers
from tokconform.system.spool import Spool

GROWING_ROUNDS = 3  # after these a theory may only lose faults, so the rounds come to an end
MOST_TELLING = 300  # observations that one audit hands back to the search
LONGEST_TELLING = 20_000  # bytes, unless it shows something new
HISTORIES = 3  # failures whose history is sought
_OP_ORDER = {op: place for place, op in enumerate(Op)}

STATE = Evidence("state", Stage.STATE, "answers depend on earlier requests")
REFERENCE = Evidence("reference", Stage.UNKNOWN, "the reference is wrong here")
PROTOCOL = Evidence("protocol", Stage.UNKNOWN, "replies do not match the requests one to one")
UNEXAMINED = Evidence("unexamined", Stage.UNKNOWN, "failures that were not examined")

History = tuple[list[state.Request], Observation, Op]


@dataclass
class Group:
    """The failures that make one finding."""

    about: Choice | Evidence
    shortest: Failure
    count: int = 0
    corpora: Counter[str] = field(default_factory=Counter)

    def add(self, corpus: str, failure: Failure) -> None:
        self.count += 1
        self.corpora[corpus] += 1
        if _rank(failure) < _rank(self.shortest):
            self.shortest = failure


def _rank(failure: Failure) -> tuple[bool, int, int]:
    """A text shows a bug better than IDs do, a short one better than a long one."""
    return not failure.op.takes_text, len(failure.case.data), _OP_ORDER[failure.op]


def plain_to_see(failure: Failure) -> Evidence | None:
    """A failure that is not about its input, so there is nothing to diagnose."""
    if failure.reference_is_wrong:
        return REFERENCE
    return PROTOCOL if failure.got.status is Status.DISORDER else None


def _holds(lead: Lead, simpler: Lead) -> bool:
    """Whether a lead is only a simpler one with a neighbour, which kept its symptom unlike."""
    data, inner = lead.seen.data, simpler.seen.data
    kinds = {lead.symptom.kind, simpler.symptom.kind}
    alike = (
        (len(kinds) == 1 or kinds == {JOINED, RECUT})
        and lead.op.takes_text
        and simpler.op.takes_text
    )
    return alike and 0 < len(inner) < len(data) <= len(inner) + 4 and inner in data


class Diagnoser:
    """It searches for a theory of each operation, and audits the theories on the whole run."""

    def __init__(
        self,
        experiments: Experiments,
        records: Spool[UnitRecord],
        accepted: Sequence[Choice],
        real_run: RealRun | None,
    ) -> None:
        self.experiments, self.records, self.real_run = experiments, records, real_run
        self.suspects = [*accepted, *(real_run.named if real_run else ())]
        self.searches: dict[Op, TheorySearch] = {}
        self.tags: Spool[list[Tag]] | None = None  # beside `records`, once audited
        self.evidence: list[tuple[Lead, Evidence]] = []
        self.unsteady: list[tuple[int, Failure]] = []
        self.names: dict[Choice, Choice] = {}  # each cause as it is reported, with its scope
        self.told_with: dict[Choice, Choice] = {}  # the cause whose finding tells of each
        self._frequency: Counter[Symptom] = Counter()
        self._keys: set[str] = set()
        self._sorted: dict[object, Evidence] = {}

    def close(self) -> None:
        if self.tags is not None:
            self.tags.close()

    def key_of(self, about: Choice | Evidence) -> str:
        return str(self.names[about]) if isinstance(about, Choice) else about.key

    def theory(self, op: Op) -> Theory:
        return self.searches[op].theory if self.tags is not None else ()

    def _is_steady(self, op: Op) -> bool:
        """State in encoding leaves decoding to be diagnosed, and the reverse."""
        return all(failure.op.takes_text != op.takes_text for _, failure in self.unsteady)

    def find_causes(self, workers: Workers) -> None:
        samples = {
            op: [item for item in sample if not plain_to_see(item[1])]
            for op, sample in sample_failures(self.records).items()
        }
        if not samples:
            return
        self.experiments.session.target.forget()
        # Later operations first, since the run may have left state from earlier ones for them.
        for op, sample in reversed(samples.items()):
            asked = (
                [] if self.experiments.spent else [observation(failure) for _, failure in sample]
            )
            odd = state.unsteady(self.experiments.session, op, asked)
            self.unsteady += [item for item in sample if observation(item[1]) in odd]
        for op, sample in samples.items():
            search = self.searches[op] = TheorySearch(
                self.experiments,
                op,
                self.records,
                self.suspects,
                [*self.searches.values()],
                self.real_run,
            )
            search.study([observation(failure) for _, failure in sample], self._is_steady(op))
            joining.withdraw_corners([search])
        searches = [*self.searches.values()]
        joining.unify(searches)
        for round_number in count():
            tags, telling = self._audit(workers)
            may_add = round_number < GROWING_ROUNDS
            changed = [
                s for s in searches if s.study(telling[s.op], may_add and self._is_steady(s.op))
            ]
            if changed and may_add:
                joining.unify(searches)
            if not (changed or joining.withdraw_corners(searches)):
                break
            tags.close()
        causes = [*dict.fromkeys(choice for search in searches for choice in search.theory)]
        self.names = {c: joining.scoped(self.experiments, self.searches, c) for c in causes}
        self.told_with = joining.one_finding_each(searches)
        self.evidence = self._weigh()
        self._keys = {evidence.key for _, evidence in self.evidence}
        self.tags = tags

    def _audit(self, workers: Workers) -> tuple[Spool[list[Tag]], dict[Op, list[Observation]]]:
        claims = {op: Claim(s.theory, s.twins) for op, s in self.searches.items()}
        tasks = (Task(u.unit, u.failures, u.not_passed, claims) for u in self.records)
        tags: Spool[list[Tag]] = Spool()
        telling: dict[Op, list[Observation]] = {op: [] for op in claims}
        self._frequency.clear()
        for _, result in workers.map(audit, tasks):
            tags.append(result.tags)
            news = {s for tag in result.tags for s in tag.symptoms} - self._frequency.keys()
            self._frequency.update(symptom for tag in result.tags for symptom in tag.symptoms)
            for op, seen in result.telling:
                contradicts = seen.got == seen.expected
                room = MOST_TELLING * (3 if news or contradicts else 1)
                if len(telling[op]) < room and (
                    len(seen.data) < LONGEST_TELLING or news or contradicts
                ):
                    telling[op].append(seen)
        return tags, telling

    def _weigh(self) -> list[tuple[Lead, Evidence]]:
        weighed: list[tuple[Lead, Evidence]] = []
        for search in self.searches.values():
            for lead in sorted(search.leads, key=lambda lead: len(lead.seen.data)):
                evidence = weigh(self.experiments, lead)
                simpler = (e for other, e in weighed if _holds(lead, other))
                proven = evidence.is_of_added
                weighed.append((lead, evidence if proven else next(simpler, evidence)))
        return weighed

    def sorted_failures(self) -> Iterator[tuple[UnitRecord, list[Theory], list[Choice | Evidence]]]:
        """Each record with failures: their causes, and what the finding of each is about."""
        for place, record in enumerate(self.records):
            if record.failures:
                tags = (
                    self.tags[place]
                    if self.tags is not None
                    else [Tag((), ())] * len(record.failures)
                )
                about = [
                    self._about(record, f, tag)
                    for f, tag in zip(record.failures, tags, strict=True)
                ]
                yield record, [tuple(map(self.names.__getitem__, t.causes)) for t in tags], about

    def _about(self, record: UnitRecord, failure: Failure, tag: Tag) -> Choice | Evidence:
        if evident := plain_to_see(failure):
            return evident
        if tag.causes:
            # Accepted causes come first, then those found earlier.
            return self.told_with[tag.causes[-1]]
        if not self._is_steady(failure.op):
            return STATE
        if not tag.symptoms:
            return UNEXAMINED
        symptom = self.rarest(tag.symptoms)
        added = (ADDED_TOKENS if failure.op.takes_text else ADDED_IDS) in self._keys and (
            symptom.kind == ADDED or about_added(self.experiments, failure.op, failure.case.data)
        )
        size = failure.op.takes.size(failure.case.data)
        ladder = record.corpus == "lengths"
        passed = sum(size >= (evidence.threshold or 0) for _, evidence in self.evidence)
        key = failure.op, failure.verdict, symptom, ladder, added, passed
        if key not in self._sorted:
            self._sorted[key] = self._closest(failure, symptom, size, ladder, added)
        return self._sorted[key]

    def rarest(self, symptoms: Sequence[Symptom]) -> Symptom:
        return min(symptoms, key=self._frequency.__getitem__)

    def _closest(
        self, failure: Failure, symptom: Symptom, size: int, ladder: bool, added: bool
    ) -> Evidence:
        """The evidence of the lead that is most like this failure."""

        def closeness(item: tuple[Lead, Evidence]) -> tuple[bool, ...]:
            lead, evidence = item
            return (
                lead.symptom == symptom and size >= (evidence.threshold or 0),
                added == evidence.is_of_added,
                (evidence.threshold is not None) == ladder,
                lead.symptom.shape[-1:] == symptom.shape[-1:],
                lead.op is failure.op,
            )

        alike = [
            (lead, evidence)
            for lead, evidence in self.evidence
            if (lead.op.takes_text, lead.seen.verdict) == (failure.op.takes_text, failure.verdict)
            and (added if evidence.is_of_added else lead.symptom.kind == symptom.kind)
        ]
        if alike:
            return max(alike, key=closeness)[1]
        return weigh(self.experiments, Lead(failure.op, symptom, observation(failure), False))

    def history(self) -> History | None:
        """For a stateful port, the shortest sequence found that shows it."""
        session = self.experiments.session
        for place, failure in sorted(self.unsteady, key=lambda item: len(item[1].case.data))[
            :HISTORIES
        ]:
            requests = state.requests_before(session, self.records[place], failure)
            if found := self.sequence(requests, failure.op, observation(failure)):
                return found
        return None

    def sequence(self, earlier: list[state.Request], op: Op, seen: Observation) -> History | None:
        """The fewest of the earlier requests after which a fresh process fails this one."""
        found = state.shortest_history(self.experiments.session, earlier, (op, seen.data))
        if found and (after := seen._replace(got=found[1])).verdict.fails:
            return found[0], after, op
        return None
