"""Mistakes in how the template engine is set up, and in what it prints."""

from collections.abc import Iterable

from tokconform.chat.dialect import PYTHON_SPACES, Floats
from tokconform.faults.chat.fault import Settings, family, switch

_UNICODE = set(PYTHON_SPACES) - set("\x1c\x1d\x1e\x1f")
SPACE_SETS = {
    "unicode": _UNICODE,  # the White_Space property: Rust and Go
    "javascript": _UNICODE - {"\x85"} | {"\ufeff"},
    "c": set(" \t\n\v\f\r"),
    "json": set(" \t\n\r"),
    "java-trim": set(map(chr, range(0x21))),
    "java-strip": set(PYTHON_SPACES) - set("\x85\xa0\u2007\u202f"),
    "space": {" "},
    "nothing": set(),
}


def spell_spaces(spaces: Iterable[str]) -> str:
    """The value of TRIM_SET for any set: the code points on which it and Python's differ."""
    return "+".join(f"{ord(char):04X}" for char in sorted(set(spaces) ^ set(PYTHON_SPACES)))


def _spaces(chars: Iterable[str]) -> Settings:
    return {"spaces": "".join(sorted(chars))}


TRIM_SET = family(
    "chat-trim-set",
    "trim strips other characters than Python's ({value})",
    "The trim filter and the strip methods use another definition of white space.",
    "Strip Unicode's White_Space and U+001C to U+001F, by character, and nothing else.",
    {name: _spaces(chars) for name, chars in SPACE_SETS.items()},
    lambda value: _spaces({chr(int(n, 16)) for n in value.split("+")} ^ set(PYTHON_SPACES)),
)

FAULTS = (
    switch(
        "chat-no-trim-blocks",
        "the line break after a block tag is kept",
        "trim_blocks is off, as it is by default in Jinja. transformers turns it on.",
        "Turn trim_blocks on: drop the first line break after each {% %} and {# #}.",
        trim_blocks=False,
    ),
    switch(
        "chat-no-lstrip-blocks",
        "the indentation before a block tag is kept",
        "lstrip_blocks is off, as it is by default in Jinja. transformers turns it on.",
        "Turn lstrip_blocks on: drop blanks between the start of a line and {% %} or {# #}.",
        lstrip_blocks=False,
    ),
    switch(
        "chat-keeps-final-newline",
        "the template's last line break is kept",
        "The line break that ends the template is printed. Jinja drops it.",
        "Remove one line break from the end of the template before it is parsed.",
        keeps_final_newline=True,
    ),
    switch(
        "chat-escapes-html",
        "printed values are escaped as HTML",
        "Autoescaping is on, so <, >, & and quotes become entities.",
        "Turn autoescaping off.",
        escapes_html=True,
    ),
    TRIM_SET,
    switch(
        "chat-lower-case-booleans",
        "booleans are printed as true and false",
        "A printed boolean is spelled as in JSON. Jinja spells it as Python does.",
        "Print True and False, except in tojson.",
        lower_case_booleans=True,
    ),
    family(
        "chat-none-printed-as",
        "none is not printed as None ({value})",
        "A printed null is spelled otherwise than Python spells it.",
        "Print None, except in tojson. Only an undefined value prints nothing.",
        {"nothing": {"none": ""}, "none": {"none": "none"}, "null": {"none": "null"}},
    ),
    family(
        "chat-printed-floats",
        "floats are printed otherwise than Python prints them ({value})",
        "A float loses its point or some digits, or its exponent is spelled in another way.",
        "Print the shortest digits that read back: 1.0, 0.123456789, 1e-05, 1.5e+22.",
        {style.value: {"floats": style} for style in Floats if style is not Floats.PYTHON},
    ),
    switch(
        "chat-prints-json",
        "lists and mappings are printed as JSON",
        "A list or a mapping that is printed with no filter is spelled as JSON.",
        "Print it as Python's repr does, with single quotes, True and None.",
        prints_json=True,
    ),
)
