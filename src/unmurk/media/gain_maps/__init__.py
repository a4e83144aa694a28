"""Gain maps, with which an SDR photo holds its HDR look: how many stops brighter each place is on an HDR screen.

Apple's, Google's and ISO 21496-1's are all read into one record, which is written in the standard's form.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from unmurk.engine.orientation import upright
from unmurk.media import samples
from unmurk.media.colour import srgb_light

QUALITY = 92
_LEVELS = np.arange(256) / 255
_LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)
_SHADOW_FLOOR = 1 / 64  # Keeps the ratio of two blacks near 1.
_BAND_ROWS = 64

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Coding:
    """What a map's levels mean. Each array has a value for each colour, or one for all."""

    low: np.ndarray  # The stops at level 0.
    high: np.ndarray  # The stops at the highest level.
    gamma: np.ndarray
    sdr_offset: np.ndarray  # HDR = (SDR + sdr_offset) * 2 ** stops - hdr_offset, in light.
    hdr_offset: np.ndarray
    headrooms: tuple[float, float]  # The screen's stops above white at which the map starts to apply, and fully does.
    in_base_space: bool = True

    def __post_init__(self) -> None:
        numbers = np.concatenate([*self.columns, self.headrooms])
        is_ordered = (self.low <= self.high).all() and 0 <= self.headrooms[0] < self.headrooms[1]
        if not (is_ordered and (np.abs(numbers) < 100).all() and (self.gamma > 0.01).all()):
            raise ValueError("its numbers are impossible, or its base picture is the HDR one")

    @property
    def columns(self) -> tuple[np.ndarray, ...]:
        return np.broadcast_arrays(self.low, self.high, self.gamma, self.sdr_offset, self.hdr_offset)

    def stops(self, levels: np.ndarray) -> np.ndarray:
        return self.low + (self.high - self.low) * (levels / 255) ** (1 / self.gamma)

    def levels(self, stops: np.ndarray) -> np.ndarray:
        share = ((stops - self.low) / np.maximum(self.high - self.low, 1e-6)).clip(0, 1)
        return np.rint(255 * share**self.gamma).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class GainMap:
    levels: np.ndarray  # Height x width x (1 or 3), uint8. It lies as its photo's pixels do, at any size.
    coding: Coding

    @classmethod
    def of(cls, pixels: np.ndarray, coding: Coding) -> Self:
        levels = samples.as_depth(samples.split_alpha(pixels)[0], np.uint8)
        return cls(samples.as_colour(levels) if len(coding.columns[0]) == 3 else levels, coding)

    @classmethod
    def of_apple(cls, pixels: np.ndarray, headroom: float) -> Self:
        """Apple's gain is `1 + (headroom - 1) * light`, where the map holds that light in BT.709's curve."""
        light = np.where(_LEVELS < 0.081, _LEVELS / 4.5, ((_LEVELS + 0.099) / 1.099) ** (1 / 0.45))
        stops, zero = np.log2(1 + (headroom - 1) * light), np.zeros(1)
        coding = Coding(zero, stops[-1:], zero + 1, zero, zero, (0, stops[-1]))
        return cls(coding.levels(stops)[samples.as_depth(pixels[..., :1], np.uint8)], coding)

    def turned(self, orientation: int) -> Self:
        return replace(self, levels=np.ascontiguousarray(upright(self.levels, orientation)))

    def within(self, long_edge: int) -> Self:
        return replace(self, levels=samples.within(self.levels, long_edge))

    def refitted(self, before: np.ndarray, after: np.ndarray) -> Self:
        """The map for restored pixels. What restoring has lifted is taken off the gain, lest HDR lift it twice.

        So highlights keep the brightness that they had on an HDR screen, and shadows get their new one.
        """
        size = self.levels.shape[1], self.levels.shape[0]
        old, new = (
            samples.as_colour(samples.resized(samples.as_depth(samples.split_alpha(each)[0], np.uint8), size))
            for each in (before, after)
        )
        coding = replace(self.coding, low=np.minimum(self.coding.low, 0))
        light, levels = srgb_light(_LEVELS).astype(np.float32), np.empty_like(self.levels)
        for top in range(0, len(levels), _BAND_ROWS):
            rows = slice(top, top + _BAND_ROWS)
            ratio = (light[new[rows]] @ _LUMA + _SHADOW_FLOOR) / (light[old[rows]] @ _LUMA + _SHADOW_FLOOR)
            stops = self.coding.stops(self.levels[rows])
            levels[rows] = coding.levels(stops - np.log2(ratio)[..., None].clip(0, np.maximum(stops, 0)))
        return type(self)(levels, coding)


@contextmanager
def unless_unusable() -> Iterator[None]:
    """A map that cannot be used stops no photo. Viewers then show the SDR one, and the result's note names the loss."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # Given bad bytes, the decoders raise nearly every type there is.
        _log.debug("leaving out the gain map: %s", error)
