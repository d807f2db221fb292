"""The pytest plugin among other versions of pytest, and other plugins."""

import runpy
import shlex

import pytest

from support import byte_vocabulary, patchy
from tokconform import pytest_plugin


def test_it_loads_and_stays_idle_without_what_pytest_7_added(monkeypatch, pytester):
    config = pytester.parseconfig()
    for name in ("StashKey", "Parser", "Config"):
        monkeypatch.delattr(pytest, name)
    plugin = runpy.run_path(pytest_plugin.__file__)

    class OldConfig:
        args, option, getoption = [], config.option, config.getoption

    session, items = type("Session", (), {"config": OldConfig}), []
    plugin["pytest_collection"](session)
    plugin["pytest_collection_modifyitems"](session, OldConfig, items)
    assert items == []


@pytest.mark.slow
def test_the_workers_of_xdist_share_one_check(pytester):
    byte_vocabulary(pytester.path)
    port = shlex.join(["sh", "-c", f"echo >> starts; exec {patchy()}"])
    pytester.makefile(
        ".toml",
        tokconform='vocabularies = "bytes.tiktoken"\npattern = "gpt2"\nlevel = "quick"\n'
        f'corpus = ["adversarial", "repeats", "short", "generated"]\nport = """{port} """',
    )
    pytester.runpytest_subprocess("--tokconform", "-n", "2").assert_outcomes(passed=4)
    assert (pytester.path / "starts").read_text() == "\n"


def test_a_repeated_flag_is_refused(pytester):
    done = pytester.runpytest("--tokconform-level=full", "--tokconform-level=quick")
    assert done.ret == pytest.ExitCode.USAGE_ERROR
    done.stderr.fnmatch_lines(["*--tokconform-level is given more than once*"])
