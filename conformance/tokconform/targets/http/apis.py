"""The table of server APIs: which route serves each operation, and how it is spelled.

| `--api` | Routes | Inputs in a request |
|---|---|---|
| `llama.cpp` | `/tokenize`, `/detokenize`, `/apply-template` | 1 |
| `vllm` | `/tokenize`, `/detokenize` | 1 |
| `sglang` | `/tokenize`, `/detokenize` | 32 |
| `tei` | `/tokenize`, `/decode` | 32 |

JSON carries only well-formed text, so no server offers `decode` or `raw`. An operation whose route
gives 401, 403 or 404 is listed as unchecked. The conventions below are not counted as failures.
Only its input makes a case `undefined`, never the server's reply.

- llama.cpp's `/detokenize` joins tokens, so a dummy prefix stays. That one space is removed. Where
  decoding is more than joining, as for WordPiece, it is unchecked.
- llama.cpp's `/apply-template` leaves out the BOS that tokenizing adds. So the prompt is sent on to
  `/tokenize` with `add_special`, as a completion's is, and the IDs are compared.
- llama.cpp and SGLang do not take a last assistant message for a finished turn, and continue only
  an assistant's string. Such cases are `undefined`.
- vLLM's `/tokenize` reads `reasoning` and ignores `reasoning_content`, so both are sent.
- TEI gives an error for empty input, which is `undefined`.
- TEI gives no span for BOS and EOS. Offsets are asked for without them, so a null span is an error.
"""

# Every switch that an API has is sent, since the defaults differ from one server to the next.

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

import msgspec

from tokconform.chat.conversation import CONTINUE, KEYWORDS, Conversation
from tokconform.core.model import CheckError
from tokconform.core.operations import Op
from tokconform.targets.http import conversations, vllm
from tokconform.targets.http.conversations import (
    DOCUMENTS,
    GENERATION_PROMPT,
    beyond_openai,
    ends_with_assistant,
)
from tokconform.vocabularies import Vocabulary
from tokref.normalize import SPACE_MARK

BATCH = 32  # inputs in one request; TEI takes no more unless it is told to

Number = Annotated[int, msgspec.Meta(ge=-(1 << 63), le=(1 << 63) - 1)]  # an ID, or a place


@dataclass(frozen=True)
class Incomplete:
    """In place of a result of which the server left a part out. That is a failure."""

    message: str


@dataclass(frozen=True)
class Endpoint:
    """A route, used in one way. With `batched`, it takes a list and gives a list."""

    path: str
    request: Callable[[Any], dict[str, Any]]  # from an operation's argument
    read: Callable[[bytes], Any]  # to its result; raises ValueError for a reply of another shape
    batched: bool = False
    then: "Endpoint | None" = None  # the result is sent on to this one
    # Why the API gives an argument another meaning than the protocol does, if it does.
    convention: Callable[[Any], str] = lambda argument: ""
    # Fields of a conversation that older versions ignore. The server is asked which it knows.
    newer_fields: tuple[str, ...] = ()

    def without(self, fields: Collection[str]) -> "Endpoint":
        """For a server that lacks these fields. A conversation that needs one is not sent."""
        return replace(
            self,
            request=lambda chat: {k: v for k, v in self.request(chat).items() if k not in fields},
            convention=lambda chat: conversations.lacks(fields, chat) or self.convention(chat),
        )

    def results(self, body: bytes) -> list[Any]:
        """One for each input of the request. Empty for a reply of another shape."""
        try:
            return list(self.read(body)) if self.batched else [self.read(body)]
        except (ValueError, RecursionError):
            return []


def _sending(field: str, **switches: bool) -> Callable[[Any], dict[str, Any]]:
    return lambda argument: {field: argument, **switches}


def _reading(field: str, shape: Any, **beside: Any) -> Callable[[bytes], Any]:
    """Read one field of a reply. The fields `beside` it tell this API's reply from another's."""
    decode = msgspec.json.Decoder(msgspec.defstruct("Reply", [(field, shape), *beside.items()]))
    return lambda body: getattr(decode.decode(body), field)


def _llama_cpp(vocabulary: Vocabulary) -> dict[Op, Endpoint]:
    def tokenize(wrap: bool, special: bool) -> Endpoint:
        request = _sending("content", add_special=wrap, parse_special=special)
        return Endpoint("/tokenize", request, _reading("tokens", list[Number]))

    endpoints = {
        Op.ENCODE: tokenize(wrap=False, special=False),
        Op.ENCODE_SPECIAL: tokenize(wrap=False, special=True),
        Op.ENCODE_WRAPPED: tokenize(wrap=True, special=True),
    }
    if (prefix := _kept_by_joining(vocabulary)) is not None:
        content = _reading("content", str)
        endpoints[Op.DECODE_TEXT] = Endpoint(
            "/detokenize", _sending("tokens"), lambda body: content(body).removeprefix(prefix)
        )
    # The prompt lacks the BOS and EOS that tokenizing will add, so only then is its text whole.
    prompt = Endpoint(
        "/apply-template",
        conversations.request_of(),
        _reading("prompt", str),
        convention=ends_with_assistant,
    )
    endpoints[Op.CHAT] = replace(prompt, then=endpoints[Op.ENCODE_WRAPPED]).without([DOCUMENTS])
    return endpoints


def _kept_by_joining(vocabulary: Vocabulary) -> str | None:
    """What stays in front of a text when its tokens are joined, as /detokenize joins them.

    That is a dummy prefix, or nothing. None if this vocabulary is not decoded by joining.
    """
    if not (reference := vocabulary.reference):
        return None
    ids = reference.encode("a b")
    joined = b"".join(map(reference.token_bytes, ids)).replace(SPACE_MARK.encode(), b" ")
    decoded = reference.decode(ids)
    return next((prefix for prefix in ("", " ") if joined == prefix.encode() + decoded), None)


def _vllm(vocabulary: Vocabulary) -> dict[Op, Endpoint]:
    tokens = _reading("tokens", list[Number], count=int)

    def tokenize(wrap: bool) -> Endpoint:
        return Endpoint("/tokenize", _sending("prompt", add_special_tokens=wrap), tokens)

    newer = (KEYWORDS, CONTINUE, DOCUMENTS)
    return {
        Op.ENCODE_SPECIAL: tokenize(wrap=False),
        Op.ENCODE_WRAPPED: tokenize(wrap=True),
        Op.DECODE_TEXT: Endpoint("/detokenize", _sending("tokens"), _reading("prompt", str)),
        Op.CHAT: Endpoint(
            "/tokenize", vllm.request, tokens, convention=beyond_openai, newer_fields=newer
        ),
    }


def _sglang(vocabulary: Vocabulary) -> dict[Op, Endpoint]:
    def tokenize(wrap: bool) -> Endpoint:
        request = _sending("prompt", add_special_tokens=wrap)
        return Endpoint("/tokenize", request, _reading("tokens", list[list[Number]]), batched=True)

    def detokenize(skip: bool) -> Endpoint:
        request = _sending("tokens", skip_special_tokens=skip)
        return Endpoint("/detokenize", request, _reading("text", list[str]), batched=True)

    def request(chat: Conversation) -> dict[str, Any]:
        fields = conversations.request_of(continue_final_message=False)(chat)
        if chat.get(
            CONTINUE
        ):  # it opens the assistant's turn itself, and refuses to be told not to
            del fields[GENERATION_PROMPT]
        return fields

    chat = Endpoint(
        "/tokenize",
        request,
        _reading("tokens", list[Number]),
        convention=ends_with_assistant,
        newer_fields=("messages", GENERATION_PROMPT, KEYWORDS, CONTINUE),
    )
    return {
        Op.ENCODE_SPECIAL: tokenize(wrap=False),
        Op.ENCODE_WRAPPED: tokenize(wrap=True),
        Op.DECODE_TEXT: detokenize(skip=False),
        Op.DECODE_PLAIN: detokenize(skip=True),
        Op.CHAT: chat.without([DOCUMENTS]),
    }


class _TeiToken(msgspec.Struct, gc=False):
    id: Number
    start: Number | None = None  # in bytes of UTF-8
    stop: Number | None = None


def _tei(vocabulary: Vocabulary) -> dict[Op, Endpoint]:
    tokens = msgspec.json.Decoder(list[list[_TeiToken]]).decode
    texts = msgspec.json.Decoder(list[str]).decode

    def endpoint(path: str, request: Any, read: Callable[[bytes], Any]) -> Endpoint:
        return Endpoint(path, request, read, batched=True, convention=empty)

    def empty(argument: Any) -> str:
        return "" if argument else "the server takes no empty input"

    def ids(body: bytes) -> list[list[int]]:
        return [[token.id for token in text] for text in tokens(body)]

    def spans(text: list[_TeiToken]) -> Any:
        # TEI gives no span for a token that wrapping adds, and wrapping is not asked for here.
        if any(token.start is None or token.stop is None for token in text):
            return Incomplete(
                "A token of the text has no span in the reply: its start or stop is null."
            )
        return [(token.id, token.start, token.stop) for token in text]

    unwrapped = _sending("inputs", add_special_tokens=False)
    return {
        Op.ENCODE_SPECIAL: endpoint("/tokenize", unwrapped, ids),
        Op.ENCODE_OFFSETS: endpoint("/tokenize", unwrapped, lambda b: list(map(spans, tokens(b)))),
        Op.ENCODE_WRAPPED: endpoint("/tokenize", _sending("inputs", add_special_tokens=True), ids),
        Op.DECODE_TEXT: endpoint("/decode", _sending("ids", skip_special_tokens=False), texts),
        Op.DECODE_PLAIN: endpoint("/decode", _sending("ids", skip_special_tokens=True), texts),
    }


# By the name that --api takes. Each gives the operations that it can serve for a vocabulary.
APIS: Mapping[str, Callable[[Vocabulary], dict[Op, Endpoint]]] = {
    "llama.cpp": _llama_cpp,
    "sglang": _sglang,  # without --api it is tried before vLLM, whose /tokenize it answers too
    "vllm": _vllm,
    "tei": _tei,
}


def checked_api(name: str | None) -> str | None:
    """The table's spelling of a name that may be in any letter case."""
    if name is not None and name.lower() not in APIS:
        raise CheckError(f"There is no API {name!r}. Leave --api out, or use {', '.join(APIS)}.")
    return name and name.lower()
