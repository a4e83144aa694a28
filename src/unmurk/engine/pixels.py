"""What the engine takes as a picture: layouts, dtypes and ranges."""

import sys
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmurk.errors import UsageError

type Pixels = NDArray[Any]

FLOAT_SLACK = 1e-3  # rounding in the caller's own arithmetic


def is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance` that imports nothing: a caller who holds such a value has imported its module."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def with_channels(pixels: Pixels) -> Pixels:
    """A height x width x channel view of a picture, or an error that says how to fix the call."""
    if not isinstance(pixels, np.ndarray):
        raise UsageError(
            f"a {type(pixels).__name__} is not a picture",
            "pass a NumPy array, a PIL image or a torch tensor; open a file first, as with PIL.Image.open",
        )
    if pixels.dtype.kind != "f" and pixels.dtype.type not in (np.uint8, np.uint16):
        raise UsageError(
            f"pixels are {pixels.dtype}", "convert them to uint8, uint16, or float in [0, 1], as with astype('uint8')"
        )
    if pixels.ndim not in (2, 3) or pixels.size == 0:
        hint = "; pass a batch one picture at a time" if pixels.ndim == 4 else ""
        raise UsageError(f"the shape {pixels.shape} is not a picture's", f"use height x width x channel{hint}")
    if pixels.ndim == 3 and pixels.shape[2] > 4:
        hint = "move channels last with transpose(1, 2, 0)" if len(pixels) <= 4 else "keep only the RGB bands"
        raise UsageError(f"the shape {pixels.shape} has more than 4 channels in its last axis", hint)
    return np.atleast_3d(np.asarray(pixels))


def check_range(lowest: float, highest: float) -> None:
    """Refuse floats outside [0, 1]. Guessing their scale would take a dark picture for one in another range."""
    if not np.isfinite([lowest, highest]).all():
        raise UsageError("pixels hold NaN or infinity", "replace them first, as with nan_to_num")
    if lowest < -FLOAT_SLACK or highest > 1 + FLOAT_SLACK:
        hint = "divide by 255 or pass uint8" if 2 < highest <= 255 and lowest >= 0 else "scale or clip them to it"
        raise UsageError(f"float pixels run from {lowest:.4g} to {highest:.4g}, not within [0, 1]", hint)


def colour_of(pixels: Pixels) -> Pixels:
    """The channels without alpha: one or three."""
    return pixels[..., : 3 if pixels.shape[2] >= 3 else 1]


def is_neutral(rgb: Pixels) -> bool:
    """Whether every pixel is a grey."""
    # One row settles it for nearly every picture in colour.
    return all(np.array_equal(part[..., 0], part[..., other]) for part in (rgb[len(rgb) // 2], rgb) for other in (1, 2))


def ramp(value: Pixels | float, start: float, end: float) -> Pixels:
    """0 up to `start`, 1 from `end` on, and a straight line between them. `end` may be the lower of the two."""
    return np.minimum(np.maximum((value - start) / (end - start), 0), 1)


def quantile(values: Pixels, share: float = 0.5) -> float:
    """The nearest of the values. `np.quantile` takes ten times as long for a few thousand."""
    rank = round(share * (values.size - 1))
    return float(np.partition(values, rank, axis=None)[rank])


@lru_cache(64)
def centres(count: int, size: int) -> Pixels:
    """The index of the middle of each of `count` equal parts of `size` pixels."""
    indices = (2 * np.arange(count) + 1) * size // (2 * count)
    indices.flags.writeable = False
    return indices


def green_of(pixels: Pixels) -> Pixels:
    """Height x width: the channel that carries most of the brightness."""
    return pixels[..., 1 if pixels.shape[2] >= 3 else 0]


def levels_at(plane: Pixels, rows: Pixels, columns: Pixels | None = None) -> Pixels:
    """Some rows of one channel, whole or at some columns, as float32 from 0 to 255."""
    taken = plane[rows] if columns is None else plane[rows[:, None], columns]
    if taken.dtype.kind == "f":  # Pixels that hold no data may be NaN, or out of range.
        taken = np.fmin(np.fmax(taken, 0), 1)
    return np.multiply(taken, 255 / white(plane.dtype), dtype=np.float32)


def runs(marks: Pixels, gap: int = 1) -> list[tuple[int, int]]:
    """The start and stop of each stretch of True. Two marks up to `gap` apart are in the same stretch."""
    found = np.flatnonzero(marks)
    ends = [-1, *np.flatnonzero(found[1:] - found[:-1] > gap).tolist(), len(found) - 1] if found.size else []
    return [(int(found[before + 1]), int(found[last]) + 1) for before, last in pairwise(ends)]


def white(dtype: np.dtype[Any]) -> float:
    return 1.0 if dtype.kind == "f" else float(256**dtype.itemsize - 1)


def working_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.float32) if dtype.kind == "f" else dtype.newbyteorder("=")


def has_plain_rows(pixels: Pixels) -> bool:
    """Whether the pixel loops can use this array as it is: each row's samples lie in one run."""
    steps = pixels.shape[2] * pixels.itemsize, pixels.itemsize
    # The stride along an axis of length 1 is arbitrary, and never used.
    runs = all(
        length == 1 or found == wanted
        for length, found, wanted in zip(pixels.shape[1:], pixels.strides[1:], steps, strict=True)
    )
    return runs and pixels.flags.aligned and pixels.dtype == working_dtype(pixels.dtype)


def plain_rows(pixels: Pixels) -> Pixels:
    if has_plain_rows(pixels):
        return pixels
    plain = np.empty(pixels.shape, working_dtype(pixels.dtype))
    copy_channels(pixels, plain)
    return plain


def copy_channels(source: Pixels, target: Pixels) -> None:
    """Fill each channel of `target` in turn. Between two layouts, that is several times as fast as one assignment."""
    for channel in range(target.shape[2]):
        target[..., channel] = source[..., channel]


def stride(pixels: Pixels) -> int:
    return pixels.strides[0] // pixels.itemsize


def as_rgb(pixels: Pixels) -> Pixels:
    """Three channels with plain rows, copied only where the array is not so already."""
    if pixels.shape[2] == 3 and has_plain_rows(pixels):
        return pixels
    rgb = np.empty((*pixels.shape[:2], 3), working_dtype(pixels.dtype))
    copy_channels(np.broadcast_to(colour_of(pixels), rgb.shape), rgb)
    return rgb
