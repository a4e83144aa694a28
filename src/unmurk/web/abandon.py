"""Stop work whose client has left."""

import asyncio
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextvars import ContextVar
from threading import Event
from typing import Any

from fastapi import HTTPException, Request

from unmurk import heartbeat
from unmurk.web.service import Queue

_abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)


async def unless_left(request: Request, work: asyncio.Future[Any]) -> None:
    """Wait for the work to end, or raise if the client leaves first. The request's body must have been read."""
    left = asyncio.ensure_future(request.receive())  # No other message can come now.
    await asyncio.wait([work, left], return_when=asyncio.FIRST_COMPLETED)
    if not left.cancel():
        raise HTTPException(409, "the work was cancelled")


async def render_for[Result](request: Request, queue: Queue, render: Callable[[], Result]) -> Result:
    """Render in this process, and give up at the next tile if the client leaves."""
    heartbeat.listener, abandoned = _stop_if_abandoned, Event()

    def watched() -> Result:
        token = _abandoned.set(abandoned)
        try:
            return render()
        finally:
            _abandoned.reset(token)

    work = asyncio.wrap_future(queue.submit(watched))
    try:
        await unless_left(request, work)
        return work.result()
    finally:
        abandoned.set()
        work.cancel()


def _stop_if_abandoned() -> None:
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise CancelledError
