"""Average each frame with those before it, as far as they show the same thing. No later frame is needed.

This is a Kalman filter for each small cell of the picture. The past is first moved as the camera has moved. What
still differs from the new frame by more than noise is a change in the scene, and there the past is forgotten.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from unmurk.engine import temporal_kernels as kernels
from unmurk.engine.motion import find_motion
from unmurk.engine.noise import VISIBLE, seen_noise
from unmurk.engine.pixels import Pixels, as_rgb, centres, colour_of, copy_channels, quantile, white
from unmurk.engine.plan import Plan, Stage
from unmurk.engine.prepare import Prepared

LEAST_GAIN = 0.1  # The newest frame's share in a still scene, which so follows a slow change within ten frames.

_MOTION_WIDTH = 480  # Motion is found in frames reduced to about this.
_BYTE_STEPS = 64  # The past of 8-bit frames is kept in 16-bit integers, with so many steps to a level.
_RUN, _RUN_ERROR = (32, 640), 0.05  # So many pixels of a row are moved as one, where their motions differ this little.
_SMALL_FRAME = 1_000_000  # Up to this many pixels a cell has a side of 4, and then of 8.
# Three tests find change: fine grey, coarse grey and coarse colour. Each is a variance over that of noise alone, and
# passes its limit by chance in few cells. The excess, times the weight, is the variance that the past has gained.
_LIMITS, _WEIGHTS = np.array([1.6, 2.5, 2.5], np.float32), np.array([1.5, 0.3, 0.2], np.float32)
# Noise is taken from the quieter cells' changes, but only within these multiples of the variance that the meter reads.
_QUIET, _TRUSTED = 0.4, (0.15, 1.3)
_LEAST_NOISE = 0.2 / 255
_MOSTLY_CHANGED, _FORGOTTEN = 1, 1000
_UNDERSTATED = 1.25  # The meter takes fine texture for noise, and so reads less of a fall than there is.
# Noise after the curves, in levels. Readings waver, so each switch has one threshold to turn on and one to stay on.
_AVERAGED_ABOVE = (VISIBLE[0], 0.75 * VISIBLE[0])
# In the noisiest cells. The denoiser takes most of a frame's time, and below this it does little more than coring.
_RESTS_BELOW = (1.8 * VISIBLE[1], 2.2 * VISIBLE[1])
_FADE_FRAMES = 8  # It starts at once, but bows out over so many, or grain would appear from one frame to the next.
_HARDLY_AVERAGED = 0.8  # With this much of the variance left, the denoiser does not rest.
_PATIENCE = 2  # But it is not woken for this many such frames, as a codec's key frame gives.
_OUTLIER = 4.0  # In standard deviations.
_CORING, _MOST_CORED = 3.0, 0.4  # The same, for each share of the variance that is left; and the share that counts.
_READ_EVERY = 6  # Frames. A camera's noise changes slowly.


class History:
    """The past of one shot, for frames of any layout. Bars, masked pixels and alpha pass through untouched."""

    def __init__(self) -> None:
        self._filter: TemporalFilter | None = None
        self._rests = False  # Whether averaging leaves so little that the denoiser is spared.
        self._frames_to_rest = self._hardly_averaged = 0
        self._noise, self._count = np.empty(0), 0

    def denoise(
        self, pixels: Pixels, plan: Plan, read_noise: Callable[[Pixels], Pixels], strength: float
    ) -> tuple[Pixels, Plan]:
        """The next frame averaged over time, and the plan for it. That is done only where a told denoiser is to run."""
        framing, earlier, self._filter = plan.framing, self._filter, None
        # With another transfer curve, the meter would read other values than those that are averaged.
        if not plan.stages or plan.stages[-1].kind != "denoise" or framing.transfer:
            return pixels, plan
        Prepared(pixels, framing).check_range()
        *stages, denoiser = plan.stages
        if self._count % _READ_EVERY == 0:
            self._noise = np.maximum(read_noise(pixels), _LEAST_NOISE)
        noise, self._count = self._noise, self._count + 1
        if (level := seen_noise(denoiser, noise)) <= _AVERAGED_ABOVE[earlier is not None]:
            return pixels, plan
        window = framing.window(pixels)
        rgb = as_rgb(pixels[window])
        if rgb.dtype.kind == "f" and framing.masks:  # Masked pixels may hold anything.
            rgb = np.nan_to_num(rgb).clip(0, 1)
        self._filter = earlier if earlier and earlier.takes(rgb) else TemporalFilter(rgb)
        if self._filter is not earlier:
            return pixels, plan
        self._filter.add(rgb, noise)
        share = min(strength, denoiser.amount, 1)
        left = (1 - share) ** 2 + share * (2 - share) * self._filter.variance
        left = _smoothed(left[None])[0]
        worst = level * math.sqrt(quantile(left[::2, ::2], 0.995))
        self._hardly_averaged = self._hardly_averaged + 1 if left.mean() >= _HARDLY_AVERAGED else 0
        self._rests = self._hardly_averaged <= _PATIENCE * self._rests and worst < _RESTS_BELOW[self._rests]
        result = averaged = self._filter.result(share, cored=self._rests)
        if (averaged.shape, averaged.dtype) != (pixels.shape, pixels.dtype) or framing.masks:
            result = pixels.copy()
            copy_channels(averaged, colour_of(result[window]))
            hidden = framing.hidden(np.arange(len(pixels)), np.arange(pixels.shape[1]), pixels.shape)
            if hidden is not None:
                result[hidden] = pixels[hidden]
        self._frames_to_rest = max(self._frames_to_rest - 1, 0) if self._rests else _FADE_FRAMES
        if not self._frames_to_rest:
            return result, replace(plan, stages=tuple(stages))
        fall = float(np.mean(np.maximum(read_noise(result), _LEAST_NOISE) / noise))
        told = _told(denoiser, left, fall, min(VISIBLE[1] / level, 1), self._frames_to_rest / _FADE_FRAMES)
        return result, replace(plan, stages=(*stages, told))


def _told(denoiser: Stage, left: Pixels, fall: float, least: float, share: float) -> Stage:
    """The denoiser, told cell by cell what noise is left: things that move have kept all of theirs.

    Args:
        left: the share of each cell's variance that averaging leaves, if the noise is new in each frame.
        fall: the meter's reading after averaging, over that before. The denoiser will start from the one after.
        least: the share of the noise that any cell is said to keep, or the denoiser would skip a small moving figure.
        share: how much of all that it is told.
    """
    # A codec repeats its noise from frame to frame, and averaging cannot remove that. The fall shows how much was new.
    new = np.clip(_UNDERSTATED * (1 - fall**2) / max(1 - float(left.mean()), 0.01), 0, 1)
    rows, columns = (centres(len(denoiser.measured), size) for size in left.shape)
    gain_and_level = denoiser.measured.copy()
    gain_and_level[..., 0] *= np.sqrt(1 - new * (1 - left[rows][:, columns])).clip(least) * (share / fall)
    return replace(denoiser, measured=gain_and_level)


class TemporalFilter:
    """The filter itself, for RGB frames of one size."""

    def __init__(self, first: Pixels) -> None:
        dtype, self._unit, self._bias = (
            (np.int16, 1 / _BYTE_STEPS, 0.5) if first.itemsize == 1 else (np.float32, 1.0, 0.0)
        )
        self._past = first.astype(dtype, "C") * round(1 / self._unit)
        self._spare = np.empty_like(self._past)
        self._dtype, (height, width) = first.dtype, first.shape[:2]
        self._cell = 4 if height * width <= _SMALL_FRAME else kernels.WIDEST_CELL
        self._step = max(round(max(height, width) / _MOTION_WIDTH), 2)
        self._line = np.empty(9 * (width + kernels.WIDEST_CELL), np.float32)
        self._frame = np.ascontiguousarray(first)
        self._flicker = 0.0  # The RMS of grey noise from frame to frame. Unlike the meter's, it holds no texture.
        self._grey = self._reduced(self._frame)
        self.variance = np.ones((math.ceil(height / self._cell), math.ceil(width / self._cell)), np.float32)
        """Of each cell's noise, as a share of one frame's."""

    def takes(self, frame: Pixels) -> bool:
        return (frame.shape, frame.dtype) == (self._past.shape, self._dtype)

    def add(self, frame: Pixels, noise: Pixels) -> None:
        """Take in the next frame.

        Args:
            frame: RGB as `as_rgb` gives it, with the shape and dtype of the first.
            noise: the meter's reading of it: the RMS of grey noise, of its coarse part, and of colour noise.
        """
        if not self.takes(frame) or frame.shape[2] != 3:
            raise ValueError(f"a {frame.dtype} frame of {frame.shape} does not follow RGB of {self._past.shape}")
        frame, size, top = np.ascontiguousarray(frame), frame.shape[:2], white(frame.dtype)
        motion = find_motion(self._grey, self._reduced(frame))
        if motion is not None and motion.any():
            self._move(np.float32(self._step) * motion)
        changes = np.empty((4, *self.variance.shape), np.float32)
        kernels.compare(frame, self._past, self._unit, *size, self._cell, self._line, changes)
        noise = top * noise
        change = self._change(changes, noise)
        # Where most of the frame has changed, the noise cannot be told, and what seems to match does so by chance.
        is_lost = motion is None or quantile(change[::2, ::2]) > _MOSTLY_CHANGED
        doubt = self.variance + change + _FORGOTTEN * is_lost
        self.variance = gains = np.maximum(doubt / (doubt + 1), LEAST_GAIN, dtype=np.float32)
        # Colour noise is read over 3 x 3 pixels, so one sample holds about twice as much.
        self._frame, outlier = frame, _OUTLIER * math.hypot(noise[0], 2 * noise[2])
        kernels.blend(frame, self._past, self._unit, *size, self._cell, gains, self._line, outlier, top, self._bias)
        self._grey = self._reduced(self._past) * np.float32(self._unit)

    def result(self, share: float = 1, *, cored: bool = False) -> Pixels:
        """The last frame with less noise.

        Args:
            share: how much of the change to make.
            cored: also smooth away faint, fine detail, the more so where averaging has left much of the noise.
        """
        result, bias = np.empty(self._past.shape, self._dtype), 0.0 if self._dtype.kind == "f" else 0.5
        showing = self._frame, self._past, self._unit, *result.shape[:2], float(share), bias, result
        if cored:
            limits = (self.variance - LEAST_GAIN).clip(0, _MOST_CORED) * np.float32(
                _CORING * self._flicker / self._unit
            )
            kernels.show_cored(*showing, self._cell, limits, self._line)
        else:
            kernels.show(*showing)
        return result

    def _move(self, motion: Pixels) -> None:
        height, width = self._past.shape[:2]
        run = int(np.clip(_RUN_ERROR * width / (np.abs(motion[:, 2]).max() + 1e-6), *_RUN))
        kernels.warp(self._past, height, width, motion, run // 16 * 16, self._line, self._bias, self._spare)
        self._past, self._spare = self._spare, self._past

    def _reduced(self, pixels: Pixels) -> Pixels:
        grey = np.empty([side // self._step for side in pixels.shape[:2]], np.float32)
        kernels.reduce(pixels, pixels.shape[1], self._step, *grey.shape, self._line, grey)
        return grey

    def _change(self, changes: Pixels, noise: Pixels) -> Pixels:
        """For each cell, the variance of what has changed in it, over that of noise."""
        grey = changes[:3].mean(0)
        tests = np.stack([changes[3], grey**2, ((changes[:3] - grey) ** 2).mean(0) / 2]) / (1 + self.variance)
        tests = _smoothed(tests)
        # The meter's bands, as variances of a pixel and of a cell's mean: see `networks.meter.true_noise`.
        read = (noise * [1, 2 / self._cell, 2 / self._cell]) ** 2
        quiet = [quantile(test[::2, ::2], _QUIET) for test in tests]
        usual = np.clip(quiet, *np.outer(_TRUSTED, read)).astype(np.float32)
        self._flicker = math.sqrt(min(quiet[0], read[0]))
        excess = np.maximum(tests / usual[:, None, None] - _LIMITS[:, None, None], 0)
        return np.einsum("t,thw->hw", _WEIGHTS, excess)


def _smoothed(planes: Pixels) -> Pixels:
    """The mean of each cell and its eight neighbours."""
    planes = np.pad(planes, [(0, 0), (1, 1), (1, 1)], "edge")
    rows = planes[:, :-2] + planes[:, 1:-1] + planes[:, 2:]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9
