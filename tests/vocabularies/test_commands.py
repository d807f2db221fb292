"""`lint` as a command, and ports that take a model's whole folder."""

import json
import shutil
import subprocess

import pytest

from support import ROOT, byte_vocabulary, require, serving, tokconform
from support.folders import chat_model, edit, write
from tokconform import check
from tokconform.lint import lint
from tokconform.vocabularies import Spec, open_vocabulary

CONFIG = "tokenizer_config.json"


def linted(folder):
    return lint(open_vocabulary(Spec(str(folder))))


def test_the_command_exits_0_1_or_2_and_prints_json(tmp_path):
    folder = chat_model(tmp_path / "model")
    linted(folder)  # so that the command need not import transformers
    assert tokconform("lint", folder, cwd=tmp_path).returncode == 0
    edit(folder, "generation_config.json", eos_token_id=0)
    linted(folder)
    done = tokconform("lint", folder, "--json", cwd=tmp_path)
    report = json.loads(done.stdout)
    assert (done.returncode, report["format"]) == (1, 1)
    assert report["problems"][0]["file"] == "generation_config.json"
    write(folder, CONFIG, '{"eos_token": ')
    done = tokconform("lint", folder, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert CONFIG in done.stderr


def test_the_folder_is_the_model_s_own_or_one_that_transformers_loads(tmp_path):
    from transformers import AutoTokenizer

    folder = chat_model(tmp_path / "model")
    assert open_vocabulary(Spec(str(folder))).whole_folder() == folder
    made = open_vocabulary(Spec(str(byte_vocabulary(tmp_path)), "gpt2")).whole_folder()
    assert AutoTokenizer.from_pretrained(made).encode("hi") == list(b"hi")
    assert check(folder, port=serving("{folder}"), corpus="adversarial", jobs=1).status == 0


@pytest.mark.slow
def test_the_worked_example_checks_converter_and_port_together(tmp_path):
    for name in ("c", "converter"):
        shutil.copytree(ROOT / "impl" / name, tmp_path / name)
    subprocess.run([require("make"), "-s", "-C", tmp_path / "c"], check=True)
    example = tmp_path / "converter"
    arguments = ["check", "--corpus", "added-tokens", "--jobs", "1"]
    assert tokconform(*arguments, cwd=example).returncode == 0
    source = (example / "convert.py").read_text()
    wrong = source.replace('["eos_token_id"]', '["eos_token_id"] - 1')
    (example / "convert.py").write_text(wrong)
    done = tokconform(*arguments, cwd=example)
    assert done.returncode == 1
    assert "<|endoftext|>" in done.stdout
