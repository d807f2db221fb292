"""Where a model's libraries disagree, a port is told which one it equals, and is not blamed."""

import json
import shutil

import pytest
import sentencepiece

import tokconform
from support import serving, vocab
from support import tokconform as run
from support.folders import (
    cased_bert,
    chat_model,
    downloaded,
    edit,
    fairseq_model,
    unigram_model,
    write,
)
from tokconform.checking.options import make_options
from tokconform.core.model import Answer, Status
from tokconform.core.operations import Op
from tokconform.expected import source_for
from tokconform.report.overview import bugs
from tokconform.vocabularies import Spec, hub, open_vocabulary

CONFIG = "tokenizer_config.json"


def checked(folder, port, texts, **options):
    corpus = folder.parent / "texts.jsonl"
    corpus.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return tokconform.check(folder, python=port, corpus=corpus, jobs=1, **options)


class Shifted:
    """sentencepiece itself, numbered as fairseq's models are."""

    def __init__(self, model):
        self.library = sentencepiece.SentencePieceProcessor(model_proto=model)

    def encode(self, text):
        return [n + 1 if n else 3 for n in self.library.encode(text)]


class Transformers:
    def __init__(self, folder):
        from transformers import AutoTokenizer

        self.library = AutoTokenizer.from_pretrained(folder)

    def encode_special(self, text):
        return self.library.encode(text, add_special_tokens=False)


def test_a_port_that_equals_sentencepiece_is_told_so(tmp_path):
    folder, port, texts = fairseq_model(tmp_path / "m"), Shifted(unigram_model()), ["\x85", "a\x85"]
    report = checked(folder, port, texts)
    (finding,) = report.runs[0].findings
    assert finding.same_as == "sentencepiece"
    assert [bug.name for bug in bugs(report)] == ["same-as-sentencepiece"]
    assert "--authority sentencepiece" in finding.detail
    assert all(str(ids) in finding.detail for ids in (finding.expected, finding.got))
    report = checked(folder, port, texts, authority="sentencepiece")
    assert (report.status, report.runs[0].authority) == (0, "sentencepiece")


def test_a_port_that_equals_transformers_is_told_so(tmp_path):
    folder = chat_model(tmp_path / "m")
    edit(folder, "tokenizer.json", normalizer={"type": "NFC"})  # which the class leaves out
    port, texts = Transformers(folder), ["e\u0301"]
    assert [f.same_as for f in checked(folder, port, texts).runs[0].findings] == ["transformers"]
    assert checked(folder, port, texts, authority="transformers").status == 0


@pytest.mark.slow
def test_a_failure_that_the_other_library_does_not_share_is_still_a_bug(tmp_path):
    class Nearly(Transformers):
        def encode_special(self, text):
            if text == "e\u0301!":
                raise ValueError("out of order")
            return super().encode_special(text)

    folder = chat_model(tmp_path / "m")
    edit(folder, "tokenizer.json", normalizer={"type": "NFC"})
    findings = checked(folder, Nearly(folder), ["e\u0301", "e\u0301!"]).runs[0].findings
    assert {(f.verdict, f.same_as) for f in findings} == {("wrong", "transformers"), ("error", "")}


@pytest.mark.slow
def test_a_bug_that_is_only_one_trait_of_the_other_library_keeps_its_name(tmp_path):
    folder = chat_model(tmp_path / "m")
    steps = [{"type": "NFC"}, {"type": "Lowercase"}]  # the class leaves out both
    edit(folder, "tokenizer.json", normalizer={"type": "Sequence", "normalizers": steps})

    class Lowering(Transformers):
        def encode_special(self, text):
            return super().encode_special(text.lower())

    (finding,) = checked(folder, Lowering(folder), ["e\u0301"]).runs[0].findings
    assert finding.causes and finding.same_as == "transformers"


def test_a_configuration_that_would_change_answers_is_told_first_until_it_is_settled(tmp_path):
    folder = chat_model(tmp_path / "m")
    port = Transformers(folder)
    assert checked(folder, port, ["a"], strict=True).status == 0
    edit(folder, CONFIG, add_prefix_space=True)
    report = checked(folder, port, ["a"])
    (caution,) = report.runs[0].cautions
    assert caution.startswith(f"{CONFIG} (add_prefix_space) would change answers: ")
    assert report.status == 2
    assert checked(folder, port, ["a"], strict=True, authority="tokenizers").status == 0
    assert checked(folder, port, ["a"], strict=True, authority="transformers").status == 1


def test_under_transformers_the_reference_cleans_up_spaces_as_it_does(tmp_path):
    edit(cased_bert(tmp_path), CONFIG, clean_up_tokenization_spaces=True)
    write(tmp_path, "added_tokens.json", {"'": 17})
    vocabulary = open_vocabulary(Spec(str(tmp_path), authority="transformers"))
    (right,) = source_for(vocabulary).expect(Op.DECODE_TEXT, [b"11 17 13"])
    assert vocabulary.reference.decode_text([11, 17, 13]) == right.data.decode() == "It'a"


def test_under_transformers_a_text_is_cut_on_the_right_whatever_the_folder_says(tmp_path):
    edit(cased_bert(tmp_path), CONFIG, truncation_side="left")
    source = source_for(open_vocabulary(Spec(str(tmp_path), authority="transformers")))
    assert source.expect(Op.ENCODE_TRUNCATED, [b'["Hello World", 3]'])[0].ids == [2, 5, 3]
    (pair,) = source.expect(Op.ENCODE_PAIR, [b'["Hello World", "The the", 5]'])
    assert pair.ids[::2] == [2, 5, 3, 9, 3]


def test_transformers_chooses_its_class_by_the_name_on_the_hub(tmp_path, monkeypatch):
    """Each is given one folder, whose class would leave out the file's normalizer."""
    from transformers import AutoTokenizer

    monkeypatch.chdir(tmp_path)
    folder = chat_model(tmp_path / "snapshot")
    edit(folder, "tokenizer.json", normalizer={"type": "Lowercase"})
    monkeypatch.setattr(hub, "fetch", lambda address: folder)
    answers = []
    for name in ("deepseek-ai/deepseek-coder-1b", "someone/model"):
        vocabulary = open_vocabulary(Spec(name, authority="transformers"))
        shutil.copytree(folder, name)  # where transformers finds it under that very name
        answers.append(AutoTokenizer.from_pretrained(name).encode("THE"))
        assert source_for(vocabulary).encode("THE") == answers[-1]
        assert vocabulary.reference.encode("THE") == answers[-1]
    assert answers[0] != answers[1]


def test_the_authority_is_in_the_plan_the_commands_and_the_configuration(tmp_path):
    write(tmp_path, "tokconform.toml", 'format = 1\nauthority = "sentencepiece"\n')
    options = make_options({}, tmp_path / "tokconform.toml")
    assert options.authority == "sentencepiece"
    assert options.plan != make_options({}).plan
    folder = fairseq_model(tmp_path / "m")
    port = serving(str(folder))
    (tmp_path / "texts.jsonl").write_text('{"text": "\\u0085"}\n')
    report = tokconform.check(
        folder, port=port, corpus=tmp_path / "texts.jsonl", authority="sentencepiece", jobs=1
    )
    finding = report.runs[0].findings[0]
    assert finding.same_as == "tokenizers"
    assert run(*finding.reproduce[1:], cwd=tmp_path).returncode == 1


def test_sentencepiece_is_compared_in_the_numbering_of_its_model(tmp_path):
    corpus = tmp_path / "texts.jsonl"
    corpus.write_text('{"text": "Hello there"}\n')
    folder = fairseq_model(tmp_path / "m")
    assert tokconform.check(folder, against="sentencepiece", corpus=corpus, jobs=1).status == 0


def test_a_special_token_that_unigram_matches_in_ordinary_text_is_undefined(tmp_path):
    source = source_for(open_vocabulary(Spec(str(fairseq_model(tmp_path)))))
    texts = [b"</s>", b"a<unk>", "＜/s>".encode(), b"<s", "☃".encode()]
    statuses = [answer.status for answer in source.expect(Op.ENCODE, texts)]
    assert statuses == [Status.UNDEFINED] * 3 + [Status.OK] * 2
    assert source.expect(Op.ENCODE_SPECIAL, [b"</s>"])[0].ids == [2]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["xlm-r", "t5"])
def test_an_untouched_folder_is_not_wired_to_another_vocabulary(name, tmp_path):
    report = tokconform.check(vocab(name), against="sentencepiece", corpus="adversarial", jobs=1)
    assert not report.runs[0].problems
    assert report.runs[0].verdicts["pass"] > 300
    assert [finding.same_as for finding in report.runs[0].findings] == ["sentencepiece"]


@pytest.mark.slow
def test_t5_s_end_of_text_in_ordinary_text_blames_no_port(tmp_path):
    port = sentencepiece.SentencePieceProcessor(model_file=str(downloaded("t5") / "spiece.model"))
    assert port.encode("</s>") == [3, 2, 87, 7, 3155]
    source = source_for(open_vocabulary(Spec(str(downloaded("t5")))))
    assert source.expect(Op.ENCODE, [b"</s>"])[0].status is Status.UNDEFINED


@pytest.mark.slow
def test_xlm_r_s_next_line_is_told_as_sentencepiece_s(tmp_path):
    folder = tmp_path / "m"
    folder.symlink_to(downloaded("xlm-r"))
    port = Shifted((folder / "sentencepiece.bpe.model").read_bytes())
    (finding,) = checked(folder, port, ["\x85"]).runs[0].findings
    assert (finding.expected, finding.got, finding.same_as) == ([], [6, 97636], "sentencepiece")


@pytest.mark.slow
def test_the_rounding_of_sentencepiece_0_2_1_is_not_blamed():
    """`earlier` was recorded from that release. `neither` is the text letter by letter."""
    source = source_for(open_vocabulary(Spec(str(downloaded("xlm-r") / "sentencepiece.bpe.model"))))
    text, earlier, neither = b"aaaaaaa", [9, 83150, 10], [9, 10, 10, 10, 10, 10, 10]
    (right,) = source.expect(Op.ENCODE, [text])
    assert right.ids != earlier
    assert source.confirm(Op.ENCODE, text, right, Answer.of_ids(earlier)).expected.ids == earlier
    assert source.confirm(Op.ENCODE, text, right, Answer.of_ids(neither)).expected == right
