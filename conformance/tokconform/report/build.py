"""Build the parts of a saved report from plain values. Nothing here asks a target."""

from tokconform.core.model import Answer, Stage, case_id, verdict_of, well_formed
from tokconform.core.operations import Op
from tokconform.report.align import token_alignment
from tokconform.report.data import Data, output_of
from tokconform.report.model import Finding, TraceStep
from tokconform.vocabularies import Vocabulary
from tokref import Tokenizer, VocabularyError

LONGEST_TRACED = 1000  # bytes


def finding_for(
    vocabulary: Vocabulary,
    op: Op,
    data: bytes,
    expected: Answer,
    got: Answer,
    stage: Stage,
    title: str,
) -> Finding:
    traced = op.takes_text and len(data) <= LONGEST_TRACED and well_formed(data)
    return Finding(
        causes=[],
        stage=stage,
        verdict=verdict_of(expected, got),
        op=op,
        count=0,
        input=Data.of_input(op, data),
        expected=output_of(op, expected),
        got=output_of(op, got),
        key="",
        case=case_id(op, data),
        title=title,
        message=got.message,
        alignment=token_alignment(op, expected, got, vocabulary.tokens),
        trace=_trace(vocabulary.reference, op, data) if traced else [],
    )


def _trace(reference: Tokenizer | None, op: Op, data: bytes) -> list[TraceStep]:
    try:
        trace = reference.trace(data.decode(), special=op is not Op.ENCODE) if reference else ()
    except VocabularyError:
        return []
    stages = (Stage.ADDED_TOKENS, Stage.NORMALIZE, Stage.SPLIT, Stage.MERGE, Stage.WRAP)
    steps = zip(stages[: 5 if op is Op.ENCODE_WRAPPED else 4], trace, strict=False)
    return [TraceStep(stage, [part.data.hex() for part in parts]) for stage, parts in steps]
