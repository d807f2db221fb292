"""The correct ports, and the faulty ones that a set's patches make of them."""

import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from support import vocab

HERE = Path(__file__).parent
TOKCONFORM = (sys.executable, "-m", "tokconform")
PYTHON = (sys.executable, "-S")


@dataclass(frozen=True)
class Base:
    """A correct port, and what is needed to run it and to make inputs for it."""

    program: str
    interpreter: tuple[str, ...]
    vocabulary: str
    # Each format to export, and the port's arguments within it; "" is the exported file itself.
    files: dict[str, tuple[str, ...]]
    ordinary_ids: range
    specials: dict[str, int]  # empty if the authority has no answer for inputs that hold one


BASES = {
    "ranks": Base(
        "ranks.py", PYTHON, "cl100k_base", {"tiktoken": ("",), "unicode-json": ("",)},
        range(100256),
        {"<|endoftext|>": 100257, "<|fim_prefix|>": 100258, "<|fim_middle|>": 100259,
         "<|fim_suffix|>": 100260, "<|endofprompt|>": 100276},
    ),
    "hub": Base(
        "hub.py", PYTHON, "pythia", {"tokenizer.json": ("",), "unicode-json": ("",)},
        range(2, 50277), {"<|endoftext|>": 0, "<|padding|>": 1},
    ),
    "scanner": Base(
        "scanner.mjs", ("node",), "gpt2",
        {"vocab-merges": ("vocab.json", "merges.txt"), "unicode-json": ("",)},
        range(50256), {"<|endoftext|>": 50256},
    ),
    "pieces": Base(
        "pieces.py", PYTHON, "mistral-v1", {"sentencepiece": ("",)}, range(3, 32000), {}
    ),
}  # fmt: skip


@dataclass(frozen=True)
class Bug:
    """One patch, and a request whose answer it changes."""

    name: str
    base: str
    kind: str
    mistake: str
    old: str
    new: str
    op: str
    text: str = ""
    ids: tuple[int, ...] = ()
    repeat: int = 1
    report: str = ""

    @property
    def witness(self):
        return self.op, (self.text if self.op.startswith("encode") else self.ids) * self.repeat


@dataclass(frozen=True)
class Port:
    name: str
    base: str
    bugs: tuple[Bug, ...] = ()

    def source(self):
        source = (HERE / "bases" / BASES[self.base].program).read_text("utf-8")
        for bug in self.bugs:
            if source.count(bug.old) != 1:
                raise ValueError(f"The old text of {bug.name} must occur once in {self.name}.")
            source = source.replace(bug.old, bug.new)
        return source

    def build(self, folder):
        """Write the program, and its files if the folder lacks them. Return its command."""
        base = BASES[self.base]
        program = folder / f"port-{self.name}{Path(base.program).suffix}"
        program.write_text(self.source(), "utf-8")
        command = [*base.interpreter, str(program)]
        for kind, names in base.files.items():
            path = folder / f"{self.base}.{kind}"
            if not path.exists():
                export = ["export", vocab(base.vocabulary), "--as", kind, "--out", path]
                subprocess.run([*TOKCONFORM, *export], check=True, stdout=subprocess.DEVNULL)
            command += [str(path / name) for name in names]
        return command


def alone(bug):
    return Port(bug.name, bug.base, (bug,))


def set_names():
    return sorted(path.stem for path in HERE.glob("*.toml"))


def load_set(name):
    """Return a set's ports with one bug, and those with three."""
    table = tomllib.loads((HERE / f"{name}.toml").read_text("utf-8"))
    bugs = {row["name"]: Bug(**row | {"ids": tuple(row.get("ids", ()))}) for row in table["bug"]}
    triples = [
        Port("+".join(names), bugs[names[0]].base, tuple(bugs[name] for name in names))
        for names in table["triples"]
    ]
    return [alone(bug) for bug in bugs.values()], triples
