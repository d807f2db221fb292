"""Small GGUF files, as keys that a test can change."""

from tokref import bytelevel
from tokref.formats.gguf import container

TOKENS = [*bytelevel.ALPHABET, "ab", "abc", "cba", "12", "<|end|>"]
KEYS = {
    "model": "gpt2",
    "pre": "gpt-2",
    "tokens": TOKENS,
    "token_type": [1] * 260 + [3],
    "merges": ["a b", "ab c", "1 2"],
    "bos_token_id": 260,
}
SCORED = {
    "model": "llama",
    "tokens": ["<unk>", "<s>", "</s>", *(f"<0x{n:02X}>" for n in range(256)), "▁", "a", "▁a"],
    "token_type": [2, 3, 3, *[6] * 256, 1, 1, 1],
    "scores": [0.0] * 262,
}
TEXT = {
    "model": "gpt2",
    "tokens": [*SCORED["tokens"], "  ", "▁▁a", "<mask>"],
    "token_type": [*SCORED["token_type"], 4, 1, 3],
    "merges": ["▁ ▁", "▁ a", "▁▁ a"],
    "unknown_token_id": 0,
    "bos_token_id": 1,
}
UNIGRAM = {
    "model": "t5",
    "tokens": ["<pad>", "</s>", "<unk>", "▁", "a", "▁a"],
    "token_type": [3, 3, 2, 1, 1, 1],
    "scores": [0.0, 0.0, 0.0, -2.0, -2.0, -3.0],
    "add_space_prefix": True,
    "remove_extra_whitespaces": True,
}
WORDS = {
    "model": "bert",
    "tokens": ["[UNK]", "[CLS]", "[SEP]", "[unused0]", "▁a", "a", "#", "▁"],
    "token_type": [3, 3, 3, 1, 1, 1, 1, 1],
    "unknown_token_id": 0,
    "cls_token_id": 1,
    "seperator_token_id": 2,
}


def gguf_file(base=KEYS, general=None, **changes):
    keys = {f"tokenizer.ggml.{k}": v for k, v in (base | changes).items() if v is not None}
    return container.serialize(keys | {f"general.{k}": v for k, v in (general or {}).items()})
