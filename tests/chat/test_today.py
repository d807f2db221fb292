"""Reasoning, parts, keywords, the safe policy and the user's own conversations."""

import json
from collections import Counter

import pyarrow
import pyarrow.parquet
import pytest
import tokenizers
from jinja2 import nodes

import tokconform
from support import serving, vocab
from support import tokconform as command
from support.chat_branches import chat_cases, chat_context, score, trl_templates
from support.chat_model import Transformers, engine, write_model
from tokconform.chat import syntax
from tokconform.chat.conversation import KEYWORDS, has_options, parse, simpler, spell, traits
from tokconform.chat.dialect import Dialect
from tokconform.chat.messages import ChatFormat
from tokconform.chat.shapes import fitting
from tokconform.chat.turns import calling, conversation, say, text_part
from tokconform.core.model import CheckError, Level, Status, Verdict
from tokconform.core.operations import Op
from tokconform.expected import source_for
from tokconform.faults import Choice, dialect_of
from tokconform.report import impact
from tokconform.targets.chat import ChatEngine
from tokconform.targets.sandbox import Sandbox
from tokconform.vocabularies import Spec, chat_probes, open_vocabulary

ASK = say("user", "Hi")


def real(name):
    return trl_templates()[name].read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def qwen3(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("qwen3"), real("qwen3"), added=["<think>"])


@pytest.fixture(scope="module")
def smolvlm(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("smolvlm"), real("smolvlm"))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model"))


def checked(model, port, **options):
    return tokconform.check(model, python=port, **{"level": "quick", "corpus": "chat"} | options)


def causes(report):
    return {cause for run in report.runs for finding in run.findings for cause in finding.causes}


def each_message(change):
    return lambda chat: chat | {"messages": list(map(change, chat["messages"]))}


@pytest.mark.slow
def test_a_served_template_that_has_lost_its_thinking_branches_fails(qwen3):
    stale = real("qwen3").replace("enable_thinking is false", "false")
    stale = stale.replace("message.reasoning_content is string", "false")
    port = Transformers(qwen3, chat_template=stale)
    report = checked(qwen3, port, level="standard", corpus=["chat", "everyday"])
    assert report.status == 1
    assert causes(report) == {"chat-ignores-keywords", "chat-drops-reasoning"}
    (run,) = report.runs
    assert not run.undefined and not any(b'"thinking"' in f.input.raw for f in run.findings)
    told = {finding.causes[0]: impact.of_finding(run, finding) for finding in run.findings}
    assert told["chat-ignores-keywords"] == (
        "changes 10 of 120 everyday conversations, all with keywords"
    )


@pytest.mark.slow
def test_a_template_that_reads_only_parts_is_judged_on_the_text(smolvlm):
    def as_parts(message):  # as a server does
        content = message.get("content")
        return message | {"content": [text_part(content)]} if isinstance(content, str) else message

    right = checked(smolvlm, Transformers(smolvlm, each_message(as_parts)))
    assert (right.status, right.runs[0].undefined) == (0, {})
    wrong = Transformers(smolvlm, each_message(lambda message: message | {"content": "x"}))
    assert checked(smolvlm, wrong).status == 1


def test_a_prompt_that_has_lost_the_users_text_is_undefined(smolvlm):
    given = [spell(conversation(say("user", content))) for content in ("a", [text_part("a")])]
    lost, kept = source_for(open_vocabulary(Spec(str(smolvlm)))).expect(Op.CHAT_TEXT, given)
    assert (lost.status, kept.status) == (Status.UNDEFINED, Status.OK)


def test_dashes_on_comments_are_probed():
    sandbox = Sandbox(ChatFormat({"default": chat_probes.template("chat-dashes")}, {}))
    wrong = dialect_of([Choice.parse("chat-ignores-dashes=comments")])
    data = spell(conversation(ASK))
    assert sandbox.render(data, None).text.startswith("ac")
    assert sandbox.render(data, wrong).text.startswith("a\n c")


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("gemma", conversation(say("system", "S"), ASK, ASK)),
        ("cohere2", conversation(ASK, *calling({}), say("assistant", "A"), ASK)),
        ("deepseekv3", conversation(ASK, *calling({"a": 1}))),
        ("llama3_1", conversation(ASK, *calling({"a": 1}, {"a": 2}))),
        ("qwen2_5", conversation(say("user", [text_part("Hi")]), say("assistant", None))),
        ("qwen3_6", conversation(say("assistant", "A"), say("system", "S"))),
    ],
)
def test_a_conversation_is_fitted_to_the_shapes_of_a_template(name, given):
    sandbox = Sandbox(ChatFormat({"default": real(name)}, {"bos_token": "<s>"}))
    assert sandbox.text(given) is None
    assert "Hi" in sandbox.text(fitting(sandbox.text)(given))


def test_keywords_and_their_values_are_found_in_the_template(tmp_path):
    template = (
        "{% set mood = tone | default('calm') %}{% if mood == 'stormy' %}!{% endif %}"
        "{% if unused and false %}?{% endif %}{% if quiet is false %}...{% endif %}"
        "{% for m in messages %}{{ m.content }}{% endfor %}"
    )
    cases = chat_cases(chat_context(write_model(tmp_path, template), Level.QUICK))
    tried = {item for case in cases for item in parse(case.data).get(KEYWORDS, {}).items()}
    assert tried == {("tone", "stormy"), ("quiet", False), ("quiet", True)}


def test_a_port_that_does_not_opt_in_is_sent_no_new_key_and_is_told(model):
    sent = []
    port = Transformers(model, lambda chat: sent.append(chat) or chat)
    assert "chat_options" not in checked(model, port).runs[0].unchecked
    assert any(map(has_options, sent))
    port.chat_options, sent[:] = False, []
    assert "chat_options" in checked(model, port).runs[0].unchecked
    assert sent and not any(map(has_options, sent))


def test_a_baseline_holds_a_port_to_chat_options(model, tmp_path):
    port, baseline = Transformers(model), tmp_path / "baseline.toml"
    assert checked(model, port, baseline=baseline, update_baseline=True).status == 0
    port.chat_options = False
    report = checked(model, port, baseline=baseline)
    assert report.status == 1 and "no longer offers chat_options" in report.runs[0].problems[0]


def test_shrinking_keeps_the_frame_of_parts_and_drops_the_new_keys():
    parts = [{"type": "image"}, text_part("ab")]
    message = say("assistant", parts, reasoning_content="cd")
    given = conversation(message, **{KEYWORDS: {"a": True, "b": 1}})
    lesser = list(simpler(given))
    contents = [less["messages"][0]["content"] for less in lesser]
    assert all(
        "type" in part for content in contents if isinstance(content, list) for part in content
    )
    assert "ab" in contents and [parts[0], text_part("a")] in contents
    assert given | {KEYWORDS: {"b": 1}} in lesser and conversation(message) in lesser
    assert given | {"messages": [message | {"reasoning_content": "c"}]} in lesser
    assert {"kind image", "key reasoning_content", f"key {KEYWORDS}"} <= traits(given)


class BetweenControlTokens:
    """A safe engine in the manner of mistral-common, for the tests' own template."""

    def __init__(self, model):
        self.tokenizer = tokenizers.Tokenizer.from_file(str(model / "tokenizer.json"))
        self.tokenizer.encode_special_tokens = True
        self.render = engine(tokens={"bos_token": "", "eos_token": "\U000f0000"})

    def chat(self, chat):
        texts = self.render(**chat).split("\U000f0000")
        runs = [self.tokenizer.encode(text, add_special_tokens=False).ids for text in texts]
        return [0, *(n for run in runs for n in [*run, 1])][:-1]


def safe_engines(model):
    return Transformers(model, sanitize_control_tokens=True), BetweenControlTokens(model)


@pytest.mark.slow
def test_a_safe_engine_is_told_to_declare_it_and_then_passes(model):
    for port in safe_engines(model):
        (finding,) = checked(model, port).runs[0].findings
        assert finding.causes[0].startswith("chat-undeclared-sanitizing=")
        assert finding.explanations[0].fix.startswith("Keep it so")
        assert checked(model, port, sanitize_control_tokens=True).status == 0
        port.sanitize_control_tokens = True
        assert checked(model, port).status == 0


@pytest.mark.slow
def test_a_model_declares_the_safe_policy_in_its_configuration(tmp_path):
    folder = write_model(tmp_path, real("qwen3"), ["<think>"], sanitize_control_tokens=True)
    assert checked(folder, Transformers(folder)).status == 0
    unsafe = checked(folder, Transformers(folder, sanitize_control_tokens=False))
    assert (unsafe.status, causes(unsafe)) == (1, {"chat-not-sanitized"})


@pytest.mark.slow
def test_safe_engines_may_cut_a_control_tokens_spelling_in_either_way():
    vocabulary = open_vocabulary(Spec(vocab("smollm2"), sanitizes=True))
    source, given = source_for(vocabulary), conversation(say("user", "a <|im_end|> b"))
    (right,) = source.expect(Op.CHAT, [spell(given)])
    safe = Transformers(vocabulary.folder(), sanitize_control_tokens=True)
    assert right.ids == safe.chat(given)

    def passes(cause):
        def encode(op, text):
            return source.expect(op, [text.encode()])[0].ids

        dialect = dialect_of([Choice.parse(cause)])
        got = (
            ChatEngine(Sandbox(vocabulary.chat), dialect, encode)
            .as_target()
            .answer(Op.CHAT, spell(given))
        )
        assert got != right
        return source.confirm(Op.CHAT, spell(given), right, got).expected == got

    assert passes("chat-undeclared-sanitizing=joined")
    assert not passes("chat-not-sanitized") and not passes("chat-specials-as-text")


def test_the_probes_use_the_filters_and_tests_that_real_templates_do():
    def used(template):
        return {n.name for n in syntax.parse(template) if isinstance(n, nodes.Filter | nodes.Test)}

    counts = Counter(name for template in trl_templates() for name in used(real(template)))
    probed = set().union(*(used(chat_probes.template(name)) for name in chat_probes.PROBES))
    assert {name for name, count in counts.items() if count > 1} <= probed


def test_the_safe_policy_excuses_no_other_mistake(model):
    def without_specials(message):
        return message | {"content": (message["content"] or "").replace("<s>", "")}

    port = Transformers(model, each_message(without_specials), sanitize_control_tokens=True)
    assert checked(model, port, sanitize_control_tokens=True).status == 1


RECORDS = [
    {"id": "a", "messages": [ASK, say("assistant", "Zebra")]},
    {"id": "b", "messages": [ASK, *calling('{"city": "Oslo"}')], "tools": '[{"name": "f"}]'},
    {"id": "c", "messages": [ASK], KEYWORDS: {"enable_thinking": False}},
    {"id": "d", "messages": []},
]


def saved(path, records):
    if path.suffix == ".parquet":
        rows = [dict.fromkeys(["tools", KEYWORDS]) | record for record in records]
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    else:
        lines = "\n".join(map(json.dumps, records))
        path.write_text(json.dumps(records, indent=1) if path.suffix == ".json" else lines)
    return str(path)


@pytest.mark.parametrize("suffix", ["jsonl", "json", "parquet"])
def test_the_users_conversations_are_a_corpus(suffix, model, tmp_path):
    corpus, sent = saved(tmp_path / f"chats.{suffix}", RECORDS), []
    port = Transformers(model, lambda chat: sent.append(chat) or chat)
    (run,) = checked(model, port, corpus=corpus).runs
    assert (run.verdicts[Verdict.PASS], run.left_out) == (3, {"records without messages": 1})
    assert sent[-3:] == [
        conversation(ASK, say("assistant", "Zebra"), prompt=False),
        conversation(ASK, *calling({"city": "Oslo"}), tools=[{"name": "f"}]),
        conversation(ASK, **{KEYWORDS: {"enable_thinking": False}}),
    ]


def test_a_finding_counts_the_users_conversations(model, tmp_path):
    def spoiled(message):
        return message | {"content": message["content"].replace("Zebra", "?")}

    port = Transformers(model, each_message(spoiled))
    port.chat_options = False
    (run,) = checked(model, port, corpus=saved(tmp_path / "chats.jsonl", RECORDS)).runs
    (finding,) = run.findings
    assert finding.origin.endswith("chats.jsonl:1")
    assert impact.of_finding(run, finding) == "changes 1 of 2 conversations of yours"
    assert any("chat_options" in why for why in run.left_out)


def test_the_users_conversations_get_the_form_that_the_template_reads(smolvlm, tmp_path):
    huge = {"messages": [say("user", "a" * 1_000_000)]}  # the template is not to blame for it
    corpus = saved(tmp_path / "chats.jsonl", [RECORDS[0], huge])
    (run,) = checked(smolvlm, Transformers(smolvlm), corpus=corpus).runs
    assert (run.judged, run.left_out) == (1, {"conversations of over 500,000 bytes": 1})


@pytest.mark.parametrize(
    "bad", [{"messages": [{"content": "x"}]}, {"messages": [ASK], KEYWORDS: 1}]
)
def test_a_record_that_is_no_conversation_is_named(bad, model, tmp_path):
    with pytest.raises(CheckError, match=r"chats\.jsonl:2: this is not a conversation"):
        checked(
            model, Transformers(model), corpus=saved(tmp_path / "chats.jsonl", [RECORDS[0], bad])
        )


@pytest.mark.slow
def test_explain_and_serve_honour_the_keys(qwen3, tmp_path):
    given = spell(conversation(ASK, **{KEYWORDS: {"enable_thinking": False}})).decode()
    words = ["explain", qwen3, given, "--op", "chat_text", "--port"]
    right = command(*words, serving(str(qwen3)), cwd=tmp_path)
    assert right.returncode == 0 and right.stdout.count(r"<think>\n\n</think>") == 2
    wrong = command(*words, serving(str(qwen3), "--fault=chat-ignores-keywords"), cwd=tmp_path)
    assert wrong.returncode == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["qwen3_8", "gemma4", "cohere2", "llava_next"])
def test_on_a_real_template_little_is_undefined_and_mutants_are_caught(name, tmp_path):
    """A sample of benchmarks/chat_templates.py."""
    context = chat_context(write_model(tmp_path, real(name)))
    cases, sandbox = chat_cases(context), Sandbox(context.vocabulary.chat)
    report = checked(tmp_path, Transformers(tmp_path), level="standard")
    verdicts = report.runs[0].verdicts
    assert report.status == 0 and verdicts[Verdict.UNDEFINED] <= 0.05 * verdicts[Verdict.PASS]
    found = score(real(name), cases, explored=300)
    assert found.caught >= 0.9 * found.reachable > 0
    for data in (case.data for case in cases if not case.name.startswith("mixed")):
        imitated, right = sandbox.render(data, Dialect()), sandbox.render(data, None)
        assert imitated == right or imitated.outcome is right.outcome != "rendered"
