"""Pixel loops for `engine.temporal` and `engine.motion`; see `engine.native`. Pictures are RGB with no gaps."""

from typing import Any

import numpy as np

from unmurk.engine.native import native

Flat = Any

ZERO: Any = np.float32(0)
HALF: Any = np.float32(0.5)
ONE: Any = np.float32(1)
THIRD: Any = np.float32(1 / 3)
WIDEST_CELL = 8


@native
def reduce(source: Flat, width: int, step: int, rows: int, columns: int, sums: Flat, target: Flat) -> None:
    """The mean grey of each square of `step` pixels. `sums` holds two rows."""
    share = ONE / np.float32(3 * step * step)
    for row in range(rows):
        for i in range(3 * width):
            sums[i] = ZERO
        for y in range(row * step, (row + 1) * step):
            for i in range(3 * width):
                sums[i] += np.float32(source[3 * y * width + i])
        for x in range(width):
            sums[3 * width + x] = sums[3 * x] + sums[3 * x + 1] + sums[3 * x + 2]
        for column in range(columns):
            total = ZERO
            for x in range(column * step, (column + 1) * step):
                total += sums[3 * width + x]
            target[row * columns + column] = total * share


def rounded_down(value: Any) -> Any:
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
def warp(source: Flat, height: int, width: int, motion: Flat, run: int, line: Flat, bias: float, target: Flat) -> None:
    """Fetch each pixel from where `motion` says it was, as `find_motion` gives it.

    `run` pixels of a row are moved as one, and `line` holds three more than that.
    """
    for y in range(height):
        v = np.float32(2 * y + 1) / np.float32(height) - ONE
        for number in range((width + run - 1) // run):
            left = number * run
            count = min(run, width - left)
            u = np.float32(2 * left + count) / np.float32(width) - ONE
            down, across = motion[0] + motion[1] * v + motion[2] * u, motion[3] + motion[4] * v + motion[5] * u
            top, first = y + rounded_down(down) - 1, left + rounded_down(across) - 1
            a, b, c, d = cubic(down - np.floor(down))
            p, q = 3 * width * min(max(top, 0), height - 1), 3 * width * min(max(top + 1, 0), height - 1)
            r, s = 3 * width * min(max(top + 2, 0), height - 1), 3 * width * min(max(top + 3, 0), height - 1)
            # The columns that lie inside the frame, of which there is made to be one. The others repeat the nearest.
            first = min(max(first, -count - 2), width - 1)
            start, stop = 3 * max(-first, 0), 3 * min(count + 3, width - first)
            for i in range(stop - start):
                at = 3 * first + start + i
                upper = a * np.float32(source[p + at]) + b * np.float32(source[q + at])
                line[start + i] = upper + c * np.float32(source[r + at]) + d * np.float32(source[s + at])
            for i in range(start):
                line[i] = line[start + i % 3]
            for i in range(stop, 3 * count + 9):
                line[i] = line[stop - 3 + i % 3]
            a, b, c, d = cubic(across - np.floor(across))
            out = 3 * (y * width + left)
            for i in range(3 * count):
                target[out + i] = bias + a * line[i] + b * line[i + 3] + c * line[i + 6] + d * line[i + 9]


@native
def compare(
    frame: Flat, past: Flat, unit: float, height: int, width: int, cell: int, lines: Flat, target: Flat
) -> None:
    """For each cell, the mean change in red, green and blue, and the mean square of that in grey: four planes.

    One step of `past` is `unit` levels. `lines` holds three rows.
    """
    rows, columns = (height + cell - 1) // cell, (width + cell - 1) // cell
    sums, squares, plane = 3 * width, 6 * width, rows * columns
    for row in range(rows):
        for i in range(6 * width):
            lines[sums + i] = ZERO
        top, bottom = row * cell, min((row + 1) * cell, height)
        for y in range(top, bottom):
            start = 3 * y * width
            for i in range(3 * width):
                lines[i] = change = np.float32(frame[start + i]) - unit * np.float32(past[start + i])
                lines[sums + i] += change
            for i in range(3 * width - 2):  # Only every third is a pixel, but picking those out takes longer.
                grey = (lines[i] + lines[i + 1] + lines[i + 2]) * THIRD
                lines[squares + i] += grey * grey
        for column in range(columns):
            left, right = column * cell, min((column + 1) * cell, width)
            red = green = blue = square = ZERO
            for x in range(left, right):
                red += lines[sums + 3 * x]
                green += lines[sums + 3 * x + 1]
                blue += lines[sums + 3 * x + 2]
                square += lines[squares + 3 * x]
            share, at = ONE / np.float32((bottom - top) * (right - left)), row * columns + column
            target[at], target[plane + at] = red * share, green * share
            target[2 * plane + at], target[3 * plane + at] = blue * share, square * share


def spread(cells: Flat, row: int, width: int, cell: int, line: Flat) -> None:
    """Give each sample of a row the value of its cell. `line` has room for the widest cell more."""
    columns = (width + cell - 1) // cell
    for column in range(columns):
        value = cells[row * columns + column]
        for i in range(3 * WIDEST_CELL):
            line[3 * column * cell + i] = value


@native
def blend(
    frame: Flat, past: Flat, unit: float, height: int, width: int, cell: int, gains: Flat, line: Flat,
    outlier: float, top: float, bias: float,
) -> None:  # fmt: skip
    """Move `past` toward the frame by each cell's gain.

    A sample that changes by more than `outlier`, such as a spark, is let through whatever its cell does.
    """
    steps = ONE / unit
    outlier, top, slope = outlier * steps, top * steps, unit / (HALF * outlier)
    for y in range(height):
        if y % cell == 0:
            spread(gains, y // cell, width, cell, line)
        start = 3 * y * width
        for i in range(3 * width):
            old = np.float32(past[start + i])
            change = steps * np.float32(frame[start + i]) - old
            mean = old + change * max(line[i], min((abs(change) - outlier) * slope, ONE))
            past[start + i] = min(max(mean, ZERO), top) + bias


@native
def show(
    frame: Flat, past: Flat, unit: float, height: int, width: int, share: float, bias: float, target: Flat
) -> None:
    """Write the frame moved toward `past` by `share`."""
    kept, taken = ONE - share, share * unit
    for i in range(3 * height * width):
        target[i] = bias + kept * np.float32(frame[i]) + taken * np.float32(past[i])


@native
def show_cored(
    frame: Flat, past: Flat, unit: float, height: int, width: int, share: float, bias: float, target: Flat,
    cell: int, limits: Flat, lines: Flat,
) -> None:  # fmt: skip
    """The same, with each sample of `past` first moved toward the mean of the 3 x 3 around it, by up to its limit."""
    kept, taken, sums = ONE - share, share * unit, 3 * (width + WIDEST_CELL)
    for y in range(height):
        if y % cell == 0:
            spread(limits, y // cell, width, cell, lines)
        above, start, below = 3 * width * max(y - 1, 0), 3 * width * y, 3 * width * min(y + 1, height - 1)
        for i in range(3 * width):
            lines[sums + 3 + i] = np.float32(past[above + i]) + past[start + i] + past[below + i]
        for i in range(3):
            lines[sums + i], lines[sums + 3 * width + 3 + i] = lines[sums + 3 + i], lines[sums + 3 * width + i]
        for i in range(3 * width):
            own = np.float32(past[start + i])
            step = (lines[sums + i] + lines[sums + i + 3] + lines[sums + i + 6]) * (THIRD * THIRD) - own
            cored = own + min(max(step, -lines[i]), lines[i])
            target[start + i] = bias + kept * np.float32(frame[start + i]) + taken * cored


@native
def trace(
    earlier: Flat, height: int, width: int, motion: Flat, points: Flat, count: int, target: Flat, inside: Flat
) -> None:
    """The level of `earlier` where each point came from, and whether that was inside the frame.

    `points` holds five planes: each one's row and column, and the (1, y, x) that `motion` multiplies.
    """
    lowest, rightmost = np.float32(height) - np.float32(1.001), np.float32(width) - np.float32(1.001)
    for i in range(count):
        v, u = points[3 * count + i], points[4 * count + i]
        wanted_y = points[i] + motion[0] + motion[1] * v + motion[2] * u
        wanted_x = points[count + i] + motion[3] + motion[4] * v + motion[5] * u
        y, x = min(max(wanted_y, ZERO), lowest), min(max(wanted_x, ZERO), rightmost)
        row, column = min(max(rounded_down(y), 0), height - 2), min(max(rounded_down(x), 0), width - 2)
        at, down, across = row * width + column, y - np.float32(row), x - np.float32(column)
        upper = earlier[at] + across * (earlier[at + 1] - earlier[at])
        lower = earlier[at + width] + across * (earlier[at + width + 1] - earlier[at + width])
        target[i] = upper + down * (lower - upper)
        inside[i] = ONE if y == wanted_y and x == wanted_x else ZERO
