"""Decide when each file runs and on how many cores, and hand it to a worker."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import Any

from unmurk.errors import UnmurkError
from unmurk.files import FileOptions, Restored, is_clip, restore_file
from unmurk.files.options import Progress
from unmurk.scheduler.budget import Budget
from unmurk.scheduler.child import report_progress
from unmurk.scheduler.extent import Extent, header_allowance, read_extent
from unmurk.scheduler.pool import Cancelled, WorkerPool, can_fork
from unmurk.scheduler.watchdog import WorkerError
from unmurk.settings import Settings

# The pixels in memory at once, however many cores there are: sixteen 12 MP photos, or four of 48 MP.
PIXEL_BUDGET = 200_000_000
MAX_WORKERS = 32  # Each holds its own copy of the models. Further cores help the pictures under way.
_UNKNOWN_FRAME_PIXELS = 3840 * 2160

logger = logging.getLogger(__name__)


class Scheduler:
    """Runs one picture a core, within `PIXEL_BUDGET`, and one clip at a time. Calls block, and threads may share it.

    Args:
        cores: how many to use.
        responsive: keep workers apart for headers and for the clip, so that nothing waits behind a longer kind of work.
    """

    def __init__(self, cores: int, *, responsive: bool = False) -> None:
        self.cores = cores
        self.max_pictures = min(cores, MAX_WORKERS)
        self._workers = WorkerPool(self.max_pictures + responsive)
        self._header_workers = WorkerPool(2) if responsive else self._workers
        self._pixels, self._clips = Budget(PIXEL_BUDGET), Budget(1)
        self._pictures_in_hand = self._pictures_expected = 0
        self._counting = Lock()
        self._is_draining = False

    def prepare(self, files: int) -> None:
        """Start workers for so many files at once. This is quickest before the process starts any thread."""
        self._pictures_expected = files
        forks = can_fork()
        if forks and files > 1:
            # Several workers then share one copy. One alone is quicker if it has no pages to copy from its parent.
            import_module("unmurk.enhancer")
        self._workers.start(files, fork=forks and can_fork())

    def extent(self, path: Path) -> Extent:
        """Read a file's header.

        Raises:
            UnmurkError: if the header is damaged, or states more than can be restored.
        """
        return self._header_workers.call(read_extent, path, allowance=header_allowance(path))

    def restore(
        self,
        source: Path,
        target: Path,
        comparison: Path | None,
        settings: Settings,
        options: FileOptions,
        *,
        extent: Extent | None = None,
        progress: Progress | None = None,
        cancelled: Cancelled = lambda: False,
    ) -> Restored:
        """`restore_file`, as `run` does it. The header is read first, unless `extent` is given.

        A worker that is killed leaves a partial file beside `target`, so write into a folder that will be removed.
        """
        extent = extent or self._extent_or_guess(source)
        arguments = source, target, comparison, settings, options
        return self.run(_restore, *arguments, extent=extent, progress=progress, cancelled=cancelled)

    def run[Result](
        self,
        function: Callable[..., Result],
        *arguments: Any,
        extent: Extent,
        progress: Progress | None = None,
        cancelled: Cancelled = lambda: False,
    ) -> Result:
        """Wait for the file's turn, then run `function(threads, *arguments)` in a worker. See `WorkerPool.call`."""

        def is_unwanted() -> bool:
            return cancelled() or (self._is_draining and extent.is_clip)

        with self.turn(extent) as threads:
            logger.debug("%s gets %d threads and %s", extent, threads, extent.allowance())
            return self._workers.call(
                function, threads, *arguments, allowance=extent.allowance(), progress=progress, cancelled=is_unwanted
            )

    @contextmanager
    def turn(self, extent: Extent) -> Iterator[int]:
        """Wait until there is room for a file, and hold that room. Yields the number of threads that it may use."""
        # A clip's memory does not grow with its length, and it could keep every core busy by itself.
        with self._clips.borrowed(1) if extent.is_clip else self._room_for_picture(extent.pixels) as threads:
            if self._is_draining:
                raise CancelledError
            yield threads or self.cores

    def drain(self) -> None:
        """Let the pictures under way finish. Clips, and all that waits or comes later, raise `CancelledError`."""
        self._is_draining = True

    def close(self) -> None:
        """Cancel all work, and stop the workers."""
        self.drain()
        self._header_workers.close()
        self._workers.close()

    @contextmanager
    def _room_for_picture(self, pixels: int) -> Iterator[int]:
        share = min(max(pixels, PIXEL_BUDGET // self.max_pictures), PIXEL_BUDGET)
        self._count_pictures(+1)
        try:
            with self._pixels.borrowed(share):
                at_once = min(max(self._pictures_in_hand, self._pictures_expected), PIXEL_BUDGET // share)
                yield -(-self.cores // at_once)
        finally:
            self._count_pictures(-1)

    def _count_pictures(self, change: int) -> None:
        with self._counting:
            self._pictures_in_hand += change

    def _extent_or_guess(self, path: Path) -> Extent:
        try:
            return self.extent(path)
        except WorkerError:
            raise
        except UnmurkError, OSError, ImportError:  # restore_file says what is wrong, or copes with it.
            file_bytes = path.stat().st_size if path.is_file() else 0
            return Extent(file_bytes, is_clip(path), pixels=_UNKNOWN_FRAME_PIXELS if is_clip(path) else 0)


def _restore(
    threads: int, source: Path, target: Path, comparison: Path | None, settings: Settings, options: FileOptions
) -> Restored:
    from unmurk.enhancer import Enhancer

    enhancer = Enhancer.from_settings(settings, threads)
    return restore_file(source, target, enhancer, options, comparison, report_progress)
