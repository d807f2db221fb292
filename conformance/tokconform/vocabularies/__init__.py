"""From a name to a vocabulary: the hub, caches, hashes, and probe vocabularies."""

from tokconform.vocabularies.resolve import Spec, open_as_published, open_vocabulary
from tokconform.vocabularies.vocabulary import PLACEHOLDERS, Vocabulary

__all__ = ["PLACEHOLDERS", "Spec", "Vocabulary", "open_as_published", "open_vocabulary"]
