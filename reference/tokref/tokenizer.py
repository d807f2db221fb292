"""The pipeline that runs the five stages of a description, and the operations built on it.

>>> from tokref.added import AddedToken
>>> from tokref.models.bpe import RankBPE
>>> model = RankBPE(vocab={"a": 0, "b": 1, "ab": 2})
>>> tokenizer = PlainTokenizer(
...     authority="tiktoken", added=(AddedToken("<s>", 3),), model=model, wrapper=((3,), ())
... )
>>> tokenizer.encode_wrapped("aba<s>b")
[3, 2, 0, 3, 1]
>>> tokenizer.decode_text([2, 0, 3, 1])
'aba<s>b'

Each stage takes a `str`. If that is a `Spanned`, which knows where in the input each character came
from, then so is what the stage gives back. Offsets therefore come from this same pipeline.

To vary a stage, give `dataclasses.replace` another value for it, or override a method.
"""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat

from tokref.added import Segment
from tokref.description import Description
from tokref.normalize import normalized
from tokref.offsets import check_defined, located
from tokref.postprocess import padded
from tokref.spans import Spanned, Token
from tokref.split import split_by
from tokref.trace import Trace, trace_of


class PlainTokenizer(Description):
    """The operations of the port protocol and `trace` are public. The rest is internal."""

    # The stages. `special` says whether special tokens are recognised.

    def segments(self, text: str, special: bool) -> list[Segment]:
        """Cut out the raw added tokens, normalize what is left, and cut out the normalized ones."""
        before, after = self.scanners
        outer = before.cut(text, special)
        if not self.normalizers and not after.tokens:
            return outer
        segments = []
        for segment in outer:
            if segment.token:
                segments.append(segment)
                continue
            for start, inner, token in after.cut(self.normalize(segment.text), special):
                segments.append(Segment(segment.start + start, inner, token))
        return segments

    def normalize(self, text: str) -> str:
        for normalizer in self.normalizers:
            text = normalized(normalizer, text)
        return text

    def split(self, text: str, first: bool) -> list[str]:
        pieces = [text]
        for splitter in self.splitters:
            coarse, pieces = pieces, []
            for index, piece in enumerate(coarse):
                pieces += split_by(splitter, piece, first and index == 0)
        return pieces

    def merge(self, pieces: Iterable[str]) -> list[int]:
        return [token_id for piece in pieces for token_id in self.model.encode(piece)]

    def wrap(self, ids: list[int]) -> list[int]:
        return [*self.wrapper[0], *ids, *self.wrapper[1]]

    def chunks(self, ids: Iterable[int], exact: bool) -> Iterable[str]:
        chunks: Iterable[str] = map(self.spelling, ids)
        for decoder in self.decoders:
            chunks = decoder.run(chunks, exact)
        return chunks

    def finished_text(self, ids: Iterable[int]) -> str:
        """What a stream has given for these IDs while it waits for more."""
        return codecs.getincrementaldecoder("utf-8")("replace").decode(self.decode(ids))

    # The pipeline.

    def pieces(self, text: str, special: bool) -> Iterator[tuple[Segment, list[str]]]:
        """Stages 1 to 3: each segment with its pieces. An added token is its own one piece."""
        for segment in self.segments(text, special):
            start, part, added = segment
            yield segment, [part] if added else self.split(part, start == 0)

    def ids(self, text: str, special: bool) -> list[int]:
        """Stages 1 to 4."""
        text = Spanned.of(text) if self.first_by_span else text
        ids: list[int] = []
        for segment, pieces in self.pieces(text, special):
            ids += [segment.token.id] if segment.token else self.merge(pieces)
        return ids

    def tokens(self, text: str, special: bool) -> list[Token]:
        """As `ids`, but each with its span."""
        tokens: list[Token] = []
        for (_, _, added), pieces in self.pieces(Spanned.of(text), special):
            for piece in map(Spanned.of, pieces):
                tokens += [Token(added.id, piece.text, piece.span)] if added else self.locate(piece)
        return tokens

    def locate(self, piece: Spanned) -> list[Token]:
        return located(self, piece, self.merge([piece.text]))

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
        tokens = self.post_processor.trimmed(text, self.tokens(text, special=True))
        # A variant may change its IDs after the pipeline, and those are the ones to give.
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

    def encode_batch(self, texts: Sequence[str], side: str) -> list[list[tuple[int, int]]]:
        """Each text wrapped, and padded on the "left" or the "right" to the longest."""
        return padded([self.encode_wrapped(text) for text in texts], side)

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

    def decode_after(self, prompt: Sequence[int], ids: Sequence[int]) -> str:
        """What a stream gives after a prompt. A character counts for the ID that finishes it."""
        return "".join(self.decode_stream([*prompt, *ids]))[len(self.finished_text(prompt)) :]

    def trace(self, text: str, special: bool = True) -> Trace:
        """What each stage makes of the text."""
        spanned = Spanned.of(text)
        raw = self.scanners[0].cut(spanned, special)
        return trace_of(self, raw, [*self.pieces(spanned, special)], self.tokens(text, special))
