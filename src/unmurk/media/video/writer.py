"""Write a clip: new frames or the old ones, with all else in the source carried over or named."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import OutputContainer
from av.rational import AVRational

from unmurk.errors import UnmurkError
from unmurk.media.containers import M2TS, TS, Container
from unmurk.media.video import matroska, mp4
from unmurk.media.video.encoding import Encoding
from unmurk.media.video.frames import ClipFrame
from unmurk.media.video.inventory import STALE_TAGS
from unmurk.media.video.reader import BROADCASTS, THUMBNAIL, Reader
from unmurk.media.video.source import Clip, Recording
from unmurk.media.video.streams import ConvertedSound, Copied, EncodedVideo, NotCopiedError, can_copy, codec_name
from unmurk.media.video.timeline import shift

_PLAYS_ANYWHERE = ("aac", "mp3")

# With `strip`, nothing is written but video, sound, and these: codecs of sound whose headers hold no tags, and tags
# that say how to play a stream, with the values that they may have.
_UNTAGGED_SOUND = re.compile(r"aac.*|e?ac3|mp[123]|opus|flac|alac|dts|truehd|amr_[nw]b|(ad)?pcm_.*")
_PLAYBACK_TAGS = re.compile(
    r"language=[a-z]{2,3}|stereo_mode=(left_right|right_left|top_bottom|bottom_top)|com\.android\.capture\.fps=[\d.]+"
    r"|com\.apple\.quicktime\.full-frame-rate-playback-intent=\d",
    re.I,
)


class WriteError(UnmurkError):
    """FFmpeg could not write the result."""


def copy_clip(
    path: Path, container: Container, clip: Clip, progress: Callable[[int], None], *, strip: bool
) -> list[str]:
    """Write a clip without encoding its video again, and return the notes.

    Raises:
        NotCopiedError: if the container cannot take the video as it is, or the video may hide metadata.
    """
    try:
        with clip.open() as reader, write_clip(path, container, clip, reader, {}, strip=strip) as writer:
            done = 0
            for packet in reader.packets():
                if packet.stream.index in clip.tracks:
                    if reader.timeline.jumps or not (done or packet.is_keyframe):
                        raise NotCopiedError("it starts between key frames, or starts again")
                    done += 1
                    progress(done)
                writer.write(packet)
    except WriteError as error:
        raise NotCopiedError(str(error)) from error
    return writer.notes


@contextmanager
def write_clip(
    target: Path | str,
    container: Container,
    clip: Recording,
    reader: Reader,
    encodings: Mapping[int, Encoding],
    *,
    strip: bool,
    compatible: bool = False,
) -> Iterator[Writer]:
    """A sink for the reader's items. A track without an encoding has its packets copied like the other streams'.

    Args:
        target: a file, or FFmpeg's name for a pipe or a stream.
    """
    sounds = reader.container.streams.audio
    if container is M2TS and any(can_copy(sound, TS) and not can_copy(sound, M2TS) for sound in sounds):
        container = TS  # Many recorders give the suffix to plain transport streams, whose sound Blu-ray lacks.
    tags, options = _tags(clip.tags, strip=strip), dict(container.options)
    if container.has_boxes:
        options.setdefault("movflags", "+faststart")
        # Phones' own keys, such as Apple's for the place, fit only in the form that has no list of known keys.
        options["movflags"] += "+use_metadata_tags" * any("." in key for key in tags)
    address = f"file:{target}" if isinstance(target, Path) else target
    output = av.open(address, "w", container.muxer, container_options=options)
    try:
        output.metadata.update(tags)
        writer = Writer(output, container, clip, reader, encodings, strip=strip, compatible=compatible)
        yield writer
        writer.finish(Path(target))
    except av.FFmpegError as error:
        raise WriteError("the clip could not be written", error.strerror or "") from None  # Its text holds the URL.
    finally:
        with suppress(av.FFmpegError):
            output.close()


def _tags(tags: Mapping[str, str], *, strip: bool) -> dict[str, str]:
    return {
        key: value
        for key, value in tags.items()
        if (_PLAYBACK_TAGS.fullmatch(f"{key}={value}") if strip else not STALE_TAGS.fullmatch(key))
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


class Writer:
    """The sink of `write_clip`. Its `notes` name each stream that was converted or left out."""

    def __init__(
        self,
        output: OutputContainer,
        container: Container,
        clip: Recording,
        reader: Reader,
        encodings: Mapping[int, Encoding],
        *,
        strip: bool,
        compatible: bool,
    ) -> None:
        self.notes: list[str] = []
        self._output, self._container, self._clip, self._reader = output, container, clip, reader
        self._encodings, self._strip, self._compatible = encodings, strip, compatible
        # A broadcast's clock, which may stand at many hours, means nothing elsewhere. AVI has no clock at all.
        restarts = container.muxer == "avi" or (reader.demuxer in BROADCASTS and container.muxer != reader.demuxer)
        self.shift = -reader.start if restarts else Fraction(0)  # Is added to the source's times.
        self._streams: dict[int, Any] = {}  # By the source's index.
        self._last_dts: dict[int, int] = {}
        for source in reader.container.streams:
            if added := self._add_video(source) if source.index in clip.tracks else self._add_other(source):
                added.stream.metadata.clear()
                added.stream.metadata.update(_tags(source.metadata, strip=strip))
                added.stream.disposition = source.disposition
                if container.has_boxes:
                    added.stream.id = added.stream.index + 1
                self._streams[source.index] = added
        self.notes += [note for encoding in encodings.values() for note in encoding.notes]
        if not strip:
            output.set_chapters(clip.chapters)
        self._add_extras = self._make_room_for_extras()
        with _priority_kept():
            output.start_encoding()

    def convert(self, frame: ClipFrame, restored: np.ndarray | None) -> tuple[int, av.VideoFrame]:
        if frame.size != frame.track.size:
            note = "the frames change size or shape, and were all fitted into {}x{}".format(*frame.track.size)
            self.notes += [note] * (note not in self.notes)
        return frame.camera, frame.encodable(restored, self._encodings[frame.camera])

    def write(self, item: Any) -> None:
        index, content = item if isinstance(item, tuple) else (item.stream.index, item)
        if index in self._streams:
            shift(content, self.shift)
            self._mux(index, content)

    def finish(self, path: Path) -> None:
        for index in self._streams:
            self._mux(index, None)
        self._output.close()
        self._add_extras(path)

    def _mux(self, index: int, content: av.VideoFrame | av.Packet | None) -> None:
        for packet in self._streams[index].packets(content):
            last = self._last_dts.get(index)
            if packet.dts is not None:
                unit = packet.stream.time_base
                packet.rescale_ts(AVRational(unit.numerator, unit.denominator))
                if last is None and packet.dts > 0 and self._container.muxer == "avi":
                    self._output.mux(_empty_start(packet))
                # Recorders' times jitter, and muxers refuse one that steps back. Only Matroska lets two be equal.
                if last is not None and packet.dts < (least := last + (not self._container.is_matroska)):
                    packet.dts, packet.pts = least, None if packet.pts is None else max(packet.pts, least)
                self._last_dts[index] = packet.dts
            self._output.mux(packet)

    def _add_video(self, source: Any) -> EncodedVideo | Copied:
        track = self._clip.tracks[source.index]
        added: EncodedVideo | Copied
        if encoding := self._encodings.get(source.index):
            added = EncodedVideo(self._output, track, encoding, self._clip.threads)
        elif self._strip and codec_name(source) == "mjpeg" and track.field_order is not None:
            raise NotCopiedError("each of its packets holds two JPEGs")
        elif can_copy(source, self._container):
            added = Copied(self._output, source, strip=self._strip)
        else:
            raise NotCopiedError(f"{self._container.muxer} cannot hold {codec_name(source)}")
        added.stream.set_display_matrix(track.display_matrix or None)
        if self._container.has_boxes and codec_name(added.stream) == "hevc":
            added.stream.cctx.codec_tag = "hvc1"  # Apple's players refuse FFmpeg's default.
        return added

    def _add_other(self, source: Any) -> ConvertedSound | Copied | None:
        codec, handler = codec_name(source), source.metadata.get("handler_name", "").strip()
        if source.type == "data" and _is_rebuilt(source, self._clip):
            return None
        kind = "thumbnail" if source.disposition & THUMBNAIL else source.type
        words = kind, codec, "" if self._strip else handler  # A handler's name may be the camera's.
        name = f"stream {source.index} ({', '.join(word for word in words if word)})"
        is_sound = kind == "audio" and codec and source.cctx.rate and source.cctx.channels
        if kind == "audio":
            copies = is_sound and (codec in _PLAYS_ANYWHERE or not self._compatible)
            copies = copies and (_UNTAGGED_SOUND.fullmatch(codec) or not self._strip)
        else:
            copies = kind not in ("video", "thumbnail") and not self._strip
        if copies and can_copy(source, self._container):
            return Copied(self._output, source, strip=self._strip)
        if is_sound:
            new = self._container.sound.removeprefix("lib")
            self.notes.append(f"{name} was {'encoded again' if new == codec else f'converted to {new}'}")
            return ConvertedSound(self._output, source, self._container.sound, self._reader.damaged)
        self.notes.append(f"{name} was left out")
        return None

    def _make_room_for_extras(self) -> Callable[[Path], None]:
        """Pad the header, and return the function that fills the padding with what FFmpeg does not carry."""
        clip, sources = self._clip, self._reader.container.streams
        if not isinstance(clip, Clip):
            return lambda path: None
        if self._container.has_boxes and clip.demuxer == "mov":
            ids = {added.stream.id: sources[index].id for index, added in self._streams.items()}
            is_hdr = not (self._compatible and clip.main.colour.is_hdr)
            extras = mp4.Extras(mp4.read(clip.path), ids, self._strip, is_hdr, is_copy=not self._encodings)
            self._output.metadata["comment"] = extras.padding
            return extras.add_to
        if not self._container.is_matroska:
            return lambda path: None
        tracks = {}
        numbers = [index for index in self._streams if sources[index].type != "attachment"]
        for index, track in clip.tracks.items():
            if settings := matroska.carried(track.matroska_settings, track.size, track.pixel_aspect):
                tracks[numbers.index(index) + 1] = settings
                tags = self._streams[index].stream.metadata
                tags["title"] = tags.get("title", "") + matroska.PADDING
        return lambda path: matroska.add_settings(path, tracks) if tracks else None


def _empty_start(first: Any) -> av.Packet:
    """AVI counts packets instead of timing them. FFmpeg fills a gap with empty ones, but only after the first."""
    packet = av.Packet()
    packet.stream, packet.time_base, packet.pts, packet.dts = first.stream, first.time_base, 0, 0
    return packet


def _is_rebuilt(stream: Any, clip: Recording) -> bool:
    """QuickTime's tracks for timecode and chapters, which FFmpeg turns into a tag and chapters, and back."""
    handler = stream.metadata.get("handler_name", "")
    is_chapters = stream.name == "bin_data" and bool(clip.chapters) and "GoPro" not in handler
    return is_chapters or (not stream.name and "timecode" in stream.metadata)
