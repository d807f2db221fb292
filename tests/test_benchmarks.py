"""What every benchmark relies on."""

import os
import subprocess

import pytest

from support import ROOT


@pytest.mark.slow
def test_tiktokens_cache_is_filled_before_a_benchmark_starts(tmp_path):
    command = [ROOT / "scripts/benchmark", "unseen_ports", "--help"]
    subprocess.run(command, env={**os.environ, "TIKTOKEN_CACHE_DIR": str(tmp_path)}, check=True)
    assert len([*tmp_path.iterdir()]) == 2
