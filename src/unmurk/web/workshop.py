"""The server's threads, memory and disk, shared fairly among its requests."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from unmurk.batch.jobs import Settings
from unmurk.engine.cores import usable_cores
from unmurk.scheduler.budget import Budget
from unmurk.scheduler.scheduler import PIXEL_BUDGET
from unmurk.web.limits import Limits
from unmurk.web.refusals import busy
from unmurk.web.scratch import Scratch

Result = TypeVar("Result")


class Workshop:
    """Each kind of work has its own queue, so that a long clip holds up no picture, and no picture a draft."""

    def __init__(self, settings: Settings, limits: Limits) -> None:
        self.settings, self.limits = settings, limits
        self.scratch = Scratch(limits.disk_bytes)
        self.closing = threading.Event()
        self.requests = 0
        self._cores, self._memory = usable_cores(), Budget(PIXEL_BUDGET)
        self._checks, self._drafts = ThreadPoolExecutor(2), ThreadPoolExecutor(2)
        self._pictures, self._clips = ThreadPoolExecutor(self._cores), ThreadPoolExecutor(1)
        self._unfinished_pictures: set[Future[Any]] = set()

    @contextmanager
    def admitted(self) -> Iterator[None]:
        """Count a request while it lasts. Call this on the event loop."""
        if self.requests >= self.limits.requests:
            raise busy("the server is busy; try again shortly")
        self.requests += 1
        try:
            yield
        finally:
            self.requests -= 1

    async def check(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Run work that reads no pixels."""
        return await asyncio.wrap_future(self._checks.submit(work, *arguments))

    async def draft(self, work: Callable[[int], Result]) -> Result:
        """Run work on a screenful of pixels. Here and below, `work` is told how many threads it may use."""
        return await asyncio.wrap_future(self._drafts.submit(work, self._cores))

    def submit_picture(self, work: Callable[[int], Result], pixels: int) -> Future[Result]:
        def within_budget() -> Result:
            with self._memory.borrowed(min(pixels, PIXEL_BUDGET)):
                at_once = min(len(self._unfinished_pictures), PIXEL_BUDGET // pixels, self._cores)
                return work(self._cores // max(at_once, 1))

        future = self._pictures.submit(within_budget)
        self._unfinished_pictures.add(future)
        future.add_done_callback(self._unfinished_pictures.discard)
        return future

    def submit_clip(self, work: Callable[[int], Result]) -> Future[Result]:
        return self._clips.submit(work, self._cores)

    def close(self) -> None:
        self.closing.set()
        for pool in (self._checks, self._drafts, self._pictures, self._clips):
            pool.shutdown(cancel_futures=True)
        self.scratch.close()
