"""Tell people and scripts what became of each input."""

import json
import sys
import time
from collections import Counter
from threading import Lock

from unmurk.batch.jobs import Outcome, Status
from unmurk.batch.storage import Location

_SECONDS_BETWEEN_CLIP_LINES = 10


def as_json(outcome: Outcome) -> str:
    fields = {
        "input": outcome.source,
        "status": outcome.status,
        "output": outcome.target,
        "comparison": outcome.comparison,
        "task": outcome.task,
        "device": outcome.device,
        "reason": outcome.reason,
        "notes": outcome.notes,
    }
    return json.dumps(fields, default=str)


def as_text(outcome: Outcome) -> str:
    if outcome.status is Status.RESTORED:
        text = f"{outcome.source}: restored as {outcome.task} -> {outcome.target}"
    elif outcome.status is Status.UNCHANGED:
        text = f"{outcome.source}: {outcome.task}, left unchanged -> {outcome.target}"
    else:
        text = f"{outcome.source}: {outcome.status}: {outcome.reason}"
        if outcome.target:
            text += f" ({outcome.target})"
    if outcome.comparison:
        text += f", compared in {outcome.comparison}"
    return printable("; ".join([text, *outcome.notes]))


def printable(text: str) -> str:
    """`text` with escapes for what a terminal would act on, since a file's name may hold anything."""
    return "".join(f"\\x{ord(char):02x}" if char < " " or "\x7f" <= char <= "\x9f" else char for char in text)


class Reporter:
    """Writes a line for each outcome, and a summary. Any thread may call it."""

    def __init__(self, json_lines: bool) -> None:
        self.counts: Counter[Status] = Counter()
        self._json_lines = sys.stdout if json_lines else None  # Kept, since a cluster run redirects sys.stdout.
        self._devices: set[str] = set()
        self._started = time.monotonic()
        self._clip: Location | None = None
        self._clip_started = self._clip_told = 0.0
        self._lock = Lock()

    def __call__(self, outcome: Outcome) -> None:
        with self._lock:
            self.counts[outcome.status] += 1
            if outcome.device:
                self._devices.add(outcome.device)
            if self._json_lines:
                print(as_json(outcome), file=self._json_lines, flush=True)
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

    def say(self, line: str) -> None:
        print(line, file=sys.stderr)

    def summary(self) -> str:
        if not self.counts:
            return "No pictures or clips were found."
        text = ", ".join(f"{self.counts[status]} {status}" for status in Status if self.counts[status])
        text += f" in {_duration(time.monotonic() - self._started)}"
        return text + (f" on {' and '.join(sorted(self._devices))}." if self._devices else ".")


def _duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
