"""Prefix caches and cuts in long text are caught at `standard`, and named."""

import pytest

from support.fast_ports import Caching, backward, chunking, encoding_of, forward, four_threads
from support.harness import check, faulty
from tokconform.cases import seams
from tokconform.cases.recipe import Context
from tokconform.core.model import Level
from tokconform.core.operations import Op
from tokconform.faults import Choice
from tokconform.vocabularies import Spec, open_vocabulary

NAME = "o200k_base"
slow = pytest.mark.slow


def replayed(finding):
    """What `serve --fault` answers to the finding's requests."""
    served = faulty(Spec(NAME), *map(Choice.parse, finding.causes))
    for request in finding.history:
        served.encode(request.input.raw.decode())
    return served.encode(finding.input.raw.decode())


def test_going_back_two_tokens_is_not_enough_for_override():
    served = faulty(Spec(NAME), Choice.parse("prefix-cache=grown:2:1000:characters:back"))
    text = "A long text.\n" * 100 + "@Ove"
    assert faulty(Spec(NAME)).encode(text + "rride")[-1] == 8362
    served.encode(text)
    assert served.encode(text + "rride")[-2:] == [31, 2800]


@pytest.mark.parametrize(
    ("back", "least", "partial", "cause", "words"),
    [
        (0, 0, False, "grown:0:0:characters", "whole"),
        pytest.param(1, 0, True, "shared:1:0:characters", "but for its last token", marks=slow),
        (2, 4096, False, "grown:2:4096:characters", "but for its last two tokens"),
        pytest.param(3, 16384, True, "edited:3:16384:characters", "last three tokens", marks=slow),
    ],
)
def test_a_prefix_cache_is_named_with_two_requests(back, least, partial, cause, words):
    run = check(Spec(NAME), Caching(NAME, back, least, partial), Level.STANDARD, ["prefixes"])
    (finding,) = run.findings
    assert finding.causes == [f"prefix-cache={cause}:back"]
    assert "reuses a cached prefix" in finding.title and finding.title.endswith(words)
    (earlier,) = finding.history
    assert len(earlier.input.raw) <= least + 20
    assert replayed(finding) == finding.got != finding.expected


@slow
def test_a_cache_that_resumes_by_the_length_of_decoded_text_is_named():
    class ByLength(Caching):
        def resume(self, kept, text):
            return kept + self.encoding.encode_ordinary(text[len(self.encoding.decode(kept)) :])

    run = check(Spec(NAME), ByLength(NAME, 1, 1000), Level.STANDARD, ["prefixes"])
    assert [f.causes for f in run.findings] == [["prefix-cache=grown:1:1000:characters:skipped"]]


@pytest.mark.parametrize(
    ("port", "cause"),
    [
        ((backward, "\n", 8192), "after:line-end:8192:characters:last:8192"),
        ((forward, ".", 1000, True, True), "after:full-stop:1000:bytes:next:1000"),
        *(
            pytest.param(*row, marks=slow)
            for row in [
                ((backward, ".", 32768), "after:full-stop:32768:characters:last:32768"),
                ((backward, " ", 50_001, False), "before:space:50001:characters:last:50001"),
                ((four_threads, "\n", 32768), "after:line-end:32767:characters:grid:1/4"),
                ((backward, "\n", 2**20), "after:line-end:1048576:characters:last:1048576"),
            ]
        ),
    ],
)
def test_cuts_in_long_text_are_named(port, cause):
    run = check(Spec(NAME), chunking(NAME, *port), Level.STANDARD, ["seams"])
    (finding,) = run.findings
    assert finding.causes == [f"seams={cause}"]
    assert finding.title.startswith("long text is cut ")
    assert replayed(finding) == finding.got != finding.expected


@slow
@pytest.mark.parametrize("size", [8192, 279_389])
def test_a_cut_that_is_unsafe_only_inside_a_run_is_named(size):
    port = chunking("gpt2", forward, "\n", size, after=False)
    (finding,) = check(Spec("gpt2"), port, Level.STANDARD, ["seams"]).findings
    assert finding.causes == [f"seams=before:line-end:{size}:characters:next:{size}"]


@pytest.mark.parametrize(
    ("cut", "mark", "after"), [(forward, "\n", False), (forward, ".", True), (backward, "\n", True)]
)
def test_a_single_cut_is_caught_wherever_its_size_falls(monkeypatch, cut, mark, after):
    monkeypatch.setattr(seams, "SIZES", (1000,))
    right = encoding_of("gpt2").encode_ordinary
    context = Context(open_vocabulary(Spec("gpt2")), Level.STANDARD, right)
    texts = [case.data.decode() for recipe in seams.seams(context) for case in recipe.make()]
    for size in range(510, 760):
        encode = chunking("gpt2", cut, mark, size, after).functions[Op.ENCODE]
        assert any(encode(text) != right(text) for text in texts), size


def test_a_cut_that_is_always_safe_passes():
    """GPT-2 has no token with a space after its first character."""
    port = chunking("gpt2", forward, " ", 4096, after=False)
    run = check(Spec("gpt2"), port, Level.STANDARD, ["seams", "prefixes"])
    assert not run.findings and run.verdicts["pass"] > 100


def test_a_rule_that_is_only_part_of_the_mistake_is_not_named(monkeypatch):
    """This port cuts at line ends as a known rule does, but elsewhere if the text has a digit."""
    usual, other = (chunking(NAME, backward, mark, 2000).functions[Op.ENCODE] for mark in "\n.")
    port = chunking(NAME, backward, "\n", 2000)
    port.functions = {Op.ENCODE: lambda s: (other if any(map(str.isdigit, s)) else usual)(s)}

    def general_search(result, **_):
        raise LookupError(sum(len(record.failures) for record in result.records))

    # All the failures must be left to the general search, which is too slow to run here.
    monkeypatch.setattr("tokconform.diagnose.diagnose_port", general_search)
    with pytest.raises(LookupError, match=r"^(8|9|10)$"):
        check(Spec(NAME), port, Level.STANDARD, ["seams"])
