"""Stage 4: a model turns each piece into tokens. Every family of models has a module here."""

from collections.abc import Hashable, Mapping
from typing import Protocol


class Model(Hashable, Protocol):
    """All that the pipeline knows of a model. Reach what only one family has by `isinstance`."""

    @property
    def vocab(self) -> Mapping[str, int]:
        """The ID of each token."""

    @property
    def byte_level(self) -> bool:
        """Whether tokens are spelled with one character for each byte, as in bytelevel.py."""

    def encode(self, piece: str) -> list[int]:
        """The IDs of one piece, which depend on nothing but that piece."""
