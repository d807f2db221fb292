"""junit.xml: a suite for each target, with a failure or an error exactly when the check fails."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from msgspec.structs import replace

from tokconform.report import evidence, overview
from tokconform.report.model import Report
from tokconform.report.overview import Standing
from tokconform.report.remarks import (
    describe_gap,
    remarks_of,
)
from tokconform.report.text import one_line, printable
from tokconform.report.verdict import AGREE, CONFORMS, headline


def _case(suite: Element, name: str, kind: str = "", message: str = "", text: str = "") -> None:
    # `printable` leaves no character that XML forbids.
    case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=one_line(name))
    if kind:
        attributes = {"message": one_line(message)} if message else {}
        SubElement(case, kind, attributes).text = printable(text)


def _add_target(root: Element, report: Report) -> None:
    """`report` holds the runs of one target."""
    seconds = sum(run.seconds for run in report.runs)
    name = overview.target_name(report.runs[0])
    suite = SubElement(root, "testsuite", name=name, time=f"{seconds:.3f}")
    for row in overview.rows(report):
        counts = row.counts
        if row.outcome in ("ok", "part"):
            _case(suite, row.vocabulary, "system-out", text=counts)
        elif row.outcome == "none":
            _case(suite, row.vocabulary, "skipped", "No case was judged.", counts)
    for bug in overview.bugs(report):
        name = bug.name if bug.finding.causes else f"{bug.name} {bug.finding.case}"
        text = evidence.in_full(bug)
        if bug.standing is Standing.ERROR:
            _case(suite, name, "failure", bug.title, text)
        else:
            _case(suite, name, "skipped", f"{bug.standing}: {bug.title}", text)
    for run in report.runs:
        for gap in run.gaps:
            corpora = "\n".join(f"{name}: {count:,}" for name, count in gap.corpora.items())
            kind, name = (
                "failure" if gap.status == 1 else "skipped",
                f"{run.vocabulary} {gap.reason}",
            )
            _case(suite, f"{name}: not judged", kind, describe_gap(gap), corpora)
        for number, problem in enumerate(run.problems, 1):
            text = f"{problem}\n\n{run.log}".strip()
            _case(suite, f"{run.vocabulary} problem {number}", "failure", problem, text)


def render(report: Report) -> str:
    root = Element("testsuites", name="tokconform")
    suite, verdict = SubElement(root, "testsuite", name="tokconform"), headline(report)
    said = f"{verdict.word}: {verdict.reason}"
    remarks = "\n".join(f"{remark.kind}: {remark.text}" for remark in remarks_of(report))
    if report.status == 2 or report.interrupted:
        _case(suite, "the check is whole", "error", said, remarks)
    elif report.status == 0 and verdict.word not in (CONFORMS, AGREE):
        _case(suite, "the check is whole", "skipped", said, remarks)
    else:
        _case(suite, "the check is whole", "system-out", text=f"{said}\n{remarks}")
    for runs in overview.by_target(report):
        _add_target(root, replace(report, runs=runs))
    totals = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for element in (root, *root):
        for attribute, tag in totals.items():
            element.set(attribute, str(len(list(element.iter(tag)))))
    del root.attrib["skipped"]  # Jenkins's schema allows it only on a suite
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
