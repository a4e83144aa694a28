"""Write a clip: new frames, with all else in the source carried over or named."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import av
from av.container import OutputContainer
from av.stream import Disposition, Stream
from av.video.frame import PictureType

from unmurk.errors import UnmurkError
from unmurk.media.formats import CONTAINERS
from unmurk.media.video.encoding import Encoding
from unmurk.media.video.source import ANY_TEXT, Clip

_QUICKTIME = ("mp4", "mov", "3gp")
_PLAYS_ANYWHERE = ("aac", "mp3")
# Tags about the old file's making, and tags that say nothing of who, where or when.
_STALE = re.compile(
    r"major_brand|minor_version|compatible_brands|encoder|alpha_mode|(duration|bps|number_of_|_stat).*", re.I
)
_IMPERSONAL = re.compile(r"language|filename|mimetype|stereo_mode|com\.android\.capture\.fps", re.I)


@contextmanager
def write_clip(
    path: Path, suffix: str, clip: Clip, encoding: Encoding | None, *, strip: bool, compatible: bool = False
) -> Iterator["Writer"]:
    """Without an encoding, the video's packets are copied like the others."""
    container = CONTAINERS[suffix.lower()]
    tags = _tags(clip.container.metadata, strip=strip)
    options = {}
    if container in _QUICKTIME:
        # Phones' own keys, such as Apple's for the place, fit only in the form that has no list of known keys.
        options["movflags"] = "+faststart+use_metadata_tags" if any("." in key for key in tags) else "+faststart"
        options["movie_timescale"] = "90000"  # Streams' start times are stored in this unit.
    elif container == "mpegts":
        options |= {"mpegts_copyts": "1", "mpegts_m2ts_mode": "1"}
    output = av.open(f"file:{path}", "w", format=container, container_options=options, **ANY_TEXT)
    try:
        output.metadata.update(tags)
        output.set_chapters(clip.container.chapters())
        writer = Writer(output, clip, encoding, strip=strip, compatible=compatible)
        yield writer
        writer.finish()
        output.close()
    except av.FFmpegError as error:
        raise UnmurkError("the clip could not be written", error.strerror or "") from error
    finally:
        with suppress(av.FFmpegError):
            output.close()


def _tags(tags: dict[str, str], *, strip: bool) -> dict[str, str]:
    return {
        key: value
        for key, value in tags.items()
        if (_IMPERSONAL.fullmatch(key) if strip else not _STALE.fullmatch(key))
    }


@contextmanager
def _priority_kept() -> Iterator[None]:
    """As root, SVT-AV1 makes the thread that opens it real-time for good, with every process that it starts."""
    if not hasattr(os, "sched_getscheduler"):
        yield
        return
    policy, priority = os.sched_getscheduler(0), os.sched_getparam(0)
    try:
        yield
    finally:
        if os.sched_getscheduler(0) != policy:
            os.sched_setscheduler(0, policy, priority)


def can_copy(stream: Stream, container: str) -> bool:
    """Whether the container takes this stream as it is. Only writing a header tells."""
    if stream.type == "data" and stream.name != "bin_data":
        return False  # MP4 would take the packets, but not what describes them.
    try:
        options = {"mpegts_m2ts_mode": "1"} if container == "mpegts" else {}
        with av.open(io.BytesIO(), "w", format=container, container_options=options, **ANY_TEXT) as trial:
            trial.add_stream_from_template(stream, opaque=True)
            trial.start_encoding()
    except (av.FFmpegError, ValueError):
        return False
    return True


class Writer:
    def __init__(
        self, output: OutputContainer, clip: Clip, encoding: Encoding | None, *, strip: bool, compatible: bool
    ) -> None:
        self.notes = list(encoding.notes) if encoding else []
        self._output, self._container = output, output.format.name
        self._streams: dict[int, Any] = {}  # By the source's index.
        self._encoded: set[int] = set()
        self._video_index = clip.stream.index
        for stream in clip.container.streams:
            added: Stream | None
            if stream is clip.stream and encoding:
                added = self._add_video(clip, encoding)
            else:
                added = self._carry(stream, clip, strip=strip, compatible=compatible)
            if added is not None:
                added.metadata.clear()
                added.metadata.update(_tags(stream.metadata, strip=strip))
                added.disposition = stream.disposition
                self._streams[stream.index] = added
        video = self._streams[self._video_index]
        if self._container in _QUICKTIME and _codec_name(video) == "hevc":
            video.codec_context.codec_tag = "hvc1"  # Apple's players refuse FFmpeg's default.
        if clip.orientation != 1 and self._container in ("avi", "mpegts"):
            self.notes.append("this container cannot hold the clip's rotation")
        states_aspect = self._container not in ("matroska", "webm") or _codec_name(video) in ("h264", "hevc")
        if clip.stream.sample_aspect_ratio not in (None, 0, 1) and not states_aspect:  # PyAV cannot tell Matroska.
            self.notes.append("the pixel aspect was lost; H.264 or HEVC in MKV, or MP4, would keep it")
        with _priority_kept():
            output.start_encoding()

    def _add_video(self, clip: Clip, encoding: Encoding) -> Stream:
        width, height = encoding.size
        stream: Any = self._output.add_stream(
            encoding.encoder, clip.rate, encoding.options, width=width, height=height, time_base=clip.time_base
        )
        stream.codec_context.pix_fmt, stream.codec_context.thread_type = encoding.pixel_format, "AUTO"
        encoding.colour.tag(stream.codec_context)
        if clip.stream.sample_aspect_ratio:
            stream.codec_context.sample_aspect_ratio = clip.stream.sample_aspect_ratio
        if clip.interlaced:
            stream.codec_context.field_order = clip.stream.codec_context.field_order
        stream.set_display_matrix(clip.display_matrix or None)
        self._encoded.add(clip.stream.index)
        return stream

    def _carry(self, stream: Any, clip: Clip, *, strip: bool, compatible: bool) -> Stream | None:
        name = f"stream {stream.index} ({_description(stream)})"
        if stream.type == "data" and _is_rebuilt(stream, clip):
            return None
        if stream.disposition & Disposition.attached_pic:
            self.notes.append(f"{name}, a thumbnail, was left out")
            return None
        unwanted = strip and stream.type == "data"  # Cameras record their position there.
        unwanted |= compatible and stream.type == "audio" and _codec_name(stream) not in _PLAYS_ANYWHERE
        if not unwanted and can_copy(stream, self._container):
            if stream.type == "video" and stream is not clip.stream:
                self.notes.append(f"{name} was copied without being restored")
            added = self._output.add_stream_from_template(stream, opaque=True)
            if self._container == "avi" and _codec_name(stream) in ("mp3", "ac3"):
                # As the ffmpeg program does. AVI would otherwise count this sound in bytes, and it would drift.
                added.codec_context.options["block_align"] = "0"
                added.codec_context.open()
            return added
        if stream.type == "audio" and stream.codec_context:
            sound = stream.codec_context
            encoder, rate = ("libopus", 48000) if self._container == "webm" else ("aac", min(sound.rate, 48000))
            layout = {1: "mono", 6: "5.1", 8: "7.1"}.get(sound.channels, "stereo")
            self._encoded.add(stream.index)
            self.notes.append(f"{name} was converted to {encoder.removeprefix('lib')}")
            return self._output.add_stream(encoder, rate, layout=layout, bit_rate=96000 * min(sound.channels, 6))
        self.notes.append(f"{name} was left out")
        return None

    def write(self, item: av.VideoFrame | av.Packet) -> None:
        if isinstance(item, av.VideoFrame):
            item.pict_type = PictureType.NONE  # Or the encoder would repeat the source's choices.
            self._output.mux(self._streams[self._video_index].encode(item))
        elif item.stream.index in self._encoded:
            for sound in item.decode():
                self._output.mux(self._streams[item.stream.index].encode(sound))
        elif item.stream.index in self._streams:
            item.stream = self._streams[item.stream.index]
            self._output.mux(item)

    def finish(self) -> None:
        for index in self._encoded:
            self._output.mux(self._streams[index].encode(None))


def _codec_name(stream: Any) -> str:
    return str(stream.codec_context.codec.canonical_name if stream.codec_context else stream.name or "")


def _description(stream: Any) -> str:
    words = stream.type, _codec_name(stream), stream.metadata.get("handler_name", "").strip()
    return ", ".join(word for word in words if word)


def _is_rebuilt(stream: Stream, clip: Clip) -> bool:
    """FFmpeg makes QuickTime's tracks for timecode and chapters anew, from the tags and the chapters."""
    handler = stream.metadata.get("handler_name", "")
    is_chapters = stream.name == "bin_data" and bool(clip.container.chapters()) and "GoPro" not in handler
    return is_chapters or (not stream.name and "timecode" in stream.metadata)
