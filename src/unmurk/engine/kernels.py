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
MAPS = 14
ROW_OF_MAPS = MAPS * COLUMNS_AT_ONCE
CURVE_SCRATCH = 2 * ROW_OF_MAPS + 3 * COLUMNS_AT_ONCE
HALF: Single = np.float32(0.5)
THIRD: Single = np.float32(1 / 3)
KNEE: Single = np.float32(0.8)  # where the shoulder starts
LAST_KNEE: Single = np.float32(0.999)
PALE: Single = np.float32(0.72)  # from this level of its weakest colour on, a pixel keeps more of its own tint
TO_WHITE: Single = np.float32(1 / (0.95 - PALE))
FALL: Single = np.float32(0.25)  # how soon a lift starts to give way: see `networks.curve.fall`
NOISE_MAPS = 4
BLOCK = 12  # the samples of 2x2 RGB pixels
BLOCK_OUTPUTS = 16


def clamp(value: Single, low: float, high: float) -> float:
    return min(max(value, low), high)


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


def map_at(stretched: Flat, index: int, x: int, share: float) -> float:
    """One map's value in column `x`, `share` of the way from the even row of maps to the odd one."""
    at = index * COLUMNS_AT_ONCE + x
    return between(stretched[at], stretched[at + ROW_OF_MAPS], share)


def bent(value: Single, slope: float, offset: float, bend: float) -> float:
    level = slope * value + offset
    return bend * level / (ONE + (bend - ONE) * clamp(level, ZERO, ONE))


def lift_gain(base: Single, lift: float) -> float:
    level = clamp(base, ZERO, ONE)
    return lift / np.sqrt(ONE + (lift * lift - ONE) * level * between(level, ONE, FALL))


def rolled_off(top: Single, source_top: Single) -> float:
    """The share that the shoulder takes from a pixel whose largest colour is `top`."""
    knee = clamp(source_top, KNEE, LAST_KNEE)
    over = max(top - knee, ZERO)
    return over * over / ((over + ONE - knee) * max(top, KNEE))


@native
def apply_curve(
    first: int, last: int, stretched: Flat,
    source: Flat, source_stride: int, width: int, source_scale: float,
    maps: Flat, side: int, row_cells: Flat, row_shares: Flat, column_cells: Flat, column_shares: Flat,
    target: Flat, target_stride: int, scale: float, bias: float,
) -> None:  # fmt: skip
    """Stretch the maps (side x side x 14) over RGB rows, and apply the curve that `engine.maps` describes.

    `stretched` holds an even and an odd row of the maps, each map stretched sideways on its own, and then the three
    colours of the picture row that lies between them. With all of these apart, each loop fills the vector registers.
    """
    reds, greens, blues = 2 * ROW_OF_MAPS, 2 * ROW_OF_MAPS + COLUMNS_AT_ONCE, 2 * ROW_OF_MAPS + 2 * COLUMNS_AT_ONCE
    for left in range(0, width, COLUMNS_AT_ONCE):
        columns = min(COLUMNS_AT_ONCE, width - left)
        newest = -1
        for y in range(first, last):
            cell = row_cells[y]
            for map_row in range(max(cell, newest + 1), cell + 2):
                row = map_row % 2 * ROW_OF_MAPS
                for x in range(columns):
                    at, share = (map_row * side + column_cells[left + x]) * MAPS, column_shares[left + x]
                    for index in range(MAPS):
                        value = between(maps[at + index], maps[at + index + MAPS], share)
                        stretched[row + index * COLUMNS_AT_ONCE + x] = value
            newest = cell + 1
            odd = ONE - row_shares[y] if cell % 2 else row_shares[y]
            start, out = y * source_stride + 3 * left, y * target_stride + 3 * left
            for x in range(columns):
                stretched[reds + x] = np.float32(source[start + 3 * x]) * source_scale
                stretched[greens + x] = np.float32(source[start + 3 * x + 1]) * source_scale
                stretched[blues + x] = np.float32(source[start + 3 * x + 2]) * source_scale
            for x in range(columns):
                s, red, green, blue = stretched, stretched[reds + x], stretched[greens + x], stretched[blues + x]
                source_top, source_grey = max(red, max(green, blue)), (red + green + blue) * THIRD
                shoulder = map_at(s, 13, x, odd)
                whiteness = shoulder * clamp((min(red, min(green, blue)) - PALE) * TO_WHITE, ZERO, ONE)
                red = bent(red, map_at(s, 0, x, odd), map_at(s, 3, x, odd), map_at(s, 6, x, odd))
                green = bent(green, map_at(s, 1, x, odd), map_at(s, 4, x, odd), map_at(s, 7, x, odd))
                blue = bent(blue, map_at(s, 2, x, odd), map_at(s, 5, x, odd), map_at(s, 8, x, odd))
                grey, top, saturation = (red + green + blue) * THIRD, max(red, max(green, blue)), map_at(s, 9, x, odd)
                base = map_at(s, 10, x, odd) * (grey + top) * HALF + map_at(s, 11, x, odd)
                gain = lift_gain(base, map_at(s, 12, x, odd))
                brighter = gain * grey - source_grey
                red = between(gain * between(grey, red, saturation), s[reds + x] + brighter, whiteness)
                green = between(gain * between(grey, green, saturation), s[greens + x] + brighter, whiteness)
                blue = between(gain * between(grey, blue, saturation), s[blues + x] + brighter, whiteness)
                gain = ONE - shoulder * rolled_off(max(red, max(green, blue)), source_top)
                stretched[reds + x] = clamp(gain * red, ZERO, ONE) * scale + bias
                stretched[greens + x] = clamp(gain * green, ZERO, ONE) * scale + bias
                stretched[blues + x] = clamp(gain * blue, ZERO, ONE) * scale + bias
            for x in range(columns):
                target[out + 3 * x] = stretched[reds + x]
                target[out + 3 * x + 1] = stretched[greens + x]
                target[out + 3 * x + 2] = stretched[blues + x]


@native
def pack_noise(
    first: int, last: int, stretched: Flat, row: Flat,
    maps: Flat, side: int, row_cells: Flat, row_shares: Flat, column_cells: Flat, column_shares: Flat,
    target: Flat, block_columns: int, scale: float, bias: float,
) -> None:  # fmt: skip
    """Stretch the noise map (side x side x 4) over the blocks, as the last 4 of their 16 channels."""
    span, newest = NOISE_MAPS * block_columns, -1
    for y in range(first, last):
        cell = row_cells[y]
        for map_row in range(max(cell, newest + 1), cell + 2):
            for x in range(block_columns):
                at, out = (map_row * side + column_cells[x]) * NOISE_MAPS, map_row % 2 * span + NOISE_MAPS * x
                for index in range(NOISE_MAPS):
                    value = between(maps[at + index], maps[at + index + NOISE_MAPS], column_shares[x])
                    stretched[out + index] = value * scale + bias
        newest = cell + 1
        odd = ONE - row_shares[y] if cell % 2 else row_shares[y]
        for x in range(span):
            row[x] = between(stretched[x], stretched[span + x], odd)
        for x in range(block_columns):
            at, to = NOISE_MAPS * x, (y * block_columns + x) * (BLOCK + NOISE_MAPS) + BLOCK
            a, b, c, d = row[at], row[at + 1], row[at + 2], row[at + 3]
            target[to], target[to + 1], target[to + 2], target[to + 3] = a, b, c, d


@native
def pack_blocks(
    first: int, last: int, row: Flat,
    source: Flat, stride: int, height: int, width: int, scale: float, bias: float, border: float,
    target: Flat, block_rows: int, block_columns: int, channels: int, slot: int,
) -> None:  # fmt: skip
    """Write each 2x2 block of RGB pixels as 12 of a block's `channels`, from channel `slot` on.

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
        out = y // 2 * block_columns * channels + slot + y % 2 * 6
        for block in range(block_columns):
            at, to = 6 * block, out + block * channels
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
            cell = min(max(int(position), 0), entries - 2)
            shown = between(table[cell], table[cell + 1], position - np.float32(cell))  # type: ignore[arg-type]
            target[y * target_stride + x] = shown * scale + bias
