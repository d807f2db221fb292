"""Findings and gaps read well in every view: nothing is told twice, and no pattern is spoiled."""

import re
from html import unescape

from markdown_it import MarkdownIt

from support.report_samples import finding, run, text
from tokconform.core.operations import Op
from tokconform.report import html, markdown, overview
from tokconform.report.model import Cause, Report, Unjudged
from tokconform.report.remarks import (
    remarks_of,
)
from tokconform.report.terminal import summary_text

PATTERN = r"'s|'t|[!_`{|}~]+| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|" * 2 + r"\s+(?!\S)| +"
EDIT = r"pattern-edit=\x20?\p{N}+=>\x20?\p{N}{1..3}"


def on_probe(name, *findings, **fields):
    return run(*findings, vocabulary=f"gpt2/probe:{name}", probe_of="gpt2", **fields)


def test_a_cause_and_its_alternatives_are_one_bug():
    greedy, leftmost = Cause("greedy", "Greedy.", "Merge."), Cause("leftmost", "First.", "Rank.")
    either = [Cause("greedy", "Greedy.", "Merge.", ["leftmost"]), leftmost]
    unsure = finding("greedy", causes=["greedy", "leftmost"], explanations=either)
    report = Report(runs=[run(unsure), on_probe("ties", finding("greedy", explanations=[greedy]))])
    assert [bug.name for bug in overview.bugs(report)] == ["greedy"]
    assert list(overview.cause_matrix(report).causes) == ["greedy"]
    told = summary_text(report)
    assert "or else   leftmost, which gives the same answers. First. Rank." in told
    assert told.count("  fix ") == 1


def test_other_values_of_a_cause_do_not_repeat_its_words():
    names = ["version=15", "version=16", "version=17"]
    causes = [Cause(name, "Old.", "Renew.", names[1:] * (name == names[0])) for name in names]
    told = summary_text(Report(runs=[run(finding(names[0], causes=names, explanations=causes))]))
    assert "or else   version=16 or version=17, with the same answers." in told
    assert told.count("Renew.") == 1


def test_probes_with_the_same_gap_share_one_remark():
    def refused(count):
        return [Unjudged(reason="probe-refused", words="the port refused it", count=count)]

    probes = [on_probe(name, gaps=refused(n)) for name, n in (("ties", 10), ("id-gaps", 32))]
    [remark] = remarks_of(Report(runs=[run(), *probes]))
    assert remark.text == "2 probes: 42 cases not judged: the port refused it."


def test_answers_that_fit_are_shown_whole():
    right = "<s>user: hello</s>assistant:"
    late = finding(op=Op.DECODE, expected=text(right), got=text(right + " "))
    assert f'expected  "{right}"' in summary_text(Report(runs=[run(late)]))


def test_a_pattern_is_shown_as_code_with_each_of_its_characters():
    cause = Cause(EDIT, "It differs.", f"Use `{PATTERN}`.")
    title = r"the split pattern has `\p{N}{1,3}` for `\p{N}+`"
    report = Report(runs=[run(finding(EDIT, title=title, explanations=[cause]))])

    told = summary_text(report)
    assert f"error[pattern-edit]: {title}" in told
    assert PATTERN in re.sub(r"\n {12}", "", told)
    quoted = re.findall(r'<code class="literal quoted">(.*?)</code>', html.render(report))
    assert list(map(unescape, quoted)) == [r"\p{N}{1,3}", r"\p{N}+", PATTERN]
    heading = r"has <code>\p{N}{1,3}</code> for <code>\p{N}+</code></h3>"
    assert heading in MarkdownIt().render(markdown.render(report))
