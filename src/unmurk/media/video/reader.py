"""One pass through a clip's file: its packets, checked and on one clock, and its frames."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.container import Flags, InputContainer
from av.stream import Disposition

from unmurk.errors import LimitError, UnmurkError
from unmurk.media.containers import DEMUXERS
from unmurk.media.video import integrity
from unmurk.media.video.timeline import Timeline
from unmurk.media.video.track import frame_rate

MAX_FRAME_PIXELS = 8192 * 8192
BROADCASTS = ("mpegts", "mpeg", "flv", "dhav")  # Their clocks were running before the file began.
THUMBNAIL = Disposition.attached_pic | Disposition.timed_thumbnails

# FFmpeg picks a demuxer by content, and some of them, such as those for playlists, open other files and URLs.
OPENING = {"format_whitelist": ",".join(DEMUXERS), "protocol_whitelist": "none"}
_SALVAGE = "--salvage keeps what decodes"


def clock(seconds: float) -> str:
    minutes, seconds = divmod(max(seconds, 0), 60)
    return f"{minutes:.0f}:{seconds:05.2f}"


def check_size(width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise LimitError("the clip's frames are too large", f"{width}x{height}; the limit is the pixels of 8192x8192")


class Decoded(NamedTuple):
    index: int  # type: ignore[assignment]
    frame: av.VideoFrame
    stretch: float  # Its pixel aspect over the first frame's.
    seconds: float


@contextmanager
def open_reader(path: Path, *, salvage: bool, threads: int | None = None) -> Iterator[Reader]:
    """Without `threads`, no frame is decoded ahead, which is quickest for only a few."""
    with path.open("rb") as file:
        if not path.stat().st_size:  # Not by reading: on Windows, mmap rewinds a file behind its buffer's back.
            raise UnmurkError("the file is empty")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            size, is_cut = len(data), integrity.is_cut_short(data)
            try:
                container = av.open(file, "r", container_options=OPENING)
            except (av.FFmpegError, OSError) as error:  # A damaged header may ask for a seek that the file refuses.
                if is_cut:
                    raise UnmurkError(f"the clip is cut off at byte {size:,}", "its index is missing") from error
                raise UnmurkError("not a clip that can be read", "it is damaged, or of an unknown kind") from error
            if container.format.name == "mpegts":
                is_cut = integrity.ends_in_a_packet(data)
            is_cut = is_cut and not integrity.holds_every_sample(data, container)
        with container:
            reader = Reader(container, salvage=salvage, threads=threads)
            if is_cut:
                reader.cut_off(size)
            yield reader


class Reader:
    """Call `packets` or `items`, once. Damage is refused, or with `salvage` passed over and told in `notes`."""

    def __init__(
        self, container: InputContainer, *, salvage: bool, threads: int | None, pipe: integrity.Tally | None = None
    ) -> None:
        self.container, self._salvage, self._threads, self._pipe = container, salvage, threads, pipe
        self.demuxer = container.format.name.split(",")[0]
        self.start = Fraction(container.start_time or 0, av.time_base)
        # PyAV has FFmpeg make up the display times that a container lacks, and they are wrong for reordered frames.
        container.flags &= ~Flags.gen_pts.value
        videos = [stream for stream in container.streams.video if not stream.disposition & THUMBNAIL]
        self.cameras = [stream for stream in videos if stream.cctx and stream.cctx.width]
        if not self.cameras:
            known = any(stream.cctx for stream in videos)
            problem = "no frame of the clip can be decoded" if known else "the video's codec is not supported"
            raise UnmurkError(problem if videos else "the file holds no video")
        for stream in self.cameras:
            check_size(stream.cctx.width, stream.cctx.height)
        self._lead, self._stated_frames = self.cameras[0], self.cameras[0].frames
        self.timeline = Timeline(self._lead.index, frame_rate(self._lead), is_broadcast=self.demuxer in BROADCASTS)
        self._decoders: dict[int, _Decoder] = {}
        self._is_cut, self._faults, self._first_fault = False, 0, ""
        self._frames, self._seconds = 0, float(self.start)

    @property
    def is_damaged(self) -> bool:
        return self._is_cut or self._faults > 0

    @property
    def skipped(self) -> int:
        """How many frames were passed over in wait for a key frame."""
        return sum(decoder.skipped for decoder in self._decoders.values())

    def skip_to_key_frame(self) -> None:
        for decoder in self._decoders.values():
            decoder.has_key = False

    @property
    def notes(self) -> list[str]:
        """What was found on the way, once the pass has ended."""
        notes = []
        if self.skipped:
            notes.append(f"{self.skipped} frames before a first key frame cannot be decoded, and were left out")
        if self.timeline.jumps:
            notes.append(f"the clock jumps at {_places(self.timeline.jumps)}, where the parts were joined end to end")
        if self._faults:
            notes.append(
                f"salvaged: the clip is damaged at {_places(self._faults)}, first at {self._first_fault}; "
                "frames or sound there are patched or missing"
            )
        if self._is_cut:
            stated = self._stated_frames
            lost = f"of its {stated} frames, {self._frames} remain" if stated > self._frames else "the rest is lost"
            notes.append(f"salvaged: the clip is cut off at {self._position}; {lost}")
        return notes

    def cut_off(self, size: int) -> None:
        """Report that the source ends too early, at this byte: before the pass, or at its end."""
        self._is_cut = True
        if self._salvage:
            return
        last = self._seconds - float(self.start)
        with suppress(av.FFmpegError):
            for packet in self._demuxed():
                if packet.stream is self._lead and packet.dts is not None and not packet.is_corrupt:
                    last = float(packet.dts * packet.time_base - self.start)
        raise UnmurkError(f"the clip is cut off at {clock(last)}", f"it ends at byte {size:,}; {_SALVAGE}")

    def damaged(self, cause: str | None) -> None:
        """Report damage at the place that the pass has reached."""
        if not self._salvage:
            raise UnmurkError(
                f"the clip is damaged at {self._position}", f"{cause or 'it does not decode'}; {_SALVAGE}"
            )
        self._faults, self._first_fault = self._faults + 1, self._first_fault or self._position

    def packets(self) -> Iterator[Any]:
        """The packets of all streams."""
        return self.timeline.steadied(self._checked())

    def items(self, cameras: set[int]) -> Iterator[Decoded | av.Packet]:
        """These cameras' frames with rising times, and the packets of the other streams. The set may shrink."""
        self._decoders = {index: _Decoder(self.container.streams[index], self._threads, self) for index in cameras}
        for packet in self.packets():
            if packet.stream.index in cameras:
                yield from self._decoded(packet.stream.index, packet)
            else:
                yield packet
        for index in list(cameras):
            yield from self._decoded(index, None)

    @property
    def _position(self) -> str:
        return f"{clock(self._seconds - self.start)}, after frame {self._frames}"

    def _decoded(self, index: int, packet: av.Packet | None) -> Iterator[Decoded]:
        for item in self._decoders[index].decode(packet):
            if index == self._lead.index:
                self._frames, self._seconds = self._frames + 1, item.seconds
            yield item

    def _checked(self) -> Iterator[av.Packet]:
        gaps = integrity.MatroskaGaps(self._lead, float(1 / frame_rate(self._lead)))
        end = 0
        try:
            for packet in self._demuxed():
                # A transport stream flags whole packets too, wherever two recordings were joined.
                if packet.is_corrupt and self.demuxer != "mpegts":
                    self.damaged("a packet is incomplete")
                    continue
                if self.demuxer == "matroska" and (skipped := gaps.skipped_before(packet)):
                    self.damaged(f"{skipped:,} bytes cannot be read")
                end = (packet.pos or 0) + packet.size
                yield packet
        except (av.FFmpegError, OSError) as error:
            self.damaged(error.strerror)
        else:
            is_cut = self._pipe and self._pipe.is_cut_short(self.demuxer)
            size = self._pipe.count if self._pipe else self.container.size or 0
            if is_cut or (self.demuxer == "yuv4mpegpipe" and end + len("FRAME\n") < size):
                self.cut_off(size)
        if self.demuxer == "matroska" and not self._is_cut and gaps.has_lost_the_rest(self.container.size or 0):
            self.damaged("the rest cannot be read")

    def _demuxed(self) -> Iterator[av.Packet]:
        while True:
            # FFmpeg asks to be called again after each 64 kB of padding, which recorders leave in their files.
            with suppress(av.error.BlockingIOError):
                for packet in self.container.demux():
                    if packet.size:
                        yield packet
                    elif packet.pos is None and packet.pts is None and packet.dts is None:  # PyAV's mark of the end.
                        break
                return


def _places(count: int) -> str:
    return "1 place" if count == 1 else f"{count} places"


class _Decoder:
    """Decodes one camera from its first key frame on, and gives each frame a time."""

    def __init__(self, stream: Any, threads: int | None, reader: Reader) -> None:
        self.skipped = 0
        self._stream, self._context, self._reader = stream, stream.cctx, reader
        self._context.thread_type = "AUTO" if threads else "NONE"
        self._context.thread_count = min((threads or 0) + 1, 16)
        self._context.options["max_pixels"] = str(2 * MAX_FRAME_PIXELS)
        # Most decoders paint over damage unless told not to. H.264's marks the frame, and when told, it also fails on
        # a sound recording that starts between two closed groups of frames.
        if self._context.name != "h264":
            self._context.options["err_detect"] = "explode"
        self.has_key, self._jumps, self._since_break = False, 0, 0
        self._frame_ticks = max(round(1 / (frame_rate(stream) * stream.time_base)), 1)
        self._last: int | None = None
        self._next = 0
        self._size, self._first_aspect, self._stretch = (0, 0), 0.0, 1.0

    def decode(self, packet: av.Packet | None) -> Iterator[Decoded]:
        """None drains the decoder."""
        if packet is not None:
            # A new clock just after a break in the stream is another recording, which may start between key frames.
            self._since_break = 1 if packet.is_corrupt else self._since_break and self._since_break + 1
            if self._jumps < self._reader.timeline.jumps and 0 < self._since_break <= 4:
                yield from self.decode(None)
                self._context.flush_buffers()
                self.has_key = False
            self._jumps = self._reader.timeline.jumps
            self.has_key |= packet.is_keyframe
            if not self.has_key:
                self.skipped += not packet.is_discard
                return
        try:
            frames = self._stream.decode(packet)
        except av.FFmpegError as error:
            self._reader.damaged(error.strerror)
            if packet is None:  # Frames may still wait behind the one that failed.
                with suppress(av.FFmpegError):
                    frames = self._stream.decode(None)
                    yield from map(self._timed, frames)
            return
        for frame in frames:
            if frame.is_corrupt:
                self._reader.damaged("a frame is incomplete")
            yield self._timed(frame)

    def _timed(self, frame: Any) -> Decoded:
        check_size(frame.width, frame.height)
        stamp = frame.best_effort_timestamp
        if stamp is None:
            stamp = self._next
        elif self._last is not None and stamp <= self._last:
            stamp = self._last + max(self._frame_ticks // 4, 1)
        frame.pts, frame.time_base = stamp, self._stream.time_base
        self._last, self._next = stamp, stamp + max(frame.duration or 0, self._frame_ticks)
        if frame.key_frame or (frame.width, frame.height) != self._size:
            aspect = float(self._context.sample_aspect_ratio or 0) or self._first_aspect or 1
            self._size, self._first_aspect = (frame.width, frame.height), self._first_aspect or aspect
            self._stretch = aspect / self._first_aspect
        return Decoded(self._stream.index, frame, self._stretch, frame.time)
