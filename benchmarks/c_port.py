"""The C port's encoding speed as a ratio to tiktoken's, on one thread and in CPU time.

Both are called in this process, so the protocol costs nothing. tiktoken returns an array, so
building a list of Python integers is not counted against it.
"""

import ctypes
import os
import subprocess
import tempfile
import time
from array import array
from collections.abc import Callable
from pathlib import Path
from pydoc_data.topics import topics

import gflanguages
import tiktoken

from tokconform.vocabularies import Spec, Vocabulary, open_vocabulary
from tokref import unicode_export
from tokref.patterns import families

SOURCE = Path(__file__).parents[1] / "impl/c/tokenizer.c"
ROUNDS = 5


def texts() -> dict[str, str]:
    languages = gflanguages.LoadLanguages()
    modules = sorted(Path(os.__file__).parent.glob("*.py"))
    return {
        "English": "".join(topics.values()),
        "Python code": "".join(path.read_text("utf-8") for path in modules)[:1_000_000],
        "many languages": "\n".join(
            languages[name].sample_text.specimen_16 for name in sorted(languages)
        ),
        "one long word": "abcdefghij" * 100_000,
    }


def c_encoder(gpt2: Vocabulary, folder: Path) -> Callable[[bytes], memoryview]:
    tables = unicode_export.tables(gpt2.require_reference("The benchmark"))
    (folder / "unicode_classes.h").write_text(unicode_export.as_c(tables))
    compiler = [os.environ.get("CC", "cc"), "-O2", "-shared", "-fPIC", f"-I{folder}"]
    subprocess.run([*compiler, SOURCE, "-o", folder / "port.so"], check=True)
    port = ctypes.CDLL(str(folder / "port.so"))
    port.tokenizer_load.restype = ctypes.c_void_p
    problem = ctypes.c_char_p()
    tokenizer = port.tokenizer_load(bytes(gpt2.files("llmc")[0]), ctypes.byref(problem))
    if not tokenizer:
        raise SystemExit(f"The port did not load: {problem.value!r}")

    def encode(text: bytes) -> memoryview:
        ids, count = array("I", bytes(4 * len(text))), ctypes.c_size_t()
        port.tokenizer_encode(
            ctypes.c_void_p(tokenizer), text, ctypes.c_size_t(len(text)), False,
            ctypes.c_void_p(ids.buffer_info()[0]), ctypes.byref(count),
        )  # fmt: skip
        return memoryview(ids)[: count.value]

    return encode


def tiktoken_encoding(gpt2: Vocabulary) -> tiktoken.Encoding:
    ranks = {token: n for n, token in gpt2.tokens.items() if n != gpt2.added[0].id}
    return tiktoken.Encoding(
        "gpt2", pat_str=families.R50K, mergeable_ranks=ranks, special_tokens={}
    )


def cpu_seconds(call: Callable[..., object], argument: object) -> float:
    start = time.process_time()
    call(argument)
    return time.process_time() - start


def main() -> None:
    gpt2 = open_vocabulary(Spec("gpt2"))
    theirs = tiktoken_encoding(gpt2).encode_to_numpy
    with tempfile.TemporaryDirectory() as folder:
        ours = c_encoder(gpt2, Path(folder))
    print(f"{'text':<16}{'MB':>6}{'C MB/s':>9}{'tiktoken':>10}{'ratio':>7}")
    for name, text in texts().items():
        data = text.encode()
        if ours(data).tolist() != theirs(text).tolist():
            raise SystemExit(f"The IDs differ on {name}.")
        # In turns, so that a change in the machine's load falls on both.
        rounds = [(cpu_seconds(ours, data), cpu_seconds(theirs, text)) for _ in range(ROUNDS)]
        megabytes = len(data) / 1e6
        c, rust = (megabytes / min(seconds) for seconds in zip(*rounds, strict=True))
        print(f"{name:<16}{megabytes:>6.2f}{c:>9.1f}{rust:>10.1f}{c / rust:>7.2f}")


if __name__ == "__main__":
    main()
