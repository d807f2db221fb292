"""The reference with faults switched on, as a target."""

from tokconform.faults.fault import Failure
from tokconform.targets.base import Functions, as_target
from tokref import Tokenizer, VocabularyError


def faulty_target(tokenizer: Tokenizer) -> Functions:
    """A fault fails a request only on purpose, so that a typo in one cannot pass for a mistake."""
    return as_target(tokenizer, Failure, VocabularyError, UnicodeError)
