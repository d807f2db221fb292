"""tokconform's own JSON Lines: frozen corpora, saved findings and `vectors-jsonl`."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from tokconform.cases.files import recorded
from tokconform.cases.files.columns import text_bytes
from tokconform.cases.files.json_files import parse_line
from tokconform.cases.files.options import ReadOptions, shown
from tokconform.cases.files.parts import Item
from tokconform.cases.files.source import Source
from tokconform.model import Case, CheckError, well_formed
from tokconform.operations import Op, Route, parse_ids, spell_ids

FORMAT = 1
SIGNATURE = r'\{[^\n]{0,500}?(?<!\\)"tokconform"\s*:\s*"cases"|\{\s*"tokconform"\s*:'


class _Bytes(msgspec.Struct, forbid_unknown_fields=True):
    hex: str


class _Record(msgspec.Struct, forbid_unknown_fields=True):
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


def read_case_file(source: Source, options: ReadOptions) -> Iterator[Item]:
    lines = source.lines()
    place, line = next(lines, (source.label, "null"))
    first = parse_line(line, place)
    if not isinstance(first, dict) or first.get("tokconform") != "cases":
        raise CheckError(f"{place}: a case file must start with {header().decode().strip()}.")
    recorded.check_version(first.get("format"), FORMAT, source.label)
    if unknown := first.keys() - {"tokconform", "format", "vocabulary"}:
        raise CheckError(f"{place}: unknown key {shown(min(unknown))}. Mend it, or remove it.")
    foreign = recorded.surely_other_encoding(str(first.get("vocabulary")), options.vocabulary)
    for place, line in lines:
        route, case = _case(parse_line(line, place), place)
        yield foreign if foreign and case.recorded is not None else (route, case)


def _case(value: Any, place: str) -> tuple[Route, Case]:
    try:
        fields = msgspec.convert(value, _Record)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise CheckError(
            f"{place}: this is not a case: {str(error)[:200]!r}. The keys are "
            f"{', '.join(_Record.__struct_fields__)}, and op must be one of {', '.join(Op)}."
        ) from None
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
        data = _unhex(fields.hex, place) if fields.hex else text_bytes(fields.text or "", place)
    text_bytes(fields.name + fields.hunts, place)  # refuses a lone surrogate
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
