"""One upload on its way through `restore_file`."""

import asyncio
import json
from concurrent.futures import CancelledError

from fastapi import HTTPException
from fastapi.responses import FileResponse

from unmurk.files import Restored
from unmurk.files.names import COMPARISON_TAG, RESULT_TAG
from unmurk.web.options import Options
from unmurk.web.service import Service
from unmurk.web.uploads import Upload


class Restoration:
    """It is queued when it is made, and its files stay until it is discarded. `done` and `total` count frames."""

    def __init__(self, upload: Upload, options: Options, service: Service) -> None:
        self.upload, self.options, self._service = upload, options, service
        self.done = self.total = 0
        self._is_discarded = False
        suffix = options.suffix_for(upload.path.name)
        self._folder = service.scratch.new_folder()
        self.target = self._folder / f"result{suffix}"
        self._comparison = self._folder / "comparison.jpg" if options.compare else None
        self._work = (service.clips if upload.extent.is_clip else service.pictures).submit(self._restore)
        self.finished = asyncio.wrap_future(self._work)
        # asyncio would log the failure of work that nobody waits for any more.
        self.finished.add_done_callback(lambda finished: finished.cancelled() or finished.exception())

    def discard(self) -> None:
        """Stop, if it is still under way, and remove its files."""
        self._is_discarded = True
        self._work.add_done_callback(lambda _: self._service.scratch.remove(self._folder))

    def as_response(self) -> FileResponse:
        restored = self.finished.result()
        headers = {
            "Unmurk-Task": restored.task,
            "Unmurk-Changed": json.dumps(restored.changed),
            "Unmurk-Notes": json.dumps(restored.notes),
        }
        path, tag = (self._comparison, COMPARISON_TAG) if self._comparison else (self.target, RESULT_TAG)
        return FileResponse(path, headers=headers, filename=f"{self.upload.stem}{tag}{path.suffix}")

    def _restore(self) -> Restored:
        try:
            restored = self._service.scheduler.restore(
                self.upload.path,
                self.target,
                self._comparison,
                self.options.settings,
                self.options.files,
                extent=self.upload.extent,
                progress=self._advance,
                cancelled=lambda: self._is_discarded,
            )
            self._service.scratch.charge(self._folder)
        except BaseException as error:
            self._service.scratch.remove(self._folder)
            if isinstance(error, CancelledError):
                raise HTTPException(409, "the work was cancelled") from None
            raise
        return restored

    def _advance(self, done: int, total: int) -> None:
        self.done, self.total = done, total
        self._service.scratch.charge(self._folder)
