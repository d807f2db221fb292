"""The "post_processor" of a tokenizer.json, as one template for a text and one for a pair.

The library hands a list of rows of tokens from each processor to the next, starting with one row
for each text. Running the processors on placeholders for the texts gives the templates.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from tokref.errors import Unsupported
from tokref.formats.components import Component, unknown
from tokref.formats.files import MAX_ID
from tokref.postprocess import BARE_PAIR, PostProcessor, Slot, Template, Text, Trim

Wrapper = tuple[tuple[int, ...], tuple[int, ...]]


class _Step(NamedTuple):
    kind: str
    settings: Component


def read(component: Component | None) -> tuple[Wrapper, PostProcessor]:
    steps = list(_steps(component))
    single, pair = templates(component)
    bare = _run(steps, BARE_PAIR[:1], False)
    if single is None or bare is None:
        raise Unsupported("a post-processor's template follows one that makes too many parts")
    held = [slot.holds for slot in single]
    if held.count(Text.FIRST) != 1 or len(bare) != 1:
        raise Unsupported("the post-processor's template does not hold the text once")
    ids, at = _ids(single), held.index(Text.FIRST)
    if not all(0 <= token_id <= MAX_ID for token_id in [*ids, *_ids(pair or ())]):
        raise ValueError("the post-processor has an ID out of range")
    counted = [sum(_count(step, texts) for step in steps) for texts in (1, 2)]
    miscount = counted[0] - len(ids), counted[1] - len(_ids(pair or ()))
    trims = tuple(
        Trim(bool(settings["add_prefix_space"]))
        for kind, settings in steps
        if kind in ("ByteLevel", "Roberta") and settings.get("trim_offsets")
    )
    return (tuple(ids[:at]), tuple(ids[at:])), PostProcessor(pair, trims, miscount)


def templates(component: Component | None) -> tuple[Template | None, Template | None]:
    """For one text and for a pair. None where the library fails."""
    steps = list(_steps(component))
    return _run(steps, BARE_PAIR[:1], True), _run(steps, BARE_PAIR, True)


def _steps(component: Component | None) -> Iterator[_Step]:
    """The library tells Roberta's from Bert's by its settings, whatever its type says."""
    match component:
        case None:
            return
        case {"cls": [_, int()], "sep": [_, int()]}:
            flags = (component.get(flag) for flag in ("trim_offsets", "add_prefix_space"))
            yield _Step("Roberta" if all(isinstance(f, bool) for f in flags) else "Bert", component)
        case {"type": "ByteLevel"}:
            yield _Step("ByteLevel", component)
        case {"single": list()}:
            yield _Step("Template", component)
        case {"type": "Sequence", "processors": list(steps)}:
            yield from chain.from_iterable(map(_steps, steps))
        case _:
            raise unknown(component, "post-processor")


def _ids(template: Template) -> list[int]:
    return [slot.holds for slot in template if isinstance(slot.holds, int)]


def _count(step: _Step, texts: int) -> int:
    """The tokens that the step would add if it were alone."""
    return len(_ids(_run([step], BARE_PAIR[:texts], True) or ()))


def _run(steps: list[_Step], texts: Template, add_tokens: bool) -> Template | None:
    """None where the library fails, as when a template gets more rows than two."""
    rows: list[Template] | None = [(slot,) for slot in texts]
    for step in steps:
        rows = None if rows is None else _apply(step, rows, add_tokens)
    return None if rows is None else tuple(chain.from_iterable(rows))


def _apply(step: _Step, rows: list[Template], add_tokens: bool) -> list[Template] | None:
    kind, settings = step
    if kind == "Template":
        return _fill(settings, rows, add_tokens)
    if kind == "Roberta":
        rows = [_typed(row, 0) for row in rows]
    if kind == "ByteLevel" or not add_tokens:
        return rows
    cls, sep = Slot(settings["cls"][1], 0), Slot(settings["sep"][1], 0)
    before, after = ((sep,), sep) if kind == "Roberta" else ((), Slot(sep.holds, 1))
    return [(*before, *row, after) if n else (cls, *row, sep) for n, row in enumerate(rows)]


def _fill(settings: Component, rows: list[Template], add_tokens: bool) -> list[Template] | None:
    if len(rows) not in (1, 2):
        return None
    filled = []
    for item in settings["single"] if len(rows) == 1 else settings.get("pair", []):
        if text := item.get("Sequence"):
            index = list(Text).index(Text(text["id"]))
            if index >= len(rows):
                return None
            filled.append(_typed(rows[index], int(text.get("type_id", 0))))
        elif add_tokens:
            token = item["SpecialToken"]
            if token["id"] not in settings["special_tokens"] and len(rows) == 2:
                return None  # a single text may still work
            ids = settings["special_tokens"][token["id"]]["ids"]
            filled.append(tuple(Slot(int(n), int(token.get("type_id", 0))) for n in ids))
    return filled


def _typed(row: Template, type_id: int) -> Template:
    return tuple(slot._replace(type_id=type_id) for slot in row)
