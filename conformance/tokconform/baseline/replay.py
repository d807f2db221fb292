"""Answer a failed case as a port with some known causes would, to see whether they account for it.

This is all that decides whether a cause excuses a failure. Diagnosis has no say in it, so a
release that names a bug in another way, or not at all, gives a gate the same verdict.
"""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import combinations

from tokconform.core.model import Answer, CheckError, Status
from tokconform.core.operations import Op, Route
from tokconform.expected.library import LibrarySource
from tokconform.faults import CHAT_FAULTS, Choice, dialect_of, switch_on
from tokconform.faults.fault import Failure as CannotAnswer
from tokconform.run.result import UnitRecord
from tokconform.run.unit import Failure
from tokconform.targets.base import Functions
from tokconform.targets.chat import ChatEngine
from tokconform.targets.faulty import faulty_target
from tokconform.targets.sandbox import Sandbox
from tokconform.vocabularies import Vocabulary

Causes = tuple[str, ...]

# With up to this many causes, every combination is tried. With more, each is tried alone, then all
# together, and then all but one.
MOST_FULLY_COMBINED = 5


class Replay:
    def __init__(self, vocabulary: Vocabulary, causes: Iterable[str], two_ports: bool) -> None:
        """With `two_ports`, the expected answers are another port's, and are replayed too."""
        self.vocabulary, self.two_ports = vocabulary, two_ports
        self.choices = {cause: Choice.parse(cause) for cause in sorted(causes)}
        self.stopped = False  # set after Ctrl-C, so that nothing more is replayed
        self._tokenizer = cache(self._build_tokenizer)
        self._by_unit: dict[int, list[Causes]] = {}

    def with_causes(self, causes: Iterable[str]) -> "Replay":
        wanted = set(causes)
        return (
            self if wanted == set(self.choices) else Replay(self.vocabulary, wanted, self.two_ports)
        )

    def can_replay(self, cause: str) -> bool:
        try:
            choice = Choice.parse(cause)
            dialect_of([choice])
            if reference := self.vocabulary.reference:
                switch_on(reference, [choice])
        except CheckError:
            return False
        return True

    def needed_in(self, record: UnitRecord) -> list[Causes]:
        """`needed`, for each failure of a unit. It is worked out once."""
        if not self.choices:
            return [()] * len(record.failures)
        if record.number not in self._by_unit:
            self._by_unit[record.number] = list(map(self.needed, record.failures))
        return self._by_unit[record.number]

    def needed(self, failure: Failure) -> Causes:
        """The fewest causes that give the port's whole answer. There are none if none do."""
        if self.stopped or not self.choices or not (failure.expected.ok or self.two_ports):
            return ()
        needed: set[str] = set()
        for answer in self._answers(failure):
            if (causes := self._fewest(failure, answer)) is None:
                return ()
            needed.update(causes)
        return tuple(sorted(needed))

    def fits(self, cause: str, failure: Failure) -> bool:
        """Whether the port answers as it would with this cause, alone or with some others."""
        return any(
            cause in causes and self._gives(causes, failure, answer)
            for answer in self._answers(failure)
            for causes in self._combinations(failure.op)
        )

    def spoils(self, failure: Failure) -> bool:
        """Whether a port with all the causes fails this case too, in whatever way."""
        causes = self._of_tokenizer + (self._of_chat if failure.op.route is Route.CHAT else ())
        if self.stopped or not (causes and failure.expected.ok):
            return False
        replayed = self._replayed(causes, failure)
        return replayed is not None and replayed != failure.expected

    def _answers(self, failure: Failure) -> list[Answer]:
        return [failure.got, failure.expected] if self.two_ports else [failure.got]

    def _fewest(self, failure: Failure, answer: Answer) -> Causes | None:
        fitting = (c for c in self._combinations(failure.op) if self._gives(c, failure, answer))
        causes = next(fitting, None)
        for cause in causes or ():
            rest = tuple(other for other in causes or () if other != cause)
            if len(rest) > 1 and self._gives(rest, failure, answer):
                causes = rest
        return causes

    def _combinations(self, op: Op) -> Iterator[Causes]:
        """A port need not have all the causes: it may have mended one, or lack one on a probe."""
        causes = self._of_tokenizer + (self._of_chat if op.route is Route.CHAT else ())
        count = len(causes)
        others = range(2, count) if count <= MOST_FULLY_COMBINED else [count - 1]
        for size in dict.fromkeys([0, 1, count, *others]):
            yield from combinations(causes, size)

    def _replayed(self, causes: Causes, failure: Failure) -> Answer | None:
        target = self._target(causes, failure.op)
        try:
            return target.answer(failure.op, failure.case.data) if target else None
        except Exception:  # a replay that breaks excuses nothing
            return None

    def _gives(self, causes: Causes, failure: Failure, answer: Answer) -> bool:
        replayed = self._replayed(causes, failure)
        if replayed and replayed.status is Status.ERROR:
            return answer.status in (Status.ERROR, Status.CRASH)
        return answer.ok and replayed == answer

    @cached_property
    def _of_chat(self) -> Causes:
        return tuple(cause for cause, choice in self.choices.items() if choice.name in CHAT_FAULTS)

    @cached_property
    def _of_tokenizer(self) -> Causes:
        """The other causes, less those that have nothing to change in this vocabulary."""
        causes = tuple(cause for cause in self.choices if cause not in self._of_chat)
        if self._tokenizer(causes):
            return causes
        return tuple(cause for cause in causes if self._tokenizer((cause,)))

    def _build_tokenizer(self, causes: Causes) -> Functions | None:
        reference = self.vocabulary.reference
        tokenizer = reference and switch_on(reference, [self.choices[cause] for cause in causes])
        return faulty_target(tokenizer) if tokenizer else None

    def _target(self, causes: Causes, op: Op) -> Functions | None:
        if op.route is not Route.CHAT:
            return self._tokenizer(causes)
        of_tokenizer = tuple(cause for cause in causes if cause not in self._of_chat)
        tokenizer = self._tokenizer(of_tokenizer) if of_tokenizer else None
        if of_tokenizer and not tokenizer:
            return None

        def encode(op: Op, text: str) -> list[int]:
            data = text.encode()
            answer = (
                tokenizer.answer(op, data) if tokenizer else self._authority.expect(op, [data])[0]
            )
            if not answer.ok:
                raise CannotAnswer(answer.message)
            return answer.ids

        dialect = dialect_of(self.choices[cause] for cause in causes)
        return ChatEngine(self._sandbox, dialect, encode).as_target()

    @cached_property
    def _sandbox(self) -> Sandbox:
        assert self.vocabulary.chat
        return Sandbox(self.vocabulary.chat)

    @cached_property
    def _authority(self) -> LibrarySource:
        """Chat causes need no reference, which some vocabularies lack."""
        return LibrarySource(self.vocabulary)
