"""Try a port on the files of a suite, each on a base that the port gets right.

Each file is built on a base, which is a model with a few hundred tokens. The bases `byte-level`
(BPE with ByteLevel), `bert` (WordPiece with BertPreTokenizer) and `metaspace` (Unigram with
Metaspace) have a pre-tokenizer, and `bpe`, `wordpiece`, `unigram` and `wordlevel` have none.

The bases are tried first. Each other file then goes on a base that the port gets right and on which
the varied thing changes an answer, so a port that has only WordPiece has its normalizers checked
too. If the port refuses one of the first three bases, it gets that base again with its usual
decoder and other sections.

A `dropout` between 0 and 1 is not tried, since its answers are random. Eight options, such as
`stride`, change no answer that the protocol can ask for, so the suite sees only that a port loads
them. The suite avoids the inputs on which tokenizers 0.23 and 1.x differ.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from tokconform.components.bases import ALONE, BASE_FILES, BEFORE_BYTE_LEVEL
from tokconform.components.files import File, Suite
from tokconform.components.ports import Loader
from tokconform.components.suite import in_order, saved_settings
from tokconform.components.variant import ENCODERS, PLAIN, Request
from tokconform.core.model import Answer, Status, Verdict, verdict_of
from tokconform.report.model import Support
from tokconform.targets import Target
from tokconform.targets.process import NeverReady
from tokconform.vocabularies import Vocabulary

# What these sections do is the same in all three encode operations, so only one is asked.
TEXT_SECTIONS = ("normalizer", "pre_tokenizer", "model")
MOST_BASES = 2  # on which a file is tried, since a port may take a component with one model only


class Asked(NamedTuple):
    request: Request
    expected: Answer
    got: Answer
    # The answer with the file's saved truncation or padding switched off, where that is right too.
    switched_off: Answer | None = None

    @property
    def verdict(self) -> Verdict:
        return (
            Verdict.PASS if self.got == self.switched_off else verdict_of(self.expected, self.got)
        )


@dataclass(eq=False)
class Trial:
    """What a port made of one file."""

    file: File
    vocabulary: Vocabulary
    asked: dict[Request, Asked] = field(default_factory=dict)
    failures: list[Asked] = field(default_factory=list)
    refusal: str = ""  # the port's own words
    death: str = ""  # the same, if it crashed or hung on loading the file
    foundations: list["Trial"] = field(default_factory=list)  # its base, and the files it needs

    @property
    def name(self) -> str:
        return self.file.variant.name

    def record(self, answers: Iterable[Asked]) -> None:
        self.asked = {asked.request: asked for asked in answers}
        self.failures = [asked for asked in self.asked.values() if asked.verdict.fails]

    @property
    def result(self) -> Support | None:
        """None if the port loaded the file, but offers no operation that shows what it varies."""
        if self.death or self.failures:
            return Support.WRONG
        return Support.REFUSED if self.refusal else Support.RIGHT if self.asked else None

    def fails_like(self, file: File, request: Request) -> bool:
        """Whether a failure of another file, which builds on this one, is to be expected."""
        inputs = [*request.parts, *map(file.oracle.normalized, request.parts)]
        ops = [request.op] if request.op in ENCODERS else ENCODERS
        encoded = [] if request.op.takes_ids else [Request(op, (t,)) for op in ops for t in inputs]
        if any(r in self.asked and self.asked[r].verdict.fails for r in [request, *encoded]):
            return True
        # If it is a part of that file and had other inputs, any failure of the part may be the one.
        is_part = (
            self.name not in BASE_FILES and self.file.variant.component != file.variant.component
        )
        return is_part and any(one.request.op is request.op for one in self.failures)

    @property
    def leaves_settings_off(self) -> bool:
        return any(
            asked.got == asked.switched_off != asked.expected for asked in self.asked.values()
        )

    @cached_property
    def own_failures(self) -> list[Asked]:
        """Those that none of its foundations accounts for."""
        wrong = [trial for trial in self.foundations if trial.failures]
        return [
            asked
            for asked in self.failures
            if not any(trial.fails_like(self.file, asked.request) for trial in wrong)
        ]


def attempt(loader: Loader, file: File) -> Trial:
    trial = Trial(file, loader.vocabulary(file.written, file.ids))
    try:
        with closing(loader.open(trial.vocabulary)) as target:
            _ask(loader, target, trial)
    except NeverReady as error:
        trial.refusal, trial.death = (error.words, "") if error.refused else ("", error.words)
    return trial


def _ask(loader: Loader, target: Target, trial: Trial) -> None:
    file, ops = trial.file, set(target.ops)
    if file.variant.section in TEXT_SECTIONS and trial.name not in BASE_FILES:
        ops -= set([op for op in ENCODERS if op in ops][1:])
    if ops.isdisjoint(request.op for request in file.telling):
        return
    off = file.with_value(None) if file.variant.section in saved_settings.SECTIONS else None
    patience, asked = loader.patience(), []
    for op, group in groupby((r for r in file.expected if r.op in ops), lambda r: r.op):
        requests = list(group)
        answers = target.ask(op, list(map(file.data, requests)), patience)
        for request, got in zip(requests, answers, strict=True):
            switched_off = off.answer(op, file.data(request)) if off else None
            asked.append(Asked(request, file.expected[request], got, switched_off))
    if loader.refuses_late(target, (one.got for one in asked)):
        trial.refusal = asked[0].got.message or "It declined every request."
        return
    trial.record(asked)
    if declined := next((a for a in asked if a.got.status is Status.UNSUPPORTED), None):
        trial.refusal = f"It declined {declined.request.op}. {declined.got.message}".strip()


class Trials:
    """Each file is tried once those that it builds on have been, several at a time."""

    def __init__(self, suite: Suite, loader: Loader) -> None:
        self.suite, self.loader = suite, loader
        self._futures: dict[str, Future[Trial | None]] = {}
        self._usual: frozenset[str] = frozenset()
        self.done: dict[str, Trial] = {}
        self.interrupted = False

    def run(
        self,
        names: Sequence[str],
        jobs: int,
        deadline: float | None = None,
        goes_on: Callable[[Trial], bool] = lambda trial: True,
    ) -> None:
        """Fill `done`, until the time is up or `goes_on` says to stop."""
        ordered = in_order(names, self.suite.variants)
        pool = ThreadPoolExecutor(jobs)
        try:
            self._futures = {n: pool.submit(self._try_base, n) for n in ordered if n in BASE_FILES}
            bases = [trial for future in self._futures.values() if (trial := future.result())]
            self._usual = frozenset(trial.file.base.name for trial in bases if trial.file.usual)
            loads_any = any(not (trial.refusal or trial.death) for trial in bases)
            # A port that hangs on every base would take hours to do so on every file.
            if loads_any or not any(trial.death for trial in bases):
                for name in (name for name in ordered if name not in BASE_FILES):
                    self._futures[name] = pool.submit(self._try, name)
            for name, future in self._futures.items():
                if trial := future.result():
                    self.done[name] = trial
                    late = deadline and time.time() > deadline and name not in BASE_FILES
                    if not goes_on(trial) or late:
                        break
        except KeyboardInterrupt:
            self.interrupted = True
        finally:
            pool.shutdown(cancel_futures=True)
        self._hold_to_saved_settings()

    def _hold_to_saved_settings(self) -> None:
        """A port may leave saved truncation or padding off, but only in all files or in none."""
        applied = {
            (trial.file.variant.section, asked.request.op)
            for trial in self.done.values()
            for asked in trial.asked.values()
            if asked.switched_off and asked.got == asked.expected != asked.switched_off
        }
        for trial in self.done.values():
            section = trial.file.variant.section
            trial.record(
                a._replace(switched_off=None) if (section, a.request.op) in applied else a
                for a in trial.asked.values()
            )

    def _try_base(self, name: str) -> Trial | None:
        if (file := next(self.suite.files(name), None)) is None:
            return None
        trial = attempt(self.loader, file)
        if trial.refusal and file.base.usual_sections:
            again = attempt(self.loader, next(self.suite.files(name, frozenset([file.base.name]))))
            return trial if again.refusal else again
        return trial

    def _try(self, name: str) -> Trial | None:
        ranked = sorted(
            ((self._obstacles(file), file) for file in self.suite.files(name, self._usual)),
            key=lambda pair: pair[0],
        )
        trials: list[Trial] = []
        for (refused, *_), file in ranked:
            if trials and (refused or not trials[-1].refusal or len(trials) == MOST_BASES):
                break
            if not file.telling:
                continue
            trials.append(trial := attempt(self.loader, file))
            trial.foundations = list(self._foundations(file))
            if file.variant.section == "pre_tokenizer" and not file.base.byte_level:
                # The base's own pre-tokenizer is gone, so the model stands as it does alone.
                trial.foundations += self._trials([ALONE[file.base.model].file])
        return next((trial for trial in trials if not trial.refusal), next(iter(trials), None))

    def _trials(self, names: Sequence[str]) -> Iterator[Trial]:
        futures = (self._futures[name] for name in names if name in self._futures)
        return (trial for future in futures if (trial := future.result()))

    def _foundations(self, file: File) -> Iterator[Trial]:
        variant, base = file.variant, file.base
        chained = variant.section == "pre_tokenizer" and base.byte_level and len(variant.bases) > 1
        return self._trials([base.file, *variant.needs, *BEFORE_BYTE_LEVEL * chained])

    def _obstacles(self, file: File) -> tuple[int, int, bool]:
        """Why the port may fail on a file whatever it varies, the gravest first."""
        foundations = list(self._foundations(file))
        refused = sum(bool(trial.refusal or trial.death) for trial in foundations)
        wrong = sum(
            any(trial.fails_like(file, request) for request in file.variant.requests)
            for trial in foundations
            if trial.failures
        )
        own = (one for one in foundations if one.name == f"{file.variant.component}/{PLAIN}")
        return refused, wrong, any(plain.file.base is not file.base for plain in own)
