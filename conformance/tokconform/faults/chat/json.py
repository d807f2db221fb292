"""Mistakes in `tojson`, which in transformers is Python's json.dumps and not Jinja's own."""

from tokconform.chat.dialect import Floats
from tokconform.faults.chat.fault import family, switch

FAULTS = (
    switch(
        "tojson-sorts-keys",
        "tojson sorts keys",
        "Keys are written in sorted order, as Jinja's own tojson writes them.",
        "Write keys in the order in which they came.",
        json_sorted=True,
    ),
    switch(
        "tojson-compact",
        "tojson writes no spaces",
        "Commas and colons have no space after them, as in most JSON libraries.",
        'Separate with ", " and ": ".',
        json_compact=True,
    ),
    switch(
        "tojson-ignores-indent",
        "tojson ignores indent",
        "The JSON is written on one line, though the template asks for indentation.",
        "Honour indent: one item a line, and [] and {} for what is empty.",
        json_indents=False,
    ),
    switch(
        "tojson-escapes-non-ascii",
        "tojson escapes characters beyond ASCII",
        "They are written as \\u escapes, which is the default of json.dumps.",
        "Write them as they are, unless the template passes ensure_ascii=True.",
        json_ascii=True,
    ),
    switch(
        "tojson-escapes-html",
        "tojson escapes <, >, & and '",
        "They are written as \\u escapes, as Jinja's own tojson does to be safe in a page.",
        "Replace the engine's tojson by one that writes plain JSON.",
        json_escapes_html=True,
    ),
    switch(
        "tojson-escapes-slash",
        "tojson escapes /",
        "A slash is written as \\/, as the JSON libraries of Swift and PHP do.",
        "Leave slashes as they are.",
        json_escapes_slash=True,
    ),
    family(
        "tojson-floats",
        "tojson spells floats otherwise than Python ({value})",
        "A float loses its point or some digits, or its exponent is spelled in another way.",
        "Write the shortest digits that read back: 1.0, 0.123456789, 1e-05, 1.5e+22.",
        {style.value: {"json_floats": style} for style in Floats if style is not Floats.PYTHON},
    ),
)
