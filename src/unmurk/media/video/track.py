"""What holds for all of a video track's frames."""

import re
from fractions import Fraction
from functools import cached_property
from typing import Any

import av
import numpy as np
from av.format import Flags

from unmurk import PictureInfo
from unmurk.errors import UnmurkError
from unmurk.media.video import matroska
from unmurk.media.video.colour import UNSPECIFIED, Colour, depth

# The notes that x264, x265, FFmpeg and Apple's encoders leave about themselves. The last has only its UUID to show.
_ENCODERS_NOTE = re.compile(rb"GVJ\xdc\\LC\?|.{16}(x26[45]|Lavc)|,\xa2\xde\t|\x03\x87\xf4N", re.S)
_EQUIRECTANGULAR, _SIDE_BY_SIDE = 0, 1  # FFmpeg's AVSphericalProjection and AVStereo3DType.


def side_data(frame: av.VideoFrame) -> dict[str, bytes]:
    """What travels with a frame, by FFmpeg's name for it."""
    found = ((each.type.name, bytes(each)) for each in frame.side_data[:])
    return {name: data for name, data in found if not (name == "SEI_UNREGISTERED" and _ENCODERS_NOTE.match(data))}


def frame_rate(stream: Any) -> Fraction:
    """The usual rate. Some containers' averages count empty frames, or are only their clock's rate."""
    is_raw = stream.container.format.flags & Flags.no_timestamps.value  # Then the average is only FFmpeg's default.
    average, guessed = None if is_raw else stream.average_rate, stream.guessed_rate
    rate = guessed if guessed and (not average or average > 1.5 * guessed) else average or 25
    return Fraction(rate.numerator, rate.denominator)


class VideoTrack:
    """One camera of a clip. It is described by its first frame, since a container's tags can be wrong."""

    def __init__(self, stream: Any, frame: av.VideoFrame) -> None:
        self.index: int = stream.index
        self.rate, self.time_base, self.stated_frames = frame_rate(stream), frame.time_base, stream.frames
        self.has_even_rate = abs((stream.average_rate or self.rate) / (stream.base_rate or self.rate) - 1) <= 0.01
        self.size = frame.width, frame.height  # `Clip.find_sizes` makes room for later frames that are larger.
        self.can_grow = True  # False where there is no second pass, and larger frames are reduced.
        self.colour, self.bits, self.pixel_format = Colour.of(frame), depth(frame), frame.format
        self.pixel_aspect = stream.sample_aspect_ratio or None
        self.field_order = stream.cctx.field_order if frame.interlaced_frame else None
        self.has_alpha = "alpha_mode" in map(str.lower, stream.metadata) or (
            not frame.format.has_palette and any(component.is_alpha for component in frame.format.components)
        )
        self.matroska_settings = matroska.video_settings(stream)
        self.side_data = side_data(frame)  # `Clip.items` adds the first of each kind that later frames bring.
        self.display_matrix = np.frombuffer(self.side_data.get("DISPLAYMATRIX", b""), np.int32).tolist()
        if "DOVI_RPU_BUFFER" in self.side_data and self.colour.transfer == UNSPECIFIED:
            raise UnmurkError("Dolby Vision profile 5 is not supported", "it has no HLG, HDR10 or SDR picture inside")

    @property
    def orientation(self) -> int:
        """The display matrix, as EXIF would number it."""
        a, b, _, c, d, *_ = self.display_matrix or (1, 0, 0, 0, 1)
        first, flips = (5, (c < 0, b < 0)) if abs(b) > abs(a) else (1, (a < 0, d < 0))
        return first + [(False, False), (True, False), (True, True), (False, True)].index(flips)

    @property
    def subsampling(self) -> tuple[int, int]:
        """How many pixels share a sample of colour, across and down."""
        return 4 // self.pixel_format.chroma_width(4), 4 // self.pixel_format.chroma_height(4)

    @property
    def chroma_location(self) -> str | None:
        """Where the samples of colour sit among their pixels, in FFmpeg's words."""
        return matroska.chroma_location(self.matroska_settings)

    @cached_property
    def picture_info(self) -> PictureInfo:
        """For the engine, which is given HDR frames only after they are graded to SDR."""
        sphere, stereo = (
            np.frombuffer(self.side_data.get(name, b"")[:4], np.int32) for name in ("SPHERICAL", "STEREO3D")
        )
        wraps = bool(_EQUIRECTANGULAR in sphere and _SIDE_BY_SIDE not in stereo) if sphere.size else None
        if self.colour.is_hdr:
            return PictureInfo(self.orientation, wraps=wraps, is_photo=True)
        transfer = None if self.colour.transfer == UNSPECIFIED else self.colour.transfer
        return PictureInfo(self.orientation, transfer, self.side_data.get("ICC_PROFILE", b""), wraps=wraps)
