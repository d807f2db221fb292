"""Mistakes of real ports that are easy to name wrongly, made here with `tokenizers` alone."""

import json
import re
import unicodedata
from types import SimpleNamespace

import pytest
import tokenizers

import tokconform
from support.harness import HUB, home
from tokconform.report.text import show_data
from tokconform.vocabularies import open_vocabulary

pytestmark = pytest.mark.slow


def described(name):
    return json.loads(open_vocabulary(home(name)).files("tokenizer.json")[0].read_bytes())


def library(description):
    return tokenizers.Tokenizer.from_str(json.dumps(description))


def encoder(description, before=str, after=list):
    tokenizer = library(description)
    return SimpleNamespace(
        encode_special=lambda s: after(tokenizer.encode(before(s), add_special_tokens=False).ids)
    )


def scores_of_zero(file):
    file["model"]["vocab"] = [[piece, 0.0] for piece, _ in file["model"]["vocab"]]
    return encoder(file)


def padded(file):
    return encoder(file, after=lambda ids: ids + [0] * (128 - len(ids)))


def cut_from_the_end(file):
    tokenizer, vocab = library(file), file["model"]["vocab"]

    def word(text):
        ids = []
        while text:
            spellings = (("##" if at else "") + text[at:] for at in range(len(text)))
            at, token = next(
                (found for found in enumerate(spellings) if found[1] in vocab), (0, "")
            )
            if not token:
                return [100]
            ids, text = [vocab[token], *ids], text[:at]
        return ids

    def encode(text):
        ids = []
        for part in re.split(r"(\[(?:PAD|UNK|CLS|SEP|MASK)\])", text):
            normalized = tokenizer.normalizer.normalize_str(part)
            words = [found for found, _ in tokenizer.pre_tokenizer.pre_tokenize_str(normalized)]
            if part in vocab and len(part) > 4 and part[0] == "[" and part.isupper():
                ids.append(vocab[part])
            else:
                ids += (n for w in words for n in (word(w) if len(w) <= 100 else [100]))
        return ids

    return SimpleNamespace(encode_special=encode)


def whole_words(file):
    long_words = {"type": "WordLevel", "vocab": file["model"]["vocab"], "unk_token": "[UNK]"}
    return encoder(file | {"model": long_words})


def digits_as_white_space(file):
    file["pre_tokenizer"]["pretokenizers"][0] = {"type": "WhitespaceSplit"}
    return encoder(file)


def stream_safe(file):
    def guarded(text):
        run, kept = 0, ""
        for char in text:
            marks = [bool(unicodedata.combining(c)) for c in unicodedata.normalize("NFKD", char)]
            if run + [*marks, False].index(False) > 30:
                run, kept = 0, kept + "\u034f"
            run = run + len(marks) if all(marks) else marks[::-1].index(False)
            kept += char
        return kept

    return encoder(file, guarded)


def trimmed_if_both_ends_are_blank(file):
    return encoder(file, lambda s: s.strip(" ") if s[:1] == s[-1:] == " " else s)


def tidied(file):
    decode = library(file).decode
    return SimpleNamespace(
        decode_text=lambda ids: re.sub(r"(?<=[^\W\d_]) (?=[,.])", "", decode(ids, False))
    )


def joined_by_spaces(file):
    tokenizer = library(file)
    return SimpleNamespace(decode_text=lambda ids: " ".join(map(tokenizer.id_to_token, ids)))


def numbered_by_merge_rank(file):
    model = file["model"]
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    merged = ("".join(m if isinstance(m, list) else m.split(" ")) for m in model["merges"])
    tokens, decoder = dict(enumerate([*alphabet, *merged])), library(file).decoder
    tokens |= {token["id"]: token["content"] for token in file["added_tokens"]}
    return SimpleNamespace(decode_text=lambda ids: decoder.decode([tokens[n] for n in ids]))


# The vocabulary, the port, the stage, and how the cause begins.
MISTAKES = [
    ("t5", scores_of_zero, "load", "scores=zeroed"),
    ("bert", padded, "wrap", "padding=right:0:to:128"),
    ("bert", cut_from_the_end, "merge", "wordpiece-search=from-end"),
    ("bert", lambda file: encoder(file, str.lower), "normalize", "text-converted=input:lower"),
    ("bert", whole_words, "merge", "wordpiece-search=whole-words"),
    ("bert", joined_by_spaces, "decode", "tokens-joined=spaces:as-spelled"),
    ("smollm2", numbered_by_merge_rank, "load", "id-map=decoding:"),
    ("smollm2", digits_as_white_space, "split", "stage=becomes:Digits:white-space"),
    ("pythia", stream_safe, "normalize", "stream-safe="),
    ("gpt2", trimmed_if_both_ends_are_blank, "normalize", "trimmed-if="),
    ("gpt2", tidied, "decode", "space-dropped="),
]


def findings(name, port):
    return tokconform.check(HUB.get(name, name), python=port, level="quick").runs[0].findings


@pytest.mark.parametrize(
    ("name", "make", "stage", "cause"), MISTAKES, ids=[row[1].__name__ for row in MISTAKES]
)
def test_one_mistake_is_one_finding_with_its_stage_and_cause(name, make, stage, cause):
    found = findings(name, make(described(name)))
    summary = [(f.stage, f.causes, f.title, show_data(f.input)) for f in found]
    assert [(f.stage, f.causes[0][: len(cause)]) for f in found if f.causes] == [(stage, cause)], (
        summary
    )
    assert len(found) == 1, summary


def test_a_bug_of_length_is_shown_on_plain_ascii():
    (finding,) = findings("gpt2", encoder(described("gpt2"), after=lambda ids: ids[-512:]))
    assert finding.causes == ["limit=ids:512:last"]
    assert show_data(finding.input) == '"a " × 512'
