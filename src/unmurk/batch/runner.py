"""Run jobs on this machine. Several files go at once, so that reading, restoring and writing overlap."""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import unmurk.settings
from unmurk.batch.jobs import OUTPUT_EXISTS, Job, Outcome, Report, Settings, Status, failure
from unmurk.batch.storage import Location
from unmurk.files import Restored
from unmurk.scheduler.scheduler import Scheduler

# Threads beyond the workers wait for the disk or for a bucket, while the workers go on with other files.
SPARE_THREADS = 3
_WAKE_SECONDS = 0.2  # On Windows, a wait with no timeout ignores Ctrl-C.

ClipProgress = Callable[[Location, int, int], None]


class Runner:
    """Its worker processes stay between runs, and end with this process."""

    def __init__(self, settings: Settings, cores: int, clip_progress: ClipProgress | None = None) -> None:
        self._settings = unmurk.settings.Settings(
            settings.task, settings.strength, settings.fast, settings.model, settings.device
        )
        self._options, self._clip_progress = settings.files, clip_progress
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
                report(self._outcome(job))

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

    def _restore(self, job: Job, source: Path, target: Path, comparison: Path | None) -> Restored:
        progress = partial(self._clip_progress, job.source) if self._clip_progress else None
        return self._scheduler.restore(source, target, comparison, self._settings, self._options, progress=progress)

    def _outcome(self, job: Job) -> Outcome:
        try:
            return self._execute(job)
        except CancelledError:
            raise
        except Exception as error:
            return failure(job.source, error)

    def _execute(self, job: Job) -> Outcome:
        with ExitStack() as files:
            source = files.enter_context(job.source.reading())
            comparison = files.enter_context(job.comparison.writing()) if job.comparison else None
            if job.keep_target:
                target = Path(files.enter_context(TemporaryDirectory(prefix="unmurk-")), job.target.name)
            else:
                target = files.enter_context(job.target.writing())
            restored = self._restore(job, source, target, comparison)
            compared = job.comparison if comparison and comparison.exists() else None
        if job.keep_target:
            return Outcome(job.source, Status.SKIPPED, OUTPUT_EXISTS, job.target, compared)
        status = Status.RESTORED if restored.changed else Status.UNCHANGED
        notes = job.notes + restored.notes
        device = "cuda" if self._settings.device == "cuda" else "cpu"
        return Outcome(job.source, status, None, job.target, compared, restored.task, device, notes)
