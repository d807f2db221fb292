"""Make a failing conversation as small as it can be, by turn and then by character."""

from collections.abc import Callable

from tokconform.chat.conversation import parse, simpler, spell


def shrink_conversation(data: bytes, fails: Callable[[bytes], bool]) -> bytes:
    """`fails` is asked once for each conversation, and holds for the one returned."""
    tried = {data}
    while True:
        for candidate in map(spell, simpler(parse(data))):
            if candidate not in tried:
                tried.add(candidate)
                if fails(candidate):
                    data = candidate
                    break
        else:
            return data
