"""How stored pixels relate to the picture that a viewer sees. A plan carries this, so that rendering can undo it."""

from dataclasses import dataclass

import numpy as np

from unmurk.engine.bars import Bars, find_bars
from unmurk.engine.info import PictureInfo
from unmurk.engine.mask import as_bools
from unmurk.engine.orientation import as_stored
from unmurk.engine.panorama import edges_meet
from unmurk.engine.pixels import Pixels, centres
from unmurk.engine.tiles import Window
from unmurk.engine.transfer import Transfer, transfer_of
from unmurk.errors import UsageError

_ASPECT_SLACK = 0.03  # A reduced copy of a picture has nearly its shape.


@dataclass(frozen=True, eq=False)
class Framing:
    """All of it holds for the same picture at any size."""

    orientation: int = 1
    transfer: Transfer | None = None  # None for a display curve, such as sRGB's.
    masks: tuple[Pixels, ...] = ()  # Each lies as the pixels are stored, at any size, and is False over those to keep.
    box: tuple[float, ...] = (0, 1, 0, 1)  # What the masks leave: top, bottom, left and right, as shares of the sides.
    bars: Bars | None = None
    wraps: bool = False  # The left and right edges of the upright picture meet.
    is_photo: bool | None = None  # As the caller said it.

    def window(self, pixels: Pixels) -> Window:
        """The rectangle that is measured and restored: inside the bars, and around all that the masks leave."""
        height, width = pixels.shape[:2]
        top, bottom, left, right = self.box
        window = _span(top, bottom, height), _span(left, right, width)
        if self.bars is None:
            return window
        rows, columns = (
            slice(max(a.start, b.start), min(a.stop, b.stop))
            for a, b in zip(window, self.bars.window(pixels), strict=True)
        )
        return (rows, columns) if rows.start < rows.stop and columns.start < columns.stop else window

    def hidden(self, rows: Pixels, columns: Pixels, shape: tuple[int, ...]) -> Pixels | None:
        """Which pixels the masks leave out, among these rows and columns of a picture of this shape. None for none."""
        hidden = None
        for mask in self.masks:
            counts = mask[centres(shape[0], mask.shape[0])[rows]].take(centres(shape[1], mask.shape[1])[columns], 1)
            hidden = ~counts if hidden is None else hidden | ~counts
        return hidden if hidden is not None and hidden.any() else None


def find_framing(
    pixels: Pixels, info: PictureInfo, mask: Pixels | None = None, earlier: Framing | None = None
) -> Framing:
    """Join what the caller says with what the pixels show.

    Args:
        mask: the user's, drawn over the upright picture.
        earlier: that of the frame before. Its bars and its wrapping are kept for as long as they can be.
    """
    earlier = earlier or Framing()
    masks = []
    if info.visible is not None:
        masks.append(_fitted(as_bools(info.visible), pixels, "visible"))
    if mask is not None:
        turned = as_stored(mask, info.orientation)
        # A mask made from a sideways photo's own array is recognised by its shape.
        is_as_stored = _fits(mask, pixels) and not _fits(turned, pixels)
        masks.append(_fitted(mask if is_as_stored else turned, pixels, "the mask"))
    masks = [each for each in masks if not each.all()]
    box, bars, wraps = _box(masks), None if info.wraps else find_bars(pixels, earlier.bars), bool(info.wraps)
    if info.wraps is None and bars is None and info.orientation <= 4:
        wraps = earlier.wraps or edges_meet(pixels)
    is_whole = box[:2] == (0, 1) if info.orientation > 4 else box[2:] == (0, 1)
    return Framing(info.orientation, transfer_of(info), tuple(masks), box, bars, wraps and is_whole, info.is_photo)


def _fits(mask: Pixels, pixels: Pixels) -> bool:
    scale = max(mask.shape) / max(pixels.shape[:2])
    sides = zip(mask.shape, pixels.shape[:2], strict=True)
    return all(abs(own - scale * other) <= max(1, _ASPECT_SLACK * own) for own, other in sides)


def _fitted(mask: Pixels, pixels: Pixels, name: str) -> Pixels:
    if not _fits(mask, pixels):
        (height, width), (rows, columns) = mask.shape, pixels.shape[:2]
        raise UsageError(
            f"{name} is {width}x{height}, which has other proportions than the picture's {columns}x{rows}",
            "draw it over the whole picture, at any size",
        )
    return mask


def _box(masks: list[Pixels]) -> tuple[float, ...]:
    box = [0.0, 1.0, 0.0, 1.0]
    for mask in masks:
        for axis in (0, 1):
            if (used := np.flatnonzero(mask.any(1 - axis))).size:
                box[2 * axis] = max(box[2 * axis], used[0] / mask.shape[axis])
                box[2 * axis + 1] = min(box[2 * axis + 1], (used[-1] + 1) / mask.shape[axis])
    return tuple(box)


def _span(start: float, stop: float, size: int) -> slice:
    """The pixels whose centres lie between two shares of a side, and at least one."""
    first = min(int(np.ceil(start * size - 0.5)), size - 1)
    return slice(first, max(int(np.ceil(stop * size - 0.5)), first + 1))
