"""Fuzz a parser with atheris: python scripts/fuzz_parsers.py PARSER SECONDS

Needs `pip install atheris`. Any exception but a clear refusal ends the run, and its input is kept
in the working folder as crash-HASH. PARSER is baselines, replies, vectors or vocabularies.
"""

import json
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import atheris

# The tests' samples are the seeds.
sys.path[:0] = [str(Path(__file__).parents[1] / name) for name in ("tests", "benchmarks")]
with atheris.instrument_imports(include=["tokref.formats", "tokref.patterns", "tokconform"]):
    import test_formats_gguf
    import test_gate
    import test_vectors
    from format_samples import tiny, written

    import tokref
    from tokconform.baseline.file import read_baseline
    from tokconform.cases.files import ReadOptions, file_parts, write_vectors
    from tokconform.model import CheckError
    from tokconform.operations import Op
    from tokconform.targets import protocol

Parser = tuple[Callable[[Path], object], list[bytes]]  # how to read a file, and sound files


def baselines(_: Path) -> Parser:
    return read_baseline, [test_gate.BASELINE.encode()]


def replies(_: Path) -> Parser:
    def read(path: Path) -> None:
        line = path.read_bytes()
        protocol.parse_ready(line)
        for op in (Op.ENCODE, Op.DECODE):
            if (reply := protocol.parse_reply(line, op)) and reply[1].ok:
                _ = reply[1].ids if op.gives_ids else reply[1].data

    return read, [b"ready 1 encode raw", b"1 ok 22 03", b"2 ok c3A9", b"3 error x"]


def vectors(folder: Path) -> Parser:
    cases = [*test_vectors.PLAIN, *test_vectors.OTHERS]
    seeds = [
        write_vectors(name, folder / name, "gpt2", cases).paths[0].read_bytes()
        for name in ("vectors-jsonl", "vectors-lines")
    ]
    seeds += [b"EncodingName: gpt2\nSample: a\nEncoded: [1, 2]\n\n"]
    seeds += [b'input,output,outputMaxTokens10\n"a","[1, 2]","[1]"\n']
    return lambda path: [part.cases() for part in file_parts(str(path), ReadOptions())], seeds


def vocabularies(folder: Path) -> Parser:
    scored = test_formats_gguf.gguf_file(test_formats_gguf.SCORED)
    (folder / "scored").write_bytes(scored)
    seeds = [scored, test_formats_gguf.gguf_file()]
    seeds += [written(tiny(), name, tokens_only=True) for name in ("tiktoken", "llmc")]
    seeds += [written(tokref.load(folder / "scored"), "sentencepiece")]
    for tokenizer in (tiny(), tokref.load(folder / "scored")):
        seeds += [json.dumps(json.loads(written(tokenizer, "tokenizer.json"))).encode()]

    def read(path: Path) -> None:
        for pattern in (None, "gpt2"):
            with suppress(tokref.VocabularyError):
                tokenizer = tokref.load(path, pattern=pattern)
                tokenizer.decode(tokenizer.encode_wrapped("abc é<|endoftext|>"))
                return

    return read, seeds


def main() -> None:
    parsers = {parser.__name__: parser for parser in (baselines, replies, vectors, vocabularies)}
    if len(sys.argv) != 3 or sys.argv[1] not in parsers:
        sys.exit(__doc__)
    folder = Path(tempfile.mkdtemp())
    read, seeds = parsers[sys.argv[1]](folder)
    (corpus := folder / "corpus").mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)

    def trial(data: bytes) -> None:
        (folder / "input").write_bytes(data)
        with suppress(CheckError):
            read(folder / "input")

    limits = [f"-max_total_time={sys.argv[2]}", "-timeout=20", "-seed=1"]
    atheris.Setup([sys.argv[0], str(corpus), *limits], trial)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
