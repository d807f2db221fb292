"""POST JSON to one address, over connections that are kept alive, and nowhere else.

At most four requests are in flight, whatever `--jobs` and `--scheduler` say. They go to the given
address alone: no redirect is followed, and `http_proxy` and `https_proxy` are not read. HTTPS is
verified against the system's certificates, or those that `SSL_CERT_FILE` names.

`--timeout` holds for a whole request, from connecting to the reply's last byte. A reply may hold 1
MiB, and 400 bytes more for each byte of its request. On a 429, or a 503 with `Retry-After`, all
requests pause as long as the server asks. If one is put off for over 120 s, the status is 2.
"""

import asyncio
import math
import re
import ssl
import threading
import time
from collections.abc import Coroutine
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, TypeVar

import aiohttp
import msgspec

from tokconform.core.model import CheckError
from tokconform.system.secret import HEADERS_VARIABLE, KEY_VARIABLE, headers, key, without_key
from tokconform.targets.http.address import ServerOptions, checked_url

T = TypeVar("T")

AT_ONCE = 4  # requests in flight: enough to show a race, and few enough for a server in use
FIRST_PAUSE = 0.1  # seconds after a 429 that names no time; each further one doubles it
LONGEST_WAIT = 120  # seconds that a server may put off one request, in all
REPLY_BYTES = 1 << 20  # a reply may hold this much,
REPLY_BYTES_PER_BYTE = 400  # and this much for each byte of its request, before it is a runaway
QUOTED_CHARACTERS = 400  # of what a server says
SEARCHED_CHARACTERS = 20 * QUOTED_CHARACTERS  # for the key, whose escapes can be long
REDIRECTS = range(300, 400)
CERTIFICATE_ALERT = re.compile(r"ALERT_(CERTIFICATE_\w+|BAD_CERTIFICATE|UNKNOWN_CA)")
HEADER_NAME = re.compile(r"[A-Za-z0-9_.-]+")
PROXY_KEY = "Proxy-Authorization"


class NoReply(Exception):
    """The connection could not be made, or it broke. The message says how."""


class TooLate(NoReply):
    """The reply did not come in time."""


class Reply(NamedTuple):
    status: int
    body: bytes

    def __str__(self) -> str:
        """In words that are fit for a report."""
        return f"HTTP {self.status} {quoted(self.body.decode(errors='replace'))}".rstrip()


class Client:
    """It follows no redirect, and uses only the proxy that it is given.

    Give its coroutines to `run`. They run in a thread of their own, since the caller may be inside
    an event loop already.
    """

    def __init__(self, url: str, options: ServerOptions) -> None:
        self.url, self.model, self._options = url, options.model, options
        self._secure = checked_url(url).scheme == "https"
        tls = _tls(options) if self._secure or options.proxy else True
        # Headers go with each request, since aiohttp shows a session's own to the proxy.
        self._headers = _headers()
        tunnels = self._secure and options.proxy and PROXY_KEY in self._headers
        self._proxy_headers = {PROXY_KEY: self._headers.pop(PROXY_KEY)} if tunnels else None
        self.requests = 0  # that have been sent
        self._resume_at = 0.0  # nothing is sent before this time
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._session = self.run(_session(tls))

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after an interrupt, nothing more is sent

    async def get(self, path: str, seconds: float) -> Reply:
        return (await self._exchange("GET", path, b"", seconds))[1]

    async def post(self, path: str, request: dict[str, Any], seconds: float) -> Reply:
        """The server's reply, once it stops asking us to wait. `seconds` holds for each try."""
        named = request if self.model is None else {"model": self.model, **request}
        body, pause = msgspec.json.encode(named), FIRST_PAUSE
        give_up_at = time.monotonic() + LONGEST_WAIT
        while True:
            while (left := self._resume_at - time.monotonic()) > 0:
                await asyncio.sleep(left)  # meanwhile another request may be told to wait longer
            response, reply = await self._exchange("POST", path, body, seconds)
            asked = _seconds_asked(response.headers.get("Retry-After"))
            busy = reply.status == HTTPStatus.SERVICE_UNAVAILABLE and asked is not None
            if not (busy or reply.status == HTTPStatus.TOO_MANY_REQUESTS):
                self._raise_if_turned_away(response, reply)
                return reply
            resume_at, pause = time.monotonic() + max(asked or 0, pause), 2 * pause
            if resume_at > give_up_at:
                raise CheckError(
                    f"{self.url} asks for a wait of over {LONGEST_WAIT} s ({reply}). "
                    "Try again when it is less busy, or raise its rate limit."
                )
            self._resume_at = max(self._resume_at, resume_at)

    async def _exchange(
        self, method: str, path: str, body: bytes, seconds: float
    ) -> tuple[aiohttp.ClientResponse, Reply]:
        longest = REPLY_BYTES + REPLY_BYTES_PER_BYTE * len(body)
        url, content = self.url.rstrip("/") + path, bytearray()
        self.requests += 1
        try:
            async with (
                asyncio.timeout(seconds),
                self._session.request(
                    method,
                    url,
                    data=body or None,
                    headers=self._headers,
                    allow_redirects=False,
                    proxy=self._options.proxy,
                    proxy_headers=self._proxy_headers,
                ) as response,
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
        except aiohttp.ClientHttpProxyError as error:
            if error.status < HTTPStatus.INTERNAL_SERVER_ERROR:
                raise self._refused_by_proxy(Reply(error.status, error.message.encode())) from None
            raise NoReply(f"the proxy gives HTTP {error.status} for it") from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            raise NoReply(_what_broke(error)) from None
        return response, Reply(response.status, bytes(content))

    def _raise_if_turned_away(self, response: aiohttp.ClientResponse, reply: Reply) -> None:
        if reply.status in REDIRECTS:
            location = quoted(response.headers.get("Location", "another address"))
            raise CheckError(
                f"{self.url} redirects to {location}, and requests go only to the address given. "
                "If that is the server, give it as --url."
            )
        if reply.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            raise self._refused_by_proxy(reply)

    def _refused_by_proxy(self, reply: Reply) -> CheckError:
        return CheckError(
            f"The proxy does not pass requests on to {self.url}: {reply}. If it wants a password, "
            f"put a line '{PROXY_KEY}: Basic ...' in {HEADERS_VARIABLE}."
        )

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


def _headers() -> dict[str, str]:
    if not (key().isascii() and key().isprintable()):
        raise CheckError(f"{KEY_VARIABLE} holds a character that no HTTP header can carry.")
    own = {"Authorization": f"Bearer {key()}"} if key() else {}
    extra = {name.title(): value for name, value in headers()}
    if own.keys() & extra.keys():
        raise CheckError(f"{KEY_VARIABLE} and {HEADERS_VARIABLE} both set Authorization. Use one.")
    for number, (name, value) in enumerate(headers(), 1):
        if not (HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable() and value):
            raise CheckError(
                f"Header {number} in {HEADERS_VARIABLE} is not of the form 'Name: value', in "
                "ASCII. Give each header a line of its own."
            )
    return {"Content-Type": "application/json", "User-Agent": "tokconform", **own, **extra}


def _tls(options: ServerOptions) -> ssl.SSLContext:
    """aiohttp's own context is made on import, and would miss a later change of SSL_CERT_FILE."""

    def ask_for_password() -> NoReturn:
        raise CheckError("The certificate's key has a password. Give a copy without one.")

    context = ssl.create_default_context()
    if options.client_cert is not None:
        certificate = Path(options.client_cert).expanduser()
        its_key = Path(options.client_key).expanduser() if options.client_key else None
        try:
            context.load_cert_chain(certificate, its_key, ask_for_password)
        except OSError as error:
            named = f"{certificate} with {its_key}" if its_key else certificate
            reason = (
                "is not a PEM certificate with its key"
                if isinstance(error, ssl.SSLError)
                else f"cannot be read ({error.strerror})"
            )
            raise CheckError(
                f"{named} {reason}. Give the certificate as "
                "--client-cert, and its key in the same file or as --client-key."
            ) from None
    return context


async def _session(tls: ssl.SSLContext | bool) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=AT_ONCE, ssl=tls),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),  # none: each request has a deadline of its own
        trust_env=False,  # no proxy, and no password from ~/.netrc
    )


def _what_broke(error: Exception) -> str:
    match error:
        case aiohttp.ClientProxyConnectionError():
            return f"the proxy does not answer ({quoted(str(error.os_error))})"
        case _ if CERTIFICATE_ALERT.search(str(error)):
            return "it wants a client certificate that it trusts, which --client-cert gives"
        case aiohttp.ClientConnectorError(os_error=ConnectionRefusedError()):
            return "the connection was refused"
        case aiohttp.ClientConnectorSSLError():
            return f"it may not speak HTTPS ({quoted(str(error.os_error))})"
        case aiohttp.ClientConnectorError():
            return quoted(str(error.os_error))
        case aiohttp.ClientPayloadError():
            return "the reply broke off"
        case aiohttp.ClientResponseError():
            return f"the reply is not HTTP ({quoted(error.message)})"
        case aiohttp.ServerDisconnectedError():
            return "the connection was closed before a reply came"
    return quoted(str(error))


def quoted(text: str) -> str:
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
