"""The pictures that methods are compared on, with references or without."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unmurk.errors import UnmurkError
from unmurk.evaluation.layouts import NoPairsError, Split, pictures_under
from unmurk.evaluation.metrics import SSIM_WINDOW
from unmurk.evaluation.pairs import Pair, existing_folder, find_pairs, read_pair, refuse
from unmurk.media import read_rgb, upright_size


class Sample(NamedTuple):
    """`name` is the degraded picture's path within its set."""

    name: str
    degraded: Path
    pair: Pair | None = None

    @property
    def scene(self) -> str:
        return self.pair.scene if self.pair else self.name

    @property
    def subset(self) -> str:
        return self.pair.subset if self.pair else ""

    def read(self) -> tuple[np.ndarray, np.ndarray | None]:
        return read_pair(self.pair) if self.pair else (read_rgb(self.degraded), None)


class PictureSet(NamedTuple):
    name: str
    samples: list[Sample]

    @property
    def has_references(self) -> bool:
        return self.samples[0].pair is not None


def find_set(
    folder: Path | str,
    references: Path | str | None = None,
    split: Split = "test",
    *,
    name: str = "",
    paired: bool = True,
    without: Iterable[Path] = (),
) -> PictureSet:
    """The pairs under a folder, as `find_pairs` gives them. Where there are none, every picture under it.

    Args:
        name: what reports call the set; its folder, by default.
        paired: False to look for no references.
        without: folders of results, which may lie among pictures that have no references.
    """
    folder = existing_folder(folder)
    try:
        pairs = {pair.degraded: pair for pair in find_pairs(folder, references, split)} if paired else {}
    except NoPairsError:
        pairs = {}
    paths = list(pairs) or _lone_pictures(folder, without)
    samples = [Sample(path.relative_to(folder).as_posix(), path, pairs.get(path)) for path in paths]
    return PictureSet(name or str(folder), samples)


def _lone_pictures(folder: Path, without: Iterable[Path]) -> list[Path]:
    inside = {each.resolve() for each in without} - {folder.resolve(), *folder.resolve().parents}
    paths = [path for path in pictures_under(folder) if not any(map(path.parent.resolve().is_relative_to, inside))]
    if not paths:
        raise UnmurkError(f"found no pictures in {folder}")
    refuse(list(filter(None, map(_problem, paths))), folder)
    return paths


def _problem(path: Path) -> str | None:
    try:
        size = upright_size(path)
    except UnmurkError as error:
        return str(error)
    return f"{path} is {size[0]}x{size[1]}; it needs {SSIM_WINDOW} pixels a side" if min(size) < SSIM_WINDOW else None
