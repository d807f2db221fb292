"""Find how far an example can be varied and still go wrong in the same way.

Each character or token of the example is replaced in turn by others of its class, and the whole is
put beside other text. That gives the inputs which a measured rule is about.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import cycle, groupby, islice
from random import Random
from typing import NamedTuple

from tokconform.core.operations import spell_ids
from tokconform.diagnose.evidence import Evidence, Example
from tokconform.diagnose.findings.parts import Part, literally, part_for
from tokconform.diagnose.port import Observation
from tokconform.diagnose.theory import Theory

MOST_PARTS = 6  # The parts of an example are varied only if it has no more than this.
SURROUNDINGS = 24  # texts that are put before the example, and as many after it


class Count(NamedTuple):
    alike: int  # inputs that go wrong as the example does
    right: int  # inputs on which the port has no bug but those of the theory
    tried: int

    @property
    def mostly_fail(self) -> bool:
        return 10 * self.alike >= 9 * self.tried > 0


class Place(NamedTuple):
    """How a failing input fares with other text before it, and with other text after it."""

    before: Count
    after: Count

    @property
    def words(self) -> str:
        """They are empty unless the bug needs an end of the input."""
        needs_start, needs_end = (count.right == count.tried for count in self)
        if needs_start and needs_end:
            return "as the whole input"
        if needs_start or needs_end:
            return f"at the {'start' if needs_start else 'end'} of the input"
        return ""


@dataclass(frozen=True)
class Extent:
    evidence: Evidence
    theory: Theory  # the port's other bugs
    example: Example

    def count(self, inputs: Sequence[bytes]) -> Count:
        answers = self.evidence.try_out(inputs)
        right = sum(map(self.evidence.explaining(self.theory), answers))
        return Count(sum(map(self._fails_alike, answers)), right, len(answers))

    @property
    def is_general(self) -> bool:
        return any(part.words and not part.is_filler for part in self.parts)

    def new_inputs(self, count: int) -> list[bytes]:
        rng, join = Random(1), self.evidence.op.takes.join
        made = (join(rng.choice(part.members) for part in self.parts) for _ in range(count))
        return [*dict.fromkeys(made)]

    @property
    def words(self) -> str:
        """What `new_inputs` are made of."""
        phrases = []
        for (words, is_filler, _), run in groupby(self.parts, key=lambda part: part[1:]):
            atoms = [part.members[0] for part in run]
            if not words:
                phrases.append(literally(self.evidence, atoms))
            elif len(atoms) == 1:
                phrases.append(words)
            else:
                several = "{1} letters" if is_filler else "{0}, {1} in a row"
                phrases.append(several.format(words, len(atoms)))
        return " followed by ".join(phrases)

    @cached_property
    def parts(self) -> list[Part]:
        atoms = self.atoms if len(self.atoms) <= MOST_PARTS else []
        vary = partial(part_for, self.evidence, self.example.seen.data)
        varied = (vary(atom, partial(self._fail_in_place, at)) for at, atom in enumerate(atoms))
        return [part or Part([atom]) for atom, part in zip(atoms, varied, strict=True)]

    @cached_property
    def atoms(self) -> list[bytes]:
        """An added token is one atom, since it is gone once any of its characters is changed."""
        op, data = self.example.seen[:2]
        if not op.takes_text:
            return op.takes.atoms(data) if op.takes_ids else []
        spellings = sorted(self.evidence.port.vocabulary.added_spellings)
        added = sorted((s for s in spellings if s in data), key=len, reverse=True)
        runs = re.split(b"(%b)" % (b"|".join(map(re.escape, added)) or b"(?!)"), data)
        return [atom for run in runs for atom in ([run] if run in added else op.takes.atoms(run))]

    def place(self, inputs: Sequence[bytes]) -> Place | None:
        """Those of the inputs that fail as the example does are put beside other text in turn.

        None if the example has no ends to speak of, or if the port is wrong on plain words.
        """
        if not self.atoms:
            return None
        join, explains = self.evidence.op.takes.join, self.evidence.explaining(self.theory)
        texts = {join([word, gap, word]): (word, gap) for word, gap in self._surroundings()}
        harmless = [texts[seen.data] for seen in self.evidence.try_out(texts) if explains(seen)]
        failing = (seen.data for seen in self.evidence.try_out(inputs) if self._fails_alike(seen))
        tries = [*zip(cycle(failing), harmless)]
        before = self.count([join([word, gap, data]) for data, (word, gap) in tries])
        after = self.count([join([data, gap, word]) for data, (word, gap) in tries])
        return Place(before, after) if 2 * min(before.tried, after.tried) >= SURROUNDINGS else None

    def _surroundings(self) -> Iterator[tuple[bytes, bytes]]:
        """Plain words, each with what stands between it and the example."""
        context = self.evidence.port.session.context
        words = (word.strip() for word in context.words)
        plain = dict.fromkeys(filter(re.compile("[a-z]{3,}").fullmatch, words))
        for word, gap in islice(zip(cycle(plain), cycle([" ", "", "\n"])), SURROUNDINGS):
            if self.evidence.op.takes_text:
                yield word.encode(), gap.encode()
            else:
                yield spell_ids(context.encode(word)), spell_ids(context.encode(f"a {word}")[-1:])

    def _fails_alike(self, seen: Observation) -> bool:
        found = self.evidence.differences(self.theory, seen) if seen.verdict.fails else ()
        return any(map(self.example.difference.reads_like, found))

    def _fail_in_place(self, at: int, members: Sequence[bytes]) -> dict[bytes, bool]:
        atoms, join = self.atoms, self.evidence.op.takes.join
        inputs = {join([*atoms[:at], other, *atoms[at + 1 :]]): other for other in members}
        return {inputs[s.data]: self._fails_alike(s) for s in self.evidence.try_out(inputs)}
