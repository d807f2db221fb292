"""Every shortcut gives the answers of the plain pipeline. test_merge.py has random vocabularies."""

import gc
import pickle
import random
import weakref
from dataclasses import dataclass, fields, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import vocab
from support.toy_tokenizers import MERGE_LIST, RANKS, SCORES, TEXTS, UNIGRAM, WORDS
from tokconform.faults.edits import override
from tokconform.vocabularies import Spec, open_vocabulary
from tokref import Tokenizer
from tokref.fast import models as fast
from tokref.models.bpe import NEVER, RankBPE, ScoreBPE, merge_plainly
from tokref.normalize import Lowercase, Replace, Surround
from tokref.patterns.dialects import Dialect
from tokref.patterns.pattern import Pattern
from tokref.spans import Spanned
from tokref.split import Behavior, Split
from tokref.tokenizer import PlainTokenizer


@given(
    st.dictionaries(st.text("ab", min_size=2, max_size=5), st.integers(0, 4), max_size=20),
    st.text("ab", max_size=40),
)
def test_the_loops_agree(table, text):
    def rank(left, right):
        return table.get(left + right, NEVER)

    parts = list(text)
    expected = merge_plainly(parts, rank)
    assert fast.merge_short(parts, rank) == expected
    assert fast.merge_long(parts, rank) == expected
    assert fast.merge_by_lookup(text, map(rank, text, text[1:]), table) == expected
    for window in (1, 2, 7):
        assert fast.merge_in_windows(text, rank, window) == expected
    assert parts == list(text)


@pytest.mark.parametrize("quick", [RANKS, MERGE_LIST, SCORES, WORDS, UNIGRAM])
def test_the_fast_tokenizer_answers_as_the_plain_one_with_spans_or_without(quick):
    plain = PlainTokenizer(**{f.name: getattr(quick, f.name) for f in fields(PlainTokenizer)})
    chance = random.Random(0)
    parts = ["a", "aa", " ", "  ", "b", "'", "<s>", "É", "e\u0301", "中", "\n", "▁", "\x01"]
    for text in [*TEXTS, *("".join(chance.choices(parts, k=n % 12)) for n in range(100))]:
        for special in (False, True):
            tokens = plain.tokens(text, special)
            assert quick.tokens(text, special) == tokens
            assert quick.ids(text, special) == plain.ids(text, special) == [t.id for t in tokens]


@pytest.mark.parametrize(
    "methods",
    [{"fuse": lambda _, path: path}, {"beats": lambda _, total, best: total >= best}],
    ids=["the quick search", "the plain search"],
)
def test_a_varied_unigram_model_keeps_its_own_methods(methods):
    model = override(UNIGRAM.model, **methods)
    pieces = ["▁aaa??a", "?" + "a" * 41]
    assert [*map(fast.encoder(model), pieces)] == [*map(model.encode, pieces)]
    assert [*map(model.encode, pieces)] != [*map(UNIGRAM.model.encode, pieces)]


def test_a_window_can_undo_merges_far_behind_it():
    text = "".join(map(chr, range(100, 200)))

    def rank(left, right):  # the last pair goes first, so each new character shifts every pair
        return 300 - ord(left) if len(left + right) == 2 else NEVER

    assert fast.merge_in_windows(text, rank, 3) == merge_plainly(list(text), rank)


def tiny(model_type=RankBPE, **options):
    return Tokenizer(authority="tiktoken", model=model_type(vocab={"a": 0, "aa": 1}), **options)


def test_no_shortcut_passes_over_a_subclass():
    class NeverMerges(RankBPE):
        def merge(self, symbols):
            return symbols

    assert tiny(NeverMerges).merge(["aaa", "a" * 2000]) == [0] * 2003


def test_a_whole_piece_is_not_looked_up_word_by_word():
    tokens = {"▁": 0, "a": 1, "b": 2, "▁ab": 3}
    model = ScoreBPE(
        vocab=tokens, scores={"▁": 0}, byte_fallback=False, unknown="", whole_piece=True
    )
    assert fast.encoder(model)("▁ab▁ab") == model.encode("▁ab▁ab") == [0, 1, 2] * 2


def test_the_plain_pipeline_runs_the_plain_loop_every_time():
    runs = []

    def loop(*arguments):
        runs.append(arguments[0])
        return merge_plainly(*arguments)

    plain = tiny(fast=False)
    assert plain.model.loop is merge_plainly
    assert replace(plain, model=replace(plain.model, loop=loop)).merge(["aaa"] * 2) == [1, 0] * 2
    assert runs == [["a", "a", "a"]] * 2


def test_a_model_of_another_family_runs_both_ways():
    @dataclass(frozen=True, eq=False)
    class Characters:
        vocab: dict
        byte_level = False

        def encode(self, piece):
            return [self.vocab[char] for char in piece]

    quick = Tokenizer(authority="tokenizers", model=Characters({"a": 5, "b": 6}))
    assert quick.encode("aba") == replace(quick, fast=False).encode("aba") == [5, 6, 5]
    assert [token.data for token in quick.trace("ab").merge] == [b"a", b"b"]


def test_a_memo_outlasts_the_variant_that_filled_it():
    right = tiny()
    remembered = fast.encoder(replace(right, wrapper=((0,), ())).model)("aaa")
    assert fast.encoder(right.model)("aaa") is remembered


def test_tables_are_shared_and_last_no_longer_than_their_tokenizers():
    first = tiny()
    second = replace(first, wrapper=((0,), ()))
    assert first.spellings is second.spellings
    assert first.encode("aaa") == pickle.loads(pickle.dumps(first)).encode("aaa") == [1, 0]
    assert fast.encoder(first.model)("aaa") is fast.encoder(second.model)("aaa")
    held = [weakref.ref(first.model), weakref.ref(first.spellings)]
    del first, second
    gc.collect()
    assert [reference() for reference in held] == [None, None]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cl100k_base", "smollm2", "mistral-v3"])
def test_real_vocabularies(name):
    quick = open_vocabulary(Spec(vocab(name))).reference
    plain, chance = replace(quick, fast=False), random.Random(0)
    words = ["the", " of", "ing", " ", "  ", "\n", "é", "中文", "привет", "🦙", "\x04", "12", "▁"]
    texts = ["".join(chance.choices(words, k=size % 30)) for size in range(150)]
    texts += ["".join(chance.choices("etaoinsr", k=size)) for size in (39, 40, 80, 81, 600)]
    for text in [*texts, " " * 600, "a[REFERENCE_DOC_3] b"]:
        assert quick.encode(text) == plain.encode(text), text


@pytest.mark.parametrize("second", Behavior)
@pytest.mark.parametrize("first", Behavior)
def test_one_table_stands_in_for_a_row_of_steps_even_if_their_classes_are_varied(first, second):
    class ForCommas(Pattern):
        def label(self, text):
            return super().label(text.replace(",", "."))

    dots, gaps = ForCommas("[.]", Dialect.RUST), Pattern("[ .]", Dialect.RUST)
    stages = {
        "normalizers": (Replace(Pattern("[x]", Dialect.RUST), ""), Lowercase(), Surround(dots)),
        "splitters": (Split(dots, first), Split(gaps, second)),
    }
    quick, plain, chance = tiny(**stages), tiny(**stages, fast=False), random.Random(0)
    for text in ("".join(chance.choices("aA.,x \u0130", k=n % 9)) for n in range(60)):
        one, other = ([*t.pieces(Spanned.of(text), True)] for t in (quick, plain))
        assert one == other == [*quick.pieces(text, True)]
        assert [p.spans for _, some in one for p in some] == [
            p.spans for _, some in other for p in some
        ]
