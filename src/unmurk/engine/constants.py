"""Values that training and inference must agree on."""

import math

THUMBNAIL_SIDE = 256
GATE_PIXELS = 270_000
NOISE_CELL, NOISE_CELLS = 16, 10  # The meter sees square cells of this side, and this many along each side.
MOST_NOISE = 0.25  # What 1 stands for in a noise map.
GAIN_STEP = 0.01  # A curve's gain is what it makes of a step of this size.


def gate_stride(height: int, width: int) -> int:
    """RSEND measures its gates on every nth pixel: that keeps the noise they respond to, where averaging would not."""
    return math.ceil(math.sqrt(height * width / GATE_PIXELS))
