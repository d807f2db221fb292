"""Read an answer into local differences from a prediction, so that no bug hides another.

Whether two whole answers are equal says nothing about an input that meets two bugs. A view
compares one aspect of them, such as the text that the IDs spell, and is blind to the others.
"""

import re
from collections import Counter
from collections.abc import Iterator

from tokconform.core.model import Answer, Stage, Status
from tokconform.core.operations import MASKED_IDS, SPANS, Op, Route
from tokconform.diagnose.port import Observation
from tokconform.diagnose.views.difference import (
    MOST_ALIGNED,
    Difference,
    Kind,
    before_the_cut,
    changes,
    of_text,
)
from tokconform.diagnose.views.tokens import Spelling, read_ids
from tokref import Tokenizer

# The stage that is to blame for what only this operation gets wrong.
STAGE_OF = {
    Op.DECODE: Stage.DECODE,
    Op.DECODE_TEXT: Stage.DECODE,
    Op.DECODE_PLAIN: Stage.DECODE,
    Op.DECODE_STREAM: Stage.STREAM,
    Op.DECODE_AFTER: Stage.STREAM,
    Op.ENCODE_BATCH: Stage.BATCH,
    Op.ENCODE_OFFSETS: Stage.OFFSETS,
    Op.ENCODE_TRUNCATED: Stage.TRUNCATE,
    Op.ENCODE_PAIR: Stage.PAIR,
    Op.CHAT: Stage.TEMPLATE,
    Op.CHAT_TEXT: Stage.TEMPLATE,
}
MESSAGE_WORDS = 10  # Two errors are the same if their messages begin with this many equal words.
# A quotation may hold quotation marks, and a long one may be cut off.
_QUOTED = re.compile(r"""(?<!\w)(['"`])(.*\1(?!\w)|.*)""", re.DOTALL)
# A whole sentence in quotation marks is the message itself, as Python's repr and Go's %q print it.
_WRAPPED = re.compile(r"""^(\w*)\(?(['"])(\S+ \S+ .*?)(\2\)?)?$""", re.DOTALL)
_WORD = re.compile(r"(?<![\w\\])[A-Za-z_]{2,}(?!\w)")


def read(
    spelling: Spelling, theory: Tokenizer | None, seen: Observation, predicted: Answer
) -> tuple[Difference, ...]:
    """The ways in which the port's answer departs from a prediction, in the order of the stages."""
    return tuple(dict.fromkeys(_differences(spelling, theory, seen, predicted)))


def _differences(
    spelling: Spelling, theory: Tokenizer | None, seen: Observation, predicted: Answer
) -> Iterator[Difference]:
    op, got = seen.op, seen.got
    stage = STAGE_OF.get(op, Stage.UNKNOWN)
    if not got.ok:
        yield _without_answer(stage, seen)
    elif not predicted.ok:
        yield Difference(stage, Kind.EXTRA)
    elif op.route is Route.SPECIAL:
        yield from read_ids(spelling, theory, op, seen.data, predicted.ids, got.ids)
    elif op.decodes or op.route is Route.CHAT:
        right, wrong = (text_of(spelling, op, answer) for answer in (predicted, got))
        changed = before_the_cut([*changes(right, wrong)], MOST_ALIGNED)
        found = [of_text(stage, right[a:b], wrong[c:d]) for a, b, c, d in changed]
        # If two texts drift apart, aligning only their starts makes it seem that the longer one
        # has lost some text too.
        seeming = Kind.LOST if len(wrong) > len(right) else Kind.EXTRA
        is_cut = max(len(right), len(wrong)) > MOST_ALIGNED
        yield from [d for d in found if not (is_cut and d.kind is seeming)] or found
        if right == wrong:
            yield Difference(stage, Kind.RECUT, "--")
    elif op is Op.ENCODE_BATCH:
        yield _in_batch(predicted, got)
    else:
        yield from _in_rows(stage, seen, predicted)


def text_of(spelling: Spelling, op: Op, answer: Answer) -> str:
    """The text that an answer is, or that its IDs spell."""
    if op.gives.columns:
        return spelling.text(answer.ids[:: len(op.gives.columns)])
    return answer.data.decode(errors="surrogateescape")


def _without_answer(stage: Stage, seen: Observation) -> Difference:
    got = seen.got
    if got.status is Status.TIMEOUT:
        return Difference(stage, Kind.TIMEOUT)
    if got.status is Status.CRASH:
        return Difference(stage, Kind.CRASH)
    # Numbers and quotations in a message mostly come from the input, so they are left out.
    message = _WRAPPED.sub(r"\1: \3", got.message)
    words, *clauses = map(_WORD.findall, _QUOTED.sub("", message).split(": "))
    for clause in clauses:
        if not all(word.encode() in seen.data for word in clause):  # It does not repeat the input.
            words += clause
    return Difference(stage, Kind.ERROR, " ".join(words[:MESSAGE_WORDS]))


def _in_batch(predicted: Answer, got: Answer) -> Difference:
    """If some ID can be taken for the port's padding, so that the rest are right, masks are not."""
    right, wrong = ([n for n, mask in MASKED_IDS.rows(a.payload) if mask] for a in (predicted, got))
    parting = (Counter(right) - Counter(wrong)) + (Counter(wrong) - Counter(right))
    rest, other_rest = ([n for n in ids if n not in parting] for ids in (right, wrong))
    only_padding = len(parting) <= 1 and rest == other_rest and len(predicted.ids) == len(got.ids)
    return Difference(Stage.BATCH, Kind.MASK if only_padding else Kind.TOKENS)


def _in_rows(stage: Stage, seen: Observation, predicted: Answer) -> Iterator[Difference]:
    """Offsets, truncation and pairs. The prediction is made from the port's own IDs."""
    op, step = seen.op, len(seen.op.gives.columns)
    right = predicted.ids[::step]
    if right != seen.got.ids[::step]:
        # A port may cut an answer that fits, so under any limit the cut may be what is wrong.
        if op.takes_limit and op.takes.limit(seen.data):
            yield Difference(Stage.TRUNCATE, Kind.KEPT)
        else:
            yield Difference(stage, Kind.TOKENS)
    elif op.gives is SPANS:
        for row, got in zip(*map(SPANS.rows, (predicted.payload, seen.got.payload)), strict=True):
            edges = (("starts", got[1] - row[1]), ("ends", got[2] - row[2]))
            if moved := [f"{edge} too {'late' if by > 0 else 'early'}" for edge, by in edges if by]:
                yield Difference(stage, Kind.SPAN, " and ".join(moved))
    else:
        yield Difference(stage, Kind.TYPES)


def essential(differences: tuple[Difference, ...]) -> Difference:
    """The earliest in the pipeline, from which later ones may follow. A frame is in any answer."""
    return next((found for found in differences if found.kind is not Kind.FRAME), differences[0])
