"""Numbers as `tokenizers` reads them from JSON, which is not always to the nearest double.

Its parser turns the digits into a double and then divides by a power of ten, so it rounds twice.
A quarter of T5's scores come out one step off, and that decides ties between Unigram tokens.

>>> read(Decimal("-2.0122928619384766"))
-2.012292861938477
>>> read(spell(-2.0122928619384766))
-2.0122928619384766
"""

import math
from decimal import Decimal

from tokref.errors import VocabularyError

MAX_DIGITS = 20  # of a 64-bit integer. The parser drops the digits that do not fit in one.
MAX_POWER = 308  # of ten, in a double


def read(written: Decimal) -> float:
    """The library's value for a number with these digits."""
    if not written.is_finite() or not written:
        return float(written)
    mantissa, _, power = f"{written:e}".partition("e")
    digits = mantissa.lstrip("-").replace(".", "")
    kept = digits[:MAX_DIGITS]
    if int(kept) >> 64:
        kept = kept[:-1]
    number, exponent = math.copysign(float(kept), written), int(power) + 1 - len(kept)
    while exponent < -MAX_POWER and number:
        number, exponent = number / float(f"1e{MAX_POWER}"), exponent + MAX_POWER
    scale = float(f"1e{abs(exponent)}")
    return number / scale if exponent < 0 else number * scale


def spell(number: float) -> Decimal:
    """A JSON number that `read` turns into exactly this one."""
    if read(shortest := Decimal(repr(number))) == number:
        return shortest
    exact = Decimal(number)
    for length in range(1, MAX_DIGITS + 1):
        exponent = exact.adjusted() + 1 - length
        nearest = float(exact.scaleb(-exponent))
        for digits in (nearest, math.nextafter(nearest, 0), math.nextafter(nearest, 2 * nearest)):
            if read(written := Decimal(round(digits)).scaleb(exponent)) == number:
                return written
    raise VocabularyError(f"tokenizer.json cannot hold the score {number!r} exactly.")
