"""Servers as they are deployed: behind gateways and proxies, in older versions, rewriting."""

import json
import ssl
import subprocess
from contextlib import closing

import pytest

import tokconform
from support import require
from support.chat_model import engine, write_model
from support.servers.llama import free_port
from support.servers.mocks import FIELDS, MOCKS, Http, listening
from support.servers.proxy import proxy_to
from tokconform.chat.conversation import spell
from tokconform.chat.imitation import render
from tokconform.checking.options import make_options
from tokconform.core.model import CheckError, Status, Verdict
from tokconform.core.operations import Op
from tokconform.faults import CHAT_FAULTS, Choice, dialect_of
from tokconform.system.secret import environment_without_key
from tokconform.targets import Patience
from tokconform.targets.http import vllm
from tokconform.targets.http.address import ServerOptions
from tokconform.targets.http.server import Server
from tokconform.vocabularies import Spec, open_vocabulary

HELLO = {"role": "user", "content": "Hi"}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def mock_of(model):
    def make(api):
        mock = MOCKS[api](model / "tokenizer.json", engine())
        mock.content_format = None
        return mock

    return make


@pytest.fixture
def check(model, tmp_path):
    (corpus := tmp_path / "texts.txt").write_text("one\ntwo\nDROP TABLE\nfour\n")

    def run(url, corpus=corpus, **options):
        return tokconform.check(model, url=url, level="quick", corpus=corpus, **options)

    return run


def refusing(status, when=lambda request, headers: True, words=""):
    def hook(path, request, headers):
        if when(request, headers):
            raise Http(status, words or str(headers))

    return hook


@pytest.mark.parametrize("api", MOCKS)
def test_the_api_need_not_be_named(api, mock_of, check):
    with listening(mock_of(api)) as url:
        assert check(url).runs[0].operations == check(url, api=api).runs[0].operations


def test_a_server_of_no_known_api_is_said_so(mock_of, check):
    with listening(mock_of("tei")) as url, pytest.raises(CheckError, match=r"speaks none of.*/v1"):
        check(url + "/v1")


def test_each_request_names_the_model_and_so_does_a_findings_command(mock_of, check):
    mock = mock_of("vllm")
    with listening(mock) as url:
        assert check(url, model="served").status == 0
    assert {request["model"] for _, request in mock.requests} == {"served"}
    (port,) = make_options({"url": url, "model": "served"}).ports
    assert port.flags == ["--url", url, "--model", "served"]


def test_a_wrong_or_missing_model_is_told_the_served_ones(mock_of, check):
    mock = mock_of("vllm")
    with listening(mock) as url:
        with pytest.raises(CheckError, match=r"not serve the model 'other'.*as --model: served"):
            check(url, model="other")
        mock.get_v1_models = lambda request: {"data": [{"id": "one"}, {"id": "two"}]}
        mock.before = refusing(400, lambda request, _: request, "model name is missing")
        with pytest.raises(CheckError, match=r"wants a model's name.*as --model: one, two"):
            check(url)


def test_extra_headers_are_sent_and_never_shown(mock_of, check, monkeypatch):
    monkeypatch.setenv("TOKCONFORM_HEADERS", "x-api-key: a-long-secret-1\r\n\nX-Team: Basic hush\n")
    monkeypatch.setenv("COPY", "a-long-secret-1")
    mock = mock_of("tei")
    mock.before = refusing(401, lambda _, headers: headers["X-Api-Key"] != "a-long-secret-1")
    with listening(mock) as url:
        assert check(url).status == 0
        mock.before = refusing(401)
        with pytest.raises(CheckError, match="refuses the key in TOKCONFORM_HEADERS") as caught:
            check(url)
    assert "X-Team: [key]" in str(caught.value) and "secret" not in str(caught.value)
    assert not {"TOKCONFORM_HEADERS", "COPY"} & environment_without_key().keys()


@pytest.mark.parametrize("line", ["secret", "a b: secret", "X: s\u00e9cret", "X:"])
def test_a_malformed_header_is_refused_unseen(line, check, monkeypatch):
    monkeypatch.setenv("TOKCONFORM_HEADERS", line)
    with pytest.raises(CheckError, match="Header 1 in") as caught:
        check(f"http://127.0.0.1:{free_port()}")
    assert "cret" not in str(caught.value)


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's context. Its certificate is trusted, and serves as the client's too."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    files = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([require("openssl"), *words.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    context.load_verify_locations(certificate)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    return context


def test_a_client_certificate(tls, mock_of, check, tmp_path):
    tls.verify_mode = ssl.CERT_REQUIRED
    files = {"client_cert": tmp_path / "certificate.pem", "client_key": tmp_path / "key.pem"}
    with listening(mock_of("tei"), tls) as url:
        assert check(url, **files).status == 0
        with pytest.raises(CheckError, match="--client-cert"):
            check(url)
        with pytest.raises(CheckError, match="not a PEM certificate with its key"):
            check(url, client_cert=files["client_cert"])


@pytest.mark.parametrize("secure", [False, True])
def test_a_proxy_is_used_when_asked(secure, tls, mock_of, check, monkeypatch):
    monkeypatch.setenv("TOKCONFORM_API_KEY", "for-the-server")
    mock, shown = mock_of("tei"), []
    mock.before = lambda path, request, headers: shown.append(str(headers))
    with listening(mock, secure and tls) as url, proxy_to(url, "Basic pass") as (proxy, seen):
        with pytest.raises(CheckError, match=r"proxy does not pass.*Proxy-Authorization"):
            check(url, proxy=proxy)
        monkeypatch.setenv("TOKCONFORM_HEADERS", "Proxy-Authorization: Basic pass")
        assert check(url, proxy=proxy).status == 0
        with pytest.raises(CheckError, match="the proxy does not answer"):
            check(url, proxy=f"http://127.0.0.1:{free_port()}")
    if secure:  # each sees only its own secret
        assert b"for-the-server" not in seen and "Basic pass" not in "".join(shown)


@pytest.mark.parametrize("api", ["vllm", "tei"])
def test_a_403_on_one_input_is_put_down_to_a_filter(api, mock_of, check):
    mock = mock_of(api)
    mock.before = refusing(403, lambda request, _: "DROP" in json.dumps(request), "Blocked by rule")
    with listening(mock) as url:
        report = check(url)
    (run,) = report.runs
    assert (report.status, run.findings) == (1, [])
    assert run.verdicts[Verdict.PASS] > run.verdicts[Verdict.UNSUPPORTED] > 0
    assert any("Blocked by rule" in note and "content filter" in note for note in run.notes)


def test_a_key_that_expires_blames_no_input(mock_of, check):
    mock = mock_of("vllm")
    mock.before = refusing(403, lambda *_: any("DROP" in str(r) for r in mock.requests))
    with listening(mock) as url, pytest.raises(CheckError, match="forbids even a plain request"):
        check(url)


@pytest.mark.parametrize(
    ("status", "words"),
    [(502, "cannot reach the server"), (503, "not ready"), (504, "behind it timed out")],
)
def test_trouble_at_the_start_gets_its_cause(status, words, mock_of, check):
    mock = mock_of("vllm")
    mock.before = refusing(status)
    with listening(mock) as url, pytest.raises(CheckError, match=words):
        check(url)


@pytest.mark.parametrize(
    ("api", "lacking", "words"),
    [
        ("sglang", FIELDS, "takes no messages"),
        ("sglang", ["add_generation_prompt"], "takes no add_generation_prompt"),
        ("vllm", ["documents"], "takes no documents"),
    ],
)
def test_an_older_version_is_not_blamed_for_what_it_lacks(api, lacking, words, mock_of, check):
    mock = mock_of(api)
    mock.fields = [field for field in mock.fields if field not in lacking]
    with listening(mock) as url:
        report = check(url, ["chat", "added-tokens"])
    assert report.status == 0 and any(words in note for note in report.runs[0].notes)


@pytest.mark.slow
def test_a_version_that_knows_a_field_and_ignores_it_fails(mock_of, check, tmp_path):
    chat = {"messages": [HELLO], "add_generation_prompt": False}
    (corpus := tmp_path / "chats.jsonl").write_text(json.dumps(chat))
    mock, right = mock_of("sglang"), engine()
    mock.render = lambda messages, tools, _, **more: right(messages, tools, True, **more)
    with listening(mock) as url:
        assert check(url, corpus).status == 1


@pytest.mark.parametrize("api", ["llama.cpp", "vllm", "sglang"])
def test_options_are_sent_where_they_are_taken_and_media_never_is(api, mock_of, model):
    plain = {"messages": [HELLO], "add_generation_prompt": True}
    reply = {"role": "assistant", "content": "So"}
    image = {"type": "image_url", "image_url": {"url": "data:,"}}
    chats = [
        plain | {"chat_template_kwargs": {"enable_thinking": False}},
        {
            "messages": [HELLO, reply],
            "add_generation_prompt": False,
            "continue_final_message": True,
        },
        plain | {"documents": [{"title": "a", "text": "b"}]},
        plain | {"messages": [HELLO | {"content": [image]}]},
    ]
    mock, vocabulary = mock_of(api), open_vocabulary(Spec(str(model)))
    with listening(mock) as url, closing(Server(url, ServerOptions(), vocabulary, 10)) as server:
        answers = server.ask(Op.CHAT, list(map(spell, chats)), Patience(10))
    documents = Status.OK if api == "vllm" else Status.UNDEFINED
    assert [a.status for a in answers] == [Status.OK, Status.OK, documents, Status.UNDEFINED]
    assert mock.tokenizer.decode(answers[1].ids).endswith("So")
    sent = json.dumps(mock.requests)
    assert '{"enable_thinking": false}' in sent and "image_url" not in sent


SHOWING = "{% for m in messages %}{{ m.content | tojson }}{{ m.tool_calls | default([]) | tojson }}"
SHOWING += "{% endfor %}{{ tools | tojson }}"
CALL = {"id": "1", "type": "function", "function": {"name": "f", "arguments": {"x": 1}}}
WITH_TOOLS = {
    "messages": [
        HELLO,
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "content": "2", "tool_call_id": "1"},
    ],
    "tools": [{"type": "function", "function": {"name": "f"}}],
    "add_generation_prompt": True,
}


@pytest.mark.parametrize(
    ("content_format", "cause"),
    [("string", "chat-null-content=empty"), ("openai", "chat-parts-but-for-results")],
)
def test_what_vllm_rewrites_is_a_cause_with_advice(content_format, cause, tmp_path):
    folder = write_model(tmp_path / "model", SHOWING)
    mock = MOCKS["vllm"](folder / "tokenizer.json", engine(SHOWING))
    mock.content_format, vocabulary = content_format, open_vocabulary(Spec(str(folder)))
    with listening(mock) as url, closing(Server(url, ServerOptions(), vocabulary, 10)) as server:
        (answer,) = server.ask(Op.CHAT, [spell(WITH_TOOLS)], Patience(10))
    causes = [Choice.parse(c) for c in (cause, "chat-rebuilds-calls", "chat-rebuilds-tools")]
    prompt = render(vocabulary.chat, json.loads(spell(WITH_TOOLS)), dialect_of(causes), str)
    assert mock.tokenizer.decode(answer.ids) == prompt
    assert {c.fault.name for c in causes} <= server.remarks.advice.keys() <= CHAT_FAULTS.keys()


@pytest.mark.slow
def test_a_finding_ends_with_vllms_flag(tmp_path):
    folder = write_model(tmp_path / "model", "{{ messages[0].content }}")
    mock = MOCKS["vllm"](folder / "tokenizer.json", engine("{{ messages[0].content }}"))
    mock.content_format = "openai"
    (corpus := tmp_path / "chats.jsonl").write_text(json.dumps({"messages": [HELLO]}))
    with listening(mock) as url:
        findings = tokconform.check(folder, url=url, level="quick", corpus=corpus).runs[0].findings
    assert findings[0].detail.endswith("--chat-template-content-format string.")


def test_vllm_sanitizes_only_on_mistrals_own_layout(tmp_path):
    folder = write_model(tmp_path / "model")
    (folder / "tekken.json").write_text("{}")
    assert not vllm.uses_mistral_common(open_vocabulary(Spec(str(folder))))
    (folder / "consolidated.safetensors").write_text("")
    assert vllm.uses_mistral_common(open_vocabulary(Spec(str(folder))))
