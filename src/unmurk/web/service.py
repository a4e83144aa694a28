"""What the server's requests share: its settings, its disk and its queues."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from unmurk.engine.cores import usable_cores
from unmurk.scheduler.scheduler import Scheduler
from unmurk.settings import Settings
from unmurk.web.limits import Limits
from unmurk.web.refusals import busy
from unmurk.web.scratch import Scratch


class Queue(ThreadPoolExecutor):
    """Blocking work that the event loop waits for."""

    async def run[Result](self, work: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.wrap_future(self.submit(work, *arguments))


class Service:
    """Each kind of work has its own queue, so that a long clip holds up no picture, and no download a preview."""

    def __init__(self, settings: Settings, limits: Limits) -> None:
        self.settings, self.limits = settings, limits
        self.scratch = Scratch(limits.disk_bytes)
        self.scheduler = Scheduler(usable_cores(), responsive=True)
        self.requests = 0
        self.uploads, self.drafts, self.previews = Queue(2), Queue(2), Queue(2)
        self.pictures, self.clips = Queue(self.scheduler.max_pictures), Queue(1)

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

    def close(self) -> None:
        self.scheduler.close()
        for queue in (self.uploads, self.drafts, self.previews, self.pictures, self.clips):
            queue.shutdown(cancel_futures=True)
        self.scratch.close()
