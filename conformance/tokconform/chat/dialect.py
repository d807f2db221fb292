"""The ways in which an engine can differ from transformers. The defaults are transformers'.

`chat-trim-set` takes `unicode`, `javascript`, `c`, `json`, `java-trim`, `java-strip`, `space` or
`nothing`, or the code points that differ from Python's white space, as in `001C+FEFF`.
`chat-encoded-in-parts` takes `turns`, `content` or `lines`.
"""

from enum import StrEnum

from msgspec import Struct

# What Python's `strip` removes, and characters that some other language's removes too, or that
# look as if they might be removed.
PYTHON_SPACES = (
    "\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007"
    "\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000"
)
NEAR_SPACES = "\x00\x01\x08\x1b\x7f\u180e\u200b\u2060\ufeff"


class Floats(StrEnum):
    """How a language spells 1.0, 0.123456789 and 1e-07."""

    PYTHON = "python"
    JAVASCRIPT = "javascript"  # 1, 0.123456789, 1e-7
    RUST = "rust"  # 1.0, 0.123456789, 1e-7
    NO_EXPONENT = "no-exponent"  # 1.0, 0.123456789, 0.0000001
    SIX_DIGITS = "six-digits"  # 1, 0.123457, 1e-07: a C++ stream, or printf's %g


class Nulls(StrEnum):
    """What becomes of a message's null content."""

    DROPPED = "dropped"
    KEPT = "kept"
    EMPTY = "empty"


class Parts(StrEnum):
    """The parts of a prompt that are encoded one by one."""

    WHOLE = "whole"
    TURNS = "turns"
    CONTENT = "content"  # what each message says, and what the template puts between
    LINES = "lines"


class Reasoning(StrEnum):
    """What becomes of a message's reasoning, which goes by three names."""

    COPIED = "copied"  # to the names that templates read
    AS_GIVEN = "as-given"
    DROPPED = "dropped"


class Keywords(StrEnum):
    PASSED = "passed"
    IGNORED = "ignored"
    TRUE_ONLY = "true-only"  # those that are false are left out
    AS_STRINGS = "as-strings"


class ControlTokens(StrEnum):
    """What becomes of a control token that is spelled in content."""

    AS_DECLARED = "as-declared"  # by the model or the port
    RECOGNISED = "recognised"
    TEXT_APART = "apart"  # it is encoded as text, on its own
    TEXT_JOINED = "joined"  # it is encoded as text, together with the text around it


class Dialect(Struct, frozen=True, kw_only=True, omit_defaults=True):
    # What the template is given.
    nulls: Nulls = Nulls.DROPPED
    strips_content: bool = False
    sorts_mappings: bool = False
    integer_keys_first: bool = False
    whole_floats_as_integers: bool = False
    arguments_as_string: bool = False
    passes_tools: bool = True
    defines_absent_tools: bool = True
    generation_prompt: bool | None = None  # None: as the request says
    unset_tokens: tuple[str, ...] = ()
    thinking: bool | None = None  # the variable enable_thinking
    dates_prompt: bool = False  # the variable date_string
    reasoning: Reasoning = Reasoning.COPIED
    keywords: Keywords = Keywords.PASSED
    passes_documents: bool = True
    joins_parts_by: str | None = None  # a list of parts becomes one string
    wraps_strings: bool = False  # a string becomes a list of one part
    wraps_but_for_results: bool = False  # so does null, and a tool's result becomes one string
    rebuilds_calls: bool = False  # with their keys in the order of OpenAI's Python types
    rebuilds_tools: bool = False  # with exactly the keys of OpenAI's format, null if absent
    passes_media: bool = True  # the parts that are not text
    # How it is rendered.
    ignored_dashes: str = ""  # the tags on which a dash strips nothing, among "#", "%" and "{"
    trim_blocks: bool = True
    lstrip_blocks: bool = True
    keeps_final_newline: bool = False
    escapes_html: bool = False
    spaces: str = PYTHON_SPACES
    lower_case_booleans: bool = False
    none: str = "None"
    floats: Floats = Floats.PYTHON
    prints_json: bool = False  # for a list or a mapping
    # What `tojson` writes.
    json_sorted: bool = False
    json_compact: bool = False
    json_indents: bool = True
    json_ascii: bool = False
    json_escapes_html: bool = False
    json_escapes_slash: bool = False
    json_floats: Floats = Floats.PYTHON
    # What is done with the text.
    continues: bool = True  # it honours continue_final_message
    adds_bos: bool = False
    adds_eos: bool = False
    drops_bos: bool = False
    strips_prompt: bool = False
    parts: Parts = Parts.WHOLE
    specials_as_text: bool = False
    content_specials_as_text: bool = False
    control_tokens: ControlTokens = ControlTokens.AS_DECLARED
