import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmurk.batch import runner
from unmurk.batch.jobs import Job, Settings, Status
from unmurk.batch.report import Reporter
from unmurk.batch.runner import Budget, Runner
from unmurk.batch.storage import locate


class Gauge:
    """The most that was ever held at once."""

    def __init__(self):
        self.held = self.peak = 0
        self.lock = threading.Lock()

    def hold(self, amount, seconds):
        with self.lock:
            self.held += amount
            self.peak = max(self.peak, self.held)
        time.sleep(seconds)
        with self.lock:
            self.held -= amount


@given(st.lists(st.integers(1, 10), max_size=20))
def test_a_budget_serves_everyone_and_is_never_overdrawn(shares):
    budget, gauge = Budget(10), Gauge()

    def borrow(share):
        with budget.borrowed(share):
            gauge.hold(share, 0.001)
        return share

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(borrow, shares, timeout=30)) == shares
    assert gauge.peak <= 10


def jobs_for(names):
    return (Job(locate(name), locate(f"out/{name}")) for name in names)


@pytest.mark.parametrize(("cores", "pictures_that_fit", "at_once"), [(16, 3, 3), (4, 100, 4)])
def test_files_overlap_as_far_as_cores_and_memory_allow(pictures, monkeypatch, cores, pictures_that_fit, at_once):
    names = [f"{number}.jpg" for number in range(16)]
    pictures(*names)
    monkeypatch.setattr(runner, "PIXEL_BUDGET", pictures_that_fit * 100 * 150)
    gauge, restore_file, outcomes = Gauge(), runner.restore_file, []

    def watched(*arguments):
        gauge.hold(1, 0.1)
        return restore_file(*arguments)

    monkeypatch.setattr(runner, "restore_file", watched)
    Runner(Settings(fast=True), cores).run(jobs_for(names), outcomes.append)
    assert [outcome.status for outcome in outcomes] == [Status.RESTORED] * len(names)
    assert gauge.peak == at_once


def test_jobs_are_drawn_only_a_few_ahead(here):
    outcomes, ahead = [], []

    def jobs():
        for drawn, job in enumerate(jobs_for(f"{number}.jpg" for number in range(200))):
            ahead.append(drawn - len(outcomes))
            yield job

    Runner(Settings(), cores=2).run(jobs(), outcomes.append)
    assert len(outcomes) == 200
    assert max(ahead) <= 4


def test_a_log_gets_a_clips_progress_and_time_left_now_and_then(monkeypatch, capsys):
    reporter = Reporter(json_lines=False)
    for second in range(25):
        monkeypatch.setattr(time, "monotonic", lambda second=second: second)
        reporter.clip_progress(locate("a.mp4"), 10 * second, 1000)
    assert capsys.readouterr().err.splitlines() == [
        "a.mp4: frame 100 of 1000, 1 min 30 s left",
        "a.mp4: frame 200 of 1000, 1 min 20 s left",
    ]
