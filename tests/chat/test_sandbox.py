"""Templates are rendered as transformers renders them, and within limits."""

import json
import re
import tomllib
from datetime import date, timedelta

import pytest

from support import ROOT, vocab
from support.chat_branches import chat_cases
from support.chat_model import TEMPLATE, TOKENS, Transformers, write_model
from tokconform.cases.recipe import Context
from tokconform.chat.conversation import parse, spell
from tokconform.chat.dialect import Dialect
from tokconform.chat.messages import ChatFormat, Outcome
from tokconform.core.model import Answer, CheckError, Level, Status
from tokconform.core.operations import Op
from tokconform.expected import source_for
from tokconform.targets.sandbox import Sandbox
from tokconform.vocabularies import Spec, chat_probes, open_vocabulary

HELLO = spell({"messages": [{"role": "user", "content": "Hi"}], "add_generation_prompt": True})


def conversations(vocabulary):
    context = Context(
        vocabulary, Level.QUICK, lambda text: [], render=Sandbox(vocabulary.chat).text
    )
    return [case.data for case in chat_cases(context)]


def saying(content):
    return HELLO.replace(b"Hi", content.encode())


def switch(**branches):
    """One template that does each of these for the content of that name."""
    tests = (
        f"{{% if messages[0].content == '{n}' %}}{t}{{% endif %}}" for n, t in branches.items()
    )
    return "".join(tests)


@pytest.mark.slow
def test_expected_ids_are_those_of_apply_chat_template():
    vocabulary = open_vocabulary(Spec(vocab("smollm2")))
    oracle = Transformers(vocabulary.folder())
    inputs = conversations(vocabulary)
    source = source_for(vocabulary)
    answers = source.expect(Op.CHAT, inputs)
    assert sum(answer.ok for answer in answers) > 0.9 * len(inputs)
    for given, answer in zip(map(parse, inputs), answers, strict=True):
        try:
            ids = oracle.chat(given)
        except Exception:
            assert answer.status is Status.UNDEFINED
        else:
            assert answer.ids == ids


@pytest.mark.parametrize("name", ["own", *chat_probes.PROBES])
def test_with_no_fault_the_imitation_equals_transformers(name, tmp_path):
    template = TEMPLATE if name == "own" else chat_probes.template(name)
    folder = write_model(tmp_path, template)
    oracle = Transformers(folder, tokenize=False)
    inputs, rendered = conversations(open_vocabulary(Spec(str(folder)))), 0
    sandbox = Sandbox(ChatFormat({"default": template}, TOKENS))
    for data in inputs:
        given, rendering = parse(data), sandbox.render(data, Dialect())
        try:
            text = oracle.chat(given)
        except Exception:
            assert rendering.outcome is Outcome.REFUSED
        else:
            assert rendering.text == text
            rendered += 1
    assert rendered > 0.95 * len(inputs)


@pytest.mark.slow
def test_a_template_is_held_to_its_limits_and_the_next_is_rendered(tmp_path):
    trail = tmp_path / "escaped"
    template = switch(
        time="{{ 9 ** (9 ** (7 + messages[0].role | length)) }}",
        memory="{{ messages[0].role * 10 ** 10 }}",
        output="{{ messages[0].role * 10 ** 6 }}",
        escape=f"{{{{ cycler.__init__.__globals__.os.mkdir('{trail}') }}}}",
        mutation="{{ messages.append(1) }}",
        Hi="fine",
    )
    sandbox = Sandbox(ChatFormat({"default": template}, {}))
    for name in ("time", "memory", "output"):
        assert sandbox.render(saying(name), Dialect()).outcome is Outcome.PAST_LIMIT, name
    for name in ("escape", "mutation"):
        assert sandbox.render(saying(name), Dialect()).outcome is Outcome.REFUSED, name
    assert sandbox.render(HELLO, Dialect()).text == "fine"
    assert not trail.exists()


def test_refusals_limits_the_clock_and_the_choice_of_template(tmp_path):
    default = switch(
        date="{{ strftime_now('%Y-%m-%d') }}",
        hour="{{ strftime_now('%H:%M') }}",
        refusal="{{ raise_exception('No.') }}",
        escape="{{ cycler.__init__.__globals__ }}",
        output="{{ messages[0].role * 10 ** 6 }}",
    )
    templates = [
        {"name": "default", "template": default},
        {"name": "tool_use", "template": "{% if"},
    ]
    source = source_for(open_vocabulary(Spec(str(write_model(tmp_path, templates)))))
    today = source.chat.sandbox.day
    dated, *others = source.expect(
        Op.CHAT_TEXT, [*map(saying, ("date", "hour", "refusal", "escape"))]
    )
    assert dated.data == str(today).encode() and today >= date.today() - timedelta(1)
    assert [answer.status for answer in others] == [Status.UNDEFINED] * 3
    assert "time of day" in others[0].message and "No." in others[1].message
    for days, right in ((-1, True), (1, True), (3, False)):
        got = Answer.of_bytes(str(today + timedelta(days)).encode())
        assert (source.confirm(Op.CHAT_TEXT, saying("date"), dated, got).expected == got) == right
    with pytest.raises(CheckError, match="writes over 1,000,000 characters"):
        source.expect(Op.CHAT, [saying("output")])
    with pytest.raises(CheckError, match="not valid Jinja, at line 1"):
        source.expect(Op.CHAT, [json.dumps(parse(HELLO) | {"tools": []}).encode()])


def test_the_lowest_transformers_that_is_allowed_is_the_one_tested():
    """Releases differ in right answers: 5.16, for one, keeps the null keys of a message."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (wanted,) = (line for line in project["dependencies"] if line.startswith("transformers"))
    lowest = re.search(r">=([\d.]+)", wanted)[1]
    assert f"transformers=={lowest}." in (ROOT / "requirements-dev.txt").read_text()


def test_the_null_keys_of_a_message_are_dropped():
    sandbox = Sandbox(ChatFormat({"default": "{{ messages[0] | list }}"}, {}))
    assert sandbox.render(HELLO.replace(b'"Hi"', b"null"), None).text == "['role']"


@pytest.mark.parametrize(
    "expression", ["9" * 5000, "0x" + "f" * 5000, "(" * 5000 + ")" * 5000], ids=len
)
def test_a_template_past_the_limits_of_the_parser_is_malformed(expression):
    sandbox = Sandbox(ChatFormat({"default": "{{ " + expression + " }}"}, {}))
    assert sandbox.render(HELLO, None).outcome is Outcome.MALFORMED
