"""The faults of WordPiece and Unigram answer as the ports that have them do, and are named."""

import json

import pytest
import tokenizers

from support.derived_models import small
from support.harness import check, faulty, home, judge_names, named
from tokconform.core.model import Level
from tokconform.core.operations import Op
from tokconform.faults import Choice
from tokconform.targets.libraries import open_library
from tokconform.vocabularies import open_vocabulary

# The right IDs are those of tokenizers, and the wrong ones were recorded from published ports.
ON_BERT = [
    ("accents-kept", "naïve", [15743], [100]),
    ("wordpiece-partial-unk", "dog🐕", [100], [3899, 100]),
    ("decomposition-first-only", "가", [1455, 30006], [1455]),
    ("wordpiece-stuck-in-trie", "1s", [1015, 2015], [100]),
    ("final-sigma", "aΣ", [1037, 29733], [1037, 19579]),
    ("cjk-by-utf16-unit", "0\U00020000", [1014, 100], [100]),
    ("cjk-extension-e-whole", "x\U0002b830y", [100], [1060, 100, 1061]),
]


@pytest.mark.parametrize(("name", "text", "right", "wrong"), ON_BERT)
def test_a_fault_gives_what_its_port_gives(name, text, right, wrong):
    assert faulty(home("bert")).encode(text) == right
    assert faulty(home("bert"), Choice.parse(name)).encode(text) == wrong


# The right IDs are those of sentencepiece.
@pytest.mark.parametrize(
    ("name", "text", "right", "wrong"),
    [
        ("sums-restart-at-unknown", "\u0323 lll", [3, 2, 3, 40, 195], [3, 2, 3, 195, 40]),
        ("unigram-backwards", "ggg", [3, 122, 4102], [3, 4102, 122]),
    ],
)
def test_a_fault_in_sums_decides_a_tie_as_its_port_does(name, text, right, wrong):
    assert faulty(home("t5-model")).encode(text) == right
    assert faulty(home("t5-model"), Choice.parse(name)).encode(text) == wrong


def test_sums_across_words_are_those_of_the_library_with_no_split():
    document = json.loads(open_vocabulary(home("t5")).files("tokenizer.json")[0].read_bytes())
    library = tokenizers.Tokenizer.from_str(json.dumps(document))
    library.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace(split=False)
    texts = ["x ggggg", "the cat ggggggggg", "Hello -------"]
    wrong = [library.encode(text, add_special_tokens=False).ids for text in texts]
    port = faulty(home("t5"), Choice.parse("sums-across-words"))
    assert [*map(port.encode, texts)] == wrong != [*map(faulty(home("t5")).encode, texts)]


@pytest.mark.parametrize("name", ["ascii-only-whitespace", "java-whitespace"])
def test_a_wrong_class_of_white_space_holds_in_berts_normalizer_too(name):
    assert faulty(home("bert"), Choice.parse(name)).encode("a\xa0b") == [100]


def test_the_faults_that_follow_sentencepiece_add_up_to_it():
    names = ("charsmap-by-longest-key", "only-blanks-separate", "sums-as-sentencepiece")
    port = faulty(home("t5"), *map(Choice.parse, names))
    library = open_library("sentencepiece", open_vocabulary(home("t5-model")))
    texts = ["\xaa\u0301", "\u1100\u1161", "a\x85b", *(f"the {c * 7} {c * 5}" for c in "0-.=aoz")]
    right = [library.answer(Op.ENCODE, text.encode()).ids for text in texts]
    assert [*map(port.encode, texts)] == right != [*map(faulty(home("t5")).encode, texts)]


@pytest.mark.parametrize("name", ["bert", "t5"])
def test_tokens_that_are_never_formed_are_as_good_as_absent(name):
    right = faulty(home(name))
    document = json.loads(open_vocabulary(home(name)).files("tokenizer.json")[0].read_bytes())
    lost, vocab = ("##s", "the", "z", "▁the", "ing"), document["model"]["vocab"]
    if name == "bert":
        document["model"]["vocab"] = {"?" + t if t in lost else t: n for t, n in vocab.items()}
    else:
        document["model"]["vocab"] = [["?" * 9 + t if t in lost else t, s] for t, s in vocab]
    ids = "+".join(str(right.model.vocab[t]) for t in lost if t in right.model.vocab)
    port = faulty(home(name), Choice.parse(f"tokens-lost=[{ids}]:unformed"))
    text = "the zebras are zigzagging ☂z☂ z"
    library = tokenizers.Tokenizer.from_str(json.dumps(document))
    assert port.encode_wrapped(text) == library.encode(text).ids != right.encode_wrapped(text)


@pytest.mark.slow
@pytest.mark.parametrize(
    "names",
    # The last has many twins, each of which is held to all that is known.
    ["accents-kept,wordpiece-partial-unk,word-limit=150", "only-blanks-separate"],
)
def test_each_bug_of_a_port_is_one_finding(names):
    choices = [*map(Choice.parse, names.split(","))]
    spec = home(choices[0].fault.home)
    run = check(spec, faulty(spec, *choices), Level.QUICK)
    assert (judge_names(run, choices), len(run.findings)) == ("right", len(choices))


@pytest.mark.slow
def test_a_port_of_the_original_bert_is_told_so():
    from transformers.models.bert.tokenization_bert_legacy import BasicTokenizer, WordpieceTokenizer

    vocab = faulty(home("bert")).model.vocab
    words, pieces = BasicTokenizer(), WordpieceTokenizer(vocab, "[UNK]", 200)

    class Original:
        def encode(self, text):
            return [
                vocab[token] for word in words.tokenize(text) for token in pieces.tokenize(word)
            ]

    run = check(home("bert"), Original(), Level.QUICK)
    assert {"cjk-extension-e-whole", "final-sigma", "word-limit-200"} < named(run)
    assert any("answers as the original BERT does" in note for note in run.notes)


def test_all_marks_are_those_of_the_ports_own_unicode_version():
    causes = map(Choice.parse, ["all-marks-stripped", "one-table-unicode-version=accent:15.0"])
    spacing_mark_of_15 = "\u0cf3"
    assert faulty(small("bert"), *causes).normalize(f"a{spacing_mark_of_15}") == "a"


def test_an_added_token_is_overwritten_only_by_one_that_follows_it_at_once():
    right = faulty(home("bert"))
    port = faulty(home("bert"), Choice.parse("added-token-overwritten"))
    assert port.encode_special("a[MASK][PAD]") == right.encode_special("a[PAD]")
    apart = "a[MASK]\u05aa[PAD]"  # Normalizing deletes this accent.
    assert port.encode_special(apart) == right.encode_special(apart)
