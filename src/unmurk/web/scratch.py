"""The server's temporary files: private, bounded in size, and removed."""

import re
import shutil
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from unmurk.web.refusals import busy

_PREFIX = "unmurk-serve-"
_ABANDONED_SECONDS = 3600


class Scratch:
    """Hands out folders. Each has one holder at first, and goes when the last has released it."""

    def __init__(self, most_bytes: int) -> None:
        _remove_abandoned()
        self._root = Path(tempfile.mkdtemp(prefix=_PREFIX))
        self._most_bytes = most_bytes
        self._bytes: dict[Path, int] = {}
        self._holders: Counter[Path] = Counter()
        self._lock = threading.RLock()

    def new_folder(self) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self._root))
        with self._lock:
            self._bytes[folder], self._holders[folder] = 0, 1
        return folder

    def charge(self, folder: Path, size: int | None = None) -> None:
        """Count a folder at this size, or else at what it holds now. Raises if that is more than is left."""
        if size is None:
            size = 0
            for path in folder.iterdir():
                with suppress(FileNotFoundError):  # A worker has just renamed it.
                    size += path.stat().st_size
        with self._lock:
            self.check_room(size - self._bytes[folder])
            self._bytes[folder] = size

    def check_room(self, size: int) -> None:
        """Raise unless so many more bytes would fit now."""
        with self._lock:
            if sum(self._bytes.values()) + size > self._most_bytes:
                raise busy("the server's space for files is full; remove some, or try again later")

    def without_paths(self, text: str) -> str:
        """`text` with its files named as in their own folders, since the server's paths are no client's business."""
        return re.sub(re.escape(str(self._root)) + r"[/\\]\w+[/\\]?", "", text)

    def hold(self, folder: Path) -> None:
        with self._lock:
            self._holders[folder] += 1

    def release(self, folder: Path) -> None:
        with self._lock:
            self._holders[folder] -= 1
            if self._holders[folder]:
                return
            del self._holders[folder]
        self.empty(folder)

    def empty(self, folder: Path) -> None:
        """Remove a folder now, whoever holds it."""
        shutil.rmtree(folder, ignore_errors=True)
        with self._lock:
            self._bytes.pop(folder, None)

    def mark_in_use(self) -> None:
        self._root.touch()

    def close(self) -> None:
        shutil.rmtree(self._root, ignore_errors=True)


def _remove_abandoned() -> None:
    """Remove what killed servers left. One that runs marks its folder every minute."""
    for root in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if time.time() - root.lstat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(root)
