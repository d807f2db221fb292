"""The two formats of tokenizer.json, and the conversions between them.

tokenizers 1.x saves format 2.0, which 0.23 cannot read. It says the same things in other places:

- Metaspace and ByteLevel are no pre-tokenizers. What they write into the text is the
  `piece_normalizer`, their cuts are a Split, and the spelling of bytes is `model.byte_level`.
- A regular expression names its syntax.
- Every post-processor is a template, whose items hold IDs instead of names.

Format 2.0 is read wherever 1.0 is, and a later version is refused. `--as tokenizer.json` turns it
into 1.0. In a port's command, `{tokenizer.json}` has the format that the model has, probes
included, and `{tokenizer.json-2.0}` is always 2.0. Format 2.0 does not say how offsets are trimmed.
`role_to_token` and the flag `control` change no answer, so they are neither read nor exported.

Writing 2.0 is refused for:

- a `Metaspace` that is not the first pre-tokenizer (it may follow `WhitespaceSplit` if it always
  prepends and splits);
- a `ByteLevel` that is not the last, that adds a prefix space after another step, or whose model is
  not BPE;
- a template that does not hold each text once, in order.

Reading is refused where 0.23, which gives the expected answers, has no equivalent: a `fancy_regex`
pattern that means something else to Oniguruma, and a `Metaspace` on `any_unicode` that does not
always prepend and split.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from tokref.errors import VocabularyError
from tokref.formats import convert, json_models, json_processors
from tokref.formats.components import Component, prepend_scheme
from tokref.formats.files import MAX_ID
from tokref.patterns import families
from tokref.patterns.dialects import Dialect
from tokref.patterns.pattern import Pattern
from tokref.postprocess import Template, Text

Document = dict[str, Any]

FIRST, SECOND = "1.0", "2.0"
# The key under which a Sequence lists its steps, for each component that can be one.
STEPS = {"normalizer": "normalizers", "pre_tokenizer": "pretokenizers", "decoder": "decoders"}
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
DEFAULTS: dict[str, Component] = {
    "Split": {"behavior": "Isolated", "invert": False},
    "Digits": {"individual_digits": False},
    "FixedLength": {"length": 5},
    "BertNormalizer": {"strip_accents": None},
}


def checked_version(stated: object) -> str:
    """The oldest files state none."""
    if stated not in (None, FIRST, SECOND):
        raise VocabularyError(
            f"its format is version {repr(stated)[:40]}, and only {FIRST!r} and {SECOND!r} are "
            "known. Upgrade tokconform, or save the file in one of those."
        )
    return SECOND if stated == SECOND else FIRST


@contextmanager
def blaming_the_file() -> Iterator[None]:
    """Components are taken apart with no check of their shape, so an error there means damage."""
    try:
        yield
    except VocabularyError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise VocabularyError(
            f"a component is damaged ({error!r}). Correct it, or save the file again."
        ) from None


def as_format_1(document: Document) -> Document:
    """The document as tokenizers 0.23 reads it. Roles and `control` change no answer, and go."""
    if checked_version(document.get("version")) == FIRST:
        return document
    with blaming_the_file():
        steps = {key: _steps(document, key, _step_in_format_1) for key in STEPS}
        model = dict(document["model"])
        byte_level = model.pop("byte_level") if model["type"] == "BPE" else False
        if model.get("max_input_chars_per_word", 0) is None:
            model["max_input_chars_per_word"] = MAX_ID
        steps["pre_tokenizer"] = _pre_tokenizers_in_format_1(
            document.get("piece_normalizer"), steps["pre_tokenizer"], byte_level
        )
        added = document.get("added_tokens") or []
        return {
            "version": FIRST,
            "truncation": document.get("truncation"),
            "padding": document.get("padding"),
            "added_tokens": [{k: v for k, v in t.items() if k != "control"} for t in added],
            **{key: sequence(STEPS[key], steps[key]) for key in STEPS},
            "post_processor": _template_in_format_1(document),
            "model": model,
        }


def as_format_2(document: Document) -> Document:
    """The document as tokenizers 1.x saves it. That has no offsets, so their trimming is lost."""
    if checked_version(document.get("version")) == SECOND:
        return document
    with blaming_the_file():
        steps = {key: _steps(document, key, _step_in_format_2) for key in STEPS}
        model = {**document["model"], "type": json_models.kind_of(document["model"])}
        piece_normalizer, cuts, byte_level = _pre_tokenizers_in_format_2(steps["pre_tokenizer"])
        if model["type"] == "BPE":
            merges = [m.split(" ") if isinstance(m, str) else m for m in model["merges"]]
            model |= {"byte_level": byte_level, "merges": merges}
        elif byte_level:
            raise _no_place_for(f"ByteLevel before a {model['type']} model")
        return {
            "version": SECOND,
            "truncation": document.get("truncation"),
            "padding": document.get("padding"),
            "added_tokens": [{**t, "control": False} for t in document.get("added_tokens") or []],
            "normalizer": sequence("normalizers", steps["normalizer"]),
            "piece_normalizer": piece_normalizer,
            "pre_tokenizer": sequence("pretokenizers", cuts),
            "post_processor": _template_in_format_2(document.get("post_processor")),
            "decoder": sequence("decoders", steps["decoder"]),
            "model": model,
        }


def sequence(key: str, steps: list[Component]) -> Component | None:
    return {"type": "Sequence", key: steps} if len(steps) > 1 else next(iter(steps), None)


def _steps(document: Document, key: str, change: Callable[[Component], Component]) -> list[Any]:
    """One component's steps, with sequences flattened and defaults spelled out, each changed."""

    def flattened(component: Component) -> list[Component]:
        if STEPS[key] in component:
            return [step for part in component[STEPS[key]] for step in flattened(part)]
        defaults = DEFAULTS.get(component["type"], {})
        return [component | {k: v for k, v in defaults.items() if component.get(k) is None}]

    if (component := document.get(key)) is None:
        return []
    # No decoder joins tokens with spaces, but an empty sequence of them joins with nothing.
    empty = [{"type": "Fuse"}] if key == "decoder" else []
    return [change(step) for step in flattened(component)] or empty


def _cut(pattern: Component, behavior: str) -> Component:
    return {"type": "Split", "pattern": pattern, "behavior": behavior, "invert": False}


def _cut_before(mark: str) -> Component:
    return _cut({"String": mark}, "MergedWithNext")


def _step_in_format_1(step: Component) -> Component:
    match step:
        case {"pattern": {"Regex": {"pattern": str(source), "syntax": "oniguruma"}}}:
            return {**step, "pattern": {"Regex": source}}
        case {"pattern": {"Regex": {"pattern": str(source), "syntax": "fancy_regex"}}}:
            return {**step, "pattern": {"Regex": _for_oniguruma(source)}}
        case {"pattern": {"Regex": _}}:
            raise ValueError("a Regex needs a pattern, and the syntax oniguruma or fancy_regex")
        case {"type": "ByteLevel"}:  # 0.23 demands settings that a decoder does not use
            return {**BYTE_LEVEL, **step}
    return step


def _for_oniguruma(source: str) -> str:
    if source == families.GPT2:
        return source
    try:
        return convert.in_oniguruma(Pattern(source, Dialect.RUST))
    except VocabularyError as error:
        raise _no_equal(f"its fancy_regex pattern {source[:60]!r}", f" {error}") from None


def _no_equal(what: str, detail: str = "") -> VocabularyError:
    return VocabularyError(
        f"tokenizers 0.23, which gives the right answers, has no equal of {what}.{detail}"
    )


def _pre_tokenizers_in_format_1(
    piece_normalizer: Component | None, cuts: list[Component], byte_level: bool
) -> list[Component]:
    last = []
    if byte_level:
        gpt2 = cuts[-1:] == [_cut({"Regex": families.GPT2}, "Isolated")]
        cuts, last = cuts[: len(cuts) - gpt2], [{**BYTE_LEVEL, "use_regex": gpt2}]
    match piece_normalizer:
        case None:
            return [*cuts, *last]
        case {"type": "PrefixSpace"} if last and not cuts:
            return [{**last[0], "add_prefix_space": True}]
        case {"type": "PrefixSpace"}:
            return [_metaspace(" ", "always", split=False), *cuts, *last]
        case {"type": "Metaspace", "replacement": mark, "prepend": prepend}:
            split = cuts[:1] == [_cut_before(mark)]
            steps = [_metaspace(mark, prepend, split), *cuts[split:], *last]
            if not {"only_space": False, "any_unicode": True}[piece_normalizer["whitespace_match"]]:
                return steps
            if split and prepend == "always":
                return [{"type": "WhitespaceSplit"}, *steps]
            raise _no_equal("a Metaspace on any_unicode that does not always prepend and split")
    raise ValueError("the piece_normalizer is neither Metaspace nor PrefixSpace")


def _metaspace(mark: str, prepend: str, split: bool) -> Component:
    return {"type": "Metaspace", "replacement": mark, "prepend_scheme": prepend, "split": split}


def _template_in_format_1(document: Document) -> Component | None:
    if (template := document.get("post_processor")) is None:
        return None
    vocab = document["model"]["vocab"]
    listed = vocab.items() if isinstance(vocab, dict) else ((t[0], n) for n, t in enumerate(vocab))
    names = {n: token for token, n in listed}
    names |= {token["id"]: token["content"] for token in document.get("added_tokens") or []}
    special_tokens = {}

    def items(item: Component) -> Iterator[Component]:
        type_id = item.get("type_id") or 0
        if "seq" in item:
            yield {"Sequence": {"id": item["seq"], "type_id": type_id}}
            return
        for token_id in item["ids"]:
            name = names.get(token_id, f"<no token {token_id}>")
            special_tokens[name] = {"id": name, "ids": [token_id], "tokens": [name]}
            yield {"SpecialToken": {"id": name, "type_id": type_id}}

    rows = {k: [new for item in template[k] for new in items(item)] for k in ("single", "pair")}
    return {"type": "TemplateProcessing", **rows, "special_tokens": special_tokens}


def _step_in_format_2(step: Component) -> Component:
    match step:
        case {"pattern": {"Regex": str(source)}}:
            return {**step, "pattern": {"Regex": {"pattern": source, "syntax": "oniguruma"}}}
        case {"type": "Metaspace"}:
            return _metaspace(
                step["replacement"], prepend_scheme(step), step.get("split") is not False
            )
    return step


def _no_place_for(what: str) -> VocabularyError:
    return VocabularyError(f"Format 2.0 has no place for {what}. Use format 1.0.")


def _pre_tokenizers_in_format_2(
    steps: list[Component],
) -> tuple[Component | None, list[Component], bool]:
    """The piece normalizer, the steps that only cut, and whether pieces are spelled as bytes."""
    piece_normalizer: Component | None = None
    match steps:
        case [{"type": "ByteLevel", "add_prefix_space": True} as only]:
            piece_normalizer, steps = {"type": "PrefixSpace"}, [only | {"add_prefix_space": False}]
        case [{"type": "Metaspace"} as marks, *rest]:
            piece_normalizer = _marking(marks, "only_space")
            steps = [_cut_before(marks["replacement"])] * marks["split"] + rest
        case [
            {"type": "WhitespaceSplit"},
            {"prepend_scheme": "always", "split": True} as marks,
            *rest,
        ]:
            piece_normalizer = _marking(marks, "any_unicode")
            steps = [_cut_before(marks["replacement"]), *rest]
    byte_level = bool(steps) and steps[-1]["type"] == "ByteLevel"
    if byte_level:
        *steps, last = steps
        if last["add_prefix_space"]:
            raise _no_place_for("ByteLevel's add_prefix_space after another pre-tokenizer")
        if last.get("use_regex", True):
            gpt2 = {"pattern": families.GPT2, "syntax": "fancy_regex"}
            steps.append(_cut({"Regex": gpt2}, "Isolated"))
    if kind := next((s["type"] for s in steps if s["type"] in ("ByteLevel", "Metaspace")), None):
        raise _no_place_for(f"{kind} at this point among the pre-tokenizers")
    return piece_normalizer, steps, byte_level


def _marking(metaspace: Component, whitespace_match: str) -> Component:
    return {
        "type": "Metaspace",
        "replacement": metaspace["replacement"],
        "prepend": metaspace["prepend_scheme"],
        "whitespace_match": whitespace_match,
    }


def _template_in_format_2(component: Component | None) -> Component | None:
    if component is None:
        return None
    single, pair = json_processors.templates(component)
    return {
        "type": "TemplateProcessing",
        "single": _items(single or (), [Text.FIRST]),
        "pair": _items(pair or (), [Text.FIRST, Text.SECOND]),
    }


def _items(template: Template, texts: list[Text]) -> list[Component]:
    if [slot.holds for slot in template if isinstance(slot.holds, Text)] != texts:
        raise _no_place_for("a template that does not hold each text once, and in order")
    items: list[Component] = []
    for (is_id, type_id), run in groupby(template, lambda s: (isinstance(s.holds, int), s.type_id)):
        held = [slot.holds for slot in run]
        typed = {"type_id": type_id} if type_id else {}
        items += (
            [{"ids": held, **typed}] if is_id else [{"seq": Text(t).value, **typed} for t in held]
        )
    return items
