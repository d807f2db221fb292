"""Things under test: the oracles, a process, a Python object."""

from tokconform.targets.base import Patience, Target
from tokconform.targets.spec import TargetSpec

__all__ = ["Patience", "Target", "TargetSpec"]
