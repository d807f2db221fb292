"""Other ways to turn ill-formed UTF-8 into text."""

import re
from collections.abc import Callable
from functools import partial
from itertools import product

from tokconform.core.model import Stage, well_formed
from tokconform.faults.edits import as_text
from tokconform.faults.variants import Variant, space_of_variants
from tokref import Tokenizer

REPLACEMENT = "\ufffd"
_TAIL = rb"[\x80-\xbf]"  # a continuation byte, for which T stands in the regexes here
_GOOD = (
    rb"(?:[\x00-\x7f]|[\xc2-\xdf]T|\xe0[\xa0-\xbf]T|\xed[\x80-\x9f]T|[\xe1-\xec\xee\xef]TT"
    rb"|\xf0[\x90-\xbf]TT|[\xf1-\xf3]TTT|\xf4[\x80-\x8f]TT)"
).replace(b"T", _TAIL)
_START = (
    rb"\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef]T"
    rb"|(?:\xf0[\x90-\xbf]|[\xf1-\xf3]T|\xf4[\x80-\x8f])T?"
)
_ANNOUNCED = rb"[\xc0-\xdf]T?|[\xe0-\xef]T{0,2}|[\xf0-\xf7]T{0,3}"

# Where no well-formed character begins, each rule's regex says which bytes make up one error. If it
# does not match there, a single byte does.
FLAWS = {
    "standard": ("each ill-formed sequence", _START),
    "byte": ("each ill-formed byte", b"."),
    "run": ("each run of ill-formed bytes", rb"(?:(?!%b).)+" % _GOOD),
    "jdk": ("each ill-formed sequence, or whole encoded surrogate,", rb"\xedT{1,2}|" + _START),
    "announced": ("a lead byte with its continuation bytes, valid or not,", _ANNOUNCED),
    "strict-lead": (
        "a valid lead byte with its continuation bytes, in range or not,",
        rb"[\xc2-\xdf]T?|[\xe0-\xef]T{0,2}|[\xf0-\xf4]T{0,3}",
    ),
    "tails": ("an ill-formed byte with all the continuation bytes after it", b".T*"),
    "length": (
        "a bad lead byte with as many bytes as it announces, whatever they are,",
        rb"[\xc0-\xdf].?|[\xe0-\xef].{0,2}|[\xf0-\xf7].{0,3}",
    ),
    "rest": ("everything from the first ill-formed byte on", b".+"),
}
STAND_INS: dict[str, tuple[str, Callable[[bytes], str]]] = {
    "FFFD": ("becomes one U+FFFD", lambda _: REPLACEMENT),
    "lost": ("is lost", lambda _: ""),
    "question-mark": ("becomes ?", lambda _: "?"),
    "space": ("becomes a space", lambda _: " "),
    "latin-1": ("is read as Latin-1", lambda data: data.decode("latin-1")),
    "escaped": (r"is written as \xNN", lambda data: "".join(f"\\x{b:02x}" for b in data)),
    "byte-token": ("is written as <0xNN>", lambda data: "".join(f"<0x{b:02X}>" for b in data)),
    "kept": ("is passed on as it is", lambda data: data.decode(errors="surrogateescape")),
}
WHOLE: dict[str, tuple[str, Callable[[bytes], str]]] = {
    name: STAND_INS[name] for name in ("latin-1", "lost", "FFFD")
}


def _replacing(flaw: bytes, stand_in: Callable[[bytes], str], t: Tokenizer) -> Tokenizer:
    parts = re.compile(b"(%b+)|(%b|.)" % (_GOOD, flaw.replace(b"T", _TAIL)), re.DOTALL)
    return as_text(
        t, lambda data: "".join(good.decode() or stand_in(bad) for good, bad in parts.findall(data))
    )


def _falling_back(stand_in: Callable[[bytes], str], t: Tokenizer) -> Tokenizer:
    return as_text(t, lambda data: data.decode() if well_formed(data) else stand_in(data))


ill_formed = space_of_variants(
    "ill-formed",
    Stage.DECODE,
    "ill-formed bytes are decoded by another rule",
    "Give one U+FFFD for the longest start of a well-formed character, or else for one byte.",
    {
        f"{flaw}:{name}": Variant(f"{subject} {phrase}", partial(_replacing, rule, stand_in))
        for (flaw, (subject, rule)), (name, (phrase, stand_in)) in product(
            FLAWS.items(), STAND_INS.items()
        )
        if (flaw, name) != ("standard", "FFFD")
    }
    | {
        f"whole:{name}": Variant(
            f"all of a text with an ill-formed byte {phrase}", partial(_falling_back, stand_in)
        )
        for name, (phrase, stand_in) in WHOLE.items()
    },
)
