"""Put a recording's packets on one clock that runs forward, where its own restarts or jumps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import av

# What the ffmpeg program takes for a new clock, in seconds.
STEP_BACK, STEP_FORWARD = 0.1, 10
_MAX_HELD = 1000  # Packets of one stream that wait for the video to reach the new clock.


@dataclass
class _Lane:
    """One stream's place on the timeline. Times are in seconds, after the offset."""

    offset: Fraction = Fraction(0)
    end: Fraction | None = None
    part: int = 0  # How many of the video's jumps it has followed.
    overlaps: bool = False  # Whether it has jumped, and is still before its own end.
    held: list[av.Packet] = field(default_factory=list)


class Timeline:
    """The video leads: after a jump it goes on where it ended, and the other streams move by as much, so stay in sync.

    Args:
        lead: the index of the video stream.
        is_broadcast: whether the container is a stream with a running clock. It then stores the order of decoding, and
            a long gap in it is a new clock. In other containers a gap is a pause, and stays.
    """

    def __init__(self, lead: int, rate: Fraction, *, is_broadcast: bool) -> None:
        self.jumps = 0
        self._lead, self._frame_seconds, self._is_broadcast = lead, 1 / rate, is_broadcast
        self._lanes = {lead: _Lane()}

    def steadied(self, packets: Iterable[Any]) -> Iterator[av.Packet]:
        for packet in packets:
            lane = self._lanes.get(packet.stream.index)
            if lane is None:
                lane = self._lanes[packet.stream.index] = _Lane(self._video.offset, part=self.jumps)
            if lane is self._video and self._has_jumped(lane, packet):
                self._go_on(lane, packet)
                self.jumps += 1
                yield from self._moved(lane, packet)
                yield from self._released()
            elif lane is self._video:
                yield from self._moved(lane, packet)
            elif packet.stream.type not in ("audio", "video"):  # Too sparse to show a jump of their own.
                lane.offset = self._video.offset
                yield from self._moved(lane, packet)
            elif lane.held or self._has_jumped(lane, packet):
                lane.held.append(packet)
                if lane.part < self.jumps or len(lane.held) > _MAX_HELD:
                    yield from self._released()
            else:
                yield from self._moved(lane, packet)
        yield from self._released()

    @property
    def _video(self) -> _Lane:
        return self._lanes[self._lead]

    def _time(self, packet: Any) -> Fraction | None:
        stamp = packet.dts if self._is_broadcast or packet.pts is None else packet.pts
        return None if stamp is None or packet.is_discard else stamp * packet.time_base

    def _has_jumped(self, lane: _Lane, packet: av.Packet) -> bool:
        time = self._time(packet)
        if time is None or lane.end is None or lane.overlaps:
            return False
        if time + lane.offset < lane.end - self._length(packet) - STEP_BACK:
            # Frames are stored out of the order in which they show, but none from before a key frame shows after it.
            return self._is_broadcast or packet.is_keyframe
        if not self._is_broadcast or time + lane.offset < lane.end + max(
            Fraction(STEP_FORWARD), 2 * self._frame_seconds
        ):
            return False
        if lane is not self._video and lane.part < self.jumps:
            return True
        # A stream that only paused comes back at the time of the others.
        return all(time + lane.offset - STEP_FORWARD > (other.end or 0) for other in self._lanes.values())

    def _go_on(self, lane: _Lane, packet: av.Packet) -> None:
        lane.offset = (lane.end or 0) - (self._time(packet) or Fraction(0))

    def _released(self) -> Iterator[av.Packet]:
        for lane in self._lanes.values():
            held, lane.held = lane.held, []
            if held and lane.part < self.jumps:
                lane.offset, lane.part, lane.overlaps = self._video.offset, self.jumps, True
            elif held:  # Its clock alone has jumped.
                self._go_on(lane, held[0])
            for packet in held:
                yield from self._moved(lane, packet)

    def _length(self, packet: Any) -> Fraction:
        stated = (packet.duration or 0) * packet.time_base
        return stated if stated > 0 or packet.stream.type != "video" else self._frame_seconds

    def _moved(self, lane: _Lane, packet: Any) -> Iterator[av.Packet]:
        if (time := self._time(packet)) is not None:
            time, length = time + lane.offset, self._length(packet)
            lane.overlaps &= lane.end is not None and time + length / 2 < lane.end
            if lane.overlaps and packet.stream.type == "audio":
                return  # The earlier part's sound outlasted its picture, and two cannot play at once.
            lane.end = time + length if lane.end is None else max(lane.end, time + length)
        shift(packet, lane.offset)
        yield packet


def shift(item: Any, seconds: Fraction) -> None:
    """Move a packet or a frame in time."""
    if seconds:
        ticks = round(seconds / item.time_base)
        item.pts, item.dts = (None if stamp is None else stamp + ticks for stamp in (item.pts, item.dts))
