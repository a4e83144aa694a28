"""Drop clients that stall, so that the places, files and sockets that they hold are free for others."""

import asyncio
import time
from typing import Any

from fastapi import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from unmurk.web.limits import Limits


class BodyDeadline:
    """Middleware that answers 408 to a request whose body stops, or only trickles."""

    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self._app, self._limits = app, limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        limits, has_more = self._limits, scope["type"] == "http"
        seconds_left = limits.silent_seconds  # Waiting spends them, and bytes earn them back.

        async def receive_in_time() -> Message:
            nonlocal has_more, seconds_left
            if not has_more:
                return await receive()
            started = time.monotonic()
            try:
                async with asyncio.timeout(seconds_left):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "the upload stopped before its end", {"Connection": "close"}) from None
            has_more, earned = message.get("more_body", False), len(message.get("body", b"")) / limits.bytes_a_second
            seconds_left = min(seconds_left - (time.monotonic() - started) + earned, limits.silent_seconds)
            return message

        await self._app(scope, receive_in_time, send)


class ImpatientProtocol(H11Protocol):
    """Ends a connection whose client sends no request, or stops reading its answer. Uvicorn would wait for ever."""

    def __init__(self, limits: Limits, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._limits = limits
        self._timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._wait_for_client()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._wait_for_client()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._wait_for_client()

    def _wait_for_client(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(self._limits.silent_seconds, self._end_if_stalled)

    def _end_if_stalled(self) -> None:
        if self in self.connections and (self.flow.write_paused or not self.cycle or self.cycle.response_complete):
            self.transport.abort()
