"""The vocabulary formats, one row each. A new format needs a module of its own and a row here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tokref.description import Authority
from tokref.fast import Tokenizer
from tokref.formats import (
    gguf,
    llama2c,
    llmc,
    ranks,
    sentencepiece,
    tekken,
    tokenizer_json,
    vocab_merges,
    vocab_txt,
)
from tokref.formats.files import Sample, read_bytes, read_json
from tokref.formats.gguf import fastgpt


@dataclass(frozen=True, kw_only=True)
class Format:
    name: str  # for `export --as`
    title: str  # for messages
    authority: Authority | None  # the library that defines its answers; None if the file says
    version_of: str = ""  # the format that its files are recognised as, and that holds the same

    # A binary format is recognised by `magic`, a regex for its first bytes. A file that matches no
    # magic goes to the first row that `recognises` it.
    magic: bytes | None = None
    recognises: Callable[[Sample], bool] = lambda sample: False

    # Globs for its files in a model's folder. The `usual_names` of all rows are tried first.
    usual_names: tuple[str, ...] = ()
    other_names: tuple[str, ...] = ()
    secondary: str | None = None  # a regex for those of its files that hold no vocabulary

    # For a format of several files: from any one of them to all, in the order that `read` takes.
    gather: Callable[[Sample], tuple[Path, ...]] | None = None
    holds_weights: bool = False  # the file may have gigabytes, so nothing reads all of it
    states_wrapper: bool = False  # though its authority may have no place for one

    read: Callable[[Sequence[Path], str | None], Tokenizer]  # from its files and --pattern
    takes_pattern: bool = True
    write: Callable[[Tokenizer, bool], dict[str, bytes]] | None = None  # see `formats.write`
    placeholders: tuple[str, ...] = ()  # in a port's command: one for each of its files, in order

    # What `export` says that the file lacks. It fills in {pattern}, {casing} and the count {added}.
    caveat: str = ""


_ROWS = (
    Format(
        name="tokenizer.json",
        title="a tokenizer.json",
        authority="tokenizers",
        recognises=tokenizer_json.recognises,
        usual_names=("tokenizer.json",),
        read=lambda paths, _: tokenizer_json.load(paths[0]),
        takes_pattern=False,
        write=tokenizer_json.write,
        placeholders=("{tokenizer.json}",),
    ),
    Format(
        name="tokenizer.json-2.0",
        title="the same, in format 2.0",
        version_of="tokenizer.json",
        authority="tokenizers",
        read=lambda paths, _: tokenizer_json.load(paths[0]),
        takes_pattern=False,
        write=tokenizer_json.write_format_2,
        placeholders=("{tokenizer.json-2.0}",),
        caveat="Format 2.0 needs tokenizers 1.x, and says nothing of offsets. No token in this "
        "file has a role or is marked as control.",
    ),
    Format(
        name="tekken",
        title="a Tekken file",
        authority="tiktoken",
        recognises=tekken.recognises,
        usual_names=("tekken.json",),
        read=lambda paths, _: tekken.read(read_json(paths[0])),
        takes_pattern=False,
    ),
    Format(
        name="sentencepiece",
        title="a SentencePiece model",
        authority="sentencepiece",
        magic=sentencepiece.MAGIC,
        usual_names=("tokenizer.model", "spiece.model"),
        other_names=("*.model", "tokenizer.model.v*"),
        read=lambda paths, _: sentencepiece.read(read_bytes(paths[0])),
        takes_pattern=False,
        write=sentencepiece.write,
        placeholders=("{sentencepiece}",),
    ),
    Format(
        name="tiktoken",
        title="a tiktoken rank file",
        authority="tiktoken",
        recognises=ranks.is_rank_file,
        usual_names=("*.tiktoken",),
        read=lambda paths, pattern: ranks.read(read_bytes(paths[0]), pattern),
        write=ranks.write,
        placeholders=("{tiktoken}",),
        caveat="A rank file holds no split pattern and no special tokens (there are {added:,}). "
        "The pattern is: {pattern}",
    ),
    Format(
        name="vocab-merges",
        title="vocab.json with merges.txt",
        authority="tokenizers",
        recognises=vocab_merges.recognises,
        usual_names=("vocab.json", "encoder.json"),
        gather=vocab_merges.gather,
        read=lambda paths, pattern: vocab_merges.read(
            read_json(paths[0]), read_bytes(paths[1]), pattern
        ),
        write=vocab_merges.write,
        placeholders=("{vocab.json}", "{merges.txt}"),
        caveat="These files hold no split pattern and mark no special token. GPT-2's are implied.",
    ),
    Format(
        name="gguf",
        title="a GGUF file",
        authority=None,
        magic=b"GGUF",
        other_names=("*.gguf",),
        secondary=gguf.SECONDARY,
        gather=gguf.gather,
        states_wrapper=True,
        holds_weights=True,
        read=lambda paths, pattern: gguf.read(paths[0], pattern),
        write=gguf.write,
        placeholders=("{gguf}",),
    ),
    Format(
        name="llmc",
        title="an llm.c file",
        authority="tiktoken",
        magic=llmc.MAGIC.to_bytes(4, "little"),
        other_names=("*tokenizer.bin",),
        read=lambda paths, pattern: llmc.read(paths[0], pattern),
        write=llmc.write,
        placeholders=("{llmc}",),
        caveat="An llm.c file holds no split pattern. The pattern is: {pattern}",
    ),
    Format(
        name="llama2c",
        title="a llama2.c file",
        authority="sentencepiece",
        magic=llama2c.MAGIC,
        other_names=("tok[0-9]*.bin",),  # and tokenizer.bin, which llm.c's glob finds
        read=lambda paths, _: llama2c.read(read_bytes(paths[0])),
        takes_pattern=False,
        write=llama2c.write,
        placeholders=("{llama2c}",),
    ),
    Format(
        name="fastgpt",  # its files are recognised as GGUF
        title="a fastGPT model",
        authority="tokenizers",
        holds_weights=True,
        read=lambda paths, pattern: gguf.read(paths[0], pattern),
        write=fastgpt.write,
        placeholders=("{fastgpt}",),
        caveat="This model has no weights: fastGPT can load it and tokenize, but not generate.",
    ),
    Format(
        name="vocab.txt",
        title="a WordPiece vocab.txt",
        authority="tokenizers",
        recognises=vocab_txt.recognises,
        other_names=(vocab_txt.NAME,),  # other kinds of model keep a list of this name too
        read=lambda paths, _: vocab_txt.read(read_bytes(paths[0])),
        takes_pattern=False,
        write=vocab_txt.write,
        placeholders=("{vocab.txt}",),
        caveat="This file holds no casing. Its tokenizer_config.json must say: {casing}",
    ),
)

FORMATS = {row.name: row for row in _ROWS}
WRITERS = {row.name: row.write for row in _ROWS if row.write}
# Each placeholder's format, and its file's place among that format's files.
PLACEHOLDERS = {mark: (row.name, n) for row in _ROWS for n, mark in enumerate(row.placeholders)}
# What to read from a model's folder, in order of preference.
FOLDER_FILES = (
    *(name for row in _ROWS for name in row.usual_names),
    *(name for row in _ROWS for name in row.other_names),
)
