"""Try the components of a real model one at a time, to see which of them a port gets wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from tokconform.components import findings
from tokconform.components.bases import BASE_FILES, BASES, BEFORE_BYTE_LEVEL
from tokconform.components.files import Suite
from tokconform.components.ports import Loader
from tokconform.components.suite import saved_settings, variants
from tokconform.components.trials import Trials
from tokconform.components.variant import ABSENT, PLAIN, STEPS, Json, Request, Variant, texts
from tokconform.core.model import Stage, well_formed
from tokconform.report.model import Finding, Support
from tokconform.report.text import counted, show_data
from tokconform.vocabularies import Vocabulary
from tokref.formats.files import read_json
from tokref.formats.json_models import kind_of

LONGEST_TEXT = 40  # bytes of a finding's input that is tried on the tiny files too
OWN = "as-in-model"  # the last part of the name of a file that holds a model's own component
SECTIONS_OF_TEXT = ("normalizer", "pre_tokenizer")


def observe(
    loader: Loader, vocabulary: Vocabulary, failing: Sequence[Finding], jobs: int
) -> list[str]:
    """Add to each finding the component that alone is wrong on its input. Return notes on all."""
    document = read_json(vocabulary.files("tokenizer.json")[0])
    inputs = {finding.key: text for finding in failing if (text := _short_text(finding))}
    own = list(_variants_of(document, texts(*dict.fromkeys(inputs.values()))))
    bases = [base for base in BASES.values() if base.model == kind_of(document["model"])]
    base_variants = [v for v in variants() if v.name in (*BASE_FILES, *BEFORE_BYTE_LEVEL)]
    trials = Trials(Suite([*base_variants, *own], bases), loader)
    trials.run(names := [variant.name for variant in own], jobs)
    if trials.interrupted:
        raise KeyboardInterrupt
    tried = list(trials.done.values())
    # Nothing can be learned from a port that does not follow the file that it is given.
    if not any(trial.result is Support.RIGHT for trial in tried):
        return []
    notes = []
    for bug in findings.bugs(tried):
        variant = bug.first.file.variant
        if variant.name not in names and not (
            variant.name in BASE_FILES and _has(document, variant)
        ):
            continue
        shown = findings.finding_of(bug, loader)
        said = f"On a tiny file that tries only {_subject(bug.first.file.variant)}, the port"
        notes.append(f"{said} {shown.title}: see {show_data(shown.input, 30)}.")
        wrong_on = {asked.request.parts for asked in bug.first.own_failures}
        # Any bug of the port can show on a base, so that says nothing of the base's component.
        has_control = variant.name not in BASE_FILES
        # A component can be wrong on every input, and so on the examples of other stages' bugs.
        related = (f for f in failing if has_control and f.stage in (shown.stage, Stage.UNKNOWN))
        for finding in (f for f in related if (inputs.get(f.key),) in wrong_on):
            how = f", and {shown.title}" if bug.as_if else ""
            finding.detail = f"{finding.detail} {said} is wrong on this input too{how}.".strip()
    right = {trial.file.variant.component for trial in tried if trial.name in names}
    right -= {trial.file.variant.component for trial in tried if trial.result is not Support.RIGHT}
    if right:
        passed = ", ".join(sorted(right))
        notes.append(
            f"Tried alone on tiny files, {counted(len(right), 'component')} passed: {passed}."
        )
    return notes


def _short_text(finding: Finding) -> str:
    data = finding.input.raw
    usable = finding.op.takes_text and len(data) <= LONGEST_TEXT and well_formed(data)
    return data.decode() if usable else ""


def _has(document: Json, base: Variant) -> bool:
    """Whether the model is like this base, and so meets what a port gets wrong on it."""
    if base.section == "model":
        return document.get("pre_tokenizer") is None
    return base.value in _steps(base.section, document.get(base.section))


def _steps(section: str, value: Any) -> list[Json]:
    if not isinstance(value, dict):
        return value or []
    if value.get("type") != "Sequence":
        return [value]
    return [one for step in value[STEPS[section]] for one in _steps(section, step)]


def _variants_of(document: Json, more: tuple[Request, ...]) -> Iterator[Variant]:
    """A step that holds no IDs is tried as it is, and anything else by the suite's own files."""
    for section in (*SECTIONS_OF_TEXT, "decoder"):
        for number, step in enumerate(_steps(section, document.get(section)), 1):
            name = f"{section}/{step.get('type')}/{PLAIN}"
            for plain in (variant for variant in variants() if variant.name == name):
                yield replace(
                    plain,
                    name=f"{plain.component}/{OWN}-{number}",
                    value=step,
                    control=ABSENT if plain.name in BASE_FILES else plain.control,
                    requests=plain.requests + more * (section in SECTIONS_OF_TEXT),
                )
    model = document["model"] | {"type": kind_of(document["model"])}
    for variant in variants():
        if variant.section in (*SECTIONS_OF_TEXT, "decoder", *saved_settings.SECTIONS):
            continue
        steps = (
            [model]
            if variant.section == "model"
            else _steps(variant.section, document.get(variant.section))
        )
        if variant.name not in BASE_FILES and any(_stands_for(variant, step) for step in steps):
            yield variant


def _stands_for(variant: Variant, step: Json) -> bool:
    """Whether the file is the plain one of this step's type, or varies a field as the step does."""
    if variant.component.partition("/")[2] != step.get("type", "AddedToken"):
        return False
    if variant.name.endswith(f"/{PLAIN}"):
        return True
    option = variant.option
    varies = option and variant.control is not ABSENT and option in step
    return bool(varies) and step[option] == variant.value[option] != variant.defaults.get(option)


def _subject(variant: Variant) -> str:
    section, _, kind = variant.component.partition("/")
    return f"`{variant.option}` of {kind}" if variant.option else f"the `{section}` {kind}"
