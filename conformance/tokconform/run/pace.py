"""How fast a port is, so that a slow one is not taken for one that hangs.

After the first three cases, the port's pace is measured on five short texts. Each answer is then
allowed `--timeout`, plus four times what its length takes at that pace. Where a baseline records no
stall, the second try at a long input gets more time than it had when the baseline was written, so
that a busier machine does not fail the gate.

From 0.1 ms a byte, the check says at once how long it will take. From 2 ms a byte it packs fewer
texts into a case, unless shards or the cases that a baseline lists need the usual ones. If the
check would take over five minutes and the port has already failed, it stops after 15 s and
diagnoses for 15 s more. Give `--time-budget` or `--update-baseline` to go further.

Loading counts against `--time-budget`, but each vocabulary gets at least a second of requests.
Diagnosis may then take half as long again, or 10 s, and counting the cases that are left up to 20
s.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf

from tokconform.core.operations import Route, spell_ids
from tokconform.targets import Patience, Target

# Model-written. No two share a word, so that a port's cache does not make it look fast.
SHORT_TEXTS = ("Mend your nets", "Gulls circle us", "Tides turn soon")
LONGER_TEXTS = (
    "A lighthouse keeper wrote down every ship that passed, with its flag and cargo, in a ledger",
    "Nobody had asked for those records until one winter brought three wrecks near this harbour",
)
FURTHER_TEXTS = (
    "Fishermen gathered on wet stones at dawn, arguing quietly over which channel was safest now",
    "Her brother kept bees behind their orchard, selling dark honey each market day before noon",
    "Several travellers waited beside an empty platform while snow covered both rails completely",
    "Old maps show four bridges across town, though only two still carry carts or people today",
    "My aunt repairs clocks using tiny brass tools inherited from some forgotten Swiss ancestor",
    "Children raced paper boats along flooded gutters, cheering whenever any reached deep water",
)
LONGEST_PAUSE = 0.1  # seconds for which a busy machine may keep a fast port waiting
MARGIN = 4  # times its measured pace that a port may take, on top of --timeout
SLOW_PER_BYTE = 100e-6  # seconds: at this pace `quick` takes over a minute
SLOW_PER_REQUEST = 20e-3
CRAWLING_PER_BYTE = 2e-3  # seconds: at this pace a pack of the usual size takes two


@dataclass(frozen=True)
class Pace:
    per_request: float = 0.0
    per_byte: float = 0.0

    @property
    def slow(self) -> bool:
        return self.per_byte > SLOW_PER_BYTE or self.per_request > SLOW_PER_REQUEST

    @property
    def crawling(self) -> bool:
        return self.per_byte > CRAWLING_PER_BYTE

    def seconds(self, size: int) -> float:
        return self.per_request + self.per_byte * size


def measure(
    target: Target, encode: Callable[[str], list[int]], timeout: float, max_bytes: int | None
) -> Pace:
    """Fit a line to the best times of short and of longer texts, since load only adds to a time."""
    usable = Route.TEXT.ops(target.ops, False) or Route.IDS.ops(target.ops, False)

    def best(texts: Sequence[str]) -> tuple[float, int]:
        timed = []
        for text in texts if usable else ():
            op, cut = usable[0], text[:max_bytes]
            data = cut.encode() if op.takes_text else spell_ids(encode(cut))
            started = time.perf_counter()
            if not target.ask(op, [data], Patience(timeout, crashes=1, timeouts=1))[0].ok:
                break  # the cases will show what is wrong
            timed.append((time.perf_counter() - started, len(data)))
        return min(timed, default=(0.0, 0))

    short_time, short_size = best(SHORT_TEXTS)
    long_time, long_size = best(LONGER_TEXTS) if short_size else (0.0, 0)
    if SLOW_PER_BYTE * (long_size - short_size) < long_time < LONGEST_PAUSE:
        # A port that is taken for slow loses cases, so two pauses must not be enough for that.
        further = best(FURTHER_TEXTS)
        long_time, long_size = min((long_time, long_size), further if further[1] else (inf, 0))
    if long_size <= short_size:
        return Pace(per_request=short_time)
    per_byte = max(long_time - short_time, 0) / (long_size - short_size)
    return Pace(max(short_time - per_byte * short_size, 0), per_byte)
