"""A fault: a named variant of one reference stage. `@fault` is all it takes to add one."""

import copy
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

from tokconform.model import Answer, Stage
from tokconform.operations import Op
from tokref import Tokenizer
from tokref.models.bpe import BPE

T = TypeVar("T")
Vary = Callable[..., Tokenizer | None]


class Clue(NamedTuple):
    """A short failing case, from which a fault's parameter can be guessed."""

    reference: Tokenizer
    op: Op
    data: bytes
    expected: Answer
    got: Answer


@dataclass(frozen=True)
class Fault:
    name: str
    stage: Stage
    title: str  # this and the two sentences may hold {value}
    mistake: str
    fix: str
    vary: Vary  # returns None for a tokenizer that lacks the stage
    home: str  # a vocabulary on which it changes answers
    example: str  # a value of its parameter; empty if it takes none
    guess: Callable[[Clue], Iterable[object]]
    several: bool  # its value may be several, joined by +

    @property
    def sized(self) -> bool:
        """Whether its value is a length."""
        return self.vary.__module__.endswith(".limits")


CATALOGUE: dict[str, Fault] = {}


def fault(
    stage: Stage,
    title: str,
    *,
    home: str = "gpt2",
    example: object = "",
    guess: Callable[[Clue], Iterable[object]] | None = None,
    values: Iterable[object] = ("",),
    several: bool = False,
) -> Callable[[Vary], Vary]:
    """Register a function as a fault. Its docstring is the mistake, a blank line, and the fix."""
    fixed = tuple(values)

    def register(vary: Vary) -> Vary:
        name = vary.__name__.replace("_", "-")
        mistake, fix = (
            " ".join(p.split()) for p in inspect.cleandoc(vary.__doc__ or "").split("\n\n")
        )
        CATALOGUE[name] = Fault(
            name, stage, title, mistake, fix, vary, home, str(example), guess or (lambda _: fixed),
            several,
        )  # fmt: skip
        return vary

    return register


class Failure(Exception):
    """Where a port would throw or crash."""


def fail(*_: object) -> Any:
    raise Failure("the fault makes this request fail")


def changed(stage: T, **values: object) -> T:
    """A copy of a frozen stage with some fields replaced, and nothing cached from the old ones."""
    varied = copy.copy(stage)
    state = vars(varied)
    kept = {field.name for field in fields(stage)}  # type: ignore[arg-type]
    if not {"added", "normalizers"} & values.keys():
        kept.add("spellings")  # slow to build, and still right
    for name in state.keys() - kept:
        del state[name]
    state.update(values)
    return varied


def override(stage: T, **methods: Callable[..., Any]) -> T:
    """A copy of a stage with some methods replaced. Each is given the one that it replaces.

    The replacements form a subclass, so that several faults stack.
    """

    def bound(name: str, method: Callable[..., Any]) -> cached_property[Any]:
        older = getattr(type(stage), name)

        def bind(self: T) -> Callable[..., Any]:
            replaced = isinstance(older, cached_property)
            inherited = partial(older.func(self) if replaced else older.__get__(self))
            vars(inherited)["owner"] = self
            return partial(method, inherited)

        return cached_property(bind)  # bound once, since the merge loop calls these

    varied = changed(stage)
    subclass = type(
        type(stage).__name__, (type(stage),), {n: bound(n, m) for n, m in methods.items()}
    )
    object.__setattr__(varied, "__class__", subclass)
    return varied


def owner(inherited: Callable[..., Any]) -> Any:
    """The stage that a replaced method belongs to, with every later fault in place."""
    return vars(inherited)["owner"]


def in_model(tokenizer: Tokenizer, **changes: Any) -> Tokenizer:
    """Replace methods or fields of the merge stage."""
    methods = {name: change for name, change in changes.items() if callable(change)}
    values = {name: change for name, change in changes.items() if name not in methods}
    model = changed(override(tokenizer.model, encode_all=_each_piece, **methods), **values)
    return changed(tokenizer, model=model)


def _each_piece(inherited: Callable[..., Any], pieces: Iterable[str]) -> Iterable[int]:
    """The reference's shortcuts are exact only for a model that is right."""
    return BPE.encode_all(owner(inherited), pieces)


def on_input(tokenizer: Tokenizer, rewrite: Callable[[str], str]) -> Tokenizer:
    return override(tokenizer, ids=lambda ids, text, special: ids(rewrite(text), special))


def on_ids(tokenizer: Tokenizer, rewrite: Callable[[list[int]], list[int]]) -> Tokenizer:
    return override(tokenizer, ids=lambda ids, text, special: rewrite(ids(text, special)))


def on_decoded(tokenizer: Tokenizer, rewrite: Callable[[str], str]) -> Tokenizer:
    return override(
        tokenizer, chunks=lambda chunks, ids, exact: [rewrite("".join(chunks(ids, exact)))]
    )
