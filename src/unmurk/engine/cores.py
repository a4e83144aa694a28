"""Share work among the cores: that of one picture, or many pictures."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

SAMPLES_PER_THREAD = 300_000


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if its container's CPU quota pays for fewer."""
    cores = os.process_cpu_count() or 1
    return min(cores, _own_quota() or cores)


def cpu_quota(root: Path, groups: str) -> int | None:
    """The tightest quota, in whole cores, of the control groups that /proc/self/cgroup lists and those above them.

    Args:
        root: where control groups are mounted. A container sees its own group there, and not the path that is listed.
        groups: the text of /proc/self/cgroup.
    """
    quotas = []
    for line in groups.splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        # Version 1 names its controllers, and has two files where version 2 has one.
        mount, files = (
            (root / "cpu", ("cpu.cfs_quota_us", "cpu.cfs_period_us")) if controllers else (root, ("cpu.max",))
        )
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # No quota is written "max" or -1.
                quota, period = map(int, " ".join((mount / folder / name).read_text() for name in files).split())
                quotas += [math.ceil(quota / period)] * (quota > 0)
    return min(quotas, default=None)


@cache
def _own_quota() -> int | None:
    try:
        return cpu_quota(Path("/sys/fs/cgroup"), Path("/proc/self/cgroup").read_text())
    except OSError:  # Only Linux has control groups.
        return None


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    # One for each process, since a forked child inherits a pool but none of its threads.
    return ThreadPoolExecutor(usable_cores(), thread_name_prefix="unmurk")


class Once:
    """Values that are each made by the first thread to ask. Others wait for that one value alone."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def __call__[Value](self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values:
                self._values[key] = make()
        return cast(Value, self._values[key])

    def __getstate__(self) -> dict[str, Any]:
        return {"_values": dict(self._values), "_locks": {}}  # Locks cannot go to another process.


def for_bands(work: Callable[[int, int], None], rows: int, samples: int, threads: int) -> None:
    """Call `work(first, last)` on bands that cover `rows`. Few `samples` in all are not worth waking a thread."""
    count = max(1, min(threads, rows, samples // SAMPLES_PER_THREAD))
    side_by_side(*(partial(work, rows * band // count, rows * (band + 1) // count) for band in range(count)))


def in_order[Value](calls: Iterable[Callable[[], Value]], threads: int) -> Generator[Value]:
    """The results of calls that run on `threads` threads. At most twice that many are taken ahead of the reader.

    An error comes in its turn, even if it is from `calls` itself.
    """
    if threads == 1:
        yield from (call() for call in calls)
        return
    pool, pending = ThreadPoolExecutor(threads, "unmurk-picture"), deque[Future[Value]]()

    def started() -> Iterator[Future[Value]]:
        try:
            yield from map(pool.submit, calls)
        except Exception as error:
            failed = Future[Value]()
            failed.set_exception(error)
            yield failed

    try:
        for future in started():
            pending.append(future)
            while pending and (len(pending) == 2 * threads or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def side_by_side(*calls: Callable[[], Any]) -> list[Any]:
    """The results of calls that run at once. Put the longest first: it runs on this thread, with no wait for another.

    This thread then takes back those that none has started, as happens on a busy machine.
    """
    others = [_pool(os.getpid()).submit(call) for call in calls[1:]]
    try:
        first = calls[0]()
        return [
            first,
            *(call() if other.cancel() else other.result() for call, other in zip(calls[1:], others, strict=True)),
        ]
    finally:
        for other in others:  # After an error, too, nothing goes on in the background.
            if not other.cancel():
                other.exception()
