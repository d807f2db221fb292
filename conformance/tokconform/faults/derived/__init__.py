"""Mistakes in offsets, truncation, pairs and plain text. None changes another operation."""

from collections.abc import Mapping
from types import MappingProxyType, ModuleType

from tokconform.core.operations import Op
from tokconform.faults.derived import counting, cuts, edges, pairs, plain
from tokconform.faults.fault import Fault


def _faults_of(*modules: ModuleType) -> tuple[Fault, ...]:
    return tuple(f for module in modules for f in vars(module).values() if isinstance(f, Fault))


# Faults are switched on in this order. Of two that explain the same, the earlier one is named.
BY_OPERATION: Mapping[Op, tuple[Fault, ...]] = MappingProxyType(
    {
        Op.ENCODE_OFFSETS: _faults_of(edges, counting),
        Op.ENCODE_TRUNCATED: _faults_of(cuts),
        Op.ENCODE_PAIR: _faults_of(cuts, pairs),
        Op.DECODE_PLAIN: _faults_of(plain),
    }
)
DERIVED_FAULTS: Mapping[str, Fault] = MappingProxyType(
    {fault.name: fault for faults in BY_OPERATION.values() for fault in faults}
)
