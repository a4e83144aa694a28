"""Find the damage that FFmpeg's demuxers pass over in silence."""

import re
from collections.abc import Callable
from typing import Any

from unmurk.media import boxes
from unmurk.media.boxes import Data
from unmurk.media.video import matroska

_ASF_HEADER, _ASF_FILE_PROPERTIES = bytes.fromhex("3026b2758e66cf11"), bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_TS_PACKET = 188  # Blu-ray puts 4 bytes before each, and broadcasts 16 after.
_SKIPPED_BYTES = 4096
_KEPT_BYTES = 8 * 204


def is_cut_short(data: Data) -> bool:
    """Whether the container says that it is longer than the file. FFmpeg just stops early."""
    if data[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free"):
        kinds = {box.kind for box in boxes.boxes(data)}
        return boxes.is_cut_short(data) or (b"mdat" in kinds and b"moov" not in kinds)
    if data[:4] == matroska.SIGNATURE:
        return matroska.is_cut_short(data)
    return len(data) < _stated_length(data)


def _stated_length(head: Data) -> int:
    """How many bytes an AVI or ASF file has, by its start. One written to a pipe cannot say."""
    if head[:4] == b"RIFF":
        return length if (length := 8 + int.from_bytes(head[4:8], "little")) < 2**32 else 0
    if head[:8] == _ASF_HEADER and 0 < (at := head.find(_ASF_FILE_PROPERTIES, 0, 2**20)) < len(head) - 88:
        is_live = head[at + 88] & 1
        return 0 if is_live else int.from_bytes(head[at + 40 : at + 48], "little")
    return 0


def holds_every_sample(data: Data, container: Any) -> bool:
    """Whether an MP4 that seems cut short only overstates the size of its media."""
    kinds = [box.kind for box in boxes.boxes(data)]
    if kinds[-1:] != [b"mdat"] or b"moof" in kinds:
        return False
    return all(entry.pos + entry.size <= len(data) for stream in container.streams for entry in stream.index_entries)


def ends_in_a_packet(data: Data) -> bool:
    """Whether a transport stream stops within one of its packets. It states no length, and may be padded."""
    tail = bytes(data[-_KEPT_BYTES:])
    for step in (188, 192, 204):
        for start in range(step):
            marks = tail[start::step]
            if len(marks) > 2 and set(marks) == set(b"G"):
                return 0 < (len(tail) - start) % step < _TS_PACKET
    return False


class Tally:
    """Reads a pipe for a demuxer, and keeps what tells afterwards whether it broke off."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self.count, self._read, self._head, self._tail = 0, read, b"", b""
        self._element: int | None = 0  # Where Matroska's next one starts.

    def read(self, size: int) -> bytes:
        data = self._read(size)
        recent, self.count = self._tail + data, self.count + len(data)
        self._head, self._tail = self._head or data, recent[-_KEPT_BYTES:]
        if self._head[:4] == matroska.SIGNATURE and self._element is not None and self._element < self.count:
            step = matroska.walked(recent[self._element - self.count :])
            self._element = None if step is None else self._element + step
        return data

    def is_cut_short(self, demuxer: str) -> bool:
        """Ask once the demuxer has ended. An index that it has left unread is read first."""
        while self.read(2**16):
            pass
        if demuxer == "matroska":
            return self._element not in (None, self.count)
        return ends_in_a_packet(self._tail) if demuxer == "mpegts" else self.count < _stated_length(self._head)


class MatroskaGaps:
    """Matroska's demuxer skips to the next cluster that it can read, which shows as a jump in both bytes and time."""

    def __init__(self, video: Any, frame_seconds: float) -> None:
        self._video, self._frame_seconds = video, frame_seconds
        self._end, self._seconds = 0, 0.0

    def skipped_before(self, packet: Any) -> int:
        """How many bytes were lost before this packet."""
        if not packet.pos or packet.pts is None:
            return 0
        now, gap = float(packet.pts * packet.time_base), packet.pos - (self._end or packet.pos)
        is_lost = gap > _SKIPPED_BYTES and now - self._seconds > 1.5 * self._frame_seconds
        extra = sum(data.data_size for data in packet.iter_sidedata())
        self._end, self._seconds = max(self._end, packet.pos) + packet.size + extra, max(self._seconds, now)
        return gap if is_lost else 0

    def has_lost_the_rest(self, size: int) -> bool:
        # The video's own tag says when it ends. The container's duration may be a subtitle's.
        stated = re.fullmatch(r"(\d+):(\d+):(\d+(?:\.\d+)?)", self._video.metadata.get("DURATION", ""))
        end = 3600 * float(stated[1]) + 60 * float(stated[2]) + float(stated[3]) if stated else 0
        return size - self._end > _SKIPPED_BYTES and self._seconds + self._frame_seconds + 1 < end
