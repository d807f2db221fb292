"""A model as the libraries read it that were not chosen as its authority."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from tokconform.core.model import CheckError
from tokconform.vocabularies.authority import AUTHORITIES, chosen_reading
from tokconform.vocabularies.download import ENCODINGS
from tokconform.vocabularies.vocabulary import Vocabulary
from tokref import VocabularyError
from tokref.formats import Source


def other_readings(vocabulary: Vocabulary) -> Iterator[tuple[str, Vocabulary]]:
    """Each other name that --authority takes, and a vocabulary with which to ask that library.

    These keep the first one's reference, since a second would cost seconds and much memory.
    """
    folder = None if vocabulary.name in ENCODINGS else vocabulary.folder()
    for name in AUTHORITIES if folder else ():
        if name == vocabulary.judge:
            continue
        with suppress(CheckError, VocabularyError):  # the model has no sound file for it
            if name == "tokenizers" and (path := vocabulary.sibling("tokenizer.json")):
                source = Source("tokenizer.json", (path,))
            else:
                source = chosen_reading(
                    name, vocabulary.name, folder, lambda: vocabulary.ids
                ).source
            # What transformers builds is cached, so tokenizers can run it without that import.
            other = replace(
                vocabulary,
                authority="sentencepiece" if name == "sentencepiece" else "tokenizers",
                chosen=None,
                source=source,
                followed=source,
                wrapped_as_folder_says=True,
            )
            yield name, other
