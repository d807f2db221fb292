"""Ports of tokenizers 0.23 and of 1.x both pass, on files of both formats."""

import json

import pytest
import tokenizers

import tokconform
from support import tokconform as command
from support import tokenizers_1, vocab
from support.reference_samples import added, document
from tokconform.lint import lint
from tokconform.vocabularies import Spec, open_vocabulary
from tokref import unicode
from tokref.formats.json_versions import as_format_2

NEW_DASH, NEW_DIGIT = "\u2e43", "\U0001246f"  # only 1.x takes them for punctuation and a digit
MODEL = {"vocab": {"?": 0, "a": 1, "b": 2, "ab": 3}, "merges": ["a b"], "unk_token": "?"}
STEPS = [{"type": "Punctuation"}, {"type": "Digits", "individual_digits": True}]
DOCUMENT = document(
    MODEL | {"fuse_unk": True},
    added_tokens=[added("<s>", special=True) | {"id": 4}],
    pre_tokenizer={"type": "Sequence", "pretokenizers": STEPS},
    decoder={"type": "Fuse"},
)
EARLIER = tokenizers.Tokenizer.from_str(json.dumps(DOCUMENT))


@pytest.fixture(params=["1.0", "2.0"])
def model(request, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    described = DOCUMENT if request.param == "1.0" else as_format_2(DOCUMENT)
    (folder / "tokenizer.json").write_text(json.dumps(described))
    return folder


def check(model, **options):
    options = {"level": "quick", "corpus": ["sweep", "adversarial"], "jobs": 1, **options}
    report = tokconform.check(model, **options)
    return report.status, " ".join(report.runs[0].notes)


def test_a_port_of_1_x_passes_and_is_told_so(model):
    status, notes = check(model, port=tokenizers_1.port())
    assert status == 0
    assert "judged by tokenizers 1.x, since" in notes


def test_a_port_of_0_23_passes_and_is_told_so(model):
    status, notes = check(model, python=EARLIER)
    assert status == 0
    assert "judged by tokenizers 0.23, since" in notes


@pytest.mark.slow
def test_a_port_that_mixes_them_fails(model):
    class Mixed:
        def encode_special(self, text):
            return EARLIER.encode("".join(map(newer_punctuation, text))).ids

    def newer_punctuation(char):
        return "!" if char in later else char

    later = unicode.category("P", "16.0")
    status, notes = check(model, python=Mixed())
    assert status == 1
    assert "must follow one of them throughout" in notes


@pytest.mark.parametrize("made", ["editable", "editable.compile()"])
def test_its_objects_are_taken_by_python(model, tmp_path, made):
    path = str(model / "tokenizer.json")
    lines = f"import tokenizers\neditable = tokenizers.Tokenizer.from_file({path!r})\nt = {made}\n"
    (tmp_path / "own.py").write_text(lines)
    given = {"python": f"{tmp_path / 'own.py'}:t", "interpreter": tokenizers_1.python()}
    report = tokconform.check(model, level="quick", jobs=1, **given)
    assert report.status == 0
    assert {"encode", "encode_pair", "decode_plain"} <= set(report.runs[0].operations)


def test_a_port_gets_the_published_format_unless_it_asks_for_the_second(model):
    published = json.loads((model / "tokenizer.json").read_text())["version"]
    for probe in (None, "added-tokens"):
        opened = open_vocabulary(Spec(str(model), probe=probe, formats=("tokenizer.json",)))
        for name, version in (("tokenizer.json", published), ("tokenizer.json-2.0", "2.0")):
            assert json.loads(opened.files_for_port(name)[0].read_text())["version"] == version


@pytest.mark.slow
def test_transformers_reads_the_folder_for_lint(model):
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": "<s>"}
    (model / "tokenizer_config.json").write_text(json.dumps(settings))
    report = lint(open_vocabulary(Spec(str(model))))
    assert report.configuration_checked


def test_explain_shows_both_answers(model, tmp_path):
    done = command(
        "explain", model, f"{NEW_DASH}{NEW_DIGIT}", "--port", tokenizers_1.port(), cwd=tmp_path
    )
    assert done.returncode == 0
    assert "only one of them throughout" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("name", ["smollm2", "bert", "t5"])
def test_the_reference_is_held_to_1_x_on_each_family(name, tmp_path):
    """The file is the one that 1.x saves, so its answers are demanded from the first case on."""
    (path,) = open_vocabulary(Spec(vocab(name))).files("tokenizer.json")
    with tokenizers_1.running() as ask:
        saved = ask(json.loads(path.read_bytes()))["saved"]
    (tmp_path / "tokenizer.json").write_text(json.dumps(saved))
    report = tokconform.check(tmp_path, port=tokenizers_1.port(), level="standard")
    assert (report.status, report.complete) == (0, True)
    assert {run.authority for run in report.runs} == {"tokenizers 1.x"}
