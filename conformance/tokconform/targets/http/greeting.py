"""The first requests to a server, which show that it is there and speaks the API named."""

from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from tokconform.core.model import CheckError
from tokconform.core.operations import Op
from tokconform.targets.http.apis import APIS, Endpoint
from tokconform.targets.http.client import Client, NoReply, Reply
from tokconform.vocabularies import Vocabulary

TEXT = "Hello there"
CONVERSATION = {"messages": [{"role": "user", "content": TEXT}], "add_generation_prompt": True}
NOT_READY = (HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)


class _OtherApi(Exception):
    """The server does not reply as this API would. The message says what it did."""


def served_endpoints(
    client: Client, api: str, vocabulary: Vocabulary, seconds: float
) -> dict[Op, Endpoint]:
    """The API's endpoints, less those that this server's version lacks."""
    try:
        try:
            return _served(client, APIS[api](vocabulary), seconds)
        except _OtherApi as mismatch:
            others = (n for n in APIS if n != api and _speaks(client, n, vocabulary, seconds))
            remedy = "Check --api, and give --url without a route such as /v1."
            if spoken := next(others, None):
                remedy = f"It answers as {spoken} does: give --api {spoken}."
            raise CheckError(
                f"{client.url} does not speak the {api} API: {mismatch}. {remedy}"
            ) from None
    except NoReply as error:
        raise CheckError(
            f"{client.url} cannot be reached: {error}. Start the server, and check --url."
        ) from None


async def greet(client: Client, endpoint: Endpoint, argument: Any, seconds: float) -> Reply:
    """Send one argument."""
    request = endpoint.request([argument] if endpoint.batched else argument)
    return await client.post(endpoint.path, request, seconds)


def _reply(client: Client, endpoint: Endpoint, argument: Any, seconds: float) -> Reply:
    """Anything but a result is asked for again, since the trouble may be a passing one."""
    with suppress(NoReply):
        reply = client.run(greet(client, endpoint, argument, seconds))
        if reply.status == HTTPStatus.OK and endpoint.results(reply.body):
            return reply
    return client.run(greet(client, endpoint, argument, seconds))


def _speaks(client: Client, api: str, vocabulary: Vocabulary, seconds: float) -> bool:
    try:
        _served(client, APIS[api](vocabulary), seconds)
    except _OtherApi:
        return False
    return True


def _served(client: Client, endpoints: Mapping[Op, Endpoint], seconds: float) -> dict[Op, Endpoint]:
    def result(endpoint: Endpoint, reply: Reply) -> Any:
        if reply.status in NOT_READY:
            raise CheckError(f"{client.url} is not ready: {reply}. Wait for it.")
        found = endpoint.results(reply.body) if reply.status == HTTPStatus.OK else []
        # llama.cpp answers a request of any other shape with no tokens.
        if found in ([], [[]]):
            raise _OtherApi(f"{endpoint.path} gives {reply}")
        return found[0]

    encoding = endpoints[Op.ENCODE_SPECIAL]
    ids = result(encoding, _reply(client, encoding, TEXT, seconds))
    absent = set()
    for op, argument in ((Op.DECODE_TEXT, ids), (Op.CHAT, CONVERSATION)):
        if endpoint := endpoints.get(op):
            reply = _reply(client, endpoint, argument, seconds)
            if reply.status == HTTPStatus.NOT_FOUND:
                absent.add(endpoint.path)
            elif reply.status == HTTPStatus.OK:  # an error is the run's to report
                result(endpoint, reply)
    return {op: endpoint for op, endpoint in endpoints.items() if endpoint.path not in absent}
