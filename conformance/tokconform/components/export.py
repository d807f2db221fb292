"""Write the suite with its answers, for a project that does not run Python.

`export components` writes `index.json`, which lists each file on each base on which it shows, with
its `name`, `base` and `folder`, and the names of the files that it `needs`. Each folder holds a
`tokenizer.json` and its test vectors, with saved truncation and padding applied. Pick a base that
your project supports. A finding's file is the one under its name and base, unless the port needed
the base's usual sections or other steps in a Sequence.
"""

import json
from collections.abc import Sequence
from pathlib import Path

from tokconform.components import NAME
from tokconform.components.files import whole_suite
from tokconform.core.model import Case, CheckError
from tokconform.corpus_files import write_vectors
from tokconform.system.storage import write_atomically

INDEX = "index.json"
CASES = {"vectors-jsonl": "cases.jsonl", "vectors-lines": "cases.txt"}


def export(names: Sequence[str], out: Path, vector_format: str) -> int:
    """Write each file on every base on which it shows. Return how many that makes."""
    import tokenizers

    if out.exists() and not (out.is_dir() and (_is_export(out) or not any(out.iterdir()))):
        raise CheckError(f"{out} exists, and is no export of the suite. Name a new folder.")
    suite, index = whole_suite(), []
    for name in names:
        written: dict[str, str] = {}
        for file in suite.files(name):
            if file.base.name in written or file.text in written.values() or not file.telling:
                continue
            written[file.base.name] = file.text
            # Quotes and dollars are awkward in a shell, and Windows refuses some of these.
            folder = Path(
                "".join(c if c.isalnum() or c in "/=_-." else f"%{ord(c):X}" for c in name)
            )
            folder /= file.base.name
            write_atomically(out / folder / "tokenizer.json", file.text)
            cases = (
                Case(file.data(request), op=request.op, recorded=answer.payload)
                for request, answer in file.expected.items()
            )
            write_vectors(
                vector_format, out / folder / CASES[vector_format], f"{NAME}/{name}", cases
            )
            row = {"name": name, "base": file.base.name, "folder": folder.as_posix()}
            index.append(row | {"needs": file.variant.needs})
    head = {"tokconform": NAME, "format": 1, "tokenizers": tokenizers.__version__}
    write_atomically(out / INDEX, json.dumps(head | {"files": index}, indent=1) + "\n")
    return len(index)


def _is_export(folder: Path) -> bool:
    index = folder / INDEX
    return index.is_file() and f'"tokconform": "{NAME}"'.encode() in index.read_bytes()[:100]
