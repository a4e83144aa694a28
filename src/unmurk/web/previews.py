"""Previews, made with the plan that a download would use."""

import threading
from collections import OrderedDict
from dataclasses import replace

from unmurk import Plan
from unmurk.batch.jobs import Settings
from unmurk.files.still import plan_frame
from unmurk.media.picture import Frame
from unmurk.media.preview import encoded
from unmurk.media.samples import within
from unmurk.media.stills import read_picture
from unmurk.web.uploads import Upload

_CACHED_BYTES = 300 * 10**6
_CACHED_SIZES = 3

Encoded = tuple[bytes, str]  # A picture for a browser, and its media type.


class Original:
    """A picture's first page or frame, or a clip's middle frame, decoded."""

    def __init__(self, upload: Upload) -> None:
        if upload.is_clip:
            from unmurk.media.video import preview_frame, probe

            self.frame = Frame(preview_frame(upload.path, probe(upload.path).seconds / 2))
        else:
            self.frame = read_picture(upload.path).frames[0]
        self._plans: dict[tuple[str, str | None], Plan] = {}
        self._reduced: dict[int, Frame] = {}

    def plan(self, settings: Settings, threads: int) -> Plan:
        key = settings.task, settings.model
        if key not in self._plans:
            frame, enhancer = self.frame, settings.enhancer(threads)
            self._plans[key] = plan_frame(frame, enhancer)
        return self._plans[key]

    def draft(self, settings: Settings, side: int, threads: int) -> Encoded:
        """The tone curve alone, on a copy with no side longer than `side`."""
        frame = self._reduced.get(side) or _reduced(self.frame, side)
        self._reduced = dict(list((self._reduced | {side: frame}).items())[-_CACHED_SIZES:])
        return encoded(self._restored(frame, replace(settings, fast=True), threads))

    def finished(self, settings: Settings, side: int, threads: int) -> Encoded:
        """The download's own pixels, reduced. Denoising a reduced copy would promise a cleaner picture."""
        return encoded(_reduced(self._restored(self.frame, settings, threads), side))

    def _restored(self, frame: Frame, settings: Settings, threads: int) -> Frame:
        pixels = settings.enhancer(threads).apply(frame.pixels, self.plan(settings, threads))
        return replace(frame, pixels=pixels)


def _reduced(frame: Frame, side: int) -> Frame:
    return replace(frame, pixels=within(frame.pixels, side))


class Originals:
    """The most recently viewed originals, up to a number of bytes."""

    def __init__(self) -> None:
        self._recent: OrderedDict[Upload, Original] = OrderedDict()
        self._lock = threading.Lock()

    def cached(self, upload: Upload) -> Original | None:
        with self._lock:
            if upload in self._recent:
                self._recent.move_to_end(upload)
            return self._recent.get(upload)

    def decoded(self, upload: Upload) -> Original:
        original = self.cached(upload) or Original(upload)
        with self._lock:
            self._recent[upload] = original
            while (
                len(self._recent) > 1
                and sum(kept.frame.pixels.nbytes for kept in self._recent.values()) > _CACHED_BYTES
            ):
                self._recent.popitem(last=False)
        return original

    def forget(self, upload: Upload) -> None:
        with self._lock:
            self._recent.pop(upload, None)
