"""Faults made by machine, so that the catalogue is not its own examiner.

scripts/benchmark mechanical [COUNT [SEED [DIAGNOSED]]]

Prints how many of COUNT mutants `standard` catches, and every survivor. A mutant is set aside only
if an argument, given with each kind in tests/support/mutants.py, shows that it changes no answer.
The first DIAGNOSED mutants are also run with diagnosis, to count findings and wrong names.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

from support.harness import check, home, named, say
from support.mutants import VOCABULARIES, mutant, trial
from tokconform.model import Level


def diagnosed(seed: int, count: int) -> Iterator[str]:
    for number in range(count):
        name, kind, made = mutant(seed, number)
        run = check(home(name), made.tokenizer, Level.STANDARD)
        found = [",".join(f.causes) or f"{f.stage}: {f.title}" for f in run.findings]
        yield f"{kind:12}{name}: {made.about} => {found}" + (" NAMED" if named(run) else "")


def main(count: int = 500, seed: int = 0, diagnose: int = 0) -> None:
    numbers = sorted(range(count), key=lambda number: number % len(VOCABULARIES))
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(trial, [seed] * count, numbers, chunksize=8))
    tally = Counter((kind, result) for kind, result, _ in results)
    say(f"{'kind':14}{'caught':>10}{'harmless':>10}{'survived':>10}")
    for kind in sorted({kind for kind, _ in tally}):
        counts = (tally[kind, result] for result in ("caught", "harmless", "SURVIVED"))
        say(f"{kind:14}" + "".join(f"{count:10}" for count in counts))
    totals = Counter(result for _, result, _ in results)
    live = totals["caught"] + totals["SURVIVED"]
    say(f"\nCaught {totals['caught']} of {live} ({totals['caught'] / max(live, 1):.1%}).")
    for _, result, about in results:
        if result == "SURVIVED":
            say(f"survived: {about}")
    for line in diagnosed(seed, diagnose):
        say(line)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
