"""Scores the findings of one report against a port's labelled bugs. README.md has the rules."""

from dataclasses import dataclass, field

from real.labels import Example
from unseen.replay import FAILED


@dataclass
class Score:
    findings: dict[str, list[dict]]  # The findings of each bug, by its name.
    with_right_stage: list[str] = field(default_factory=list)
    named: list[str] = field(default_factory=list)
    unmatched: int = 0
    names: int = 0
    wrong_names: dict[str, str] = field(default_factory=dict)  # Each name, and why it is wrong.
    to_judge: list[str] = field(default_factory=list)

    @property
    def finding_count(self):
        return sum(map(len, self.findings.values())) + self.unmatched


def spell(value):
    """Return IDs in decimal, and bytes as text, from an input or an answer of report.json."""
    if isinstance(value, list):
        return " ".join(map(str, value))
    if value.get("ids") is not None:
        return spell(value["ids"])
    return bytes.fromhex(value.get("hex") or "").decode(errors="replace")


def example_of(finding):
    given = spell(finding["input"])
    if finding["input"].get("second") is not None:
        given += " | " + spell({"hex": finding["input"]["second"]})
    expected, got = (
        FAILED if answer is None else spell(answer)
        for answer in (finding["expected"], finding["got"])
    )
    return Example(finding["op"], given, expected, got)


def describe(finding):
    example = example_of(finding)
    return f"{finding['title']} ({finding['stage']}, {example.op} {ascii(example.input)[:60]})"


def score(port, report, fresh, ask_port, ask_reference):
    """Both `ask` functions answer a list of requests. The reference's also takes causes."""
    result = Score({bug.name: [] for bug in port.bugs})
    [run] = report["runs"]  # The level `quick` has no probe vocabularies.
    findings = [finding for finding in run["findings"] if finding["verdict"] != "slow"]
    names = list(dict.fromkeys(tuple(f["causes"]) for f in findings if f["causes"]))
    reproduced = replay_names(port, names, fresh, ask_port, ask_reference, result) if names else {}
    match_findings(port, findings, reproduced, result)
    return result


def match_findings(port, findings, reproduced, result):
    """Give each finding to one bug: by what its causes reproduce, and then by its example."""
    for finding in findings:
        by_example = port.bugs_shown_by(example_of(finding))
        witnesses = reproduced.get(tuple(finding["causes"]), set())
        by_causes = [bug for bug in port.bugs if not witnesses.isdisjoint(bug.requests())]
        if bugs := [bug for bug in by_example if bug in by_causes] or by_causes or by_example:
            result.findings[bugs[0].name].append(finding)
        else:
            result.unmatched += 1
            result.to_judge.append(f"This finding matches no labelled bug: {describe(finding)}")
    for bug in port.bugs:
        if any(finding["stage"] in bug.stages for finding in result.findings[bug.name]):
            result.with_right_stage.append(bug.name)


def replay_names(port, names, fresh, ask_port, ask_reference, result):
    """Judge each name, and return the witnesses on which it alone gives the port's answer."""

    def answers(ask, requests, *causes):
        return dict(zip(requests, ask(requests, *causes), strict=True))

    witnesses = [request for bug in port.bugs for request in bug.requests()]
    requests = list(dict.fromkeys(witnesses + fresh))
    got = answers(ask_port, requests)
    right = answers(ask_reference, requests, [])
    causes = list(dict.fromkeys(cause for name in names for cause in name))
    together = answers(ask_reference, requests, causes)
    result.names = len(names)
    result.named = [b.name for b in port.bugs if all(together[r] == got[r] for r in b.requests())]

    # Two true causes may cancel, so a name is only blamed where all of them together are wrong.
    spoiled = [r for r in requests if FAILED != got[r] == right[r] != together[r]]
    unblamed = dict.fromkeys(spoiled)
    reproduced = {}
    for name in names:
        label = " + ".join(name)
        alone = answers(ask_reference, witnesses + spoiled, name)
        changed = [r for r in spoiled if alone[r] != right[r]]
        reproduced[name] = {r for r in witnesses if alone[r] == got[r]}
        for request in changed:
            unblamed.pop(request, None)
        if changed:
            shortest = min(map(str, changed), key=len)
            result.wrong_names[label] = f"changes {len(changed)} right answers, such as {shortest}"
        elif shortfall := shortfall_of(name, port.bugs, reproduced[name]):
            result.wrong_names[label] = shortfall
        elif not reproduced[name]:
            result.to_judge.append(f"{label} reproduces no labelled witness.")
    if unblamed:
        shortest = min(map(str, unblamed), key=len)
        result.to_judge.append(f"Only together do the causes change a right answer: {shortest}")
    return reproduced


def shortfall_of(name, bugs, reproduced):
    """Say how a name covers only a part of a bug, if it does."""
    for bug in bugs:
        missed = [request for request in bug.requests() if request not in reproduced]
        covered = {request.op for request in bug.requests() if request in reproduced}
        if covered and missed:
            left_out = [op for op in bug.operations if op not in covered]
            if left_out and any("@" in cause.partition("=")[0] for cause in name):
                return f"has a false scope: {bug.name} is in {left_out[0]} too"
            return f"is a corner of {bug.name}: it misses {missed[0]}"
    return ""
