"""Learn which characters a template engine takes for white space, one character at a time."""

from collections.abc import Iterator

from tokconform.chat.conversation import parse, traits
from tokconform.chat.dialect import NEAR_SPACES, PYTHON_SPACES
from tokconform.diagnose.theory import Theory
from tokconform.faults import FAULTS, Choice, dialect_of
from tokconform.faults.chat import spell_spaces


def nearby_trim_sets(theory: Theory, conversation: bytes) -> Iterator[Choice]:
    """The theory's white space, with one of the conversation's characters more or less."""
    spaces = set(dialect_of(theory).spaces)
    for char in sorted(traits(parse(conversation)) & set(PYTHON_SPACES + NEAR_SPACES)):
        if value := spell_spaces(spaces ^ {char}):
            yield Choice.of(FAULTS["chat-trim-set"], value)
