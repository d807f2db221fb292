"""Right answers from a vocabulary's own library, which alone can blame a port."""

from collections.abc import Sequence

from tokconform.core.model import Answer, Status
from tokconform.core.operations import DERIVED_OPS, Op, Route
from tokconform.expected.derived import derived_answer
from tokconform.expected.source import Confirmed, Source
from tokconform.expected.undefined import undefined
from tokconform.targets import Patience
from tokconform.targets.base import as_target
from tokconform.targets.libraries import open_library
from tokconform.vocabularies import Vocabulary

REPLACEMENT = "\ufffd".encode().hex().encode()


class LibrarySource(Source):
    """Each library lacks some operations. Their answers follow from those that it has."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        self.name = self.cache_key = vocabulary.judge
        self.reference = vocabulary.reference and as_target(vocabulary.reference)

    def answers(self, op: Op, inputs: Sequence[bytes]) -> list[Answer]:
        library = open_library(self.name, self.vocabulary)
        if op in DERIVED_OPS and op not in library.ops:
            return [derived_answer(self.vocabulary, op, data, self._answer) for data in inputs]
        asked = op
        if op not in library.ops:
            asked = Route.SPECIAL.ops(library.ops, False)[-1] if op.takes_text else Op.DECODE_TEXT
        answers = library.ask(asked, inputs, Patience(0))  # nothing here can be timed out
        if op is Op.ENCODE_WRAPPED and asked is not op and self.vocabulary.reference:
            bos, eos = self.vocabulary.reference.wrapper
            answers = [Answer.of_ids([*bos, *a.ids, *eos]) if a.ok else a for a in answers]
        if op is Op.DECODE and asked is not op:
            answers = [self._exact(d, a) for d, a in zip(inputs, answers, strict=True)]
        return [a if a.ok else undefined(f"{self.name} itself fails on it") for a in answers]

    def reconsider(self, op: Op, data: bytes, expected: Answer, got: Answer) -> Confirmed:
        return Confirmed(self.undefined.also_right(op, data, expected, got) or expected)

    def _answer(self, op: Op, data: bytes) -> Answer:
        return self.answers(op, [data])[0]

    def _exact(self, ids: bytes, text: Answer) -> Answer:
        """U+FFFD in the library's text may hide bytes, which only the reference can give."""
        if not text.ok or REPLACEMENT not in text.payload:
            return text
        return self.reference.answer(Op.DECODE, ids) if self.reference else Answer(Status.ERROR)
