"""Kinds of mistake outside the catalogue, each of which one corpus is there to catch."""

import re
import unicodedata
from dataclasses import replace

import pytest

import tokconform
from support.harness import bench_for, faulty, first_catch, home
from tokconform.core.model import Level
from tokconform.faults import Choice
from tokconform.faults.edits import in_model, on_decoded, on_input, override
from tokconform.faults.split.known import CASINGS

pytestmark = pytest.mark.slow


def cutting(pattern):
    """A port that encodes the parts between these places separately."""
    return lambda t: override(
        t,
        ids=lambda ids, text, special: [
            n for part in re.split(pattern, text) for n in ids(part, special)
        ],
    )


def in_chunks(size, ending):
    return lambda t: override(
        t,
        ids=lambda ids, text, special: [
            n
            for part in re.findall(f"(?s).{{{size}}}.*?{ending}|.+", text)
            for n in ids(part, special)
        ],
    )


def in_encode_special(name):
    def mutate(t):
        other = faulty(home("gpt2"), Choice.parse(name))
        return override(t, encode_special=lambda _, text: other.encode_special(text))

    return mutate


def skips_normalizing(unless):
    def normalize(inherited, text):
        return inherited(text) if unless(text) else text

    return lambda t: override(t, normalize=normalize)


def decoded_into(size):
    return lambda t: override(t, decode=lambda decode, ids: decode(ids)[: size(ids)])


def stale_after_long(t):
    last = [[]]

    def ids(inherited, text, special):
        stale = not text and len(last[0]) > 4096
        last[0] = last[0][:1] if stale else inherited(text, special)
        return last[0]

    return override(t, ids=ids)


def dirty_after_error(t):
    kept = bytearray()

    def decode(inherited, ids):
        for n in ids:
            kept.extend(inherited([n]))
        done = bytes(kept)
        kept.clear()
        return done

    return override(t, decode=decode)


def far_in(t):
    return override(
        t, ids=lambda ids, text, special: ids(text, special and text.find("<|") < 65_536)
    )


def misspelled_special(t):
    return on_input(t, lambda text: re.sub(r"<\|endoftex.\|>", "<|endoftext|>", text))


MISTAKES = {
    "eight spaces, then wide": ("cl100k_base", "mosaics", cutting("(?<= {8})(?=\xa0\xa0)")),
    "contraction after a block": ("gpt2", "mosaics", cutting("(?<=[a-z]{32}')")),
    "surrogate pair joined": (
        "gpt2", "mosaics",
        lambda t: on_decoded(t, lambda s: s.replace("\udced\udca0\udcbd\udced\udcb8\udc80", "!")),
    ),
    "quick check passes Hangul": (
        "pythia", "mosaics",
        skips_normalizing(lambda s: not re.fullmatch("[가-힣][\u11a8-\u11c2]", s)),
    ),
    "composed letter is not reopened": (
        "pythia", "mosaics",
        skips_normalizing(lambda s: len(s) != 2 or not unicodedata.decomposition(s[0])),
    ),
    "spaces in encode_special": ("gpt2", "added-tokens", in_encode_special("python-whitespace")),
    "lstrip takes eight": ("roberta", "added-tokens", cutting("(?<= )(?= {8}<mask>)")),
    "special token compared in part": ("gpt2", "added-tokens", misspelled_special),
    "number in a special token": (
        "o200k_harmony", "added-tokens",
        lambda t: on_input(t, lambda text: text.replace("reserved_02", "reserved_2")),
    ),
    "last character is cut off": (
        "probe:boundaries", "short", cutting(r"(?<=a)(?=[\U00020000-\U0002ffff]\Z)"),
    ),
    "special token far in": ("gpt2", "lengths", far_in),
    "chunks end at a line end": ("o200k_base", "lengths", in_chunks(8192, "\n")),
    "chunks end before a space": ("cl100k_base", "lengths", in_chunks(60_000, "(?= )")),
    "position wraps in a piece": (
        "cl100k_base", "lengths", cutting(r"(?<=^.a{65535})"),
    ),
    "16 bytes a token": ("cl100k_base", "lengths", decoded_into(lambda ids: 256 + 16 * len(ids))),
    "empty after long": ("gpt2", "lengths", stale_after_long),
    "noncharacters filtered": (
        "gpt2", "decoding", lambda t: on_decoded(t, lambda text: text.replace("\ufffe", "")),
    ),
    "stray byte token dropped": (
        "mistral", "decoding",
        lambda t: faulty(home("mistral"), Choice.parse("ill-formed-dropped")),
    ),
}  # fmt: skip


@pytest.mark.parametrize("mistake", MISTAKES)
def test_standard_catches(mistake):
    name, corpus, mutate = MISTAKES[mistake]
    spec = home(name)
    assert first_catch(bench_for(spec, mutate(faulty(spec)), Level.STANDARD), [corpus])


@pytest.mark.parametrize("name", ["cl100k_base", "o200k_base"])
def test_each_casing_of_each_contraction_shows(name):
    spec = home(name)
    choices = [Choice.parse(f"contraction-casing-missing={casing}") for casing in CASINGS]
    choices.append(Choice.parse("contraction-invented=eR"))
    benches = {c: bench_for(spec, faulty(spec, c), Level.STANDARD) for c in choices}
    assert [c for c, bench in benches.items() if not first_catch(bench, ["short"])] == []


@pytest.mark.parametrize(
    "mistaken",
    [
        lambda score, token_id: int(score),
        lambda score, token_id: score - token_id / 1e6,
        lambda score, token_id: score + token_id / 1e6,
    ],
    ids=["whole numbers", "ties to the lower ID", "ties to the higher ID"],
)
def test_the_probe_for_ties_shows_scores_that_are_misread(mistaken):
    spec = replace(home("mistral"), probe="ties", formats=("sentencepiece",))
    right = faulty(spec)
    scores = {t: mistaken(s, right.model.vocab[t]) for t, s in right.model.scores.items()}
    assert first_catch(bench_for(spec, in_model(right, scores=scores), Level.QUICK))


def test_what_an_error_leaves_behind_shows():
    port = dirty_after_error(faulty(home("gpt2")))
    (run,) = tokconform.check("gpt2", python=port, corpus="decoding").runs
    assert [finding.stage for finding in run.findings] == ["state"]
