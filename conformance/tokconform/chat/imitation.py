"""Jinja, set up as transformers sets it up but for the differences that a `Dialect` names.

It judges no port. It is here to reproduce a port's mistakes, and so to name them.
"""

import json
import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import escape

from tokconform.chat.conversation import CONTINUE, Conversation, texts_of, with_texts
from tokconform.chat.dialect import Dialect, Floats
from tokconform.chat.messages import DEFAULT, FOR_TOOLS, ChatFormat
from tokconform.chat.variables import variables_of

DIALECT = "tokconform dialect"  # a variable that no template can spell
END_MARK = "THE_LAST_MESSAGE_ENDS_HERE"
DASHES = {"#": r"(?<=\{#)-|-(?=#\})", "%": r"(?<=\{%)-|-(?=%\})", "{": r"(?<=\{\{)-|-(?=\}\})"}
STRING_OR_FLOAT = re.compile(r'"(?:\\.|[^"\\])*"|(-?\d+(?:\.\d+(?:e[+-]\d+)?|e[+-]\d+))')
HTML_IN_JSON = {ord(char): f"\\u{ord(char):04x}" for char in "<>&'"}
# The powers of ten between which a language writes a float with no exponent.
PLAIN_POWERS = {
    Floats.JAVASCRIPT: range(-6, 21),
    Floats.RUST: range(-5, 16),
    Floats.NO_EXPONENT: range(-324, 309),
}


def render(
    chat: ChatFormat, given: Conversation, dialect: Dialect, strftime_now: Callable[[str], str]
) -> str:
    name = FOR_TOOLS if "tools" in given and FOR_TOOLS in chat.templates else DEFAULT
    template = _compiled(
        chat.templates[name],
        dialect.trim_blocks,
        dialect.lstrip_blocks,
        dialect.keeps_final_newline,
        dialect.ignored_dashes,
    )
    variables: dict[str, Any] = {DIALECT: dialect, "strftime_now": strftime_now}
    variables |= {n: t for n, t in chat.special_tokens.items() if n not in dialect.unset_tokens}
    if dialect.dates_prompt:
        variables["date_string"] = strftime_now("%d %b %Y")
    variables |= variables_of(given, dialect)
    if given.get(CONTINUE) and dialect.continues:
        return _continued(template, variables)
    return template.render(variables)


def _continued(template: jinja2.Template, variables: dict[str, Any]) -> str:
    """Render with a mark after the last text, and cut there."""
    *earlier, last = variables["messages"]
    texts = texts_of(last)
    if variables["add_generation_prompt"] or not texts:
        raise ValueError("the last message cannot be continued")
    marked = iter([*texts[:-1], texts[-1] + END_MARK + " "])
    prompt = template.render(
        variables, messages=[*earlier, with_texts(last, lambda _: next(marked))]
    )
    before, found, after = prompt.rpartition(END_MARK)
    if not found or texts[-1].strip() not in prompt:
        raise ValueError("the template does not print the last message whole")
    return before if after.startswith(" ") else before.rstrip()  # the template trims content


class _Generation(Extension):
    """`{% generation %}` marks what the assistant wrote, and prints it as it is."""

    tags = {"generation"}  # noqa: RUF012 - as the base class declares it

    def parse(self, parser: Parser) -> nodes.Node:
        next(parser.stream)
        return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True))


class _Environment(ImmutableSandboxedEnvironment):
    def call(self, context: Context, method: Any, /, *arguments: Any, **named: Any) -> Any:
        """Python's own methods strip the dialect's white space too."""
        strips = getattr(method, "__name__", "") in ("strip", "lstrip", "rstrip")
        if strips and not arguments:
            arguments = (context[DIALECT].spaces,)
        return super().call(context, method, *arguments, **named)


@lru_cache(maxsize=32)
def _compiled(
    source: str, trim: bool, lstrip: bool, final_newline: bool, ignored_dashes: str
) -> jinja2.Template:
    """The rest of a dialect is looked up while rendering, so few dialects need compiling anew."""
    environment = _Environment(
        trim_blocks=trim,
        lstrip_blocks=lstrip,
        keep_trailing_newline=final_newline,
        extensions=[_Generation, loopcontrols],
        finalize=_printed,
    )
    environment.filters |= {"tojson": _tojson, "trim": _trim, "string": _string}
    environment.globals["raise_exception"] = _raise_exception
    for tag in ignored_dashes:
        source = re.sub(DASHES[tag], "", source)
    return environment.from_string(source)


def _raise_exception(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


@jinja2.pass_context
def _trim(context: Context, value: Any, chars: str | None = None) -> str:
    return str(value).strip(context[DIALECT].spaces if chars is None else chars)


@jinja2.pass_context
def _string(context: Context, value: Any) -> str:
    dialect: Dialect = context[DIALECT]
    if isinstance(value, bool) and dialect.lower_case_booleans:
        return str(value).lower()
    if isinstance(value, float):
        return _float(repr(value), dialect.floats)
    if isinstance(value, list | dict) and dialect.prints_json:
        return json.dumps(value, ensure_ascii=False)
    return dialect.none if value is None else str(value)


@jinja2.pass_context
def _printed(context: Context, value: Any) -> str:
    text = _string(context, value)
    return str(escape(text)) if context[DIALECT].escapes_html else text


@jinja2.pass_context
def _tojson(
    context: Context,
    value: Any,
    ensure_ascii: bool | None = None,
    indent: int | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool | None = None,
) -> str:
    dialect: Dialect = context[DIALECT]
    indent = indent if dialect.json_indents else None
    text = json.dumps(
        value,
        ensure_ascii=dialect.json_ascii if ensure_ascii is None else ensure_ascii,
        indent=indent,
        separators=separators or ((",", ":") if dialect.json_compact and not indent else None),
        sort_keys=dialect.json_sorted if sort_keys is None else sort_keys,
    )
    if dialect.json_escapes_html:
        text = text.translate(HTML_IN_JSON)
    if dialect.json_escapes_slash:
        text = text.replace("/", "\\/")
    return STRING_OR_FLOAT.sub(lambda m: _float(m[1], dialect.json_floats) if m[1] else m[0], text)


def _float(python: str, style: Floats) -> str:
    if style is Floats.PYTHON:
        return python
    if style is Floats.SIX_DIGITS:
        return f"{float(python):g}"
    number = Decimal(python).normalize()
    if number.adjusted() not in PLAIN_POWERS[style]:
        return f"{number:e}"
    plain = f"{number:f}"
    return plain + ".0" if style is not Floats.JAVASCRIPT and "." not in plain else plain
