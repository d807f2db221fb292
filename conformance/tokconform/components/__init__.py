"""The component suite: tiny tokenizer.json files that each vary one thing, and a port's results."""

import os

NAME = "components"  # on the command line, in place of a vocabulary
SECTIONS = (
    "model", "normalizer", "pre_tokenizer", "added_tokens", "post_processor", "decoder",
    "truncation", "padding", "version",
)  # fmt: skip


def prefix_in(name: str) -> str | None:
    """The start of the names of the files that a command asks for. None for a real vocabulary.

    "components" is the whole suite, and "components/normalizer" a part of it. A file's whole name,
    such as "normalizer/NFC/plain", does not need the first word.
    """
    first, _, rest = name.partition("/")
    if first == NAME and (not rest or not os.path.exists(name)):
        return rest.rstrip("/")
    return name if first in SECTIONS and name.count("/") == 2 and not os.path.exists(name) else None
