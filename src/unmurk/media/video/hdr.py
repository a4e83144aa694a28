"""HLG and PQ. The networks know only SDR, so they see an SDR grade that can be undone.

Light is in units of 1000 cd/m2. The transfer functions are those of ITU-R BT.2100, with HLG's system gamma applied
to each colour by itself.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from unmurk.media.video import kernels
from unmurk.media.video.colour import BT2020, HLG, UNSPECIFIED, Colour

Curve = Callable[[np.ndarray], np.ndarray]

_PAPER_WHITE = 0.203  # ITU-R BT.2408
_SDR_GAMMA = 2.4
_A, _B, _C = 0.17883277, 0.28466892, 0.55991073
_M1, _M2, _C1, _C2, _C3 = 0.1593017578125, 78.84375, 0.8359375, 18.8515625, 18.6875
_BT2020_TO_BT709 = np.array(  # ITU-R BT.2407
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
_SAME_PRIMARIES = np.eye(3, dtype=np.float32)
_LEVELS = np.linspace(0, 1, 65536)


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
    kernels.regrade(rgb, rgb.size // 3, to_light, mix, dimming, 1 - dimming, from_root, result)
    return result


def _light(colour: Colour) -> Curve:
    return _hlg_light if colour.transfer == HLG else _pq_light


def to_sdr(rgb: np.ndarray, colour: Colour, *, bt709: bool) -> np.ndarray:
    """16-bit SDR: in the clip's primaries, from which `from_sdr` can return, or in BT.709's, for viewing."""
    mix = _BT2020_TO_BT709 if bt709 and colour.primaries in (BT2020, UNSPECIFIED) else _SAME_PRIMARIES
    return _regraded(rgb, _light(colour), _sdr_light, _PAPER_WHITE, mix)


def from_sdr(sdr: np.ndarray, original: np.ndarray | None, colour: Colour) -> np.ndarray:
    """Back to HDR. Nothing is raised past 1000 cd/m2, and what was brighter than that stays as it was."""
    rgb = _regraded(sdr, _sdr_light, _light(colour), 1 / _PAPER_WHITE, _SAME_PRIMARIES)
    if colour.transfer != HLG and original is not None and original.dtype == np.uint16:
        np.copyto(rgb, original, where=original > _tables(_sdr_light, _pq_light)[1][-1])
    return rgb
