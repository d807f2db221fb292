"""Mistakes in leaving special tokens out of decoded text."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import dropwhile, groupby, takewhile

from tokconform.core.operations import parse_ids
from tokconform.faults import values
from tokconform.faults.edits import override, owner
from tokconform.faults.fault import Clue, Parameter
from tokconform.faults.values import Several
from tokref import Tokenizer


def _decoding(t: Tokenizer, decode: Callable[[Tokenizer, list[int]], str]) -> Tokenizer:
    return override(t, decode_plain=lambda inner, ids: decode(owner(inner), list(ids)))


def _skipping(t: Tokenizer, skips: Callable[[bool, int], bool]) -> Tokenizer:
    """`skips` takes whether an ID is skipped so far, and the ID."""
    return override(t, is_special=lambda is_special, n: skips(is_special(n), n))


def specials_not_skipped(t: Tokenizer) -> Tokenizer:
    return _skipping(t, lambda special, n: False)


def all_added_tokens_skipped(t: Tokenizer) -> Tokenizer | None:
    added = {token.id for token in t.added}
    return None if all(map(t.is_special, added)) else _skipping(t, lambda _, n: n in added)


def only_wrapper_skipped(t: Tokenizer) -> Tokenizer | None:
    wrapper = {*t.wrapper[0], *t.wrapper[1]}
    return _skipping(t, lambda _, n: n in wrapper) if wrapper else None


def specials_deleted_from_text(t: Tokenizer) -> Tokenizer:
    def decode(varied: Tokenizer, ids: list[int]) -> str:
        text = varied.decode_text(ids)
        for token in varied.added:
            text = text.replace(token.content, "") if varied.is_special(token.id) else text
        return text

    return _decoding(t, decode)


def decoding_stops_at_special(t: Tokenizer) -> Tokenizer:
    return _decoding(t, lambda v, ids: v.decode_text(takewhile(lambda n: not v.is_special(n), ids)))


def specials_skipped_at_ends(t: Tokenizer) -> Tokenizer:
    def decode(varied: Tokenizer, ids: list[int]) -> str:
        backwards = reversed(list(dropwhile(varied.is_special, ids)))
        return varied.decode_text(list(dropwhile(varied.is_special, backwards))[::-1])

    return _decoding(t, decode)


def _runs(t: Tokenizer, ids: Iterable[int]) -> Iterator[str]:
    return (t.decode_text(run) for special, run in groupby(ids, t.is_special) if not special)


def decoded_between_specials(t: Tokenizer) -> Tokenizer:
    return _decoding(t, lambda varied, ids: "".join(_runs(varied, ids)))


def specials_become_spaces(t: Tokenizer) -> Tokenizer:
    return _decoding(t, lambda varied, ids: " ".join(_runs(varied, ids)))


def plain_text_trimmed(t: Tokenizer) -> Tokenizer:
    return override(t, decode_plain=lambda inner, ids: inner(ids).strip())


def _spelled_on_one_side(clue: Clue, by_port: bool) -> Iterator[Several[int]]:
    """The IDs of added tokens that only the port's answer spells, or only the right one."""
    if clue.got.ok and clue.expected.ok:
        t, asked = clue.reference, set(parse_ids(clue.data))
        one, other = (clue.got, clue.expected) if by_port else (clue.expected, clue.got)
        spellings = {n: t.token_bytes(n) for n in asked & {token.id for token in t.added}}
        ids = [n for n, data in spellings.items() if one.data.count(data) > other.data.count(data)]
        if ids:
            yield Several(sorted(ids))


SPELLED_BY_PORT = Parameter(
    values.ids, guess=partial(_spelled_on_one_side, by_port=True), several=True
)
SKIPPED_BY_PORT = SPELLED_BY_PORT._replace(guess=partial(_spelled_on_one_side, by_port=False))


def special_not_skipped(t: Tokenizer, ids: Several[int]) -> Tokenizer:
    return _skipping(t, lambda special, n: special and n not in ids)


def ordinary_token_skipped(t: Tokenizer, ids: Several[int]) -> Tokenizer:
    return _skipping(t, lambda special, n: special or n in ids)
