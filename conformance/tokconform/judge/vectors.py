"""The built-in cases with their right answers, for exporting as test vectors."""

from collections.abc import Iterator

import msgspec

from tokconform.cases.builtin import CORPORA, builtin_parts
from tokconform.cases.recipe import Context
from tokconform.judge.sheets import Sheets
from tokconform.judge.truth import Truth
from tokconform.model import Case, Level
from tokconform.operations import Op
from tokconform.vocabularies import Vocabulary

# decode_stream's answers are decode_text's.
OPS = (Op.ENCODE, Op.ENCODE_SPECIAL, Op.ENCODE_WRAPPED, Op.DECODE, Op.DECODE_TEXT)


def vector_cases(vocabulary: Vocabulary, level: Level) -> Iterator[Case]:
    truth = Truth(vocabulary, by_reference=False)
    context = Context(vocabulary, level, truth.encode)
    sheets = Sheets(context, truth)
    for part in builtin_parts(context, [name for name in CORPORA if name != "repeats"]):
        for op in part.route.ops(OPS, raw=False):
            for case, right in zip(*sheets.get(part, op), strict=True):
                if right.ok:
                    name = f"{part.corpus}/{case.name}"
                    yield msgspec.structs.replace(case, name=name, op=op, recorded=right.payload)
