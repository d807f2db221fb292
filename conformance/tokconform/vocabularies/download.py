"""Fetch vocabulary files. Only data is downloaded, and nothing from a repository is ever run."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from tokconform.model import CheckError
from tokconform.storage import cache_dir, write_atomically
from tokref import bytelevel
from tokref.formats import ranks
from tokref.patterns.families import FAMILIES

# Each of tiktoken's encodings, and the rank file that it uses.
ENCODINGS = {
    "gpt2": "r50k_base",
    "r50k_base": "r50k_base",
    "p50k_base": "p50k_base",
    "p50k_edit": "p50k_base",
    "cl100k_base": "cl100k_base",
    "o200k_base": "o200k_base",
    "o200k_harmony": "o200k_base",
}
GPT2_REPOSITORY = "openai-community/gpt2"
GPT2_REVISION = "607a30d783dfa663caf39e06633721c8d4cfcd7e"
GPT2_FILES = ("vocab.json", "merges.txt", "tokenizer.json", "tokenizer_config.json", "config.json")
TOKENIZER_FILES = [
    *GPT2_FILES, "special_tokens_map.json", "added_tokens.json", "vocab.txt", "tekken.json",
    "tokenizer.model", "spiece.model", "sentencepiece.bpe.model", "tiktoken.model", "*.tiktoken",
]  # fmt: skip


def hub_folder(repository: str, revision: str | None) -> Path:
    from huggingface_hub import errors, snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        with disable_progress_bars():
            return Path(
                snapshot_download(repository, revision=revision, allow_patterns=TOKENIZER_FILES)
            )
    except errors.GatedRepoError:
        remedy = "It is gated: accept its terms on the hub, and set HF_TOKEN."
    except errors.RevisionNotFoundError:
        remedy = f"It has no revision {revision}."
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        remedy = "Check the spelling; a private model needs HF_TOKEN."
    except Exception as error:  # each HTTP client has its own family of errors
        remedy = f"{_first_line(error)} Check the name and the network, or give a local path."
    raise CheckError(
        f"{repository} is not a local path, and could not be fetched from the Hugging Face hub. "
        + remedy
    )


@cache
def gpt2_folder() -> Path:
    """The pinned GPT-2 files. Once they are cached, this needs no network."""
    from huggingface_hub import try_to_load_from_cache

    cached = [
        try_to_load_from_cache(GPT2_REPOSITORY, f, revision=GPT2_REVISION) for f in GPT2_FILES
    ]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent
    return hub_folder(GPT2_REPOSITORY, GPT2_REVISION)


def rank_file(encoding: str) -> Path:
    """The encoding's rank file, checked against its pinned hash."""
    name = ENCODINGS[encoding]
    path = cache_dir() / "vocabularies" / f"{name}.tiktoken"
    for candidate in (path, tiktoken_cache_file(name)):
        if candidate.is_file() and _is_pinned(name, candidate.read_bytes()):
            return candidate
    data = _from_gpt2(name) if name in ("r50k_base", "p50k_base") else _from_tiktoken(name)
    if not _is_pinned(name, data):
        raise CheckError(
            f"The download of {encoding} does not have its pinned hash. "
            "Remove it from the Hugging Face or tiktoken cache and try again."
        )
    write_atomically(path, data)
    return path


def tiktoken_cache_file(name: str) -> Path:
    folder = os.environ.get("TIKTOKEN_CACHE_DIR") or os.environ.get("DATA_GYM_CACHE_DIR")
    key = hashlib.sha1(_url(name).encode()).hexdigest()
    return Path(folder or Path(tempfile.gettempdir(), "data-gym-cache"), key)


def _url(name: str) -> str:
    return f"https://openaipublic.blob.core.windows.net/encodings/{name}.tiktoken"


def _is_pinned(name: str, data: bytes) -> bool:
    return hashlib.sha256(data).hexdigest() == FAMILIES[name].sha256


def _from_gpt2(name: str) -> bytes:
    """r50k is GPT-2 less its special token; p50k adds runs of 2 to 25 spaces."""
    try:
        vocab = json.loads((gpt2_folder() / "vocab.json").read_bytes())
        del vocab["<|endoftext|>"]
    except (ValueError, KeyError):
        return b""  # damaged, as the hash will say
    if name == "p50k_base":
        vocab |= {bytelevel.spell(b" " * n): 50255 + n for n in range(2, 26)}
    return ranks.serialize(vocab)


def _from_tiktoken(name: str) -> bytes:
    from tiktoken.load import read_file_cached

    try:
        return read_file_cached(_url(name), FAMILIES[name].sha256)
    except Exception as error:  # a network error from `requests`, or a wrong hash
        raise CheckError(
            f"{name} is not cached, and tiktoken could not download it ({type(error).__name__}). "
            f"Check the network, or fetch {_url(name)} elsewhere and give that file's path."
        ) from None


def _first_line(error: Exception) -> str:
    lines: Iterator[str] = filter(None, map(str.strip, str(error).splitlines()))
    return f"{type(error).__name__}: {next(lines, '')[:200].rstrip('.')}."
