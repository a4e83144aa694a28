"""The CIEDE2000 colour difference, as Sharma, Wu and Dalal (2005) state it, with all three weights at 1."""

import numpy as np

from unmurk.evaluation.metrics import comparable
from unmurk.media.colour import srgb_light

_LINEAR = srgb_light(np.arange(256) / 255).astype(np.float32)
_TO_XYZ = np.array([[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]])
_TO_SHARES_OF_D65 = (_TO_XYZ / [[0.95047], [1], [1.08883]]).astype(np.float32)
_AT_ONCE = 16_384  # pixels, so that the many passes stay in the cache
_DEGREE = np.pi / 180


def ciede2000(result: np.ndarray, reference: np.ndarray) -> float:
    """The mean over pixels, with both H x W x 3 pictures rounded to 8 bits and taken as sRGB."""
    first, second = (each.reshape(-1, 3) for each in comparable(result, reference))
    parts = (np.s_[start : start + _AT_ONCE] for start in range(0, len(first), _AT_ONCE))
    return sum(float(difference(_lab(first[part]), _lab(second[part])).sum()) for part in parts) / len(first)


def _lab(pixels: np.ndarray) -> tuple[np.ndarray, ...]:
    xyz = _TO_SHARES_OF_D65 @ _LINEAR.take(pixels).T
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def difference(first: tuple[np.ndarray, ...], second: tuple[np.ndarray, ...]) -> np.ndarray:
    """ΔE00 between colours, each given as arrays of L*, a* and b*."""
    (l1, a1, b1), (l2, a2, b2) = first, second
    stretch = 1.5 - 0.5 * _vividness((_length(a1, b1) + _length(a2, b2)) / 2)
    a1, a2 = a1 * stretch, a2 * stretch
    c1, c2 = _length(a1, b1), _length(a2, b2)
    chroma = (c1 + c2) / 2
    # Where either colour is grey, the hue's term is zero whatever these angles are.
    h1, h2 = (np.arctan2(b, a) + (b < 0) * b.dtype.type(2 * np.pi) for a, b in ((a1, b1), (a2, b2)))
    turn = h2 - h1
    turn -= (abs(turn) > np.pi) * np.copysign(2 * np.pi, turn)
    hue = h1 + turn / 2
    hue -= np.floor(hue / (2 * np.pi)) * (2 * np.pi)

    weight = 1 - 0.17 * np.cos(hue - 30 * _DEGREE) + 0.24 * np.cos(2 * hue)
    weight += 0.32 * np.cos(3 * hue + 6 * _DEGREE) - 0.2 * np.cos(4 * hue - 63 * _DEGREE)
    from_grey = ((l1 + l2) / 2 - 50) ** 2
    in_lightness = (l2 - l1) / (1 + 0.015 * from_grey / np.sqrt(20 + from_grey))
    in_chroma = (c2 - c1) / (1 + 0.045 * chroma)
    in_hue = 2 * np.sqrt(c1 * c2) * np.sin(turn / 2) / (1 + 0.015 * chroma * weight)
    # The limit keeps the exponential from subnormal numbers, which are slow.
    blueness = np.exp(-np.minimum(((hue / _DEGREE - 275) / 25) ** 2, 25))
    rotation = -2 * _vividness(chroma) * np.sin(60 * _DEGREE * blueness)
    return np.sqrt(in_lightness**2 + in_chroma**2 + in_hue**2 + rotation * in_chroma * in_hue)


def _length(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.sqrt(a * a + b * b)


def _vividness(chroma: np.ndarray) -> np.ndarray:
    cube = chroma * chroma * chroma
    seventh = cube * cube * chroma
    return np.sqrt(seventh / (seventh + 25.0**7))
