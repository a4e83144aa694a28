"""Between a clip's planes and RGB, in the clip's own matrix and range."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, cast

import av
import numpy as np

from unmurk.engine.pixels import stride, white
from unmurk.media.video import kernels

# Code points of ITU-T H.273, and FFmpeg's for the range.
BT709, UNSPECIFIED, BT601, BT2020, PQ, HLG = 1, 2, 6, 9, 16, 18
LIMITED, FULL = 1, 2

_BT601_WEIGHTS, _BT2020_WEIGHTS = (0.299, 0.114), (0.2627, 0.0593)
_RED_AND_BLUE_WEIGHTS = {
    BT709: (0.2126, 0.0722),
    4: (0.30, 0.11),
    5: _BT601_WEIGHTS,
    BT601: _BT601_WEIGHTS,
    7: (0.212, 0.087),
    BT2020: _BT2020_WEIGHTS,
    10: _BT2020_WEIGHTS,
}
_SHIFTS = {"420": (1, 1), "422": (1, 0), "444": (0, 0)}


def planar_format(chroma: str, bits: int) -> str:
    return f"yuv{chroma}p{bits}le" if bits > 8 else f"yuv{chroma}p"


_PLANAR = {planar_format(chroma, bits): (chroma, bits) for chroma in _SHIFTS for bits in (8, 10, 12, 16)}
_PLANAR |= {f"yuvj{chroma}p": (chroma, 8) for chroma in _SHIFTS}


@dataclass(frozen=True)
class Colour:
    """A clip's colour tags. They are read from a frame, since a container's can be wrong."""

    matrix: int
    range: int
    transfer: int
    primaries: int

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        tags = cls(frame.colorspace, frame.color_range, frame.color_trc, frame.color_primaries)
        if frame.format.is_rgb or frame.format.has_palette:
            return replace(tags, matrix=BT709, range=LIMITED)
        return replace(tags, range=FULL) if frame.format.name.startswith(("yuvj", "gray")) else tags

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (PQ, HLG)

    def tag(self, target: Any) -> None:
        """Put the tags on a frame or an encoder."""
        target.colorspace, target.color_range = self.matrix, self.range
        target.color_trc, target.color_primaries = self.transfer, self.primaries


class Planes(NamedTuple):
    luma: np.ndarray
    blue: np.ndarray
    red: np.ndarray
    shift_x: int
    shift_y: int
    bits: int
    weights: tuple[float, float]
    is_full: bool

    @classmethod
    def of(cls, frame: av.VideoFrame, colour: Colour) -> Self:
        """Views of a frame that `as_planar` has passed."""
        chroma, bits = _PLANAR[frame.format.name]
        dtype = np.uint16 if bits > 8 else np.uint8
        luma, blue, red = (
            np.frombuffer(cast(bytes, plane), dtype).reshape(plane.height, -1)[:, : plane.width]
            for plane in frame.planes
        )
        # Players go by size where the matrix is not named.
        assumed = BT709 if frame.width >= 1280 or frame.height > 576 else BT601
        weights = _RED_AND_BLUE_WEIGHTS.get(colour.matrix, _RED_AND_BLUE_WEIGHTS[assumed])
        return cls(luma, blue, red, *_SHIFTS[chroma], bits, weights, colour.range == FULL)

    def sampled(self, side: int) -> Planes:
        """Pixels at even steps, so that about `side` are left on the shorter side."""
        step = min(self.luma.shape) // side // 2 * 2
        if not step:
            return self
        rows, columns = (slice(None, None, step >> shift) for shift in (self.shift_y, self.shift_x))
        luma, blue, red = map(
            np.ascontiguousarray, (self.luma[::step, ::step], self.blue[rows, columns], self.red[rows, columns])
        )
        return self._replace(luma=luma, blue=blue, red=red, shift_x=0, shift_y=0)

    def to_rgb(self) -> np.ndarray:
        """uint8 for an 8-bit clip, and uint16 for a deeper one."""
        rgb = np.empty((*self.luma.shape, 3), self.luma.dtype)
        top = white(rgb.dtype)
        black, luma_span, grey, chroma_span = self._levels()
        red, blue = self.weights
        from_red, from_blue = (2 * (1 - weight) * top / chroma_span for weight in self.weights)
        green = -from_blue * blue / (1 - red - blue), -from_red * red / (1 - red - blue)
        kernels.to_rgb(*self._layout(), rgb, top, top / luma_span, black, grey, from_red, *green, from_blue)
        return rgb

    def fill(self, rgb: np.ndarray) -> None:
        if rgb.shape != (*self.luma.shape, 3):
            raise ValueError(f"RGB of shape {rgb.shape} does not fit planes of shape {self.luma.shape}")
        top = white(rgb.dtype)
        black, luma_span, grey, chroma_span = self._levels()
        to_red, to_blue = (chroma_span / (2 * (1 - weight) * top) for weight in self.weights)
        levels = 2.0**self.bits - 1, luma_span / top, black, grey
        kernels.from_rgb(*self._layout(), np.ascontiguousarray(rgb), *levels, *self.weights, to_blue, to_red)

    def _levels(self) -> tuple[float, float, float, float]:
        """Luma's black and its span up to white, then chroma's grey and its span."""
        unit, top = 2.0 ** (self.bits - 8), 2.0**self.bits - 1
        return (0.0, top, 128 * unit, top) if self.is_full else (16 * unit, 219 * unit, 128 * unit, 224 * unit)

    def _layout(self) -> tuple[Any, ...]:
        rows = np.empty(2 * self.luma.shape[1] + 4, np.float32)
        planes = self.luma, stride(self.luma), self.blue, self.red, stride(self.blue)
        return *planes, self.shift_x, self.shift_y, *self.luma.shape, rows


def depth(frame: av.VideoFrame) -> int:
    bits = 8 if frame.format.has_palette else max(component.bits for component in frame.format.components)
    return next((known for known in (8, 10, 12) if bits <= known), 16)


def as_planar(frame: av.VideoFrame, colour: Colour) -> av.VideoFrame:
    """The frame itself, unless it is of an unusual kind."""
    if frame.format.name in _PLANAR:
        return frame
    tags = {"dst_color_range": colour.range, "src_color_range": frame.color_range}
    if frame.format.is_rgb or frame.format.has_palette:
        tags |= {"dst_colorspace": BT709, "src_color_range": FULL}
    return frame.reformat(format=planar_format("444", depth(frame)), interpolation="BICUBIC", **tags)
