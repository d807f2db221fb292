"""Hold the component suite's results to a baseline.

An entry accepts the failing cases of one file, and the coverage lists the files that were right.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from tokconform.baseline.file import Baseline, Coverage, Entry, scope
from tokconform.cases.editions import EDITION
from tokconform.report.model import Support


class AcceptedFiles:
    def __init__(self, baseline: Baseline, vocabulary: str) -> None:
        self.scope = scope(vocabulary, "")
        self.entries = {e.finding: e for e in baseline.entries if e.scope == self.scope}
        self.right = [n for c in baseline.coverage if c.scope == self.scope for n in c.components]

    def accepts(self, name: str, cases: Collection[str]) -> bool:
        """`cases` are the file's failures, as an entry lists them."""
        return name in self.entries and set(cases) <= set(self.entries[name].cases)

    def reasons(self, names: Iterable[str]) -> list[str]:
        given = (self.entries[name].reason for name in names if name in self.entries)
        return list(dict.fromkeys(filter(None, given)))

    def outdated(
        self, results: Mapping[str, Support | None], cases: Mapping[str, Collection[str]]
    ) -> Iterator[tuple[str, list[str]]]:
        """Each way in which the results have moved from the baseline, with the files that did."""
        was_right = [name for name in self.right if name in results]
        listed = [name for name in self.entries if name in results]
        yield (
            "Right in the baseline, and now refused",
            [name for name in was_right if results[name] is Support.REFUSED],
        )
        yield (
            "Right in the baseline, but the port no longer offers the operation that checks it",
            [name for name in was_right if results[name] is None],
        )
        yield (
            "Accepted as wrong in the baseline, and now partly or wholly fixed",
            [name for name in listed if set(cases.get(name, ())) < set(self.entries[name].cases)],
        )

    def updated(
        self, results: Mapping[str, Support | None], cases: Mapping[str, Sequence[str]]
    ) -> tuple[list[Entry], Coverage]:
        """What the baseline holds after these results. Files that did not run stay as they were."""
        vocabulary = self.scope[0]
        entries = [entry for name, entry in self.entries.items() if name not in results]
        for name, failing in cases.items():
            reason = self.entries[name].reason if name in self.entries else ""
            entries.append(
                Entry(vocabulary=vocabulary, finding=name, reason=reason, cases=[*failing])
            )
        right = [name for name in self.right if name not in results]
        right += [name for name, result in results.items() if result is Support.RIGHT]
        return entries, Coverage(vocabulary=vocabulary, edition=EDITION, components=sorted(right))
