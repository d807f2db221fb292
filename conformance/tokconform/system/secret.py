"""The server's key and extra headers. No child process and no output gets them.

`TOKCONFORM_API_KEY` is sent as a bearer token. `TOKCONFORM_HEADERS` holds other headers, one a
line, and each value there is kept secret as the key is. With HTTPS, a proxy sees only
`Proxy-Authorization`, and the server only the others.

- No child process inherits those variables. Nor does it inherit another variable whose value, or a
  word of it, is the key or a header's value of 10 characters or more.
- Where a server or a port prints the key, or any 10 characters of it in a row, a report has
  `[key]`. That holds under the escapes of JSON, URLs and HTML, in either letter case, and in hex or
  base64.
- A result that spells a key of 10 characters or more is an error and is not shown, unless the input
  spells it too.
- A URL with a password, a query or the key is refused, since reports show the URL.
"""

import base64
import html
import os
import re
from collections.abc import Iterator
from functools import cache

KEY_VARIABLE = "TOKCONFORM_API_KEY"
HEADERS_VARIABLE = "TOKCONFORM_HEADERS"  # a line "Name: value" for each
MASK = "[key]"
# A server may cut the key short or wrap it in lines, so any run of this many characters is masked.
TELLING_LENGTH = 10
MOST_ESCAPINGS = 4  # one inside another, as when a proxy's JSON quotes a server's JSON
_ESCAPE = re.compile(
    r"(?:\\u|\\x|%)(?P<hex>(?<=u)[0-9a-f]{4}|[0-9a-f]{2})|\\(?P<itself>\W)|&#?\w{1,8};",
    re.ASCII | re.IGNORECASE,
)


def key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


def headers() -> list[tuple[str, str]]:
    """Each name with its value. A line with no colon is all value, since it may be a secret."""
    lines = filter(None, map(str.strip, os.environ.get(HEADERS_VARIABLE, "").split("\n")))
    parts = (line.partition(":") if ":" in line else ("", "", line) for line in lines)
    return [(name.strip(), value.strip()) for name, _, value in parts]


def secrets() -> list[str]:
    """The key, and each header's value, with and without a first word such as "Basic"."""
    values = (value for _, value in headers())
    return [*filter(None, [key(), *(s for v in values for s in (v, v.partition(" ")[2]))])]


def holds_long_secret(data: bytes) -> bool:
    """A short one may be there by chance."""
    text = data.decode(errors="replace")
    return _masked(text, [s for s in secrets() if len(s) >= TELLING_LENGTH]) != text


def environment_without_key() -> dict[str, str]:
    """For a child process. Users often copy the key from another variable, so that goes too."""
    # A header's value may be as plain as "1", which many variables have too.
    hidden = {s for s in secrets() if s == key() or len(s) >= TELLING_LENGTH}
    return {
        name: value
        for name, value in os.environ.items()
        if name != HEADERS_VARIABLE and hidden.isdisjoint([value.strip(), *value.split()])
    }


def without_key(text: str) -> str:
    """Mask each secret: as it is, escaped for JSON, a URL or HTML, or encoded in hex or base64."""
    return _masked(text, secrets())


def _masked(text: str, unshown: list[str]) -> str:
    if not unshown:
        return text
    hidden = sorted(
        (places[found.start()], places[found.end()])
        for reading, places in _readings(text)
        for secret in unshown
        for part in _telling_parts(secret)
        for found in part.finditer(reading)
    )
    kept, done = list[str](), 0
    for start, stop in hidden:
        if start > done or not kept:
            kept += [text[done:start], MASK]
        done = max(done, stop)
    return "".join(kept) + text[done:]


def _readings(text: str) -> Iterator[tuple[str, range | list[int]]]:
    """The text, and then the text with each further layer of escapes undone, in lower case.

    With each comes the place in the original text of each of its characters, and of its end.
    """
    places: range | list[int] = range(len(text) + 1)
    for _ in range(MOST_ESCAPINGS + 1):
        # Only ASCII is lowered, since lowering other letters can change their number.
        yield text.encode(errors="surrogatepass").lower().decode(errors="surrogatepass"), places
        if not _ESCAPE.search(text):
            return
        moved, done = list[int](), 0
        for escape in _ESCAPE.finditer(text):
            moved += places[done : escape.start() + 1]
            done = escape.end()
        text, places = _ESCAPE.sub(_unescaped, text), [*moved, *places[done:]]


def _unescaped(escape: re.Match[str]) -> str:
    if escape["hex"]:
        return chr(int(escape["hex"], 16))
    return escape["itself"] or html.unescape(escape[0])[:1] or " "


@cache
def _telling_parts(secret: str) -> list[re.Pattern[str]]:
    # A key that looks as if it held an escape is changed by the readings too.
    spellings = {reading for reading, _ in _readings(secret)}
    spellings |= {spelling.replace(" ", "+") for spelling in spellings}  # as in a form
    data = secret.encode(errors="replace")
    encoded = [data.hex()]
    for skipped in range(3):  # base64 spells bytes in threes, and the key may begin anywhere in one
        whole = data[skipped : len(data) - (len(data) - skipped) % 3]
        encoded += [base64.b64encode(whole).decode(), base64.urlsafe_b64encode(whole).decode()]
    spellings |= {text.lower() for text in encoded if len(text) >= TELLING_LENGTH}
    parts = {
        spelling[start : start + TELLING_LENGTH]
        for spelling in spellings
        for start in range(max(len(spelling) - TELLING_LENGTH, 0) + 1)
    }
    return [re.compile(re.escape(part)) for part in parts]
