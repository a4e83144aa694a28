"""One upload on its way through `restore_file`."""

import asyncio
import json
import logging
import time
from concurrent.futures import CancelledError, Future
from typing import Literal, Self

from fastapi import HTTPException
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from unmurk.files import Restored
from unmurk.files.names import COMPARISON_TAG, RESULT_TAG
from unmurk.web.options import Options
from unmurk.web.refusals import explain
from unmurk.web.service import Service
from unmurk.web.uploads import Upload

logger = logging.getLogger(__name__)

State = Literal["queued", "running", "finished", "failed", "cancelled"]


class JobStatus(BaseModel):
    state: State
    done: int = Field(description="A clip's frames so far.")
    total: int = Field(description="A clip's frames in all, or 0 while that is unknown.")
    seconds_left: float | None = None
    task: str | None = Field(default=None, description="Once finished: what was corrected.")
    changed: bool | None = Field(default=None, description="Once finished: whether any pixel was restored.")
    notes: list[str] = Field(default=[], description="Once finished: such as what the result's format could not hold.")
    detail: str | None = Field(default=None, description="Once failed: why.")


class Restoration:
    """It is queued when it is made. When its last holder releases it, the work stops and its files go.

    Use it on the event loop.
    """

    def __init__(self, upload: Upload, options: Options, service: Service) -> None:
        self.upload, self.options, self._service = upload, options, service
        suffix = options.suffix_for(upload.path.name)
        self._holders, self._is_cancelled = 1, False
        self._done = self._total = 0
        self._started: float | None = None
        self._folder = service.scratch.new_folder()
        self._inputs = [path.parent for path in (upload.path, *options.pictures)]
        for folder in self._inputs:
            service.scratch.hold(folder)
        self.target = self._folder / f"result{suffix}"
        self._comparison = self._folder / "comparison.jpg" if options.compare else None
        self._work = (service.clips if upload.extent.is_clip else service.pictures).submit(self._restore)
        self._work.add_done_callback(self._end)
        self.ended = asyncio.wrap_future(self._work)
        # asyncio would log the failure of work that nobody waits for any more.
        self.ended.add_done_callback(lambda ended: ended.cancelled() or ended.exception())

    @property
    def state(self) -> State:
        if self._is_cancelled or self._work.cancelled():
            return "cancelled"
        if self._work.done():
            return "failed" if self._work.exception() else "finished"
        return "queued" if self._started is None else "running"

    @property
    def is_busy(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def is_usable(self) -> bool:
        """Whether it has a result, or may yet have one."""
        return self.state not in ("failed", "cancelled")

    def status(self) -> JobStatus:
        status = JobStatus(state=self.state, done=self._done, total=self._total)
        if status.state == "finished":
            restored = self._work.result()
            status.task, status.changed, status.notes = restored.task, restored.changed, list(restored.notes)
        elif status.state == "failed":
            status.detail = explain(self._work.exception(), self._service.scratch).detail
        elif status.state == "running" and self._started and status.done and status.total:
            status.seconds_left = round((time.monotonic() - self._started) * max(status.total / status.done - 1, 0), 1)
        return status

    def hold(self) -> Self:
        self._holders += 1
        return self

    def release(self) -> None:
        self._holders -= 1
        if not self._holders:
            self.cancel()
            self._work.add_done_callback(lambda _: self._service.scratch.release(self._folder))

    def cancel(self) -> None:
        """Stop the work, for all its holders. A finished result stays."""
        if self.is_busy:
            self._is_cancelled = True
            self._work.cancel()

    def result(self) -> Restored:
        """What was done. Raises what the work raised, or status 409 if it has not come to its end."""
        if (state := self.state) not in ("finished", "failed"):
            raise HTTPException(409, f"there is no result, since the job is {state}")
        return self._work.result()

    def as_response(self) -> FileResponse:
        restored = self.result()
        headers = {
            "Unmurk-Task": restored.task,
            "Unmurk-Changed": json.dumps(restored.changed),
            "Unmurk-Notes": json.dumps(restored.notes),
        }
        path, tag = (self._comparison, COMPARISON_TAG) if self._comparison else (self.target, RESULT_TAG)
        return FileResponse(path, headers=headers, filename=f"{self.upload.stem}{tag}{path.suffix}")

    def _restore(self) -> Restored:
        self._started = time.monotonic()
        try:
            restored = self._service.scheduler.restore(
                self.upload.path,
                self.target,
                self._comparison,
                self.options.settings,
                self.options.files,
                extent=self.upload.extent,
                progress=self._advance,
                cancelled=lambda: self._is_cancelled,
            )
            self._service.scratch.charge(self._folder)
        except BaseException as error:
            self._service.scratch.empty(self._folder)
            if isinstance(error, CancelledError):
                raise HTTPException(409, "the work was cancelled") from None
            if explain(error, self._service.scratch).status_code == 500:
                logger.exception("a restoration failed")
            raise
        return restored

    def _advance(self, done: int, total: int) -> None:
        self._done, self._total = done, total
        self._service.scratch.charge(self._folder)

    def _end(self, _: Future[Restored]) -> None:
        for folder in self._inputs:
            self._service.scratch.release(folder)
