"""On real chat templates: conversations that are undefined, branches reached, and mutants caught.

scripts/benchmark chat_templates [--explored N] [--engine] [NAME|FILE...]

The templates are those of the installed package trl, under a toy vocabulary. A mutant disables one
branch. The branch counts as reachable if it changes one of our conversations, or one of N random
ones that are made of the template's own keys and strings. With --engine, transformers is checked
as a port on each template too, and must pass.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from support.chat_branches import chat_cases, chat_context, score, trl_templates
from support.chat_model import Transformers, write_model
from tokconform import check
from tokconform.core.operations import Op
from tokconform.expected import source_for


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--explored", type=int, default=1000)
    parser.add_argument("--engine", action="store_true")
    options, known = parser.parse_args(), trl_templates()
    scores, undefined, failed = [], [], 0
    print(f"{'template':26}cases undefined branches entered reachable caught  missed at lines")
    for name in options.names or known:
        source = known.get(name, Path(name)).read_text(encoding="utf-8")
        with tempfile.TemporaryDirectory() as folder:
            context = chat_context(write_model(Path(folder), source))
            cases = chat_cases(context)
            answers = source_for(context.vocabulary).expect(Op.CHAT_TEXT, [c.data for c in cases])
            if options.engine:
                report = check(folder, python=Transformers(folder), corpus=["chat", "everyday"])
                if report.status:
                    print(f"{name}: transformers does not pass, with status {report.status}")
                    failed += 1
        undefined.append(sum(not answer.ok for answer in answers) / len(cases))
        scores.append(found := score(source, cases, options.explored))
        print(
            f"{name:26}{len(cases):5}{undefined[-1]:10.1%}{found.branches:9}{found.entered:8}"
            f"{found.reachable:10}{found.caught:7}  {' '.join(map(str, found.missed_lines))}"
        )
    branches, entered, reachable, caught = (
        sum(getattr(found, column) for found in scores)
        for column in ("branches", "entered", "reachable", "caught")
    )
    print(f"\n{len(scores)} templates" + f", transformers fails on {failed}" * options.engine)
    print(f"undefined: median {statistics.median(undefined):.1%}, most {max(undefined):.1%}")
    print(f"entered: {entered} of {branches} branches ({entered / branches:.1%})")
    print(f"caught: {caught} of {reachable} reachable mutants ({caught / reachable:.1%})")


if __name__ == "__main__":
    main()
