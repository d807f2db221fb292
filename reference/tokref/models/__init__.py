"""Stage 4: a model turns each piece into tokens. Every family of models has a module here."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Protocol

from tokref.errors import VocabularyError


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


def look_up(tokens: Iterable[str], vocab: Mapping[str, int]) -> list[int]:
    try:
        return list(map(vocab.__getitem__, tokens))
    except KeyError as error:
        raise VocabularyError(f"The vocabulary has no token for {error}.") from None


def byte_tokens(text: str) -> list[str]:
    """How a vocabulary with byte fallback spells text that it has no token for."""
    return [f"<0x{byte:02X}>" for byte in text.encode()]
