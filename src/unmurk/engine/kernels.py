"""The loops that touch every pixel. Arrays are flat here, and a stride is the samples from one row to the next.

Each loop does rows `first` to `last`, so that cores can share a picture. Nothing here checks bounds: call these
only through `engine.thumbnail` and `engine.passes`, which do.
"""

from typing import Any

import numpy as np

from unmurk.engine.native import native

Flat = Any  # a pointer to samples of any dtype, which each compilation fixes
Single = Any  # a float32; a Python float would turn the arithmetic to double precision

ZERO: Single = np.float32(0)
ONE: Single = np.float32(1)
COLUMNS_AT_ONCE = 256  # so that their coefficients stay in the first-level cache
SPAN = 3 * COLUMNS_AT_ONCE
MAPS = 10  # Slope, offset and gain for each colour, then saturation.
ROW_OF_MAPS = MAPS * COLUMNS_AT_ONCE
CURVE_SCRATCH = 2 * ROW_OF_MAPS + SPAN
# A 2x2 block has 12 samples. Two pictures go in, and the output is padded to fill a vector register.
BLOCK_INPUTS, BLOCK_OUTPUTS = 24, 16


def clamp(value: Single, low: float, high: float) -> float:
    return min(max(value, low), high)


def curve(value: Single, slope: float, offset: float, gain: float) -> float:
    """A line, which lifts the veil of haze, then a gain that fades toward white, so that 0 stays 0 and 1 stays 1."""
    level = slope * value + offset
    return gain * level / (ONE + (gain - ONE) * min(max(level, ZERO), ONE))


def between(start: float, end: float, share: float) -> float:
    return start + (end - start) * share


@native
def resample(
    first: int, last: int, row: Flat,
    source: Flat, stride: int, width: int, channels: int, scale: float,
    row_starts: Flat, row_weights: Flat, row_taps: int,
    column_starts: Flat, column_weights: Flat, column_taps: int,
    target: Flat, side: int,
) -> None:  # fmt: skip
    """Filter down the rows, then along them, into RGB. A grey source fills all three colours."""
    to_next_colour = 1 if channels >= 3 else 0
    for y in range(first, last):
        for x in range(width * channels):
            row[x] = ZERO
        for tap in range(row_taps):
            weight, start = row_weights[y * row_taps + tap] * scale, (row_starts[y] + tap) * stride
            for x in range(width * channels):
                row[x] += weight * np.float32(source[start + x])
        for x in range(side):
            red = green = blue = ZERO
            for tap in range(column_taps):
                weight, at = column_weights[x * column_taps + tap], (column_starts[x] + tap) * channels
                red += weight * row[at]
                green += weight * row[at + to_next_colour]
                blue += weight * row[at + 2 * to_next_colour]
            at = (y * side + x) * 3
            target[at], target[at + 1], target[at + 2] = red, green, blue


@native
def apply_curve(
    first: int, last: int, stretched: Flat,
    source: Flat, source_stride: int, width: int, source_scale: float,
    maps: Flat, side: int, row_cells: Flat, row_shares: Flat, column_cells: Flat, column_shares: Flat,
    target: Flat, target_stride: int, scale: float, bias: float,
) -> None:  # fmt: skip
    """Stretch the maps (side x side x 10) over RGB rows, and apply the curve and the saturation.

    Two rows of the maps at a time are stretched sideways into `stretched`: slopes, offsets and gains, laid out as
    the samples are, then saturations. Each picture row lies between those two, and waits behind them once curved.
    """
    curved, third = 2 * ROW_OF_MAPS, np.float32(1 / 3)
    for left in range(0, width, COLUMNS_AT_ONCE):
        columns = min(COLUMNS_AT_ONCE, width - left)
        newest = -1
        for y in range(first, last):
            cell = row_cells[y]
            for map_row in range(max(cell, newest + 1), cell + 2):
                row = map_row % 2 * ROW_OF_MAPS
                for x in range(columns):
                    at, share = (map_row * side + column_cells[left + x]) * MAPS, column_shares[left + x]
                    for kind in range(3):
                        out, start = row + kind * SPAN + 3 * x, at + 3 * kind
                        for colour in range(3):
                            stretched[out + colour] = between(maps[start + colour], maps[start + colour + MAPS], share)
                    stretched[row + 3 * SPAN + x] = between(maps[at + 9], maps[at + 9 + MAPS], share)
            newest = cell + 1
            above, below, share = cell % 2 * ROW_OF_MAPS, newest % 2 * ROW_OF_MAPS, row_shares[y]
            start, out = y * source_stride + 3 * left, y * target_stride + 3 * left
            for x in range(3 * columns):
                slope = between(stretched[above + x], stretched[below + x], share)
                offset = between(stretched[above + SPAN + x], stretched[below + SPAN + x], share)
                gain = between(stretched[above + 2 * SPAN + x], stretched[below + 2 * SPAN + x], share)
                stretched[curved + x] = curve(np.float32(source[start + x]) * source_scale, slope, offset, gain)
            for x in range(columns):
                saturation = between(stretched[above + 3 * SPAN + x], stretched[below + 3 * SPAN + x], share)
                at = curved + 3 * x
                red, green, blue = stretched[at], stretched[at + 1], stretched[at + 2]
                grey, at = (red + green + blue) * third, out + 3 * x
                target[at] = clamp(between(grey, red, saturation), ZERO, ONE) * scale + bias
                target[at + 1] = clamp(between(grey, green, saturation), ZERO, ONE) * scale + bias
                target[at + 2] = clamp(between(grey, blue, saturation), ZERO, ONE) * scale + bias


@native
def pack_blocks(
    first: int, last: int, row: Flat,
    source: Flat, stride: int, height: int, width: int, scale: float, bias: float, border: float,
    target: Flat, block_rows: int, block_columns: int, slot: int,
) -> None:  # fmt: skip
    """Write each 2x2 block of RGB pixels as 12 of a block's 24 channels, from channel `slot` on.

    The edges repeat up to the network's size, and one pixel of `border` goes around that.
    """
    padded_height, padded_width = 2 * block_rows - 2, 2 * block_columns - 2
    for y in range(2 * first, 2 * last):
        if y == 0 or y > padded_height:
            for x in range(6 * block_columns):
                row[x] = border
        else:
            start = min(y - 1, height - 1) * stride
            for x in range(3 * width):
                row[3 + x] = np.float32(source[start + x]) * scale + bias
            for x in range(3 * width, 3 * padded_width):
                row[3 + x] = row[x]
            for x in range(3):
                row[x] = row[3 + 3 * padded_width + x] = border
        out = y // 2 * block_columns * BLOCK_INPUTS + slot + y % 2 * 6
        for block in range(block_columns):
            at, to = 6 * block, out + block * BLOCK_INPUTS
            a, b, c, d, e, f = row[at], row[at + 1], row[at + 2], row[at + 3], row[at + 4], row[at + 5]
            target[to], target[to + 1], target[to + 2], target[to + 3], target[to + 4], target[to + 5] = (
                a,
                b,
                c,
                d,
                e,
                f,
            )


@native
def add_blocks(
    first: int, last: int, row: Flat,
    toned: Flat, toned_stride: int, width: int, toned_scale: float,
    blocks: Flat, block_stride: int, step: float, zero: float,
    target: Flat, target_stride: int, scale: float, bias: float,
) -> None:  # fmt: skip
    """Add to each 2x2 block of RGB pixels the first 12 of that block's 16 channels."""
    for y in range(first, last):
        start = y // 2 * block_stride + y % 2 * 6
        for block in range((width + 1) // 2):
            at, to = start + block * BLOCK_OUTPUTS, 6 * block
            a, b, c, d, e, f = (
                blocks[at],
                blocks[at + 1],
                blocks[at + 2],
                blocks[at + 3],
                blocks[at + 4],
                blocks[at + 5],
            )
            row[to], row[to + 1], row[to + 2], row[to + 3], row[to + 4], row[to + 5] = a, b, c, d, e, f
        for x in range(3 * width):
            restored = np.float32(toned[y * toned_stride + x]) * toned_scale + (np.float32(row[x]) - zero) * step
            target[y * target_stride + x] = clamp(restored, ZERO, ONE) * scale + bias


@native
def apply_strength(
    first: int, last: int,
    source: Flat, source_stride: int, width: int, source_scale: float,
    restored: Flat, restored_stride: int, strength: float,
    target: Flat, target_stride: int, scale: float, bias: float,
) -> None:  # fmt: skip
    """Go `strength` of the way from the source to the restored picture.

    Past 1, each step shrinks with the room that is left before white or black, so nothing more is clipped.
    """
    within, beyond, tiny = min(strength, ONE), max(strength - ONE, ZERO), np.float32(1e-6)
    for y in range(first, last):
        for x in range(3 * width):
            before = clamp(np.float32(source[y * source_stride + x]) * source_scale, ZERO, ONE)
            after = clamp(restored[y * restored_stride + x], ZERO, ONE)
            limit = ONE if after > before else ZERO
            room = abs(limit - after) / (abs(limit - before) + tiny)
            target[y * target_stride + x] = (before + (after - before) * (within + beyond * room)) * scale + bias


@native
def apply_table(
    first: int, last: int,
    source: Flat, source_stride: int, width: int, source_scale: float,
    table: Flat, entries: int,
    target: Flat, target_stride: int, scale: float, bias: float,
) -> None:  # fmt: skip
    """Look up each sample, between the two nearest entries of a table that spans [0, 1]."""
    for y in range(first, last):
        for x in range(3 * width):
            position = clamp(np.float32(source[y * source_stride + x]) * source_scale, ZERO, ONE) * np.float32(
                entries - 1
            )
            cell = min(max(np.int64(position), 0), entries - 2)
            shown = between(table[cell], table[cell + 1], position - np.float32(cell))
            target[y * target_stride + x] = shown * scale + bias
