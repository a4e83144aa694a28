import errno
import logging
import os
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
from faults import sitecustomize as faults
from faults import work
from systems import needs_cpu_times

from unmurk.errors import UnmurkError
from unmurk.scheduler import watchdog
from unmurk.scheduler.pool import WorkerPool
from unmurk.scheduler.watchdog import Allowance, WorkerError

AMPLE, TIGHT = Allowance(1000, 10**10), Allowance(0.5, 100 * 10**6)


@pytest.fixture
def pool():
    """With a worker that has done its imports."""
    with closing(WorkerPool(1)) as pool:
        pool.call(work.in_steps, 0, "", allowance=AMPLE)
        yield pool


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (faults.crash, r"crashed \((Segmentation fault|exit status)"),
        (faults.abort, r"crashed \((Abort|exit status)"),
        pytest.param(faults.loop, "no progress in .* s of CPU time", marks=needs_cpu_times),
        (faults.allocate, "took over 0.1 GB"),
        pytest.param(faults.hang, "hung", marks=needs_cpu_times),
    ],
)
def test_a_worker_at_fault_is_replaced(pool, monkeypatch, fault, cause):
    monkeypatch.setattr(watchdog, "MIN_IDLE_SECONDS", 0 if fault is faults.hang else 600)
    first = pool.call(os.getpid, allowance=AMPLE)
    with pytest.raises(WorkerError, match=cause):
        pool.call(fault, allowance=TIGHT if fault in (faults.loop, faults.allocate, faults.hang) else AMPLE)
    assert not psutil.pid_exists(first)
    assert pool.call(os.getpid, allowance=AMPLE) not in (first, os.getpid())


@pytest.mark.parametrize("says_so", ["progress", "heartbeat"])
def test_long_work_that_makes_progress_is_left_alone(pool, says_so):
    told = []
    assert pool.call(work.in_steps, 10, says_so, allowance=TIGHT, progress=lambda *frames: told.append(frames)) == 10
    assert told == [(step, 10) for step in range(10) if says_so == "progress"]


def test_waiting_uses_no_allowance(pool):
    assert pool.call(time.sleep, 1, allowance=TIGHT) is None


def test_a_slow_cpu_gets_more_time(pool, monkeypatch):
    monkeypatch.setattr(watchdog, "_slowness", lambda: 10**4)
    assert pool.call(sum, range(30_000_001), allowance=Allowance(0.01, 10**9)) == 15_000_000 * 30_000_001


def test_a_file_is_not_blamed_for_what_an_earlier_one_left(pool):
    assert len({pool.call(work.die_if_used, allowance=AMPLE) for _ in range(2)}) == 2


def test_an_idle_worker_that_was_killed_costs_nothing(pool):
    psutil.Process(first := pool.call(os.getpid, allowance=AMPLE)).kill()
    assert pool.call(os.getpid, allowance=AMPLE) != first


def test_errors_and_logs_reach_the_parent_and_the_worker_stays(caplog):
    caplog.set_level(logging.DEBUG, "unmurk")
    with closing(WorkerPool(1)) as pool:
        first = pool.call(os.getpid, allowance=AMPLE)
        with pytest.raises(UnmurkError, match="cannot write: the disk is full") as caught:
            pool.call(work.fail_to_write, allowance=AMPLE)
        with pytest.raises(RuntimeError, match=r"Unpicklable\('code 7'\)"):
            pool.call(work.fail_oddly, allowance=AMPLE)
        assert pool.call(os.getpid, allowance=AMPLE) == first
    assert caught.value.__cause__.errno == errno.ENOSPC
    assert "about to write x.jpg" in caplog.messages


@needs_cpu_times
def test_closing_cancels_a_call_that_would_never_end(pool, eventually):
    worker = psutil.Process(pool.call(os.getpid, allowance=AMPLE))
    idle = worker.cpu_times().user
    with ThreadPoolExecutor() as threads:
        call = threads.submit(pool.call, faults.loop, allowance=AMPLE)
        eventually(lambda: worker.cpu_times().user > idle + 0.05)
        pool.close()
        assert isinstance(call.exception(), CancelledError)
    assert not worker.is_running()
