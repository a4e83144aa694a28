"""Tell label masks, depth maps, screenshots and drawings from photographs, by the steps along a few rows of pixels.

However dark, foggy or compressed, a photograph has many small steps, up and down, close together. The thresholds lie
between what photographs and the other kinds were measured to give: see benchmarks/framing.py.
"""

import numpy as np

from unmurk.engine.pixels import Pixels, centres, green_of, is_neutral, levels_at

_ROWS = 32
_MIN_SIDE = 8
_STRETCH = 32
_HARD_STEP = 40  # Levels of 255.


def is_graphic(pixels: Pixels, *, is_masked: bool = False) -> bool:
    """Whether a picture, height x width x channel, is clearly not a photograph. In doubt, it is one.

    Args:
        is_masked: the caller has said which pixels hold no data, so holes in the picture prove nothing.
    """
    height, width, channels = pixels.shape
    if min(height, width) < _MIN_SIDE:
        return False
    # Up to 4 apart, samples still show the 8-pixel blocks of a lossy codec.
    rows, columns = (
        centres(min(_ROWS, height), height),
        slice(None, None, 1 if width <= 1280 else 2 if width <= 2560 else 4),
    )
    levels = levels_at(green_of(pixels)[:, columns], rows)[:, :2048]
    steps = levels[:, 1:] - levels[:, :-1]
    is_grey = channels < 3 or is_neutral(pixels[rows[:, None], centres(_ROWS, width)])
    if not steps.any():  # A plain fill, or a ramp. In colour, that could be a sky.
        return is_grey or len(np.unique(levels[:, 0])) <= 3
    flat = 1 - np.count_nonzero(steps) / steps.size
    if flat > 0.6 and _is_drawn(levels, steps):
        return True
    if flat > 0.88 and _is_painted_by_numbers(levels, steps, is_grey):
        return True
    return is_grey and (
        _is_smooth_depth(levels, steps) or (pixels.itemsize > 1 and not is_masked and _has_holes(levels))
    )


def _is_drawn(levels: Pixels, steps: Pixels) -> bool:
    """Text and lines on a flat ground: where anything changes, it changes hard, and between two levels.

    A photo on a plain backdrop is as flat, but has all the levels in between.
    """
    if (hard := np.count_nonzero(np.abs(steps) > _HARD_STEP) / np.count_nonzero(steps)) < 0.07:
        return False
    length = min(_STRETCH, levels.shape[1])
    stretches = np.sort(levels[:, : levels.shape[1] // length * length].reshape(-1, length))
    stretches = stretches[stretches[:, -1] > stretches[:, 0]]
    low, high = stretches[:, :1], stretches[:, -1:]
    # The ground is the level that half of a stretch has, give or take a codec's ringing.
    spread = (stretches[:, length // 2 - 1 :] - stretches[:, : length - length // 2 + 1]).min(1, keepdims=True)
    is_ink = (high - low > _HARD_STEP) & (spread < (high - low) / 12)
    is_texture = ~is_ink[:, 0] & (np.count_nonzero(np.diff(stretches), axis=1) >= 2)
    return bool(hard * is_ink.sum() > 0.08 * is_texture.sum())


def _is_painted_by_numbers(levels: Pixels, steps: Pixels, is_grey: bool) -> bool:
    """Flat regions with clean borders, whose levels are in no order. A photo's plateaus go up one level at a time."""
    at = np.flatnonzero(steps)
    sizes, is_apart = np.abs(steps.ravel()[at]), np.diff(at, prepend=-2, append=steps.size + 1) > 1
    if (is_apart[1:] & is_apart[:-1]).mean() < 0.6:
        return False
    # The blocks of a starved codec, and the pixels of an enlarged photo, have their borders in the same columns.
    columns = np.count_nonzero(steps.any(0))
    if 20 <= columns <= steps.shape[1] / 2 + 1 and len(at) > 3.5 * columns:
        return False
    has_few_levels = len(np.unique(levels.ravel()[at + at // steps.shape[1]])) <= 3 and (is_grey or sizes.min() > 2)
    return bool(has_few_levels or (sizes > 1.5 * sizes.min()).mean() > 0.25)


def _is_smooth_depth(levels: Pixels, steps: Pixels) -> bool:
    """Surfaces with neither noise nor texture: a slope seldom turns round, and hardly bends beside the range."""
    signs = np.sign(steps[steps != 0])
    if np.count_nonzero(signs[1:] != signs[:-1]) > 0.23 * len(signs):
        return False
    coarse = levels[:, :: max(1, levels.shape[1] // 128)]
    return bool(np.median(np.abs(np.diff(coarse, 2))) < 0.006 * np.ptp(coarse))


def _has_holes(levels: Pixels) -> bool:
    """A depth sensor writes 0 where it saw nothing, in many patches, and has no readings anywhere near 0."""
    is_hole = levels == 0
    if np.count_nonzero(is_hole[:, 1:] > is_hole[:, :-1]) < 1.25 * len(levels) or is_hole.mean() > 0.6:
        return False
    readings = np.unique(levels[~is_hole])
    # Noise that is clipped at black also leaves zeros, but beside the very next level.
    return bool(len(readings) > 30 and readings[0] > 20 * np.diff(readings).min())
