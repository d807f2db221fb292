"""Mistakes in joining two texts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

from tokconform.core.model import Stage
from tokconform.core.operations import TYPED_IDS
from tokconform.faults.edits import override, owner
from tokconform.faults.fault import Clue, Vary, Words, space
from tokconform.faults.pairs.cuts import TypedId
from tokconform.faults.values import Value
from tokref import Tokenizer
from tokref.postprocess import Slot, Template, Text

LONGEST_TEMPLATE = 12  # slots, of those that are guessed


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


def _as_one_text(t: Tokenizer, kept: Callable[[str, str], str | None]) -> Tokenizer | None:
    """Where `kept` gives one of the texts, answer as if that had come alone."""

    def pair(
        inherited: Callable[..., list[TypedId]], first: str, second: str, limit: int = 0
    ) -> Any:
        if (text := kept(first, second)) is None:
            return inherited(first, second, limit)
        varied = owner(inherited)
        ids = varied.encode_truncated(text, limit) if limit else varied.encode_wrapped(text)
        return [(token_id, 0) for token_id in ids]

    return override(t, encode_pair=pair) if t.pairing.pair else None


def empty_second_text_ignored(t: Tokenizer) -> Tokenizer | None:
    return _as_one_text(t, lambda first, second: None if second else first)


def tokenless_second_text_ignored(t: Tokenizer) -> Tokenizer | None:
    if t.encode(" "):  # then only an empty text has no tokens, which is the fault above
        return None
    return _as_one_text(t, lambda first, second: None if t.encode_special(second) else first)


def empty_first_text_ignored(t: Tokenizer) -> Tokenizer | None:
    return _as_one_text(t, lambda first, second: None if first else second)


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
