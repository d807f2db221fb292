"""Find the class of characters or tokens that can take the place of one in a failing input."""

import string
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from random import Random
from typing import NamedTuple

from tokconform.core.model import well_formed
from tokconform.core.operations import parse_ids
from tokconform.diagnose.evidence import Evidence
from tokconform.diagnose.variations import CATEGORIES
from tokconform.diagnose.views.traits import unusual_characters
from tokconform.faults.sets import CHARACTERS, Term, char_set
from tokconform.report.text import show_text
from tokref import unicode

# A part takes a class if five in six of its members fail in its place. The small sample rules
# most classes out cheaply, but one of which only half fail can pass it by chance.
SAMPLE_SIZES = (6, 18)
MOST_LISTED = 300  # members of a class that is small enough to list those that fail
SAMPLED = 300  # About this many characters stand for a larger class.
LETTERS = [letter.encode() for letter in string.ascii_lowercase]
ASCII_SIGNS = [sign.encode() for sign in string.punctuation]
WHITE_SPACE = [char.encode() for char in unicode.white_space()]

# For each member that the port answers in a part's place, this says whether it fails there.
Failing = Callable[[Sequence[bytes]], Mapping[bytes, bool]]


class Part(NamedTuple):
    """One character or token of an example, and all that can take its place."""

    members: Sequence[bytes]
    words: str = ""  # for the class, if others can
    is_filler: bool = False  # It is a plain letter, which only keeps the unusual parts company.
    listed: Sequence[str] = ()  # the members as they are shown, if they are only some of a class


def part_for(evidence: Evidence, data: bytes, atom: bytes, failing: Failing) -> Part | None:
    """`atom` is a character, an added token or an ID of the input `data`."""
    if evidence.op.takes_ids:
        return _token_part(evidence, int(atom), failing)
    if atom in (added := sorted(evidence.port.vocabulary.added_spellings)):
        return _listed(added, "added tokens", show_text, failing)
    if atom in LETTERS and unusual_characters(data):
        return Part(LETTERS, "a letter", is_filler=True) if _takes(LETTERS, failing) else None
    parts = _character_parts(evidence, atom, failing) if well_formed(atom) else ()
    return next(filter(None, parts), None)


def _character_parts(evidence: Evidence, atom: bytes, failing: Failing) -> Iterator[Part | None]:
    """Ways to vary one character. The first that works is the likeliest to be the rule."""
    words = evidence.port.session.context.words
    known = dict.fromkeys(word.encode() for word in words if len(word) == 1)
    wide = [char for char in known if not char.isascii()]
    of_known = len(wide) > 1 and _takes(wide, failing)
    if atom not in known and wide and not of_known:
        lacking = [char for char in _members([Term((c,)) for c in "LNS"]) if char not in known]
        if _takes(lacking, failing):
            yield Part(lacking, "characters that are not tokens")
    if atom in WHITE_SPACE and not of_known:
        yield _listed(WHITE_SPACE, "white-space characters", show_text, failing)
    yield _by_category(atom, failing)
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


def _takes(members: Sequence[bytes], failing: Failing, sizes: Sequence[int] = SAMPLE_SIZES) -> bool:
    samples = (failing(Random(0).sample(members, min(size, len(members)))) for size in sizes)
    return all(some and 6 * sum(some.values()) >= 5 * len(some) for some in samples)


def _listed(
    members: Sequence[bytes], noun: str, show: Callable[[bytes], str], failing: Failing
) -> Part | None:
    """Those members of a small class that fail, each of which is tried."""
    answered = failing(members)
    if len(found := [member for member, fails in answered.items() if fails]) < 2:
        return None
    if len(found) == len(members):
        return Part(members, noun)
    share = "at least " * (len(answered) < len(members)) + f"{len(found)} of {len(members)}"
    return Part(found, f"{share} {noun}", listed=[*map(show, found)])


def _by_category(atom: bytes, failing: Failing) -> Part | None:
    char = atom.decode()
    own = unicodedata.category(char)
    if _takes(_members([Term((own,))]), failing) and (
        part := _with_other_categories(char, failing)
    ):
        return part
    if atom in ASCII_SIGNS:
        return _listed(ASCII_SIGNS, "punctuation marks of ASCII", show_text, failing)
    limits = ("not-ascii", "ascii", "two-bytes", "three-bytes", "astral", *_scripts(char))
    for term in (Term(features) for limit in limits for features in ((limit,), (own, limit))):
        members = _members([term]) if char in char_set((term,)) else []
        if len(members) > 1 and _takes(members, failing):
            return Part(members, CHARACTERS.say((term,)))
    return None


def _with_other_categories(char: str, failing: Failing) -> Part | None:
    """All the categories that fail in this character's place, unless they leave it out."""
    own = unicodedata.category(char)
    takes = partial(_takes, failing=failing, sizes=SAMPLE_SIZES[:1])
    found = [c for c in CATEGORIES if c == own or takes(_members([Term((c,))]))]
    if len(found) > len(CATEGORIES) * 2 // 3:
        return Part(_members([Term((c,)) for c in found]), "characters of most categories")
    # Categories are named by their first letter where all of them are there.
    lacking = {name[0] for name in CATEGORIES if name not in found}
    terms = []
    for name in dict.fromkeys(name if name[0] in lacking else name[0] for name in found):
        # Few members of a class are in ASCII, but a reader thinks of those first.
        answered = failing(_members([Term((name, "ascii"))]))
        holds_in_ascii = 2 * sum(answered.values()) >= len(answered)
        terms.append(Term((name,) if holds_in_ascii else (name, "not-ascii")))
    chars = char_set(tuple(terms))
    is_a_class = char in chars and len(chars) > 1
    return Part(_members(terms), CHARACTERS.say(tuple(terms))) if is_a_class else None


def _scripts(char: str) -> list[str]:
    """The script of a character, unless it has none of its own."""
    own = (name for name in unicode.scripts() if name not in ("Common", "Inherited"))
    return [name for name in own if char in unicode.script(name, unicode.REGEX_ENGINES)]


def _members(terms: Sequence[Term]) -> list[bytes]:
    points = (n for term in terms for n in CHARACTERS.some(term, SAMPLED, Random(0)))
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
    small = (part for part in classes if len(part.members) <= MOST_LISTED)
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
