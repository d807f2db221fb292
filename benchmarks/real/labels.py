"""The published ports of a set, their labelled bugs, and the requests that show those."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

import regex

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Request:
    op: str
    text: str = ""
    second: str = ""
    limit: int = 0
    ids: tuple[int, ...] = ()
    after: tuple[int, ...] = ()  # These IDs are decoded first, to show a bug of state.

    @property
    def decodes(self):
        return self.op.startswith("decode")

    def __str__(self):
        parts = {
            "encode_truncated": (self.limit, self.text),
            "encode_pair": (self.limit, self.text, self.second),
        }.get(self.op, (list(self.ids) if self.decodes else self.text,))
        return " ".join([self.op, *(ascii(part)[:80] for part in parts)])


@dataclass(frozen=True)
class Example:
    """A failure, spelled as the patterns of a label read it."""

    op: str
    input: str
    expected: str
    got: str


@dataclass(frozen=True)
class Bug:
    name: str
    mistake: str
    source: str
    stages: list[str]
    operations: list[str]
    witnesses: list[str | list[int] | dict]
    shows: list[dict[str, str]]

    def requests(self):
        """Return each witness in each of the bug's operations."""
        return [as_request(op, witness) for op in self.operations for witness in self.witnesses]

    def is_shown_by(self, example):
        """Whether the example fits every pattern of one of the alternatives in `shows`."""
        kind = "^decode" if self.operations[0].startswith("decode") else "^encode"
        return any(
            all(
                regex.search(pattern, getattr(example, field), regex.DOTALL | regex.V1)
                for field, pattern in ({"op": kind} | patterns).items()
            )
            for patterns in self.shows
        )


@dataclass(frozen=True)
class Port:
    name: str
    package: str
    vocabulary: str
    authority: str
    command: str
    bugs: tuple[Bug, ...] = ()
    max_bytes: int = 0

    def bugs_shown_by(self, example):
        return [bug for bug in self.bugs if bug.is_shown_by(example)]


def as_request(op, witness):
    if not isinstance(witness, dict):
        witness = {"text" if isinstance(witness, str) else "ids": witness}
    return Request(
        op,
        text=witness.get("text", "") * witness.get("repeat", 1),
        second=witness.get("second", ""),
        limit=witness.get("limit", 0),
        ids=tuple(witness.get("ids", ())),
        after=tuple(witness.get("after", ())),
    )


def set_names():
    return sorted(path.stem for path in HERE.glob("*.toml"))


def load_set(name):
    ports = []
    for row in tomllib.loads((HERE / f"{name}.toml").read_text("utf-8"))["port"]:
        bugs = tuple(Bug(**bug) for bug in row.pop("bug", ()))
        ports.append(Port(**row, bugs=bugs))
    return ports
