"""Neighbours that a token joins to a character.

Where no probe tells two classes apart, as letters from numbers in GPT-2, a wrong class moves only
the boundaries at the character's own edges. That shows only beside such a neighbour.
"""

from collections import defaultdict
from functools import cache

from tokref import Tokenizer, VocabularyError, unicode

MOST_TRIED = 6


@cache
def _words() -> unicode.CharSet:
    return unicode.category("L", unicode.REGEX_ENGINES) | unicode.category(
        "N", unicode.REGEX_ENGINES
    )


@cache
def _by_fragment() -> dict[bytes, str]:
    """For each start or end of a letter's or a number's UTF-8, one character that has it."""
    found: dict[bytes, str] = {}
    for start, stop in _words().spans():
        for point in {*range(start, min(stop, start + 64)), *range(start, stop, 64)}:
            data = chr(point).encode()
            for cut in range(1, len(data)):
                found.setdefault(data[:cut], chr(point))
                found.setdefault(data[cut:], chr(point))
    return found


def _whole(fragment: bytes) -> str | None:
    try:
        char = fragment.decode()
    except UnicodeDecodeError:
        return _by_fragment().get(fragment)
    return char if char in _words() else None


class Bridges:
    def __init__(self, reference: Tokenizer) -> None:
        self.reference = reference
        # By the bytes that a token holds of one character: texts with @ in that character's place.
        self.frames: dict[bytes, dict[str, None]] = defaultdict(dict)
        for token_id in sorted(reference.model.vocab.values()):
            token = reference.token_bytes(token_id)
            starts = [n for n, byte in enumerate(token) if n and not 0x80 <= byte < 0xC0]
            if len(starts) == 1 and not token.isascii():
                left, right = token[: starts[0]], token[starts[0] :]
                if after := _whole(right):
                    self.frames[left]["@" + after] = None
                if before := _whole(left):
                    self.frames[right][before + "@"] = None

    def around(self, char: str) -> str:
        """The character beside a neighbour that merges with it, or "" if it has none."""
        data = char.encode()
        if char.isascii() or char not in _words():
            return ""
        parts = {part for cut in range(len(data)) for part in (data[cut:], data[: cut + 1])}
        frames = sorted(frame for part in parts for frame in self.frames.get(part, ()))
        # ASCII neighbours first: those of its own script may share its mistake.
        for frame in sorted(frames, key=lambda frame: not frame.isascii())[:MOST_TRIED]:
            text = frame.replace("@", char)
            try:
                if self.reference.merge([text]) != self.reference.merge(text):
                    return f"\n{text}."
            except VocabularyError:
                break
        return ""
