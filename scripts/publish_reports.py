"""Check the published packages, and write reports/. Run it as reports/regenerate."""

import argparse
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
from msgspec.structs import replace
from scoreboard.checking import gather_vocabularies, has_result, run_check
from scoreboard.confirming import confirm
from scoreboard.listing import PORTS, RESULTS, Check, read_checks

from tokconform.report import store
from tokconform.report.model import Finding, Package, Report, Run, Support
from tokconform.report.scoreboard import markdown
from tokconform.report.scoreboard.bugs import distinct, is_unconfirmed
from tokconform.report.scoreboard.published import Published
from tokconform.system.storage import cache_dir, write_atomically

REPORTS, README = Path("reports"), Path("README.md")
README_ROWS = re.compile(r"(?s)(?<=<!-- scoreboard -->\n).*(?=<!-- /scoreboard -->)")


def run_checks(checks: list[Check], jobs: int) -> None:
    def one(check: Check) -> str:
        print(f"Checking {check.name}\n", end="", flush=True)  # in one write, as threads share it
        return run_check(check)

    gather_vocabularies()
    with ThreadPoolExecutor(jobs) as pool:
        if failures := [failure for failure in pool.map(one, checks) if failure]:
            raise SystemExit("\n".join([*failures, "The other results are kept for --resume."]))


def package_of(check: Check) -> Package:
    first = check.package
    family = [check.model.family]
    return Package(first.label, first.version, first.language, family, check.model_name, first.note)


def drop_repeats(runs: list[Run]) -> None:
    """A probe's finding stays only where it is the first to show a bug, or to name its cause."""
    shown = {id(bug.finding) for bug in distinct(runs)}
    for run in runs:
        if run.probe_of:
            run.findings = [finding for finding in run.findings if id(finding) in shown]


def trim(run: Run) -> None:
    """Keep what the scoreboard needs. Logs and refusals may name paths of this machine."""
    run.corpora, run.scripts, run.timings, run.log, run.seconds = {}, {}, [], "", 0.0
    for finding in run.findings:
        finding.trace, finding.reproduce = [], []
    for gap in run.gaps:
        gap.detail = ""
    run.components = [
        file if file.result is Support.RIGHT else replace(file, detail="")
        for file in run.components
    ]


def without_local_paths(report: Report) -> Report:
    """A port's error message may hold a stack trace, or the path of the file that it read."""
    text = msgspec.json.encode(report).decode()
    for folder, name in ((cache_dir(), "CACHE/"), (Path.cwd(), ""), (Path.home(), "~/")):
        text = text.replace(f"{folder}/", name)
    return msgspec.json.decode(text, type=Report)


def confirmed_report(checks: list[Check]) -> Report:
    """The results of one package's checks, with a direct call for each finding."""
    print("Confirming", checks[0].package.label, flush=True)
    reports = [store.load(check.folder / "report") for check in checks]
    pairs = [(check, run) for check, own in zip(checks, reports, strict=True) for run in own.runs]
    drop_repeats([run for _, run in pairs if not run.components])
    pairs = [(check, run) for check, run in pairs if run.findings or not run.probe_of]
    confirm([(check, run, finding) for check, run in pairs for finding in run.findings], REPORTS)
    for check, run in pairs:
        run.package = package_of(check)
    versions = {name: number for own in reports for name, number in own.versions.items()}
    date, runs = max(own.date for own in reports), [run for _, run in pairs]
    return without_local_paths(Report(runs=runs, date=date, versions=versions))


def result_of(checks: list[Check], published: Report) -> Report:
    """One package's result in this clone if it has one, or else the one that is published."""
    label, saved = checks[0].package.label, checks[0].folder.parent
    if not all(map(has_result, checks)):
        runs = [run for run in published.runs if run.package and run.package.name == label]
        have = {(run.package.model, run.package.version) for run in runs}
        if have != {(check.model_name, check.package.version) for check in checks}:
            raise SystemExit(f"{label} has no result yet. Run: reports/regenerate '{label}'")
        return replace(published, runs=runs)
    if not (saved / "report.json").exists():
        write_atomically(saved / "report.json", store.to_json(confirmed_report(checks)))
    return store.load(saved)


def names_of(finding: Finding) -> list[str]:
    """A finding's key is its cause, if it has one, which may be given without its value."""
    return [finding.key, finding.key.partition("=")[0]]


def withdraw_causes(check: Check, runs: list[Run]) -> None:
    """A cause that a simpler input refutes is not published. What was measured still is."""
    for finding in (finding for run in runs for finding in run.findings):
        reasons = (check.package.refuted.get(c.partition("=")[0]) for c in finding.causes)
        if reason := next(filter(None, reasons), ""):
            measured = re.match(r"What was measured: (.+?)\.( |$)", finding.detail)
            finding.title = measured[1] if measured else "the answer is wrong"
            finding.detail = f"{finding.detail} A proposed cause was refuted. {reason}".strip()
            finding.causes, finding.explanations, finding.key = [], [], f"refuted/{finding.case}"


def mark_choices(check: Check, runs: list[Run]) -> None:
    deliberate = check.package.deliberate
    findings = [finding for run in runs for finding in run.findings]
    for finding in findings:
        finding.deliberate = next(filter(None, map(deliberate.get, names_of(finding))), "")
    if unused := set(deliberate) - {name for finding in findings for name in names_of(finding)}:
        raise SystemExit(
            f"{PORTS} calls {', '.join(sorted(unused))} deliberate in {check.package.label}, "
            "but there is no such finding. Correct the name or remove it, and run with --no-run."
        )


def joined(checks: list[Check]) -> Report:
    published = store.load(REPORTS) if (REPORTS / "report.json").exists() else Report()
    results: dict[str, Report] = {}
    for label in dict.fromkeys(check.package.label for check in checks):
        own = [check for check in checks if check.package.label == label]
        results[label] = result_of(own, published)
        withdraw_causes(own[0], results[label].runs)
        mark_choices(own[0], results[label].runs)
    runs = [
        replace(run, package=package_of(check))
        for check in checks
        for run in results[check.package.label].runs
        if run.package.model == check.model_name
    ]
    for run in runs:
        trim(run)
    versions = {name: number for own in results.values() for name, number in own.versions.items()}
    date = max(own.date for own in results.values())
    return Report(runs=runs, date=date, level=checks[0].level, versions=versions)


def publish(report: Report) -> Published:
    board = Published.of(report)
    assert board
    shutil.rmtree(REPORTS / markdown.PACKAGES, ignore_errors=True)
    store.save(report, REPORTS)
    calls = (f.direct_call for run in report.runs for f in run.findings if f.direct_call)
    mentioned = "".join(call.files for call in calls)
    for folder in (REPORTS / "files").glob("*"):
        if f"{folder}/" not in mentioned:
            shutil.rmtree(folder)
    rows = f"{markdown.in_brief(board)}\n"
    write_atomically(README, README_ROWS.sub(lambda _: rows, README.read_text("utf-8")))
    return board


def print_figures(board: Published) -> None:
    """The findings of the component suite are left out, since no cause is sought for them."""
    bugs = [bug for listed in board.packages for bug in listed.bugs]
    counted = [bug.finding for bug in bugs if not is_unconfirmed(bug.finding)]
    named = sum(bool(finding.causes) for finding in counted)
    share = f" ({named / len(counted):.0%})" if counted else ""
    print(f"{named} of the {len(counted)} published findings have a confirmed cause{share}.")
    every = [finding for run in board.report.runs for finding in run.findings]
    confirmed = sum(not is_unconfirmed(finding) for finding in every)
    print(f"{confirmed} of {len(every)} direct calls showed their finding.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", nargs="*", help="check only these, and keep the other results")
    parser.add_argument("--resume", action="store_true", help=f"keep what {RESULTS} holds")
    parser.add_argument("--no-run", action="store_true", help="check nothing, and write the pages")
    parser.add_argument("--jobs", type=int, default=2, help="checks at a time (default: 2)")
    given, checks = parser.parse_args(), read_checks()
    if unknown := set(given.labels) - {check.package.label for check in checks}:
        parser.error(f"{PORTS} has no {', '.join(sorted(unknown))}")
    if not given.no_run:
        chosen = [c for c in checks if not given.labels or c.package.label in given.labels]
        for check in chosen:  # so that its findings are confirmed anew
            (check.folder.parent / "report.json").unlink(missing_ok=True)
        run_checks([c for c in chosen if not (given.resume and has_result(c))], given.jobs)
    print_figures(publish(joined(checks)))


if __name__ == "__main__":
    os.chdir(Path(__file__).parents[1])
    main()
