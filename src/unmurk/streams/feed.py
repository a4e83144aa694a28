"""Open a file, a pipe, a URL or a camera for one pass."""

import sys
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from time import monotonic
from typing import Any

import av

from unmurk.errors import UnmurkError, UsageError
from unmurk.media.containers import DEMUXERS
from unmurk.media.video.frames import ClipFrame
from unmurk.media.video.integrity import Tally
from unmurk.media.video.reader import OPENING, Decoded, Reader, open_reader
from unmurk.media.video.source import Recording
from unmurk.media.video.track import VideoTrack
from unmurk.streams.addresses import READ_SCHEMES, Pipe, for_ffmpeg, is_camera, scheme, shown

TIMEOUT_SECONDS = 10  # Of silence, after which a connection counts as lost.

_MAX_WAITING = 2000  # Packets of sound that are kept from before the first frame.
_WALL_CLOCK = Fraction(1, 90000)
_CAMERA_DRIVERS = {"linux": ("v4l2", "{}"), "darwin": ("avfoundation", "{}:none"), "win32": ("dshow", "video={}")}
# A server's answer may lead to other servers, but never to a file. Playlists, which name more URLs, are not read.
_NETWORK = {
    "format_whitelist": ",".join([*DEMUXERS, "rtsp", "mpjpeg"]),
    "protocol_whitelist": "tcp,tls,http,https",
    "fpsprobesize": "3",
}


type Source = str | Path | Pipe  # Text is a URL or a camera.


class Feed(Recording):
    """One pass through a source's first camera and its other streams. Making it reads as far as the first frame."""

    def __init__(self, reader: Reader, source: Source, threads: int, *, is_live: bool, bt709: bool) -> None:
        super().__init__(reader, threads)
        self.reader, self.is_live, self._bt709 = reader, is_live, bt709
        self.path, self._last_tick = source if isinstance(source, Path) else None, -1
        self._waiting = deque[Any](maxlen=_MAX_WAITING)
        self._rest = map(self._timed, reader.items({reader.cameras[0].index}))
        for item in self._rest:
            self._waiting.append(item)
            if isinstance(item, Decoded):
                self.tracks[item.index] = VideoTrack(reader.container.streams[item.index], item.frame)
                self.main.can_grow = False
                return
        raise UnmurkError("no frame of it can be decoded")

    def __iter__(self) -> Iterator[ClipFrame | av.Packet]:
        while (item := self._waiting.popleft() if self._waiting else next(self._rest, None)) is not None:
            if isinstance(item, Decoded):
                yield ClipFrame(self.main, item.frame, item.stretch, bt709=self._bt709)
            elif item.pts is not None:
                yield item

    def _timed(self, item: Any) -> Any:
        """A series of JPEGs has no clock, so each frame gets the time at which it came."""
        if self.demuxer == "mpjpeg" and self.is_live and isinstance(item, Decoded):
            self._last_tick = max(round(monotonic() / _WALL_CLOCK), self._last_tick + round(0.002 / _WALL_CLOCK))
            item.frame.pts, item.frame.time_base, item.frame.duration = self._last_tick, _WALL_CLOCK, 0
        return item


@contextmanager
def open_feed(source: Source, threads: int, *, salvage: bool = False, bt709: bool = False) -> Iterator[Feed]:
    """A camera is live, and so is a URL that states no length. A live source's damage is always passed over."""
    with ExitStack() as stack:
        if isinstance(source, Path):
            reader, is_live = stack.enter_context(open_reader(source, salvage=salvage, threads=threads)), False
        else:
            opened = Tally(source.read) if isinstance(source, Pipe) else source
            container, pipe = stack.enter_context(_opened(opened)), opened if isinstance(opened, Tally) else None
            is_live = isinstance(source, str) and not _states_length(container)
            # A decoder's threads each hold a frame back.
            reader = Reader(container, salvage=salvage or is_live, threads=None if is_live else threads, pipe=pipe)
        feed = Feed(reader, source, threads, is_live=is_live, bt709=bt709)
        if reader.demuxer == "rtsp":
            feed.tags.clear()  # A server may put the URL into the title.
        yield feed


def _states_length(container: Any) -> bool:
    if container.format.name == "rtsp":
        return (container.duration or 0) > 0
    return not container.format.no_file and 0 < (container.size or 0) < 2**62


def _opened(source: str | Tally) -> Any:
    how: dict[str, Any]
    if isinstance(source, Tally):
        how = {"container_options": OPENING}
    elif is_camera(source):
        driver, form = _CAMERA_DRIVERS.get(sys.platform, _CAMERA_DRIVERS["linux"])
        name = source.removeprefix("camera:")
        source, how = (
            form.format(f"/dev/video{name}" if driver == "v4l2" and name.isdigit() else name),
            {"format": driver},
        )
    else:
        if (kind := scheme(source)) not in READ_SCHEMES:
            raise UsageError(f"cannot read {shown(source)}", f"use s3, {', '.join(READ_SCHEMES)} or a pipe")
        # Over UDP, a busy machine would lose packets and not whole frames.
        options = _NETWORK | ({"rtsp_transport": "tcp"} if "rtsp" in kind else {})
        options |= {"tls_verify": "1"} if kind.endswith("s") else {}
        source = for_ffmpeg(source)
        how = {"container_options": options, "timeout": TIMEOUT_SECONDS}
    try:
        return av.open(source, "r", **how)
    except (av.FFmpegError, OSError) as error:  # Its text holds the URL, so it is not chained.
        if isinstance(source, Tally):
            raise UnmurkError("not a picture or a clip that can be read") from None
        cause = "no answer" if isinstance(error, av.error.ExitError) else error.strerror
        raise UnmurkError("cannot open it", cause or "") from None
