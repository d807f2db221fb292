"""A choice is one edit of the reference: a fault, a value for it, and where it holds."""

import re
from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, NamedTuple

from tokconform.core.model import CheckError, Stage
from tokconform.faults import values
from tokconform.faults.catalogue import FAULTS
from tokconform.faults.fault import Fault, Over, Words
from tokconform.faults.scope import Scope
from tokconform.faults.sets import CHARACTERS, Members, Terms, Universe
from tokconform.faults.token_sets import tokens_of
from tokconform.faults.values import Several
from tokref import Tokenizer, unicode
from tokref.patterns.families import PORTABLE
from tokref.split import Split

PLACEHOLDER = re.compile(r"\{(value|first|second|pattern)\}")
DECODING = (Stage.DECODE, Stage.STREAM)
COST_OF_A_SPACE = 100  # every entry of the catalogue costs less than this
COST_OF_A_PART = 10  # for each thing that a space's value or a scope says


class Choice(NamedTuple):
    """It is written NAME[@SCOPE][=VALUE], which is how reports and baselines hold a cause."""

    fault: Fault
    value: str = ""  # as it is written; `edit` is the typed value
    scope: Scope = Scope()

    @classmethod
    def of(cls, fault: Fault, edit: object, scope: Scope = Scope()) -> "Choice":  # noqa: B008
        return cls(fault, str(edit), scope)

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
        return _unpickled, (str(self),)

    @property
    def name(self) -> str:
        return self.fault.name

    @property
    def edit(self) -> Any:
        """The typed value, or None for a fault that takes none."""
        return next(iter(self.fault.arguments(self.value)), None)

    @property
    def in_its_space(self) -> "Choice":
        """The same edit as a value of a space, if it is an entry that only names one."""
        same_as = self.fault.same_as
        return Choice.parse(self.say(same_as))._replace(scope=self.scope) if same_as else self

    @property
    def inferred(self) -> bool:
        """Whether it says more than an entry of the catalogue does."""
        return bool(self.fault.words or self.scope.path or self.scope.listed)

    @property
    def steps(self) -> int:
        """How many separate changes it makes, each of which could be a bug by itself."""
        return int(getattr(self.edit, "steps", 1))

    @property
    def cost(self) -> int:
        """Of edits that explain the same, the cheapest is the likeliest and the easiest to read."""
        phrase = values.length(self.edit) if self.value else 0
        scope = COST_OF_A_PART * sum(map(bool, self.scope))
        if self.fault.words:
            return COST_OF_A_SPACE + COST_OF_A_PART * phrase + scope
        return min(1 + phrase + scope, COST_OF_A_SPACE - 1)

    @property
    def in_other_versions(self) -> list["Choice"]:
        """The same edit with each other version of Unicode, if its value names one."""
        own = getattr(self.edit, "version", "")
        others = (version for version in unicode.VERSIONS if own and version != own)
        return [self._with(replace(self.edit, version=version)) for version in others]

    # Limits.

    @property
    def sized(self) -> bool:
        """Whether short inputs are answered rightly, whatever they hold."""
        return self.size is not None

    @property
    def size(self) -> int | None:
        """The limit beyond which the mistake shows, or None if it has none."""
        if self.fault.sized:
            return int(getattr(self.edit, "size", self.edit))
        return (self.scope.path.over or None) if self.scope.path else None

    def resized(self, size: int) -> "Choice":
        """The same mistake at another limit. A buffer for text holds one character at least."""
        if not self.fault.sized:
            path = self.scope.path and self.scope.path._replace(over=max(size, 1))
            return self._replace(scope=self.scope._replace(path=path))
        if isinstance(self.edit, int):
            return self._with(max(size, values.LONGEST_CHARACTER))
        return self._with(replace(self.edit, size=max(size, self.edit.least_size)))

    # Sets. In a value of several parts, these are about the last part.

    @property
    def members(self) -> Terms | None:
        """The set that the mistake holds for, or None if there is none to widen."""
        found = getattr(self._rows()[-1], "members", None)
        return found.terms if isinstance(found, Members) else None

    @property
    def is_of_tokens(self) -> bool:
        return self.fault.over in (Over.TOKENS, Over.MERGES)

    def with_members(self, terms: Terms) -> "Choice":
        *earlier, last = self._rows()
        return self._with_rows([*earlier, replace(last, members=type(last.members)(terms))])

    def listing(self, members: Iterable[int]) -> "Choice":
        """The same mistake for just these code points or IDs."""
        return self.with_members(Members.listing(members).terms)

    def universe(self, reference: Tokenizer) -> Universe:
        """What the members of its set are drawn from."""
        return CHARACTERS if self.fault.over is Over.CHARACTERS else tokens_of(reference)

    # Parts.

    @property
    def parts(self) -> tuple["Choice", ...]:
        """A choice for each rule of a table, or for each of several values."""
        return tuple(self._with_rows([row]) for row in self._rows()) if self.value else (self,)

    def joined(self, other: "Choice") -> "Choice | None":
        """One choice that says both, or None if they are two mistakes."""
        if (self.fault, self.scope) != (other.fault, other.scope):
            return None
        if self.fault.several:
            return self._with_rows(sorted({*self._rows(), *other._rows()}, key=str))
        if not self.fault.over:
            return None
        rows = self._rows()
        for new in other._rows():
            if (at := _same_rule(rows, new)) is not None:
                rows[at] = replace(new, members=rows[at].members | new.members)
            elif rows[0].joins(new):
                rows.append(new)
            else:
                return None
        return self._with_rows(rows)

    def _has_rows(self) -> bool:
        return bool(self.fault.several or self.fault.over) and isinstance(self.edit, Several)

    def _rows(self) -> list[Any]:
        return [*self.edit] if self._has_rows() else [self.edit]

    def _with_rows(self, rows: list[Any]) -> "Choice":
        return self._with(type(self.edit)(rows) if self._has_rows() else rows[0])

    def _with(self, edit: object) -> "Choice":
        return Choice.of(self.fault, edit, self.scope)

    # Words.

    def say(self, sentence: str, pattern: str = "") -> str:
        """Fill in the value, or its parts before and after a colon, and the pattern."""
        first, _, second = self.value.partition(":")
        value = ", ".join(self.value.split("+")) if self.fault.several else self.value
        filled = {"value": value, "first": first, "second": second, "pattern": pattern or "."}
        return PLACEHOLDER.sub(lambda found: filled[found[1]], sentence)

    def words(self, t: Tokenizer) -> Words:
        """How a report tells this mistake, in a port of that tokenizer."""
        fault = self.fault
        if fault.words:
            words = fault.words(t, self.edit)
        else:
            sentences = fault.title, fault.mistake, fault.fix
            title, mistake, fix = (self.say(sentence, _patterns(t)) for sentence in sentences)
            words = Words.of(fault.stage, title, fix)
            if mistake != words.mistake:  # it says more than the title
                words = Words(fault.stage, title, mistake, fix)
        only = self.scope.say("IDs" if words.stage in DECODING else "bytes")
        where = f" This holds{only.removeprefix(',')}." if only else ""
        where += " Only the pairs of merges.txt merge." * self.scope.listed
        return words._replace(title=words.title + only, mistake=words.mistake + where)


def _same_rule(rows: list[Any], new: Any) -> int | None:
    """The place of the row that differs from `new` only in its set."""
    for at, row in enumerate(rows):
        have_sets = isinstance(row.members, Members) and isinstance(new.members, Members)
        if have_sets and replace(row, members=new.members) == new:
            return at
    return None


def _patterns(t: Tokenizer) -> str:
    sources = (stage.pattern.source for stage in t.splitters if isinstance(stage, Split))
    portable = " and then ".join(f"`{PORTABLE.get(source, source)}`" for source in sources)
    return portable and f": {portable}."


def _unpickled(written: str) -> Choice:
    """Dask would send a class method by value, and with it the whole catalogue."""
    return Choice.parse(written)
