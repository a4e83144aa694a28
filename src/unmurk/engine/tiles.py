"""Cut a picture into overlapping tiles that give the same pixels as one pass."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

type Window = tuple[slice, slice]


class TileWindows(NamedTuple):
    read: Window  # in the picture: what this tile owns, and a margin
    keep: Window  # in `read`: what this tile owns
    write: Window  # the same, in the picture


def tiles(
    height: int, width: int, reach: int, multiple: int, most_pixels: int, *, wraps: bool = False
) -> Iterator[TileWindows]:
    """As few tiles as hold about `most_pixels` each, near to square, with margins of at least `reach`.

    With `wraps`, the margins go on past the left and right edges, where a panorama has its other side.
    """
    margin = round_up(reach, multiple)
    count = math.ceil(height * width / most_pixels)
    down = min(count, max(1, round(math.sqrt(count * height / width))))
    across = math.ceil(count / down)
    for rows, columns in product(
        _spans(height, down, margin, multiple, False), _spans(width, across, margin, multiple, wraps)
    ):
        yield TileWindows(*zip(rows, columns, strict=True))


def whole(pixels: Any) -> Window:
    return slice(0, pixels.shape[0]), slice(0, pixels.shape[1])


def round_up(size: int, multiple: int) -> int:
    return size + -size % multiple


def _spans(size: int, count: int, margin: int, multiple: int, wraps: bool) -> Iterator[tuple[slice, slice, slice]]:
    step = round_up(math.ceil(size / count), multiple)
    for start in range(0, size, step):
        stop = min(size, start + step)
        first, last = (start - margin, stop + margin) if wraps else (max(0, start - margin), min(size, stop + margin))
        yield slice(first, last), slice(start - first, stop - first), slice(start, stop)
