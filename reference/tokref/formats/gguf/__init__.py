"""The vocabulary in a GGUF file: llama.cpp's `tokenizer.ggml` keys, or fastGPT's tensors.

Versions 2 and 3 are read, in either byte order. Weights are never read, and so never checked. Any
shard of a model, or their folder, leads to the first shard, and `mmproj` files are skipped. The key
`tokenizer.ggml.model` names the kind of vocabulary. The other keys below also begin with
`tokenizer.ggml.`:

- `gpt2`, `gemma4` and `whitespace` are BPE with a merge list, judged by tokenizers. Tokens are
  byte-level spellings or text, and added tokens are text. They read `merges`, `pre` and
  `normalizer.nfc`, and for text also `normalizer.lowercase` and `metaspace.prepend_scheme`.
- `llama` is SentencePiece's BPE, judged by sentencepiece. It reads `scores`, `add_space_prefix`,
  `remove_extra_whitespaces` and `precompiled_charsmap`. Missing scores are all equal. Spaces in a
  user-defined piece are read as `▁` and written back as spaces, as llama.cpp's converter does.
- `t5` is Unigram, judged by sentencepiece. It reads the same keys, and `normalizer.nfc`, which is
  applied first.
- `bert` is WordPiece, judged by tokenizers. It writes `▁word` for `word` and `ing` for `##ing`, and
  reads `normalizer.lowercase`, `normalizer.strip_accents` and `seperator_token_id`. Without
  `normalizer.lowercase`, the casing is guessed as for `vocab.txt`, although llama.cpp lowercases
  regardless.
- `rwkv`, `plamo2`, `plamo3` and `hybriddna` are refused.

BOS and EOS come from `bos_token_id`, `eos_token_id`, `add_bos_token` and `add_eos_token`. As in
llama.cpp, `bert` always has BOS and the separator, and `gemma4` and `granite-embed-multi-311m`
always have BOS. A `token_type` of 3 is special, 4 is added, 5 is unused, and 0 or none is normal.
An empty token is unused, and unused tokens fill gaps in the IDs.

An exported file has no tensors, so load it in llama.cpp with `vocab_only`. It also holds the
model's token roles and chat templates. Two exports are not exact, and `export` says so: NFC, which
llama.cpp does not apply, and Unigram from a `tokenizer.json`, which becomes SentencePiece's.
`--authority sentencepiece` starts from the model's `.model` file instead.

Export refuses:

- for all kinds: more gaps than tokens, several fixed tokens at one end of the text, and flags of
  added tokens that change answers;
- for merge lists: a pipeline that has no name, and tokens that need another setting for whole
  pieces than llama.cpp's;
- for `llama`: squeezed spaces, a character map, or no byte pieces;
- for `t5`: byte fallback, and steps other than SentencePiece's;
- for `llama` and `t5`: user-defined pieces with a dummy prefix (Mistral v3), because llama.cpp puts
  a space after each;
- for `bert`: a pipeline other than BERT's.

The placeholder `{gguf}` allows those user-defined pieces and Unigram's byte fallback, so that a
check can show what llama.cpp makes of them.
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
