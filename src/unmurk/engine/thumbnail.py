"""The small picture from which every decision for the whole picture is made."""

from functools import lru_cache

import numpy as np

from unmurk.engine import kernels
from unmurk.engine.constants import THUMBNAIL_SIDE
from unmurk.engine.cores import for_bands
from unmurk.engine.native import scratch
from unmurk.engine.pixels import Pixels, has_plain_rows, plain_rows, stride, white, with_channels

_COPIED_SAMPLES = 1_000_000  # A picture in another layout is copied about this much at a time.


def thumbnail(pixels: Pixels, threads: int = 1) -> Pixels:
    """Float32 RGB, 256 x 256 x 3, filtered as in training (antialiased bilinear). Alpha is ignored."""
    pixels = with_channels(pixels)
    height, width, channels = pixels.shape
    result = np.empty((THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3), np.float32)
    starts, weights, taps = _triangle(height)
    at_once = THUMBNAIL_SIDE if has_plain_rows(pixels) else max(4, THUMBNAIL_SIDE * _COPIED_SAMPLES // pixels.size)

    def shrink(first: int, last: int) -> None:
        lines = scratch(width * channels + 3), scratch(3 * THUMBNAIL_SIDE + 3)
        for top in range(first, last, at_once):
            bottom = min(top + at_once, last)
            band = plain_rows(pixels[starts[top] : starts[bottom - 1] + taps])
            source = band, stride(band), width, channels, 1 / white(band.dtype)
            down = starts - starts[top], weights, taps
            kernels.resample(top, bottom, *lines, *source, *down, *_triangle(width), result, THUMBNAIL_SIDE)

    for_bands(shrink, THUMBNAIL_SIDE, pixels.size, threads)
    return result


@lru_cache(64)
def _triangle(size: int) -> tuple[Pixels, Pixels, int]:
    """For each thumbnail pixel, the first of the `taps` source pixels that it covers, and their weights."""
    step = size / THUMBNAIL_SIDE
    radius = max(step, 1)
    taps = min(size, int(np.ceil(2 * radius)))
    centres = (np.arange(THUMBNAIL_SIDE) + 0.5) * step - 0.5
    starts = np.clip(np.floor(centres - radius) + 1, 0, size - taps).astype(np.int64)
    weights = np.maximum(0, 1 - np.abs(starts[:, None] + np.arange(taps) - centres[:, None]) / radius)
    return starts, (weights / weights.sum(1, keepdims=True)).astype(np.float32), taps
