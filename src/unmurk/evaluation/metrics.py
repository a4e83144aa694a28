"""Full-reference scores: RGB, full size, both pictures rounded to 8 bits, on the 0 to 255 scale."""

import math
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

import numpy as np

from unmurk.errors import UsageError
from unmurk.evaluation import kernels

SSIM_WINDOW = kernels.WINDOW


class Scores(NamedTuple):
    """With d = result - reference: MSE is the mean of d², MAE of |d| and AD of d; MD is the largest |d|."""

    psnr: float
    ssim: float
    mse: float
    mae: float
    ad: float
    md: float


def to_8_bits(pixels: np.ndarray) -> np.ndarray:
    """Round uint16, or float in [0, 1], to uint8."""
    if pixels.dtype == np.uint8:
        return pixels
    scaled = pixels * np.float32(1 / 257 if pixels.dtype == np.uint16 else 255)
    return scaled.round(out=scaled).clip(0, 255, out=scaled).astype(np.uint8)


def score(result: np.ndarray, reference: np.ndarray) -> Scores:
    """All six scores of one picture. Each array is H x W or H x W x C: uint8, uint16, or float in [0, 1]."""
    result, reference = comparable(result, reference)
    mse, *others = _differences(result, reference)
    return Scores(_decibels(mse), ssim(result, reference), mse, *others)


def mean_scores(scores: Iterable[Scores]) -> Scores:
    return Scores(*map(fmean, zip(*scores, strict=True)))


def psnr(result: np.ndarray, reference: np.ndarray) -> float:
    """Peak signal-to-noise ratio in dB; infinite for equal pictures."""
    return _decibels(_differences(*comparable(result, reference))[0])


def ssim(result: np.ndarray, reference: np.ndarray) -> float:
    """Structural similarity, as scikit-image gives it with `gaussian_weights=True, use_sample_covariance=False`."""
    result, reference = comparable(result, reference)
    if min(result.shape[:2]) < SSIM_WINDOW:
        raise UsageError(f"SSIM needs at least {SSIM_WINDOW} pixels a side")
    height, width, channels = result.shape
    if channels > 3:  # The loop has room for no more.
        return fmean(ssim(result[..., channel], reference[..., channel]) for channel in range(channels))
    moments = np.empty(kernels.MOMENTS * kernels.PLANE, np.float32)
    lines, sums = np.empty(2 * kernels.MOMENTS * kernels.LINE), np.zeros(kernels.COLUMNS)
    kernels.add_similarities(result, reference, height, width * channels, channels, moments, lines, sums)
    return float(sums.sum()) / ((height - SSIM_WINDOW + 1) * (width - SSIM_WINDOW + 1) * channels)


def comparable(result: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both as contiguous H x W x C uint8."""
    if result.shape != reference.shape:
        raise UsageError("the result and the reference differ in shape", f"{result.shape} and {reference.shape}")
    first, second = (np.ascontiguousarray(np.atleast_3d(to_8_bits(each))) for each in (result, reference))
    return first, second


def _decibels(mse: float) -> float:
    return 10 * math.log10(255**2 / mse) if mse else math.inf


def _differences(result: np.ndarray, reference: np.ndarray) -> tuple[float, float, float, float]:
    """MSE, MAE, AD and MD of comparable pictures."""
    sums = np.zeros(4, np.int64)
    kernels.sum_differences(result, reference, result.size, sums)
    squares, sizes, total, largest = sums.tolist()
    return squares / result.size, sizes / result.size, total / result.size, float(largest)
