"""The vocabulary in a GGUF file: llama.cpp's `tokenizer.ggml` keys, or fastGPT's tensors."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from tokref import bytelevel, decode
from tokref.added import AddedToken
from tokref.errors import Unsupported, VocabularyError
from tokref.formats import convert, equivalence, gguf_pipelines, sentencepiece, vocab_merges
from tokref.formats.gguf_container import Container, Value, opened, serialize
from tokref.formats.gguf_pipelines import Pipeline, refusal
from tokref.formats.sentencepiece import Kind, Piece
from tokref.models.bpe import MergeListBPE
from tokref.tokenizer import Tokenizer

KEY = "tokenizer.ggml."
TOKENS, TYPES, SCORES, MERGES = (KEY + key for key in ("tokens", "token_type", "scores", "merges"))
USUAL_NAMES = {
    "bos": ("<s>", "<|begin_of_text|>", "<|startoftext|>", "<bos>", "<|endoftext|>"),
    "eos": ("</s>", "<|end_of_text|>", "<eos>", "<|endoftext|>"),
}


def read(path: Path, pattern: str | None) -> Tokenizer:
    with opened(path) as file:
        match model := file.get(KEY + "model", str, ""):
            case "gpt2":
                return _read_byte_level(file, pattern)
            case "llama":
                return _read_scored(file, pattern)
            case "" if "decoder_txt" in file.tensors:
                return _read_fastgpt(file, pattern)
            case "" | "none" | "no_vocab":
                raise VocabularyError(
                    "it holds no vocabulary. Of a model in several files, name the first."
                )
        raise Unsupported(
            f"the reference has no {model[:60]!r} tokenizer for GGUF. "
            "Use the model's tokenizer.json."
        )


def _typed_tokens(file: Container) -> list[tuple[str, Kind]]:
    tokens = file.array(TOKENS, str)
    numbers = file.array(TYPES, int) if TYPES in file.fields else [Kind.NORMAL] * len(tokens)
    if len(numbers) != len(tokens):
        raise file.damaged(TYPES, f"has {len(numbers):,} items for {len(tokens):,} tokens")
    kinds = {kind.value: kind for kind in Kind}
    if strange := set(numbers).difference(kinds):
        raise file.damaged(TYPES, f"holds {min(strange)}, which is not a type of token")
    return [(token, kinds[number]) for token, number in zip(tokens, numbers, strict=True)]


def _numbered(file: Container, name: str, tokens: dict[int, str]) -> dict[str, int]:
    vocab: dict[str, int] = {}
    for token_id, token in tokens.items():
        if vocab.setdefault(token, token_id) != token_id:
            raise file.damaged(name, f"holds {token[:60]!r} as both {vocab[token]} and {token_id}")
    if not vocab:
        raise file.damaged(name, "holds no tokens")
    return vocab


def _merging(file: Container, name: str, vocab: dict[str, int], merges: list[str]) -> Tokenizer:
    try:
        return vocab_merges.assemble(vocab, merges)
    except VocabularyError as error:
        raise file.damaged(name, f"is wrong, for {str(error).rpartition('. ')[0]}") from None


def _read_byte_level(file: Container, pattern: str | None) -> Tokenizer:
    typed = list(enumerate(_typed_tokens(file)))
    # Converters fill the IDs that have no token with unused ones.
    vocab = _numbered(file, TOKENS, {n: text for n, (text, kind) in typed if kind != Kind.UNUSED})
    plain = _merging(file, MERGES, vocab, file.array(MERGES, str))
    pipeline, splitters = gguf_pipelines.named(file.get(KEY + "pre", str, ""), pattern)
    added = (_added(text, n, kind, pipeline) for n, (text, kind) in typed if kind != Kind.NORMAL)
    tokenizer = replace(
        plain,
        added=tuple(filter(None, added)) if TYPES in file.fields else plain.added,
        normalizers=pipeline.normalizers,
        splitters=splitters,
        model=replace(plain.model, whole_piece=pipeline.whole_piece),
    )
    return _wrapped(file, tokenizer, pipeline.adds_bos, {"bos": -1, "eos": -1})


def _added(text: str, token_id: int, kind: Kind, pipeline: Pipeline) -> AddedToken | None:
    if text and kind in (Kind.CONTROL, Kind.UNKNOWN):
        return AddedToken(text, token_id)
    if text and kind is Kind.USER_DEFINED:
        return AddedToken(text, token_id, special=False, normalized=pipeline.normalizes_added)
    return None


def _read_scored(file: Container, pattern: str | None) -> Tokenizer:
    if pattern:
        raise VocabularyError("it is a SentencePiece vocabulary. Leave out the pattern.")
    if KEY + "precompiled_charsmap" in file.fields:
        raise Unsupported("the reference has no precompiled character map. Use the .model file.")
    typed, scores = _typed_tokens(file), file.array(SCORES, float)
    if len(scores) != len(typed):
        raise file.damaged(SCORES, f"has {len(scores):,} items for {len(typed):,} tokens")
    if any(abs(score) > 3.4e38 for score in scores):
        raise file.damaged(SCORES, "holds a score that is out of range")
    pieces = [Piece(t, float(score), kind) for (t, kind), score in zip(typed, scores, strict=True)]
    # Converters may mark the unknown piece as a control, and padding as unknown.
    unknown = file.get(KEY + "unknown_token_id", int, 0)
    if 0 <= unknown < len(pieces) and sum(p.kind is Kind.UNKNOWN for p in pieces) != 1:
        pieces = [p._replace(kind=Kind.CONTROL) if p.kind is Kind.UNKNOWN else p for p in pieces]
        pieces[unknown] = pieces[unknown]._replace(kind=Kind.UNKNOWN)
    dummy_prefix = file.get(KEY + "add_space_prefix", bool, True)
    squeeze = file.get(KEY + "remove_extra_whitespaces", bool, False)
    try:
        tokenizer = sentencepiece.assemble(pieces, dummy_prefix, squeeze)
    except Unsupported:
        raise
    except VocabularyError as error:
        raise file.damaged(TOKENS, f"is wrong, for {str(error).rstrip('.')}") from None
    return _wrapped(file, tokenizer, True, {"bos": 1, "eos": 2})


def _wrapped(
    file: Container, tokenizer: Tokenizer, adds_bos: bool, default_ids: dict[str, int]
) -> Tokenizer:
    def side(end: str, by_default: bool) -> tuple[int, ...]:
        if not file.get(f"{KEY}add_{end}_token", bool, by_default):
            return ()
        key = f"{KEY}{end}_token_id"
        if (token_id := file.get(key, int, default_ids[end])) not in tokenizer.spellings:
            raise file.damaged(key, "names no token, though that token is to be added")
        return (token_id,)

    return replace(tokenizer, wrapper=(side("bos", adds_bos), side("eos", False)))


def _read_fastgpt(file: Container, pattern: str | None) -> Tokenizer:
    def strings(text_name: str, offsets_name: str) -> list[str]:
        numbers, offsets = file.tensor(text_name), file.tensor(offsets_name)
        if offsets[:1] != (0,) or offsets[-1] != len(numbers) or [*offsets] != sorted(offsets):
            raise file.damaged(offsets_name, f"does not hold rising offsets into {text_name}")
        try:
            text = bytes(numbers)
            return [text[start:stop].decode() for start, stop in pairwise(offsets)]
        except ValueError:
            raise file.damaged(text_name, "is not UTF-8 between its offsets") from None

    vocab = _numbered(file, "decoder_txt", dict(enumerate(strings("decoder_txt", "idx"))))
    merges = [line for line in strings("vocab_txt", "vocab_idx") if line]
    # Despite its name, this maps each byte to the character that spells it.
    if file.tensor("byte_decoder") != tuple(map(ord, bytelevel.ALPHABET)):
        raise file.damaged("byte_decoder", "is not GPT-2's spelling of bytes")
    _, splitters = gguf_pipelines.named("gpt-2", pattern)
    return replace(_merging(file, "vocab_txt", vocab, merges), splitters=splitters)


def write(tokenizer: Tokenizer, tokens_only: bool = False) -> dict[str, bytes]:
    """The file names its pipeline, so `tokens_only` allows nothing more."""
    byte_level = tokenizer.model.byte_level
    keys = _byte_level_keys(tokenizer) if byte_level else _scored_keys(tokenizer)
    specials = {token.content: token.id for token in tokenizer.added if token.special}
    for (end, names), ids in zip(USUAL_NAMES.items(), tokenizer.wrapper, strict=True):
        if len(ids) > 1:
            raise refusal("it adds several tokens at one end of a text")
        keys[f"add_{end}_token"] = bool(ids)
        if candidates := [*ids, *(specials[name] for name in names if name in specials)]:
            keys[f"{end}_token_id"] = candidates[0]
    fields: dict[str, Value] = {"general.architecture": "gpt2" if byte_level else "llama"}
    return {"vocabulary.gguf": serialize(fields | {KEY + key: keys[key] for key in keys})}


def _scored_keys(tokenizer: Tokenizer) -> dict[str, Value]:
    pieces, dummy_prefix, squeeze = sentencepiece.disassemble(tokenizer)
    kinds = [piece.kind for piece in pieces]
    if squeeze:
        raise refusal("it squeezes runs of spaces, which llama.cpp's BPE does not")
    if Kind.BYTE not in kinds:
        raise refusal("it has no byte pieces, which llama.cpp needs")
    return {
        "model": "llama",
        "tokens": [piece.text for piece in pieces],
        "scores": [piece.score for piece in pieces],
        "token_type": [*map(int, kinds)],
        "unknown_token_id": kinds.index(Kind.UNKNOWN),
        "add_space_prefix": dummy_prefix,
    }


def _byte_level_keys(tokenizer: Tokenizer) -> dict[str, Value]:
    pipeline = gguf_pipelines.matching(tokenizer)
    model = convert.as_merge_list(tokenizer.model)
    _check_model(tokenizer, model)
    _check_added(tokenizer, pipeline)
    typed = {n: (token, Kind.NORMAL) for token, n in model.vocab.items()}
    for token in tokenizer.added:
        if (owner := typed.get(token.id, (token.content,))[0]) != token.content:
            raise refusal(f"{token.content!r} shares the ID {token.id} with {owner!r}")
        typed[token.id] = (token.content, Kind.CONTROL if token.special else Kind.USER_DEFINED)
    if (gaps := max(typed) + 1 - len(typed)) > len(typed):
        raise refusal(f"its IDs have {gaps:,} gaps, too many to fill with unused tokens")
    listed = [typed.get(n) or (f"[PAD{n}]", Kind.UNUSED) for n in range(max(typed) + 1)]
    if len(dict(listed)) < len(listed):
        raise refusal("an added token is spelled like another token")
    return {
        "model": "gpt2",
        "pre": pipeline.names[0],
        "tokens": [text for text, _ in listed],
        "token_type": [int(kind) for _, kind in listed],
        "merges": [" ".join(pair) for pair in sorted(model.merges, key=model.merges.__getitem__)],
        "add_space_prefix": False,
    }


def _check_model(tokenizer: Tokenizer, model: MergeListBPE) -> None:
    if model.prefix or model.suffix:
        raise refusal("it marks the beginnings or ends of words")
    lacks_bytes = not all(map(model.vocab.__contains__, bytelevel.ALPHABET))
    if lacks_bytes and (model.unknown is not None or model.byte_fallback):
        raise refusal("it replaces the bytes that have no token")
    if any(" " in left + right for left, right in model.merges):
        raise refusal("one of its merges holds a space")
    if tokenizer.decoders != (decode.ByteLevel(),):
        raise refusal("its decoder is not the plain byte-level one")


def _check_added(tokenizer: Tokenizer, pipeline: Pipeline) -> None:
    order_matters = equivalence.normalized_flag_matters(tokenizer)
    for token in tokenizer.added:
        text = token.content
        flags = [flag for flag in ("lstrip", "rstrip", "single_word") if getattr(token, flag)]
        implied = pipeline.normalizes_added and not token.special
        if order_matters and token.normalized != implied:
            flags.append("normalized")
        if flags:
            raise refusal(f"there is no place for the {flags[0]} flag of the added token {text!r}")
        new_to_merging = token.special and text not in tokenizer.model.vocab
        if pipeline.whole_piece and new_to_merging and tokenizer.split(text, False) == [text]:
            raise refusal(f"the special token {text!r} would be found in ordinary text")
