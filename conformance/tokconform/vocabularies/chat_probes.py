"""Probe templates: small ones that between them use what real templates do.

Each keeps to one subject, so that a feature which an engine lacks hides no other mistake.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib import resources

from tokconform.vocabularies.chat import PLACEHOLDER, find_format
from tokconform.vocabularies.vocabulary import Vocabulary

WITH_NAMED_TOKENS, OF_TODAY = "chat-tokens", "chat-today"
PROBES = {
    "chat-blocks": "indented tags on lines of their own, comments, loop variables",
    "chat-strings": "trim, and the methods of strings",
    "chat-tools": "tojson, with and without indent",
    "chat-values": "printed values, macros, and variables that are absent or null",
    "chat-loops": "namespace, slices, break and continue, the filters of lists",
    "chat-options": "strftime_now, and the arguments of tojson",
    "chat-generation": "the generation tag",
    "chat-dashes": "dashes on each side of comments, blocks and expressions",
    OF_TODAY: "keywords, documents, reasoning, and content as a list of parts",
    "chat-types": "the tests of a value's type, and the filters that sort and replace",
    WITH_NAMED_TOKENS: "bos_token and eos_token, for a port that is given {folder} too",
}


def applicable(commands: Sequence[str]) -> list[str]:
    """The probes that all these ports take. Only the model's folder tells them its named tokens."""

    def given(placeholder: str) -> bool:
        return all(placeholder in command for command in commands)

    taken = PROBES if given(PLACEHOLDER) else ()
    return [name for name in taken if name != WITH_NAMED_TOKENS or given("{folder}")]


def template(name: str) -> str:
    file = resources.files("tokconform.chat") / "probes" / f"{name.removeprefix('chat-')}.jinja"
    return file.read_text(encoding="utf-8")


def build(parent: Vocabulary, name: str) -> Vocabulary:
    """The parent's own tokens and files, under another template."""
    return replace(
        parent,
        name=f"{parent.name}/probe:{name}",
        find_chat=partial(find_format, parent.source, parent.folder, template(name)),
        probe_of=parent.name,
        corpora=("chat",),
        notes=(),
        cautions=(),
    )
