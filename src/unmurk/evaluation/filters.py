"""Filters of H x W or H x W x C arrays, so that scoring needs no SciPy."""

import numpy as np

from unmurk.evaluation import kernels


def gaussian_taps(sigma: float, radius: int) -> np.ndarray:
    taps = np.exp(-0.5 / (sigma * sigma) * np.arange(-radius, radius + 1) ** 2)
    return taps / taps.sum()


def correlate(padded: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """An odd, symmetric filter down and then across, in float64. `padded` has a margin of the filter's radius."""
    source, radius = np.ascontiguousarray(padded, float), len(taps) // 2
    result = np.empty((len(source) - 2 * radius, source.shape[1] - 2 * radius, *source.shape[2:]))
    stride, channels = source[0].size, source[0, 0].size
    line, terms = np.empty((2, stride))
    kernels.correlate(source, len(result), stride, channels, np.array(taps, float), radius, line, terms, result)
    return result


def gaussian(image: np.ndarray, sigma: int) -> np.ndarray:
    """Blur each channel, with mirrored borders."""
    margins = [(4 * sigma, 4 * sigma)] * 2 + [(0, 0)] * (image.ndim - 2)
    return correlate(np.pad(image, margins, "symmetric"), gaussian_taps(sigma, 4 * sigma))


def minimum(plane: np.ndarray, side: int) -> np.ndarray:
    """The least value in the square of an odd side around each pixel."""
    plane, covered = np.pad(plane, side // 2, "edge"), 1
    while step := min(covered, side - covered):
        plane = np.minimum(plane[step:], plane[:-step])
        plane = np.minimum(plane[:, step:], plane[:, :-step])
        covered += step
    return plane


def least_channel(image: np.ndarray) -> np.ndarray:
    """`image.min(2)`, which is many times slower."""
    return np.minimum(np.minimum(image[..., 0], image[..., 1]), image[..., 2])
