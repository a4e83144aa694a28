"""Means with 95% bootstrap intervals. Whole scenes are drawn, since pictures of one scene are not independent."""

from collections.abc import Hashable, Sequence

import numpy as np

RESAMPLES = 2000
FEWEST_SCENES = 5  # With fewer, an interval would be little more than the range of the values.
_AT_ONCE = 100


def draw_counts(items: int, resamples: int, random: np.random.Generator) -> np.ndarray:
    """Resamples x items: how often each item is drawn, with replacement."""
    return np.array([np.bincount(random.integers(items, size=items), minlength=items) for _ in range(resamples)], float)


def means(values: np.ndarray) -> np.ndarray:
    """The means down the first axis, with NaNs left out. NaN where nothing is left."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, 0).sum(axis=0) / known.sum(axis=0)


def resampled_means(values: np.ndarray, scenes: Sequence[Hashable]) -> np.ndarray:
    """Pictures x ... -> resamples x ... Every column gets the same draws, so differences between them are paired.

    A column is all NaN if it has an infinite value, or values for too few scenes.
    """
    numbers = {scene: number for number, scene in enumerate(dict.fromkeys(scenes))}
    columns = values.reshape(len(values), -1)
    totals = np.zeros((2, len(numbers), columns.shape[1]))
    known = np.isfinite(columns)
    for total, each in zip(totals, (np.where(known, columns, 0), known), strict=True):
        np.add.at(total, [numbers[scene] for scene in scenes], each)
    random = np.random.default_rng(0)
    drawn = [draw_counts(len(numbers), _AT_ONCE, random) @ totals for _ in range(RESAMPLES // _AT_ONCE)]
    with np.errstate(invalid="ignore"):
        draws = np.divide(*np.concatenate(drawn, axis=1))
    draws[:, np.isinf(columns).any(axis=0) | ((totals[1] > 0).sum(axis=0) < FEWEST_SCENES)] = np.nan
    return draws.reshape(RESAMPLES, *values.shape[1:])


def interval(draws: np.ndarray) -> tuple[float, float] | None:
    """The middle 95% of one column's draws, if it has any."""
    draws = draws[~np.isnan(draws)]
    return tuple(np.quantile(draws, (0.025, 0.975)).tolist()) if len(draws) else None
