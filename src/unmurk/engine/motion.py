"""How the camera has moved between two frames, as one affine map: Lucas and Kanade's method, from coarse to fine."""

import math
from functools import lru_cache, partial

import numpy as np

from unmurk.engine import temporal_kernels as kernels
from unmurk.engine.pixels import Pixels, quantile

_COARSEST_SIDE = 20
_POINTS = 4000  # About this many are looked at on each scale.
# Only the steeper ones tell the motion. Where a frame is flat, a codec leaves its noise standing while the scene moves.
_TELLING = 0.7
_STEPS, _SETTLED = 5, 0.02  # At each scale, steps are taken until one is this short.
_FAST, _EDGE_ERRORS = 2, 2  # After a larger motion, the errors at edges must be under this many times those elsewhere.
_SLACK = 0.15  # Plus what being this many pixels off would give, since fine edges do not resample exactly.
_LEAST_OVERLAP = 0.4
_STILL = 0.04  # In pixels of the reduced frames. A smaller motion is not worth the blur of resampling.


def find_motion(earlier: Pixels, later: Pixels) -> Pixels | None:
    """Where each point of `later` was in `earlier`, or None if that cannot be followed. Both are reduced and grey.

    Returns:
        2 x 3: the steps down and across, in these pixels, from (1, y, x), with y and x from -1 to 1 over the frame.
    """
    earlier, later = (np.ascontiguousarray(each, np.float32) for each in (earlier, later))
    scales = [(earlier, later)]
    while min(scales[-1][0].shape) >= 2 * _COARSEST_SIDE:
        scales.append((_halved(scales[-1][0]), _halved(scales[-1][1])))
    motion = np.zeros((2, 3), np.float32)
    if min(later.shape) < _COARSEST_SIDE:
        return motion
    for before, after in reversed(scales):
        points = _Points(after, _TELLING, 1)
        motion *= 2
        if after is scales[-1][1]:  # The steps only find a motion of a pixel or two, so a fast pan needs a first guess.
            motion = min(motion, _best_shift(before, after), key=partial(points.misfit, before))
        for _ in range(_STEPS):
            motion += (step := points.correction(before, motion))
            if np.abs(step).max() < _SETTLED:
                break
    # A large figure can drag the estimate along. Staying put then fits more of the frame.
    largest, fits_better = (
        np.abs(motion).sum(1).max(),
        points.misfit(earlier, motion) < points.misfit(earlier, 0 * motion),
    )
    if not fits_better or largest <= _STILL:
        motion[:] = 0
    if largest > _FAST:  # Noise is the same everywhere, but a wrong motion shows at the edges.
        edges, flats = _Points(later, 0.85, 1), _Points(later, 0, 0.5)
        allowed = _EDGE_ERRORS * flats.misfit(earlier, motion) + _SLACK * edges.steepness
        if not edges.misfit(earlier, motion) <= allowed < math.inf:
            return None
    return motion


def _best_shift(earlier: Pixels, later: Pixels) -> Pixels:
    """The motion of whole pixels with the least mean squared error where the frames overlap. FFTs try all at once."""
    size = [side + side // 2 for side in later.shape]
    a, b, ones = earlier - later.mean(), later - later.mean(), np.ones_like(later)
    before, after = np.fft.rfft2([a * a, a, ones], size), np.fft.rfft2([ones, -2 * b, b * b], size).conj()
    squares, overlap = np.fft.irfft2([(before * after).sum(0), before[2] * after[0]], size)
    shifts = [(np.arange(length) + length // 2) % length - length // 2 for length in size]
    # Further out, the transforms wrap around.
    is_near = np.outer(*(2 * np.abs(shift) < side for shift, side in zip(shifts, later.shape, strict=True)))
    error = np.where(is_near, squares / np.maximum(overlap, 1), np.inf)
    row, column = np.unravel_index(error.argmin(), error.shape)
    return np.array([[shifts[0][row], 0, 0], [shifts[1][column], 0, 0]], np.float32)


@lru_cache(16)
def _grid(height: int, width: int, step: int) -> Pixels:
    """The points' rows and columns, and the (1, y, x) that a motion multiplies."""
    y, x = np.mgrid[1 : height - 1 : step, 1 : width - 1 : step].reshape(2, -1)
    return np.array([y, x, np.ones_like(y), (2 * y + 1) / height - 1, (2 * x + 1) / width - 1], np.float32)


def _halved(grey: Pixels) -> Pixels:
    rows = grey[:-1:2] + grey[1::2]
    return (rows[:, :-1:2] + rows[:, 1::2]) / 4


class _Points:
    """Those of a grid of the later frame's pixels whose steepness lies between two quantiles.

    That frame's slopes are used, as their noise is independent of the errors'.
    """

    def __init__(self, grey: Pixels, flattest: float, steepest: float) -> None:
        (height, width), step = grey.shape, max(round((grey.size / _POINTS) ** 0.5), 1)

        def beside(down: int, across: int) -> Pixels:
            return grey[1 + down : height - 1 + down : step, 1 + across : width - 1 + across : step].ravel()

        slopes = np.array([beside(1, 0) - beside(-1, 0), beside(0, 1) - beside(0, -1)]) / 2
        steepness = slopes[0] ** 2 + slopes[1] ** 2
        is_chosen = (steepness >= quantile(steepness, flattest)) & (steepness <= quantile(steepness, steepest))
        self._grid, self._levels = _grid(height, width, step).compress(is_chosen, 1), beside(0, 0)[is_chosen]
        self.steepness = math.sqrt(quantile(steepness[is_chosen]))
        self._jacobian = (slopes.compress(is_chosen, 1)[:, None] * self._grid[2:]).reshape(6, -1)

    def misfit(self, earlier: Pixels, motion: Pixels) -> float:
        """The median error of the points that were in the earlier frame. Too few of those are no fit."""
        errors, inside = self._errors(earlier, motion)
        return quantile(np.abs(errors[inside > 0])) if inside.mean() >= _LEAST_OVERLAP else math.inf

    def correction(self, earlier: Pixels, motion: Pixels) -> Pixels:
        """One Gauss-Newton step, in which Cauchy's weights quieten the things that move by themselves."""
        errors, inside = self._errors(earlier, motion)
        spread = 3.5 * quantile(np.abs(errors)) + 1e-6
        weighted = self._jacobian * (inside / (1 + (errors / spread) ** 2))
        normal = weighted @ self._jacobian.T
        normal += np.eye(6) * (1e-3 * normal.trace() + 1e-12)  # A blank frame then gives no motion.
        return np.linalg.solve(normal, weighted @ errors).reshape(2, 3)

    def _errors(self, earlier: Pixels, motion: Pixels) -> tuple[Pixels, Pixels]:
        """How much brighter each point is than where it came from, and whether that was inside the frame."""
        found, inside = np.empty((2, len(self._levels)), np.float32)
        kernels.trace(earlier, *earlier.shape, motion, self._grid, len(found), found, inside)
        return self._levels - found, inside
