"""A download: some files as they were set when it was asked for. Later changes and removals do not reach it."""

from collections import defaultdict
from collections.abc import Generator, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from fastapi import HTTPException

from unmurk.batch.names import Names
from unmurk.batch.storage import LocalPath
from unmurk.files.names import RESULT_TAG
from unmurk.web.archive import CHUNK_BYTES, zipped
from unmurk.web.restoration import Restoration
from unmurk.web.uploads import plain_name, split_name

_ZIP_NAME = "unmurk.zip"


class Download:
    """It holds its restorations until its own last holder releases it. Use it on the event loop.

    Args:
        members: each with its file's path as the user knows it, such as `trip/night.jpg`.
    """

    def __init__(self, members: list[tuple[str, Restoration]], *, as_zip: bool) -> None:
        self._members, self._as_zip = members, as_zip
        self._is_taken = False  # Whether a browser has begun to save it.
        self.hold()

    @property
    def is_busy(self) -> bool:
        return any(restoration.is_busy for _, restoration in self._members)

    def status(self) -> dict[str, Any]:
        members = [{"path": path, **restoration.status().model_dump()} for path, restoration in self._members]
        return {"members": members, "taken": self._is_taken}

    def hold(self) -> None:
        for _, restoration in self._members:
            restoration.hold()

    def release(self) -> None:
        for _, restoration in self._members:
            restoration.release()

    def content(self) -> tuple[Generator[bytes], dict[str, str]]:
        """The bytes of the zip or of the one file, and their headers."""
        finished = [member for member in self._members if member[1].state == "finished"]
        if self.is_busy or not finished:
            raise HTTPException(409, "this download is not ready")
        self._is_taken = True
        files = [(name, restoration.target) for name, restoration in _named(finished)]
        if self._as_zip:
            return zipped(files), {"Content-Type": "application/zip", **_attachment(_ZIP_NAME)}
        name, path = files[0]

        def chunks() -> Generator[bytes]:
            with path.open("rb") as file:
                yield from iter(partial(file.read, CHUNK_BYTES), b"")

        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(path.stat().st_size)}
        return chunks(), headers | _attachment(PurePosixPath(name).name)


def _named(members: list[tuple[str, Restoration]]) -> Iterator[tuple[str, Restoration]]:
    """With the paths that the command gives to results beside their inputs."""
    folders: dict[str, list[tuple[str, Restoration]]] = defaultdict(list)
    for path, restoration in members:
        *steps, name = path.split("/")
        folder = "".join(f"{plain_name(step)}/" for step in steps if step)
        folders[folder].append((split_name(name)[0] + restoration.upload.path.suffix, restoration))
    for folder, files in folders.items():
        files.sort(key=lambda file: file[0])
        suffixes = {name: restoration.target.suffix for name, restoration in files}
        inputs = [LocalPath(name) for name, _ in files]
        names = Names(LocalPath(".")).of_results(inputs, suffixes.__getitem__, RESULT_TAG)
        yield from ((folder + name, restoration) for name, (_, restoration) in zip(names, files, strict=True))


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name)}"}
