"""Find how far an example can be varied and still go wrong in the same way.

Each character or token of the example is replaced in turn by others of its class, and the whole is
put beside other text. That gives the inputs which a measured rule is about.
"""

import re
import string
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import cycle, groupby, islice
from random import Random
from typing import NamedTuple

from tokconform.core.model import well_formed
from tokconform.core.operations import parse_ids, spell_ids
from tokconform.diagnose.evidence import Evidence, Example
from tokconform.diagnose.port import Observation
from tokconform.diagnose.theory import Theory
from tokconform.diagnose.variations import CATEGORIES
from tokconform.diagnose.views.traits import unusual_characters
from tokconform.faults.sets import CHARACTERS, Term, char_set
from tokconform.report.text import show_text
from tokref import unicode

MOST_PARTS = 6  # The parts of an example are varied only if it has no more than this.
PER_CLASS = 6  # A part takes a class if, of this many members, all but one fail in its place.
MOST_TRIED = 300  # members of a class that are tried one by one, to list those that fail
SURROUNDINGS = 24  # texts that are put before the example, and as many after it
LETTERS = [letter.encode() for letter in string.ascii_lowercase]
ASCII_SIGNS = [sign.encode() for sign in string.punctuation]
WHITE_SPACE = [char.encode() for char in unicode.white_space()]

Failing = Callable[[Sequence[bytes]], list[bytes]]  # those members that fail in a part's place


class Part(NamedTuple):
    """One character or token of an example, and all that can take its place."""

    members: Sequence[bytes]
    words: str = ""  # for the class, if others can
    is_filler: bool = False  # It is a plain letter, which only keeps the unusual parts company.
    listed: Sequence[str] = ()  # the members as they are shown, if they are only some of a class


class Count(NamedTuple):
    alike: int  # inputs that go wrong as the example does
    right: int  # inputs on which the port has no bug but those of the theory
    tried: int

    @property
    def mostly_fail(self) -> bool:
        return 10 * self.alike >= 9 * self.tried > 0


class Place(NamedTuple):
    """How the example fares with other text before it, and with other text after it."""

    before: Count
    after: Count

    @property
    def words(self) -> str:
        """They are empty unless the example needs an end of the input."""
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
        varied = (self._part(atom, partial(self._failing, at)) for at, atom in enumerate(atoms))
        return [part or Part([atom]) for atom, part in zip(atoms, varied, strict=True)]

    @cached_property
    def atoms(self) -> list[bytes]:
        """An added token is one atom, since it is gone once any of its characters is changed."""
        op, data = self.example.seen[:2]
        if not op.takes_text:
            return op.takes.atoms(data) if op.takes_ids else []
        added = sorted((s for s in self._added if s in data), key=len, reverse=True)
        runs = re.split(b"(%b)" % (b"|".join(map(re.escape, added)) or b"(?!)"), data)
        return [atom for run in runs for atom in ([run] if run in added else op.takes.atoms(run))]

    @cached_property
    def place(self) -> Place | None:
        """None if the example has no ends to speak of, or if the port is wrong on plain words."""
        if not self.atoms:
            return None
        join, explains = self.evidence.op.takes.join, self.evidence.explaining(self.theory)
        counts = []
        for side in (1, -1):
            texts = {join([a, b, a][::side]): (a, b) for a, b in self._surroundings()}
            harmless = (texts[s.data] for s in self.evidence.try_out(texts) if explains(s))
            counts.append(self.count([join([*t, join(self.atoms)][::side]) for t in harmless]))
        return Place(*counts) if all(2 * c.tried >= SURROUNDINGS for c in counts) else None

    def _surroundings(self) -> Iterator[tuple[bytes, bytes]]:
        """Plain words, each with what stands between it and the example."""
        context = self.evidence.port.session.context
        words = (word.strip() for word in context.words)
        plain = dict.fromkeys(islice(filter(re.compile("[a-z]{3,}").fullmatch, words), MOST_TRIED))
        for word, gap in islice(zip(cycle(plain), cycle([" ", "", "\n"])), SURROUNDINGS):
            if self.evidence.op.takes_text:
                yield word.encode(), gap.encode()
            else:
                yield spell_ids(context.encode(word)), spell_ids(context.encode(f"a {word}")[-1:])

    @property
    def _added(self) -> list[bytes]:
        return sorted(self.evidence.port.vocabulary.added_spellings)

    def _fails_alike(self, seen: Observation) -> bool:
        found = self.evidence.differences(self.theory, seen) if seen.verdict.fails else ()
        return any(map(self.example.difference.reads_like, found))

    def _failing(self, at: int, members: Sequence[bytes]) -> list[bytes]:
        atoms, join = self.atoms, self.evidence.op.takes.join
        inputs = {join([*atoms[:at], other, *atoms[at + 1 :]]): other for other in members}
        return [inputs[s.data] for s in self.evidence.try_out(inputs) if self._fails_alike(s)]

    def _part(self, atom: bytes, failing: Failing) -> Part | None:
        if self.evidence.op.takes_ids:
            return _token_part(self.evidence, int(atom), failing)
        if atom in self._added:
            return _listed(self._added, "added tokens", show_text, failing)
        if atom in LETTERS and unusual_characters(self.example.seen.data):
            return Part(LETTERS, "a letter", is_filler=True) if _takes(LETTERS, failing) else None
        classes = self._classes_of(atom, failing) if well_formed(atom) else ()
        return next(filter(None, classes), None)

    def _classes_of(self, atom: bytes, failing: Failing) -> Iterator[Part | None]:
        """Ways to vary one character. The first that works is the likeliest to be the rule."""
        words = self.evidence.port.session.context.words
        known = dict.fromkeys(word.encode() for word in words if len(word) == 1)
        wide = [char for char in known if not char.isascii()]
        of_known = len(wide) > 1 and _takes(wide, failing)
        if atom not in known and wide and not of_known:
            lacking = [char for char in _members([Term((c,)) for c in "LNS"]) if char not in known]
            if _takes(lacking, failing):
                yield Part(lacking, "characters that are not tokens")
        if atom in WHITE_SPACE and not of_known:
            yield _listed(WHITE_SPACE, "white-space characters", show_text, failing)
        yield _character_part(atom, failing)
        # Most members of a class have no token, and the unknown token can hide a bug in those.
        if atom in wide and of_known:
            yield Part(wide, "characters outside ASCII that are tokens")


def literally(evidence: Evidence, atoms: Sequence[bytes]) -> str:
    if not evidence.op.takes_ids:
        return show_text(b"".join(atoms))
    shown = (_show_token(evidence, atom) for atom in atoms)
    return f"the token{'s' * (len(atoms) > 1)} {' '.join(shown)}"


def _show_token(evidence: Evidence, atom: bytes) -> str:
    tokens, (token_id,) = evidence.port.vocabulary.tokens, parse_ids(atom)
    return show_text(tokens[token_id]) if token_id in tokens else str(token_id)


def _takes(members: Sequence[bytes], failing: Failing) -> bool:
    some = Random(0).sample(members, min(PER_CLASS, len(members)))
    return bool(some) and len(failing(some)) >= min(len(some), PER_CLASS - 1)


def _listed(
    members: Sequence[bytes], noun: str, show: Callable[[bytes], str], failing: Failing
) -> Part | None:
    """Those members of a small class that fail, each of which is tried."""
    if len(found := failing(tried := members[:MOST_TRIED])) < 2:
        return None
    if len(found) == len(tried):
        return Part(members, noun)
    return Part(found, f"{len(found)} of {len(tried)} {noun}", listed=[*map(show, found)])


def _character_part(atom: bytes, failing: Failing) -> Part | None:
    char = atom.decode()
    own = unicodedata.category(char)
    if _takes(_members([Term((own,))]), failing):
        part = _by_categories(own, failing)
        if len(part.members) > 1 and not (char.isascii() and "outside ASCII" in part.words):
            return part
    if atom in ASCII_SIGNS:
        return _listed(ASCII_SIGNS, "punctuation marks of ASCII", show_text, failing)
    for narrower in ("not-ascii", "ascii", "two-bytes", "three-bytes", "astral", *_scripts(char)):
        term = Term((own, narrower))
        members = _members([term]) if char in char_set((term,)) else []
        if len(members) > 1 and _takes(members, failing):
            return Part(members, CHARACTERS.say((term,)))
    return None


def _by_categories(own: str, failing: Failing) -> Part:
    found = [c for c in CATEGORIES if c == own or _takes(_members([Term((c,))]), failing)]
    if len(found) > len(CATEGORIES) * 2 // 3:
        return Part(_members([Term((c,)) for c in found]), "characters of most categories")
    # Categories are named by their first letter where all of them are there.
    lacking = {name[0] for name in CATEGORIES if name not in found}
    terms = []
    for name in dict.fromkeys(name if name[0] in lacking else name[0] for name in found):
        # Few members of a class are in ASCII, but a reader thinks of those first.
        of_ascii = _members([Term((name, "ascii"))])
        holds_in_ascii = 2 * len(failing(of_ascii)) >= len(of_ascii)
        terms.append(Term((name,) if holds_in_ascii else (name, "not-ascii")))
    return Part(_members(terms), CHARACTERS.say(tuple(terms)))


def _scripts(char: str) -> list[str]:
    """The script of a character, unless it has none of its own."""
    own = (name for name in unicode.scripts() if name not in ("Common", "Inherited"))
    return [name for name in own if char in unicode.script(name, unicode.REGEX_ENGINES)]


def _members(terms: Sequence[Term]) -> list[bytes]:
    points = (n for term in terms for n in CHARACTERS.some(term, MOST_TRIED, Random(0)))
    return [chr(n).encode() for n in dict.fromkeys(points)]


def _token_part(evidence: Evidence, token_id: int, failing: Failing) -> Part | None:
    """The widest class of tokens that fails in this token's place."""
    classes = [
        Part([b"%d" % n for n in ids], words)
        for words, ids in _token_classes(evidence, token_id)
        if token_id in ids and len(ids) > 1
    ]
    if whole := next((part for part in classes if _takes(part.members, failing)), None):
        return whole
    show = partial(_show_token, evidence)
    small = (part for part in classes if len(part.members) <= MOST_TRIED)
    return next(filter(None, (_listed(p.members, p.words, show, failing) for p in small)), None)


def _token_classes(evidence: Evidence, token_id: int) -> Iterator[tuple[str, list[int]]]:
    """The widest come first."""
    spelling, surfaces = evidence.basis.spelling, evidence.port.session.context.surfaces
    yield "added tokens", sorted(evidence.port.vocabulary.added_ids)
    yield "byte tokens", sorted(spelling.byte_tokens)
    texts = {n: surfaces[n].decode() for n in surfaces if well_formed(surfaces[n])}
    yield "tokens that are parts of characters", [n for n in surfaces if n not in texts]
    if token_id in spelling.byte_tokens or not (own := texts.get(token_id)):
        return
    opening = spelling.prefix.decode() or " "

    def beginning_with(start: str) -> tuple[str, list[int]]:
        words = f"tokens that begin with {show_text(start.encode())}"
        return words, [n for n in texts if texts[n].startswith(start)]

    yield "ordinary tokens", [n for n in texts if not texts[n].startswith(opening)]
    yield beginning_with(opening)
    if len(char := own.removeprefix(opening)) == 1:
        head = own.removesuffix(char)
        singles = {n: text[-1] for n, text in texts.items() if text[:-1] == head}
        for feature in (unicodedata.category(char)[0], *_scripts(char)):
            chars = char_set(terms := (Term((feature,)),))
            words = f"tokens of single {CHARACTERS.say(terms)}"
            yield words, [n for n in singles if singles[n] in chars]
    yield beginning_with(own)
