"""The functions behind `tokconform.check` and `tokconform.assert_conforms`."""

import os
import warnings
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tokconform.core.model import CheckError, require_posix
from tokconform.report.model import Report
from tokconform.report.terminal import summary_text
from tokref import VocabularyError

Name = str | os.PathLike[str]


def check(*vocabularies: Name, python: Any = None, **options: Any) -> Report:
    """Do what `tokconform check` does, and return the report.

    Each flag is a keyword: port="node port.js", level="quick", time_budget=60. `python` is a
    tokenizer, or "MODULE:ATTR". Files are written only if `out` is given, `jobs` is 1 unless
    given, and tokconform.toml is read only if it is given as `config`. Raises CheckError if the
    check cannot be made.
    """
    require_posix()
    from tokconform.checking.checker import Check
    from tokconform.checking.misconfiguration import voiding_old_report
    from tokconform.checking.options import make_options, require_target

    by_name = isinstance(python, str)
    config = Path(file) if (file := options.pop("config", None)) else None
    given = {"vocabularies": vocabularies or None, **options, "python": python if by_name else None}
    try:
        with voiding_old_report(config, given):
            chosen = make_options(given, config)
            if config and python is None:
                require_target(chosen, config)
            if (chosen.port or chosen.url) and python is not None:
                other = "port" if chosen.port else "url"
                raise CheckError(f"Give `{other}` or `python`, not both.")
            prepared = Check(
                replace(chosen, jobs=chosen.jobs or 1),
                tokenizer=None if by_name else python,
                baseline_may_be_missing="baseline" not in options,
            )
            prepared.prepare()
        report = prepared.run()
    except (VocabularyError, OSError) as error:
        raise CheckError(str(error)) from error
    if report.interrupted:
        raise KeyboardInterrupt
    if report.error:
        raise CheckError(report.error)
    for text in report.removed:
        warnings.warn(f"Removed from the baseline: {text}", stacklevel=2)
    return report


def assert_conforms(python: Any = None, *vocabularies: Name, **options: Any) -> Report:
    """As `check`, for a test: raises AssertionError with the findings unless all is well."""
    __tracebackhide__ = True
    if python is None and not any(map(options.get, ("port", "url", "against", "config"))):
        raise CheckError("Give a tokenizer, or a port's command as port=...")
    report = check(*vocabularies, python=python, **options)
    if report.status:
        raise AssertionError(summary_text(report))
    return report
