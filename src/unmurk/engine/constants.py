"""Values that training and inference must agree on."""

import math
from typing import Any

THUMBNAIL_SIDE = 256
GATE_PIXELS = 270_000
NOISE_CELL, NOISE_CELLS = 16, 10  # The meter sees square cells of this side, and this many along each side.
MOST_NOISE = 0.25  # What 1 stands for in a noise map.
DENOISE_IN_HAZE = 0.4  # The meter takes the faint texture of distant things for noise.
GAIN_STEP = 0.01  # A curve's gain is what it makes of a step of this size.


def eased(gain: Any, usual: Any) -> Any:
    """The gain that the denoiser is told of, for arrays and tensors: less than the curve's, so that texture is kept.

    Where the gain is below the picture's `usual` one, as in highlights, the eye sees less noise, and there is less.
    """
    return gain**0.85 * (gain / (usual + 1e-3).clip(max=4)).clip(max=1) ** 0.7


def gate_stride(height: int, width: int) -> int:
    """RSEND measures its gates on every nth pixel: that keeps the noise they respond to, where averaging would not."""
    return math.ceil(math.sqrt(height * width / GATE_PIXELS))
