"""The docs as typed, the installed package, and published ports."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import tokconform
from support import ROOT, missing, require, vocab

PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
CORPORA = ("adversarial", "added-tokens", "decoding", "sweep")


@pytest.mark.slow
def test_the_tutorial_as_typed(tmp_path):
    require("npm")
    (tmp_path / "package.json").write_text("{}")  # or npm may find one in a folder above
    found = []
    tutorial, adapter = (ROOT / "docs/tutorial.md").read_text(), tmp_path / "tokconform_adapter.mjs"
    for language, block in re.findall(r"(?s)```(sh|js)\n(.*?)```", tutorial):
        if language == "js":
            loading = 'getEncoding("gpt2");\n'
            adapter.write_text(adapter.read_text().replace(loading, loading + block))
            continue
        done = subprocess.run(
            ["sh", "-ec", block], cwd=tmp_path, env=os.environ | {"PATH": PATH}, capture_output=True
        )
        assert done.returncode == ("exits 1" in block), done.stdout + done.stderr
        if "exits" in block:
            (run,) = json.loads((tmp_path / "tokconform-report/report.json").read_text())["runs"]
            failing = [f for f in run["findings"] if f["verdict"] != "slow" and not f["accepted"]]
            found.append({finding["causes"][0].partition("=")[0] for finding in failing})
    # Whether its Unicode tables differ depends on the version of Node.js.
    assert found[0] - {"unicode-table-version"} == {"js-whitespace", "bom-stripped-on-decode"}
    assert found[1:] == [found[0] - {"js-whitespace"}, set(), {"trailing-blanks-trimmed"}]


def test_the_adapter_in_the_readme(tmp_path):
    (adapter,) = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "README.md").read_text())
    (tmp_path / "adapter.py").write_text(adapter)
    port = f"{sys.executable} {tmp_path / 'adapter.py'}"
    tokconform.assert_conforms(None, "cl100k_base", port=port, corpus="adversarial")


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


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text())
    links = re.findall(r"(?<!\\)\]\((?!https?:)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []
