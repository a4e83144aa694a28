"""A clip in a file: its tracks, and its frames."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

import av

from unmurk import heartbeat
from unmurk.errors import UnmurkError
from unmurk.media.video.frames import ClipFrame
from unmurk.media.video.reader import Decoded, Reader, check_size, open_reader
from unmurk.media.video.track import VideoTrack, side_data


@dataclass(frozen=True)
class ClipInfo:
    width: int  # As shown, after any rotation.
    height: int
    frames: int  # Of all cameras. An estimate where the container does not count them, and 0 with nothing to go by.
    seconds: float


class Recording:
    """What a writer must know of its source. A subclass fills in `tracks`, by the stream's index."""

    def __init__(self, reader: Reader, threads: int) -> None:
        container = reader.container
        self.demuxer, self.tags, self.chapters = reader.demuxer, dict(container.metadata), container.chapters()
        self.threads, self.tracks = threads, dict[int, VideoTrack]()

    @property
    def main(self) -> VideoTrack:
        return self.tracks[min(self.tracks)]


class Clip(Recording):
    """A clip, described by its header and each camera's first frame. It may be read any number of times.

    Args:
        salvage: pass over damage, and keep what decodes.
        threads: how many cores its decoders and encoders may use.

    Raises:
        UnmurkError: if it is no clip, or is cut off, or is damaged at its start.
    """

    def __init__(self, path: Path, *, salvage: bool = False, threads: int = 1) -> None:
        self.path, self.salvage = path, salvage
        self._news_seconds = -1.0  # When the last new kind of side data turned up after the first frames.
        with open_reader(path, salvage=salvage) as reader:
            super().__init__(reader, threads)
            container = reader.container
            self.stream_tags = [dict(stream.metadata) for stream in container.streams]
            self.seconds = max(container.duration or 0, 0) / av.time_base
            waiting = {stream.index for stream in reader.cameras}
            for item in reader.items(waiting):
                if isinstance(item, Decoded) and item.index in waiting:
                    self.tracks[item.index] = VideoTrack(container.streams[item.index], item.frame)
                    waiting.remove(item.index)
                    if not waiting:
                        break
        if not self.tracks:
            raise UnmurkError("the clip is damaged at 0:00.00", "no frame of it can be decoded")

    @property
    def info(self) -> ClipInfo:
        width, height = self.main.size[::-1] if self.main.orientation > 4 else self.main.size
        frames = sum(track.stated_frames or round(self.seconds * track.rate) for track in self.tracks.values())
        return ClipInfo(width, height, frames, self.seconds)

    def open(self) -> AbstractContextManager[Reader]:
        """Start one pass through the file."""
        return open_reader(self.path, salvage=self.salvage, threads=self.threads)

    def items(self, reader: Reader, *, bt709: bool = False) -> Iterator[ClipFrame | av.Packet]:
        """Each camera's frames with rising times, and among them the packets of the other streams."""
        for item in reader.items(set(self.tracks)):
            if isinstance(item, Decoded):
                track = self.tracks[item.index]
                if new := {kind: data for kind, data in side_data(item.frame).items() if kind not in track.side_data}:
                    track.side_data |= new
                    self._news_seconds = item.seconds - reader.start
                yield ClipFrame(track, item.frame, item.stretch, bt709=bt709)
            else:
                yield item

    def frames(self, reader: Reader) -> Iterator[ClipFrame]:
        return (item for item in self.items(reader) if isinstance(item, ClipFrame))

    def read_as_far_as(self, source: Clip) -> None:
        """Take in the side data of as much of this result as it took to meet all the kinds in its source."""
        if source._news_seconds >= 0:
            with self.open() as reader:
                for frame in self.frames(reader):
                    heartbeat.beat()
                    if frame.seconds - reader.start > source._news_seconds + 1:
                        break

    def find_sizes(self, progress: Callable[[int], None]) -> None:
        """Decode the whole clip, and give each track a size that holds all of its frames."""
        with self.open() as reader:
            for done, frame in enumerate(self.frames(reader), 1):
                (width, height), track = frame.size, frame.track
                track.size = max(track.size[0], width), max(track.size[1], height)
                check_size(*track.size)
                progress(done)

    def frame_at(self, seconds: float) -> ClipFrame:
        """The first camera's frame that shows this long after the start, in BT.709's primaries if it is HDR."""
        found = None
        # A seek may land after the time, or on no key frame. It is then tried from further back.
        for seek_to in dict.fromkeys((seconds, max(seconds - 10, 0), 0)):
            with self.open() as reader, suppress(av.FFmpegError):
                if seek_to > 0:
                    reader.container.seek(round((reader.start + seek_to) * av.time_base))
                for item in reader.items({self.main.index}):
                    if isinstance(item, Decoded):
                        is_late = item.seconds > reader.start + seconds
                        if not is_late or not (found or seek_to):
                            found = item
                        if is_late:
                            break
            if found:
                return ClipFrame(self.main, found.frame, found.stretch, bt709=True)
        raise UnmurkError("the clip is damaged", "no frame of it can be decoded")
