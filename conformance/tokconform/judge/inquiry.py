"""After the cases have run: explain the failures, and sort each into a finding."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tokconform.faults import Choice
from tokconform.judge import state
from tokconform.judge.audit import Claim, Tag, Task, audit
from tokconform.judge.bench import Failure
from tokconform.judge.diagnose import Lead, Sleuth
from tokconform.judge.evidence import ADDED_TOKENS, CLASS, Evidence, about_added, weigh
from tokconform.judge.lab import Lab, Observation, Theory
from tokconform.judge.parent import Parent
from tokconform.judge.spool import Spool
from tokconform.judge.symptoms import ADDED, JOINED, RECUT, Symptom
from tokconform.judge.tally import Tally, Unit, observation
from tokconform.judge.workers import Workers
from tokconform.model import Stage
from tokconform.operations import Op
from tokconform.targets.process import is_disorder

GROWING_ROUNDS = 3  # after these a theory may only lose faults, so the rounds come to an end
MOST_TELLING = 300
BROAD = 4  # a split bug that shows beside this many kinds of character is one bug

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
    unexcused: int = 0
    corpora: Counter[str] = field(default_factory=Counter)
    suspects: set[str] = field(default_factory=set)  # characters of its failing sweep cases


def key_of(about: Choice | Evidence) -> str:
    return str(about) if isinstance(about, Choice) else about.key


def _plain_to_see(failure: Failure) -> Evidence | None:
    """A failure that is not about its input, so there is nothing to diagnose."""
    if failure.reference_is_wrong:
        return REFERENCE
    return PROTOCOL if is_disorder(failure.got) else None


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


class Inquiry:
    def __init__(
        self, lab: Lab, tally: Tally, accepted: Sequence[Choice], parent: Parent | None
    ) -> None:
        self.lab, self.tally, self.parent = lab, tally, parent
        self.suspects = [*accepted, *(parent.named if parent else ())]
        self.sleuths: dict[Op, Sleuth] = {}
        self.tags: Spool[list[Tag]] | None = None  # beside `tally.units`, once audited
        self.evidence: list[tuple[Lead, Evidence]] = []
        self.unsteady: list[tuple[int, Failure]] = []
        self._frequency: Counter[Symptom] = Counter()
        self._keys: set[str] = set()
        self._sorted: dict[object, Evidence] = {}

    def close(self) -> None:
        if self.tags is not None:
            self.tags.close()

    def theory(self, op: Op) -> Theory:
        return self.sleuths[op].theory if self.tags is not None else ()

    def conduct(self, workers: Workers) -> None:
        samples = {
            op: [item for item in self.tally.sample(op) if not _plain_to_see(item[1])]
            for op in self.tally.failing_ops
        }
        self.lab.bench.target.forget()
        # Later operations first, since the run may have left state from earlier ones for them.
        for op, sample in reversed(samples.items()):
            asked = [] if self.lab.spent else [observation(failure) for _, failure in sample]
            odd = state.unsteady(self.lab.bench, op, asked)
            self.unsteady += [item for item in sample if observation(item[1]) in odd]
        for op, sample in samples.items():
            named = [choice for sleuth in self.sleuths.values() for choice in sleuth.theory]
            sleuth = self.sleuths[op] = Sleuth(self.lab, op, self.suspects, named, self.parent)
            sleuth.study([observation(failure) for _, failure in sample], not self.unsteady)
        for round_number in range(99):
            tags, telling = self._audit(workers)
            may_add = round_number < GROWING_ROUNDS and not self.unsteady
            if not [op for op, s in self.sleuths.items() if s.study(telling[op], may_add)]:
                break
            tags.close()
        self.evidence = self._weigh()
        self._keys = {evidence.key for _, evidence in self.evidence}
        self.tags = tags

    def _audit(self, workers: Workers) -> tuple[Spool[list[Tag]], dict[Op, list[Observation]]]:
        claims = {op: Claim(s.theory, s.twins) for op, s in self.sleuths.items()}
        tasks = (Task(u.part, u.failures, u.not_passed, claims) for u in self.tally.units)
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
                if len(telling[op]) < room and (len(seen.data) < 20_000 or news or contradicts):
                    telling[op].append(seen)
        return tags, telling

    def _weigh(self) -> list[tuple[Lead, Evidence]]:
        weighed: list[tuple[Lead, Evidence]] = []
        for sleuth in self.sleuths.values():
            for lead in sorted(sleuth.leads, key=lambda lead: len(lead.seen.data)):
                self.lab.renew()
                evidence = weigh(self.lab, sleuth.theory, lead)
                simpler = (e for other, e in weighed if _holds(lead, other) and e.key != CLASS)
                proven = evidence.key in (CLASS, ADDED_TOKENS)
                weighed.append((lead, evidence if proven else next(simpler, evidence)))
        if len({e.key for _, e in weighed if e.key.startswith("split/")}) >= BROAD:
            broad = Evidence("split", Stage.SPLIT, "piece boundaries move in many places")
            weighed = [(lead, broad if e.key.startswith("split/") else e) for lead, e in weighed]
        return weighed

    def sorted_units(self) -> Iterator[tuple[Unit, list[Theory], list[Choice | Evidence]]]:
        """Each unit with failures: their causes, and what the finding of each is about."""
        for place, unit in enumerate(self.tally.units):
            if unit.failures:
                tags = (
                    self.tags[place]
                    if self.tags is not None
                    else [Tag((), ())] * len(unit.failures)
                )
                about = [
                    self._about(unit, f, tag) for f, tag in zip(unit.failures, tags, strict=True)
                ]
                yield unit, [tag.causes for tag in tags], about

    def _about(self, unit: Unit, failure: Failure, tag: Tag) -> Choice | Evidence:
        if evident := _plain_to_see(failure):
            return evident
        if tag.causes:
            return tag.causes[-1]  # accepted causes come first, then those found earlier
        if self.unsteady:
            return STATE
        if not tag.symptoms:
            return UNEXAMINED
        symptom = self.rarest(tag.symptoms)
        added = ADDED_TOKENS in self._keys and (
            symptom.kind == ADDED or about_added(self.lab, failure.op, failure.case.data)
        )
        size = (
            len(failure.case.data) if failure.op.takes_text else failure.case.data.count(b" ") + 1
        )
        ladder = unit.corpus == "lengths"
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
                added == (evidence.key == ADDED_TOKENS),
                (evidence.threshold is not None) == ladder,
                lead.symptom.shape[-1:] == symptom.shape[-1:],
                lead.op is failure.op,
            )

        alike = [
            (lead, evidence)
            for lead, evidence in self.evidence
            if (lead.op.takes_text, lead.seen.verdict) == (failure.op.takes_text, failure.verdict)
            and (added if evidence.key == ADDED_TOKENS else lead.symptom.kind == symptom.kind)
        ]
        if alike:
            return max(alike, key=closeness)[1]
        return weigh(self.lab, (), Lead(failure.op, symptom, observation(failure), False), False)

    def history(self) -> History | None:
        """For a stateful port, the shortest sequence found that shows it."""
        bench = self.lab.bench
        for place, failure in sorted(self.unsteady, key=lambda item: len(item[1].case.data))[:3]:
            unit = self.tally.units[place]
            requests: list[state.Request] = []
            for part in (*unit.earlier, *([unit.part] if unit.part else [])):
                for op, (cases, _) in bench.sheets_of(part):
                    last = part is unit.part and op is failure.op
                    sent = cases[: failure.place] if last else cases
                    requests += [(op, case.data) for case in sent if len(case.data) < 40_000]
                    if last:
                        break
            if found := self.sequence(requests, failure.op, observation(failure)):
                return found
        return None

    def sequence(self, earlier: list[state.Request], op: Op, seen: Observation) -> History | None:
        """The fewest of the earlier requests after which a fresh process fails this one."""
        found = state.shortest_history(self.lab.bench, earlier, (op, seen.data))
        if found and (after := seen._replace(got=found[1])).verdict.fails:
            return found[0], after, op
        return None
