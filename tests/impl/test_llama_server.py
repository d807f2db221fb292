"""The real llama-server, on loopback, beside the adapter that calls llama.cpp's C API."""

import subprocess
from pathlib import Path

import pytest

import tokconform
from support import ROOT, require, vocab
from support.servers.llama import call, llama_server, tiny_model
from tokconform.core.model import Verdict
from tokconform.vocabularies import Spec, chat_probes, open_vocabulary

pytestmark = pytest.mark.slow

SMOLLM2 = vocab("smollm2")


@pytest.fixture(scope="module")
def program():
    return require("llama-server")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    vocabulary = open_vocabulary(Spec(SMOLLM2))
    path = tmp_path_factory.mktemp("llama") / "smollm2.gguf"
    template = vocabulary.chat.templates["default"]
    return tiny_model(vocabulary.files("gguf")[0], path, template, bos=1, eos=2)


def causes(run):
    """But for a bug of the server's own: it leaves out an empty message that it is to continue."""
    findings = [f for f in run.findings if b"continue_final_message" not in f.input.raw]
    assert all(finding.causes for finding in findings)
    return {finding.causes[0]: finding.count for finding in findings}


def test_the_server_has_the_bugs_of_the_library(program, model, tmp_path):
    prefix, adapter = Path(program).resolve().parents[1], tmp_path / "adapter"
    subprocess.run(
        [
            require("g++"), "-std=c++17", "-isystem", prefix / "include", "-o", adapter,
            ROOT / "impl/published/llama.cpp/adapter.cpp", f"-L{prefix}/lib", "-lllama",
            f"-Wl,-rpath,{prefix}/lib",
        ],
        check=True,
    )  # fmt: skip
    options = {"level": "quick", "corpus": ["adversarial", "added-tokens", "decoding", "chat"]}
    (by_library,) = tokconform.check(SMOLLM2, port=f"{adapter} {model}", **options).runs
    with llama_server(program, model) as url:
        (by_server,) = tokconform.check(SMOLLM2, url=url, api="llama.cpp", **options).runs
    assert [finding.count for finding in by_server.findings if finding.op == "chat"] == [1]
    assert causes(by_server) == causes(by_library) != {}
    assert by_server.corpora["chat"][Verdict.PASS] > 100


def test_its_template_engine_is_checked_with_a_template_of_ones_own(program, model, tmp_path):
    (template := tmp_path / "tools.jinja").write_text(chat_probes.template("chat-tools"))
    with llama_server(program, model, "--chat-template-file", template) as url:
        (run,) = tokconform.check(
            SMOLLM2, url=url, api="llama.cpp", chat_template=template, level="quick", corpus="chat"
        ).runs
        parameters = {"type": "object", "properties": {"x": {"maximum": 0.123456789}}}
        tool = {"type": "function", "function": {"name": "f", "parameters": parameters}}
        request = {"messages": [{"role": "user", "content": ""}], "tools": [tool]}
        direct = call(url, "POST", "/apply-template", request)["prompt"]
    # The server also rebuilds tools and continues a message in its own way, which no cause names.
    assert ["tojson-floats=six-digits"] in [finding.causes for finding in run.findings]
    assert '"maximum": 0.123457\n' in direct
