"""Every fault by its name."""

from collections.abc import Mapping
from types import MappingProxyType

from tokconform.faults.bpe import compound, load, merge
from tokconform.faults.chat import CHAT_FAULTS
from tokconform.faults.common import added, classes, decode, ids, limits, split, text
from tokconform.faults.derived import DERIVED_FAULTS
from tokconform.faults.fault import Fault
from tokconform.faults.spaces.table import SPACES
from tokconform.faults.unigram import search, spaces_and_map
from tokconform.faults.wordpiece import casing, cleaning, matching

__all__ = ["CATALOGUE", "FAULTS", "SPACES"]

# Faults are switched on in this order: those deep in the pipeline before those around it.
_MODULES = (
    load, ids, merge, search, matching, split, added, casing, spaces_and_map, classes, cleaning,
    compound, text, limits, decode,
)  # fmt: skip
CATALOGUE: Mapping[str, Fault] = MappingProxyType(
    {f.name: f for module in _MODULES for f in vars(module).values() if isinstance(f, Fault)}
)
FAULTS = MappingProxyType(
    {**CATALOGUE, **{space.name: space for space in SPACES}, **DERIVED_FAULTS, **CHAT_FAULTS}
)
