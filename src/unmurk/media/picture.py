"""A decoded picture file."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np

from unmurk.engine.info import PictureInfo, wraps_by_xmp
from unmurk.errors import LimitError, UnmurkError
from unmurk.media.contents import Contents
from unmurk.media.metadata import Metadata

if TYPE_CHECKING:
    from unmurk.media.gain_maps import GainMap
    from unmurk.media.raster import Raster
    from unmurk.media.structures.tiff import StoredPage
    from unmurk.media.structures.tracks import Track

MAX_PIXELS = 500_000_000  # In one file, over all its pages or frames.

type Size = tuple[int, int]  # Width, height.


@dataclass
class Frame:
    """One page, view or animation frame."""

    pixels: np.ndarray  # As stored: height x width x (grey, grey and alpha, RGB or RGBA); uint8, uint16 or float.
    metadata: Metadata = field(default_factory=Metadata)
    orientation: int = 1  # The EXIF turn that shows the pixels upright.
    delay_ms: float = 0
    visible: np.ndarray | None = None  # False where a map has no data.
    restorable: bool = True  # False for transparency masks and black-and-white scans, whatever the task.
    is_photo: bool | None = None  # Where the format alone proves it.
    was_cmyk: bool = False
    gain_map: GainMap | None = None
    ungraded: Frame | None = None  # The PQ or HLG frame of which this is an SDR grade.
    brightest: float = 0  # Of a developed RAW: the light at its white, in units of the camera's own white.
    raster: Raster | None = None  # A TIFF page's other bands.
    stored: StoredPage | None = None  # A TIFF page's own bytes, for as long as they stand for `pixels`.

    def set_pixels(self, pixels: np.ndarray) -> None:
        if pixels is not self.pixels:
            self.pixels, self.stored = pixels, None

    def info(self) -> PictureInfo:
        """What the file says of these pixels, for the engine."""
        return PictureInfo(
            orientation=self.orientation,
            icc=self.metadata.icc,
            visible=self.visible,
            wraps=wraps_by_xmp(self.metadata.xmp),
            is_photo=False if self.metadata.says_no_photo() else self.is_photo,
        )

    @property
    def size(self) -> Size:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def has_alpha(self) -> bool:
        return self.pixels.shape[2] in (2, 4)

    @property
    def is_grey(self) -> bool:
        return self.pixels.shape[2] < 3


@dataclass
class Picture:
    frames: list[Frame]
    sequence: Literal["pages", "views", "animation"] = "pages"  # What several frames are. Views are a stereo pair's.
    plays: int = 0  # How often an animation runs; 0 is for ever.
    sound: tuple[Track, ...] = ()  # Of an AVIF animation.
    lossless: bool = True
    quality: int = 0  # Of a lossy source, from 1 to 100 on JPEG's scale; 0 if unknown.
    subsampled: bool = False  # Whether colour was stored at half size both ways.
    bit_depth: int = 0  # Where it is less than the dtype's.
    contents: Contents = field(default_factory=set)  # All else that the file held.

    @property
    def is_animation(self) -> bool:
        return self.sequence == "animation" and len(self.frames) > 1


def upright_size(size: Size, orientation: int) -> Size:
    return size[::-1] if orientation > 4 else size


def check_size(sizes: list[Size]) -> None:
    pixels = sum(width * height for width, height in sizes)
    if pixels > MAX_PIXELS:
        shape = "{}x{}".format(*sizes[0]) if len(sizes) == 1 else f"{len(sizes)} pages or frames"
        raise LimitError(
            "the picture is too large", f"{pixels / 1e6:,.0f} megapixels ({shape}); the limit is {MAX_PIXELS // 10**6}"
        )


def truncated() -> UnmurkError:
    return UnmurkError("the file is truncated", "it ends before the picture does")
