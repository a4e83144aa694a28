"""Cut training views out of pictures. Pictures are H x W x C arrays, uint8 or uint16; sizes are (height, width)."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from unmurk.training.recipe import View

type Size = tuple[int, int]

SMALLEST_ZOOM = 0.42  # of the picture's side


def as_batch(pixels: np.ndarray) -> Tensor:
    """1 x C x H x W in [0, 1]."""
    scaled = np.multiply(pixels, 1 / np.iinfo(pixels.dtype).max, dtype=np.float32)
    return torch.from_numpy(scaled)[None].permute(0, 3, 1, 2)


def resized(pixels: np.ndarray, size: Size, mode: str = "bicubic") -> np.ndarray:
    if pixels.shape[:2] == size:
        return pixels
    # Torch resizes 8-bit pictures directly, several times as fast as floats.
    planes = torch.from_numpy(pixels.astype(np.uint8 if pixels.dtype == np.uint8 else np.float32))
    planes = F.interpolate(planes[None].permute(0, 3, 1, 2), size, mode=mode, antialias=True)
    return planes[0].permute(1, 2, 0).numpy().clip(0, np.iinfo(pixels.dtype).max).astype(pixels.dtype, copy=False)


def scaled(pixels: np.ndarray, scale: float) -> np.ndarray:
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    return resized(pixels, (height, width))


def cut(pictures: Sequence[np.ndarray], view: View, size: Size, mirror: bool, rng: np.random.Generator) -> Tensor:
    """The same random window of pictures of one size, as 1 x (all their channels) x `size`."""
    full = np.array(pictures[0].shape[:2])
    extent = _extent(full, np.array(size), view, rng)
    (top, left), (height, width) = rng.integers(0, full - extent + 1), extent
    direction = rng.choice([1, -1]) if mirror else 1
    mode = "bilinear" if view == "most" else "bicubic"  # as soft as a thumbnail
    windows = (resized(picture[top : top + height, left : left + width], size, mode) for picture in pictures)
    return torch.cat([as_batch(window[:, ::direction]) for window in windows], 1)


def _extent(full: np.ndarray, size: np.ndarray, view: View, rng: np.random.Generator) -> np.ndarray:
    if view == "whole":
        return full
    if view == "most":
        return np.maximum(full * (1 - 0.45 * rng.random(2) ** 1.5), 1).round().astype(int)
    widest = (full / size).min()
    if view == "crop":  # The sensor's own pixels, with their noise.
        scale = min(1, widest)
    else:
        zoom = 1 - (1 - SMALLEST_ZOOM) * rng.random() ** 1.5
        scale = max(widest * zoom, min(1, widest)) * np.array([1, rng.uniform(0.8, 1.25)])
    return np.clip((size * scale).round().astype(int), 1, full)
