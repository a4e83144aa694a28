"""Restore a clip."""

import logging
import shutil
from collections import Counter
from pathlib import Path

from unmurk import Enhancer
from unmurk.atomic import atomic_write
from unmurk.files.options import FileOptions, Progress, Restored
from unmurk.media.containers import CONTAINERS, Container, clip_suffix
from unmurk.media.video import preview_frame
from unmurk.media.video.encoding import choose_encoding
from unmurk.media.video.frames import OutgrownError
from unmurk.media.video.inventory import left_out
from unmurk.media.video.source import Clip
from unmurk.media.video.writer import NotCopiedError, copy_clip, write_clip
from unmurk.pipeline import Planner, main_task, restore_frames

log = logging.getLogger(__name__)

NEEDY_FRAMES = 5  # So many in a row, and a clip is not fine.


def restore_clip(
    source: Path,
    target: Path,
    enhancer: Enhancer,
    options: FileOptions,
    compare: Path | None,
    progress: Progress | None,
) -> Restored:
    """`restore_file` for a clip."""
    container, own = CONTAINERS[target.suffix.lower()], CONTAINERS.get(source.suffix.lower())
    progress = progress or (lambda done, total: None)
    with atomic_write(target) as partial:
        clip = Clip(source, salvage=options.salvage, threads=enhancer.threads)
        task = _task_if_unchanged(clip, enhancer, options, progress)
        if task and container is own and not options.strip_metadata:
            shutil.copyfile(source, partial)
            restored = Restored(task, False)
        else:
            copied = _copy(clip, partial, container, task, options, progress) if task else None
            restored = copied or _restore(clip, partial, container, enhancer, options, progress)
            notes = [*restored.notes, *left_out(clip, Clip(partial, salvage=True))]
            if source.suffix != clip_suffix(source.suffix, options.codec) == target.suffix:
                reason = f"cannot hold {options.codec}" if own else "is only read"
                notes.insert(0, f"written as {target.suffix}, since {source.suffix} {reason}")
            restored = Restored(restored.task, restored.changed, tuple(dict.fromkeys(notes)))
        if compare:
            _write_comparison(compare, source, partial, clip.info.seconds / 2)
    return restored


def _task_if_unchanged(clip: Clip, enhancer: Enhancer, options: FileOptions, progress: Progress) -> str | None:
    """The task of a whole clip that need not be encoded again. The search ends where it starts to need help."""
    strength = enhancer.settings.strength
    if options.compatible or options.codec or options.quality or (strength and not enhancer.chooses_task):
        return None
    planner, task, needy, fine_cameras = Planner(enhancer.replace(threads=1)), "fine", Counter[int](), set()
    with clip.open() as reader:
        for done, frame in enumerate(clip.frames(reader), 1):
            plan = planner.plan(frame)
            # The frames of a fade from or to black are dark on purpose.
            needy[frame.camera] = needy[frame.camera] + 1 if plan.plan.changes_pixels and plan.is_steady else 0
            if not strength:
                task = plan.plan.task
            elif needy[frame.camera] >= NEEDY_FRAMES:
                return None
            if not (plan.changes_pixels and strength):
                fine_cameras.add(frame.camera)
            if fine_cameras or done > NEEDY_FRAMES * len(clip.tracks):  # Or a dark clip's count would start twice.
                progress(done, clip.info.frames)
    return task if fine_cameras == set(clip.tracks) and not reader.is_damaged else None


def _copy(
    clip: Clip, path: Path, container: Container, task: str, options: FileOptions, progress: Progress
) -> Restored | None:
    total = clip.info.frames
    try:
        notes = copy_clip(path, container, clip, lambda done: progress(done, total), strip=options.strip_metadata)
    except NotCopiedError as error:
        log.debug("%s is encoded again: %s", clip.path, error)
        return None
    return Restored(task, False, tuple(notes))


def _restore(
    clip: Clip, path: Path, container: Container, enhancer: Enhancer, options: FileOptions, progress: Progress
) -> Restored:
    try:
        return _encode(clip, path, container, enhancer, options, progress)
    except OutgrownError:
        # An encoder keeps one size. Few clips need a larger one, so it is only sought when one turns up.
        clip.find_sizes(lambda done: progress(done, clip.info.frames))
        return _encode(clip, path, container, enhancer, options, progress)


def _encode(
    clip: Clip, path: Path, container: Container, enhancer: Enhancer, options: FileOptions, progress: Progress
) -> Restored:
    strip, compatible, total = options.strip_metadata, options.compatible, clip.info.frames
    encodings = {
        index: choose_encoding(track, container, options.codec, options.quality, strip=strip, compatible=compatible)
        for index, track in clip.tracks.items()
    }
    log.debug("%s is encoded with %s", clip.path, encodings)
    with (
        clip.open() as reader,
        write_clip(path, container, clip, reader, encodings, strip=strip, compatible=compatible) as writer,
    ):
        items = clip.items(reader, bt709=compatible)
        tasks = restore_frames(items, writer, enhancer, lambda done: progress(done, total and max(total, done)))
    progress(tasks.total(), tasks.total())
    task = main_task(tasks)
    return Restored(task, task != "fine" and enhancer.settings.strength > 0, (*reader.notes, *writer.notes))


def _write_comparison(path: Path, source: Path, result: Path, seconds: float) -> None:
    from unmurk.files.comparison import write_comparison
    from unmurk.media.video.frames import fitted

    before, after = preview_frame(source, seconds), preview_frame(result, seconds)
    write_comparison(path, fitted(before, after.shape[1::-1]), after)
