"""How many faulty ports the fixtures catch. They are put straight to each, with no diagnosis.

scripts/benchmark fixtures [catalogue] [first] [second]

`catalogue` is each catalogued fault that needs no long input, with the fixtures of its home
vocabulary. The others are the sets in unseen/, which have no part in choosing fixtures.
"""

import argparse
import tempfile
from functools import cache
from pathlib import Path

from unseen.ports import BASES, Port, load_set, set_names
from unseen.replay import ask, operations_of

from support import vocab
from support.harness import faulty, home
from tokconform.checking import fixtures
from tokconform.core.model import Answer, Status
from tokconform.core.operations import parse_ids
from tokconform.faults import by_stage
from tokconform.targets.faulty import faulty_target
from tokconform.vocabularies import Spec, open_vocabulary

STATED = ("catalogue", "second")  # the export states the rates of these


@cache
def vectors(spec):
    return fixtures.choose(open_vocabulary(spec)).vectors


def catalogued_faults():
    for choice in sorted(by_stage(), key=lambda choice: choice.fault.home):
        if not (choice.fault.sized or choice.fault.shows_when_long):
            spec = home(choice.fault.home)
            port = faulty_target(faulty(spec, choice))
            right = ((v, Answer(Status.OK, v.recorded)) for v in vectors(spec))
            yield str(choice), any(port.answer(v.op, v.data) != answer for v, answer in right)


def passed(port, folder, cases):
    """Those of the cases that the port answers rightly."""
    inputs = (parse_ids(c.data) if c.op.takes_ids else c.data.decode() for c in cases)
    answers = ask(port.build(folder), [(c.op, i) for c, i in zip(cases, inputs, strict=True)])
    return [c for c, got in zip(cases, answers, strict=True) if got == c.recorded.decode()]


def made_ports(set_name):
    with tempfile.TemporaryDirectory() as name:
        folder, offered = Path(name), {}
        for base in BASES:
            right = Port(base, base)
            operations = operations_of(right.build(folder))
            cases = [v for v in vectors(Spec(vocab(BASES[base].vocabulary))) if v.op in operations]
            if passed(right, folder, cases) != cases:
                raise SystemExit(f"The fixtures blame the correct port {base}.")
            offered[base] = cases
        for port in load_set(set_name)[0]:
            yield port.name, passed(port, folder, offered[port.base]) != offered[port.base]


def main():
    known = ["catalogue", *set_names()]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"of {', '.join(known)}")
    outdated = False
    for name in parser.parse_args().sets or known:
        caught = dict(catalogued_faults() if name == "catalogue" else made_ports(name))
        rate = f"{sum(caught.values())} of {len(caught)}"
        print(f"{name}: {rate} ({sum(caught.values()) / len(caught):.0%})")
        print("  missed:", ", ".join(port for port in caught if not caught[port]), flush=True)
        outdated |= name in STATED and rate not in fixtures.CATCH_RATES
    if outdated:
        raise SystemExit("Write these rates into CATCH_RATES, in checking/fixtures.py.")


if __name__ == "__main__":
    main()
