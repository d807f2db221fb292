"""Spell inputs, answers and messages so that they can be read, and cannot disturb their reader."""

import posixpath
import unicodedata
from collections.abc import Iterator, Sequence

import regex

from tokconform.report.conversation import show_conversation
from tokconform.report.data import Data, Output

_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t", '"': '\\"', "\\": "\\\\"}
# Characters that Python calls printable, but that leave no mark.
_BLANK = regex.compile(r"[\p{Default_Ignorable_Code_Point}\u2800\ufffc]")
_COLOUR_CODE = regex.compile(r"\x1b\[[0-9;]*m")
_UNSAFE = regex.compile(
    r"(?![\n\t])[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}\p{Noncharacter_Code_Point}\ufeff]"
)
_CI_COMMAND = regex.compile(r"(?m)(?<=^\s*):(?=:)|#(?=#(?:vso|teamcity)?\[)")
_TIME_UNITS = (("µs", 1e-6, 999.5), ("ms", 1e-3, 999.5), ("s", 1, 120), ("min", 60, 120))
_LONGEST_UNIT = 16  # of a run, in characters
_LEAST_REPEATS = 12
# A backtick counts only at the edge of a word, since a pattern may hold one itself.
_CODE = regex.compile(r"(?<![^ (])`(.+?)`(?![^ .,:;)])")

_INTERPRETER = regex.compile(
    r"python[\d.]*|pypy\d*|node|deno|bun|ruby|perl|php|java|dotnet|(ba|z)?sh"
)
# Java's options whose value is a word of its own, which would pass for the program.
_JAVA_OPTION = regex.compile(
    r" (-cp|-classpath|-p|--(class|module)-path|--add-\w+) +('[^']*'|\"[^\"]*\"|\S)+"
)


def prose_and_code(sentence: str) -> list[str]:
    """Its prose and its code in turn, beginning with prose. Code stands between backticks."""
    return _CODE.split(sentence)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def duration(seconds: float) -> str:
    for unit, size, below in _TIME_UNITS:
        if seconds / size < below:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 3600:,.1f} h"


def _escape(char: str) -> str:
    point = ord(char)
    if 0xDC80 <= point <= 0xDCFF:  # how surrogateescape holds an ill-formed byte
        return f"\\x{point - 0xDC00:02x}"
    return _ESCAPES.get(char) or (f"\\u{point:04x}" if point <= 0xFFFF else f"\\U{point:08x}")


def _spell(char: str, before: str) -> str:
    """`before` is the character that this one will stand next to, if that was shown as itself."""
    hidden = (
        char in _ESCAPES
        or not char.isprintable()
        or _BLANK.match(char)
        or (unicodedata.category(char)[0] == "M" and before in ("", " "))
        # It would look just like its composed form, which may have other tokens.
        or not unicodedata.is_normalized("NFC", before + char)
    )
    return _escape(char) if hidden else char


def _spell_all(text: str) -> Iterator[str]:
    """Yield each character as itself, or as an escape that begins with a backslash."""
    before = ""
    for char in text:
        spelled = _spell(char, before)
        before = char if spelled == char else ""
        yield spelled


def _run_at(text: str, start: int) -> tuple[str, int]:
    """The unit that repeats from `start`, and how often; 0 times if there is no long run."""
    for size in range(1, _LONGEST_UNIT + 1):
        unit = text[start : start + size]
        if text.startswith(unit * _LEAST_REPEATS, start):
            repeats = step = _LEAST_REPEATS
            while step:
                if text.startswith(unit * step, start + repeats * size):
                    repeats, step = repeats + step, step * 2
                else:
                    step //= 2
            return unit, repeats
    return "", 0


def _literal(text: str, room: int) -> tuple[str, bool]:
    """As much of `text` as fits in `room` characters, and whether that is all of it."""
    shown, at, quoting, before = "", 0, False, ""
    while at < len(text):
        joint = '" + ' if quoting else " + " if shown else ""
        unit, repeats = _run_at(text, at)
        run = f'{joint}"{"".join(_spell_all(unit))}" × {repeats:,}'
        if repeats and len(shown) + len(run) <= room:
            shown, at, quoting, before = shown + run, at + len(unit) * repeats, False, ""
            continue
        spelled = _spell(text[at], before)
        part = spelled if quoting else f'{joint}"{spelled}'
        if len(shown) + len(part) + 1 > room:
            break
        before = spelled if spelled == text[at] else ""
        shown, at, quoting = shown + part, at + 1, True
    return shown + '"' * quoting or '""', at == len(text)


def show_text(data: bytes, limit: int = 80) -> str:
    r"""A quoted literal of about `limit` characters at most. `\xff` is an ill-formed byte."""
    text = data.decode(errors="surrogateescape")
    shown, whole = _literal(text, limit)
    if whole:
        return shown
    size = f"… ({counted(len(data), 'byte')})"
    return _literal(text, limit - len(size))[0] + size


def show_ids(ids: Sequence[object], limit: int = 80) -> str:
    head = ids[:limit]
    if len(shown := f"[{', '.join(map(str, head))}]") <= limit:
        return shown
    size = f"…] ({counted(len(ids), 'ID')})"
    shown = "["
    for token in head:
        if len(shown) + len(f"{token}, ") + len(size) > limit:
            break
        shown += f"{token}, "
    return shown + size


def show_data(data: Data, limit: int = 80) -> str:
    """An ID with its span reads ID@START-END, and with its type or its mask ID:TYPE or ID:MASK."""
    if data.chat:
        return one_line(show_conversation(data.raw, lambda t: show_text(t.encode(), limit)), limit)
    if data.side:
        padded = f", padded on the {data.side}"
        room = max((limit - len(padded)) // len(data.texts) - 2, 24)
        texts = ", ".join(show_text(text, room) for text in data.texts)
        return one_line(texts, max(limit - len(padded), 24)) + padded
    if data.prompt is not None and data.ids is not None:
        room = (limit - 18) // 2
        return f"{show_ids(data.ids, room)} after the prompt {show_ids(data.prompt, room)}"
    if data.ids is None:
        cut = f", limit {data.limit:,}" if data.limit else ""
        room = (limit - len(cut)) // 2 - 2 if data.second is not None else limit - len(cut)
        return " and ".join(show_text(text, room) for text in data.texts) + cut
    form = "{}@{}-{}" if data.spans else "{}:{}"
    return show_ids([form.format(*row) for row in data.rows] or data.ids, limit)


def show_output(output: Output, limit: int = 80) -> str:
    if output is None:
        return "no answer"
    return show_data(output, limit) if isinstance(output, Data) else show_ids(output, limit)


def printable(text: str) -> str:
    """A port's words without colour codes, and with controls spelled out. Lines and tabs stay."""
    plain = _COLOUR_CODE.sub("", text).replace("\r\n", "\n")
    return _UNSAFE.sub(lambda found: _escape(found[0]), plain)


def one_line(text: str, limit: int = 2000) -> str:
    """Spaces within a line stay as they are, since the text may quote an input."""
    lines = map(str.strip, printable(text).replace("\t", " ").split("\n"))
    line = " ".join(filter(None, lines))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def short_name(name: str, limit: int) -> str:
    """Cut in the middle, since commands and paths tend to differ at their ends."""
    if len(name) <= limit:
        return name
    head = limit // 3
    return f"{name[:head]}…{name[len(name) - (limit - head - 1) :]}"


def program_name(command: str) -> str:
    """A port's command, less its folders and arguments: "adapter", or "node adapter.js"."""
    is_java = regex.search(r"(^|[ /])java'? ", command)
    plain = _JAVA_OPTION.sub("", command) if is_java else command
    words = [word.strip("'\"") for word in plain.split()]
    if "://" in command and len(words) == 1:
        return command
    names = [posixpath.basename(w) for w in words if w[:1] not in "-{" and "=" not in w]
    names = names[names[:1] == ["env"] :]
    if names[:1] == ["java"]:  # a class need have no dot in its name
        return " ".join(names[:2])
    scripts = [name for name in names[1:] if "." in name.strip(".")] or names[1:]
    is_interpreted = names and _INTERPRETER.fullmatch(names[0])
    return " ".join(names[:1] + (scripts[:1] if is_interpreted else [])) or command


def inert(text: str) -> str:
    """CI systems take some lines of a log for commands. This spells them so that they do not."""
    return _CI_COMMAND.sub(lambda found: _escape(found[0]), text)
