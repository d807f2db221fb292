"""What a rank file does not hold: its split pattern and its special tokens."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches

from tokref.errors import VocabularyError

_CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"


def _cased_words(ending: str, less: str = "") -> str:
    upper = rf"[\p{{Lu}}\p{{Lt}}\p{{Lm}}\p{{Lo}}\p{{M}}{less}]"
    lower = rf"[\p{{Ll}}\p{{Lm}}\p{{Lo}}\p{{M}}{less}]"
    return f"{_LEAD}{upper}*{lower}+{ending}|{_LEAD}{upper}+{lower}*{ending}"


def _rest(digits: str, after_symbols: str) -> str:
    return rf"|\p{{N}}{digits}| ?[^\s\p{{L}}\p{{N}}]+[{after_symbols}]*|{_SPACES}"


GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
# tiktoken's spelling of GPT2: the same pieces.
R50K = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+"
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
O200K = _cased_words(_CONTRACTIONS + "?") + _rest("{1,3}", r"\r\n/")
LLAMA3 = rf"{_CONTRACTIONS}|{_LEAD}\p{{L}}+" + _rest("{1,3}", r"\r\n")
QWEN = rf"{_CONTRACTIONS}|{_LEAD}\p{{L}}+" + _rest("", r"\r\n")
# Qwen 3.5 counts marks as letters.
QWEN35 = QWEN.replace(r"?\p{L}+", r"?[\p{L}\p{M}]+").replace(r"[^\s\p{L}", r"[^\s\p{L}\p{M}")
TEKKEN = _cased_words("") + _rest("", r"\r\n/")
KIMI = r"[\p{Han}]+|" + _cased_words(_CONTRACTIONS + "?", r"&&[^\p{Han}]") + _rest("{1,3}", r"\r\n")

# The same pieces without possessive repeats or `$`, which engines read differently.
PORTABLE = {
    R50K: GPT2,
    CL100K: LLAMA3.replace(_SPACES, r"\s+(?![\s\S])|" + _SPACES),
}


@dataclass(frozen=True)
class Family:
    pattern: str
    size: int = 0  # of the rank file that the special tokens belong to
    sha256: str = ""
    specials: dict[str, int] = field(default_factory=dict)
    nfc: bool = False  # its makers normalize before they call tiktoken


def _barred(start: int, names: Iterable[str]) -> dict[str, int]:
    return {f"<|{name}|>": start + n for n, name in enumerate(names)}


def _reserved(start: int, stop: int, kind: str = "") -> list[str]:
    return [f"{kind}reserved_special_token_{n}" for n in range(start, stop)]


_FIM = ["fim_prefix", "fim_middle", "fim_suffix"]
_O200K = {"<|endoftext|>": 199999, "<|endofprompt|>": 200018}
_HARMONY = [
    "startoftext", "endoftext", "reserved_200000", "reserved_200001", "return", "constrain",
    "reserved_200004", "channel", "start", "end", "message", "reserved_200009",
    "reserved_200010", "reserved_200011", "call",
    *(f"reserved_{n}" for n in range(200013, 201088)),
]  # fmt: skip
_LLAMA3 = [
    "begin_of_text", "end_of_text", *_reserved(0, 2), "finetune_right_pad_id", "step_id",
    "start_header_id", "end_header_id", "eom_id", "eot_id", "python_tag", "image",
    *_reserved(2, 246),
]  # fmt: skip
_LLAMA4 = [
    "begin_of_text", "end_of_text", *_FIM, "header_start", "header_end", "eom", "eot", "step",
    *_reserved(0, 6, "text_post_train_"), "python_start", "python_end", "finetune_right_pad",
    *_reserved(8, 69, "text_post_train_"), "image_start", "image_end",
    *_reserved(0, 2, "vision_"), "tile_x_separator", "tile_y_separator",
    *_reserved(2, 6, "vision_"), "image", *_reserved(6, 7, "vision_"), "patch",
    *_reserved(7, 1048, "vision_"), *_reserved(0, 8, "reasoning_"),
    "reasoning_thinking_start", "reasoning_thinking_end", *_reserved(0, 904),
]  # fmt: skip
_QWEN = ["endoftext", "im_start", "im_end", *(f"extra_{n}" for n in range(205))]
_QWEN35 = [
    *_barred(0, [
        "endoftext", "im_start", "im_end", "object_ref_start", "object_ref_end", "box_start",
        "box_end", "quad_start", "quad_end", "vision_start", "vision_end", "vision_pad",
        "image_pad", "video_pad",
    ]),
    "<tool_call>", "</tool_call>", *_barred(0, [*_FIM, "fim_pad", "repo_name", "file_sep"]),
    "<tool_response>", "</tool_response>", "<think>", "</think>", "<|audio_start|>",
    "<|audio_end|>", "<tts_pad>", "<tts_text_bos>", "<tts_text_eod>", "<tts_text_bos_single>",
    "<|audio_pad|>",
]  # fmt: skip

_END = {"<|endoftext|>": 50256}
_R50K_FILE = 50256, "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930"
_P50K_FILE = 50280, "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069"
_CL100K_FILE = 100256, "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"
_O200K_FILE = 199998, "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"
_LLAMA3_FILE = 128000, "82e9d31979e92ab929cd544440f129d9ecd797b69e327f80f17e1c50d5551b55"
_LLAMA4_FILE = 200000, "d0bdbaf59b0762c8c807617e2d8ea51420eb1b1de266df2495be755c8e0ed6ed"
_QWEN_FILE = 151643, "b2b1b8dfb5cc5f024bafc373121c6aba3f66f9a5a0269e243470a1de16a33186"
_QWEN35_FILE = 248044, "8dde380a6405e935f5de16a99eb61c824f3f814dd1ed298784c72babb7a03cdd"
_KIMI_FILE = 163584, "b6c497a7469b33ced9c38afb1ad6e47f03f5e5dc05f15930799210ec050c5103"

FAMILIES = {
    "gpt2": Family(R50K, *_R50K_FILE, _END),
    "r50k_base": Family(R50K, *_R50K_FILE, _END),
    "p50k_base": Family(R50K, *_P50K_FILE, _END),
    "p50k_edit": Family(R50K, *_P50K_FILE, _END | _barred(50281, _FIM)),
    "cl100k_base": Family(
        CL100K, *_CL100K_FILE, _barred(100257, ["endoftext", *_FIM]) | {"<|endofprompt|>": 100276}
    ),
    "o200k_base": Family(O200K, *_O200K_FILE, _O200K),
    "o200k_harmony": Family(O200K, *_O200K_FILE, _O200K | _barred(199998, _HARMONY)),
    "llama3": Family(LLAMA3, *_LLAMA3_FILE, _barred(128000, _LLAMA3)),
    "llama4": Family(O200K, *_LLAMA4_FILE, _barred(200000, _LLAMA4)),
    "qwen": Family(QWEN, *_QWEN_FILE, _barred(151643, _QWEN), nfc=True),
    "qwen35": Family(
        QWEN35, *_QWEN35_FILE, {token: 248044 + n for n, token in enumerate(_QWEN35)}, nfc=True
    ),
    "tekken": Family(TEKKEN),
    "kimi": Family(KIMI, *_KIMI_FILE),  # each model's configuration names its special tokens
}


def named(pattern: str) -> Family | None:
    """The family that `pattern` names, or None if it is a regex."""
    name = pattern.lower()
    if family := FAMILIES.get(name) or FAMILIES.get(f"{name}_base"):
        return family
    if re.fullmatch(r"[a-z][a-z0-9_.-]*", name):
        close = get_close_matches(name, FAMILIES, n=1)
        hint = f"Did you mean {close[0]}? " if close else ""
        raise VocabularyError(
            f"There is no pattern named {pattern!r}. {hint}Give a regex, or one of: "
            f"{', '.join(FAMILIES)}."
        )
    return None
