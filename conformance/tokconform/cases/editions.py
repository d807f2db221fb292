"""The editions of the built-in cases.

A baseline records the edition that it was made with, and a check against it runs only that
edition, so that upgrading tokconform changes no verdict. Whatever asks a port something new gets
the number of the next release's edition:

- a `Recipe`, a `Corpus` or an `Op`, in its `edition` field;
- a probe, in the table below.

Editions 1 and 2 are those of the releases that wrote baselines of formats 1 and 2.
"""

from tokconform.vocabularies import Vocabulary
from tokref.models.bpe import BPE

EDITION = 3  # the newest
OWN_TEXT_IN_OTHER_OPS = 3  # the edition from which the user's texts go through several operations
FITTED_CHAT = 3  # the edition from which conversations are fitted to the template
OWN_CONVERSATIONS = 3  # the edition from which the user's files may hold conversations
EVERYDAY_AT_QUICK = 3  # the edition from which `quick` runs the everyday sample

PROBES = {
    1: (
        "boundaries", "ties", "whole-piece", "listed-merges", "merge-order", "id-gaps",
        "long-tokens", "added-tokens", "merges-as-pairs", "no-header",
    ),
    2: (
        "dead-ends", "characters", "special-ids", "chat-blocks", "chat-strings", "chat-tools",
        "chat-values", "chat-loops", "chat-options", "chat-generation", "chat-tokens",
    ),
}  # fmt: skip


def of_probe(name: str, parent: Vocabulary) -> int:
    """A probe that is not listed is of the newest edition. The first had probes only for BPE."""
    listed = next((edition for edition, names in PROBES.items() if name in names), EDITION)
    is_bpe = parent.reference and isinstance(parent.reference.model, BPE)
    return listed if is_bpe else max(listed, 2)
