"""Write the program that shows a finding, from the package's table in calls.toml."""

import json
import re
import tomllib
from collections.abc import Callable
from string import Template
from typing import NamedTuple

from scoreboard.listing import PUBLISHED
from tokconform.core.operations import Op
from tokconform.report.data import Data

CALLS = PUBLISHED / "calls.toml"
_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t", '"': r"\"", "\\": r"\\"}
_LONGEST_LITERAL = 60  # characters; a longer text that repeats itself is written as a repetition


def _quoted(escape: Callable[[int], str], suffix: str = "") -> Callable[[str], str]:
    """A string literal in ASCII alone, so that no editor or browser can change it."""

    def spell(char: str) -> str:
        return _ESCAPES.get(char) or (char if " " <= char <= "~" else escape(ord(char)))

    return lambda text: f'"{"".join(map(spell, text))}"{suffix}'


def _by_code_point(point: int) -> str:
    return f"\\u{point:04x}" if point <= 0xFFFF else f"\\U{point:08x}"


def _in_cpp(point: int) -> str:
    """llama.cpp is also sent ill-formed bytes, which the text holds as U+DC80 to U+DCFF."""
    is_byte = point < 0x80 or 0xDC80 <= point <= 0xDCFF
    return f"\\{point & 0xFF:03o}" if is_byte else _by_code_point(point)


class Spelling(NamedTuple):
    literal: Callable[[str], str]
    repetition: str = ""  # of a literal, so many times


SPELLINGS = {
    "python": Spelling(_quoted(_by_code_point), "{} * {}"),
    "javascript": Spelling(json.dumps, "{}.repeat({})"),
    "java": Spelling(json.dumps, "{}.repeat({})"),
    "go": Spelling(_quoted(_by_code_point), "strings.Repeat({}, {})"),
    "rust": Spelling(_quoted(lambda point: f"\\u{{{point:x}}}"), "{}.repeat({}).as_str()"),
    "cpp": Spelling(_quoted(_in_cpp, suffix="s")),
}


def expression(language: str, data: bytes) -> str:
    text, spelling = data.decode(errors="surrogateescape"), SPELLINGS[language]
    period = (text + text).find(text, 1)
    if spelling.repetition and period < len(text) > _LONGEST_LITERAL:
        return spelling.repetition.format(spelling.literal(text[:period]), len(text) // period)
    return spelling.literal(text)


def read_table(name: str) -> dict[str, str]:
    tables = tomllib.loads(CALLS.read_text("utf-8"))
    if name not in tables:
        raise SystemExit(f"{CALLS} has no table {name!r}. Add one, so that findings are confirmed.")
    return {**tables.get(tables[name].get("like"), {}), **tables[name]}


def write(table: dict[str, str], op: Op, data: Data, name: str) -> str:
    """`name` is the vocabulary's. For a conversation, `data` holds the template's variables."""
    if op not in table:
        raise SystemExit(f"{CALLS} has no {op} for this program. Add it:\n{table['program']}")
    language = table["language"]
    texts = [expression(language, text) for text in data.texts]
    values = dict(zip(["variables" if data.chat else "text", "second"], texts, strict=False))
    values |= {"ids": ", ".join(map(str, data.ids or ())), "limit": str(data.limit), "name": name}
    call = Template(table[op]).substitute(values)
    indent = re.search(r"(?m)^([ \t]*)\$call", table["program"])
    call = call.replace("\n", f"\n{indent[1] if indent else ''}")
    program = Template(table["program"]).substitute(name=name, call=call)
    if language == "go" and "strings.Repeat(" in call and '\t"strings"\n' not in program:
        return program.replace('\t"fmt"\n', '\t"fmt"\n\t"strings"\n')
    return program
