"""Faster ways to the answers of tokenizer.py. Nothing here is part of the specification.

`Tokenizer` is the plain tokenizer with its way from text to IDs sped up. Tests hold the two equal.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from tokref.fast.models import Encode, encoder
from tokref.fast.text import QuickNormalizer, QuickSplitter, quick_normalizer, quick_splitters
from tokref.tokenizer import PlainTokenizer


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tokenizer(PlainTokenizer):
    """Text that carries spans is a subclass of `str`, and always goes through the plain stages."""

    fast: bool = True  # False runs each stage as it is written

    def ids(self, text: str, special: bool) -> list[int]:
        if self.first_by_span:
            return super().ids(text, special)
        ids: list[int] = []
        for segment in self.segments(text, special):  # going through `pieces` slows short texts
            if segment.token:
                ids.append(segment.token.id)
            else:
                ids += self.merge(self.split(segment.text, segment.start == 0))
        return ids

    def normalize(self, text: str) -> str:
        if type(text) is not str or not self.fast:
            return super().normalize(text)
        for normalizer in self._normalizers:
            text = normalizer.normalize(text)
        return text

    def split(self, text: str, first: bool) -> list[str]:
        if type(text) is not str or not self.fast:
            return super().split(text, first)
        if len(splitters := self._splitters) == 1:
            return splitters[0].split(text, first)
        pieces = [text]
        for splitter in splitters:
            coarse, pieces = pieces, []
            for index, piece in enumerate(coarse):
                pieces += splitter.split(piece, first and index == 0)
        return pieces

    def merge(self, pieces: Iterable[str]) -> list[int]:
        ids: list[int] = []
        for piece_ids in map(self._encode_piece, pieces):
            ids += piece_ids
        return ids

    @cached_property
    def _encode_piece(self) -> Encode:
        return encoder(self.model) if self.fast else self.model.encode

    @cached_property
    def _normalizers(self) -> tuple[QuickNormalizer, ...]:
        return tuple(map(quick_normalizer, self.normalizers))

    @cached_property
    def _splitters(self) -> tuple[QuickSplitter, ...]:
        return quick_splitters(self.splitters)
