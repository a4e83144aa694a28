"""The records of a run: its settings, one input's work, and what came of it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

from unmurk import Enhancer
from unmurk.batch.storage import LocalPath, Location
from unmurk.errors import UnmurkError
from unmurk.files import FileOptions


@dataclass(frozen=True)
class Settings:
    """How every file of a run is restored."""

    task: str = "auto"
    strength: float = 1.0
    fast: bool = False
    model: str | None = None
    device: str = "auto"
    files: FileOptions = field(default_factory=FileOptions)

    def enhancer(self, threads: int | None = None) -> Enhancer:
        return Enhancer(self.task, self.strength, self.fast, self.model, self.device, threads)


@dataclass(frozen=True, slots=True)
class Job:
    source: Location
    target: Location
    comparison: Location | None = None
    keep_target: bool = False  # The result exists, and only its comparison picture is wanted.
    notes: tuple[str, ...] = ()

    @property
    def is_local(self) -> bool:
        return isinstance(self.source, LocalPath) and isinstance(self.target, LocalPath)

    def absolute(self) -> Self:
        comparison = self.comparison and self.comparison.absolute()
        return replace(self, source=self.source.absolute(), target=self.target.absolute(), comparison=comparison)


class Status(StrEnum):
    RESTORED = "restored"
    UNCHANGED = "unchanged"  # Written, with the pixels that it had.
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
    task: str | None = None
    device: str | None = None
    notes: tuple[str, ...] = ()


Step = Job | Outcome  # What planning yields: work to do, or an input that is already settled.
Report = Callable[[Outcome], None]

OUTPUT_EXISTS = "its output exists"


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


def jobs_among(steps: Iterable[Step], report: Report) -> Iterator[Job]:
    """The work to do. What is already settled is reported on the way."""
    for step in steps:
        if isinstance(step, Job):
            yield step
        else:
            report(step)
