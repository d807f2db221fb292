"""The server's key reaches no child process, and no spelling of it reaches a message."""

import base64
import html
import json
import os
import sys
from contextlib import closing
from urllib.parse import quote, quote_plus

import pytest

from tokconform.core.operations import Op
from tokconform.system.secret import KEY_VARIABLE, without_key
from tokconform.targets import Patience
from tokconform.targets.http.client import QUOTED_CHARACTERS, Reply
from tokconform.targets.process import Process

SPELLINGS = {
    "plain": str,
    "json": lambda key: json.dumps(key)[1:-1].replace("/", "\\/").replace("=", "\\u003d"),
    "json-in-json": lambda key: json.dumps(json.dumps(key)[1:-1].replace("=", "\\u003D"))[1:-1],
    "all-escaped": lambda key: "".join(f"\\u{ord(char):04x}" for char in key),
    "python-bytes": lambda key: "".join(f"\\x{ord(char):02x}" for char in key),
    "url": lambda key: quote(key, safe=""),
    "url-twice": lambda key: quote(quote(key, safe=""), safe=""),
    "form": quote_plus,
    "html": lambda key: html.escape(key).replace("=", "&#61;").replace("/", "&#x2F;"),
    "upper-case": str.upper,
}
KEYS = ["c2VjcmV0/a+V5IQ==", "k=1", 'a"b\\c&d e/f=g<h']


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_no_spelling_of_the_key_is_shown(spelling, key, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, key)
    assert without_key(f"İ %41 bad: {SPELLINGS[spelling](key)}!") == "İ %41 bad: [key]!"


@pytest.mark.parametrize("before", ["", "a", "Bearer k"])
def test_the_key_is_masked_inside_hex_and_base64(before, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEYS[0])
    data = (before + KEYS[0]).encode()
    assert without_key(data.hex()) == before.encode().hex() + "[key]"
    head, mask, tail = without_key(base64.b64encode(data).decode()).partition("[key]")
    assert mask and len(head) <= 4 * (len(before) // 3 + 1) and len(tail) <= 4


def test_a_part_of_the_key_is_masked_too(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEYS[0])
    assert without_key(f"{KEYS[0][:12]}...") == "[key]..."
    at_the_cut = "x" * (QUOTED_CHARACTERS - 5) + KEYS[0]
    assert str(Reply(500, at_the_cut.encode())).endswith("x[key]")


def test_a_port_neither_inherits_the_key_nor_can_print_it(monkeypatch):
    key = KEYS[0]
    copies = {KEY_VARIABLE: key, "OTHER_KEY": key, "HEADER": f"Bearer {key}"}
    for name, value in (copies | {"LINK": f"/?key={key}", "EMPTY": ""}).items():
        monkeypatch.setenv(name, value)
    names = [*copies, "LINK", "EMPTY"]
    script = (
        f"import os, sys; seen = {{n: os.environ[n] for n in {names} if n in os.environ}};"
        "print(seen, file=sys.stderr); print('ready 1 encode'); input(); print('1 error', seen)"
    )
    with closing(Process([sys.executable, "-S", "-u", "-c", script], 10, "port")) as port:
        (answer,) = port.ask(Op.ENCODE, [b"a"], Patience(10))
    assert answer.message == port.log == "{'LINK': '/?key=[key]', 'EMPTY': ''}"
    assert os.environ[KEY_VARIABLE] == key
