"""The curve's maps, side x side x 14: what each one means, and how an amount scales them.

For each pixel, in order:

1. `level = SLOPE * value + OFFSET`, for each colour. This undoes a veil, and sets the black point.
2. `BEND * level / (1 + (BEND - 1) * level)`, for each colour. This keeps 0 at 0 and 1 at 1.
3. One gain for all colours. It is `LIFT` in the shadows, and falls to 1 as the base picture,
   `BASE_SLOPE * brightness + BASE_OFFSET`, rises to 1. That picture has edges but no texture.
4. `SATURATION` scales each colour's distance from grey.
5. With `SHOULDER` at 1, what would pass white is eased towards it, in its own hue. At 0 it is clipped.
   At 1, too, what was nearly white keeps the tint that it had, so that no cloud turns yellow.
"""

import numpy as np

from unmurk.engine.pixels import Pixels

SLOPE, OFFSET, BEND = slice(0, 3), slice(3, 6), slice(6, 9)
SATURATION, BASE_SLOPE, BASE_OFFSET, LIFT, SHOULDER = range(9, 14)
UNCHANGED = np.array([1, 1, 1, 0, 0, 0, 1, 1, 1, 1, 0, 0, 1, 0], np.float32)
IS_FACTOR = UNCHANGED == 1
FORMAT_1_MAPS = 10


def completed(maps: Pixels) -> Pixels:
    """All 14 maps. Models of format 1 give the first ten, and the others then change nothing."""
    if maps.shape[2] == len(UNCHANGED):
        return maps
    whole = np.tile(UNCHANGED, (*maps.shape[:2], 1))
    whole[..., :FORMAT_1_MAPS] = maps
    return whole


def scaled(maps: Pixels, amount: float) -> Pixels:
    """The maps of a correction `amount` times as large. Gains grow in stops, so equal steps look equal."""
    if amount == 1:
        return maps
    result, gains = maps.copy(), [*range(BEND.start, BEND.stop), SATURATION, LIFT]
    result[..., SLOPE] = np.maximum(1 + amount * (maps[..., SLOPE] - 1), 0.05)
    result[..., OFFSET] *= amount
    result[..., gains] = np.maximum(maps[..., gains], 1e-3) ** amount
    return result


def gain_for(stops: float) -> float:
    """What this much more light does to the levels of a display curve."""
    return float(2 ** (stops / 2.2))


def uniform_gain(gain: Pixels | float) -> Pixels:
    """Maps that multiply each colour by the same number everywhere, and clip nothing."""
    maps = np.tile(UNCHANGED, (2, 2, 1))
    maps[..., SLOPE], maps[..., SHOULDER] = gain, 1
    return maps
