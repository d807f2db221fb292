"""The strip flags that llama.cpp gives added tokens by a model's name or architecture.

A GGUF file has no place for `lstrip` or `rstrip`. As in llama.cpp, the first of these rules that
applies sets them:

- `<mask>` has `lstrip` if `tokenizer.ggml.pre` is `jina-v2-code`, `jina-v2-de`, `jina-v2-es` or
  `mmbert`, or if `general.architecture` is `nomic-bert-moe` or `jina-bert-v3`.
- All added tokens but `<unk>`, `<s>` and `<|endoftext|>` have `rstrip` if `general.name` holds
  `phi-3` or `phi3`, in any letter case.
- `[MASK]` has `lstrip` if `general.name` holds `modern-bert`.

The authority for `llama` and `t5` is sentencepiece, which has no such flags. There, a text with a
control token is `undefined`, so the flags show only in the reference, and a user-defined piece gets
none.
"""

from dataclasses import replace

from tokref.added import AddedToken
from tokref.formats.gguf.container import Container

MASK_STRIPS_LEFT = ("nomic-bert-moe", "jina-bert-v3")  # parts of an architecture's name
PHI_3 = ("phi-3", "phi3")  # parts of a model's name
PHI_3_UNSTRIPPED = ("<unk>", "<s>", "<|endoftext|>")


def with_implied_flags(file: Container, added: tuple[AddedToken, ...]) -> tuple[AddedToken, ...]:
    """Only the first rule that applies is followed, and the pre-tokenizer's comes first."""
    architecture = file.get("general.architecture", str, "")
    name = file.get("general.name", str, "").lower()
    if any(token.lstrip for token in added):
        return added
    if any(part in architecture for part in MASK_STRIPS_LEFT):
        return _stripping_left("<mask>", added)
    if any(part in name for part in PHI_3):
        return tuple(replace(t, rstrip=t.content not in PHI_3_UNSTRIPPED) for t in added)
    return _stripping_left("[MASK]", added) if "modern-bert" in name else added


def _stripping_left(content: str, added: tuple[AddedToken, ...]) -> tuple[AddedToken, ...]:
    return tuple(replace(token, lstrip=token.content == content) for token in added)
