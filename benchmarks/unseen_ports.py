"""How many faulty ports, written apart from the diagnosis, `quick` catches and names.

unseen/README.md defines each figure.
"""

import argparse
import json
import os
import random
import shlex
import tempfile
from dataclasses import asdict, dataclass
from itertools import islice, product
from pathlib import Path

from unseen.ports import BASES, Port, alone, load_set, set_names
from unseen.replay import ask, fresh_requests, operations_of, serving

import tokconform
from support import vocab

TWIN_CHOICES = 8  # the most combinations of `or_else` twins that are replayed for one port


@dataclass(frozen=True)
class Replay:
    """How the reference, with the reported causes switched on, compares with the port."""

    exact: bool = False
    refuted: bool = False
    bugs_named: int = 0


@dataclass(frozen=True)
class Row:
    name: str
    bugs: int
    caught: bool
    named: bool
    refuted: bool
    bugs_named: int
    findings: int
    cpu_seconds: float
    requests: int
    causes: list[str]  # of each finding; "?" if it has none

    def __str__(self):
        marks = {"caught": self.caught, "named": self.named, "REFUTED": self.refuted}
        return (
            f"{self.name:36} {' '.join(w if on else '-' * len(w) for w, on in marks.items())}"
            f" {self.bugs_named}/{self.bugs} bugs {self.findings:2} findings"
            f" {self.cpu_seconds:5.1f} s {self.requests:7,} requests  {'; '.join(self.causes)}"
        )


def cpu_seconds():
    return sum(os.times()[:4])  # user and system time, of this process and its children


def check(port, command, folder):
    """Return the findings, the CPU time of the check and its port, and the requests sent."""
    log = folder / "requests.log"
    log.write_bytes(b"")
    # The port replaces the shell, so that its death is seen as it would be without the log.
    logged = f"exec {shlex.join(command)} < <(exec tee -a {shlex.quote(str(log))} 2>/dev/null)"
    start = cpu_seconds()
    report = tokconform.check(
        vocab(BASES[port.base].vocabulary),
        port=shlex.join(["bash", "-c", logged]),
        level="quick",
        jobs=1,
    )
    seconds = cpu_seconds() - start
    findings = [f for run in report.runs for f in run.findings if f.verdict != "slow"]
    return (
        any(run.failures for run in report.runs),
        findings,
        seconds,
        log.read_bytes().count(b"\n"),
    )


def cause_choices(findings):
    """Yield the reported causes, and then the same with twins in their place."""
    twins = {e.name: e.or_else for finding in findings for e in finding.explanations}
    causes = dict.fromkeys(cause for finding in findings for cause in finding.causes)
    for choice in islice(product(*([c, *twins.get(c, ())] for c in causes)), TWIN_CHOICES):
        yield list(dict.fromkeys(choice))


def request_of(finding):
    op = str(finding.op)
    if op.startswith("encode"):
        return op, bytes.fromhex(finding.input.hex).decode()
    return op, tuple(finding.input.ids)


def replay(port, command, findings, folder):
    """Compare the port with each choice of its causes, and return the best outcome."""
    operations = operations_of(command)
    fresh = fresh_requests(port, operations)
    requests = fresh + [request_of(f) for f in findings if f.causes and f.op in operations]
    right = ask(serving(port.base), requests)
    unpatched = ask(Port(port.base, port.base).build(folder), requests)
    judged = [n for n in range(len(requests)) if unpatched[n] == right[n]]
    got = ask(command, requests)
    # For each bug, the requests on which it alone accounts for the port's wrong answer.
    shown = []
    for bug in port.bugs:
        single = ask(alone(bug).build(folder), requests) if len(port.bugs) > 1 else got
        shown.append([n for n in judged if right[n] != single[n] == got[n]])

    outcomes = []
    for causes in cause_choices(findings):
        replayed = ask(serving(port.base, causes), requests)
        misses = {n for n in judged if replayed[n] != got[n]}
        # Among several bugs, one that is not named may spoil an answer that a right name predicts.
        contradicted = len(port.bugs) == 1 and any(
            replayed[n] != right[n] or n >= len(fresh) for n in misses
        )
        refuted = contradicted or any(got[n] == right[n] for n in misses)
        bugs_named = sum(bool(own) and misses.isdisjoint(own) for own in shown)
        outcomes.append(Replay(not misses, refuted, bugs_named))
        if not misses:
            break
    return max(
        outcomes, key=lambda outcome: (outcome.exact, not outcome.refuted, outcome.bugs_named)
    )


def measure(port, folder):
    command = port.build(folder)
    caught, findings, seconds, requests = check(port, command, folder)
    has_names = any(finding.causes for finding in findings)
    outcome = replay(port, command, findings, folder) if has_names else Replay()
    named = outcome.exact and all(finding.causes for finding in findings)
    return Row(
        name=port.name,
        bugs=len(port.bugs),
        caught=caught,
        named=named,
        refuted=outcome.refuted,
        bugs_named=outcome.bugs_named if len(port.bugs) > 1 else int(named),
        findings=len(findings),
        cpu_seconds=round(seconds, 2),
        requests=requests,
        causes=[" + ".join(finding.causes) or "?" for finding in findings],
    )


def print_totals(rows):
    def share(label, part, whole):
        print(f"{label:18} {part} of {whole} ({part / whole:.0%})")

    print()
    share("caught", sum(row.caught for row in rows), len(rows))
    share("named exactly", sum(row.named for row in rows), len(rows))
    share("names refuted", sum(row.refuted for row in rows), len(rows))
    if any(row.bugs > 1 for row in rows):
        share("bugs named", sum(row.bugs_named for row in rows), sum(row.bugs for row in rows))
    if bugs := sum(row.bugs for row in rows if row.caught):
        print(f"{'findings per bug':18} {sum(row.findings for row in rows) / bugs:.2f}")
    for label, values in (
        ("CPU seconds", [row.cpu_seconds for row in rows]),
        ("requests", [row.requests for row in rows]),
    ):
        print(f"{label:18} mean {sum(values) / len(values):,.1f}, most {max(values):,}")


def idle_bugs(port, folder):
    """Return the names of the port's bugs whose witness it answers as the unpatched base does."""
    witnesses = [bug.witness for bug in port.bugs]
    got = ask(port.build(folder), witnesses)
    right = ask(Port(port.base, port.base).build(folder), witnesses)
    return [bug.name for bug, a, b in zip(port.bugs, got, right, strict=True) if a == b]


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", nargs="?", default="first", choices=set_names())
    parser.add_argument("names", nargs="*", metavar="NAME", help="a port, or a base for its ports")
    parser.add_argument("--sample", type=int, metavar="N", help="run a seeded sample of N ports")
    parser.add_argument("--triples", action="store_true", help="run the ports with three bugs")
    parser.add_argument("--bases", action="store_true", help="run the correct ports")
    parser.add_argument("--witnesses", action="store_true", help="only see that each patch acts")
    parser.add_argument("--results", type=Path, metavar="FILE", help="keep rows here, and resume")
    arguments = parser.parse_intermixed_args()

    singles, triples = load_set(arguments.set)
    ports = triples if arguments.triples else singles
    if arguments.bases:
        ports = [Port(name, name) for name in BASES]
    if unknown := set(arguments.names) - {n for port in ports for n in (port.name, port.base)}:
        parser.error(f"there is no port named {', '.join(sorted(unknown))}")
    if arguments.names:
        ports = [port for port in ports if {port.name, port.base} & set(arguments.names)]
    if arguments.sample:
        ports = random.Random(0).sample(ports, len(ports))[: arguments.sample]
    return arguments, ports


def run(ports, results, folder):
    saved = results.read_text().splitlines() if results and results.exists() else []
    rows = {row.name: row for row in (Row(**json.loads(line)) for line in saved)}
    for port in ports:
        if port.name not in rows:
            rows[port.name] = measure(port, folder)
            if results:
                with results.open("a") as file:
                    print(json.dumps(asdict(rows[port.name])), file=file)
        print(rows[port.name], flush=True)
    print_totals([rows[port.name] for port in ports])


def main():
    arguments, ports = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        if not arguments.witnesses:
            run(ports, arguments.results, Path(folder))
        elif idle := [name for port in ports for name in idle_bugs(port, Path(folder))]:
            raise SystemExit(f"These patches leave their witness as it was: {', '.join(idle)}.")
        else:
            print(f"Each patch of {len(ports)} ports changes the answer to its witness.")


if __name__ == "__main__":
    main()
