"""Find where a result lies in its input, when a tool has cropped or padded it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from PIL import Image

from unmurk.evaluation.metrics import to_8_bits


class Area(NamedTuple):
    """A rectangle in the degraded picture's pixels. That of a padded result reaches outside the picture."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def of(cls, pixels: np.ndarray, top: int = 0, left: int = 0) -> Area:
        return cls(top, left, top + pixels.shape[0], left + pixels.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    def cut(self, pixels: np.ndarray, covering: Area) -> np.ndarray:
        """This area of `pixels`, which cover that one."""
        return pixels[self.top - covering.top :, self.left - covering.left :][: self.shape[0], : self.shape[1]]


def overlap(areas: Iterable[Area]) -> Area:
    tops, lefts, bottoms, rights = zip(*areas, strict=True)
    return Area(max(tops), max(lefts), min(bottoms), min(rights))


def locate(result: np.ndarray, degraded: np.ndarray) -> Area | None:
    """The place at which the result's edges best match the input's. None if they match better as a resized copy."""
    if result.shape == degraded.shape:
        return Area.of(result)
    whole, part = (Image.fromarray(to_8_bits(pixels)).convert("F") for pixels in (degraded, result))
    fixed, moved = _edges(whole), _edges(part)
    size = tuple(np.maximum(fixed.shape, moved.shape))
    match = np.fft.irfft2(np.fft.rfft2(fixed, size) * np.fft.rfft2(moved, size).conj(), size)
    # A negative offset is that of a padded result, and indexes from the end. Of equal matches, the corner is first.
    slack = np.subtract(fixed.shape, moved.shape)
    tops, lefts = (np.sign(each) * np.arange(abs(each) + 1) for each in slack)
    row, column = divmod(int(match[np.ix_(tops, lefts)].argmax()), len(lefts))
    place = Area.of(result, int(tops[row]), int(lefts[column]))
    shared = overlap([place, Area.of(degraded)])
    as_cropped = _correlation(shared.cut(fixed, Area.of(degraded)), shared.cut(moved, place))
    as_resized = _correlation(_edges(whole.resize(part.size, Image.Resampling.BICUBIC)), moved)
    return place if as_cropped >= as_resized else None


def _edges(grey: Image.Image) -> np.ndarray:
    """Each pixel less the mean of its four neighbours. It says where things are, whatever their tone."""
    plane = np.pad(np.asarray(grey), 1, "edge")
    return plane[1:-1, 1:-1] - (plane[:-2, 1:-1] + plane[2:, 1:-1] + plane[1:-1, :-2] + plane[1:-1, 2:]) / 4


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float((first * second).sum() / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6))
