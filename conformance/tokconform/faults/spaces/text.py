"""Text that is changed on its way in or out.

A rule is SITE:WHERE:WHAT:RESULT, as in `input:every:[0009]:0020`. WHAT is a set of characters or a
literal text, and RESULT is a literal text or the name of an action. A literal is its code points
joined by dots, or `nothing`. The rules of one table are joined by semicolons.
"""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial, reduce
from itertools import product, takewhile
from typing import Annotated, NamedTuple, Self, TypeVar, get_args
from urllib.parse import unquote

from tokconform.core.model import Stage
from tokconform.faults.fault import INTENDED_ERRORS, Clue, Over, Words, fail, fault
from tokconform.faults.spaces.sets import Chars, in_words
from tokconform.faults.spaces.sites import SITES, Rewrite, texts_at
from tokconform.faults.values import Table, Value, one_of
from tokref import Tokenizer, unicode
from tokref.normalize import SPACE_MARK
from tokref.unicode import forms

CUT, STOP = "\ud800", "\ud801"  # no text holds these, so they can mark places in one
LONGEST_GUESSED = 24  # characters of a failure that a rule is guessed from
MOST_CHARACTERS = 5  # of a failure that are each tried as WHAT

# A regex around the regex of WHAT, and how to say it.
WHERE = {
    "every": ("{0}", "{what} in {site}"),
    "runs": ("(?:{0})+", "each run of {what} in {site}"),
    "start": (r"\A{0}", "{what} at the start of {site}"),
    "end": (r"{0}\Z", "{what} at the end of {site}"),
    "leading": (r"\A(?:{0})+", "a run of {what} at the start of {site}"),
    "trailing": (r"(?<!{0})(?:{0})+\Z", "a run of {what} at the end of {site}"),
    "around": (r"\A(?:{0})+|(?<!{0})(?:{0})+\Z", "a run of {what} at either end of {site}"),
    "alone": (r"\A(?:{0})+\Z", "{site}, if it is nothing but {what},"),
    "repeats": ("(?:{0}){{2,}}", "each run of two or more of {what} in {site}"),
    "first": ("{0}", "the first {what} in {site}"),
    "not-start": (r"(?!\A){0}", "{what} in {site}, unless it comes first,"),
    "not-end": (r"{0}(?!\Z)", "{what} in {site}, unless it comes last,"),
    "before-other": (r"{0}(?!{0}|\Z)", "{what} before any other character in {site}"),
    "line-start": ("(?m:^)(?:{0})+", "a run of {what} at the start of a line of {site}"),
    "line-end": ("(?<!{0})(?:{0})+(?m:$)", "a run of {what} at the end of a line of {site}"),
}


def _normal(form: forms.Form, text: str) -> str:
    return forms.normalize(form, text, unicode.REGEX_ENGINES)


def _unaccented(text: str) -> str:
    return "".join(c for c in _normal("NFD", text) if unicodedata.category(c) != "Mn")


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _masked(mask: int, text: str) -> str:
    points = (ord(char) & mask for char in text)
    return "".join("\ufffd" if 0xD800 <= point < 0xE000 else chr(point) for point in points)


def _unescaped(text: str) -> str:
    letters = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", '"': '"', "'": "'"}
    return re.sub(r"""\\([ntr\\"'])""", lambda found: letters[found[1]], text)


class Action(NamedTuple):
    change: Callable[[str], str]
    said: str
    cuts: bool = False


ACTIONS = {
    "fails": Action(fail, "makes the request fail"),
    "stops": Action(lambda _: STOP, "ends the text"),
    "stops-after": Action(lambda s: s + STOP, "is the last that is read"),
    "squeezed": Action(lambda s: s[0], "is cut down to its first character"),
    "doubled": Action(lambda s: s + s, "is doubled"),
    "spaced": Action(lambda s: f" {s} ", "gets a space on each side"),
    "cut-before": Action(lambda s: CUT + s, "begins a part that is encoded by itself", True),
    "cut-after": Action(lambda s: s + CUT, "ends a part that is encoded by itself", True),
    "cut-around": Action(lambda s: CUT + s + CUT, "is cut out and encoded by itself", True),
    "cut-away": Action(lambda _: CUT, "is lost, and the text is cut there", True),
    "lower": Action(str.lower, "is put in lower case"),
    "upper": Action(str.upper, "is put in upper case"),
    "casefold": Action(str.casefold, "is case-folded"),
    "unaccented": Action(_unaccented, "loses its accents"),
    "unaccented-nfc": Action(lambda s: _normal("NFC", _unaccented(s)), "loses its accents"),
    **{f: Action(partial(_normal, f), f"is put into {f}") for f in get_args(forms.Form)},
    "latin-1": Action(lambda s: _utf8(s).decode("latin-1"), "has its bytes read as Latin-1"),
    "cp1252": Action(
        lambda s: _utf8(s).decode("cp1252", "replace"), "has its bytes read as Windows-1252"
    ),
    "ascii": Action(lambda s: _utf8(s).decode("ascii", "replace"), "has its bytes read as ASCII"),
    "question-marks": Action(lambda s: "?" * len(_utf8(s)), "becomes one ? for each byte"),
    "low-8-bits": Action(partial(_masked, 0xFF), "keeps only the low 8 bits of each code point"),
    "low-16-bits": Action(
        partial(_masked, 0xFFFF), "keeps only the low 16 bits of each code point"
    ),
}
# These read more than one character at a time, so they take the whole text.
CONVERSIONS = {
    **{name: ACTIONS[name] for name in ("lower", "upper", "casefold", *get_args(forms.Form))},
    **{name: ACTIONS[name] for name in ("unaccented", "unaccented-nfc", "latin-1", "cp1252")},
    "first-of-NFD": Action(
        lambda s: "".join(_normal("NFD", char)[0] for char in s),
        "keeps only the first code point of each decomposition",
    ),
    "html-unescaped": Action(html.unescape, "has its HTML entities read"),
    "html-escaped": Action(html.escape, "is escaped for HTML"),
    "url-unquoted": Action(unquote, "has its percent escapes read"),
    "unescaped": Action(_unescaped, "has its backslash escapes read"),
    "tab-stops-4": Action(lambda s: s.expandtabs(4), "has its tabs expanded to stops of 4"),
    "tab-stops-8": Action(str.expandtabs, "has its tabs expanded to stops of 8"),
    "words-rejoined": Action(lambda s: " ".join(s.split()), "is split into words and joined again"),
    "lines-rejoined": Action(
        lambda s: "\n".join(s.splitlines()), "is split into lines and joined again"
    ),
    "universal-newlines": Action(lambda s: re.sub("\r\n?", "\n", s), "has CRLF and CR read as LF"),
    "by-lines": Action(
        lambda s: CUT.join(s.splitlines(keepends=True)), "is encoded line by line", True
    ),
}


@dataclass(frozen=True)
class Literal:
    """A text in a value: its code points joined by dots, or `nothing`."""

    text: str

    @classmethod
    def read(cls, written: str) -> Self:
        points = () if written == "nothing" else written.split(".")
        return cls("".join(chr(int(point, 16)) for point in points))

    def __str__(self) -> str:
        return ".".join(f"{ord(char):04X}" for char in self.text) or "nothing"

    def length(self) -> int:
        return max(len(self.text), 1)

    def say(self) -> str:
        text = self.text
        return f"U+{ord(text):04X}" if len(text) == 1 and text > "~" else ascii(text)


NOTHING = Literal("")


def _read_members(written: str) -> Chars | Literal:
    return Chars.read(written) if written.startswith("[") else Literal.read(written)


def _read_result(written: str) -> str | Literal:
    return written if written in ACTIONS else Literal.read(written)


@dataclass(frozen=True)
class Rule(Value):
    site: Annotated[str, one_of(SITES)]
    where: Annotated[str, one_of(WHERE)]
    members: Annotated[Chars | Literal, _read_members]
    result: Annotated[str | Literal, _read_result]  # a key of ACTIONS, or the text put in place

    @property
    def action(self) -> Action | None:
        return ACTIONS[self.result] if isinstance(self.result, str) else None

    def joins(self, other: Self) -> bool:
        """Replacements by literal text at one place are rows of one table."""
        places = {(rule.site, rule.where, rule.result == NOTHING) for rule in (self, other)}
        return len(places) == 1 and not (self.action or other.action)


@lru_cache(maxsize=4096)
def _finder(where: str, what: Chars | Literal) -> re.Pattern[str]:
    one = what.set.as_regex() if isinstance(what, Chars) else re.escape(what.text)
    return re.compile(WHERE[where][0].format(one))


def _parts(marked: str) -> list[str]:
    return marked.partition(STOP)[0].split(CUT)


def _change(rule: Rule) -> Callable[[str], str]:
    def changed(found: re.Match[str]) -> str:
        result = rule.result
        return result.text if isinstance(result, Literal) else ACTIONS[result].change(found[0])

    return partial(_finder(rule.where, rule.members).sub, changed, count=rule.where == "first")


def _rewrite(rules: Iterable[Rule]) -> Rewrite:
    changes = list(map(_change, rules))
    return lambda text: _parts(reduce(lambda so_far, change: change(so_far), changes, text))


def read_rules(written: str) -> Table[Rule]:
    rules = Table.of(Rule.read)(written)
    if len({rule.site for rule in rules}) != 1:
        raise ValueError("the rules must name one site")
    return rules


def _say(rule: Rule) -> str:
    site, phrase, result = SITES[rule.site], WHERE[rule.where][1], rule.result
    if rule.members == NOTHING and isinstance(result, Literal):
        return f"{result.say()} is put {'before' if rule.where == 'start' else 'after'} {site.noun}"
    what = rule.members.say()
    several = isinstance(rule.members, Chars) and len(rule.members.set) > 1
    if several and phrase.startswith(("{what}", "the first")):
        what = f"any of {what}"
    subject = phrase.format(what=what, site=site.noun)
    if isinstance(result, str):
        return f"{subject} {ACTIONS[result].said}"
    return f"{subject} becomes {result.say()}" if result.text else f"{subject} is lost"


def _words(site_name: str, said: str, action: Action | None) -> Words:
    site = SITES[site_name]
    if action and action.cuts:
        fix = "Encode the text whole: only added tokens and the pre-tokenizer may cut it."
        return Words.of(Stage.SPLIT, said, fix)
    if action and action.change is fail:
        return Words.of(site.stage, said, "Accept every character; each has a defined answer.")
    if site.encoding:
        fix = "Change text only as the vocabulary's normalizer says; look in the adapter too."
    else:
        fix = "Return the tokens' text as it is; look in the adapter too."
    return Words.of(site.stage, said, fix)


def _describe(t: Tokenizer, rules: Table[Rule]) -> Words:
    return _words(rules[0].site, in_words([*map(_say, rules)]), rules[0].action)


def shared_start(one: str, other: str) -> int:
    """How many characters two texts have in common at their start."""
    return len([*takewhile(bool, map(str.__eq__, one, other))])


def _core(right: str, wrong: str) -> tuple[str, str]:
    """What differs between two texts, without what they share at each end."""
    start = shared_start(right, wrong)
    end = shared_start(right[start:][::-1], wrong[start:][::-1])
    return right[start : len(right) - end], wrong[start : len(wrong) - end]


def _rules(clue: Clue) -> Iterator[Rule]:
    """Each rule that the failure gives some reason to try. Its site is chosen later."""
    text = clue.text
    right, wrong = clue.spelled(clue.expected), clue.spelled(clue.got)
    old, new = _core(right, wrong)
    chars = [*dict.fromkeys([*(c for c in old if c in text), *text])][:MOST_CHARACTERS]
    chars += [" "] if " " not in chars and not clue.op.takes_text else []
    sets = [*map(Chars.of, chars)]
    sets += [Chars.of(chars)] if len(chars) > 1 else []
    sets += [Chars.of(SPACE_MARK)] if SPACE_MARK in clue.reference.model.vocab else []
    literals = ["", " ", "?", "\ufffd", new, wrong, wrong.removeprefix(" ")]
    literals += [joined for char in chars for joined in (char + new, new + char)]
    usable = (s for s in dict.fromkeys(literals) if not re.search("[\ud800-\udfff]", s))
    results: list[str | Literal] = [*map(Literal, usable), *ACTIONS] if clue.got.ok else ["fails"]
    yield from (Rule("input", *parts) for parts in product(WHERE, sets, results))
    # What happens to the spelling of an added token is a mistake about that token, not about text.
    added = [token.content for token in clue.reference.added if token.content in text]
    whole = (s for s in dict.fromkeys([old, text]) if len(s) > 1 and s in text)
    longer = [Literal(s) for s in whole if not any(spelling in s for spelling in added)]
    places = ("every", "start", "end", "first")
    yield from (Rule("input", *parts) for parts in product(places, longer, results))
    if clue.got.ok and new and not old:
        yield from (Rule("input", where, NOTHING, Literal(new)) for where in ("start", "end"))


@dataclass(frozen=True)
class Conversion(Value):
    site: Annotated[str, one_of(SITES)]
    name: Annotated[str, one_of(CONVERSIONS)]

    @property
    def action(self) -> Action:
        return CONVERSIONS[self.name]


Sited = TypeVar("Sited", bound=Rule | Conversion)


def _reproducing(clue: Clue, rewrites: Mapping[Sited, Rewrite]) -> Iterator[Sited]:
    """Each edit, at each site where it gives the port's answer. Earlier edits come first."""
    found: list[tuple[int, Sited]] = []
    for name, site in SITES.items():
        if site.encoding != clue.op.takes_text or not site.is_in(clue.varied):
            continue
        # One tokenizer serves all the rewrites, since building one costs more than asking it.
        current: list[Rewrite] = []
        trial = site.apply(clue.varied, partial(lambda cell, text: cell[0](text), current))
        texts = texts_at(site, clue)
        # Most rewrites change these texts alike, so each distinct outcome is tried only once.
        verdicts = {repr([[text] for text in texts]): False}
        for place, (edit, rewrite) in enumerate(rewrites.items()):
            try:
                outcome = repr([*map(rewrite, texts)])
            except INTENDED_ERRORS:
                outcome = ""
            if outcome not in verdicts:
                current[:] = [rewrite]
                verdicts[outcome] = clue.is_reproduced_by(trial)
            if verdicts[outcome] and (site.encoding or not (edit.action and edit.action.cuts)):
                found.append((place, replace(edit, site=name)))
    return (edit for _, edit in sorted(found, key=lambda pair: pair[0]))


def _guess_rules(clue: Clue) -> Iterator[Rule]:
    rules = _rules(clue) if len(clue.text) <= LONGEST_GUESSED else ()
    return _reproducing(clue, {rule: _rewrite([rule]) for rule in rules})


def _same_table(held: str, new: str) -> bool:
    return read_rules(held)[0].joins(read_rules(new)[0])


def _converting(action: Action) -> Rewrite:
    return lambda text: _parts(action.change(text))


def _guess_conversions(clue: Clue) -> Iterator[Conversion]:
    rewrites = {Conversion("input", name): _converting(a) for name, a in CONVERSIONS.items()}
    return _reproducing(clue, rewrites)


def _describe_conversion(t: Tokenizer, wrong: Conversion) -> Words:
    return _words(wrong.site, f"{SITES[wrong.site].noun} {wrong.action.said}", wrong.action)


@fault(Stage.LOAD, "text is converted",
    "The whole text goes through a conversion on its way in or out: SITE:CONVERSION.",
    "Pass the text on as it is.",
    example="input:lower", read=Conversion.read, guess=_guess_conversions,
    words=_describe_conversion)  # fmt: skip
def text_converted(t: Tokenizer, wrong: Conversion) -> Tokenizer:
    return SITES[wrong.site].apply(t, _converting(wrong.action))


@fault(Stage.LOAD, "text is rewritten",
    "Some characters are lost, replaced or cut at, on their way in or out: SITE:WHERE:WHAT:RESULT.",
    "Pass the text on as it is.",
    example="input:every:[0009]:0020", read=read_rules, guess=_guess_rules, words=_describe,
    over=Over.CHARACTERS, joins=_same_table)  # fmt: skip
def text_rewritten(t: Tokenizer, rules: Table[Rule]) -> Tokenizer:
    return SITES[rules[0].site].apply(t, _rewrite(rules))
