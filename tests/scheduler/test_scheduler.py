import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmurk.scheduler.budget import Budget
from unmurk.scheduler.extent import Extent
from unmurk.scheduler.scheduler import Scheduler

CLIP = Extent(1, is_clip=True, pixels=10**6)


def picture(megapixels):
    return Extent(1, pixels=megapixels * 10**6)


@given(st.lists(st.integers(1, 10), max_size=20))
def test_a_budget_serves_everyone_and_is_never_overdrawn(shares):
    budget, held, totals = Budget(10), [], []

    def borrow(share):
        with budget.borrowed(share):
            held.append(share)
            totals.append(sum(held))
            time.sleep(0.001)
            held.remove(share)
        return share

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(borrow, shares, timeout=30)) == shares
    assert max(totals, default=0) <= 10


@pytest.mark.parametrize(
    ("cores", "extent", "at_once"),
    [(4, picture(1), 4), (16, picture(48), 4), (16, picture(500), 1), (128, picture(1), 32), (8, CLIP, 1)],
)
def test_files_overlap_as_far_as_cores_and_memory_allow(cores, extent, at_once):
    scheduler, has_begun = Scheduler(cores), threading.Event()

    def one_more():
        with scheduler.turn(extent):
            has_begun.set()

    with ThreadPoolExecutor() as threads, ExitStack() as turns:
        shares = [turns.enter_context(scheduler.turn(extent)) for _ in range(at_once)]
        threads.submit(one_more)
        assert not has_begun.wait(0.05)
    assert has_begun.is_set()
    assert (shares[0], shares[-1]) == (cores, cores // at_once)


def test_a_clip_holds_up_no_picture_and_draining_starts_nothing():
    scheduler = Scheduler(2)
    with scheduler.turn(CLIP), scheduler.turn(picture(200)) as threads:
        assert threads == 2
    scheduler.drain()
    with pytest.raises(CancelledError), scheduler.turn(picture(1)):
        pass


def test_allowances_grow_with_the_file():
    small, large = Extent(10**5, pixels=10**5).allowance(), Extent(10**9, pixels=500 * 10**6).allowance()
    assert small.cpu_seconds < 60 < 3600 < large.cpu_seconds
    assert small.memory_bytes < 2.1e9 < 500e6 * 4 * 4 * 3 < large.memory_bytes  # Three copies of float RGBA.
