"""Expected answers from another port. They are not right answers, only what that port says.

The operations that both ports offer are compared, also on inputs that have no expected answer. A
crash differs from an error. A case on which both fail is a gap, unless it has no expected answer.
So is a case that the other port declines, does not answer in time, or has no operation for. Probes
run only if both commands can take them.

Each port is diagnosed against the authority on the cases where the two differ. A finding's causes
are those that only one of them has, and a baseline accepts them where they reproduce both ports'
answers. In `report.json`, `expected` is the other port's answer.
"""

from collections.abc import Sequence
from functools import cached_property

from tokconform.core.model import Answer, CheckError, Gap, Status
from tokconform.core.operations import Op
from tokconform.expected.library import LibrarySource
from tokconform.expected.source import Confirmed, Source
from tokconform.targets import Patience, Target, TargetSpec
from tokconform.vocabularies import Vocabulary

# Two ports word their errors differently, so the words are left out of the comparison.
FAILS = Answer.failure(Status.ERROR, "the other port fails on it")
DIES = Answer.failure(Status.CRASH, "the other port dies on it")


class PortSource(Source):
    cache_key = None  # the port may have been built again since

    def __init__(
        self, vocabulary: Vocabulary, spec: TargetSpec, timeout: float, max_bytes: int | None
    ) -> None:
        super().__init__(vocabulary)
        self.name = vocabulary.authority
        self.spec, self.timeout, self.max_bytes = spec, timeout, max_bytes

    @cached_property
    def port(self) -> Target:
        try:
            return self.spec.open(self.vocabulary, self.timeout)
        except CheckError as error:
            raise CheckError(f"--against-port: {error}") from None

    @property
    def raw(self) -> bool:
        return self.port.raw

    @property
    def chat_options(self) -> bool:
        return self.port.chat_options

    def offers(self, op: Op) -> bool:
        return op in self.port.ops and super().offers(op)

    def expect(self, op: Op, inputs: Sequence[bytes]) -> list[Answer]:
        """Two ports can differ where there is no right answer too, so nothing is undefined."""
        return self.answers(op, inputs)

    def answers(self, op: Op, inputs: Sequence[bytes]) -> list[Answer]:
        asked = [data for data in inputs if op.takes.size(data) <= (self.max_bytes or len(data))]
        given = dict(zip(asked, self.port.ask(op, asked, Patience(self.timeout)), strict=True))
        return [_as_expected(given.get(data)) for data in inputs]

    def confirm(self, op: Op, data: bytes, expected: Answer, got: Answer) -> Confirmed:
        """A case on which both ports fail is undefined only if the authority has no answer."""
        if expected.ok or got.ok:
            return Confirmed(expected)
        (right,) = self._authority.expect(op, [data])
        return Confirmed(Answer.skipped(Gap.BOTH_FAIL) if right.ok else right)

    def encode(self, text: str) -> list[int]:
        """Cases are made with the authority's IDs, so that they are those of any other check."""
        return self._authority.encode(text)

    @cached_property
    def _authority(self) -> Source:
        return LibrarySource(self.vocabulary)

    def close(self) -> None:
        if port := vars(self).pop("port", None):
            port.close()


def _as_expected(answer: Answer | None) -> Answer:
    if answer is None:
        return Answer.skipped(Gap.OVER_THE_CAP)
    if answer.status in (Status.ERROR, Status.CRASH):
        return FAILS if answer.status is Status.ERROR else DIES
    return answer if answer.ok else Answer.skipped(Gap.OTHER_PORT_SILENT)
