"""A conformance suite for LLM tokenizers and their ports.

Public: the names below, and `tokconform.strategies`. Everything else is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tokconform.api import assert_conforms, check
    from tokconform.core.model import CheckError
    from tokconform.report.model import Finding, Report, Run

__all__ = ["CheckError", "Finding", "Report", "Run", "assert_conforms", "check"]

# Imported on first use: the pytest plugin loads this package in every pytest run.
_HOMES = {"check": "api", "assert_conforms": "api", "CheckError": "core.model"}


def __getattr__(name: str) -> Any:
    if name == "strategies":
        return import_module("tokconform.strategies")
    if name not in __all__:
        raise AttributeError(f"module 'tokconform' has no attribute {name!r}")
    return getattr(import_module(f"tokconform.{_HOMES.get(name, 'report.model')}"), name)
