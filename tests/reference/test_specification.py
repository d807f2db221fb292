"""The examples in the reference's docstrings and in docs/specification.md are true."""

import ast
import doctest
import re
from dataclasses import replace
from importlib import import_module

import pytest
import tokenizers

from support import ROOT, vocab
from support.reference_samples import (
    BYTE_LEVEL,
    added,
    assert_cuts_alike,
    assert_offsets_alike,
    document,
    library_of,
    reference_of,
    tiktoken_of,
)
from tokconform.core.operations import Op
from tokconform.expected import source_for
from tokconform.vocabularies import Spec, open_vocabulary
from tokref.formats import ranks

PAGE = (ROOT / "docs/specification.md").read_text(encoding="utf-8")
NAMES = {"gpt-2": "gpt2", "mistral": "mistral-v1"}


@pytest.mark.parametrize(
    "stage", [
        "tokenizer", "added", "normalize", "split", "decode", "models.bpe", "models.wordpiece",
        "models.unigram", "unicode.graphemes", "formats.json_numbers", "spans", "offsets",
        "postprocess",
    ],
)  # fmt: skip
def test_each_stage_has_a_worked_example(stage):
    results = doctest.testmod(import_module(f"tokref.{stage}"))
    assert results.attempted and not results.failed


def rows(*columns):
    """The rows of the page's tables that have all these columns."""
    found = []
    for table in re.findall(r"(?m)(?:^\|.*\n)+", PAGE):
        head, _, *body = (re.split(r" ?(?<!\\)\| ?", line)[1:-1] for line in table.splitlines())
        if set(columns) <= set(head):
            found += [dict(zip(head, cells, strict=True)) for cells in body]
    assert found, columns
    return found


def text_of(row):
    return ast.literal_eval(row["Input"].strip("`").replace(r"\|", "|"))


def ids_of(cell):
    return [int(n) for n in cell.split()]


@pytest.mark.slow
@pytest.mark.parametrize("row", rows("Vocabulary", "Input", "IDs"), ids=lambda row: row["IDs"])
def test_real_vocabularies(row):
    name = re.match(r"[\w-]+", row["Vocabulary"])[0].lower()
    spec, op = Spec(vocab(NAMES.get(name, name))), Op(row.get("Operation", "encode").strip("`"))
    plain = replace(open_vocabulary(spec).reference, fast=False)
    assert getattr(plain, op)(text_of(row)) == ids_of(row["IDs"])
    oracle = source_for(open_vocabulary(spec))
    assert oracle.expect(op, [text_of(row).encode()])[0].ids == ids_of(row["IDs"])


def assert_both_give(described, text, cell):
    plain = replace(reference_of(described), fast=False)
    assert plain.encode(text) == library_of(described).encode(text).ids == ids_of(cell)


@pytest.mark.parametrize("row", rows("Added tokens"), ids=lambda row: row["IDs"])
def test_added_tokens(row):
    listed = re.findall(r"`(\w+)`(?: \(`(\w+)`\))?", row["Added tokens"])
    tokens = [added(text, **{flag: True} if flag else {}) for text, flag in listed]
    described = document(added_tokens=tokens, pre_tokenizer=BYTE_LEVEL)
    assert_both_give(described, text_of(row), row["IDs"])


@pytest.mark.parametrize("row", rows("Tokens from 0"), ids=text_of)
def test_kinds_of_bpe(row):
    tokens = {token: n for n, token in enumerate(row["Tokens from 0"].strip("`").split())}
    model = {"vocab": tokens, "merges": re.findall("`(.+?)`", row["Merges"])}
    text = text_of(row)
    assert_both_give(document(model), text, row["Merge list"])
    assert_both_give(document(model | {"ignore_merges": True}), text, row["With `ignore_merges`"])
    plain = replace(ranks.assemble(tokens, ".+", {}), fast=False)
    assert plain.encode(text) == tiktoken_of(tokens, ".+").encode(text) == ids_of(row["Ranks"])


def from_the_hub(row):
    name = re.match(r"[\w-]+", row["Vocabulary"])[0].lower()
    vocabulary = open_vocabulary(Spec(vocab({"gpt-2": "hub-gpt2"}.get(name, name))))
    return vocabulary.reference, tokenizers.Tokenizer.from_file(str(vocabulary.source.paths[0]))


@pytest.mark.slow
@pytest.mark.parametrize("row", rows("Spans"), ids=lambda row: row["Spans"])
def test_offsets(row):
    reference, library = from_the_hub(row)
    spans = [f"{start}-{end}" for _, start, end in reference.encode_offsets(text_of(row))]
    assert spans == row["Spans"].split()
    assert_offsets_alike(reference, library, [text_of(row)])


@pytest.mark.parametrize("row", rows("Pair", "Types"), ids=lambda row: row["Pair"])
def test_pairs(row):
    reference, library = from_the_hub(row)
    texts = [ast.literal_eval(row[column].strip("`")) for column in ("First", "Second")]
    expected = list(zip(ids_of(row["Pair"]), ids_of(row["Types"]), strict=True))
    assert reference.encode_pair(*texts, int(row["Limit"])) == expected
    assert_cuts_alike(reference, library, *texts, [int(row["Limit"])])


@pytest.mark.parametrize("row", rows("Vocabulary", "IDs", "Text"), ids=lambda row: row["IDs"])
def test_decoding(row):
    name = re.match(r"[\w-]+", row["Vocabulary"])[0].lower()
    spec, text = Spec(vocab(NAMES[name])), ast.literal_eval(row["Text"].strip("`"))
    reference = open_vocabulary(spec).reference
    assert reference.decode_text(ids_of(row["IDs"])) == text
    oracle = source_for(open_vocabulary(spec))
    assert oracle.expect(Op.DECODE_TEXT, [row["IDs"].encode()])[0].data == text.encode()
