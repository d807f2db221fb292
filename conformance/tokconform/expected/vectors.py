"""The built-in cases with their right answers, for exporting as test vectors."""

from collections.abc import Iterator, Sequence

import msgspec

from tokconform.cases.builtin import CORPORA, builtin_units
from tokconform.cases.recipe import Context
from tokconform.core.model import Case, Level
from tokconform.core.operations import Op
from tokconform.expected import source_for
from tokconform.expected.cache import ExpectedCache
from tokconform.vocabularies import Vocabulary

# decode_stream's answers are decode_text's. The others must be asked for, since a port's reader
# of vectors may know only these.
USUAL_OPS = (Op.ENCODE, Op.ENCODE_SPECIAL, Op.ENCODE_WRAPPED, Op.DECODE, Op.DECODE_TEXT)


def vector_cases(vocabulary: Vocabulary, level: Level, ops: Sequence[Op] = ()) -> Iterator[Case]:
    source = source_for(vocabulary)
    context = Context(vocabulary, level, source.encode)
    cache = ExpectedCache(context, source)
    for unit in builtin_units(context, [name for name in CORPORA if name != "repeats"]):
        for op in unit.route.ops(ops or USUAL_OPS, raw=False):
            for case, right in zip(*cache.get(unit, op), strict=True):
                if right.ok:
                    name = f"{unit.corpus}/{case.name}"
                    yield msgspec.structs.replace(case, name=name, op=op, recorded=right.payload)
