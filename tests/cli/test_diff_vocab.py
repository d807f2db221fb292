import json
from dataclasses import replace

import gguf
import pytest

import tokref
from support import vocab
from support.format_samples import real, run, saved, tiny, written
from support.gguf_samples import UNIGRAM, WORDS, gguf_file
from tokconform.core.model import CheckError
from tokconform.vocabularies.difference import compare
from tokconform.vocabularies.evidence import search
from tokref import VocabularyError, bytelevel
from tokref.added import AddedToken
from tokref.formats import gguf as our_gguf
from tokref.formats import ranks, sentencepiece, vocab_merges
from tokref.formats.sentencepiece import Kind, Piece
from tokref.normalize import NormalForm
from tokref.patterns import families

BASE = tiny()
END = BASE.added[0]


def differing(a, b):
    return {aspect: found for aspect, found in compare(a, b).items() if found}


def with_model(tokenizer, **changes):
    return replace(tokenizer, model=replace(tokenizer.model, **changes))


def test_a_small_rank_file_equals_its_merge_list(tmp_path):
    a = saved(tmp_path, written(BASE, "tiktoken"), "a")
    b = saved(tmp_path, written(tokref.load(a, pattern="gpt2"), "tokenizer.json"), "b")
    result = run("diff-vocab", a, b, "--pattern", "gpt2")
    assert (result.exit_code, result.output.splitlines()[-1]) == (0, "Nothing was lost.")


@pytest.mark.slow
def test_a_rank_file_equals_its_merge_list():
    result = run("diff-vocab", "gpt2", vocab("hub-gpt2"))
    assert (result.exit_code, result.output.splitlines()[-1]) == (0, "Nothing was lost.")


@pytest.mark.parametrize(
    ("other", "aspect", "example"),
    [
        (with_model(BASE, vocab=BASE.model.vocab | {"Ġx": 300}), "tokens", "' x' (ID 300)"),
        (with_model(BASE, vocab=BASE.model.vocab | {"ÿ": 300}), "IDs", r"b'\xff': 255 in A, 300"),
        (tiny(merges=["a b", "ab c"]), "merges", "'b' + 'c' (merge 3)"),
        (tiny(merges=["a b", "b c", "ab c"]), "merges", "precedes 'b' + 'c' only in A"),
        (with_model(BASE, suffix="</w>"), "model", "off in A"),
        (tiny(added=(replace(END, lstrip=True),)), "added tokens", "lstrip False in A, True in B"),
        (tiny(added=(END, AddedToken("<x>", 260))), "added tokens", "'<x>' (ID 260)"),
        (tiny(splitters=()), "pattern", families.GPT2),
        (tiny(normalizers=(NormalForm("NFC"),)), "normalizer", "none"),
        (tiny(wrapper=((259,), ())), "wrapper", "none"),
        (tiny(decoders=()), "decoder", "ByteLevel"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_change_shows_in_its_own_aspect(other, aspect, example):
    found = differing(BASE, other)
    assert list(found) == [aspect]
    assert example in found[aspect][0].examples[0]


def test_what_changes_no_answer_is_not_a_difference():
    assert not differing(BASE, tiny(merges=["a b", "ab c", "a bc", "b c"]))
    assert not differing(BASE, with_model(BASE, whole_piece=True))
    assert not differing(BASE, tiny(added=(replace(END, normalized=True),)))


def test_the_same_settings_are_differences_where_they_change_answers():
    unformed = tiny(["cba"])
    assert list(differing(unformed, with_model(unformed, whole_piece=True))) == ["model"]
    overlapping = AddedToken("|>x", 260)
    later = tiny(added=(replace(END, normalized=True), overlapping))
    assert list(differing(tiny(added=(END, overlapping)), later)) == ["added tokens"]


@pytest.mark.parametrize(("token", "aspects"), [("ab", []), ("ĊĠ", ["pattern"])])
def test_cl100ks_two_patterns_differ_only_if_a_token_spans_their_cut(token, aspects):
    tokens = {text: n for n, text in enumerate([*bytelevel.ALPHABET, token])}
    old, new = (ranks.assemble(tokens, source, {}) for source in (families.LLAMA3, families.CL100K))
    assert (old.encode("ab\n ") != new.encode("ab\n ")) == bool(aspects)
    assert list(differing(old, new)) == aspects


def test_equal_scores_differ_from_an_order():
    def scored(second):
        scores = {"a": -9.0, "b": -9.0, "c": -9.0, "bc": -1.0, "ab": second}
        pieces = [Piece(text, score, Kind.NORMAL) for text, score in scores.items()]
        return sentencepiece.assemble([Piece("<unk>", 0.0, Kind.UNKNOWN), *pieces], False, False)

    assert not differing(scored(-2.0), scored(-3.0))
    assert list(differing(scored(-1.0), scored(-2.0))) == ["merges"]


@pytest.mark.slow
def test_a_lossy_conversion_is_shown_and_exits_with_1(tmp_path):
    source = real("pythia").reference
    bare = vocab_merges.assemble(dict(source.model.vocab), source.model.merges)
    result = run("diff-vocab", vocab("pythia"), saved(tmp_path, written(bare, "tokenizer.json")))
    assert result.exit_code == 1
    assert "24 only in A" in result.output and "and 19 more" in result.output
    assert result.output.endswith("They differ in: tokens, added tokens, normalizer.\n")


def test_the_pattern_serves_only_the_side_that_has_none(tmp_path):
    a = saved(tmp_path, written(BASE, "gguf"), "a")
    b = saved(tmp_path, written(BASE, "llmc"), "b")
    with pytest.raises(VocabularyError, match="--pattern"):
        run("diff-vocab", a, b)
    assert run("diff-vocab", a, b, "--pattern", "gpt2").exit_code == 0
    assert run("diff-vocab", a, b, "--pattern", "qwen").output.endswith("in: pattern.\n")


def test_a_token_cannot_control_the_terminal(tmp_path):
    a = saved(tmp_path, written(BASE, "gguf"), "a")
    b = saved(tmp_path, written(tiny(added=(END, AddedToken("\x1b[2J\n", 260))), "gguf"), "b")
    assert r"'\x1b[2J\n' (ID 260)" in run("diff-vocab", a, b).output


def test_a_vocabulary_without_a_reference_is_refused(tmp_path):
    words = saved(tmp_path, b'{"model": {"type": "WordLevel", "vocab": {"a": 0}}}')
    with pytest.raises(CheckError, match="WordLevel"):
        run("diff-vocab", words, "gpt2")


@pytest.mark.parametrize(
    ("other", "aspect", "shown"),
    [
        (with_model(BASE, vocab=BASE.model.vocab | {"ab": 300}), "IDs", ("encode", "ab")),
        (with_model(BASE, vocab=BASE.model.vocab | {"ä": 300}), "IDs", ("encode", "\u4800")),
        (tiny(merges=["a b", "ab c"]), "merges", ("encode", "bc")),
        (tiny(merges=["b c", "a b"]), "merges", ("encode", "abc")),
        (
            tiny(added=(replace(END, rstrip=True),)),
            "added tokens",
            ("encode_special", "<|endoftext|> "),
        ),
        (tiny(normalizers=(NormalForm("NFC"),)), "normalizer", ("encode", "e\u0323")),
        (tiny(wrapper=((259,), ())), "wrapper", ("encode_wrapped", "a")),
        (tiny(decoders=()), "decoder", ("decode_text", [32])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_difference_is_backed_by_a_short_input(other, aspect, shown):
    operation, given, in_a, in_b = search(BASE, other, aspect, compare(BASE, other)[aspect])
    assert (operation, given) == shown
    assert getattr(BASE, operation)(given) == in_a != in_b == getattr(other, operation)(given)


def test_no_input_is_claimed_for_a_token_that_no_text_gives():
    other = with_model(BASE, vocab=BASE.model.vocab | {"cba": 300})
    assert search(BASE, other, "tokens", compare(BASE, other)["tokens"]) is None


def test_an_input_is_not_credited_to_the_pattern_if_the_normalizer_explains_it():
    other = tiny(normalizers=(NormalForm("NFC"),), splitters=())
    assert search(BASE, other, "pattern", compare(BASE, other)["pattern"]) is None


def test_other_scores_and_other_families_differ(tmp_path):
    a = tokref.load(saved(tmp_path, gguf_file(UNIGRAM)))
    b = tokref.load(saved(tmp_path, gguf_file(UNIGRAM, scores=[0.0, 0.0, 0.0, -2.0, -2.0, -5.0])))
    assert list(found := differing(a, b)) == ["scores"]
    assert search(a, b, "scores", found["scores"])[2:] == ([5], [3, 4])
    words = tokref.load(saved(tmp_path, gguf_file(WORDS)))
    assert differing(a, words)["model"][0].examples == ["Unigram in A", "WordPiece in B"]


def test_a_unigram_gguf_is_shown_to_differ_in_its_sums_by_a_tie():
    a, b = real("t5").reference, tokref.load(real("t5").files("gguf")[0])
    found = compare(a, b)
    *_, in_a, in_b = search(a, b, "model", found["model"])
    assert in_a != in_b and sorted(in_a) == sorted(in_b)
    assert search(a, b, "pattern", found["pattern"]) is None


@pytest.fixture
def model(tmp_path):
    """A folder with roles and templates that no guess from the tokens' names would give."""
    (folder := tmp_path / "model").mkdir()
    tokenizer = tiny(added=(END, AddedToken("<|end|>", 260)))
    saved(folder, written(tokenizer, "tokenizer.json"), "tokenizer.json")
    templates = [{"name": "default", "template": "x\n{{ a }}"}, {"name": "to-ol", "template": "y"}]
    settings = {"eos_token": "<|end|>", "pad_token": END.content, "chat_template": templates}
    saved(folder, json.dumps(settings).encode(), "tokenizer_config.json")
    return folder


def test_an_export_to_gguf_keeps_roles_and_templates(model, tmp_path):
    run("export", model, "--as", "gguf", "--out", tmp_path / "out")
    fields = gguf.GGUFReader(tmp_path / "out").fields
    assert fields[gguf.Keys.Tokenizer.EOS_ID].contents() == 260
    assert fields[gguf.Keys.Tokenizer.CHAT_TEMPLATES].contents() == ["to_ol"]
    assert run("diff-vocab", model, tmp_path / "out").exit_code == 0


def test_a_wrong_eos_and_another_template_are_losses(model, tmp_path):
    stated = our_gguf.Metadata({}, {"default": "x\n{{ b }}"})
    (data,) = our_gguf.write(tokref.load(model), stated=stated).values()
    said = run("diff-vocab", model, saved(tmp_path, data)).output
    assert "'<|end|>' (ID 260) in A\n    '<|endoftext|>' (ID 259) in B" in said
    assert "default: from line 2" in said and "to_ol: only in A" in said
    assert said.endswith("They differ in: token roles, chat template.\n")


def test_what_one_side_cannot_state_is_said_to_be_uncompared(model):
    result = run("diff-vocab", model, model / "tokenizer.json")
    assert result.exit_code == 0 and "were not compared: B" in result.output
