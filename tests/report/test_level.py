"""The level stands beside the verdict, and what is said of it is true."""

import pytest
from msgspec.structs import replace

from support import report_samples as samples
from support.harness import small_gpt2
from tokconform.cases.builtin import builtin_units
from tokconform.cases.recipe import Context
from tokconform.core.model import Level
from tokconform.core.operations import Route
from tokconform.report import html, junit, level, markdown
from tokconform.report.model import Component, Report, Scope, Support
from tokconform.report.terminal import summary_text
from tokconform.vocabularies import open_vocabulary


@pytest.mark.parametrize("view", [summary_text, markdown.render, html.render, junit.render])
def test_a_quick_pass_says_what_it_skipped(view):
    quick = Report(
        runs=[samples.run(corpora={"multilingual": samples.verdicts(100)})], level="quick"
    )
    said = " ".join(view(quick).split())
    for words in ("100 cases judged at level quick.", level.SKIPS["quick"], "No probes ran."):
        assert words in said
    assert "700 languages" not in said


def test_probes_that_ran_and_a_full_check_get_no_such_words():
    assert level.skipped(samples.small()) == level.SKIPS["standard"]
    assert level.skipped(replace(samples.small(), level="full")) == ""


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"scope": Scope.SOME_CORPORA, "corpora": {"short": {}}}, "quick"),
        ({"scope": Scope.SOME_CORPORA, "corpora": {"fuzz": {}}}, ""),
        ({"scope": Scope.OWN_CORPUS}, ""),
        ({"components": [Component("normalizer/NFC/plain", Support.RIGHT)]}, ""),
    ],
)
def test_a_narrower_check_claims_nothing_of_its_level(fields, named):
    report = Report(runs=[samples.run(**fields)], level="quick")
    assert (level.level_of(report), level.skipped(report)) == (named, "")


@pytest.mark.parametrize(
    ("chosen", "words", "size"), [(Level.QUICK, "20 kB", 2e4), (Level.STANDARD, "1 MB", 1e6)]
)
def test_the_longest_text_is_as_long_as_is_said(chosen, words, size):
    vocabulary = open_vocabulary(small_gpt2())
    context = Context(vocabulary, chosen, vocabulary.reference.encode)
    units = [u for u in builtin_units(context, ["lengths"]) if u.route is not Route.IDS]
    longest = max(len(case.data) for unit in units for case in unit.cases(context))
    assert words in level.SKIPS[chosen]
    assert longest == pytest.approx(size, rel=0.15)
