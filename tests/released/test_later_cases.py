"""Cases that came after the release do not fail a gate for a bug that its baseline accepts."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import tokconform
from support import byte_vocabulary
from tokconform.baseline.first_release import came_later

HERE = Path(__file__).parent
PORT = shlex.join([sys.executable, "-S", str(HERE / "everyday_port.py")])
# For each baseline, the mistakes of the port that it was made from. Only the first has a cause.
BASELINES = {"crlf": "crlf", "emoji": "emoji thai", "quotes": "quotes"}


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    byte_vocabulary(tmp_path)

    def check_port(baseline, mistakes, **options):
        if not Path("baseline.toml").exists():
            shutil.copy(HERE / "files" / f"everyday-{baseline}.toml", "baseline.toml")
        monkeypatch.setenv("MISTAKES", mistakes)
        options = {"corpus": ["adversarial", "everyday"], "baseline": "baseline.toml", **options}
        return tokconform.check("bytes.tiktoken", port=PORT, pattern="gpt2", **options)

    return check_port


@pytest.mark.parametrize("baseline", BASELINES)
@pytest.mark.slow
def test_an_accepted_bug_is_measured_and_still_accepted(check, baseline):
    report = check(baseline, BASELINES[baseline])
    assert report.runs[0].ordinary_text.wrong > 0
    assert report.status == 0


@pytest.mark.slow
@pytest.mark.parametrize("baseline", BASELINES)
def test_so_it_is_in_a_whole_run(check, baseline):
    assert check(baseline, BASELINES[baseline], corpus=None).status == 0


@pytest.mark.parametrize(
    ("baseline", "worse", "corpus"),
    [("crlf", "thai", "everyday"), ("emoji", "crlf", "everyday"), ("emoji", "new", "adversarial")],
)
def test_another_bug_still_fails(check, baseline, worse, corpus):
    assert check(baseline, f"{BASELINES[baseline]} {worse}", corpus=[corpus]).status == 1


@pytest.mark.slow
def test_the_report_says_what_was_presumed_and_an_update_pins_it(check):
    notes = check("emoji", "emoji").runs[0].notes
    assert any("older than" in note and "--update-baseline" in note for note in notes)
    assert check("emoji", "emoji", update_baseline=True).status == 0
    assert check("emoji", "emoji thai").status == 1


def test_only_units_that_the_release_lacked_came_later():
    released = json.loads((HERE / "files/units.json").read_bytes())
    assert not any(came_later(key) for units in released.values() for key in units)
    assert not came_later("everyday/mine.txt|everyday/mine.txt#0")
    assert came_later("everyday/texts-0@200")
    assert came_later("decoding/a-later-recipe")
