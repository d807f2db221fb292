"""Leave a check's findings behind as test vectors, with the files of the probes that they need.

`regressions.jsonl` is a case file with the input and the expected answer of each finding.

- A finding on a probe has the key `probe`, which names a folder in `tokconform-probes/` with the
  files that the port takes.
- A finding that needs earlier requests has those first, with no `expected`.
- A finding that the baseline accepts is marked `known_to_fail`.
- A crash on an input with no expected answer has no `expected`.
- There is no vector for a finding about chat, slowness, loading the model or the component suite,
  nor for an answer that the authority does not confirm.

The next check replaces the file, or removes it if nothing fails. `--last-failed`, `--finding`,
`--case`, and a check that has the file as its `--corpus`, leave it as it is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tokconform.checking.options import Options
from tokconform.report import regressions
from tokconform.report.glossary import probe_name
from tokconform.report.model import Report, Run
from tokconform.targets import TargetSpec
from tokconform.vocabularies import Spec, open_vocabulary
from tokconform.vocabularies.vocabulary import PLACEHOLDERS


def save_regressions(
    report: Report, out: Path, options: Options, pairs: Sequence[tuple[Spec, TargetSpec]]
) -> None:
    path = (out / regressions.NAME).resolve()
    is_corpus = any(path.is_relative_to(Path(name).resolve()) for name in options.corpus)
    # A check of what failed before must not drop a test just as its bug is fixed.
    if path.exists() and (is_corpus or options.rechecks or options.case):
        return

    def probe_files(run: Run) -> Iterator[Path]:
        for spec, port in pairs:
            if (spec.name, port.name) == (run.probe_of, run.target):
                both = filter(None, [port, options.other_port])
                formats = tuple(sorted({name for one in both for name in one.formats}))
                probe = open_vocabulary(replace(spec, probe=probe_name(run), formats=formats))
                for mark, (format_name, _) in PLACEHOLDERS.items():
                    if mark in port.name:
                        yield from probe.files_for_port(format_name)

    regressions.write(report, out, probe_files)
