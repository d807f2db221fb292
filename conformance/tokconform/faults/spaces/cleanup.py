"""Other tables for the clean-up that takes spaces out of decoded text."""

from functools import partial

from tokconform.core.model import Stage
from tokconform.faults.common.decode import TIDIED, tidying
from tokconform.faults.spaces.families import Row, family

MARKS, CONTRACTIONS = TIDIED[:4], TIDIED[5:]
NAMES = ("stop", "question", "exclamation", "comma", "apostrophe", "nt", "m", "s", "ve", "re")
TABLES = {
    **{
        f"not-{name}": [old for old in TIDIED if old != absent]
        for name, absent in zip(NAMES, TIDIED, strict=True)
    },
    "marks": [*MARKS],
    "marks-and-colons": [*MARKS, " ;", " :"],
    "contractions": [*CONTRACTIONS],
    "all-and-colons": [*TIDIED, " ;", " :"],
}

cleanup = family(
    "cleanup",
    Stage.DECODE,
    "spaces are tidied out of decoded text",
    "Return the tokens' text as it is, and turn off clean_up_tokenization_spaces.",
    {
        name: Row(
            f"decoding removes the space before {' '.join(map(str.strip, table))}",
            partial(tidying, spaced=table),
        )
        for name, table in TABLES.items()
    },
)
