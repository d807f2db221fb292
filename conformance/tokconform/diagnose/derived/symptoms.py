"""What a failure of a derived operation looks like. Those with one symptom make one finding."""

from typing import NamedTuple

from tokconform.core.model import Stage, Verdict
from tokconform.core.operations import SPANS, TYPED_IDS, Op
from tokconform.diagnose.theory import Observation
from tokconform.report.text import counted

STAGES = {
    Op.ENCODE_OFFSETS: Stage.OFFSETS,
    Op.ENCODE_TRUNCATED: Stage.TRUNCATE,
    Op.ENCODE_PAIR: Stage.PAIR,
    Op.DECODE_PLAIN: Stage.DECODE,
}
NO_ANSWER = {Verdict.ERROR: "reports an error", Verdict.CRASH: "dies", Verdict.TIMEOUT: "hangs"}


class Symptom(NamedTuple):
    key: str
    stage: Stage
    title: str


SPAN = Symptom("spans", Stage.OFFSETS, "the tokens are right, but their spans are not")
TYPES = Symptom("type-ids", Stage.PAIR, "the tokens of a pair are right, but their types are not")
CUT = Symptom("truncation", Stage.TRUNCATE, "other tokens are kept under a limit")
PLAIN = Symptom("plain-text", Stage.DECODE, "text without its special tokens is decoded wrongly")
JOINED = Symptom("pair", Stage.PAIR, "a pair has other tokens than its texts and its template")


def symptom_of(op: Op, seen: Observation) -> Symptom:
    if not seen.got.ok:
        return Symptom(f"{op}/{seen.verdict}", STAGES[op], f"{op} {NO_ANSWER[seen.verdict]}")
    if op.takes_ids:
        return PLAIN
    step = len(op.gives.columns)
    right = seen.expected.ids[::step]
    if step > 1 and right == seen.got.ids[::step]:
        return SPAN if op.gives is SPANS else TYPES
    # An answer that ends at the limit, or one short of it, may have been cut.
    if op.takes_limit and 0 < op.takes.limit(seen.data) <= len(right) + 1:
        return CUT
    return wrong_tokens(op)


def wrong_tokens(op: Op) -> Symptom:
    if op.gives is TYPED_IDS:
        return JOINED
    return Symptom(f"{op}/ids", STAGES[op], f"{op} gives other IDs than the text has")


def detail_of(op: Op, seen: Observation) -> str:
    """What can be read off the two answers."""
    if not (seen.got.ok and op.gives.columns):
        return ""
    if symptom_of(op, seen) is SPAN:
        rows = zip(SPANS.rows(seen.expected.payload), SPANS.rows(seen.got.payload), strict=True)
        right, got = next((right, got) for right, got in rows if right != got)
        gaps = (("starts", got[1] - right[1]), ("ends", got[2] - right[2]))
        said = (
            f"{verb} {counted(abs(by), 'byte')} too {'late' if by > 0 else 'early'}"
            for verb, by in gaps
            if by
        )
        return f"The first wrong span {' and '.join(said)}."
    step = len(op.gives.columns)
    right_size, size = len(seen.expected.ids) // step, len(seen.got.ids) // step
    if size == right_size:
        return ""
    return f"The answer has {counted(size, 'token')} where it should have {right_size:,}."
