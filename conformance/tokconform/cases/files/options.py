"""What a user can choose about reading a corpus, and the limits that they cannot."""

from dataclasses import dataclass

from tokconform.model import CheckError

MAX_RECORD_BYTES = 64 << 20
MAX_DEPTH = 200


@dataclass(frozen=True)
class ReadOptions:
    column: str | None = None  # a name, a dotted path, or a number counted from 1
    whole: bool = False  # a plain text file is one case, not one a line
    format: str | None = None  # overrides recognition
    vocabulary: str | None = None  # vectors of other encodings are skipped and counted


def too_large(place: str, remedy: str = "Split it, or leave it out.") -> CheckError:
    return CheckError(
        f"{place}: this record is over the limit of {MAX_RECORD_BYTES >> 20} MiB. {remedy}"
    )


def too_deep(place: str) -> CheckError:
    return CheckError(
        f"{place}: this record is nested deeper than the limit of {MAX_DEPTH} levels. "
        "Flatten it, or leave it out."
    )


def shown(text: str) -> str:
    """A user's text, short and harmless enough for a message."""
    return repr(text[:60]) + ("..." if len(text) > 60 else "")
