"""The first requests to a server, which show what it speaks and what its version offers.

Before it judges chat, the check gives each newer field a value that no field can take, so a
server's log shows a few 400s. A server that accepts such a request does not know the field.
Conversations that need the field are then `undefined`, and a note says so. A server that knows a
field and ignores it fails.

vLLM and SGLang are asked in this way about `chat_template_kwargs` and `continue_final_message`, and
vLLM also about `documents`, which the others do not take. SGLang is asked about `messages` too,
which 0.5.10 lacks, and about `add_generation_prompt`, which 0.5.18 lacks.

The check ends with status 2 and the cause if the server is unreachable or not ready, redirects,
turns a plain text away, lacks the model, or speaks another API than `--api`. A 502 or 504 at the
start means that a gateway answers and the server behind it does not.
"""

from contextlib import suppress
from http import HTTPStatus
from typing import Any, NamedTuple

import msgspec

from tokconform.core.model import CheckError
from tokconform.core.operations import Op
from tokconform.system.secret import HEADERS_VARIABLE, KEY_VARIABLE, headers, key
from tokconform.targets.http.apis import APIS, Endpoint
from tokconform.targets.http.client import Client, NoReply, Reply, quoted
from tokconform.targets.http.conversations import GENERATION_PROMPT
from tokconform.vocabularies import Vocabulary

TEXT = "Hello there"
CONVERSATION = {"messages": [{"role": "user", "content": TEXT}], GENERATION_PROMPT: True}
NO_VALUE = [[0]]  # no field takes this, so only a server that ignores the field accepts it
TURNED_AWAY = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
INVALID = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
BEHIND_IT = "Check that the server behind it runs, and that the gateway has its address."
NOT_SERVING: dict[int, tuple[str, str]] = {
    HTTPStatus.BAD_GATEWAY: ("a gateway answers, but cannot reach the server", BEHIND_IT),
    HTTPStatus.GATEWAY_TIMEOUT: (
        "a gateway answers, but the server behind it timed out",
        BEHIND_IT,
    ),
    HTTPStatus.SERVICE_UNAVAILABLE: (
        "it is not ready",
        "Wait until its model is loaded. If a gateway says this, check the server behind it.",
    ),
}


class Offer(NamedTuple):
    api: str
    endpoints: dict[Op, Endpoint]  # less what this server's version lacks
    notes: list[str]  # on what it lacks


class _OtherApi(Exception):
    """The server does not reply as this API would."""

    def __init__(self, path: str, reply: Reply) -> None:
        super().__init__(f"{path} gives {reply}")
        self.reply = reply


class _Model(msgspec.Struct):
    id: str


class _Models(msgspec.Struct):
    data: list[_Model]


async def greet(client: Client, endpoint: Endpoint, argument: Any, seconds: float) -> Reply:
    """Send one argument. If the server turns this plain one away, no input is to blame."""
    request = endpoint.request([argument] if endpoint.batched else argument)
    reply = await client.post(endpoint.path, request, seconds)
    if reply.status in TURNED_AWAY:
        raise CheckError(f"{client.url} {_why_turned_away(reply)}. It says: {reply}")
    return reply


def _why_turned_away(reply: Reply) -> str:
    variables = [KEY_VARIABLE] * bool(key()) + [HEADERS_VARIABLE] * bool(headers())
    sent = " and ".join(variables)
    if reply.status == HTTPStatus.FORBIDDEN:  # some gateways say so of a missing key too
        return "forbids even a plain request. " + (
            f"Check what {sent} may do, and whether it admits this machine"
            if sent
            else f"It may want a key in {KEY_VARIABLE}, or may not admit this machine"
        )
    if sent:
        return f"refuses the key in {sent}"
    return f"wants a key. Put it in {KEY_VARIABLE}, or a header of its own in {HEADERS_VARIABLE}"


class Greeting(NamedTuple):
    client: Client
    vocabulary: Vocabulary
    seconds: float

    def offer(self, api: str | None) -> Offer:
        """What the server offers under this API, or under whichever it speaks."""
        try:
            return self._spoken(api)
        except NoReply as error:
            raise CheckError(
                f"{self.client.url} cannot be reached: {error}. Start the server, and check --url."
            ) from None

    def _spoken(self, api: str | None) -> Offer:
        mismatches: dict[str, _OtherApi] = {}
        for name in sorted(APIS, key=lambda name: name != api):
            try:
                offer = self._offered(name)
            except _OtherApi as mismatch:
                mismatches[name] = mismatch
                continue
            if api in (None, name):
                return offer
            raise CheckError(
                f"{self.client.url} does not speak the {api} API: {mismatches[api]}. "
                f"It answers as {name} does: give --api {name}, or leave --api out."
            )
        self._check_model([mismatch.reply for mismatch in mismatches.values()])
        spoken = f"does not speak the {api} API" if api else f"speaks none of {', '.join(APIS)}"
        raise CheckError(
            f"{self.client.url} {spoken}: {next(iter(mismatches.values()))}. "
            "Give the server's root as --url, without a route such as /v1."
        )

    def _check_model(self, replies: list[Reply]) -> None:
        """Raise if it is the model, or the lack of one, that the server objects to."""
        model, served = self.client.model, self._served_models()
        # An error may repeat the request, and so the field, without being about it.
        about = [r for r in replies if r.status != HTTPStatus.OK and b"model" in r.body.lower()]
        about.sort(key=lambda reply: reply.status != HTTPStatus.NOT_FOUND)
        if not about or model in served or (not model and len(served) == 1):
            return
        problem = f"does not serve the model {model!r}" if model else "wants a model's name"
        choice = f"Give one of these as --model: {quoted(', '.join(served))}."
        raise CheckError(
            f"{self.client.url} {problem} ({about[0]}). "
            + (choice if served else "Give the name that it knows as --model.")
        )

    def _served_models(self) -> list[str]:
        with suppress(NoReply, ValueError, RecursionError):
            reply = self.client.run(self.client.get("/v1/models", self.seconds))
            return [model.id for model in msgspec.json.decode(reply.body, type=_Models).data]
        return []

    def _offered(self, api: str) -> Offer:
        endpoints, notes = APIS[api](self.vocabulary), []
        encoding = endpoints[Op.ENCODE_SPECIAL]
        ids = self._result(encoding, self._greeted(encoding, TEXT))
        for op, argument in ((Op.DECODE_TEXT, ids), (Op.CHAT, CONVERSATION)):
            if not (endpoint := endpoints.get(op)):
                continue
            reply = self._reply(
                endpoint, endpoint.request([argument] if endpoint.batched else argument)
            )
            own_route = endpoint.path != encoding.path
            if own_route and reply.status in (HTTPStatus.NOT_FOUND, *TURNED_AWAY):
                endpoints = {op: e for op, e in endpoints.items() if e.path != endpoint.path}
                notes.append(f"{endpoint.path} was not checked, since it gives {reply}")
            elif reply.status == HTTPStatus.OK:  # an error is the run's to report
                self._result(endpoint, reply)
            if op is Op.CHAT and op in endpoints and self.vocabulary.chat:
                notes += self._learn_chat(endpoints, refused=reply.status in INVALID)
        return Offer(api, endpoints, notes)

    def _learn_chat(self, endpoints: dict[Op, Endpoint], refused: bool) -> list[str]:
        """Leave out what this version lacks. That shows in what it accepts, never in its IDs."""
        chat, encoding = endpoints[Op.CHAT], endpoints[Op.ENCODE_SPECIAL]
        request, lacking = chat.request(CONVERSATION), []
        with_no_messages = encoding.request([TEXT]) | {"messages": NO_VALUE}
        if refused and "messages" in chat.newer_fields and self._accepts(chat, with_no_messages):
            del endpoints[Op.CHAT]
            return ["This version of the server takes no messages. Upgrade it to check chat."]
        if refused and GENERATION_PROMPT in chat.newer_fields:  # for models with no Jinja template
            del request[GENERATION_PROMPT]
            lacking += [GENERATION_PROMPT] * self._accepts(chat, request)
        fields = (field for field in chat.newer_fields if field not in lacking)
        lacking += [field for field in fields if self._accepts(chat, request | {field: NO_VALUE})]
        endpoints[Op.CHAT] = chat.without(lacking)
        words = f"This server takes no {' or '.join(lacking)}, so conversations that need"
        return [f"{words} that are undefined. A later version may take more."] * bool(lacking)

    def _accepts(self, endpoint: Endpoint, request: dict[str, Any]) -> bool:
        return self._reply(endpoint, request).status == HTTPStatus.OK

    def _greeted(self, endpoint: Endpoint, argument: Any) -> Reply:
        """Anything but a result is asked for again, since the trouble may be a passing one."""
        with suppress(NoReply):
            reply = self.client.run(greet(self.client, endpoint, argument, self.seconds))
            if reply.status == HTTPStatus.OK and endpoint.results(reply.body):
                return reply
        return self.client.run(greet(self.client, endpoint, argument, self.seconds))

    def _reply(self, endpoint: Endpoint, request: dict[str, Any]) -> Reply:
        """As `_greeted`, but a refusal is a reply too."""
        with suppress(NoReply):
            reply = self.client.run(self.client.post(endpoint.path, request, self.seconds))
            if reply.status in INVALID or endpoint.results(reply.body):
                return reply
        return self.client.run(self.client.post(endpoint.path, request, self.seconds))

    def _result(self, endpoint: Endpoint, reply: Reply) -> Any:
        if reply.status in NOT_SERVING:
            problem, remedy = NOT_SERVING[reply.status]
            raise CheckError(f"At {self.client.url} {problem}: {reply}. {remedy}")
        found = endpoint.results(reply.body) if reply.status == HTTPStatus.OK else []
        # llama.cpp answers a request of any other shape with no tokens.
        if found in ([], [[]]):
            raise _OtherApi(endpoint.path, reply)
        return found[0]
