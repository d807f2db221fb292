"""SentencePiece's .model file: a protocol buffer, of which BPE needs a dozen fields."""

import math
import struct
from collections import defaultdict
from enum import IntEnum
from typing import Any, NamedTuple

from tokref import decode, normalize
from tokref.added import AddedToken
from tokref.errors import Unsupported, VocabularyError
from tokref.models.bpe import ScoreBPE
from tokref.normalize import SPACE_MARK
from tokref.tokenizer import Tokenizer

# Field numbers in sentencepiece_model.proto.
PIECES, TRAINER, NORMALIZER, DENORMALIZER = 1, 2, 3, 5
TEXT, SCORE, KIND = 1, 2, 3
MODEL_TYPE, SUFFIX_SPACES, BYTE_FALLBACK = 3, 24, 35
NAME, CHARACTER_MAP, DUMMY_PREFIX, SQUEEZE, ESCAPE_SPACES = 1, 2, 3, 4, 5
UNIGRAM, BPE = 1, 2


class Kind(IntEnum):
    """GGUF numbers its token types in the same way."""

    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


class Piece(NamedTuple):
    text: str
    score: float
    kind: Kind


def read(data: bytes) -> Tokenizer:
    pieces = read_pieces(data)
    model = _fields(data)
    if not model[TRAINER] or not model[NORMALIZER]:
        raise VocabularyError(
            f"it ends after {len(pieces):,} pieces, with no settings. It is cut short."
        )
    try:
        trainer, spec = _last(model[TRAINER][-1]), _last(model[NORMALIZER][-1])
        denormalizer = _last(model[DENORMALIZER][-1]) if model[DENORMALIZER] else {}
    except TypeError:
        raise VocabularyError("its settings are damaged. Download it again.") from None
    if trainer.get(MODEL_TYPE) != BPE:
        raise Unsupported("the reference has no Unigram, word or character model")
    if spec.get(CHARACTER_MAP) or denormalizer.get(CHARACTER_MAP):
        raise Unsupported("the reference has no precompiled character map")
    if trainer.get(SUFFIX_SPACES) or not spec.get(ESCAPE_SPACES, 1):
        raise Unsupported("the reference writes a space only as a mark before the word")
    if bool(trainer.get(BYTE_FALLBACK)) != any(piece.kind is Kind.BYTE for piece in pieces):
        raise VocabularyError(
            "its byte pieces and its byte_fallback setting contradict each other."
        )
    return assemble(pieces, bool(spec.get(DUMMY_PREFIX, 1)), bool(spec.get(SQUEEZE, 1)))


def is_unigram(data: bytes) -> bool:
    return all(_last(part).get(MODEL_TYPE, UNIGRAM) == UNIGRAM for part in _fields(data)[TRAINER])


def read_pieces(data: bytes) -> list[Piece]:
    pieces = []
    for index, message in enumerate(_fields(data)[PIECES]):
        try:
            fields = _last(message)
            (score,) = struct.unpack("<f", fields.get(SCORE, bytes(4)))
            pieces.append(Piece(fields[TEXT].decode(), score, Kind(fields.get(KIND, 1))))
        except (KeyError, ValueError, TypeError, AttributeError, struct.error):
            raise VocabularyError(f"piece {index} is damaged. Download the file again.") from None
    return pieces


def assemble(pieces: list[Piece], dummy_prefix: bool, squeeze: bool) -> Tokenizer:
    def of(*kinds: Kind) -> list[str]:
        return [piece.text for piece in pieces if piece.kind in kinds]

    vocab = {piece.text: token_id for token_id, piece in enumerate(pieces)}
    if len(vocab) < len(pieces) or "" in vocab or any(math.isnan(p.score) for p in pieces):
        raise VocabularyError("a piece is empty, is listed twice, or has no score.")
    if len(of(Kind.UNKNOWN)) != 1 or len(of(Kind.BYTE)) not in (0, 256):
        raise VocabularyError("it needs one unknown piece, and all 256 byte pieces or none.")
    if not set(of(Kind.BYTE)) <= {f"<0x{byte:02X}>" for byte in range(256)}:
        raise VocabularyError("a byte piece is misspelled. Download the file again.")
    _check_followable(pieces, squeeze)
    normalizers: list[normalize.Normalizer] = [normalize.SqueezeSpaces()] if squeeze else []
    decoders: list[decode.Decoder] = []
    if dummy_prefix:
        normalizers.append(normalize.Prepend(SPACE_MARK))
    if dummy_prefix or squeeze:
        decoders.append(decode.DropDummyPrefix(SPACE_MARK, repeat=squeeze))
    decoders.append(decode.ReplaceInTokens(normalize.Replace(SPACE_MARK, " ")))
    if of(Kind.BYTE):
        decoders.append(decode.ByteFallback(spoils_run=False))
    mergeable = (Kind.NORMAL, Kind.USER_DEFINED)
    return Tokenizer(
        authority="sentencepiece",
        added=tuple(AddedToken(text, vocab[text]) for text in of(Kind.UNKNOWN, Kind.CONTROL)),
        normalizers=(*normalizers, normalize.Replace(" ", SPACE_MARK)),
        model=ScoreBPE(
            vocab=vocab,
            scores={piece.text: piece.score for piece in pieces if piece.kind in mergeable},
            user_defined=frozenset(of(Kind.USER_DEFINED)),
            byte_fallback=bool(of(Kind.BYTE)),
            unknown=of(Kind.UNKNOWN)[0],
        ),
        wrapper=((vocab["<s>"],) if "<s>" in of(Kind.CONTROL) else (), ()),
        decoders=tuple(decoders),
    )


def _check_followable(pieces: list[Piece], squeeze: bool) -> None:
    texts = {piece.text for piece in pieces}
    has_bytes = any(piece.kind is Kind.BYTE for piece in pieces)

    def is_symbol(text: str) -> bool:
        return len(text) == 1 or text in texts

    for text, _, kind in pieces:
        if kind is Kind.UNUSED and (
            len(text) == 1
            or any(is_symbol(text[:n]) and is_symbol(text[n:]) for n in range(1, len(text)))
        ):
            raise Unsupported(f"the unused piece {text!r} could be formed by merging")
        if kind in (Kind.CONTROL, Kind.UNKNOWN) and len(text) == 1:
            raise Unsupported(f"the reserved piece {text!r} is a single character")
        if kind is Kind.USER_DEFINED and squeeze and " " in text:
            raise Unsupported("a user-defined symbol holds spaces that would be squeezed")
        if has_bytes and kind is not Kind.BYTE and decode.BYTE_TOKEN.fullmatch(text):
            raise Unsupported(f"the piece {text!r} is spelled like a byte, but is not one")


def disassemble(tokenizer: Tokenizer) -> tuple[list[Piece], bool, bool]:
    """The arguments from which `assemble` builds this tokenizer."""
    model = tokenizer.model
    if not isinstance(model, ScoreBPE):
        raise VocabularyError(
            "Only a vocabulary with scores can be written as a SentencePiece model. "
            "Start from the model's .model file."
        )
    kinds = dict.fromkeys(model.scores, Kind.NORMAL)
    kinds |= dict.fromkeys(model.user_defined, Kind.USER_DEFINED)
    kinds |= {token.content: Kind.CONTROL for token in tokenizer.added}
    kinds[model.unknown] = Kind.UNKNOWN
    pieces = []
    for text in sorted(model.vocab, key=model.vocab.__getitem__):
        other = Kind.BYTE if decode.BYTE_TOKEN.fullmatch(text) else Kind.UNUSED
        pieces.append(Piece(text, model.scores.get(text, 0.0), kinds.get(text, other)))
    dummy_prefix = normalize.Prepend(SPACE_MARK) in tokenizer.normalizers
    return pieces, dummy_prefix, normalize.SqueezeSpaces() in tokenizer.normalizers


def write(tokenizer: Tokenizer, tokens_only: bool = False) -> dict[str, bytes]:
    pieces, dummy_prefix, squeeze = disassemble(tokenizer)
    messages = [
        _field(TEXT, text.encode()) + _field(SCORE, score) + _field(KIND, kind)
        for text, score, kind in pieces
    ]
    byte_fallback = any(piece.kind is Kind.BYTE for piece in pieces)
    spaces = _field(DUMMY_PREFIX, dummy_prefix) + _field(SQUEEZE, squeeze)
    settings = [
        _field(TRAINER, _field(MODEL_TYPE, BPE) + _field(BYTE_FALLBACK, byte_fallback)),
        _field(NORMALIZER, _field(NAME, b"identity") + spaces),  # some readers go by the name
    ]
    return {"tokenizer.model": b"".join([*(_field(PIECES, m) for m in messages), *settings])}


# The wire format. The generated classes live in the `sentencepiece` package, which is an oracle.


def _fields(data: bytes) -> dict[int, list[Any]]:
    fields: dict[int, list[Any]] = defaultdict(list)
    at = 0

    def varint() -> int:
        nonlocal at
        value = 0
        for shift in range(0, 70, 7):
            value |= (data[at] & 0x7F) << shift
            at += 1
            if data[at - 1] < 0x80:
                return value
        raise IndexError

    while (start := at) < len(data):
        try:
            number, wire = divmod(varint(), 8)
            if wire == 0:
                fields[number].append(varint())
                continue
            size = varint() if wire == 2 else {1: 8, 5: 4}[wire]
            if at + size > len(data):
                raise IndexError
        except LookupError:
            raise VocabularyError(
                f"the field at byte {start:,} is damaged or cut short. Download the file again."
            ) from None
        fields[number].append(data[at : at + size])
        at += size
    return fields


def _last(message: bytes) -> dict[int, Any]:
    return {number: values[-1] for number, values in _fields(message).items()}


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _field(number: int, value: bytes | float | int) -> bytes:
    if isinstance(value, bytes):
        return _varint(number << 3 | 2) + _varint(len(value)) + value
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    return _varint(number << 3) + _varint(value)
