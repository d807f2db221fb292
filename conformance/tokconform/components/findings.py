"""Group the wrong files by bug, and show each bug on its smallest input."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from tokconform.components.bases import ALONE, BASE_FILES
from tokconform.components.files import Oracle
from tokconform.components.ports import Loader
from tokconform.components.trials import Asked, Trial
from tokconform.components.variant import STEPS, Rival
from tokconform.core.model import Answer, CheckError, Stage, Status, Verdict, verdict_of
from tokconform.core.operations import Op, parse_ids
from tokconform.diagnose.shrink import shrink
from tokconform.report.build import finding_for
from tokconform.report.model import Finding, Support
from tokconform.report.text import counted, show_text

STAGES = {
    "model": Stage.MERGE,
    "normalizer": Stage.NORMALIZE,
    "pre_tokenizer": Stage.SPLIT,
    "added_tokens": Stage.ADDED_TOKENS,
    "post_processor": Stage.WRAP,
    "decoder": Stage.DECODE,
    "truncation": Stage.TRUNCATE,
    "padding": Stage.WRAP,
}
FAILS_BY = {Verdict.ERROR: "gives an error", Verdict.CRASH: "crashes", Verdict.TIMEOUT: "hangs"}
MODELS = {base.file for base in ALONE.values()}  # the bases that have no pre-tokenizer
MOST_NAMED = 4  # of the other files that a finding stands for


class AsIf(NamedTuple):
    """A changed file, for which `tokenizers` gives the answers that the port gave."""

    rival: Rival
    oracle: Oracle | None  # None if it is only the port itself that answers the same on both files

    @property
    def absent(self) -> bool:
        return self.rival.value is None

    @property
    def words(self) -> str:
        if self.oracle:
            return f"answers as if {self.rival.words}"
        return f"answers as it would if {self.rival.words}"


@dataclass
class Bug:
    first: Trial
    as_if: AsIf | None
    others: list[Trial] = field(default_factory=list)

    @property
    def trials(self) -> list[Trial]:
        return [self.first, *self.others]


def bugs(trials: list[Trial]) -> list[Bug]:
    """`trials` has each file after those that it builds on."""
    found: list[Bug] = []
    by_trial: dict[Trial, Bug] = {}
    for trial in (trial for trial in trials if trial.result is Support.WRONG):
        as_if = _as_if(trial) if trial.own_failures else None
        inherited = (
            by_trial[f]
            for f in trial.foundations
            if f in by_trial and _inherits(trial, as_if, f, by_trial[f])
        )
        alike = (bug for bug in found if _alike(bug, trial, as_if, trials))
        if bug := next(inherited, None) or next(alike, None):
            bug.others.append(trial)
        else:
            found.append(bug := Bug(trial, as_if))
        by_trial[trial] = bug
    return found


def bug_of(trials: list[Trial]) -> Bug:
    return Bug(trials[0], _as_if(trials[0]) if trials[0].own_failures else None, trials[1:])


def _inherits(trial: Trial, as_if: AsIf | None, foundation: Trial, its_bug: Bug) -> bool:
    if trial.death:
        return bool(foundation.death)
    variant, known = trial.file.variant, its_bug.as_if
    if foundation.file.variant.component == variant.component and foundation.name not in MODELS:
        return not _is_further_bug(trial, as_if, known)
    if known and known.absent and foundation.name not in BASE_FILES:
        return True
    # A model's files have their own tokens, so one bug of the model shows on other inputs there.
    if trial.file.variant.section == "model" and foundation.name in BASE_FILES:
        words = (asked.request.parts[0] for asked in foundation.failures)
        if not as_if and any(word.isascii() and word.isalpha() for word in words):
            return True
    if not trial.own_failures:
        return any(foundation.fails_like(trial.file, asked.request) for asked in trial.failures)
    # A bug of several bases may show on an input only in another base than this file's.
    bases = [one for one in its_bug.trials if one.name in BASE_FILES]
    return foundation in bases and all(
        any(base.fails_like(trial.file, asked.request) for base in bases)
        for asked in trial.own_failures
    )


def _is_further_bug(trial: Trial, as_if: AsIf | None, known: AsIf | None) -> bool:
    """Whether a file shows a bug in its own option, beside a known bug in the same component."""
    variant = trial.file.variant
    if not as_if or as_if.rival.option != variant.option or (known and known.absent):
        return False
    if known and (option := known.rival.option):
        changed = trial.file.with_value(variant.value | {option: known.rival.value[option]})
        if _predicts(trial, changed):
            return False
    return bool(as_if.oracle) or variant.option in variant.defaults


def _alike(bug: Bug, trial: Trial, as_if: AsIf | None, trials: list[Trial]) -> bool:
    one, other = bug.first.file.variant, trial.file.variant
    both_bases = {one.name, other.name} <= BASE_FILES
    if one.format_2 or other.format_2:  # a port that has not learned the format fails on many
        return one.format_2 and other.format_2
    if bug.first.death or trial.death:
        return bool(bug.first.death and trial.death) and (
            both_bases or one.section == other.section
        )
    if bug.as_if and as_if:
        if bug.as_if.absent and as_if.absent and one.section == other.section:
            return one.component == other.component or _section_is_ignored(one.section, trials)
        return (one.component, bug.as_if.rival.words) == (other.component, as_if.rival.words)
    if bug.as_if or as_if:
        return False
    if one.option and (one.component, one.option) == (other.component, other.option):
        return True
    same_input = _simplest(bug.first).request == _simplest(trial).request
    return same_input and (both_bases or one.section == other.section)


def _section_is_ignored(section: str, trials: list[Trial]) -> bool:
    """Whether the port is right on no file whose answers depend on this section."""
    return not any(
        _predicts(trial, trial.file.with_value(None)) is False
        for trial in trials
        if trial.file.variant.section == section and trial.result is Support.RIGHT
    )


def _simplest(trial: Trial) -> Asked:
    return min(trial.own_failures or trial.failures, key=lambda a: len(trial.file.data(a.request)))


def _as_if(trial: Trial) -> AsIf | None:
    if trial.file.variant.format_2:  # the rivals are spelled in format 1.0
        return None
    variant = trial.file.variant
    for rival in variant.rivals():
        oracle = trial.file.with_value(rival.value)
        if _predicts(trial, oracle):
            return AsIf(rival, oracle)
    # With another bug in the component `tokenizers` predicts nothing, but the port itself may.
    for other in (f for f in trial.foundations if f.file.base is trial.file.base):
        same = all(r in other.asked and other.asked[r].got == a.got for r, a in trial.asked.items())
        rivals = (rival for rival in variant.rivals() if rival.value == other.file.variant.value)
        if same and (found := next(rivals, None)) and found.option:
            return AsIf(found, None)
    return None


def _predicts(trial: Trial, oracle: Oracle | None) -> bool:
    """Whether it gives all the port's answers, but for those that another component spoils."""
    if oracle is None:
        return False
    file = trial.file
    others = [f for f in trial.foundations if f.file.variant.component != file.variant.component]
    others += [f for f in trial.foundations if f.name in MODELS]
    for request, asked in trial.asked.items():
        if asked.verdict.fails:
            counts = not any(one.failures and one.fails_like(file, request) for one in others)
        else:
            counts = asked.got == asked.expected
        answer = oracle.answer(request.op, file.data(request)) if counts else asked.got
        if answer != asked.got and (answer.ok or asked.verdict.fails):
            return False
    return True


def finding_of(bug: Bug, loader: Loader) -> Finding:
    trial, variant = bug.first, bug.first.file.variant
    if trial.death:
        op, data, stage = Op.ENCODE, b"", Stage.LOAD
        expected, got = Answer(Status.UNDEFINED), Answer.failure(Status.CRASH, trial.death)
    else:
        op, stage = _simplest(trial).request.op, STAGES[variant.section]
        data, expected, got = _smallest(bug, loader)
    shared = sum(one.name in BASE_FILES for one in bug.trials) > 1
    title = _title(bug, verdict_of(expected, got), shared)
    finding = finding_for(trial.vocabulary, op, data, expected, got, stage, title)
    return replace(
        finding,
        stage=Stage.UNKNOWN if shared else stage,
        verdict=Verdict.CRASH if trial.death else finding.verdict,
        key=trial.name,
        count=sum(len(one.failures) or 1 for one in bug.trials),
        component=trial.name,
        excerpt=trial.file.excerpt,
        detail=" ".join([*_spelled(trial, op, data), *_details(bug)]),
    )


def _title(bug: Bug, verdict: Verdict, shared: bool) -> str:
    variant = bug.first.file.variant
    if bug.as_if:
        return bug.as_if.words
    kind = variant.component.partition("/")[2]
    if shared:
        what = "on several bases, which differ in model or pre-tokenizer"
    elif bug.first.file.shows_usual_sections:
        what = "on this base, which it does not load without these sections"
    elif variant.format_2:
        what = "on this file of format 2.0"
    elif variant.option:
        what = f"with this `{variant.option}` of {kind}"
    elif variant.section in (*STEPS, "model") and variant.value is not None:
        what = f"with the {kind} in `{variant.section}`"
    else:
        what = f"with this `{variant.section}`"
    fails = "dies or hangs on loading" if bug.first.death else FAILS_BY.get(verdict, "is wrong")
    return f"{fails} {what}"


def _spelled(trial: Trial, op: Op, data: bytes) -> Iterator[str]:
    if op.takes_ids:
        tokens = (show_text(trial.vocabulary.tokens[n]) for n in parse_ids(data))
        yield f"The IDs stand for {' '.join(tokens)}."


def _details(bug: Bug) -> Iterator[str]:
    file = bug.first.file
    yield f"The file's base is `{file.base.name}`{', with its usual sections' * file.usual}."
    if bug.as_if and bug.as_if.oracle:
        whole = bug.first.own_failures == bug.first.failures
        but = "" if whole else ", but for inputs on which a file beneath this one is wrong too"
        yield f"With that change to the file, tokenizers gives the port's answers{but}."
    elif bug.as_if:
        yield "The port gives the same answers with either value."
    if bug.others:
        yield (
            f"It stands for {counted(len(bug.others), 'more wrong file')}, built on this one or "
            f"failing alike: {listed(trial.name for trial in bug.others)}."
        )


def listed(names: Iterable[str]) -> str:
    every = list(names)
    return ", ".join(every[:MOST_NAMED]) + ", …" * (len(every) > MOST_NAMED)


def _smallest(bug: Bug, loader: Loader) -> tuple[bytes, Answer, Answer]:
    """The shortest input that fails in the same way, with the right answer and the port's."""
    trial, asked = bug.first, _simplest(bug.first)
    op, data = asked.request.op, trial.file.data(asked.request)
    answers = {data: (asked.expected, asked.got)}
    # A shorter input could show the bug of a foundation instead, or take long to ask.
    if any(one.failures for one in trial.foundations) or not asked.got.ok or op.takes_limit:
        return data, *answers[data]
    patience = loader.patience()
    rival = bug.as_if.oracle if bug.as_if else None
    off = trial.file.with_value(None) if asked.switched_off else None

    def fails(shorter: bytes) -> bool:
        expected = trial.file.oracle.answer(op, shorter)
        (got,) = target.ask(op, [shorter], patience)
        answers[shorter] = expected, got
        explained = rival is None or rival.answer(op, shorter) == got
        excused = off is not None and off.answer(op, shorter) == got
        return verdict_of(expected, got) is Verdict.WRONG and explained and not excused

    with suppress(CheckError), closing(loader.open(trial.vocabulary)) as target:
        # Only parts of the input are kept, since other characters could show another bug.
        parts = set(op.takes.atoms(data))
        data = shrink(op, data, lambda d: bool(d) and parts >= set(op.takes.atoms(d)) and fails(d))
    return data, *answers[data]
