r"""llama.cpp's pair of files: texts in `.inp`, and a line of IDs for each in `.out`.

`--out vocab.gguf` writes `vocab.gguf.inp` and `vocab.gguf.out`, where `test-tokenizer-0 vocab.gguf`
looks for them. A final `.inp` or `.out` in the name is not doubled. The `.inp` file has each text
as raw UTF-8, followed by `\n__ggml_vocab_test__\n`. The `.out` file has a line for each text, with
a space before each ID. To read a pair, name either file or their folder.

Special tokens are ordinary text, and there is no BOS. The format cannot hold another operation than
`encode`, ill-formed UTF-8, or a text that contains the separator. Every byte of an `.inp` file
counts, so mark it `-text` in `.gitattributes`. A copy whose line endings became CRLF is refused.
"""

from collections.abc import Iterator
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import BinaryIO

from tokconform.core.model import Case, CheckError, well_formed
from tokconform.core.operations import Op
from tokconform.corpus_files.options import MAX_RECORD_BYTES, too_large
from tokconform.corpus_files.parts import PART_BYTES
from tokconform.corpus_files.recorded import id_words
from tokconform.corpus_files.source import utf8

NAME = "vectors-llamacpp"
MARKER = b"__ggml_vocab_test__"
SEPARATOR = b"\n" + MARKER + b"\n"


def pair(name: str) -> tuple[str, str]:
    """Name the two files, given the name of either or what their names share."""
    base = name[:-4] if name.endswith((".inp", ".out")) else name
    return f"{base}.inp", f"{base}.out"


def is_of_pair(path: Path, format: str | None) -> bool:
    """Whether this file is to be read as one of a pair, given the format that the user named."""
    texts = Path(pair(str(path))[0])
    if format:
        return format == NAME and (path.suffix != ".out" or texts.is_file())
    if path.suffix not in (".inp", ".out") or not texts.is_file():
        return False
    with texts.open("rb") as file:  # other programs use these suffixes too
        return MARKER in file.read(4 << 20)


def obstacle(op: Op, data: bytes) -> str | None:
    """Say why the format cannot hold this vector, if it cannot."""
    if op is not Op.ENCODE:
        return f"llama.cpp's vectors have no {op} operation"
    if not well_formed(data):
        return "ill-formed UTF-8"
    if SEPARATOR in data + b"\n":
        return "the text holds llama.cpp's separator"
    return None


def read_llamacpp(path: Path, label: str) -> Iterator[Case]:
    files, labels = pair(str(path)), pair(label)
    for file, name in zip(files, labels, strict=True):
        if not Path(file).is_file():
            raise CheckError(
                f"{name} is missing. llama.cpp's vectors are an .inp and an .out file side by "
                "side. To read one file as plain text, add --corpus-format text."
            )
    # No decoding and no framing: llama.cpp takes these bytes as they are, a leading BOM too.
    with Path(files[0]).open("rb") as texts, Path(files[1]).open("rb") as answers:
        yield from _vectors(texts, answers, *labels)


def _vectors(texts: BinaryIO, answers: BinaryIO, inp: str, out: str) -> Iterator[Case]:
    lines = iter(partial(answers.readline, MAX_RECORD_BYTES + 1), b"")
    for number, (text, line) in enumerate(zip_longest(_texts(texts, inp), lines), 1):
        if text is None and line.isspace():
            continue
        if text is None or line is None:
            longer, shorter = (out, inp) if text is None else (inp, out)
            raise CheckError(
                f"{longer} has more cases than the {number - 1} in {shorter}. One of them is cut "
                "off, or line endings were changed to CRLF. Get fresh copies of both."
            )
        if len(line) > MAX_RECORD_BYTES:
            raise too_large(f"{out}:{number}")
        words = utf8(line, out, number).removeprefix("\ufeff").split()
        ids = id_words(words, f"{out}:{number}")
        yield Case(text[1], f"{inp}:{text[0]}", op=Op.ENCODE, recorded=ids)


def _texts(file: BinaryIO, label: str) -> Iterator[tuple[int, bytes]]:
    line, rest = 1, b""
    # Reading as much again as is held keeps the search of a long text linear.
    while chunk := file.read(max(PART_BYTES, len(rest))):
        *texts, rest = (rest + chunk).split(SEPARATOR)
        for text in texts:
            utf8(text, label, line)
            yield line, text
            line += text.count(b"\n") + 2
        if len(rest) > MAX_RECORD_BYTES + len(SEPARATOR):
            raise too_large(f"{label}:{line}")
    if b"\r\n" + MARKER + b"\r\n" in rest:
        raise CheckError(
            f"{label}: its line endings were changed to CRLF, and so were its texts. "
            "Get a fresh copy; in Git, mark it `-text` in .gitattributes."
        )
    if rest:
        utf8(rest, label, line)
        yield line, rest
