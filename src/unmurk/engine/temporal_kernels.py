"""Pixel loops for `engine.temporal`; see `engine.native`. Pictures are RGB with no gaps between their rows."""

from typing import Any

import numpy as np

from unmurk.engine.native import native

Flat = Any

ZERO: Any = np.float32(0)
HALF: Any = np.float32(0.5)
ONE: Any = np.float32(1)
THIRD: Any = np.float32(1 / 3)
RUN = 32  # So many pixels of a row are moved as one.


@native
def reduce(source: Flat, width: int, step: int, rows: int, columns: int, sums: Flat, target: Flat) -> None:
    """The mean grey of each square of `step` pixels. `sums` holds a row."""
    share = ONE / np.float32(3 * step * step)
    for row in range(rows):
        for i in range(3 * width):
            sums[i] = ZERO
        for y in range(row * step, (row + 1) * step):
            for i in range(3 * width):
                sums[i] += np.float32(source[3 * y * width + i])
        for column in range(columns):
            total = ZERO
            for i in range(3 * column * step, 3 * (column + 1) * step):
                total += sums[i]
            target[row * columns + column] = total * share


def rounded_down(value: float) -> Any:
    return np.int64(np.floor(value))


def cubic(t: Any) -> Any:
    """Keys' weights for the four samples around a place. With a = -0.75, detail outlasts many resamplings."""
    a, s = np.float32(-0.75), ONE - t
    return (
        a * t * s * s,
        s * (ONE + t - (a + ONE + ONE) * t * t),
        t * (ONE + s - (a + ONE + ONE) * s * s),
        a * s * t * t,
    )


@native
def warp(source: Flat, height: int, width: int, motion: Flat, line: Flat, target: Flat) -> None:
    """Fetch each pixel from where `motion` says it was, as `find_motion` gives it. `line` holds RUN + 3 pixels."""
    for y in range(height):
        v = np.float32(2 * y + 1) / np.float32(height) - ONE
        for left in range(0, width, RUN):
            count = min(RUN, width - left)
            u = np.float32(2 * left + count) / np.float32(width) - ONE
            down, across = motion[0] + motion[1] * v + motion[2] * u, motion[3] + motion[4] * v + motion[5] * u
            top, first = y + rounded_down(down) - 1, left + rounded_down(across) - 1
            a, b, c, d = cubic(down - np.floor(down))
            p, q = 3 * width * min(max(top, 0), height - 1), 3 * width * min(max(top + 1, 0), height - 1)
            r, s = 3 * width * min(max(top + 2, 0), height - 1), 3 * width * min(max(top + 3, 0), height - 1)
            if first >= 0 and first + count + 3 <= width:
                for i in range(3 * count + 9):
                    at = 3 * first + i
                    line[i] = a * source[p + at] + b * source[q + at] + c * source[r + at] + d * source[s + at]
            else:
                for i in range(3 * count + 9):
                    at = 3 * min(max(first + i // 3, 0), width - 1) + i % 3
                    line[i] = a * source[p + at] + b * source[q + at] + c * source[r + at] + d * source[s + at]
            a, b, c, d = cubic(across - np.floor(across))
            out = 3 * (y * width + left)
            for i in range(3 * count):
                target[out + i] = a * line[i] + b * line[i + 3] + c * line[i + 6] + d * line[i + 9]


@native
def compare(frame: Flat, past: Flat, height: int, width: int, cell: int, sums: Flat, target: Flat) -> None:
    """For each cell, the mean change in red, green and blue, and the mean square of that in grey: four planes.

    `sums` holds four rows of one channel.
    """
    rows, columns = (height + cell - 1) // cell, (width + cell - 1) // cell
    for row in range(rows):
        for i in range(4 * width):
            sums[i] = ZERO
        top, bottom = row * cell, min((row + 1) * cell, height)
        for y in range(top, bottom):
            start = 3 * y * width
            for x in range(width):
                at = start + 3 * x
                red = np.float32(frame[at]) - past[at]
                green = np.float32(frame[at + 1]) - past[at + 1]
                blue = np.float32(frame[at + 2]) - past[at + 2]
                grey = (red + green + blue) * THIRD
                sums[4 * x] += red
                sums[4 * x + 1] += green
                sums[4 * x + 2] += blue
                sums[4 * x + 3] += grey * grey
        for column in range(columns):
            left, right = column * cell, min((column + 1) * cell, width)
            share = ONE / np.float32((bottom - top) * (right - left))
            for plane in range(4):
                total = ZERO
                for x in range(left, right):
                    total += sums[4 * x + plane]
                target[(plane * rows + row) * columns + column] = total * share


@native
def blend(
    frame: Flat, past: Flat, height: int, width: int, cell: int, gains: Flat, line: Flat,
    outlier: float, share: float, top: float, bias: float, target: Flat,
) -> None:  # fmt: skip
    """Move `past` toward the frame by each cell's gain, and write the frame moved toward that by `share`.

    A sample that changes by more than `outlier`, such as a spark, is let through whatever its cell does.
    """
    columns, slope = (width + cell - 1) // cell, ONE / (HALF * outlier)
    for y in range(height):
        if y % cell == 0:
            for column in range(columns):
                gain = gains[y // cell * columns + column]
                for i in range(3 * column * cell, 3 * min((column + 1) * cell, width)):
                    line[i] = gain
        start = 3 * y * width
        for i in range(3 * width):
            new = np.float32(frame[start + i])
            change = new - past[start + i]
            mean = past[start + i] + change * max(line[i], min((abs(change) - outlier) * slope, ONE))
            past[start + i] = mean
            target[start + i] = min(max(new + share * (mean - new), ZERO), top) + bias
