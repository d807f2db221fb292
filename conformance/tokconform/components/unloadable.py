"""Find the fields of a real tokenizer.json that keep a port from loading it.

The real file is changed, field by field, into a tiny one that the port does load. Then each change
is taken back in turn, and those that cannot be taken back are the answer.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from tokconform.components.files import excerpt, whole_suite
from tokconform.components.ports import Loader
from tokconform.components.suite import variants
from tokconform.components.variant import ABSENT, PLAIN, STEPS, Json
from tokconform.core.model import Answer, CheckError, Stage, Status, Verdict
from tokconform.core.operations import Op
from tokconform.report.build import finding_for
from tokconform.report.model import Finding
from tokconform.vocabularies import Vocabulary
from tokref.formats.files import read_json
from tokref.formats.json_models import kind_of
from tokref.formats.json_versions import SECOND, as_format_2

Path = tuple[str | int, ...]  # keys and indices, from the top of the document
LONGEST_VALUE = 60  # characters of a value that a sentence quotes


class Obstacle(NamedTuple):
    path: Path
    value: Any  # in the real file
    loadable: Any  # a value with which the port loads the file, or ... if there is none


def findings(loader: Loader, vocabulary: Vocabulary, message: str) -> list[Finding]:
    """Nothing if the port loads no tokenizer.json at all, since then no field is to blame."""
    real = read_json(vocabulary.files_for_port("tokenizer.json")[0])

    def loads(document: Json) -> bool:
        try:
            with closing(loader.open(loader.vocabulary(document, {}))) as target:
                return not loader.refuses_late(target)
        except CheckError:
            return False

    found = _obstacles(real, loads)
    return [_finding(vocabulary, real, one, len(found) > 1, message) for one in found]


def _obstacles(real: Json, loads: Callable[[Json], bool]) -> list[Obstacle]:
    suite, kind = whole_suite(), kind_of(real["model"])
    bases = sorted(suite.bases.values(), key=lambda base: base.model != kind)
    tiny = [
        next(suite.files(base.file, frozenset([base.name] * usual))).document
        for base in bases
        for usual in ((0, 1) if base.usual_sections else (0,))
    ]
    if real.get("version") == SECOND:
        converted = list(map(as_format_2, tiny))
        if not any(map(loads, converted)):
            return [Obstacle(("version",), SECOND, ...)] if any(map(loads, tiny)) else []
        tiny = converted
    own_kind = [document for document in tiny if kind_of(document["model"]) == kind]
    loadable = []
    for document in filter(loads, own_kind):
        loadable.append(document)
        changes = list(_differences(real, document))
        if loads(_changed(real, changes)):
            return _needed(real, changes, loads)
    if loadable:
        # The tokens are an obstacle. With a tiny file's in their place, other fields may be too.
        grafted = _with_tokens_of(loadable[0], real)
        changes = list(_differences(grafted, loadable[0]))
        return [*_needed(grafted, changes, loads), Obstacle(("model", "vocab"), ..., ...)]
    other = next(filter(loads, tiny[len(own_kind) :]), None)
    return [Obstacle(("model", "type"), kind, ...)] if other else []


def _with_tokens_of(tiny: Json, real: Json) -> Json:
    """The real file, with the tiny one's tokens and all that refers to tokens."""
    own = ("vocab", "merges", "unk_token", "unk_id")
    model = real["model"] | {name: tiny["model"][name] for name in own if name in tiny["model"]}
    sections = {key: tiny[key] for key in ("added_tokens", "post_processor", "padding")}
    return real | sections | {"model": model}


def _differences(real: Json, tiny: Json) -> Iterator[Obstacle]:
    """The changes that make the real file as plain as the tiny one, but keep its tokens."""
    for key in dict.fromkeys([*tiny, *real]):
        if key == "model":
            ours, theirs = real[key], tiny[key] | {"vocab": real[key]["vocab"]}
            for name in ("unk_token", "unk_id"):  # these name a token of their own vocabulary
                if name in theirs:
                    theirs[name] = ours.get(name)
            if "merges" in theirs:
                pairs = (m.split(" ") if isinstance(m, str) else m for m in ours["merges"])
                as_pairs = isinstance(theirs["merges"][0], list)
                theirs["merges"] = [pair if as_pairs else " ".join(pair) for pair in pairs]
            yield from _fields((key,), ours, theirs)
        elif real.get(key, ABSENT) != tiny.get(key, ABSENT):
            yield Obstacle((key,), real.get(key, ABSENT), tiny.get(key, ABSENT))


def _fields(path: Path, ours: Json, theirs: Json) -> Iterator[Obstacle]:
    for name in dict.fromkeys([*theirs, *ours]):
        if ours.get(name, ABSENT) != theirs.get(name, ABSENT):
            yield Obstacle((*path, name), ours.get(name, ABSENT), theirs.get(name, ABSENT))


def _needed(real: Json, changes: list[Obstacle], loads: Callable[[Json], bool]) -> list[Obstacle]:
    """The port loads the file with all these changes. Keep the smallest ones that it needs."""
    kept, waiting = list[Obstacle](), list(changes)
    while waiting:
        change = waiting.pop(0)
        if loads(_changed(real, [*kept, *waiting])):
            continue
        finer = (f for f in _finer(change) if loads(_changed(real, [*kept, *waiting, *f])))
        if smaller := next(finer, None):
            waiting = smaller + waiting
        else:
            kept.append(change)
    return kept


def _finer(change: Obstacle) -> Iterator[list[Obstacle]]:
    """Ways to make a change to a whole component by smaller changes inside it."""
    path, value, section = change.path, change.value, str(change.path[0])
    if section not in STEPS or not isinstance(value, dict) or "type" not in value:
        return
    if value["type"] == "Sequence":
        key = STEPS[section]
        yield [Obstacle((*path, key, n), step, ABSENT) for n, step in enumerate(value[key])]
    elif section != "post_processor" or value["type"] == "ByteLevel":  # the others hold IDs
        name = f"{section}/{value['type']}/{PLAIN}"
        for plain in (variant for variant in variants() if variant.name == name):
            yield list(_fields(path, value, plain.value))


def _changed(value: Any, changes: Sequence[Obstacle], path: Path = ()) -> Any:
    below = [change for change in changes if change.path[: len(path)] == path]
    if not below or below[0].path == path:
        return below[0].loadable if below else value
    if isinstance(value, list):
        steps = (_changed(step, below, (*path, n)) for n, step in enumerate(value))
        return [step for step in steps if step is not ABSENT]
    keys = dict.fromkeys([*value, *(change.path[len(path)] for change in below)])
    fields = {key: _changed(value.get(key, ABSENT), below, (*path, key)) for key in keys}
    return {key: item for key, item in fields.items() if item is not ABSENT}


def _finding(
    vocabulary: Vocabulary, real: Json, obstacle: Obstacle, several: bool, message: str
) -> Finding:
    path = obstacle.path
    name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)[1:]
    title, detail = _words(name, obstacle)
    if several:
        detail += " The fields of the other findings must be changed as well."
    answers = Answer(Status.UNDEFINED), Answer.failure(Status.ERROR, message)
    finding = finding_for(vocabulary, Op.ENCODE, b"", *answers, Stage.LOAD, title)
    finding.verdict, finding.count, finding.detail = Verdict.ERROR, 1, detail
    finding.key = finding.component = name
    section = str(path[0])
    if section in real:
        finding.excerpt = excerpt(section, real[section], set())[:2000]
    return finding


def _words(name: str, obstacle: Obstacle) -> tuple[str, str]:
    value, loadable = obstacle.value, obstacle.loadable
    if name == "model.vocab":
        detail = "It loads a tiny file of this kind, but not one with this model's tokens."
        return "cannot load the tokens or the merges in `model`", detail
    if name == "version" and loadable is ...:
        detail = "It loads a tiny file of format 1.0, but none of format 2.0."
        return "cannot load a file whose `version` is 2.0", detail
    if loadable is ...:
        detail = "It loads a tiny file with a model of another type, but none with this type."
        return f"cannot load a model whose `model.type` is {value}", detail
    if value is ABSENT:
        title = f"cannot load a file that has no `{name}`"
    elif name == "model.merges":
        spelling = "strings" if isinstance(value[0], str) else "pairs"
        return f"cannot load `{name}` written as {spelling}", "It loads them in the other spelling."
    elif isinstance(value, dict) and "type" in value:
        title = f"cannot load the {value['type']} in `{name}`"
    else:
        title = f"cannot load a file whose `{name}` is {_quoted(value)}"
    change = "left out" if loadable is ABSENT else f"set to {_quoted(loadable)}"
    return title, f"It loads the file once `{name}` is {change}."


def _quoted(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return f"`{text[:LONGEST_VALUE]}{'…' * (len(text) > LONGEST_VALUE)}`"
