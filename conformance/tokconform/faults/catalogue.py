"""Reads catalogue.toml, which lists every fault in the order in which they are switched on."""

from collections.abc import Callable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from types import MappingProxyType
from typing import Any

from msgspec import Struct, toml

from tokconform.core.model import Stage
from tokconform.core.operations import DERIVED_OPS, Op
from tokconform.faults.chat import ChatFault, Settings
from tokconform.faults.fault import Fault, Parameter, Vary, Words
from tokref import Tokenizer

# The derived operations that the faults of a stage bear on.
_OPERATIONS = {
    Stage.OFFSETS: (Op.ENCODE_OFFSETS,),
    Stage.TRUNCATE: (Op.ENCODE_TRUNCATED, Op.ENCODE_PAIR),
    Stage.PAIR: (Op.ENCODE_PAIR,),
    Stage.BATCH: (Op.ENCODE_BATCH,),
}


class Entry(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of catalogue.toml. Code is named by its dotted path within this package."""

    # A space of edits words itself, so its entry has only this key.
    space: str = ""

    stage: Stage = Stage.UNKNOWN
    title: str = ""  # this and the sentences may hold the placeholders of `Choice.say`
    mistake: str = ""  # left out where the title says it all
    fix: str = ""
    reason: str = ""  # how ports have come to behave so
    home: str = "gpt2"  # a vocabulary on which it changes answers
    parameter: str = ""  # a Parameter, if it takes a value
    example: str = ""  # of that value
    operation: Op | None = None  # the only one that it changes, if its stage does not say so
    shows_when_long: bool = False
    original: bool = False

    # What it does is given by one of these.
    same_as: str = ""  # a value of a space, which may hold {value}
    function: str = ""  # gives the varied tokenizer; for a chat fault, the settings
    dialect: Settings = {}  # a chat fault's settings
    dialects: dict[str, Settings] = {}  # the same, for each value that it takes


def _named(path: str) -> Any:
    return resolve_name(f"{__package__}.{path}")


def _value_of_space(same_as: str) -> Vary:
    name, _, value = same_as.partition("=")

    def vary(tokenizer: Tokenizer, given: object = "") -> Tokenizer | None:
        return FAULTS[name](tokenizer, value.replace("{value}", str(given)))

    return vary


def _fault(name: str, entry: Entry) -> Fault:
    if entry.space:
        space: Fault = _named(entry.space)
        return space
    parameter: Parameter = _named(entry.parameter) if entry.parameter else Parameter(str)
    if entry.dialects:
        parameter = Parameter.among(entry.dialects)
    fields: dict[str, Any] = parameter._asdict() | {
        "name": name,
        "stage": entry.stage,
        "title": entry.title,
        "mistake": entry.mistake or Words.of(entry.stage, entry.title, "").mistake,
        "fix": entry.fix + f" One possible reason is that {entry.reason}." * bool(entry.reason),
        "home": entry.home,
        "example": entry.example or next(iter(entry.dialects), ""),
        "shows_when_long": entry.shows_when_long,
        "original": entry.original,
        "same_as": entry.same_as,
    }
    if entry.stage is Stage.TEMPLATE:
        by_value = entry.dialects or {"": entry.dialect}

        settings = _named(entry.function) if entry.function else by_value.__getitem__
        return ChatFault(**fields, vary=lambda *_: None, settings=settings)
    vary = _value_of_space(entry.same_as) if entry.same_as else _named(entry.function)
    return Fault(**fields, vary=vary)


def _operations(fault: Fault) -> tuple[Op, ...]:
    only = _ENTRIES[fault.name].operation
    return (only,) if only else _OPERATIONS.get(fault.stage, ())


def _those(test: Callable[[Fault], object]) -> Mapping[str, Fault]:
    return MappingProxyType({name: fault for name, fault in FAULTS.items() if test(fault)})


_ENTRIES = toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=dict[str, Entry])
FAULTS: Mapping[str, Fault] = MappingProxyType({n: _fault(n, e) for n, e in _ENTRIES.items()})

CHAT_FAULTS = _those(lambda fault: fault.stage is Stage.TEMPLATE)
# Mistakes in offsets, truncation, pairs, batches and so on. None changes another operation.
DERIVED_FAULTS = _those(_operations)
BY_OPERATION: Mapping[Op, tuple[Fault, ...]] = MappingProxyType(
    {op: tuple(f for f in DERIVED_FAULTS.values() if op in _operations(f)) for op in DERIVED_OPS}
)
# The rest change encoding and decoding. Each is one known mistake, or a space of edits.
_REST = [f for name, f in FAULTS.items() if name not in CHAT_FAULTS and name not in DERIVED_FAULTS]
CATALOGUE: Mapping[str, Fault] = MappingProxyType({f.name: f for f in _REST if not f.words})
SPACES = tuple(fault for fault in _REST if fault.words)
