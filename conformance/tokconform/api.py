"""The functions behind `tokconform.check` and `tokconform.assert_conforms`."""

import os
from typing import Any

from tokconform.checker import Check
from tokconform.config import make_options
from tokconform.model import CheckError
from tokconform.report.model import Report
from tokconform.report.terminal import summary_text
from tokref import VocabularyError

Name = str | os.PathLike[str]


def check(*vocabularies: Name, python: Any = None, **options: Any) -> Report:
    """Do what `tokconform check` does, and return the report.

    Each flag is a keyword: port="node port.js", level="quick", time_budget=60. `python` is a
    tokenizer, or "MODULE:ATTR". Files are written only if `out` is given, `jobs` is 1 unless
    given, and tokconform.toml is not read. Raises CheckError if the check cannot be made.
    """
    by_name = isinstance(python, str)
    given = {"jobs": 1, "vocabularies": vocabularies or None, **options}
    chosen = make_options({**given, "python": python if by_name else None})
    if chosen.port is not None and python is not None:
        raise CheckError("Give `port` or `python`, not both.")
    try:
        job = Check(chosen, tokenizer=None if by_name else python)
        report = job.run()
    except (VocabularyError, OSError) as error:
        raise CheckError(str(error)) from error
    if report.interrupted:
        raise KeyboardInterrupt
    return report


def assert_conforms(python: Any = None, *vocabularies: Name, **options: Any) -> Report:
    """As `check`, for a test: raises AssertionError with the findings unless all is well."""
    __tracebackhide__ = True
    if python is None and not (options.get("port") or options.get("against")):
        raise CheckError("Give a tokenizer, or a port's command as port=...")
    report = check(*vocabularies, python=python, **options)
    if report.status:
        raise AssertionError(summary_text(report))
    return report
