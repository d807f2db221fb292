"""Run each finding's program, and compare what it prints with the finding."""

import re
import resource
import subprocess
import tempfile
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from scoreboard import programs
from scoreboard.building import BUILDERS, Command
from scoreboard.files import Files, files_for, with_variables
from scoreboard.listing import Check
from tokconform.core.model import Verdict
from tokconform.core.operations import Op
from tokconform.report.data import Data, Output
from tokconform.report.evidence import fails_on_loading
from tokconform.report.model import DirectCall, Finding, Run
from tokconform.system.storage import write_atomically

TIMEOUT = 120  # seconds, for one program
REPEATED_BYTES = 16  # from the start of a slow input, which its program repeats
# Four times the input must take this many times as long, and at least this many seconds of CPU.
LEAST_GROWTH, LEAST_SECONDS = 8, 0.5
_TRACE = re.compile(r"^\s|^note:|\.(rs|go|py|m?js|java):\d")


class Outcome(NamedTuple):
    status: int | None  # None if it did not end in time
    stdout: bytes
    stderr: str
    seconds: float  # of CPU


def _cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _run(command: Command, files: Files) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.contents.items():
            Path(folder, name).write_bytes(content)
        before = _cpu()
        try:
            done = subprocess.run(command, cwd=folder, capture_output=True, timeout=TIMEOUT)
        except subprocess.TimeoutExpired:
            return Outcome(None, b"", "", _cpu() - before)
    stderr = done.stderr.decode(errors="replace")
    return Outcome(done.returncode, done.stdout, stderr, _cpu() - before)


def _prints(answer: Output, stdout: bytes) -> bool:
    if isinstance(answer, Data) and answer.ids is None:
        return stdout == answer.raw + b"\n"
    if isinstance(answer, Data):
        answer = [*answer.ids, *chain(*answer.spans or ()), *(answer.types or ())]
    return answer == [int(number) for number in re.findall(rb"-?\d+", stdout)]


def _words(message: str) -> set[str]:
    """An adapter escapes line ends and all that is not ASCII, and a program's runtime does not."""
    return set(re.findall(r"[A-Za-z]{3,}", re.sub(r"\\(u\{?|[Ux])[0-9a-f]+|\\[nrt]", " ", message)))


def _complaint(log: str) -> str:
    """The longest line of what an adapter printed as it died, but for those of its stack trace."""
    lines = re.sub(r"^It exited with status \d+\. ", "", log).splitlines()
    return max((line for line in lines if not _TRACE.search(line)), key=len, default="")


def shows(finding: Finding, outcome: Outcome) -> bool:
    """A failure counts only if it is the finding's own, since a wrong program would fail too."""
    if finding.verdict is Verdict.WRONG:
        return outcome.status == 0 and _prints(finding.got, outcome.stdout)
    if finding.verdict is Verdict.TIMEOUT or outcome.status is None:
        return finding.verdict is Verdict.TIMEOUT and outcome.status is None
    if finding.verdict is Verdict.CRASH and outcome.status < 0:
        return True
    said = _words(_complaint(finding.message) if fails_on_loading(finding) else finding.message)
    if outcome.status == 0:  # it printed something that is no ID, which the message then quotes
        printed = _words(outcome.stdout.decode(errors="replace"))
        return finding.op.gives_ids and bool(printed) and printed <= said
    return bool(said) and said <= _words(outcome.stderr)


def _timing(empty: Outcome, quarter: Outcome, whole: Outcome) -> tuple[bool, str]:
    """Whether the time grows much faster than the input, and a sentence with the times."""
    short, long = (max(outcome.seconds - empty.seconds, 0) for outcome in (quarter, whole))
    slow = whole.status in (0, None) and long >= max(LEAST_SECONDS, LEAST_GROWTH * short)
    return slow, f"Its call took {long:.1f} s of CPU, and {short:.1f} s on a quarter of the input."


def _inputs(check: Check, run: Run, finding: Finding) -> list[Data]:
    """The last is the one to publish. Slowness needs two shorter ones, to compare their times."""
    data = finding.input
    if data.chat:
        return [with_variables(check, run, data)]
    if finding.verdict is Verdict.SLOW and data.hex:
        unit = data.texts[0][:REPEATED_BYTES].decode(errors="ignore").encode()
        times = len(data.texts[0]) // len(unit)
        return [replace(data, hex=unit.hex() * count) for count in (1, times // 2, times // 2 * 4)]
    return [data]


def _programs(check: Check, run: Run, finding: Finding) -> list[str]:
    table = programs.read_table(check.port.calls or check.port.label)
    # Any call shows a failure to load, and the finding names one that the package may not have.
    op = next(op for op in Op if op in table) if fails_on_loading(finding) else finding.op
    inputs = _inputs(check, run, finding)
    return [programs.write(table, op, data, check.model.vocabulary) for data in inputs]


def confirm(sightings: Sequence[tuple[Check, Run, Finding]], reports: Path) -> None:
    """Give each of one package's findings its direct call, and publish the files that it reads."""
    if not sightings:
        return
    port = sightings[0][0].port
    language = programs.read_table(port.calls or port.label)["language"]
    sources = [_programs(*sighting) for sighting in sightings]
    commands = iter(BUILDERS[language](sightings[0][0].package, [*chain(*sources)]))
    for (check, run, finding), own in zip(sightings, sources, strict=True):
        files = files_for(check, run, finding)
        outcomes = [_run(next(commands), files) for _ in own]
        confirmed, times = _timing(*outcomes) if own[1:] else (shows(finding, *outcomes), "")
        about = f"{files.origin} {times}".strip()
        finding.direct_call = DirectCall(language, own[-1], about, confirmed)
        for name, content in files.contents.items() if files.folder else ():
            write_atomically(reports / files.folder / name, content)
        if not confirmed:
            status, stdout, stderr, _ = outcomes[-1]
            print(f"Not confirmed in {check.name}: {finding.title}. {times}")
            print(f"  Status {status}, output {stdout[:200]!r}, errors {stderr[:400]!r}")
