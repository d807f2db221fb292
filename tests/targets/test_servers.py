"""Servers, against mocks that these tests start on loopback."""

import asyncio
import json
import socket
import ssl
import subprocess
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, contextmanager
from email.utils import formatdate
from itertools import chain, count, repeat

import pytest

import tokconform
from support import require
from support import tokconform as command
from support.chat_model import engine, write_model
from support.servers.llama import free_port
from support.servers.mocks import MOCKS, Drop, Http, Raw, listening
from tokconform.core.model import CheckError, Gap, Status, Verdict
from tokconform.core.operations import Op, spell_ids
from tokconform.diagnose.state import sharing
from tokconform.targets import Patience
from tokconform.targets.http import client
from tokconform.targets.http.address import ServerOptions
from tokconform.targets.http.server import Server
from tokconform.vocabularies import Spec, open_vocabulary

KEY = "sk-a/secret+key"
TEXTS = [f"text {n}".encode() for n in range(100)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def mock_of(model):
    return lambda api: MOCKS[api](model / "tokenizer.json", engine())


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Sixty short texts, of which every tenth holds NUL."""
    path = tmp_path_factory.mktemp("corpus") / "texts.jsonl"
    texts = (f"text {n}" + "\0" * (n % 10 == 9) for n in range(60))
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path


def dropping_nul(mock):
    mock.encode = lambda text, wrap, encode=mock.encode: encode(text.replace("\0", ""), wrap)
    return mock


@pytest.fixture
def check(model, corpus):
    def run(mock, api, corpus=corpus, **options):
        with listening(mock) as url:
            return tokconform.check(
                model, url=url, api=api, level="quick", corpus=corpus, **options
            )

    return run


@contextmanager
def connected(mock, api, model):
    vocabulary = open_vocabulary(Spec(str(model)))
    with listening(mock) as url, closing(Server(url, ServerOptions(api), vocabulary, 10)) as server:
        yield server


@pytest.fixture
def ask(model):
    def run(mock, api, inputs, seconds=10):
        with connected(mock, api, model) as server:
            return server.ask(Op.ENCODE_SPECIAL, inputs, Patience(seconds))

    return run


def on(text, act):
    """A hook that acts on each request that holds this text."""
    return lambda path, request, headers: act() if json.dumps(text) in json.dumps(request) else None


def raising(error):
    def act(*_):
        raise error

    return act


@pytest.mark.parametrize("api", MOCKS)
def test_a_right_server_has_no_finding_and_no_gap(api, mock_of, check):
    mock = mock_of(api)
    mock.content_format = None
    report = check(mock, api, ["added-tokens", "decoding", "chat", "skip-special"])
    (run,) = report.runs
    assert (report.status, run.findings, run.left_out) == (0, [], {})
    assert not run.verdicts[Verdict.UNSUPPORTED]
    assert {Op.ENCODE_SPECIAL, Op.ENCODE_WRAPPED, Op.DECODE_TEXT} <= set(run.operations)
    assert (Op.ENCODE in run.operations) == (api == "llama.cpp")
    assert (Op.DECODE_PLAIN in run.operations) == (api in ("sglang", "tei"))
    assert ("chat" in run.corpora) == (api != "tei")
    assert len(mock.sockets) <= client.AT_ONCE
    if api in ("sglang", "tei"):
        assert len(mock.requests) < run.cases / 4


def test_teis_offsets_are_checked(mock_of, check):
    (run,) = check(mock_of("tei"), "tei", "offsets").runs
    assert not run.findings and run.corpora["offsets"][Verdict.PASS] > 50

    def in_characters(text, wrap):
        found = mock.tokenizer.encode(text, add_special_tokens=wrap)
        rows = zip(found.ids, found.offsets, strict=True)
        return [{"id": n, "start": start, "stop": stop} for n, (start, stop) in rows]

    mock = mock_of("tei")
    mock.tokens = in_characters
    (finding,) = check(mock, "tei", "offsets").runs[0].findings
    assert (finding.op, finding.causes) == (Op.ENCODE_OFFSETS, ["offsets-unit=chars"])


def test_a_token_with_no_span_fails(mock_of, check):
    mock = mock_of("tei")
    mock.tokens = lambda text, wrap, tokens=mock.tokens: [
        token | {"start": None, "stop": None} for token in tokens(text, wrap)
    ]
    report = check(mock, "tei", "offsets")
    assert report.status == 1 and not report.runs[0].corpora["offsets"].get(Verdict.PASS)
    assert [(f.op, f.verdict) for f in report.runs[0].findings] == [(Op.ENCODE_OFFSETS, "error")]


def test_llama_cpp_is_not_blamed_for_the_dummy_prefix_that_it_keeps(tmp_path):
    from tokenizers import SentencePieceBPETokenizer

    tokenizer = SentencePieceBPETokenizer()
    tokenizer.train_from_iterator(["Hello there a b c"], show_progress=False)
    tokenizer.save(str(path := tmp_path / "tokenizer.json"))
    ids = tokenizer.encode("Hello there").ids
    mock = MOCKS["llama.cpp"](path)
    assert mock.post_detokenize({"tokens": ids}) == {"content": " Hello there"}
    with connected(mock, "llama.cpp", path) as server:
        assert server.ask(Op.DECODE_TEXT, [spell_ids(ids)], Patience(10))[0].data == b"Hello there"


@pytest.mark.slow
def test_a_servers_bug_is_named_and_its_command_reproduces_it(model, corpus, mock_of, tmp_path):
    with listening(dropping_nul(mock_of("sglang"))) as url:
        (finding,) = tokconform.check(model, url=url, api="SGLang", corpus=corpus).runs[0].findings
        assert (finding.causes[0], finding.input.raw) == ("nul-dropped", b"\0")
        assert command(*finding.reproduce[1:], cwd=tmp_path).returncode == 1


@pytest.mark.parametrize(("real", "given"), [(a, b) for a in MOCKS for b in MOCKS if a != b])
def test_a_wrong_api_is_refused_and_the_right_one_is_named(real, given, mock_of, check):
    with pytest.raises(CheckError, match=f"does not speak the {given} API.*give --api {real}"):
        check(mock_of(real), given)


@pytest.mark.slow
def test_an_unreachable_server_is_status_2(model, tmp_path):
    url = f"http://127.0.0.1:{free_port()}"
    done = command("check", model, "--url", url, "--api", "tei", cwd=tmp_path)
    assert done.returncode == 2
    assert "cannot be reached" in done.stderr and "refused" in done.stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"url": "localhost:8080", "api": "tei"}, "a whole address"),
        ({"url": "http://127.0.0.1:port", "api": "tei"}, "a whole address"),
        ({"url": "http://me:secret@127.0.0.1:1", "api": "tei"}, "no password"),
        ({"url": "http://127.0.0.1:1/?key=secret", "api": "tei"}, "no password"),
        ({"url": "http://127.0.0.1:1", "proxy": "http://me:secret@127.0.0.1:1"}, "Proxy-Auth"),
        ({"url": "http://127.0.0.1:1", "client_cert": "a.pem"}, "https://"),
        ({"url": "https://127.0.0.1:1", "client_key": "a.pem"}, "Add --client-cert"),
        ({"url": "https://127.0.0.1:1", "client_cert": "absent.pem"}, "absent.pem cannot be read"),
        ({"model": "a"}, "--model needs the server's address"),
        ({"url": "http://127.0.0.1:1", "api": "ollama"}, "llama.cpp, sglang, vllm, tei"),
        ({"api": "tei"}, "add --url"),
    ],
)
def test_bad_options_are_refused_before_any_request(options, words, model):
    with pytest.raises(CheckError, match=words) as caught:
        tokconform.check(model, **options)
    assert "secret" not in str(caught.value)


def test_a_route_that_is_missing_is_not_offered(mock_of, check):
    mock = mock_of("llama.cpp")
    mock.post_detokenize = None
    report = check(mock, "llama.cpp")
    assert report.status == 0 and "decode_text" in report.runs[0].unchecked


@pytest.mark.slow
def test_the_key_is_sent_and_never_shown(model, corpus, mock_of, tmp_path):
    def guard(path, request, headers):
        if headers["Authorization"] != f"Bearer {KEY}":
            raise Http(401, {"error": f"bad key: {headers['Authorization']}"})
        if "text 17" in json.dumps(request):
            raise Http(500, json.dumps({"error": f"failed for {KEY}"}).replace("/", "\\/") + KEY)

    mock = mock_of("vllm")
    mock.before = guard
    with listening(mock) as url:
        words = ["check", model, "--url", url, "--api", "vllm", "--corpus", corpus]
        right = command(*words, "--level", "quick", cwd=tmp_path, env={"TOKCONFORM_API_KEY": KEY})
        written = "".join(p.read_text() for p in (tmp_path / "tokconform-report").iterdir())
    assert right.returncode == 1 and "failed for [key]" in written
    assert "secret" not in right.stdout + right.stderr + written


@pytest.mark.parametrize(
    ("key", "words"),
    [("", "wants a key"), ("old-secret", "refuses the key"), ("a\nsecret", "no HTTP header")],
)
def test_a_missing_or_wrong_key_is_said_so(key, words, mock_of, check, monkeypatch):
    monkeypatch.setenv("TOKCONFORM_API_KEY", key)
    mock = mock_of("tei")
    mock.before = lambda path, request, headers: raising(Http(401, str(headers)))()
    with pytest.raises(CheckError, match=words) as caught:
        check(mock, "tei")
    assert "secret" not in str(caught.value)


def test_requests_go_to_no_other_address(mock_of, check, monkeypatch):
    mock, elsewhere = mock_of("vllm"), mock_of("vllm")
    with listening(elsewhere) as other:
        monkeypatch.setenv("http_proxy", other)
        monkeypatch.setenv("no_proxy", "")
        mock.before = raising(Http(307, Location=f"{other}/tokenize"))
        with pytest.raises(CheckError, match=f"redirects to {other}"):
            check(mock, "vllm")
    assert (len(mock.requests), elsewhere.sockets) == (1, [])


@pytest.mark.parametrize(("status", "header"), [(429, "1"), (503, "date"), (429, None)])
def test_a_server_that_asks_for_a_pause_gets_one(status, header, mock_of, ask):
    times = []

    def busy_once():
        times.append(time.monotonic())
        if len(times) == 1:
            when = formatdate(time.time() + 2, usegmt=True) if header == "date" else header
            raise Http(status, **({"Retry_After": when} if when else {}))

    mock = mock_of("vllm")
    mock.before = on("text 7", busy_once)
    assert all(answer.ok for answer in ask(mock, "vllm", TEXTS))
    assert times[1] - times[0] >= (0.9 if header else client.FIRST_PAUSE)


@pytest.mark.parametrize(
    "pause",
    [3600, "9" * 5000, "Mon, 01 Jan 99999 00:00:00 GMT", f"Mon, 01 Jan {'9' * 30} 00:00:00 GMT"],
    ids=["an-hour", "5000-digits", "year-99999", "year-of-30-digits"],
)
def test_a_pause_that_is_too_long_ends_the_check(pause, mock_of, check):
    mock = mock_of("tei")
    mock.before = raising(Http(429, Retry_After=pause))
    with pytest.raises(CheckError, match="asks for a wait"):
        check(mock, "tei")


def test_a_size_limit_is_declined_and_the_rest_of_its_batch_is_answered(mock_of, ask):
    mock = mock_of("tei")
    mock.most_characters = 50
    answers = ask(mock, "tei", [*TEXTS[:5], b"a" * 51, b"", *TEXTS[:5]])
    odd = [Status.UNSUPPORTED, Status.UNDEFINED]
    assert [answer.status for answer in answers] == [*[Status.OK] * 5, *odd, *[Status.OK] * 5]


@pytest.mark.parametrize(
    ("status", "words", "expected"),
    [
        (400, "This model's maximum context length is 8192 tokens.", Status.UNSUPPORTED),
        (413, "<html>nginx</html>", Status.UNSUPPORTED),
        (400, "invalid character", Status.ERROR),
        (500, "token too long", Status.ERROR),
        (200, "<html>", Status.ERROR),
    ],
)
def test_only_a_stated_limit_is_no_bug(status, words, expected, mock_of, ask):
    mock = mock_of("vllm")
    mock.before = on("text 1", raising(Http(status, words)))
    assert [a.status for a in ask(mock, "vllm", TEXTS[:3])] == [Status.OK, expected, Status.OK]


def test_a_limit_on_batches_is_learned(mock_of, ask):
    mock = mock_of("tei")
    mock.most_in_batch = 5
    assert all(answer.ok for answer in ask(mock, "tei", TEXTS))


@pytest.mark.parametrize("api", ["vllm", "sglang"])
def test_only_the_input_that_breaks_the_connection_is_blamed(api, mock_of, ask):
    mock = mock_of(api)
    mock.before = on("text 40", raising(Drop()))
    failed = {n: a.status for n, a in enumerate(ask(mock, api, TEXTS)) if not a.ok}
    assert failed == {40: Status.CRASH}


OK = b"HTTP/1.1 200 OK\r\n"
PASSING = {
    "closed": Drop(),
    "408": Http(408),
    "500": Http(500, "Internal Server Error"),
    "502": Http(502),
    "shorter-than-stated": Raw([OK + b'Content-Length: 99\r\n\r\n{"tokens": [1,']),
    "cut-with-no-length": Raw([OK + b'Connection: close\r\n\r\n{"tokens": [1,']),
    "cut-in-a-chunk": Raw([OK + b'Transfer-Encoding: chunked\r\n\r\nff\r\n{"tokens": [1,']),
    "not-http": Raw([b"hello\r\n\r\n"]),
}


def at_requests(mock, trouble, numbers):
    """The mock has this trouble with the requests of these numbers, counted from 0."""
    counter = count()
    mock.before = lambda *_: raising(trouble)() if next(counter) in numbers else None
    return mock


@pytest.mark.parametrize("trouble", PASSING)
@pytest.mark.parametrize(("api", "number"), [("vllm", 0), ("vllm", 1), ("vllm", 20), ("tei", 3)])
def test_a_passing_error_blames_no_input(api, number, trouble, mock_of, ask):
    mock = at_requests(mock_of(api), PASSING[trouble], [number])
    assert all(answer.ok for answer in ask(mock, api, TEXTS[:40]))
    assert len(mock.requests) > number + 1


@pytest.mark.parametrize("trouble", ["closed", "500"])
def test_a_passing_error_is_noted_and_is_no_finding(trouble, mock_of, check):
    report = check(at_requests(mock_of("vllm"), PASSING[trouble], [50]), "vllm")
    assert report.status == 0 and any("sent again" in note for note in report.runs[0].notes)


@pytest.mark.parametrize(("status", "blamed"), [(408, False), (500, True)])
def test_errors_that_keep_coming_are_the_servers_own_but_for_408(status, blamed, mock_of, ask):
    mock, met = mock_of("vllm"), set()

    def at_first(path, request, headers):
        text = request.get("prompt", "")
        if text.endswith("7") and text not in met:
            met.add(text)
            raise Http(status)

    mock.before = at_first
    assert any(not answer.ok for answer in ask(mock, "vllm", TEXTS)) == blamed


@pytest.mark.parametrize(
    "body",
    [
        '{"count": 1, "tokens": [1], "more": ' + "[" * 100_000 + "]" * 100_000 + "}",
        '{"count": 1, "tokens": [' + "9" * 4000 + "]}",
        '{"count": 1, "tokens": [' + "9" * 5000 + "]}",
    ],
    ids=["nested", "4000-digits", "5000-digits"],
)
def test_a_reply_past_the_limits_of_json_is_an_error(body, mock_of, ask):
    mock = mock_of("vllm")
    mock.before = on("text 1", raising(Http(200, body)))
    assert [a.status for a in ask(mock, "vllm", TEXTS[:2])] == [Status.OK, Status.ERROR]
    mock.before = raising(Http(200, body))
    with pytest.raises(CheckError, match="does not speak"):
        ask(mock, "vllm", TEXTS[:2])


@pytest.mark.parametrize("start", [OK + b"X-Slow: ", OK + b"\r\n"], ids=["headers", "body"])
def test_a_reply_that_trickles_is_given_up_at_the_timeout(start, mock_of, ask):
    finished = threading.Event()

    def trickle():
        yield start
        for _ in range(600):
            time.sleep(0.05)
            yield b"a"
        finished.set()

    mock = mock_of("vllm")
    mock.before = on("text 0", raising(Raw(trickle())))
    (answer,) = ask(mock, "vllm", TEXTS[:1], seconds=0.3)
    assert answer.status is Status.TIMEOUT and not finished.is_set()


def test_a_reply_with_no_end_is_given_up_at_its_size(mock_of, ask):
    mock = mock_of("vllm")
    mock.before = on("text 0", raising(Raw(chain([OK + b"\r\n"], repeat(b" " * 65536)))))
    assert "had not ended" in ask(mock, "vllm", TEXTS[:1])[0].message


def test_a_caller_may_be_inside_an_event_loop(mock_of, ask):
    async def caller():
        return ask(mock_of("vllm"), "vllm", TEXTS[:1])

    assert asyncio.run(caller())[0].ok


@pytest.mark.parametrize("op", [Op.ENCODE_SPECIAL, Op.DECODE_TEXT])
def test_a_result_that_holds_the_key_is_not_shown(op, mock_of, model, monkeypatch):
    monkeypatch.setenv("TOKCONFORM_API_KEY", KEY)
    mock = mock_of("vllm")
    ids = mock.encode(KEY, False)
    inputs = [b"5", KEY.encode() if op.takes_text else spell_ids(ids)]
    with connected(mock, "vllm", model) as server:
        mock.after = lambda *_: {"count": 1, "tokens": ids, "prompt": KEY}
        leaked, asked_for = server.ask(op, inputs, Patience(10))
    assert "holds the key" in leaked.message and asked_for.ok


def test_a_connection_that_the_server_closed_while_idle_is_not_used(mock_of, model):
    mock = mock_of("vllm")
    with connected(mock, "vllm", model) as server:
        server.ask(Op.ENCODE_SPECIAL, TEXTS[:20], Patience(10))
        for connection in mock.sockets:
            connection.shutdown(socket.SHUT_RDWR)
        answers = server.ask(Op.ENCODE_SPECIAL, TEXTS[:20], Patience(10))
    assert all(answer.ok for answer in answers) and not server.passing_stalls


def test_only_the_input_that_hangs_is_blamed(mock_of, ask):
    mock, over = mock_of("vllm"), threading.Event()
    mock.before = on("text 3", lambda: over.wait(60))
    answers = ask(mock, "vllm", TEXTS[:8], seconds=1)
    over.set()
    assert {n: a.status for n, a in enumerate(answers) if not a.ok} == {3: Status.TIMEOUT}


def test_closing_does_not_wait_for_a_request_that_hangs(mock_of, model):
    mock, arrived, over = mock_of("vllm"), threading.Event(), threading.Event()
    mock.before = on("text 3", lambda: (arrived.set(), over.wait(600)))
    with connected(mock, "vllm", model) as server, ThreadPoolExecutor() as thread:
        waiting = thread.submit(server.ask, Op.ENCODE_SPECIAL, [b"text 3"], Patience(600))
        arrived.wait(60)
        server.close()
        try:
            with pytest.raises(CancelledError):
                waiting.result(60)
        finally:
            over.set()


def test_a_certificate_is_verified(mock_of, model, corpus, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    files = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([require("openssl"), *words.split(), *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with listening(mock_of("tei"), tls) as url:
        with pytest.raises(CheckError, match=r"not trusted.*SSL_CERT_FILE"):
            tokconform.check(model, url=url, api="tei", corpus=corpus)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert tokconform.check(model, url=url, api="tei", corpus=corpus).status == 0


def test_https_to_a_plain_server_is_said_so(mock_of, model):
    with listening(mock_of("tei")) as url, pytest.raises(CheckError, match="may not speak HTTPS"):
        tokconform.check(model, url=url.replace("http", "https"), api="tei")


def test_a_server_that_goes_away_is_status_2_and_blames_no_input(mock_of, check):
    mock = mock_of("vllm")
    mock.before = lambda *_: raising(Drop())() if len(mock.requests) > 30 else None
    report = check(mock, "vllm", timeout=1)
    (run,) = report.runs
    assert (report.status, run.findings) == (2, [])
    (gap,) = run.gaps
    assert gap.reason == Gap.SERVER_GONE and "asked about" in gap.detail


def test_requests_overlap_but_only_a_few_do(mock_of, ask):
    mock = mock_of("vllm")
    mock.before = lambda *_: time.sleep(0.02)
    ask(mock, "vllm", TEXTS[:40])
    assert 1 < mock.most_in_flight <= client.AT_ONCE


def racing(mock):
    """Requests that overlap write their texts to one variable before they read it."""
    encode = mock.encode

    def shared(text, wrap):
        mock.text = text
        time.sleep(0.002)
        return encode(mock.text, wrap)

    mock.encode = shared
    return mock


def test_answers_that_are_wrong_only_under_concurrency_are_named_so(mock_of, check):
    report = check(racing(mock_of("vllm")), "vllm")
    (finding,) = report.runs[0].findings
    assert (report.status, finding.key) == (1, "concurrency")
    assert finding.count == report.runs[0].verdicts[Verdict.WRONG]


@pytest.mark.slow
@pytest.mark.parametrize("always", [False, True], ids=["by-chance", "on-all-its-inputs"])
def test_a_race_does_not_hide_an_ordinary_bug(mock_of, check, always):
    mock = racing(dropping_nul(mock_of("vllm")))
    if always:
        encode, unmet = mock.encode, {f"text {n}\0" for n in range(9, 60, 10)}

        def spoiled_at_first(text, wrap):
            first = text in unmet
            unmet.discard(text)
            return encode("other" if first else text, wrap)

        mock.encode = spoiled_at_first
    findings = check(mock, "vllm").runs[0].findings
    assert {(f.key == "concurrency", bool(f.causes)) for f in findings} == {
        (True, False),
        (False, True),
    }


def test_a_wrong_answer_that_does_not_come_again_is_not_called_a_race(mock_of, check, monkeypatch):
    monkeypatch.setattr(sharing, "MOST_INPUTS", 200)
    mock, numbers = mock_of("vllm"), count()
    mock.encode = lambda text, wrap, encode=mock.encode: (
        [5] if next(numbers) == 50 else encode(text, wrap)
    )
    report = check(mock, "vllm")
    assert (report.status, [f.key for f in report.runs[0].findings]) == (1, ["intermittent"])


def test_answers_that_are_wrong_only_in_a_batch_are_named_so(mock_of, check):
    def padded(path, request, reply):
        rows = reply.get("tokens")
        if path == "/tokenize" and "prompt" in request:
            reply["tokens"] = [row + [1] * (max(map(len, rows)) - len(row)) for row in rows]
        return reply

    mock = mock_of("sglang")
    mock.after = padded
    assert [finding.key for finding in check(mock, "sglang").runs[0].findings] == ["batching"]


@pytest.mark.slow
def test_state_from_earlier_requests_is_not_taken_for_a_race(mock_of, check):
    mock = mock_of("vllm")
    mock.encode = lambda text, wrap, encode=mock.encode: (
        encode(text, wrap) if len(mock.requests) % 7 else [5]
    )
    keys = [finding.key for finding in check(mock, "vllm").runs[0].findings]
    assert keys and "concurrency" not in keys
