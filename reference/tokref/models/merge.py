"""The merge loop that conversions between vocabularies run on every token."""

from tokref.fast import merge
from tokref.models.bpe import NEVER

__all__ = ["NEVER", "merge"]
