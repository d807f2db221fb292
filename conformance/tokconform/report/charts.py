"""The geometry of the page's chart: time against length."""

import math
from dataclasses import dataclass

from tokconform.report import growth
from tokconform.report.model import Timing
from tokconform.report.text import counted, duration, one_line

_DRAWN_SERIES = 4  # as many lines as can be told apart


def length_of(timing: Timing) -> str:
    return counted(timing.size, timing.unit) if timing.unit else f"{timing.size:,} bytes or IDs"


@dataclass(frozen=True)
class Series:
    family: str
    timings: list[Timing]  # by size

    @property
    def points(self) -> list[Timing]:
        """Those that are drawn. All of them would zigzag with the load on the machine."""
        unfinished = [timing for timing in self.timings if not timing.finished]
        return growth.fastest_by_size(self.timings) + unfinished[:1]

    @property
    def exponent(self) -> float | None:
        return growth.exponent(self.timings)

    @property
    def steep(self) -> bool:
        return (self.exponent or 0) >= growth.QUADRATIC

    @property
    def worrying(self) -> bool:
        return self.steep or not self.timings[-1].finished


@dataclass(frozen=True)
class Plot:
    """A log-log plot. Each axis runs between two powers of ten, given by their exponents."""

    series: list[Series]  # the worst first
    sizes: tuple[int, int]
    times: tuple[int, int]

    left, right, top, bottom = 54, 404, 14, 244

    @property
    def drawn(self) -> list[Series]:
        return self.series[:_DRAWN_SERIES]

    @property
    def conclusion(self) -> str:
        """What the timings show, told by the worst kind of input."""
        worst, others = self.series[0], sum(series.worrying for series in self.series[1:])
        last = worst.timings[-1]
        kind = f"“{one_line(worst.family, 60)}”"
        time = f"{'over ' * (not last.finished)}{duration(last.seconds)}"
        takes = f"an input of {length_of(last)} took {time}"
        more = f" {counted(others, 'other kind')} of input had such trouble too." if others else ""
        if worst.steep:
            return f"Time grows much faster than length on {kind}: {takes}.{more}"
        if worst.worrying:
            return f"Time ran out on {kind}: {takes}.{more}"
        if last.seconds < growth.LEAST_SECONDS:
            return f"Every timed input was answered quickly. The slowest is {kind}: {takes}."
        if worst.exponent is None:
            return f"The timings are too few to show growth. The slowest is {kind}: {takes}."
        return f"Time grows about in step with length. The slowest is {kind}: {takes}."

    def _x(self, decade: float) -> float:
        share = (decade - self.sizes[0]) / (self.sizes[1] - self.sizes[0])
        return round(self.left + share * (self.right - self.left), 1)

    def _y(self, decade: float) -> float:
        share = (decade - self.times[0]) / (self.times[1] - self.times[0])
        return round(self.bottom - share * (self.bottom - self.top), 1)

    def at(self, timing: Timing) -> str:
        return f"{self._x(math.log10(timing.size))},{self._y(math.log10(timing.seconds))}"

    def size_ticks(self) -> list[tuple[float, str]]:
        decades = range(self.sizes[0], self.sizes[1] + 1)
        units = [min(d // 3, 3) for d in decades]
        return [
            (self._x(d), f"{10 ** (d - 3 * unit)}{('', 'k', 'M', 'G')[unit]}")
            for d, unit in zip(decades, units, strict=True)
        ]

    def time_ticks(self) -> list[tuple[float, str]]:
        decades = range(self.times[0], self.times[1] + 1)
        return [(self._y(d), duration(10.0**d)) for d in decades]

    def guides(self) -> list[tuple[str, float, float]]:
        """Where a line of each slope, drawn from the bottom left corner, leaves the plot."""
        ends = []
        for name, slope in (("linear", 1), ("quadratic", 2)):
            run = min(self.sizes[1] - self.sizes[0], (self.times[1] - self.times[0]) / slope)
            ends.append((name, self._x(self.sizes[0] + run), self._y(self.times[0] + run * slope)))
        return ends


def _decades(values: list[float]) -> tuple[int, int]:
    low = math.floor(math.log10(min(values)))
    return low, max(low + 1, math.ceil(math.log10(max(values))))


def plot(timings: list[Timing]) -> Plot | None:
    usable = [t for t in timings if t.size > 0 and 0 < t.seconds < math.inf]
    if not usable:
        return None
    families: dict[str, list[Timing]] = {}
    for timing in sorted(usable, key=lambda timing: timing.size):
        families.setdefault(timing.family, []).append(timing)
    series = [Series(family, points) for family, points in families.items()]
    series.sort(key=lambda s: (not s.worrying, -s.timings[-1].seconds, s.family))
    drawn = [timing for one in series[:_DRAWN_SERIES] for timing in one.points]
    return Plot(series, _decades([t.size for t in drawn]), _decades([t.seconds for t in drawn]))
