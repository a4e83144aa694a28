"""Picture files as a series: see `unmurk.series`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from unmurk import Enhancer, series
from unmurk.files.names import folded
from unmurk.files.options import FileOptions, Restored
from unmurk.files.restore import restore_file
from unmurk.media.codec import ReadOptions
from unmurk.media.metadata import exif
from unmurk.media.stills import read_picture


class Shot(NamedTuple):
    taken: str  # As `exif.capture_time`.
    reading: series.Reading


def read_shot(source: Path, enhancer: Enhancer, options: FileOptions) -> Shot | None:
    """None for a file that is no single frame, such as an animation. Those are restored by themselves."""
    frame, *others = read_picture(source, ReadOptions(options.gamut, draft=True)).frames
    if others or not frame.restorable:
        return None
    return Shot(
        exif.capture_time(frame.metadata.exif), series.read(enhancer.prepare(frame.pixels, frame.info()), enhancer)
    )


def goals_of[Name](shots: Mapping[Name, Shot]) -> dict[Name, series.Goal]:
    """Each frame's goal. They are in order of capture time if all have one, and else of name: 2.jpg, then 10.jpg."""
    are_timed = all(shot.taken for shot in shots.values())

    def place(name: Name) -> tuple[object, ...]:
        parts = re.split(r"([0-9]+)", folded(str(name)))
        numbered = [int(part) if index % 2 else part for index, part in enumerate(parts)]
        return shots[name].taken if are_timed else "", numbered, str(name)

    names = sorted(shots, key=place)
    return dict(zip(names, series.smoothed([shots[name].reading for name in names]), strict=True))


def restore_series(
    sources: Sequence[Path], targets: Sequence[Path], enhancer: Enhancer, options: FileOptions | None = None
) -> Iterator[Restored]:
    """Restore picture files as one series, each into its target, as `--series` does a folder.

    Yields:
        What was done to each source, in the order given, as its target is written.

    Raises:
        UnmurkError: for the first file that cannot be restored.
    """
    options = options or FileOptions()
    shots = {source: shot for source in sources if (shot := read_shot(Path(source), enhancer, options))}
    goals = goals_of(shots)
    for source, target in zip(sources, targets, strict=True):
        yield restore_file(source, target, enhancer, options, goal=goals.get(source))
