"""What the run on a real vocabulary tells about the same port on that vocabulary's probes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tokconform.cases.builtin import BuiltinUnit
from tokconform.core.model import Level, Stage
from tokconform.core.operations import Op, Route
from tokconform.diagnose.experiments import Experiments
from tokconform.diagnose.theory import imitation_of
from tokconform.faults import Choice
from tokconform.faults.fault import Over
from tokconform.faults.split.known import OTHER_PATTERNS
from tokconform.run.result import UnitRecord
from tokconform.run.session import Session
from tokconform.system.spool import Spool

HOLD_A_PATTERN = frozenset({"tokenizer.json", "gguf"})
# Each family of patterns cuts these in its own way.
SIGNATURE = (b"1234567 890", b"aBcD eFgH", b"it'S we'LL", b"(ab [cd", b"x!\n")


@dataclass(frozen=True)
class RealRun:
    session: Session
    named: Sequence[Choice]
    records: Spool[UnitRecord]
    _verdicts: dict[tuple[Op, Choice], bool] = field(default_factory=dict)

    def rules_out(self, op: Op, choice: Choice) -> bool:
        """A fault in the pipeline, unlike one in loading or merging, holds for every file."""
        reference = self.session.vocabulary.reference
        if not reference or choice in self.named or choice.fault.over in (Over.TOKENS, Over.MERGES):
            return False
        if choice.words(reference).stage not in (Stage.NORMALIZE, Stage.SPLIT):
            return False
        if (op, choice) not in self._verdicts:
            self._verdicts[op, choice] = self._fails_what_passed(op, choice)
        return self._verdicts[op, choice]

    def _fails_what_passed(self, op: Op, choice: Choice) -> bool:
        imitation = imitation_of(self.session.vocabulary.reference, [choice])
        return imitation is not None and any(
            place not in record.not_passed[op] and imitation.answer(op, case.data) != right
            for record in self.records
            if isinstance(unit := record.unit, BuiltinUnit)
            and unit.level is Level.QUICK
            and not unit.ladder
            and op in record.not_passed
            for place, (case, right) in enumerate(
                zip(*self.session.expected.get(unit, op), strict=True)
            )
        )

    def pattern_chosen_by_file(self, experiments: Experiments) -> str:
        """The family whose pattern the port takes for this probe and not for the real file, or "".

        A rank file holds no pattern, so a port may rightly guess one from the file's size.
        """
        if HOLD_A_PATTERN.intersection(experiments.session.job.target.formats):
            return ""
        op = experiments.session.target.ops[0]
        seen = experiments.observe_all(op, SIGNATURE) if op.route is Route.SPECIAL else []
        if any(s.verdict.fails for s in seen):
            for family in OTHER_PATTERNS:
                choice = Choice.parse(f"wrong-split-pattern={family}")
                fits = all(experiments.predict([choice], op, s) == s.got for s in seen)
                if fits and choice not in self.named:
                    return family
        return ""
