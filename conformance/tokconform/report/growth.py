"""How time grows with the length of the input, by a fit that a busy machine cannot fool."""

import math
from collections.abc import Iterable
from itertools import pairwise
from statistics import median_low

from tokconform.report.model import Timing

QUADRATIC = 1.6  # an exponent from which growth is nearer to quadratic than noise explains
NOISE_SECONDS = 0.002  # a shorter time measures the pipe and the scheduler
LEAST_SECONDS = 0.1  # that the longest input must take for its growth to matter
LEAST_SIZES = 4
MOST_SIZES = 6  # the longest, where fixed costs no longer hide the growth
LEAST_STEP = 1.5  # sizes that are closer than this ratio count as one


def fastest_by_size(timings: Iterable[Timing]) -> list[Timing]:
    """Load only ever adds to a time, so of the inputs of like size the fastest stands for all."""
    groups: list[list[Timing]] = []
    for timing in sorted((t for t in timings if t.finished), key=lambda t: t.size):
        if groups and timing.size < LEAST_STEP * groups[-1][0].size:
            groups[-1].append(timing)
        else:
            groups.append([timing])
    return [min(group, key=lambda t: t.seconds) for group in groups]


def exponent(timings: Iterable[Timing]) -> float | None:
    """The k of size^k for one family of inputs, or None if the timings cannot tell.

    One delayed answer, which makes one steep step, cannot move the median of the steps.
    """
    fastest = fastest_by_size(timings)[-MOST_SIZES:]
    while fastest and min(timing.seconds for timing in fastest) < NOISE_SECONDS:
        del fastest[0]
    if len(fastest) < LEAST_SIZES or fastest[-1].seconds < LEAST_SECONDS:
        return None
    return median_low(
        math.log(b.seconds / a.seconds) / math.log(b.size / a.size) for a, b in pairwise(fastest)
    )
