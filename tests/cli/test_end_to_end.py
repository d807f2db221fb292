"""The installed package, and published ports."""

import os
import subprocess
import sys
import zipfile

import pytest

import tokconform
from support import ROOT, missing, require, vocab

CORPORA = ("adversarial", "added-tokens", "decoding", "sweep")


def published(script, name, argument="{name}", corpora=CORPORA):
    if not (ROOT / "impl/published/npm/node_modules").is_dir():
        missing("the output of `impl/published/install npm`")
    port = f"{require('node')} {ROOT / 'impl/published/npm' / script} {argument}"
    return tokconform.check(name, port=port, level="quick", corpus=corpora)


@pytest.mark.slow
def test_the_webassembly_build_of_tiktoken_conforms():
    assert published("tiktoken-wasm.js", "cl100k_base").status == 0


@pytest.mark.slow
def test_huggingface_tokenizers_has_two_bugs_in_pairs():
    name = "FacebookAI/roberta-base"
    run = published("huggingface-tokenizers.js", name, "{tokenizer.json}", ["text-pairs"]).runs[0]
    keys = {finding.key for finding in run.findings}
    assert keys == {"empty-second-text-ignored", "type-ids-split-at-separator"}


@pytest.mark.slow
def test_gpt_tokenizer_has_a_wrong_special_id():
    findings = published("gpt-tokenizer.js", "o200k_base").runs[0].findings
    assert all(finding.causes for finding in findings)
    wrong = next(f for f in findings if f.causes == ["special-id-wrong=200018:200006"])
    assert wrong.input.raw == b"<|endofprompt|>"


@pytest.mark.slow
def test_tokenizers_js_loses_a_bom_in_byte_tokens():
    options = {"name": vocab("mistral-v1"), "argument": "{tokenizer.json}", "corpora": ["mosaics"]}
    findings = published("huggingface-tokenizers.js", **options).runs[0].findings
    assert [finding.causes for finding in findings] == [["bom-stripped-in-byte-runs"]]


def test_the_wheel_works_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    script = (
        "import tokconform.cli, tokref, sys; from tokconform.system.storage import bundled;"
        "print(bundled('corpora'), tokref.__file__, file=sys.stderr); tokconform.cli.main()"
    )
    for words in (["init", "c"], ["check", "gpt2", "--against=tiktoken", "--corpus=adversarial"]):
        done = subprocess.run(
            [sys.executable, "-c", script, *words], cwd=tmp_path, capture_output=True, text=True,
            env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        )  # fmt: skip
        assert done.returncode == 0, done.stderr
        assert done.stderr.count(str(tmp_path / "site")) == 2
