"""Restore files as they finish arriving in a folder."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from unmurk.batch.jobs import Job, Outcome, Report, Status
from unmurk.batch.storage import Location
from unmurk.errors import UnmurkError

QUIET_SECONDS = 2  # A file has arrived when its size and time stay the same for this long.
_SCAN_SHARE = 0.1  # Of the time, at most, is spent on looking.


def arrivals(plan: Callable[[], Iterable[Job | Outcome]], report: Report) -> Iterator[list[Job]]:
    """Plan again and again, and yield the jobs whose inputs have stopped changing. This never ends.

    Listing works on network shares and buckets, which send no events. A file is tried once, and again if it changes.
    """
    seen: dict[Location, str] = {}  # Each waiting input's stamp at the last look.
    tried: dict[Location, str] = {}
    failures: set[tuple[Location, str | None]] | None = None
    while True:
        started, stamps, ready, failing = time.monotonic(), {}, [], set()
        for item in plan():
            if isinstance(item, Job):
                with suppress(OSError, UnmurkError):  # It may have been renamed since it was listed.
                    if stamp := item.source.stamp():
                        stamps[item.source] = stamp
                        ready += [item] * (seen.get(item.source) == stamp != tried.get(item.source))
            else:
                is_failure, failure = item.status is Status.FAILED, (item.source, item.reason)
                failing |= {failure} if is_failure else set()
                if failures is None or (is_failure and failure not in failures):
                    report(item)
        tried = {source: stamp for source, stamp in tried.items() if source in stamps}
        tried |= {job.source: stamps[job.source] for job in ready}
        seen, failures, scanned = stamps, failing, time.monotonic()
        if ready:
            yield ready
        time.sleep(max(scanned + max(QUIET_SECONDS, (scanned - started) / _SCAN_SHARE) - time.monotonic(), 0))
