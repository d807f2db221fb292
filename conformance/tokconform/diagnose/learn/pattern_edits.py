"""The patterns that are one edit away from a split pattern, the most usual slips first."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise, permutations

from tokconform.faults.split.pattern import MEMBER, QUANTIFIER, Alternative, alternatives
from tokref.patterns import families

Pattern = tuple[Alternative, ...]

MOST_LITERALS = 4

QUANTIFIERS = (
    "", "+", "*", "?", "{1,2}", "{1,3}", "{1,4}", "{2,3}", "{3}", "{2}", "{2,}", "{0,2}", "*?",
    "+?", "{3,}", "{1,5}", "{1,6}",
)  # fmt: skip
CLASSES = (
    r"\s", r"\S", " ", r"\p{L}", r"\p{N}", r"\d", r"\w", r"\p{M}", r"\p{P}", r"\p{S}", r"\p{Z}",
    r"\p{Lu}", r"\p{Ll}", r"\p{Lo}", r"\n", r"\r", r"\t",
)  # fmt: skip
RANGES = (
    "a-zA-Z",
    "0-9",
    "a-z",
    "A-Z",
    r"\r\n",
    r" \t",
    r"\p{L}\p{N}",
    r"\p{L}\p{M}",
    r"\p{P}\p{S}",
)
NEGATED = (r"\s\p{L}\p{N}", r"\r\n\p{L}\p{N}", r"\p{L}\p{N}", r"\s\w", r"\S\r\n", r"\r\n")
ATOMS = (*CLASSES, ".", *(f"[{r}]" for r in RANGES), *(f"[^{r}]" for r in NEGATED))
# What an alternative may have too much of, at its start and at its end.
OPENINGS = (" ?", r"\s?", " *", r"\s*", r"[^\r\n\p{L}\p{N}]?", r"\b", r"(?<=\p{L})", "-?", "'?")
CLOSINGS = (
    r"\b", r"(?!\p{L})", r"[\r\n]*", r"[\r\n/]*", r"\n?", r"\s*", " ?", r"\p{M}*", r"\p{N}*",
    r"(?!\S)", r"\z", r"(?![^\n])", r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?", r"(?:[.,]\p{N}+)*",
    r"(?:'\p{L}+)?",
)  # fmt: skip
CONTRACTIONS = "(?:'s|'t|'re|'ve|'m|'ll|'d)"
GROUPS = {"(?i:": ["(?:"], "(?:": ["(?i:"], "(?!": ["(?="], "(?=": ["(?!"]}
# Whole patterns that are met in ports, beside those of the known families.
HOME_MADE = (
    r"\w+|[^\w\s]+", r"\w+|[^\w\s]+|\s+", r"\w+|\W", r"\S+|\s+", r" ?\S+|\s+", r"\s*\S+|\s+",
    r"\S+\s*|\s+", r"\s?\S+|\s", r"\S+", r" ?\w+| ?[^\w\s]+|\s+(?!\S)|\s+", r"\p{L}+|\p{N}+|\s+|.",
    r"'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+",
)  # fmt: skip
_KNOWN = (
    families.GPT2,
    families.LLAMA3,
    families.CL100K,
    families.O200K,
    families.QWEN,
    families.TEKKEN,
)
_EXTRA = r"\s+(?![^\n])|\n|\r\n|[\r\n]+|\s| +|\p{N}|\p{N}+|\p{Han}+|\p{Han}|\p{P}|\p{M}+|'\p{L}+|."
_IS_QUANTIFIER = re.compile(QUANTIFIER).fullmatch
_ASSERTIONS = ("^", "$", r"\b", r"\A", r"\z", "|")


def is_atom(lexeme: str) -> bool:
    """Whether it matches one character."""
    return not (lexeme[0] in "()" or lexeme in _ASSERTIONS or _IS_QUANTIFIER(lexeme))


def members(bracket: str) -> tuple[str, list[str]] | None:
    """The opening of a bracket and its members, or None for any other atom or a nested bracket."""
    if not bracket.startswith("[") or "[" in bracket[1:].replace(r"\[", ""):
        return None
    opening = "[^" if bracket.startswith("[^") else "["
    return opening, MEMBER.findall(bracket[len(opening) : -1])


def _literal(char: str) -> str:
    if char.isalnum() or char in "' /_":
        return char
    return f"\\{char}" if char.isprintable() and char not in "<>" else f"\\x{{{ord(char):X}}}"


def _other_atoms(atom: str, literals: Sequence[str]) -> Iterator[str]:
    if found := members(atom):
        opening, inside = found
        for at in range(len(inside)):
            for stop in range(at + 1, min(at + 2, len(inside)) + 1):
                for new in ("", *CLASSES, *RANGES[:2]):
                    if kept := "".join([*inside[:at], new, *inside[stop:]]):
                        yield f"{opening}{kept}]"
        yield from (f"{atom[:-1]}{new}]" for new in (*CLASSES, *literals))
        yield ("[" if opening == "[^" else "[^") + atom[len(opening) :]
    elif atom != ".":
        yield from (f"[{atom}{new}]" for new in (*CLASSES, *literals))
    yield from (*ATOMS, *literals)


def _end_of_item(lexemes: Alternative, at: int) -> int:
    """Where the atom or the group that begins at `at` ends, before any quantifier."""
    depth = 0
    for stop, lexeme in enumerate(lexemes[at:], at + 1):
        depth += (lexeme[0] == "(") - (lexeme == ")")
        if depth <= 0:
            return stop
    return len(lexemes)


Swap = tuple[Alternative, Alternative]  # some lexemes in a row, and those that take their place


def _swaps(lexemes: Alternative, literals: Sequence[str]) -> Iterator[tuple[int, Swap]]:
    for at, lexeme in enumerate(lexemes):
        if lexeme == "|":  # a branch of a group is lost
            ends = [n for n, other in enumerate(lexemes) if other in ("|", ")") or other[0] == "("]
            before, after = max(n for n in ends if n < at), min(n for n in ends if n > at)
            yield at, (("|",), ())  # or two branches run together
            yield at, (lexemes[at:after], ())
            yield before + 1, (lexemes[before + 1 : at + 1], ())
        elif is_atom(lexeme) or lexeme[0] == "(":
            stop = _end_of_item(lexemes, at)
            quantified = stop < len(lexemes) and bool(_IS_QUANTIFIER(lexemes[stop]))
            item = lexemes[at : stop + quantified]
            yield at, (item, ())
            for quantifier in QUANTIFIERS if is_atom(lexeme) else ("", "?"):
                yield at, (item, (*lexemes[at:stop], *filter(None, [quantifier])))
            others = _other_atoms(lexeme, literals) if is_atom(lexeme) else GROUPS.get(lexeme, ())
            yield from ((at, ((lexeme,), (other,))) for other in others)


def _two_tests(atom: str, literals: Sequence[str]) -> Iterator[Alternative]:
    """A hand-written scanner has one test for the first character of a run, one for the rest."""
    extras = (*literals, r"\p{L}", r"\p{N}", r"\p{M}", r"\s", " ")
    found = members(atom)
    varied = [f"{atom[:-1]}{new}]" if found else f"[{atom}{new}]" for new in extras]
    if found:
        varied += [atom.replace(member, "", 1) for member in found[1] if len(found[1]) > 1]
    for other in varied:
        yield from ((atom, other, "*"), (other, atom, "*"))
    yield (atom, "(?:", "(?!", *_lexemes(CONTRACTIONS), ")", atom, ")", "*")


def _everywhere(lexemes: Alternative, swap: Swap, in_brackets: bool) -> Alternative:
    old, new = swap
    result: list[str] = []
    at = 0
    while at < len(lexemes):
        found = lexemes[at : at + len(old)] == old
        result += new if found else lexemes[at : at + 1]
        at += len(old) if found else 1
    if not in_brackets:
        return tuple(result)
    inner = "".join(new).removeprefix("[").removesuffix("]")

    def swapped(lexeme: str) -> str:
        found = members(lexeme) if (lexeme,) != new else None
        kept = "".join(inner if m == old[0] else m for m in found[1]) if found else ""
        return f"{found[0]}{kept}]" if found and kept else lexeme

    return tuple(map(swapped, result))


def neighbours(pattern: Pattern, text: str) -> Iterator[Pattern]:
    """An edit may name the ASCII characters of `text`, a failing input. Others are a table's."""
    literals = [_literal(char) for char in dict.fromkeys(text) if char.isascii()][:MOST_LITERALS]
    count = len(pattern)

    def replacing(at: int, stop: int, *new: Alternative) -> Pattern:
        return (*pattern[:at], *filter(None, new), *pattern[stop:])

    yield from (replacing(at, at + 1) for at in range(count))
    yield from (replacing(at, at + 2, a + b) for at, (a, b) in enumerate(pairwise(pattern)))
    swaps = [[*_swaps(lexemes, literals)] for lexemes in pattern]
    for at, lexemes in enumerate(pattern):
        for place, (old, new) in swaps[at]:
            yield replacing(at, at + 1, (*lexemes[:place], *new, *lexemes[place + len(old) :]))
    # One slip is often made in every place: a class that the engine lacks, or a shared string.
    for swap in dict.fromkeys(swap for some in swaps for _, swap in some):
        yield tuple(filter(None, (_everywhere(lexemes, swap, False) for lexemes in pattern)))
    inside = (
        m for lexemes in pattern for lexeme in lexemes for m in (members(lexeme) or ("", []))[1]
    )
    for member in dict.fromkeys(inside):
        for other in (
            "",
            *CLASSES,
            *(f"[{r}]" for r in RANGES),
            *(f"[{member}{c}]" for c in (*CLASSES, *literals)),
        ):
            swap = (member,), tuple(filter(None, [other]))
            if other or not any(member in lexemes for lexemes in pattern):
                yield tuple(_everywhere(lexemes, swap, True) for lexemes in pattern)
    yield from (replacing(*ends) for ends in combinations(range(count + 1), 2))
    # The contractions are often several alternatives, which a slip changes together.
    alike = [
        [n for n in range(count) if pattern[n][0] == first]
        for first in dict.fromkeys(a[0] for a in pattern)
    ]
    for group in [*([n] for n in range(count)), *(group for group in alike if len(group) > 1)]:
        extras = [*((o, "") for o in OPENINGS), *(("", c) for c in CLOSINGS)]
        for before, after in ((_lexemes(o), _lexemes(c)) for o, c in extras):
            yield tuple((*before, *a, *after) if n in group else a for n, a in enumerate(pattern))
        yield (*(a for n, a in enumerate(pattern) if n not in group), *(pattern[n] for n in group))
    for old_place, new_place in permutations(range(count), 2):
        rest = replacing(old_place, old_place + 1)
        yield (*rest[:new_place], pattern[old_place], *rest[new_place:])
    stock = alternatives("|".join([*(families.PORTABLE.get(p, p) for p in _KNOWN), _EXTRA]))
    for extra in dict.fromkeys([*stock, *((literal,) for literal in literals), tuple(literals)]):
        for at in range(count + 1) if extra and extra not in pattern else ():
            yield replacing(at, at, extra)
            yield replacing(at, at + 1, extra)
    yield from (tuple(alternatives(source)) for source in (*_KNOWN, *HOME_MADE))
    for at, lexemes in enumerate(pattern):
        for place, (atom, mark) in enumerate(pairwise(lexemes)):
            for run in _two_tests(atom, literals) if is_atom(atom) and mark == "+" else ():
                yield replacing(at, at + 1, (*lexemes[:place], *run, *lexemes[place + 2 :]))


def _lexemes(source: str) -> Alternative:
    return alternatives(source)[0] if source else ()
