"""What tokconform and the process that renders templates say to each other, a JSON line each."""

from datetime import date
from enum import StrEnum

from msgspec import Struct

from tokconform.chat.dialect import Dialect

DEFAULT, FOR_TOOLS = "default", "tool_use"  # the names of templates that transformers picks itself
# The limits on one rendering. A real template needs a few milliseconds and a few thousand bytes.
CPU_SECONDS = 2
MEMORY_BYTES = 2 << 30
LONGEST_TEXT = 1_000_000  # characters


class ChatFormat(Struct, frozen=True, tag=True):
    """All that a model says of how its conversations are written. It holds until the next."""

    templates: dict[str, str]  # by name
    special_tokens: dict[str, str]  # by variable, such as bos_token
    sanitizes: bool = False  # control tokens in content are text: see control_tokens.py
    control_tokens: tuple[str, ...] = ()
    plain_control_tokens: tuple[str, ...] | None = None  # those of them that are not special


class Request(Struct, frozen=True, tag=True):
    conversation: str  # as `conversation.spell` writes it
    day: date  # the clock stands still on this day
    dialect: Dialect | None  # None asks transformers itself


class Outcome(StrEnum):
    RENDERED = "rendered"
    REFUSED = "refused"  # the template raises an error for this conversation
    TIME_OF_DAY = "time-of-day"  # it prints something that changes within a day
    MALFORMED = "malformed"  # it is not a template
    PAST_LIMIT = "past-limit"


class Rendering(Struct, frozen=True):
    outcome: Outcome
    text: str  # for any outcome but RENDERED, what went wrong
