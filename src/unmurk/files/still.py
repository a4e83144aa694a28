"""Restore a picture file: one photo, several pages, or an animation."""

import logging
import shutil
from pathlib import Path

import numpy as np

from unmurk import Enhancer, PictureInfo, Plan
from unmurk.atomic import atomic_write
from unmurk.engine.info import wraps_by_xmp
from unmurk.engine.orientation import upright
from unmurk.files.comparison import reduced, write_comparison
from unmurk.files.options import FileOptions, Restored
from unmurk.media import export, grade
from unmurk.media.codec import Codec, Holds, ReadOptions, WriteOptions
from unmurk.media.contents import left_out
from unmurk.media.fit import check_fits, fit
from unmurk.media.formats import STILL_FORMATS, identify
from unmurk.media.picture import Frame, Picture
from unmurk.media.stills import read_contents, read_picture, write_picture, write_stripped

_log = logging.getLogger(__name__)


def restore_still(
    source: Path, target: Path, enhancer: Enhancer, options: FileOptions, compare: Path | None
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
    restore = _restore_animation if picture.is_animation else _restore_pages
    task = next((task for task in restore(picture.frames, enhancer) if task != "fine"), "fine")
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
            return Restored(task, changed, tuple(notes))
        if untouched and hasattr(codec.module, "strip"):
            write_stripped(source, codec, partial)
        else:
            picture.lossless = picture.lossless or not has_new_pixels
            notes += _write(picture, codec, partial, options, enhancer.threads, converts=codec is not found)
        notes += left_out(picture.contents, read_contents(partial, codec))
    return Restored(task, changed, tuple(notes))


def plan_frame(frame: Frame, enhancer: Enhancer) -> Plan:
    """The plan for one page, from its pixels and from what its file says of them."""
    return enhancer.plan(frame.pixels, info=_info(frame)) if frame.restorable else Plan("fine")


def apply_frame(frame: Frame, enhancer: Enhancer, plan: Plan) -> np.ndarray:
    """The frame's restored pixels, from a plan that `plan_frame` made. The frame may be a reduced copy."""
    return enhancer.apply(frame.pixels, plan)


def _info(frame: Frame) -> PictureInfo:
    metadata = frame.metadata
    return PictureInfo(
        orientation=frame.orientation,
        icc=metadata.icc,
        visible=frame.visible,
        wraps=wraps_by_xmp(metadata.xmp),
        is_photo=False if metadata.says_no_photo() else frame.is_photo,
    )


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


def _restore_pages(frames: list[Frame], enhancer: Enhancer) -> list[str]:
    tasks = []
    for frame in frames:
        plan = plan_frame(frame, enhancer)
        if plan.changes_pixels and enhancer.strength > 0:
            restored = apply_frame(frame, enhancer, plan)
            frame.gain_map = frame.gain_map and frame.gain_map.refitted(frame.pixels, restored)
            frame.set_pixels(restored)
        tasks.append(plan.task)
    return tasks


def _restore_animation(frames: list[Frame], enhancer: Enhancer) -> list[str]:
    from unmurk.live import LiveEnhancer

    live, tasks, seconds = LiveEnhancer(enhancer, info=_info(frames[0])), [], 0.0
    for frame in frames:
        frame.set_pixels(live.enhance(frame.pixels, seconds))
        tasks.append(live.task)
        seconds += (frame.delay_ms or 100) / 1000  # As browsers play a frame with no delay.
    return tasks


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
