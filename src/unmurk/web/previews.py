"""Previews, made with the plan that a download would use.

A worker decodes the file. Its pixels are then kept and rendered in the server's own process, so that a draft follows a
slider at once.
"""

import threading
from collections import OrderedDict
from dataclasses import replace
from pathlib import Path

from unmurk import Enhancer, Plan
from unmurk.files import is_clip
from unmurk.files.still import plan_frame
from unmurk.media.picture import Frame
from unmurk.media.preview import encoded
from unmurk.media.samples import within
from unmurk.media.stills import read_picture
from unmurk.scheduler.extent import Extent
from unmurk.scheduler.scheduler import Scheduler
from unmurk.settings import Settings

_CACHED_BYTES = 300 * 10**6
_CACHED_SIZES = 3
_CACHED_PLANS = 8
_THUMBNAIL_SIDE = 200

Encoded = tuple[bytes, str]  # A picture for a browser, and its media type.


class Original:
    """A decoded frame, with its latest plans and reduced copies."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self._plans: dict[Settings, Plan] = {}
        self._reduced: dict[int, Frame] = {}

    def plan(self, settings: Settings, threads: int) -> Plan:
        key = replace(settings, strength=1, fast=False)  # Neither changes a plan.
        plan = self._plans.get(key) or plan_frame(self.frame, Enhancer.from_settings(key, threads))
        self._plans = _latest(self._plans | {key: plan}, _CACHED_PLANS)
        return plan

    def draft(self, settings: Settings, side: int, threads: int) -> Encoded:
        """The tone curve alone, on a copy with no side longer than `side`."""
        frame = self._reduced.get(side) or _reduced(self.frame, side)
        self._reduced = _latest(self._reduced | {side: frame}, _CACHED_SIZES)
        enhancer = Enhancer.from_settings(replace(settings, fast=True), threads)
        return encoded(_applied(frame, enhancer, self.plan(settings, threads)))

    def finished(self, settings: Settings, side: int, threads: int) -> Encoded:
        """The download's own pixels, reduced. Denoising a reduced copy would promise a cleaner picture."""
        frame = _applied(self.frame, Enhancer.from_settings(settings, threads), self.plan(settings, threads))
        return encoded(_reduced(frame, side))


class Originals:
    """The most recently viewed originals, up to a number of bytes. Threads may share it."""

    def __init__(self, scheduler: Scheduler, settings: Settings) -> None:
        self._scheduler, self._settings = scheduler, settings
        self._recent: OrderedDict[Path, Original] = OrderedDict()
        self._lock = threading.Lock()

    def cached(self, path: Path) -> Original | None:
        with self._lock:
            if path in self._recent:
                self._recent.move_to_end(path)
            return self._recent.get(path)

    def decoded(self, path: Path, extent: Extent) -> Original:
        original = self.cached(path) or self._scheduler.run(_decode, path, self._settings, extent=extent.as_picture())
        with self._lock:
            self._recent[path] = original
            while len(self._recent) > 1 and self._held_bytes() > _CACHED_BYTES:
                self._recent.popitem(last=False)
        return original

    def forget(self, path: Path) -> None:
        with self._lock:
            self._recent.pop(path, None)

    def _held_bytes(self) -> int:
        return sum(original.frame.pixels.nbytes for original in self._recent.values())


def _decode(threads: int, path: Path, settings: Settings) -> Original:
    """A picture's first page or frame, or a clip's middle frame. This runs in a worker."""
    if is_clip(path):
        from unmurk.media.video import preview_frame, probe

        original = Original(Frame(preview_frame(path, probe(path).seconds / 2)))
    else:
        original = Original(replace(read_picture(path).frames[0], raster=None, stored=None))
    # A damaged colour profile then shows here, and not in the server's process.
    original.draft(settings, _THUMBNAIL_SIDE, threads)
    return original


def _applied(frame: Frame, enhancer: Enhancer, plan: Plan) -> Frame:
    return replace(frame, pixels=enhancer.apply(frame.pixels, plan))


def _reduced(frame: Frame, side: int) -> Frame:
    return replace(frame, pixels=within(frame.pixels, side), visible=None)


def _latest(cache: dict, count: int) -> dict:
    return dict(list(cache.items())[-count:])
