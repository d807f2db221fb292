"""The pool gives results and errors, notices a dead worker, and ends busy ones."""

import multiprocessing
import os
import time

import pytest

from tokconform.run.pool import Pool, WorkerDied


@pytest.fixture
def pool():
    before = set(multiprocessing.active_children())
    yield (started := Pool(2, os.getpid, os.getpid))
    started.end()
    assert set(multiprocessing.active_children()) == before


def test_calls_run_in_other_processes(pool):
    futures = [pool.submit(pow, n, 2) for n in range(20)]
    assert [future.result() for future in futures] == [n * n for n in range(20)]
    assert pool.submit(os.getpid).result() != os.getpid()


def test_an_error_comes_back_with_its_traceback_and_the_worker_goes_on(pool):
    for _ in range(3):
        with pytest.raises(ZeroDivisionError, match="In a worker process"):
            pool.submit(divmod, 1, 0).result()
    assert pool.submit(abs, -1).result() == 1


def test_a_worker_that_dies_is_not_waited_for(pool):
    with pytest.raises(WorkerDied):
        pool.submit(os._exit, 1).result()


def test_ending_stops_what_runs_and_cancels_what_waits(pool):
    futures = [pool.submit(time.sleep, 600) for _ in range(3)]
    pool.end()
    assert all(
        future.cancelled() or isinstance(future.exception(), WorkerDied) for future in futures
    )
