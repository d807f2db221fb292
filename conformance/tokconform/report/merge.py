"""Join saved reports. The shards of one check become the report that a single run would give."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from tokconform.core.model import CheckError
from tokconform.report import impact
from tokconform.report.model import FORMAT, Acceptance, Comparison, Finding, Report, Run, Unjudged
from tokconform.report.overview import union_ranges
from tokconform.report.text import one_line
from tokconform.system.storage import replacing

DIVERGENCES = "divergences.jsonl"

T = TypeVar("T")
K = TypeVar("K")
RunKey = tuple[str, str]


def _key(run: Run) -> RunKey:
    return run.vocabulary, run.target


def _union(lists: Iterable[Iterable[T]]) -> list[T]:
    return list(dict.fromkeys(item for items in lists for item in items))


def _add(tallies: Iterable[Mapping[K, int]]) -> dict[K, int]:
    total: Counter[K] = Counter()
    for tally in tallies:
        total.update(tally)  # unlike `+`, this keeps zeros
    return dict(total)


def _add_each(tables: list[dict[str, dict[K, int]]]) -> dict[str, dict[K, int]]:
    return {name: _add(table.get(name, {}) for table in tables) for name in _union(tables)}


def _merge_acceptances(of_shards: list[Acceptance | None]) -> Acceptance | None:
    given = [acceptance for acceptance in of_shards if acceptance]
    if len(given) < len(of_shards):
        return None
    return Acceptance(given[0].file, _union(acceptance.reasons for acceptance in given))


def _merge_findings(findings: Iterable[Finding]) -> list[Finding]:
    by_key: dict[str, list[Finding]] = {}
    for finding in findings:
        by_key.setdefault(finding.key, []).append(finding)
    merged = [
        replace(
            min(same, key=lambda f: (len(f.input.raw), f.input.raw)),
            count=sum(f.count for f in same),
            corpora=_add(f.corpora for f in same),
            ranges=union_ranges(span for f in same for span in f.ranges),
            changes=_add(f.changes for f in same),
            accepted=all(f.accepted for f in same),
            acceptance=_merge_acceptances([f.acceptance for f in same]),
            ordinary_text=sum(f.ordinary_text for f in same),
            ordinary_kinds=_add(f.ordinary_kinds for f in same),
            ordinary_example=next(filter(None, (f.ordinary_example for f in same)), None),
            own_text=sum(f.own_text for f in same),
        )
        for same in by_key.values()
    ]
    return impact.in_order(merged)


def _merge_gaps(gaps: list[Unjudged]) -> list[Unjudged]:
    by_reason = (
        [g for g in gaps if g.reason == reason] for reason in sorted({g.reason for g in gaps})
    )
    return [
        replace(
            max(same, key=lambda gap: (gap.status, gap.lost, not gap.accepted)),
            count=sum(gap.count for gap in same),
            at_least=any(gap.at_least for gap in same),
            corpora=_add(gap.corpora for gap in same),
        )
        for same in by_reason
    ]


def _merge_runs(runs: list[Run]) -> Run:
    if len({run.sha256 for run in runs if run.sha256}) > 1:
        raise CheckError(
            f"The shards hold different files for {one_line(runs[0].vocabulary)}. "
            "Run them all again on the same vocabulary."
        )
    compared = [run.baseline for run in runs if run.baseline]
    baseline = Comparison(
        fixed=_union(c.fixed for c in compared), lost=any(c.lost for c in compared)
    )
    return replace(
        max(runs, key=lambda run: (bool(run.operations), bool(run.sha256))),
        cases=sum(run.cases for run in runs),
        verdicts=_add(run.verdicts for run in runs),
        findings=_merge_findings(finding for run in runs for finding in run.findings),
        planned=sum(run.planned for run in runs),
        gaps=_merge_gaps([gap for run in runs for gap in run.gaps]),
        never_ran=[c for c in runs[0].never_ran if all(c in run.never_ran for run in runs)],
        cautions=_union(run.cautions for run in runs),
        warnings=_union(run.warnings for run in runs),
        unchecked=_union(run.unchecked for run in runs),
        not_compared=_union(run.not_compared for run in runs),
        judged_by_operation=_add(run.judged_by_operation for run in runs),
        waiting=_union(run.waiting for run in runs),
        corpora=_add_each([run.corpora for run in runs]),
        scripts=_add_each([run.scripts for run in runs]),
        undefined=_add(run.undefined for run in runs),
        left_out=_add(run.left_out for run in runs),
        ordinary_text=impact.total(run.ordinary_text for run in runs),
        ordinary_ids=impact.total(run.ordinary_ids for run in runs),
        own_text=impact.total(run.own_text for run in runs),
        ordinary_chat=impact.total(run.ordinary_chat for run in runs),
        own_chat=impact.total(run.own_chat for run in runs),
        timings=[timing for run in runs for timing in run.timings],
        notes=_union(run.notes for run in runs),
        blind_spots=_union(run.blind_spots for run in runs),
        baseline=baseline if compared else None,
        problems=_union(run.problems for run in runs),
        log="\n".join(_union([run.log] for run in runs if run.log)),
        seconds=sum(run.seconds for run in runs),
    )


def _merge_shards(shards: list[Report]) -> list[Run]:
    """A shard may lack a run, so a new one goes before the next that is known from its shard."""
    order: list[RunKey] = []
    parts: dict[RunKey, list[Run]] = {}
    for shard in sorted(shards, key=lambda report: report.shard or (0, 0)):
        place = len(order)
        for run in reversed(shard.runs):
            if _key(run) in parts:
                place = order.index(_key(run))
            else:
                order.insert(place, _key(run))
            parts.setdefault(_key(run), []).append(run)
    return [_merge_runs(parts[key]) for key in order]


def _missing_shards(saved: Mapping[Path, Report]) -> list[str]:
    """Each target needs its own whole set. Shards that cannot be of one set are refused."""
    sets: dict[str, tuple[str, int, dict[int, Path]]] = {}
    for folder, report in saved.items():
        if report.shard is None:
            continue
        index, total = report.shard
        for target in dict.fromkeys(run.target for run in report.runs):
            plan, size, seen = sets.setdefault(target, (report.plan, total, {}))
            if (plan, size) != (report.plan, total):
                how = "other options" if size == total else f"{size} and {total} shards"
                raise CheckError(
                    f"{next(iter(seen.values()))} and {folder} are shards of different checks, "
                    f"made with {how}. Run every shard with the same options and the same N."
                )
            if seen.setdefault(index, folder) != folder:
                raise CheckError(
                    f"{seen[index]} and {folder} are both shard {index}/{total}. Give it once."
                )
    notes = []
    for target, (_, size, seen) in sets.items():
        if lacking := size - len(seen):
            absent = [
                f"{i}/{size}" for i in range(1, min(size, len(seen) + 20) + 1) if i not in seen
            ]
            names = ", ".join(absent) + ", …" * (lacking > len(absent))
            subject = f"Shard {names} is" if lacking == 1 else f"Shards {names} are"
            notes.append(f"{subject} missing for {target}.")
    return notes


def _either(values: Iterable[str]) -> str:
    return ", ".join(_union([filter(None, values)]))


def join(saved: Mapping[Path, Report]) -> Report:
    """`saved` gives each report by its folder, which only errors mention."""
    reports = list(saved.values())
    missing = _missing_shards(saved)
    shards = [report for report in reports if report.shard]
    runs: list[Run] = []
    for report in reports:
        if report.shard is None:
            runs += report.runs
        elif report is shards[0]:
            runs += _merge_shards(shards)
    notes = _union(report.notes for report in reports) + missing
    if len(seeds := _union([report.seed] for report in reports)) > 1:
        notes.append(f"The joined reports had different seeds: {_either(map(str, seeds))}.")
    plans = {report.plan for report in reports}
    return Report(
        complete=not missing and all(report.complete for report in reports),
        interrupted=bool(missing) or any(report.interrupted for report in reports),
        runs=runs,
        date=max(report.date for report in reports),
        strict=any(report.strict for report in reports),
        error=" ".join(_union([report.error] for report in reports if report.error)),
        warnings=_union(report.warnings for report in reports),
        level=_either(report.level for report in reports),
        seed=seeds[0],
        plan=plans.pop() if len(plans) == 1 else "",
        versions={
            name: _either(report.versions.get(name, "") for report in reports)
            for name in _union(report.versions for report in reports)
        },
        cpus=max(report.cpus for report in reports),
        notes=notes,
        accept_with=next((report.accept_with for report in reports if report.accept_with), ""),
        command=reports[0].command if len(reports) == 1 else [],
        rechecked=[outcome for report in reports for outcome in report.rechecked],
        removed=_union(report.removed for report in reports),
    )


class _Line(msgspec.Struct, gc=False):
    """As much of a divergence as its place depends on. The line itself is copied as it is."""

    format: int
    vocabulary: str
    target: str
    unit: int


def _lines(path: Path, places: dict[RunKey, int]) -> Iterator[tuple[int, int, bytes]]:
    decode = msgspec.json.Decoder(_Line).decode
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.isspace():
                continue
            try:
                head = decode(line)
            except (msgspec.DecodeError, ValueError, RecursionError) as error:
                raise CheckError(
                    f"{path}:{number} is damaged: {one_line(str(error), 200)}. "
                    "Run the check again, or delete the file to join without it."
                ) from None
            place = places.get((head.vocabulary, head.target))
            if place is None or head.format > FORMAT:
                raise CheckError(
                    f"{path}:{number} does not belong to the report.json beside it. "
                    "Run the check again, or delete the file to join without it."
                )
            yield place, head.unit, line.rstrip() + b"\n"


def join_divergences(saved: Mapping[Path, Report], joined: Report, out: Path) -> list[str]:
    """Stream the folders' lines into `out`, by run and then unit. Return notes on absent files."""
    streams, notes = [], []
    whole = {id(run) for report in saved.values() if not report.shard for run in report.runs}
    # `join` passes the runs of whole reports on as they are, and makes new ones from shards.
    index = {id(run) if id(run) in whole else _key(run): i for i, run in enumerate(joined.runs)}
    for folder, report in saved.items():
        places = {_key(run): index[_key(run) if report.shard else id(run)] for run in report.runs}
        if (folder / DIVERGENCES).exists():
            streams.append(_lines(folder / DIVERGENCES, places))
        else:
            name = folder.resolve().name  # the rest of the path means nothing to another reader
            notes.append(f"{name} has no {DIVERGENCES}, so the joined list lacks its lines.")
    with replacing(out / DIVERGENCES) as scratch, scratch.open("wb") as file:
        file.writelines(line for _, _, line in heapq.merge(*streams, key=lambda item: item[:2]))
    return notes
