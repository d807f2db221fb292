"""Every parser of outside input, with sound samples. scripts/fuzz_parsers.py mutates those.

A sample is one string of bytes, so a format of several files has them joined by SEPARATOR.
"""

import base64
import io
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyarrow
import pyarrow.parquet

import tokref
from support import ROOT, folders
from support.format_samples import tiny, written
from support.gguf_samples import SCORED, TEXT, UNIGRAM, WORDS, gguf_file
from support.reference_samples import RULES, character_map
from tokconform.baseline.file import read_baseline
from tokconform.checking.options import make_options
from tokconform.core.model import CheckError
from tokconform.core.operations import Op
from tokconform.corpus_files import ReadOptions, file_parts
from tokconform.report import store
from tokconform.targets import protocol
from tokconform.vocabularies.difference import compare
from tokconform.vocabularies.folder import JSON_FILES, read_configuration
from tokref import VocabularyError, formats
from tokref.character_map import CharacterMap, MapClusters, MapLongest
from tokref.formats import gguf, sentencepiece
from tokref.formats.files import NeedsPattern
from tokref.formats.sentencepiece import Kind, Piece

SEPARATOR = b"\n--next file--\n"
REFUSALS = (CheckError, VocabularyError)  # any other exception is a bug
RELEASED = ROOT / "tests/released/files"
SAMPLE_TEXT = "abc  é ª\u0301½\n[SEP]<|endoftext|>"


class Parser(NamedTuple):
    read: Callable[[Path], object]  # given the first file
    samples: Callable[[Path], list[bytes]]  # given an empty folder to work in
    files: tuple[str, ...] = ("input",)

    def run(self, data, folder):
        parts = data.split(SEPARATOR, len(self.files) - 1)
        for n, name in enumerate(self.files):
            (folder / name).unlink(missing_ok=True)
            if n < len(parts):
                (folder / name).write_bytes(parts[n])
        self.read(folder / self.files[0])


def released(*patterns):
    return lambda _: [path.read_bytes() for p in patterns for path in sorted(RELEASED.glob(p))]


def loaded(folder, data):
    (folder / "sample").write_bytes(data)
    return tokref.load(folder / "sample")


def use_vocabulary(path):
    """Whatever can be read must also run, compare and be written, or be refused."""
    try:
        tokenizer = tokref.load(path)
    except NeedsPattern:
        tokenizer = tokref.load(path, pattern="gpt2")
    for format_name in formats.WRITERS:
        with suppress(VocabularyError):
            formats.write(tokenizer, format_name)
    with suppress(VocabularyError):
        assert not any(compare(tokenizer, tokenizer).values())
    tokenizer.decode(tokenizer.encode_wrapped(SAMPLE_TEXT))


def use_gguf(path):
    with suppress(VocabularyError):
        gguf.metadata(path)
    use_vocabulary(path)


def gguf_samples(_):
    mapped = gguf_file(UNIGRAM, precompiled_charsmap=character_map(RULES[:2]))
    others = [gguf_file(), gguf_file(SCORED), gguf_file(WORDS), gguf_file(TEXT, model="gemma4")]
    return [mapped, *others, written(tiny(), "fastgpt")]


def sentencepiece_samples(folder):
    pieces = [Piece("<unk>", 0, Kind.UNKNOWN), Piece("<s>", 0, Kind.CONTROL)]
    pieces += [Piece(text, -len(text), Kind.NORMAL) for text in ("▁", "a", "b", "ab")]
    pieces += [Piece("c ", 0, Kind.USER_DEFINED)]
    table = character_map(RULES[:2])
    models = [
        loaded(folder, gguf_file(SCORED)),
        sentencepiece.assemble(pieces, True, False),
        sentencepiece.assemble(pieces[:-1], True, True, unigram=True, character_map=table),
    ]
    return [written(model, "sentencepiece") for model in models]


def token_list_samples(folder):
    return [
        *(written(tiny(), name, tokens_only=True) for name in ("tiktoken", "llmc")),
        written(loaded(folder, gguf_file(SCORED)), "llama2c"),
        written(loaded(folder, gguf_file(WORDS)), "vocab.txt"),
    ]


def json_samples(folder):
    tokenizers = [tiny(), *(loaded(folder, gguf_file(keys)) for keys in (SCORED, WORDS))]
    table = base64.b64encode(character_map(RULES[:2])).decode()
    marks = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
    unigram = {
        "normalizer": {"type": "Precompiled", "precompiled_charsmap": table},
        "pre_tokenizer": marks,
        "decoder": marks,
        "model": {"type": "Unigram", "unk_id": 0, "vocab": [["<unk>", 0.0], ["▁a", -1.5]]},
    }
    tekken = {
        "config": {
            "pattern": r"\s+|\w+|.",
            "default_vocab_size": 258,
            "default_num_special_tokens": 2,
        },
        "vocab": [
            {"rank": n, "token_bytes": base64.b64encode(bytes([n])).decode()} for n in range(256)
        ],
        "special_tokens": [{"rank": 1, "token_str": "<s>"}],
    }
    documents = [json.dumps(document).encode() for document in (unigram, tekken)]
    return [*documents, *(written(tokenizer, "tokenizer.json") for tokenizer in tokenizers)]


def use_character_map(path):
    table = CharacterMap(path.read_bytes())
    for stage in (MapLongest(table), MapClusters(table)):
        stage.normalize(SAMPLE_TEXT)
    list(table.entries())


def use_configuration(path):
    configuration = read_configuration(path.parent)
    return configuration.special_tokens, configuration.chat_templates


def configuration_samples(folder):
    folders.write(folders.chat_model(folder), "added_tokens.json", {"<x>": 300})
    folders.write(folder, "chat_template.json", {"chat_template": [{"name": "a", "template": "b"}]})
    folders.write(folder, "sentence_bert_config.json", {"max_seq_length": 256})
    return [SEPARATOR.join((folder / name).read_bytes() for name in JSON_FILES)]


def use_reply(path):
    line = path.read_bytes()
    protocol.parse_ready(line)
    for op in Op:
        protocol.parse_reply(line, op)


def use_corpus(path):
    return [part.cases() for part in file_parts(str(path), ReadOptions())]


def vector_samples(folder):
    return [
        *released("cases.jsonl", "vectors.*")(folder),
        b"EncodingName: gpt2\nSample: a\nEncoded: [1, 2]\n\n",
        b'input,output,outputMaxTokens10\n"a","[1, 2]","[1]"\n',
    ]


def parquet_samples(_):
    pyarrow.parquet.write_table(pyarrow.table({"text": ["a", "b c"]}), saved := io.BytesIO())
    return [saved.getvalue()]


def option_samples(folder):
    """A file that asks for an update is refused unless the command does too."""
    samples = released("tokconform.toml", "*-python.toml")(folder)
    return [sample.replace(b"update-baseline = true", b"") for sample in samples]


def fixed(*samples):
    return lambda _: [*samples]


PARSERS = {
    "tokenizer-json": Parser(use_vocabulary, json_samples),
    "gguf": Parser(use_gguf, gguf_samples),
    "sentencepiece": Parser(use_vocabulary, sentencepiece_samples),
    "token-lists": Parser(use_vocabulary, token_list_samples),
    "vocab-merges": Parser(
        use_vocabulary,
        lambda _: [SEPARATOR.join(formats.write(tiny(), "vocab-merges").values())],
        ("vocab.json", "merges.txt"),
    ),
    "character-map": Parser(use_character_map, lambda _: [character_map(RULES)]),
    "configuration": Parser(use_configuration, configuration_samples, JSON_FILES),
    "baselines": Parser(read_baseline, released("baseline-*.toml")),
    "options": Parser(lambda path: make_options({}, path), option_samples),
    "reports": Parser(
        lambda path: store.load(path.parent), released("*/report.json"), ("report.json",)
    ),
    "replies": Parser(
        use_reply, fixed(b"ready 1 encode raw", b"1 ok 22 03", b"2 ok c3A9", b"3 error x")
    ),
    "vectors": Parser(use_corpus, vector_samples),
    "vectors-llamacpp": Parser(
        use_corpus, fixed(b"a b\n__ggml_vocab_test__\n" + SEPARATOR + b" 1 2\n"), ("a.inp", "a.out")
    ),
    "tables": Parser(use_corpus, fixed(b'id,text\n1,"a, b"\n2,c\n'), ("corpus.csv",)),
    "json-corpora": Parser(
        use_corpus, fixed(b'[{"text": "a"}]', b'{"text": "a"}\n{"text": "b"}\n'), ("corpus.json",)
    ),
    "parquet": Parser(use_corpus, parquet_samples, ("corpus.parquet",)),
}
