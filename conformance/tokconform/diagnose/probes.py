"""What the run on a real vocabulary tells about the same port on that vocabulary's probes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tokconform.cases.builtin import BuiltinUnit
from tokconform.core.model import Level, Stage
from tokconform.core.operations import Op, Route
from tokconform.diagnose.port import Port
from tokconform.diagnose.theory import imitation_of
from tokconform.faults import FAULTS, Choice, Over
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

    def rules_out(self, op: Op, edit: Choice) -> bool:
        """A fault in the pipeline, unlike one in loading or merging, holds for every file."""
        reference = self.session.vocabulary.reference
        if not reference or edit in self.named or edit.fault.over in (Over.TOKENS, Over.MERGES):
            return False
        if edit.words(reference).stage not in (Stage.NORMALIZE, Stage.SPLIT):
            return False
        if (op, edit) not in self._verdicts:
            self._verdicts[op, edit] = self._fails_what_passed(op, edit)
        return self._verdicts[op, edit]

    def _fails_what_passed(self, op: Op, edit: Choice) -> bool:
        imitation = imitation_of(self.session.vocabulary.reference, [edit])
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

    def pattern_chosen_by_file(self, session: Session) -> str:
        """The family whose pattern the port takes for this probe and not for the real file, or "".

        A rank file holds no pattern, so a port may rightly guess one from the file's size.
        """
        if HOLD_A_PATTERN.intersection(session.job.target.formats):
            return ""
        op = session.target.ops[0]
        seen = Port(session).observe_all(op, SIGNATURE) if op.route is Route.SPECIAL else []
        if any(s.verdict.fails for s in seen):
            fault = FAULTS["wrong-split-pattern"]
            for edit in (Choice.of(fault, family) for family in fault.tries):
                imitation = imitation_of(session.vocabulary.reference, [edit])
                fits = imitation and all(imitation.answer(op, s.data) == s.got for s in seen)
                if fits and edit not in self.named:
                    return edit.value
        return ""
