"""`vectors-lines`: an operation, bytes and IDs on each line, so that one scanf loop reads all.

```
tokconform-vectors 1 gpt2
encode 5 68656c6c6f 1 31373
encode 0 0
decode 11 68656c6c6f20776f726c64 2 31373 995
```

The first line has the format's number and the vocabulary's name, percent-encoded. Each other line
has an operation, a count of bytes, the bytes in hex, a count of IDs, and the IDs. After a count of
0, the next count follows at once. For encoding the IDs are the answer, and for decoding the bytes
are.

For `encode_offsets` and `encode_pair`, the second count is of all the numbers in the answer: three
or two for each token. `encode_truncated` and `encode_pair` have their limit and their texts as in a
request, and `encode_batch` its side and its texts. `decode_after` has its answer, and then both
lists of IDs:

```
encode_batch left 2 1 61 0 4 64 1 0 0
decode_after 2 2062 1 64 1 275
encode_offsets 5 68656c6c6f 3 31373 0 5
encode_pair 2 3 612062 1 63 4 64 0 66 1
```

This body of `main` reads a file of the default operations from standard input, and hands each
vector to your `check`. The text may hold NUL bytes, and is not terminated.

```c
char op[32]; size_t size, count; int version;
if (scanf("tokconform-vectors %d %*s", &version) != 1 || version != 1) return 2;
while (scanf("%31s %zu", op, &size) == 2) {
    unsigned char *text = malloc(size + 1); unsigned *ids;
    for (size_t i = 0; i < size; i++) if (!text || scanf("%2hhx", &text[i]) != 1) return 2;
    if (scanf("%zu", &count) != 1 || !(ids = calloc(count + 1, sizeof *ids))) return 2;
    for (size_t i = 0; i < count; i++) if (scanf("%u", &ids[i]) != 1) return 2;
    check(op, text, size, ids, count);
    free(text); free(ids);
}
```
"""

from collections.abc import Iterator
from urllib.parse import quote, unquote

from tokconform.core.model import Case, CheckError
from tokconform.core.operations import ID_LIST, TEXT, Op, Route
from tokconform.corpus_files import recorded
from tokconform.corpus_files.options import ReadOptions, shown
from tokconform.corpus_files.parts import Item
from tokconform.corpus_files.source import Source

SIGNATURE = "tokconform-vectors"
FORMAT = 1


def header(vocabulary: str) -> bytes:
    return f"{SIGNATURE} {FORMAT} {quote(vocabulary, errors='replace') or '-'}\n".encode()


def record(op: Op, data: bytes, answer: bytes) -> bytes:
    """Text comes first, spelled as in a request, and then the numbers with their count."""
    if op is Op.DECODE_AFTER:
        text = TEXT.to_wire(bytes.fromhex(answer.decode()))
        return b"%b %b %b\n" % (op.encode(), text, op.takes.to_wire(data))
    if op.takes_ids:
        text, numbers = TEXT.to_wire(bytes.fromhex(answer.decode())), data
    else:
        text, numbers = op.takes.to_wire(data), answer
    return b"%b %b %b\n" % (op.encode(), text, ID_LIST.to_wire(numbers))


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
    op = Op(name)
    if op.route is Route.CHAT:
        raise CheckError(f"{place}: line vectors hold no conversations, so none is for {name}.")
    try:
        limit = int(fields.pop(0)) if op.takes_limit else 0
        side = fields.pop(0) if op is Op.ENCODE_BATCH else ""
        count = int(fields.pop(0)) if side else op.takes.fields.count("text") or 1
        texts = [_take_text(fields) for _ in range(count)]
        if op is Op.DECODE_AFTER:
            data = op.takes.from_wire(recorded.id_words(fields, place))
            return op.route, Case(data, place, op=op, recorded=texts[0].hex().encode())
        if int(fields.pop(0)) != len(fields) or len(fields) % (len(op.gives.columns) or 1):
            raise ValueError
    except (ValueError, IndexError):
        raise CheckError(
            f"{place}: the counts on this line do not match its bytes and IDs. "
            "The file is cut off or was edited; export it again."
        ) from None
    numbers = recorded.id_words(fields, place)
    if op.takes_ids:
        return op.route, Case(numbers, place, op=op, recorded=texts[0].hex().encode())
    if side:
        data = recorded.batch_input(texts, side, place)
        return op.route, Case(data, place, op=op, recorded=op.gives.from_wire(numbers))
    data = recorded.text_input(op, texts, limit, place)
    return recorded.text_route(op, data), Case(data, place, op=op, recorded=numbers)


def _take_text(fields: list[str]) -> bytes:
    size = int(fields.pop(0))
    text = bytes.fromhex(fields.pop(0)) if size else b""
    if len(text) != size:
        raise ValueError
    return text
