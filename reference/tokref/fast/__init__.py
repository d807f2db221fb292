"""Faster ways to the answers of tokenizer.py. Nothing here is part of the specification.

`Tokenizer` is the plain tokenizer with its way from text to IDs sped up. Tests hold the two equal.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from tokref.fast.models import Encode, encoder
from tokref.fast.text import quick_normalizers, quick_splitters
from tokref.normalize import Normalizer, normalized
from tokref.split import Splitter, split_by
from tokref.tokenizer import PlainTokenizer


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tokenizer(PlainTokenizer):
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
        for stage in self._normalizers:
            text = stage.normalize(text) if type(text) is str else normalized(stage, text)
        return text

    def split(self, text: str, first: bool) -> list[str]:
        if len(splitters := self._splitters) == 1 and type(text) is str:
            return splitters[0].split(text, first)
        pieces = [text]
        for splitter in splitters:
            coarse, pieces = pieces, []
            for index, piece in enumerate(coarse):
                pieces += split_by(splitter, piece, first and index == 0)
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
    def _normalizers(self) -> tuple[Normalizer, ...]:
        return tuple(quick_normalizers(self.normalizers)) if self.fast else self.normalizers

    @cached_property
    def _splitters(self) -> tuple[Splitter, ...]:
        return tuple(quick_splitters(self.splitters)) if self.fast else self.splitters
