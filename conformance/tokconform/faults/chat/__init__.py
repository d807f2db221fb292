"""Mistakes in writing a conversation. Each changes a `Dialect`, and no tokenizer."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING

from tokconform.chat.dialect import Dialect
from tokconform.faults.chat import inputs, json, prompt, rendering
from tokconform.faults.chat.fault import ChatFault

if TYPE_CHECKING:
    from tokconform.faults import Choice

# Of two faults that no conversation tells apart, the earlier one is named.
CHAT_FAULTS: Mapping[str, ChatFault] = MappingProxyType(
    {fault.name: fault for module in (rendering, json, prompt, inputs) for fault in module.FAULTS}
)


def dialect_of(choices: Iterable["Choice"]) -> Dialect:
    """How an engine with the chat faults among these writes a conversation."""
    dialect = Dialect()
    for choice in choices:
        if fault := CHAT_FAULTS.get(choice.name):
            dialect = fault.edit(dialect, choice.value)
    return dialect
