"""POST JSON to one address, over connections that are kept alive, and nowhere else."""

import asyncio
import math
import re
import ssl
import threading
import time
from collections.abc import Coroutine
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from typing import Any, NamedTuple, TypeVar

import aiohttp
import msgspec

from tokconform.core.model import CheckError
from tokconform.system.secret import KEY_VARIABLE, key, without_key
from tokconform.targets.http.apis import checked_url

T = TypeVar("T")

AT_ONCE = 4  # requests in flight: enough to show a race, and few enough for a server in use
FIRST_PAUSE = 0.1  # seconds after a 429 that names no time; each further one doubles it
LONGEST_WAIT = 120  # seconds that a server may put off one request, in all
REPLY_BYTES = 1 << 20  # a reply may hold this much,
REPLY_BYTES_PER_BYTE = 400  # and this much for each byte of its request, before it is a runaway
QUOTED_CHARACTERS = 400  # of what a server says
SEARCHED_CHARACTERS = 20 * QUOTED_CHARACTERS  # for the key, whose escapes can be long
REDIRECTS = range(300, 400)


class NoReply(Exception):
    """The connection could not be made, or it broke. The message says how."""


class TooLate(NoReply):
    """The reply did not come in time."""


class Reply(NamedTuple):
    status: int
    body: bytes

    def __str__(self) -> str:
        """In words that are fit for a report."""
        return f"HTTP {self.status} {_quoted(self.body.decode(errors='replace'))}".rstrip()


class Client:
    """It uses no proxy and follows no redirect. Give its coroutines to `run`.

    They run in a thread of their own, since the caller may be inside an event loop already.
    """

    def __init__(self, url: str) -> None:
        secure = checked_url(url).scheme == "https"
        if not (key().isascii() and key().isprintable()):
            raise CheckError(f"{KEY_VARIABLE} holds a character that no HTTP header can carry.")
        self.url = url
        self.requests = 0  # that have been sent
        self._resume_at = 0.0  # nothing is sent before this time
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._session = self.run(_session(secure))

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after an interrupt, nothing more is sent

    async def post(self, path: str, request: Any, seconds: float) -> Reply:
        """The server's reply, once it stops asking us to wait. `seconds` holds for each try."""
        body, pause = msgspec.json.encode(request), FIRST_PAUSE
        give_up_at = time.monotonic() + LONGEST_WAIT
        while True:
            while (left := self._resume_at - time.monotonic()) > 0:
                await asyncio.sleep(left)  # meanwhile another request may be told to wait longer
            response, reply = await self._exchange(path, body, seconds)
            asked = _seconds_asked(response.headers.get("Retry-After"))
            busy = reply.status == HTTPStatus.SERVICE_UNAVAILABLE and asked is not None
            if not (busy or reply.status == HTTPStatus.TOO_MANY_REQUESTS):
                self._raise_if_turned_away(response, reply)
                return reply
            resume_at, pause = time.monotonic() + max(asked or 0, pause), 2 * pause
            if resume_at > give_up_at:
                raise CheckError(
                    f"{self.url} puts a request off for over {LONGEST_WAIT} s ({reply}). "
                    "Try again when it is less busy, or raise its rate limit."
                )
            self._resume_at = max(self._resume_at, resume_at)

    async def _exchange(
        self, path: str, body: bytes, seconds: float
    ) -> tuple[aiohttp.ClientResponse, Reply]:
        longest = REPLY_BYTES + REPLY_BYTES_PER_BYTE * len(body)
        url, content = self.url.rstrip("/") + path, bytearray()
        self.requests += 1
        try:
            async with (
                asyncio.timeout(seconds),
                self._session.post(url, data=body, allow_redirects=False) as response,
            ):
                while chunk := await response.content.readany():
                    content += chunk
                    if len(content) > longest:
                        raise TooLate(f"the reply had not ended after {len(content):,} bytes")
        except TimeoutError:
            raise TooLate(f"no whole reply came within {seconds:.3g} s") from None
        except aiohttp.ClientConnectorCertificateError as error:
            reason = getattr(error.certificate_error, "verify_message", error.certificate_error)
            raise CheckError(
                f"The certificate of {self.url} is not trusted: {reason}. To trust one of your "
                "own, name its file in SSL_CERT_FILE."
            ) from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            raise NoReply(_what_broke(error)) from None
        return response, Reply(response.status, bytes(content))

    def _raise_if_turned_away(self, response: aiohttp.ClientResponse, reply: Reply) -> None:
        if reply.status in REDIRECTS:
            location = _quoted(response.headers.get("Location", "another address"))
            raise CheckError(
                f"{self.url} redirects to {location}, and requests go only to the address given. "
                "If that is the server, give it as --url."
            )
        if reply.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            wish = "refuses the key in" if key() else "wants a key. Put it in"
            raise CheckError(f"{self.url} {wish} {KEY_VARIABLE}. It says: {reply}")

    def close(self) -> None:
        """Requests that are still in flight are given up."""
        if not self._loop.is_closed():
            self.run(self._give_up())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _give_up(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._session.close()


async def _session(secure: bool) -> aiohttp.ClientSession:
    headers = {"Content-Type": "application/json", "User-Agent": "tokconform"}
    if key():
        headers["Authorization"] = f"Bearer {key()}"
    # aiohttp's own context is made on import, and would miss a later change of SSL_CERT_FILE.
    tls = ssl.create_default_context() if secure else True
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=AT_ONCE, ssl=tls),
        headers=headers,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),  # none: each request has a deadline of its own
        trust_env=False,  # no proxy, and no password from ~/.netrc
    )


def _what_broke(error: Exception) -> str:
    match error:
        case aiohttp.ClientConnectorError(os_error=ConnectionRefusedError()):
            return "the connection was refused"
        case aiohttp.ClientConnectorSSLError():
            return f"it may not speak HTTPS ({_quoted(str(error.os_error))})"
        case aiohttp.ClientConnectorError():
            return _quoted(str(error.os_error))
        case aiohttp.ClientPayloadError():
            return "the reply broke off"
        case aiohttp.ClientResponseError():
            return f"the reply is not HTTP ({_quoted(error.message)})"
        case aiohttp.ServerDisconnectedError():
            return "the connection was closed before a reply came"
    return _quoted(str(error))


def _quoted(text: str) -> str:
    """The key is masked before the text is cut, since a part of it might go unrecognised."""
    return " ".join(without_key(text[:SEARCHED_CHARACTERS])[:QUOTED_CHARACTERS].split())


def _seconds_asked(retry_after: str | None) -> float | None:
    """The header holds a number of seconds, or a date."""
    if retry_after is None:
        return None
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after.strip()):
        return float(retry_after)
    try:
        return mktime_tz(date) - time.time() if (date := parsedate_tz(retry_after)) else 0
    except (ValueError, OverflowError):  # a date beyond any calendar
        return math.inf
