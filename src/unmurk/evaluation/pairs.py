"""Match degraded pictures with their references, in data sets as they are downloaded."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from unmurk.errors import UnmurkError, UsageError
from unmurk.evaluation.layouts import (
    DEGRADED_WORDS,
    REFERENCE_WORDS,
    Sides,
    Split,
    find_sides,
    folded,
    pictures_under,
    side_of,
)
from unmurk.evaluation.metrics import SSIM_WINDOW
from unmurk.media import read_rgb, upright_size
from unmurk.terminal import printable

_SOTS_BORDER = 10  # The indoor references have this much more on every side.
_MOST_NAMED = 20
_SIDE_WORD = re.compile(rf"[-_ .]?(?<![a-z])({'|'.join(sorted(DEGRADED_WORDS | REFERENCE_WORDS))})(?![a-z])")


@dataclass(frozen=True, slots=True)
class Pair:
    """`scene` is the same for all pairs that share a reference; `subset` is such as "indoor/hazy", or empty."""

    degraded: Path
    reference: Path
    scene: str
    subset: str = ""


def find_pairs(folder: Path | str, references: Path | str | None = None, split: Split = "test") -> list[Pair]:
    """The pairs under a folder, checked from the files' headers alone.

    `folder` is a data set or any part of it; where it holds several splits, `split` says which to take. With
    `references`, it is the folder of degraded pictures. One error names the unmatched and the ill-sized.
    """
    folder = existing_folder(folder)
    subsets = [Sides(folder, existing_folder(references))] if references else find_sides(folder, split)
    pairs: list[Pair] = []
    problems: list[str] = []
    for sides in subsets:
        subset = sides.degraded.relative_to(folder).as_posix() if len(subsets) > 1 else ""
        pairs += _match(sides, subset, problems)
    refuse([*problems, *_size_problems(pairs)], folder)
    if not pairs:
        raise UnmurkError(f"found no pictures in {subsets[0].degraded}")
    return pairs


def read_pair(pair: Pair) -> tuple[np.ndarray, np.ndarray]:
    """The degraded picture and its reference: upright, H x W x 3, of one size, each uint8 or uint16."""
    degraded, reference = read_rgb(pair.degraded), read_rgb(pair.reference)
    if len(reference) == len(degraded) + 2 * _SOTS_BORDER:
        reference = reference[_SOTS_BORDER:-_SOTS_BORDER, _SOTS_BORDER:-_SOTS_BORDER]
    return degraded, reference


def existing_folder(folder: Path | str) -> Path:
    if not Path(folder).is_dir():
        raise UsageError(f"{folder} is not a folder")
    return Path(folder)


def refuse(problems: list[str], folder: Path, advice: str = "") -> None:
    """Raise one error that names the problems, if there are any."""
    if problems:
        raise UnmurkError(f"cannot use {folder}", listing(problems, advice))


def listing(lines: list[str], advice: str = "") -> str:
    """The first lines and then the advice, each indented on a line of its own."""
    more = [f"and {len(lines) - _MOST_NAMED} more"] if len(lines) > _MOST_NAMED else []
    return "".join(f"\n  {printable(line)}" for line in [*lines[:_MOST_NAMED], *more, advice] if line)


class NameIndex:
    """Finds files by name, whatever the letter case, the extension or the word for the side."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_bare_stem: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            self._by_stem[folded(path.stem)].append(path)
            self._by_bare_stem[_bare(path.stem)].append(path)

    def closest(self, path: Path) -> list[Path]:
        """The files named most like this one: `1400_3` finds `1400`, unless there is a `1400_3`."""
        found, stem = self._by_stem.get(folded(path.stem), []), _bare(path.stem)
        while stem and not found:
            found, stem = self._by_bare_stem.get(stem, []), stem.rpartition("_")[0]
        return found


def _bare(stem: str) -> str:
    return _SIDE_WORD.sub("", folded(stem)).strip("-_ .")


def _folders_above(path: Path, root: Path) -> list[str]:
    return [folded(str(folder)) for folder in path.relative_to(root).parents]


def _index_by_folder(paths: list[Path], root: Path) -> dict[str, NameIndex]:
    folders = defaultdict(list)
    for path in paths:
        folders[_folders_above(path, root)[0]].append(path)
    return {folder: NameIndex(inside) for folder, inside in folders.items()}


def _match(sides: Sides, subset: str, problems: list[str]) -> list[Pair]:
    degraded, references = list(pictures_under(sides.degraded)), list(pictures_under(sides.reference))
    if sides.degraded == sides.reference:
        degraded = [path for path in degraded if side_of(path.stem) == "degraded"]
        references = [path for path in references if side_of(path.stem) == "reference"]
    indexes = _index_by_folder(references, sides.reference)
    pairs = []
    for path in degraded:
        # The reference is in the subfolder of the same name, or else above it.
        above = [indexes[folder] for folder in _folders_above(path, sides.degraded) if folder in indexes]
        match next(filter(None, (index.closest(path) for index in above)), []):
            case [reference]:
                pairs.append(Pair(path, reference, str(reference.absolute()), subset))
            case []:
                problems.append(f"{path} has no reference")
            case several:
                problems.append(f"{path} has several references: {', '.join(map(str, several))}")
    used = {pair.reference for pair in pairs}
    if unused := [str(path) for path in references if path not in used]:
        logging.getLogger(__name__).warning("No degraded picture matches these references:%s", listing(unused))
    return pairs


def _size_problems(pairs: list[Pair]) -> Iterator[str]:
    size_of_reference = cache(upright_size)
    for pair in pairs:
        try:
            (width, height), reference = upright_size(pair.degraded), size_of_reference(pair.reference)
        except UnmurkError as error:
            yield str(error)
            continue
        if reference not in [(width + margin, height + margin) for margin in (0, 2 * _SOTS_BORDER)]:
            yield f"{pair.degraded} is {width}x{height}, but {pair.reference} is {reference[0]}x{reference[1]}"
        elif min(width, height) < SSIM_WINDOW:
            yield f"{pair.degraded} is {width}x{height}; a pair needs {SSIM_WINDOW} pixels a side"
