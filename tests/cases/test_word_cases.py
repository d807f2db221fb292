"""The cases and probe vocabularies for WordPiece and Unigram."""

import pytest
import tokenizers

from support import vocab
from support.harness import bench_for, first_catch
from tokconform.cases.builtin import builtin_units
from tokconform.cases.recipe import Context
from tokconform.core.model import Level
from tokconform.core.operations import Route
from tokconform.vocabularies import Spec, open_vocabulary, probes
from tokref import formats


def texts(vocabulary, level, corpus):
    context = Context(vocabulary, level, vocabulary.reference.encode)
    units = (unit for unit in builtin_units(context, [corpus]) if unit.route is Route.TEXT)
    return [case.data.decode() for unit in units for case in unit.cases(context)]


def never_produced(name):
    """The library, and the spellings of the ordinary tokens that it gives for no case."""
    vocabulary = open_vocabulary(Spec(vocab(name)))
    library = tokenizers.Tokenizer.from_file(str(vocabulary.files("tokenizer.json")[0]))
    cases = texts(vocabulary, Level.STANDARD, "vocabulary")
    produced = {n for encoding in library.encode_batch_fast(cases) for n in encoding.ids}
    missed = vocabulary.tokens.keys() - produced - vocabulary.added_ids
    return library, [*map(library.id_to_token, missed)]


def words_of(library, text):
    return library.pre_tokenizer.pre_tokenize_str(library.normalizer.normalize_str(text))


def test_each_token_of_bert_is_produced_unless_no_word_can_hold_it():
    library, missed = never_produced("bert")
    in_words = [token.replace("##", "a", 1) for token in missed]
    assert [text for text in in_words if len(words_of(library, text)) == 1] == []


@pytest.mark.slow
def test_each_token_of_xlm_r_is_produced_unless_its_own_parts_beat_it():
    library, missed = never_produced("xlm-r")
    unbeaten = [token for token in missed if len(library.model.tokenize(token)) == 1]
    assert unbeaten == ["\x85"]  # white space, which is dropped before the model sees it


@pytest.mark.slow
def test_the_full_level_holds_every_key_of_a_character_map():
    vocabulary = open_vocabulary(Spec(vocab("t5")))
    keys = {key for key, _ in vocabulary.reference.normalizers[0].table.entries()}
    words = {
        word for text in texts(vocabulary, Level.FULL, "normalization") for word in text.split(" ")
    }
    assert {key for key in keys if " " not in key} <= words


def spec_of(name, format_name):
    if format_name == "sentencepiece":
        return Spec(str(open_vocabulary(Spec(vocab(name))).sibling(format_name)))
    return Spec(vocab(name))


PORTS = [
    ("bert", "tokenizer.json"),
    ("bert", "vocab.txt"),
    ("bert", "gguf"),
    ("t5", "tokenizer.json"),
    ("t5", "sentencepiece"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "format_name"), PORTS)
def test_a_right_reader_of_each_probe_s_file_answers_as_the_library(name, format_name):
    parent = spec_of(name, format_name)
    names = probes.applicable(open_vocabulary(parent), [format_name])
    assert {"characters", "long-tokens", "special-ids"} < set(names)
    for probe in names:
        spec = Spec(parent.name, probe=probe, formats=(format_name,))
        (path,) = open_vocabulary(spec).files(format_name)
        port = formats.read(formats.locate(path))
        assert first_catch(bench_for(spec, port, Level.QUICK)) is None, probe


def test_only_one_probe_moves_the_special_tokens():
    parent = open_vocabulary(Spec(vocab("bert")))
    built = {
        n: probes.build(parent, n, ["vocab.txt"]) for n in probes.applicable(parent, ["vocab.txt"])
    }
    moved = [n for n, probe in built.items() if set(probe.added) != set(parent.added)]
    assert moved == ["special-ids"]
    assert built["special-ids"].reference.encode_wrapped("\u2602") == [
        built["special-ids"].ids[token] for token in ("[CLS]", "[UNK]", "[SEP]")
    ]


def test_a_port_that_renumbers_a_model_file_gets_no_probes():
    assert probes.applicable(open_vocabulary(Spec(vocab("t5"))), ["sentencepiece"]) == []
