"""What loading, converting or running a vocabulary can raise."""


class VocabularyError(ValueError):
    """A vocabulary cannot be read, written or used. The message says why, and what to do."""


class Unsupported(VocabularyError):
    """The vocabulary may be sound, but the reference cannot follow some part of it exactly."""


class TooSlow(VocabularyError):
    """A pattern ran past its time limit. It would on other texts too, so this ends a check."""
