"""How well `quick` diagnoses published ports, whose bugs a model labelled from their source.

real/README.md defines each figure.
"""

import argparse
import tempfile
from pathlib import Path

from real.confirming import label_problems
from real.labels import load_set, set_names
from real.running import Runner
from real.scoring import describe, score

from support import ROOT


def measure(runner):
    """Check and score one port, print the details, and return the score."""
    port = runner.port
    passing_seconds = runner.passing_seconds()
    report, seconds = runner.quick("report", runner.template)
    result = score(port, report, runner.fresh_requests(), runner.ask_port, runner.ask_reference)
    print(f"\n{port.name}: {port.package} on {port.vocabulary}")
    print(
        f"  {seconds:.1f} s of CPU, {seconds / passing_seconds:.1f} times"
        f" the {passing_seconds:.1f} s of a passing check"
    )
    for bug in port.bugs:
        stage = "stage" if bug.name in result.with_right_stage else "-----"
        named = "named" if bug.name in result.named else "-----"
        print(f"  {stage} {named} {bug.name} ({' or '.join(bug.stages)})")
        for finding in result.findings[bug.name]:
            print(f"{'':16}{describe(finding)}")
    for name, reason in result.wrong_names.items():
        print(f"  WRONG NAME  {name[:100]} {reason}")
    for sentence in result.to_judge:
        print(f"  TO JUDGE    {sentence[:300]}")
    return result


def print_totals(scores):
    bugs = sum(len(s.findings) for s in scores)
    shares = {
        "bugs with a finding and the right stage": sum(len(s.with_right_stage) for s in scores),
        "bugs named": sum(len(s.named) for s in scores),
    }
    print()
    for label, count in shares.items():
        print(f"{label:40} {count} of {bugs} ({count / max(bugs, 1):.0%})")
    wrong = sum(len(s.wrong_names) for s in scores)
    print(f"{'wrong names':40} {wrong} of {sum(s.names for s in scores)}")
    print(f"{'findings per bug':40} {sum(s.finding_count for s in scores) / max(bugs, 1):.2f}")
    print(f"{'cases to judge':40} {sum(len(s.to_judge) for s in scores)}")


def confirm(runners):
    problems = [f"{r.port.name}: {problem}" for r in runners for problem in label_problems(r)]
    if problems:
        raise SystemExit("\n".join(problems))
    print("Each witness shows its bug.")


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", nargs="?", default="development", choices=set_names())
    parser.add_argument("names", nargs="*", metavar="PORT", help="by default, all of the set")
    parser.add_argument("--witnesses", action="store_true", help="only confirm the labels")
    parser.add_argument("--results", type=Path, metavar="DIR", help="keep reports here, and resume")
    parser.add_argument(
        "--installed", type=Path, default=ROOT, metavar="DIR", help="the checkout with the ports"
    )
    arguments = parser.parse_intermixed_args()
    ports = load_set(arguments.set)
    if unknown := set(arguments.names) - {port.name for port in ports}:
        parser.error(f"there is no port named {', '.join(sorted(unknown))}")
    return arguments, [p for p in ports if p.name in arguments.names or not arguments.names]


def main():
    arguments, ports = parse_arguments()
    with tempfile.TemporaryDirectory() as temporary:
        results = arguments.results or Path(temporary)
        runners = (Runner(p, arguments.installed.resolve(), results / p.name) for p in ports)
        if arguments.witnesses:
            confirm(runners)
        else:
            print_totals([measure(runner) for runner in runners])


if __name__ == "__main__":
    main()
