"""The safe policy: a control token that is spelled in content is encoded as ordinary text.

The control tokens are those of transformers: the special tokens, and the added tokens that
`chat_control_tokens` lists or, without that setting, that the template writes. In messages, tools,
documents and keywords they must be encoded as text.

Safe engines cut that text differently. transformers encodes the spelling on its own, and
mistral-common together with the text around it. So where the text between two of the template's
control tokens holds such a spelling, any ordinary tokens that decode to the same text pass. All
other IDs must be exact. A conversation is `undefined` if the template acts on a control token in
content, as when it cuts a message at `</think>`.
"""

# As in transformers' `sanitize_control_tokens`, each one is put between two marks before the
# template runs, and so can be told from those that the template writes itself.

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from tokconform.chat.messages import ChatFormat
from tokconform.core.operations import Op
from tokref.added import AddedToken
from tokref.normalize import SPACE_MARK

Encode = Callable[[Op, str], list[int]]  # with ENCODE or ENCODE_SPECIAL

OPEN, CLOSE = "\U0010fffb", "\U0010fffc"  # for private use, so no real text has them
MARKED = re.compile(f"{OPEN}([^{OPEN}{CLOSE}]*){CLOSE}|[{OPEN}{CLOSE}]")


def with_control_tokens(chat: ChatFormat, added: Sequence[AddedToken]) -> ChatFormat:
    """They are the special tokens, and the added tokens that the model lists or else writes."""
    from tokconform.chat import syntax

    others = [token.content for token in added if not token.special]
    if chat.plain_control_tokens is not None:
        plain = [token for token in others if token in chat.plain_control_tokens]
    else:
        written = ""
        for template in chat.templates.values() if others else ():
            with suppress(syntax.NotJinja):  # rendering it will say so
                written += "\0".join(["", *syntax.literals(syntax.parse(template))])
        plain = [token for token in others if token in written and not token.isspace()]
    control = [token.content for token in added if token.special] + plain
    return replace(chat, control_tokens=tuple(control), plain_control_tokens=tuple(plain))


@cache
def _any_of(tokens: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(tokens, key=len, reverse=True))) or "(?!)")


def marked(value: Any, chat: ChatFormat) -> Any:
    """A conversation, with marks around each control token in its strings."""
    pattern = _any_of(chat.control_tokens)

    def mark(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: mark(inner) for key, inner in item.items()}
        if isinstance(item, list):
            return list(map(mark, item))
        return pattern.sub(rf"{OPEN}\g<0>{CLOSE}", item) if isinstance(item, str) else item

    return mark(value)


def unmarked(prompt: str) -> str:
    return MARKED.sub(r"\1", prompt)


def encode_apart(prompt: str, chat: ChatFormat, encode: Encode) -> list[int]:
    """Encode each marked token on its own, as transformers does."""
    first, *rest = MARKED.split(prompt)
    ids = encode(Op.ENCODE_SPECIAL, first) if first else []
    for place, text in enumerate(rest):
        if text and place % 2:
            ids = ids + _continuing(Op.ENCODE_SPECIAL, text, encode)
        elif text:
            ids = ids + [n for t in _broken(text, chat) for n in _continuing(Op.ENCODE, t, encode)]
    return ids


def encode_joined(prompt: str, chat: ChatFormat, encode: Encode) -> list[int]:
    """Encode each marked token together with the text around it, as mistral-common does."""
    stretches = [""]  # the text between the template's own control tokens, and those, by turns
    pieces = re.compile(f"{MARKED.pattern}|(?P<own>{_any_of(chat.control_tokens).pattern})|.", re.S)
    for piece in pieces.finditer(prompt):
        if piece["own"]:
            stretches += [piece[0], ""]
        else:
            stretches[-1] += piece[0]
    ids: list[int] = []
    for has_marks, group in groupby(stretches, lambda text: bool(MARKED.search(text))):
        text = unmarked("".join(group))
        if has_marks:
            ids += [n for part in _broken(text, chat) for n in encode(Op.ENCODE, part)]
        elif text:
            ids += encode(Op.ENCODE_SPECIAL, text)
    return ids


def _broken(text: str, chat: ChatFormat) -> Iterator[str]:
    """`encode` would recognise a control token that is not special, so cut the text inside it."""
    start = 0
    for token in _any_of(chat.plain_control_tokens or ()).finditer(text):
        yield text[start : token.start() + 1]
        start = token.start() + 1
    yield text[start:]


def _continuing(op: Op, text: str, encode: Encode) -> list[int]:
    """Encode it after a line break, so that it does not get the space that starts a text."""
    line_break, ids = encode(Op.ENCODE_SPECIAL, "\n"), encode(op, "\n" + text)
    return ids[len(line_break) :] if ids[: len(line_break)] == line_break else encode(op, text)


def equally_safe(
    right: list[int], got: list[int], control_ids: Mapping[int, str], tokens: Mapping[int, bytes]
) -> bool:
    """Whether the IDs differ only in how they cut text that holds a control token's spelling.

    Safe engines do not agree on that. They must agree on the control tokens and on all other text.
    """

    def runs(ids: list[int]) -> list[list[int]]:
        return [list(run) for _, run in groupby(ids, control_ids.__contains__)]

    def text(run: list[int]) -> bytes:
        return b"".join(map(tokens.__getitem__, run)).removeprefix(SPACE_MARK.encode())

    def alike(one: list[int], other: list[int]) -> bool:
        ordinary = all(n in tokens and n not in control_ids for n in one + other)
        spelled = ordinary and any(token.encode() in text(one) for token in control_ids.values())
        return one == other or (spelled and text(one) == text(other))

    ours, theirs = runs(right), runs(got)
    return len(ours) == len(theirs) and all(map(alike, ours, theirs))
