"""Where right answers come from."""

from tokconform.expected.library import LibrarySource
from tokconform.expected.reference import ReferenceSource, UnicodeVersionSource
from tokconform.expected.source import Source
from tokconform.expected.tokenizers_1 import Tokenizers1Source
from tokconform.vocabularies import Vocabulary

__all__ = ["Source", "source_for"]


def source_for(vocabulary: Vocabulary, judging_a_library: bool = False) -> Source:
    """A port is judged by the authority itself, and a library is compared with the reference.

    So a slip in the reference can neither pass a wrong port nor blame a right one.
    """
    if vocabulary.unicode:
        return UnicodeVersionSource(vocabulary)
    if judging_a_library and vocabulary.reference:
        return ReferenceSource(vocabulary)
    return Tokenizers1Source(vocabulary) if vocabulary.before_1 else LibrarySource(vocabulary)
