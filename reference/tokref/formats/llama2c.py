"""llama2.c's tokenizer.bin: the longest piece's length, then each piece's score, length and text.

The file begins with the length of the longest piece, in 32 bits. Each piece follows as a 32-bit
score, a 32-bit length and its text, with real spaces for `▁`. The types follow from the IDs:
`<unk>`, `<s>`, `</s>`, the 256 bytes, and then ordinary pieces. Early files, which spell a byte as
a character, are read too.

The file does not hold the number of pieces. A port that takes `{llama2c}` must count them, because
probe vocabularies are small.

Export refuses anything but SentencePiece's BPE with that layout, other special or user-defined
pieces, and any settings but Llama 2's.
"""

import math
import struct
from collections.abc import Iterator

from tokref.errors import VocabularyError
from tokref.fast import Tokenizer
from tokref.formats import sentencepiece
from tokref.formats.files import damaged
from tokref.formats.sentencepiece import Kind, Piece
from tokref.models.bpe import ScoreBPE
from tokref.normalize import SPACE_MARK

# The file has no magic number, but after a length and a score its first piece is always the same.
MAGIC = rb".{8}\x05\x00\x00\x00<unk>"
HEADER, ENTRY = struct.Struct("<I"), struct.Struct("<fI")
FIXED = (
    ("<unk>", Kind.UNKNOWN),
    ("<s>", Kind.CONTROL),
    ("</s>", Kind.CONTROL),
    *((f"<0x{byte:02X}>", Kind.BYTE) for byte in range(256)),
)
FIRST_BYTE = 3


def read(data: bytes) -> Tokenizer:
    pieces: list[Piece] = []
    seen = set()
    for n, (at, text, score) in enumerate(_entries(data)):
        name, kind = FIXED[n] if n < len(FIXED) else (text.replace(" ", SPACE_MARK), Kind.NORMAL)
        # Early files spell a byte as the character that has its number.
        if kind is Kind.BYTE and text not in (name, chr(n - FIRST_BYTE)):
            raise damaged(at, f"piece {n:,} is {text[:60]!r}, where llama2.c expects {name}")
        if name in seen:
            raise damaged(at, f"piece {n:,} repeats an earlier one")
        seen.add(name)
        pieces.append(Piece(name, score, kind))
    if len(pieces) <= len(FIXED):
        raise damaged(len(data), f"the file ends after only {len(pieces)} pieces")
    return sentencepiece.assemble(pieces, dummy_prefix=True, squeeze=False)


def _entries(data: bytes) -> Iterator[tuple[int, str, float]]:
    """Each piece's place in the file, its text and its score."""
    (longest,) = HEADER.unpack_from(data)
    at = HEADER.size
    while at < len(data):
        start = at + ENTRY.size
        if start > len(data):
            raise damaged(at, "the file ends within a piece")
        score, length = ENTRY.unpack_from(data, at)
        if not 0 < length <= longest:
            raise damaged(at, f"a piece has {length:,} bytes, where 1 to {longest:,} are promised")
        if start + length > len(data):
            raise damaged(at, "the file ends within a piece")
        if math.isnan(score):
            raise damaged(at, "a score is not a number")
        try:
            yield at, data[start : start + length].decode(), score
        except UnicodeDecodeError:
            raise damaged(at, "a piece is not UTF-8") from None
        at = start + length


def write(tokenizer: Tokenizer, tokens_only: bool = False) -> dict[str, bytes]:
    if not isinstance(tokenizer.model, ScoreBPE):
        raise VocabularyError(
            "The llama2c format holds only SentencePiece's BPE. Start from the model's .model file."
        )
    pieces, dummy_prefix, squeeze = sentencepiece.disassemble(tokenizer)
    fixed, rest = pieces[: len(FIXED)], pieces[len(FIXED) :]
    if tuple((piece.text, piece.kind) for piece in fixed) != FIXED:
        raise _refusal("its first pieces are not <unk>, <s>, </s> and the 256 bytes")
    if spaced := next((piece for piece in rest if " " in piece.text), None):
        raise _refusal(f"the space in {spaced.text!r} would be read as {SPACE_MARK}")
    if not tokens_only:
        if typed := next((piece for piece in rest if piece.kind is not Kind.NORMAL), None):
            raise _refusal(f"{typed.text!r} would become an ordinary piece")
        edits_text = squeeze or sentencepiece.character_map_of(tokenizer)
        if edits_text or not dummy_prefix or tokenizer.wrapper != ((1,), ()):
            raise _refusal("llama2.c puts BOS and a space before the text, and does no more")
    # As in llama2.c's own converter, BOS and EOS get line breaks to be printed with.
    texts = [
        (f"\n{text}\n" if kind is Kind.CONTROL and n < FIRST_BYTE else text)
        .replace(SPACE_MARK, " ")
        .encode()
        for n, (text, _, kind) in enumerate(pieces)
    ]
    entries = (ENTRY.pack(p.score, len(text)) + text for p, text in zip(pieces, texts, strict=True))
    return {"tokenizer.bin": HEADER.pack(max(map(len, texts))) + b"".join(entries)}


def _refusal(reason: str) -> VocabularyError:
    return VocabularyError(
        f"The llama2c format cannot hold this vocabulary: {reason}. Use the .model file."
    )
