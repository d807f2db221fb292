"""The main job: the reference against the oracles, on real vocabularies."""

import json
import shutil

import pytest
import tiktoken
from tokenizers import Tokenizer

import tokconform
from support import byte_vocabulary, misbehaving, serving, vocab
from support import tokconform as run
from tokconform.targets.base import Functions
from tokconform.vocabularies import Spec, download, open_vocabulary


def findings(report, target):
    return {f.causes[0]: f for r in report.runs if r.target == target for f in r.findings}


def test_gpt2_conforms_to_all_three_oracles(tmp_path):
    done = run("check", "--level", "quick", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    out = tmp_path / "tokconform-report"
    names = {"report.json", "divergences.jsonl", "report.md", "report.html", "junit.xml"}
    assert {path.name for path in out.iterdir()} == names
    report = json.loads((out / "report.json").read_text())
    assert [r["target"] for r in report["runs"]] == ["tiktoken", "tokenizers", "transformers"]
    assert all(r["verdicts"]["pass"] == r["cases"] > 9000 for r in report["runs"])
    assert {path.name for path in tmp_path.iterdir()} == {"tokconform-report"}


@pytest.mark.parametrize(
    "name",
    [
        "p50k_edit", "o200k_harmony", "roberta", "pythia", "modernbert", "whisper", "mistral-v1",
        "mistral-v3", "tekken", "llama3", "qwen",
    ],
)  # fmt: skip
@pytest.mark.slow
def test_the_reference_follows_each_authority(name):
    authority = open_vocabulary(Spec(vocab(name))).authority
    corpora = ["adversarial", "added-tokens", "decoding", "sweep", "normalization", "generated"]
    report = tokconform.assert_conforms(
        None, vocab(name), against=authority, level="quick", corpus=corpora
    )
    assert report.runs[0].judged > 1500


@pytest.mark.slow
def test_transformers_misreads_cl100k_digits_and_renumbers_its_special_tokens():
    corpora = ["adversarial", "added-tokens"]
    report = tokconform.check("cl100k_base", against="transformers", level="quick", corpus=corpora)
    found = findings(report, "transformers")
    assert found.keys() == {"regex-dialect", "id-holes-packed"}
    digits = found["regex-dialect"]
    assert len(digits.input.raw) == 4
    assert digits.expected == tiktoken.get_encoding("cl100k_base").encode(digits.input.raw.decode())
    special = found["id-holes-packed"]
    assert (special.input.raw, special.got) == (b"<|endoftext|>", [100256])


@pytest.mark.slow
def test_transformers_loses_smollm2s_digits_step():
    report = tokconform.check(vocab("smollm2"), level="quick", corpus="adversarial")
    assert not findings(report, "tokenizers")
    (finding,) = findings(report, "transformers").values()
    assert (finding.causes, len(finding.input.raw)) == (["split-sequence-flattened"], 3)


def test_when_the_authority_sides_with_the_target_the_reference_is_blamed(monkeypatch):
    def broken(reference):
        return Functions({"encode": lambda text: reference.encode(text.replace("\0", ""))})

    monkeypatch.setattr("tokconform.expected.reference.as_target", broken)
    monkeypatch.setattr("tokconform.expected.cache.code_digest", lambda: "broken reference")
    report = tokconform.check("gpt2", against="tiktoken", corpus="adversarial")
    (finding,) = report.runs[0].findings
    assert finding.reference_is_wrong
    assert finding.input.raw == b"\0"
    right = open_vocabulary(Spec("gpt2")).reference
    assert tokconform.check("gpt2", python=right, corpus="adversarial").status == 0


def test_a_panic_in_the_authority_leaves_the_case_undefined(tmp_path, capfd):
    corpus = tmp_path / "corpus.txt"
    corpus.write_text("a\n" + " " * 1_000_000 + "x\n")
    (checked,) = tokconform.check("gpt2", against="tiktoken", corpus=corpus).runs
    assert (checked.conforms, list(checked.undefined)) == (True, ["tiktoken itself fails on it"])
    assert "panicked" not in capfd.readouterr().err


@pytest.mark.parametrize("name", ["bert", "t5"])
def test_without_a_reference_the_authority_alone_judges(name, tmp_path):
    described = json.loads(open_vocabulary(Spec(vocab(name))).source.paths[0].read_bytes())
    described["normalizer"] = {"type": "Replace", "pattern": {"Regex": r"(q)\1"}, "content": "q"}
    path = tmp_path / "tokenizer.json"  # the reference follows no backreference
    path.write_text(json.dumps(described))
    library = Tokenizer.from_file(str(path))
    options = {"level": "quick", "corpus": ["adversarial", "added-tokens", "decoding"]}
    (checked,) = tokconform.assert_conforms(library, path, **options).runs
    assert "So findings have no cause" in checked.notes[0]

    class Port:
        def encode_special(self, text):
            return library.encode(text.replace("~", ""), add_special_tokens=False).ids

    (finding,) = tokconform.check(path, python=Port(), **options).runs[0].findings
    assert (finding.causes, finding.input.raw) == ([], b"~")


def test_a_model_file_is_compared_with_the_tokenizer_json_beside_it(tmp_path):
    shutil.copy(vocab("mistral-v1"), tmp_path / "tokenizer.model")
    document = json.loads(
        open_vocabulary(Spec(vocab("mistral-v1"))).files("tokenizer.json")[0].read_text()
    )
    marks = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": False}
    document |= {"normalizer": None, "pre_tokenizer": marks, "truncation": {
        "direction": "Right", "max_length": 3, "strategy": "LongestFirst", "stride": 0,
    }}  # fmt: skip
    (tmp_path / "tokenizer.json").write_text(json.dumps(document))
    report = tokconform.check(tmp_path, corpus="adversarial")
    assert not findings(report, "tokenizers")
    assert findings(report, "sentencepiece")["dummy-prefix-doubled"].input.raw == b" "


@pytest.mark.slow
def test_unicode_checks_a_port_against_its_own_version():
    port = serving("gpt2", "--fault", "unicode-table-version=17.0")
    options = {"port": port, "corpus": "sweep", "level": "quick"}
    (finding,) = tokconform.check("gpt2", **options).runs[0].findings
    assert finding.title == "uses Unicode 17.0, tiktoken uses 16.0"
    assert sum(last - first + 1 for first, last in finding.ranges) == 4657
    assert tokconform.check("gpt2", unicode="17", **options).status == 0
    assert tokconform.check("gpt2", unicode="15.0", **options).status == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["cl100k"], "Did you mean cl100k_base?"),
        (["missing/tokenizer.json"], "no vocabulary or file"),
        (["damaged.json"], "not a whole JSON object"),
        (["--corpus", "multilingal"], "Did you mean multilingual?"),
        (["--against", "ticktoken"], "no library"),
        (["--unicode", "7"], "no tables for Unicode 7"),
        (["--shard", "3/2"], "no shard 3/2"),
        (["--jobs", "0"], "jobs = 0"),
        (["--baseline", "absent.toml"], "--update-baseline"),
        (["--python", "absent:thing"], "absent could not be imported"),
    ],
)
def test_bad_input_is_one_message_and_status_2(tmp_path, arguments, words):
    (tmp_path / "damaged.json").write_text('{"model": {"vocab": {"a"')
    done = run("check", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_a_failed_download_names_the_remedy(tmp_path, monkeypatch):
    def unreachable(*_):
        raise ConnectionError

    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("TOKCONFORM_CACHE", str(tmp_path))
    monkeypatch.setattr("tiktoken.load.read_file_cached", unreachable)
    with pytest.raises(tokconform.CheckError, match="give that file's path"):
        download.rank_file("cl100k_base")


def test_a_built_in_name_works_offline_once_cached(tmp_path):
    open_vocabulary(Spec("gpt2")).folder()
    arguments = ["check", "--against", "tiktoken,tokenizers", "--corpus", "adversarial"]
    assert run(*arguments, cwd=tmp_path, env={"HF_HUB_OFFLINE": "1"}).returncode == 0


def test_explain_shows_each_stage_beside_a_port(tmp_path):
    port = serving("gpt2", "--fault", "js-whitespace")
    done = run("explain", "gpt2", "--hex", "c2852773", "--port", port, cwd=tmp_path)
    assert done.returncode == 1
    rows = {line[:14].strip(): line[14:] for line in done.stdout.splitlines()}
    assert rows["split"] == '0:"\\u0085" 2:"\'s"'
    assert (rows["expected"], rows["port"]) == ("126 227 338", "126 227 6 82")
    assert rows["verdict"] == "wrong, from byte 2"


@pytest.mark.slow
def test_fuzz_saves_its_findings_as_a_corpus(tmp_path):
    target = [byte_vocabulary(tmp_path), "--pattern", "gpt2", "--port", misbehaving("everywhere")]
    assert run("fuzz", *target, "--seconds", 0.1, "--seed", 5, cwd=tmp_path).returncode == 1
    corpus = tmp_path / "tokconform-report/fuzz-5.jsonl"
    assert json.loads(corpus.read_text().splitlines()[1])["text"] == "'"
    assert run("check", *target, "--corpus", corpus, cwd=tmp_path).returncode == 1


@pytest.mark.parametrize(
    ("kind", "word"), [("corpora", "sweep"), ("faults", "js-whitespace"), ("vocabularies", "o200k")]
)
def test_list(tmp_path, kind, word):
    assert word in run("list", kind, cwd=tmp_path).stdout


def test_recorded_answers_are_held_to_the_authority(tmp_path):
    plans = tmp_path / "TestPlans.txt"
    record = "EncodingName: gpt2\nSample: {}\nEncoded: [{}]\n\n"
    plans.write_text(record.format("hello", 31373) + record.format("world", 1))
    report = tokconform.check("gpt2", against="tiktoken", corpus=plans)
    assert report.status == 1
    assert "TestPlans.txt:5" in " ".join(report.runs[0].notes)
    right = open_vocabulary(Spec("gpt2")).reference
    assert tokconform.check("gpt2", python=right, corpus=plans).status == 0


def test_a_catastrophic_pattern_ends_the_check(tmp_path, monkeypatch):
    monkeypatch.setattr("tokref.patterns.pattern.SECONDS_PER_MATCH", 0.02)
    (tmp_path / "corpus.txt").write_text("a" * 200)
    options = {"pattern": r"(?:a|aa|\w)+[^a]", "corpus": tmp_path / "corpus.txt"}
    with pytest.raises(tokconform.CheckError, match="backtracks too much"):
        tokconform.check(byte_vocabulary(tmp_path), against="tiktoken", **options)


def test_a_pattern_that_the_reference_refuses_is_judged_by_tiktoken_alone(tmp_path):
    options = {"pattern": r"(\w)\1|[\s\S]", "corpus": "adversarial", "port": misbehaving("plain")}
    (checked,) = tokconform.assert_conforms(None, byte_vocabulary(tmp_path), **options).runs
    assert "backreference" in checked.notes[0]


@pytest.mark.slow
def test_a_unigram_tie_has_one_right_answer(tmp_path):
    # 122 is "g" and 4102 is "gg". The first answer is that of sentencepiece.
    answers = {"ggggg": [3, 122, 4102, 4102], "gggg": [3, 122, 122, 4102]}
    (tmp_path / "texts.txt").write_text("\n".join(answers))
    t5 = Tokenizer.from_file(str(open_vocabulary(Spec(vocab("t5"))).source.paths[0]))

    def port(text):
        return answers.get(text) or t5.encode(text, add_special_tokens=False).ids

    (checked,) = tokconform.check(vocab("t5"), python=port, corpus=tmp_path / "texts.txt").runs
    assert (checked.verdicts["undefined"], checked.verdicts["wrong"]) == (0, 2)


@pytest.mark.slow
def test_an_unknown_token_too_many_is_not_blamed_on_added_tokens():
    bert = Tokenizer.from_file(str(open_vocabulary(Spec(vocab("bert"))).source.paths[0]))

    def port(text):
        return bert.encode(text.replace("ß", "\U0001f9ed"), add_special_tokens=False).ids

    (checked,) = tokconform.check(vocab("bert"), python=port, corpus="adversarial").runs
    assert {finding.stage for finding in checked.findings} == {"normalize"}
