"""Measures of the faults that make a real photo look wrong. They need no reference.

They guard against known faults, and are no substitute for looking: a picture can meet them all and be ugly. Each is NaN
where the photo has too little of what it measures.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from PIL import Image

from unmurk.evaluation.filters import gaussian, least_channel, minimum
from unmurk.evaluation.metrics import to_8_bits
from unmurk.media.colour import srgb_level, srgb_light

SIDE = 640  # The widths and thresholds below suit a photo of this size.

type Restore = Callable[[np.ndarray], np.ndarray]


class Look:
    """A photo reduced to at most `side` pixels a side, and the maps that the measures share."""

    def __init__(self, pixels: np.ndarray, side: int = SIDE) -> None:
        image = Image.fromarray(to_8_bits(pixels))
        image.thumbnail((side, side))
        self.pixels = np.array(image)

    @cached_property
    def grey(self) -> np.ndarray:
        return (self.pixels[..., 0].astype(float) + self.pixels[..., 1] + self.pixels[..., 2]) / 3

    @cached_property
    def fine(self) -> np.ndarray:
        return gaussian(self.grey, 1)

    @cached_property
    def level(self) -> np.ndarray:
        return gaussian(self.grey, 4)

    @cached_property
    def texture(self) -> np.ndarray:
        return np.abs(self.fine - self.level)

    @cached_property
    def value_and_chroma(self) -> tuple[np.ndarray, np.ndarray]:
        smooth = gaussian(self.pixels, 2) + 1e-6
        value = -least_channel(-smooth)
        return value, value - least_channel(smooth)

    @cached_property
    def far(self) -> np.ndarray:
        """The haziest quarter of what is not flat sky."""
        seen, veil = gaussian(self.texture, 6) > 0.8, minimum(least_channel(self.pixels), 15)
        return seen & (veil >= np.quantile(veil[seen], 0.75)) if seen.any() else seen


def highlights_kept(before: Look, after: Look) -> float:
    """Texture after / before, inside areas that were already bright."""
    return _growth(before.texture, after.texture, minimum(before.fine, 15) > 130)


def colour_kept(before: Look, after: Look) -> float:
    """Saturation after / before, where the colour was clear."""
    (value, chroma), (new_value, new_chroma) = before.value_and_chroma, after.value_and_chroma
    return _growth(chroma / value, new_chroma / new_value, (value > 40) & (chroma > 0.3 * value))


def shadows_lifted(before: Look, after: Look) -> float:
    """Brightness after / before, in shadows that hold detail."""
    return _growth(before.level, after.level, (before.level > 8) & (before.level < 45))


def black_level(before: Look, after: Look) -> float:
    """What becomes of black, of 255."""
    return _mean(after.level, before.level < 3)


def far_contrast(before: Look, after: Look) -> float:
    """Texture after / before, in the haziest quarter of what is not flat sky."""
    return _growth(before.texture, after.texture, before.far)


def dim_mist(restore: Restore, photo: np.ndarray) -> float:
    """The share of the veil that remains when the photo was taken two stops darker."""
    after, before = (_ratio(least_channel(each).mean(), each.std()) for each in (restore(exposed(photo, -2)), photo))
    return _ratio(after, before)


def reframed(restore: Restore, photo: np.ndarray) -> float:
    """How much the brightness of the same pixels differs among four overlapping crops."""
    (height, width), means = photo.shape[:2], []
    y, x = height // 5, width // 5
    for top, left in ((0, 0), (0, x), (y, 0), (y, x)):
        result = restore(photo[top : top + height - y, left : left + width - x].copy())
        means.append(result[y - top : height - y - top, x - left : width - x - left].mean())
    return _ratio(max(means), min(means)) - 1


def between_bars(restore: Restore, photo: np.ndarray) -> float:
    """How much black bars at its sides change a picture's brightness."""
    width = photo.shape[1]
    framed = restore(np.pad(photo, ((0, 0), (width // 2,) * 2, (0, 0))))
    return abs(_ratio(framed[:, width // 2 : width // 2 + width].mean(), restore(photo).mean()) - 1)


def dusk_step(restore: Restore, photo: np.ndarray) -> float:
    """The largest step in brightness beyond the input's own, of 255, as a good photo fades by 4 stops in tenths."""
    frames = [exposed(photo[::2, ::2], -step / 10) for step in range(41)]
    before, after = np.abs(np.diff([[frame.mean() for frame in frames], [restore(frame).mean() for frame in frames]]))
    return float((after - before).max())


OF_A_RESULT: tuple[Callable[..., float], ...] = (
    highlights_kept,
    colour_kept,
    shadows_lifted,
    black_level,
    far_contrast,
)
OF_A_METHOD: tuple[Callable[..., float], ...] = (dim_mist, reframed, between_bars, dusk_step)


def exposed(photo: np.ndarray, stops: float) -> np.ndarray:
    """A uint8 sRGB photo with its light multiplied by 2 ** stops."""
    light = (srgb_light(np.arange(256) / 255) * 2.0**stops).clip(0, 1)
    return (255 * srgb_level(light)).round().astype("u1")[photo]


def _mean(values: np.ndarray, where: np.ndarray) -> float:
    return float(values[where].mean()) if where.mean() > 0.01 else np.nan


def _growth(before: np.ndarray, after: np.ndarray, where: np.ndarray) -> float:
    return _ratio(_mean(after, where), _mean(before, where))


def _ratio(top: float, bottom: float) -> float:
    return float(top / bottom) if bottom > 1e-9 else np.nan  # Less is the rounding error of a flat area.
