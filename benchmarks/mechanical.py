"""Faults made by machine, so that the catalogue is not its own examiner.

scripts/benchmark mechanical [--caught N] [--named N] [--seed N] [--jobs N]

Prints how many mutants `standard` catches, and every survivor. A mutant is set aside only if an
argument, given with each kind in tests/support/mutants.py, shows that it changes no answer.

Then prints how many mutants diagnosis names exactly: the reported causes, replayed, must answer
fresh requests as the mutant does. Naming is judged at the lowest level that catches the mutant.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from support.harness import say
from support.mutants import VOCABULARIES, naming, trial


def outcomes(judge: Callable, count: int, arguments: argparse.Namespace) -> Iterator[tuple]:
    numbers = sorted(range(count), key=lambda number: number % len(VOCABULARIES))
    with ProcessPoolExecutor(arguments.jobs) as pool:
        yield from pool.map(partial(judge, arguments.seed), numbers, chunksize=2)


def table(results: Sequence[tuple], columns: Sequence[str]) -> Counter[str]:
    """Print how many of each kind had each result, and give the totals."""
    tally = Counter(result[:2] for result in results)
    say(f"\n{'kind':14}" + "".join(f"{column.lower():>10}" for column in columns))
    for kind in sorted({kind for kind, _ in tally}):
        say(f"{kind:14}" + "".join(f"{tally[kind, column]:10}" for column in columns))
    return Counter(result[1] for result in results)


def catching(arguments: argparse.Namespace) -> None:
    results = list(outcomes(trial, arguments.caught, arguments))
    totals = table(results, ("caught", "harmless", "SURVIVED"))
    live = totals["caught"] + totals["SURVIVED"]
    say(f"\nCaught {totals['caught']} of {live} ({totals['caught'] / max(live, 1):.1%}).")
    for _, result, about in results:
        if result == "SURVIVED":
            say(f"survived: {about}")


def names(arguments: argparse.Namespace) -> None:
    results = []
    for result in outcomes(naming, arguments.named, arguments):
        results.append(result)
        say(f"{result[1]:9}{result[3]}")
    totals = table(results, ("exact", "partly", "unnamed", "REFUTED", "uncaught"))
    caught = max(len(results) - totals["uncaught"], 1)
    findings = sum(count for _, _, count, _ in results)
    say(
        f"\nNamed exactly: {totals['exact']} of {caught} that were caught "
        f"({totals['exact'] / caught:.1%}), with {findings / caught:.2f} findings for each."
    )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--caught", type=int, default=500, help="mutants for the catch rate")
    parser.add_argument("--named", type=int, default=120, help="mutants for the naming rate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    if arguments.caught:
        catching(arguments)
    if arguments.named:
        names(arguments)


if __name__ == "__main__":
    main()
