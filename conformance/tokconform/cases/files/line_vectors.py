"""`vectors-lines`: an operation, bytes and IDs on each line, so that one scanf loop reads all."""

from collections.abc import Iterator
from urllib.parse import quote, unquote

from tokconform.cases.files import recorded
from tokconform.cases.files.options import ReadOptions, shown
from tokconform.cases.files.parts import Item
from tokconform.cases.files.source import Source
from tokconform.model import Case, CheckError
from tokconform.operations import Op, Route

SIGNATURE = "tokconform-vectors"
FORMAT = 1


def header(vocabulary: str) -> bytes:
    return f"{SIGNATURE} {FORMAT} {quote(vocabulary, errors='replace') or '-'}\n".encode()


def record(op: Op, data: bytes, answer: bytes) -> bytes:
    digits, ids = (data.hex().encode(), answer) if op.takes_text else (answer, data)
    text = [b"%d" % (len(digits) // 2), digits]
    tokens = [b"%d" % (ids.count(b" ") + bool(ids)), ids]
    return b" ".join(filter(None, [op.encode(), *text, *tokens])) + b"\n"


def read_line_vectors(source: Source, options: ReadOptions) -> Iterator[Item]:
    lines = source.lines()
    _, first = next(lines, ("", ""))
    signature, version, vocabulary, *_ = [*first.split(), "", "", ""]
    if signature != SIGNATURE:
        raise CheckError(f"{source.label}: the file must start with '{SIGNATURE} {FORMAT} NAME'.")
    numeric = version.isdecimal() and len(version) < 10
    recorded.check_version(int(version) if numeric else None, FORMAT, source.label)
    foreign = recorded.surely_other_encoding(unquote(vocabulary), options.vocabulary)
    for place, line in lines:
        yield foreign or _vector(line.split(), place)


def _vector(words: list[str], place: str) -> tuple[Route, Case]:
    name, *fields = words
    if name not in list(Op):
        raise CheckError(f"{place}: {shown(name)} is not an operation. Use one of {', '.join(Op)}.")
    try:
        size = int(fields.pop(0))
        text = bytes.fromhex(fields.pop(0)) if size else b""
        if len(text) != size or int(fields.pop(0)) != len(fields):
            raise ValueError
    except (ValueError, IndexError):
        raise CheckError(
            f"{place}: the counts on this line do not match its bytes and IDs. "
            "The file is cut off or was edited; export it again."
        ) from None
    op, ids = Op(name), recorded.id_words(fields, place)
    if op.takes_text:
        return recorded.text_route(op, text), Case(text, place, op=op, recorded=ids)
    return Route.IDS, Case(ids, place, op=op, recorded=text.hex().encode())
