"""NIQE (Mittal, Soundararajan and Bovik, 2013): how far a picture's local statistics lie from those of good photos."""

import json
import math
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

import numpy as np

from unmurk.evaluation.filters import correlate, gaussian_taps
from unmurk.evaluation.metrics import to_8_bits

_BLOCK = 96
_RADIUS = 3
_WINDOW = gaussian_taps(7 / 6, _RADIUS)
_HALVING = np.array([-3, -9, 29, 111, 111, 29, -9, -3], np.float32) / 256  # MATLAB's bicubic `imresize` by 0.5
_NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))


def niqe(pixels: np.ndarray) -> float:
    """The score of an H x W x 3 picture's luma; lower is better. NaN without two 96x96 blocks that hold detail."""
    height, width = (side - side % _BLOCK for side in pixels.shape[:2])
    if height * width < 2 * _BLOCK**2:
        return math.nan
    luma = np.concatenate([_luma(pixels[top : top + _BLOCK, :width]) for top in range(0, height, _BLOCK)])
    scales = ((luma, _BLOCK), (_halved(_halved(luma).T).T, _BLOCK // 2))
    with np.errstate(invalid="ignore", divide="ignore"):  # A flat block has no distribution to fit.
        features = np.hstack([np.vstack([_features(row) for row in _rows_of_blocks(*scale)]) for scale in scales])
    whole = features[~np.isnan(features).any(axis=1)]
    if len(whole) < 2:
        return math.nan
    mean, covariance = _pristine()
    gap = mean - np.nanmean(features, axis=0)
    return math.sqrt(gap @ np.linalg.pinv((covariance + np.cov(whole, rowvar=False)) / 2) @ gap)


def _luma(pixels: np.ndarray) -> np.ndarray:
    """Y of BT.601's YCbCr, from 16 to 235, rounded."""
    return (to_8_bits(pixels) @ (np.array([65.481, 128.553, 24.966]) / 255) + 16).round().astype(np.uint8)


def _halved(plane: np.ndarray) -> np.ndarray:
    padded = np.pad(plane, ((3, 3), (0, 0)), "symmetric")
    return np.asarray(sum(tap * padded[start : start + len(plane) : 2] for start, tap in enumerate(_HALVING)))


def _rows_of_blocks(plane: np.ndarray, side: int) -> Iterator[np.ndarray]:
    """The plane less its local mean and divided by its local deviation (Eq. 1), as blocks x side x side."""
    padded = np.pad(plane, _RADIUS, "edge")
    for top in range(0, len(plane), side):
        band = padded[top : top + side + 2 * _RADIUS].astype(np.float32)
        # Rounding to float32 leaves a flat area at exactly zero, where float64 would give it a random sign.
        mean, square = (correlate(each, _WINDOW).astype(np.float32) for each in (band, band * band))
        normalised = (plane[top : top + side] - mean) / (np.sqrt(abs(square - mean * mean)) + 1)
        yield np.ascontiguousarray(normalised.reshape(side, -1, side).swapaxes(0, 1))


def _features(blocks: np.ndarray) -> np.ndarray:
    shape, _, left, right = _fit(blocks)
    products = (_fit(blocks * np.roll(blocks, shift, axis=(1, 2))) for shift in _NEIGHBOURS)
    return np.column_stack([shape, (left + right) / 2, *(feature for fit in products for feature in fit)])


def _fit(blocks: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each block's asymmetric generalised Gaussian, by its moments: shape, mean, left scale and right scale."""
    values = blocks.reshape(len(blocks), -1)
    below, above = np.minimum(values, 0), np.maximum(values, 0)
    energies = [np.vecdot(side, side).astype(float) for side in (below, above)]
    left, right = (np.sqrt(energy / (side != 0).sum(1)) for energy, side in zip(energies, (below, above), strict=True))
    skew = left / right
    ratio = (above.sum(1) - below.sum(1)) ** 2 / (sum(energies) * values.shape[1])
    ratio *= (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2
    shapes, first, second, third = _gammas()
    ratios = second**2 / (first * third)
    # As in the authors' code, a block with no ratio takes the first shape.
    nearest = np.searchsorted((ratios[1:] + ratios[:-1]) / 2, np.nan_to_num(ratio))
    left, right = (deviation * np.sqrt(first[nearest] / third[nearest]) for deviation in (left, right))
    return shapes[nearest], (right - left) * second[nearest] / first[nearest], left, right


@cache
def _gammas() -> tuple[np.ndarray, ...]:
    """The shapes that are tried, and Γ(1 / shape), Γ(2 / shape) and Γ(3 / shape)."""
    shapes = np.arange(200, 10_001) / 1000
    return shapes, *(np.array([math.gamma(order / shape) for shape in shapes]) for order in (1, 2, 3))


@cache
def _pristine() -> tuple[np.ndarray, np.ndarray]:
    model = json.loads(files(__package__).joinpath("niqe.json").read_text("utf-8"))
    return np.array(model["mean"]), np.array(model["covariance"])
