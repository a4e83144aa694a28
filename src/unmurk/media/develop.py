"""From a sensor's light to a picture: the display curve, which keeps what is brighter than white."""

from functools import lru_cache
from typing import Any

import numpy as np

from unmurk.engine.native import native
from unmurk.media.colour import srgb_level, srgb_light

_LEVELS = np.linspace(0, 1, 65536)
_KNEE = 0.6  # Light below this is shown as it is. The shoulder above it takes in the highlights.


def developed(light: np.ndarray, white: float, brightest: float) -> np.ndarray:
    """16-bit linear samples in the display curve.

    Args:
        white: the share of the samples' range that the camera exposed as white.
        brightest: the most light that the sensor tells apart, in units of that white. It becomes the result's white.
    """
    return _looked_up(light, _as_table(_shouldered(_LEVELS / white, brightest)))


def exposed(pixels: np.ndarray, brightest: float, stops: float) -> np.ndarray:
    """Developed pixels as they would be with this much more light, so that less of it opens up the highlights."""
    return _looked_up(pixels, _exposure_table(brightest, stops))


@lru_cache(4)
def _exposure_table(brightest: float, stops: float) -> np.ndarray:
    candidates = _LEVELS**2 * brightest
    light = np.interp(srgb_light(_LEVELS), _shouldered(candidates, brightest), candidates)
    return _as_table(_shouldered(light * 2**stops, brightest * 2**stops))


def _shouldered(light: np.ndarray, brightest: float) -> np.ndarray:
    """Reinhard's curve above the knee: it starts with a slope of 1, and reaches white at `brightest`."""
    over, top = (np.maximum(light - _KNEE, 0) / (1 - _KNEE)), (max(brightest, 1) - _KNEE) / (1 - _KNEE)
    return np.minimum(np.minimum(light, _KNEE) + (1 - _KNEE) * over * (1 + over / top**2) / (1 + over), 1)


def _as_table(light: np.ndarray) -> np.ndarray:
    return np.rint(65535 * srgb_level(light)).astype(np.uint16)


def _looked_up(samples: np.ndarray, table: np.ndarray) -> np.ndarray:
    """`table[samples]`, which NumPy does several times slower. The table has an entry for every 16-bit value."""
    samples = np.ascontiguousarray(samples, np.uint16)
    result = np.empty_like(samples)
    _look_up(samples, samples.size, table, result)
    return result


@native
def _look_up(samples: Any, count: int, table: Any, result: Any) -> None:
    for at in range(count):
        result[at] = table[samples[at]]
