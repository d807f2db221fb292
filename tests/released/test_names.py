"""A later release may add commands, flags, faults and units, but never loses or changes one."""

import json
import re
from pathlib import Path

import pytest

from released.units import unit_digests
from support import byte_vocabulary, tokconform, vocab

FILES = Path(__file__).parent / "files"
NAMES = json.loads((FILES / "names.json").read_bytes())
UNITS = json.loads((FILES / "units.json").read_bytes())


@pytest.mark.parametrize("command", NAMES["flags"])
def test_a_command_keeps_its_flags(tmp_path, command):
    done = tokconform(command, "--help", cwd=tmp_path)
    assert done.returncode == 0
    assert set(NAMES["flags"][command]) <= set(re.findall(r"--[\w-]+", done.stdout))


def test_corpora_keep_their_names(tmp_path):
    lines = tokconform("list", "corpora", cwd=tmp_path).stdout.splitlines()
    assert set(NAMES["corpora"]) <= {line.split()[0] for line in lines if line}


def test_every_fault_can_be_served(tmp_path):
    vocabulary = byte_vocabulary(tmp_path)
    faults = [f"--fault={name}" for name in NAMES["faults"]]
    done = tokconform("serve", vocabulary, "--pattern", "gpt2", *faults, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("ready 1 ")


@pytest.mark.parametrize("name", UNITS)
def test_a_built_in_unit_keeps_its_cases(name):
    digests = unit_digests(vocab(name))
    assert {key: digests.get(key) for key in UNITS[name]} == UNITS[name]
