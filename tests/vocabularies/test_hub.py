"""Fetching from a mock hub on loopback."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urlparse

import pytest
from huggingface_hub import constants, hf_api, hf_hub_download
from huggingface_hub.utils import _http

from support import vocab
from support.folders import chat_model
from support.gguf_samples import gguf_file
from tokconform import CheckError
from tokconform.lint import lint
from tokconform.vocabularies import Spec, hub, open_vocabulary
from tokref import VocabularyError, formats

COMMIT = "c" * 40
WEIGHTS = bytes(3 << 20)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, unquote(urlparse(self.path).path)
        if server.refusals:
            return self.reply(*server.refusals.pop(0))
        if "/org/model" not in path:
            return self.reply(404, {"X-Error-Code": "RepoNotFound"})
        files = server.files
        if "/tree/" in path:
            tree = [
                {"type": "file", "path": n, "size": len(d), "oid": sha1(d)}
                for n, d in files.items()
            ]
            return self.reply(200, {}, json.dumps(tree).encode())
        if path.startswith("/api/"):
            siblings = [{"rfilename": name, "size": len(data)} for name, data in files.items()]
            info = {"id": "org/model", "sha": COMMIT, "siblings": siblings}
            return self.reply(200, {}, json.dumps(info).encode())
        name = path.split("/", 5)[5]
        data = files[name]
        headers = {"X-Repo-Commit": COMMIT, "ETag": f'"{sha1(data)}"'}
        if part := re.fullmatch(r"bytes=0-(\d+)", self.headers.get("Range", "")):
            data = data[: int(part[1]) + 1]
        if self.command == "GET":
            server.sent[name] = server.sent.get(name, 0) + len(data)
        return self.reply(206 if part else 200, headers, data)

    do_HEAD = do_GET

    def reply(self, status, headers, body=b""):
        self.send_response(status)
        for key, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def sha1(data):
    return hashlib.sha1(data).hexdigest()


@pytest.fixture
def mock(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.sent, server.refusals, server.waits = {}, {}, [], []
        url = f"http://127.0.0.1:{server.server_port}"
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        monkeypatch.setattr(_http, "time", SimpleNamespace(sleep=server.waits.append))
        monkeypatch.setenv("TOKCONFORM_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def model(tmp_path):
    return {path.name: path.read_bytes() for path in chat_model(tmp_path / "model").iterdir()}


def fetch(name):
    return hub.fetch(hub.Address.parse(name))


def test_all_that_a_folder_is_read_for_is_fetched_and_no_more(mock, model):
    templates = {"chat_template.jinja": b"a", "additional_chat_templates/tools.jinja": b"b"}
    others = ["model.safetensors", "model.gguf", "onnx/big.model", "tokenization_own.py"]
    mock.files = {**model, **templates, **{name: WEIGHTS + name.encode() for name in others}}
    fetch("org/model")
    assert set(mock.sent) == {*model, *templates}


def test_a_repository_may_hold_only_a_versioned_model_file(mock):
    mock.files = {"tokenizer.model.v3": Path(vocab("mistral-v3")).read_bytes()}
    assert formats.locate(fetch("org/model")).format == "sentencepiece"


def test_a_subfolder_or_a_file_can_be_named(mock, model):
    mock.files = {f"text/{name}": data for name, data in model.items()}
    assert formats.locate(fetch("org/model/text@main")).format == "tokenizer.json"
    assert formats.locate(fetch("org/model/text/vocab.json")).format == "vocab-merges"
    with pytest.raises(CheckError, match=r"holds no vocabulary.*text/tokenizer\.json"):
        fetch("org/model")
    with pytest.raises(CheckError, match="no file or folder 'txt'"):
        fetch("org/model/txt")


def test_only_the_header_of_a_gguf_is_fetched(mock, model, tmp_path, monkeypatch):
    monkeypatch.setattr(hub, "FIRST_RANGE", 1000)
    original = open_vocabulary(Spec(str(tmp_path / "model")))
    gguf = original.files("gguf")[0].read_bytes() + WEIGHTS
    names = ["m-00001-of-00002.gguf", "m-00002-of-00002.gguf", "mmproj.gguf"]
    mock.files = {"config.json": b"{}", **dict.fromkeys(names, gguf)}
    assert open_vocabulary(Spec(str(fetch("org/model")))).tokens == original.tokens
    assert list(mock.sent) == names[:1]
    assert mock.sent[names[0]] < 100_000
    mock.files["other.gguf"] = gguf
    with pytest.raises(CheckError, match=r"several vocabularies.*such as org/model/m-00001"):
        fetch("org/model")
    assert fetch("org/model/other.gguf").is_file()


def test_a_named_file_of_weights_is_refused_before_it_is_fetched(mock, monkeypatch):
    monkeypatch.setattr(hub, "MAX_BYTES", 1 << 20)
    mock.files = {"model.bin": WEIGHTS}
    with pytest.raises(CheckError, match="weights"):
        fetch("org/model/model.bin")
    assert not mock.sent


def test_a_busy_hub_is_asked_again_when_it_says(mock, model):
    mock.files = model
    mock.refusals = [(429, {"Retry-After": 7}), (429, {"RateLimit": '"api";r=0;t=9'}), (503, {})]
    assert (fetch("org/model") / "tokenizer.json").is_file()
    assert mock.waits == [8, 10, 4]  # huggingface_hub adds a second to what is asked


@pytest.mark.parametrize(
    ("refusals", "name", "words"),
    [
        ([(429, {})] * 6, "org/model", r"limits how often it is asked \(429\)"),
        ([(502, {})] * 6, "org/model", r"is failing \(502\)"),
        ([], "org/modle", "Check the spelling"),
    ],
)
def test_a_busy_hub_is_told_from_a_wrong_name(mock, refusals, name, words):
    mock.refusals = list(refusals)
    with pytest.raises(CheckError, match=words):
        fetch(name)
    assert len(mock.waits) == max(len(refusals) - 1, 0)


def test_an_earlier_copy_serves_while_the_hub_fails_or_is_off(mock, model, monkeypatch):
    mock.files = model
    first = fetch("org/model")
    mock.refusals = [(500, {})] * 6
    assert fetch("org/model") == first
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert fetch("org/model") == first


def test_a_cache_that_another_program_filled_in_part_is_no_model(mock, model, monkeypatch):
    mock.files = model
    hf_hub_download("org/model", "tokenizer.json")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(CheckError, match=r"no copy that is known to be whole\. HF_HUB_OFFLINE"):
        fetch("org/model")


def test_a_cache_that_has_lost_a_file_is_no_model_until_it_is_fetched(mock, model, monkeypatch):
    mock.files = model
    (fetch("org/model") / "tokenizer_config.json").unlink()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(CheckError, match="no copy that is known to be whole"):
        fetch("org/model")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    assert (fetch("org/model") / "tokenizer_config.json").is_file()


@pytest.mark.parametrize("offline", [False, True])
def test_a_cached_file_that_is_cut_short_is_refused(offline, mock, model, monkeypatch):
    mock.files = model
    (fetch("org/model") / "merges.txt").write_bytes(model["merges.txt"][:20])
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", offline)
    with pytest.raises(CheckError, match=r"merges\.txt of org/model has 20 bytes in the cache"):
        fetch("org/model")


def test_a_cached_header_that_is_cut_short_is_fetched_again(mock):
    mock.files = {"m.gguf": gguf_file()}
    fetch("org/model").write_bytes(gguf_file()[:100])
    assert fetch("org/model").read_bytes() == gguf_file()


def test_a_mistyped_local_path_is_not_sought_on_the_hub(mock, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    with pytest.raises(CheckError, match="no vocabulary or file"):
        open_vocabulary(Spec("models/own/tokenizer.json"))


def test_a_model_with_no_vocabulary_is_refused_by_its_kind(mock):
    mock.files = {"tokenizer_config.json": b'{"tokenizer_class": "ByT5Tokenizer"}'}
    with pytest.raises(VocabularyError, match="org/model holds ByT5's tokenizer"):
        open_vocabulary(Spec("org/model"))


def test_lint_fetches_only_the_header_of_the_weights_and_only_once(mock, model):
    header = json.dumps({"wte.weight": {"shape": [299, 8]}}).encode()
    weights = len(header).to_bytes(8, "little") + header + WEIGHTS
    mock.files = {f"text/{n}": data for n, data in {**model, "model.safetensors": weights}.items()}
    for _ in range(2):
        report = lint(open_vocabulary(Spec("org/model/text")))
        assert report.problems[0].kind == "embedding-too-small"
        assert mock.sent["text/model.safetensors"] < 2 * len(header)
