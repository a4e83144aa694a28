"""Read a clip: its frames in order, and the packets of its other streams."""

import mmap
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from unmurk.errors import LimitError, UnmurkError
from unmurk.media import boxes
from unmurk.media.video.colour import UNSPECIFIED, Colour, as_planar, depth

MAX_FRAME_PIXELS = 8192 * 8192

# FFmpeg picks a reader by content, and some of its readers, such as those for playlists, open other files and URLs.
_OPENING = {"format_whitelist": "mov,matroska,avi,mpegts,flv,asf,mpeg", "protocol_whitelist": "none"}
_SKIPPED_BYTES = 4096
# Old cameras' tags are not UTF-8. PyAV 19 passes their bytes through by itself, and 18 has to be told to.
ANY_TEXT: dict[str, Any] = {"metadata_errors": "surrogateescape"} if av.__version__.startswith("18.") else {}


@dataclass(frozen=True)
class ClipInfo:
    width: int  # As shown, after any rotation.
    height: int
    frames: int  # An estimate where the container does not count them, and 0 if there is nothing to go by.
    seconds: float


def clock(seconds: float) -> str:
    minutes, seconds = divmod(max(seconds, 0), 60)
    return f"{minutes:.0f}:{seconds:05.2f}"


@contextmanager
def open_clip(path: Path) -> Iterator["Clip"]:
    with path.open("rb") as file:
        if not file.peek(1):
            raise UnmurkError("the file is empty")
        size, is_cut = path.stat().st_size, _is_cut_short(file)
        try:
            container = av.open(file, "r", container_options=_OPENING, **ANY_TEXT)
        except av.FFmpegError as error:
            if is_cut:
                raise UnmurkError(f"the clip is cut off at byte {size:,}", "its index is missing") from error
            raise UnmurkError(
                "not a clip that can be read", "it is damaged, or not MP4, MOV, MKV, WebM, AVI or MTS"
            ) from error
        with container:
            if is_cut:
                raise UnmurkError(f"the clip is cut off at {clock(_last_time(container))}", f"it ends at byte {size:,}")
            yield Clip(container)


def _is_cut_short(file: BinaryIO) -> bool:
    """Whether the container says that it is longer than the file. FFmpeg just stops early."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[:4] == b"RIFF":
            return len(data) < 8 + int.from_bytes(data[4:8], "little") < 2**32
        if data[:4] == b"\x1aE\xdf\xa3" and 0 < (start := data.find(b"\x18S\x80g", 0, 256) + 4) < len(data):
            # Matroska's segment. The first byte of its size says how wide that is, and all ones mean unknown.
            width = 9 - data[start].bit_length()
            unknown = 2 ** (7 * width) - 1
            size = int.from_bytes(data[start : start + width]) & unknown
            return size != unknown and start + width + size > len(data)
        if data[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free"):
            kinds = {box.kind for box in boxes.boxes(data)}
            return boxes.is_cut_short(data) or (b"mdat" in kinds and b"moov" not in kinds)
        # A transport stream states no length, but is made of whole packets.
        return any(
            data[sync : sync + 3 * step : step] == b"GGG" and len(data) % step for sync, step in ((0, 188), (4, 192))
        )


def _last_time(container: InputContainer) -> float:
    last = 0.0
    with suppress(av.FFmpegError):
        for packet in container.demux():
            if packet.stream.type == "video" and packet.dts is not None and not packet.is_corrupt:
                last = float(packet.dts * packet.time_base)
    return last - (container.start_time or 0) / av.time_base


class Clip:
    """An open clip. What holds for all its frames is read from the first."""

    def __init__(self, container: InputContainer) -> None:
        self.container = container
        videos = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
        if not videos:
            raise UnmurkError("the file holds no video")
        self.stream = videos[0]
        if self.stream.codec_context is None:
            raise UnmurkError("the video's codec is not supported")
        decoder = self.stream.codec_context
        if decoder.width * decoder.height > MAX_FRAME_PIXELS:
            size = f"{decoder.width}x{decoder.height}"
            raise LimitError("the clip's frames are too large", f"{size}; the limit is the pixels of 8192x8192")
        decoder.thread_type = "AUTO"
        decoder.options["err_detect"] = "explode"  # Or else the decoder paints over damage.
        self.rate = self.stream.average_rate or self.stream.guessed_rate or Fraction(25)
        self.time_base = self.stream.time_base or 1 / self.rate
        self._start = (container.start_time or 0) / av.time_base
        self._count, self._seconds = 0, self._start

        self._opening_packets: list[av.Packet] = []
        self._demuxed = self._packets()
        self._items = self._decoded()
        self._ahead: list[av.VideoFrame | av.Packet] = []
        for item in self._items:
            self._ahead.append(item)
            if isinstance(item, av.VideoFrame):
                self._describe(item)
                return
        raise UnmurkError("the clip is damaged at 0:00.00", "no frame of it can be decoded")

    def _describe(self, frame: av.VideoFrame) -> None:
        self.size, self.colour, self.bits = (frame.width, frame.height), Colour.of(frame), depth(frame)
        self.pixel_format, self.interlaced = frame.format, frame.interlaced_frame
        self.side_data = {kind.name: bytes(data) for kind, data in frame.side_data.items()}
        self.has_dolby_vision = "DOVI_RPU_BUFFER" in self.side_data
        if self.has_dolby_vision and self.colour.transfer == UNSPECIFIED:
            raise UnmurkError("Dolby Vision profile 5 is not supported", "it has no HLG, HDR10 or SDR picture inside")
        self.display_matrix = np.frombuffer(self.side_data.get("DISPLAYMATRIX", b""), np.int32).tolist()

    @property
    def orientation(self) -> int:
        """The display matrix, as EXIF would number it."""
        a, b, _, c, d, *_ = self.display_matrix or (1, 0, 0, 0, 1)
        first, flips = (5, (c < 0, b < 0)) if abs(b) > abs(a) else (1, (a < 0, d < 0))
        return first + [(False, False), (True, False), (True, True), (False, True)].index(flips)

    @property
    def info(self) -> ClipInfo:
        seconds = (self.container.duration or 0) / av.time_base
        width, height = self.size[::-1] if self.orientation > 4 else self.size
        return ClipInfo(width, height, self.stream.frames or round(seconds * self.rate), seconds)

    def items(self) -> Iterator[av.VideoFrame | av.Packet]:
        """Planar frames with rising timestamps, and among them the packets of the other streams. Once only."""
        for item in chain(self._ahead, self._items):
            yield as_planar(item, self.size, self.colour) if isinstance(item, av.VideoFrame) else item

    def frames(self) -> Iterator[av.VideoFrame]:
        return (item for item in self.items() if isinstance(item, av.VideoFrame))

    def packets(self) -> Iterator[av.Packet]:
        """Every stream's packets, for copying. Instead of `items`."""
        return (packet for packet in chain(self._opening_packets, self._demuxed) if packet.size)

    def frame_at(self, seconds: float) -> av.VideoFrame:
        """The frame that shows at this time. Instead of `items`."""
        found = next(self.frames())
        if seconds > 0:
            with suppress(av.FFmpegError):
                self.container.seek(round((self._start + seconds) * av.time_base))
                for frame in self.container.decode(self.stream):
                    if frame.time is None or frame.time > self._start + seconds:
                        break
                    found = frame
        return as_planar(found, self.size, self.colour)

    def _decoded(self) -> Iterator[av.VideoFrame | av.Packet]:
        # AVI stores no display times: its frames are shown at its packets' times, in order.
        packet_times: deque[int] | None = deque() if self.container.format.name == "avi" else None
        last, length = None, max(round(1 / (self.rate * self.time_base)), 1)
        try:
            for packet in self._demuxed:
                if not self._count:
                    self._opening_packets.append(packet)
                if packet.stream is not self.stream:
                    if packet.size:
                        yield packet
                    continue
                if packet_times is not None and packet.dts is not None:
                    packet_times.append(packet.dts)
                for frame in self._decode(packet):
                    stamp = packet_times.popleft() if packet_times else frame.pts
                    if stamp is None or (last is not None and stamp <= last):
                        stamp = 0 if last is None else last + (length if stamp is None else 1)
                    frame.pts, frame.time_base, last = stamp, self.time_base, stamp
                    self._count, self._seconds = self._count + 1, frame.time
                    yield frame
        except av.FFmpegError as error:
            raise self._damaged(error.strerror) from error

    def _decode(self, packet: av.Packet) -> list[av.VideoFrame]:
        try:
            return self.stream.decode(packet)
        except av.InvalidDataError:
            if self._count or self.container.format.name != "mpegts":
                raise
            return []  # A recording of a broadcast starts wherever it starts.

    def _packets(self) -> Iterator[av.Packet]:
        """Matroska's reader passes over damage in silence, which shows as a jump in both bytes and time."""
        is_matroska, end, seconds = self.container.format.name.startswith("matroska"), 0, 0.0
        for packet in self.container.demux():
            # A transport stream flags whole packets too, wherever two recordings were joined.
            if packet.is_corrupt and self.container.format.name != "mpegts":
                raise self._damaged("a packet is incomplete")
            if is_matroska and packet.pos and packet.pts is not None:
                now = float(packet.pts * packet.time_base)
                if end and packet.pos - end > _SKIPPED_BYTES and now - seconds > 1.5 / self.rate:
                    raise self._damaged(f"{packet.pos - end:,} bytes cannot be read")
                extra = sum(data.data_size for data in packet.iter_sidedata())
                end, seconds = max(end, packet.pos) + packet.size + extra, max(seconds, now)
            yield packet
        if is_matroska and (self.container.size or 0) - end > _SKIPPED_BYTES and seconds + 1 < self._stated_end():
            raise self._damaged("the rest cannot be read")

    def _stated_end(self) -> float:
        """When the video ends by Matroska's own tag. The container's duration may be a subtitle's."""
        stated = self.stream.metadata.get("DURATION", "0").split(":")
        return sum(float(part) * 60**power for power, part in enumerate(reversed(stated)))

    def _damaged(self, cause: str | None) -> UnmurkError:
        position = f"{clock(self._seconds - self._start)}, after frame {self._count}"
        return UnmurkError(f"the clip is damaged at {position}", cause or "")
