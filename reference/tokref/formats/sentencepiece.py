"""SentencePiece's .model file: a protocol buffer, of which BPE needs a dozen fields."""

import math
from enum import IntEnum
from typing import Any, NamedTuple

from tokref import decode, normalize
from tokref.added import AddedToken
from tokref.errors import Unsupported, VocabularyError
from tokref.formats import sentencepiece_proto as proto
from tokref.models.bpe import ScoreBPE
from tokref.normalize import SPACE_MARK
from tokref.tokenizer import Tokenizer

# The file has no magic number, but it opens with its first piece: two tags with their lengths, the
# piece's text, and the tag of its score.
MAGIC = rb"\n[\x03-\x7f]\n[\x01-\x7f].{1,127}?\x15"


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
    model = proto.parse(data)
    pieces, trainer, spec = _pieces(model), model.trainer_spec, model.normalizer_spec
    if not (model.HasField("trainer_spec") and model.HasField("normalizer_spec")):
        raise VocabularyError(
            f"it ends after {len(pieces):,} pieces, with no settings. It is cut short."
        )
    if trainer.model_type != proto.BPE:
        raise Unsupported("the reference has no Unigram, word or character model")
    if spec.precompiled_charsmap or model.denormalizer_spec.precompiled_charsmap:
        raise Unsupported("the reference has no precompiled character map")
    if trainer.treat_whitespace_as_suffix or not spec.escape_whitespaces:
        raise Unsupported("the reference writes a space only as a mark before the word")
    if trainer.byte_fallback != any(piece.kind is Kind.BYTE for piece in pieces):
        raise VocabularyError(
            "its byte pieces and its byte_fallback setting contradict each other."
        )
    return assemble(pieces, spec.add_dummy_prefix, spec.remove_extra_whitespaces)


def is_unigram(data: bytes) -> bool:
    return bool(proto.parse(data).trainer_spec.model_type == proto.UNIGRAM)


def read_pieces(data: bytes) -> list[Piece]:
    return _pieces(proto.parse(data))


def _pieces(model: Any) -> list[Piece]:
    pieces = []
    for index, message in enumerate(model.pieces):
        try:
            pieces.append(Piece(message.piece.decode(), message.score, Kind(message.type)))
        except ValueError:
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
    data = proto.serialize(
        pieces=[{"piece": p.text.encode(), "score": p.score, "type": p.kind} for p in pieces],
        trainer_spec={
            "model_type": proto.BPE,
            "byte_fallback": any(piece.kind is Kind.BYTE for piece in pieces),
        },
        normalizer_spec={
            "name": b"identity",  # some readers go by the name
            "add_dummy_prefix": dummy_prefix,
            "remove_extra_whitespaces": squeeze,
        },
    )
    return {"tokenizer.model": data}
