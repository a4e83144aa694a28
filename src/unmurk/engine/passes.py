"""Whole-tile passes over RGB arrays: the pixel loops, with their arguments worked out.

The loops themselves check no bounds, so each pass first checks every array that it hands to one.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from unmurk.engine import kernels
from unmurk.engine.cores import for_bands
from unmurk.engine.native import scratch
from unmurk.engine.pixels import Pixels, has_plain_rows, stride, white
from unmurk.engine.tiles import Window, round_up

_DTYPES = (np.uint8, np.uint16, np.float32)


class Placement(NamedTuple):
    """Where a tile lies, in a picture of this size. Columns past an edge are those at the other, as in a panorama."""

    top: int
    left: int
    height: int
    width: int

    def inner(self, window: Window) -> Placement:
        """The same for a part of the tile."""
        return self._replace(top=self.top + window[0].start, left=self.left + window[1].start)

    def cells(self, shape: tuple[int, ...], side: int) -> Iterator[list[Pixels]]:
        """`map_cells` for the rows, then the columns, of a tile of this shape."""
        for start, length, size in (self.top, shape[0], self.height), (self.left, shape[1], self.width):
            yield [table.take(np.arange(start, start + length), mode="wrap") for table in map_cells(size, side)]


def check_plain(array: Pixels, shape: tuple[int, ...], dtype: type | None = None) -> None:
    """Raise unless a native loop can index `array` as rows of this shape, which is height x width x channel."""
    if array.shape != shape or not has_plain_rows(array) or array.dtype.type not in ([dtype] if dtype else _DTYPES):
        raise ValueError(f"a pixel loop needs plain rows in the shape {shape}, not {array.dtype} {array.shape}")


def _reading(source: Pixels) -> tuple[Pixels, int, int, float]:
    check_plain(source, (*source.shape[:2], 3))
    return source, stride(source), source.shape[1], 1 / white(source.dtype)


def _writing(target: Pixels, shape: tuple[int, ...]) -> tuple[Pixels, int, float, float]:
    check_plain(target, shape)
    if not target.flags.writeable:
        raise ValueError("a pixel loop cannot write to a read-only array")
    return target, stride(target), *_rounding(target)


def _rounding(target: Pixels) -> tuple[float, float]:
    """The scale and bias with which a value in [0, 1] is stored to the nearest level."""
    return white(target.dtype), 0.0 if target.dtype.kind == "f" else 0.5


@lru_cache(64)
def map_cells(size: int, side: int) -> tuple[Pixels, Pixels]:
    """For each of `size` pixels, the map cell before it and its share of the next, as bilinear stretching has them."""
    position = np.clip((np.arange(size) + 0.5) * side / size - 0.5, 0, side - 1)
    cells = np.minimum(position.astype(np.int64), side - 2)
    return cells, (position - cells).astype(np.float32)


def apply_curve(source: Pixels, maps: Pixels, placement: Placement, target: Pixels, threads: int) -> None:
    side, maps = len(maps), np.ascontiguousarray(maps)
    check_plain(maps, (max(side, 2), side, kernels.MAPS), np.float32)
    rows, columns = placement.cells(source.shape, side)
    arguments = *_reading(source), maps, side, *rows, *columns, *_writing(target, source.shape)

    def band(first: int, last: int) -> None:
        kernels.apply_curve(first, last, scratch(kernels.CURVE_SCRATCH), *arguments)

    for_bands(band, len(source), source.size, threads)


def pack_blocks(
    pictures: Sequence[Pixels], multiple: int, threads: int, spare: int = 0, dtype: type = np.float32
) -> Pixels:
    """A detail graph's input: pictures as 2x2 blocks, on a grid that starts one pixel outside them.

    The border is mid-grey, where the network's zero lies. Each block ends in `spare` channels for `pack_noise` to fill.
    """
    height, width = pictures[0].shape[:2]
    for pixels in pictures:
        check_plain(pixels, (height, width, 3))
    if multiple < 2 or multiple % 2 or not height * width:
        raise ValueError(f"{width}x{height} pixels cannot be padded to 2x2 blocks in multiples of {multiple}")
    rows, columns = (round_up(size, multiple) // 2 + 1 for size in (height, width))
    blocks: Pixels = np.empty((rows, columns, kernels.BLOCK * len(pictures) + spare), dtype)
    full, bias = _rounding(blocks)

    def band(first: int, last: int) -> None:
        row: Pixels = np.empty(6 * columns, blocks.dtype)
        for index, pixels in enumerate(pictures):
            reading = pixels, stride(pixels), height, width, full / white(pixels.dtype), bias, full / 2 + bias
            kernels.pack_blocks(first, last, row, *reading, blocks, *blocks.shape, index * kernels.BLOCK)

    for_bands(band, rows, 3 * height * width, threads)
    return blocks


def pack_noise(noise_map: Pixels, placement: Placement, shape: tuple[int, ...], blocks: Pixels, threads: int) -> None:
    """Fill the spare channels of the blocks of a tile of this shape with the noise map, at each block's first pixel."""
    side, noise_map = len(noise_map), np.ascontiguousarray(noise_map)
    check_plain(noise_map, (max(side, 2), side, kernels.NOISE_MAPS), np.float32)
    check_plain(blocks, (*blocks.shape[:2], kernels.BLOCK + kernels.NOISE_MAPS))
    tables = [
        table.take(2 * np.arange(count), mode="clip")
        for count, axis in zip(blocks.shape, placement.cells(shape, side), strict=False)
        for table in axis
    ]
    span, arguments = kernels.NOISE_MAPS * blocks.shape[1], (noise_map, side, *tables, blocks, blocks.shape[1])

    def band(first: int, last: int) -> None:
        lines = np.empty(2 * span, np.float32), np.empty(span, blocks.dtype)
        kernels.pack_noise(first, last, *lines, *arguments, *_rounding(blocks))

    for_bands(band, len(blocks), blocks.size // 4, threads)


def add_blocks(
    toned: Pixels, blocks: Pixels, step: float, zero: float, keep: Window, target: Pixels, threads: int
) -> None:
    """Write the `keep` part of `toned` plus the detail graph's output, whose values stand for (value - zero) * step."""
    toned = toned[keep]
    height, width = toned.shape[:2]
    rows, columns = (height + 1) // 2, (width + 1) // 2
    blocks = blocks[keep[0].start // 2 :, keep[1].start // 2 :][:rows, :columns]
    check_plain(blocks, (rows, columns, kernels.BLOCK_OUTPUTS))
    arguments = *_reading(toned), blocks, stride(blocks), float(step), float(zero), *_writing(target, toned.shape)

    def band(first: int, last: int) -> None:
        kernels.add_blocks(first, last, np.empty(3 * width + 3, blocks.dtype), *arguments)

    for_bands(band, len(toned), toned.size, threads)


def apply_strength(source: Pixels, restored: Pixels, strength: float, target: Pixels, threads: int) -> None:
    check_plain(restored, source.shape, np.float32)
    arguments = *_reading(source), restored, stride(restored), float(strength), *_writing(target, source.shape)
    for_bands(lambda first, last: kernels.apply_strength(first, last, *arguments), len(source), source.size, threads)


def apply_table(source: Pixels, table: Pixels, target: Pixels, threads: int) -> None:
    check_plain(table[None, :, None], (1, max(len(table), 2), 1), np.float32)
    arguments = *_reading(source), table, len(table), *_writing(target, source.shape)
    for_bands(lambda first, last: kernels.apply_table(first, last, *arguments), len(source), source.size, threads)
