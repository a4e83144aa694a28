"""Sum up a group of scored pictures: each method's means, their intervals, and who leads."""

import math
from typing import Literal, NamedTuple

import numpy as np

from unmurk.evaluation.intervals import interval, means, resampled_means
from unmurk.evaluation.measures import Measure
from unmurk.evaluation.scoring import Scored

Standing = Literal["best", "level", ""]


class Estimate(NamedTuple):
    """`from_best` is the interval of this mean less the best method's. A method is level if that holds zero."""

    mean: float
    interval: tuple[float, float] | None
    from_best: tuple[float, float] | None = None
    standing: Standing = ""


class Summary(NamedTuple):
    """One method on one group. `seconds` is the median for a picture, or NaN for a folder of results."""

    pictures: int
    estimates: dict[str, Estimate]
    seconds: float


def summarise(rows: list[Scored], measures: list[Measure]) -> list[Summary]:
    """A summary for each method, in the order of the rows' values."""
    values = np.array([row.values for row in rows])
    centres, draws = means(values), resampled_means(values, [row.sample.scene for row in rows])
    columns = {each.name: _estimates(centres[:, n], draws[..., n], each.better) for n, each in enumerate(measures)}
    times = np.median([row.seconds for row in rows], axis=0).tolist()
    return [
        Summary(len(rows), {name: column[method] for name, column in columns.items()}, seconds)
        for method, seconds in enumerate(times)
    ]


def _estimates(centres: np.ndarray, draws: np.ndarray, better: int) -> list[Estimate]:
    estimates = [Estimate(centre, interval(each)) for centre, each in zip(centres.tolist(), draws.T, strict=True)]
    if not better or sum(not math.isnan(centre) for centre in centres) < 2:
        return estimates
    best = int(np.nanargmax(centres * better))
    for method, estimate in enumerate(estimates):
        gap = interval(draws[:, method] - draws[:, best])
        is_level = gap is not None and gap[0] <= 0 <= gap[1]
        standing: Standing = "best" if estimate.mean == centres[best] else "level" if is_level else ""
        estimates[method] = estimate._replace(from_best=gap, standing=standing)
    return estimates
