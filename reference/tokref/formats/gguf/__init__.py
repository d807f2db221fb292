"""The vocabulary in a GGUF file: llama.cpp's `tokenizer.ggml` keys, or fastGPT's tensors.

The key `model` names a kind of vocabulary, and each kind has a module here.
"""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tokref.errors import Unsupported, VocabularyError
from tokref.fast import Tokenizer
from tokref.formats.files import Sample
from tokref.formats.gguf import byte_level, fastgpt, scored, text_level, wordpiece
from tokref.formats.gguf.container import Container, Value, opened, serialize
from tokref.formats.gguf.names import BY_NAME, TextPipeline
from tokref.formats.gguf.stripping import with_implied_flags
from tokref.formats.gguf.tokens import KEY, ROLE_KEYS, TOKENS, Keys
from tokref.models.bpe import MergeListBPE
from tokref.models.wordpiece import WordPiece

TEMPLATE = "tokenizer.chat_template"  # and after a full stop, the name of any other template
# Of a model in several files, only the first has the vocabulary. A projector for images has none.
_SHARD_NUMBER = r"(?<=-)(?!00001)\d{5}(?=-of-\d{5}\.gguf$)"
SECONDARY = rf"{_SHARD_NUMBER}|mmproj.*\.gguf$"
# llama.cpp wants an architecture even for a vocabulary alone. Other models are named as theirs.
ARCHITECTURES = {"t5": "t5encoder"}


class Role(NamedTuple):
    id: int
    text: str | None  # None if no token has the ID


class Metadata(NamedTuple):
    roles: dict[str, Role]  # by their names in tokenizer_config.json, such as "eos_token"
    templates: dict[str, str]  # chat templates by name; the main one is "default"


def gather(sample: Sample) -> tuple[Path]:
    """From any shard of a model to the first."""
    first = sample.path.with_name(re.sub(_SHARD_NUMBER, "00001", sample.path.name))
    return (first if first.is_file() else sample.path,)


def read(path: Path, pattern: str | None) -> Tokenizer:
    with opened(path) as file:
        tokenizer = _read_model(file, pattern)
        return replace(tokenizer, added=with_implied_flags(file, tokenizer.added))


def _read_model(file: Container, pattern: str | None) -> Tokenizer:
    model = file.get(KEY + "model", str, "")
    name = model if model == "gemma4" else file.get(KEY + "pre", str, "")
    pipeline = BY_NAME.get(pattern or name)
    match model:
        case "gpt2" | "gemma4" | "whitespace" if isinstance(pipeline, TextPipeline):
            return text_level.read(file, pipeline)
        case "gpt2" if not isinstance(BY_NAME.get(name), TextPipeline):
            return byte_level.read(file, pattern)
        case "" if fastgpt.recognises(file):
            return fastgpt.read(file, pattern)
        case "" | "none" | "no_vocab":
            raise VocabularyError(
                "it holds no vocabulary. Of a model in several files, name the first."
            )
        case _ if pattern:
            raise VocabularyError("it says itself how text is split. Leave out the pattern.")
        case "llama" | "t5":
            return scored.read(file, model)
        case "bert":
            return wordpiece.read(file)
    raise Unsupported(
        f"the reference has no {model[:60]!r} tokenizer for GGUF. Use the model's tokenizer.json."
    )


def metadata(path: Path) -> Metadata:
    """What a file states beside its vocabulary. llama.cpp's defaults are not filled in."""
    with opened(path) as file:
        return Metadata(_roles(file), _templates(file))


def _roles(file: Container) -> dict[str, Role]:
    keys = {role: KEY + key for role, key in ROLE_KEYS.items() if KEY + key in file.fields}
    texts = file.array(TOKENS, str) if keys else []
    ids = {role: file.get(key, int, -1) for role, key in keys.items()}
    return {role: Role(n, texts[n] if 0 <= n < len(texts) else None) for role, n in ids.items()}


def _templates(file: Container) -> dict[str, str]:
    return {
        key[len(TEMPLATE) + 1 :] or "default": file.get(key, str, "")
        for key in file.fields
        if f"{key}.".startswith(f"{TEMPLATE}.")
    }


def template_name(name: str) -> str:
    """How a key spells the name of a template."""
    return re.sub("[^A-Za-z0-9]", "_", name)


def write(
    tokenizer: Tokenizer, tokens_only: bool = False, stated: Metadata | None = None
) -> dict[str, bytes]:
    """The file names its pipeline, so `tokens_only` allows only what llama.cpp gets wrong."""
    model = tokenizer.model
    if model.byte_level:
        keys = byte_level.keys(tokenizer)
    elif isinstance(model, MergeListBPE):
        keys = text_level.keys(tokenizer, model)
    elif isinstance(model, WordPiece):
        keys = wordpiece.keys(tokenizer, model)
    else:
        keys = scored.keys(tokenizer, tokens_only)
    kind = str(keys["model"])
    fields: dict[str, Value] = {"general.architecture": ARCHITECTURES.get(kind, kind)}
    if stated:
        keys |= _role_keys(stated.roles, keys)
        fields |= _template_fields(stated.templates)
    return {"vocabulary.gguf": serialize(fields | {KEY + key: keys[key] for key in keys})}


def _role_keys(roles: dict[str, Role], keys: Keys) -> Keys:
    """An ID that encoding needs stays. One that was only guessed from its name gives way."""
    return {
        key: roles[role].id
        for role, key in ROLE_KEYS.items()
        if role in roles and (key not in keys or keys.get(f"add_{role}") is False)
    }


def _template_fields(templates: dict[str, str]) -> dict[str, Value]:
    others = {template_name(name): text for name, text in templates.items() if name != "default"}
    return {
        **({TEMPLATE: templates["default"]} if "default" in templates else {}),
        **({f"{TEMPLATE}s": [*others]} if others else {}),
        **{f"{TEMPLATE}.{name}": text for name, text in others.items()},
    }
