"""A pool of processes that can be ended while they are busy, which the standard one cannot."""

import multiprocessing
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from queue import SimpleQueue
from typing import Any

SECONDS_TO_QUIT = 2


class WorkerDied(Exception):
    """A process ended before it had answered."""


def _serve(connection: Connection, start: Callable[[], None], finish: Callable[[], None]) -> None:
    """Answer each call with its result and None, or with None and its exception."""
    start()
    with suppress(EOFError, ConnectionError):  # the main process has gone
        while True:
            function, arguments = connection.recv()
            try:
                connection.send((function(*arguments), None))
            except BaseException as error:
                error.add_note(f"In a worker process:\n{traceback.format_exc()}")
                connection.send((None, error))
    finish()


class Pool:
    """Each process has a pipe of its own, and a thread here that waits for its answer.

    A pipe ends when its process does, so no thread waits for the rest of a half-sent answer.
    """

    def __init__(self, count: int, start: Callable[[], None], finish: Callable[[], None]) -> None:
        """Each process calls `start` first, and `finish` if the main process goes away."""
        # Forked workers share the vocabulary and the oracles that are already loaded.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self._processes: list[BaseProcess] = []
        self._idle = SimpleQueue[Connection]()
        for _ in range(count):
            ours, theirs = context.Pipe()
            with theirs:
                process = context.Process(target=_serve, args=(theirs, start, finish))
                process.start()
            self._processes.append(process)
            self._idle.put(ours)
        self._threads = ThreadPoolExecutor(count)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._threads.submit(self._call, function, arguments)

    def _call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        connection = self._idle.get()
        try:
            connection.send((function, arguments))
            result, error = connection.recv()
        except (EOFError, OSError):
            raise WorkerDied from None
        finally:
            self._idle.put(connection)
        if error:
            raise error
        return result

    def end(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in self._processes:
            process.terminate()
        deadline = time.monotonic() + SECONDS_TO_QUIT
        for process in self._processes:
            # One that was just forked, or is inside a library's native code, does not react.
            if not wait([process.sentinel], max(0, deadline - time.monotonic())):
                process.kill()
            process.join()
        self._threads.shutdown()
        while not self._idle.empty():
            self._idle.get().close()
