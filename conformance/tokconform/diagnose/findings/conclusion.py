"""Put each failure down to the bugs that have a part in it, and let one of them count it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from tokconform.core.model import Stage
from tokconform.diagnose.diagnosis import Attribution, Bug
from tokconform.diagnose.findings.attribute import Reading, is_about_input
from tokconform.diagnose.findings.named import Named
from tokconform.diagnose.findings.unnamed import Unnamed
from tokconform.diagnose.other_library import OtherLibraries
from tokconform.diagnose.port import Observation, Port
from tokconform.diagnose.state.history import STATE, StateCheck
from tokconform.diagnose.tally import Tally
from tokconform.run.result import UnitRecord
from tokconform.run.unit import Failure

REFERENCE, PROTOCOL, UNEXAMINED = "reference", "protocol", "unexamined"
NOT_ABOUT_INPUT = {
    REFERENCE: "the reference is wrong here",
    PROTOCOL: "replies do not match the requests one to one",
    UNEXAMINED: "failures that were not examined",
}


@dataclass
class Conclusion:
    port: Port
    state: StateCheck
    libraries: OtherLibraries
    named: Named
    unnamed: Unnamed
    accepted: Collection[str]  # the keys of the bugs that a baseline accepts
    _tallies: dict[str, Tally] = field(default_factory=dict)

    def attributed(self, record: UnitRecord, readings: Sequence[Reading]) -> list[Attribution]:
        rows = zip(record.failures, readings, self.libraries.sharing(record.failures), strict=True)
        return [self._attribution(record.corpus, *row) for row in rows]

    def bugs(self) -> list[Bug]:
        """Those that count some failure, once all records are attributed."""
        tallies = self._tallies
        shortest = {key: tally.shortest for key, tally in tallies.items()}
        bugs = self.state.shown_afresh([*map(self._bug, tallies)], shortest)
        return [self.libraries.told(tallies[b.key].counted(b), tallies[b.key]) for b in bugs]

    def _attribution(
        self, corpus: str, failure: Failure, reading: Reading, libraries: Sequence[str]
    ) -> Attribution:
        keys = [*dict.fromkeys(self._keys(failure, reading, libraries))]
        # A failure is counted once: by a bug that is not accepted, by one that has no failure yet,
        # and otherwise by the one that was found last and so is likely to be the rarest.
        key = max(reversed(keys), key=lambda k: (k not in self.accepted, k not in self._tallies))
        self._tallies.setdefault(key, Tally(failure, libraries)).add(corpus, failure, libraries)
        causes = () if reading.left else (str(self.named.causes[edit]) for edit in reading.edits)
        also = tuple(other for other in keys if other != key)
        return Attribution(tuple(dict.fromkeys(causes)), key, key != STATE, also)

    def _keys(self, failure: Failure, reading: Reading, libraries: Sequence[str]) -> Iterator[str]:
        if not is_about_input(failure):
            yield REFERENCE if failure.reference_is_wrong else PROTOCOL
        elif not self.state.is_steady(failure.op):
            yield STATE
        else:
            keys = [self.named.keys[edit] for edit in reading.edits]
            keys += filter(None, map(self.unnamed.keys.get, reading.left))
            yield from keys or [self.libraries.key(libraries[0]) if libraries else UNEXAMINED]

    def _bug(self, key: str) -> Bug:
        for kind in (self.named, self.unnamed):
            if key in kind.keys.values():
                return kind.bug(key)
        seen = Observation.of(self._tallies[key].shortest)
        if key == STATE:
            return self.state.bug(seen)
        if key not in NOT_ABOUT_INPUT:
            return self.libraries.bug(key, seen)
        if key != UNEXAMINED:
            seen = self.port.shrunk(seen, lambda other: other.verdict is seen.verdict)
        bug = Bug(key=key, stage=Stage.UNKNOWN, title=NOT_ABOUT_INPUT[key], seen=seen)
        detail = (
            f"{self.port.vocabulary.authority} is the authority, and it gives the same answer as "
            "the target. This is a bug in tokconform; ports are not affected by it."
        )
        return replace(bug, detail=detail, reference_is_wrong=True) if key == REFERENCE else bug
