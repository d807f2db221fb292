"""Catalogued mistakes in finding added tokens."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from tokconform.faults.edits import in_scanner, override, owner, seeking
from tokconform.faults.fault import fail
from tokconform.faults.values import NamedToken, Several
from tokref import Tokenizer, unicode
from tokref.added import AddedToken, Scanner, Segment
from tokref.unicode import CharSet

Match = tuple[int, int, AddedToken]


def specials_not_extracted(t: Tokenizer) -> Tokenizer | None:
    return seeking(t, lambda token: None if token.special else token)


def special_text_cut_out(t: Tokenizer) -> Tokenizer | None:
    def cut(inherited: Callable[[str, bool], list[Segment]], text: str, special: bool) -> Any:
        found = inherited(text, True)
        return [
            s._replace(token=None) if s.token and s.token.special > special else s for s in found
        ]

    return in_scanner(t, cut=cut)


def special_text_refused(t: Tokenizer) -> Tokenizer | None:
    def cut(inherited: Callable[[str, bool], list[Segment]], text: str, special: bool) -> Any:
        spelled = any(token.special for _, _, token in owner(inherited).find(text))
        return fail() if spelled and not special else inherited(text, special)

    return in_scanner(t, cut=cut)


def added_token_missing(t: Tokenizer, lost: Several[int]) -> Tokenizer | None:
    if len(t.added) == 1:
        return None  # the fault specials-not-extracted then has the same answers
    return seeking(t, lambda token: None if token.id in lost else token)


def special_invented(t: Tokenizer, tokens: Several[NamedToken]) -> Tokenizer:
    return replace(t, added=(*t.added, *(AddedToken(new.spelling, new.id) for new in tokens)))


def plain_added_tokens_ignored(t: Tokenizer) -> Tokenizer | None:
    return seeking(t, lambda token: token if token.special else None)


def added_token_not_longest(t: Tokenizer) -> Tokenizer | None:
    return in_scanner(t, spellings_at=lambda found, text, start: reversed([*found(text, start)]))


def specials_matched_first(t: Tokenizer) -> Tokenizer | None:
    def find(inherited: Callable[[str], Iterator[Match]], text: str) -> Iterator[Match]:
        tokens = owner(inherited).tokens
        specials = Scanner({spelling: a for spelling, a in tokens.items() if a.special})
        done = 0
        for start, stop, token in [*specials.find(text), (len(text), 0, None)]:
            yield from ((done + a, done + b, plain) for a, b, plain in inherited(text[done:start]))
            if token:
                yield start, stop, token
            done = stop

    mixed = len({token.special for token in t.added}) > 1
    return in_scanner(t, find=find) if mixed else None


def added_tokens_in_id_order(t: Tokenizer) -> Tokenizer | None:
    def find(inherited: Callable[[str], Iterator[Match]], text: str) -> Iterator[Match]:
        done = 0
        for start, stop, token in sorted(inherited(text), key=lambda match: match[2].id):
            if start >= done:
                yield start, stop, token
                done = stop

    return in_scanner(t, find=find) if len(t.added) > 1 else None


def added_token_overwritten(t: Tokenizer) -> Tokenizer | None:
    def is_open(varied: Tokenizer, text: str) -> bool:
        """Whether the last piece would go on, if its last character came again."""
        now, longer = varied.split(text, True), varied.split(text + text[-1:], True)
        return len(now) == len(longer) and now != longer

    def segments(inherited: Callable[[str, bool], list[Segment]], text: str, special: bool) -> Any:
        found = inherited(text, special)
        lost = {
            at
            for at in range(1, len(found) - 1)
            if found[at].token and found[at + 1].token and not found[at - 1].token
            # A character that is deleted leaves no segment, but it still stood between the two.
            if found[at + 1].start == found[at].start + len(found[at].text)
            if is_open(owner(inherited), found[at - 1].text)
        }
        return [segment for at, segment in enumerate(found) if at not in lost]

    return override(t, segments=segments) if t.added else None


def single_word_alphanumeric(t: Tokenizer) -> Tokenizer | None:
    version = unicode.REGEX_ENGINES
    word = unicode.alphabetic(version) | unicode.category("N", version) | CharSet.of("_")

    def touches_word(_: Any, text: str, start: int, stop: int) -> bool:
        return any(char in word for char in text[max(start - 1, 0) : start] + text[stop : stop + 1])

    flagged = any(token.single_word for token in t.added)
    return in_scanner(t, touches_word=touches_word) if flagged else None


def specials_strip_spaces(t: Tokenizer) -> Tokenizer | None:
    return seeking(t, lambda a: replace(a, lstrip=True, rstrip=True) if a.special else a)


def text_before_added_trimmed(t: Tokenizer) -> Tokenizer | None:
    spaces = "".join(unicode.white_space())

    def cut(inherited: Callable[[str, bool], list[Segment]], text: str, special: bool) -> Any:
        found = inherited(text, special)
        trimmed = (s if s.token else s._replace(text=s.text.rstrip(spaces)) for s in found[:-1])
        return [segment for segment in trimmed if segment.text] + found[-1:]

    return in_scanner(t, cut=cut)


def strip_spaces_only(t: Tokenizer) -> Tokenizer | None:
    return in_scanner(t, is_space=lambda _, char: char == " ")


def strip_js_whitespace(t: Tokenizer) -> Tokenizer | None:
    return in_scanner(t, is_space=lambda is_space, char: is_space(char) != (char in "\x85\ufeff"))


def strip_flag_as_condition(t: Tokenizer) -> Tokenizer | None:
    def find(inherited: Callable[[str], Iterator[Match]], text: str) -> Iterator[Match]:
        return (m for m in inherited(text) if not m[2].rstrip or not text[m[1] : m[1] + 1].strip())

    return in_scanner(t, find=find)


def special_placeholder_collision(t: Tokenizer) -> Tokenizer | None:
    def cut(inherited: Callable[[str, bool], list[Segment]], text: str, special: bool) -> Any:
        segments = inherited(text, special)
        found = [s.token for s in segments if s.token and s.token.special]
        return [s._replace(token=found[-1]) if s.token and s.token.special else s for s in segments]

    return in_scanner(t, cut=cut)


def added_token_bad_regex_escape(t: Tokenizer) -> Tokenizer | None:
    return seeking(t, lambda token: token if token.content.isascii() else None)


def normalized_before_added(t: Tokenizer) -> Tokenizer | None:
    if not t.added or not t.normalizers or not t.model.byte_level:
        return None
    return override(t, segments=lambda inner, text, special: inner(t.normalize(text), special))
