"""Stage 4: a model turns each piece into tokens. Every family of models has a module here."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import accumulate, pairwise
from typing import Protocol

from tokref.errors import VocabularyError

# A token's spelling, and the UTF-8 bytes of its piece at which it starts and ends.
Extent = tuple[str, int, int]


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

    def extents(self, spelled: str, tokens: list[str]) -> list[Extent]:
        """Where each token lies in its piece, if the tokens do not simply spell the piece."""


def size(text: str) -> int:
    return len(text.encode())


def end_to_end(tokens: list[str], sizes: Iterable[int]) -> list[Extent]:
    places = pairwise(accumulate(sizes, initial=0))
    return [(token, *place) for token, place in zip(tokens, places, strict=False)]


def look_up(tokens: Iterable[str], vocab: Mapping[str, int]) -> list[int]:
    try:
        return list(map(vocab.__getitem__, tokens))
    except KeyError as error:
        raise VocabularyError(f"The vocabulary has no token for {error}.") from None


def byte_tokens(text: str) -> list[str]:
    """How a vocabulary with byte fallback spells text that it has no token for."""
    return [f"<0x{byte:02X}>" for byte in text.encode()]
