"""Faults are values that stack, and that fail only on purpose."""

import json
import os
import pickle
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import ROOT
from support.released_causes import digest
from support.toy_tokenizers import MERGE_LIST, RANKS, SCORES, TOKENS, UNIGRAM, WORDS, exercise
from tokconform.core.model import CheckError, Stage
from tokconform.faults import CATALOGUE, Choice, Fault, by_stage, switch_on
from tokconform.faults.edits import in_model, on_input, override, owner


@pytest.mark.parametrize(
    "right",
    [RANKS, MERGE_LIST, SCORES, WORDS, UNIGRAM],
    ids=["ranks", "list", "scores", "wordpiece", "unigram"],
)
def test_faults_alone_and_stacked_raise_nothing_by_accident(right):
    active = [choice for choice in by_stage() if switch_on(right, [choice])]
    chance = random.Random(0)
    stacks = [*([choice] for choice in active), *(chance.sample(active, 4) for _ in range(40))]
    variants = list(filter(None, (switch_on(right, stack) for stack in stacks)))
    assert len(variants) > len(active) > 60
    for variant in variants:
        exercise(variant)


def test_a_fault_of_bpe_is_idle_on_another_family():
    other = replace(RANKS, model=SimpleNamespace(vocab=TOKENS, byte_level=True))
    for name in ("ties-rightmost", "merges-last-line-dropped", "whole-piece-lookup-missing"):
        assert switch_on(other, [Choice.parse(name)]) is None


def test_overrides_stack_and_leave_the_original_alone():
    seen = []

    def encode(inherited, piece):
        seen.append(owner(inherited).whole_piece)
        return inherited(piece * 2)

    twice = in_model(in_model(in_model(RANKS, encode=encode), encode=encode), whole_piece=False)
    assert (twice.encode("b"), RANKS.encode("b")) == ([98] * 4, [98])
    assert seen == [False, False]


def test_a_misspelled_seam_is_refused():
    with pytest.raises(AttributeError, match="splat"):
        override(RANKS, splat=print)


def test_a_fault_need_not_be_in_the_catalogue():
    loses = Fault(
        "loses", Stage.NORMALIZE, "", "", "", example="x",
        vary=lambda t, char: on_input(t, lambda text: text.replace(char, "")),
    )  # fmt: skip
    port = switch_on(RANKS, [Choice(loses, "c"), Choice.parse("nul-dropped")])
    assert port.encode("c\0d") == [100]


def test_a_typo_in_a_fault_is_not_blamed_on_its_value():
    typo = replace(CATALOGUE["bos-added"], vary=lambda t, value: {}["typo"])
    with pytest.raises(KeyError):
        switch_on(RANKS, [Choice(typo, "1")])


@pytest.mark.parametrize(
    "written",
    [
        "input-truncated=3",
        "bos-added=x",
        "added-token-missing=1+",
        "special-invented=<x>",
        "special-id-wrong=1:2:3",
        "wrong-split-pattern=gpt9",
        "unasked-normalization=nfx",
    ],
)
def test_a_bad_value_is_refused_with_an_example(written):
    with pytest.raises(CheckError, match=r"is no value for the fault .* An example is"):
        switch_on(RANKS, [Choice.parse(written)])


def test_choices_can_be_sorted_and_sent_to_a_worker():
    choices = by_stage()
    assert pickle.loads(pickle.dumps(choices)) == choices
    assert [choice.name for choice in sorted(choices)] == sorted(CATALOGUE)


def test_the_catalogue_is_whole_without_docstrings():
    generator = "runpy.run_path('scripts/reference_pages.py')"
    script = f"import runpy; print({generator}['page']('faults.md'), end='')"
    page = subprocess.check_output(
        [sys.executable, "-c", script],
        cwd=ROOT,
        env={**os.environ, "PYTHONOPTIMIZE": "2", "PYTHONUTF8": "1"},
    )
    assert page == (ROOT / "docs/reference/faults.md").read_bytes(), "run the generator"


def test_each_cause_that_a_release_could_write_answers_as_it_did():
    recorded = json.loads(Path(__file__).with_name("released_causes.json").read_text())
    assert [causes for causes, then in recorded.items() if digest(causes) != then] == []
