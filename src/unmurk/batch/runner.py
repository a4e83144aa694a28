"""Run jobs on this machine. Several files go at once, so that reading, restoring and writing overlap."""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import unmurk
from unmurk.batch.execute import execute
from unmurk.batch.jobs import Action, Job, Outcome, Report, Status, failure
from unmurk.batch.storage import Location
from unmurk.files import FileOptions, Restored, restore_file
from unmurk.scheduler.scheduler import Scheduler
from unmurk.settings import Settings

if TYPE_CHECKING:
    from unmurk.files.series import Shot
    from unmurk.series import Goal

# Threads beyond the workers wait for the disk or for a bucket, while the workers go on with other files.
SPARE_THREADS = 3
_WAKE_SECONDS = 0.2  # On Windows, a wait with no timeout ignores Ctrl-C.

type ClipProgress = Callable[[Location, int, int], None]


class Runner:
    """Its worker processes stay between runs, and end with this process."""

    def __init__(
        self, settings: Settings, options: FileOptions, cores: int, clip_progress: ClipProgress | None = None
    ) -> None:
        self._settings, self._options, self._clip_progress = settings.by_value(), options, clip_progress
        self._scheduler = Scheduler(cores)

    def run(self, jobs: Iterable[Job], report: Report) -> None:
        """Do `jobs`, drawing only a few ahead. `report` is called from other threads as each one ends.

        On any exception, Ctrl-C among them, pictures under way are finished and reported, and clips are dropped.
        """
        scheduler, jobs = self._scheduler, iter(jobs)
        first = list(islice(jobs, scheduler.max_pictures))
        scheduler.prepare(len(first))
        threads = scheduler.max_pictures + SPARE_THREADS
        pending: set[Future[None]] = set()

        def settle(down_to: int) -> None:
            while len(pending) > down_to:
                for future in wait(pending, _WAKE_SECONDS, FIRST_COMPLETED).done:
                    pending.remove(future)
                    future.result()

        def work(job: Job) -> None:
            with suppress(CancelledError):
                report(self._read(job) if job.action is Action.READ else execute(job, partial(self._restore, job)))

        pool = ThreadPoolExecutor(threads, "unmurk-file")
        try:
            for job in chain(first, jobs):
                pending.add(pool.submit(work, job))
                settle(down_to=2 * threads)
            settle(down_to=0)
        except BaseException:
            scheduler.drain()
            pool.shutdown(cancel_futures=True)
            scheduler.close()
            self._scheduler = Scheduler(scheduler.cores)
            raise
        pool.shutdown()

    def _read(self, job: Job) -> Outcome:
        try:
            with job.source.reading() as path:
                extent = self._scheduler.extent(path)
                shot = self._scheduler.run(_read_frame, path, self._settings, self._options, extent=extent)
        except CancelledError:
            raise
        except Exception as error:
            return failure(job.source, error)
        return Outcome(job.source, Status.SKIPPED, shot=shot)

    def _restore(self, job: Job, source: Path, target: Path, comparison: Path | None) -> Restored:
        if job.goal:
            arguments = source, target, comparison, self._settings, self._options, job.goal
            return self._scheduler.run(_restore_frame, *arguments, extent=self._scheduler.extent(source))
        progress = partial(self._clip_progress, job.source) if self._clip_progress else None
        return self._scheduler.restore(source, target, comparison, self._settings, self._options, progress=progress)


def _read_frame(threads: int, source: Path, settings: Settings, options: FileOptions) -> Shot | None:
    from unmurk.files.series import read_shot

    return read_shot(source, unmurk.Enhancer.from_settings(settings, threads), options)


def _restore_frame(
    threads: int,
    source: Path,
    target: Path,
    comparison: Path | None,
    settings: Settings,
    options: FileOptions,
    goal: Goal,
) -> Restored:
    return restore_file(
        source, target, unmurk.Enhancer.from_settings(settings, threads), options, comparison, goal=goal
    )
