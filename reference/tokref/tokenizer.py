"""A tokenizer: a frozen description of five stages, and the pipeline that runs them.

>>> from tokref.models.bpe import RankBPE
>>> model = RankBPE(vocab={"a": 0, "b": 1, "ab": 2})
>>> tokenizer = Tokenizer(
...     authority="tiktoken", added=(AddedToken("<s>", 3),), model=model, wrapper=((3,), ())
... )
>>> tokenizer.encode_wrapped("aba<s>b")
[3, 2, 0, 3, 1]
>>> tokenizer.decode_text([2, 0, 3, 1])
'aba<s>b'

To vary a stage, give `dataclasses.replace` another value for it, or override a public method.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, repeat
from typing import Any, Literal

from tokref import bytelevel, decode
from tokref.added import AddedToken, Scanner, Segment
from tokref.errors import VocabularyError
from tokref.fast import Encode, encoder
from tokref.fast_text import quick_normalizer, quick_splitters
from tokref.models import Model
from tokref.normalize import Normalizer
from tokref.offsets import Tracker, check_defined
from tokref.postprocess import BARE_PAIR, PostProcessor
from tokref.spellings import ADDED_SPELLING, spellings_of
from tokref.split import Splitter
from tokref.trace import Trace, trace_of
from tokref.unicode import check_version
from tokref.versions import at_version

Authority = Literal["tiktoken", "tokenizers", "sentencepiece"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tokenizer:
    """The operations of the port protocol and `trace` are public. The rest is internal."""

    authority: Authority  # the library whose answers this follows
    added: tuple[AddedToken, ...] = ()
    normalizers: tuple[Normalizer, ...] = ()
    splitters: tuple[Splitter, ...] = ()
    model: Model
    wrapper: tuple[tuple[int, ...], tuple[int, ...]] = ((), ())  # IDs before and after
    eos: int | None = None  # what a SentencePiece file calls EOS, whether or not it wraps a text
    post_processor: PostProcessor = field(default_factory=PostProcessor)  # pairs, limits, trims
    tracker: Tracker = field(default_factory=Tracker)  # follows spans through the stages
    first_by_span: bool = False  # only a piece's span can say whether it begins the input
    decoders: tuple[decode.Decoder, ...] = (decode.ByteLevel(),)
    # The components of tokenizer.json that the stages were read from, kept for writing it again.
    declared: Mapping[str, Any] = field(default_factory=dict)
    fast: bool = True  # False runs each stage as it is written, without fast.py

    # The pipeline.

    def ids(self, text: str, special: bool) -> list[int]:
        """Stages 1 to 4. `special` says whether special tokens are recognised."""
        if self.first_by_span:
            return [token.id for token in self.tracker.tokens(self, text, special)]
        ids: list[int] = []
        for segment in self.segments(text, special):
            if segment.token:
                ids.append(segment.token.id)
            else:
                ids += self.merge(self.split(segment.text, segment.start == 0))
        return ids

    def segments(self, text: str, special: bool) -> list[Segment]:
        """Cut out the raw added tokens, normalize what is left, and cut out the normalized ones."""
        raw, normalized = self.scanners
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

    def normalize(self, text: str) -> str:
        for normalizer in self._normalizers:
            text = normalizer.normalize(text)
        return text

    def split(self, text: str, first: bool) -> list[str]:
        pieces = [text]
        for splitter in self._splitters:
            coarse, pieces = pieces, []
            for index, piece in enumerate(coarse):
                pieces += splitter.split(piece, first and index == 0)
        return pieces

    def merge(self, pieces: Iterable[str]) -> list[int]:
        ids: list[int] = []
        for piece_ids in map(self._encode_piece, pieces):
            ids += piece_ids
        return ids

    def wrap(self, ids: list[int]) -> list[int]:
        return [*self.wrapper[0], *ids, *self.wrapper[1]]

    def chunks(self, ids: Iterable[int], exact: bool) -> Iterable[str]:
        chunks: Iterable[str] = map(self.spelling, ids)
        for decoder in self.decoders:
            chunks = decoder.run(chunks, exact)
        return chunks

    # The operations.

    def encode(self, text: str) -> list[int]:
        """The spelling of a special token is ordinary text. No BOS or EOS."""
        return self.ids(text, special=False)

    def encode_special(self, text: str) -> list[int]:
        """Special tokens are recognised. No BOS or EOS."""
        return self.ids(text, special=True)

    def encode_wrapped(self, text: str) -> list[int]:
        """As `encode_special`, with the tokens that the post-processor adds."""
        return self.wrap(self.encode_special(text))

    def encode_offsets(self, text: str) -> list[tuple[int, int, int]]:
        """As `encode_special`, each ID with the start and the end of its span in UTF-8 bytes."""
        check_defined(self)
        tokens = self.post_processor.trimmed(text, self.tracker.tokens(self, text, special=True))
        # The IDs are those of the one pipeline, even in a variant that has more of them than spans.
        spans = chain((token.span for token in tokens), repeat((0, 0)))
        return [(n, *span) for n, span in zip(self.encode_special(text), spans, strict=False)]

    def encode_truncated(self, text: str, limit: int) -> list[int]:
        """As `encode_wrapped`, cut on the right to `limit` IDs. The wrapper counts, and is kept."""
        room = self.post_processor.room(limit, self.wrapper_size(pair=False), 1)
        return self.wrap(self.post_processor.cut(self.encode_special(text), room))

    def encode_pair(self, first: str, second: str, limit: int = 0) -> list[tuple[int, int]]:
        """The wrapped pair, each ID with its type ID, cut longest first. A limit of 0 is none."""
        texts = self.encode_special(first), self.encode_special(second)
        return self.pairing.join(*(self.pairing.cut_pair(*texts, limit) if limit else texts))

    def decode(self, ids: Iterable[int]) -> bytes:
        """The exact bytes, which need not be well-formed UTF-8."""
        return "".join(self.chunks(ids, exact=True)).encode(errors="surrogateescape")

    def decode_text(self, ids: Iterable[int]) -> str:
        """The text, with U+FFFD for what is ill-formed."""
        return "".join(self.chunks(ids, exact=False))

    def decode_plain(self, ids: Iterable[int]) -> str:
        """As `decode_text`, with special tokens left out before the decoders run."""
        return self.decode_text([token_id for token_id in ids if not self.is_special(token_id)])

    def decode_stream(self, ids: Iterable[int]) -> Iterator[str]:
        """Chunks of `decode_text`, each as soon as later IDs cannot change it."""
        return filter(None, self.chunks(ids, exact=False))

    def trace(self, text: str, special: bool = True) -> Trace:
        """What each stage makes of the text."""
        return trace_of(self, text, special)

    # What follows from the description.

    def scanner(self, normalized: bool) -> Scanner:
        tokens = [token for token in self.added if token.normalized == normalized]
        return Scanner({self.sought(token): token for token in tokens})

    def sought(self, token: AddedToken) -> str:
        """The text that is searched for to find an added token."""
        return self.normalize(token.content) if token.normalized else token.content

    def is_special(self, token_id: int) -> bool:
        """The library asks this of the token's text, which normalizing may have changed."""
        return self._added_texts.get(token_id) in self._special_texts

    @cached_property
    def pairing(self) -> PostProcessor:
        """The post-processor for pairs. Where nothing wraps a text, nothing wraps two."""
        unwrapped = self.post_processor.pair is None and not any(self.wrapper) and not self.declared
        return replace(self.post_processor, pair=BARE_PAIR) if unwrapped else self.post_processor

    def wrapper_size(self, pair: bool) -> int:
        """How many tokens are added to one text, or to two."""
        if pair:
            return sum(isinstance(slot.holds, int) for slot in self.pairing.pair or ())
        return sum(map(len, self.wrapper))

    def model_spelling(self, token_id: int) -> str:
        """The model's own token with this ID, even if an added token has the ID too."""
        if self.model.vocab.get(spelling := self.spellings.get(token_id, "")) == token_id:
            return spelling
        return next((token.content for token in self.added if token.id == token_id), spelling)

    def spelling(self, token_id: int) -> str:
        try:
            return self.spellings[token_id]
        except KeyError:
            raise VocabularyError(f"The vocabulary has no token with ID {token_id}.") from None

    @cached_property
    def spellings(self) -> dict[int, str]:
        """Each ID's token, as the decoders receive it."""
        spell = ADDED_SPELLING[self.authority]
        added = {token_id: spell(text) for token_id, text in self._added_texts.items()}
        return spellings_of(self.model.vocab, added)

    def token_bytes(self, token_id: int) -> bytes:
        """The normalized text that a token stands for."""
        spelling = self.spelling(token_id)
        if token_id in self._added_texts and self.model.vocab.get(spelling) != token_id:
            return self._added_texts[token_id].encode()
        if self.model.byte_level:
            return bytelevel.unspell(spelling)
        byte = decode.BYTE_TOKEN.fullmatch(spelling)
        return bytes([int(byte[1], 16)]) if byte else spelling.encode()

    def at_unicode(self, version: str) -> "Tokenizer":
        """The same tokenizer with its classes and normal forms from another Unicode version."""
        version = check_version(version)
        splitters = tuple(at_version(stage, version) for stage in self.splitters)
        normalizers = tuple(at_version(stage, version) for stage in self.normalizers)
        return replace(self, splitters=splitters, normalizers=normalizers)

    @cached_property
    def scanners(self) -> tuple[Scanner, Scanner]:
        """For the raw added tokens, and for the normalized ones."""
        return self.scanner(normalized=False), self.scanner(normalized=True)

    @cached_property
    def _added_texts(self) -> dict[int, str]:
        return {token.id: self.sought(token) for token in reversed(self.added)}

    @cached_property
    def _special_texts(self) -> frozenset[str]:
        return frozenset(token.content for token in self.added if token.special)

    @cached_property
    def _encode_piece(self) -> Encode:
        return encoder(self.model) if self.fast else self.model.encode

    @cached_property
    def _normalizers(self) -> tuple[Normalizer, ...]:
        return tuple(map(quick_normalizer, self.normalizers)) if self.fast else self.normalizers

    @cached_property
    def _splitters(self) -> tuple[Splitter, ...]:
        return quick_splitters(self.splitters) if self.fast else self.splitters
