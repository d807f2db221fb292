"""Helpers that several test modules share."""

import base64
import json
import os
import shlex
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def missing(what):
    """Skip on a developer's machine; fail in CI, where everything must be installed."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing; .ci/run must install it")
    pytest.skip(f"{what} is missing")


def require(tool):
    return shutil.which(tool) or missing(tool)


def package_file(distribution, relative):
    """A data file of an installed package, found without importing the package."""
    try:
        return Path(metadata.distribution(distribution).locate_file(relative))
    except metadata.PackageNotFoundError:
        return missing(f"the package {distribution}")


PACKAGED = {
    "llama3": ("llama-models", "llama_models/llama3/tokenizer.model"),
    "llama4": ("llama-models", "llama_models/llama4/tokenizer.model"),
    "qwen": ("dashscope", "dashscope/resources/qwen.tiktoken"),
    "tekken": ("mistral-common", "mistral_common/data/tekken_240911.json"),
    "mistral-v1": ("mistral-common", "mistral_common/data/tokenizer.model.v1"),
    "mistral-v3": (
        "mistral-common",
        "mistral_common/data/mistral_instruct_tokenizer_240323.model.v3",
    ),
}
HUB = {
    "hub-gpt2": "openai-community/gpt2",
    "roberta": "FacebookAI/roberta-base",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "pythia": "EleutherAI/pythia-70m",
    "modernbert": "answerdotai/ModernBERT-base",
    "whisper": "openai/whisper-tiny",
    "bert": "google-bert/bert-base-uncased",
    "xlm-r": "FacebookAI/xlm-roberta-base",
    "t5": "google-t5/t5-small",
}


def vocab(short_name):
    """What to pass as VOCAB for one of the real vocabularies."""
    if short_name in PACKAGED:
        return str(package_file(*PACKAGED[short_name]))
    return HUB.get(short_name, short_name)


def tokconform(*arguments, cwd, stdin=None, env=None):
    """Run the command as a user would."""
    command = [sys.executable, "-m", "tokconform", *map(str, arguments)]
    done = subprocess.run(
        command, cwd=cwd, input=stdin or "", capture_output=True, text=True, timeout=280,
        env={**os.environ, "COLUMNS": "200", **(env or {})},
    )  # fmt: skip
    assert "Traceback" not in done.stderr, done.stderr
    assert "tokconform itself failed" not in done.stderr, done.stderr
    return done


def byte_vocabulary(folder):
    """A rank file in which each byte is its own ID. Use it with `--pattern gpt2`."""
    path = folder / "bytes.tiktoken"
    path.write_text("".join(f"{base64.b64encode(bytes([n])).decode()} {n}\n" for n in range(256)))
    return path


def misbehaving(vice, *arguments):
    script = ROOT / "tests/support/ports/misbehaving.py"
    return shlex.join([sys.executable, "-S", str(script), vice, *map(str, arguments)])


def patchy(**habits):
    script = ROOT / "tests/support/ports/patchy.py"
    return shlex.join([sys.executable, "-S", str(script), json.dumps(habits)])


def pids(trail):
    """What misbehaving ports have written to their trail so far."""
    return trail.read_text().split() if trail.exists() else []


def serving(*arguments):
    return shlex.join([sys.executable, "-m", "tokconform", "serve", *arguments])
