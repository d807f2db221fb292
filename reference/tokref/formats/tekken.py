"""Mistral's Tekken JSON: ranks for tiktoken, with the special tokens numbered ahead of them.

The file holds its own split pattern and special tokens. It can be read, but not exported.
"""

from typing import Annotated, Any

from msgspec import Meta, Struct

from tokref import bytelevel
from tokref.errors import VocabularyError
from tokref.fast import Tokenizer
from tokref.formats import ranks
from tokref.formats.files import Sample, check_ids, shaped

# Files up to version 7 do not list their special tokens.
IMPLIED_SPECIALS = (
    "<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]",
    "[TOOL_RESULTS]", "[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]",
    "[IMG_END]", "[PREFIX]", "[MIDDLE]", "[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]",
    "[TOOL_CONTENT]",
)  # fmt: skip


class _Config(Struct):
    pattern: str
    default_vocab_size: int
    default_num_special_tokens: Annotated[int, Meta(ge=0, le=100_000)]


class _Token(Struct):
    rank: int
    token_bytes: bytes


class _Special(Struct):
    rank: int
    token_str: Annotated[str, Meta(min_length=1)]


class _File(Struct):
    config: _Config
    vocab: list[_Token]
    special_tokens: list[_Special] | None = None


def recognises(sample: Sample) -> bool:
    return sample.json_shapes.get("config") == "{" and sample.json_shapes.get("vocab") == "["


def read(document: dict[str, Any]) -> Tokenizer:
    file = shaped(document, _File, "the Tekken file")
    shift = file.config.default_num_special_tokens
    size = file.config.default_vocab_size - shift
    # The file lists more tokens than the model uses.
    vocab = {bytelevel.spell(t.token_bytes): t.rank + shift for t in file.vocab[:size]}
    check_ids(vocab)
    if len(vocab) != size:
        raise VocabularyError(f"it promises {size:,} tokens but holds {len(vocab):,}.")
    names = dict(enumerate(IMPLIED_SPECIALS))
    if file.special_tokens is not None:
        names = {special.rank: special.token_str for special in file.special_tokens}
    specials = {names.get(n, f"<SPECIAL_{n}>"): n for n in range(shift)}
    return ranks.assemble(vocab, file.config.pattern, specials)
