"""Things under test: the libraries, a process, a Python object."""

from tokconform.targets.base import Patience, Target
from tokconform.targets.kinds import TargetSpec

__all__ = ["Patience", "Target", "TargetSpec"]
