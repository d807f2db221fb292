"""A variant is one thing that tokenizer.json can say, with the inputs on which it shows."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tokconform.core.operations import Op

Json = dict[str, Any]

ABSENT: Any = object()  # as a field's value: the file does not have that field
PLAIN = "plain"  # the last part of the name of a component's first file
ENCODERS = (Op.ENCODE, Op.ENCODE_SPECIAL, Op.ENCODE_WRAPPED)
DECODERS = (Op.DECODE_TEXT, Op.DECODE, Op.DECODE_STREAM, Op.DECODE_PLAIN)
# The field in which a section's Sequence lists its steps.
STEPS = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pretokenizers",
    "post_processor": "processors",
    "decoder": "decoders",
}


class Request(NamedTuple):
    """An input that is the same on every base, since it holds tokens and not their IDs."""

    op: Op
    parts: tuple[str, ...]  # one text, the two texts of a pair, or the tokens to decode


def texts(*inputs: str, ops: Sequence[Op] = ENCODERS) -> tuple[Request, ...]:
    return tuple(Request(op, (text,)) for op in ops for text in inputs)


def pairs(*inputs: tuple[str, str]) -> tuple[Request, ...]:
    return tuple(Request(Op.ENCODE_PAIR, pair) for pair in inputs)


def decodings(*inputs: str) -> tuple[Request, ...]:
    """Each input is a list of tokens, with a space between them."""
    return tuple(Request(op, tuple(tokens.split())) for op in DECODERS for tokens in inputs)


@dataclass(frozen=True, eq=False, kw_only=True)
class Variant:
    """Several may have one name. The port is then given the one whose `needs` it gets right."""

    name: str  # section, type and what is tried, joined by "/"
    section: str  # the key in the file
    value: Any  # of that key; for the model, only the fields that differ from the base's
    requests: tuple[Request, ...]
    option: str = ""  # the field that it varies
    control: Any = ABSENT  # another value of the key. On a fit base, the two answer differently.
    options: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # each field's known values
    defaults: Mapping[str, Any] = field(default_factory=dict)  # as `tokenizers` has them
    needs: tuple[str, ...] = ()  # the names of the files that it builds on
    bases: tuple[str, ...] = ()  # those that can hold it, the most natural first; none means all
    tokens: Mapping[str, float] = field(default_factory=dict)  # more tokens, with Unigram scores
    beside: Json = field(default_factory=dict)  # other sections, without which it would not show
    format_2: bool = False

    @property
    def component(self) -> str:
        return self.name.rpartition("/")[0]

    def vary(self, option: str, *values: Any, **changes: Any) -> Iterator["Variant"]:
        """A file for each of these values of one field."""
        for value in values:
            word = value if isinstance(value, str) and value else json.dumps(value)
            tried = option if value is True else f"{option}={word}"
            yield self.but(tried, {option: value}, **{"control": self.value, **changes})

    def but(self, tried: str, fields: Json, **changes: Any) -> "Variant":
        """A file that builds on this one, with some fields changed. The first is the one tried."""
        own = {
            "name": f"{self.component}/{tried}",
            "value": self.value | fields,
            "option": next(iter(fields), ""),
            "needs": (*self.needs, self.name, *changes.pop("needs", ())),
        }
        return replace(self, **(own | changes))

    def without(self, *options: str, **changes: Any) -> "Variant":
        """A file that lacks some fields, as those of older releases do."""
        return self.but(f"no-{options[0]}", dict.fromkeys(options, ABSENT), **changes)

    def rivals(self) -> Iterator["Rival"]:
        """The values that a port may take for this one, the likeliest first."""
        yield from self._other_values([self.option])
        if self.section in STEPS and self.value:
            yield Rival(f"the {self.value['type']} in `{self.section}` were absent", None)
        elif self.section != "model":
            yield Rival(f"`{self.section}` were absent", None)
        fields = self.value if isinstance(self.value, dict) else {}
        if len(steps := fields.get(key := STEPS.get(self.section, ""), ())) > 1:
            yield Rival("the steps were in reverse order", fields | {key: steps[::-1]})
            yield Rival("only the first step were there", fields | {key: steps[:1]})
            yield Rival("only the last step were there", fields | {key: steps[-1:]})
        yield from self._other_values([name for name in self.options if name != self.option])

    def _other_values(self, names: list[str]) -> Iterator["Rival"]:
        for name in names if isinstance(self.value, dict) else ():
            for value in self.options.get(name, ()):
                is_default = value == self.defaults.get(name, ABSENT)
                verb = "had its default," if is_default else "were"
                words = f"`{name}` {verb} `{json.dumps(value, ensure_ascii=False)}`"
                yield Rival(words, self.value | {name: value}, name)


class Rival(NamedTuple):
    words: str  # that follow "as if"
    value: Any  # of the section; None if the component is absent
    option: str = ""  # the field that differs, if just one does


def component(
    section: str,
    kind: str,
    requests: tuple[Request, ...],
    defaults: Json | None = None,
    chosen: Json | None = None,
    **more: Any,
) -> Variant:
    """A component's plain file. Its fields have their `defaults`, but for those in `chosen`."""
    typed = {"type": kind} if section in (*STEPS, "model") else {}
    return Variant(
        name=f"{section}/{kind}/{PLAIN}",
        section=section,
        value=typed | (defaults or {}) | (chosen or {}),
        requests=requests,
        defaults=defaults or {},
        **{"control": ABSENT if section == "model" else None, **more},
    )


def null(section: str, requests: tuple[Request, ...]) -> Variant:
    return Variant(name=f"{section}/null/{PLAIN}", section=section, value=None, requests=requests)


def chain(section: str, *steps: Any) -> Json:
    return {"type": "Sequence", STEPS[section]: list(steps)}


def sequence(tried: str, requests: tuple[Request, ...], *steps: Variant, **more: Any) -> Variant:
    """A Sequence of the values of other files, on which it builds."""
    section = steps[0].section
    single = [] if tried == PLAIN else [f"{section}/Sequence/{PLAIN}"]
    fields: Json = {
        "value": chain(section, *(step.value for step in steps)),
        "control": None,
        "needs": (*single, *(step.name for step in steps)),
        "tokens": {token: score for step in steps for token, score in step.tokens.items()},
        "beside": {key: value for step in steps for key, value in step.beside.items()},
    }
    name = f"{section}/Sequence/{tried}"
    return Variant(name=name, section=section, requests=requests, **(fields | more))


def sequences(requests: tuple[Request, ...], first: Variant, second: Variant) -> Iterator[Variant]:
    """Sequences of two steps whose order matters."""
    section = first.section
    forward, backward = (
        chain(section, a.value, b.value) for a, b in [(first, second), (second, first)]
    )
    nested = chain(section, chain(section, first.value), second.value)
    yield sequence(PLAIN, requests, first)
    yield sequence("order", requests, first, second, control=backward)
    yield sequence("reverse-order", requests, second, first, control=forward)
    yield sequence("nested", requests, first, second, value=nested)
    yield sequence("empty", requests, first, value=chain(section), control=ABSENT)
