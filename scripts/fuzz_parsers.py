"""Fuzz a parser with atheris: python scripts/fuzz_parsers.py PARSER SECONDS

Needs `pip install atheris`. Any exception but a clear refusal ends the run, and its input is kept
in the working folder as crash-HASH. tests/support/parsers.py has the parsers and their seeds.
"""

import json
import random
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import atheris

# Only what parses is traced, since tracing slows the rest, such as merging, many times over.
TRACED = [
    "tokref.formats", "tokref.patterns.dialects", "tokref.character_map",
    "tokconform.vocabularies.folder", "tokconform.corpus_files", "tokconform.baseline",
    "tokconform.checking.options", "tokconform.system.toml_files", "tokconform.targets.protocol",
]  # fmt: skip
ODD_VALUES = [None, True, 0, -1, 2**32, 2**64, 1.5, 1e308, "", " ", "a", "\ud800", [], [[]], {}]

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
with atheris.instrument_imports(include=TRACED):
    from support.parsers import PARSERS, REFUSALS, SEPARATOR


def places(value: Any) -> Iterator[tuple[Any, Any]]:
    """Each container within a JSON value, with each of its first few keys."""
    if isinstance(value, dict | list):
        for key in [*(value if isinstance(value, dict) else range(len(value)))][:12]:
            yield value, key
            yield from places(value[key])


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """Random bytes seldom leave JSON whole, so half of the time one of its values is replaced."""
    chance = random.Random(seed)
    files = data.split(SEPARATOR)
    n = chance.randrange(len(files))
    with suppress(ValueError, RecursionError):
        document = json.loads(files[n])
        if chance.random() < 0.5 and (found := list(places(document))):
            (container, key), (other, other_key) = chance.choices(found, k=2)
            container[key] = chance.choice([*ODD_VALUES, *[other[other_key]] * 3])
            files[n] = json.dumps(document).encode()
            return SEPARATOR.join(files)[:max_size]
    return bytes(atheris.Mutate(data, max_size))


def main() -> None:
    if len(sys.argv) != 3 or sys.argv[1] not in PARSERS:
        sys.exit(f"{__doc__}\nPARSER is one of: {', '.join(PARSERS)}.")
    parser = PARSERS[sys.argv[1]]
    corpus, scratch, inputs = (Path(tempfile.mkdtemp(prefix="fuzz-")) for _ in range(3))
    for number, seed in enumerate(parser.samples(scratch)):
        (corpus / str(number)).write_bytes(seed)

    def trial(data: bytes) -> None:
        with suppress(*REFUSALS):
            parser.run(data, inputs)

    limits = [f"-max_total_time={sys.argv[2]}", "-timeout=20", "-max_len=32768"]
    atheris.Setup([sys.argv[0], str(corpus), *limits], trial, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
