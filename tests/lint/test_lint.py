"""Each kind of defect has a broken folder, which lint pins on the right file and key."""

import os
import sys
from codecs import BOM_UTF8

import pytest
import sentencepiece
import tokenizers
from msgspec.structs import replace
from typer.testing import CliRunner

import tokref
from support import HUB, vocab
from support.folders import (
    TEXT,
    cased_bert,
    downloaded,
    edit,
    fairseq_model,
    read,
    unigram_model,
    write,
)
from support.sound_model import TEMPLATE, chat_model, linted
from tokconform import CheckError
from tokconform.cli import app
from tokconform.lint import cautions, lint
from tokconform.vocabularies import Spec, open_vocabulary
from tokref.formats import gguf
from tokref.formats.json_versions import as_format_2

JSON, CONFIG, MAP = "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"


def setting(name, **values):
    return lambda folder: edit(folder, name, **values)


def saving(name, content):
    return lambda folder: write(folder, name, content)


def listing(number, **fields):
    def change(folder):
        listed = read(folder, CONFIG)["added_tokens_decoder"]
        listed[str(number)] = listed.get(str(number), {}) | fields
        edit(folder, CONFIG, added_tokens_decoder=listed)

    return change


def lines(name, change):
    return lambda folder: write(folder, name, "".join(change((folder / name).open().readlines())))


def dropping(text):
    return {"type": "Replace", "pattern": {"String": text}, "content": ""}


def swapped(items):
    return [*items[:7], items[8], items[7], *items[9:]]


def cut_merges(folder):
    model = read(folder, JSON)["model"]
    edit(folder, JSON, model=model | {"merges": model["merges"][:5]})
    (folder / "merges.txt").unlink()


def lone_merges_with_cr(folder):
    (folder / JSON).unlink()
    merges = folder / "merges.txt"
    merges.write_bytes(merges.read_bytes().replace(b"\n", b"\r"))


def one_merge_less(folder):
    model = read(folder, JSON)["model"]
    edit(folder, JSON, model=model | {"merges": model["merges"][:-1]})
    (folder / "merges.txt").unlink()


def lone_list_cut_by_a_little(folder):
    (folder / JSON).unlink()
    with (folder / "vocab.txt").open("a") as file:
        file.writelines(f"w{n}\n" for n in range(1000))
    edit(folder, "config.json", vocab_size=1042)


def gguf_stating(eos=2, template=TEMPLATE, keep=()):
    def change(folder):
        roles = {"bos_token": gguf.Role(1, None), "eos_token": gguf.Role(eos, None)}
        stated = gguf.Metadata(roles, {"default": template})
        (data,) = gguf.write(tokref.load(folder), stated=stated).values()
        for path in folder.iterdir():
            if path.name not in keep:
                path.unlink()
        (folder / "m.gguf").write_bytes(data)

    return change


def misnumbered(folder):
    listed = read(folder, JSON)["added_tokens"]
    edit(folder, JSON, added_tokens=[*listed, listed[0] | {"id": 999, "content": "<|late|>"}])
    edit(folder, "config.json", vocab_size=310)


def lowering(folder):
    edit(folder, JSON, normalizer=read(folder, JSON)["normalizer"] | {"lowercase": True})
    edit(folder, CONFIG, do_lower_case=True)


def model_file(change):
    def replace(folder):
        from sentencepiece import sentencepiece_model_pb2

        model = sentencepiece_model_pb2.ModelProto.FromString(unigram_model())
        (folder / "sentencepiece.bpe.model").write_bytes(change(model))

    return replace


def other_pieces(model):
    model.pieces[9].piece = "qqq"
    return model.SerializeToString()


WRONG_SEP = {"type": "BertProcessing", "sep": ["[SEP]", 4], "cls": ["[CLS]", 2]}
BROKEN = [
    (chat_model, listing(300, content="<|tool|>"), "token-only-in-configuration", CONFIG, "300"),
    (cased_bert, saving("added_tokens.json", {"covid": 17}), "token-only-in-configuration",
     "added_tokens.json", "covid"),
    (chat_model, listing(7, content="<|im_end|>", special=True), "id-differs", CONFIG, "7"),
    (chat_model, misnumbered, "id-differs", JSON, "added_tokens"),
    (cased_bert, setting(JSON, post_processor=WRONG_SEP), "id-differs", JSON, "post_processor"),
    (chat_model, listing(2, lstrip=True), "flag-differs", CONFIG, "decoder.2"),
    (chat_model, setting(CONFIG, add_prefix_space=True), "setting-differs", CONFIG, "prefix_space"),
    (chat_model, setting(CONFIG, add_bos_token=True), "setting-differs", CONFIG, "add_bos_token"),
    (cased_bert, setting(CONFIG, do_lower_case=True), "setting-differs", CONFIG, "do_lower_case"),
    (cased_bert, saving(CONFIG, {}), "setting-differs", CONFIG, "do_lower_case"),
    (chat_model, setting(MAP, eos_token="<|endoftext|>"), "role-differs", MAP, "eos_token"),
    (chat_model, setting(CONFIG, eos_token="<|endoftext|>"), "role-differs", CONFIG, "eos_token"),
    (chat_model, setting("generation_config.json", eos_token_id=[0]), "role-differs",
     "generation_config.json", "eos_token_id"),
    (chat_model, setting(CONFIG, pad_token="[PAD]"), "role-missing", CONFIG, "pad_token"),
    (chat_model, setting("config.json", bos_token_id=900), "role-missing", "config.json", "bos"),
    (chat_model, setting("config.json", vocab_size=290), "beyond-vocab-size", "config.json",
     "vocab_size"),
    (chat_model, lines("merges.txt", lambda x: x[:9]), "cut-short", "merges.txt", ""),
    (chat_model, saving("merges.txt", "#version: 0.2\rh e\rl l\r"), "damaged", "merges.txt", ""),
    (chat_model, lone_merges_with_cr, "damaged", "merges.txt", ""),
    (chat_model, lines("merges.txt", swapped), "another-vocabulary", "merges.txt", "line 8"),
    (chat_model, setting("vocab.json", he=999), "another-vocabulary", "vocab.json", "token"),
    (chat_model, saving("vocab.json", '{"a": 1, "b'), "damaged", "vocab.json", ""),
    (cased_bert, lines("vocab.txt", lambda x: x[:9]), "cut-short", "vocab.txt", ""),
    (cased_bert, lines("vocab.txt", swapped), "another-vocabulary", "vocab.txt", "line 8"),
    (fairseq_model, model_file(other_pieces), "another-vocabulary", "sentencepiece.bpe.model", "9"),
    (fairseq_model, model_file(lambda m: m.SerializeToString()[:201]), "damaged",
     "sentencepiece.bpe.model", ""),
    (chat_model, setting(CONFIG, chat_template=TEMPLATE + "<|eot_id|>"), "template-token-missing",
     CONFIG, "chat_template"),
    (chat_model, setting(CONFIG, chat_template="{% for %}"), "damaged", CONFIG, "chat_template"),
    (chat_model, saving("chat_template.jinja", TEMPLATE + "."), "template-differs", CONFIG, "chat"),
    (chat_model, cut_merges, "unreachable", JSON, "model"),
    (chat_model, one_merge_less, "unreachable", JSON, "model.merges"),
    (cased_bert, lone_list_cut_by_a_little, "cut-short", "vocab.txt", ""),
    (chat_model, setting(CONFIG, chat_template=TEMPLATE.replace("<|im_start|>", "<im_start>")),
     "template-token-missing", CONFIG, "chat_template"),
    (chat_model, gguf_stating(eos=900), "role-missing", "m.gguf", "ggml.eos_token_id"),
    (chat_model, gguf_stating(eos=0, keep=[MAP]), "role-differs", "m.gguf", "ggml.eos_token_id"),
    (chat_model, gguf_stating(template=TEMPLATE + "<|eot_id|>"), "template-token-missing",
     "m.gguf", "chat"),
    (cased_bert, lowering, "unreachable", JSON, "normalizer"),
    (chat_model, setting(CONFIG, tokenizer_class="Qwen2Tokenizer"), "pipeline-differs", CONFIG,
     "tokenizer_class"),
]  # fmt: skip


@pytest.mark.parametrize("make", [chat_model, cased_bert, fairseq_model])
def test_a_sound_folder_has_no_problem(tmp_path, make):
    report = linted(make(tmp_path))
    assert (report.problems, report.unchecked, report.status) == ([], [], 0)


@pytest.mark.parametrize(
    ("make", "damage", "kind", "file", "key"), BROKEN, ids=[f"{row[2]}-{row[3]}" for row in BROKEN]
)
def test_a_defect_is_pinned_on_its_file_and_key(tmp_path, make, damage, kind, file, key):
    damage(make(tmp_path))
    report = linted(tmp_path)
    first = report.problems[0]
    assert (report.status, first.kind, first.file) == (1, kind, file)
    assert key in first.key
    assert {p.file for p in report.problems if p.severity == "error"} == {file}


def test_an_example_is_the_shortest_and_is_what_the_libraries_give(tmp_path):
    from transformers import AutoTokenizer

    listing(2, lstrip=True)(chat_model(tmp_path))
    (problem,) = linted(tmp_path).problems
    text = problem.example.text
    assert text == " <|im_end|>"
    assert problem.example.ids == {
        JSON: tokenizers.Tokenizer.from_file(str(tmp_path / JSON)).encode(text).ids,
        "transformers": AutoTokenizer.from_pretrained(tmp_path).encode(text),
    }


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        (setting("config.json", eos_token_id=0), "role-differs"),  # generation's own is right
        (setting(CONFIG, chat_template="<|user|>" + TEMPLATE),
         "template-token-missing"),
        (setting(JSON, normalizer=dropping("x" * 9)), "pipeline-differs"),
    ],
)  # fmt: skip
def test_what_sound_models_also_do_is_a_warning(tmp_path, change, kind):
    change(chat_model(tmp_path))
    report = linted(tmp_path)
    assert (report.status, [problem.kind for problem in report.problems]) == (0, [kind])
    assert cautions(open_vocabulary(Spec(str(tmp_path)))) == []


def test_files_as_windows_saves_them_agree(tmp_path):
    for folder in (chat_model(tmp_path / "chat"), cased_bert(tmp_path / "bert")):
        for path in folder.glob("*.txt"):
            path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
        assert linted(folder).problems == []


def test_a_sound_gguf_has_no_problem(tmp_path):
    gguf_stating(keep=[MAP])(chat_model(tmp_path))
    assert linted(tmp_path).problems == []


def test_a_configuration_may_hold_infinity_as_mamba_s_does(tmp_path):
    edit(chat_model(tmp_path), "config.json", time_step_limit=[0.0, float("inf")], vocab_size=290)
    assert [problem.kind for problem in linted(tmp_path).problems] == ["beyond-vocab-size"]


def test_blank_lines_after_a_lone_list_need_no_embedding(tmp_path):
    (cased_bert(tmp_path) / JSON).unlink()
    lines("vocab.txt", lambda x: [*x, "\n"])(tmp_path)
    assert linted(tmp_path).problems == []


def test_without_tokenizer_json_a_missing_role_is_still_found(tmp_path):
    (chat_model(tmp_path) / JSON).unlink()
    assert linted(tmp_path).problems == []
    edit(tmp_path, CONFIG, pad_token="[PAD]")
    assert "role-missing" in [problem.kind for problem in linted(tmp_path).problems]


UNLOADABLE = {
    "byte-order-mark": lambda f: (f / CONFIG).write_bytes(BOM_UTF8 + (f / CONFIG).read_bytes()),
    "padding-side": setting(CONFIG, padding_side="middle"),
}


@pytest.mark.parametrize("damage", UNLOADABLE)
@pytest.mark.parametrize(
    "contradiction",
    [
        setting(CONFIG, do_lower_case=True),
        saving(CONFIG, {}),  # the class then lowers
        setting(CONFIG, added_tokens_decoder={"4": {"content": "[MASK]", "normalized": True}}),
        setting(CONFIG, additional_special_tokens=["Hello"]),
    ],
    ids=["stated", "assumed", "flag", "token"],
)
def test_a_contradiction_stays_an_error_if_its_effect_is_unknown(tmp_path, contradiction, damage):
    contradiction(cased_bert(tmp_path))
    UNLOADABLE[damage](tmp_path)
    assert linted(tmp_path).status == 1
    assert cautions(open_vocabulary(Spec(str(tmp_path))))


@pytest.mark.parametrize("damage", UNLOADABLE)
@pytest.mark.parametrize("with_json", [True, False])
def test_a_folder_that_transformers_cannot_load_is_not_said_to_agree(tmp_path, damage, with_json):
    UNLOADABLE[damage](chat_model(tmp_path))
    if not with_json:
        (tmp_path / JSON).unlink()
    done = CliRunner().invoke(app, ["lint", str(tmp_path)])
    assert done.exit_code == 2 and done.output.endswith("could not all be checked.\n")
    assert f"Save {CONFIG} as UTF-8" in done.output or "middle" in done.output


def test_settings_of_the_wrapper_are_no_caution_where_nothing_is_wrapped(tmp_path):
    edit(chat_model(tmp_path), CONFIG, add_bos_token=True)
    vocabulary = open_vocabulary(Spec(str(tmp_path)))
    assert cautions(vocabulary) and not cautions(vocabulary, wraps=False)


def test_no_code_of_a_model_is_run(tmp_path):
    folder = chat_model(tmp_path)
    write(folder, "custom.py", "import pathlib; pathlib.Path(__file__ + '.ran').touch()")
    edit(folder, CONFIG, tokenizer_class="Own", auto_map={"AutoTokenizer": ["custom.Own", None]})
    assert linted(folder).status == 0
    assert not any(name.endswith(".ran") for name in os.listdir(folder))
    assert not any("transformers_modules." in name for name in sys.modules)


def test_tokens_are_shown_as_text_and_a_typo_is_to_be_corrected(tmp_path):
    ids = read(chat_model(tmp_path), "vocab.json")
    write(tmp_path, "vocab.json", {"Ġhelo" if t == "Ġhello" else t: n for t, n in ids.items()})
    (problem,) = linted(tmp_path).problems
    assert "' helo' here, and ' hello' there" in problem.message
    assert problem.fix.startswith("Correct it")


def test_a_few_tokens_out_of_reach_are_not_worth_a_warning(tmp_path):
    chat_model(tmp_path)
    edit(tmp_path, JSON, normalizer=dropping("day"))
    assert linted(tmp_path / JSON).problems == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["whisper", "qwen", "mistral-v3"])
def test_a_stock_vocabulary_has_no_token_reported_as_out_of_reach(name):
    report = linted(vocab(name))
    assert report.status == 0 and "unreachable" not in [p.kind for p in report.problems]


def test_a_folder_in_format_2_is_linted_as_one_in_format_1(tmp_path):
    base, copy = chat_model(tmp_path / "base"), chat_model(tmp_path / "copy")
    write(copy, JSON, as_format_2(read(copy, JSON)))
    assert open_vocabulary(Spec(str(copy))).in_format_2
    assert (linted(copy).status, linted(copy, base).problems, linted(base, copy).status) == (
        0,
        [],
        0,
    )
    listing(2, lstrip=True)(copy)
    assert [problem.kind for problem in linted(copy).problems] == ["flag-differs"]


def sentencepiece_model(folder, **options):
    with (folder / "tokenizer.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(TEXT), model_writer=file, vocab_size=40, hard_vocab_limit=False,
            minloglevel=2, num_threads=1, **options,
        )  # fmt: skip
    return folder


def test_a_vocabulary_that_no_tokenizer_json_can_hold_is_looked_at_all_the_same(tmp_path):
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    path = sentencepiece_model(tmp_path, model_type="bpe", user_defined_symbols=["@@"])
    with pytest.raises(CheckError, match="cannot be written"):
        open_vocabulary(Spec(str(path))).files(JSON)
    assert linted(path) == replace(linted(path), problems=[], unchecked=[])
    model = ModelProto.FromString((path / "tokenizer.model").read_bytes())
    model.pieces.add(piece="unmerged", score=-99)
    (path / "tokenizer.model").write_bytes(model.SerializeToString())
    assert [problem.kind for problem in linted(path).problems] == ["unreachable"]


def test_what_cannot_be_looked_at_is_status_2(tmp_path):
    report = linted(sentencepiece_model(tmp_path, model_type="word"))
    assert report.status == 2 and "Whether some text is encoded to" in report.unchecked[0]


# The errors that docs/lint.md lists. Each is confirmed here by the libraries themselves.
STOCK_ERRORS = {
    "smollm2": ["pipeline-differs"],
    "google/flan-t5-small": ["pipeline-differs"],
    "sentence-transformers/all-MiniLM-L6-v2": ["saved-truncation", "saved-padding"],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", HUB | STOCK_ERRORS)
def test_a_model_from_the_hub_passes_or_has_an_error_that_the_libraries_confirm(name):
    from transformers import AutoTokenizer

    vocabulary = open_vocabulary(Spec(vocab(name)))
    report = lint(vocabulary)
    errors = [problem for problem in report.problems if problem.severity == "error"]
    assert [problem.kind for problem in errors] == STOCK_ERRORS.get(name, [])
    assert (report.unchecked, cautions(vocabulary)) == ([], [])
    for problem in errors:
        text, folder = problem.example.text, downloaded(name)
        own = tokenizers.Tokenizer.from_file(str(folder / JSON))
        assert own.encode(text).ids != AutoTokenizer.from_pretrained(folder).encode(text)
