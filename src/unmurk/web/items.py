"""A file in a page's list, with its results."""

from dataclasses import dataclass, field, replace
from typing import Any

from fastapi import HTTPException

from unmurk.files import FileOptions
from unmurk.settings import Settings
from unmurk.web.options import Options
from unmurk.web.previews import Encoded, Originals
from unmurk.web.restoration import Restoration
from unmurk.web.service import Service
from unmurk.web.uploads import Upload

KEPT_RESULTS = 3  # So that a return to earlier settings finds their result.
_PLAYABLE = {"h264": FileOptions(compatible=True), "vp9": FileOptions(codec="vp9", format="webm")}


@dataclass
class Result:
    """A restoration, the options as the page spelled them, and the copies that were made for its player."""

    fields: dict[str, Any]
    restoration: Restoration
    copies: dict[str, Restoration] = field(default_factory=dict)

    def release(self) -> None:
        for each in (*self.copies.values(), self.restoration):
            each.release()


class Item:
    """It takes over the upload's folder. Use it on the event loop."""

    def __init__(self, upload: Upload, service: Service, originals: Originals) -> None:
        self.upload, self._service, self._originals = upload, service, originals
        self.thumbnail: tuple[Settings, Encoded] | None = None
        self._results: dict[int, Result] = {}  # By number, and the one last asked for at the end.
        self._count = 0

    @property
    def is_busy(self) -> bool:
        return any(result.restoration.is_busy for result in self._results.values())

    def status(self) -> list[dict[str, Any]]:
        return [
            {"number": number, "options": result.fields, **result.restoration.status().model_dump()}
            for number, result in self._results.items()
        ]

    def restore(self, fields: dict[str, Any], options: Options) -> Restoration:
        """The restoration for these options, which is started unless it has been.

        Unfinished work for other options is let go, so it stops unless a download needs it.
        """
        same = [number for number, result in self._results.items() if result.fields == fields]
        if same and self._results[same[0]].restoration.is_usable:
            number, result = same[0], self._results.pop(same[0])
        else:
            self._count += 1
            number, result = self._count, Result(fields, Restoration(self.upload, options, self._service))
        finished = [each for each, other in self._results.items() if other.restoration.state == "finished"]
        for each in self._results.keys() - finished[1 - KEPT_RESULTS :]:
            self._results.pop(each).release()
        self._results[number] = result
        return result.restoration

    def cancel(self) -> None:
        for result in self._results.values():
            result.restoration.cancel()

    def result(self, number: int, codec: str | None = None) -> Restoration:
        """A result by its number, or its copy in a codec that a browser can play, which is started if need be."""
        if not (result := self._results.get(number)):
            raise HTTPException(404, "the server no longer has this result")
        if codec is None:
            return result.restoration
        if codec not in result.copies:
            result.restoration.result()
            # Queued as a picture, so that it does not wait for the other clips to be restored.
            source = replace(self.upload, path=result.restoration.target, extent=self.upload.extent.as_picture())
            result.copies[codec] = Restoration(source, Options(Settings(strength=0), _PLAYABLE[codec]), self._service)
        return result.copies[codec]

    def release(self) -> None:
        for result in self._results.values():
            result.release()
        self._originals.forget(self.upload.path)
        self._service.scratch.release(self.upload.path.parent)
