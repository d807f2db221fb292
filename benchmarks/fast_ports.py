"""Prefix caches and cuts in long text: how many are caught and named, and what their cases cost."""

import random
import time
from itertools import product

from support.fast_ports import Caching, backward, chunking, forward
from support.harness import check, faulty, named, offering, say
from tokconform.cases.builtin import CORPORA
from tokconform.core.model import Level
from tokconform.core.operations import Op
from tokconform.vocabularies import Spec

NEW = ["prefixes", "seams", "after-prompt", "batches"]


def outcome(name, port, corpus):
    run = check(Spec(name), port, Level.STANDARD, [corpus])
    if not run.findings:
        return "passed"
    return " ".join(named(run)) if all(f.causes for f in run.findings) else "caught, with no name"


def cost(name):
    """The reference offers every operation. Each part runs twice, and the second has a cache."""
    port = offering(faulty(Spec(name)), Op)
    older = [corpus for corpus in CORPORA if corpus not in NEW]
    for cache in ("first run", "second run"):
        seconds = []
        for corpora in (older, NEW):
            started = time.process_time()
            assert not check(Spec(name), port, Level.STANDARD, corpora).findings
            seconds.append(time.process_time() - started)
        say(f"{name}, {cache}: {seconds[0]:.1f} s, and {seconds[1] / seconds[0]:.1%} more")


def catches(name):
    rng = random.Random(name)
    for back in range(4):
        given = back, rng.choice([0, 1000, 2048]), rng.random() < 0.5
        say(f"{name} cache {given}: {outcome(name, Caching(name, *given), 'prefixes')}")
    for cut, mark, after in product((backward, forward), " \n.", (True, False)):
        size = int(1000 * 1000 ** rng.random())
        found = outcome(name, chunking(name, cut, mark, size, after), "seams")
        say(f"{name} {cut.__name__} {mark!r} {'after' if after else 'before'} {size}: {found}")


if __name__ == "__main__":
    cost("gpt2")
    for vocabulary in ("o200k_base", "gpt2"):
        catches(vocabulary)
