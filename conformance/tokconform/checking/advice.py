"""Fit the advice in a report to the port's language."""

from msgspec.structs import replace

from tokconform.report.model import Report
from tokref.unicode_export import WRITERS


def name_tables_for(language: str, report: Report) -> None:
    """The catalogue names the Unicode tables for C. Other languages have their own, or JSON."""
    own = "unicode-c" if language == "cpp" else f"unicode-{language}"
    tables = own if own in WRITERS else "unicode-json"
    for finding in (finding for run in report.runs for finding in run.findings):
        finding.explanations = [
            replace(cause, fix=cause.fix.replace("unicode-c", tables))
            for cause in finding.explanations
        ]
