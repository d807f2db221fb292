"""The table of server APIs: which route serves each operation, and how it is spelled.

Every switch that an API has is sent, since the defaults differ from one server to the next.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any
from urllib.parse import SplitResult, unquote, urlsplit

import msgspec

from tokconform.core.model import CheckError
from tokconform.core.operations import Op
from tokconform.system.secret import KEY_VARIABLE, TELLING_LENGTH, key
from tokconform.vocabularies import Vocabulary
from tokref.normalize import SPACE_MARK

BATCH = 32  # inputs in one request; TEI takes no more unless it is told to
OPENAI_ROLES = ("system", "user", "assistant", "tool")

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


def _chat_request(**switches: bool) -> Callable[[Any], dict[str, Any]]:
    """OpenAI's format, which all three follow, holds a tool call's arguments as a string."""

    def call(given: dict[str, Any]) -> dict[str, Any]:
        arguments = json.dumps(given["function"]["arguments"], ensure_ascii=False)
        return given | {"function": given["function"] | {"arguments": arguments}}

    def message(given: dict[str, Any]) -> dict[str, Any]:
        calls = given.get("tool_calls")
        return given | {"tool_calls": list(map(call, calls))} if calls else given

    return lambda chat: chat | {"messages": list(map(message, chat["messages"]))} | switches


def _beyond_openai(chat: dict[str, Any]) -> str:
    if any(message["role"] not in OPENAI_ROLES for message in chat["messages"]):
        return "the server renames or refuses roles other than system, user, assistant and tool"
    return "the server takes an empty list of tools for none" if chat.get("tools") == [] else ""


def _ends_with_assistant(chat: dict[str, Any]) -> str:
    if chat["messages"][-1]["role"] == "assistant":
        return "the server takes a last assistant message for the start of its reply"
    return _beyond_openai(chat)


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
        "/apply-template", _chat_request(), _reading("prompt", str), convention=_ends_with_assistant
    )
    endpoints[Op.CHAT] = replace(prompt, then=endpoints[Op.ENCODE_WRAPPED])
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

    chat = _chat_request(add_special_tokens=False, continue_final_message=False)
    return {
        Op.ENCODE_SPECIAL: tokenize(wrap=False),
        Op.ENCODE_WRAPPED: tokenize(wrap=True),
        Op.DECODE_TEXT: Endpoint("/detokenize", _sending("tokens"), _reading("prompt", str)),
        Op.CHAT: Endpoint("/tokenize", chat, tokens, convention=_beyond_openai),
    }


def _sglang(vocabulary: Vocabulary) -> dict[Op, Endpoint]:
    def tokenize(wrap: bool) -> Endpoint:
        request = _sending("prompt", add_special_tokens=wrap)
        return Endpoint("/tokenize", request, _reading("tokens", list[list[Number]]), batched=True)

    def detokenize(skip: bool) -> Endpoint:
        request = _sending("tokens", skip_special_tokens=skip)
        return Endpoint("/detokenize", request, _reading("text", list[str]), batched=True)

    chat, tokens = _chat_request(continue_final_message=False), _reading("tokens", list[Number])
    return {
        Op.ENCODE_SPECIAL: tokenize(wrap=False),
        Op.ENCODE_WRAPPED: tokenize(wrap=True),
        Op.DECODE_TEXT: detokenize(skip=False),
        Op.DECODE_PLAIN: detokenize(skip=True),
        Op.CHAT: Endpoint("/tokenize", chat, tokens, convention=_ends_with_assistant),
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
            return Incomplete("The reply gives a token of the text no span: start or stop is null.")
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
    "vllm": _vllm,
    "sglang": _sglang,
    "tei": _tei,
}


def checked_api(name: str | None) -> str:
    """The table's spelling of a name that may be in any letter case."""
    if name is None or name.lower() not in APIS:
        problem = "--url needs --api" if name is None else f"There is no API {name!r}"
        raise CheckError(f"{problem}. Give --api as one of: {', '.join(APIS)}.")
    return name.lower()


def checked_url(url: str) -> SplitResult:
    """No message here repeats the URL, since it may hold a secret."""
    try:
        parts = urlsplit(url)
        whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        whole = False
    if not whole or not url.isprintable() or " " in url:
        raise CheckError("--url takes a whole address, such as http://127.0.0.1:8080.")
    # A short key, such as "1", may stand in an address by chance, so it must be a whole segment.
    places = unquote(url) if len(key()) >= TELLING_LENGTH else unquote(parts.path).split("/")
    holds_key = key() and key() in places
    if "@" in url or parts.query or parts.fragment or holds_key:
        raise CheckError(
            "--url takes no password, key, query or fragment, since reports show it. "
            f"Put the server's key in {KEY_VARIABLE}."
        )
    return parts
