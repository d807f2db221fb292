"""POST JSON to one address, over connections that are kept alive, and nowhere else."""

import re
import select
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from queue import LifoQueue
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec

from tokconform.core.model import CheckError
from tokconform.targets.http.apis import KEY_VARIABLE, checked_url, key

AT_ONCE = 4  # requests in flight: enough to show a race, and few enough for a server in use
FIRST_PAUSE = 0.1  # seconds after a 429 that names no time; each further one doubles it
LONGEST_WAIT = 120  # seconds that a server may put off one request, in all
REPLY_BYTES = 1 << 20  # a reply may hold this much,
REPLY_BYTES_PER_BYTE = 400  # and this much for each byte of its request, before it is a runaway
QUOTED_CHARACTERS = 400  # of what a server says
REDIRECTS = range(300, 400)


class NoReply(Exception):
    """The connection could not be made, or it broke. The message says how."""


class TooLate(NoReply):
    """The reply did not come in time."""


class Reply(NamedTuple):
    status: int
    body: bytes


class Client:
    """Several threads may use it at once. It uses no proxy and follows no redirect."""

    def __init__(self, url: str) -> None:
        self.url = url
        parts = checked_url(url)
        self._prefix = quote(parts.path.rstrip("/"), safe="/%:")
        self._key = key()
        if not (self._key.isascii() and self._key.isprintable()):
            raise CheckError(f"{KEY_VARIABLE} holds a character that no HTTP header can carry.")
        self._headers = {"Content-Type": "application/json", "User-Agent": "tokconform"}
        if self._key:
            self._headers["Authorization"] = f"Bearer {self._key}"
        kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        self._connections = [kind(parts.netloc) for _ in range(AT_ONCE)]
        self._idle = LifoQueue[HTTPConnection]()
        for connection in self._connections:
            self._idle.put(connection)
        self._resume_at = 0.0  # no thread sends before this time
        self._closed = threading.Event()

    def post(self, path: str, request: Any, seconds: float) -> Reply:
        """The server's reply, once it stops asking us to wait. `seconds` holds for each try."""
        body, pause = msgspec.json.encode(request), FIRST_PAUSE
        give_up_at = time.monotonic() + LONGEST_WAIT
        while not self._closed.is_set():
            if (left := self._resume_at - time.monotonic()) > 0:
                self._closed.wait(left)
                continue  # meanwhile another thread may have been told to wait longer
            response, content = self._exchange(path, body, seconds)
            asked = _retry_after(response)
            busy = response.status == HTTPStatus.SERVICE_UNAVAILABLE and asked is not None
            if not (busy or response.status == HTTPStatus.TOO_MANY_REQUESTS):
                self._raise_if_turned_away(response, content)
                return Reply(response.status, content)
            resume_at, pause = time.monotonic() + max(asked or 0, pause), 2 * pause
            if resume_at > give_up_at:
                raise CheckError(
                    f"{self.url} puts a request off for over {LONGEST_WAIT} s "
                    f"({self.quote(Reply(response.status, content))}). Try again when it is less "
                    "busy, or raise its rate limit."
                )
            self._resume_at = max(self._resume_at, resume_at)
        raise NoReply("the check has ended")

    def _exchange(self, path: str, body: bytes, seconds: float) -> tuple[HTTPResponse, bytes]:
        deadline = time.monotonic() + seconds
        longest = REPLY_BYTES + REPLY_BYTES_PER_BYTE * len(body)
        content = bytearray()
        try:
            with self._connection(seconds) as connection:
                # A server that refuses a body as too large may close before it has read it all.
                with suppress(BrokenPipeError, ConnectionResetError):
                    connection.request("POST", self._prefix + path, body, self._headers)
                with connection.getresponse() as response:
                    # The timeout holds for each read, so a reply that trickles needs a deadline.
                    while chunk := response.read1(REPLY_BYTES):
                        content += chunk
                        if len(content) > longest or time.monotonic() > deadline:
                            raise TooLate(f"the reply had not ended after {len(content):,} bytes")
                    if response.length:
                        raise NoReply(f"the reply broke off after {len(content):,} bytes")
        except TimeoutError:
            raise TooLate(f"no reply came within {seconds:.3g} s") from None
        except ssl.SSLCertVerificationError as error:
            raise CheckError(
                f"The certificate of {self.url} is not trusted: {error.verify_message}. To trust "
                "one of your own, name its file in SSL_CERT_FILE."
            ) from None
        except (OSError, HTTPException, UnicodeError) as error:
            raise NoReply(self._without_key(str(error))) from None
        return response, bytes(content)

    @contextmanager
    def _connection(self, seconds: float) -> Iterator[HTTPConnection]:
        """The one that was last used, unless the server has closed it since."""
        connection = self._idle.get()
        try:
            if connection.sock and _is_readable(connection.sock):
                connection.close()
            if not connection.sock:
                connection.timeout = seconds
                connection.connect()
            elif connection.sock.gettimeout() != seconds:
                connection.sock.settimeout(seconds)
            yield connection
        except BaseException:
            connection.close()
            raise
        finally:
            self._idle.put(connection)

    def _raise_if_turned_away(self, response: HTTPResponse, content: bytes) -> None:
        if response.status in REDIRECTS:
            location = self._without_key(response.getheader("Location", "another address"))
            raise CheckError(
                f"{self.url} redirects to {location}, and requests go only to the address given. "
                "If that is the server, give it as --url."
            )
        if response.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            wish = "refuses the key in" if self._key else "wants a key. Put it in"
            said = self.quote(Reply(response.status, content))
            raise CheckError(f"{self.url} {wish} {KEY_VARIABLE}. It says: {said}")

    def quote(self, reply: Reply) -> str:
        """The reply in words that are fit for a report."""
        return f"HTTP {reply.status} {self._without_key(reply.body.decode(errors='replace'))}"

    def _without_key(self, text: str) -> str:
        """A server may echo the key, as it is, inside a JSON string or in a URL."""
        if self._key:
            in_json = msgspec.json.encode(self._key).decode()[1:-1]
            in_url = quote(self._key), quote(self._key, safe="")
            for spelling in (in_json.replace("/", "\\/"), in_json, *in_url, self._key):
                text = text.replace(spelling, "[key]")
        return " ".join(text[:QUOTED_CHARACTERS].split())

    def close(self) -> None:
        """A thread that waits for a reply is woken, which closing alone would not do."""
        self._closed.set()
        for connection in self._connections:
            if connected := connection.sock:
                with suppress(OSError):
                    connected.shutdown(socket.SHUT_RDWR)
            connection.close()


def _is_readable(connected: socket.socket) -> bool:
    poll = select.poll()
    poll.register(connected, select.POLLIN)
    return bool(poll.poll(0))


def _retry_after(response: HTTPResponse) -> float | None:
    """The seconds that the header asks for, as a number or as a date."""
    if (value := response.getheader("Retry-After")) is None:
        return None
    if date := parsedate_tz(value):
        return mktime_tz(date) - time.time()
    return float(value) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value.strip()) else 0
