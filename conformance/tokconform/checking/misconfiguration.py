"""Tell a broken configuration from a mistyped command, since only one of them voids a report."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tokconform.checking.options import FORMAT, read_configuration
from tokconform.core.model import CheckError
from tokconform.report import folder
from tokconform.system.toml_files import read_toml


@contextmanager
def voiding_old_report(
    config: Path | None, given: dict[str, Any], default_out: str | None = None
) -> Iterator[None]:
    """If the configuration keeps the block from preparing a check, mark the old report as failed.

    Such a check fails each time that CI runs it, and CI would go on showing the old report. A
    mistake on the command line is seen by whoever typed it, and changes nothing.
    """
    try:
        yield
    except Exception as error:
        if config and config.is_file() and _is_to_blame(config, given):
            out = given.get("out") or _configured_out(config) or default_out
            if out and Path(out, "report.json").exists():
                folder.mark_failed(Path(out), error)
        raise


def _is_to_blame(config: Path, given: dict[str, Any]) -> bool:
    try:
        read_configuration(config)
    except (CheckError, OSError):
        return True
    return all(value is None for name, value in given.items() if name not in ("strict", "out"))


def _configured_out(config: Path) -> str | None:
    with suppress(CheckError, OSError):
        if isinstance(out := read_toml(config, FORMAT).get("out"), str):
            return out
    return None
