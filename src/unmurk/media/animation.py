"""Put an animation's patches together as a browser does. GIF and APNG share these rules."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from unmurk.engine.pixels import white
from unmurk.media.picture import Size
from unmurk.media.samples import split_alpha


class Disposal(IntEnum):
    """What becomes of a patch's area before the next frame. The numbers are APNG's."""

    KEEP = 0
    CLEAR = 1
    UNDO = 2


class Patch(NamedTuple):
    pixels: np.ndarray
    left: int
    top: int
    disposal: Disposal
    blends: bool  # Whether what lies below shows through its transparency.


def check_on_canvas(left: int, top: int, size: Size, canvas: Size) -> None:
    """Decoders would make room for whatever size a frame's header claims."""
    if left + size[0] > canvas[0] or top + size[1] > canvas[1]:
        raise ValueError("a frame of {}x{} reaches past the {}x{} screen".format(*size, *canvas))


def composited(patches: Iterable[Patch], size: Size) -> Iterator[np.ndarray]:
    """Each frame as it is shown."""
    canvas = None
    for pixels, left, top, disposal, blends in patches:
        if canvas is None:
            canvas = np.zeros((*size[::-1], pixels.shape[2]), pixels.dtype)
        area = np.s_[top : top + pixels.shape[0], left : left + pixels.shape[1]]
        shown = canvas.copy()
        shown[area] = _over(pixels, canvas[area]) if blends else pixels
        yield shown
        if disposal != Disposal.UNDO:
            canvas[area] = shown[area] if disposal == Disposal.KEEP else 0


def _over(patch: np.ndarray, below: np.ndarray) -> np.ndarray:
    (top_colour, top_alpha), (low_colour, low_alpha) = split_alpha(patch), split_alpha(below)
    if not top_alpha.size:
        return patch
    opaque = top_alpha == white(patch.dtype)
    if (opaque | (top_alpha == 0)).all():
        return np.where(opaque, patch, below)
    showing = low_alpha * (1 - top_alpha / np.float32(white(patch.dtype)))
    alpha = top_alpha + showing
    mixed = (top_colour * top_alpha.astype(np.float32) + low_colour * showing) / np.maximum(alpha, 1e-6)
    return np.rint(np.dstack([mixed, alpha])).astype(patch.dtype)
