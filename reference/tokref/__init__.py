"""The reference tokenizer: BPE, WordPiece and Unigram, written to be read as the specification.

Start at tokenizer.py. Only the names in `__all__` are public.
"""

import os
from pathlib import Path

from tokref import formats
from tokref.errors import Unsupported, VocabularyError
from tokref.fast import Tokenizer

__all__ = ["Tokenizer", "Unsupported", "VocabularyError", "load"]


def load(
    path: str | os.PathLike[str], *, pattern: str | None = None, unicode: str | None = None
) -> Tokenizer:
    """Read a vocabulary file, or a model's folder.

    `pattern` is for a file that holds none: a name such as "llama3", or a regex as tiktoken reads
    it. `unicode` takes classes and normal forms from another version than the authority's.
    """
    tokenizer = formats.read(formats.locate(Path(path)), pattern)
    return tokenizer.at_unicode(unicode) if unicode else tokenizer
