"""Mistakes that no catalogue lists are named exactly, or else told without a guess."""

import re
import zlib
from dataclasses import replace

import pytest

import tokconform
from support import serving
from support.harness import Restartable, check, faulty, named, replay_differs, small_gpt2
from tokconform.core.model import Level
from tokconform.faults import Choice
from tokconform.faults.edits import editing, on_decoded, on_ids, on_input, override, reclassing
from tokref.formats.convert import last_merge
from tokref.models.bpe import MergeListBPE
from tokref.unicode import CharSet

CORPORA = ["adversarial", "decoding"]


@pytest.fixture(scope="module")
def right():
    return faulty(small_gpt2())


def diagnosed(port):
    return check(small_gpt2(), port, Level.QUICK, CORPORA)


def gate(python, **options):
    options = {"python": python, "corpus": "adversarial", "pattern": "gpt2", **options}
    return tokconform.check(small_gpt2().name, level="quick", jobs=1, **options)


def untabbed(t):
    return on_input(t, lambda text: text.replace("\t", " "))


def noisy(t):
    """No edit reproduces this: the mistake depends on a checksum of the whole text."""
    return on_input(t, lambda text: text.replace("~", str(zlib.crc32(text.encode()))))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda t: editing(t, (r" ?\p{N}+", r" ?\p{N}")), r"pattern-edit=\x20?\p{N}+=>"),
        (lambda t: reclassing(t, CharSet.of("\x85"), "§"), "class-table=[0085]:symbol"),
        (lambda t: on_ids(t, lambda ids: [n + (n > 900) for n in ids]), "tokens-encoded=[901-999]"),
        (lambda t: on_decoded(t, lambda s: s.replace("w", "")), "text-rewritten=output:every:"),
    ],
    ids=["pattern", "half of a known fault", "tokens", "decoding"],
)  # fmt: skip
def test_one_new_bug_is_one_finding_whose_cause_answers_as_the_port(right, mistake, cause):
    run = diagnosed(port := mistake(right))
    (finding,) = run.findings
    assert finding.causes[0].startswith(cause)
    assert not replay_differs(small_gpt2(), port, run, count=200)


def test_an_inferred_cause_composes_with_a_known_one(right):
    run = diagnosed(untabbed(faulty(small_gpt2(), Choice.parse("bom-stripped"))))
    assert sorted(finding.causes for finding in run.findings) == [
        ["bom-stripped"],
        ["text-rewritten=input:every:[0009]:0020"],
    ]


def test_what_nothing_explains_gets_no_name_and_hides_no_other_bug():
    run = diagnosed(noisy(faulty(small_gpt2(), Choice.parse("nul-truncates"))))
    unknown, known = sorted(run.findings, key=lambda finding: finding.causes)
    assert known.causes == ["nul-truncates"]
    assert (unknown.causes, unknown.stage, unknown.input.raw) == ([], "normalize", b"~")
    assert unknown.title == 'text is changed, as for "~"' and "48 tried" in unknown.detail


@pytest.mark.slow
def test_an_unexplained_failure_is_generalised_by_experiment(right):
    def port(text):
        return right.encode(re.sub("[A-Z]", str(zlib.crc32(text.encode())), text))

    (finding,) = gate(port).runs[0].findings
    assert finding.title.endswith(", for capital letters in ASCII")
    assert finding.detail.startswith("Of 26 such inputs, 26 go wrong")


def test_a_cache_with_a_weak_key_is_named(right):
    def build():
        held = {}
        return override(
            right, ids=lambda ids, s, special: held.setdefault(s.lower(), ids(s, special))
        )

    (finding,) = check(small_gpt2(), Restartable(build), Level.QUICK, ["adversarial"]).findings
    assert (finding.stage, finding.causes) == ("state", ["memory=inputs:lower"])


@pytest.mark.slow
def test_the_unit_of_a_cut_key_is_told(right):
    def build():
        held = {}

        def ids(inherited, text, special):
            key = text.encode("utf-16-le")[:12], special
            return held.setdefault(key, inherited(text, special))

        return override(right, ids=ids)

    (finding,) = check(small_gpt2(), Restartable(build), Level.QUICK, ["adversarial"]).findings
    assert finding.causes == ["memory=inputs:first-utf16:6"]


@pytest.mark.slow
def test_a_lost_merge_is_exact_in_a_port_that_reads_the_merge_list(right):
    pairs = {token: last_merge(right.model, token) for token in right.model.vocab}
    merges = {pair: right.model.vocab[token] for token, pair in pairs.items() if pair}
    del merges["Ġ", "t"]
    model = MergeListBPE(vocab=right.model.vocab, merges=merges, byte_level=True)
    run = diagnosed(port := replace(right, model=model))
    assert [finding.causes for finding in run.findings] == [["merges-header-assumed@merge-list"]]
    assert not replay_differs(small_gpt2(), port, run, count=200)


@pytest.mark.slow
def test_a_cause_that_one_answer_contradicts_takes_no_other_name_with_it(right):
    names = {"input-trimmed", "nul-dropped", "bom-stripped-on-decode", "crlf-translated"}
    many = noisy(faulty(small_gpt2(), *map(Choice.parse, names)))
    port = override(many, ids=lambda ids, s, special: (right.ids if s == " " else ids)(s, special))
    assert named(diagnosed(port)) == names - {"input-trimmed"}


@pytest.mark.slow
def test_serve_replays_an_inferred_cause_and_every_run_reports_it_alike(right):
    (first,) = gate(editing(right, (r" ?\p{N}+", r"\p{N}{1,2}")).encode).runs[0].findings
    port = serving(small_gpt2().name, "--pattern=gpt2", f"--fault={first.causes[0]}")
    (again,) = gate(None, port=port).runs[0].findings
    assert (again.causes, again.title, again.input) == (first.causes, first.title, first.input)
    assert again.explanations == first.explanations


def test_an_error_is_titled_by_the_ports_own_words(right):
    def port(text):
        if text.count("~") % 3 == 1:
            raise ValueError("a non-empty 2nd stack")
        return right.encode(text)

    titles = [f.title + f.detail for f in gate(port).runs[0].findings]
    assert titles and all('"ValueError: a non-empty 2nd stack"' in title for title in titles)


def test_a_digit_in_a_rule_is_shown_as_text_and_not_as_an_id(right):
    def port(text):
        noise = "#" * (1 + zlib.crc32(text.encode()) % 5)
        return right.encode(re.sub(r"(?<=[^\W\d_a-z])0", noise, text))

    (finding,) = gate(port).runs[0].findings
    assert 'followed by "0"' in finding.title
