"""What experiments show of a failure that nothing explains: its shape, and what passes."""

from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import NamedTuple

from tokconform.core.model import Verdict, well_formed
from tokconform.core.operations import Op, parse_ids, spell_ids
from tokconform.diagnose.experiments import Experiments
from tokconform.diagnose.theory import Observation, Theory, same

MOST_PARTS = 12  # of an input that is generalised; a longer one is told by its size
PER_CLASS = 6  # members of a class that are tried in one place
NEEDED = 5  # of those that must fail for the place to take the class
FRESH = 60  # inputs of the whole shape on which its failure rate is measured
LONGEST_SHOWN = 40  # bytes of a passing input

# Each class is tried after those that it holds, so the last that fails is the widest.
_ASCII = "".join(map(chr, range(0x21, 0x7F)))
CHARACTERS = {
    "small ASCII letter": "abcdefghijklmnopqrstuvwxyz",
    "capital ASCII letter": "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
    "ASCII digit": "0123456789",
    "ASCII punctuation": "".join(char for char in _ASCII if not char.isalnum()),
    "white space": " \t\n\r\x0b\xa0\u2003\u3000",
    "control character": "\x00\x01\x07\x08\x0e\x1b\x7f",
    "letter outside ASCII": "éÉßñжЖλאع中あ한क",
    "mark": "\u0301\u0308\u0323\u093e\u0e31\u20dd",
    "symbol outside ASCII": "§©—’€→☂、\U0001f600\U0001f9ed",
}
CHARACTERS["letter"] = "".join(text for name, text in CHARACTERS.items() if "letter" in name)
CHARACTERS["character"] = "".join(CHARACTERS.values())


class Shape(NamedTuple):
    parts: list[str]  # each a literal, or a class in angle brackets
    tried: int = 0
    failed: int = 0


def _token_classes(experiments: Experiments) -> dict[str, list[bytes]]:
    surfaces = experiments.session.context.surfaces
    broken = {n for n, data in surfaces.items() if not well_formed(data)}
    classes = {
        "added token": sorted(experiments.vocabulary.added_ids),
        "part of a character": sorted(broken),
        "token of whole characters": [n for n in surfaces if n not in broken],
    }
    return {name: [b"%d" % n for n in ids] for name, ids in classes.items() if len(ids) > 1}


def _literal(op: Op, atom: bytes) -> str:
    return ascii(atom.decode(errors="surrogateescape")) if op.takes_text else atom.decode()


def generalised(
    experiments: Experiments, op: Op, atoms: list[bytes], fails: Callable[[Observation], bool]
) -> Shape:
    """Each part of the input with the widest class over which it may vary and still fail."""
    rng, join = Random(0), op.takes.join
    classes = (
        {name: [char.encode() for char in chars] for name, chars in CHARACTERS.items()}
        if op.takes_text
        else _token_classes(experiments)
    )

    def failing(inputs: Sequence[bytes]) -> int:
        return sum(map(fails, experiments.observe_all(op, inputs)))

    parts, choices = [_literal(op, atom) for atom in atoms], [[atom] for atom in atoms]
    for at, atom in enumerate(atoms):
        for name, members in ((n, m) for n, m in classes.items() if atom in m):
            others = rng.sample(members, min(PER_CLASS, len(members)))
            if (
                failing([join([*atoms[:at], other, *atoms[at + 1 :]]) for other in others])
                >= NEEDED
            ):
                parts[at], choices[at] = f"<any {name}>", members
    fresh = [*dict.fromkeys(join(map(rng.choice, choices)) for _ in range(FRESH))]
    return Shape(parts, len(fresh), failing(fresh)) if len(fresh) > 1 else Shape(parts)


def _neighbours(op: Op, atoms: list[bytes]) -> Iterator[bytes]:
    """Inputs that differ in one part: a part changed, and then one left out."""
    places = range(len(atoms))[::-1][:MOST_PARTS]
    for at in places if len(atoms) <= MOST_PARTS else ():
        if op.takes_text:
            others = [b"a", b"1", b" ", b"."]
        else:
            others = [spell_ids([n + 1]) for n in parse_ids(atoms[at])]
        yield from (op.takes.join([*atoms[:at], other, *atoms[at + 1 :]]) for other in others)
    yield from (op.takes.join([*atoms[:at], *atoms[at + 1 :]]) for at in places[:2])


def in_words(experiments: Experiments, theory: Theory, op: Op, seen: Observation) -> str:
    """Sentences that say only what the port's answers to further inputs showed."""

    def fails(other: Observation) -> bool:
        """In the same way, and not for a cause that has been named."""
        explained = same(experiments.predict(theory, op, other), other.got)
        return other.verdict is seen.verdict and not explained

    if seen.verdict in (Verdict.CRASH, Verdict.TIMEOUT):
        return ""  # each experiment would cost a restart
    experiments.renew()
    atoms = op.takes.atoms(seen.data)
    sentences = []
    if 0 < len(atoms) <= MOST_PARTS:
        shape = generalised(experiments, op, atoms, fails)
        parts = " ".join(shape.parts)
        sentences.append(
            f"{shape.failed} of {shape.tried} fresh inputs of the shape {parts} fail."
            if shape.tried
            else "No part of this input could vary over a class and still fail."
        )
    near = experiments.observe_all(op, [*dict.fromkeys(_neighbours(op, atoms))])
    if passing := next((other.data for other in near if other.verdict is Verdict.PASS), None):
        short = len(passing) <= LONGEST_SHOWN
        shown = (
            _literal(op, passing)
            if short
            else f"this one, less one {op.takes.unit if not op.takes_text else 'character'}"
        )
        sentences.append(f"The nearest input that passes is {shown}.")
    return "" if experiments.spent else " ".join(sentences)
