"""360 panoramas, whose left and right edges meet."""

from collections.abc import Callable

import numpy as np

from unmurk.engine.pixels import Pixels, centres, colour_of, white

_ROWS = 128
_SPAN = 16  # The steps across the seam are compared with those in this many columns on each side of it.


def edges_meet(pixels: Pixels) -> bool:
    """Whether a 2:1 picture goes on from its right edge into its left one as smoothly as it does near them."""
    height, width = pixels.shape[:2]
    if abs(width - 2 * height) > 1 or height < _ROWS:
        return False
    around = colour_of(pixels[centres(_ROWS, height)[:, None], np.arange(-_SPAN, _SPAN)]).astype(np.float32)
    steps = np.abs(np.diff(around, axis=1)).mean((0, 2)) / white(pixels.dtype)
    # Lossy codecs treat the two edges apart, which leaves a larger step there than between other neighbours.
    return bool(steps[_SPAN - 1] <= 1.5 * np.delete(steps, _SPAN - 1).max() + 0.25 / 255)


def seamless(make_maps: Callable[[Pixels], Pixels], thumb: Pixels) -> Pixels:
    """Maps that go all the way round: they fade, toward the edges, into those of the panorama turned half way."""
    maps = make_maps(thumb)
    side = maps.shape[1]
    turned = np.roll(make_maps(np.roll(thumb, thumb.shape[1] // 2, 1)), -(side // 2), 1)
    share = np.cos(np.pi * (np.arange(side, dtype=np.float32)[:, None] + 0.5) / side) ** 2
    maps = maps + share * (turned - maps)
    # Stretching holds a map's outer columns up to the picture's edges, so those two must be equal.
    maps[:, 0] = maps[:, -1] = (maps[:, 0] + maps[:, -1]) / 2
    return maps
