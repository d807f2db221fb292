"""gzip and zstd, as streams that notice a cut-off file and a bomb."""

import re
import zlib
from collections.abc import Iterator
from typing import Any

from tokconform.model import CheckError

# Text shrinks to a third or, if it is very repetitive, a hundredth.
WINDOW_BYTES = 64 << 10
MAX_WINDOW_EXPANSION = 32 << 20
# zstandard's decoder takes no bound on its output, so only small inputs keep that small.
_FEED_BYTES = 512

_GZIP = b"\x1f\x8b"
_ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # a frame, or a skippable one
_UNREAD = {
    "a bzip2 file": re.compile(rb"BZh[1-9]1AY&SY"),
    "an xz file": re.compile(rb"\xfd7zXZ\x00"),
    "a zip archive or a spreadsheet": re.compile(rb"PK\x03\x04"),
    "a tar archive": re.compile(rb".{257}ustar(\x0000|  \x00)", re.DOTALL),
    "an Arrow file": re.compile(rb"ARROW1\x00\x00"),
}


def compression_of(head: bytes) -> str | None:
    return "gzip" if head.startswith(_GZIP) else "zstd" if _ZSTD.match(head) else None


def refuse_archives(head: bytes, label: str) -> None:
    for what, signature in _UNREAD.items():
        if signature.match(head):
            raise CheckError(
                f"{label} is {what}, which tokconform does not read. "
                "Unpack it, or save it as text, CSV, JSON Lines or Parquet."
            )


def decompressed(chunks: Iterator[bytes], compression: str, label: str) -> Iterator[bytes]:
    """All members or frames, joined. Chunks come in, and are judged, a window at a time."""
    import zstandard

    # The largest window, for files made with `zstd --long=31`.
    zstd = zstandard.ZstdDecompressor(max_window_size=1 << 31)
    decoder: Any = None
    for window in chunks:
        output = bytearray()
        for start in range(0, len(window), _FEED_BYTES):
            data = window[start : start + _FEED_BYTES]
            # Zeros between members are padding, as from a tape or a block device.
            while data := data if decoder else data.lstrip(b"\0"):
                if decoder is None:
                    gzip = compression == "gzip"
                    decoder = zlib.decompressobj(wbits=31) if gzip else zstd.decompressobj()
                try:
                    output += decoder.decompress(data)
                except (zlib.error, zstandard.ZstdError) as error:
                    raise CheckError(
                        f"{label}: the {compression} data is damaged ({error}). Get a fresh copy."
                    ) from None
                data, decoder = (decoder.unused_data, None) if decoder.eof else (b"", decoder)
            if len(output) > MAX_WINDOW_EXPANSION:
                raise CheckError(
                    f"{label}: {WINDOW_BYTES >> 10} KiB of this file expand past the limit of "
                    f"{MAX_WINDOW_EXPANSION >> 20} MiB, as a compression bomb would. "
                    "If you trust it, decompress it first."
                )
        yield bytes(output)
    if decoder is not None:
        raise CheckError(f"{label}: the {compression} data is cut off. Get a fresh copy.")
