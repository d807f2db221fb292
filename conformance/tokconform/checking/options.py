"""Everything that shapes a check, from flags, tokconform.toml or Python."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from tokconform.core.model import CheckError, Level
from tokconform.core.operations import Op
from tokconform.corpus_files import ReadOptions
from tokconform.run.plan import PROBES, Selection
from tokconform.system.storage import digest
from tokconform.system.toml_files import convert, read_toml
from tokconform.targets import TargetSpec, libraries
from tokconform.targets.http.address import ServerOptions, check_address
from tokconform.targets.http.apis import checked_api
from tokconform.targets.kinds import LIBRARY, PORT, PORT_KINDS
from tokconform.vocabularies.authority import check_authority

CONFIG = Path("tokconform.toml")
DEFAULT_BASELINE = "tokconform-baseline.toml"  # only suggested, and never read unless it is named
FORMAT = 1
DEFAULT_EXAMPLES = {Level.QUICK: 100, Level.STANDARD: 500, Level.FULL: 5000}
TARGET_KEYS = tuple(kind.option for kind in (*PORT_KINDS, LIBRARY))
# Options that say more of such a target.
BELONGS_TO = {"interpreter": "python", **dict.fromkeys(ServerOptions._fields, "url")}
# The options that choose the cases. All shards of a check must agree on them.
PLAN_OPTIONS = (
    "vocabularies", "level", "corpus", "seed", "max_bytes", "unicode", "pattern", "probes",
    "live_examples",
)  # fmt: skip
# And on these, which stay out of the digest where they are not given, as in the first release.
FURTHER_PLAN_OPTIONS = (
    "column", "whole", "corpus_format", "case", "authority", "chat_template", "against_port",
    "sanitize_control_tokens", "op",
)  # fmt: skip
# These narrow a check to a part of its cases, which is too little for a baseline to record.
NARROWING = ("shard", "case", "op", "finding", "last_failed", "fail_fast")
# These change no verdict, or cannot be given with --update-baseline.
NOT_FOR_UPDATES = (
    *NARROWING, "out", "label", "language", "jobs", "strict", "case_from", "update_baseline",
)  # fmt: skip

Seconds = Annotated[float, Meta(gt=0, le=1e9)]
Count = Annotated[int, Meta(ge=1)]


class Options(Struct, frozen=True, kw_only=True, rename="kebab"):
    """Each field is a flag of `check`, and under the same name a key of tokconform.toml."""

    vocabularies: tuple[str, ...] = ("gpt2",)
    port: tuple[str, ...] = ()
    python: tuple[str, ...] = ()
    interpreter: str | None = None
    url: tuple[str, ...] = ()
    api: str | None = None
    model: str | None = None
    proxy: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    against: tuple[str, ...] = ()
    against_port: str | None = None
    label: str = ""
    language: str = ""
    level: Level = Level.STANDARD
    corpus: tuple[str, ...] = ()
    column: str | None = None
    whole: bool = False
    corpus_format: str | None = None
    probes: bool = True
    strict: bool = False
    out: str | None = None
    baseline: str | None = None
    update_baseline: bool = False
    fail_fast: bool = False
    seed: int = 0
    examples: Annotated[int, Meta(ge=0)] | None = None
    jobs: Count | None = None
    timeout: Seconds = 10.0
    time_budget: Seconds | None = None
    max_bytes: Count | None = None
    case: tuple[str, ...] = ()
    case_from: str | None = None
    last_failed: bool = False
    finding: tuple[str, ...] = ()
    op: tuple[Op, ...] = ()
    diagnosis: bool = True
    unicode: str | None = None
    pattern: str | None = None
    authority: str | None = None
    chat_template: str | None = None
    sanitize_control_tokens: bool = False
    shard: Annotated[str, Meta(pattern=r"^[1-9][0-9]{0,5}/[1-9][0-9]{0,5}$")] | None = None
    scheduler: str | None = None

    @property
    def live_examples(self) -> int:
        """A Hypothesis upgrade must not turn a gate red, so a baseline turns live cases off."""
        if self.examples is not None:
            return self.examples
        gated = self.baseline is not None and "hypothesis" not in self.corpus
        return 0 if gated else DEFAULT_EXAMPLES[self.level]

    @property
    def rechecks(self) -> bool:
        """Whether the cases are the failures of the last report."""
        return self.last_failed or bool(self.finding)

    @property
    def by_case(self) -> bool:
        """Whether chosen cases run in place of the corpora."""
        return self.rechecks or bool(self.case)

    @property
    def diagnoses(self) -> bool:
        """An update needs the causes, since it writes them down."""
        return (self.diagnosis or self.update_baseline) and not self.rechecks

    @property
    def shard_of(self) -> tuple[int, int] | None:
        if self.shard is None:
            return None
        index, count = map(int, self.shard.split("/"))
        return index, count

    @property
    def workers(self) -> int:
        return self.jobs or cpu_count()

    @property
    def plan(self) -> str:
        further = [(name, value) for name in FURTHER_PLAN_OPTIONS if (value := getattr(self, name))]
        return digest(*(getattr(self, name) for name in PLAN_OPTIONS), *further)

    @property
    def selection(self) -> Selection:
        return Selection(
            level=self.level,
            corpus=self.corpus,
            reading=ReadOptions(self.column, self.whole, self.corpus_format),
            probes=self.probes,
            cases=self.case,
            rechecks=self.rechecks,
            ops=self.op,
            last_report=self.case_from or self.out,
        )

    @property
    def ports(self) -> list[TargetSpec]:
        named = ((kind, name) for kind in PORT_KINDS for name in getattr(self, kind.option))
        return [
            TargetSpec(*pair, interpreter=self.interpreter, server=self.server) for pair in named
        ]

    @property
    def server(self) -> ServerOptions:
        return ServerOptions(*(getattr(self, name) for name in ServerOptions._fields))

    @property
    def other_port(self) -> TargetSpec | None:
        return None if self.against_port is None else TargetSpec(PORT, self.against_port)

    @property
    def command(self) -> list[str]:
        """A command line for the whole of this check, to which --update-baseline can be added."""
        target = self.ports[0].flags if self.ports else []
        apart = ("vocabularies", *BELONGS_TO, *(kind.option for kind in PORT_KINDS))
        names = [name for name in self.__struct_fields__ if name not in apart + NOT_FOR_UPDATES]
        return ["tokconform", "check", *self.vocabularies, *target, *self.flags(names)]

    def flags(self, names: Iterable[str]) -> list[str]:
        """The flags for those of the named options that differ from their defaults."""
        words, defaults = [], Options()
        for name in names:
            flag, value = name.replace("_", "-"), getattr(self, name)
            if value == getattr(defaults, name):
                continue
            if isinstance(value, bool):
                words.append(f"--{flag}" if value else f"--no-{flag}")
                continue
            for item in value if isinstance(value, tuple) else [value]:
                words += [f"--{flag}", str(item)]
        return words


def cpu_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def make_options(given: dict[str, Any], config: Path | None = None) -> Options:
    """Options from the values that are not None, laid over those of a configuration file."""
    values = {key.replace("_", "-"): value for key, value in given.items() if value is not None}
    values = _tidied(values)
    if config:
        stored = read_configuration(config)
        if stored.get("update-baseline") and not values.get("update-baseline"):
            raise CheckError(
                f"{config} has update-baseline = true, so every check would accept whatever fails. "
                "Remove that line, and give --update-baseline when you mean it."
            )
        if any(key in values for key in TARGET_KEYS):
            orphans = (k.replace("_", "-") for k, of in BELONGS_TO.items() if of not in values)
            replaced = [*TARGET_KEYS, *orphans]
            stored = {key: value for key, value in stored.items() if key not in replaced}
        values = stored | values
    options = convert(values, Options, "The options")
    _check(options)
    return options


def without_probe_names(options: Options) -> tuple[Options, dict[str, list[str]]]:
    """Take "gpt2/probe:bytes" for gpt2's probes, and return the names of those that are wanted."""
    named: dict[str, list[str]] = {}
    for vocabulary, mark, probe in (name.partition("/probe:") for name in options.vocabularies):
        named.setdefault(vocabulary, []).extend([probe] if mark else [])
    if not any(named.values()):
        return options, {}
    if options.corpus or not options.probes or not all(named.values()):
        raise CheckError(
            "A probe that you name is checked alone. Leave out --corpus, --no-probes and the "
            "other vocabularies."
        )
    return replace(options, vocabularies=tuple(named), corpus=(PROBES,)), named


def read_configuration(config: Path) -> dict[str, Any]:
    if not config.is_file():
        raise CheckError(
            f"There is no configuration file {config}. Commit it, check the working "
            "directory, or write one with `tokconform init LANGUAGE`."
        )
    stored = _tidied(read_toml(config, FORMAT))
    convert(stored, Options, str(config))
    return stored


def require_target(options: Options, config: Path) -> None:
    """Without a port the libraries are compared, which must not pass for a check of one."""
    if not (options.ports or options.against):
        raise CheckError(
            f"{config} names nothing to check. Add port, python or url to it, or `against` to "
            "compare the libraries."
        )


def _tidied(values: dict[str, Any]) -> dict[str, Any]:
    """Take one value where a list may stand, a path for a string, and 16.0 for "16.0"."""
    tidy = {key: os.fspath(v) if isinstance(v, os.PathLike) else v for key, v in values.items()}
    for key in ("vocabularies", "corpus", "case", "finding", "op", *TARGET_KEYS):
        items = [tidy[key]] if isinstance(tidy.get(key), str) else tidy.get(key)
        if isinstance(items, list | tuple) and all(isinstance(i, str | os.PathLike) for i in items):
            names = [os.fspath(item) for item in items]
            if key == "against":
                names = [name.strip() for item in names for name in item.split(",")]
            tidy[key] = tuple(dict.fromkeys(names))
    for key in ("unicode", "column"):
        if isinstance(tidy.get(key), int | float):
            tidy[key] = str(tidy[key])
    return tidy


def _check(options: Options) -> None:
    if not options.vocabularies:
        raise CheckError("There is no vocabulary to check. Name one, such as gpt2.")
    if len(flags := dict.fromkeys(port.flags[0] for port in options.ports)) > 1:
        raise CheckError(f"Give {' or '.join(flags)}, not both.")
    if options.interpreter and not options.python:
        raise CheckError(
            "--interpreter says which Python runs --python. Give --python MODULE:ATTR."
        )
    for url in options.url:
        check_address(url, options.server)
        checked_api(options.api)
    if (given := options.server.flags) and not options.url:
        raise CheckError(f"{given[0]} needs the server's address: add --url http://127.0.0.1:8080.")
    if options.against_port is not None and options.against:
        raise CheckError("Give --against or --against-port, not both.")
    if len(options.ports) > 1 and (options.update_baseline or options.label):
        raise CheckError("--update-baseline and --label are about one port. Check each by itself.")
    libraries.check_names(options.against)
    check_authority(options.authority)
    if (shard := options.shard_of) and shard[0] > shard[1]:
        raise CheckError(f"There is no shard {options.shard}. Count from 1/N to N/N.")
    if options.rechecks and (others := options.flags(["case", "op", "shard"])):
        raise CheckError(f"--last-failed and --finding choose the cases. Leave out {others[0]}.")
    if options.update_baseline:
        if options.baseline is None:
            raise CheckError(
                "--update-baseline needs a file: add --baseline tokconform-baseline.toml."
            )
        if flag := next((name for name in NARROWING if getattr(options, name)), None):
            raise CheckError(
                f"--update-baseline needs a whole run. Leave out --{flag.replace('_', '-')}."
            )
