"""For each catalogued fault: which levels and corpora catch it, and whether it is named rightly.

scripts/benchmark catalogue [--pairs N] [--no-corpora] [--sample N] [--jobs N] [FAULT...]

Beside the suite stand two plain baselines: multilingual prose, and 10,000 strings from Hypothesis's
text(), each encoded and decoded again. Naming is judged at the lowest level that catches the fault.
"""

import argparse
import random
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

from hypothesis import given, settings
from hypothesis import strategies as st

from support.harness import bench_for, check, faulty, first_catch, home, judge_names, say
from tokconform.cases.builtin import CORPORA, builtin_units
from tokconform.core.model import Level
from tokconform.core.operations import Op
from tokconform.faults import Choice, by_stage
from tokconform.run.session import Session

COLUMNS = [name for name in CORPORA if name not in ("hypothesis", "ill-formed")]


@cache
def random_text() -> list[bytes]:
    found: list[bytes] = []

    @settings(max_examples=10_000, derandomize=True, database=None, deadline=None)
    @given(st.text())
    def collect(text: str) -> None:
        found.append(text.encode())

    collect()
    return found


_plain: dict[tuple[str, str], list] = {}


def plainly_caught(bench: Session, baseline: str) -> bool:
    key = bench.vocabulary.key, baseline
    if key not in _plain:
        parts = builtin_units(bench.context, ["multilingual"])
        prose = (c.data for p in parts for c in p.cases(bench.context) if "/specimen" in c.name)
        texts = list(prose) if baseline == "prose" else random_text()
        encoded = bench.source.expect(Op.ENCODE, texts)
        ids = [answer.payload for answer in encoded if answer.ok]
        decoded = bench.source.expect(Op.DECODE_TEXT, ids)
        _plain[key] = [
            *((Op.ENCODE, *pair) for pair in zip(texts, encoded, strict=True)),
            *((Op.DECODE_TEXT, *pair) for pair in zip(ids, decoded, strict=True)),
        ]
    return any(
        right.ok and bench.target.answer(op, data) != right for op, data, right in _plain[key]
    )


def single(choice: Choice, corpora: bool) -> dict[str, object]:
    spec = home(choice.fault.home)
    tokenizer = faulty(spec, choice)
    row: dict[str, object] = {"named": "missed"}
    for level in Level:  # each level holds all of the one before
        if row["named"] == "missed" and (run := check(spec, tokenizer, level)).findings:
            row["named"] = judge_names(run, [choice])
        row[level.value] = row["named"] != "missed"
    bench = bench_for(spec, tokenizer, Level.STANDARD)
    if corpora:
        allowed = bench.vocabulary.corpora or COLUMNS
        row |= {name: name in allowed and bool(first_catch(bench, [name])) for name in COLUMNS}
    # A plain test knows only real vocabularies.
    row |= {name: not spec.probe and plainly_caught(bench, name) for name in ("prose", "text()")}
    return row


def pair(choices: list[Choice]) -> str:
    spec = home("gpt2")
    both = faulty(spec, *choices)
    run = check(spec, both, Level.QUICK)
    result = judge_names(run, choices)
    if result == "partly" and all(finding.causes for finding in run.findings):
        # One fault may hide the other from every case, and then nothing could name it.
        for choice in choices:
            if judge_names(run, [choice]) == "right" and _same_answers(both, faulty(spec, choice)):
                return "right"
    return result


def _same_answers(one: object, other: object) -> bool:
    a, b = (bench_for(home("gpt2"), tokenizer, Level.QUICK) for tokenizer in (one, other))
    return all(
        a.target.answer(op, case.data) == b.target.answer(op, case.data)
        for part in builtin_units(a.context)
        for op, (cases, _) in a.cases_of(part)
        for case in cases
    )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("faults", nargs="*")
    parser.add_argument("--pairs", type=int, default=60)
    parser.add_argument("--no-corpora", action="store_true")
    parser.add_argument("--sample", type=int, metavar="N", help="a seeded sample of the faults")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    choices = [Choice.parse(name) for name in arguments.faults] or by_stage()
    choices = random.Random(0).sample(choices, arguments.sample or len(choices))
    choices.sort(key=lambda choice: choice.fault.home)
    on_gpt2 = [choice for choice in by_stage() if choice.fault.home == "gpt2"]
    rng = random.Random(0)
    pairs = [rng.sample(on_gpt2, 2) for _ in range(arguments.pairs)]
    pairs = [choices for choices in pairs if faulty(home("gpt2"), *choices)]
    with ProcessPoolExecutor(arguments.jobs) as pool:
        rows = []
        for choice, row in zip(
            choices,
            pool.map(partial(single, corpora=not arguments.no_corpora), choices, chunksize=3),
            strict=True,
        ):
            if not rows:
                say(" ".join([f"{'fault':38}{'named':8}", *list(row)[1:]]))
            rows.append(row)
            marks = [("x" if row[key] else ".").center(len(key)) for key in list(row)[1:]]
            say(" ".join([f"{choice!s:38}{row['named']:8}", *marks]))
        say("")
        for key in list(rows[0])[1:]:
            say(f"{key:14} catches {sum(bool(row[key]) for row in rows):4} of {len(rows)}")
        say(f"single faults: {dict(Counter(row['named'] for row in rows))}")
        results = list(pool.map(pair, pairs))
    say(f"random pairs on gpt2: {dict(Counter(results))}")
    for choices, result in zip(pairs, results, strict=True):
        if result != "right":
            say(f"  {result}: {choices[0]} with {choices[1]}")


if __name__ == "__main__":
    main()
