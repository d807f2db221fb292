"""Other ways to find added tokens in a text."""

import re
import string
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby, islice
from typing import Any

from tokconform.core.model import Stage
from tokconform.faults.edits import in_model, in_scanner, override, owner, seeking
from tokconform.faults.variants import Variant, space_of_variants
from tokref import Tokenizer
from tokref.added import AddedToken, Segment
from tokref.models.wordpiece import WordPiece
from tokref.spans import shared_start
from tokref.unicode import white_space

Match = tuple[int, int, AddedToken]
Tokens = Mapping[str, AddedToken]
Vary = Callable[[Tokenizer], Tokenizer | None]


def _finding(find: Callable[[Tokens, str, list[Match]], Iterable[Match]]) -> Vary:
    """`find` gets the tokens, the text and the right matches, and gives the port's."""

    def varied(inherited: Callable[[str], Iterator[Match]], text: str) -> Iterable[Match]:
        return find(owner(inherited).tokens, text, [*inherited(text)])

    return lambda t: in_scanner(t, find=varied)


def only_between(before: str = "", after: str = "") -> Vary:
    """Matches count only where these regexes match the character before and the one after."""

    def allowed(text: str, start: int, stop: int) -> bool:
        sides = zip(
            (before, after), (text[max(start - 1, 0) : start], text[stop : stop + 1]), strict=True
        )
        return all(not rule or re.fullmatch(rule, char, re.DOTALL) for rule, char in sides)

    return _finding(lambda _, text, found: (m for m in found if allowed(text, *m[:2])))


# So many characters on each side are normalized, to see whether a word ends there.
BESIDE = 16


def _as_whole_words(t: Tokenizer) -> Tokenizer | None:
    """Matches count only where the tokenizer's own first split would leave them by themselves."""

    def words(text: str) -> list[str]:
        return t.splitters[0].split(t.normalize(text), False)

    def is_a_word(text: str, start: int, stop: int) -> bool:
        before, after = text[max(start - BESIDE, 0) : start], text[stop : stop + BESIDE]
        return words(before + "a")[-1:] == ["a"] == words("a" + after)[:1]

    whole = _finding(lambda _, text, found: (m for m in found if is_a_word(text, *m[:2])))
    return whole(t) if isinstance(t.model, WordPiece) and t.splitters else None


def _by_regex(template: str, flags: int = 0, escape: Callable[[str], str] = re.escape) -> Vary:
    def find(tokens: Tokens, text: str, _: object) -> Iterator[Match]:
        known = {text.lower() if flags else text: token for text, token in tokens.items()}
        try:
            pattern = re.compile(template.format("|".join(map(escape, tokens))), flags)
        except re.error:
            return
        for match in pattern.finditer(text) if tokens else ():
            if token := known.get(match[0].lower() if flags else match[0]):
                yield *match.span(), token

    return _finding(find)


def _first_in_list(tokens: Tokens, text: str, found: list[Match]) -> Iterator[Match]:
    at = 0
    present = [spelling for spelling in tokens if spelling in text]
    while spelling := next((s for s in present if text.find(s, at) >= 0), None):
        start = text.find(spelling, at)
        at = start + len(spelling)
        yield start, at, tokens[spelling]


def _no_restart(back: int, tokens: Tokens, text: str, found: list[Match]) -> Iterator[Match]:
    """After a partial match the search goes on from where it failed, or just after."""
    starts, openings = {m[0]: m for m in found}, {s[0] for s in tokens}
    at = 0
    while at <= max(starts, default=-1):
        if at in starts:
            yield starts[at]
            at = starts[at][1]
        elif text[at] in openings:
            shared = max(shared_start(s, text[at : at + len(s)]) for s in tokens)
            at += max(shared + 1 - back, 1)
        else:
            at += 1


def _by_delimiters(
    resume: bool, tokens: Tokens, text: str, found: list[Match], shape: str = r"(?s)<\|.*?\|>"
) -> Iterator[Match]:
    """All from `<|` to the next `|>` is looked up; a failure skips it, or ends the search."""
    for match in re.finditer(shape, text):
        if match[0] in tokens:
            yield *match.span(), tokens[match[0]]
        elif not resume:
            return


def _not_adjacent(_: Tokens, text: str, found: list[Match]) -> Iterator[Match]:
    end = -1
    for match in found:
        if match[0] != end:
            yield match
            end = match[1]


def _once_each(_: Tokens, text: str, found: list[Match]) -> list[Match]:
    return sorted({m[2].id: m for m in reversed(found)}.values(), key=lambda m: m[0])


def _cutting(change: Callable[[list[Segment]], Iterable[Segment]]) -> Vary:
    """`change` gets the segments of a text that has an added token in it."""

    def cut(inherited: Callable[[str, bool], list[Segment]], text: str, special: bool) -> Any:
        segments = inherited(text, special)
        if not any(segment.token for segment in segments):
            return segments
        return [segment for segment in change(segments) if segment.token or segment.text]

    return lambda t: in_scanner(t, cut=cut)


def _beside(side: int, change: Callable[[str], str]) -> Vary:
    """Change the text after each added token (side -1), or the text before it (side 1)."""

    def changed(segments: list[Segment]) -> Iterator[Segment]:
        for at, segment in enumerate(segments):
            beside = not segment.token and 0 <= at + side < len(segments)
            yield segment._replace(text=change(segment.text)) if beside else segment

    return _cutting(changed)


def _one_too_far(t: Tokenizer) -> Tokenizer | None:
    apart = _finding(_not_adjacent)(t)
    return apart and _beside(-1, lambda text: text[1:])(apart)


def _through_first(segments: list[Segment]) -> list[Segment]:
    return segments[: next(at for at, s in enumerate(segments) if s.token) + 1]


def _between_texts(segments: list[Segment]) -> list[Segment]:
    """Empty parts are filtered out before the tokens are put between the parts."""
    texts = [at for at, segment in enumerate(segments) if not segment.token]
    return [*_collapsed(segments[texts[0] : texts[-1] + 1])] if texts else []


def _collapsed(segments: list[Segment]) -> Iterator[Segment]:
    for token, run in groupby(segments, lambda segment: segment.token):
        yield from islice(run, 1 if token else None)


def _repeating_spelling(start: int) -> Callable[[list[Segment]], Iterator[Segment]]:
    """The spelling of each added token, from `start` on, also opens the text after it."""

    def changed(segments: list[Segment]) -> Iterator[Segment]:
        again = ""
        for segment in [*segments, Segment(len(segments), "", None)]:
            if segment.token:
                yield from (Segment(segment.start, again, None), segment)
            else:
                yield segment._replace(text=again + segment.text)
            again = segment.text[start:] if segment.token else ""

    return changed


def _cut_unescaped(inherited: Callable[..., list[Segment]], text: str, special: bool) -> Any:
    tokens = {s: token for s, token in owner(inherited).tokens.items() if token.special}
    try:
        pattern = re.compile(f"({'|'.join(tokens)})")
    except re.error:
        return inherited(text, special)
    if not (special and tokens):
        return inherited(text, special)
    parts = filter(None, pattern.split(text))
    return [Segment(at, part, tokens.get(part)) for at, part in enumerate(parts)]


def left_in_the_table(t: Tokenizer, special: bool = False) -> Tokenizer | None:
    """Added tokens of one kind are not cut out, but a piece that spells one is that token."""
    table = {token.content: token.id for token in t.added if token.special == special}
    unseen = seeking(t, lambda token: None if token.special == special else token)
    return unseen and in_model(
        unseen, encode=lambda encode, piece: [table[piece]] if piece in table else encode(piece)
    )


def _stripping(flags: dict[str, bool], is_space: Callable[[str], bool]) -> Vary:
    def vary(t: Tokenizer) -> Tokenizer | None:
        changes: dict[str, Any] = flags
        flagged = seeking(t, lambda token: replace(token, **changes) if token.special else token)
        return flagged and in_scanner(flagged, is_space=lambda _, char: is_space(char))

    return vary


# The same mistake with Unicode's White_Space is specials-strip-spaces in the catalogue.
_STRIPS = {
    f"stripped-{side}:{name}": Variant(
        f"{whose} white space {side} a special token is lost",
        _stripping({"lstrip": side != "after", "rstrip": side != "before"}, is_space),
        "Strip only for tokens marked lstrip or rstrip.",
    )
    for side in ("around", "before", "after")
    for name, whose, is_space in (
        ("python", "Python's", str.isspace),
        ("javascript", "JavaScript's", lambda c: (c in white_space()) != (c in "\x85\ufeff")),
        ("ascii", "ASCII", lambda c: c in string.whitespace),
        ("controls", "any C0 control or ASCII", lambda c: c <= " "),
    )
}
_ONLY = "added tokens are recognised only"
RULES = {
    "not-at-start": Variant("an added token at the start of the text is missed", only_between(".")),
    "not-at-end": Variant(
        "an added token at the end of the text is missed", only_between(after=".")
    ),
    "at-start": Variant(f"{_ONLY} at the start of the text", only_between("()")),
    "at-end": Variant(f"{_ONLY} at the end of the text", only_between(after="()")),
    "whole-text": Variant(f"{_ONLY} as the whole text", only_between("()", "()")),
    "after-space": Variant(f"{_ONLY} after white space", only_between(r"\s?")),
    "before-space": Variant(f"{_ONLY} before white space", only_between(after=r"\s?")),
    "between-spaces": Variant(f"{_ONLY} between white space", only_between(r"\s?", r"\s?")),
    "between-blanks": Variant(f"{_ONLY} between spaces", only_between(" ?", " ?")),
    "whole-words": Variant(f"{_ONLY} as words of their own in the cleaned text", _as_whole_words),
    "not-after-word": Variant(
        "an added token after a word character is missed", only_between(r"\W?")
    ),
    "not-before-word": Variant(
        "an added token before a word character is missed", only_between(after=r"\W?")
    ),
    "not-in-word": Variant(
        "an added token beside a word character is missed", only_between(r"\W?", r"\W?")
    ),
    "word-boundaries": Variant(
        r"added tokens are searched for between \b", _by_regex(r"\b(?:{})\b")
    ),
    "any-case": Variant("added tokens are matched in any letter case", _by_regex("{}", re.I)),
    "list-order": Variant(
        "of added tokens at one place, the first in the list wins", _by_regex("{}")
    ),
    "unescaped": Variant(
        "the spellings of added tokens are matched as regexes", _by_regex("{}", 0, str)
    ),
    "not-adjacent": Variant(
        "an added token right after another is missed", _finding(_not_adjacent)
    ),
    "once-each": Variant("each added token is found only once in a text", _finding(_once_each)),
    "last-only": Variant(
        "only the last added token in a text is found",
        _finding(lambda _, text, found: found[-1:]),
    ),
    "first-in-list": Variant(
        "the search takes the first token in the list that occurs, not the leftmost",
        _finding(_first_in_list),
    ),
    "no-restart": Variant(
        "the search skips the character at which a partial match failed",
        _finding(partial(_no_restart, 0)),
    ),
    "no-backing-up": Variant(
        "the search does not back up after a partial match", _finding(partial(_no_restart, 1))
    ),
    "by-delimiters": Variant(
        "all from <| to the next |> is skipped unless it is one token",
        _finding(partial(_by_delimiters, True)),
    ),
    "first-delimiters": Variant(
        "the search ends at the first <|...|> that is no token",
        _finding(partial(_by_delimiters, False)),
    ),
    "left-in-table": Variant(
        "plain added tokens are not cut out, and match only as a whole piece", left_in_the_table
    ),
    "specials-in-table": Variant(
        "special tokens are not cut out, and match only as a whole piece",
        partial(left_in_the_table, special=True),
    ),
    "tail-lost": Variant(
        "the text after the last added token is lost",
        _cutting(lambda found: found if found[-1].token else found[:-1]),
    ),
    "head-lost": Variant(
        "the text before the first added token is lost",
        _cutting(lambda found: found if found[0].token else found[1:]),
    ),
    "text-before-lost": Variant(
        "the text before each added token is lost", _beside(1, lambda _: "")
    ),
    "stops": Variant("encoding stops after the first added token", _cutting(_through_first)),
    "cut-away": Variant(
        "added tokens are cut out and then lost",
        _cutting(lambda found: (s for s in found if not s.token)),
    ),
    "only-between": Variant(
        "added tokens are kept only between two texts", _cutting(_between_texts)
    ),
    "collapsed": Variant("a repeated added token is given once", _cutting(_collapsed)),
    "next-lost": Variant(
        "the character after an added token is lost", _beside(-1, lambda s: s[1:])
    ),
    "next-skipped": Variant(
        "the search goes on one character too far after an added token", _one_too_far
    ),
    "previous-lost": Variant(
        "the character before an added token is lost", _beside(1, lambda s: s[:-1])
    ),
    "space-after-lost": Variant(
        "one space after an added token is lost", _beside(-1, lambda s: s.removeprefix(" "))
    ),
    "space-before-lost": Variant(
        "one space before an added token is lost", _beside(1, lambda s: s.removesuffix(" "))
    ),
    "space-after": Variant("a space is put after an added token", _beside(-1, " {}".format)),
    "space-ensured": Variant(
        "text after an added token is made to begin with a space",
        _beside(-1, lambda s: " " + s.removeprefix(" ")),
    ),
    "blank-lost": Variant(
        "white space that stands alone beside added tokens is lost",
        _cutting(lambda found: (s for s in found if s.token or s.text.strip())),
    ),
    "next-repeated": Variant(
        "the last character of an added token is encoded again", _cutting(_repeating_spelling(-1))
    ),
    "text-repeated": Variant(
        "an added token's spelling is encoded too", _cutting(_repeating_spelling(0))
    ),
    "rest-repeated": Variant(
        "an added token is encoded again from its second character",
        _cutting(_repeating_spelling(1)),
    ),
    "to-the-end": Variant(
        "added tokens come after all of the text",
        _cutting(lambda found: sorted(found, key=lambda s: bool(s.token))),
    ),
    "space-before": Variant("a space is put before an added token", _beside(1, "{} ".format)),
    "greedy-delimiters": Variant(
        "all from the first <| to the last |> of a line is skipped unless it is one token",
        _finding(partial(_by_delimiters, True, shape=r"<\|.*\|>")),
    ),
    "word-delimiters": Variant(
        "only letters are allowed between <| and |>",
        _finding(partial(_by_delimiters, True, shape=r"<\|[a-zA-Z]+\|>")),
    ),
    "unescaped-cut": Variant(
        "the spellings of added tokens are matched as regexes, and the text is cut at each match",
        lambda t: in_scanner(t, cut=_cut_unescaped),
    ),
}


def _of_one_kind(special: bool, vary: Vary, t: Tokenizer) -> Tokenizer | None:
    """Ports often have one search for special tokens, and another for the plain added ones."""
    kinds = [{token.special for token in scanner.tokens.values()} for scanner in t.scanners]
    if {special} not in kinds or {not special} not in kinds or not (varied := vary(t)):
        return None

    def scanner(inherited: Callable[[bool], Any], normalized: bool) -> Any:
        return (varied.scanner if kinds[normalized] == {special} else inherited)(normalized)

    return override(t, scanner=scanner)


MATCHING_FIX = (
    "Take the leftmost and longest match of the exact spelling, wherever it stands, and go on "
    "right after it."
)
added_matching = space_of_variants(
    "added-matching",
    Stage.ADDED_TOKENS,
    "added tokens are matched by another rule",
    MATCHING_FIX,
    RULES
    | _STRIPS
    | {
        f"{name}:{kind}": Variant(
            f"{row.phrase}, for {kind} tokens alone",
            partial(_of_one_kind, kind == "special", row.vary),
        )
        for kind in ("special", "plain")
        for name, row in RULES.items()
    },
)
