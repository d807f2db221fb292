"""Tests a port's labels against the port and the authority, with no diagnosis."""

import json
import shutil

from real.labels import Example
from unseen.replay import FAILED

NUMBERS_PER_TOKEN = {"encode_offsets": 3, "encode_pair": 2}


def example_of(request, right, got):
    """Spell a failure from the protocol's answers, as scoring.example_of does from a finding."""

    def spell(answer):
        if answer == FAILED:
            return answer
        if request.decodes:
            return bytes.fromhex(answer).decode(errors="replace")
        return " ".join(answer.split()[:: NUMBERS_PER_TOKEN.get(request.op, 1)])

    given = " ".join(map(str, request.ids)) if request.decodes else request.text
    if request.op == "encode_pair":
        given += " | " + request.second
    return Example(request.op, given, spell(right), spell(got))


def as_case(request):
    if request.decodes:
        return {"op": request.op, "ids": request.ids}
    case = {"op": request.op, "text": request.text}
    if request.op == "encode_pair":
        case["second"] = request.second
    if request.limit:
        case["limit"] = request.limit
    return case


def label_problems(runner):
    """Yield a sentence for each witness that does not show the bug that lists it."""
    port = runner.port
    witnesses = [(bug, request) for bug in port.bugs for request in bug.requests()]
    requests = [request for _, request in witnesses]
    answers = zip(runner.ask_reference(requests), runner.ask_port(requests), strict=True)
    for (bug, request), (right, got) in zip(witnesses, answers, strict=True):
        shown = next(iter(port.bugs_shown_by(example_of(request, right, got))), None)
        if request.op not in runner.operations:
            yield f"{bug.name}: the port does not offer {request.op}."
        elif got == right:
            yield f"{bug.name}: the port is right on {request}."
        elif shown is not bug:
            yield f"{bug.name}: {request} is matched to {shown.name if shown else 'no bug'}."
    if requests:
        yield from authority_problems(runner, requests)


def authority_problems(runner, requests):
    """Compare the reference, which gave the right answers, with the authority."""
    cases = runner.folder / "witnesses.jsonl"
    lines = [{"tokconform": "cases", "format": 1}, *map(as_case, requests)]
    cases.write_text("".join(json.dumps(line) + "\n" for line in lines))
    shutil.rmtree(runner.folder / "authority", ignore_errors=True)
    options = ["--against", runner.port.authority, "--corpus", cases, "--examples=0"]
    [run] = runner.check("authority", *options)[0]["runs"]
    # An operation that the library lacks, such as wrapping in sentencepiece, is `unsupported`.
    if any(n for verdict, n in run["verdicts"].items() if verdict not in ("pass", "unsupported")):
        yield f"The authority does not confirm every witness: {run['verdicts']} {run['undefined']}"
