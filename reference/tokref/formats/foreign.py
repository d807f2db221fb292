"""Tokenizers that are not supported, recognised only so that a refusal can say what they are."""

import re
from contextlib import suppress
from pathlib import Path

from tokref.errors import VocabularyError
from tokref.formats.files import Sample, read_python_json

RWKV = "RWKV's World tokenizer, which takes the longest match from a list of byte strings"
MARIAN = "Marian's tokenizer, with a SentencePiece model for each language and IDs of its own"
# By how the name of transformers' class begins, in lower case.
CLASSES = {
    "rwkv": RWKV,
    "marian": MARIAN,
    "byt5": "ByT5's tokenizer, which has no vocabulary: a byte's ID is its value plus 3",
    "perceiver": "Perceiver's tokenizer, which has no vocabulary and numbers bytes",
    "canine": "CANINE's tokenizer, which has no vocabulary and numbers code points",
    "wav2vec2": "wav2vec2's tokenizer, which numbers single characters",
}
# Each line is a Python literal, perhaps between its ID and its length.
RWKV_LINES = re.compile(r"""(?:(?:\d+ b?|b)(['"]).+\1(?: \d+)?\r?\n){3}""")


def refuse_file(sample: Sample) -> None:
    if RWKV_LINES.match(sample.text):
        raise _refusal("it", RWKV)


def refuse_folder(folder: Path, name: str) -> None:
    """Call this only for a folder in which no vocabulary was found. `name` is for the message."""
    named = ""
    for file in ("tokenizer_config.json", "config.json"):
        with suppress(OSError, VocabularyError):
            named = named or str(read_python_json(folder / file).get("tokenizer_class") or "")
    kinds = [kind for start, kind in CLASSES.items() if named.lower().startswith(start)]
    kinds += [MARIAN for _ in folder.glob("source.spm")]
    kinds += [RWKV for _ in folder.glob("rwkv_vocab*.txt")]
    if kinds:
        raise _refusal(name, kinds[0])


def _refusal(name: str, kind: str) -> VocabularyError:
    return VocabularyError(f"{name} holds {kind}. That kind of tokenizer is not supported.")
