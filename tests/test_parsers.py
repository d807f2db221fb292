"""The fuzzer's seeds stay sound, and what it has found stays mended."""

from contextlib import suppress

import pytest

from support.parsers import PARSERS, REFUSALS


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
