"""Say in a few words how the port's answer for an example differs from the predicted one."""

from collections import Counter

from tokconform.core.model import Answer, Stage
from tokconform.core.operations import Op
from tokconform.diagnose.evidence import Evidence, Example
from tokconform.diagnose.port import Observation
from tokconform.diagnose.theory import Theory
from tokconform.diagnose.views import text_of
from tokconform.diagnose.views.basis import PLAIN_TEXT
from tokconform.diagnose.views.difference import A_TIE, UNKNOWN_TEXT, Kind, class_of
from tokconform.diagnose.views.ties import breaks_ties_otherwise
from tokconform.report.text import show_text

LONGEST_MESSAGE = 70  # characters
BY_STAGE = {
    (Stage.SPLIT, Kind.RECUT): "text is split at other places",
    (Stage.MERGE, Kind.RECUT): "one piece is cut into other tokens",
    (Stage.TEMPLATE, Kind.RECUT): "the conversation is rendered rightly, and encoded otherwise",
}


def title_of(evidence: Evidence, theory: Theory, example: Example, stage: Stage) -> str:
    seen, (_, kind, condition) = example.seen, example.difference
    if kind is Kind.SPAN:
        return f"a span {condition}"
    if condition == A_TIE:
        return "of two ways to cut a piece whose scores tie to within rounding, the other is taken"
    if (stage, kind) == (Stage.MERGE, Kind.RECUT) and breaks_ties_otherwise(evidence, theory, seen):
        return "of two pairs with the same rank, the leftmost is not always merged first"
    if kind is Kind.ERROR and condition:
        message = seen.got.message.encode(errors="replace")
        return f"the port reports the error {show_text(message, LONGEST_MESSAGE)}"
    if stage is Stage.LOAD and kind is not Kind.NO_SUCH_ID:
        return "the table of tokens differs"
    title = _more_exactly(evidence, theory, seen, kind) or BY_STAGE.get((stage, kind), kind.value)
    if seen.op is Op.DECODE_AFTER and seen.got.ok:
        return f"after a prompt, {title}"
    return f"in decoding, {title}" if seen.op.takes_ids and seen.got.ok else title


def _more_exactly(evidence: Evidence, theory: Theory, seen: Observation, kind: Kind) -> str:
    """Words that say more than those of the kind, or none."""
    answers, spelling = (evidence.predicting(theory)(seen), seen.got), evidence.basis.spelling
    if not all(answer.ok for answer in answers):
        return ""
    right, wrong = (text_of(spelling, seen.op, answer) for answer in answers)
    if kind is Kind.ADDED:
        return _of_added_tokens(evidence, theory, seen)
    if kind is Kind.KNOWN and wrong.count(UNKNOWN_TEXT) >= right.count(UNKNOWN_TEXT) > 0:
        return "text that should be a part of an unknown token gets tokens of its own"
    has_the_known_text = right.replace(UNKNOWN_TEXT, "") == wrong.replace(UNKNOWN_TEXT, "")
    if kind is Kind.UNKNOWN and has_the_known_text and len(wrong) > len(right):
        return "there is an unknown token too many"
    if kind in (Kind.LOST, Kind.EXTRA) and _without_spaces(right) == _without_spaces(wrong):
        return kind.value.replace("text", "white space")
    return ""


def _of_added_tokens(evidence: Evidence, theory: Theory, seen: Observation) -> str:
    """Say how the added tokens of the port's answer differ from the predicted ones.

    The wrapper may have a bug of its own, so the tokens that a plain text gets too are left out.
    If that text gets no tokens, the wrapper is unknown, and nothing is said.
    """
    plain = evidence.port.observe(seen.op, PLAIN_TEXT.encode())
    predict, added = evidence.predicting(theory), evidence.basis.spelling.added
    if not (plain.got.ok and predict(plain).ok):
        return ""

    def without_wrapper(own: Answer, for_plain: Answer) -> Counter[int]:
        return Counter(n for n in own.ids if n in added) - Counter(for_plain.ids)

    right = without_wrapper(predict(seen), predict(plain))
    wrong = without_wrapper(seen.got, plain.got)
    if right == wrong:
        return "added tokens come in another order"
    if right > wrong:
        return "an added token is missed"
    if right < wrong:
        return "there is an added token that should not be there"
    return "one added token is given in place of another"


def _without_spaces(text: str) -> list[str]:
    return [char for char in text if class_of(char) != "W"]
