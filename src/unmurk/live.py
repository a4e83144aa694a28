"""Restore frames one by one, steadily: for cameras, clips and animations."""

import logging
import math
from dataclasses import astuple, dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from unmurk.engine.adapters import as_array, like
from unmurk.engine.amounts import Amounts
from unmurk.engine.framing import Framing
from unmurk.engine.info import PictureInfo
from unmurk.engine.maps import IS_FACTOR
from unmurk.engine.pixels import Pixels, centres, ramp
from unmurk.engine.plan import Plan, Stage
from unmurk.engine.prepare import Prepared
from unmurk.engine.temporal import History
from unmurk.enhancer import Enhancer
from unmurk.errors import UsageError

log = logging.getLogger(__name__)

SETTLE_SECONDS = (6.0, 0.6)  # The time constant with which the tone follows a still scene, and a busy one.
REPLAN_SECONDS = 0.25  # A scene where nothing moves is measured this often.
RECONSIDER_SECONDS = 0.5
DISSENT_SECONDS = 1.5  # How long a shot must clearly need another task before it gets it.
FADE_SECONDS = 1.0
CLEAR_NEED = 0.3  # A correction that a shot began without is started only for this amount or more.

# Changes are in the natural logarithm of brightness, so they mean the same in the dark as in daylight.
_CELLS, _CELL_SAMPLES = 32, 4
_NOISE_FLOOR = 0.03
_MOVED = (0.15, 0.4)  # From a cell that stands still to one that holds something else.
_BUSY = (0.1, 0.4)  # From a still scene to a busy one, as the share of cells that have moved.
_RELIT = (0.04, 0.4)  # The same for the median of all cells.
_CUT, _CUT_OVER_USUAL = 0.15, 3
_FADED_IN = math.log(2.5)
_FINE = Plan("fine")


@dataclass(frozen=True)
class Look:
    """How one frame is restored. While the task changes, `fading` of the result comes from the earlier plan."""

    plan: Plan
    earlier: Plan = _FINE
    fading: float = 0
    is_steady: bool = True  # False while the light as a whole rises or falls.

    @property
    def changes_pixels(self) -> bool:
        return self.plan.changes_pixels or (self.fading > 0 and self.earlier.changes_pixels)

    def apply[Picture](self, enhancer: Enhancer, frame: Picture) -> Picture:
        restored = enhancer.apply(frame, self.plan)
        if not self.fading:
            return restored
        pixels, new, old = map(as_array, (frame, restored, enhancer.apply(frame, self.earlier)))
        mixed = new + np.float32(self.fading) * (old - new.astype(np.float32))
        return like(frame, pixels, (mixed if pixels.dtype.kind == "f" else np.rint(mixed)).astype(pixels.dtype))


class LiveEnhancer:
    """Restores the frames of one camera or clip, in order, without flicker. Use one for each stream.

    Unless the enhancer is `fast`, each frame is first averaged with those before it, which adds no delay.

    Args:
        enhancer: holds the task, the strength and the other controls. By default, `Enhancer(fast=True)`.
        fps: the rate that is assumed for frames given without a time.
        replan_seconds: the least time between two runs of the tone network, which takes most of the time of `fast`.
            Above 0, the tone lags a little behind things that move.
        info: the orientation, transfer curve and the like of every frame.
        bgr: frames are arrays in OpenCV's order of colours, and so are the results.
        **controls: changes to those of `enhancer`, such as `mask`.
    """

    def __init__(
        self,
        enhancer: Enhancer | None = None,
        fps: float = 30,
        replan_seconds: float = 0,
        *,
        info: PictureInfo | None = None,
        bgr: bool = False,
        **controls: Any,
    ) -> None:
        if not fps > 0:
            raise UsageError(f"fps is {fps}", "use a number above 0")
        enhancer = enhancer or Enhancer(fast=True)
        self.enhancer = enhancer.replace(**controls) if controls else enhancer
        self.fps, self.replan_seconds, self.info = float(fps), float(replan_seconds), info
        self.bgr = bgr
        self.reset()

    def reset(self) -> None:
        """Forget the frames so far. Cuts are found without this."""
        self._shot: _Shot | None = None
        self._framing: Framing | None = None
        self._seconds = -math.inf
        self._cells = np.zeros((_CELLS, _CELLS), np.float32)
        self._usual_change = 0.0

    @property
    def task(self) -> str:
        """What the current shot is being treated as."""
        return self._shot.held.task if self._shot else "fine"

    def enhance[Picture](self, frame: Picture, seconds: float | None = None) -> Picture:
        """Restore the next frame: one picture, as for `unmurk.enhance`. `seconds` is its time, on any steady clock."""
        frame = _red_and_blue_swapped(frame) if self.bgr else frame
        frame, look = self.denoise(frame, self.look(frame, seconds))
        restored = look.apply(self.enhancer, frame)
        return _red_and_blue_swapped(restored) if self.bgr else restored

    __call__ = enhance

    def look(self, frame: Any, seconds: float | None = None) -> Look:
        """Take in the next frame, or a reduced copy of it, and say how to restore it. Any thread may then do that."""
        prepared = self.enhancer.prepare(frame, self.info, earlier=self._framing)
        self._framing, levels = prepared.framing, _brightness_cells(prepared)
        cells = np.log(levels + np.float32(_NOISE_FLOOR))
        seconds = max(self._seconds, 0) + 1 / self.fps if seconds is None else float(seconds)
        elapsed = seconds - self._seconds if seconds > self._seconds else 1 / self.fps
        # Clipping keeps a lamp, however bright, from counting as a cut. A pan changes much, but in every frame.
        change = float(np.abs(cells - self._cells).clip(max=0.5).mean())
        is_cut = change > max(_CUT, _CUT_OVER_USUAL * self._usual_change)
        self._usual_change += 0.25 * (min(change, _CUT) - self._usual_change) if self._shot else 0
        self._cells, self._seconds = cells, seconds
        if not levels.any():  # Black says nothing about the shot that follows it, and should stay black.
            prepared.check_range()
            self._shot = None
            return Look(_FINE)
        if is_cut or not self._shot:
            self._shot = _Shot(self.enhancer, prepared, cells)
            log.debug("a shot starts at %.2f s, and is treated as %s", seconds, self.task)
            return Look(self._shot.held)
        return self._shot.follow(prepared, cells, elapsed, self.replan_seconds)

    def denoise[Picture](self, frame: Picture, look: Look) -> tuple[Picture, Look]:
        """Average the whole frame that `look` has just taken in with the earlier ones. Apply the new look to that."""
        if not self._shot or self.enhancer.fast or not self.enhancer.strength:
            return frame, look
        pixels = as_array(frame)
        read_noise = partial(self.enhancer.read_noise, plan=look.plan)
        averaged, plan = self._shot.history.denoise(pixels, look.plan, read_noise, self.enhancer.strength)
        return frame if averaged is pixels else like(frame, pixels, averaged), replace(look, plan=plan)


def _red_and_blue_swapped(frame: Any) -> Any:
    if not isinstance(frame, np.ndarray):
        raise UsageError(f"a {type(frame).__name__} cannot be BGR", "pass a NumPy array, or leave out bgr=True")
    if as_array(frame).shape[2] < 3:
        return frame
    swapped = frame.copy()
    swapped[..., 0], swapped[..., 2] = frame[..., 2], frame[..., 0]
    return swapped


class _Shot:
    """The frames between two cuts. `held` is the plan in use, and it drifts toward the last one measured."""

    def __init__(self, enhancer: Enhancer, frame: Prepared, cells: Pixels) -> None:
        self._enhancer, self.history = enhancer, History()
        self.held = self._measured = enhancer.plan(frame)
        self._measured_cells, self._amounts = cells, self.held.amounts
        self._held_brightness = self._first_brightness = float(np.median(cells))
        self._settle_seconds = SETTLE_SECONDS[0]
        self._earlier, self._fading = _FINE, 0.0
        self._since_measured = self._since_reconsidered = self._dissent = 0.0

    def follow(self, frame: Prepared, cells: Pixels, elapsed: float, soonest: float) -> Look:
        self._since_measured += elapsed
        self._since_reconsidered += elapsed
        self._fading = max(self._fading - elapsed / FADE_SECONDS, 0)
        brightness = float(np.median(cells))
        has_faded_in = brightness - self._first_brightness > _FADED_IN
        if self._enhancer.chooses_task and (has_faded_in or self._since_reconsidered >= RECONSIDER_SECONDS):
            self._reconsider(frame, 0 if has_faded_in else DISSENT_SECONDS)

        relit = float(ramp(abs(brightness - self._held_brightness), *_RELIT))
        moved = ramp(np.abs(cells - self._measured_cells), *_MOVED)
        if self._since_measured >= (soonest if relit or moved.max() > 0.5 else max(soonest, REPLAN_SECONDS)):
            self._measured = self._enhancer.plan(frame, task=self._amounts)
            self._measured_cells, self._since_measured = cells, 0
            self._settle_seconds = float(np.interp(moved.mean(), _BUSY, SETTLE_SECONDS))
            if moved.any():
                stages = zip(self.held.stages, self._measured.stages, strict=True)
                self.held = replace(self.held, stages=tuple(_caught_up(old, new, moved) for old, new in stages))

        # Lagging behind a real change of light would blow the picture out, so that is followed at once.
        weight = max(1 - math.exp(-elapsed / self._settle_seconds), relit)
        self._held_brightness += weight * (brightness - self._held_brightness)
        self.held = self.held.blend(self._measured, weight)
        plan, earlier = (replace(each, framing=frame.framing) for each in (self.held, self._earlier))
        return Look(plan, earlier, self._fading, is_steady=not relit)

    def _reconsider(self, frame: Prepared, patience: float) -> None:
        """Let the amounts in use follow the scene. Start or end a correction only when the need has clearly changed."""
        wanted = self._enhancer.analyze(frame).amounts
        pairs = list(zip(astuple(self._amounts), astuple(wanted), strict=True))
        starts = any(new >= CLEAR_NEED and not held for held, new in pairs)
        ends = any(held and not new for held, new in pairs)
        self._dissent = self._dissent + self._since_reconsidered if starts or ends else 0
        weight, self._since_reconsidered = 1 - math.exp(-self._since_reconsidered / SETTLE_SECONDS[1]), 0
        # An amount at 0 stays there and no other reaches it, so the plans have the same stages and can be blended.
        self._amounts = Amounts(*(held and held + min(weight, 0.9) * (new - held) for held, new in pairs))
        if (starts or ends) and self._dissent >= patience:
            self._earlier, self._fading, self._dissent = self.held, 1.0, 0
            self._first_brightness = math.inf  # Only a shot's first verdict may have been made too early.
            self.held = self._measured = self._enhancer.plan(frame, task=wanted)
            self._amounts = wanted


def _brightness_cells(frame: Prepared) -> Pixels:
    """A coarse grid of brightness, from so few samples that it costs next to nothing."""
    samples = frame.sample(*(centres(_CELLS * _CELL_SAMPLES, size) for size in frame.shape))
    return samples.reshape(_CELLS, _CELL_SAMPLES, _CELLS, -1).mean(1).mean(2)


def _caught_up(held: Stage, new: Stage, moved: Pixels) -> Stage:
    """Where something has moved, give the tone maps their new shape at once, so that it leaves no ghost.

    Their overall level stays as it was, since that is what would flicker.
    """
    if held.kind != "curve" or len(held.measured) < _CELLS:
        return held
    side = len(held.measured)
    old_level, new_level = (stage.measured[::4, ::4].mean((0, 1)) for stage in (held, new))
    factor = np.divide(old_level, new_level, out=np.ones_like(old_level), where=IS_FACTOR)
    shaped = new.measured * factor + (old_level - new_level) * ~IS_FACTOR
    spread = _spreading(side)
    share = (spread @ moved @ spread.T).clip(max=1)
    return replace(held, measured=held.measured + share[..., None] * (shaped - held.measured))


@cache
def _spreading(side: int) -> Pixels:
    """Stretches cells over a map, smoothly and a little beyond them, as far as a thing's shadow in the map reaches."""
    distance = (np.arange(side)[:, None] + 0.5) * _CELLS / side - (np.arange(_CELLS) + 0.5)
    return (0.5 * np.exp(-0.5 * (distance / 1.5) ** 2)).astype(np.float32)
