"""A seeded sample of each set of made ports is held to a floor. Their benchmark has the method."""

import importlib
import random

import pytest

from support import ROOT, require

SAMPLE = 8


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least_named"), [("first", 6), ("second", 6)])
def test_a_sample_is_caught_and_mostly_named_and_no_name_is_wrong(
    name, least_named, monkeypatch, tmp_path
):
    require("node")
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    benchmark = importlib.import_module("unseen_ports")
    ports, _ = benchmark.load_set(name)
    sample = random.Random(0).sample(ports, len(ports))[:SAMPLE]
    rows = [benchmark.measure(port, tmp_path) for port in sample]
    table = "\n".join(map(str, rows))
    assert all(row.caught and not row.refuted for row in rows), table
    assert sum(row.named for row in rows) >= least_named, table
