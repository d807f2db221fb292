"""Where a server is and how to reach it, as the user's options say."""

from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from tokconform.core.model import CheckError
from tokconform.system.secret import HEADERS_VARIABLE, KEY_VARIABLE, TELLING_LENGTH, key


class ServerOptions(NamedTuple):
    """Each is an option of `check` that says more of --url."""

    api: str | None = None  # if it is not given, the server shows which it speaks
    model: str | None = None
    proxy: str | None = None
    client_cert: str | None = None
    client_key: str | None = None

    @property
    def flags(self) -> list[str]:
        given = ((name, value) for name, value in self._asdict().items() if value is not None)
        return [word for name, value in given for word in (f"--{name.replace('_', '-')}", value)]


def checked_url(url: str, flag: str = "--url") -> SplitResult:
    """No message here repeats the URL, since it may hold a secret."""
    try:
        parts = urlsplit(url)
        whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        whole = False
    if not whole or not url.isprintable() or " " in url:
        raise CheckError(f"{flag} takes a whole address, such as http://127.0.0.1:8080.")
    # A short key, such as "1", may stand in an address by chance, so it must be a whole segment.
    places = unquote(url) if len(key()) >= TELLING_LENGTH else unquote(parts.path).split("/")
    holds_key = key() and key() in places
    if "@" in url or parts.query or parts.fragment or holds_key:
        remedy = {
            "--url": f"Put the server's key in {KEY_VARIABLE}.",
            "--proxy": f"Put a line 'Proxy-Authorization: Basic ...' in {HEADERS_VARIABLE}.",
        }
        raise CheckError(
            f"{flag} takes no password, key, query or fragment, since reports show it. "
            + remedy[flag]
        )
    return parts


def check_address(url: str, options: ServerOptions) -> None:
    secure = checked_url(url).scheme == "https"
    if options.proxy is not None:
        checked_url(options.proxy, "--proxy")
    if options.client_key is not None and options.client_cert is None:
        raise CheckError("--client-key is the key of a certificate. Add --client-cert FILE.")
    if options.client_cert is not None and not secure:
        raise CheckError("--client-cert needs a --url that begins with https://.")
