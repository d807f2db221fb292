"""Mistakes in joining two texts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Annotated, Any, Self

from tokconform.core.model import Stage
from tokconform.core.operations import TYPED_IDS
from tokconform.faults.edits import override, owner
from tokconform.faults.fault import Clue, Vary, Words, fail, space
from tokconform.faults.pairs.cuts import TypedId
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer
from tokref.postprocess import Slot, Template, Text

# A proposed template has at most this many slots.
LONGEST_TEMPLATE = 12


def _with_template(t: Tokenizer, template: Template) -> Tokenizer | None:
    same = template == t.pairing.pair
    return None if same else replace(t, post_processor=replace(t.post_processor, pair=template))


def _editing_template(edit: Callable[[Tokenizer, Template, int], Template]) -> Vary:
    """The edit takes the tokenizer, its template, and the place of the second text in that."""

    def vary(t: Tokenizer) -> Tokenizer | None:
        held = [slot.holds for slot in t.pairing.pair or ()]
        if Text.SECOND not in held:
            return None
        return _with_template(t, edit(t, t.pairing.template(), held.index(Text.SECOND)))

    return vary


def _typed(template: Template, first_of_second: int) -> Template:
    return tuple(Slot(slot.holds, int(at >= first_of_second)) for at, slot in enumerate(template))


@_editing_template
def type_ids_like_bert(_: Tokenizer, template: Template, second: int) -> Template:
    return _typed(template, second)


@_editing_template
def type_ids_split_at_separator(_: Tokenizer, template: Template, second: int) -> Template:
    doubled = template[second - 1 : second] == template[second - 2 : second - 1]
    return _typed(template, second - 1) if doubled else template


@_editing_template
def type_ids_all_zero(_: Tokenizer, template: Template, second: int) -> Template:
    return _typed(template, len(template))


@_editing_template
def separator_typed_as_second(_: Tokenizer, template: Template, second: int) -> Template:
    separator = template[second - 1]._replace(type_id=template[second].type_id)
    between = isinstance(separator.holds, int)
    return (*template[: second - 1], separator, *template[second:]) if between else template


@_editing_template
def closing_token_typed_as_first(_: Tokenizer, template: Template, second: int) -> Template:
    return (*template[: second + 1], *(Slot(slot.holds, 0) for slot in template[second + 1 :]))


@_editing_template
def separator_missing(_: Tokenizer, template: Template, second: int) -> Template:
    between = isinstance(template[second - 1].holds, int)
    return (*template[: second - 1], *template[second:]) if between else template


@_editing_template
def pair_wrapped_one_by_one(t: Tokenizer, template: Template, second: int) -> Template:
    def wrapped(text: Text) -> list[int | Text]:
        return [*t.wrapper[0], text, *t.wrapper[1]]

    types = {Text.FIRST: 0, Text.SECOND: template[second].type_id}
    return tuple(Slot(holds, n) for text, n in types.items() for holds in wrapped(text))


@dataclass(frozen=True)
class Joining(Value):
    slots: Template

    @classmethod
    def read(cls, written: str) -> Self:
        slots = (slot.split(":") for slot in written.split("+"))
        return cls(tuple(Slot(Text(n) if n.isalpha() else int(n), int(kind)) for n, kind in slots))

    def __str__(self) -> str:
        return _spell_template(self.slots, str, "+")

    def length(self) -> int:
        return len(self.slots)


def _spell_template(template: Template, name: Callable[[int], str], joint: str) -> str:
    held = (
        slot.holds.value if isinstance(slot.holds, Text) else name(slot.holds) for slot in template
    )
    return joint.join(f"{what}:{slot.type_id}" for what, slot in zip(held, template, strict=True))


def _templates(clue: Clue) -> Iterator[Joining]:
    """The port's answer, with each text's tokens put back as one slot."""
    first, second, _ = clue.op.takes.arguments(clue.data)
    texts = dict(zip(Text, map(clue.varied.encode_special, (first, second)), strict=True))
    rows = TYPED_IDS.rows(clue.got.payload) if clue.got.ok and all(texts.values()) else []
    slots: list[Slot] = []
    while rows and len(slots) < LONGEST_TEMPLATE:
        ids = [token_id for token_id, _ in rows]
        text = next((text for text, own in texts.items() if ids[: len(own)] == own), None)
        slots.append(Slot(text or ids[0], rows[0][1]))
        rows = rows[len(texts.pop(text)) if text else 1 :]
    if slots and not rows and Text.FIRST not in texts:
        yield Joining(tuple(slots))


def _template_words(t: Tokenizer, wrong: Joining) -> Words:
    def spelled(slots: Template) -> str:
        return _spell_template(slots, lambda n: t.spellings.get(n, str(n)), " ")

    return Words.of(
        Stage.PAIR,
        f"a pair is joined as {spelled(wrong.slots)}",
        f"Join it as {spelled(t.pairing.pair or ())}",
        "A and B are the texts, and after each colon is a type ID.",
    )


@space(
    Stage.PAIR,
    "a pair is joined by another template",
    "Slots joined by +, each ID:TYPE, or A:TYPE and B:TYPE for the texts.",
    example="101:0+B:0+102:0+A:1+102:1",
    read=Joining.read,
    guess=_templates,
    words=_template_words,
    home="bert",
)
def pair_template(t: Tokenizer, wrong: Joining) -> Tokenizer | None:
    return _with_template(t, wrong.slots)


# How a report says which text is empty, and the places of the texts that it may be.
WHICH = {"second": ("the second", (1,)), "first": ("the first", (0,)), "either": ("either", (1, 0))}
TESTS = {"empty": "is empty", "tokenless": "has no tokens"}
RESULTS = {
    "single": "the other is wrapped as a single text",
    "both-lost": "the tokens of both are lost",
    "no-ids": "the answer has no IDs",
    "fails": "the request fails",
}


@dataclass(frozen=True)
class EmptyText(Value):
    which: Annotated[str, one_of(WHICH)]
    test: Annotated[str, one_of(TESTS)]
    result: Annotated[str, one_of(RESULTS)]


def _guess_for_empty(clue: Clue) -> Iterator[EmptyText]:
    *texts, _ = clue.op.takes.arguments(clue.data)
    if not all(map(clue.reference.encode_special, texts)):
        yield from (EmptyText(*parts) for parts in product(WHICH, TESTS, RESULTS))


def _describe_empty(t: Tokenizer, wrong: EmptyText) -> Words:
    condition = f"if {WHICH[wrong.which][0]} text of a pair {TESTS[wrong.test]}"
    fix = f"Join the two texts as a pair, even if one {TESTS[wrong.test]}."
    return Words.of(Stage.PAIR, f"{condition}, {RESULTS[wrong.result]}", fix)


@space(
    Stage.PAIR,
    "a pair with an empty text is joined differently",
    "One text is empty or has no tokens, and the pair is not joined as usual: WHICH:TEST:RESULT.",
    example="second:tokenless:both-lost",
    read=EmptyText.read,
    guess=_guess_for_empty,
    words=_describe_empty,
    home="bert",
)
def pair_with_empty(t: Tokenizer, wrong: EmptyText) -> Tokenizer | None:
    def is_empty(text: str) -> bool:
        return not (text if wrong.test == "empty" else t.encode_special(text))

    def pair(inherited: Callable[..., Any], first: str, second: str, limit: int = 0) -> Any:
        texts, varied = (first, second), owner(inherited)
        others = [texts[1 - at] for at in WHICH[wrong.which][1] if is_empty(texts[at])]
        if not others:
            return inherited(first, second, limit)
        if wrong.result == "both-lost":
            return inherited("", "", limit)
        if wrong.result != "single":
            return [] if wrong.result == "no-ids" else fail()
        text = others[0]
        ids = varied.encode_truncated(text, limit) if limit else varied.encode_wrapped(text)
        return [(token_id, 0) for token_id in ids]

    return override(t, encode_pair=pair) if t.pairing.pair else None


def tokenless_second_text_ignored(t: Tokenizer) -> Tokenizer | None:
    if t.encode(" "):
        return None  # only an empty text has no tokens, so that is empty-second-text-ignored
    return pair_with_empty(t, "second:tokenless:single")


def second_text_spaced(t: Tokenizer) -> Tokenizer:
    return override(t, encode_pair=lambda pair, first, second, n=0: pair(first, f" {second}", n))


def pair_texts_swapped(t: Tokenizer) -> Tokenizer:
    return override(t, encode_pair=lambda pair, first, second, n=0: pair(second, first, n))


def no_limit_taken_for_zero(t: Tokenizer) -> Tokenizer:
    return override(t, encode_pair=lambda f, a, b, n=0: f(a, b, n) if n else f("", "", 0))


def pair_cut_after_joining(t: Tokenizer) -> Tokenizer:
    def pair(
        inherited: Callable[..., list[TypedId]], first: str, second: str, limit: int = 0
    ) -> Any:
        rows, closing = inherited(first, second, 0), len(t.wrapper[1])
        fits = not limit or len(rows) <= limit
        return rows if fits else rows[: limit - closing] + rows[len(rows) - closing :]

    return override(t, encode_pair=pair)
