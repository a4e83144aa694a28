"""Restore a picture file: one photo, several pages, or an animation."""

import logging
import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import unmurk
from unmurk import Enhancer, Plan
from unmurk.atomic import atomic_write
from unmurk.engine.orientation import upright
from unmurk.engine.prepare import Prepared
from unmurk.files.comparison import reduced, write_comparison
from unmurk.files.options import FileOptions, Restored
from unmurk.media import develop, export, grade
from unmurk.media.codec import Codec, Holds, ReadOptions, WriteOptions
from unmurk.media.contents import left_out
from unmurk.media.fit import check_fits, fit
from unmurk.media.formats import STILL_FORMATS, identify
from unmurk.media.metadata import xmp
from unmurk.media.picture import Frame, Picture
from unmurk.media.stills import read_contents, read_picture, write_picture, write_stripped

if TYPE_CHECKING:
    from unmurk.series import Goal

_log = logging.getLogger(__name__)


def restore_still(
    source: Path, target: Path, enhancer: Enhancer, options: FileOptions, compare: Path | None, goal: Goal | None
) -> Restored:
    """The part of `restore_file` for pictures."""
    found, picture = identify(source), read_picture(source, ReadOptions(options.gamut))
    codec, notes = _choose_format(found, source, target, options)
    if codec is not found:
        side = max(max(frame.size) for frame in picture.frames)
        check_fits(min(side, options.long_edge or side), codec)
    first = picture.frames[0]
    before = reduced(first.pixels) if compare else None

    # Before restoring, so that lifted shadows get the finer steps.
    deepened = options.depth == 16 and codec.bits > 8 and _set_depth(picture, 16)
    if options.depth and options.depth > codec.bits:
        notes.append(f"{codec.name} is written with no more than {codec.bits} bits")
    if picture.is_animation:
        task, amounts = _restore_animation(picture.frames, enhancer), None
    else:
        plans = [_restore_page(frame, enhancer, goal) for frame in picture.frames]
        plan = next((plan for plan in plans if plan.task != "fine"), plans[0])
        task, amounts = plan.task, plan.amounts
    changed = task != "fine" and enhancer.strength > 0
    _log.debug("%r is %s, and is written as %s", source.name, task, codec.name)

    if compare and before is not None:
        before, after = (upright(pixels, first.orientation) for pixels in (before, reduced(first.pixels)))
        write_comparison(compare, before, after, first.metadata.icc)
    if Holds.HDR in codec.holds and options.depth != 8:  # With 8 bits, PQ would show bands.
        picture.frames = [grade.as_hdr(frame, changed=changed) for frame in picture.frames]
    has_new_pixels = _reduce(picture, options) or changed or deepened
    untouched = codec is found and not has_new_pixels
    with atomic_write(target) as partial:
        if untouched and not options.strip_metadata:
            shutil.copyfile(source, partial)
            return Restored(task, changed, tuple(notes), amounts)
        if untouched and hasattr(codec.module, "strip"):
            write_stripped(source, codec, partial)
        else:
            picture.lossless = picture.lossless or not has_new_pixels
            notes += _write(picture, codec, partial, options, enhancer.threads, converts=codec is not found)
        notes += left_out(picture.contents, read_contents(partial, codec))
    return Restored(task, changed, tuple(notes), amounts)


def plan_frame(frame: Frame, enhancer: Enhancer, prepared: Prepared | None = None) -> Plan:
    """The plan for one page, from its pixels and from what its file says of them. `prepared` saves the first step."""
    if not frame.restorable:
        return Plan("fine")
    prepared = prepared or enhancer.prepare(frame.pixels, frame.info())
    plan = enhancer.plan(prepared)
    if _sensor_stops(frame, enhancer):
        return replace(plan, stages=enhancer.plan(prepared, task=replace(plan.amounts, exposure=0)).stages)
    return plan


def apply_frame(frame: Frame, enhancer: Enhancer, plan: Plan) -> np.ndarray:
    """The frame's restored pixels, from a plan that `plan_frame` made. The frame may be a reduced copy."""
    stops = _sensor_stops(frame, enhancer) * enhancer.strength
    return enhancer.apply(develop.exposed(frame.pixels, frame.brightest, stops) if stops else frame.pixels, plan)


def _sensor_stops(frame: Frame, enhancer: Enhancer) -> float:
    """A RAW takes its exposure before its display curve, unless other pixels must stay as they are or match it."""
    settings = enhancer.settings
    return settings.exposure if frame.brightest and settings.mask is None and settings.like is None else 0


def _choose_format(found: Codec, source: Path, target: Path, options: FileOptions) -> tuple[Codec, list[str]]:
    named, asked = STILL_FORMATS.get(source.suffix.lower()), STILL_FORMATS[target.suffix.lower()]
    if not found.writable:
        return asked, [f"{found.name} cannot be written, so the result is {asked.name}"]
    if found.extra and found is not asked and options.format != "same":
        return asked, [] if options.format else [f"the result is {asked.name}; --format same keeps {found.name}"]
    # Nobody asked for a conversion, and one could lose alpha or frames.
    if asked is named and found is not named and options.suffix not in asked.suffixes:
        return found, [f"the file is {found.name} in spite of its name, and so is the result"]
    return asked, []


def _restore_page(frame: Frame, enhancer: Enhancer, goal: Goal | None) -> Plan:
    if goal:
        from unmurk.series import plan_for

        frame.brightest = 0  # The goal's exposure is found for the developed pixels.
        plan = plan_for(goal, enhancer.prepare(frame.pixels, frame.info()), enhancer)
    else:
        plan = plan_frame(frame, enhancer)
    if plan.task != "fine" and enhancer.strength > 0:
        restored = apply_frame(frame, enhancer, plan)
        frame.gain_map = frame.gain_map and frame.gain_map.refitted(frame.pixels, restored)
        frame.set_pixels(restored)
        _record(frame, enhancer, plan.task, plan)
    return plan


def _record(frame: Frame, enhancer: Enhancer, task: str, plan: Plan | None = None) -> None:
    """Say in the XMP that unmurk made these pixels, and how. It names no path."""
    settings = enhancer.settings
    record = {"version": unmurk.__version__, "task": task, "strength": settings.strength}
    record |= {"fast": settings.fast, "best": settings.best, "masked": settings.mask is not None}
    record |= {"like_another": settings.like is not None}
    if plan:
        # A plain gain borrows the dark model's curve.
        models = (stage.model.name for stage in plan.stages if plan.amounts.shadows or stage.model.task != "dark")
        record |= vars(plan.amounts) | {"models": " ".join(dict.fromkeys(models))}
    values = {name.title().replace("_", ""): str(value) for name, value in record.items()}
    frame.metadata = replace(frame.metadata, xmp=xmp.with_record(frame.metadata.xmp, values))


def _restore_animation(frames: list[Frame], enhancer: Enhancer) -> str:
    from unmurk.live import LiveEnhancer

    live, tasks, seconds = LiveEnhancer(enhancer, info=frames[0].info()), [], 0.0
    for frame in frames:
        frame.set_pixels(live.enhance(frame.pixels, seconds))
        tasks.append(live.task)
        seconds += (frame.delay_ms or 100) / 1000  # As browsers play a frame with no delay.
    task = next((task for task in tasks if task != "fine"), "fine")
    if task != "fine" and enhancer.strength > 0:
        _record(frames[0], enhancer, task)
    return task


def _set_depth(picture: Picture, bits: int) -> bool:
    changes = [export.set_depth(frame, bits) for frame in picture.frames]
    picture.bit_depth = 0 if any(changes) else picture.bit_depth
    return any(changes)


def _reduce(picture: Picture, options: FileOptions) -> bool:
    """Bring the picture down to the size and depth that were asked for, and say whether that changed it."""
    changes = [export.reduce(frame, options.long_edge) for frame in picture.frames] if options.long_edge else []
    return (options.depth == 8 and _set_depth(picture, 8)) or any(changes)


def _write(
    picture: Picture, codec: Codec, path: Path, options: FileOptions, threads: int, *, converts: bool
) -> list[str]:
    if options.strip_metadata:
        for frame in picture.frames:
            frame.metadata = frame.metadata.stripped()
    notes = fit(picture, codec, converts=converts)
    write_picture(picture, codec, path, WriteOptions(options.quality, threads))
    return notes
