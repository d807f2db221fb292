"""Write docs/faults.md from the catalogue."""

import re
from itertools import groupby
from pathlib import Path

from tokconform.faults import CHAT_FAULTS, FAULTS, Choice, by_stage

OPENING = """\
# The fault catalogue

A fault is a known mistake, written as a variant of one stage of the reference. A finding gets a
fault's name only if the reference with that fault gives the port's very answers:
see [Diagnosis](diagnosis.md). `scripts/faults_page.py` writes this page from
`conformance/tokconform/faults/catalogue.toml`.

`tokconform serve VOCAB --fault NAME[=VALUE]` is a port with that fault. Where a fault takes a
value, the one shown is an example. "Shows on" names a vocabulary on which it changes answers: an
encoding, a [probe](corpora.md#probe-vocabularies) of GPT-2 or of the model before the slash, or
one that `tests/support/harness.py` finds or builds.
"""


INFERRED = """\
## Inferred causes

Each of these is a space of edits. [Diagnosis](diagnosis.md#inferred-causes) infers the value, and
`serve --fault` and a baseline take the result as they take any name above.

| Space, with an example | Mistake | Entries above that are values of it |
|---|---|---|"""


def escaped(text: str) -> str:
    """Outside code spans, keep Markdown from reading the sentences as markup."""
    parts = text.split("`")
    parts[::2] = [re.sub(r"([\\<>*_\[\]|~])", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts)


def page() -> str:
    lines = [OPENING]
    chat = [Choice(fault, fault.example) for fault in CHAT_FAULTS.values()]
    known = [choice for choice in by_stage(derived=True) + chat if not choice.fault.words]
    for stage, choices in groupby(known, key=lambda choice: choice.fault.stage):
        lines += [f"## {stage}\n", "| Fault | Mistake | Fix | Shows on |", "|---|---|---|---|"]
        for choice in choices:
            mistake, fix = (
                escaped(choice.say(s)) for s in (choice.fault.mistake, choice.fault.fix)
            )
            name = str(choice).replace("|", "\\|")
            home = "a template" if choice in chat else choice.fault.home
            lines.append(f"| `{name}` | {mistake} | {fix} | {home} |")
        lines.append("")
    lines.append(INFERRED)
    for space in (fault for fault in FAULTS.values() if fault.words):
        named = (c.name for c in known if c.fault.same_as.startswith(f"{space.name}="))
        entries = ", ".join(f"`{name}`" for name in named)
        lines.append(f"| `{space.name}={space.example}` | {escaped(space.mistake)} | {entries} |")
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs/faults.md").write_text(page())
