"""What a user can choose about reading a corpus, and the limits that they cannot."""

from dataclasses import dataclass

from tokconform.core.model import CheckError

MAX_RECORD_BYTES = 64 << 20


@dataclass(frozen=True)
class ReadOptions:
    column: str | None = None  # a name, a dotted path, or a number counted from 1
    whole: bool = False  # a plain text file is one case, not one a line
    format: str | None = None  # overrides recognition
    vocabulary: str | None = None  # vectors of other encodings are skipped and counted
    conversations: bool = False  # a file with `messages` is read as conversations too


def too_large(place: str, remedy: str = "Split it, or leave it out.") -> CheckError:
    return CheckError(
        f"{place}: this record is over the limit of {MAX_RECORD_BYTES >> 20} MiB. {remedy}"
    )


def ill_formed(place: str, error: UnicodeDecodeError) -> CheckError:
    return CheckError(
        f"{place}: byte 0x{error.object[error.start]:02x} is not valid {error.encoding.upper()} "
        "here. Save the file as UTF-8 (from Windows-1252: iconv -f cp1252 -t utf-8), or leave it "
        'out if it is not text. To test ill-formed bytes, give them as "hex" in a case file.'
    )


def shown(text: str) -> str:
    """Make a user's text short and harmless enough for a message."""
    return repr(text[:60]) + ("..." if len(text) > 60 else "")
