"""The baseline file: known failures, each with the way in which it fails.

The file is TOML with `format = 3`. Files of formats 1 and 2 work as they are, and an update brings
them to format 3. Each `[[accepted]]` entry has a `vocabulary`, your `reason`, and some of these
keys:

- `cause` accepts exactly the answers that this cause reproduces whole, alone or with other accepted
  causes, in any corpus and on the vocabulary's probes. It does not matter what a later diagnosis
  calls those failures.
- `verdicts` lists the ways besides `wrong` in which a cause may fail: `error` or `crash`.
- `finding` is a title for the reader, where there is no cause.
- `cases` lists failures that no cause reproduces, each as a case ID and a checksum of the port's
  answer.
- `batches` does the same for more than 40 cases. Each line has the name of a group of cases, the
  number of this entry's failures in it, their checksum, their operation and their places.
- `gap` names a gap. `declined` lists its cases as above. `max-bytes` holds from `size` bytes on,
  and `slow` from half of `size`, since load moves the point at which a port stalls.
- `example` is the shortest case, and `op` its operation if that is not `encode`. Every check asks
  the example of a cause.
- `level` is the level at which the built-in corpora meet the failure.
- `oracle` is set where the entry is about a library, and not a port.

Entries belong to a vocabulary, under whatever path, and not to the port's command. An entry is
stale if its example or its cases now pass or are declined, or if a whole check at its level meets
none of them.

A group of cases must run whole for its checksum to be compared. So `--time-budget` can overrun a
little, and `batches` do not hold under `--case` or another `--max-bytes`. When some cases of a
group are fixed, the rest count as wrong in another way.

Above the entries, `coverage` records for each vocabulary its hash, the level, the operations and
probes that the port was judged on, the component files that were right, and the `edition` of the
built-in cases:

- Edition 1 is what a file of format 1 runs.
- Edition 2 (format 2) adds everyday text, chat, offsets, truncation, pairs, `decode_plain`, and the
  cases and probes for WordPiece and Unigram.
- Edition 3 adds everyday text at `quick`, prefix caches, chunks, `decode_after`, `encode_batch`,
  your own texts in the port's other encoding operations, and conversations that are fitted to the
  template, have reasoning, parts or keywords, or are your own.

A `--case`, or a `--corpus` that is newer than the baseline, runs all the same, and with it the rest
of its edition.

A baseline or a `tokconform.toml` may have 64 MiB, 32 parts in a dotted key, and 100 digits in a
number.
"""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from tokconform.baseline.batches import Batch
from tokconform.cases.editions import EDITION
from tokconform.core.model import CheckError, Gap, Level, Verdict
from tokconform.core.operations import BATCH, PROMPT_AND_IDS, Op, spell_ids
from tokconform.faults import Choice, dialect_of
from tokconform.system.storage import locked, write_atomically
from tokconform.system.toml_files import convert, read_text, read_toml

# Format 2 has no editions. Format 1 has no coverage and no gaps either, and its batches do not say
# which cases they hold.
FORMAT = 3
EDITION_OF_FORMAT = {1: 1, 2: 2}
HEADER = """\
# Known failures that tokconform accepts. `tokconform check --update-baseline` rewrites this file
# and keeps each `reason`, which is yours to fill in.
"""
# Strings are matched too, so that a "#" inside one is not taken for a comment.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:\\.|[^\\])*?"{3,5}|"(?:\\.|[^"\\])*"' r"|'{3}.*?'{3,5}|'[^']*'|(#[^\n]*)", re.DOTALL
)


class Entry(Struct, kw_only=True, omit_defaults=True):
    vocabulary: str
    oracle: str = ""  # empty for a port, whatever its command
    cause: str = ""  # excuses exactly the answers that this fault reproduces
    finding: str = ""  # for the reader, where there is no cause
    gap: Gap | None = None  # excuses cases that are not judged, for this reason
    reason: str = ""
    size: int | None = None  # for a gap: the length of input from which it holds
    verdicts: list[Verdict] = []  # besides `wrong`: the ways in which a cause may fail
    op: Op = Op.ENCODE
    example: str | list[Annotated[int, Meta(ge=0, lt=1 << 32)]] | None = None
    level: Level | None = None  # at which the built-in corpora meet it
    cases: list[Annotated[str, Meta(pattern="^[0-9a-f]{16}:[0-9a-f]{8}$")]] = []  # ID:ANSWER
    batches: list[str] = []  # too many to list one by one: see batches.py

    @property
    def scope(self) -> tuple[str, str]:
        return scope(self.vocabulary, self.oracle)

    @property
    def name(self) -> str:
        return self.cause or self.finding or self.gap or ""

    @property
    def example_data(self) -> bytes | None:
        if isinstance(self.example, str):
            return None if self.op.takes_ids else self.example.encode()
        return spell_ids(self.example) if self.example is not None and self.op.takes_ids else None


class Coverage(Struct, kw_only=True, omit_defaults=True):
    """What a port was judged on when the baseline was written. It may not fall below this."""

    vocabulary: str
    oracle: str = ""
    edition: Annotated[int, Meta(ge=0)] = 0  # of the built-in cases; 0 until the file is read
    sha256: str = ""
    level: Level | None = None  # None where only the edition is recorded
    operations: list[str] = []  # and "raw" and "chat_options"
    probes: list[str] = []
    components: list[str] = []  # the files of the component suite that were right

    @property
    def scope(self) -> tuple[str, str]:
        return scope(self.vocabulary, self.oracle)


class Baseline(NamedTuple):
    entries: Sequence[Entry] = ()
    coverage: Sequence[Coverage] = ()
    edition: int = EDITION  # for a vocabulary that has no coverage

    def edition_for(self, wanted: tuple[str, str]) -> int:
        recorded = next((c.edition for c in self.coverage if c.scope == wanted), self.edition)
        # An entry that was added by hand may be about an operation of a later edition.
        return max([recorded, *(e.op.edition for e in self.entries if e.scope == wanted)])

    def name_for(self, name: str, sha256: str) -> str:
        """What the baseline calls a vocabulary file, which it may know under another path."""
        names = [e.vocabulary for e in self.entries] + [c.vocabulary for c in self.coverage]
        if os.path.normpath(name) in map(os.path.normpath, names) or not os.path.exists(name):
            return name
        same_place = (n for n in names if os.path.realpath(n) == os.path.realpath(name))
        same_content = (c.vocabulary for c in self.coverage if c.sha256 == sha256)
        return next(chain(same_place, same_content), name)


class _File(Struct):
    coverage: list[dict[str, Any]] = []
    accepted: list[dict[str, Any]] = []


def scope(vocabulary: str, oracle: str) -> tuple[str, str]:
    return os.path.normpath(vocabulary), oracle


def read_baseline(path: Path) -> Baseline:
    file = convert(read_toml(path, FORMAT), _File, str(path))
    entries = [_entry(table, f"{path}, entry {n}") for n, table in enumerate(file.accepted, 1)]
    edition = EDITION_OF_FORMAT.get(tomllib.loads(read_text(path)).get("format", FORMAT), EDITION)
    coverage = [convert(table, Coverage, f"{path}, coverage") for table in file.coverage]
    for covered in coverage:
        covered.edition = covered.edition or edition
        if covered.edition > EDITION:
            raise CheckError(
                f"{path} was made by a later release, with cases that this one lacks (edition "
                f"{covered.edition}, and this is {EDITION}). Upgrade tokconform."
            )
    return Baseline(entries, coverage, edition)


def _entry(table: dict[str, Any], where: str) -> Entry:
    entry = convert(table, Entry, where)
    if bool(entry.cause) == bool(entry.gap or entry.cases or entry.batches):
        raise CheckError(f"{where}: give either a `cause`, a `gap`, or `cases` or `batches`.")
    if entry.gap and entry.gap.cuts_short:
        raise CheckError(f"{where}: a run that is cut short cannot be accepted. Remove the entry.")
    if entry.op.takes_limit and entry.example_data is not None:
        _check_limited(entry.op, entry.example_data, where)
    if entry.op.takes in (BATCH, PROMPT_AND_IDS) and entry.example_data is not None:
        try:
            entry.op.takes.arguments(entry.example_data)
        except ValueError as error:
            raise CheckError(
                f"{where}: this is not a valid `example` for {entry.op}: {error}."
            ) from None
    try:
        if entry.cause:
            choice = Choice.parse(entry.cause)
            choice.fault.arguments(choice.value)  # these two raise CheckError for a bad value
            dialect_of([choice])
            entry.cause = str(choice)
        for batch in entry.batches:
            Batch.parse(batch)
    except CheckError as error:
        raise CheckError(f"{where}: {error}") from None
    return entry


def _check_limited(op: Op, example: bytes, where: str) -> None:
    with suppress(ValueError, TypeError, AttributeError, IndexError):
        if op.takes.from_wire(op.takes.to_wire(example)) == example:
            return
    shape = op.takes.spell(*["text"] * op.takes.fields.count("text"), 8).decode()
    raise CheckError(f"{where}: an `example` of {op} must be written like '{shape}'.")


def update_baseline(
    path: Path,
    replacements: Mapping[tuple[str, str], list[Entry]],
    coverage: Sequence[Coverage] = (),
) -> list[str]:
    """Replace the entries of the given scopes, and their coverage. All else stays, comments too.

    Return the reasons and comments that went with their entries, so that they can be shown.
    """
    with locked(path):  # two runs that update different vocabularies must both be heard
        old = read_baseline(path) if path.exists() else Baseline()
        old_text = read_text(path) if path.exists() else HEADER
        head, comments = _comments(old_text, old.entries)
        entries = [entry for entry in old.entries if entry.scope not in replacements]
        entries += [entry for group in replacements.values() for entry in group]
        entries.sort(key=lambda entry: (entry.scope, not entry.cause, entry.name, entry.cases))
        covered = {c.scope: c for c in (*_editions(old), *old.coverage, *coverage)}
        head += f"format = {FORMAT}\n" + _coverage([covered[name] for name in sorted(covered)])
        tables = (_table(entry, comments.get((entry.scope, entry.name), [])) for entry in entries)
        write_atomically(path, text := "\n".join([head, *tables]))
    return list(_removed(old.entries, entries, old_text, text))


def _editions(old: Baseline) -> Iterator[Coverage]:
    """Vocabularies that an update does not run must keep the edition of the file's old format."""
    for name, oracle in {
        scope(e.vocabulary.partition("/probe:")[0], e.oracle) for e in old.entries
    }:
        yield Coverage(vocabulary=name, oracle=oracle, edition=old.edition_for((name, oracle)))


def _removed(old: Sequence[Entry], new: Sequence[Entry], old_text: str, text: str) -> Iterator[str]:
    for entry in (entry for entry in old if entry.reason):
        if not any(entry.reason in kept.reason for kept in new if kept.scope == entry.scope):
            yield f'the reason for "{entry.name}" on {entry.vocabulary}: {entry.reason}'
    for comment in _all_comments(old_text) - _all_comments(text):
        yield f"the comment {comment}"


def _all_comments(text: str) -> Counter[str]:
    """Those inside arrays too, which tomlkit does not list."""
    return Counter(found[1].rstrip() for found in _STRING_OR_COMMENT.finditer(text) if found[1])


def _coverage(coverage: Sequence[Coverage]) -> str:
    import tomlkit

    rows = tomlkit.array().multiline(True)
    for covered in coverage:
        rows.append(row := tomlkit.inline_table())
        row.update(msgspec.to_builtins(covered))
        if covered.components:
            row["components"] = tomlkit.item(covered.components).multiline(True)
    return f"coverage = {rows.as_string()}\n" if coverage else ""


def _comments(text: str, entries: Sequence[Entry]) -> tuple[str, dict[object, list[str]]]:
    """The file's opening, and the comments above or inside each entry."""
    import tomlkit

    head: list[str] = []
    blocks = [head]
    waiting: list[str] = []  # comments that belong to the next entry if it follows at once
    for item in _flattened(tomlkit.parse(text)):
        if item == "[[":
            blocks.append(waiting)
            waiting = []
        elif item:
            waiting.append(item)
        else:
            blocks[-1] += waiting
            waiting = []
    blocks[-1] += waiting
    opening = "".join(f"{line}\n" for line in head)
    return opening, {(e.scope, e.name): b for e, b in zip(entries, blocks[1:], strict=False)}


def _flattened(container: Any) -> Iterator[str]:
    """Comments, "[[" where an entry begins, and "" for anything else."""
    from tomlkit.items import AoT, Comment, Whitespace

    for _, item in container.body:
        if isinstance(item, AoT):
            for table in item.body:
                yield from ("[[", table.trivia.comment, "")
                yield from _flattened(table.value)
        elif isinstance(item, Whitespace):
            yield ""
        else:
            yield from (
                (item.trivia.comment,) if isinstance(item, Comment) else (item.trivia.comment, "")
            )


def _table(entry: Entry, comments: list[str]) -> str:
    import tomlkit

    values = msgspec.to_builtins(entry) | {"reason": entry.reason}
    table = tomlkit.document()
    for key in (key for key in Entry.__struct_fields__ if key in values):
        if key in ("cases", "batches"):
            table[key] = tomlkit.item(sorted(values[key])).multiline(True)
        elif key == "example" and isinstance(entry.example, str):
            table[key] = tomlkit.value(_visible(tomlkit.string(entry.example).as_string()))
        else:
            table[key] = values[key]
    # tomlkit writes U+001B as \e, which only TOML 1.1 has.
    text = re.sub(r"\\.", lambda m: r"\u001B" if m[0] == r"\e" else m[0], table.as_string())
    return "".join(f"{line}\n" for line in (*comments, "[[accepted]]")) + text


def _visible(literal: str) -> str:
    """Escape all outside ASCII, since a reviewer could not see what an example is about."""
    points = map(ord, literal)
    return "".join(
        chr(n) if n < 0x7F else f"\\u{n:04X}" if n < 0x10000 else f"\\U{n:08X}" for n in points
    )
