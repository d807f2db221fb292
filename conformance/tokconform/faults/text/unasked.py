"""Changes of the whole text that no vocabulary step asks for, made with a runtime's own tables.

Each runtime has its own version of Unicode, and leaves newer characters alone. An edit with
another version would be wrong about those, and so would be refused as a cause.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Annotated, get_args

from tokconform.faults.edits import on_input
from tokconform.faults.fault import Clue, Parameter
from tokconform.faults.stage_edits import named_stages
from tokconform.faults.text.bert import ASCII_LOWERING, with_final_sigmas, with_plain_i
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer, unicode
from tokref.normalize import NormalForm
from tokref.unicode.forms import Form, normalize

LATEST = unicode.VERSIONS[-1]
# Runtimes differ in how they lower two letters. These rewrite them before the table is applied.
LOWERING_RULES: dict[str, Callable[[str], str]] = {
    # Python, and the string methods of JavaScript, Rust and Java.
    "final-sigma": with_final_sigmas,
    # Rust's `char`, and tokenizers.
    "each-character": lambda text: text,
    # Go, C and Java's `Character`, which cannot give two characters for one.
    "one-to-one": with_plain_i,
}


@dataclass(frozen=True)
class Normalizing(Value):
    form: Annotated[Form, one_of(get_args(Form))]
    version: Annotated[str, one_of(unicode.VERSIONS)]


@dataclass(frozen=True)
class Lowering(Value):
    rule: Annotated[str, one_of(LOWERING_RULES)]
    version: Annotated[str, one_of(unicode.VERSIONS)]


def _asks_for(t: Tokenizer, form: Form) -> bool:
    return any(isinstance(step, NormalForm) and step.form == form for step in t.normalizers)


def _guess_forms(clue: Clue) -> Iterator[Form]:
    """Of a form that the vocabulary asks for, only the version can be wrong."""
    text = clue.text if clue.op.takes_text else ""
    unasked = (form for form in get_args(Form) if not _asks_for(clue.reference, form))
    return (form for form in unasked if normalize(form, text, LATEST) != text)


def _guess_normalizing(clue: Clue) -> Iterator[Normalizing]:
    """The fault unasked-normalization has the version of the regex engines, so that is left out."""
    versions = (version for version in unicode.VERSIONS if version != unicode.REGEX_ENGINES)
    return (Normalizing(form, version) for form, version in product(_guess_forms(clue), versions))


def _guess_lowering(clue: Clue) -> Iterator[Lowering]:
    if clue.op.takes_text and clue.text.translate(unicode.lowercase(LATEST)) != clue.text:
        yield from (Lowering(*parts) for parts in product(LOWERING_RULES, unicode.VERSIONS))


FORM = Parameter(one_of(get_args(Form)), guess=_guess_forms)
NORMALIZING = Parameter(Normalizing.read, guess=_guess_normalizing)
LOWERING = Parameter(Lowering.read, guess=_guess_lowering)


def unasked_normalization_version(t: Tokenizer, how: Normalizing) -> Tokenizer:
    return on_input(t, lambda text: normalize(how.form, text, how.version))


def unasked_lowering(t: Tokenizer, how: Lowering) -> Tokenizer | None:
    if "Lowercase" in named_stages(t):
        return None
    rule, table = LOWERING_RULES[how.rule], unicode.lowercase(how.version)
    return on_input(t, lambda text: rule(text).translate(table))


def unasked_ascii_lowering(t: Tokenizer) -> Tokenizer | None:
    if "Lowercase" in named_stages(t):
        return None
    return on_input(t, lambda text: text.translate(ASCII_LOWERING))
