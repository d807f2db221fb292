"""Two published Jinja engines. Each finding is confirmed by a call that bypasses the adapter."""

import json
import shlex
import subprocess
import sys

import minijinja
import pytest

import tokconform
from support import ROOT, missing, require
from support.chat_model import engine, write_model

pytestmark = pytest.mark.slow

PUBLISHED = ROOT / "impl/published"
# By cause: a template, the JSON of its variable x, and what the engine renders.
HUGGINGFACE_JINJA = {
    "chat-trim-set=javascript": ("{{ x | trim }}", r'"\u0085a\ufeff"', "\x85a"),
    "tojson-floats=javascript": ("{{ x | tojson }}", "1e-07", "1e-7"),
    "chat-printed-floats=javascript": ("{{ x }}", "1e-05", "0.00001"),
    "chat-integer-keys-first": ("{{ x | tojson }}", '{"b": 0, "2": 0}', '{"2": 0, "b": 0}'),
    "chat-whole-floats-as-integers": ("{{ 'a' if x is integer else 'b' }}", "1.0", "a"),
    "chat-prints-json": ("{{ x }}", '["a"]', '["a"]'),
    "chat-lower-case-booleans": ("{{ x }}", "true", "true"),
    "chat-none-printed-as=nothing": ("{{ x }}", "null", ""),
}
MINIJINJA = {
    "chat-trim-set=unicode": ("{{ x | trim }}", r'"\u001ca "', "\x1ca"),
    "tojson-escapes-html": ("{{ x | tojson }}", '"<"', r'"\u003c"'),
    "tojson-floats=rust": ("{{ x | tojson }}", "1e-07", "1e-7"),
    "chat-printed-floats=no-exponent": ("{{ x }}", "1e-07", "0.0000001"),
}
# By a word of the error's message: a template that minijinja fails on.
MINIJINJA_LACKS = {
    "generation": "{% generation %}{% endgeneration %}",
    "ensure_ascii": "{{ 1 | tojson(ensure_ascii=False) }}",
    "separators": "{{ 1 | tojson(separators=(',', ':')) }}",
}


def findings(tmp_path, *words):
    port = shlex.join(map(str, words)) + " {chat_template} {folder}"
    report = tokconform.check(
        write_model(tmp_path), port=port, level="quick", corpus=["chat", "probes"]
    )
    return [finding for run in report.runs for finding in run.findings]


def confirm(table, found, render):
    assert {cause for finding in found for cause in finding.causes} == set(table)
    for template, x, text in table.values():
        right = engine(template, {"x": json.loads(x)})([])
        assert render(template, x) == text != right


def test_huggingface_jinja(tmp_path):
    node = require("node")
    if not (PUBLISHED / "npm/node_modules/@huggingface/jinja").is_dir():
        missing("@huggingface/jinja (impl/published/install npm)")

    def render(template, x):
        script = (
            "import { Template } from '@huggingface/jinja';"
            f"process.stdout.write(new Template({json.dumps(template)}).render({{ x: {x} }}));"
        )
        command = [node, "--input-type=module", "--eval", script]
        return subprocess.check_output(
            command, cwd=PUBLISHED / "npm", stderr=subprocess.PIPE
        ).decode()

    found = findings(tmp_path, node, PUBLISHED / "npm/huggingface-jinja.js")
    confirm(HUGGINGFACE_JINJA, found, render)
    (unnamed,) = (finding for finding in found if not finding.causes)
    loop = "{% for item in absent %}{% endfor %}"
    assert engine(loop)([]) == ""
    with pytest.raises(subprocess.CalledProcessError) as caught:
        render(loop, "0")
    assert unnamed.message in caught.value.stderr.decode()


def test_minijinja(tmp_path):
    found = findings(tmp_path, sys.executable, PUBLISHED / "pypi/minijinja_adapter.py")
    confirm(MINIJINJA, found, lambda template, x: minijinja.render_str(template, x=json.loads(x)))
    messages = [finding.message for finding in found if not finding.causes]
    # The two arguments of tojson fail alike on one probe, and so share a finding.
    shown = sorted(word for word in MINIJINJA_LACKS for message in messages if word in message)
    assert len(messages) == 2
    assert shown in (["ensure_ascii", "generation"], ["generation", "separators"])
    for word, template in MINIJINJA_LACKS.items():
        with pytest.raises(minijinja.TemplateError, match=word):
            minijinja.render_str(template)
