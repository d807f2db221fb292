"""`vectors-lines`: an operation, bytes and IDs on each line, so that one scanf loop reads all."""

from collections.abc import Iterator
from urllib.parse import quote, unquote

from tokconform.cases.files import recorded
from tokconform.cases.files.options import ReadOptions, shown
from tokconform.cases.files.parts import Item, Part, batched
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


def read_line_vectors(source: Source, options: ReadOptions) -> Iterator[Part]:
    return batched(_items(source, options))


def _items(source: Source, options: ReadOptions) -> Iterator[Item]:
    lines = ((number, words) for number, line in source.lines() if (words := line.split()))
    signature, version, vocabulary = (next(lines, (1, [""]))[1] + ["", ""])[:3]
    if signature != SIGNATURE:
        raise CheckError(f"{source.label}: the file must start with '{SIGNATURE} {FORMAT} NAME'.")
    numeric = version.isdecimal() and len(version) < 10
    recorded.check_version(int(version) if numeric else None, FORMAT, source.label)
    foreign = recorded.surely_other_encoding(unquote(vocabulary), options.vocabulary)
    for number, words in lines:
        yield foreign or _vector(words, f"{source.label}:{number}")


def _vector(words: list[str], place: str) -> tuple[Route, Case]:
    try:
        op = Op(words[0])
    except ValueError:
        raise CheckError(
            f"{place}: {shown(words[0])} is not an operation. Use one of {', '.join(Op)}."
        ) from None
    rest = iter(words[1:])
    try:
        text, ids = _take_bytes(rest), _take_ids(rest, place)
        if next(rest, None) is not None:
            raise ValueError
    except (ValueError, StopIteration):
        raise CheckError(
            f"{place}: the counts on this line do not match its bytes and IDs. "
            "The file is cut off or was edited; export it again."
        ) from None
    if op.takes_text:
        return recorded.text_route(op, text), Case(text, place, op=op, recorded=ids)
    return Route.IDS, Case(ids, place, op=op, recorded=text.hex().encode())


def _take_bytes(words: Iterator[str]) -> bytes:
    count = int(next(words))
    data = bytes.fromhex(next(words)) if count else b""
    if len(data) != count:
        raise ValueError
    return data


def _take_ids(words: Iterator[str], place: str) -> bytes:
    count = int(next(words))
    if count < 0:
        raise ValueError
    return recorded.id_words([next(words) for _ in range(count)], place)
