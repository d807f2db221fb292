"""A finding's command, copied from the page into a shell, shows it again.

The commands for a long input, for slowness and for state are run in tests/cli, and those for a
server, a conversation and another authority beside the tests of each.
"""

import json
import re
import shlex
import subprocess
import sys
from html import unescape

import pytest
from tiktoken_ext.openai_public import r50k_pat_str

from support import byte_vocabulary, derived_models, patchy, serving
from support import tokconform as command

pytestmark = pytest.mark.slow

# A port of any rank file, with the one mistake that it is given.
PORT = r"""
import base64, resource, signal, sys, tiktoken
mistake, path, pattern = sys.argv[1:]
ranks = {base64.b64decode(token): int(id) for token, id in map(str.split, open(path))}
spellings = {id: token for token, id in ranks.items()}
encoding = tiktoken.Encoding("mine", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
if mistake == "dies on a probe" and len(ranks) > 256:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.raise_signal(signal.SIGSEGV)

def encode(text):
    text = text.replace(b"'", b"") if mistake == "drops ' \"$HOME\"" else text
    ids = encoding.encode_ordinary(text.decode())
    return [id % 65536 for id in ids] if mistake == "has 16-bit IDs" else ids

def decode(ids):
    text = b"".join(spellings.get(int(id), b"") for id in ids)
    return [(text.replace(b"\0", b"") if mistake == "decodes no NUL" else text).hex()]

print("ready 1 encode decode", flush=True)
for line in sys.stdin:
    number, op, _, *payload = line.split()
    answer = decode(payload) if op == "decode" else encode(bytes.fromhex("".join(payload)))
    print(number, "ok", *answer, flush=True)
"""
OBJECT = "def encode(text):\n    return list(text.replace('\\r\\n', '\\n').encode())\n"


def port(mistake):
    words = shlex.join([sys.executable, "my port.py", mistake])
    return ["--port", f"{words} {{tiktoken}} {shlex.quote(r50k_pat_str)}"]


@pytest.mark.parametrize(
    ("target", "corpus", "kind"),
    [
        (port('drops \' "$HOME"'), "adversarial", "explain bytes.tiktoken --hex"),
        (port("decodes no NUL"), "decoding", "explain bytes.tiktoken --ids"),
        (port("has 16-bit IDs"), "probes", "explain bytes.tiktoken/probe:"),
        (port("dies on a probe"), "probes", "--corpus probes"),
        (["--python", "mine:encode"], "adversarial", "--python mine:encode"),
        (
            ["--port", patchy(), "--against-port", patchy(drops="'")],
            "adversarial",
            "--against-port",
        ),
    ],
    ids=["text", "IDs", "probe", "loading", "Python", "two ports"],
)
def test_the_command_on_the_page_shows_the_finding(tmp_path, target, corpus, kind):
    (tmp_path / "my port.py").write_text(PORT)
    (tmp_path / "mine.py").write_text(OBJECT)
    vocabulary = [byte_vocabulary(tmp_path).name, "--pattern=gpt2"]
    assert_reproduces(tmp_path, [*vocabulary, f"--corpus={corpus}", *target], kind)


def test_so_does_the_command_for_a_pair(tmp_path):
    bert = derived_models.small("bert").name
    target = ["--port", serving(bert, "--fault=type-ids-all-zero")]
    assert_reproduces(tmp_path, [bert, "--corpus=text-pairs", *target], "--second-hex")


def assert_reproduces(tmp_path, arguments, kind):
    command("check", *arguments, "--level=quick", "--jobs=1", "--out=a b", cwd=tmp_path)
    before = (tmp_path / "a b/report.json").read_text()
    page = (tmp_path / "a b/report.html").read_text()
    copied = unescape(re.search(r"<dt>reproduce</dt>.*?<pre>(.*?)</pre>", page)[1])
    assert kind in copied
    assert any(
        finding["reproduce"] == shlex.split(copied)
        for run in json.loads(before)["runs"]
        for finding in run["findings"]
    )
    installed = f'tokconform() {{ {shlex.quote(sys.executable)} -m tokconform "$@"; }}'
    again = subprocess.run(
        ["sh", "-c", f"{installed}; {copied}"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (again.returncode, "Traceback" in again.stderr) == (1, False), again.stderr
    assert (tmp_path / "a b/report.json").read_text() == before
