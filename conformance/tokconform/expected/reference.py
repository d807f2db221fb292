"""Right answers from the reference: for checking the libraries, and for --unicode."""

from collections.abc import Sequence
from dataclasses import replace

from tokconform.core.model import Answer
from tokconform.core.operations import Op
from tokconform.expected.library import LibrarySource
from tokconform.expected.source import Confirmed, Source
from tokconform.targets.base import as_target
from tokconform.vocabularies import Vocabulary


class ReferenceSource(Source):
    """The authority settles each divergence, so a slip of the reference blames no target."""

    cache_key = "reference"

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        self.name = vocabulary.judge
        self.authority = LibrarySource(vocabulary)
        self.reference = as_target(vocabulary.require_reference("A comparison of libraries"))

    def answers(self, op: Op, inputs: Sequence[bytes]) -> list[Answer]:
        # Where the reference has no answer, the authority decides whether there is one.
        own = ((data, self.reference.answer(op, data)) for data in inputs)
        return [a if a.ok else self.authority.answers(op, [data])[0] for data, a in own]

    def reconsider(self, op: Op, data: bytes, expected: Answer, got: Answer) -> Confirmed:
        if not expected.ok:
            return Confirmed(expected)
        (official,) = self.authority.answers(op, [data])
        return Confirmed(expected, True) if official == got else Confirmed(official)


class UnicodeVersionSource(ReferenceSource):
    """No library follows a version that the user chose, so the reference alone judges."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        assert vocabulary.reference and vocabulary.native
        self.name = "the reference"
        self.classes_only = as_target(
            replace(vocabulary.reference, normalizers=vocabulary.native.normalizers)
        )

    def reconsider(self, op: Op, data: bytes, expected: Answer, got: Answer) -> Confirmed:
        # Another version of the classes need not come with another normalizer.
        also_right = expected.ok and self.classes_only.answer(op, data) == got
        return Confirmed(got if also_right else expected)
