"""Tell people and scripts what became of each input."""

import json
import sys
import time
from collections import Counter
from dataclasses import asdict, fields
from threading import Lock

from unmurk.batch.jobs import Outcome, Status
from unmurk.batch.storage import Location
from unmurk.files import Restored
from unmurk.terminal import printable

_SECONDS_BETWEEN_CLIP_LINES = 10


def as_json(outcome: Outcome, device: str) -> str:
    """One line with every field, among them all that `Restored` tells of a result."""
    told = asdict(outcome.restored) if outcome.restored else {field.name: None for field in fields(Restored)}
    del told["changed"]  # The status says that.
    line = {
        "input": outcome.source.address,
        "status": outcome.status,
        "output": outcome.target and outcome.target.address,
        "comparison": outcome.comparison and outcome.comparison.address,
        "device": outcome.restored and device,
        "reason": outcome.reason,
        **told,
        "notes": outcome.notes,
    }
    return json.dumps(line)


def as_text(outcome: Outcome) -> str:
    restored = outcome.restored
    if restored:
        done = "adjusted" if restored.task == "adjusted" else f"restored as {restored.task}"
        text = f"{done if restored.changed else f'{restored.task}, left unchanged'} -> {outcome.target}"
    elif outcome.status is Status.COPIED:
        text = f"copied -> {outcome.target}"
    else:
        text = f"{outcome.status}: {outcome.reason}" + (f" ({outcome.target})" if outcome.target else "")
    if outcome.comparison:
        text += f", compared in {outcome.comparison}"
    return printable("; ".join([f"{outcome.source}: {text}", *outcome.notes]))


class Reporter:
    """Writes a line for each outcome, and a summary. Any thread may call it."""

    def __init__(self, json_lines: bool, device: str = "cpu") -> None:
        self.counts: Counter[Status] = Counter()
        self._json_lines = sys.stdout if json_lines else None  # Kept, since a cluster run redirects sys.stdout.
        self._device = device
        self._started = time.monotonic()
        self._clip: Location | None = None
        self._clip_started = self._clip_told = 0.0
        self._lock = Lock()

    def __call__(self, outcome: Outcome) -> None:
        with self._lock:
            self.counts[outcome.status] += 1
            if self._json_lines:
                print(as_json(outcome, self._device), file=self._json_lines, flush=True)
            if not self._json_lines or outcome.status is Status.FAILED:
                self.say(as_text(outcome))

    def clip_progress(self, clip: Location, done: int, total: int) -> None:
        now = time.monotonic()
        if clip != self._clip:
            self._clip, self._clip_started, self._clip_told = clip, now, now
        if now - self._clip_told < _SECONDS_BETWEEN_CLIP_LINES:
            return
        self._clip_told = now
        text = f"{clip}: frame {done}"
        if 0 < done <= total:
            text += f" of {total}, {_duration((now - self._clip_started) * (total - done) / done)} left"
        with self._lock:
            self.say(printable(text))

    def remark(self, text: str) -> None:
        """A line about the run as a whole, for people alone."""
        if not self._json_lines:
            self.say(printable(text))

    def say(self, line: str) -> None:
        print(line, file=sys.stderr)

    def summary(self) -> str:
        if not self.counts:
            return "No pictures or clips were found."
        text = ", ".join(f"{self.counts[status]} {status}" for status in Status if self.counts[status])
        text += f" in {_duration(time.monotonic() - self._started)}"
        return text + (f" on {self._device}." if self.counts[Status.RESTORED] or self.counts[Status.UNCHANGED] else ".")


def _duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
