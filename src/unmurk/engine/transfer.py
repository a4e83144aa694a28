"""Transfer curves. The models expect sRGB's, so other pictures are taken to it and back, in their own primaries."""

import logging
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from unmurk.engine import passes
from unmurk.engine.info import PictureInfo
from unmurk.engine.pixels import Pixels
from unmurk.errors import UnmurkError

log = logging.getLogger(__name__)

_LEVELS = np.linspace(0, 1, 16 * 255 + 1)  # Every 8-bit level is an entry, and deeper ones are interpolated.
# Code points of ITU-T H.273. Viewers show its other SDR transfers, such as BT.709's, as they show sRGB.
GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0}
HDR_TRANSFERS = {16: "PQ", 18: "HLG"}


@dataclass(frozen=True, eq=False)
class Transfer:
    """Two float32 tables that each span [0, 1] evenly: from stored values to sRGB's curve, and back."""

    forward: Pixels
    inverse: Pixels

    def to_display(self, rgb: Pixels) -> Pixels:
        shown = np.empty(rgb.shape, np.float32)
        passes.apply_table(np.ascontiguousarray(rgb), self.forward, shown, threads=1)
        return shown


def transfer_of(info: PictureInfo) -> Transfer | None:
    """None where the stored values are within a level of sRGB's, as those of Display P3 are."""
    if info.transfer in HDR_TRANSFERS:
        raise UnmurkError(f"the pixels are HDR ({HDR_TRANSFERS[info.transfer]})", "convert them to SDR first")
    if info.transfer is not None:
        return _of_gamma(GAMMAS[info.transfer]) if info.transfer in GAMMAS else None
    if info.icc:
        return _of_profile(bytes(info.icc))
    # Programs write a gamma of 2.2 when they mean sRGB.
    return None if info.gamma is None or abs(info.gamma - 2.2) < 0.03 else _of_gamma(float(info.gamma))


@lru_cache(16)
def _of_gamma(gamma: float) -> Transfer | None:
    light = _LEVELS**gamma
    return _of_curve(np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055))


@lru_cache(16)
def _of_profile(icc: bytes) -> Transfer | None:
    """Whatever kind of profile it is, its curve is what it makes of a ramp of greys."""
    import imagecodecs

    space, channels = ("gray", 1) if icc[16:20] == b"GRAY" else ("rgb", 3)
    ramp = _LEVELS.astype(np.float32)[None, :, None].repeat(channels, 2)
    try:
        srgb, intent = imagecodecs.cms_profile("srgb"), imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC
        shown = imagecodecs.cms_transform(
            ramp if channels == 3 else ramp[..., 0], icc, srgb, colorspace=space, outcolorspace="rgb", intent=intent
        )
    except (imagecodecs.CmsError, ValueError) as error:
        log.debug("ignoring an ICC profile that cannot be used, as viewers do: %s", error)
        return None
    return _of_curve(np.nan_to_num(shown[0]).clip(0, 1).mean(1, np.float64))


def _of_curve(shown: Pixels) -> Transfer | None:
    shown = np.maximum.accumulate(shown)
    if shown[-1] - shown[0] < 0.5:  # No picture's curve is so flat, so the profile is wrong.
        return None
    # Black and white stay where they are, and the slight tilt makes the curve one to one.
    shown = (shown - shown[0] + 1e-6 * _LEVELS) / (shown[-1] - shown[0] + 1e-6)
    if np.abs(shown - _LEVELS).max() < 1 / 255:
        return None
    return Transfer(shown.astype(np.float32), np.interp(_LEVELS, shown, _LEVELS).astype(np.float32))
