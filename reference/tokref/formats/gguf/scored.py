"""GGUF's model `llama`: SentencePiece's pieces, with their scores and types."""

from dataclasses import replace

from tokref.decode import BYTE_TOKEN
from tokref.errors import Unsupported
from tokref.formats import sentencepiece
from tokref.formats.gguf import tokens as common
from tokref.formats.gguf.container import Container
from tokref.formats.gguf.tokens import KEY, SCORES, TOKENS, Keys, Token, refusal
from tokref.formats.sentencepiece import Kind, Piece
from tokref.tokenizer import Tokenizer

MAX_SCORE = 3.4e38  # of a 32-bit float


def read(file: Container) -> Tokenizer:
    if KEY + "precompiled_charsmap" in file.fields:
        raise Unsupported("the reference has no precompiled character map. Use the .model file.")
    tokens = _retyped(file, common.with_marks(common.read_tokens(file)), 0)
    pieces = [Piece(t.text, s, t.kind) for t, s in zip(tokens, _scores(file, tokens), strict=False)]
    dummy_prefix = file.get(KEY + "add_space_prefix", bool, True)
    squeeze = file.get(KEY + "remove_extra_whitespaces", bool, False)
    with file.blaming(TOKENS):
        tokenizer = sentencepiece.assemble(pieces, dummy_prefix, squeeze)
    return replace(tokenizer, wrapper=common.read_wrapper(file, tokens, (True, False), (1, 2)))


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
    pieces, dummy_prefix, squeeze = sentencepiece.disassemble(tokenizer)
    kinds = [piece.kind for piece in pieces]
    if squeeze:
        raise refusal("it squeezes runs of spaces, which llama.cpp's BPE does not")
    if Kind.BYTE not in kinds:
        raise refusal("it has no byte pieces, which llama.cpp needs")
    if dummy_prefix and Kind.USER_DEFINED in kinds and not tokens_only:
        raise refusal(
            "llama.cpp would put a space after each user-defined piece, such as "
            f"{pieces[kinds.index(Kind.USER_DEFINED)].text!r}, and SentencePiece does not",
            instead="the .model file",
        )
    return {
        "model": "llama",
        **common.token_keys(common.with_spaces([Token(p.text, p.kind) for p in pieces])),
        "scores": [piece.score for piece in pieces],
        "unknown_token_id": kinds.index(Kind.UNKNOWN),
        "add_space_prefix": dummy_prefix,
        **common.wrapper_keys(tokenizer),
    }
