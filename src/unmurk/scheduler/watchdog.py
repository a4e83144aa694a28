"""Tell a worker that has run away from one that has much to do.

There is no limit on a job's length. What is limited is the CPU time and the memory that it takes between two signs of
progress, and the limits grow with the file. CPU time does not count waiting, so a busy machine, a slow disk, Ctrl-Z or
a laptop's sleep use none of it.
"""

import time
from dataclasses import dataclass
from functools import cache

from unmurk.errors import UnmurkError

CHECK_SECONDS = 0.1
# A deadlock uses no CPU. This is counted in checks, which stop when the whole program is suspended.
MIN_IDLE_SECONDS = 600


class WorkerError(UnmurkError):
    """The worker process crashed on this file, or had to be stopped."""


@dataclass(frozen=True)
class Allowance:
    """What a worker may use between two signs of progress."""

    cpu_seconds: float  # Of all its threads, on a fast machine. A slower one gets more.
    memory_bytes: float  # On top of what it held before.


class Watchdog:
    """Watches one worker from its last sign of progress. Call `check` every `CHECK_SECONDS`."""

    def __init__(self, pid: int, allowance: Allowance) -> None:
        self._pid, self._allowance = pid, allowance
        self._first: tuple[float, int] | None = None
        self._last_cpu = self._idle_seconds = 0.0

    def check(self) -> None:
        """Raise `WorkerError` if the worker has used more than its allowance since the first check."""
        import psutil  # Most jobs end before their first check.

        try:
            process = psutil.Process(self._pid)
            cpu, memory = sum(process.cpu_times()[:2]), process.memory_info().rss  # User and system time.
        except psutil.NoSuchProcess:  # The pool is about to notice.
            return
        self._first = self._first or (cpu, memory)
        used, grown, allowance = cpu - self._first[0], memory - self._first[1], self._allowance
        self._idle_seconds = self._idle_seconds + CHECK_SECONDS if cpu == self._last_cpu else 0
        self._last_cpu = cpu
        if grown > allowance.memory_bytes:
            raise _stopped(f"took over {allowance.memory_bytes / 1e9:.1f} GB, far more than a file of its size needs")
        if used > allowance.cpu_seconds and used > allowance.cpu_seconds * _slowness():
            raise _stopped(f"made no progress in {used:.0f} s of CPU time")
        if self._idle_seconds > max(MIN_IDLE_SECONDS, allowance.cpu_seconds):
            raise WorkerError("the work on this file hung", f"nothing happened for {self._idle_seconds:.0f} s")


def _stopped(because: str) -> WorkerError:
    return WorkerError("the file is probably damaged", f"the work on it was stopped, since it {because}")


@cache
def _slowness() -> float:
    """How many times slower this CPU is than the one that allowances were set on, where this sum takes 60 ms."""
    started = time.thread_time()
    sum(number * number for number in range(1_000_000))
    return (time.thread_time() - started) / 0.06
