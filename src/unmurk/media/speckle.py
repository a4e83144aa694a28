"""Remove a developed RAW's colour speckle. See `engine.native` for the pixel loops, which check no bounds."""

from typing import Any

import numpy as np

from unmurk.engine.native import native

Flat = Any

_STEPS = (1, 2, 4)  # The spacing of each blur's taps.
_REACH = sum(_STEPS)
_NOISE_LIMIT = 5  # Times the median change, which is about 3.4 standard deviations of the noise.
_BAND_ROWS, _SAMPLED_BANDS = 48, 6
_NO_LIMIT = 1e9
ZERO, SIXTEENTH, QUARTER, HALF, WHITE = np.array([0, 1 / 16, 0.25, 0.5, 65535], np.float32)


def without_speckle(pixels: np.ndarray) -> np.ndarray:
    """Blur the colour of 16-bit RGB, and leave its brightness. No step goes further than noise does, so edges stay."""
    pixels = np.ascontiguousarray(pixels, np.uint16)
    if pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
        raise ValueError(f"{pixels.shape} is not the shape of an RGB picture")
    height, width, _ = pixels.shape
    starts = range(0, height, _BAND_ROWS)
    sampled = [_first_change(pixels, top) for top in starts[:: -(-len(starts) // _SAMPLED_BANDS)]]
    limit = float(_NOISE_LIMIT * np.median(np.concatenate(sampled)))
    result = np.empty_like(pixels)
    for top in starts:
        colour = _colour(pixels, top)
        for step in _STEPS:
            _blur(colour, step, limit)
        _join(pixels[top:], colour[0], colour[1], min(_BAND_ROWS, height - top), width, result[top:])
    return result


def _colour(pixels: np.ndarray, top: int) -> np.ndarray:
    """How far red and blue are from grey in a band of rows, (2, H, W), with a margin of `_REACH` on every side."""
    height, width, _ = pixels.shape
    colour = np.empty((2, min(_BAND_ROWS, height - top) + 2 * _REACH, width + 2 * _REACH), np.float32)
    _split(pixels, height, width, top, colour.shape[1], colour[0], colour[1])
    return colour


def _first_change(pixels: np.ndarray, top: int) -> np.ndarray:
    before = _colour(pixels, top)
    _blur(after := before.copy(), 1, _NO_LIMIT)
    return np.abs(after[:, :-2, :-2:3] - before[:, 1:-1, 1:-1:3]).ravel()


def _blur(planes: np.ndarray, step: int, limit: float) -> None:
    """Towards a blur of 1, 2, 1 each way, in place. The result moves up and left by `step`, over its margin."""
    _, rows, stride = planes.shape
    _blur_rows(planes, 2 * rows, stride, step, limit, np.empty(stride, np.float32))


def grey(pixels: Flat, at: int) -> Any:
    return (np.float32(pixels[at]) + np.float32(pixels[at + 2])) * QUARTER + np.float32(pixels[at + 1]) * HALF


def level(value: float) -> Any:
    return np.int32(min(max(value + HALF, ZERO), WHITE))


@native
def _split(pixels: Flat, height: int, width: int, top: int, rows: int, red: Flat, blue: Flat) -> None:
    for y in range(rows):
        start, out = 3 * width * min(max(top + y - _REACH, 0), height - 1), y * (width + 2 * _REACH) + _REACH
        for x in range(width):
            middle = grey(pixels, start + 3 * x)
            red[out + x] = np.float32(pixels[start + 3 * x]) - middle
            blue[out + x] = np.float32(pixels[start + 3 * x + 2]) - middle
        for x in range(_REACH):
            red[out - 1 - x], red[out + width + x] = red[out], red[out + width - 1]
            blue[out - 1 - x], blue[out + width + x] = blue[out], blue[out + width - 1]


@native
def _blur_rows(planes: Flat, rows: int, stride: int, step: int, limit: float, sums: Flat) -> None:
    for y in range(rows - 2 * step):
        above, middle, below = y * stride, (y + step) * stride, (y + 2 * step) * stride
        for x in range(stride):
            sums[x] = planes[above + x] + planes[middle + x] + planes[middle + x] + planes[below + x]
        for x in range(stride - 2 * step):
            blurred = (sums[x] + sums[x + step] + sums[x + step] + sums[x + 2 * step]) * SIXTEENTH
            centre = planes[middle + x + step]
            planes[above + x] = centre + min(max(blurred - centre, -limit), limit)


@native
def _join(pixels: Flat, red: Flat, blue: Flat, rows: int, width: int, result: Flat) -> None:
    for y in range(rows):
        start, out = y * (width + 2 * _REACH), 3 * width * y
        for x in range(width):
            middle, more_red, more_blue = grey(pixels, out + 3 * x), red[start + x], blue[start + x]
            result[out + 3 * x] = level(middle + more_red)
            result[out + 3 * x + 1] = level(middle - (more_red + more_blue) * HALF)
            result[out + 3 * x + 2] = level(middle + more_blue)
