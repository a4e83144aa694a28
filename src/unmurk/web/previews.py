"""Previews, made with the plan that a download would use.

A worker decodes the file. Its pixels are then kept and rendered in the server's own process, so that a draft follows a
slider at once.
"""

import threading
from collections import OrderedDict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from unmurk import Amounts, Enhancer, Plan
from unmurk.engine.prepare import Prepared
from unmurk.files import is_clip
from unmurk.files.still import apply_frame, plan_frame
from unmurk.media.picture import Frame
from unmurk.media.preview import encoded
from unmurk.media.samples import within
from unmurk.media.stills import read_picture
from unmurk.scheduler.scheduler import Scheduler
from unmurk.settings import Settings
from unmurk.web.uploads import Upload

_CACHED_BYTES = 300 * 10**6
_CACHED_SIZES = 3
_CACHED_PLANS = 8
THUMBNAIL_SIDE = 200


class Encoded(NamedTuple):
    """A picture for a browser, and the amounts that it was given."""

    content: bytes
    media_type: str
    amounts: Amounts


class Original:
    """A decoded frame, with its latest plans and reduced copies. `found` is its task under `settings`."""

    def __init__(self, frame: Frame, settings: Settings, threads: int) -> None:
        self.frame = frame
        plan = plan_frame(frame, Enhancer.from_settings(settings, threads))
        self.found = plan.task
        # Kept, so that a new plan does not read the whole picture again.
        self._prepared = Prepared(frame.pixels, plan.framing, threads)
        self._plans: dict[Settings, Plan] = {}
        self._reduced: dict[int, Frame] = {}

    def draft(self, settings: Settings, side: int, threads: int) -> Encoded:
        """All but the removal of noise, on a copy with no side longer than `side`."""
        frame = self._reduced.get(side) or _reduced(self.frame, side)
        self._reduced = _latest(self._reduced | {side: frame}, _CACHED_SIZES)
        enhancer = Enhancer.from_settings(settings, threads)
        plan = self._plan(enhancer)
        tone = replace(plan, stages=tuple(stage for stage in plan.stages if not stage.removes_noise))
        return Encoded(*encoded(_applied(frame, enhancer, tone)), plan.amounts)

    def finished(self, settings: Settings, side: int, threads: int) -> Encoded:
        """The download's own pixels, reduced. Denoising a reduced copy would promise a cleaner picture."""
        enhancer = Enhancer.from_settings(settings, threads)
        plan = self._plan(enhancer)
        return Encoded(*encoded(_reduced(_applied(self.frame, enhancer, plan), side)), plan.amounts)

    def _plan(self, enhancer: Enhancer) -> Plan:
        key = replace(enhancer.settings, strength=1, fast=False)  # Neither changes a plan.
        plan = self._plans.get(key) or plan_frame(self.frame, enhancer, self._prepared)
        self._plans = _latest(self._plans | {key: plan}, _CACHED_PLANS)
        return plan


class Originals:
    """The most recently used originals, up to a number of bytes. Threads may share it."""

    def __init__(self, scheduler: Scheduler, settings: Settings) -> None:
        self._scheduler, self._settings = scheduler, settings
        self._recent: OrderedDict[Path, Original] = OrderedDict()
        self._viewed: Path | None = None
        self._lock = threading.Lock()

    def viewed(self, path: Path) -> Original | None:
        """The original, if it is decoded. It is the one on screen now, so uploads and thumbnails do not push it out."""
        with self._lock:
            self._viewed = path
            return self._recent.get(path)

    def decoded(self, upload: Upload) -> Original:
        path, extent = upload.path, upload.extent.as_picture()
        original = self._recent.get(path) or self._scheduler.run(_decode, path, self._settings, extent=extent)
        with self._lock:
            self._recent[path] = original
            self._recent.move_to_end(path)
            for old in [each for each in self._recent if each not in (path, self._viewed)]:
                if self._held_bytes() > _CACHED_BYTES:
                    del self._recent[old]
        return original

    def forget(self, path: Path) -> None:
        with self._lock:
            self._recent.pop(path, None)

    def _held_bytes(self) -> int:
        return sum(original.frame.pixels.nbytes for original in self._recent.values())


def shown_frame(path: Path) -> Frame:
    """A picture's first page or frame, or a clip's middle frame. Call this only in a worker."""
    if is_clip(path):
        from unmurk.media.video import preview_frame, probe

        return Frame(preview_frame(path, probe(path).seconds / 2))
    return replace(read_picture(path).frames[0], raster=None, stored=None, gain_map=None, ungraded=None)


def _decode(threads: int, path: Path, settings: Settings) -> Original:
    original = Original(shown_frame(path), settings, threads)
    # A damaged colour profile then shows here, and not in the server's process.
    original.draft(settings, THUMBNAIL_SIDE, threads)
    return original


def _applied(frame: Frame, enhancer: Enhancer, plan: Plan) -> Frame:
    return replace(frame, pixels=apply_frame(frame, enhancer, plan))


def _reduced(frame: Frame, side: int) -> Frame:
    return replace(frame, pixels=within(frame.pixels, side), visible=None)


def _latest(cache: dict, count: int) -> dict:
    return dict(list(cache.items())[-count:])
