"""Ctrl-C, SIGTERM and SIGHUP, kept out of the few steps that must not be left half done."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal that comes inside the block is handled at its end.

    Handlers are swapped, not masked: a mask holds for one thread, and a child would inherit it.
    """
    came: list[int] = []
    in_main = threading.current_thread() is threading.main_thread()  # the only one to run handlers
    handlers = {stop: old for stop in STOPS if in_main and callable(old := signal.getsignal(stop))}
    try:
        for stop in handlers:
            signal.signal(stop, lambda number, _: came.append(number))
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        if came:
            signal.raise_signal(came[0])
