"""Text that is changed on its way in or out.

A rule is SITE:WHERE:WHAT:RESULT, as in `input:every:[0009]:0020`. WHAT is a set of characters or a
literal text, and RESULT is a literal text or the name of an action. A literal is its code points
joined by dots, or `nothing`. The rules of one table are joined by semicolons.
"""

import re
import string
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial, reduce
from itertools import product
from typing import Annotated, Any, Self, TypeVar

from tokconform.core.model import Stage
from tokconform.faults.fault import INTENDED_ERRORS, Clue, Over, Words, fail, space
from tokconform.faults.sets import Chars, in_words
from tokconform.faults.sites import SITES, Rewrite, texts_at
from tokconform.faults.text.actions import ACTIONS, CUT, STOP, Action
from tokconform.faults.values import Table, Value, one_of
from tokref import Tokenizer
from tokref.normalize import SPACE_MARK
from tokref.spans import shared_start

# No rule is proposed for a failure of more characters than this.
LONGEST_GUESSED = 24
# Edits are proposed for at most this many of a failure's characters.
MOST_CHARACTERS = 5

# What these actions make of a text cannot be seen if the unknown token stands for it.
EASILY_HIDDEN = ("latin-1", "cp1252", "ascii", "low-8-bits", "low-16-bits", "upper", "doubled")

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


@dataclass(frozen=True)
class LiteralText:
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


NOTHING = LiteralText("")


def _read_members(written: str) -> Chars | LiteralText:
    return Chars.read(written) if written.startswith("[") else LiteralText.read(written)


def _read_result(written: str) -> str | LiteralText:
    return written if written in ACTIONS else LiteralText.read(written)


@dataclass(frozen=True)
class Rule(Value):
    site: Annotated[str, one_of(SITES)]
    where: Annotated[str, one_of(WHERE)]
    members: Annotated[Chars | LiteralText, _read_members]
    result: Annotated[str | LiteralText, _read_result]  # a key of ACTIONS, or the text put in place

    @property
    def action(self) -> Action | None:
        return ACTIONS[self.result] if isinstance(self.result, str) else None

    def joins(self, other: Self) -> bool:
        """Replacements by literal text at one place are rows of one table."""
        places = {(rule.site, rule.where, rule.result == NOTHING) for rule in (self, other)}
        return len(places) == 1 and not (self.action or other.action)


@lru_cache(maxsize=4096)
def _finder(where: str, what: Chars | LiteralText) -> re.Pattern[str]:
    one = what.set.as_regex() if isinstance(what, Chars) else re.escape(what.text)
    return re.compile(WHERE[where][0].format(one))


def parts_of(marked: str) -> list[str]:
    return marked.partition(STOP)[0].split(CUT)


def _change(rule: Rule) -> Callable[[str], str]:
    def changed(found: re.Match[str]) -> str:
        result = rule.result
        return result.text if isinstance(result, LiteralText) else ACTIONS[result].change(found[0])

    return partial(_finder(rule.where, rule.members).sub, changed, count=rule.where == "first")


def _rewrite(rules: Iterable[Rule]) -> Rewrite:
    changes = list(map(_change, rules))
    return lambda text: parts_of(reduce(lambda so_far, change: change(so_far), changes, text))


def read_rules(written: str) -> Table[Rule]:
    rules = Table.of(Rule.read)(written)
    if len({rule.site for rule in rules}) != 1:
        raise ValueError("the rules must name one site")
    return rules


def _say(rule: Rule) -> str:
    site, phrase, result = SITES[rule.site], WHERE[rule.where][1], rule.result
    if rule.members == NOTHING and isinstance(result, LiteralText):
        return f"{result.say()} is put {'before' if rule.where == 'start' else 'after'} {site.noun}"
    what = rule.members.say()
    several = isinstance(rule.members, Chars) and len(rule.members.set) > 1
    if several and phrase.startswith(("{what}", "the first")):
        what = f"of {what}" if what.startswith("U+") else f"of the {what}"
        what = f"any {what}" if phrase.startswith("{what}") else what
    subject = phrase.format(what=what, site=site.noun)
    if isinstance(result, str):
        return f"{subject} {ACTIONS[result].phrase}"
    return f"{subject} becomes {result.say()}" if result.text else f"{subject} is lost"


def words_at(site_name: str, phrase: str, action: Action | None) -> Words:
    site = SITES[site_name]
    if action and action.cuts:
        fix = "Encode the text whole: only added tokens and the pre-tokenizer may cut it."
        return Words.of(Stage.SPLIT, phrase, fix)
    if action and action.change is fail:
        return Words.of(site.stage, phrase, "Accept every character; each has a defined answer.")
    if site.encoding:
        fix = "Change text only as the vocabulary's own steps do. The change may be in the adapter."
    else:
        fix = "Change text only as the vocabulary's decoder does. The change may be in the adapter."
    return Words.of(site.stage, phrase, fix)


def _describe(t: Tokenizer, rules: Table[Rule]) -> Words:
    return words_at(rules[0].site, in_words([*map(_say, rules)]), rules[0].action)


def _differing_parts(right: str, wrong: str) -> tuple[str, str]:
    """What differs between two texts, without what they share at each end."""
    start = shared_start(right, wrong)
    end = shared_start(right[start:][::-1], wrong[start:][::-1])
    return right[start : len(right) - end], wrong[start : len(wrong) - end]


def _rules(clue: Clue) -> Iterator[Rule]:
    """Each rule that the failure gives some reason to try. Its site is chosen later."""
    text = clue.text
    right, wrong = clue.spelled(clue.expected), clue.spelled(clue.got)
    old, new = _differing_parts(right, wrong)
    chars = [*dict.fromkeys([*(c for c in old if c in text), *text])][:MOST_CHARACTERS]
    chars += [" "] if " " not in chars and not clue.op.takes_text else []
    sets = [*map(Chars.of, chars)]
    sets += [Chars.of(chars)] if len(chars) > 1 else []
    sets += [Chars.of(SPACE_MARK)] if SPACE_MARK in clue.reference.model.vocab else []
    # WordPiece marks each token that continues a word, and the port did not write that mark.
    unmarked = new.replace(getattr(clue.reference.model, "prefix", ""), "")
    literals = ["", " ", "?", "\ufffd", unmarked, new, wrong, wrong.removeprefix(" ")]
    literals += [joined for char in chars for joined in (char + new, new + char) if new]
    # An added token in the port's answer, such as the unknown one, is no text that the port wrote.
    unusable = "|".join(["[\ud800-\udfff]", *(re.escape(a.content) for a in clue.reference.added)])
    usable = (s for s in dict.fromkeys(literals) if s.isspace() or not re.search(unusable, s))
    results: list[str | LiteralText] = (
        [*map(LiteralText, usable), *ACTIONS] if clue.got.ok else ["fails"]
    )
    unknown = getattr(clue.reference.model, "unknown", None)
    if (unknown and unknown in wrong) or any(a.content in new for a in clue.reference.added):
        # Almost any change can make text unknown, so such an answer bears out only the plainest.
        plain = (
            NOTHING,
            LiteralText(" "),
            *(name for name in ACTIONS if name not in EASILY_HIDDEN),
        )
        results = [result for result in results if result in plain]
    yield from (Rule("input", *parts) for parts in product(WHERE, sets, results))
    # What happens to the spelling of an added token is a mistake about that token, not about text.
    added = [token.content for token in clue.reference.added if token.content in text]
    # A port's source may replace a literal string such as CRLF. The whole example is unlikely to be
    # that string if it is a plain word, or if it has a character outside printable ASCII.
    is_word = text.isalnum()
    strings = [] if is_word and old == text else [old]
    if not is_word and set(text) <= set(string.printable):
        strings.append(text)
    whole = (s for s in dict.fromkeys(strings) if len(s) > 1 and s in text)
    longer = [LiteralText(s) for s in whole if not any(spelling in s for spelling in added)]
    places = ("every", "start", "end", "first")
    yield from (Rule("input", *parts) for parts in product(places, longer, results))
    if clue.got.ok and new and not old:
        yield from (Rule("input", where, NOTHING, LiteralText(new)) for where in ("start", "end"))


Sited = TypeVar("Sited", bound=Any)  # a value that has a `site` and an `action`


def reproducing(clue: Clue, rewrites: Mapping[Sited, Rewrite]) -> Iterator[Sited]:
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
    return reproducing(clue, {rule: _rewrite([rule]) for rule in rules})


@space(
    Stage.LOAD,
    "text is rewritten",
    "Some characters are lost, replaced or cut at, on their way in or out: SITE:WHERE:WHAT:RESULT.",
    example="input:every:[0009]:0020",
    read=read_rules,
    guess=_guess_rules,
    words=_describe,
    over=Over.CHARACTERS,
)
def text_rewritten(t: Tokenizer, rules: Table[Rule]) -> Tokenizer:
    return SITES[rules[0].site].apply(t, _rewrite(rules))
