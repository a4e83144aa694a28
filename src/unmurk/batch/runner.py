"""Run jobs on this machine. Several files go at once, so that reading, restoring and writing overlap."""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Condition, Event, Lock

from unmurk.batch.jobs import OUTPUT_EXISTS, Job, Outcome, Report, Settings, Status, failure
from unmurk.batch.storage import Location
from unmurk.errors import UnmurkError
from unmurk.files import is_clip, restore_file
from unmurk.media import pixel_count

# The pixels in memory at once, however many cores there are: sixteen 12 MP photos, or four of 48 MP.
PIXEL_BUDGET = 200_000_000
# With a bucket, threads beyond the cores download and upload while the others compute. Local files get none, since
# handing work to a sleeping thread can leave a core idle.
TRANSFER_THREADS = 3

ClipProgress = Callable[[Location, int, int], None]


class Budget:
    """An amount that threads borrow shares of, first come first served, so that a large share is never starved."""

    def __init__(self, total: int) -> None:
        self._free = total
        self._turn = Lock()
        self._returned = Condition()

    @contextmanager
    def borrowed(self, share: int) -> Iterator[None]:
        with self._turn, self._returned:
            self._returned.wait_for(lambda: self._free >= share)
            self._free -= share
        try:
            yield
        finally:
            with self._returned:
                self._free += share
                self._returned.notify()


class Runner:
    def __init__(self, settings: Settings, cores: int, clip_progress: ClipProgress | None = None) -> None:
        self._settings, self._cores, self._clip_progress = settings, cores, clip_progress
        self._enhancer = cache(settings.enhancer)
        self._budget = Budget(PIXEL_BUDGET)
        self._stopping = Event()

    def run(self, jobs: Iterable[Job], report: Report) -> None:
        """Do `jobs`, drawing only a few ahead. `report` is called from other threads as each one ends.

        On any exception, Ctrl-C among them, pictures under way are finished and reported, and clips are dropped.
        """
        jobs = iter(jobs)
        first = list(islice(jobs, self._cores))
        threads = self._cores + (0 if all(job.is_local for job in first) else TRANSFER_THREADS)
        pending: set[Future[None]] = set()

        def settle(down_to: int) -> None:
            while len(pending) > down_to:
                for future in wait(pending, return_when=FIRST_COMPLETED).done:
                    pending.remove(future)
                    future.result()

        def work(job: Job) -> None:
            with suppress(CancelledError):
                report(self._outcome(job, at_once=len(first)))

        self._stopping.clear()
        with ThreadPoolExecutor(threads, "unmurk-file") as pool:
            try:
                for job in chain(first, jobs):
                    pending.add(pool.submit(work, job))
                    settle(down_to=2 * threads)
                settle(down_to=0)
            finally:
                self._stopping.set()

    def _outcome(self, job: Job, at_once: int) -> Outcome:
        try:
            return self._restore(job, at_once)
        except Exception as error:  # Whatever one file does to a decoder, the others go on.
            self._check_stop()
            return failure(job.source, error)

    def _restore(self, job: Job, at_once: int) -> Outcome:
        def progress(done: int, total: int) -> None:
            self._check_stop()
            if self._clip_progress:
                self._clip_progress(job.source, done, total)

        self._check_stop()
        with ExitStack() as files:
            source = files.enter_context(job.source.reading())
            comparison = files.enter_context(job.comparison.writing()) if job.comparison else None
            if job.keep_target:
                target = Path(files.enter_context(TemporaryDirectory(prefix="unmurk-")), job.target.name)
            else:
                target = files.enter_context(job.target.writing())
            # Each file takes its part of the cores along with its part of the memory.
            share = min(max(_pixels_held(source), PIXEL_BUDGET // at_once), PIXEL_BUDGET)
            enhancer = self._enhancer(math.ceil(self._cores * share / PIXEL_BUDGET))
            with self._budget.borrowed(share):
                self._check_stop()
                restored = restore_file(source, target, enhancer, self._settings.files, comparison, progress)
            compared = job.comparison if comparison and comparison.exists() else None
        if job.keep_target:
            return Outcome(job.source, Status.SKIPPED, OUTPUT_EXISTS, job.target, compared)
        status = Status.RESTORED if restored.changed else Status.UNCHANGED
        notes = job.notes + restored.notes
        return Outcome(job.source, status, None, job.target, compared, restored.task, enhancer.device, notes)

    def _check_stop(self) -> None:
        if self._stopping.is_set():
            raise CancelledError


def _pixels_held(source: Path) -> int:
    if is_clip(source):
        return PIXEL_BUDGET  # A clip keeps every core busy by itself, so it runs alone.
    try:
        return pixel_count(source)
    except UnmurkError:
        return 0  # restore_file says what is wrong with it.
