"""A loader that ignores one option is caught in that component, and in no unrelated one."""

import json
from dataclasses import replace

import pytest
import tokenizers
from tokenizers import Tokenizer

from support.loaders import changing, check, findings, fixing, having, steps
from tokconform.components import trials
from tokconform.components.files import whole_suite
from tokconform.components.suite import names_under

# Each option with the value that a loader has for it if it does not read it: the library's default,
# or else what the best known file has.
OPTIONS = {
    "normalizer/BertNormalizer": {
        "clean_text": True, "handle_chinese_chars": True, "strip_accents": None, "lowercase": True,
    },
    "normalizer/Strip": {"strip_left": True, "strip_right": True},
    "normalizer/Prepend": {"prepend": "▁"},
    "normalizer/Replace": {"pattern": {"String": " "}, "content": "▁"},
    "pre_tokenizer/ByteLevel": {"add_prefix_space": True, "use_regex": True},
    "pre_tokenizer/Metaspace": {"replacement": "▁", "prepend_scheme": "always", "split": True},
    "pre_tokenizer/Split": {"pattern": {"String": " "}, "behavior": "Isolated", "invert": False},
    "pre_tokenizer/Punctuation": {"behavior": "Isolated"},
    "pre_tokenizer/Digits": {"individual_digits": False},
    "pre_tokenizer/CharDelimiterSplit": {"delimiter": " "},
    "pre_tokenizer/FixedLength": {"length": 5},
    "model/BPE": {
        "dropout": None, "unk_token": None, "continuing_subword_prefix": None,
        "end_of_word_suffix": None, "fuse_unk": False, "byte_fallback": False,
        "ignore_merges": False,
    },
    "model/WordPiece": {
        "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100,
    },
    "model/Unigram": {"unk_id": 0, "byte_fallback": False},
    "model/WordLevel": {"unk_token": "[UNK]"},
    "added_tokens/AddedToken": {
        "single_word": False, "lstrip": False, "rstrip": False, "normalized": False,
        "special": False,
    },
    "post_processor/BertProcessing": {"sep": ["[SEP]", 102], "cls": ["[CLS]", 101]},
    "post_processor/RobertaProcessing": {
        "sep": ["</s>", 2], "cls": ["<s>", 0], "trim_offsets": True, "add_prefix_space": True,
    },
    "post_processor/ByteLevel": {"trim_offsets": True, "add_prefix_space": True},
    "post_processor/TemplateProcessing": {
        "single": [{"Sequence": {"id": "A", "type_id": 0}}],
        "pair": [{"Sequence": {"id": "A", "type_id": 0}}, {"Sequence": {"id": "B", "type_id": 1}}],
        "special_tokens": {
            name: {"id": name, "ids": [101], "tokens": [name]}
            for name in ("[CLS]", "[SEP]", "start")
        },
    },
    "decoder/WordPiece": {"prefix": "##", "cleanup": True},
    "decoder/BPEDecoder": {"suffix": "</w>"},
    "decoder/Metaspace": {"replacement": "▁", "prepend_scheme": "always"},
    "decoder/CTC": {"pad_token": "<pad>", "word_delimiter_token": "|", "cleanup": True},
    "decoder/Replace": {"pattern": {"String": "▁"}, "content": " "},
    "decoder/Strip": {"content": " ", "start": 0, "stop": 0},
    "truncation/Truncation": {"max_length": 512, "direction": "Right", "strategy": "LongestFirst"},
    "padding/Padding": {
        "strategy": "BatchLongest", "direction": "Right", "pad_to_multiple_of": None, "pad_id": 0,
        "pad_type_id": 0,
    },
}  # fmt: skip
# These change no ID, span or text, so the suite can only see that a port loads them.
WITHOUT_EFFECT = {
    "pre_tokenizer/ByteLevel": {"trim_offsets"},
    "post_processor/ByteLevel": {"use_regex"},
    "decoder/ByteLevel": {"add_prefix_space", "trim_offsets", "use_regex"},
    "decoder/Metaspace": {"split"},
    "truncation/Truncation": {"stride"},
    "padding/Padding": {"pad_token"},
}
CONTENT = {"type", "id", "vocab", "merges", "precompiled_charsmap"}
WHOLE = sorted(
    {
        name.rpartition("/")[0]
        for name in names_under("")
        if name.split("/")[0] in ("normalizer", "pre_tokenizer", "post_processor", "decoder")
        and name.split("/")[1] not in ("null", "Sequence")
    }
)
RIGHT_TRIALS = {}


@pytest.fixture
def asked_once(monkeypatch):
    """A file that a loader leaves as it is has the same answers for all loaders."""
    attempt = trials.attempt

    def remembered(loader, file):
        document = json.loads(file.text)
        loader.port.tokenizer.change(document)
        if document != file.written:
            return attempt(loader, file)
        if file not in RIGHT_TRIALS:
            RIGHT_TRIALS[file] = attempt(loader, file)
        return replace(RIGHT_TRIALS[file], foundations=[])

    monkeypatch.setattr(trials, "attempt", remembered)


def assert_caught_only_in(component, loader):
    report = check("", loader)
    section, kind = component.split("/")
    wrong = having(report, "wrong")
    assert report.status == 1
    assert any(name.startswith(f"{component}/") for name in wrong)
    # A Sequence that is as in some published file has the component as one of its steps.
    for name in (name for name in wrong if not name.startswith(f"{component}/")):
        assert name.startswith(f"{section}/Sequence/"), name
        assert any(steps(file.document, section, kind) for file in whole_suite().files(name))
    (finding,) = findings(report)
    assert finding.component.startswith(f"{component}/")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("component", "option"), [(name, option) for name in OPTIONS for option in OPTIONS[name]]
)
def test_a_loader_that_ignores_an_option(component, option, asked_once):
    loader = fixing(*component.split("/"), **{option: OPTIONS[component][option]})
    assert_caught_only_in(component, loader)


@pytest.mark.slow
@pytest.mark.parametrize("component", WHOLE)
def test_a_loader_that_skips_a_component(component, asked_once):
    section, kind = component.split("/")
    key = {"pre_tokenizer": "pretokenizers", "post_processor": "processors"}.get(section)

    def skip(document):
        if document[section] and document[section]["type"] == kind:
            document[section] = None
        for step in steps(document, section, kind):
            step.clear()
            step.update({"type": "Sequence", key or f"{section}s": []})

    assert_caught_only_in(component, changing(skip))


def test_every_option_that_the_library_saves_is_listed():
    for name in names_under(""):
        component, file = name.rpartition("/")[0], next(whole_suite().files(name))
        section, kind = component.split("/")
        if kind not in ("Sequence", "null", "2.0"):
            saved = json.loads(Tokenizer.from_str(file.text).to_str())
            fields = {key for step in steps(saved, section, kind) for key in step}
            fields -= CONTENT | ({"content"} if section == "added_tokens" else set())
            assert fields == {*OPTIONS.get(component, ()), *WITHOUT_EFFECT.get(component, ())}, name


@pytest.mark.parametrize(
    "section", ["normalizer", "pre_tokenizer", "model", "post_processor", "decoder"]
)
def test_every_component_of_the_library_has_files(section):
    module = getattr(tokenizers, "processors" if section == "post_processor" else f"{section}s")
    abstract = {"Normalizer", "PreTokenizer", "Model", "PostProcessor", "Decoder", "DecodeStream"}
    classes = {name for name, value in vars(module).items() if isinstance(value, type)} - abstract
    assert {name.split("/")[1] for name in names_under(section)} - {"null"} == classes
