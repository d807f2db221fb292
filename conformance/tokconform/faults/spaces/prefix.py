"""Other conditions under which SentencePiece's dummy prefix is left out."""

import re
from collections.abc import Callable
from functools import partial

from tokconform.core.model import Stage
from tokconform.faults.common.text import DUMMY_PREFIX
from tokconform.faults.edits import override
from tokconform.faults.spaces.families import Row, family
from tokref import Tokenizer
from tokref.normalize import SPACE_MARK

# How a text begins if it gets no prefix.
STARTS = {
    "space": ("U+0020", " "),
    "mark": (SPACE_MARK, SPACE_MARK),
    "line-end": ("a line end", "[\r\n]"),
    "ascii-space": ("ASCII white space", r"(?a)\s"),
    "white-space": ("white space", r"\s"),
    "not-ascii": ("a character outside ASCII", r"[^\x00-\x7f]"),
}


def _skipped(start: str, t: Tokenizer) -> Tokenizer | None:
    def normalize(inherited: Callable[[str], str], text: str) -> str:
        return inherited(text).removeprefix(SPACE_MARK if re.match(start, text) else "")

    return override(t, normalize=normalize) if DUMMY_PREFIX in t.normalizers else None


dummy_prefix = family(
    "dummy-prefix",
    Stage.NORMALIZE,
    "some texts get no dummy prefix",
    "This model adds it to every text that is not empty.",
    {
        f"not-before-{name}": Row(
            f"a text that begins with {said} gets no dummy prefix", partial(_skipped, start)
        )
        for name, (said, start) in STARTS.items()
    },
    home="mistral",
)
