"""A cache is keyed by all that its answer depends on, is verified, and never holds a failure."""

import sys

import pytest
import tokenizers

from support import byte_vocabulary
from support.folders import cased_bert, chat_model, edit
from support.gguf_samples import SCORED, gguf_file
from tokconform.cases.builtin import builtin_units
from tokconform.cases.recipe import Context
from tokconform.core.model import CheckError, Level
from tokconform.core.operations import Op
from tokconform.expected import source_for
from tokconform.expected.cache import ExpectedCache
from tokconform.lint import lint
from tokconform.targets.libraries import open_library
from tokconform.vocabularies import Spec, chat, derived, open_vocabulary

CONFIG = "tokenizer_config.json"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKCONFORM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def opened(path, **options):
    return open_vocabulary(Spec(str(path), **options))


def cached_and_fresh(vocabulary, corpus, op):
    """The right answers to a corpus's first unit, through the cache and without it."""
    source = source_for(vocabulary)
    context = Context(vocabulary, Level.QUICK, source.encode)
    unit = next(iter(builtin_units(context, [corpus])))
    cases, answers = ExpectedCache(context, source).get(unit, op)
    return answers, source.expect(op, [case.data for case in cases])


def test_an_edited_configuration_gives_new_right_answers(tmp_path):
    folder, seen = cased_bert(tmp_path / "model"), []
    for lowers in (False, True):
        edit(folder, CONFIG, do_lower_case=lowers)
        vocabulary = opened(folder, authority="transformers")
        cached, fresh = cached_and_fresh(vocabulary, "adversarial", Op.ENCODE)
        assert cached == fresh
        seen.append(cached)
    assert seen[0] != seen[1]


@pytest.mark.parametrize("change", [{"add_bos_token": False}, {"general": {"name": "phi-3"}}])
def test_what_only_a_gguf_can_state_is_in_its_key(change, tmp_path):
    (tmp_path / "a.gguf").write_bytes(gguf_file(SCORED))
    (tmp_path / "b.gguf").write_bytes(gguf_file(SCORED, **change))
    assert opened(tmp_path / "a.gguf").key != opened(tmp_path / "b.gguf").key


def test_a_failed_import_of_transformers_is_an_error_and_is_not_remembered(tmp_path, monkeypatch):
    edit(folder := cased_bert(tmp_path / "model"), CONFIG, do_lower_case=True)
    with monkeypatch.context() as broken:
        broken.setitem(sys.modules, "transformers", None)
        with pytest.raises(CheckError, match="transformers cannot be imported"):
            lint(opened(folder))
    assert lint(opened(folder)).problems[0].example


def test_a_failed_load_is_not_remembered(tmp_path, monkeypatch):
    folder = cased_bert(tmp_path / "model")
    with monkeypatch.context() as broken:
        broken.setattr(derived, "load_with_transformers", lambda *_: open(tmp_path / "none"))  # noqa: SIM115
        assert lint(opened(folder)).status == 2
    assert lint(opened(folder)).status == 0


def test_a_library_that_runs_out_of_memory_leaves_no_case_undefined(tmp_path, monkeypatch):
    def exhausted(text):
        raise MemoryError

    vocabulary = opened(chat_model(tmp_path / "model"))
    with monkeypatch.context() as broken:
        broken.setitem(open_library("tokenizers", vocabulary).functions, Op.ENCODE, exhausted)
        with pytest.raises(CheckError, match="MemoryError"):
            cached_and_fresh(vocabulary, "adversarial", Op.ENCODE)
    cached, fresh = cached_and_fresh(vocabulary, "adversarial", Op.ENCODE)
    assert cached == fresh and any(answer.ok for answer in cached)


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: data[:-1] + b"~"],
    ids=["cut-short", "empty", "changed"],
)
def test_every_damaged_file_in_the_cache_is_made_again(damage, tmp_path, cache):
    def use():
        ranks = opened(byte_vocabulary(tmp_path), pattern="gpt2")
        model = opened(folder)
        return [
            tokenizers.Tokenizer.from_file(str(ranks.files("tokenizer.json")[0])).to_str(),
            [path.read_bytes() for path in sorted(ranks.whole_folder().iterdir())],
            chat.template_file(model.chat, "model").read_bytes(),
            derived.built_by_transformers(folder, "").read_bytes(),
            derived.saved("file", b"content").read_bytes(),
            cached_and_fresh(model, "adversarial", Op.ENCODE)[0],
        ]

    folder = chat_model(tmp_path / "model")
    whole = use()
    files = {path: path.read_bytes() for path in cache.rglob("*") if path.is_file()}
    for checksums_too in (False, True):
        for path, data in files.items():
            if checksums_too or path.name != "checksums.json":
                path.write_bytes(damage(data))
        assert use() == whole
