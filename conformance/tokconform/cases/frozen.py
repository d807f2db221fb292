"""The corpora that are plain data under corpora/."""

import json
from collections.abc import Iterator

from tokconform.cases.recipe import Context, Recipe
from tokconform.core.model import Case, Level
from tokconform.core.operations import Route
from tokconform.system.storage import bundled

QUICK_SAMPLE = 600


def read(name: str) -> list[Case]:
    _header, *lines = bundled(f"corpora/{name}.jsonl").read_bytes().splitlines()
    return [
        Case(
            record["text"].encode() if "text" in record else bytes.fromhex(record["hex"]),
            record["name"],
            record["hunts"],
        )
        for record in map(json.loads, lines)
    ]


def adversarial(context: Context) -> Iterator[Recipe]:
    yield Recipe("all", Level.QUICK, lambda: read("adversarial"))


def generated(context: Context) -> Iterator[Recipe]:
    yield Recipe("first", Level.QUICK, lambda: read("generated")[:QUICK_SAMPLE])
    yield Recipe("rest", Level.STANDARD, lambda: read("generated")[QUICK_SAMPLE:])


def ill_formed(context: Context) -> Iterator[Recipe]:
    def cases() -> Iterator[Case]:
        for index, case in enumerate(read("ill-formed")):
            yield case
            yield Case(b"after %d" % index, f"{case.name}/after", "what an error leaves behind")

    yield Recipe("all", Level.QUICK, cases, Route.RAW)
