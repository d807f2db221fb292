"""How a baseline writes down cases that have no cause: one by one, or a unit's in one line."""

import re
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from tokconform.core.model import CheckError, case_id
from tokconform.core.operations import Op
from tokconform.run.keys import plain_key
from tokconform.run.unit import Failure
from tokconform.system.storage import digest

MOST_BITMAP_BYTES = 1 << 17  # no unit has a million cases
_LINE = re.compile(r"(.+) \d+ ([0-9a-f]{16})(?:/(\w+)/([\w=-]+))?", re.DOTALL)


def pin(failure: Failure) -> str:
    """The case, and how it fails. A port's own words may vary, so they are left out."""
    answer = failure.got.payload if failure.got.ok else b""
    return f"{case_id(failure.op, failure.case.data)}:{digest(failure.verdict.value, answer)[:8]}"


def case_of(pin: str) -> str:
    return pin.partition(":")[0]


def digest_of(failures: Iterable[Failure]) -> str:
    return digest(sorted(map(pin, failures)))


class Batch(NamedTuple):
    """It is written "UNIT COUNT DIGEST/OPERATION/PLACES", with the places as a packed bitmap.

    Format 1 has only "UNIT COUNT DIGEST", which stands for all of a unit's failures that no cause
    and no pin excuses.
    """

    unit: str
    digest: str  # of its cases' pins
    op: Op | None
    places: frozenset[int]

    @staticmethod
    def spell(unit: str, failures: Sequence[Failure]) -> str:
        """The failures are of one operation."""
        bits = sum(1 << failure.place for failure in failures)
        packed = zlib.compress(bits.to_bytes(bits.bit_length() // 8 + 1, "little"), wbits=-15)
        places = urlsafe_b64encode(packed).decode()
        return f"{unit} {len(failures)} {digest_of(failures)}/{failures[0].op}/{places}"

    @classmethod
    def parse(cls, line: str) -> "Batch":
        found = _LINE.fullmatch(line)
        try:
            if not found:
                raise ValueError(line)
            op = Op(found[3]) if found[3] else None
            return cls(plain_key(found[1]), found[2], op, _places(found[4] or ""))
        except (ValueError, zlib.error):
            raise CheckError(
                f"the item {line[:60]!r} is damaged. Delete it, and run --update-baseline."
            ) from None

    def holds(self, failure: Failure) -> bool:
        return failure.op is self.op and failure.place in self.places


@lru_cache(maxsize=512)
def _places(packed: str) -> frozenset[int]:
    bitmap = zlib.decompressobj(-15).decompress(urlsafe_b64decode(packed), MOST_BITMAP_BYTES)
    bits = reversed(f"{int.from_bytes(bitmap, 'little'):b}")
    return frozenset(place for place, bit in enumerate(bits) if bit == "1")
