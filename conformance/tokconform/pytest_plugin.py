"""Run the suite under pytest, with one item for each vocabulary and corpus.

This loads in every pytest run of its environment, so it imports nothing more until it is asked for.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from tokconform.config import Options

FLAGS = {
    "port": ("COMMAND", "check a port that speaks the protocol"),
    "python": ("MODULE:ATTR", "check a Python tokenizer"),
    "level": ("LEVEL", "quick, standard or full"),
    "baseline": ("FILE", "known failures"),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tokconform", "tokenizer conformance")
    group.addoption("--tokconform", action="store_true", help="check the port of tokconform.toml")
    group.addoption("--tokconform-vocab", action="append", metavar="VOCAB", help="repeatable")
    for name, (metavar, meaning) in FLAGS.items():
        group.addoption(f"--tokconform-{name}", metavar=metavar, help=meaning)


@pytest.hookimpl(tryfirst=True)  # before -k and -m choose among the items
def pytest_collection_modifyitems(
    session: pytest.Session, config: pytest.Config, items: list[pytest.Item]
) -> None:
    given = {name: config.getoption(f"tokconform_{name}") for name in FLAGS}
    given["vocabularies"] = config.getoption("tokconform_vocab")
    from_file = config.getoption("tokconform")
    if not from_file and not any(given.values()):
        return
    from tokconform.config import CONFIG, make_options
    from tokconform.model import CheckError

    try:
        options = make_options(given, CONFIG if from_file else None)
    except (CheckError, OSError) as error:
        raise pytest.UsageError(str(error)) from None
    if options.port is None and options.python is None:
        raise pytest.UsageError("Give --tokconform-port or --tokconform-python.")
    items += _items(session, options, baseline_may_be_missing=not given["baseline"])


def _items(session: pytest.Session, options: "Options", **settings: bool) -> Iterator[pytest.Item]:
    from msgspec.structs import replace

    from tokconform.cases.builtin import CORPORA
    from tokconform.model import Level
    from tokconform.run.plan import PROBES

    corpora = [name for name in CORPORA if name != "hypothesis" or options.live_examples]
    port = options.port_target()
    if port and port.formats and options.probes and options.level is not Level.QUICK:
        corpora.append(PROBES)
    for vocabulary in options.vocabularies:
        for corpus in options.corpus or corpora:
            name = f"{vocabulary}-{corpus}"
            yield CorpusItem.from_parent(
                session,
                name=f"tokconform[{name}]",
                nodeid=f"tokconform::{name}",
                # Forking inside someone's test process is not ours to choose; use xdist instead.
                options=replace(
                    options, vocabularies=(vocabulary,), corpus=(corpus,), out=None, jobs=1
                ),
                settings=settings,
            )


class CorpusItem(pytest.Item):
    def __init__(self, *, options: "Options", settings: dict[str, Any], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.options, self.settings = options, settings

    def runtest(self) -> None:
        from tokconform.checker import Check
        from tokconform.model import CheckError, Verdict
        from tokconform.report.terminal import summary_text
        from tokref import VocabularyError

        try:
            report = Check(self.options, **self.settings).run()
        except (CheckError, VocabularyError, OSError) as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if report.interrupted:
            raise KeyboardInterrupt
        run = report.runs[0]
        if report.status == 1 or (report.status and run.verdicts[Verdict.UNSUPPORTED]):
            pytest.fail(summary_text(report), pytrace=False)
        if not run.cases:
            pytest.skip("no case of this corpus applies to this port and vocabulary")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.config.rootpath / "tokconform", 0, self.name
