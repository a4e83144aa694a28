"""Restore frames from any source into any sink, steadily, in order and on all cores.

A source is an iterable of `Frame`. Anything else that it yields, such as a clip's sound, reaches the sink untouched
and in its turn.
"""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol

from unmurk import Enhancer, PictureInfo
from unmurk.engine.constants import THUMBNAIL_SIDE
from unmurk.engine.pixels import Pixels
from unmurk.live import LiveEnhancer, Look

MAX_WORKERS = 8  # The encoder needs cores too, and each worker holds a frame.
QUEUED_FRAMES = 3  # Enough to keep the encoder busy while the tone network runs.
QUEUED_ITEMS = 256  # Of any kind, for sound that goes on after the last frame.
SMALL_FRAME = 1280 * 720  # These outrun real time even when each one is measured.
FAST_REPLAN_SECONDS = 0.12


class Frame:
    """One frame of a source. A source whose pixels cost time to make overrides `size`, `pixels` and `reduced`.

    Args:
        pixels: an array as for `unmurk.enhance`.
        seconds: its time, on any steady clock.
        camera: tells apart the streams of one source, since each is steadied by itself.
        info: how the pixels are to be seen. That of a camera's first frame holds for the rest.
    """

    def __init__(self, pixels: Any, seconds: float, camera: int = 0, info: PictureInfo | None = None) -> None:
        self._pixels, self.seconds, self.camera, self.info = pixels, seconds, camera, info

    @property
    def size(self) -> tuple[int, int]:
        return self._pixels.shape[1], self._pixels.shape[0]

    def pixels(self) -> Pixels:
        """The whole frame. Any thread may ask."""
        return self._pixels

    def reduced(self, side: int) -> Pixels:
        """The frame with at least `side` pixels on its shorter side, if it has that many."""
        return self.pixels()


class Sink(Protocol):
    def convert(self, frame: Any, restored: Pixels | None) -> Any:
        """Make what `write` takes. `restored` is None if the frame needs nothing. Many threads call this at once."""

    def write(self, item: Any) -> None:
        """Take the next converted frame, or the next of the source's other items. One thread calls this."""


class Planner:
    """Says how to restore each frame of a source, in order."""

    def __init__(self, enhancer: Enhancer) -> None:
        self._enhancer = enhancer
        self._cameras: dict[int, LiveEnhancer] = {}

    def plan(self, frame: Frame) -> Look:
        if frame.camera not in self._cameras:
            hurries = self._enhancer.settings.fast and math.prod(frame.size) > SMALL_FRAME
            replan_seconds = FAST_REPLAN_SECONDS if hurries else 0
            self._cameras[frame.camera] = LiveEnhancer(self._enhancer, replan_seconds=replan_seconds, info=frame.info)
        return self._cameras[frame.camera].look(frame.reduced(THUMBNAIL_SIDE), frame.seconds)

    def denoise(self, frame: Frame, plan: Look) -> tuple[Pixels | None, Look]:
        """`LiveEnhancer.denoise` for the frame that was just planned. None leaves it to the pool to make the pixels."""
        if self._enhancer.fast or not (plan.changes_pixels and self._enhancer.strength):
            return None, plan
        return self._cameras[frame.camera].denoise(frame.pixels(), plan)


def main_task(tasks: Counter[str]) -> str:
    """What most of the frames that needed help were treated as."""
    return next((task for task, _ in tasks.most_common() if task != "fine"), "fine")


def restore_frames(
    source: Iterable[Any],
    sink: Sink,
    enhancer: Enhancer,
    progress: Callable[[int], None] | None = None,
    *,
    is_live: bool = False,
) -> Counter[str]:
    """This thread reads, plans and averages over time, a pool restores, and one more thread writes.

    Args:
        progress: called with the number of frames read so far. It may raise to cancel.
        is_live: take a frame only when a core is free for it, since one that waits here cannot be dropped.

    Returns:
        How many frames were treated as each task.
    """
    # Whole frames run side by side, one on each core, which wastes less than sharing out each frame.
    workers, enhancer = min(enhancer.threads, MAX_WORKERS), enhancer.replace(threads=1)
    backlog = workers - 1 if is_live else workers + QUEUED_FRAMES
    planner, tasks = Planner(enhancer), Counter[str]()

    def render(frame: Frame, averaged: Pixels | None, plan: Look) -> Any:
        if averaged is None and not (plan.changes_pixels and enhancer.strength):
            return sink.convert(frame, None)
        return sink.convert(frame, plan.apply(enhancer, frame.pixels() if averaged is None else averaged))

    with ThreadPoolExecutor(workers, "unmurk-frame") as pool, ThreadPoolExecutor(1, "unmurk-write") as writer:
        frames: deque[Future[None]] = deque()
        others: deque[Future[None]] = deque()
        for item in source:
            if isinstance(item, Frame):
                plan = planner.plan(item)
                tasks[plan.plan.task] += 1
                rendered = pool.submit(render, item, *planner.denoise(item, plan))
                frames.append(writer.submit(lambda done: sink.write(done.result()), rendered))
                if progress:
                    progress(tasks.total())
            else:
                others.append(writer.submit(sink.write, item))
            for queue, limit in ((frames, backlog), (others, QUEUED_ITEMS)):
                if len(queue) > limit:
                    queue.popleft().result()
        for written in (*frames, *others):
            written.result()
    return tasks
