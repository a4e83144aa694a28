"""Each stream of a result: video that is encoded, sound that is converted, or packets that are copied."""

import io
import math
from collections.abc import Callable, Iterable
from typing import Any

import av
from av.container import OutputContainer

from unmurk.media.containers import Container
from unmurk.media.video import bitstream
from unmurk.media.video.encoding import Encoding
from unmurk.media.video.track import VideoTrack


class NotCopiedError(Exception):
    """A clip's video cannot be copied as it is, and must be encoded again."""


def codec_name(stream: Any) -> str:
    """Empty for a codec that FFmpeg does not know."""
    if stream.cctx:
        return str(stream.cctx.codec.canonical_name)
    return stream.name or "" if stream.type == "data" else ""


def can_copy(stream: Any, container: Container) -> bool:
    """Whether the container takes this stream as it is. Only writing a header tells."""
    if container.holds is not None:
        if codec_name(stream) not in container.holds:
            return False
    elif container.is_streamed and codec_name(stream) == "aac" and not stream.cctx.extradata:
        return False  # Its header would have to be filled in afterwards.
    elif stream.type == "data" and stream.name != "bin_data":
        return False  # MP4 would take the packets, but not what describes them.
    try:
        with av.open(io.BytesIO(), "w", container.muxer, container_options=dict(container.options)) as trial:
            trial.add_stream_from_template(stream, opaque=True)
            trial.start_encoding()
    except av.FFmpegError, ValueError:
        return False
    return True


class EncodedVideo:
    def __init__(self, output: OutputContainer, track: VideoTrack, encoding: Encoding, threads: int) -> None:
        width, height = encoding.size
        self.stream: Any = output.add_stream(
            encoding.encoder, track.rate, encoding.options, width=width, height=height, time_base=track.time_base
        )
        context: Any = self.stream.cctx
        context.pix_fmt, context.thread_type = encoding.pixel_format, "AUTO"
        if encoding.encoder == "libx264":  # Its own rule, but for the cores that this job has.
            context.thread_count = math.ceil(1.5 * threads)
        encoding.colour.tag(context)
        if track.pixel_aspect:
            context.sample_aspect_ratio = track.pixel_aspect
        if track.field_order is not None:
            context.field_order = track.field_order

    def packets(self, frame: av.VideoFrame | None) -> Iterable[av.Packet]:
        return self.stream.encode(frame)


class ConvertedSound:
    """Sound in a codec that the container holds. `damaged` is told of a packet that does not decode."""

    def __init__(self, output: OutputContainer, source: Any, encoder: str, damaged: Callable[[str], None]) -> None:
        sound, rates = source.cctx, av.Codec(encoder, "w").audio_rates or ()
        rate = min((rate for rate in rates if sound.rate <= rate <= 48000), default=48000)
        channels = min(sound.channels, 6 if encoder == "ac3" else 8)
        layout = {1: "mono", 2: "stereo", 7: "7.1", 8: "7.1"}.get(channels, "5.1")
        self.stream: Any = output.add_stream(encoder, rate, layout=layout, bit_rate=96000 * min(channels, 6))
        self._damaged = damaged
        self._resampler: av.AudioResampler | None = None
        self._kind: tuple[str, str, int] | None = None

    def packets(self, packet: Any) -> Iterable[av.Packet]:
        try:
            sounds = [None] if packet is None else packet.decode()
        except av.FFmpegError:
            if self._resampler:  # A recording may start within a packet.
                self._damaged("its sound does not decode")
            return
        for sound in sounds:
            # A broadcast changes between stereo and surround, and a resampler takes only one kind.
            kind = sound and (sound.format.name, sound.layout.name, sound.rate)
            if kind != self._kind:
                yield from self._encoded(None)
                context = self.stream.cctx
                self._kind, self._resampler = kind, av.AudioResampler(context.format, context.layout, context.rate)
            yield from self._encoded(sound) if sound else self.stream.encode(None)

    def _encoded(self, sound: av.AudioFrame | None) -> Iterable[av.Packet]:
        for resampled in self._resampler.resample(sound) if self._resampler else ():
            yield from self.stream.encode(resampled)


class Copied:
    """A stream's own packets. With `strip`, only what a decoder needs of them."""

    def __init__(self, output: OutputContainer, source: Any, *, strip: bool) -> None:
        self.stream: Any = output.add_stream_from_template(source, opaque=True)
        self._filter: bitstream.Filter | None = bytes if strip else None
        self._is_video, self._muxer = source.type == "video", output.format.name
        context: Any = self.stream.cctx
        if strip and self._is_video:
            header, self._filter = _or_not_copied(bitstream.stripped, codec_name(source), context.extradata or b"")
            context.extradata = header or None
        if self._muxer == "avi" and codec_name(source) in ("aac", "mp2", "mp3", "ac3", "eac3"):
            # AVI would otherwise count this sound in bytes, and it would drift.
            context.options["block_align"] = "0"
            context.open()

    def packets(self, packet: Any) -> Iterable[av.Packet]:
        if packet is None:
            return []
        if self._is_video and packet.pts is None and self._muxer != "avi":
            raise NotCopiedError("its frames have no display times")
        if self._is_video and packet.has_sidedata("new_extradata"):
            raise NotCopiedError("its header changes on the way")
        if self._filter:
            packet = _with_data(packet, _or_not_copied(self._filter, bytes(packet)))
        packet.stream = self.stream
        return [packet] if packet.size else []


def _or_not_copied(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except ValueError as error:
        raise NotCopiedError(str(error)) from error


def _with_data(old: Any, data: bytes) -> av.Packet:
    """A packet with another's times. Of its side data, only the count of silent samples comes along."""
    new: Any = av.Packet(len(data))
    new.update(data)
    for name in ("pts", "dts", "duration", "time_base", "is_keyframe"):
        setattr(new, name, getattr(old, name))
    if old.has_sidedata("skip_samples"):
        new.set_sidedata(old.get_sidedata("skip_samples"))
    return new
