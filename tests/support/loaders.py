"""Functions from a path to a tokenizer: tokenizers itself, after a change to the file."""

import json
from pathlib import Path

from tokenizers import Tokenizer

import tokconform
from tokref.formats.json_models import kind_of

STEPS = ("normalizers", "pretokenizers", "processors", "decoders")


def steps(document, section, kind=None):
    """The components of one type in a section, those inside a Sequence too."""

    def inside(value):
        if isinstance(value, list):
            return [step for item in value for step in inside(item)]
        nested = inside([value[key] for key in STEPS if key in value]) if value else []
        return [value, *nested] if value else []

    found = inside(document.get(section))
    return [step for step in found if kind is None or _type_of(step, kind) == kind]


def _type_of(step, otherwise):
    return kind_of(step) if "vocab" in step else step.get("type", otherwise)


def changing(change):
    def load(path):
        document = json.loads(Path(path).read_text())
        change(document)
        return Tokenizer.from_str(json.dumps(document))

    load.change = change
    return load


def fixing(section, kind, **fields):
    """A loader that has these values built in, whatever the file says."""

    def change(document):
        for step in steps(document, section, kind):
            step.update(fields)

    return changing(change)


def refusing(test):
    def change(document):
        if test(document):
            raise ValueError("not supported here")

    return changing(change)


def check(part, loader, **options):
    return tokconform.check(f"components/{part}".rstrip("/"), python=loader, **options)


def having(report, result):
    return [component.name for component in report.components if component.result == result]


def findings(report):
    return [finding for run in report.runs for finding in run.findings]


ignores_invert = fixing("pre_tokenizer", "Split", invert=False)
