"""Classic methods to score beside the models. Each takes H x W x 3 uint8 or uint16, and returns uint8."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from unmurk.evaluation.filters import least_channel, minimum
from unmurk.evaluation.metrics import to_8_bits


def gamma(pixels: np.ndarray, exponent: float = 2.2) -> np.ndarray:
    return to_8_bits(np.linspace(0, 1, np.iinfo(pixels.dtype).max + 1) ** (1 / exponent))[pixels]


def clahe(pixels: np.ndarray) -> np.ndarray:
    """Contrast-limited adaptive histogram equalisation of the luma."""
    luma, *chroma = Image.fromarray(to_8_bits(pixels)).convert("YCbCr").split()
    return np.asarray(Image.merge("YCbCr", [Image.fromarray(equalise(np.asarray(luma))), *chroma]).convert("RGB"))


def equalise(plane: np.ndarray, grid: int = 8, clip_limit: float = 2.0) -> np.ndarray:
    """CLAHE of one uint8 plane: a curve for each tile, blended between the tiles' centres."""
    rows = np.array_split(plane, grid)
    curves = np.array([[_curve(tile, clip_limit) for tile in np.array_split(row, grid, axis=1)] for row in rows])
    down, across = (np.clip(np.arange(side) * grid / side - 0.5, 0, grid - 1) for side in plane.shape)
    left, top = (np.minimum(position.astype(int), grid - 2) for position in (across, down))
    result = np.empty_like(plane)
    for y, levels in enumerate(plane):
        blended = curves[top[y]] + (curves[top[y] + 1] - curves[top[y]]) * (down[y] - top[y])
        first, second = blended[left, levels], blended[left + 1, levels]
        result[y] = (first + (second - first) * (across - left)).round()
    return result


def _curve(tile: np.ndarray, clip_limit: float) -> np.ndarray:
    shares = np.minimum(np.bincount(tile.ravel(), minlength=256) / tile.size, clip_limit / 256)
    return 255 * np.cumsum(shares + (1 - shares.sum()) / 256)


def dark_channel_prior(pixels: np.ndarray, patch: int = 15, removed: float = 0.95) -> np.ndarray:
    """The dark channel prior of He, Sun and Tang, with the transmission refined by a guided filter."""
    hazy = pixels / np.float32(np.iinfo(pixels.dtype).max)
    dark = _dark_channel(hazy, patch).ravel()
    haziest = hazy.reshape(-1, 3)[dark >= np.quantile(dark, 0.999)]
    airlight = np.maximum(haziest.mean(axis=0), 1 / 255)
    transmission = _guided(1 - removed * _dark_channel(hazy / airlight, patch), hazy.mean(axis=2), radius=2 * patch)
    return to_8_bits((hazy - airlight) / np.maximum(transmission, 0.1)[..., None] + airlight)


def _dark_channel(image: np.ndarray, patch: int) -> np.ndarray:
    return minimum(least_channel(image), patch)


def _guided(plane: np.ndarray, guide: np.ndarray, radius: int, smoothing: float = 1e-3) -> np.ndarray:
    guide_mean, plane_mean = _box_mean(guide, radius), _box_mean(plane, radius)
    covariance = _box_mean(guide * plane, radius) - guide_mean * plane_mean
    slope = covariance / (_box_mean(guide * guide, radius) - guide_mean**2 + smoothing)
    return _box_mean(slope, radius) * guide + _box_mean(plane_mean - slope * guide_mean, radius)


def _box_mean(plane: np.ndarray, radius: int) -> np.ndarray:
    side = 2 * radius + 1
    for _axis in range(2):
        sums = np.pad(plane, ((0, 0), (radius + 1, radius)), mode="reflect").cumsum(axis=1)
        plane = ((sums[:, side:] - sums[:, :-side]) / side).T
    return plane


BASELINES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "input": to_8_bits,
    "gamma": gamma,
    "clahe": clahe,
    "dcp": dark_channel_prior,
}
