"""An array for the IDs that is sized by the text, in a unit that may have several tokens."""

from collections.abc import Callable
from functools import partial
from itertools import product

from tokconform.core.model import Stage
from tokconform.faults.edits import override
from tokconform.faults.fault import fail
from tokconform.faults.pipeline.limits import UNITS, Unit
from tokconform.faults.variants import Variant, space_of_variants
from tokref import Tokenizer


def _sized(unit: Unit, spare: int, fails: bool, t: Tokenizer) -> Tokenizer:
    def ids(inherited: Callable[[str, bool], list[int]], text: str, special: bool) -> list[int]:
        right, room = inherited(text, special), unit.size(text) + spare
        return fail() if fails and len(right) > room else right[:room]

    return override(t, ids=ids)


room = space_of_variants(
    "room",
    Stage.WRAP,
    "the array of IDs is too short for some texts",
    "Allow for more IDs: a character can have several tokens, and normalizing can add more.",
    {
        f"{name}:{spare}:{'fails' if fails else 'lost'}": Variant(
            f"there is room for {f'{spare} more' if spare else 'no more'} IDs than the text has "
            f"{UNITS[name].noun}, and {'more fail the request' if fails else 'the rest is lost'}",
            partial(_sized, UNITS[name], spare, fails),
        )
        for fails, spare, name in product((False, True), range(4), ("characters", "utf16", "bytes"))
    },
)
