"""Pixel loops for clips; see `engine.native`. Strides count samples.

FFmpeg's own conversions are either slow or off by a level or two, which a tenfold gain turns into a colour cast.
"""

from typing import Any

import numpy as np

from unmurk.engine.native import native

Flat = Any

ZERO: Any = np.float32(0)
HALF: Any = np.float32(0.5)
ONE: Any = np.float32(1)


def level(value: float, top: float) -> Any:
    return np.int32(min(max(value, ZERO), top) + HALF)


@native
def to_rgb(
    luma: Flat, luma_stride: int, blue: Flat, red: Flat, chroma_stride: int, shift_x: int, shift_y: int,
    height: int, width: int, rows: Flat, target: Flat, top: float,
    luma_scale: float, luma_zero: float, chroma_zero: float,
    red_from_red: float, green_from_blue: float, green_from_red: float, blue_from_blue: float,
) -> None:  # fmt: skip
    """Each chroma sample is repeated over its pixels, which `from_rgb` undoes exactly. `rows` holds two, widened."""
    for y in range(height):
        if y >> shift_y << shift_y == y:
            start = (y >> shift_y) * chroma_stride
            if shift_x:
                for x in range((width + 1) >> 1):
                    rows[2 * x] = rows[2 * x + 1] = np.float32(blue[start + x]) - chroma_zero
                for x in range((width + 1) >> 1):
                    rows[width + 1 + 2 * x] = rows[width + 2 + 2 * x] = np.float32(red[start + x]) - chroma_zero
            else:
                for x in range(width):
                    rows[x] = np.float32(blue[start + x]) - chroma_zero
                    rows[width + 1 + x] = np.float32(red[start + x]) - chroma_zero
        start, out = y * luma_stride, 3 * y * width
        for x in range(width):
            grey, u, v = (np.float32(luma[start + x]) - luma_zero) * luma_scale, rows[x], rows[width + 1 + x]
            target[out + 3 * x] = level(grey + red_from_red * v, top)
            target[out + 3 * x + 1] = level(grey + green_from_blue * u + green_from_red * v, top)
            target[out + 3 * x + 2] = level(grey + blue_from_blue * u, top)


@native
def from_rgb(
    luma: Flat, luma_stride: int, blue: Flat, red: Flat, chroma_stride: int, shift_x: int, shift_y: int,
    height: int, width: int, rows: Flat, source: Flat, top: float,
    luma_scale: float, luma_zero: float, chroma_zero: float,
    red_weight: float, blue_weight: float, blue_scale: float, red_scale: float,
) -> None:  # fmt: skip
    """Each chroma sample is the mean over its pixels. At an odd edge, the last row or column counts twice."""
    green_weight = ONE - red_weight - blue_weight
    share = ONE / np.float32(1 << (shift_x + shift_y))
    for chroma_y in range((height + shift_y) >> shift_y):
        for x in range(2 * width + 2):
            rows[x] = ZERO
        for step in range(1 + shift_y):
            y = min((chroma_y << shift_y) + step, height - 1)
            start, out = 3 * y * width, y * luma_stride
            for x in range(width):
                r, b = np.float32(source[start + 3 * x]), np.float32(source[start + 3 * x + 2])
                grey = red_weight * r + green_weight * np.float32(source[start + 3 * x + 1]) + blue_weight * b
                luma[out + x] = level(grey * luma_scale + luma_zero, top)
                rows[x] += b - grey
                rows[width + 1 + x] += r - grey
        rows[width], rows[2 * width + 1] = rows[width - 1], rows[2 * width]
        out = chroma_y * chroma_stride
        if shift_x:
            for x in range((width + 1) >> 1):
                u, v = rows[2 * x] + rows[2 * x + 1], rows[width + 1 + 2 * x] + rows[width + 2 + 2 * x]
                blue[out + x] = level(u * share * blue_scale + chroma_zero, top)
                red[out + x] = level(v * share * red_scale + chroma_zero, top)
        else:
            for x in range(width):
                blue[out + x] = level(rows[x] * share * blue_scale + chroma_zero, top)
                red[out + x] = level(rows[width + 1 + x] * share * red_scale + chroma_zero, top)
