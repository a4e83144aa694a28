"""What a caller may say about a picture, beyond its pixels."""

import re
from dataclasses import dataclass

from unmurk.engine.pixels import Pixels
from unmurk.errors import UsageError


@dataclass(frozen=True, eq=False)
class PictureInfo:
    """How a picture's stored pixels are to be seen. The result keeps their orientation and their colour space.

    Of the three ways to name the transfer curve, the first that is given wins, as in PNG. With none, it is sRGB's.

    Args:
        orientation: the EXIF orientation, from 1 to 8, that the pixels still need.
        transfer: the transfer characteristics of ITU-T H.273, as in a cICP chunk or a video stream. 8 is linear.
        icc: an ICC profile.
        gamma: the exponent from stored values to light, such as 1.8, or 1 for linear. PNG's gAMA is its inverse.
        visible: height x width as the pixels are stored, and zero or False where they hold no data. Those pixels are
            neither measured nor changed.
        wraps: whether the left and right edges meet, as in a 360 panorama. None finds that out from the pixels.
        is_photo: whether it came from a camera; `auto` leaves all else alone. None finds that out from the pixels.
    """

    orientation: int = 1
    transfer: int | None = None
    icc: bytes = b""
    gamma: float | None = None
    visible: Pixels | None = None
    wraps: bool | None = None
    is_photo: bool | None = None

    def __post_init__(self) -> None:
        if self.orientation not in range(1, 9):
            raise UsageError(f"orientation is {self.orientation!r}", "use an EXIF orientation, from 1 to 8")
        if self.gamma is not None and not 0.1 <= self.gamma <= 10:
            raise UsageError(f"gamma is {self.gamma!r}", "use a number from 0.1 to 10")


def wraps_by_xmp(xmp: bytes) -> bool | None:
    """Whether Google's Photo Sphere tags say that a picture goes all the way round. None where they say nothing."""

    def tag(name: bytes) -> bytes | None:
        # The value of an attribute or of an element.
        found = re.search(rb":" + name + rb"""\s{0,9}(?:=\s{0,9}["']|>)\s{0,9}(\w{1,20})""", xmp)
        return found and found[1]

    if tag(b"ProjectionType") not in (b"equirectangular", b"cylindrical"):
        return None
    cropped, full = tag(b"CroppedAreaImageWidthPixels"), tag(b"FullPanoWidthPixels")
    return cropped == full or not (cropped and full)
