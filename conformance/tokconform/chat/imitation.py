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

from tokconform.chat.conversation import Conversation
from tokconform.chat.dialect import Dialect, Floats, Nulls
from tokconform.chat.messages import DEFAULT, FOR_TOOLS, ChatFormat

DIALECT = "tokconform dialect"  # a variable that no template can spell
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
    )
    variables = {n: t for n, t in chat.special_tokens.items() if n not in dialect.unset_tokens}
    variables |= _variables(given, dialect)
    if dialect.dates_prompt:
        variables["date_string"] = strftime_now("%d %b %Y")
    return template.render({DIALECT: dialect}, strftime_now=strftime_now, **variables)


def _variables(given: Conversation, dialect: Dialect) -> dict[str, Any]:
    given, forced = _as_read(given, dialect), dialect.generation_prompt
    variables = {
        "messages": [_message(message, dialect) for message in given["messages"]],
        "add_generation_prompt": given["add_generation_prompt"] if forced is None else forced,
        "documents": None,
    }
    tools = given.get("tools") if dialect.passes_tools else None
    if tools is not None or dialect.defines_absent_tools:
        variables["tools"] = tools
    if dialect.thinking is not None:
        variables["enable_thinking"] = dialect.thinking
    return variables


def _as_read(value: Any, dialect: Dialect) -> Any:
    """A JSON value after the engine's own types have held it."""
    if isinstance(value, dict):
        keys = sorted(value) if dialect.sorts_mappings else list(value)
        if dialect.integer_keys_first:
            keys.sort(key=lambda key: int(key) if key.isdecimal() else float("inf"))
        return {key: _as_read(value[key], dialect) for key in keys}
    if isinstance(value, list):
        return [_as_read(item, dialect) for item in value]
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if whole and dialect.whole_floats_as_integers else value


def _message(message: dict[str, Any], dialect: Dialect) -> dict[str, Any]:
    if dialect.nulls is Nulls.EMPTY:
        message["content"] = message.get("content") or ""
    if dialect.strips_content and isinstance(message.get("content"), str):
        message["content"] = message["content"].strip(dialect.spaces)
    for call in message.get("tool_calls") or () if dialect.arguments_as_string else ():
        function = call["function"]
        function["arguments"] = json.dumps(function["arguments"], ensure_ascii=False)
    return {k: v for k, v in message.items() if v is not None or dialect.nulls is Nulls.KEPT}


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
def _compiled(source: str, trim: bool, lstrip: bool, final_newline: bool) -> jinja2.Template:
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
