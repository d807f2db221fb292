"""Line up expected and actual tokens by the bytes that they stand for."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from tokconform.core.model import Answer
from tokconform.core.operations import SPANS, TYPED_IDS, Op, parse_ids
from tokconform.report.model import Span, Token

CONTEXT = 6  # tokens shown on each side of the first difference
MOST = 40  # tokens shown of a difference


class Difference(NamedTuple):
    offset: int  # in bytes, within what the expected tokens spell
    place: int  # in the expected tokens
    expected: list[int]
    got: list[int]


def spelled(ids: list[int], tokens: Mapping[int, bytes]) -> bytes:
    return b"".join([tokens.get(n, b"") for n in ids])


def differences(
    expected: list[int], got: list[int], tokens: Mapping[int, bytes]
) -> Iterator[Difference]:
    """Each stretch ends where both sides have a boundary after the same text again."""
    i = j = offset = 0
    while i < len(expected) or j < len(got):
        if i < len(expected) and j < len(got) and expected[i] == got[j]:
            offset += len(tokens.get(expected[i], b""))
            i, j = i + 1, j + 1
            continue
        stop_i, stop_j = i, j
        right = wrong = b""
        while not right or right != wrong:
            if len(right) <= len(wrong) and stop_i < len(expected):
                right += tokens.get(expected[stop_i], b"")
                stop_i += 1
            elif stop_j < len(got):
                wrong += tokens.get(got[stop_j], b"\xff?")
                stop_j += 1
            else:
                break
            if not (right.startswith(wrong) or wrong.startswith(right)):
                break
        if not right or right != wrong:  # the text itself differs: all up to the common end
            stop_i, stop_j = len(expected), len(got)
            while stop_i > i and stop_j > j and expected[stop_i - 1] == got[stop_j - 1]:
                stop_i, stop_j = stop_i - 1, stop_j - 1
            yield Difference(offset, i, expected[i:stop_i], got[j:stop_j])
            return
        yield Difference(offset, i, expected[i:stop_i], got[j:stop_j])
        i, j, offset = stop_i, stop_j, offset + len(right)


def first_offset(op: Op, expected: Answer, got: Answer, tokens: Mapping[int, bytes]) -> int | None:
    if not (expected.ok and got.ok) or expected == got:
        return None
    if op.gives_ids:
        agreed = expected.payload + b" "
        end = agreed.rfind(b" ", 0, common_start(agreed, got.payload + b" "))
        return len(spelled(parse_ids(agreed[: max(end, 0)]), tokens))
    return None if op.gives.columns else common_start(expected.data, got.data)


def common_start(one: bytes, other: bytes) -> int:
    size = min(len(one), len(other))
    differing = int.from_bytes(one[:size]) ^ int.from_bytes(other[:size])
    return size - (differing.bit_length() + 7) // 8


def token_alignment(
    op: Op, expected: Answer, got: Answer, tokens: Mapping[int, bytes]
) -> list[Span]:
    """The tokens around the first difference, if both answers are made of tokens."""
    if not (op.gives.columns and expected.ok and got.ok):
        return []
    if op.gives_ids:
        return alignment(expected.ids, got.ids, tokens)
    return row_alignment(op, expected, got, tokens)


def row_alignment(op: Op, expected: Answer, got: Answer, tokens: Mapping[int, bytes]) -> list[Span]:
    """As `alignment`, where each ID has a span, a type or a mask. Those pair up by their place."""

    second = "type" if op.gives is TYPED_IDS else "mask"

    def shown(answer: Answer) -> list[Token]:
        rows = (SPANS if op.gives is SPANS else TYPED_IDS).rows(answer.payload)
        made = (Token(row[0], tokens[row[0]].hex() if row[0] in tokens else None) for row in rows)
        more = ({"span": row[1:]} if op.gives is SPANS else {second: row[1]} for row in rows)
        return [replace(token, **fields) for token, fields in zip(made, more, strict=True)]

    right, wrong = shown(expected), shown(got)
    pairs = list(zip_longest(right, wrong))
    first = next((at for at, (one, other) in enumerate(pairs) if one != other), 0)
    start = max(first - CONTEXT, 0)
    offset = len(spelled([token.id for token in right[:start]], tokens))
    spans = []
    for one, other in pairs[start : first + CONTEXT + 1]:
        spans.append(Span(offset, [one] if one else [], [other] if other else []))
        offset += len(tokens.get(one.id, b"")) if one else 0
    return spans


def alignment(expected: list[int], got: list[int], tokens: Mapping[int, bytes]) -> list[Span]:
    """The first difference, among the tokens around it."""

    def shown(ids: list[int]) -> list[Token]:
        return [Token(n, tokens[n].hex() if n in tokens else None) for n in ids[:MOST]]

    def agreeing(start: int, stop: int) -> Iterator[Span]:
        offset = len(spelled(expected[:start], tokens))
        for n in expected[start:stop]:
            yield Span(offset, shown([n]), shown([n]))
            offset += len(tokens.get(n, b""))

    spans: list[Span] = []
    done = end = 0
    for found in differences(expected, got, tokens):
        if not spans:
            done, end = max(0, found.place - CONTEXT), found.place + len(found.expected) + CONTEXT
        elif found.place > end:
            break
        spans += agreeing(done, found.place)
        spans.append(Span(found.offset, shown(found.expected), shown(found.got)))
        done = found.place + len(found.expected)
    return [*spans, *agreeing(done, end)]
