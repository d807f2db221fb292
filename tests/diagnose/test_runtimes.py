"""A common mistake gets its cause whichever runtime's Unicode tables the port makes it with."""

import unicodedata
from functools import partial

import pytest
from tokenizers import normalizers

from support.harness import check, faulty, home, offering
from tokconform.core.model import Level
from tokconform.core.operations import Op
from tokconform.faults import Choice
from tokconform.faults.edits import on_input

pytestmark = pytest.mark.slow


def causes(vocabulary, change, *faults):
    spec = home(vocabulary)
    port = on_input(faulty(spec, *map(Choice.parse, faults)), change)
    run = check(spec, offering(port, [Op.ENCODE]), Level.QUICK)
    return sorted(finding.causes[0] if finding.causes else "" for finding in run.findings)


def one_to_one(text):
    return "".join(char.lower()[0] for char in text)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (partial(unicodedata.normalize, "NFKC"), "unasked-normalization-version=NFKC:"),
        (partial(unicodedata.normalize, "NFD"), "unasked-normalization-version=NFD:"),
        (normalizers.NFKC().normalize_str, "unasked-normalization-version=NFKC:9.0"),
        (normalizers.Lowercase().normalize_str, "unasked-lowering=each-character:17.0"),
        (str.lower, "unasked-lowering=final-sigma:"),
        (one_to_one, "unasked-lowering=one-to-one:"),
        (lambda text: text.encode().lower().decode(), "unasked-ascii-lowering"),
        (
            lambda text: text.encode("cp1252", "replace").decode("cp1252"),
            "text-converted=input:to-",
        ),
    ],
)
def test_an_unasked_change_of_the_whole_text_is_named(change, cause):
    # On a Python with Unicode 16.0, the fault without a version is the exact one.
    plain = cause.replace("-version", "").rstrip(":")
    (found,) = causes("gpt2", change)
    assert found.startswith(cause) or found == plain


def without_marks(text, is_mark, form="NFD"):
    return "".join(char for char in unicodedata.normalize(form, text) if not is_mark(char))


@pytest.mark.parametrize(
    ("vocabulary", "conversion", "is_mark", "form"),
    [
        ("gpt2", "unaccented", lambda char: unicodedata.category(char) == "Mn", "NFD"),
        ("gpt2", "latin-unaccented", lambda char: "\u0300" <= char <= "\u036f", "NFD"),
        ("bert", "NFKD-ascii", lambda char: not char.isascii(), "NFKD"),
    ],
)
def test_unasked_stripping_of_accents_is_one_finding(vocabulary, conversion, is_mark, form):
    (found,) = causes(vocabulary, partial(without_marks, is_mark=is_mark, form=form))
    assert found.startswith(f"text-converted=input:{conversion}")


def test_accents_that_are_told_by_their_combining_class_are_named():
    change = partial(without_marks, is_mark=unicodedata.combining)
    found = causes("bert", change, "accents-kept")
    assert "" not in found
    assert any(cause.startswith("accents-by-combining-class=") for cause in found)


def test_lowering_after_a_normal_form_is_two_known_mistakes():
    lowering, form = causes("gpt2", lambda text: unicodedata.normalize("NFKC", text).lower())
    assert lowering.startswith("unasked-lowering=")
    assert form.startswith("unasked-normalization")


@pytest.mark.parametrize("version", ["14.0", "16.0"])
def test_a_form_that_the_vocabulary_asks_for_is_not_called_unasked(version):
    spec = home("pythia")
    port = faulty(spec, Choice.parse(f"normalizer-unicode-version={version}"))
    (finding,) = check(spec, offering(port, [Op.ENCODE]), Level.QUICK).findings
    assert {cause.partition("=")[0] for cause in finding.causes} == {"normalizer-unicode-version"}


def test_a_version_is_corrected_once_another_bug_no_longer_hides_it():
    found = causes("mistral", normalizers.NFKC().normalize_str, "unknown-for-each-character")
    assert found == ["unasked-normalization-version=NFKC:9.0", "unknown-for-each-character"]


def test_missing_byte_fallback_is_named_in_a_port_that_fuses_no_unknown_tokens():
    faults = ("byte-fallback-missing", "setting=model.fuse_unknown:off")
    assert causes("mistral-json", str, *faults) == ["unknown-for-each-character"]
