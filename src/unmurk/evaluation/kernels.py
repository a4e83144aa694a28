"""The loops of the scores. Nothing here checks bounds: call these only through `metrics` and `filters`."""

from typing import Any

import numpy as np

from unmurk.engine.native import native

Flat = Any  # a pointer to samples

WINDOW = 11
ROWS, COLUMNS = 32, 256  # the samples of one tile, whose moments stay in the cache
LINE = COLUMNS + 32  # with room for the window at three channels
PLANE = (ROWS + WINDOW - 1) * LINE
MOMENTS = 4
LUMINANCE_FLOOR, CONTRAST_FLOOR = (0.01 * 255) ** 2, (0.03 * 255) ** 2
_BELL = np.exp(-0.5 * (np.arange(-5, 6) / 1.5) ** 2)
TAPS = tuple((_BELL / _BELL.sum()).tolist())


def blurred(values: Flat, at: int, step: int) -> float:
    """The Gaussian mean of the window that starts `at`, in float64."""
    return (
        TAPS[0] * (values[at] + values[at + 10 * step])
        + TAPS[1] * (values[at + step] + values[at + 9 * step])
        + TAPS[2] * (values[at + 2 * step] + values[at + 8 * step])
        + TAPS[3] * (values[at + 3 * step] + values[at + 7 * step])
        + TAPS[4] * (values[at + 4 * step] + values[at + 6 * step])
        + TAPS[5] * values[at + 5 * step]
    )


@native
def add_similarities(
    first: Flat, second: Flat, height: int, stride: int, channels: int, moments: Flat, lines: Flat, sums: Flat
) -> None:
    """Add the SSIM of every whole window of each channel to one of the `COLUMNS` sums.

    The `moments` are whole numbers below 2 ** 24, so float32 holds them exactly. `lines` and `sums` are float64.
    """
    reach = (WINDOW - 1) * channels
    for top in range(0, height - WINDOW + 1, ROWS):
        rows = min(ROWS, height - WINDOW + 1 - top)
        for left in range(0, stride - reach, COLUMNS):
            columns = min(COLUMNS, stride - reach - left)
            for row in range(rows + WINDOW - 1):
                source, at = (top + row) * stride + left, row * LINE
                for column in range(columns + reach):
                    x, y = np.float32(first[source + column]), np.float32(second[source + column])
                    moments[at + column], moments[PLANE + at + column] = x, y
                    moments[2 * PLANE + at + column], moments[3 * PLANE + at + column] = x * x + y * y, x * y
            for row in range(rows):
                for moment in range(MOMENTS):
                    for column in range(columns + reach):
                        lines[moment * LINE + column] = blurred(moments, moment * PLANE + row * LINE + column, LINE)
                for moment in range(MOMENTS):
                    for column in range(columns):
                        mean = blurred(lines, moment * LINE + column, channels)
                        lines[(MOMENTS + moment) * LINE + column] = mean
                for column in range(columns):
                    at = MOMENTS * LINE + column
                    squares, product = lines[at] ** 2 + lines[at + LINE] ** 2, lines[at] * lines[at + LINE]
                    variances, covariance = lines[at + 2 * LINE] - squares, lines[at + 3 * LINE] - product
                    alike = (2 * product + LUMINANCE_FLOOR) * (2 * covariance + CONTRAST_FLOOR)
                    sums[column] += alike / ((squares + LUMINANCE_FLOOR) * (variances + CONTRAST_FLOOR))


@native
def sum_differences(first: Flat, second: Flat, count: int, sums: Flat) -> None:
    """With d = first - second: the sums of d², of |d| and of d, and the largest |d|."""
    squares = sizes = total = largest = 0
    for at in range(count):
        difference = int(np.int32(first[at]) - np.int32(second[at]))
        squares += difference * difference
        sizes += abs(difference)
        total += difference
        largest = max(largest, abs(difference))
    sums[0], sums[1], sums[2], sums[3] = squares, sizes, total, largest


def filter_line(
    source: Flat, centre: int, step: int, taps: Flat, radius: int, terms: Flat, target: Flat, start: int, count: int
) -> None:
    """Rounds as SciPy does, so that a flat area falls on the same side of a threshold as it does there.

    That is why each product has a loop of its own: in one loop with its sum, the two would be fused.
    """
    for at in range(count):
        target[start + at] = source[centre + at] * taps[radius]
    for tap in range(radius):
        weight, reach = taps[tap], (radius - tap) * step
        for at in range(count):
            terms[at] = (source[centre - reach + at] + source[centre + reach + at]) * weight
        for at in range(count):
            target[start + at] += terms[at]


@native
def correlate(
    padded: Flat, rows: int, stride: int, channels: int, taps: Flat, radius: int, line: Flat, terms: Flat, result: Flat
) -> None:
    """A symmetric filter down and then across. All arrays are float64, and `line` and `terms` hold a padded row."""
    width = stride - 2 * radius * channels
    for row in range(rows):
        filter_line(padded, (row + radius) * stride, stride, taps, radius, terms, line, 0, stride)
        filter_line(line, radius * channels, channels, taps, radius, terms, result, row * width, width)
