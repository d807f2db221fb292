"""The real libraries as targets. Each module says when its library `applies`, and can `load` it."""

import os
import warnings
from collections.abc import Iterable
from functools import lru_cache

from tokconform.core.model import CheckError
from tokconform.targets.libraries import sentencepiece, tiktoken, tokenizers, transformers
from tokconform.targets.libraries.base import LibraryTarget, quiet
from tokconform.vocabularies import Vocabulary

LIBRARIES = {
    "tiktoken": tiktoken,
    "tokenizers": tokenizers,
    "transformers": transformers,
    "sentencepiece": sentencepiece,
}


def applicable(vocabulary: Vocabulary) -> list[str]:
    """The libraries that can read this vocabulary, or a file that came with it."""
    return [name for name, library in LIBRARIES.items() if library.applies(vocabulary)]


def check_names(names: Iterable[str]) -> None:
    for name in names:
        if name not in LIBRARIES:
            raise CheckError(f"There is no library {name!r}. Use {', '.join(LIBRARIES)}.")


@lru_cache(maxsize=4)
def open_library(name: str, vocabulary: Vocabulary) -> LibraryTarget:
    # Forked workers are the parallelism here, and a backtrace is no use in a report.
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("RUST_BACKTRACE", "0")
    try:
        with quiet(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            target: LibraryTarget = LIBRARIES[name].load(vocabulary)
            return target
    except (CheckError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a Rust panic is not an Exception
        reason = " ".join(str(error).split())[:300]
        raise CheckError(f"{name} cannot load {vocabulary.name}: {reason}") from None
