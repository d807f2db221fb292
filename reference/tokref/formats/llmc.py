"""llm.c's tokenizer file: 256 integers of header, then each token as a length byte and its bytes.

The header is 256 little-endian 32-bit integers: 20240328, the version, the token count and, in
version 2, the end-of-text ID. Each token follows as a length byte and its bytes. There are no
merges, so IDs are ranks. Versions 1 and 2 are read, and 2 is written. A file with 50,257 tokens
implies GPT-2's pattern.

Export refuses what it refuses for a rank file, and also gaps in the IDs, a token of over 255 bytes,
and any number of special tokens but one.
"""

import struct
from pathlib import Path

from tokref import bytelevel
from tokref.errors import VocabularyError
from tokref.fast import Tokenizer
from tokref.formats import convert, ranks
from tokref.formats.files import NeedsPattern, damaged, read_bytes
from tokref.patterns import families

HEADER = struct.Struct("<4I1008x")  # magic, version, token count, and in version 2 the end of text
MAGIC = 20240328
GPT2_SIZE = 50257
LONGEST_TOKEN = 255
END_NAMES = ("<|endoftext|>", "<|end_of_text|>", "</s>")


def read(path: Path, pattern: str | None) -> Tokenizer:
    data = read_bytes(path)
    count, end_id = _header(data)
    vocab: dict[str, int] = {}
    specials = {}
    at = HEADER.size
    for token_id in range(count):
        token = data[at + 1 : at + 1 + data[at]] if at < len(data) else b""
        if at == len(data) or len(token) < data[at]:
            raise damaged(at, f"the file ends in token {token_id:,} of {count:,}")
        if not token:
            raise damaged(at, f"token {token_id:,} is empty")
        if token_id == end_id:
            try:
                specials[token.decode()] = token_id
            except UnicodeDecodeError:
                raise damaged(at, "the end-of-text token is not UTF-8") from None
        elif vocab.setdefault(bytelevel.spell(token), token_id) != token_id:
            raise damaged(at, f"token {token_id:,} repeats an earlier one")
        at += 1 + len(token)
    if at < len(data):
        raise damaged(at, f"{len(data) - at:,} bytes follow the last of {count:,} tokens")
    return ranks.assemble(vocab, _pattern(pattern, vocab), specials)


def _header(data: bytes) -> tuple[int, int]:
    if len(data) < HEADER.size:
        raise damaged(len(data), f"the file ends within its header of {HEADER.size:,} bytes")
    magic, version, count, end_id = HEADER.unpack_from(data)
    if magic != MAGIC:
        raise damaged(0, "the magic number is not llm.c's")
    if version not in (1, 2):
        raise damaged(4, f"the version is {version}, where 1 and 2 are known")
    if version == 1:
        if count != GPT2_SIZE:
            raise damaged(8, f"version 1 has {GPT2_SIZE:,} tokens, not {count:,}")
        end_id = GPT2_SIZE - 1
    if not 2 <= count <= (len(data) - HEADER.size) // 2:
        raise damaged(8, f"{count:,} tokens are promised in a file of {len(data):,} bytes")
    if end_id >= count:
        raise damaged(12, f"the end-of-text ID {end_id:,} is not among the {count:,} tokens")
    return count, end_id


def _pattern(chosen: str | None, vocab: dict[str, int]) -> str:
    if chosen:
        family = families.named(chosen)
        return family.pattern if family else chosen
    if len(vocab) + 1 == GPT2_SIZE:
        return families.R50K
    if family := ranks.recognise(vocab):
        return family.pattern
    raise NeedsPattern(
        f"an llm.c file holds no split pattern, and with {len(vocab) + 1:,} tokens this one is not "
        f"GPT-2's. Give the pattern (--pattern), as a regex or as one of: "
        f"{', '.join(families.FAMILIES)}."
    )


def write(tokenizer: Tokenizer, tokens_only: bool = False) -> dict[str, bytes]:
    if not tokens_only:
        convert.require_plain(tokenizer, "llmc")
    tokens = {n: bytelevel.unspell(t) for t, n in convert.as_ranks(tokenizer).vocab.items()}
    tokens |= {token.id: token.content.encode() for token in tokenizer.added}
    specials = {token.content: token.id for token in tokenizer.added if token.special}
    if not specials or (len(specials) > 1 and not tokens_only):
        raise VocabularyError(
            "The llmc format marks exactly one special token, and this vocabulary has "
            f"{len(specials):,}. Use tokenizer.json or gguf."
        )
    _check_tokens(tokens)
    implies_gpt2 = len(tokens) == GPT2_SIZE and not tokens_only
    if implies_gpt2 and convert.family_of(convert.sole_pattern(tokenizer)) != "gpt2":
        raise VocabularyError(
            f"With {GPT2_SIZE:,} tokens the llmc format implies GPT-2's split pattern, and this "
            "vocabulary has another. Use tokenizer.json."
        )
    end_id = next((specials[name] for name in END_NAMES if name in specials), None)
    header = HEADER.pack(
        MAGIC, 2, len(tokens), min(specials.values()) if end_id is None else end_id
    )
    body = b"".join(bytes([len(tokens[n])]) + tokens[n] for n in range(len(tokens)))
    return {"tokenizer.bin": header + body}


def _check_tokens(tokens: dict[int, bytes]) -> None:
    owners: dict[bytes, int] = {}
    for token_id in range(len(tokens)):
        token = tokens.get(token_id)
        if token is None:
            problem = f"a gap in the IDs, and no token has the ID {token_id}"
        elif not 0 < len(token) <= LONGEST_TOKEN:
            problem = f"token {token_id}, of {len(token):,} bytes: the limit is {LONGEST_TOKEN}"
        elif owners.setdefault(token, token_id) != token_id:
            problem = f"the tokens {owners[token]} and {token_id}, which have the same bytes"
        else:
            continue
        raise VocabularyError(f"The llmc format cannot hold {problem}. Use tokenizer.json.")
