"""A tokenizer: a frozen description, run as a pipeline of stages that can each be replaced."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from tokref import bytelevel, decode
from tokref.added import AddedToken, Scanner, Segment
from tokref.errors import VocabularyError
from tokref.models.bpe import BPE
from tokref.normalize import NormalForm, Normalizer
from tokref.split import Split, Splitter
from tokref.unicode import check_version

Authority = Literal["tiktoken", "tokenizers", "sentencepiece"]


class Part(NamedTuple):
    offset: int  # in bytes, within all that its stage produced
    data: bytes
    id: int | None = None


class Trace(NamedTuple):
    """What each stage produced."""

    added_tokens: list[Part]
    normalize: list[Part]
    split: list[Part]
    merge: list[Part]
    wrap: list[Part]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tokenizer:
    """The six operations of the port protocol and `trace` are public. The rest is internal."""

    authority: Authority  # the library whose answers this follows
    added: tuple[AddedToken, ...] = ()
    normalizers: tuple[Normalizer, ...] = ()
    splitters: tuple[Splitter, ...] = ()
    model: BPE
    wrapper: tuple[tuple[int, ...], tuple[int, ...]] = ((), ())  # IDs before and after
    decoders: tuple[decode.Decoder, ...] = (decode.ByteLevel(),)
    # The components of tokenizer.json that the stages were read from, kept for writing it again.
    declared: Mapping[str, Any] = field(default_factory=dict)

    def encode(self, text: str) -> list[int]:
        """The spelling of a special token is ordinary text. No BOS or EOS."""
        return self.ids(text, special=False)

    def encode_special(self, text: str) -> list[int]:
        """Special tokens are recognised. No BOS or EOS."""
        return self.ids(text, special=True)

    def encode_wrapped(self, text: str) -> list[int]:
        """As `encode_special`, with the tokens that the post-processor adds."""
        return [*self.wrapper[0], *self.encode_special(text), *self.wrapper[1]]

    def decode(self, ids: Iterable[int]) -> bytes:
        """The exact bytes, which need not be well-formed UTF-8."""
        return "".join(self.chunks(ids, exact=True)).encode(errors="surrogateescape")

    def decode_text(self, ids: Iterable[int]) -> str:
        """The text, with U+FFFD for what is ill-formed."""
        return "".join(self.chunks(ids, exact=False))

    def decode_stream(self, ids: Iterable[int]) -> Iterator[str]:
        """Chunks of `decode_text`, each as soon as later IDs cannot change it."""
        return filter(None, self.chunks(ids, exact=False))

    def trace(self, text: str, special: bool = True) -> Trace:
        def pieces(segment: Segment) -> Iterable[tuple[bytes, int | None]]:
            if segment.token:
                return [(segment.text.encode(), segment.token.id)]
            return [(p.encode(), None) for p in self.split(segment.text, segment.start == 0)]

        def whole(segments: list[Segment]) -> list[Part]:
            return _placed((s.text.encode(), s.token.id if s.token else None) for s in segments)

        segments = self.segments(text, special)
        ids = self.ids(text, special)
        return Trace(
            added_tokens=whole(self.scanner(normalized=False).cut(text, special)),
            normalize=whole(segments),
            split=_placed(piece for segment in segments for piece in pieces(segment)),
            merge=_placed((self.token_bytes(n), n) for n in ids),
            wrap=_placed(
                (self.token_bytes(n), n) for n in (*self.wrapper[0], *ids, *self.wrapper[1])
            ),
        )

    # The pipeline.

    def ids(self, text: str, special: bool) -> list[int]:
        ids: list[int] = []
        for segment in self.segments(text, special):
            if segment.token:
                ids.append(segment.token.id)
            else:
                ids += self.model.encode_all(self.split(segment.text, segment.start == 0))
        return ids

    def segments(self, text: str, special: bool) -> list[Segment]:
        """Cut out the raw added tokens, normalize what is left, and cut out the normalized ones."""
        raw, normalized = self._scanners
        outer = raw.cut(text, special)
        if not self.normalizers and not normalized.tokens:
            return outer
        segments = []
        for segment in outer:
            if segment.token:
                segments.append(segment)
                continue
            for inner in normalized.cut(self.normalize(segment.text), special):
                segments.append(inner._replace(start=segment.start + inner.start))
        return segments

    def scanner(self, normalized: bool) -> Scanner:
        tokens = [token for token in self.added if token.normalized == normalized]
        return Scanner({self.sought(token): token for token in tokens})

    def sought(self, token: AddedToken) -> str:
        return self.normalize(token.content) if token.normalized else token.content

    def normalize(self, text: str) -> str:
        for normalizer in self.normalizers:
            text = normalizer.normalize(text)
        return text

    def split(self, text: str, first: bool) -> list[str]:
        pieces = [text]
        for splitter in self.splitters:
            coarse, pieces = pieces, []
            for index, piece in enumerate(coarse):
                pieces += splitter.split(piece, first and index == 0)
        return pieces

    def chunks(self, ids: Iterable[int], exact: bool) -> Iterable[str]:
        chunks: Iterable[str] = map(self.spelling, ids)
        for decoder in self.decoders:
            chunks = decoder.run(chunks, exact)
        return chunks

    def spelling(self, token_id: int) -> str:
        try:
            return self.spellings[token_id]
        except KeyError:
            raise VocabularyError(f"The vocabulary has no token with ID {token_id}.") from None

    @cached_property
    def spellings(self) -> dict[int, str]:
        """Each ID's token, as the decoders receive it."""
        spellings = {token_id: token for token, token_id in self.model.vocab.items()}
        for token in reversed(self.added):
            # Hugging Face hands an added token to the byte-level decoder as if it were a spelling.
            as_bytes = self.authority == "tiktoken"
            spellings[token.id] = (
                bytelevel.spell(token.content.encode()) if as_bytes else self.sought(token)
            )
        return spellings

    def token_bytes(self, token_id: int) -> bytes:
        """The normalized text that a token stands for."""
        spelling = self.spelling(token_id)
        if self.authority == "tokenizers" and self.model.vocab.get(spelling) != token_id:
            return spelling.encode()  # an added token, whatever the decoders make of it
        if self.model.byte_level:
            return bytelevel.unspell(spelling)
        byte = decode.BYTE_TOKEN.fullmatch(spelling)
        return bytes([int(byte[1], 16)]) if byte else spelling.encode()

    def at_unicode(self, version: str) -> "Tokenizer":
        """The same tokenizer with its classes and normal forms from another Unicode version."""
        version = check_version(version)
        splitters = tuple(
            replace(s, pattern=replace(s.pattern, unicode=version)) if isinstance(s, Split) else s
            for s in self.splitters
        )
        normalizers = tuple(
            replace(n, unicode=version) if isinstance(n, NormalForm) else n
            for n in self.normalizers
        )
        return replace(self, splitters=splitters, normalizers=normalizers)

    @cached_property
    def _scanners(self) -> tuple[Scanner, Scanner]:
        return self.scanner(normalized=False), self.scanner(normalized=True)


def _placed(parts: Iterable[tuple[bytes, int | None]]) -> list[Part]:
    placed = []
    offset = 0
    for data, token_id in parts:
        placed.append(Part(offset, data, token_id))
        offset += len(data)
    return placed
