"""Changes of depth, of channels and of size."""

import numpy as np
from numpy.typing import DTypeLike

from unmurk.engine.pixels import white


def as_depth(pixels: np.ndarray, dtype: DTypeLike, bits: int = 0) -> np.ndarray:
    """Scale to the full range of an unsigned dtype. `bits` is how many the pixels use, if not all of their own."""
    dtype = np.dtype(dtype)
    top = 2**bits - 1 if bits else white(pixels.dtype)
    if pixels.dtype == dtype and top == white(dtype):
        return pixels
    if pixels.dtype.kind == "f":
        return np.rint(pixels.astype(np.float32) * white(dtype)).astype(dtype)
    levels = np.arange(white(pixels.dtype) + 1).clip(max=top)
    return np.rint(levels * (white(dtype) / top)).astype(dtype)[pixels]


def split_alpha(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The colour channels, and an alpha channel or none."""
    colours = 1 if pixels.shape[2] < 3 else 3
    return pixels[..., :colours], pixels[..., colours:]


def as_colour(pixels: np.ndarray) -> np.ndarray:
    """Grey as RGB, and grey with alpha as RGBA."""
    return pixels[..., [0, 0, 0, 1][: pixels.shape[2] + 2]] if pixels.shape[2] < 3 else pixels


def on_white(pixels: np.ndarray) -> np.ndarray:
    colour, alpha = split_alpha(pixels)
    if not alpha.size:
        return pixels
    top = np.float32(white(pixels.dtype))
    return np.rint(top - (top - colour) * (alpha / top)).astype(pixels.dtype)


def unpremultiplied(pixels: np.ndarray) -> np.ndarray:
    colour, alpha = split_alpha(pixels)
    top = np.float32(white(pixels.dtype))
    straight = np.divide(colour * top, alpha, out=np.zeros(colour.shape, np.float32), where=alpha > 0).clip(0, top)
    return np.dstack([(straight if pixels.dtype.kind == "f" else np.rint(straight)).astype(pixels.dtype), alpha])


def resized(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resample to this width and height with a Lanczos filter, in the pixels' own dtype."""
    from PIL import Image

    def resample(plane: np.ndarray) -> np.ndarray:
        return np.atleast_3d(np.asarray(Image.fromarray(plane).resize(size, Image.Resampling.LANCZOS, reducing_gap=2)))

    if size == pixels.shape[1::-1]:
        return pixels
    if pixels.dtype == np.uint8:
        return resample(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    # Pillow's deeper pictures have one channel. Colours are weighted by alpha, so that hidden ones do not bleed in.
    colour, alpha = split_alpha(pixels)
    top = np.float32(white(pixels.dtype))
    weight = alpha[..., 0].astype(np.float32) / top if alpha.size else np.float32(1)
    planes = [resample(colour[..., n].astype(np.float32) * weight) for n in range(colour.shape[2])]
    if alpha.size:
        weight = resample(np.asarray(weight))
        planes = [*(plane / np.maximum(weight, 1e-6) for plane in planes), weight * top]
    result = np.dstack(planes).clip(0, top)
    return (result if pixels.dtype.kind == "f" else np.rint(result)).astype(pixels.dtype)


def within(pixels: np.ndarray, long_edge: int, *, blends: bool = True) -> np.ndarray:
    """Reduced so that no side is longer than `long_edge`, and never enlarged. Without blending, pixels are picked."""
    scale = min(long_edge / max(pixels.shape[:2]), 1)
    height, width = (max(round(side * scale), 1) for side in pixels.shape[:2])
    if blends:
        return resized(pixels, (width, height))
    rows = (np.arange(height) + 0.5) * pixels.shape[0] / height
    columns = (np.arange(width) + 0.5) * pixels.shape[1] / width
    return pixels[np.ix_(rows.astype(int), columns.astype(int))]
