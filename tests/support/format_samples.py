"""Vocabularies, texts and the real libraries, for the tests of conversions."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import tokenizers
import typer
from hypothesis import strategies as st
from typer.testing import CliRunner

from support import vocab
from tokconform.cli import diff_vocab, export
from tokconform.vocabularies import Spec, open_vocabulary
from tokref import bytelevel, formats
from tokref.formats import vocab_merges

TEXTS = [
    "Hello, world! It's 20245 and they'LL go.",
    "a  b     c\n\n\t d" + " " * 30 + "\n  ",
    "cafe\u0301 naïve 中文 😀 Привет \0\x85 việc",
    "<|endoftext|>\u0338 <|extratoken_1|><|extratoken_143|> <|extratoken_14 <|fim_prefix|>x",
    "",
]


@cache
def real(name):
    return open_vocabulary(Spec(vocab(name)))


def hub_document(name):
    return json.loads(real(name).source.paths[0].read_bytes())


def gptj_document():
    """GPT-J's shape: GPT-2, and 143 added tokens that are not special."""
    document = hub_document("hub-gpt2")
    extra = document["added_tokens"][0] | {"special": False}
    document["added_tokens"] += [
        extra | {"id": 50256 + n, "content": f"<|extratoken_{n}|>"} for n in range(1, 144)
    ]
    return document


def tiny(extra=(), merges=("a b", "ab c", "b c"), **changes):
    tokens = [*bytelevel.ALPHABET, "ab", "abc", "bc", *extra, "<|endoftext|>"]
    tokenizer = vocab_merges.assemble({token: n for n, token in enumerate(tokens)}, merges)
    return replace(tokenizer, **changes)


def written(tokenizer, format_name, tokens_only=False):
    (data,) = formats.write(tokenizer, format_name, tokens_only).values()
    return data


def saved(folder, data, name="vocabulary"):
    path = Path(folder, name)
    path.write_bytes(data)
    return path


def library_ids(document):
    library = tokenizers.Tokenizer.from_str(document.decode())
    return [library.encode(text).ids for text in TEXTS]


def run(*words):
    app = typer.Typer()
    app.command("export")(export.command)
    app.command("diff-vocab")(diff_vocab.command)
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@st.composite
def mutations(draw, data, busy):
    """`data` with a few stretches overwritten, dropped or added; half of them before `busy`."""
    mutated = bytearray(data)
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, busy) | st.integers(0, len(data)))
        new = draw(st.binary(max_size=8) | st.sampled_from([b"\xff" * 8, bytes(4), b"\x09"]))
        mutated[at : at + draw(st.sampled_from([len(new), len(new), 0, 5]))] = new
    return bytes(mutated)
