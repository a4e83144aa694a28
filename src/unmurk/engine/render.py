"""Step 4: carry out a plan tile by tile, so that memory is bounded at any size, and undo what `prepare` did."""

import logging
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from unmurk import heartbeat
from unmurk.engine.backend import Backend, Tile
from unmurk.engine.manifest import MAX_TILE_PIXELS
from unmurk.engine.passes import Placement
from unmurk.engine.pixels import Pixels
from unmurk.engine.plan import Plan, Stage
from unmurk.engine.tiles import Window, tiles, whole

log = logging.getLogger(__name__)


def render(
    pixels: Any,
    result: Any,
    plan: Plan,
    backend: Backend,
    strength: float = 1,
    window: Window | None = None,
) -> Pixels:
    """Fill `result` with the restored `pixels`. Both are height x width x channel, as stored.

    Alpha, masked pixels and all that lies outside `window` are copied as they are.

    Returns:
        A few of the restored samples, at full strength, for `is_blank`.
    """
    stages = plan.stages
    framing, shape, window = plan.framing, tuple(pixels.shape), window or whole(pixels)
    _copy_surround(pixels, result, window)
    pixels, result = pixels[window], result[window]
    height, width = pixels.shape[:2]
    # Deeper pictures keep their precision by staying in floating point.
    int8 = backend.int8 and pixels.dtype == np.uint8
    precisions = ["int8" if int8 and "int8" in stage.spec.precisions else "float32" for stage in stages]
    variants = [stage.spec.precisions.get(precision) for stage, precision in zip(stages, precisions, strict=True)]
    tile_pixels = min((variant.tile_pixels for variant in variants if variant), default=MAX_TILE_PIXELS)
    reach, multiple = sum(stage.spec.reach for stage in stages), math.lcm(*(stage.spec.multiple for stage in stages))
    wraps = framing.wraps and framing.orientation <= 4
    log.debug("rendering %dx%d: %s in %s", width, height, [stage.kind for stage in stages], precisions)

    samples = []
    for tile in tiles(height, width, reach, multiple, tile_pixels, wraps=wraps):
        rows, columns = tile.read
        is_inside = columns.start >= 0 and columns.stop <= width
        part = pixels[tile.read] if is_inside else pixels[rows][:, np.arange(columns.start, columns.stop) % width]
        source = backend.read(part, clean=bool(framing.masks))
        if framing.transfer:
            stored, source = source, backend.empty(source)
            backend.apply_table(stored, framing.transfer.forward, source)
        with backend.writing(result[tile.write]) as target:
            is_final = strength == 1 and not plan.neutral and not framing.transfer
            restored = target if is_final else backend.empty(target)
            placement = Placement(rows.start, columns.start, height, width)
            _run_stages(backend, stages, precisions, source, placement, tile.keep, restored)
            samples.append(backend.to_numpy(restored[:: 1 + len(target) // 24, :: 1 + target.shape[1] // 24]).ravel())
            if not is_final:
                _finish(backend, plan, source[tile.keep], restored, strength, target)
        if framing.masks:
            spans = (
                np.arange(own.start, own.stop) + outer.start for own, outer in zip(tile.write, window, strict=True)
            )
            if (hidden := framing.hidden(next(spans), next(spans), shape)) is not None:
                backend.copy_where(pixels[tile.write], result[tile.write], hidden)
        heartbeat.beat()
    if shape[2] % 2 == 0:
        result[..., -1] = pixels[..., -1]
    return np.concatenate(samples)


def is_blank(samples: Pixels) -> bool:
    """Whether a result is all but black, white or flat, or holds NaN."""
    return not (0.02 < samples.mean() < 0.98 and samples.std() > 0.01)


def _run_stages(
    backend: Backend,
    stages: Sequence[Stage],
    precisions: Sequence[str],
    source: Tile,
    placement: Placement,
    keep: Window,
    target: Tile,
) -> None:
    """Each stage but the last restores the whole tile, since the next one reads its margin."""
    before = current = source
    for stage, precision, following in zip(stages, precisions, [*precisions[1:], None], strict=True):
        # An 8-bit graph takes out the noise that it sees, so its correction must be added to those very values.
        output = backend.empty(source, np.uint8 if following == "int8" else np.float32) if following else target
        part = whole(source) if following else keep
        match stage.kind:
            case "curve":
                backend.curve(stage, current, placement, part, output)
            case "detail":
                backend.detail(stage, current, before, part, output)
            case "denoise":
                backend.denoise(stage, _as_seen(backend, current, precision), placement, part, output)
            case "network":
                backend.network(stage, current, part, output)
        before, current = current, output


def _as_seen(backend: Backend, tile: Tile, precision: str) -> Tile:
    """The tile in the dtype of a graph of this precision. Only a first stage can be handed another."""
    return tile if precision == "int8" or tile.dtype.itemsize == 4 else backend.to_numpy(tile)


def _finish(backend: Backend, plan: Plan, source: Tile, restored: Tile, strength: float, target: Tile) -> None:
    """Keep grey grey, apply the strength, and go back to the picture's own curve."""
    if plan.neutral:
        restored[:] = (restored[..., :1] + restored[..., 1:2] + restored[..., 2:]) / 3
    if plan.framing.transfer:
        backend.apply_strength(source, restored, strength, restored)
        backend.apply_table(restored, plan.framing.transfer.inverse, target)
    else:
        backend.apply_strength(source, restored, strength, target)


def _copy_surround(pixels: Any, result: Any, window: Window) -> None:
    rows, columns = window
    for side in np.s_[: rows.start, rows.stop :], [(rows, part) for part in np.s_[: columns.start, columns.stop :]]:
        for part in side:
            result[part] = pixels[part]
