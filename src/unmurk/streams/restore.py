"""Restore one stream into its destination, or into a caller's loop."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import NamedTuple

import numpy as np

from unmurk import Enhancer, LiveEnhancer
from unmurk.engine.orientation import upright
from unmurk.errors import UnmurkError
from unmurk.files.options import Restored
from unmurk.media.video.frames import ClipFrame
from unmurk.pipeline import main_task, restore_frames
from unmurk.streams.addresses import is_camera, scheme, shown
from unmurk.streams.capture import Capture
from unmurk.streams.destination import Destination
from unmurk.streams.feed import Source

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Streamed(Restored):
    frames: int = 0  # That were written.
    lost: int = 0  # Of a live source, since the machine did not keep up.


def restore_stream(
    source: Source, destination: Destination, enhancer: Enhancer, stop: Event, say: Callable[[str], None]
) -> Streamed:
    """Run until the source ends, or `stop` is set.

    Raises:
        KeyboardInterrupt: if `stop` cut short a source that has an end.
    """
    options, tasks, sink = destination.options, Counter[str](), None
    bt709 = options.compatible or destination.is_frames
    capture = Capture(source, stop, say, threads=enhancer.threads, salvage=options.salvage, bt709=bt709)
    with _blaming(stop), closing(capture.connections()) as connections, ExitStack() as stack:
        for feed, items in connections:
            if not sink:
                sink = destination.open(stack, is_live=feed.is_live)
                if feed.is_live:
                    say("live; Ctrl-C ends it")
            sink.connect(feed)
            tasks += restore_frames(items, sink, enhancer, is_live=feed.is_live)
            if not feed.is_live:
                if stop.is_set():
                    raise KeyboardInterrupt
                sink.note(*feed.reader.notes)
    task, notes = main_task(tasks), tuple(sink.notes if sink else ())
    if (options.depth or options.long_edge) and not destination.is_frames:
        notes += ("--depth and --long-edge apply only to pictures",)
    return Streamed(task, task != "fine" and enhancer.strength > 0, notes, frames=tasks.total(), lost=capture.lost)


@contextmanager
def _blaming(stop: Event) -> Iterator[None]:
    """Ctrl-C also ends the programs on both sides of a pipe, which is no fault of the clip's."""
    try:
        yield
    except UnmurkError, OSError:
        if stop.is_set():
            raise KeyboardInterrupt from None
        raise


class RestoredFrame(NamedTuple):
    pixels: np.ndarray  # Upright and SDR, height x width x 3: uint8, or uint16 for a deeper source.
    seconds: float  # On the source's clock, which may start again after a reconnection.
    lost: int  # How many frames of a live source have been dropped so far.


def enhance_frames(
    source: str | os.PathLike[str], enhancer: Enhancer | None = None, *, bgr: bool = False
) -> Iterator[RestoredFrame]:
    """The restored frames of a clip, a stream or a camera, as they are asked for.

    A live source is reconnected when it is lost, and drops the frames that the loop is too slow for.

    Args:
        source: a clip's path, an rtsp:// or http:// URL, or a camera such as "camera:0". A `Path` is always a file.
        enhancer: holds the controls. By default, `Enhancer(fast=True)`.
        bgr: give OpenCV's order of colours.

    Raises:
        UnmurkError: for a source that cannot be opened, or a damaged file.
    """
    enhancer = enhancer or Enhancer(fast=True)
    opened = source if isinstance(source, str) and (scheme(source) or is_camera(source)) else Path(source)
    name = shown(os.fspath(source))
    capture = Capture(
        opened, Event(), lambda text: log.warning("%s: %s", name, text), threads=enhancer.threads, bt709=True
    )
    with _naming(name), closing(capture.connections()) as connections:
        for feed, items in connections:
            live = LiveEnhancer(enhancer, info=feed.main.picture_info)
            for frame in items:
                if isinstance(frame, ClipFrame):
                    pixels = upright(live.enhance(frame.pixels(), frame.seconds), feed.main.orientation)
                    pixels = np.ascontiguousarray(pixels[..., ::-1] if bgr else pixels)
                    yield RestoredFrame(pixels, frame.seconds, capture.lost)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnmurkError(f"cannot read {name}", error.strerror or "") from error
