"""Parts, streaming and limits."""

import gzip
import json
import pickle
import tracemalloc

import pytest
import zstandard

from tokconform.core.model import CheckError
from tokconform.corpus_files import ReadOptions, file_parts

MIB = 1 << 20


def parts_of(path, **options):
    return list(file_parts(str(path), ReadOptions(**options)))


def cases_of(path, **options):
    return [case for part in parts_of(path, **options) for case in part.cases()]


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl"])
def test_a_worker_reads_its_own_slice(name, tmp_path, monkeypatch):
    texts = [f"{n} é" for n in range(12_000)] + ["ü" * 400] * 2_000
    lines = texts if name == "a.txt" else [json.dumps({"text": text}) for text in texts]
    (tmp_path / name).write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    monkeypatch.chdir(tmp_path)
    sent = [pickle.dumps(part) for part in parts_of(name)]
    monkeypatch.chdir(tmp_path.parent)
    parts = [pickle.loads(part).cases() for part in sent]
    assert max(map(len, sent)) < 1000
    assert max(map(len, parts)) <= 5_000
    assert max(sum(len(case.data) for case in cases) for cases in parts) < 0.51 * MIB
    assert [(case.name, case.data.decode()) for cases in parts for case in cases] == [
        (f"{name}:{n}", text) for n, text in enumerate(texts, 1)
    ]


def test_a_file_that_changes_is_noticed(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("one")
    [part] = parts_of(path)
    path.write_text("two")
    with pytest.raises(CheckError, match="changed during the check"):
        part.cases()
    path.unlink()
    with pytest.raises(CheckError, match="Every worker must see"):
        part.cases()


def test_a_json_record_may_be_cut_anywhere_by_the_buffer(tmp_path, monkeypatch):
    records = [{"n": [-1.5e300, None, True], "text": f"😀é\n{n}" * n} for n in range(12)]
    path = tmp_path / "a.json"
    lines = [json.dumps(record, ensure_ascii=n % 2) for n, record in enumerate(records)]
    path.write_bytes(("[" + ",\n".join(lines) + "]").encode())
    for size in range(1, 70):
        monkeypatch.setattr("tokconform.corpus_files.json_files.PART_BYTES", size)
        assert [(case.name, case.data.decode()) for case in cases_of(path)] == [
            (f"{path}:{n}", record["text"]) for n, record in enumerate(records, 1)
        ]


@pytest.mark.parametrize(
    ("name", "start", "row", "end"),
    [("a.json", b"[", b'"%b",', b'""]'), ("a.csv", b"text\n", b"%b\n", b"")],
)
def test_memory_does_not_grow_with_the_file(name, start, row, end, tmp_path):
    def peak(rows):
        (tmp_path / name).write_bytes(start + row % (b"word " * 2000) * rows + end)
        tracemalloc.start()
        try:
            assert sum(1 for _ in file_parts(str(tmp_path / name), ReadOptions())) > 1
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(1500) < 1.2 * peak(300)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "start", "options"),
    [
        ("a.txt", b"ok\n", {}),
        ("a.txt", b"", {"whole": True}),
        ("a.json", b'["ok",\n"', {}),
        ("a.csv", b'text\n"', {}),
    ],
)
def test_a_record_past_the_limit_is_refused(name, start, options, tmp_path):
    filler = b"a" * (MIB - 1) + (b"\n" if name == "a.csv" else b"a")
    (tmp_path / name).write_bytes(start + filler * 65)
    with pytest.raises(CheckError, match=f"{name}:{start.count(10) + 1}: .* limit of 64 MiB"):
        cases_of(tmp_path / name, **options)
    (tmp_path / name).unlink()


@pytest.mark.parametrize("size", [1, 2, 3, 100])
def test_json_arrays_and_values_may_follow_each_other(size, tmp_path, monkeypatch):
    monkeypatch.setattr("tokconform.corpus_files.json_files.PART_BYTES", size)
    (tmp_path / "a.json").write_text('[] ["a",\n"b",]' + " " * 40 + '\n[ ]"c"\n["d"]\n[]')
    found = [(case.name[-1], case.data) for case in cases_of(tmp_path / "a.json")]
    assert found == [("1", b"a"), ("2", b"b"), ("3", b"c"), ("4", b"d")]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_nesting_is_limited(name, tmp_path):
    def nested(depth):
        (tmp_path / name).write_text('{"a":' * depth + '"x"' + "}" * depth)
        return tmp_path / name

    assert [case.data for case in cases_of(nested(200))] == [b"x"]
    for depth in (201, 100_000):
        with pytest.raises(CheckError, match="limit of 200 levels"):
            cases_of(nested(depth))


@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress])
def test_a_compression_bomb_is_refused_before_its_first_part(compress, tmp_path):
    (tmp_path / "a").write_bytes(compress(b"a\n" * (MIB // 2)) * 1000)
    with pytest.raises(CheckError, match="compression bomb"):
        next(file_parts(str(tmp_path / "a"), ReadOptions()))
