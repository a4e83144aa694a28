"""Photograph an HDR panorama. Its lamps and windows have their true brightness, so its dark views are real ones."""

from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image
from scipy import ndimage

SIDE = 224


def views(path: Path, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Linear light, seen in random directions through lenses of 60 to 100 degrees."""
    sphere = imagecodecs.rgbe_decode(path.read_bytes())
    across, down = np.meshgrid(*[np.linspace(-1, 1, SIDE)] * 2)
    for _ in range(count):
        width, pitch, yaw = np.tan(np.radians(rng.uniform(30, 50))), rng.uniform(-0.25, 0.2), rng.uniform(0, 1)
        right, up = width * across, -0.75 * width * down
        up, ahead = up * np.cos(pitch) + np.sin(pitch), np.cos(pitch) - up * np.sin(pitch)
        rows = (0.5 - np.arctan2(up, np.hypot(right, ahead)) / np.pi) * len(sphere)
        columns = (yaw + np.arctan2(right, ahead) / (2 * np.pi)) % 1 * (sphere.shape[1] - 1)
        yield np.dstack([ndimage.map_coordinates(sphere[..., colour], (rows, columns), order=1) for colour in range(3)])


def developed(light: np.ndarray, stops: float, rng: np.random.Generator) -> Image.Image:
    """As a camera would give it: metered on the view, `stops` away from that, and with a contrast curve."""
    grey = light.mean(2)
    light = light * (0.2 * 2**stops / np.minimum(grey, np.quantile(grey, 0.95)).mean())
    contrast = rng.uniform(1.05, 1.35)
    light = 0.2 * (light / 0.2) ** contrast
    light = (1.1 * light / (1 + light**2) ** 0.5).clip(0, 1)
    srgb = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return Image.fromarray((255 * srgb).round().astype(np.uint8))
