"""Progress bars for a terminal: one for the run, and one for the clip under way."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Thread

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from unmurk.batch.jobs import Outcome
from unmurk.batch.report import Reporter, printable
from unmurk.batch.storage import Location


class BarReporter(Reporter):
    def __init__(self, json_lines: bool) -> None:
        super().__init__(json_lines)
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )
        self._files = self._bars.add_task("Files", total=None)
        self._frames = self._bars.add_task("", visible=False)

    @contextmanager
    def shown(self, count: Callable[[], int]) -> Iterator[None]:
        """Draw the bars. The inputs are counted meanwhile, so that a long listing does not hold the work up."""
        Thread(target=lambda: self._bars.update(self._files, total=count()), daemon=True).start()
        with self._bars:
            yield

    def __call__(self, outcome: Outcome) -> None:
        super().__call__(outcome)
        self._bars.advance(self._files)
        if outcome.source == self._clip:
            self._bars.update(self._frames, visible=False)

    def clip_progress(self, clip: Location, done: int, total: int) -> None:
        if clip != self._clip:
            self._clip = clip
            self._bars.remove_task(self._frames)
            self._frames = self._bars.add_task(printable(clip.name), total=None)
        self._bars.update(self._frames, completed=done, total=max(done, total) if total else None)

    def say(self, line: str) -> None:
        self._bars.console.out(line, highlight=False)
