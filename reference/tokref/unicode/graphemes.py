r"""Extended grapheme clusters, by the rules of Unicode's Annex 29.

>>> [len(cluster) for cluster in clusters("e\u0301\r\n\U0001f1eb\U0001f1f7!")]
[2, 2, 2, 1]

There is one table, for the version that `tokenizers` uses. scripts/unicode_tables.py writes it.
"""

import json
import re
from functools import cache
from pathlib import Path
from types import MappingProxyType

from tokref.unicode.charset import END, CharSet

VERSION = "17.0"

# The rules see each character as a letter: its break class, or the further property that a rule
# asks about. A later row overrides an earlier one.
_LETTERS = MappingProxyType({
    "CR": "r", "LF": "n", "Control": "c", "Prepend": "p", "SpacingMark": "s", "Extend": "e",
    "L": "L", "V": "V", "T": "T", "LV": "W", "LVT": "X", "Regional_Indicator": "f",
    "Extended_Pictographic": "P", "InCB_Consonant": "K", "InCB_Extend": "x", "InCB_Linker": "k",
    "ZWJ": "z",
})  # fmt: skip
_CLUSTER = re.compile(
    """
    rn | [rnc]                            # a line break or a control stands alone
    | p* (?: L* (?:V+|WV*|X) T* | L+ | T+ # a Hangul syllable
           | ff                           # a flag
           | P (?:[exkz]* z P)*           # joined emoji
           | K (?:[xz]* k [xzk]* K)+      # an Indic conjunct
           | [^rnc] )
      [exkzs]*                            # and the marks that follow
    """,
    re.VERBOSE,
)


def clusters(text: str) -> list[str]:
    return [text[m.start() : m.end()] for m in _CLUSTER.finditer(text.translate(_letters()))]


@cache
def classes() -> dict[str, CharSet]:
    """The sets of characters that the rules ask about, by the names that Unicode gives them."""
    table = json.loads(Path(__file__).with_name("graphemes.json").read_bytes())
    return {name: CharSet(tuple(table[name])) for name in _LETTERS}


@cache
def _letters() -> str:
    """Each code point's letter, for str.translate."""
    letters = bytearray(b"." * END)
    for name, members in classes().items():
        for start, stop in members.spans():
            letters[start:stop] = _LETTERS[name].encode() * (stop - start)
    return letters.decode()
