"""Check where a stream's result is to go, and make the sink for it."""

import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from unmurk.atomic import atomic_write, make_folder
from unmurk.errors import UnmurkError, UsageError
from unmurk.files.names import check_target
from unmurk.files.options import FileOptions
from unmurk.media.containers import CONTAINERS, RTSP, Container, streamed
from unmurk.streams.addresses import PIPE, WRITE_SCHEMES, for_ffmpeg, is_numbered, scheme, shown

if TYPE_CHECKING:
    from unmurk.streams.sinks import StreamSink

LIVE_SEGMENT_SECONDS = 60


@dataclass(frozen=True)
class Destination:
    """The output of a stream.

    Args:
        address: `-`, a URL, a folder for segments, a pattern for frames, or a file.
        segment: the seconds in each of a folder's files.
        overwrite: replace files that are in the way.
        inputs: files that are never replaced.
    """

    address: str
    is_folder: bool
    options: FileOptions
    segment: float | None = None
    overwrite: bool = False
    inputs: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        if scheme(self.address) not in ("", *WRITE_SCHEMES):
            raise UsageError(f"cannot write to {shown(self.address)}", f"use {', '.join(WRITE_SCHEMES)} or a pipe")
        if self.segment and not self.is_folder:
            raise UsageError("--segment needs a folder", "name one with -o")

    @property
    def is_frames(self) -> bool:
        return not (self.is_folder or scheme(self.address)) and is_numbered(self.address)

    def open(self, stack: ExitStack, *, is_live: bool) -> StreamSink:
        """The sink, which `stack` finishes."""
        return stack.enter_context(self._sink(stack, is_live))

    def claim(self, path: Path) -> Path:
        """Refuse a path that may not be written."""
        if path.exists() and any(path.samefile(source) for source in self.inputs):
            raise UsageError(f"{path} is an input, which is never overwritten", "name another output")
        if (path.exists() or path.is_symlink()) and not self.overwrite:
            raise UnmurkError(f"its output {path} exists", "name another output, or replace it with --overwrite")
        make_folder(path.parent)
        return path

    def _sink(self, stack: ExitStack, is_live: bool) -> StreamSink:
        # A picture in a pipe needs no PyAV.
        from unmurk.streams.sinks import Continuous, NumberedFrames, Segments

        options, path, kind = self.options, Path(self.address), scheme(self.address)
        if kind:
            container = streamed(RTSP if kind == "rtsp" else CONTAINERS[".flv"])
            return Continuous(for_ffmpeg(self.address), container, options, is_paced=True)
        if self.is_frames:
            check_target("", path, options)
            return NumberedFrames(path, self.claim, options)
        if self.address == PIPE:
            return Continuous("pipe:1", self._streamed(self._suffix(is_live)), options)
        if self.is_folder:
            if not (is_live or self.segment):
                raise UsageError(f"{path} is a folder", "name a file with -o, or give --segment")
            suffix, numbers = self._suffix(is_live), count(1)

            def next_path() -> Path:
                return _dated(path, suffix) if is_live else self._emptied(path / f"{next(numbers):06d}{suffix}")

            return Segments(next_path, self.segment or LIVE_SEGMENT_SECONDS, self._streamed(suffix), options)
        check_target("clip.mkv", path, options)
        if is_live:  # It cannot be read again, so what has been written must outlast any failure.
            container = self._streamed(path.suffix.lower())
            return Continuous(self._emptied(path), container, options)
        partial = stack.enter_context(atomic_write(self.claim(path)))
        return Continuous(partial, CONTAINERS[path.suffix.lower()], options)

    def _emptied(self, path: Path) -> Path:
        """For a file that is written in place, which must not go through a link."""
        self.claim(path).unlink(missing_ok=True)
        return path

    def _suffix(self, is_live: bool) -> str:
        """A transport stream adds the least delay, and Matroska holds the most."""
        options = self.options
        if options.suffix and options.suffix not in CONTAINERS:
            raise UsageError(f"a clip cannot be written as {options.format}", "for frames, use -o frames/%05d.png")
        fits_ts = is_live and options.codec in (None, *CONTAINERS[".ts"].codecs)
        return options.suffix or (".mp4" if options.compatible else ".ts" if fits_ts else ".mkv")

    def _streamed(self, suffix: str) -> Container:
        if suffix == ".avi":
            raise UsageError("AVI plays only once it is finished", "write mkv, ts or mp4")
        return streamed(CONTAINERS[suffix])


def _dated(folder: Path, suffix: str) -> Path:
    """A new, empty file with the present time in UTC for its name."""
    make_folder(folder)
    name = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    for number in count():
        path = folder / f"{name}{f'_{number}' if number else ''}{suffix}"
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            break
    return path
