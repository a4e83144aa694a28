"""Step 4: carry out a plan tile by tile, so that memory is bounded at any size, and undo what `prepare` did."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from unmurk import heartbeat
from unmurk.engine.backend import Backend, Tile
from unmurk.engine.manifest import MAX_TILE_PIXELS, StageSpec
from unmurk.engine.passes import Placement
from unmurk.engine.pixels import Pixels, working_dtype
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
    *,
    best: bool = False,
) -> Pixels:
    """Fill `result` with the restored `pixels`. Both are height x width x channel, as stored.

    Alpha, masked pixels and all that lies outside `window` are copied as they are. With `best`, only an 8-bit picture
    goes through 8-bit graphs.

    Returns:
        A few of the restored samples, at full strength, for `is_blank`.
    """
    framing, shape, window = plan.framing, tuple(pixels.shape), window or whole(pixels)
    _copy_surround(pixels, result, window)
    pixels, result = pixels[window], result[window]
    height, width = pixels.shape[:2]
    stages = tuple(
        replace(stage, precision=precision_for(stage.spec, pixels.dtype, backend, best)) for stage in plan.stages
    )
    variants = [stage.spec.precisions[stage.precision] for stage in stages if stage.spec.precisions]
    tile_pixels = min((variant.tile_pixels for variant in variants), default=MAX_TILE_PIXELS)
    reach, multiple = sum(stage.spec.reach for stage in stages), math.lcm(*(stage.spec.multiple for stage in stages))
    wraps = framing.wraps and framing.orientation <= 4
    log.debug("rendering %dx%d: %s", width, height, [(stage.kind, stage.precision) for stage in stages])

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
            _run_stages(backend, stages, pixels.dtype, source, placement, tile.keep, restored)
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


def precision_for(spec: StageSpec, dtype: Any, backend: Backend, best: bool = False) -> str:
    variant = spec.precisions.get("int8")
    if not variant or not backend.takes_int8(variant) or dtype.kind != "u":
        return "float32"
    # A 16-bit picture keeps its finer levels through the denoiser, whose correction is added to them.
    return "int8" if dtype.itemsize == 1 or (spec.kind == "denoise" and not best) else "float32"


def _run_stages(
    backend: Backend,
    stages: Sequence[Stage],
    dtype: Any,
    source: Tile,
    placement: Placement,
    keep: Window,
    target: Tile,
) -> None:
    """Each stage but the last restores the whole tile, since the next one reads its margin."""
    before = current = source
    for stage, following in zip_longest(stages, stages[1:]):
        output, part = target, keep
        if following:
            # An 8-bit graph takes out the noise that it sees, rounding included, so that is what it must be added to.
            in_bytes = following.precision == "int8" and following.removes_noise
            output, part = backend.empty(source, working_dtype(dtype) if in_bytes else np.float32), whole(source)
        match stage.kind:
            case "curve":
                backend.curve(stage, current, placement, part, output)
            case "detail":
                backend.detail(stage, current, before, part, output)
            case "denoise":
                backend.denoise(stage, current, placement, part, output)
            case "network":
                backend.network(stage, current, part, output)
        before, current = current, output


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
