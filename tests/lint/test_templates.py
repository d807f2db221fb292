"""Chat templates are run: what stops a model from working is an error, and the rest a warning."""

import pytest
from typer.testing import CliRunner

from support import trl_models
from support.folders import edit, write
from support.sound_model import TEMPLATE, chat_model, found, linted
from tokconform.cli import app

CONFIG, GENERATION = "tokenizer_config.json", "generation_config.json"
RAISE = "{{ raise_exception('no') }}"


@pytest.fixture
def model(tmp_path):
    return chat_model(tmp_path)


def with_template(folder, template):
    edit(folder, CONFIG, chat_template=template)
    return linted(folder)


def changed(old, new):
    assert old in TEMPLATE
    return TEMPLATE.replace(old, new)


def applied(folder, conversation, **options):
    from transformers import AutoTokenizer

    given = dict(conversation)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    return tokenizer.apply_chat_template(given.pop("messages"), **given | options)


@pytest.mark.parametrize(
    ("template", "kind", "turns"),
    [
        (RAISE + TEMPLATE, "template-fails", 1),
        ("{{ nothing.at.all }}", "template-fails", 1),
        (TEMPLATE + "{{ 'a' * 2000000 }}", "template-fails", 1),
        (changed("m.content", "m.text"), "template-loses-text", 1),
        (changed("{% generation %}{{ m.content }}", "{% generation %}"), "template-loses-text", 2),
        (changed("in messages", "in messages[-2:]"), "template-loses-text", 3),
        (changed("m.content", "m.content | e"), "template-loses-text", 1),
        (changed("<|im_end|>", "\n\n").replace("<|im_start|>", ""), "no-stop-token", 2),
    ],
    ids=["raises", "undefined", "limit", "all", "reply", "history", "escaped", "no-token"],
)
def test_a_template_that_cannot_serve_is_an_error(model, template, kind, turns):
    report = with_template(model, template)
    assert found(report) == [("error", kind, CONFIG)]
    assert report.problems[0].key == "chat_template"
    assert len(report.problems[0].conversation["messages"]) == turns


def stopping_at_end_of_text(folder):
    for name in (CONFIG, "special_tokens_map.json"):
        edit(folder, name, eos_token="<|endoftext|>")
    for name in (GENERATION, "config.json"):
        edit(folder, name, eos_token_id=0)


def test_a_turn_that_ends_in_no_stop_is_pinned_on_the_list_of_stops(model):
    stopping_at_end_of_text(model)
    report = linted(model)
    assert found(report) == [("error", "no-stop-token", GENERATION)]
    assert "'<|im_end|>' (ID 2)" in report.problems[0].fix


@pytest.mark.parametrize(
    "stops", [{"eos_token_id": [0, 2]}, {"eos_token_id": [0, 1]}, {"stop_strings": ["<|im_end|>"]}]
)
def test_any_stop_that_follows_the_assistant_s_text_will_do(model, stops):
    stopping_at_end_of_text(model)
    edit(model, GENERATION, **stops)
    assert found(linted(model)) == []


def test_a_template_that_never_renders_a_reply_leaves_the_stop_unknown(model):
    report = with_template(model, changed("{% generation %}", "{% generation %}" + RAISE))
    assert (report.status, found(report)) == (2, [("warning", "template-fails", CONFIG)])


@pytest.mark.parametrize(
    "template",
    [
        changed("m.content", "m.content[0]['text']"),
        "{{ strftime_now('%H:%M') }}" + TEMPLATE,
        "{% if messages[0].role == 'system' %}" + RAISE + "{% endif %}" + TEMPLATE,
        "{% if tools %}" + RAISE + "{% endif %}" + changed("m.tool_calls", "none"),
    ],
    ids=["parts", "clock", "no-system", "no-tools"],
)
def test_a_template_may_want_parts_or_the_time_or_refuse_what_the_model_lacks(model, template):
    report = with_template(model, template)
    assert (report.status, report.problems) == (0, [])


LAST_DIFFERS = changed("<|im_end|>{% endg", "<|im_end|>{{ '.' if loop.last }}{% endg")
NO_CALLS = changed("{{ m.tool_calls | tojson if m.tool_calls }}", "")
NO_MASK = changed("{% generation %}", "").replace("{% endgeneration %}", "")
FOR_TRAINING = [
    (LAST_DIFFERS, "earlier-turns-change", 3),
    (changed("{% generation %}", "{% generation %}{{ m.thinking if loop.last }}"),
     "earlier-turns-change", 3),
    (changed("assistant\n{% endif", "model\n{% endif"), "generation-prompt-differs", 2),
    (changed("if add_generation_prompt", "if false"), "generation-prompt-differs", 2),
    (changed("\n", " ").replace("{{ m.content }}{{", "cat{{ m.content }}{{"),
     "generation-prompt-differs", 2),  # the prompt's last space is a part of the token " cat"
    (NO_CALLS, "tool-calls-dropped", 2),
    (NO_MASK, "assistant-mask-empty", 2),
    (NO_MASK + "{% generation %}{% endgeneration %}", "assistant-mask-empty", 2),
    (changed("in messages", "in messages if m.role != 'system'"), "template-loses-text", 2),
]  # fmt: skip


@pytest.mark.parametrize(
    ("template", "kind", "turns"), FOR_TRAINING, ids=[row[1] for row in FOR_TRAINING]
)
def test_what_spoils_only_training_is_a_warning(model, template, kind, turns):
    report = with_template(model, template)
    assert (report.status, found(report)) == (0, [("warning", kind, CONFIG)])
    assert len(report.problems[0].conversation["messages"]) == turns


def test_transformers_confirms_the_conversation_of_each_warning(model):
    given = with_template(model, LAST_DIFFERS).problems[0].conversation
    shorter = {"messages": given["messages"][:-1]}
    before, after = (applied(model, c)["input_ids"] for c in (shorter, given))
    assert after[: len(before)] != before
    given = with_template(model, NO_CALLS).problems[0].conversation
    assert "look_up" not in applied(model, given, tokenize=False)
    given = with_template(model, NO_MASK + "{% generation %}{% endgeneration %}").problems[0]
    masks = applied(model, given.conversation, return_assistant_tokens_mask=True)
    assert not any(masks["assistant_masks"])


def test_dropped_calls_are_pinned_on_the_template_for_tools(model):
    write(model, "chat_template.jinja", TEMPLATE)
    write(model, "additional_chat_templates/tool_use.jinja", NO_CALLS)
    place = "additional_chat_templates/tool_use.jinja"
    assert found(linted(model)) == [("warning", "tool-calls-dropped", place)]


def test_strict_fails_on_a_warning(model):
    def run(*flags):
        return CliRunner().invoke(app, ["lint", str(model), *flags])

    assert run("--strict").exit_code == 0
    edit(model, CONFIG, chat_template=NO_MASK)
    assert (run().exit_code, run("--strict").exit_code) == (0, 1)
    assert run("--strict").output.endswith("fail under --strict: 1 warning.\n")


@pytest.mark.slow
def test_no_template_of_trl_gets_an_error_and_each_does_with_a_wrong_stop(tmp_path):
    for name, text in trl_models.templates().items():
        report = linted(trl_models.stand_in(tmp_path / name, name, text))
        assert report.status == 0, (name, report)
        if name.endswith("_training"):
            assert "assistant-mask-empty" not in [problem.kind for problem in report.problems]
        elif "eos_token" not in text:
            wrong = linted(trl_models.stand_in(tmp_path / name, name, text, ["<|wrong|>"]))
            assert "no-stop-token" in [problem.kind for problem in wrong.problems], name
