"""One input's work, and what came of it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Self

from unmurk.batch.storage import LocalPath, Location
from unmurk.errors import UnmurkError
from unmurk.files import Restored

if TYPE_CHECKING:
    from unmurk.files.series import Shot
    from unmurk.series import Goal

UP_TO_DATE = "its output is up to date"


class Action(StrEnum):
    RESTORE = "restore"
    READ = "read"  # The first pass of a series, which writes nothing.
    COPY = "copy"
    CARRY_SIDECAR = "carry sidecar"
    BLANK_SIDECAR = "blank sidecar"  # Under --strip-metadata, for one that an earlier run carried.


@dataclass(frozen=True, slots=True)
class Job:
    source: Location
    target: Location
    comparison: Location | None = None
    origin: str = ""  # For the record: a hash of where the source is.
    options: str = ""  # For the record: a hash of the run's options and models.
    overwrite: bool = False  # Write the outputs even if they are up to date, or other files are in the way.
    among_inputs: bool = False  # What is in the way may be an original, so even `overwrite` replaces only results.
    action: Action = Action.RESTORE
    goal: Goal | None = None  # For a frame of a series.

    @property
    def outputs(self) -> list[Location]:
        return [self.target, self.comparison] if self.comparison else [self.target]

    @property
    def is_local(self) -> bool:
        return isinstance(self.source, LocalPath) and isinstance(self.target, LocalPath)

    def absolute(self) -> Self:
        comparison = self.comparison and self.comparison.absolute()
        return replace(self, source=self.source.absolute(), target=self.target.absolute(), comparison=comparison)


class Status(StrEnum):
    RESTORED = "restored"
    UNCHANGED = "unchanged"  # Written, with the pixels that it had.
    COPIED = "copied"
    SKIPPED = "skipped"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Outcome:
    """One line of the report."""

    source: Location
    status: Status
    reason: str | None = None
    target: Location | None = None
    comparison: Location | None = None
    restored: Restored | None = None
    notes: tuple[str, ...] = ()
    shot: Shot | None = None  # What `Action.READ` found.


type Report = Callable[[Outcome], None]


def failure(source: Location, error: Exception) -> Outcome:
    if isinstance(error, UnmurkError):
        reason = str(error)
    elif isinstance(error, OSError):
        reason = error.strerror or str(error)
    elif isinstance(error, MemoryError):
        reason = "out of memory"
    else:
        reason = f"unexpected {error!r}"
    return Outcome(source, Status.FAILED, reason)


def jobs_among(plan: Iterable[Job | Outcome], report: Report) -> Iterator[Job]:
    """The work to do. What planning has already settled is reported on the way."""
    for item in plan:
        if isinstance(item, Job):
            yield item
        else:
            report(item)
