"""A baseline runs the cases of the release that wrote it, and gives the same status."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from released.test_stored_files import known_part
from support import byte_vocabulary, vocab
from support import tokconform as command
from support.chat_model import write_model
from tokconform.cases import editions
from tokconform.cases.builtin import builtin_units
from tokconform.cases.recipe import Context
from tokconform.core.model import Level
from tokconform.core.operations import Op
from tokconform.vocabularies import Spec, chat_probes, open_vocabulary, probes

HERE = Path(__file__).parent
FILES = HERE / "files"
SECOND = FILES / "139bd49"
EDITIONS = {n: json.loads((FILES / f"edition-{n}.json").read_bytes()) for n in (1, 2)}
CHECKS = list(map(json.loads, (SECOND / "statuses.jsonl").read_text().splitlines()))
# The changelog gives this: the spans of a text whose IDs have an accepted bug are now judged, and
# neither port's are those that the replayed cause gives.
CHANGED = {"139bd49/lost-spans.toml": 1, "139bd49/offsets.toml": 1}


@pytest.mark.parametrize(
    ("edition", "name"), [(n, name) for n, stored in EDITIONS.items() for name in stored["units"]]
)
def test_an_edition_has_just_the_units_of_its_release(edition, name):
    """If this fails for a recipe that you added, give it `edition=`: see cases/editions.py."""
    vocabulary = open_vocabulary(Spec(vocab(name)))
    units = builtin_units(Context(vocabulary, Level.STANDARD, vocabulary.reference.encode))
    keys = sorted(unit.key for unit in units if unit.edition <= edition)
    assert keys == EDITIONS[edition]["units"][name].split()


@pytest.mark.parametrize("edition", EDITIONS)
def test_an_edition_has_just_the_operations_and_probes_of_its_release(edition):
    assert sorted(op for op in Op if op.edition <= edition) == EDITIONS[edition]["operations"]
    parent, names = open_vocabulary(Spec("gpt2")), [*probes.PROBES, *chat_probes.PROBES]
    due = sorted(name for name in names if editions.of_probe(name, parent) <= edition)
    assert due == EDITIONS[edition]["probes"]


@pytest.mark.slow
@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check["baseline"])
def test_a_baseline_gives_the_status_that_it_gave_in_its_release(tmp_path, check):
    shutil.copy(FILES / check["baseline"], tmp_path / "baseline.toml")
    port = shlex.join([sys.executable, "-S", str(HERE / check["port"])])
    words = ["check", byte_vocabulary(tmp_path).name, "--pattern=gpt2", "--jobs=1", "--port", port]
    words += ["--baseline=baseline.toml", *check["flags"].split()]
    done = command(*words, cwd=tmp_path, env=check["environment"])
    assert done.returncode == CHANGED.get(check["baseline"], check["status"]), done.stdout
    if check["baseline"] in CHANGED:  # the changelog's step
        for more in (["--update-baseline"], []):
            assert command(*words, *more, cwd=tmp_path, env=check["environment"]).returncode == 0


def test_a_report_with_gaps_and_an_inferred_cause_opens_whole(tmp_path):
    assert command("report", SECOND / "report", "--out", "again", cwd=tmp_path).returncode == 1
    stored, again = (
        json.loads((folder / "report.json").read_bytes())["runs"][0]
        for folder in (SECOND / "report", tmp_path / "again")
    )
    assert known_part(again, stored) == stored


def test_lint_keeps_the_fields_of_its_json(tmp_path):
    configuration = write_model(tmp_path / "model") / "tokenizer_config.json"
    settings = json.loads(configuration.read_text()) | {"add_bos_token": False}
    configuration.write_text(json.dumps(settings))
    stored = json.loads((SECOND / "lint.json").read_bytes())
    now = json.loads(command("lint", "model", "--json", cwd=tmp_path).stdout)
    assert now["format"] == stored["format"] and now.keys() >= stored.keys()
    (problem,) = stored["problems"]
    wording = {"message": "", "fix": ""}  # it may change
    assert problem | wording in [known_part(found, problem) | wording for found in now["problems"]]
