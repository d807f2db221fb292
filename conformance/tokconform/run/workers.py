"""Where units of work run: in this process, on the machine's cores, or on a Dask cluster."""

import atexit
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from tokconform.core.model import CheckError
from tokconform.run.pool import Pool, WorkerDied
from tokconform.run.session import Job, Session
from tokconform.system.interrupts import uninterrupted

A = TypeVar("A")
R = TypeVar("R")

# Each worker, or each thread of a Dask worker, keeps its own port running between units.
_sessions: dict[tuple[int, int, str], Session] = {}


def _in_session(job: Job, work: Callable[[Session, A], R], argument: A, folder: str = "") -> R:
    key = os.getpid(), threading.get_ident(), job.token
    if key not in _sessions:
        with suppress(OSError):  # relative paths mean the same where the folder is shared
            os.chdir(folder)
        _sessions[key] = Session(job)
    return work(_sessions[key], argument)


def _close_sessions(token: str | None = None) -> None:
    for key in [key for key in _sessions if token in (None, key[2])]:
        _sessions.pop(key).close()


def _quit(*_: object) -> None:
    _close_sessions()
    os._exit(1)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process decides what Ctrl-C means
    signal.signal(signal.SIGTERM, _quit)

    def outlive_no_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=outlive_no_parent, daemon=True).start()


class Workers:
    """Runs units on `session` itself. Results always come in the order of the units."""

    count = 1  # units that run at once
    ahead = 1

    def __init__(self, session: Session) -> None:
        self.session = session

    def map(self, work: Callable[[Session, A], R], arguments: Iterable[A]) -> Iterator[tuple[A, R]]:
        pending: deque[tuple[A, Callable[[], R]]] = deque()
        for argument in arguments:
            pending.append((argument, self.submit(work, argument)))
            if len(pending) >= self.ahead:
                argument, result = pending.popleft()
                yield argument, result()
        while pending:
            argument, result = pending.popleft()
            yield argument, result()

    def submit(self, work: Callable[[Session, A], R], argument: A) -> Callable[[], R]:
        return lambda: work(self.session, argument)

    def stop(self) -> None:
        """End all workers and their ports, busy or not. A later `map` starts new ones."""


class Cores(Workers):
    """Runs units in processes on this machine."""

    def __init__(self, session: Session, count: int) -> None:
        super().__init__(session)
        self.count, self.ahead = count, 4 * count
        self.pool: Pool | None = None

    def submit(self, work: Callable[[Session, A], R], argument: A) -> Callable[[], R]:
        if not self.pool:
            with uninterrupted():  # this forks, and Python drops an exception raised in a fork hook
                self.pool = Pool(self.count, _start_worker, _quit)
                atexit.register(self.stop)  # or Python would wait for idle workers for ever
        future = self.pool.submit(_in_session, self.session.job, work, argument)

        def result() -> R:
            try:
                value: R = future.result()
            except WorkerDied:
                raise CheckError(
                    "A worker process died, most likely for lack of memory. Try a lower --jobs."
                ) from None
            return value

        return result

    def stop(self) -> None:
        if pool := self.pool:
            with uninterrupted():
                self.pool = None
                atexit.unregister(self.stop)
                pool.end()


class Cluster(Workers):
    """Dask runs a lost unit again, and each result is taken once, so a worker may die."""

    def __init__(self, session: Session, address: str) -> None:
        super().__init__(session)
        self.address = address
        self.client: Any = None

    def _connect(self) -> Any:
        try:
            from distributed import Client
        except ImportError:
            raise CheckError("--scheduler needs Dask: pip install 'dask[distributed]'.") from None
        client = None
        try:
            client = Client(self.address, timeout=15, set_as_default=False)
            client.wait_for_workers(1, timeout=60)
        except (OSError, ValueError) as error:
            if client:
                client.close()
            raise CheckError(
                f"No Dask scheduler with a worker answers at {self.address} ({error}). "
                f"Start `dask scheduler`, and `dask worker {self.address}`."
            ) from None
        self.count = max(1, sum(client.nthreads().values()))
        self.ahead = 4 * self.count
        return client

    def submit(self, work: Callable[[Session, A], R], argument: A) -> Callable[[], R]:
        self.client = self.client or self._connect()
        job = self.session.job
        # In a closure, so that Dask does not look inside the argument for task graphs.
        folder = os.getcwd()
        future = self.client.submit(lambda: _in_session(job, work, argument, folder), pure=False)

        def result() -> R:
            from concurrent.futures import CancelledError

            from distributed import KilledWorker

            try:
                value: R = future.result()
            except (KilledWorker, CancelledError) as error:
                raise CheckError(
                    f"The Dask cluster lost a group of cases, and could not run it again: {error}"
                ) from None
            return value

        return result

    def stop(self) -> None:
        if client := self.client:
            self.client = None
            with suppress(OSError, RuntimeError):
                client.run(_close_sessions, self.session.job.token, on_error="ignore")
            client.close()


def workers_for(session: Session, jobs: int, scheduler: str | None) -> Workers:
    job = session.job
    small_probe = job.spec.probe and "sweep" not in session.vocabulary.corpora
    if small_probe or not job.target.kind.in_workers:
        return Workers(session)
    if scheduler:
        return Cluster(session, scheduler)
    return Cores(session, jobs) if jobs > 1 else Workers(session)
