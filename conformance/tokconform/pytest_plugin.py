"""Run the suite under pytest, with one item for each vocabulary and corpus.

The items of a vocabulary share one check, so together they pass just when the command would.
This loads in every pytest run of its environment, so it imports nothing more until it is asked for,
and until then it uses nothing that an old pytest lacks.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from tokconform.checking.options import Options
    from tokconform.report.model import Report, Run

FLAGS = {
    "config": ("FILE", "in place of tokconform.toml"),
    "port": ("COMMAND", "check a port that speaks the protocol"),
    "python": ("MODULE:ATTR", "check a Python tokenizer"),
    "level": ("LEVEL", "quick, standard or full"),
    "baseline": ("FILE", "known failures"),
}
NODE = "tokconform::"  # how the ID of each item begins
_ASKED_FOR = "tokconform_items"  # an attribute of pytest's options: the IDs on the command line
_SHARED_FOLDER = "tokconform_shared_folder"  # where xdist's workers leave their reports


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tokconform", "tokenizer conformance")
    group.addoption("--tokconform", action="store_true", help="check the port of tokconform.toml")
    group.addoption("--tokconform-strict", action="store_true", help="as --strict")
    group.addoption("--tokconform-vocab", action="append", metavar="VOCAB", help="repeatable")
    for name, (metavar, meaning) in FLAGS.items():
        group.addoption(f"--tokconform-{name}", action="append", metavar=metavar, help=meaning)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Under xdist, give all workers one folder, so that only the first of them makes a check."""
    config = node.config
    if not config.getoption(_SHARED_FOLDER, None):
        import tempfile

        folder = tempfile.TemporaryDirectory(prefix="tokconform-")
        config.add_cleanup(folder.cleanup)
        setattr(config.option, _SHARED_FOLDER, folder.name)
    node.workerinput[_SHARED_FOLDER] = config.getoption(_SHARED_FOLDER)


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> None:
    """Take the IDs of our items out of the arguments, where pytest would look for a file."""
    config = session.config
    ours = [word for word in config.args if word.lstrip("./").startswith(NODE)]
    setattr(config.option, _ASKED_FOR, [word.lstrip("./") for word in ours])
    config.args[:] = [word for word in config.args if word not in ours]


@pytest.hookimpl(tryfirst=True)  # before -k and -m choose among the items
def pytest_collection_modifyitems(
    session: pytest.Session, config: pytest.Config, items: list[pytest.Item]
) -> None:
    given = {name: config.getoption(f"tokconform_{name}") for name in FLAGS}
    for name in (name for name in ("level", "baseline", "config") if given[name]):
        if len(given[name]) > 1:
            raise pytest.UsageError(f"--tokconform-{name} is given more than once.")
        (given[name],) = given[name]
    given["vocabularies"] = config.getoption("tokconform_vocab")
    given["strict"] = config.getoption("tokconform_strict") or None
    file, asked_for = given.pop("config"), config.getoption(_ASKED_FOR, [])
    flagged = any(value is not None for value in given.values())
    from_file = file is not None or config.getoption("tokconform") or (asked_for and not flagged)
    if not (from_file or flagged):
        return
    from tokconform.core.model import CheckError, require_posix

    try:
        require_posix()
        from tokconform.checking.options import CONFIG, make_options

        options = make_options(given, Path(file or CONFIG) if from_file else None)
    except (CheckError, OSError) as error:
        raise pytest.UsageError(str(error)) from None
    if not (options.ports or options.against) or not all(p.name.strip() for p in options.ports):
        raise pytest.UsageError("Give a command to --tokconform-port, or --tokconform-python.")
    ours = {item.nodeid: item for item in _items(session, options, not given["baseline"])}
    for unknown in (name for name in asked_for if name not in ours):
        raise pytest.UsageError(f"There is no item {unknown}. Give the options that it ran with.")
    items += [ours[name] for name in asked_for or ours]


def _items(
    session: pytest.Session, options: Options, baseline_may_be_missing: bool
) -> Iterator[pytest.Item]:
    from tokconform.cases.builtin import CORPORA
    from tokconform.components import NAME, prefix_in
    from tokconform.core.model import Level
    from tokconform.run.plan import PROBES

    corpora = [name for name in CORPORA if name != "hypothesis" or options.live_examples]
    probed = options.probes and options.level is not Level.QUICK
    corpora += [PROBES] * (probed and any(port.formats for port in options.ports))
    for vocabulary in options.vocabularies:
        shared = SharedCheck(session, options, vocabulary, baseline_may_be_missing)
        for corpus in (options.corpus or corpora) if prefix_in(vocabulary) is None else [NAME]:
            name = f"{vocabulary}-{corpus}"
            item = CorpusItem.from_parent(
                session, name=f"tokconform[{name}]", nodeid=NODE + name, check=shared, corpus=corpus
            )
            shared.items.append(item)
            yield item


class SharedCheck:
    """The check of one vocabulary. It is made when the first of its items runs."""

    def __init__(
        self, session: pytest.Session, options: Options, vocabulary: str, may_be_missing: bool
    ) -> None:
        self.session, self.options, self.vocabulary = session, options, vocabulary
        self.baseline_may_be_missing = may_be_missing
        self.items: list[CorpusItem] = []

    @cached_property
    def corpora(self) -> tuple[str, ...]:
        """Those whose items were not deselected."""
        return tuple(item.corpus for item in self.items if item in self.session.items)

    @cached_property
    def outcome(self) -> Report | str:
        """The report, or why there is none."""
        import pickle

        from filelock import FileLock

        from tokconform.system.storage import digest, write_atomically

        folder = getattr(self.session.config, "workerinput", {}).get(_SHARED_FOLDER)
        if not (folder and Path(folder).is_dir()):  # a worker may be on another machine
            return self._checked()
        saved = Path(folder, digest(self.vocabulary))
        with FileLock(saved.with_suffix(".lock")):
            if not saved.exists():
                write_atomically(saved, pickle.dumps(self._checked()))
            outcome: Report | str = pickle.loads(saved.read_bytes())
        return outcome

    def _checked(self) -> Report | str:
        from msgspec.structs import replace

        from tokconform.checking.checker import Check
        from tokconform.core.model import CheckError
        from tokref import VocabularyError

        options = replace(
            self.options,
            vocabularies=(self.vocabulary,),
            corpus=self.corpora if len(self.corpora) < len(self.items) else self.options.corpus,
            out=None,
            jobs=self.options.jobs or 1,  # forking inside someone's tests is not ours to choose
        )
        try:
            report = Check(options, baseline_may_be_missing=self.baseline_may_be_missing).run()
        except (CheckError, VocabularyError, OSError) as error:
            return str(error)
        if report.interrupted:
            raise KeyboardInterrupt
        return report.error or report


class CorpusItem(pytest.Item):
    def __init__(self, *, check: SharedCheck, corpus: str, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.check, self.corpus = check, corpus

    def runtest(self) -> None:
        from tokconform.report.terminal import summary_text
        from tokconform.report.text import inert, printable

        report = self.check.outcome
        if isinstance(report, str):
            pytest.fail(inert(printable(report)), pytrace=False)
        to_blame = {corpus for run in report.runs for corpus in _failing_corpora(run)}
        # What no one corpus is to blame for, such as a stale baseline, fails them all.
        if report.status and (self.corpus in to_blame or to_blame.isdisjoint(self.check.corpora)):
            pytest.fail(summary_text(report), pytrace=False)
        if not any(self.corpus in _as_items(run, run.corpora) for run in report.runs):
            pytest.skip("no case of this corpus was run on this port and vocabulary")
        for run in report.runs:
            for gap in (gap for gap in run.gaps if self.corpus in _as_items(run, gap.corpora)):
                if not gap.accepted:
                    pytest.skip(f"partly checked: {gap.words}")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.config.rootpath / "tokconform", 0, self.name


def _failing_corpora(run: Run) -> set[str]:
    counts = [f.corpora for f in run.failures] + [gap.corpora for gap in run.gaps if gap.status]
    return {corpus for some in counts for corpus in _as_items(run, some)}


def _as_items(run: Run, corpora: dict[str, Any]) -> set[str]:
    """Whatever ran on a probe belongs to the item for the probes."""
    from tokconform.run.plan import PROBES

    return {PROBES if run.probe_of else corpus for corpus in corpora}
