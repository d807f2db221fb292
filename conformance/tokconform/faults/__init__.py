"""The catalogue of known mistakes, and the reference with some of them switched on."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache, partial
from types import MappingProxyType
from typing import Any, NamedTuple

from tokconform.core.model import CheckError, Stage
from tokconform.core.operations import Op
from tokconform.faults.bpe import compound, load, merge
from tokconform.faults.chat import CHAT_FAULTS
from tokconform.faults.common import added, classes, decode, ids, limits, split, text
from tokconform.faults.derived import DERIVED_FAULTS
from tokconform.faults.edits import keeping_spans, override
from tokconform.faults.fault import Clue, Fault, Words
from tokconform.faults.scope import Scope, by_merge_list, on_some_pieces
from tokconform.faults.spaces.table import SPACES
from tokconform.faults.unigram import search, spaces_and_map
from tokconform.faults.wordpiece import casing, cleaning, matching
from tokref import Tokenizer, VocabularyError
from tokref.patterns.families import PORTABLE
from tokref.split import Split

__all__ = ["CATALOGUE", "SPACES", "Choice", "Clue", "Fault", "by_stage", "candidates", "switch_on"]

# Faults are switched on in this order: those deep in the pipeline before those around it.
_MODULES = (
    load, ids, merge, search, matching, split, added, casing, spaces_and_map, classes, cleaning,
    compound, text, limits, decode,
)  # fmt: skip
CATALOGUE: Mapping[str, Fault] = MappingProxyType(
    {f.name: f for module in _MODULES for f in vars(module).values() if isinstance(f, Fault)}
)
FAULTS = MappingProxyType(
    {**CATALOGUE, **{space.name: space for space in SPACES}, **DERIVED_FAULTS, **CHAT_FAULTS}
)
_ORDER = {fault: place for place, fault in enumerate(FAULTS.values())}
DECODING = (Stage.DECODE, Stage.STREAM)


class Choice(NamedTuple):
    """A fault with a value for its parameter, and a scope. It is written NAME[@SCOPE][=VALUE]."""

    fault: Fault
    value: str = ""
    scope: Scope = Scope()

    @classmethod
    def parse(cls, written: str) -> "Choice":
        scoped, _, value = written.partition("=")
        name, _, scope = scoped.partition("@")
        if not (fault := FAULTS.get(name)):
            close = get_close_matches(name, FAULTS, n=1)
            hint = f"Did you mean {close[0]}? " if close else ""
            raise CheckError(
                f"There is no fault named {name!r}. {hint}See `tokconform list faults`."
            )
        if value and not fault.example:
            raise CheckError(f"The fault {name} takes no value.")
        try:
            return cls(fault, value or fault.example, Scope.read(scope))
        except ValueError:
            raise CheckError(
                f"{scope!r} is no scope. Examples are {name}@encode and {name}@inputs-over-100."
            ) from None

    def __str__(self) -> str:
        scoped = f"{self.name}@{self.scope}" if any(self.scope) else self.name
        return f"{scoped}={self.value}" if self.value else scoped

    def __reduce__(self) -> tuple[Any, ...]:
        """A fault holds functions, so a choice goes to another process as it is written."""
        return Choice.parse, (str(self),)

    @property
    def name(self) -> str:
        return self.fault.name

    @property
    def inferred(self) -> bool:
        """Whether it says more than an entry of the catalogue does."""
        return bool(self.fault.words or self.scope.path or self.scope.listed)

    @property
    def sized(self) -> bool:
        """Whether short inputs are answered rightly, whatever they hold."""
        return self.fault.sized or bool(self.scope.path and self.scope.path.over)

    def say(self, sentence: str, pattern: str = "") -> str:
        return sentence.replace("{value}", self.value).replace("{pattern}", pattern or ".")

    def words(self, t: Tokenizer) -> Words:
        """How a report tells this mistake, in a port of that tokenizer."""
        fault = self.fault
        if fault.words:
            words = fault.words(t, *fault.arguments(self.value))
        else:
            sentences = fault.title, fault.mistake, fault.fix
            words = Words(fault.stage, *(self.say(s, _patterns(t)) for s in sentences))
        only = self.scope.say("IDs" if words.stage in DECODING else "bytes")
        where = f" This holds{only.removeprefix(',')}." if only else ""
        where += " Only the pairs of merges.txt merge." * self.scope.listed
        return words._replace(title=words.title + only, mistake=words.mistake + where)


def _patterns(t: Tokenizer) -> str:
    sources = (stage.pattern.source for stage in t.splitters if isinstance(stage, Split))
    portable = " and then ".join(f"`{PORTABLE.get(source, source)}`" for source in sources)
    return portable and f": {portable}."


def by_stage(derived: bool = False) -> list[Choice]:
    """The catalogue, each fault with its example value. `derived` adds those operations' own."""
    faults = [*CATALOGUE.values(), *(DERIVED_FAULTS.values() if derived else ())]
    choices = [Choice(fault, fault.example) for fault in faults]
    return sorted(choices, key=lambda choice: list(Stage).index(choice.fault.stage))


def switch_on(tokenizer: Tokenizer, choices: Iterable[Choice]) -> Tokenizer | None:
    """The tokenizer with all these faults, or None if one of them has nothing to change in it.

    Faults from outside the tables are switched on after those in them.
    """
    ordered = sorted(choices, key=lambda c: (_ORDER.get(c.fault, len(_ORDER)), str(c)))

    @cache
    def having(some: tuple[Choice, ...]) -> Tokenizer | None:
        of_ids = [choice for choice in some if choice.name not in DERIVED_FAULTS]
        start = by_merge_list(tokenizer) if any(c.scope.listed for c in some) else tokenizer
        varied = start and _in_turn(start, of_ids)
        varied = keeping_spans(varied, tokenizer) if varied and of_ids else varied
        return varied and _in_turn(varied, (c for c in some if c.name in DERIVED_FAULTS))

    def answer(op: Op, inherited: Callable[..., Any], given: Any, *more: Any) -> Any:
        varied = having(tuple(c for c in ordered if c.scope.holds_for(op, given)))
        return (getattr(varied, op) if varied else inherited)(given, *more)

    whole = having(tuple(ordered))
    if not (whole and any(choice.scope.chooses_requests for choice in ordered)):
        return whole
    return override(whole, **{op: partial(answer, op) for op in Op if hasattr(whole, op)})


def _in_turn(tokenizer: Tokenizer, choices: Iterable[Choice]) -> Tokenizer | None:
    varied: Tokenizer | None = tokenizer
    try:
        for fault, value, (_, path, _) in choices:
            before, varied = varied, varied and fault(varied, value)
            if before and varied and path and path.of_pieces:
                varied = on_some_pieces(before, varied, path)
    except VocabularyError:
        return None
    return varied


def candidates(clue: Clue, faults: Iterable[Fault]) -> Iterator[Choice]:
    """Each of these faults that could bear on the clue's operation, with each likely value."""
    for fault in faults:
        if fault.stage is Stage.LOAD or (fault.stage in DECODING) != clue.op.takes_text:
            for value in dict.fromkeys(fault.guess(clue) if fault.guess else fault.tries):
                yield Choice(fault, str(value))
