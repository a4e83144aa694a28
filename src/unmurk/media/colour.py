"""Colour spaces. Pixels stay in their own space wherever the output can name it."""

from functools import cache

import imagecodecs
import numpy as np

from unmurk.engine.pixels import white
from unmurk.engine.transfer import GAMMAS, HDR_TRANSFERS
from unmurk.media.samples import as_colour, as_depth, split_alpha

_D65 = (0.3127, 0.3290)
SRGB_CHROMATICITIES = (*_D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)  # White, red, green and blue.
# By the code points of ITU-T H.273, which HEIC, AVIF, PNG and ICC profiles all use.
_CHROMATICITIES = {
    5: (*_D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    6: (*_D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
    12: (*_D65, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
}

# Solid inks on coated paper, in sRGB, indexed by whether there is cyan, magenta and yellow.
_OVERPRINTS = np.float32(1 / 255) * np.array(
    [
        [[(255, 255, 255), (255, 242, 0)], [(236, 0, 140), (237, 28, 36)]],
        [[(0, 174, 239), (0, 166, 81)], [(46, 49, 146), (54, 54, 57)]],
    ],
    np.float32,
)
_BLACK_INK = np.array([35, 31, 32], np.float32) / 255


def srgb_light(levels: np.ndarray) -> np.ndarray:
    return np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)


def srgb_level(light: np.ndarray) -> np.ndarray:
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def hdr_codes(primaries: int, transfer: int) -> tuple[int, int] | None:
    """These two code points, if they are PQ's or HLG's. Primaries that are not stated are BT.2020's then."""
    return (9 if primaries == 2 else primaries, transfer) if transfer in HDR_TRANSFERS else None


def hdr_codes_in(icc: bytes) -> tuple[int, int] | None:
    table = icc[132 : 132 + 12 * int.from_bytes(icc[128:132])]
    for row in range(0, len(table), 12):
        if table[row : row + 4] == b"cicp":
            start = int.from_bytes(table[row + 4 : row + 8])
            return hdr_codes(*icc[start + 8 : start + 10].ljust(2, b"\0"))
    return None


def profile_for_codes(primaries: int, transfer: int, *, grey: bool) -> bytes:
    """The ICC profile that says what two H.273 code points say; none for sRGB."""
    return profile(chromaticities(primaries), GAMMAS.get(transfer), grey=grey)


def chromaticities(primaries: int) -> tuple[float, ...]:
    return _CHROMATICITIES.get(primaries, SRGB_CHROMATICITIES)


def profile(chromaticities: tuple[float, ...], gamma: float | None, *, grey: bool) -> bytes:
    """An ICC profile with this gamma, or else sRGB's curve; none if it would be sRGB.

    As in viewers, impossible values count as sRGB's, and so does a gamma of 2.2, by which writers mean that.
    """
    if gamma is not None and (abs(gamma - 2.2) < 0.03 or not 0.1 <= gamma <= 10):
        gamma = None
    if gamma is None and (grey or np.allclose(chromaticities, SRGB_CHROMATICITIES, atol=0.002)):
        return b""
    levels = np.linspace(0, 1, 1024, dtype=np.float32)
    curve = levels**gamma if gamma else srgb_light(levels)
    try:
        whitepoint, primaries = chromaticities[:2], None if grey else chromaticities[2:]
        made = imagecodecs.cms_profile(
            "gray" if grey else "rgb", whitepoint=whitepoint, primaries=primaries, transferfunction=curve
        )
    except imagecodecs.CmsError:
        return profile(SRGB_CHROMATICITIES, gamma, grey=grey)
    return _undated(made)


@cache
def srgb_profile() -> bytes:
    return _undated(imagecodecs.cms_profile("srgb"))


def _undated(icc: bytes) -> bytes:
    """Without the time of making, so that results are reproducible."""
    return icc[:24] + bytes(12) + icc[36:]


def cmyk_to_srgb(inks: np.ndarray, icc: bytes) -> np.ndarray:
    """Inks, and alpha if there is any, through their own profile or else as a usual press prints them."""
    rgb = _through_profile(inks[..., :4], icc, "cmyk")
    if rgb is None:
        rgb = np.concatenate([_as_printed(inks[top : top + 64, :, :4]) for top in range(0, len(inks), 64)])
    return np.dstack([rgb, inks[..., 4:]])


def _as_printed(inks: np.ndarray) -> np.ndarray:
    """Neugebauer's model: the colours of the overprints, each weighted by the area that it covers."""
    top = np.float32(white(inks.dtype))
    cyan, magenta, yellow, black = np.moveaxis(inks / top, 2, 0)[..., None]  # Each (H, W, 1).
    colours = _OVERPRINTS[..., None, None, :]  # (2, 2, 2, 1, 1, 3); each ink takes one axis away.
    for coverage in (cyan, magenta, yellow):
        colours = colours[0] + coverage * (colours[1] - colours[0])
    rgb = colours * (1 - black * (1 - _BLACK_INK)) * top
    return (rgb if inks.dtype.kind == "f" else np.rint(rgb)).astype(inks.dtype)


def to_srgb(pixels: np.ndarray, icc: bytes) -> np.ndarray:
    colour, alpha = split_alpha(pixels if pixels.dtype.kind == "u" else as_depth(pixels, np.uint16))
    converted = _through_profile(colour, icc, "rgb" if colour.shape[2] == 3 else "gray")
    return pixels if converted is None else np.dstack([converted[..., : colour.shape[2]], alpha])


def to_linear_srgb(colours: np.ndarray, icc: bytes) -> np.ndarray:
    """Float32 light, which goes below 0 for colours outside sRGB's gamut."""
    light = as_colour(colours).astype(np.float32) / np.float32(white(colours.dtype))
    samples, space = (light, "rgb") if colours.shape[2] == 3 or not icc else (light[..., :1], "gray")
    converted = _through_profile(samples, icc or srgb_profile(), space, profile(SRGB_CHROMATICITIES, 1, grey=False))
    return (light if converted is None else converted)[..., : colours.shape[2]]


def _through_profile(samples: np.ndarray, icc: bytes, space: str, target: bytes = b"") -> np.ndarray | None:
    """sRGB, or `target`'s RGB; or None if the profile is missing, damaged or for another space, as viewers do."""
    if icc[16:20].strip().lower() != space.encode():
        return None
    try:
        return imagecodecs.cms_transform(
            np.ascontiguousarray(samples[..., 0] if space == "gray" else samples),
            icc,
            target or srgb_profile(),
            colorspace=space,
            outcolorspace="rgb",
            planar=False,
            intent=imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC,
            flags=imagecodecs.CMS.FLAGS.BLACKPOINTCOMPENSATION,
        )
    except imagecodecs.CmsError:
        return None
