"""GGUF's models `llama` and `t5`: SentencePiece's BPE and Unigram, with scores and types."""

from dataclasses import replace
from typing import NamedTuple

from tokref import normalize, split
from tokref.character_map import CharacterMap, MapClusters
from tokref.decode import BYTE_TOKEN
from tokref.fast import Tokenizer
from tokref.formats import components, sentencepiece
from tokref.formats.gguf import tokens as common
from tokref.formats.gguf.container import Container
from tokref.formats.gguf.tokens import KEY, SCORES, TOKENS, Keys, Token, refusal
from tokref.formats.sentencepiece import Kind, Piece
from tokref.models.unigram import Unigram
from tokref.normalize import SPACE_MARK
from tokref.patterns.pattern import Pattern

MAX_SCORE = 3.4e38  # of a 32-bit float
CHARACTER_MAP = "precompiled_charsmap"
NFC_KEY = "normalizer.nfc"  # llama.cpp heeds it for Unigram alone
SPACE_RUNS = " {2,}"  # how transformers spells SentencePiece's squeezing of spaces


class Defaults(NamedTuple):
    """What llama.cpp assumes where a file does not say."""

    unknown_id: int
    dummy_prefix: bool
    adds: tuple[bool, bool]  # BOS and EOS
    ids: tuple[int, int]


DEFAULTS = {
    "llama": Defaults(0, True, (True, False), (1, 2)),
    "t5": Defaults(2, False, (False, True), (-1, 1)),
}


class Settings(NamedTuple):
    dummy_prefix: bool
    squeeze: bool
    character_map: bytes


def read(file: Container, model: str) -> Tokenizer:
    defaults = DEFAULTS[model]
    tokens = _retyped(file, common.with_marks(common.read_tokens(file)), defaults.unknown_id)
    pieces = [Piece(t.text, s, t.kind) for t, s in zip(tokens, _scores(file, tokens), strict=False)]
    dummy_prefix = file.get(KEY + "add_space_prefix", bool, defaults.dummy_prefix)
    squeeze = file.get(KEY + "remove_extra_whitespaces", bool, False)
    character_map = _character_map(file)
    with file.blaming(TOKENS):
        tokenizer = sentencepiece.assemble(
            pieces, dummy_prefix, squeeze, unigram=model == "t5", character_map=character_map
        )
    wrapper = common.read_wrapper(file, tokens, defaults.adds, defaults.ids)
    composes = model == "t5" and file.get(KEY + NFC_KEY, bool, False)
    first = (sentencepiece.NFC,) if composes else ()
    return replace(tokenizer, wrapper=wrapper, normalizers=(*first, *tokenizer.normalizers))


def _character_map(file: Container) -> bytes:
    key = KEY + CHARACTER_MAP
    data = bytes(n % 256 for n in file.array(key, int)) if key in file.fields else b""
    if data:
        with file.blaming(key):
            CharacterMap(data)
    return data


def _scores(file: Container, tokens: list[Token]) -> list[float]:
    """Without scores all pieces are equally good, as they are to llama.cpp."""
    scores = file.array(SCORES, float) if SCORES in file.fields else [0.0] * len(tokens)
    if len(scores) < len(tokens):
        raise file.damaged(SCORES, f"has {len(scores):,} items for {len(tokens):,} tokens")
    if any(abs(score) > MAX_SCORE for score in scores):
        raise file.damaged(SCORES, "holds a score that is out of range")
    return [*map(float, scores)]


def _retyped(file: Container, tokens: list[Token], default_unknown: int) -> list[Token]:
    """SentencePiece goes by types where llama.cpp does not, so converters are careless of them."""
    kinds = [token.kind for token in tokens]
    if Kind.BYTE not in kinds:  # llama.cpp finds byte pieces by their spelling
        spelled = [n for n, token in enumerate(tokens) if BYTE_TOKEN.fullmatch(token.text)]
        for n in spelled if len(spelled) == 256 else ():
            kinds[n] = Kind.BYTE
    # The unknown piece may be marked as a control, and padding as unknown.
    unknown = file.get(KEY + "unknown_token_id", int, default_unknown)
    if 0 <= unknown < len(kinds) and kinds.count(Kind.UNKNOWN) != 1:
        kinds = [Kind.CONTROL if kind is Kind.UNKNOWN else kind for kind in kinds]
        kinds[unknown] = Kind.UNKNOWN
    return [Token(token.text, kind) for token, kind in zip(tokens, kinds, strict=True)]


def keys(tokenizer: Tokenizer, tokens_only: bool) -> Keys:
    model = tokenizer.model
    if isinstance(model, Unigram) and not model.single_precision:
        pieces, settings = _pieces_of(tokenizer, model), _settings_of(tokenizer)
    else:
        pieces, dummy_prefix, squeeze = sentencepiece.disassemble(tokenizer)
        settings = Settings(dummy_prefix, squeeze, sentencepiece.character_map_of(tokenizer))
        user_defined = next((p.text for p in pieces if p.kind is Kind.USER_DEFINED), None)
        if user_defined and dummy_prefix and not tokens_only:
            raise refusal(
                f"llama.cpp would put a space after each user-defined piece, such as "
                f"{user_defined!r}, and SentencePiece does not",
                instead="the .model file",
            )
    kinds = [piece.kind for piece in pieces]
    unigram = isinstance(model, Unigram)
    if not unigram and (settings.squeeze or settings.character_map):
        raise refusal("it squeezes spaces or maps characters, which llama.cpp's BPE does not")
    if not unigram and Kind.BYTE not in kinds:
        raise refusal("it has no byte pieces, which llama.cpp needs")
    if unigram and Kind.BYTE in kinds and not tokens_only:
        raise refusal("it falls back to bytes, which llama.cpp's Unigram does not")
    return {
        "model": "t5" if unigram else "llama",
        **common.token_keys(common.with_spaces([Token(p.text, p.kind) for p in pieces])),
        "scores": [piece.score for piece in pieces],
        "unknown_token_id": kinds.index(Kind.UNKNOWN),
        "add_space_prefix": settings.dummy_prefix,
        **({"remove_extra_whitespaces": True} if settings.squeeze else {}),
        **({NFC_KEY: True} if sentencepiece.NFC in tokenizer.normalizers else {}),
        **({CHARACTER_MAP: settings.character_map} if settings.character_map else {}),
        **common.wrapper_keys(tokenizer),
    }


def _pieces_of(tokenizer: Tokenizer, model: Unigram) -> list[Piece]:
    """The pieces from which a tokenizer.json was made."""
    if model.unknown is None:
        raise refusal("it has no unknown token, which llama.cpp needs")
    if any(abs(score) > MAX_SCORE for score in model.scores.values()):
        raise refusal("a score does not fit in 32 bits")
    tokens = common.listed(model.vocab, tokenizer.added)
    common.check_flags(tokenizer.added, common.added_tokens(tokens, True), "single_word")
    kinds = {t: Kind.BYTE for t in model.vocab if model.byte_fallback and BYTE_TOKEN.fullmatch(t)}
    kinds[model.unknown] = Kind.UNKNOWN
    return [Piece(t, model.scores.get(t, 0.0), kinds.get(t, kind)) for t, kind in tokens]


def _settings_of(tokenizer: Tokenizer) -> Settings:
    """The settings for which a tokenizer.json has the steps that transformers writes."""
    settings = Settings(False, False, b"")
    (drops_spaces,) = components.splitters({"type": "WhitespaceSplit"})
    for stage in (*tokenizer.normalizers, *tokenizer.splitters):
        match stage:
            case MapClusters(table):
                settings = settings._replace(character_map=table.data)
            case split.Metaspace(mark, prepend) if mark == SPACE_MARK:
                settings = settings._replace(dummy_prefix=prepend != "never")
            case normalize.Replace(Pattern(source)) if source == SPACE_RUNS:
                settings = settings._replace(squeeze=True)
            case split.Split() if stage == drops_spaces:
                settings = settings._replace(squeeze=True)
            case split.Split(name="Metaspace") | normalize.Strip():
                pass
            case _:
                raise refusal("its pipeline is not SentencePiece's")
    if not any(isinstance(stage, split.Metaspace) for stage in tokenizer.splitters):
        raise refusal(f"it does not write spaces as {SPACE_MARK}")
    return settings
