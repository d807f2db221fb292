"""Each corpus format, and each other way of saving it. The sample text is model-written."""

import csv
import gzip
import io
import json
import os
import sys

import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support import missing
from tokconform.core.model import CheckError
from tokconform.corpus_files import CORPUS_FORMATS, ReadOptions, file_parts

TEXTS = ["Hello, world", ' "Grüße"; ok\t', "two\nlines\r\nhere", "\ufeffe\u0301\u2028\x00😀 "]
LINES = ["Hello, world", "  ", " Grüße\t", "a\rb\x0b\x0c\x85\u2028\x00😀", "\ufeffend"]
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"
QUICK = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, content):
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return name


def read(source, **options):
    return [case for part in file_parts(source, ReadOptions(**options)) for case in part.cases()]


def texts(source, **options):
    return [case.data.decode() for case in read(source, **options)]


def skipped(source, **options):
    parts = list(file_parts(source, ReadOptions(**options)))
    for part in parts:
        part.cases()
    return {reason: count for part in parts for reason, count in part.skipped.items()}


def table(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


ROWS = [["id", "text", "lang"], *([n, text, "en"] for n, text in enumerate(TEXTS))]
RECORDS = [{"id": n, "url": "u", "text": text} for n, text in enumerate(TEXTS)]
JSON_LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
CLEAN = {
    "a.txt": ("\n".join(LINES), LINES),
    "a.jsonl": (JSON_LINES, TEXTS),
    "a.json": (json.dumps(RECORDS, indent=2), TEXTS),
    "a.csv": (table(ROWS), TEXTS),
    "a.tsv": (table(ROWS, delimiter="\t"), TEXTS),
}
SAVED = {
    "utf-8": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16-le": lambda text: ("\ufeff" + text).encode("utf-16-le"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "blank lines": lambda text: f"\n\r\n{text}\n\n".encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip members": lambda text: b"".join(gzip.compress(c.encode()) for c in text) + bytes(9),
    "zstd": lambda text: zstandard.compress(text.encode("utf-16")),
    "zstd frames": lambda text: b"".join(zstandard.compress(c.encode()) for c in text),
    "zstd padded": lambda text: zstandard.compress(text.encode()) + bytes(100_000),
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("name", CLEAN)
def test_every_way_of_saving_gives_the_same_cases(name, way):
    content, expected = CLEAN[name]
    assert texts(save(name, SAVED[way](content))) == expected


@pytest.mark.parametrize("name", CLEAN)
def test_standard_input_is_recognised_by_content(name, monkeypatch):
    content, expected = CLEAN[name]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    cases = read("-")
    assert [case.data.decode() for case in cases] == expected
    assert cases[0].name.startswith("<stdin>:")


@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        ("a.txt", "a\r\n\r\nb\nc", [1, 3, 4]),
        ("a.jsonl", '\n"a"\r\n  \n"b"\n"c"', [2, 4, 5]),
        ("a.json", '[\n{"text":\n"a"},\n\n{"text": "b"}, {"text": "c"}]', [2, 5, 5]),
        ("a.csv", 'Title\n\nid,text\n1,"a\nb"\n,\n2,"\r"\n3,d', [4, 7, 8]),
    ],
)
def test_a_case_is_named_by_the_line_where_it_starts(name, content, lines):
    assert [case.name for case in read(save(name, content))] == [f"{name}:{n}" for n in lines]


@pytest.mark.parametrize("line", ["\0a", "a\0", LFS_POINTER.partition("\n")[0]])
def test_text_may_start_as_something_else_would(line):
    assert texts(save("a.txt", f"{line}\nmore text\n")) == [line, "more text"]


def test_whole_keeps_line_endings():
    assert texts(save("a.py", '\ufeff{"a": 1}\r\n\nb\n'), whole=True) == ['{"a": 1}\r\n\nb\n']


def test_the_format_can_be_named():
    assert texts(save("a.json", '{"text": "a"}'), format="text") == ['{"text": "a"}']
    unquoted = save("a.tsv", 'id\ttext\n1\t"Hi," I said\n2\t"b"\n')
    assert texts(unquoted, format="tsv-unquoted") == ['"Hi," I said', '"b"']


@pytest.mark.parametrize(
    "content",
    [
        table(ROWS, delimiter=";"),
        table(ROWS, delimiter="|", quoting=csv.QUOTE_ALL),
        table(ROWS, lineterminator="\r", quoting=csv.QUOTE_NONNUMERIC),
        "sep=;\r\n" + table(ROWS, delimiter=";"),
        "Export, March\n\n" + table(ROWS),
        "Export;;\n;;\n" + table(ROWS, delimiter=";") + ";;\n \n",
        table([["ID", " TEXT ", "Lang"], *ROWS[1:]]),
        table([[*row, ""] for row in ROWS]),
        table([row[1:2] for row in ROWS]),
        table([row[:2] for row in ROWS[1:]]),
        "Export\n" + table([["", "sentence"], *(row[:2] for row in ROWS[1:])]),
        "id, text\n" + "".join(f"1, {table([[text]], quoting=csv.QUOTE_ALL)}" for text in TEXTS),
    ],
)
def test_table_dialects(content):
    assert texts(save("a.csv", content)) == TEXTS


def test_a_cell_that_says_text_is_not_a_header():
    assert texts(save("a.csv", "kind,body\ntext,a\ncode,b\n"), column="body") == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "content", "column", "expected"),
    [
        ("a.csv", "q,a\nwho,me\n", "A", ["me"]),
        ("a.csv", "q,a\nwho,me\n", "2", ["me"]),
        ("a.csv", "A title\ntext\nme\n", "text", ["me"]),
        ("a.csv", "text,Text\na,b\n", "Text", ["b"]),
        ("a.jsonl", '{"q": "who", "a": "me"}', "2", ["me"]),
        ("a.jsonl", '{"a": {"b": "x"}, "text": "y"}', "a.b", ["x"]),
        ("a.jsonl", '{"a.b": "x", "c": "y"}', "a.b", ["x"]),
        ("a.jsonl", '["a", "b"]\n["c", "d"]', "2", ["b", "d"]),
        ("a.jsonl", '{"Text": "a"}\n{"text": "b", "n": NaN}', None, ["a", "b"]),
        ("a.jsonl", '{"m": [{"role": "r", "content": "a"}, {"content": "b"}]}', None, ["a", "b"]),
        ("a.jsonl", '[\n{"text": "a"}\n]', None, ["a"]),
        ("a.json", '{"text": "a"}\n{"text": "b"}\n', None, ["a", "b"]),
        ("a.json", '{\n"text": "a"\n}\n{\n"text": "b"\n}', None, ["a", "b"]),
        ("a.json", '{"n": 2, "data": [{"text": "a"}, {"text": "b"}]}', None, ["a", "b"]),
        ("a.json", '["a", ""]', None, ["a", ""]),
    ],
)
def test_columns(name, content, column, expected):
    assert texts(save(name, content), column=column) == expected


def test_records_without_text_are_counted():
    name = save("a.jsonl", '{"text": "a"}\n{"text": null}\n{"id": 3}\n{"text": NaN}\n')
    assert (texts(name), skipped(name)) == (["a"], {"records without text": 3})


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.txt", b"ok\ncaf\xe9\n", {}, r"a.txt:2: byte 0xe9 .* UTF-8.*iconv"),
        ("a.txt", b"ok\n\xed\xa0\x80", {"whole": True}, "a.txt:2: byte 0xed"),
        ("a.csv", b"text\na\n\xff\n", {}, "a.csv:3: byte 0xff"),
        ("a.json", b'[\n"\xff"]', {}, "a.json:2: byte 0xff"),
        ("a.txt", "hello\n".encode("utf-16-le"), {}, "UTF-16 without a byte-order mark"),
        ("a.txt", "a\n".encode("utf-16") + b"\0\xd8", {}, "a.txt:2: .*UTF-16"),
        ("a.txt", "a\rb\r", {}, "carriage returns"),
        ("a.txt", "\n\r\n", {}, "holds no cases"),
        ("a.csv", "id,text\n", {}, "holds no cases"),
        ("a.json", "[]", {}, "holds no cases"),
        ("a.jsonl", '"a"\n"\\ud800"', {}, r"a.jsonl:2: \\ud800 is a lone surrogate"),
        ("a.jsonl", '"a"\n"b', {}, "a.jsonl:2: this is not valid JSON"),
        ("a.jsonl", '{"text": "a"}\n{"text": 1}', {}, "a.jsonl:2: .* not a string"),
        ("a.jsonl", '{"q": "a", "a": "b"}', {}, "several columns.*1 'q', 2 'a'"),
        ("a.jsonl", '{"body": "a", "meta": {"text": "b"}}', {}, "several columns"),
        ("a.jsonl", '{"body": "a"}', {"column": "bodi"}, "did you mean 'body'"),
        ("a.json", '["a",\n"b"', {}, "a.json:2: .*at the end"),
        ("a.csv", "text,text\na,b\n", {}, "several columns"),
        ("a.csv", "hello\nworld\n", {}, "may be a header"),
        ("a.csv", "sentence\na;b\nc;d\n", {"column": "1"}, "may be a header"),
        ("a.csv", "id,text\n1,a\n2,b,c\n", {}, "a.csv:3: 3 cells where the header has 2"),
        ("a.csv", 'id,text\n1,"a\n2,b\n', {}, "a.csv:2: a quote"),
        ("a.tsv", 'id\ttext\n1\t"Hi," I said\n', {}, "tsv-unquoted"),
        ("a.gz", gzip.compress(b"hello")[:-3], {}, "cut off"),
        ("a.zst", zstandard.compress(b"hello")[:-3], {}, "cut off"),
        ("a.gz", gzip.compress(b"hello") + b"junk", {}, "damaged"),
        ("a.xlsx", b"PK\x03\x04", {}, "spreadsheet"),
        ("a.parquet", LFS_POINTER, {}, "a.parquet is a Git LFS pointer.*git lfs pull"),
        ("a.jsonl.gz", LFS_POINTER.replace("\n", "\r\n"), {}, "a.jsonl.gz is a Git LFS pointer"),
        ("a.txt", LFS_POINTER, {"format": "text", "whole": True}, "a.txt is a Git LFS pointer"),
        ("a.txt", "a", {"format": "xml"}, "not a corpus format"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_refusals_name_the_place_and_the_cause(name, content, options, message):
    with pytest.raises(CheckError, match=message):
        read(save(name, content), **options)


def test_a_missing_file_is_refused():
    with pytest.raises(CheckError, match="absent cannot be read"):
        read("absent")


def test_a_folder_is_read_in_order_and_accounts_for_every_file():
    os.makedirs("c/b/.git")
    for name in ("c/z.txt", "c/b/y", "c/a.md", "c/.hidden", "c/b/.git/x"):
        save(name, name)
    save("c/empty.txt", "")
    assert [case.name for case in read("c")] == ["c/a.md:1", "c/b/y:1", "c/z.txt:1"]
    assert skipped("c") == {"empty files": 1}
    keys = [part.key for source in ("c", "c/z.txt") for part in file_parts(source, ReadOptions())]
    assert len(set(keys)) == len(keys) == 5


@pytest.mark.parametrize(("target", "message"), [(".", "links to a folder"), ("gone", "broken")])
def test_a_bad_link_is_refused(target, message):
    os.mkdir("c")
    os.symlink(target, "c/link")
    with pytest.raises(CheckError, match=message):
        read("c")


def save_parquet(columns, **options):
    try:
        import pyarrow.parquet
    except ImportError:
        missing("pyarrow")
    pyarrow.parquet.write_table(pyarrow.table(columns), "a.parquet", **options)
    return "a.parquet"


def test_parquet_rows_are_numbered_across_groups():
    name = save_parquet({"url": ["u"] * 5, "Text": [None, *TEXTS]}, row_group_size=2)
    assert texts(name) == TEXTS
    assert [case.name for case in read(name)] == [f"a.parquet:{n}" for n in (2, 3, 4, 5)]
    assert skipped(name) == {"records without text": 1}


def test_parquet_nested_and_binary_columns():
    chat = [[{"role": "r", "content": "a"}, {"role": "r", "content": "b"}]]
    name = save_parquet({"chat": chat, "blob": [b"\xff"]})
    assert texts(name) == ["a", "b"]
    with pytest.raises(CheckError, match="parquet:1: byte 0xff"):
        read(name, column="blob")


@pytest.mark.parametrize("sliced_bytes", [32 << 20, 0])
def test_a_large_row_group_is_cut_into_parts(sliced_bytes, monkeypatch):
    monkeypatch.setattr("tokconform.corpus_files.parquet._MAX_SLICED_GROUP_BYTES", sliced_bytes)
    rows = [str(n) for n in range(10_100)]
    parts = [part.cases() for part in file_parts(save_parquet({"text": rows}), ReadOptions())]
    assert [len(cases) for cases in parts] == [5000, 5000, 100]
    assert [case.data.decode() for cases in parts for case in cases] == rows


def test_repeated_parquet_texts_count_at_their_full_length():
    parts = file_parts(save_parquet({"text": ["a" * (128 << 10)] * 12}), ReadOptions())
    assert [len(part.cases()) for part in parts] == [4, 4, 4]


def test_a_damaged_parquet_footer_gives_cases_or_a_message():
    name = save_parquet({"text": ["a", None]}, store_schema=False)
    with open(name, "rb") as file:
        content = file.read()
    refused = 0
    for at in range(len(content) - int.from_bytes(content[-8:-4], "little") - 8, len(content)):
        for byte in (0, 2):
            try:
                read(save(name, content[:at] + bytes([byte]) + content[at + 1 :]))
            except CheckError:
                refused += 1
    assert refused


def test_parquet_refusals(monkeypatch):
    with open(save_parquet({"text": TEXTS}), "rb") as file:
        content = file.read()
    with pytest.raises(CheckError, match="cut off"):
        read(save("b.parquet", content[:-9]))
    with pytest.raises(CheckError, match="plain file"):
        read(save("b.gz", gzip.compress(content)))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(CheckError, match="pip install pyarrow"):
        read("a.parquet")


@QUICK
@given(st.lists(st.text(), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_no_text_is_altered(values, delimiter):
    rows = [["id", "text"], *enumerate(values)]
    assert texts(save("a.csv", table(rows, delimiter=delimiter))) == values
    assert texts(save("a.json", json.dumps(values, ensure_ascii=False))) == values
    assert texts(save("a.jsonl", "\n".join(json.dumps({"text": v}) for v in values))) == values


FRAGMENTS = [
    *(bytes([byte]) for byte in b'[]{}",;:\t\r\n\\ 01-\x00\xff'),
    *b'"text": text "ids": "hex": "op": "expected": null \\ud800 encode decode sep='.split(),
    b'{"tokconform": "cases", "format": 1}\n',
    b"tokconform-vectors 1 x\n",
    b"EncodingName: x\nSample: a\nEncoded: ",
    b"input,output,outputMaxTokens10\n",
    *(b"\xff\xfe", b"\xef\xbb\xbf", b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"PAR1\x15"),
]


@pytest.mark.parametrize("format", [None, *CORPUS_FORMATS])
@settings(QUICK, max_examples=60)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=3), max_size=20).map(b"".join))
def test_any_bytes_give_cases_or_a_message(format, content):
    save("a.out", content[::-1])
    try:
        cases = read(save("a.inp", content), format=format)
    except CheckError as error:
        assert "a." in str(error)
    else:
        assert all(case.name.startswith("a.inp:") for case in cases)
