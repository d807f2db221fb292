"""Keep a report's folder honest: spare files that are not ours, and void a report that is old."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from tokconform.core.model import CheckError
from tokconform.report import junit, regressions, store
from tokconform.report.model import Report
from tokconform.system.storage import write_atomically
from tokref.formats.files import codec_of

# Each file of a report, with how it begins in every release.
FILES = {
    "report.json": r'\{\s*"format":\s*\d+,\s*"complete":',
    "junit.xml": r'<\?xml[^>]*>\s*<testsuites name="tokconform"',
    "report.md": r"# tokconform: ",
    "components.md": r"<!-- tokconform: ",
    "report.html": r"(?s)<!doctype html>.*<title>tokconform: ",
    "divergences.jsonl": r'\{"format":\s*\d+,\s*"vocabulary":',
    regressions.NAME: r'\{"tokconform": "cases", "format": \d+, "about": "The findings of a check',
}
HEAD_BYTES = 4096
UNFINISHED = "The check has not finished. It is still running, or it was killed."


def today() -> str:
    return datetime.now(UTC).date().isoformat()


def refuse_foreign_files(out: Path) -> None:
    """Raise CheckError if writing a report in this folder would overwrite something else."""
    if out.exists() and not out.is_dir():
        raise CheckError(f"{out} is a file, and reports need a folder. Choose another --out.")
    if foreign := [str(out / name) for name in FILES if _is_foreign(out / name)]:
        raise CheckError(
            f"The report would overwrite {' and '.join(foreign)}, which tokconform did not "
            "write. Choose another --out, or move what is there."
        )


def _is_foreign(path: Path) -> bool:
    if not path.is_file():
        return path.exists()
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    text = head.decode(codec_of(head), errors="replace").lstrip("\ufeff \t\r\n")
    return bool(text) and not re.match(FILES[path.name], text)


def mark_unfinished(out: Path) -> None:
    """Take the old report away before a run, since a run that is killed cannot do so later."""
    # Deleting comes first, because it works on a full disk. The regressions stay for now, since
    # they hold no verdict and may be this check's corpus.
    for name in FILES.keys() - {regressions.NAME}:
        (out / name).resolve().unlink(missing_ok=True)
    report = _without_result(UNFINISHED)
    write_atomically(out / "report.json", store.to_json(report))
    write_atomically(out / "junit.xml", junit.render(report))


def mark_failed(out: Path, error: BaseException) -> None:
    """Leave a report that says why the check could not be made, if one can be written."""
    with suppress(OSError, CheckError):
        refuse_foreign_files(out)
        mark_unfinished(out)
        write_atomically(out / "divergences.jsonl", b"")
        store.save(_without_result(str(error) or "The check was interrupted."), out)


def _without_result(why: str) -> Report:
    return Report(date=today(), complete=False, interrupted=True, error=why)
