"""tokconform's own JSON Lines: frozen corpora, saved findings and `vectors-jsonl`."""

import json
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

import msgspec

from tokconform.cases.files import recorded
from tokconform.cases.files.json_values import parse_line, text_bytes
from tokconform.cases.files.options import ReadOptions, shown
from tokconform.cases.files.parts import Item, Part, batched
from tokconform.cases.files.source import Source
from tokconform.model import Case, CheckError, well_formed
from tokconform.operations import Op, Route, parse_ids, spell_ids

FORMAT = 1


class _Bytes(msgspec.Struct, forbid_unknown_fields=True):
    hex: str


class _Record(msgspec.Struct):
    text: str | None = None
    hex: str | None = None
    ids: list[recorded.Id] | None = None
    name: str = ""
    hunts: str = ""
    op: Op | None = None
    expected: list[recorded.Id] | _Bytes | None = None


def header(vocabulary: str | None = None) -> bytes:
    named = {} if vocabulary is None else {"vocabulary": vocabulary}
    return _line({"tokconform": "cases", "format": FORMAT, **named})


def record(case: Case) -> bytes:
    encodes = case.op is None or case.op.takes_text
    fields: dict[str, object] = {"name": case.name, "hunts": case.hunts, "op": case.op}
    fields = {key: value for key, value in fields.items() if value}
    if not encodes:
        fields["ids"] = parse_ids(case.data)
    elif well_formed(case.data):
        fields["text"] = case.data.decode()
    else:
        fields["hex"] = case.data.hex()
    if (answer := case.recorded) is not None:
        fields["expected"] = parse_ids(answer) if encodes else {"hex": answer.decode()}
    return _line(fields)


def _line(fields: dict[str, object]) -> bytes:
    return json.dumps(fields).encode("ascii") + b"\n"


def read_case_file(source: Source, options: ReadOptions) -> Iterator[Part]:
    return batched(_items(source, options))


def _items(source: Source, options: ReadOptions) -> Iterator[Item]:
    lines = ((f"{source.label}:{n}", line) for n, line in source.lines() if not line.isspace())
    place, line = next(lines, (source.label, "null"))
    first = parse_line(line, place)
    if not isinstance(first, dict) or first.get("tokconform") != "cases":
        raise CheckError(f"{place}: a case file must start with {header().decode().strip()}.")
    recorded.check_version(first.get("format"), FORMAT, source.label)
    _check_keys(first, ("tokconform", "format", "vocabulary"), place)
    foreign = recorded.surely_other_encoding(str(first.get("vocabulary")), options.vocabulary)
    for place, line in lines:
        route, case = _case(parse_line(line, place), place)
        yield foreign if foreign and case.recorded is not None else (route, case)


def _check_keys(fields: dict[str, Any], known: tuple[str, ...], place: str) -> None:
    for key in fields:
        if key not in known:
            close = get_close_matches(key[:60].lower(), known, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"The keys are {', '.join(known)}."
            raise CheckError(f"{place}: unknown key {shown(key)}. {hint}")


def _case(value: Any, place: str) -> tuple[Route, Case]:
    if isinstance(value, dict):
        _check_keys(value, _Record.__struct_fields__, place)
        if value.get("op") not in (None, *Op):
            raise CheckError(f'{place}: "op" must be one of {", ".join(Op)}.')
    try:
        fields = msgspec.convert(value, _Record)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise CheckError(f"{place}: this is not a case: {str(error)[:200]!r}.") from None
    if [fields.text, fields.hex, fields.ids].count(None) != 2:
        raise CheckError(f'{place}: a case needs exactly one of "text", "hex" and "ids".')
    encodes = fields.ids is None
    op = fields.op
    if op is None and fields.expected is not None:
        op = Op.ENCODE if encodes else Op.DECODE
    if op is not None and op.takes_text != encodes:
        needed = '"text" or "hex"' if op.takes_text else '"ids"'
        raise CheckError(f"{place}: the operation {op} takes {needed}.")
    if fields.ids is not None:
        data = spell_ids(fields.ids)
    else:
        data = text_bytes(fields.text, place) if fields.hex is None else _unhex(fields.hex, place)
    text_bytes(fields.name + fields.hunts, place)
    name = f"{place} {fields.name}" if fields.name else place
    case = Case(data, name, fields.hunts, op=op, recorded=_answer(fields.expected, encodes, place))
    return recorded.text_route(op, data) if encodes else Route.IDS, case


def _answer(expected: list[int] | _Bytes | None, encodes: bool, place: str) -> bytes | None:
    if expected is None:
        return None
    if isinstance(expected, list) != encodes:
        raise CheckError(
            f'{place}: "expected" must be a list of IDs for text, and {{"hex": ...}} for IDs.'
        )
    if isinstance(expected, list):
        return spell_ids(expected)
    return _unhex(expected.hex, place).hex().encode()


def _unhex(digits: str, place: str) -> bytes:
    try:
        return bytes.fromhex(digits)
    except ValueError:
        raise CheckError(f"{place}: {shown(digits)} is not hex. Write two digits a byte.") from None
