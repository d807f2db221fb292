"""What the run on a real vocabulary tells about the same port on that vocabulary's probes."""

from dataclasses import dataclass, field

from tokconform.cases.builtin import BuiltinPart
from tokconform.faults import Choice
from tokconform.faults.common.split import OTHER_PATTERNS
from tokconform.judge.bench import Bench
from tokconform.judge.lab import Lab, model
from tokconform.model import Stage
from tokconform.operations import Op

HOLD_A_PATTERN = frozenset({"tokenizer.json", "gguf"})
# Each family of patterns cuts these in its own way.
SIGNATURE = (b"1234567 890", b"aBcD eFgH", b"it'S we'LL", b"(ab [cd", b"x!\n")


@dataclass
class Parent:
    bench: Bench
    named: list[Choice]
    # Its quick units, each with the places that did not pass, by operation.
    results: list[tuple[BuiltinPart, dict[Op, set[int]]]]
    _verdicts: dict[tuple[Op, Choice], bool] = field(default_factory=dict)

    def rules_out(self, op: Op, choice: Choice) -> bool:
        """A fault in the pipeline, unlike one in loading or merging, holds for every file."""
        if choice.fault.stage not in (Stage.NORMALIZE, Stage.SPLIT) or choice in self.named:
            return False
        if (op, choice) not in self._verdicts:
            self._verdicts[op, choice] = self._fails_what_passed(op, choice)
        return self._verdicts[op, choice]

    def _fails_what_passed(self, op: Op, choice: Choice) -> bool:
        imitation = model(self.bench.vocabulary.reference, [choice])
        return imitation is not None and any(
            place not in not_passed[op] and imitation.answer(op, case.data) != right
            for part, not_passed in self.results
            if op in not_passed
            for place, (case, right) in enumerate(
                zip(*self.bench.sheets.get(part, op), strict=True)
            )
        )

    def pattern_chosen_by_file(self, lab: Lab) -> str:
        """The family whose pattern the port takes for this probe and not for its parent, or "".

        A rank file holds no pattern, so a port may rightly guess one from the file's size.
        """
        if HOLD_A_PATTERN.intersection(lab.bench.job.target.formats):
            return ""
        op = lab.bench.target.ops[0]
        seen = lab.observe_all(op, SIGNATURE) if op.takes_text else []
        if any(s.verdict.fails for s in seen):
            for family in OTHER_PATTERNS:
                choice = Choice.parse(f"wrong-split-pattern={family}")
                fits = all(lab.predict([choice], op, s) == s.got for s in seen)
                if fits and choice not in self.named:
                    return family
        return ""
