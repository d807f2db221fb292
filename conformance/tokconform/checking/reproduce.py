"""The command that shows a finding again, without writing over the report that holds it."""

import os

from tokconform.checking.options import Options
from tokconform.core.model import Verdict
from tokconform.core.operations import spell_ids
from tokconform.report.data import Data
from tokconform.report.model import Finding
from tokconform.targets import TargetSpec
from tokconform.vocabularies import Spec

LONGEST_IN_COMMAND = 1000  # bytes; a longer input is given by its case ID
RERUN = "rerun"  # the folder, inside the report's own, that a repeated check writes to
# These change the right answer or the wait for one, so every such command repeats them.
SETTINGS = (
    "pattern", "unicode", "authority", "timeout", "chat_template", "sanitize_control_tokens",
    "against_port",
)  # fmt: skip
SELECTION = ("level", "column", "whole", "corpus_format", "seed", "max_bytes")


def command(finding: Finding, spec: Spec, target: TargetSpec, options: Options) -> list[str]:
    data, op = finding.input.raw, finding.op
    flags = [*target.flags, *options.flags(SETTINGS)]
    if len(data) <= LONGEST_IN_COMMAND and not finding.needs_run:
        name = f"{spec.name}/probe:{spec.probe}" if spec.probe else spec.name
        return ["tokconform", "explain", name, *_given(finding.input), "--op", op.value, *flags]
    check = ["tokconform", "check", spec.name, *flags]
    out = ["--out", os.path.join(options.out, RERUN)] if options.out else []
    if not finding.needs_run:
        found_in = ["--case-from", options.out] if options.out else []
        return [*check, "--case", finding.case, *found_in, *out]
    corpora = options.corpus
    if spec.probe:
        corpora = ("probes",)
    elif finding.verdict is Verdict.SLOW:
        corpora = ("lengths",)
    chosen = [word for name in corpora for word in ("--corpus", name)]
    return [*check, *chosen, *options.flags(SELECTION), *out]


def _given(data: Data) -> list[str]:
    """An input, as `explain` takes it."""
    if data.hex is None:
        prompt = [] if data.prompt is None else ["--after", spell_ids(data.prompt).decode()]
        return ["--ids", spell_ids(data.ids or ()).decode(), *prompt]
    if data.side:
        others = (word for text in data.others for word in ("--also-hex", text))
        return ["--hex", data.hex, *others, "--pad", data.side]
    second = [] if data.second is None else ["--second-hex", data.second]
    return ["--hex", data.hex, *second, *(["--limit", str(data.limit)] if data.limit else [])]
