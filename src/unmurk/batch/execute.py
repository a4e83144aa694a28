"""Carry out one job so that a kill at any moment loses nothing, and replaces nothing that is not unmurk's.

A result is made in a staging folder. Its record is written next, and names both the version in place and the new
one. Only then is the result published. So whichever file a kill leaves, the next run recognises it.
"""

import logging
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from unmurk.atomic import atomic_write
from unmurk.batch.jobs import UP_TO_DATE, Action, Job, Outcome, Status, failure
from unmurk.batch.records import Provenance, content_digest, read_records, stamp_digest, write_record
from unmurk.batch.sidecars import write_sidecar
from unmurk.batch.storage import Kind, Location
from unmurk.errors import UnmurkError
from unmurk.files import Restored

type Restore = Callable[[Path, Path, Path | None], Restored]  # Takes local paths: source, target and comparison.

logger = logging.getLogger(__name__)


def execute(job: Job, restore: Restore) -> Outcome:
    """Bring the job's outputs up to date, calling `restore` if any must be written.

    Any error becomes a failed outcome, apart from `CancelledError`, which `restore` may raise to drop the job.
    """
    try:
        with ExitStack() as held:
            with _trying_to("read it"):
                source = _Source(job.source.stamp(), held.enter_context(job.source.reading()))
            return _update(job, source, restore)
    except CancelledError:
        raise
    except Exception as error:
        logger.debug("%s failed", job.source, exc_info=True)
        return failure(job.source, error)


class _Source:
    """The local copy of an input. It is hashed only when needed, so that a huge damaged file is refused quickly."""

    def __init__(self, stamp: str | None, path: Path) -> None:
        self.stamp, self.path = stamp, path
        self._first_seen = self._size_and_time()

    @cached_property
    def digest(self) -> str:
        with _trying_to("read it"):
            return content_digest(self.path)

    def check_unchanged(self) -> None:
        if self._size_and_time() != self._first_seen:
            raise UnmurkError("it changed while it was being read", "run the command again")

    def _size_and_time(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns


@dataclass
class _Output:
    """One output, and what is at its location."""

    location: Location
    stamp: str | None = None  # None while the name is free.
    version: Provenance | None = None  # None unless the file there is as unmurk wrote it.
    is_current: bool = False


def _update(job: Job, source: _Source, restore: Restore) -> Outcome:
    outputs = [_inspect(location, job, source) for location in job.outputs]
    if all(output.is_current for output in outputs):
        with suppress(OSError):  # Results that cannot be written to are done all the same.
            with job.target.staging():  # Clears what a kill just after publishing left.
                pass
            _record_stamps(outputs, job, source)
        return Outcome(job.source, Status.SKIPPED, UP_TO_DATE, job.target, job.comparison)

    keeps_target = outputs[0].is_current
    with _trying_to(f"write {job.target}"), job.target.staging() as folder:
        staged = [folder / f".{index}{Path(location.name).suffix}" for index, location in enumerate(job.outputs)]
        try:
            restored, notes = _make(job, restore, source.path, *staged)
        except UnmurkError as error:  # The user knows the target, not its stand-in.
            raise UnmurkError(str(error).replace(str(staged[0]), str(job.target))) from error
        for output, path in zip(outputs, staged, strict=True):
            if not output.is_current and path.exists():
                _publish(output, path, job, source)
    with suppress(OSError):  # Without stamps, the next run only has to read the files.
        _record_stamps(outputs, job, source)

    compared = job.comparison if outputs[-1].is_current else None
    if keeps_target:
        return Outcome(job.source, Status.SKIPPED, UP_TO_DATE, job.target, compared)
    status = Status.COPIED if restored is None else Status.RESTORED if restored.changed else Status.UNCHANGED
    return Outcome(job.source, status, None, job.target, compared, restored, notes)


def _make(
    job: Job, restore: Restore, source: Path, target: Path, comparison: Path | None = None
) -> tuple[Restored | None, tuple[str, ...]]:
    """Write the staged files. Returns what was restored, if anything, and notes for the user."""
    if job.action is Action.RESTORE:
        restored = restore(source, target, comparison)
        return restored, restored.notes
    if job.action is Action.COPY:
        with atomic_write(target) as partial:
            shutil.copyfile(source, partial)
        return None, ()
    return None, tuple(write_sidecar(source, target, blank=job.action is Action.BLANK_SIDECAR))


def _inspect(location: Location, job: Job, source: _Source) -> _Output:
    """Find out what is at an output's location. Raises UnmurkError if this job may not replace it."""
    with _trying_to(f"check {location}"):
        stamp = location.stamp()
        if stamp is None:
            return _Output(location)
        if location.kind() is Kind.FOLDER:
            raise UnmurkError(f"its output {location} is a folder")
        record = read_records(location.parent, [location.name])[location.name]
        version = _version_in_place(location, record)
    logger.debug("%s exists, made as %s", location, version)

    if version is None:
        obstacle = "has changed since unmurk wrote it" if record else "exists, with no record that unmurk wrote it"
        if job.among_inputs:
            raise UnmurkError(
                f"its output {location} {obstacle}",
                "it lies among the inputs, which are never overwritten; move it, or name another output",
            )
    elif job.overwrite:
        return _Output(location, stamp, version)
    else:
        same_content = version.input == source.digest
        if same_content or version.origin == job.origin:
            return _Output(location, stamp, version, is_current=same_content and version.options == job.options)
        obstacle = "is another input's result"
    if not job.overwrite:
        raise UnmurkError(f"its output {location} {obstacle}", "name another output, or replace it with --overwrite")
    return _Output(location, stamp)


def _version_in_place(location: Location, record: list[Provenance]) -> Provenance | None:
    if not record or location.kind() is not Kind.FILE:
        return None
    with location.reading() as path:
        content = content_digest(path)
    return next((version for version in reversed(record) if version.output == content), None)


def _publish(output: _Output, staged: Path, job: Job, source: _Source) -> None:
    new = Provenance(job.origin, source.digest, job.options, content_digest(staged))
    source.check_unchanged()
    old = output.version
    if output.location.stamp() != output.stamp:  # An editor or another run came while the result was being made.
        old = _inspect(output.location, job, source).version
    write_record(output.location, [old, new] if old else [new], durable=True)
    output.location.publish(staged)
    output.stamp, output.version, output.is_current = output.location.stamp(), new, True


def _record_stamps(outputs: list[_Output], job: Job, source: _Source) -> None:
    """Let the next run's planner skip these outputs without reading them, wherever the input has moved from."""
    for output in outputs:
        if output.is_current and output.version:
            stamp = stamp_digest(job.origin, source.stamp, output.stamp)
            write_record(output.location, [replace(output.version, origin=job.origin, stamp=stamp)], durable=False)


@contextmanager
def _trying_to(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnmurkError(f"cannot {action}", error.strerror or str(error)) from error
