"""report.html: one file that needs no network, and may run no script or style but its own."""

import base64
import hashlib
import unicodedata
from functools import cache
from importlib.resources import files
from itertools import product
from typing import TYPE_CHECKING

from tokconform.report import charts, evidence, glossary, impact, markdown, overview, support, text
from tokconform.report.data import Data
from tokconform.report.level import level_of
from tokconform.report.model import Finding, Report, Span, Support, TraceStep
from tokconform.report.remarks import LEADING_KINDS, remarks_of
from tokconform.report.scoreboard import VERDICT, scoreboard
from tokconform.report.verdict import headline

if TYPE_CHECKING:
    from jinja2 import Template

# The page stays quick whatever the report holds; report.json has the rest.
_MOST_FINDINGS = 300
_MOST_SPANS = 24
_MOST_PARTS = 24
_MOST_CHARACTERS = 12
_MOST_SEARCHED_BYTES = 600  # of each of a finding's texts
_MOST_SEARCHED_RANGES = 500


def asset(name: str) -> str:
    return (files("tokconform.report") / "page" / name).read_text(encoding="utf-8")


def digest(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _characters(data: Data) -> list[tuple[str, str]]:
    """The code points and names of a short text, unless it is all plain ASCII."""
    decoded = b"".join(data.texts).decode(errors="surrogateescape")
    if len(decoded) > _MOST_CHARACTERS or (decoded.isascii() and decoded.isprintable()):
        return []
    return [
        (f"{ord(char) - 0xDC00:#04x}", "ill-formed byte")
        if "\udc80" <= char <= "\udcff"
        else (f"U+{ord(char):04X}", unicodedata.name(char, "").lower())
        for char in decoded
    ]


def _spans(finding: Finding) -> list[Span]:
    return evidence.near_difference(finding, before=4)[:_MOST_SPANS]


def _parts(step: TraceStep) -> list[str]:
    return [text.show_text(bytes.fromhex(part), 60) for part in step.parts[:_MOST_PARTS]]


def _split_at_difference(first: str, second: str) -> list[tuple[str, str]]:
    """Each of two literals, as the start that they share and its own rest."""
    pairs = enumerate(zip(first, second, strict=False))
    shared = next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))
    if (escape := first.rfind("\\", max(0, shared - 9), shared)) >= 0:
        length = {"x": 4, "u": 6, "U": 10}.get(first[escape + 1 : escape + 2], 2)
        shared = escape if escape + length > shared else shared
    return [(literal[:shared], literal[shared:]) for literal in (first, second)]


def _hidden_text(bug: overview.Bug) -> dict[str, object]:
    """What search must find although the card spells it otherwise: its raw text, and its ranges."""
    finding = bug.finding
    values = [finding.input, finding.expected, finding.got, *finding.other_inputs]
    texts = [t[:_MOST_SEARCHED_BYTES] for v in values if isinstance(v, Data) for t in v.texts]
    joined = b" ".join(texts).decode(errors="replace")
    return {"text": joined, "ranges": bug.ranges[:_MOST_SEARCHED_RANGES]}


def _vocabularies(bugs: list[overview.Bug]) -> list[str]:
    names = (overview.real_vocabulary(run) for bug in bugs for run, _ in bug.sightings)
    return list(dict.fromkeys(names))


def _first_cards(bugs: list[overview.Bug]) -> dict[tuple[str, ...], int]:
    """The number of the first card with a port, vocabulary, cause and stage. "" stands for any."""
    first: dict[tuple[str, ...], int] = {}
    for number, bug in enumerate(bugs, 1):
        vocabularies, causes = _vocabularies([bug]), overview.matrix_rows(bug.finding)
        stages = ["", bug.finding.stage.value]
        for choice in product([bug.target], ["", *vocabularies], ["", *causes], stages):
            first.setdefault(choice, number)
    return first


def safe(value: object) -> object:
    """Every value passes through here before it is escaped. Markup is the page's own."""
    return text.printable(value) if type(value) is str else value


@cache
def _template() -> "Template":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    environment = Environment(
        loader=FunctionLoader(asset),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=safe,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number="{:,}".format, counted=text.counted)
    environment.globals.update(
        charts=charts,
        evidence=evidence,
        glossary=glossary,
        impact=impact,
        markdown=markdown,
        overview=overview,
        remarks_of=remarks_of,
        LEADING_KINDS=LEADING_KINDS,
        support=support,
        Support=Support,
        text=text,
        characters=_characters,
        hidden_text=_hidden_text,
        verdict_column=VERDICT,
        vocabularies_of=_vocabularies,
        spans_of=_spans,
        parts_of=_parts,
        split_at_difference=_split_at_difference,
    )
    return environment.get_template("report.html")


def render(report: Report, lists_divergences: bool = False) -> str:
    """`lists_divergences` says that a divergences.jsonl with lines in it lies beside the page."""
    style, script = asset("report.css"), asset("report.js")
    bugs = overview.bugs(report)
    real = [run for run in report.runs if run.probe_of is None]
    return _template().render(
        report=report,
        verdict=headline(report),
        level=level_of(report),
        bugs=bugs[:_MOST_FINDINGS],
        first_cards=_first_cards(bugs[:_MOST_FINDINGS]),
        board=scoreboard(report),
        lists_divergences=lists_divergences,
        unlisted=len(bugs[_MOST_FINDINGS:]),
        real_runs=real,
        plots=[(run, plot) for run in real if (plot := charts.plot(run.timings))],
        style=style,
        script=script,
        style_digest=digest(style),
        script_digest=digest(script),
    )
