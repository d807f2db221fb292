"""SentencePiece's .model file: a protocol buffer, of which BPE and Unigram need a dozen fields.

The file holds pieces with their scores and types. Only a vocabulary that came from SentencePiece
can be exported to it: one from a `.model` file, from llama2.c's file, or from a GGUF file of the
model `llama` or `t5`.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from typing import Any, NamedTuple

from tokref import decode, normalize
from tokref.added import AddedToken
from tokref.character_map import CharacterMap, MapLongest
from tokref.errors import Unsupported, VocabularyError
from tokref.fast import Tokenizer
from tokref.formats import sentencepiece_proto as proto
from tokref.models.bpe import ScoreBPE
from tokref.models.unigram import Unigram, single
from tokref.normalize import SPACE_MARK

# The file has no magic number, but it opens with its first piece: two tags with their lengths, the
# piece's text, and the tag of its score.
MAGIC = rb"\n[\x03-\x7f]\n[\x01-\x7f].{1,127}?\x15"
BOS, EOS = "<s>", "</s>"  # unless the file names other pieces
REBASE_BEYOND = 100_000.0  # as in sentencepiece 0.2.3. Version 0.2.1 never rebases its sums.
USER_DEFINED_SCORE = 0.1  # Unigram gives such a piece this for each byte after its first
NFC = normalize.NormalForm("NFC")  # a GGUF file can put it before the steps of a model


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
    if trainer.model_type not in (proto.BPE, proto.UNIGRAM):
        raise Unsupported("the reference has no word or character model")
    if model.denormalizer_spec.precompiled_charsmap:
        raise Unsupported("the reference has no character map for decoding")
    if trainer.treat_whitespace_as_suffix or not spec.escape_whitespaces:
        raise Unsupported("the reference writes a space only as a mark before the word")
    if trainer.byte_fallback != any(piece.kind is Kind.BYTE for piece in pieces):
        raise VocabularyError(
            "its byte pieces and its byte_fallback setting contradict each other."
        )
    return assemble(
        pieces,
        spec.add_dummy_prefix,
        spec.remove_extra_whitespaces,
        unigram=trainer.model_type == proto.UNIGRAM,
        character_map=spec.precompiled_charsmap,
        bos=trainer.bos_piece.decode(errors="replace") or BOS,
        eos=trainer.eos_piece.decode(errors="replace") or EOS,
    )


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


def assemble(
    pieces: list[Piece],
    dummy_prefix: bool,
    squeeze: bool,
    *,
    unigram: bool = False,
    character_map: bytes = b"",
    bos: str = BOS,
    eos: str = EOS,
) -> Tokenizer:
    """The file does not say what wraps a text. BPE models take BOS, and Unigram models EOS too."""
    vocab = {piece.text: token_id for token_id, piece in enumerate(pieces)}
    if len(vocab) < len(pieces) or "" in vocab or any(math.isnan(p.score) for p in pieces):
        raise VocabularyError("a piece is empty, is listed twice, or has no score.")
    byte_pieces = _of(pieces, Kind.BYTE)
    if len(_of(pieces, Kind.UNKNOWN)) != 1 or len(byte_pieces) not in (0, 256):
        raise VocabularyError("it needs one unknown piece, and all 256 byte pieces or none.")
    if not byte_pieces.keys() <= {f"<0x{byte:02X}>" for byte in range(256)}:
        raise VocabularyError("a byte piece is misspelled. Download the file again.")
    _check_followable(pieces, squeeze)
    controls = {text: vocab[text] for text in _of(pieces, Kind.CONTROL)}
    before, after = ((controls[text],) if text in controls else () for text in (bos, eos))
    reserved = _of(pieces, Kind.UNKNOWN, Kind.CONTROL)
    return Tokenizer(
        authority="sentencepiece",
        added=tuple(AddedToken(text, vocab[text]) for text in reserved),
        normalizers=tuple(_normalizers(pieces, dummy_prefix, squeeze, character_map)),
        model=_unigram(pieces, vocab) if unigram else _bpe(pieces, vocab),
        wrapper=(before, after if unigram else ()),
        eos=controls.get(eos),
        decoders=tuple(_decoders(dummy_prefix, squeeze, bool(byte_pieces))),
    )


def _of(pieces: list[Piece], *kinds: Kind) -> dict[str, float]:
    """The pieces of these kinds, with their scores."""
    return {text: score for text, score, kind in pieces if kind in kinds}


def _normalizers(
    pieces: list[Piece], dummy_prefix: bool, squeeze: bool, character_map: bytes
) -> Iterator[normalize.Normalizer]:
    if character_map:
        table = CharacterMap(character_map)
        if squeeze and any("  " in new for new in table.replacements):
            raise Unsupported("the character map writes spaces that would be squeezed")
        yield MapLongest(table, frozenset(_of(pieces, Kind.USER_DEFINED)))
    if squeeze:
        yield normalize.SqueezeSpaces()
    if dummy_prefix:
        yield normalize.Prepend(SPACE_MARK, to_empty=bool(character_map) and not squeeze)
    yield normalize.Replace(" ", SPACE_MARK)


def _decoders(dummy_prefix: bool, squeeze: bool, byte_fallback: bool) -> Iterator[decode.Decoder]:
    if dummy_prefix or squeeze:
        yield decode.DropDummyPrefix(SPACE_MARK, repeat=squeeze)
    yield decode.ReplaceInTokens(normalize.Replace(SPACE_MARK, " "))
    if byte_fallback:
        yield decode.ByteFallback(spoils_run=False)


def _bpe(pieces: list[Piece], vocab: dict[str, int]) -> ScoreBPE:
    def is_symbol(text: str) -> bool:
        return len(text) == 1 or text in vocab

    for text in _of(pieces, Kind.UNUSED):
        halves = ((text[:n], text[n:]) for n in range(1, len(text)))
        if len(text) == 1 or any(is_symbol(left) and is_symbol(right) for left, right in halves):
            raise Unsupported(f"the unused piece {text!r} could be formed by merging")
    for text in _of(pieces, Kind.CONTROL, Kind.UNKNOWN):
        if len(text) == 1:
            raise Unsupported(f"the reserved piece {text!r} is a single character")
    (unknown,) = _of(pieces, Kind.UNKNOWN)
    return ScoreBPE(
        vocab=vocab,
        scores=_of(pieces, Kind.NORMAL, Kind.USER_DEFINED),
        user_defined=frozenset(_of(pieces, Kind.USER_DEFINED)),
        byte_fallback=bool(_of(pieces, Kind.BYTE)),
        unknown=unknown,
    )


def _unigram(pieces: list[Piece], vocab: dict[str, int]) -> Unigram:
    normal, user_defined = _of(pieces, Kind.NORMAL), _of(pieces, Kind.USER_DEFINED)
    if any(math.isinf(single(piece.score)) for piece in pieces):
        raise VocabularyError("a piece's score is out of range. Download the file again.")
    if not normal or min(normal.values()) > 0:
        # Unknown characters could then outscore a token that spells them.
        raise Unsupported("its scores are not logarithms of probabilities")
    bonuses = {text: USER_DEFINED_SCORE * (len(text.encode()) - 1) for text in user_defined}
    (unknown,) = _of(pieces, Kind.UNKNOWN)
    return Unigram(
        vocab=vocab,
        scores={text: single(score) for text, score in (normal | bonuses).items()},
        user_defined=frozenset(user_defined),
        unknown=unknown,
        lowest_score=single(min(normal.values())),
        byte_fallback=bool(_of(pieces, Kind.BYTE)),
        single_precision=True,
        rebase_beyond=REBASE_BEYOND,
    )


def _check_followable(pieces: list[Piece], squeeze: bool) -> None:
    has_bytes = any(piece.kind is Kind.BYTE for piece in pieces)
    for text, _, kind in pieces:
        if kind is Kind.USER_DEFINED and squeeze and " " in text:
            raise Unsupported("a user-defined symbol holds spaces that would be squeezed")
        if has_bytes and kind is not Kind.BYTE and decode.BYTE_TOKEN.fullmatch(text):
            raise Unsupported(f"the piece {text!r} is spelled like a byte, but is not one")


def disassemble(tokenizer: Tokenizer) -> tuple[list[Piece], bool, bool]:
    """The first three arguments from which `assemble` builds this tokenizer."""
    model = tokenizer.model
    if isinstance(model, Unigram) and not model.single_precision:
        raise VocabularyError(
            "tokenizers and SentencePiece round Unigram's sums in different ways, so the IDs would "
            "change. Start from the model's .model file."
        )
    if not isinstance(model, ScoreBPE | Unigram):
        raise VocabularyError(
            "Only a vocabulary with scores can be written as a SentencePiece model. "
            "Start from the model's .model file."
        )
    kinds = dict.fromkeys(model.scores, Kind.NORMAL)
    kinds |= dict.fromkeys(model.user_defined, Kind.USER_DEFINED)
    kinds |= {token.content: Kind.CONTROL for token in tokenizer.added}
    kinds |= {} if model.unknown is None else {model.unknown: Kind.UNKNOWN}
    pieces = []
    for text in sorted(model.vocab, key=model.vocab.__getitem__):
        other = Kind.BYTE if decode.BYTE_TOKEN.fullmatch(text) else Kind.UNUSED
        pieces.append(Piece(text, model.scores.get(text, 0.0), kinds.get(text, other)))
    dummy_prefix = any(isinstance(stage, normalize.Prepend) for stage in tokenizer.normalizers)
    return pieces, dummy_prefix, normalize.SqueezeSpaces() in tokenizer.normalizers


def character_map_of(tokenizer: Tokenizer) -> bytes:
    """The map that this tokenizer applies as SentencePiece does, or no bytes."""
    return next((s.table.data for s in tokenizer.normalizers if isinstance(s, MapLongest)), b"")


def without_nfc(tokenizer: Tokenizer) -> Tokenizer:
    """What is left for the library to do once the caller has applied NFC."""
    if NFC not in tokenizer.normalizers:
        return tokenizer
    return replace(tokenizer, normalizers=tuple(s for s in tokenizer.normalizers if s != NFC))


def write(tokenizer: Tokenizer, tokens_only: bool = False) -> dict[str, bytes]:
    pieces, dummy_prefix, squeeze = disassemble(tokenizer)
    if NFC in tokenizer.normalizers:
        raise VocabularyError("It applies NFC first, which a .model file cannot say. Use GGUF.")
    before, after = tokenizer.wrapper
    ends = {"bos_piece": next(iter(before), None), "eos_piece": next(iter(after), tokenizer.eos)}
    character_map = character_map_of(tokenizer)
    data = proto.serialize(
        pieces=[{"piece": p.text.encode(), "score": p.score, "type": p.kind} for p in pieces],
        trainer_spec={
            "model_type": proto.UNIGRAM if isinstance(tokenizer.model, Unigram) else proto.BPE,
            "byte_fallback": any(piece.kind is Kind.BYTE for piece in pieces),
            # The usual names are left out, so that a vocabulary's hash does not depend on them.
            **{
                field: pieces[n].text.encode()
                for (field, n), usual in zip(ends.items(), (BOS, EOS), strict=True)
                if n is not None and pieces[n].text != usual
            },
        },
        normalizer_spec={
            "name": b"user_defined" if character_map else b"identity",  # some readers go by it
            "precompiled_charsmap": character_map or None,
            "add_dummy_prefix": dummy_prefix,
            "remove_extra_whitespaces": squeeze,
        },
    )
    return {"tokenizer.model": data}
