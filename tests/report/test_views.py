"""The terminal summary, Markdown, JUnit and the saved files."""

import io
import json
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from support import report_samples as samples
from support.report_samples import (
    ACCEPTED,
    BOM,
    EMPTY,
    UNICODE,
    WHITESPACE,
    finding,
    run,
    text,
    verdicts,
)
from tokconform.core.model import CheckError, Verdict
from tokconform.report import charts, junit, markdown, overview, store
from tokconform.report.model import Report, Timing
from tokconform.report.terminal import print_summary, summary_text

seeded = settings(derandomize=True, max_examples=25, deadline=None, database=None)
awkward = st.lists(st.sampled_from([*"`|\\\n\r <>*_#[]()&!~\x00\ufffe", "```", "a"])).map("".join)
SLOW = finding(verdict=Verdict.SLOW, got=None)


def crowded():
    wordy = [replace(UNICODE, causes=[f"cause-{n}"], detail="word " * 200) for n in range(30)]
    notes = [f"note {n} " * 40 for n in range(20)]
    runs = [
        run(*wordy, vocabulary=f"山/{v}", target=f"node {'deep/' * 30}{t}.js", notes=notes)
        for v in range(7)
        for t in range(3)
    ]
    runs[-1].problems = ["the baseline is stale"]
    return Report(runs=runs, complete=False, interrupted=True)


@pytest.mark.parametrize("make", [samples.javascript_port, samples.hostile, crowded, Report])
def test_the_summary_is_printable(make, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("TTY_COMPATIBLE", "0")
    print_summary(make(), tmp_path)
    *lines, path = capsys.readouterr().out.splitlines()
    assert all(line.isprintable() for line in lines)
    assert path == f"Report: {tmp_path / 'report.html'}"


def test_each_finding_is_told_whole_with_its_command():
    title = "a long title " * 20 + "with an end"
    found = [finding(f"cause-{n}", title=title, detail="word " * 200) for n in range(12)]
    summary = summary_text(Report(runs=[run(*found)], command=["tokconform", "check"]))
    assert (summary.count(title), summary.count("word")) == (12, 12 * 200)
    assert all(f"tokconform check --finding cause-{n}\n" in summary for n in range(12))


def test_a_crowded_summary_keeps_what_matters():
    summary = summary_text(crowded())
    for part in ("node 2.js", "[cause-29]", "is stale", "Incomplete"):
        assert part in summary


@pytest.mark.parametrize(
    ("commands", "names"),
    [
        (["/usr/bin/python3 -S src/port.py {tiktoken}"], ["python3 port.py"]),
        (["env A=1 build/adapter --fast {tokenizer.json}"], ["adapter"]),
        (["http://127.0.0.1:8080/v1"], ["http://127.0.0.1:8080/v1"]),
        (["old/adapter", "new/adapter"], ["old/adapter", "new/adapter"]),
    ],
)
def test_a_port_goes_by_the_name_of_its_program(commands, names):
    summary = summary_text(Report(runs=[run(target=command) for command in commands]))
    assert all(f"ok   {name}  gpt2" in summary for name in names)


def test_a_bug_is_one_finding_across_a_vocabulary_and_its_probes():
    def report(*on_probe):
        real = finding("limit=512", detail="What was measured: text is lost. Of 9, 9 go wrong.")
        probes = (
            run(f, vocabulary=f"gpt2/probe:{n}", probe_of="gpt2") for n, f in enumerate(on_probe)
        )
        return Report(runs=[run(real), *probes])

    one = report(finding("limit=511", "b"), finding("", "c", title="text is lost"), finding(""))
    assert [bug.count for bug in overview.bugs(one)] == [4]
    assert overview.cause_matrix(one).causes == {"limit=512": [4]}
    assert len(overview.bugs(report(finding("other"), finding("", "c")))) == 3


def test_the_summary_says_what_where_why_and_what_to_do():
    summary = summary_text(samples.small())
    parts = [
        "js-port 1.0  gpt2, 3 probes  300 pass, 212 wrong",
        "error[js-whitespace]",
        "424 cases",
        r'''"\u0085's"''',
        r'''126 "\xc2"  227 "\x85"  338 "'s"''',
        r'''126 "\xc2"  227 "\x85"  6 "'"  82 "s"''',
        "lacks U+0085",
        r"Write \p{White_Space}",
        "warning[slow]",
        "accepted[cleanup-spaces]",
        "unchecked: decode_stream",
        "skipped: ",
        "Diverges: 4 failing findings",
    ]
    places = [summary.index(part) for part in parts]
    assert places == sorted(places)
    assert summary.count("[js-whitespace]") == 1
    assert "undefined: " not in summary  # nothing can be done about those cases


def test_a_shared_cause_is_shown_where_it_fails():
    runs = [run(replace(BOM, accepted=True)), run(BOM, vocabulary="other")]
    summary = summary_text(Report(runs=runs))
    assert "error[bom-stripped]" in summary
    assert "accepted[" not in summary


def test_a_wrong_reference_is_blamed():
    summary = summary_text(Report(runs=[run(replace(BOM, reference_is_wrong=True))]))
    assert "tokconform's reference is wrong" in summary
    assert "and not in the port" in " ".join(summary.split())


def test_a_late_difference_stays_in_view():
    ids = list(range(5000))
    prose = "".join(f"{n}é" for n in range(2000))
    late = [
        finding("ids", expected=[*ids, 11111], got=[*ids, 22222]),
        replace(BOM, expected=text(prose + "right"), got=text(prose + "wrong")),
    ]
    summary = summary_text(Report(runs=[run(*late)]))
    for part in ("11111]", "22222]", "at token 5,000", 'éright"', 'éwrong"'):
        assert part in summary
    assert "\\x" not in summary


def test_an_ascii_terminal_gets_escapes(monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr("sys.stdout", stream)
    print_summary(Report(runs=[run(finding(input="山"))]), None)
    assert rb'"\u5c71"' in stream.buffer.getvalue()


@pytest.mark.parametrize(
    ("report", "status"),
    [
        (Report(runs=[run()]), 0),
        (Report(runs=[run(ACCEPTED, SLOW)], complete=False), 0),
        (Report(runs=[run(), run(probe_of="gpt2", verdicts=verdicts(0))]), 0),
        (Report(runs=[run(WHITESPACE)]), 1),
        (Report(runs=[run(), run(EMPTY, probe_of="gpt2")]), 1),
        (Report(runs=[run(ACCEPTED), run(replace(ACCEPTED, accepted=False))]), 1),
        (Report(runs=[run(problems=["stale"])]), 1),
        (Report(runs=[run()], interrupted=True), 2),
        (Report(runs=[run(), run(verdicts=verdicts(0))]), 2),
        (Report(), 2),
    ],
)
def test_junit_fails_exactly_when_the_check_does(report, status):
    root = ElementTree.fromstring(junit.render(report))
    failed = len(root.findall(".//failure") + root.findall(".//error"))
    assert report.status == status
    assert bool(failed) == bool(status)
    assert int(root.get("failures")) + int(root.get("errors")) == failed


@seeded
@given(st.text(st.characters(), max_size=20) | awkward | st.just(samples.HOSTILE))
def test_junit_is_well_formed_for_any_text(words):
    root = ElementTree.fromstring(junit.render(samples.hostile(words)).encode())
    assert root.get("failures") == "4"


def structure(source):
    """The kinds of Markdown elements, apart from text and code spans."""
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(source)
    found = [token for block in blocks for token in [block, *(block.children or [])]]
    return [token.type for token in found if token.type not in ("text", "code_inline")]


@seeded
@given(awkward | st.just(samples.HOSTILE))
def test_user_text_adds_nothing_to_markdown(words):
    harmless = structure(markdown.render(samples.hostile("word")))
    assert structure(markdown.render(samples.hostile(f"{words}x{words}"))) == harmless


def test_the_matrix_counts_cases_by_cause():
    lines = markdown.matrix(samples.three_ports()).splitlines()
    assert lines[0] == "| Cause | `js-port 1.0` | `./c-port` | `tiktoken` |"
    assert lines[2] == "| `unicode-table-version=17.0` | 4,657 | 4,657 |  |"
    assert "| `js-whitespace` | 424 |  |  |" in lines


def test_the_step_summary_is_appended_within_its_limit(tmp_path, monkeypatch):
    path = tmp_path / "summary.md"
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    store.write_step_summary(samples.small())
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(path))
    path.write_text("x" * (2**20 - 2000))
    for _ in range(4):
        store.write_step_summary(samples.small())
    added = path.read_text(encoding="utf-8")[2**20 - 2000 :]
    assert path.stat().st_size <= 2**20
    assert added.startswith("\n# tokconform: diverges")
    assert "Cut to fit" in added
    assert added.count("```") % 2 == 0


def test_a_saved_report_loads_again_and_is_easy_to_review(tmp_path):
    report = samples.javascript_port()
    store.save(report, tmp_path)
    assert store.load(tmp_path) == report
    assert '\n          "expected": [\n            126,\n' in (tmp_path / "report.json").read_text()
    sizes = {path.name: path.stat().st_size for path in tmp_path.iterdir()}
    assert sizes.pop("report.json")
    assert sorted(sizes) == ["junit.xml", "report.html", "report.md"]
    assert max(sizes.values()) < 100_000  # though an input has a megabyte


def test_a_lone_surrogate_does_not_spoil_the_files(tmp_path):
    store.save(samples.hostile(), tmp_path)
    assert "\\udc80" in store.load(tmp_path).runs[0].target


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda good: good[:200], "damaged"),
        (lambda good: "", "damaged"),
        (lambda good: "{}", "damaged"),
        (lambda good: '{"format": 1}', "not a tokconform report"),
        (lambda good: good.replace("c2852773", "zz"), "not in hex"),
        (lambda good: good.replace("65279\n", "9999999999\n"), "not of code points"),
        (lambda good: good.replace('"shard": null', '"shard": [3, 2]'), "no shard 3 of 2"),
        (lambda good: json.dumps({"format": 2, "runs": "new"}), "format 2.*Upgrade"),
    ],
)
def test_a_bad_file_is_refused_clearly(spoil, message, tmp_path):
    store.save(Report(runs=[run(WHITESPACE)]), tmp_path)
    path = tmp_path / "report.json"
    path.write_text(spoil(path.read_text()))
    with pytest.raises(CheckError, match=message):
        store.load(tmp_path)


def test_a_missing_report_is_refused_clearly(tmp_path):
    with pytest.raises(CheckError, match="does not exist"):
        store.load(tmp_path)


def test_the_plot_tells_quadratic_from_linear():
    sizes = 100, 300, 1000, 10_000
    timings = [Timing(f"n^{k}", n, (n / 1000) ** k) for k in (1, 2) for n in sizes]
    series = charts.plot(timings).series
    assert [(s.family, round(s.exponent), s.steep) for s in series] == [
        ("n^2", 2, True),
        ("n^1", 1, False),
    ]
