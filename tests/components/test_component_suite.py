import json
import shlex
import sys
import tomllib

import pytest
from tokenizers import Tokenizer
from typer.testing import CliRunner

import tokconform
from support import ROOT, tokenizers_1
from support.loaders import changing, check, findings, fixing, having, ignores_invert, refusing
from tokconform.cli import app
from tokconform.components.files import whole_suite
from tokconform.components.suite import names_under
from tokconform.core.model import CheckError, Stage
from tokconform.report import store
from tokconform.report.terminal import summary_text

SPLIT = "pre_tokenizer/Split"


def picky(*rules):
    script = str(ROOT / "tests/support/ports/picky.py")
    return shlex.join([sys.executable, script, "{tokenizer.json}", *rules])


def model_is(*kinds):
    return lambda document: document["model"].get("type") in kinds


@pytest.mark.slow
def test_tokenizers_is_right_on_every_file_of_its_format():
    report = check("", Tokenizer.from_file)
    assert report.status == 0
    assert having(report, "refused") == names_under("version")
    assert having(report, "right") == [n for n in names_under("") if not n.startswith("version")]


@pytest.mark.slow
def test_tokenizers_1_agrees_on_every_file_that_it_loads_on_every_base():
    loaded = set()
    with tokenizers_1.running() as ask:
        for file in (f for name in names_under("") for f in whole_suite().files(name)):
            asked = {op: {} for op in ("encode", "encode_wrapped", "decode_text")}
            for request, answer in file.expected.items():
                asked.get(request.op, {})[request.parts] = answer
            texts = [text for (text,) in asked["encode"]]
            lists = [[file.ids[token] for token in tokens] for tokens in asked["decode_text"]]
            if file.variant.section != "truncation" and (reply := ask(file.written, texts, lists)):
                loaded.add(file.variant.name)
                for op, answers in asked.items():
                    right = [a.data.decode() if "decode" in op else a.ids for a in answers.values()]
                    assert reply[op] == right, (file.variant.name, file.base.name)
    assert loaded >= set(names_under("version"))


def test_a_name_is_a_section_a_type_and_what_is_tried():
    assert all(len(name.split("/")) == 3 for name in names_under(""))
    assert f"{SPLIT}/invert" in names_under(SPLIT)


def test_a_finding_names_the_field_and_shows_the_file_and_the_smallest_input(tmp_path):
    report = check(SPLIT, ignores_invert, out=tmp_path)
    (finding,) = findings(report)
    assert (report.status, finding.component, finding.causes) == (1, f"{SPLIT}/invert", [])
    assert finding.title == "answers as if `invert` had its default, `false`"
    assert json.loads(f"{{{finding.excerpt}}}")["pre_tokenizer"]["invert"] is True
    assert (finding.input.raw, finding.expected) == (b"a", [])
    assert finding.reproduce[:3] == ["tokconform", "check", f"components/{SPLIT}/invert"]

    saved = json.loads((tmp_path / "report.json").read_text())
    assert {"name": f"{SPLIT}/invert", "result": "wrong"} in saved["components"]
    assert {"name": f"{SPLIT}/plain", "result": "right"} in saved["components"]
    assert store.load(tmp_path).components == report.components
    assert "wrong: Split/invert" in summary_text(report)
    for name in ("components.md", "report.md"):
        lines = (tmp_path / name).read_text().splitlines()
        (row,) = (line.split(" | ") for line in lines if line.startswith(f"| `{SPLIT}`"))
        assert "`plain`" in row[1] and row[3].startswith("`invert`")
    assert '<code class="badge bad" >invert</code>' in (tmp_path / "report.html").read_text()
    assert len((tmp_path / "divergences.jsonl").read_text().splitlines()) == finding.count


def drops_delimiter(document):
    if (document["pre_tokenizer"] or {}).get("behavior") == "MergedWithPrevious":
        document["pre_tokenizer"]["behavior"] = "Removed"


@pytest.mark.parametrize(
    ("name", "loader", "as_if"),
    [
        (
            "model/WordPiece/continuing_subword_prefix=@@",
            fixing("model", "WordPiece", continuing_subword_prefix="##"),
            '`continuing_subword_prefix` had its default, `"##"`',
        ),
        (
            "normalizer/BertNormalizer/clean_text=false",
            fixing("normalizer", "BertNormalizer", clean_text=True),
            "`clean_text` had its default, `true`",
        ),
        (
            f"{SPLIT}/behavior=MergedWithPrevious",
            changing(drops_delimiter),
            '`behavior` were `"Removed"`',
        ),
        (
            "pre_tokenizer/Whitespace/plain",
            fixing("pre_tokenizer", "Whitespace", type="WhitespaceSplit"),
            "",
        ),
        (
            "normalizer/Prepend/plain",
            changing(lambda d: d.update(normalizer=None)),
            "the Prepend in `normalizer` were absent",
        ),
    ],
)
def test_bugs_that_one_model_hides_are_caught_by_a_files_own_name(name, loader, as_if):
    report = tokconform.check(name, python=loader)
    (finding,) = findings(report)
    assert (report.status, having(report, "wrong")) == (1, [name])
    assert finding.title == (
        f"answers as if {as_if}" if as_if else "is wrong with the Whitespace in `pre_tokenizer`"
    )


@pytest.mark.parametrize("kind", ["WordPiece", "BPE", "Unigram"])
def test_a_port_with_one_model_has_its_normalizers_checked(kind):
    others = model_is(*{"WordPiece", "BPE", "Unigram", "WordLevel"} - {kind})
    assert having(check("normalizer/Strip", refusing(others)), "right") == names_under(
        "normalizer/Strip"
    )


def test_a_port_that_needs_berts_other_sections_is_given_them():
    report = check("decoder/WordPiece", refusing(lambda document: not document["normalizer"]))
    assert having(report, "right") == names_under("decoder/WordPiece")


def test_a_refusal_does_not_fail_unless_all_files_are_refused(tmp_path):
    loader = refusing(lambda document: (document["pre_tokenizer"] or {}).get("individual_digits"))
    report = check(
        "pre_tokenizer/Digits", refusing(lambda d: 'individual_digits": true' in json.dumps(d))
    )
    assert report.status == 0
    assert having(report, "refused") == ["pre_tokenizer/Digits/individual_digits"]
    assert "not supported here" in report.components[-1].detail
    # One that refuses it with some models only is tried with another.
    assert not having(check("pre_tokenizer/Digits", loader), "refused")
    with pytest.raises(CheckError, match=r"refused every component file.*not supported here"):
        check(SPLIT, refusing(bool), out=tmp_path)
    assert store.load(tmp_path).status == 2


class Port:
    def __init__(self, path):
        self.tokenizer = Tokenizer.from_file(path)

    def encode_special(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False).ids


def test_an_error_on_every_request_is_a_refusal_and_on_some_is_wrong():
    class Lazy(Port):
        def encode_special(self, text):
            kind = type(self.tokenizer.normalizer).__name__
            if kind == "NFC" or (kind == "NFD" and not text.isascii()):
                raise ValueError("no")
            return super().encode_special(text)

    assert having(check("normalizer/NFD", Lazy), "wrong") == ["normalizer/NFD/plain"]
    with pytest.raises(CheckError, match="refused every"):
        check("normalizer/NFC", Lazy)


def test_a_file_that_no_operation_of_the_port_shows_is_not_called_right():
    report = check("post_processor/ByteLevel", Port)
    assert "post_processor/ByteLevel/plain" in having(report, "right")
    assert "post_processor/ByteLevel/trim_offsets=false" not in having(report, "right")
    assert "encode_offsets" in report.runs[0].notes[0]


@pytest.mark.slow
@pytest.mark.parametrize("spoil", [str.lower, lambda text: text[:-1], lambda t: t.replace("é", "")])
def test_one_bug_in_a_shared_part_is_one_finding(spoil):
    class Spoiled(Port):
        def encode_special(self, text):
            return super().encode_special(spoil(text))

    report = check("", Spoiled)
    assert len(having(report, "wrong")) > 20
    assert [finding.stage for finding in findings(report)] == ["unknown"]


def test_saved_padding_may_be_left_off_but_only_throughout():
    report = check("padding", changing(lambda document: document.update(padding=None)))
    assert report.status == 0
    assert "leaves a file's saved padding off" in report.runs[0].notes[0]

    def off_on_the_left(document):
        if (document["padding"] or {}).get("direction") == "Left":
            document["padding"] = None

    report = check("padding", changing(off_on_the_left))
    assert having(report, "wrong") == ["padding/Padding/direction=Left"]


@pytest.mark.slow
def test_a_baseline_accepts_wrong_files_and_notices_every_change(tmp_path):
    baseline = tmp_path / "baseline.toml"

    def gate(loader, **options):
        return check(SPLIT, loader, baseline=baseline, **options)

    assert gate(ignores_invert, update_baseline=True).status == 0
    check("normalizer/NFC", ignores_invert, baseline=baseline, update_baseline=True)
    (coverage,) = tomllib.loads(baseline.read_text())["coverage"]
    assert {f"{SPLIT}/plain", "normalizer/NFC/plain"} <= set(coverage["components"])
    baseline.write_text(baseline.read_text().replace('reason = ""', 'reason = "No model has it."'))
    accepted = gate(ignores_invert)
    assert accepted.status == 0
    assert accepted.runs[0].findings[0].acceptance.reasons == ["No model has it."]
    assert all(file.accepted == (file.result == "wrong") for file in accepted.components)

    def also_refuses(document):
        ignores_invert.change(document)
        assert "(?!" not in json.dumps(document)

    lost = gate(changing(also_refuses))
    assert lost.status == 1
    assert f"now refused: {SPLIT}/pattern=Regex-with-lookahead" in lost.runs[0].problems[0]
    mended = gate(Tokenizer.from_file)
    assert mended.status == 1
    assert f"{SPLIT}/invert" in mended.runs[0].problems[0]
    worse = gate(fixing("pre_tokenizer", "Split", invert=False, behavior="Isolated"))
    assert worse.runs[0].failures


@pytest.mark.slow
def test_a_process_that_exits_refuses_and_one_that_crashes_is_wrong():
    port = picky('lacks:"strip_left": false', 'dies:"strip_right": false')
    report = tokconform.check("components/normalizer/Strip", port=port, jobs=2)
    assert [component.result for component in report.components] == ["right", "refused", "wrong"]
    assert [(f.stage, f.verdict) for f in findings(report)] == [("load", "crash")]


@pytest.mark.slow
def test_python_names_a_function_from_a_path_to_a_tokenizer():
    report = tokconform.check("normalizer/NFC/plain", python="tokenizers:Tokenizer.from_file")
    assert having(report, "right") == ["normalizer/NFC/plain"]


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("components", {}, "needs a port"),
        ("components", {"port": "port {vocab.txt}"}, "Put {tokenizer.json}"),
        ("components", {"port": picky(), "corpus": "sweep"}, "Leave out --corpus"),
        ("components/normalizer/NFX", {"port": picky()}, "Did you mean normalizer/NF"),
    ],
)
def test_a_mistaken_command_is_refused(name, options, words):
    with pytest.raises(CheckError, match=words):
        tokconform.check(name, **options)


def test_an_export_holds_the_answers_of_tokenizers(tmp_path):
    def export(out):
        return CliRunner().invoke(app, ["export", "components/normalizer/Strip", "--out", str(out)])

    assert export(tmp_path).exit_code == export(tmp_path).exit_code == 0
    index = json.loads((tmp_path / "index.json").read_text())["files"]
    assert {row["name"] for row in index} == set(names_under("normalizer/Strip"))
    for row in index:
        tokenizer = Tokenizer.from_file(str(tmp_path / row["folder"] / "tokenizer.json"))
        _, *cases = map(json.loads, (tmp_path / row["folder"] / "cases.jsonl").open())
        assert [c["expected"] for c in cases] == [tokenizer.encode(c["text"]).ids for c in cases]
    assert "no export of the suite" in str(export(tmp_path / "normalizer").exception)


def model_file(tmp_path, change):
    """A small model that is like BERT."""
    document = json.loads(
        next(whole_suite().files("pre_tokenizer/BertPreTokenizer/plain", frozenset(["bert"]))).text
    )
    change(document)
    (path := tmp_path / "tokenizer.json").write_text(json.dumps(document))
    return path


def with_steps(document):
    steps = [
        document["normalizer"],
        {"type": "NFKC"},
        {"type": "Strip", "strip_left": False, "strip_right": True},
    ]
    document["normalizer"] = {"type": "Sequence", "normalizers": steps}
    del document["model"]["type"]


@pytest.mark.slow
def test_the_fields_that_stop_a_port_from_loading_a_model_are_findings(tmp_path):
    port = picky("needs:type", "lacks:NFKC", 'lacks:"strip_left": false')
    report = tokconform.check(model_file(tmp_path, with_steps), port=port, out=tmp_path / "out")
    assert store.load(tmp_path / "out").status == 1
    assert {finding.title for finding in findings(report)} == {
        "cannot load a file that has no `model.type`",
        "cannot load the NFKC in `normalizer.normalizers[1]`",
        "cannot load a file whose `normalizer.normalizers[2].strip_left` is `false`",
    }


@pytest.mark.slow
def test_a_field_is_found_though_the_tokens_stop_the_port_too(tmp_path):
    def change(document):
        document["model"]["vocab"]["awkward"] = len(document["model"]["vocab"])
        del document["model"]["type"]

    report = tokconform.check(
        model_file(tmp_path, change), port=picky("needs:type", "lacks:awkward")
    )
    assert {finding.component for finding in findings(report)} == {"model.type", "model.vocab"}


@pytest.mark.slow
def test_a_port_that_loads_nothing_is_not_blamed_on_a_field(tmp_path):
    with pytest.raises(CheckError, match="never became ready"):
        tokconform.check(model_file(tmp_path, with_steps), port=picky("lacks:model"))


@pytest.mark.slow
def test_a_models_components_are_tried_one_at_a_time(tmp_path):
    port = picky('reads:"lowercase": true="lowercase": false')
    path = model_file(tmp_path, with_steps)
    (template := tmp_path / "chat.jinja").write_text("{{ messages[0].content }}")
    port += " {chat_template}"  # the tiny files have none of their own
    (run,) = tokconform.check(path, port=port, corpus="adversarial", chat_template=template).runs
    said = "On a tiny file that tries only the `normalizer` BertNormalizer, the port"
    assert any(f"{said} answers as if `lowercase` were `false`" in note for note in run.notes)
    assert any(f"{said} is wrong on this input too" in finding.detail for finding in run.findings)
    assert any("passed" in note and "normalizer/NFKC" in note for note in run.notes)


@pytest.mark.slow
def test_a_component_that_is_wrong_on_every_input_is_not_blamed_for_another_stage(tmp_path):
    def with_prefix(document):
        steps = [{"type": "Prepend", "prepend": "a "}, document["normalizer"]]
        document["normalizer"] = {"type": "Sequence", "normalizers": steps}

    port = picky('reads:"a "="b "', 'reads:"BertPreTokenizer"="WhitespaceSplit"')
    (run,) = tokconform.check(model_file(tmp_path, with_prefix), port=port, corpus="sweep").runs
    blamed = {f.stage for f in run.findings if "only the `normalizer` Prepend" in f.detail}
    assert any(finding.stage is Stage.SPLIT for finding in run.findings)
    assert blamed == {Stage.NORMALIZE}


@pytest.mark.slow
def test_a_wrong_base_is_noted_but_no_finding_is_put_down_to_it(tmp_path):
    """Any bug of a port can show on a base, since there is no plainer file to compare it with."""
    port = picky('reads:"BertPreTokenizer"="WhitespaceSplit"')
    path = model_file(tmp_path, lambda document: None)
    (run,) = tokconform.check(path, port=port, corpus="adversarial").runs
    assert run.findings and any("`pre_tokenizer`" in note for note in run.notes)
    assert not any("tiny file" in finding.detail for finding in run.findings)


@pytest.mark.slow
def test_one_probe_is_checked_by_its_name(tmp_path):
    path = model_file(tmp_path, lambda document: None)
    with pytest.raises(CheckError, match=r"no probe 'none'.*Use: ") as raised:
        tokconform.check(f"{path}/probe:none", port=picky())
    name = str(raised.value).partition("Use: ")[2].split(",")[0].rstrip(".")
    report = tokconform.check(f"{path}/probe:{name}", port=picky())
    assert [run.vocabulary for run in report.runs] == [str(path), f"{path}/probe:{name}"]
