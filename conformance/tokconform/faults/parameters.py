"""The values that entries of the catalogue take, and how each is read off a short failing case."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from tokconform.core.offset_units import OffsetUnit
from tokconform.core.operations import Op, parse_ids
from tokconform.faults import values
from tokconform.faults.edits import unwrapped
from tokconform.faults.fault import Clue, Parameter
from tokconform.faults.values import NamedToken, Renumbering, Several, Value
from tokref import unicode

# A smaller limit is never proposed: it would only be a way to fit some other bug.
LEAST_LIMIT = 7


def _limits(sizes: Iterable[int]) -> list[int]:
    return [size for size in sizes if size >= LEAST_LIMIT]


def _got_ids(clue: Clue) -> list[int]:
    return clue.got.ids if clue.got.ok and clue.op.gives_ids else []


def _lengths(clue: Clue, ids: Iterable[int]) -> list[int]:
    known = clue.reference.spellings
    return [len(clue.reference.token_bytes(n)) for n in ids if n in known]


def input_size(clue: Clue) -> list[int]:
    """A shortest failing input is one past the limit."""
    return _limits([clue.op.takes.size(clue.data) - 1])


def start_of_second_path(clue: Clue) -> list[int]:
    """Where a second code path begins. Its bug need not show at once, so look a little lower."""
    return _limits(size - less for size in input_size(clue) for less in range(4))


def char_count(clue: Clue) -> list[int]:
    return _limits([len(clue.data.decode(errors="replace")) - 1])


def token_count(clue: Clue) -> list[int]:
    if not (clue.op.gives_ids and clue.expected.ok):
        return []
    count = len(clue.got.ids) if clue.got.ok else len(clue.expected.ids) - 1
    wrappers = sum(map(len, clue.reference.wrapper)) * (clue.op is Op.ENCODE_WRAPPED)
    return _limits([count - wrappers, count])


def token_size(clue: Clue) -> list[int]:
    if not clue.expected.ok:
        return []
    longest = max(
        _lengths(clue, clue.expected.ids if clue.op.gives_ids else parse_ids(clue.data)), default=0
    )
    # No token may have the very length of the limit, so try round numbers below it too.
    rounded = [size for power in range(4, 11) for size in (2**power - 1, 2**power)]
    return _limits([longest - 1, *[size for size in rounded if size < longest][-2:]])


def decoded_size(clue: Clue) -> list[int]:
    return _limits([len(clue.got.data)]) if clue.got.ok and not clue.op.gives_ids else []


def cut_place(clue: Clue) -> list[int]:
    """Where the port's tokens end and the right ones do not, or where the input ends."""
    if not (clue.op.gives_ids and clue.expected.ok):
        return []
    right = set(accumulate(_lengths(clue, clue.expected.ids)))
    extra = [end for end in accumulate(_lengths(clue, _got_ids(clue))) if end not in right]
    return _limits([*extra[:3], *range(len(clue.data) - 1, len(clue.data) - 5, -1)])


def cut_place_in_characters(clue: Clue) -> list[int]:
    return _limits(len(clue.data[:end].decode(errors="ignore")) for end in cut_place(clue))


def endings(clue: Clue) -> list[str]:
    """What follows each apostrophe."""
    found = re.findall(r"'([A-Za-z]{1,2})", clue.data[:100].decode(errors="ignore"))
    return [ending[:size] for ending in found for size in (1, 2)]


def first_id(clue: Clue) -> list[int]:
    return _got_ids(clue)[:1]


def last_id(clue: Clue) -> list[int]:
    return _got_ids(clue)[-1:]


def unexpected_ids(clue: Clue) -> list[int]:
    right = clue.expected.ids if clue.expected.ok and clue.op.gives_ids else []
    return [n for n in _got_ids(clue) if n not in right][:1]


def added_ids(clue: Clue) -> list[int]:
    if not (clue.op.gives_ids and clue.expected.ok):
        return []
    added = {token.id for token in clue.reference.added}
    return [n for n in clue.expected.ids if n in added][:3]


def swapped_ids(clue: Clue) -> Iterator[Renumbering]:
    added = added_ids(clue)
    for right, wrong in zip(clue.expected.ids if added else (), _got_ids(clue), strict=False):
        if right != wrong and right in added:
            yield Renumbering(right, right, wrong)
            # One token too many or too few in a table moves all that follow it.
            if (last := max(token.id for token in clue.reference.added)) > right:
                yield Renumbering(right, last, wrong)


def invented_tokens(clue: Clue) -> list[NamedToken]:
    ids = unwrapped(clue.reference, clue.op, _got_ids(clue))
    looks_special = re.fullmatch(rb"[<\[][\w|/]+[>\]]", clue.data)
    known = any(token.content.encode() == clue.data for token in clue.reference.added)
    return [NamedToken(clue.text, ids[0])] if looks_special and len(ids) == 1 and not known else []


def round_numbers(size: int) -> list[int]:
    """The sizes that people give to buffers, between half of `size` and `size`."""
    powers = (2**power - less for power in range(3, 24) for less in (0, 1))
    decimals = (digit * 10**power for power in range(1, 7) for digit in (1, 2, 4, 5))
    return sorted((n for n in (*powers, *decimals) if size // 2 <= n < size), reverse=True)[:3]


PLACE_OF_CUT = Parameter(values.size, guess=cut_place, sized=True)
CHARACTER_OF_CUT = Parameter(values.size, guess=cut_place_in_characters, sized=True)
INPUT_SIZE = Parameter(values.size, guess=input_size, sized=True)
INPUT_CHARACTERS = Parameter(values.size, guess=char_count, sized=True)
START_OF_SECOND_PATH = Parameter(values.size, guess=start_of_second_path, sized=True)
ID_COUNT = Parameter(values.size, guess=token_count, sized=True)
DECODED_SIZE = Parameter(values.size, guess=decoded_size, sized=True)
INTEGER_RANGE = Parameter(values.size, ("256", "65536"), sized=True)
LONGEST_TOKEN = Parameter(int, guess=token_size)
FIRST_ID = Parameter(int, guess=first_id)
LAST_ID = Parameter(int, guess=last_id)
UNEXPECTED_ID = Parameter(int, guess=unexpected_ids)
ADDED_IDS = Parameter(values.ids, guess=added_ids, several=True)
RENUMBERINGS = Parameter(Several.of(Renumbering.read), guess=swapped_ids, several=True)
INVENTED_TOKENS = Parameter(Several.of(NamedToken.read), guess=invented_tokens, several=True)
AFTER_APOSTROPHE = Parameter(Several.of(str), guess=endings, several=True)
UNICODE_VERSION = Parameter(unicode.check_version, unicode.VERSIONS)
OFFSET_UNIT = Parameter(OffsetUnit, tuple(OffsetUnit))


@dataclass(frozen=True)
class Estimate(Value):
    """How a port sizes a buffer from its input."""

    ratio: int  # bytes for each ID
    spare: int

    def __post_init__(self) -> None:
        if self.ratio < 1 or self.spare < 0:
            raise ValueError("a buffer must grow with its input")


def _estimates(ratios: tuple[int, ...], spares: tuple[int, ...]) -> Parameter:
    likely = (str(Estimate(ratio, spare)) for ratio in ratios for spare in spares)
    return Parameter(Estimate.read, tuple(likely))


ESTIMATE_OF_IDS = _estimates((2, 3, 4), (8, 10, 16, 32, 64))
ESTIMATE_OF_TEXT = _estimates((4, 8, 16), (64, 128, 256))
