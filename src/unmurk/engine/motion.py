"""How the camera has moved between two frames, as one affine map: Lucas and Kanade's method, from coarse to fine."""

import numpy as np

from unmurk.engine.pixels import Pixels

_COARSEST_SIDE = 20
_POINTS = 3000  # About this many are compared at each scale.
_STEPS, _SETTLED = 4, 0.04  # At each scale, steps are taken until one is this short.
_FAST, _EDGE_ERRORS = 2, 2  # After a larger motion, the errors at edges must be under this many times those elsewhere.
_STILL = 0.04  # In pixels of the reduced frames. A smaller motion is not worth the blur of resampling.


def find_motion(earlier: Pixels, later: Pixels) -> Pixels | None:
    """Where each point of `later` was in `earlier`, or None if that cannot be followed. Both are reduced and grey.

    Returns:
        2 x 3: the steps down and across, in these pixels, from (1, y, x), with y and x from -1 to 1 over the frame.
    """
    scales = [(earlier, later)]
    while min(scales[-1][0].shape) >= 2 * _COARSEST_SIDE:
        scales.append((_halved(scales[-1][0]), _halved(scales[-1][1])))
    motion = np.zeros((2, 3), np.float32)
    if min(later.shape) < _COARSEST_SIDE:
        return motion
    for before, after in reversed(scales):
        points = _Points(after)
        motion *= 2
        for _ in range(_STEPS):
            motion += (step := points.correction(before, motion))
            if np.abs(step).max() < _SETTLED:
                break
    # A large figure can drag the estimate along. Staying put then fits more of the frame.
    moved, unmoved = (np.abs(points.errors(earlier, each)[0]) for each in (motion, 0 * motion))
    largest, fits_better = np.abs(motion).sum(1).max(), np.median(moved) < np.median(unmoved)
    if largest > _FAST and not points.edges_match(moved if fits_better else unmoved):
        return None
    return motion if largest > _STILL and fits_better else 0 * motion


def _halved(grey: Pixels) -> Pixels:
    rows = grey[:-1:2] + grey[1::2]
    return (rows[:, :-1:2] + rows[:, 1::2]) / 4


class _Points:
    """A grid of the later frame's pixels. Its slopes are used, as their noise is independent of the errors'."""

    def __init__(self, grey: Pixels) -> None:
        (height, width), step = grey.shape, max(round((grey.size / _POINTS) ** 0.5), 1)
        y, x = self._places = np.mgrid[1 : height - 1 : step, 1 : width - 1 : step].reshape(2, -1)
        self._levels = grey[y, x]
        self._basis = np.array([np.ones_like(y), (2 * y + 1) / height - 1, (2 * x + 1) / width - 1], np.float32)
        slopes = (grey[y + 1, x] - grey[y - 1, x]) / 2, (grey[y, x + 1] - grey[y, x - 1]) / 2
        self._steepness = np.hypot(*slopes)
        self._jacobian = np.concatenate([slope * self._basis for slope in slopes])  # (6, points)

    def errors(self, earlier: Pixels, motion: Pixels) -> tuple[Pixels, Pixels]:
        """How much brighter each point is than where it came from, and whether that was inside the frame."""
        wanted = self._places + motion @ self._basis
        places = wanted.clip(0, np.array(earlier.shape)[:, None] - 1.001)
        (y, x), (down, across) = places.astype(np.intp), places % 1
        top, bottom = (earlier[row, x] * (1 - across) + earlier[row, x + 1] * across for row in (y, y + 1))
        return self._levels - top - down * (bottom - top), (places == wanted).all(0)

    def edges_match(self, errors: Pixels) -> bool:
        """Noise is the same everywhere, but a wrong motion shows at the edges."""
        flat, steep = np.quantile(self._steepness, [0.5, 0.85])
        at_edges, elsewhere = errors[self._steepness >= steep], errors[self._steepness <= flat]
        return bool(np.median(at_edges) <= _EDGE_ERRORS * np.median(elsewhere))

    def correction(self, earlier: Pixels, motion: Pixels) -> Pixels:
        """One Gauss-Newton step, in which Cauchy's weights quieten the things that move by themselves."""
        errors, inside = self.errors(earlier, motion)
        spread = 3.5 * np.median(np.abs(errors)) + 1e-6
        weighted = self._jacobian * (inside / (1 + (errors / spread) ** 2))
        normal = weighted @ self._jacobian.T
        normal += np.eye(6) * (1e-3 * normal.trace() + 1e-12)  # A blank frame then gives no motion.
        return np.linalg.solve(normal, weighted @ errors).reshape(2, 3)
