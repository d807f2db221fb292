"""Mistakes in joining two texts, and in sharing a limit between them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from tokconform.core.model import Stage
from tokconform.core.operations import TYPED_IDS
from tokconform.faults import values
from tokconform.faults.derived.cuts import Row, in_post_processor
from tokconform.faults.edits import override, owner
from tokconform.faults.fault import Clue, Fault, Words, fault
from tokconform.faults.values import Value
from tokref import Tokenizer
from tokref.postprocess import Slot, Template, Text

pair_fault = partial(fault, Stage.PAIR, home="bert")

LIKE_BERT = "This model's template has other type IDs. That of RoBERTa gives 0 to every token."
LONGEST_TEMPLATE = 12  # slots, of those that are guessed
Share = Callable[[int, int, int], tuple[int, int]]  # from two lengths and the room, what each keeps


def _with_template(t: Tokenizer, template: Template) -> Tokenizer | None:
    same = template == t.pairing.pair
    return None if same else replace(t, post_processor=replace(t.post_processor, pair=template))


def _template_fault(
    title: str, mistake: str, home: str = "bert"
) -> Callable[[Callable[[Tokenizer, Template, int], Template]], Fault]:
    """The edit takes the tokenizer, its template, and the place of the second text in that."""

    def describe(edit: Callable[[Tokenizer, Template, int], Template]) -> Fault:
        def vary(t: Tokenizer) -> Tokenizer | None:
            held = [slot.holds for slot in t.pairing.pair or ()]
            if Text.SECOND not in held:
                return None
            return _with_template(t, edit(t, t.pairing.template(), held.index(Text.SECOND)))

        name = edit.__name__.replace("_", "-")
        fix = "Take the tokens and the type IDs of a pair from the post-processor's own template."
        return Fault(name, Stage.PAIR, title, mistake, fix, vary, home)

    return describe


def _typed(template: Template, first_of_second: int) -> Template:
    return tuple(Slot(slot.holds, int(at >= first_of_second)) for at, slot in enumerate(template))


@_template_fault(
    "the second text has type ID 1, as in BERT",
    LIKE_BERT,
    "roberta",
)
def type_ids_like_bert(_: Tokenizer, template: Template, second: int) -> Template:
    return _typed(template, second)


@_template_fault(
    "all after the first text's separator has type ID 1, as in BERT",
    LIKE_BERT,
    "roberta",
)
def type_ids_split_at_separator(_: Tokenizer, template: Template, second: int) -> Template:
    doubled = template[second - 1 : second] == template[second - 2 : second - 1]
    return _typed(template, second - 1) if doubled else template


@_template_fault("every type ID is 0", "The second text is not told from the first.")
def type_ids_all_zero(_: Tokenizer, template: Template, second: int) -> Template:
    return _typed(template, len(template))


@_template_fault(
    "the separator has the second text's type ID",
    "The token between the texts belongs to the first, and this port gives it to the second.",
)
def separator_typed_as_second(_: Tokenizer, template: Template, second: int) -> Template:
    separator = template[second - 1]._replace(type_id=template[second].type_id)
    between = isinstance(separator.holds, int)
    return (*template[: second - 1], separator, *template[second:]) if between else template


@_template_fault(
    "the closing token has type ID 0", "The token after the second text belongs to that text."
)
def closing_token_typed_as_first(_: Tokenizer, template: Template, second: int) -> Template:
    return (*template[: second + 1], *(Slot(slot.holds, 0) for slot in template[second + 1 :]))


@_template_fault(
    "a separator between the texts is missing",
    "This model has one token more between the texts than the port puts there.",
    "roberta",
)
def separator_missing(_: Tokenizer, template: Template, second: int) -> Template:
    between = isinstance(template[second - 1].holds, int)
    return (*template[: second - 1], *template[second:]) if between else template


@_template_fault(
    "each text of a pair is wrapped as if it were alone",
    "The pair is the two wrapped texts, one after the other, so it has two opening tokens.",
)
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


@pair_fault(
    "a pair is joined by another template",
    "Slots joined by +, each ID:TYPE, or A:TYPE and B:TYPE for the texts.",
    "Use the post-processor's own template for a pair.",
    example="101:0+B:0+102:0+A:1+102:1",
    read=Joining.read,
    guess=_templates,
    words=_template_words,
)
def pair_template(t: Tokenizer, wrong: Joining) -> Tokenizer | None:
    return _with_template(t, wrong.slots)


def _as_one_text(t: Tokenizer, kept: Callable[[str, str], str | None]) -> Tokenizer | None:
    """Where `kept` gives one of the texts, answer as if that had come alone."""

    def pair(inherited: Callable[..., list[Row]], first: str, second: str, limit: int = 0) -> Any:
        if (text := kept(first, second)) is None:
            return inherited(first, second, limit)
        varied = owner(inherited)
        ids = varied.encode_truncated(text, limit) if limit else varied.encode_wrapped(text)
        return [(token_id, 0) for token_id in ids]

    return override(t, encode_pair=pair) if t.pairing.pair else None


ALWAYS_A_PAIR = "Test whether a text is absent, and not whether it is empty."


@pair_fault(
    "an empty second text is taken for none",
    "A pair whose second text is empty is wrapped as a single text, and so loses a separator.",
    ALWAYS_A_PAIR,
)
def empty_second_text_ignored(t: Tokenizer) -> Tokenizer | None:
    return _as_one_text(t, lambda first, second: None if second else first)


@pair_fault(
    "a second text with no tokens is taken for none",
    "A pair whose second text is empty or blank is wrapped as a single text.",
    ALWAYS_A_PAIR,
)
def tokenless_second_text_ignored(t: Tokenizer) -> Tokenizer | None:
    if t.encode(" "):  # then only an empty text has no tokens, which is the fault above
        return None
    return _as_one_text(t, lambda first, second: None if t.encode_special(second) else first)


@pair_fault(
    "an empty first text is taken for none",
    "In a pair whose first text is empty, the second is wrapped as a single text.",
    ALWAYS_A_PAIR,
)
def empty_first_text_ignored(t: Tokenizer) -> Tokenizer | None:
    return _as_one_text(t, lambda first, second: None if first else second)


@pair_fault(
    "a space is put before the second text",
    "The second text is encoded as if it went on from the first.",
    "Encode each text by itself, as it was given.",
    home="roberta",
)
def second_text_spaced(t: Tokenizer) -> Tokenizer:
    return override(t, encode_pair=lambda pair, first, second, n=0: pair(first, f" {second}", n))


@pair_fault(
    "the two texts change places",
    "The second text is taken for the first.",
    "Keep the texts in the order of the request.",
)
def pair_texts_swapped(t: Tokenizer) -> Tokenizer:
    return override(t, encode_pair=lambda pair, first, second, n=0: pair(second, first, n))


@pair_fault(
    "a limit of 0 leaves nothing of a pair",
    "The limit 0 is taken at its word.",
    "In encode_pair, a limit of 0 is none.",
)
def no_limit_taken_for_zero(t: Tokenizer) -> Tokenizer:
    return override(t, encode_pair=lambda f, a, b, n=0: f(a, b, n) if n else f("", "", 0))


@pair_fault(
    "a pair is cut as if it were one text",
    "The joined pair loses its end, all but the closing token, so a long first text leaves neither "
    "a separator nor a second text.",
    "Cut the two texts, longest first, and join them afterwards.",
)
def pair_cut_after_joining(t: Tokenizer) -> Tokenizer:
    def pair(inherited: Callable[..., list[Row]], first: str, second: str, limit: int = 0) -> Any:
        rows, closing = inherited(first, second, 0), len(t.wrapper[1])
        fits = not limit or len(rows) <= limit
        return rows if fits else rows[: limit - closing] + rows[len(rows) - closing :]

    return override(t, encode_pair=pair)


def _longest_first(odd: Callable[[int, int], tuple[int, int]]) -> Share:
    """Where both texts are cut and the room is odd, `odd` says who gets one token more."""

    def share(first: int, second: int, room: int) -> tuple[int, int]:
        half = room // 2
        if min(first, second) <= half:
            return (first, room - first) if first <= second else (room - second, second)
        more = odd(first, second) if room % 2 else (0, 0)
        return half + more[0], half + more[1]

    return share


def _proportional(first: int, second: int, room: int) -> tuple[int, int]:
    kept = room * first // (first + second)
    return kept, room - kept


def _second_at_each_step(first: int, second: int, room: int) -> tuple[int, int]:
    """The loop that cuts the longer text lacks its `else`. What it leaves nothing of is not cut."""
    excess = first + second - room
    kept = first - max(excess - max(second - first + 1, 0), 0), second - excess
    return kept[0] if kept[0] > 0 else first, kept[1] if kept[1] > 0 else second


FIRST, SECOND, NEITHER = (1, 0), (0, 1), (0, 0)
ODD = "where both texts are cut, the odd token goes to"
SHARES: dict[str, tuple[str, Share]] = {
    "second-first": ("the second text is cut before the first is", lambda a, b, n: (n, n - a)),
    "first-first": ("the first text is cut before the second is", lambda a, b, n: (n - b, n)),
    "second-only": ("only the second text is ever cut", lambda a, b, n: (a, n - a)),
    "first-only": ("only the first text is ever cut", lambda a, b, n: (n - b, b)),
    "odd-to-first": (f"{ODD} the first", _longest_first(lambda a, b: FIRST)),
    "odd-to-second": (f"{ODD} the second", _longest_first(lambda a, b: SECOND)),
    "odd-to-neither": (f"{ODD} neither", _longest_first(lambda a, b: NEITHER)),
    "odd-to-both": (f"{ODD} both", _longest_first(lambda a, b: (1, 1))),
    "odd-to-shorter": (f"{ODD} the shorter", _longest_first(lambda a, b: (a <= b, a > b))),
    "odd-to-shorter-or-second": (
        f"{ODD} the shorter, or the second of two equals",
        _longest_first(lambda a, b: (a < b, a >= b)),
    ),
    "tie-to-first": (
        "of two equally long texts, the first keeps the odd token",
        _longest_first(lambda a, b: (a >= b, a < b)),
    ),
    "halves": ("each text is cut to half of the room", lambda a, b, n: (n // 2, n - n // 2)),
    "halves-odd-to-first": (
        "each text is cut to half of the room, the first rounded up",
        lambda a, b, n: (n - n // 2, n // 2),
    ),
    "halves-rounded-down": (
        "each text is cut to half of the room, rounded down",
        lambda a, b, n: (n // 2, n // 2),
    ),
    "each": ("each text may fill all of the room", lambda a, b, n: (n, n)),
    "proportional": ("both texts are cut in proportion to their lengths", _proportional),
    "longer-only": (
        "the longer text is cut, even to less than the other",
        lambda a, b, n: (n - b, n) if a > b else (n, n - a),
    ),
    "second-at-each-step": (
        "the second text loses a token at each step, even where the first has just lost one",
        _second_at_each_step,
    ),
    "shorter-first": (
        "the shorter text is cut first",
        lambda a, b, n: (n, n - a) if a > b else (n - b, n),
    ),
}


def _share_words(_: Tokenizer, rule: str) -> Words:
    return Words.of(
        Stage.PAIR,
        SHARES[rule][0],
        "Cut longest first: the shorter text keeps up to half of the room, rounded down, and the "
        "longer gets the rest. Of two equally long texts, the second counts as the longer.",
    )


@pair_fault(
    "a limit is shared between two texts by another rule",
    f"The rule is one of {', '.join(SHARES)}.",
    "Cut longest first.",
    example="odd-to-first",
    read=values.one_of(SHARES),
    tries=tuple(SHARES),
    words=_share_words,
)
def pair_cut(t: Tokenizer, rule: str) -> Tokenizer:
    def longest_first(_: object, first: int, second: int, room: int) -> tuple[int, ...]:
        fits = first + second <= room
        kept = (first, second) if fits else SHARES[rule][1](first, second, room)
        return tuple(max(size, 0) for size in kept)

    return in_post_processor(t, longest_first=longest_first)
