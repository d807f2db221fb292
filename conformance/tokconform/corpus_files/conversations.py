"""Records that hold a conversation under `messages`, for a port that offers chat.

A record in JSON Lines, JSON or Parquet that has `messages` is a conversation. It may have any key
of a chat request.

- Without `add_generation_prompt`, it gets a generation prompt unless it ends with the assistant's
  turn.
- A list or an object that is stored as a string of JSON is parsed, as `tools` and `arguments` often
  are. In Parquet, a null field counts as absent.
- Content and arguments get the form that the template reads. No turn is added or removed.
- A record is skipped and counted if it has over 500,000 bytes, or needs `chat_options` and the port
  does not say that word.
- The record's `text`, or else the text of each message, also goes through the port's encoding
  operations. With `--column`, the file is read as text alone.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from tokconform.chat.conversation import (
    CONTINUE,
    OPTION_KEYS,
    Conversation,
    texts_of,
    with_arguments,
)
from tokconform.core.model import Case, CheckError
from tokconform.core.operations import CONVERSATION, Route
from tokconform.corpus_files.columns import USUAL_NAMES, text_bytes
from tokconform.corpus_files.parts import Item

KEYS = ("messages", "add_generation_prompt", "tools", *OPTION_KEYS)


def holds_conversations(sample: Iterable[Any]) -> bool:
    messages = (_unpacked(record.get("messages")) for record in sample if isinstance(record, dict))
    first = (found[0] for found in messages if found and isinstance(found, list))
    return any(isinstance(message, dict) and "role" in message for message in first)


def conversation_items(records: Iterable[tuple[str, Any]]) -> Iterator[Item]:
    """Each record's conversation, and its texts for the operations that encode."""
    for place, record in records:
        fields = {key: _unpacked(record.get(key)) for key in KEYS if isinstance(record, dict)}
        if not fields.get("messages"):
            yield "records without messages"
            continue
        given = _conversation(
            {k: value for k, value in fields.items() if value not in (None, "")}, place
        )
        yield Route.CHAT, Case(CONVERSATION.spell(given), place)
        texts = [record[name] for name in USUAL_NAMES if isinstance(record.get(name), str)][:1]
        texts = texts or [text for message in given["messages"] for text in texts_of(message)]
        for number, text in enumerate(texts, 1):
            yield Case(text_bytes(text, place), f"{place} #{number}" if len(texts) > 1 else place)


def _conversation(fields: dict[str, Any], place: str) -> Conversation:
    """It gets a generation prompt unless it says otherwise, or ends with the assistant's turn."""
    try:
        written = json.dumps(
            {"add_generation_prompt": True} | fields, ensure_ascii=False, allow_nan=False
        )
        CONVERSATION.arguments(text_bytes(written, place))
    except (TypeError, ValueError) as error:
        raise CheckError(
            f"{place}: this is not a conversation ({error}). Mend it, or check the file's text "
            "alone with --column."
        ) from None
    messages = [with_arguments(message, _unpacked) for message in fields["messages"]]
    prompt = messages[-1]["role"] != "assistant" and not fields.get(CONTINUE)
    given = {"messages": messages, "add_generation_prompt": prompt}
    # Data sets often give every record these keys, and leave them empty.
    given |= {
        key: v for key, v in fields.items() if key != "messages" and (v or key not in OPTION_KEYS)
    }
    return given


def _unpacked(value: Any) -> Any:
    """Logs and Parquet files often hold a list or an object as a string of JSON."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            if isinstance(inner := json.loads(value), list | dict):
                json.dumps(inner, ensure_ascii=False, allow_nan=False).encode()  # it can be sent
                return inner
    return value


def without_nulls(value: Any) -> Any:
    """Parquet gives each object the keys of all the others in its column, with null for a value."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value
