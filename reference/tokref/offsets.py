"""The pipeline once more, with spans: where in the input each segment, piece and token came from.

A token that holds part of a character gets the whole of it, so spans can repeat and overlap. Here
each byte is a token. In a rank file, a token's span is just its own bytes:

>>> from tokref import Tokenizer, bytelevel
>>> vocab = {char: byte for byte, char in enumerate(bytelevel.ALPHABET)}
>>> listed = MergeListBPE(vocab=vocab, merges={}, byte_level=True)
>>> Tokenizer(authority="tokenizers", model=listed).encode_offsets("aé")
[(97, 0, 1), (195, 1, 3), (169, 1, 3)]
>>> Tokenizer(authority="tiktoken", model=RankBPE(vocab=vocab)).encode_offsets("aé")
[(97, 0, 1), (195, 1, 2), (169, 2, 3)]
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

from tokref import spans
from tokref.added import AddedToken, Scanner
from tokref.errors import Unsupported
from tokref.models import Model, byte_tokens
from tokref.models.bpe import MergeListBPE, RankBPE
from tokref.models.unigram import Unigram
from tokref.models.wordpiece import WordPiece
from tokref.normalize import Normalizer, SpellBytes
from tokref.spans import Span, Spanned, widths
from tokref.split import Splitter

if TYPE_CHECKING:
    from tokref.tokenizer import Tokenizer


class Stretch(NamedTuple):
    """A segment or a piece. It is an added token, or else text for the later stages."""

    text: Spanned
    token: AddedToken | None


class Token(NamedTuple):
    id: int
    spelling: str  # as the post-processor sees it when it trims the span
    span: Span  # in the input; or, from `extents`, in the bytes of the piece as the model spells it


@dataclass(frozen=True)
class Tracker:
    def tokens(self, tokenizer: "Tokenizer", text: str, special: bool) -> list[Token]:
        segments = self.segments(tokenizer, self.raw_segments(tokenizer, text, special), special)
        return self.merge(tokenizer, self.pieces(tokenizer, segments))

    # The stages.

    def raw_segments(self, tokenizer: "Tokenizer", text: str, special: bool) -> list[Stretch]:
        return self.cut(tokenizer.scanners[0], Spanned.of(text), special)

    def segments(self, tokenizer: "Tokenizer", raw: list[Stretch], special: bool) -> list[Stretch]:
        segments = []
        for text, token in raw:
            if token:
                segments.append(Stretch(text, token))
                continue
            for stage in tokenizer.normalizers:
                text = self.normalize(stage, text)
            segments += self.cut(tokenizer.scanners[1], text, special)
        return segments

    def pieces(self, tokenizer: "Tokenizer", segments: list[Stretch]) -> list[Stretch]:
        pieces = segments
        for stage in tokenizer.splitters:
            coarse, pieces = pieces, []
            for text, token in coarse:
                pieces += (
                    Stretch(p, token) for p in ([text] if token else self.split(stage, text))
                )
        return pieces

    def merge(self, tokenizer: "Tokenizer", pieces: list[Stretch]) -> list[Token]:
        tokens = []
        for piece, added in pieces:
            if added:
                tokens.append(Token(added.id, piece.text, self.added_span(added, piece)))
                continue
            origins = self.byte_origins(tokenizer.model, piece)
            for token_id, spelling, extent in extents(tokenizer, piece.text):
                tokens.append(Token(token_id, spelling, self.cover(origins, *extent)))
        return tokens

    # Their steps.

    def cut(self, scanner: Scanner, text: Spanned, special: bool) -> list[Stretch]:
        found = scanner.cut(text.text, special)
        return [Stretch(text.part(at, at + len(part)), token) for at, part, token in found]

    def normalize(self, stage: Normalizer, text: Spanned) -> Spanned:
        return spans.normalized(stage, text)

    def split(self, stage: Splitter, text: Spanned) -> list[Spanned]:
        return spans.pieces(stage, text)

    def added_span(self, token: AddedToken, found: Spanned) -> Span:
        """It includes the white space that the token swallowed."""
        return found.span

    def byte_origins(self, model: Model, piece: Spanned) -> list[Span]:
        """The span of each UTF-8 byte of the piece as the model spells it."""
        origins = piece.repeated(widths(piece.text))
        if not self.rounds(model):
            origins = list(pairwise(range(piece.span[0], piece.span[0] + len(origins) + 1)))
        if not model.byte_level:
            return origins
        spelled = Spanned(SpellBytes().normalize(piece.text), origins)
        return spelled.repeated(widths(spelled.text))

    def rounds(self, model: Model) -> bool:
        """Whether a token that holds part of a character gets the span of all of it."""
        return not isinstance(model, RankBPE)

    def cover(self, origins: list[Span], start: int, stop: int) -> Span:
        """The span of these bytes of a piece, from the first one to the last."""
        last = len(origins) - 1
        return origins[min(start, last)][0], origins[min(stop - 1, last)][1]


def check_defined(tokenizer: "Tokenizer") -> None:
    """Refuse where the vocabulary's library does not give the spans that `Tracker` does."""
    model = tokenizer.model
    if tokenizer.authority == "sentencepiece":
        raise Unsupported(
            "SentencePiece has its own rules for offsets. Use the model's tokenizer.json."
        )
    if isinstance(model, MergeListBPE) and model.byte_fallback and (model.prefix or model.suffix):
        raise Unsupported("tokenizers loses count of offsets where word marks fall back to bytes.")


def extents(tokenizer: "Tokenizer", piece: str) -> list[Token]:
    """The piece's tokens, each with the bytes that it takes up of the piece as it is spelled."""
    model, ids = tokenizer.model, tokenizer.merge([piece])
    tokens = [tokenizer.model_spelling(token_id) for token_id in ids]
    spelled = SpellBytes().normalize(piece) if model.byte_level else piece
    sizes: Iterable[int]
    if "".join(tokens) == spelled:
        sizes = map(_size, tokens)
    elif isinstance(model, Unigram):
        return list(_unigram_extents(model, piece))
    elif isinstance(model, MergeListBPE):
        sizes = _merged_sizes(model, tokens, _symbol_sizes(model, spelled))
    elif isinstance(model, WordPiece):
        later = [_size(token.removeprefix(model.prefix)) for token in tokens[1:]]
        sizes = [_size(piece) - sum(later), *later]
    else:
        sizes = _found_sizes([tokenizer.token_bytes(token_id) for token_id in ids], piece.encode())
    return list(map(Token, ids, tokens, pairwise(accumulate(sizes, initial=0))))


def _size(text: str) -> int:
    return len(text.encode())


def _unigram_extents(model: Unigram, piece: str) -> Iterator[Token]:
    """Each of the byte tokens that stand in for a run of unknown characters gets the whole run."""
    start = 0
    for text in model.tokens(piece):
        ids, stop = model.ids(text), start + _size(text)
        as_bytes = text not in model.scores and ids == [*map(model.vocab.get, byte_tokens(text))]
        for token_id, spelling in zip(ids, byte_tokens(text) if as_bytes else [text], strict=False):
            yield Token(token_id, spelling, (start, stop))
        start = stop


def _symbol_sizes(model: MergeListBPE, spelled: str) -> Iterator[tuple[str, int]]:
    """The symbols that merging starts from, as in `stand_ins`, each with its size.

    A character that is dropped has none, so the spans of the piece's later tokens are too early.
    """
    pending = 0  # the size of an unknown token that is yet to come
    for at, char in enumerate(spelled):
        symbol = model.prefix * (at > 0) + char + model.suffix * (at == len(spelled) - 1)
        known, as_bytes = symbol in model.vocab, byte_tokens(symbol)
        if not known and model.byte_fallback and all(byte in model.vocab for byte in as_bytes):
            yield from ((byte, 1) for byte in as_bytes)
            continue
        if pending and model.unknown is not None and (known or not model.fuse_unknown):
            yield model.unknown, pending
            pending = 0
        if known:
            yield symbol, _size(char)
        elif model.unknown is not None:
            pending += _size(char)
    if pending and model.unknown is not None:
        yield model.unknown, pending


def _merged_sizes(
    model: MergeListBPE, tokens: list[str], symbols: Iterator[tuple[str, int]]
) -> Iterator[int]:
    for token in tokens:
        formed, size = next(symbols, (token, 0))
        while len(formed) < len(token) and (following := next(symbols, None)):
            formed, size = model.join(formed, following[0]), size + following[1]
        yield size


def _found_sizes(tokens: list[bytes], piece: bytes) -> Iterator[int]:
    """A token that the piece does not spell is the unknown one, and reaches to the next token."""
    at = 0
    for token, following in pairwise([*tokens, b""]):
        if piece.startswith(token, at):
            stop = at + len(token)
        else:
            stop = max(at, piece.find(following, at + 1)) if following else len(piece)
        yield stop - at
        at = stop
