"""Restore a sequence of photos, such as a time-lapse or a pan, with no flicker.

Each frame is read first, for a few numbers. Those are smoothed both ways in time, into a goal for each frame. A frame
is then restored from its goal alone, so frames can be done in any order, on any machine, and after an interruption.
"""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import pairwise

import numpy as np

from unmurk.engine.amounts import Amounts
from unmurk.engine.matching import exposure_for
from unmurk.engine.orientation import as_stored
from unmurk.engine.plan import Plan, Stage
from unmurk.engine.prepare import Prepared
from unmurk.enhancer import Enhancer
from unmurk.errors import UsageError

SIGMA, REACH = 6, 15  # Of the smoothing, in frames.
MOST_STEP = 1.0  # In levels of 255, where the input is steady. The rest of 1.5 is left to denoising and encoding.
STEADY = 1.5  # The most levels by which a steady input steps.
_INVISIBLE = 0.3  # In levels.

_CELLS, _MOST_SHIFT = 32, 12  # A pan may move by this many cells between frames.
_UNSHIFTED = (2 * _MOST_SHIFT + 1) ** 2 // 2
_CELL_SCALE, _DARK_FLOOR = 50, 2.5  # A cell holds the logarithm of brightness, times this, in a byte.
_SAME, _RELIT = 0.08, 0.5  # Changes of that logarithm: too small for another scene, and too large for the same.
_LEAST_LIKENESS = 0.45
_RANKS = np.linspace(0, 1, 17)


@dataclass(frozen=True, slots=True)
class Reading:
    """One frame, as it would be restored by itself."""

    amounts: Amounts
    before: float  # The mean level, of 255.
    after: float
    cells: bytes  # A coarse grid of brightness.
    tones: bytes  # The result's levels at `_RANKS` of its cells.


@dataclass(frozen=True, slots=True)
class Goal:
    """How one frame is restored within its series: by these amounts, with the exposure that gives it this level."""

    amounts: Amounts
    level: float


def enhance_series[Picture](frames: Sequence[Picture], enhancer: Enhancer | None = None) -> Iterator[Picture]:
    """Restore pictures that follow one another, smoothly. A change of scene starts afresh.

    Args:
        frames: of any kind that `unmurk.enhance` takes. It is gone through twice, and may load each on demand.
        enhancer: holds the controls.

    Yields:
        Each restored picture, in order.
    """
    enhancer = enhancer or Enhancer()
    if isinstance(frames, Iterator):
        raise UsageError("a series is read twice, so it cannot be an iterator", "pass a list, or use LiveEnhancer")
    goals = smoothed([read(enhancer.prepare(frame), enhancer) for frame in frames])
    for frame, goal in zip(frames, goals, strict=True):
        yield enhancer.apply(frame, plan_for(goal, enhancer.prepare(frame), enhancer))


def read(frame: Prepared, enhancer: Enhancer) -> Reading:
    if enhancer.settings.like is not None:
        raise UsageError(
            "like gives every frame one treatment, which leaves nothing to smooth", "leave out one of them"
        )
    plan = enhancer.plan(frame)
    before, after = (_toned(frame, stages, enhancer) for stages in ((), plan.stages))
    cells = np.rint(_CELL_SCALE * np.log1p(before / _DARK_FLOOR)).astype(np.uint8)
    tones = np.rint(np.quantile(after, _RANKS)).astype(np.uint8)
    return Reading(plan.amounts, float(before.mean()), float(after.mean()), cells.tobytes(), tones.tobytes())


def plan_for(goal: Goal, frame: Prepared, enhancer: Enhancer) -> Plan:
    is_left_alone = enhancer.chooses_task and not frame.is_photo
    if is_left_alone or not enhancer.strength:
        return enhancer.plan(frame)
    stages = enhancer.plan(frame, task=replace(goal.amounts, exposure=0, denoise=0)).stages

    def level_at(stops: float) -> float:
        return float(_toned(frame, stages + enhancer.plan(frame, task=Amounts(exposure=stops)).stages, enhancer).mean())

    # A fine frame among fine ones keeps its pixels.
    if goal.amounts.task in ("fine", "noise") and abs(level_at(0) - goal.level) < _INVISIBLE:
        return enhancer.plan(frame, task=goal.amounts)
    exposure = exposure_for(goal.level, level_at, goal.amounts.exposure)
    return enhancer.plan(frame, task=replace(goal.amounts, exposure=exposure))


def smoothed(readings: Sequence[Reading]) -> list[Goal]:
    """A goal for each of these frames, which are in order."""
    cuts = [index for index, pair in enumerate(pairwise(readings), 1) if _is_cut(*pair)]
    return [goal for start, stop in pairwise([0, *cuts, len(readings)]) for goal in _scene(readings[start:stop])]


def _toned(frame: Prepared, stages: Sequence[Stage], enhancer: Enhancer) -> np.ndarray:
    """The level, of 255, that each cell has after these stages."""
    thumb = np.ascontiguousarray(as_stored(frame.thumbnail.clip(0, 1), frame.framing.orientation))
    toning = Plan("", tuple(stage for stage in stages if not stage.removes_noise))
    return 255 * enhancer.apply(thumb, toning).reshape(_CELLS, len(thumb) // _CELLS, _CELLS, -1).mean(
        (1, 3), np.float64
    )


def _scene(readings: Sequence[Reading]) -> list[Goal]:
    if not readings:
        return []
    amounts = _trend(np.array([astuple(each.amounts) for each in readings], float))
    # With one level added, black has a logarithm too.
    before, after = np.array([(each.before, each.after) for each in readings]).T + 1
    wanted = before * np.exp(_trend(np.log(after / before)[:, None])[:, 0])
    # The result may step as far as the input does. Where that is a true step, it may be amplified as all else is.
    steps = np.diff(before)
    followed = np.where(np.abs(steps) > STEADY, steps * np.maximum(wanted / before, 1)[1:], steps)
    low, high = np.minimum(followed, -MOST_STEP), np.maximum(followed, MOST_STEP)
    for index, (old, new) in enumerate(pairwise(readings)):
        if (old.after != old.before or new.after != new.before) and _likeness(old, new).argmax() != _UNSHIFTED:
            # In a pan, a wall keeps its brightness if the mean follows the view. A steady mean comes first.
            view = (_view_change(old, new) - _view_change(new, old)) / 2
            limits = (low[index], high[index]) if abs(steps[index]) <= STEADY else (None, np.inf)
            low[index], high[index] = np.clip([view - MOST_STEP, view + MOST_STEP], *limits)
    levels = (_tracked(wanted, low, high) + _tracked(wanted[::-1], -high[::-1], -low[::-1])[::-1]) / 2 - 1
    return [
        Goal(Amounts(*(round(each, 3) + 0.0 for each in row)), round(level, 2))
        for row, level in zip(amounts.tolist(), levels.tolist(), strict=True)
    ]


def _trend(values: np.ndarray) -> np.ndarray:
    """Each column, smoothed by fitting a line around every frame. A plain mean would lag at the ends of a dusk."""
    result = np.empty_like(values)
    for index in range(len(values)):
        offsets = np.arange(max(-REACH, -index), min(REACH + 1, len(values) - index))
        near, weights = values[index + offsets], np.exp(-0.5 * (offsets / SIGMA) ** 2)
        weights /= weights.sum()
        centred = offsets - weights @ offsets
        # The 2 damps the slope of a scene so short that a line would follow its every jump.
        slope = (weights * centred) @ near / (weights @ centred**2 + 2)
        result[index] = (weights @ near - slope * (weights @ offsets)).clip(near.min(0), near.max(0))
    return result


def _tracked(wanted: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """As near to `wanted` as steps within these bounds can follow it."""
    levels = wanted.copy()
    for index in range(1, len(levels)):
        levels[index] = min(max(wanted[index], levels[index - 1] + low[index - 1]), levels[index - 1] + high[index - 1])
    return levels


def _view_change(first: Reading, second: Reading) -> float:
    """By how many levels the mean would move if the second frame were given the tones of the first."""
    old, new = _logarithms(first), _logarithms(second)
    tones = np.quantile(old, _RANKS), np.frombuffer(first.tones, np.uint8)
    return float(np.mean(np.interp(new, *tones) - np.interp(old, *tones)))


def _is_cut(first: Reading, second: Reading) -> bool:
    """Whether the light changes at a stroke, or no shift of one frame makes it look like the other."""
    change = _logarithms(second) - _logarithms(first)
    if np.abs(change).mean() < _SAME:
        return False
    return bool(abs(change.mean()) > _RELIT or _likeness(first, second).max() < _LEAST_LIKENESS)


def _logarithms(reading: Reading) -> np.ndarray:
    return np.frombuffer(reading.cells, np.uint8).reshape(_CELLS, _CELLS) / _CELL_SCALE


def _likeness(first: Reading, second: Reading) -> np.ndarray:
    """For every shift, the normalised cross-correlation of their edges over the part that overlaps."""
    old, new = (np.array(np.gradient(_logarithms(each))).clip(-0.2, 0.2) for each in (first, second))
    whole = np.ones_like(old)
    energy = _correlated(old**2, whole) * _correlated(whole, new**2)
    return _correlated(old, new) / np.sqrt(np.maximum(energy, 1e-6))


def _correlated(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    size, shifts = (2 * _CELLS, 2 * _CELLS), np.arange(-_MOST_SHIFT, _MOST_SHIFT + 1)
    spectrum = (np.fft.rfft2(first, size) * np.fft.rfft2(second, size).conj()).sum(0)
    return np.fft.irfft2(spectrum, size)[np.ix_(shifts, shifts)]
