"""The "model" of a tokenizer.json: BPE, WordPiece or Unigram."""

import math
from decimal import Decimal
from typing import Annotated, Any

from msgspec import Meta, Struct

from tokref.errors import Unsupported, VocabularyError
from tokref.formats import json_numbers
from tokref.formats.files import check_ids, shaped
from tokref.formats.vocab_merges import merge_table
from tokref.models import Model
from tokref.models.bpe import MergeListBPE
from tokref.models.unigram import Unigram
from tokref.models.wordpiece import WordPiece

_Count = Annotated[int, Meta(ge=0)]


class _BPE(Struct):
    vocab: dict[str, int]
    merges: list[str | tuple[str, str]]
    dropout: float | None = None
    unk_token: str | None = None
    continuing_subword_prefix: str | None = None
    end_of_word_suffix: str | None = None
    fuse_unk: bool | None = None
    byte_fallback: bool | None = None
    ignore_merges: bool | None = None


class _WordPiece(Struct):
    vocab: dict[str, int]
    unk_token: str
    continuing_subword_prefix: str
    max_input_chars_per_word: _Count


class _Unigram(Struct):
    vocab: list[tuple[str, Decimal]]
    unk_id: _Count | None = None
    byte_fallback: bool = False


def read(fields: dict[str, Any], byte_level: bool) -> Model:
    """With `byte_level`, a BPE model spells each piece as bytes itself."""
    match kind := kind_of(fields):
        case "BPE":
            return _read_bpe(shaped(fields, _BPE, "the model"), byte_level)
        case "WordPiece":
            return _read_wordpiece(shaped(fields, _WordPiece, "the model"))
        case "Unigram":
            return _read_unigram(shaped(fields, _Unigram, "the model"))
    raise Unsupported(f"the reference has no {kind} model")


def kind_of(fields: dict[str, Any]) -> str:
    """Older files do not name their model."""
    if kind := fields.get("type"):
        return str(kind)
    if "merges" in fields:
        return "BPE"
    if isinstance(fields.get("vocab"), list):
        return "Unigram"
    return "WordPiece" if fields.keys() >= set(_WordPiece.__struct_fields__) else "WordLevel"


def _read_bpe(model: _BPE, byte_level: bool) -> MergeListBPE:
    if model.dropout:
        raise VocabularyError(
            "its BPE dropout is not deterministic, so there is no right answer. "
            'Set "dropout" to null.'
        )
    check_ids(model.vocab)
    prefix = model.continuing_subword_prefix or ""
    return MergeListBPE(
        vocab=model.vocab,
        merges=merge_table(model.merges, model.vocab, prefix),
        byte_level=byte_level,
        whole_piece=bool(model.ignore_merges),
        prefix=prefix,
        suffix=model.end_of_word_suffix or "",
        byte_fallback=bool(model.byte_fallback),
        unknown=model.unk_token,
        fuse_unknown=bool(model.fuse_unk),
    )


def _read_wordpiece(model: _WordPiece) -> WordPiece:
    check_ids(model.vocab)
    return WordPiece(
        vocab=model.vocab,
        unknown=model.unk_token,
        prefix=model.continuing_subword_prefix,
        max_chars=model.max_input_chars_per_word,
    )


def _read_unigram(model: _Unigram) -> Unigram:
    """Tokens have no kinds here, so text can match any of them, the unknown one included."""
    vocab = {token: token_id for token_id, (token, _) in enumerate(model.vocab)}
    scores = {token: json_numbers.read(score) for token, score in model.vocab}
    check_ids(vocab)
    if model.unk_id is not None and model.unk_id >= len(model.vocab):
        raise VocabularyError(f"its unk_id, {model.unk_id}, names no token. Repair the file.")
    if not all(map(math.isfinite, scores.values())):
        raise VocabularyError("it has a score that is out of range. Correct it.")
    if len(vocab) < len(model.vocab):
        twice = next(token for n, (token, _) in enumerate(model.vocab) if vocab[token] != n)
        raise Unsupported(f"the Unigram token {twice[:60]!r} is listed twice")
    return Unigram(
        vocab=vocab,
        scores=scores,
        unknown=None if model.unk_id is None else model.vocab[model.unk_id][0],
        lowest_score=min(scores.values()),
        byte_fallback=model.byte_fallback,
    )


def write(model: Model) -> dict[str, Any]:
    """The model's fields, with scores as decimals. A BPE model must be a merge list."""
    vocab = dict(sorted(model.vocab.items(), key=lambda item: item[1]))
    match model:
        case MergeListBPE():
            pairs = sorted(model.merges, key=model.merges.__getitem__)
            spaced = any(" " in left + right for left, right in pairs)
            return {
                "type": "BPE",
                "dropout": None,
                "unk_token": model.unknown,
                "continuing_subword_prefix": model.prefix or None,
                "end_of_word_suffix": model.suffix or None,
                "fuse_unk": model.fuse_unknown,
                "byte_fallback": model.byte_fallback,
                "ignore_merges": model.whole_piece,
                "vocab": vocab,
                "merges": pairs if spaced else [" ".join(pair) for pair in pairs],
            }
        case WordPiece():
            return {
                "type": "WordPiece",
                "unk_token": model.unknown,
                "continuing_subword_prefix": model.prefix,
                "max_input_chars_per_word": model.max_chars,
                "vocab": vocab,
            }
        case Unigram(single_precision=False):
            return {
                "type": "Unigram",
                "unk_id": None if model.unknown is None else vocab[model.unknown],
                "vocab": [(t, json_numbers.spell(model.scores[t])) for t in vocab],
                "byte_fallback": model.byte_fallback,
            }
    raise VocabularyError(
        "SentencePiece and tokenizers round Unigram's sums in different ways, so the IDs would "
        "change. Use the tokenizer.json that came with the model."
    )
