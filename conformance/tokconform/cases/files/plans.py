"""TestPlans.txt, the vectors of gpt-tokenizer and SharpToken: three lines to a record."""

from collections.abc import Iterator

from tokconform.cases.files import recorded
from tokconform.cases.files.options import ReadOptions, shown
from tokconform.cases.files.parts import Item, Part, batched
from tokconform.cases.files.source import Source
from tokconform.model import Case, CheckError
from tokconform.operations import Op

_FIELDS = ("EncodingName:", "Sample:", "Encoded:")


def read_test_plans(source: Source, options: ReadOptions) -> Iterator[Part]:
    return batched(_items(source, options))


def _items(source: Source, options: ReadOptions) -> Iterator[Item]:
    values: list[str] = []
    start = ""
    for number, line in source.lines():
        if line.isspace():
            continue
        place, field = f"{source.label}:{number}", _FIELDS[len(values)]
        if not line.startswith(field):
            raise CheckError(
                f"{place}: expected {field!r}, found {shown(line)}. A record of TestPlans.txt "
                f"is three lines: {' '.join(_FIELDS)}"
            )
        start = start if values else place
        values.append(line.removeprefix(field).removeprefix(" "))
        if len(values) == len(_FIELDS):
            encoding, sample, ids = values
            case = Case(sample.encode(), start, op=Op.ENCODE, recorded=recorded.id_list(ids, place))
            yield recorded.other_encoding(encoding.strip(), options.vocabulary) or case
            values = []
    if values:
        raise CheckError(f"{start}: the file ends before this record's {_FIELDS[len(values)]!r}.")
