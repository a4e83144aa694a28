"""The study's degradations, from uint8 RGB to uint8 RGB. None is among those that the shipped models were trained on.

`dim` and `fog` follow the test sets of IA-YOLO (github.com/wenyyu/Image-Adaptive-YOLO at 8208bdd).
"""

import numpy as np

from unmurk.evaluation.metrics import to_8_bits


def clean(photo: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return photo


def dim(photo: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A power of 1.5 to 5, with no noise."""
    return to_8_bits(np.linspace(0, 1, 256) ** random.uniform(1.5, 5))[photo]


def noisy(photo: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The stored values times 0.05 to 0.15, plus white Gaussian noise of 1.5 to 3 levels."""
    gain, deviation = random.uniform(0.05, 0.15), random.uniform(1.5, 3)
    return to_8_bits((photo * np.float32(gain) + deviation * random.standard_normal(photo.shape, np.float32)) / 255)


def fog(photo: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Mid-grey fog that is thickest at the centre of the picture."""
    height, width = photo.shape[:2]
    down, across = np.ogrid[:height, :width]
    depth = np.sqrt(max(height, width)) - 0.04 * np.hypot(down - height // 2, across - width // 2)
    transmission = np.exp(-(0.05 + 0.01 * random.integers(10)) * depth).astype(np.float32)[..., None]
    return to_8_bits(0.5 + (photo / np.float32(255) - 0.5) * transmission)


DAMAGE = {damage.__name__: damage for damage in (clean, noisy, fog, dim)}
