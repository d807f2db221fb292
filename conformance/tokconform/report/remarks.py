"""All that a report has to say besides its findings, each thing once."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from tokconform.report.model import Report, Run, Unjudged
from tokconform.report.overview import (
    by_target,
    describe_acceptance,
    name_vocabularies,
    target_name,
)
from tokconform.report.text import counted, one_line, short_name

# In the order in which they are told. Those that lead come before all else in a view.
LEADING_KINDS = ("caution", "warning")
UNCUT_KINDS = ("removed from the baseline", "to accept")  # a terminal shows these whole
_UNCUT = 1_000_000  # characters
REMARK_KINDS = (
    *LEADING_KINDS, "problem", "gap", "waiting", "never ran", "unchecked", "skipped",
    "undefined", "cannot show", "note", *UNCUT_KINDS,
)  # fmt: skip
IN_PLAIN_WORDS = {
    "encode_offsets": "offsets",
    "encode_truncated": "truncation",
    "encode_pair": "pairs",
    "decode_plain": "skipping special tokens",
    "encode_batch": "padded batches",
    "raw": "ill-formed UTF-8 (raw)",
    "chat_options": "keywords such as enable_thinking, documents and continuation (chat_options)",
}


@dataclass(frozen=True)
class Remark:
    kind: str  # one of REMARK_KINDS
    text: str


def _tally(reasons: Counter[str]) -> str:
    return "; ".join(f"{why} ({n:,})" if n else why for why, n in reasons.most_common())


def describe_gap(gap: Unjudged, with_count: bool = True) -> str:
    count = (
        f"{'at least ' * gap.at_least}{counted(gap.count, 'case')} not judged: "
        if with_count
        else ""
    )
    standing = " (accepted)" if gap.accepted else " (coverage lost)" if gap.lost else ""
    if gap.acceptance:
        standing = f" ({describe_acceptance(gap.acceptance)})"
    return one_line(f"{count}{gap.words}{standing}. {gap.detail}", 600)


def _gaps(runs: list[Run]) -> Iterator[tuple[Unjudged, list[Run]]]:
    """Each with its runs. A gap that several probes have in the same words is told once."""
    alike: dict[object, list[tuple[Unjudged, Run]]] = {}
    for index, run in enumerate(runs):
        for gap in run.gaps:
            place = index if run.probe_of is None else None
            alike.setdefault((place, describe_gap(gap, with_count=False)), []).append((gap, run))
    for same in alike.values():
        count, at_least = sum(g.count for g, _ in same), any(g.at_least for g, _ in same)
        yield replace(same[0][0], count=count, at_least=at_least), [run for _, run in same]


def _remarks_on(runs: list[Run], shard: bool) -> Iterator[tuple[str, str, list[Run]]]:
    """Kind, text and the runs that it holds for. All of `runs` have one target."""
    left_out: Counter[str] = Counter()
    undefined: Counter[str] = Counter()
    for run in runs:
        yield from (("problem", problem, [run]) for problem in run.problems)
        yield from (("caution", caution, [run]) for caution in run.cautions)
        yield from (("warning", warning, [run]) for warning in run.warnings)
        if run.never_ran and not shard:
            yield "never ran", ", ".join(run.never_ran), [run]
        if run.waiting:
            newer = f"{' and '.join(run.waiting)}, newer than the baseline"
            yield "waiting", f"{newer}. Use --update-baseline to add them.", [run]
        yield from (("cannot show", spot, [run]) for spot in run.blind_spots)
        yield from (("note", note, [run]) for note in run.notes)
        if run.unchecked and run.probe_of is None:
            names = [IN_PLAIN_WORDS.get(op, op) for op in run.unchecked]
            yield "unchecked", ", ".join(names), [run]
        told = {gap.words for gap in run.gaps}
        left_out.update({why: n for why, n in run.left_out.items() if why not in told})
        undefined.update(run.undefined)
    yield from (("gap", describe_gap(gap), some) for gap, some in _gaps(runs))
    if left_out:
        yield "skipped", _tally(left_out), runs
    if undefined:
        yield "undefined", _tally(undefined), runs


def remarks_of(report: Report) -> list[Remark]:
    """Each is said once, with the runs that it is about unless that is all of them."""
    targets = by_target(report)
    about: dict[tuple[str, str], dict[int, list[Run]]] = {}
    for index, runs in enumerate(targets):
        for kind, text, some in _remarks_on(runs, bool(report.shard)):
            about.setdefault((kind, text), {}).setdefault(index, []).extend(some)
    said = []
    for (kind, text), affected in about.items():
        scopes = []
        for index, some in affected.items():
            real = {run.vocabulary for run in targets[index] if run.probe_of is None}
            partly = not real <= {run.vocabulary for run in some}
            target = [short_name(target_name(some[0]), 40)] if len(targets) > 1 else []
            scopes.append((target, [short_name(name_vocabularies(some), 60)] if partly else []))
        general = len(affected) == len(targets) and not any(partly for _, partly in scopes)
        scope = "" if general else "; ".join(" on ".join(t + v) for t, v in scopes) + ": "
        said.append(Remark(kind, scope + one_line(text)))
    said += [Remark("note", one_line(note)) for note in report.notes]
    said += [Remark("warning", one_line(warning)) for warning in report.warnings]
    said += [Remark("removed from the baseline", one_line(text, _UNCUT)) for text in report.removed]
    if report.accept_with:
        said.append(Remark("to accept", one_line(report.accept_with, _UNCUT)))
    return sorted(said, key=lambda remark: REMARK_KINDS.index(remark.kind))
