"""Whatever diagnosis says, or fails to say, the verdict stays."""

from dataclasses import replace

import pytest

import tokconform
from support.chat_model import write_model
from support.harness import faulty, offering, small_gpt2
from tokconform.baseline.file import read_baseline
from tokconform.checking import one_run
from tokconform.checking.undiagnosed import undiagnosed
from tokconform.core.operations import Op
from tokconform.faults import Choice, dialect_of
from tokconform.report.terminal import summary_text
from tokconform.targets.chat import with_chat
from tokconform.targets.faulty import faulty_target
from tokconform.vocabularies import Spec, open_vocabulary

CHAT_CAUSE = "chat-adds-eos"
TEXTS = ["plain", "a\0b", "\ufeffc", "\ufeffd\0e", "f~\0g"]


@pytest.fixture
def diagnosis_names(monkeypatch):
    """Put a diagnosis in place that names these causes, whether or not the port has them."""

    def install(*causes):
        def diagnose(result, workers, *_):
            plain = undiagnosed(result)
            return replace(plain, causes=causes)

        monkeypatch.setattr(one_run, "diagnose", diagnose)

    install()
    return install


@pytest.fixture
def gate(tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))

    def check(python, vocabulary=None, update=False, **options):
        given = {} if vocabulary else {"pattern": "gpt2", "corpus": tmp_path / "texts.txt"}
        options = given | {"baseline": path, "update_baseline": update, "level": "quick"} | options
        return tokconform.check(vocabulary or small_gpt2().name, python=python, **options)

    path = check.path = tmp_path / "baseline.toml"
    return check


def port(*causes, also=str):
    tokenizer = faulty(small_gpt2(), *map(Choice.parse, causes))
    return lambda text: tokenizer.encode(also(text))


def test_causes_excuse_what_they_reproduce_though_diagnosis_names_none(gate, diagnosis_names):
    diagnosis_names("nul-dropped", "bom-stripped")
    assert gate(port("nul-dropped", "bom-stripped"), update=True).status == 0
    assert not any(entry.cases for entry in read_baseline(gate.path).entries)
    diagnosis_names()
    assert gate(port("nul-dropped", "bom-stripped")).status == 0
    assert gate(port("nul-truncates", "bom-stripped")).status == 1
    (run,) = gate(port("nul-dropped")).runs
    assert not run.failures and '"bom-stripped" now passes' in run.problems[0]


def test_an_update_lists_what_the_named_causes_do_not_reproduce(gate, diagnosis_names):
    diagnosis_names("nul-dropped", "js-whitespace", "no-such-fault")
    two_bugs = port("nul-dropped", also=lambda text: text.replace("~", "?"))
    assert gate(two_bugs, update=True).status == 0
    named, listed = read_baseline(gate.path).entries
    assert (named.cause, named.example, len(listed.cases)) == ("nul-dropped", "a\0b", 1)
    assert gate(two_bugs).status == 0
    assert gate(port("nul-dropped", also=lambda text: text.replace("~", "!"))).status == 1


def test_another_name_for_an_accepted_bug_changes_no_entry(gate, diagnosis_names):
    diagnosis_names("nul-dropped@encode")
    gate(port("nul-dropped"), update=True)
    before = gate.path.read_text()
    diagnosis_names("nul-dropped")
    assert gate(port("nul-dropped"), update=True).status == 0
    assert gate.path.read_text() == before


def test_spans_are_judged_under_an_accepted_bug_in_ids(gate, diagnosis_names, tmp_path):
    model = write_model(tmp_path, template=None)
    tokenizer = faulty(Spec(str(model)), Choice.parse("nul-dropped"))
    honest, careless = (offering(tokenizer, [Op.ENCODE, Op.ENCODE_OFFSETS]) for _ in range(2))
    careless.functions[Op.ENCODE_OFFSETS] = lambda text: [
        (n, 0, 0) if "\0" in text else (n, *span) for n, *span in tokenizer.encode_offsets(text)
    ]
    diagnosis_names("nul-dropped")
    assert gate(honest, model, update=True, corpus="offsets").runs[0].verdicts["wrong"]
    assert gate(honest, model, corpus="offsets").status == 0
    assert gate(careless, model, corpus="offsets").status == 1


def test_a_chat_cause_is_replayed(gate, diagnosis_names, tmp_path):
    vocabulary = open_vocabulary(Spec(str(model := write_model(tmp_path))))
    dialect = dialect_of([Choice.parse(CHAT_CAUSE)])
    engine = with_chat(faulty_target(vocabulary.reference), vocabulary.chat, dialect)
    diagnosis_names(CHAT_CAUSE)
    gate(engine, model, update=True, corpus="chat")
    assert [entry.name for entry in read_baseline(gate.path).entries] == [CHAT_CAUSE]
    diagnosis_names()
    assert gate(engine, model, corpus="chat").status == 0


@pytest.mark.parametrize("mishap", ["raises", "loses the findings"])
def test_the_failures_are_reported_though_diagnosis_fails(gate, monkeypatch, mishap):
    def diagnose(result, workers, *_):
        if mishap == "raises":
            raise KeyError("a slip")
        return replace(undiagnosed(result), bugs=[])

    monkeypatch.delenv("TOKCONFORM_DEBUG")
    monkeypatch.setattr(one_run, "diagnose", diagnose)
    report = gate(port("nul-dropped"), baseline=None)
    assert (report.status, report.runs[0].findings[0].input.raw) == (1, b"a\0b")
    assert "The search for causes failed" in summary_text(report)
