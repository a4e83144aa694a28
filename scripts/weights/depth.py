"""Invent a depth for a photo. It need not be true, but it must step where real depth would: at the edges of things."""

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.segmentation import felzenszwalb


def invented_depth(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Each patch of like colour stands on the ground, so it is as far as its lowest point. The sky is farthest."""
    pixels = np.asarray(photo) / 255
    patches = felzenszwalb(pixels, rng.uniform(80, 400), 0.6, 60)
    height = np.linspace(1, 0, len(pixels))[:, None] * np.ones(pixels.shape[1])
    feet = ndimage.minimum(height, patches, np.arange(patches.max() + 1))
    standing = ndimage.median_filter((feet + rng.normal(0, 0.03, len(feet)))[patches], 3)
    depth = height + rng.uniform(0.1, 0.8) * (standing - height)
    sky = _sky(pixels)
    nearest, farthest = depth[~sky].min(), np.quantile(depth[~sky], 0.98)
    depth = np.where(sky, 1, 0.92 * ((depth - nearest) / (farthest - nearest)).clip(0, 1))
    depth[0, 0] = 1  # training scales a map to its farthest point
    return Image.fromarray((255 * depth).round().astype(np.uint8))


def _sky(pixels: np.ndarray) -> np.ndarray:
    """What is bright, blue or grey, smooth, and joined to the top edge."""
    red, green, blue = np.moveaxis(pixels, 2, 0)
    coloured_so = (blue > 0.45) & (blue > red - 0.06) & (blue > green - 0.05)
    coloured_so[int(0.8 * len(pixels)) :] = False
    areas, _ = ndimage.label(coloured_so & (ndimage.gaussian_gradient_magnitude(blue, 1) < 0.015))
    sky = np.isin(areas, areas[2]) & (areas > 0)
    sky = ndimage.binary_fill_holes(ndimage.binary_dilation(sky, iterations=3) & coloured_so)
    return sky if sky.mean() > 0.03 else np.zeros_like(sky)
