"""Restore a clip."""

import math
import shutil
from collections import Counter, deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import av
import numpy as np

from unmurk import Enhancer, PictureInfo
from unmurk.atomic import atomic_write
from unmurk.engine.constants import THUMBNAIL_SIDE
from unmurk.files.options import FileOptions, Progress, Restored
from unmurk.live import LiveEnhancer, Look
from unmurk.media.formats import CONTAINERS
from unmurk.media.video import hdr, preview_frame, probe
from unmurk.media.video.colour import Planes
from unmurk.media.video.encoding import Encoding, choose_encoding
from unmurk.media.video.source import Clip, open_clip
from unmurk.media.video.writer import Writer, can_copy, write_clip

MAX_WORKERS = 8  # The encoder needs cores too, and each worker holds a frame.
QUEUED_FRAMES = 3  # Enough to keep the encoder busy while the tone network runs.
NEEDY_FRAMES = 5
SMALL_FRAME = 1280 * 720
FAST_REPLAN_SECONDS = 0.12


def restore_clip(
    source: Path,
    target: Path,
    enhancer: Enhancer,
    options: FileOptions,
    compare: Path | None,
    progress: Progress | None,
) -> Restored:
    # Whole frames run side by side, one on each core, which wastes less than sharing out each frame.
    workers, enhancer = min(enhancer.threads, MAX_WORKERS), enhancer.replace(threads=1)
    progress = progress or (lambda done, total: None)
    with atomic_write(target) as partial:
        restored = _keep_if_fine(source, partial, target.suffix, enhancer, options, progress)
        restored = restored or _restore(source, partial, target.suffix, enhancer, options, progress, workers)
        if compare:
            from unmurk.files.comparison import write_comparison

            middle = probe(source).seconds / 2
            before, after = preview_frame(source, middle), preview_frame(partial, middle)
            write_comparison(compare, before, after[: len(before), : before.shape[1]])
    return restored


def _keep_if_fine(
    source: Path, path: Path, suffix: str, enhancer: Enhancer, options: FileOptions, progress: Progress
) -> Restored | None:
    """Spare a clip that needs nothing from being encoded again. The search ends where it starts to need help."""
    container, is_same = CONTAINERS[suffix.lower()], CONTAINERS[suffix.lower()] == CONTAINERS[source.suffix.lower()]
    hides_tags_in_video = options.strip_metadata and container == "mpegts"  # As camcorders do.
    if options.compatible or options.codec or options.quality or hides_tags_in_video:
        return None
    if enhancer.strength and (enhancer.task != "auto" or enhancer.model):
        return None
    with open_clip(source) as clip:
        if not is_same and (clip.container.format.name == "avi" or not can_copy(clip.stream, container)):
            return None
        live, total = LiveEnhancer(enhancer, info=PictureInfo(clip.orientation)), clip.info.frames
        needy, has_fine_frames = 0, False
        for done, frame in enumerate(clip.frames(), 1):
            look = _look(live, clip, frame)
            # The frames of a fade from or to black are dark on purpose.
            needy = needy + 1 if look.plan.changes_pixels and look.is_steady else 0
            has_fine_frames |= not look.changes_pixels
            if needy >= NEEDY_FRAMES and enhancer.strength:
                return None
            if has_fine_frames:
                progress(done, total)
        if enhancer.strength and not has_fine_frames:
            return None
        task = "fine" if enhancer.strength else live.task
    if is_same and not options.strip_metadata:
        shutil.copyfile(source, path)
        return Restored(task, False)
    with open_clip(source) as clip, write_clip(path, suffix, clip, None, strip=options.strip_metadata) as writer:
        for packet in clip.packets():
            writer.write(packet)
    return Restored(task, False, tuple(writer.notes))


def _restore(
    source: Path, path: Path, suffix: str, enhancer: Enhancer, options: FileOptions, progress: Progress, workers: int
) -> Restored:
    """This thread decodes and decides, the pool restores, and one more thread encodes, in order."""
    strip, compatible, container = options.strip_metadata, options.compatible, CONTAINERS[suffix.lower()]
    with open_clip(source) as clip:
        encoding = choose_encoding(clip, container, options.codec, options.quality, compatible=compatible)
        live, total, done = _live(enhancer, clip), clip.info.frames, 0
        changed_frames = Counter(fine=0)
        with (
            write_clip(path, suffix, clip, encoding, strip=strip, compatible=compatible) as writer,
            ThreadPoolExecutor(workers, "unmurk-frame") as restoring,
            ThreadPoolExecutor(1, "unmurk-write") as writing,
        ):
            under_way: deque[Future[None]] = deque()
            beside: list[av.Packet] = []  # Sound and subtitles since the last frame.
            for item in clip.items():
                if not isinstance(item, av.VideoFrame):
                    beside.append(item)
                    continue
                look = _look(live, clip, item)
                changed_frames[live.task] += look.changes_pixels
                frame = restoring.submit(_render, item, look, enhancer, clip, encoding)
                under_way.append(writing.submit(_write, writer, beside, frame))
                beside = []
                if len(under_way) > workers + QUEUED_FRAMES:
                    under_way.popleft().result()
                done += 1
                progress(done, total and max(total, done))
            for written in under_way:
                written.result()
            for packet in beside:
                writer.write(packet)
    progress(done, done)
    task = changed_frames.most_common(1)[0][0]
    return Restored(task, task != "fine" and enhancer.strength > 0, tuple(writer.notes))


def _write(writer: Writer, packets: list[av.Packet], frame: Future[av.VideoFrame]) -> None:
    for packet in packets:
        writer.write(packet)
    writer.write(frame.result())


def _live(enhancer: Enhancer, clip: Clip) -> LiveEnhancer:
    """Small clips outrun real time even when every frame is measured."""
    hurries = enhancer.fast and math.prod(clip.size) > SMALL_FRAME
    return LiveEnhancer(
        enhancer, replan_seconds=FAST_REPLAN_SECONDS if hurries else 0, info=PictureInfo(clip.orientation)
    )


def _look(live: LiveEnhancer, clip: Clip, frame: av.VideoFrame) -> Look:
    """Decide from a small, upright SDR copy, since the networks expect the sky at the top."""
    small = Planes.of(frame, clip.colour).sampled(THUMBNAIL_SIDE).to_rgb()
    if clip.colour.is_hdr:
        small = hdr.to_sdr(small, clip.colour, bt709=True)
    return live.look(small, frame.time)


def _render(frame: av.VideoFrame, look: Look, enhancer: Enhancer, clip: Clip, encoding: Encoding) -> av.VideoFrame:
    fits = (frame.format.name, clip.size, clip.colour) == (encoding.pixel_format, encoding.size, encoding.colour)
    if fits and not (look.changes_pixels and enhancer.strength):
        return frame
    rgb = Planes.of(frame, clip.colour).to_rgb()
    if clip.colour.is_hdr:
        restored = look.apply(enhancer, hdr.to_sdr(rgb, clip.colour, bt709=not encoding.colour.is_hdr))
        rgb = hdr.from_sdr(restored, rgb, clip.colour) if encoding.colour.is_hdr else restored
    else:
        rgb = look.apply(enhancer, rgb)
    if encoding.size != clip.size:
        rgb = np.pad(rgb, [(0, rgb.shape[0] % 2), (0, rgb.shape[1] % 2), (0, 0)], "edge")
    # The new pixels go into the old frame, or a copy of it, which brings along its timing, fields and captions.
    if not fits:
        frame = frame.reformat(*encoding.size, encoding.pixel_format, interpolation="POINT")
        encoding.colour.tag(frame)
    frame.make_writable()
    Planes.of(frame, encoding.colour).fill(rgb)
    return frame
