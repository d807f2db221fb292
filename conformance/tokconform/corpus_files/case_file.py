"""tokconform's own JSON Lines: frozen corpora, test vectors, fixtures and regressions.

Fixtures, regressions, `vectors-jsonl`, the built-in corpora and what `fuzz` saves share this
format. tokconform writes it in ASCII, and reads any UTF-8.

```json
{"tokconform": "cases", "format": 1, "vocabulary": "gpt2"}
{"name": "words/hello", "op": "encode", "text": "hello", "expected": [31373]}
{"op": "decode", "ids": [31373], "expected": {"hex": "68656c6c6f"}}
{"op": "encode_offsets", "text": "hello", "expected": {"ids": [31373], "spans": [[0, 5]]}}
{"name": "raw/cut-character", "hunts": "reading past the end", "hex": "c3"}
```

The first line gives the format, 1 or 2, and a newer one is refused. Its `vocabulary` is optional.
Fixtures and regressions have format 2, which adds `authority` and `about` to that line, and the
last three keys below. Each other line is a case with one input. An unknown key is an error.

- `text`: the input of an encoding operation.
- `hex`: the same, as bytes. If they are ill-formed UTF-8, only a port that says `raw` gets them.
- `ids`: the input of a decoding operation. An ID is from 0 to 4294967295.
- `texts` and `side`: the input of `encode_batch`.
- `second`: the second text of `encode_pair`.
- `limit`: for `encode_truncated`, and optional for `encode_pair`.
- `prompt`: for `decode_after`, the IDs that come before `ids`.
- `name`: optional. Reports show it after `FILE:LINE`.
- `hunts`: optional. The mistake that the case is meant to catch.
- `op`: optional. With `expected`, the default is `encode` or `decode`.
- `expected`: optional. A list of IDs, or `{"hex": ...}` for decoding. For offsets, pairs and
  batches, an object whose `ids` come with `spans` in bytes, with `types`, or with `masks`, row
  after row.
- `vocabulary`: optional. It takes the place of the first line's.
- `probe`: optional. The folder with that vocabulary's files, relative to this file.
- `known_to_fail`: optional, for a port's own test. A check ignores it.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from tokconform.core.model import Case, CheckError, well_formed
from tokconform.core.operations import (
    BYTES,
    MASKED_IDS,
    SPANS,
    TYPED_IDS,
    Op,
    Output,
    Route,
    parse_ids,
    spell_ids,
)
from tokconform.corpus_files import recorded
from tokconform.corpus_files.columns import text_bytes
from tokconform.corpus_files.json_files import parse_line
from tokconform.corpus_files.options import ReadOptions, shown
from tokconform.corpus_files.parts import Item
from tokconform.corpus_files.source import Source, open_source

FORMAT = 2  # it added the keys `authority`, `about`, `known_to_fail`, `vocabulary` and `probe`
SIGNATURE = r'\{[^\n]{0,500}?(?<!\\)"tokconform"\s*:\s*"cases"|\{\s*"tokconform"\s*:'
_SHAPES: dict[Output, str] = {
    SPANS: '{"ids": [...], "spans": [[START, END], ...]}, with a span for each ID',
    TYPED_IDS: '{"ids": [...], "types": [...]}, with a type for each ID',
    MASKED_IDS: '{"ids": [...], "masks": [...]}, with a mask for each ID',
}
_KEYS = {Op.DECODE_AFTER: ("prompt", "ids"), Op.ENCODE_BATCH: ("texts", "side")}  # of the input
_OWNERS = {  # Each of these keys is for one operation, which needs it.
    "second": Op.ENCODE_PAIR,
    "prompt": Op.DECODE_AFTER,
    "texts": Op.ENCODE_BATCH,
    "side": Op.ENCODE_BATCH,
}


class _Bytes(msgspec.Struct, forbid_unknown_fields=True):
    hex: str


class _Rows(msgspec.Struct, forbid_unknown_fields=True):
    """As in a report: IDs, each with its span, its type ID or its mask."""

    ids: list[recorded.Id]
    spans: list[tuple[recorded.Id, recorded.Id]] | None = None
    types: list[recorded.Id] | None = None
    masks: list[recorded.Id] | None = None


class _Record(msgspec.Struct, forbid_unknown_fields=True):
    text: str | None = None
    hex: str | None = None
    ids: list[recorded.Id] | None = None
    second: str | None = None
    limit: int | None = None
    prompt: list[recorded.Id] | None = None
    texts: list[str] | None = None
    side: str | None = None
    name: str = ""
    hunts: str = ""
    op: Op | None = None
    expected: list[recorded.Id] | dict[str, Any] | None = None
    vocabulary: str | None = None  # in place of the first line's
    # These are for a port's own tests, and a check does not use them.
    known_to_fail: bool = False
    probe: str = ""  # the folder of a probe vocabulary's files


def header(vocabulary: str | None = None, **more: str) -> bytes:
    """A file that needs nothing of format 2 says 1, so that programs written for that read it."""
    named = {} if vocabulary is None else {"vocabulary": vocabulary}
    return _line({"tokconform": "cases", "format": FORMAT if more else 1, **more, **named})


def record(case: Case, **more: object) -> bytes:
    """Of the further keys, those with an empty or false value are left out."""
    op = case.op or Op.ENCODE
    fields: dict[str, object] = {"name": case.name, "hunts": case.hunts, "op": case.op}
    fields = {key: value for key, value in (more | fields).items() if value}
    if op.takes_ids:
        fields["ids"] = parse_ids(case.data)
    elif op in _KEYS:
        fields |= zip(_KEYS[op], op.takes.arguments(case.data), strict=True)
    elif op.takes_limit:
        *texts, limit = op.takes.arguments(case.data)
        fields |= {**dict(zip(("text", "second"), texts, strict=False)), "limit": limit}
    elif well_formed(case.data):
        fields["text"] = case.data.decode()
    else:
        fields["hex"] = case.data.hex()
    if case.recorded is not None:
        fields["expected"] = _expected(op, case.recorded)
    return _line(fields)


def _expected(op: Op, answer: bytes) -> object:
    if op.gives is SPANS:
        rows = SPANS.rows(answer)
        return {"ids": [row[0] for row in rows], "spans": [row[1:] for row in rows]}
    if op.gives in (TYPED_IDS, MASKED_IDS):
        second = "types" if op.gives is TYPED_IDS else "masks"
        return {"ids": parse_ids(answer)[::2], second: parse_ids(answer)[1::2]}
    return parse_ids(answer) if op.gives_ids else {"hex": answer.decode()}


def _line(fields: dict[str, object]) -> bytes:
    return json.dumps(fields).encode("ascii") + b"\n"


def read_case_file(source: Source, options: ReadOptions) -> Iterator[Item]:
    lines = source.lines()
    place, line = next(lines, (source.label, "null"))
    first = parse_line(line, place)
    if not isinstance(first, dict) or first.get("tokconform") != "cases":
        raise CheckError(f"{place}: a case file must start with {header().decode().strip()}.")
    recorded.check_version(first.get("format"), FORMAT, source.label)
    if unknown := first.keys() - {"tokconform", "format", "vocabulary", "authority", "about"}:
        raise CheckError(f"{place}: unknown key {shown(min(unknown))}. Mend it, or remove it.")
    foreign = recorded.surely_other_encoding(str(first.get("vocabulary")), options.vocabulary)
    for place, line in lines:
        fields = _fields(line, place)
        route, case = _case(fields, place)
        own = fields.vocabulary
        skipped = recorded.other_encoding(own, options.vocabulary) if own else foreign
        yield skipped if skipped and case.recorded is not None else (route, case)


def known_to_fail(path: Path) -> Iterator[Case]:
    """The cases that are marked so, if there is such a file."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        for place, line in open_source(file, str(path), None).lines():
            if '"known_to_fail"' in line and (fields := _fields(line, place)).known_to_fail:
                yield _case(fields, place)[1]


def _fields(line: str, place: str) -> _Record:
    try:
        return msgspec.convert(parse_line(line, place), _Record)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise CheckError(
            f"{place}: this is not a case: {str(error)[:200]!r}. The keys are "
            f"{', '.join(_Record.__struct_fields__)}, and op must be one of {', '.join(Op)}."
        ) from None


def _case(fields: _Record, place: str) -> tuple[Route, Case]:
    if [fields.text, fields.hex, fields.ids, fields.texts].count(None) != 3:
        raise CheckError(
            f'{place}: a case needs exactly one of "text", "hex" and "ids", or "texts".'
        )
    for key, owner in _OWNERS.items():
        if (getattr(fields, key) is not None) != (fields.op is owner):
            raise CheckError(f'{place}: "{key}" and "op": "{owner}" go together.')
    encodes = fields.ids is None
    op = fields.op
    if op is None and fields.expected is not None:
        op = Op.ENCODE if encodes else Op.DECODE
    if op is not None and op.route is Route.CHAT:
        raise CheckError(f"{place}: a case file holds no conversations, so {op} cannot be its op.")
    if op is not None and op.decodes == encodes:
        needed = '"ids"' if op.decodes else '"text" or "hex"'
        raise CheckError(f"{place}: the operation {op} takes {needed}.")
    if op is not Op.ENCODE_PAIR and (fields.limit is not None) != (op is Op.ENCODE_TRUNCATED):
        raise CheckError(f'{place}: "limit" and "op": "{Op.ENCODE_TRUNCATED}" go together.')
    if fields.texts is not None:
        texts = [text_bytes(text, place) for text in fields.texts]
        data = recorded.batch_input(texts, fields.side or "", place)
    elif op is Op.DECODE_AFTER:
        data = op.takes.spell(fields.prompt, fields.ids)
    elif fields.ids is not None:
        data = spell_ids(fields.ids)
    else:
        data = _unhex(fields.hex, place) if fields.hex else text_bytes(fields.text or "", place)
        second = [] if fields.second is None else [text_bytes(fields.second, place)]
        data = recorded.text_input(op or Op.ENCODE, [data, *second], fields.limit or 0, place)
    text_bytes(fields.name + fields.hunts, place)  # refuses a lone surrogate
    name = f"{place} {fields.name}" if fields.name else place
    answer = None if op is None or fields.expected is None else _answer(op, fields.expected, place)
    case = Case(data, name, fields.hunts, op=op, recorded=answer)
    return recorded.text_route(op, data) if encodes else (op or Op.DECODE).route, case


def _answer(op: Op, expected: object, place: str) -> bytes:
    try:
        if op.gives_ids:
            return spell_ids(msgspec.convert(expected, list[int]))
        if op.gives is BYTES:
            return _unhex(msgspec.convert(expected, _Bytes).hex, place).hex().encode()
        rows = msgspec.convert(expected, _Rows)
        seconds = rows.types if op.gives is TYPED_IDS else rows.masks
        more = (rows.spans or []) if op.gives is SPANS else [(n,) for n in seconds or ()]
        tokens = [(n, *m) for n, m in zip(rows.ids, more, strict=True)]
        return op.gives.from_python([tokens] if op.gives is MASKED_IDS else tokens, True)
    except ValueError:
        shape = _SHAPES.get(op.gives, 'a list of IDs for text, and {"hex": ...} for IDs')
        raise CheckError(f'{place}: "expected" must be {shape}.') from None


def _unhex(digits: str, place: str) -> bytes:
    try:
        return bytes.fromhex(digits)
    except ValueError:
        raise CheckError(f"{place}: {shown(digits)} is not hex. Write two digits a byte.") from None
