"""Where a stream's frames go: one pipe, URL or file, a series of segments, or numbered pictures."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from unmurk.atomic import atomic_write
from unmurk.engine.orientation import upright
from unmurk.files.options import FileOptions
from unmurk.media import export
from unmurk.media.codec import WriteOptions
from unmurk.media.containers import Container
from unmurk.media.fit import fit
from unmurk.media.formats import STILL_FORMATS
from unmurk.media.picture import Frame, Picture
from unmurk.media.stills import write_picture
from unmurk.media.video.encoding import choose_encoding, without_delay
from unmurk.media.video.frames import ClipFrame
from unmurk.media.video.inventory import not_streamed
from unmurk.media.video.streams import codec_name
from unmurk.media.video.writer import Writer, write_clip
from unmurk.streams.addresses import numbered
from unmurk.streams.feed import Feed


class StreamSink(ExitStack):
    """A sink that outlasts its source's connections. Leaving it finishes what it has open."""

    def __init__(self, options: FileOptions) -> None:
        super().__init__()
        self.options, self.notes = options, dict[str, None]()

    def connect(self, feed: Feed) -> None:
        """The items from now on are this feed's."""
        raise NotImplementedError

    def convert(self, frame: ClipFrame, restored: np.ndarray | None) -> Any:
        raise NotImplementedError

    def write(self, item: Any) -> None:
        raise NotImplementedError

    def note(self, *notes: str) -> None:
        self.notes.update(dict.fromkeys(notes))


class _Encoded(StreamSink):
    def __init__(self, container: Container, options: FileOptions) -> None:
        super().__init__(options)
        self._container = container
        self._early: list[Any] | None = []  # Packets that came before a connection's first frame.

    def connect(self, feed: Feed) -> None:
        options, self._feed, self._early = self.options, feed, []
        self._flags = {"strip": options.strip_metadata, "compatible": options.compatible}
        encoding = choose_encoding(feed.main, self._container, options.codec, options.quality, **self._flags)
        self._encoding = without_delay(encoding, feed.main.rate) if feed.is_live else encoding
        self.note(*not_streamed(feed, self._container, feed.path))

    def convert(self, frame: ClipFrame, restored: np.ndarray | None) -> Any:
        if frame.size != frame.track.size:
            self.note("the frames change size or shape, and were all fitted into {}x{}".format(*frame.track.size))
        return frame.camera, frame.encodable(restored, self._encoding)

    def write(self, item: Any) -> None:
        if isinstance(item, tuple):
            seconds = item[1].pts * item[1].time_base
            self._before_frame(seconds, is_first=self._early is not None)
            for packet in self._early or ():
                if not self._feed.is_live or packet.pts * packet.time_base >= seconds:
                    self._writer.write(packet)
            self._early = None
        if self._early is None:
            self._writer.write(item)
        else:
            self._early.append(item)

    def _before_frame(self, seconds: Fraction, *, is_first: bool) -> None:
        raise NotImplementedError

    def _open(self, target: Path | str, start: Fraction) -> None:
        """Begin a clip whose clock reads 0 at this time of the source's."""
        feed = self._feed
        opened = write_clip(
            target, self._container, feed, feed.reader, {feed.main.index: self._encoding}, **self._flags
        )
        self._writer: Writer = self.enter_context(opened)
        self._writer.shift = -start
        self.note(*self._writer.notes)


class Continuous(_Encoded):
    """One clip. After a reconnection its clock goes on from where it stopped.

    Args:
        target: a file, or FFmpeg's name for a pipe or a stream.
        is_paced: hold each frame of a source that is not live until its time, as the viewers of a stream need.
    """

    def __init__(
        self, target: Path | str, container: Container, options: FileOptions, *, is_paced: bool = False
    ) -> None:
        super().__init__(container, options)
        self._target, self._is_paced = target, is_paced
        self._layout: list[Any] = []
        self._last: Fraction | None = None  # The latest frame's time, on the result's clock.

    def connect(self, feed: Feed) -> None:
        layout = [(stream.type, codec_name(stream)) for stream in feed.reader.container.streams]
        if self._last is None:
            super().connect(feed)
            self._layout, self._track = layout, feed.main
        else:
            feed.tracks = {self._track.index: self._track}  # The encoder keeps its size.
            self._feed, self._early = feed, []
        self._takes_packets = layout == self._layout
        if not self._takes_packets:
            self.note("the source came back with other streams, and its sound was then left out")

    def write(self, item: Any) -> None:
        if isinstance(item, tuple) or self._takes_packets:
            super().write(item)

    def _before_frame(self, seconds: Fraction, *, is_first: bool) -> None:
        if self._last is None:
            self._open(self._target, seconds if self._feed.is_live else min(self._feed.reader.start, seconds))
            self._started = time.monotonic()
        elif is_first:
            self._writer.shift = self._last + 1 / self._track.rate - seconds
        self._last = seconds + self._writer.shift
        if self._is_paced and not self._feed.is_live:
            time.sleep(max(self._started + float(self._last) - time.monotonic(), 0))


class Segments(_Encoded):
    """Clips of `seconds` each, at the paths that `next_path` gives. A reconnection starts a new one."""

    def __init__(
        self, next_path: Callable[[], Path], seconds: float, container: Container, options: FileOptions
    ) -> None:
        super().__init__(container, options)
        self._next_path, self._seconds = next_path, Fraction(str(seconds))

    def _before_frame(self, seconds: Fraction, *, is_first: bool) -> None:
        if is_first:
            self._origin, self._number = seconds, -1
        if (number := (seconds - self._origin) // self._seconds) > self._number:
            self.close()
            self._number = number
            # Transport streams share one clock, so that they can be joined byte by byte.
            self._open(self._next_path(), self._origin if self._container.muxer == "mpegts" else seconds)


class NumberedFrames(StreamSink):
    """Upright pictures, counted from 1. `claim` is given each path first, and raises if that may not be written."""

    def __init__(self, pattern: Path, claim: Callable[[Path], object], options: FileOptions) -> None:
        super().__init__(options)
        self._pattern, self._claim, self._count = pattern, claim, 0
        self._codec = STILL_FORMATS[pattern.suffix.lower()]

    def connect(self, feed: Feed) -> None:
        if len(feed.reader.container.streams) > 1:
            self.note("only the frames of the first video stream were written")
        if feed.main.colour.is_hdr:
            self.note("HDR was converted to SDR")

    def convert(self, frame: ClipFrame, restored: np.ndarray | None) -> Picture:
        pixels = upright(frame.pixels() if restored is None else restored, frame.track.orientation)
        still = Frame(np.ascontiguousarray(pixels))
        if self.options.long_edge:
            export.reduce(still, self.options.long_edge)
        if self.options.depth:
            export.set_depth(still, self.options.depth)
        picture = Picture([still], lossless=False)
        self.note(*fit(picture, self._codec))
        return picture

    def write(self, item: Any) -> None:
        if isinstance(item, Picture):
            self._count += 1
            path = self._pattern.with_name(numbered(self._pattern.name, self._count))
            self._claim(path)
            with atomic_write(path) as partial:
                write_picture(item, self._codec, partial, WriteOptions(self.options.quality))
