"""fastGPT's model.gguf, which keeps GPT-2's tokens and merges in tensors of text and offsets.

The tokens are in the tensor `decoder_txt` with the offsets `idx`, the merges in `vocab_txt` with
`vocab_idx`, and the spelling of bytes in `byte_decoder`. An exported file is a model with no
layers, which fastGPT's `load_model` reads.

Export refuses what it refuses for `vocab-merges`, and gaps in the IDs.
"""

import struct
from dataclasses import replace
from itertools import accumulate, pairwise

from tokref import bytelevel
from tokref.errors import VocabularyError
from tokref.fast import Tokenizer
from tokref.formats import vocab_merges
from tokref.formats.gguf import byte_level
from tokref.formats.gguf.container import ALIGNMENT, INT8_TENSOR, INT32, INT32_TENSOR, Container
from tokref.formats.gguf.tokens import Token, numbered
from tokref.formats.sentencepiece import Kind

# The names of each list's two tensors: its offsets, and its text.
TOKENS, MERGES = ("idx", "decoder_txt"), ("vocab_idx", "vocab_txt")
BYTES = "byte_decoder"  # despite its name, this maps each byte to the character that spells it
MARK, VERSION = 0xFA51697, 2  # the first two numbers of the tensor "header"
DATA_OFFSET = b"general.data_offset"  # fastGPT reads this key at a fixed place, and no other


def recognises(file: Container) -> bool:
    return TOKENS[1] in file.tensors


def read(file: Container, pattern: str | None) -> Tokenizer:
    tokens = (Token(text, Kind.NORMAL) for text in _strings(file, *TOKENS))
    vocab = numbered(file, tokens, TOKENS[1])
    merges = [line for line in _strings(file, *MERGES) if line]
    if file.tensor(BYTES) != tuple(map(ord, bytelevel.ALPHABET)):
        raise file.damaged(BYTES, "is not GPT-2's spelling of bytes")
    with file.blaming(MERGES[1]):
        tokenizer = vocab_merges.assemble(vocab, merges)
    return replace(tokenizer, splitters=byte_level.named("gpt-2", pattern)[1])


def _strings(file: Container, offsets_name: str, text_name: str) -> list[str]:
    numbers, offsets = file.tensor(text_name), file.tensor(offsets_name)
    if offsets[:1] != (0,) or offsets[-1] != len(numbers) or [*offsets] != sorted(offsets):
        raise file.damaged(offsets_name, f"does not hold rising offsets into {text_name}")
    try:
        text = bytes(numbers)
        return [text[start:stop].decode() for start, stop in pairwise(offsets)]
    except ValueError:
        raise file.damaged(text_name, "is not UTF-8 between its offsets") from None


def write(tokenizer: Tokenizer, tokens_only: bool = False) -> dict[str, bytes]:
    """A model of no layers, whose weights therefore take no room."""
    vocab, merges = vocab_merges.contents(tokenizer, tokens_only, "fastgpt")
    if [*vocab.values()] != [*range(len(vocab))]:
        raise VocabularyError("The fastgpt format cannot hold gaps in the IDs. Use tokenizer.json.")
    tensors: dict[str, bytes | list[int]] = {}
    # Its converter keeps the empty line that ends the merges.
    for (offsets_name, text_name), strings in ((TOKENS, [*vocab]), (MERGES, [*merges, ""])):
        encoded = [string.encode() for string in strings]
        tensors[offsets_name] = [0, *accumulate(map(len, encoded))]
        tensors[text_name] = b"".join(encoded)
    tensors[BYTES] = [*map(ord, bytelevel.ALPHABET)]
    no_weights = [0, 0, 0, 0]  # the context's length, the embedding's, layers and heads
    header = [MARK, VERSION, len(vocab), *no_weights, *map(len, tensors.values())]
    return {"model.gguf": _serialize({"header": header, **tensors})}


def _serialize(tensors: dict[str, bytes | list[int]]) -> bytes:
    def counted(text: bytes) -> bytes:
        return struct.pack("<Q", len(text)) + text

    descriptions, data = b"", b""
    for name, values in tensors.items():
        kind = INT8_TENSOR if isinstance(values, bytes) else INT32_TENSOR
        descriptions += counted(name.encode()) + struct.pack(
            "<IQIQ", 1, len(values), kind, len(data)
        )
        if isinstance(values, bytes):
            data += values + bytes(-len(values) % ALIGNMENT)
        else:  # after offsets that end on a boundary, fastGPT skips to the next one all the same
            data += struct.pack(f"<{len(values)}i", *values)
            data += bytes(ALIGNMENT - len(data) % ALIGNMENT)
    opening = struct.pack("<4sIQQ", b"GGUF", 3, len(tensors), 1) + counted(DATA_OFFSET)
    end = len(opening) + struct.calcsize("<Ii") + len(descriptions)
    padding = bytes(-end % ALIGNMENT)
    return opening + struct.pack("<Ii", INT32, end + len(padding)) + descriptions + padding + data
