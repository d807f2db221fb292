"""TestPlans.txt, the vectors of gpt-tokenizer and SharpToken: three lines to a record."""

from collections.abc import Iterator

from tokconform.core.model import Case, CheckError
from tokconform.core.operations import Op
from tokconform.corpus_files import recorded
from tokconform.corpus_files.options import ReadOptions, shown
from tokconform.corpus_files.source import Source

_FIELDS = ("EncodingName:", "Sample:", "Encoded:")


def read_test_plans(source: Source, options: ReadOptions) -> Iterator[Case | str]:
    lines = source.lines()
    for start, line in lines:
        place, values = start, list[str]()
        for field in _FIELDS:
            if values:
                place, line = next(lines, (start, ""))
            if not line.startswith(field):
                raise CheckError(
                    f"{place}: expected {field!r}, found {shown(line) if line else 'the end'}. "
                    f"A record of TestPlans.txt is three lines: {' '.join(_FIELDS)}"
                )
            values.append(line.removeprefix(field).removeprefix(" "))
        encoding, sample, ids = values
        case = Case(sample.encode(), start, op=Op.ENCODE, recorded=recorded.id_list(ids, place))
        yield recorded.other_encoding(encoding.strip(), options.vocabulary) or case
