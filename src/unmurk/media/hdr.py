"""HLG and PQ. The networks know only SDR, so they see an SDR grade that can be undone.

Light is in units of 1000 cd/m2. The transfer functions are those of ITU-R BT.2100, with HLG's system gamma applied
to each colour by itself.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from unmurk.engine.native import native

type Curve = Callable[[np.ndarray], np.ndarray]
Flat = Any

_HLG = 18  # Its code point in ITU-T H.273.
_PAPER_WHITE = 0.203  # ITU-R BT.2408
_SDR_GAMMA = 2.4
_A, _B, _C = 0.17883277, 0.28466892, 0.55991073
_M1, _M2, _C1, _C2, _C3 = 0.1593017578125, 78.84375, 0.8359375, 18.8515625, 18.6875
_BT2020_TO_BT709 = np.array(  # ITU-R BT.2407
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
_SAME_PRIMARIES = np.eye(3, dtype=np.float32)
_LEVELS = np.linspace(0, 1, 65536)
_ZERO, _HALF, _ONE, _LAST_LEVEL = np.array([0, 0.5, 1, 65535], np.float32)


def _hlg_light(signal: np.ndarray) -> np.ndarray:
    return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - _C) / _A) + _B) / 12) ** 1.2


def _pq_light(signal: np.ndarray) -> np.ndarray:
    power = signal ** (1 / _M2)
    return 10 * (np.maximum(power - _C1, 0) / (_C2 - _C3 * power)) ** (1 / _M1)


def _sdr_light(signal: np.ndarray) -> np.ndarray:
    return signal**_SDR_GAMMA


@cache
def _tables(source: Curve, target: Curve) -> tuple[np.ndarray, np.ndarray]:
    signal = np.interp(_LEVELS, np.sqrt(target(_LEVELS)), _LEVELS, left=0)
    return source(_LEVELS).astype(np.float32), np.rint(signal * 65535).astype(np.uint16)


def _regraded(rgb: np.ndarray, source: Curve, target: Curve, dimming: float, mix: np.ndarray) -> np.ndarray:
    """Reinhard's curve, which divides shadows by `dimming` and keeps 1 at 1. The reciprocal undoes it."""
    rgb = np.ascontiguousarray(rgb * np.uint16(257) if rgb.dtype == np.uint8 else rgb, np.uint16)
    to_light, from_root = _tables(source, target)
    result = np.empty_like(rgb)
    _regrade(rgb, rgb.size // 3, to_light, mix, dimming, 1 - dimming, from_root, result)
    return result


@native
def _regrade(
    source: Flat, pixels: int, to_light: Flat, mix: Flat, base: float, bend: float, from_root: Flat, target: Flat
) -> None:
    """16-bit RGB to light from 0 to 1, through a 3x3 matrix and a tone curve, and back through a table of roots.

    The curve divides all three colours by `base + bend * brightest`, so hues stay as they are.
    """
    for at in range(0, 3 * pixels, 3):
        r, g, b = to_light[source[at]], to_light[source[at + 1]], to_light[source[at + 2]]
        red = min(max(mix[0] * r + mix[1] * g + mix[2] * b, _ZERO), _ONE)
        green = min(max(mix[3] * r + mix[4] * g + mix[5] * b, _ZERO), _ONE)
        blue = min(max(mix[6] * r + mix[7] * g + mix[8] * b, _ZERO), _ONE)
        scale = _LAST_LEVEL * _LAST_LEVEL / (base + bend * max(red, green, blue))
        target[at] = from_root[np.int32(min(np.sqrt(red * scale), _LAST_LEVEL) + _HALF)]
        target[at + 1] = from_root[np.int32(min(np.sqrt(green * scale), _LAST_LEVEL) + _HALF)]
        target[at + 2] = from_root[np.int32(min(np.sqrt(blue * scale), _LAST_LEVEL) + _HALF)]


def _light(transfer: int) -> Curve:
    return _hlg_light if transfer == _HLG else _pq_light


def to_sdr(rgb: np.ndarray, transfer: int, *, bt2020_to_bt709: bool = False) -> np.ndarray:
    """16-bit SDR: in the same primaries, from which `from_sdr` can return, or in BT.709's, for viewing."""
    mix = _BT2020_TO_BT709 if bt2020_to_bt709 else _SAME_PRIMARIES
    return _regraded(rgb, _light(transfer), _sdr_light, _PAPER_WHITE, mix)


def from_sdr(sdr: np.ndarray, original: np.ndarray | None, transfer: int) -> np.ndarray:
    """Back to HDR. Nothing is raised past 1000 cd/m2, and what was brighter than that stays as it was."""
    rgb = _regraded(sdr, _sdr_light, _light(transfer), 1 / _PAPER_WHITE, _SAME_PRIMARIES)
    if transfer != _HLG and original is not None and original.dtype == np.uint16:
        np.copyto(rgb, original, where=original > _tables(_sdr_light, _pq_light)[1][-1])
    return rgb
