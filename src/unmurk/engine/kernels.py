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
LANES = 16  # the floats in the widest vector register
COLUMNS_AT_ONCE = 192  # so that their coefficients stay in the first-level cache
MAPS = 14
LEVEL_MAPS = 9  # The first ones, which treat each colour by itself.
# The curve's scratch is made of lines, each with room for a last vector that runs past the columns.
LINE = COLUMNS_AT_ONCE + LANES
STEPS = MAPS * LINE  # The maps come first, and then how much each one changes down to the next row of maps.
SHARES, REDS, GREENS, BLUES, CURVE_SCRATCH = (2 * STEPS + line * LINE for line in range(5))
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
    first: int, last: int, row: Flat, sums: Flat,
    source: Flat, stride: int, width: int, channels: int, scale: float,
    row_starts: Flat, row_weights: Flat, row_taps: int,
    column_starts: Flat, column_weights: Flat, column_taps: int,
    target: Flat, side: int,
) -> None:  # fmt: skip
    """Filter down the rows, then along them, into RGB. A grey source fills all three colours.

    Along a row, four samples fill one register whatever the channels, so `row` and `sums` have three to spare.
    """
    samples = width * channels
    for y in range(first, last):
        for x in range(samples + 3):
            row[x] = ZERO
        for tap in range(0, row_taps - 3, 4):
            at, start = y * row_taps + tap, (row_starts[y] + tap) * stride
            a, b, c, d = row_weights[at], row_weights[at + 1], row_weights[at + 2], row_weights[at + 3]
            for x in range(samples):
                total = row[x] + a * np.float32(source[start + x]) + b * np.float32(source[start + stride + x])
                total += c * np.float32(source[start + 2 * stride + x])
                row[x] = total + d * np.float32(source[start + 3 * stride + x])
        for tap in range(row_taps // 4 * 4, row_taps):
            weight, start = row_weights[y * row_taps + tap], (row_starts[y] + tap) * stride
            for x in range(samples):
                row[x] += weight * np.float32(source[start + x])
        for x in range(side):
            a = b = c = d = ZERO
            for tap in range(column_taps):
                weight, at = column_weights[x * column_taps + tap], (column_starts[x] + tap) * channels
                a += weight * row[at]
                b += weight * row[at + 1]
                c += weight * row[at + 2]
                d += weight * row[at + 3]
            sums[3 * x], sums[3 * x + 1], sums[3 * x + 2], sums[3 * x + 3] = a, b, c, d
        for x in range(side if channels < 3 else 0):
            sums[3 * x + 1] = sums[3 * x + 2] = sums[3 * x]
        for x in range(3 * side):
            target[3 * y * side + x] = scale * sums[x]


def run_end(cells: Flat, start: int, limit: int) -> int:
    """Where the pixels that share a map cell with the one at `start` end."""
    stop = start + 1
    while stop < limit and cells[stop] == cells[start]:
        stop += 1
    return stop


def has_plain_levels(maps: Flat, start: int, cells: int) -> bool:
    """Whether these cells have one slope and one offset for each colour, and no bend, as the lift of `dark` has."""
    for cell in range(start, start + cells * MAPS, MAPS):
        for index in range(LEVEL_MAPS):
            if maps[cell + index] != (maps[start + index] if index < 6 else ONE):
                return False
    return True


def stretch(lines: Flat, x: int, maps: Flat, above: int, below: int, index: int) -> None:
    """Set column `x` of one map's lines, from the cells at `above` and `below` and those to their right."""
    share = lines[SHARES + x]
    value = between(maps[above + index], maps[above + index + MAPS], share)
    lines[index * LINE + x] = value
    lines[STEPS + index * LINE + x] = between(maps[below + index], maps[below + index + MAPS], share) - value


def map_at(lines: Flat, index: int, x: int, down: float) -> float:
    """One map's value in column `x`, `down` of the way to the next row of maps."""
    return lines[index * LINE + x] + down * lines[STEPS + index * LINE + x]


def pixel_at(source: Flat, at: int, scale: float) -> tuple[Single, Single, Single]:
    return np.float32(source[at]) * scale, np.float32(source[at + 1]) * scale, np.float32(source[at + 2]) * scale


def bent(value: Single, lines: Flat, colour: int, x: int, down: float) -> float:
    level = map_at(lines, colour, x, down) * value + map_at(lines, 3 + colour, x, down)
    bend = map_at(lines, 6 + colour, x, down)
    return bend * level / (ONE + (bend - ONE) * clamp(level, ZERO, ONE))


def lift(red: Single, green: Single, blue: Single, lines: Flat, x: int, down: float) -> float:
    """Store a pixel with its gain and its saturation, and return its largest colour."""
    grey, top = (red + green + blue) * THIRD, max(red, max(green, blue))
    level = clamp(map_at(lines, 10, x, down) * (grey + top) * HALF + map_at(lines, 11, x, down), ZERO, ONE)
    most, saturation = map_at(lines, 12, x, down), map_at(lines, 9, x, down)
    gain = most / np.sqrt(ONE + (most * most - ONE) * level * between(level, ONE, FALL))
    red, green, blue = between(grey, red, saturation), between(grey, green, saturation), between(grey, blue, saturation)
    lines[REDS + x], lines[GREENS + x], lines[BLUES + x] = gain * red, gain * green, gain * blue
    return gain * max(red, max(green, blue))


def keep_highlight(red: Single, green: Single, blue: Single, lines: Flat, x: int, down: float) -> None:
    """Apply the shoulder to a stored pixel, whose source had these colours. It is idle below `KNEE` and `PALE`."""
    shoulder, knee = map_at(lines, 13, x, down), clamp(max(red, max(green, blue)), KNEE, LAST_KNEE)
    whiteness = shoulder * clamp((min(red, min(green, blue)) - PALE) * TO_WHITE, ZERO, ONE)
    brighter = (lines[REDS + x] + lines[GREENS + x] + lines[BLUES + x] - (red + green + blue)) * THIRD
    red = between(lines[REDS + x], red + brighter, whiteness)
    green = between(lines[GREENS + x], green + brighter, whiteness)
    blue = between(lines[BLUES + x], blue + brighter, whiteness)
    top = max(red, max(green, blue))
    over = max(top - knee, ZERO)
    gain = ONE - shoulder * over * over / ((over + ONE - knee) * max(top, KNEE))
    lines[REDS + x], lines[GREENS + x], lines[BLUES + x] = gain * red, gain * green, gain * blue


@native
def apply_curve(
    first: int, last: int, lines: Flat,
    source: Flat, source_stride: int, width: int, source_scale: float,
    maps: Flat, side: int, row_cells: Flat, row_shares: Flat, column_cells: Flat, column_shares: Flat,
    target: Flat, target_stride: int, scale: float, bias: float,
) -> None:  # fmt: skip
    """Stretch the maps (side x side x 14) over RGB rows, and apply the curve that `engine.maps` describes.

    It takes the rows between two rows of maps, a few columns at a time. `lines` holds each map stretched sideways over
    those, and the three colours of one row. With all of these apart, each loop fills the vector registers.
    """
    top = first
    while top < last:
        bottom, cell_row = run_end(row_cells, top, last), row_cells[top] * side * MAPS
        is_plain = has_plain_levels(maps, cell_row, 2 * side)
        slopes = maps[cell_row], maps[cell_row + 1], maps[cell_row + 2]
        offsets = maps[cell_row + 3], maps[cell_row + 4], maps[cell_row + 5]
        for left in range(0, width, COLUMNS_AT_ONCE):
            columns = min(COLUMNS_AT_ONCE, width - left)
            for x in range(columns):
                lines[SHARES + x] = column_shares[left + x]
            start = 0
            while start < columns:
                stop = run_end(column_cells, left + start, left + columns) - left
                above = cell_row + column_cells[left + start] * MAPS
                # Whole vectors: what one cell writes past its end, the next writes again.
                below, end = above + side * MAPS, start + (stop - start + LANES - 1 & -LANES)
                for x in range(start, start if is_plain else end):
                    for index in range(LEVEL_MAPS):
                        stretch(lines, x, maps, above, below, index)
                for x in range(start, end):
                    for index in range(LEVEL_MAPS, MAPS):
                        stretch(lines, x, maps, above, below, index)
                start = stop
            for y in range(top, bottom):
                down, start, out = row_shares[y], y * source_stride + 3 * left, y * target_stride + 3 * left
                has_highlight = False
                if is_plain:
                    for x in range(columns):
                        r, g, b = pixel_at(source, start + 3 * x, source_scale)
                        has_highlight |= min(r, min(g, b)) > PALE
                        r, g, b = slopes[0] * r + offsets[0], slopes[1] * g + offsets[1], slopes[2] * b + offsets[2]
                        has_highlight |= lift(r, g, b, lines, x, down) > KNEE
                else:
                    for x in range(columns):
                        r, g, b = pixel_at(source, start + 3 * x, source_scale)
                        has_highlight |= min(r, min(g, b)) > PALE
                        r, g, b = bent(r, lines, 0, x, down), bent(g, lines, 1, x, down), bent(b, lines, 2, x, down)
                        has_highlight |= lift(r, g, b, lines, x, down) > KNEE
                if has_highlight:
                    for x in range(columns):
                        r, g, b = pixel_at(source, start + 3 * x, source_scale)
                        keep_highlight(r, g, b, lines, x, down)
                for x in range(columns):
                    target[out + 3 * x] = clamp(lines[REDS + x], ZERO, ONE) * scale + bias
                    target[out + 3 * x + 1] = clamp(lines[GREENS + x], ZERO, ONE) * scale + bias
                    target[out + 3 * x + 2] = clamp(lines[BLUES + x], ZERO, ONE) * scale + bias
        top = bottom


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
