"""Progress bars for a terminal: one for the run, and one for the clip under way."""

from collections.abc import Callable
from threading import Thread

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from unmurk.batch.jobs import Outcome
from unmurk.batch.report import Reporter
from unmurk.batch.storage import Location
from unmurk.terminal import printable


class BarReporter(Reporter):
    """Draws from the first news of the run until it is closed. `count` says how many inputs there are."""

    def __init__(self, json_lines: bool, device: str, count: Callable[[], int]) -> None:
        super().__init__(json_lines, device)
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
        # The inputs are counted meanwhile, so that a long listing does not hold the work up.
        self._counter = Thread(target=lambda: self._bars.update(self._files, total=count()), daemon=True)

    def _show(self) -> None:
        # No sooner, since workers start fastest from a process that has one thread.
        with self._lock:
            if self._counter.ident is None:
                self._counter.start()
                self._bars.start()

    def close(self) -> None:
        self._bars.stop()

    def __call__(self, outcome: Outcome) -> None:
        self._show()
        super().__call__(outcome)
        self._bars.advance(self._files)
        if outcome.source == self._clip:
            self._bars.update(self._frames, visible=False)

    def clip_progress(self, clip: Location, done: int, total: int) -> None:
        self._show()
        if clip != self._clip:
            self._clip = clip
            self._bars.remove_task(self._frames)
            self._frames = self._bars.add_task(printable(clip.name), total=None)
        self._bars.update(self._frames, completed=done, total=max(done, total) if total else None)

    def say(self, line: str) -> None:
        self._bars.console.out(line, highlight=False)
