"""From a sensor's light to a picture: the display curve, which keeps what is brighter than white, and no speckle."""

from functools import lru_cache

import numpy as np

from unmurk.media.colour import srgb_level, srgb_light

_LEVELS = np.linspace(0, 1, 65536)
_KNEE = 0.6  # Light below this is shown as it is. The shoulder above it takes in the highlights.

_SPECKLE_STEPS = (1, 2, 4)  # The spacing of each blur's taps.
_REACH = sum(_SPECKLE_STEPS)
_NOISE_LIMIT = 5  # Times the median change, which is about 3.4 standard deviations of the noise.
_BAND_ROWS, _SAMPLED_BANDS = 48, 6


def developed(light: np.ndarray, white: float, brightest: float) -> np.ndarray:
    """16-bit linear samples in the display curve.

    Args:
        white: the share of the samples' range that the camera exposed as white.
        brightest: the most light that the sensor tells apart, in units of that white. It becomes the result's white.
    """
    return _as_table(_shouldered(_LEVELS / white, brightest))[light]


def exposed(pixels: np.ndarray, brightest: float, stops: float) -> np.ndarray:
    """Developed pixels as they would be with this much more light, so that less of it opens up the highlights."""
    return _exposure_table(brightest, stops)[pixels]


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


def without_speckle(pixels: np.ndarray) -> np.ndarray:
    """Blur the colour of 16-bit RGB, and leave its brightness. No step goes further than noise does, so edges stay."""
    starts = range(0, len(pixels), _BAND_ROWS)
    sampled = (_blur_change(_band(pixels, top)[1], 1) for top in starts[:: -(-len(starts) // _SAMPLED_BANDS)])
    limit = np.float32(_NOISE_LIMIT * np.median(np.concatenate([np.abs(each[..., ::3]).ravel() for each in sampled])))
    result = np.empty_like(pixels)
    for top in starts:
        grey, colour = _band(pixels, top)
        for step in _SPECKLE_STEPS:
            colour = colour[:, step:-step, step:-step] + _blur_change(colour, step).clip(-limit, limit)
        red, blue = colour
        for channel, difference in enumerate((red, (red + blue) * np.float32(-0.5), blue)):
            result[top : top + _BAND_ROWS, :, channel] = (grey + difference + np.float32(0.5)).clip(0, 65535)
    return result


def _band(pixels: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    """The grey of some rows, (H, W), and how far red and blue are from it, (2, H, W), with a margin of `_REACH`."""
    rows = np.arange(top - _REACH, min(top + _BAND_ROWS, len(pixels)) + _REACH).clip(0, len(pixels) - 1)
    planes = np.pad(np.moveaxis(pixels[rows], 2, 0), ((0, 0), (0, 0), (_REACH, _REACH)), "edge")
    red, green, blue = planes.astype(np.float32, order="C")
    grey = (red + blue) * np.float32(0.25) + green * np.float32(0.5)
    return grey[_REACH:-_REACH, _REACH:-_REACH], np.stack([red - grey, blue - grey])


def _blur_change(planes: np.ndarray, step: int) -> np.ndarray:
    """What a blur of 1, 2, 1 each way adds. The planes lose `step` pixels on every side."""
    pairs = planes[:, step:] + planes[:, :-step]
    pairs = pairs[:, step:] + pairs[:, :-step]
    pairs = pairs[..., step:] + pairs[..., :-step]
    return (pairs[..., step:] + pairs[..., :-step]) * np.float32(1 / 16) - planes[:, step:-step, step:-step]
