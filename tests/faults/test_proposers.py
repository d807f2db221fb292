"""From one short failure of a port that shares no code with the faults, its cause is proposed."""

import json
import re
import unicodedata
from functools import cache
from string import ascii_lowercase

import pytest
import tokenizers

from support.reference_samples import BYTE_LEVEL, BYTES, added, document, reference_of
from tokconform.core.model import Answer, Status
from tokconform.core.operations import Op
from tokconform.faults import FAULTS, Choice, Clue, candidates, switch_on
from tokconform.targets.faulty import faulty_target
from tokref import bytelevel

MERGES = ["a b", "c d", "b c", "ab cd", "Ġ Ġ", "e f"]
MARKS = {"type": "Metaspace", "replacement": "▁"}
DIGITS = {"type": "Digits", "individual_digits": True}
PIECES = {"<unk>": 0, "▁": -2, "▁jump": -3, "j": -4.6, "umps": -5, "s": -2, "a": -1.4, "aa": -2.7}
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "vega", "##egan", "[", "]", "sep", "é"]
WORDS += [prefix + letter for prefix in ("", "##") for letter in ascii_lowercase]


def bpe(merges=MERGES, first_step=DIGITS, **changes):
    # The merged tokens are numbered out of order, so that an ID does not follow from a rank.
    vocab = BYTES | {merge.replace(" ", ""): 256 + n for n, merge in enumerate(MERGES[::-1])}
    steps = {"type": "Sequence", "pretokenizers": [first_step, BYTE_LEVEL | {"use_regex": True}]}
    parts = {"normalizer": {"type": "NFC"}, "pre_tokenizer": steps, "decoder": BYTE_LEVEL}
    return document({"type": "BPE", "vocab": vocab, "merges": merges}, **parts | changes)


def unigram(rescore=float):
    vocab = [[piece, float(rescore(score))] for piece, score in PIECES.items()]
    model = {"type": "Unigram", "unk_id": 0, "vocab": vocab}
    return document(model, pre_tokenizer=MARKS, decoder=MARKS)


def bert(prefix="##", spelled="##", **changes):
    vocab = {word.replace("##", spelled): n for n, word in enumerate(WORDS)}
    model = {"type": "WordPiece", "vocab": vocab, "unk_token": "[UNK]"}
    model |= {"continuing_subword_prefix": prefix, "max_input_chars_per_word": 100}
    parts = {
        "added_tokens": [added("[SEP]", special=True, normalized=False) | {"id": 3}],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "sep": ["[SEP]", 3], "cls": ["[CLS]", 2]},
        "decoder": {"type": "WordPiece", "prefix": prefix, "cleanup": True},
    }
    return document(model, **parts | changes)


VOCABULARIES = {"bpe": bpe, "unigram": unigram, "bert": bert, "@@": lambda: bert("@@", "@@")}


@cache
def reference(name):
    return reference_of(VOCABULARIES[name]())


def library(description):
    return tokenizers.Tokenizer.from_str(json.dumps(description))


def encoding(description, prepare=str):
    return lambda text: library(description).encode(prepare(text), add_special_tokens=False).ids


def padded(**settings):
    def encode(text):
        port = library(bert())
        port.enable_padding(**settings)
        return port.encode(text).ids

    return encode


def from_the_end(word):
    ids = []
    while word:
        spellings = (("##" if at else "") + word[at:] for at in range(len(word)))
        at, token = next((at, token) for at, token in enumerate(spellings) if token in WORDS)
        ids, word = [WORDS.index(token), *ids], word[:at]
    return ids


def by_letters(word):
    return [WORDS.index("##" * bool(at) + letter) for at, letter in enumerate(word)]


def numbered_by_merges(ids):
    tokens = sorted(BYTES) + [merge.replace(" ", "") for merge in MERGES]
    return b"".join(bytelevel.unspell(tokens[n]) for n in ids).decode()


def spans_in_spellings(text):
    rows, end = [], 0
    for token, token_id in zip(
        (found := library(bpe()).encode(text)).tokens, found.ids, strict=True
    ):
        rows.append((token_id, end, end := end + len(token.encode())))
    return rows


def spans_in_marked_words(text):
    found, rows = library(unigram()).encode(text), []
    for token_id, token, (start, _) in zip(found.ids, found.tokens, found.offsets, strict=True):
        start = start if token.startswith("▁") else rows[-1][2]
        rows.append((token_id, start, start + len(token.encode())))
    return rows


def spans_one_past_last_start(text):
    found = library(bert()).encode(text, add_special_tokens=False)
    ends = [(len(text[:a].encode()), len(text[: b - 1].encode()) + 1) for a, b in found.offsets]
    return [(token_id, *span) for token_id, span in zip(found.ids, ends, strict=True)]


def pair_lost_with_its_second_text(first, second, limit):
    found = library(bert()).encode(first if second.strip() else "", second)
    return list(zip(found.ids, found.type_ids, strict=True))


def stream_safe(text):
    return unicodedata.normalize("NFC", re.sub("(\u0301{30})(?=\u0301)", "\\1\u034f", text))


def trimmed_if_both(text):
    return text.strip() if text[0].isspace() and text[-1].isspace() else text


def tidied(ids):
    return re.sub(r"([a-zé]) ([,.])", r"\1\2", library(bpe()).decode(ids))


NEW_NUMBER = "\U0001246f"  # a number from Unicode 18 on
NEW_DIGITS = {"type": "Split", "pattern": {"Regex": rf"\p{{N}}|{NEW_NUMBER}"}}
NEW_DIGITS |= {"behavior": "Isolated", "invert": False}
WHOLE_WORDS = {"type": "WordLevel", "vocab": bert()["model"]["vocab"], "unk_token": "[UNK]"}
E, WRAPPED, TEXT = Op.ENCODE, Op.ENCODE_WRAPPED, Op.DECODE_TEXT

# The cause, the vocabulary, the operation, the port, a failing input, and an input not shown.
CASES = [
    ("scores=zeroed", "unigram", E, encoding(unigram(lambda s: 0)), "jumps", "aaa jumps"),
    ("scores=negated", "unigram", E, encoding(unigram(lambda s: -s)), "jumps", "aaaa"),
    ("scores=rounded", "unigram", E, encoding(unigram(round)), "aa", "aaas"),
    ("merges=lost-from:3", "bpe", E, encoding(bpe(MERGES[:3])), "abcd", "ef ab"),
    ("merges=lost-every:2+1", "bpe", E, encoding(bpe(MERGES[::2])), "cd", "ef ab bc"),
    ("merges=sorted", "bpe", E, encoding(bpe(sorted(MERGES))), "bcd", "abcd bcd"),
    ("id-map=decoding:by-merge-and-alphabet:256", "bpe", TEXT, numbered_by_merges, [256], [259, 5]),
    (
        "id-map=encoding:shifted:2",
        "bpe",
        E,
        lambda s: [n + 2 for n in encoding(bpe())(s)],
        "a",
        "bc",
    ),
    ("wordpiece-search=from-end", "bert", E, from_the_end, "vegan", "xegan"),
    ("wordpiece-search=shortest-first", "bert", E, by_letters, "vega", "sep"),
    (
        "wordpiece-search=whole-words",
        "bert",
        E,
        encoding(bert() | {"model": WHOLE_WORDS}),
        "ab",
        "a vegan",
    ),
    ("wordpiece-search=usual-prefix", "@@", E, encoding(bert("##", "@@")), "ab", "a vegan"),
    (
        "unigram-search=from-end",
        "unigram",
        E,
        lambda s: [1, 3, 4, 1, 6][: len(s) - 2],
        "jumps",
        "jumps a",
    ),
    ("padding=right:0:to:16", "bert", WRAPPED, padded(length=16), "a", "a b c"),
    (
        "padding=left:0:multiple:4",
        "bert",
        WRAPPED,
        padded(direction="left", pad_to_multiple_of=4),
        "a",
        "a b c",
    ),
    (
        "stage=first:Lowercase",
        "bert",
        Op.ENCODE_SPECIAL,
        encoding(bert(), str.lower),
        "[SEP]",
        "A[SEP]",
    ),
    (
        "stage=becomes:Digits:white-space",
        "bpe",
        E,
        encoding(bpe(first_step={"type": "WhitespaceSplit"})),
        " ",
        "a  12",
    ),
    (
        "stage=unicode:Digits:18.0",
        "bpe",
        E,
        encoding(bpe(first_step=NEW_DIGITS)),
        f"  {NEW_NUMBER}",
        f"a  {NEW_NUMBER}1",
    ),
    (
        "trimmed-if=both:both-ends:[White_Space]",
        "bpe",
        E,
        encoding(bpe(), trimmed_if_both),
        " a ",
        " a",
    ),
    (
        "stream-safe=marks",
        "bpe",
        E,
        encoding(bpe(normalizer=None), stream_safe),
        "a" + "\u0301" * 31,
        "e" + "\u0301" * 70,
    ),
    (
        "tokens-joined=spaces:as-spelled",
        "bert",
        TEXT,
        lambda ids: " ".join(WORDS[n] for n in ids),
        [4, 5],
        [5, 6, 5],
    ),
    ("space-dropped=before:[002C]:letter", "bpe", TEXT, tidied, [*b"a ,"], [*b"1 , b ,"]),
    ("offsets-of-mapped-text", "bpe", Op.ENCODE_OFFSETS, spans_in_spellings, "é", "a 中 b"),
    ("offsets-in-marked-piece", "unigram", Op.ENCODE_OFFSETS, spans_in_marked_words, "a", "as a"),
    (
        "span-ends-in-last-character",
        "bert",
        Op.ENCODE_OFFSETS,
        spans_one_past_last_start,
        "é",
        "é vegan é",
    ),
    (
        "pair-with-empty=second:tokenless:both-lost",
        "bert",
        Op.ENCODE_PAIR,
        pair_lost_with_its_second_text,
        ("a", "", 0),
        ("b c", " ", 0),
    ),
]


def clue_of(right, op, port, given):
    arguments = given if isinstance(given, tuple) else (given,)
    data = op.takes.spell(*arguments)
    got = Answer(Status.OK, op.gives.from_python(port(*arguments), True))
    return Clue(right, right, op, data, faulty_target(right).answer(op, data), got)


@pytest.mark.parametrize(
    ("cause", "vocabulary", "op", "port", "failing", "other"), CASES, ids=[c[0] for c in CASES]
)
def test_a_cause_is_proposed_and_predicts_the_port(cause, vocabulary, op, port, failing, other):
    right, choice = reference(vocabulary), Choice.parse(cause)
    clue = clue_of(right, op, port, failing)
    assert clue.got != clue.expected
    assert choice in candidates(clue, FAULTS.values())
    imitation = switch_on(right, [choice])
    assert clue.is_reproduced_by(imitation)
    assert clue_of(right, op, port, other).is_reproduced_by(imitation)


def test_padding_is_added_once_to_each_operation():
    port = switch_on(reference("bert"), [Choice.parse("padding=right:0:to:6")])
    a = WORDS.index("a")
    assert port.encode("a") == [a, 0, 0, 0, 0, 0]
    assert port.encode_pair("a", "a") == [(2, 0), (a, 0), (3, 0), (a, 1), (3, 1), (0, 0)]
    assert port.encode_offsets("a") == [(a, 0, 1), *[(0, 0, 0)] * 5]


def test_offsets_can_count_mapped_bytes_within_each_piece_alone():
    port = switch_on(reference("bpe"), [Choice.parse("offsets-in-mapped-piece")])
    assert [row[1:] for row in port.encode_offsets("é!")] == [(0, 2), (2, 4), (2, 3)]
