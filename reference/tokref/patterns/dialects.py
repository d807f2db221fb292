"""Read a split pattern as its own regex engine would.

The result is a flat list of elements: character sets with their members spelled out at a pinned
Unicode version, and bits of syntax that mean the same in Python's `regex`. Whatever cannot be
carried over exactly is refused by name.
"""

import re
import string
from enum import StrEnum
from functools import cache
from typing import NamedTuple, NoReturn

from tokref import unicode
from tokref.errors import Unsupported
from tokref.unicode import ASCII, CharSet


class Dialect(StrEnum):
    RUST = "fancy-regex"  # tiktoken
    ONIGURUMA = "Oniguruma"  # tokenizers


Element = CharSet | str

MAX_DEPTH = 50
MAX_LENGTH = 20_000
MAX_REPEAT = 1000
MAX_UNROLLED = 100_000  # `regex` compiles a copy of X for each repeat that X{n} demands

NEWLINE = CharSet.of("\n")
CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "v": "\v", "a": "\a", "e": "\x1b"}
EXTRA_FOLDS = {"s": "\u017f", "k": "\u212a"}  # the only non-ASCII characters that fold to ASCII
LIGATURES = ("ss", "st", "ff", "fi", "fl")  # Oniguruma lets each match one character, as ß
GROUPS = {"letter": "L", "mark": "M", "number": "N", "punctuation": "P", "symbol": "S"}
QUANTIFIER = re.compile(r"(?:[?*+]|\{(?P<least>[0-9]{1,9})(?P<comma>,(?P<most>[0-9]{0,9}))?\})")
GROUP_OPENER = re.compile(r"\?(?:[:>=!]|<[=!]|i:|<[A-Za-z]\w*>)")
HEX_ESCAPE = re.compile(r"x\{([0-9a-fA-F]{1,6})\}|x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})")
ENDLESS_DOTS = re.compile(r"(?:\((?:\?(?:[:>]|i:|<\w+>))?)*\.\)*(?:[*+]|\{[0-9]+,\})")
PROPERTY = re.compile(r"([pP])(?:\{(\^?)([\w =-]+)\}|([A-Z]))")


class Parsed(NamedTuple):
    elements: list[Element]
    may_be_empty: bool


def parse(source: str, dialect: Dialect, version: str) -> list[Element]:
    return _Parser(source, dialect, version).pattern()


@cache
def _ruby_word(version: str, in_bracket: bool) -> CharSet:
    latin1_extras = CharSet.of("" if in_bracket else "²³¹¼½¾")
    return (unicode.word(version) - CharSet.of("\u200c\u200d")) | latin1_extras


class _Parser:
    def __init__(self, source: str, dialect: Dialect, version: str) -> None:
        self.source, self.dialect, self.version = source, dialect, version
        self.ruby = dialect is Dialect.ONIGURUMA
        self.at = 0
        self.depth = 0
        self.unrolled = 0
        self.atom_size = 0  # what the latest atom has added to `unrolled`
        self.ignore_case = False
        self.looking_behind = False
        self.last_folded = CharSet()

    def refuse(self, construct: str) -> NoReturn:
        raise Unsupported(
            f"the pattern has {construct} near position {self.at}, "
            f"which the reference cannot match exactly as {self.dialect} does"
        )

    def take(self, text: str) -> bool:
        found = self.source.startswith(text, self.at)
        self.at += len(text) * found
        return found

    def match(self, syntax: re.Pattern[str]) -> re.Match[str] | None:
        if found := syntax.match(self.source, self.at):
            self.at = found.end()
        return found

    def next_char(self) -> str:
        if self.at == len(self.source):
            self.refuse("an unexpected end")
        self.at += 1
        return self.source[self.at - 1]

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            self.refuse(f"more than {MAX_DEPTH} levels of nesting")

    def pattern(self) -> list[Element]:
        if len(self.source) > MAX_LENGTH:
            self.refuse(f"more than {MAX_LENGTH:,} characters")
        self.ignore_case = self.take("(?i)")
        elements, may_be_empty = self.alternatives()
        if self.at < len(self.source):
            self.refuse("an unmatched ')'")
        if may_be_empty:
            self.refuse("an alternative that matches the empty string")
        return elements

    def alternatives(self) -> Parsed:
        elements, may_be_empty = self.sequence()
        while self.take("|"):
            self.last_folded = CharSet()
            branch = self.sequence()
            elements = [*elements, "|", *branch.elements]
            may_be_empty |= branch.may_be_empty
        return Parsed(elements, may_be_empty)

    def sequence(self) -> Parsed:
        items: list[Parsed] = []
        while self.at < len(self.source) and self.source[self.at] not in "|)":
            if self.ruby and ENDLESS_DOTS.match(self.source, self.at):
                self.check_leading_dots(items)
            before = self.unrolled
            atom = self.atom()
            self.unrolled += 1
            self.atom_size = self.unrolled - before
            items.append(self.repeated(atom))
        elements = [element for item in items for element in item.elements]
        return Parsed(elements, all(item.may_be_empty for item in items))

    def repeated(self, atom: Parsed) -> Parsed:
        found = self.match(QUANTIFIER)
        if not found:
            return atom
        counted = found["least"] is not None
        if atom.may_be_empty:
            self.refuse("a repetition of something that may be empty")
        modified = self.source.startswith(("?", "+"), self.at)
        if self.looking_behind and (not counted or found["comma"] or modified):
            self.refuse("a repetition of varying length in a look-behind")
        if counted:
            least, most = int(found["least"]), int(found["most"] or found["least"])
            if not least <= most <= MAX_REPEAT:
                self.refuse(f"a repeat count out of order or above {MAX_REPEAT}")
        self.count_copies(int(found["least"]) if counted else int(found[0] == "+"))
        if found[0] != "?" and self.ignore_case:
            self.check_ligatures(self.last_folded)
        optional = found[0] in "?*" or (counted and int(found["least"]) == 0)
        elements = [*atom.elements, found[0]]
        if self.ruby and counted and self.source[self.at : self.at + 1] in ("+", "?"):
            # In Oniguruma X{1,3}+ is not possessive, nor X{2}? lazy: each repeats the repetition.
            if found["comma"] and self.take("?"):
                return Parsed([*elements, "?"], optional)
            if found[0] in ("{1}", "{1,1}") and len(atom.elements) > 1:
                self.refuse("a repetition of a group's {1}")  # it reads (?:ab){1}+ as ab+
            self.descend()
            twice = self.repeated(Parsed(["(?:", *elements, ")"], optional))
            self.depth -= 1
            return twice
        if self.take("+"):
            # `regex` forgets that X{1}+ is possessive.
            return Parsed(["(?>", *elements, ")"] if counted else [*elements, "+"], optional)
        return Parsed([*elements, "?"] if self.take("?") else elements, optional)

    def check_leading_dots(self, before: list[Parsed]) -> None:
        """Oniguruma can miss a match that starts with an assertion and then .* or .+."""
        if before and all(item.may_be_empty for item in before):
            self.refuse("an endless repetition of '.' after something that may be empty")

    def count_copies(self, copies: int) -> None:
        self.unrolled += self.atom_size * copies
        self.atom_size *= 1 + copies
        if self.unrolled > MAX_UNROLLED:
            self.refuse(f"repeat counts that multiply to over {MAX_UNROLLED:,}")

    def atom(self) -> Parsed:
        if self.take("("):
            return self.group()
        if (anchor := self.anchor()) is not None:
            if self.looking_behind and self.source.endswith(("\\z", "\\b"), 0, self.at):
                self.refuse(r"\z or \b in a look-behind")
            return Parsed(anchor, True)
        char = self.next_char()
        if char in "?*+{":
            self.refuse(f"a stray '{char}'")
        if char == ".":
            return Parsed([~NEWLINE], False)
        if char == "[":
            return Parsed([self.bracket()], False)
        members = self.fold(self.escape(in_bracket=False) if char == "\\" else CharSet.of(char))
        self.check_ligatures(members)
        return Parsed([members], False)

    def group(self) -> Parsed:
        found = self.match(GROUP_OPENER)
        if not found and self.take("?"):
            self.refuse(f"the group or flag '(?{self.source[self.at : self.at + 2]}'")
        kind = found[0] if found else "?:"
        looks = kind in ("?=", "?!", "?<=", "?<!")
        if self.looking_behind and (looks or kind == "?>"):
            self.refuse("a look-around or an atomic group in a look-behind")
        if self.looking_behind and self.ruby and not (found and kind in ("?:", "?i:")):
            self.refuse("a capturing group in a look-behind")
        self.descend()
        outer = self.ignore_case, self.looking_behind
        self.ignore_case |= kind == "?i:"
        self.looking_behind |= kind in ("?<=", "?<!")
        inner = self.alternatives()
        self.ignore_case, self.looking_behind = outer
        self.depth -= 1
        if not self.take(")"):
            self.refuse("an unclosed '('")
        opener = f"({kind}" if looks or kind == "?>" else "(?:"
        return Parsed([opener, *inner.elements, ")"], looks or inner.may_be_empty)

    def anchor(self) -> list[Element] | None:
        # In Oniguruma ^ and $ always hold at line ends; in Rust, only at the ends of the text.
        if self.take("^"):
            return [r"(?:\A|(?<=", NEWLINE, r")(?!\Z))"] if self.ruby else [r"\A"]
        if self.take("$"):
            return ["(?!", ~NEWLINE, ")"] if self.ruby else [r"\Z"]
        if self.take(r"\A"):
            return [r"\A"]
        if self.take(r"\z"):
            return [r"\Z"]
        if self.take(r"\b"):
            word = self.word(in_bracket=False)
            return ["(?:(?<=", word, ")(?!", word, ")|(?<!", word, ")(?=", word, "))"]
        return None

    def bracket(self) -> CharSet:
        self.descend()
        negated = self.take("^")
        members = self.bracket_union(first=True)
        while self.take("&&"):
            if self.ignore_case:
                self.refuse("a case-insensitive intersection")
            members &= self.bracket_union(first=False)
        self.take("]")
        self.depth -= 1
        members = self.fold(members)
        return ~members if negated else members

    def bracket_union(self, first: bool) -> CharSet:
        parts: list[CharSet] = []
        while (first and not parts) or not self.source.startswith(("]", "&&"), self.at):
            if self.source.startswith(("[:", "--", "~~", "&&"), self.at):
                self.refuse("a POSIX class or a set operation other than &&")
            if self.take("["):
                parts.append(self.bracket())
                continue
            low = self.bracket_member()
            if self.source.startswith(("-]", "--"), self.at) or not self.take("-"):
                parts.append(low)
                continue
            if self.source.startswith(("[", "&&"), self.at):
                self.refuse("a range that ends in a class")
            high = self.bracket_member()
            if len(low) != 1 or len(high) != 1 or low.edges > high.edges:
                self.refuse("a range whose ends are classes or out of order")
            parts.append(CharSet.between(low.edges[0], high.edges[0]))
        return CharSet.of_spans(span for part in parts for span in part.spans())

    def bracket_member(self) -> CharSet:
        char = self.next_char()
        return self.escape(in_bracket=True) if char == "\\" else CharSet.of(char)

    def escape(self, in_bracket: bool) -> CharSet:
        if found := self.match(HEX_ESCAPE):
            point = int(found[1] or found[2] or found[3], 16)
            if point > 0x10FFFF or (self.ruby and found[2] and point > 0x7F):
                self.refuse(f"the escape '\\{found[0]}'")
            return CharSet.of(chr(point))
        if found := self.match(PROPERTY):
            if found[4] and self.ruby:
                self.refuse(f"'\\{found[0]}' without braces")
            members = self.property(found[3] or found[4])
            return ~members if (found[1] == "P") != bool(found[2]) else members
        char = self.next_char()
        if char in "sSdDwWhH":
            members = {
                "s": unicode.white_space(),
                "d": unicode.category("Nd", self.version),
                "w": self.word(in_bracket),
                "h": CharSet.of(string.hexdigits),
            }[char.lower()]
            return ~members if char.isupper() else members
        if char in CONTROLS:
            return CharSet.of(CONTROLS[char])
        if char.isalnum() or (char in "<>" and not self.ruby and not in_bracket):
            self.refuse("a backreference" if char.isdigit() else f"the escape '\\{char}'")
        return CharSet.of(char)

    def word(self, in_bracket: bool) -> CharSet:
        return _ruby_word(self.version, in_bracket) if self.ruby else unicode.word(self.version)

    def property(self, name: str) -> CharSet:
        short = GROUPS.get(name.lower(), name)
        if short in unicode.categories() or short in tuple("LMNPSZC"):
            return unicode.category(short, self.version)
        if name in unicode.scripts() and unicode.script(name, unicode.REGEX_ENGINES):
            return unicode.script(name, self.version)
        if name == "Alphabetic":
            return unicode.alphabetic(self.version)
        if name != "White_Space":
            self.refuse(f"the property '\\p{{{name}}}'")
        return unicode.white_space()

    def fold(self, members: CharSet) -> CharSet:
        if not self.ignore_case:
            return members
        wide = members - ASCII
        if wide and wide & unicode.alphabetic(self.version) - unicode.category("Lo", self.version):
            self.refuse("a case-insensitive character or class outside ASCII")
        letters = {char.lower() for char in members & ASCII if char.isalpha()}
        return members | CharSet.of(
            "".join(c + c.upper() + EXTRA_FOLDS.get(c, "") for c in letters)
        )

    def check_ligatures(self, members: CharSet) -> None:
        folded = members if self.ruby and self.ignore_case else CharSet()
        if any(pair[0] in self.last_folded and pair[1] in folded for pair in LIGATURES):
            self.refuse("case-insensitive letters that also match a ligature such as ß")
        self.last_folded = folded
