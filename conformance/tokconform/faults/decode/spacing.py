"""Spaces that decoding takes out or puts in."""

from collections.abc import Iterable
from functools import partial, reduce

from tokconform.core.model import Stage
from tokconform.faults.edits import on_decoded
from tokconform.faults.variants import Variant, space_of_variants
from tokref import Tokenizer
from tokref.decode import WordPrefix
from tokref.normalize import SPACE_MARK

TIDIED = (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're")


def tidying(t: Tokenizer, spaced: Iterable[str]) -> Tokenizer:
    olds = tuple(spaced)
    return on_decoded(
        t, lambda text: reduce(lambda s, old: s.replace(old, old.strip()), olds, text)
    )


MARKS, CONTRACTIONS = TIDIED[:4], TIDIED[5:]
NAMES = ("stop", "question", "exclamation", "comma", "apostrophe", "nt", "m", "s", "ve", "re")
TABLES = {
    **{
        f"not-{name}": [old for old in TIDIED if old != absent]
        for name, absent in zip(NAMES, TIDIED, strict=True)
    },
    "all": [*TIDIED],
    "marks": [*MARKS],
    "marks-and-colons": [*MARKS, " ;", " :"],
    "contractions": [*CONTRACTIONS],
    "all-and-colons": [*TIDIED, " ;", " :"],
}

cleanup = space_of_variants(
    "cleanup",
    Stage.DECODE,
    "spaces are tidied out of decoded text",
    "Leave those spaces in. One possible reason is a clean-up that is meant for another model.",
    {
        name: Variant(
            f"decoding removes the space before {' '.join(map(str.strip, table))}",
            partial(tidying, spaced=table),
        )
        for name, table in TABLES.items()
    },
)


def how_to_join(t: Tokenizer) -> str:
    """The right way to join decoded tokens, which depends on how the vocabulary marks words."""
    spacing = next((stage for stage in t.decoders if isinstance(stage, WordPrefix)), None)
    if spacing and spacing.prefix:
        return (
            f"Join a token that begins with {spacing.prefix} to the one before it, without the "
            f"{spacing.prefix}. Put a space only before the other tokens."
        )
    if spacing:
        return "Put one space between every two tokens, each as the vocabulary spells it."
    if t.model.byte_level:
        return "Map each token back to its bytes, and join those with nothing between them."
    if SPACE_MARK in t.model.vocab:
        return (
            f"Join the tokens with nothing between them, and turn each {SPACE_MARK} into a space."
        )
    return "Join the tokens as the vocabulary's decoder says."
