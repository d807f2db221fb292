"""The built-in units of the first release. A baseline that it wrote has met no others."""

import re

from tokconform.cases.builtin import CORPORA

# For each corpus, the names of its recipes. The corpora that are added later are not here.
_LEVEL = "(quick|standard|full)"
_RECIPES = {
    "adversarial": "all",
    "added-tokens": "neighbours|in-text|typos|runs|each",
    "decoding": "texts|bytes|random|characters|offsets|unknown",
    "short": r"up-to-3|ascii|ends|contractions|core-4|endings|spaces|ascii-pairs|numbers"
    r"|[45]-from-\w+",
    "sweep": r"edges|blocks-\d+|rest-\w+",
    "normalization": "marks|sample|rewritten",
    "merges": r"ties|rivals-\d+",
    "mosaics": f"(text|added|ids|marks)-{_LEVEL}|composing-pairs|handovers",
    "repeats": "text|ids",
    "generated": "first|rest",
    "vocabulary": r"(encode|decode)-(sample|\d+)",
    "multilingual": r"scripts|languages-\d+",
    "ill-formed": "all",
    "hypothesis": "seed-.+",
    "lengths": f"(pieces|documents|added|ids)-{_LEVEL}|every-size",
}


def came_later(unit: str) -> bool:
    """Whether this key is of a built-in unit that the first release lacked. A file's has a "|"."""
    corpus, _, recipe = unit.partition("@")[0].partition("/")
    return corpus in CORPORA and "|" not in unit and not _was_released(corpus, recipe)


def _was_released(corpus: str, recipe: str) -> bool:
    return corpus in _RECIPES and bool(re.fullmatch(_RECIPES[corpus], recipe))
