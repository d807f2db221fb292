"""The fuzzer's seeds stay sound, and what it has found stays mended."""

from contextlib import suppress

import pytest

import tokref
from support.format_samples import saved
from support.parsers import PARSERS, REFUSALS, SEPARATOR
from support.reference_samples import model_file
from tokref import VocabularyError
from tokref.formats.sentencepiece import Kind


@pytest.mark.parametrize("name", PARSERS)
def test_each_sample_is_read_and_its_beginnings_are_read_or_refused(tmp_path, name):
    (inputs := tmp_path / "inputs").mkdir()
    samples = PARSERS[name].samples(tmp_path)
    assert samples
    for sample in samples:
        PARSERS[name].run(sample, inputs)
        for size in (0, 5, len(sample) // 2, len(sample) - 2):
            with suppress(*REFUSALS):
                PARSERS[name].run(sample[:size], inputs)


def test_damage_to_a_sentencepiece_model_has_a_place(tmp_path):
    data = model_file([("<unk>", 0, Kind.UNKNOWN), ("a", 0, Kind.NORMAL), ("bcd", 0, Kind.NORMAL)])
    at = data.index(b"bcd") - 4
    for damaged in (data[: at + 5], data[: at + 3] + b"\x7f" + data[at + 4 :]):
        with pytest.raises(VocabularyError, match=f"at byte {at}: the field after 2 pieces"):
            tokref.load(saved(tmp_path, damaged))


@pytest.mark.parametrize("merge", [b"a b c", b"a x"])
def test_a_bad_merge_has_a_line(tmp_path, merge):
    data = b'{"a": 0, "b": 1, "ab": 2}' + SEPARATOR + b"#version: 0.2\n\na b\n" + merge
    with pytest.raises(VocabularyError, match="in line 4 of the merges beside it"):
        PARSERS["vocab-merges"].run(data, tmp_path)
