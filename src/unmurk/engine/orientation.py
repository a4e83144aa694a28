"""EXIF's eight orientations, as views of an array."""

from unmurk.engine.pixels import Pixels


def upright(pixels: Pixels, orientation: int) -> Pixels:
    """A view of stored pixels as the orientation, from 1 to 8, says to show them."""
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def as_stored(pixels: Pixels, orientation: int) -> Pixels:
    """The inverse of `upright`. Only the two quarter turns are not their own."""
    return upright(pixels, {6: 8, 8: 6}.get(orientation, orientation))
