"""The span of each token of a piece: where in the input it came from.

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

from itertools import pairwise

from tokref import bytelevel
from tokref.description import Description
from tokref.errors import Unsupported
from tokref.models import Model, end_to_end, size
from tokref.models.bpe import MergeListBPE, RankBPE
from tokref.spans import Span, Spanned, Token, widths


def check_defined(tokenizer: Description) -> None:
    """Refuse where the vocabulary's library does not give the spans that the reference does."""
    model = tokenizer.model
    if tokenizer.authority == "sentencepiece":
        raise Unsupported(
            "SentencePiece has its own rules for offsets. Use the model's tokenizer.json."
        )
    if isinstance(model, MergeListBPE) and model.byte_fallback and (model.prefix or model.suffix):
        raise Unsupported("tokenizers loses count of offsets where word marks fall back to bytes.")


def spans_whole_characters(model: Model) -> bool:
    """Whether a token that holds part of a character gets the span of all of it."""
    return not isinstance(model, RankBPE)


def byte_origins(model: Model, piece: Spanned, whole_characters: bool) -> list[Span]:
    """The span of each UTF-8 byte of the piece as the model spells it."""
    origins = piece.repeated(widths(piece.text))
    if not whole_characters:
        origins = list(pairwise(range(piece.span[0], piece.span[0] + len(origins) + 1)))
    if not model.byte_level:
        return origins
    spelled = Spanned(bytelevel.spell(piece.encode()), origins)
    return spelled.repeated(widths(spelled.text))


def located(
    tokenizer: Description, piece: Spanned, ids: list[int], origins: list[Span] | None = None
) -> list[Token]:
    """Each of a piece's tokens reaches from the origin of its first byte to that of its last."""
    model = tokenizer.model
    origins = origins or byte_origins(model, piece, spans_whole_characters(model))
    tokens = [tokenizer.model_spelling(token_id) for token_id in ids]
    spelled = bytelevel.spell(piece.encode()) if model.byte_level else piece.text
    if "".join(tokens) == spelled:
        extents = end_to_end(tokens, map(size, tokens))
    else:
        extents = model.extents(spelled, tokens)
    last = len(origins) - 1
    return [
        Token(token_id, spelling, (origins[min(start, last)][0], origins[min(stop - 1, last)][1]))
        for token_id, (spelling, start, stop) in zip(ids, extents, strict=False)
    ]
