"""Find where a data set keeps its degraded pictures and their references."""

import os
import re
import unicodedata
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

from unmurk.errors import UnmurkError, UsageError
from unmurk.media.formats import STILL_FORMATS

Split = Literal["train", "test"]

DEGRADED_WORDS = {
    "dark",
    "degraded",
    "fog",
    "foggy",
    "haze",
    "hazy",
    "input",
    "inputs",
    "low",
    "lowlight",
    "lq",
    "noisy",
}
REFERENCE_WORDS = {
    *("clean", "clear", "groundtruth", "gt", "high", "hq", "label", "labels", "normal"),
    *("ref", "reference", "references", "target", "targets", "truth"),
}
_SPLIT_WORDS: dict[Split, list[set[str]]] = {  # In order of preference.
    "train": [{"its", "ots", "our", "train", "training"}],
    "test": [{"eval", "sots", "test", "testing"}, {"val", "valid", "validation"}],
}
_ANY_SPLIT_WORD = {word for choices in _SPLIT_WORDS.values() for choice in choices for word in choice}


class NoPairsError(UnmurkError):
    """Nothing in a folder looks like degraded pictures beside their references."""


class Sides(NamedTuple):
    """The two sides of one subset. They are the same folder where only the file names tell them apart."""

    degraded: Path
    reference: Path


def folded(name: str) -> str:
    """Without letter case, and with accents composed, which macOS may store apart."""
    return unicodedata.normalize("NFC", name.casefold())


def words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", folded(name))


def _listed(folder: Path) -> list[os.DirEntry[str]]:
    """A folder's entries in natural order, less what file managers and archivers leave behind."""
    with os.scandir(folder) as entries:
        kept = [entry for entry in entries if not entry.name.startswith((".", "__MACOSX", "@eaDir"))]
    return sorted(kept, key=lambda entry: re.sub(r"\d+", lambda digits: digits[0].zfill(20), entry.name))


def _subfolders(folder: Path) -> list[Path]:
    found = [Path(entry) for entry in _listed(folder) if entry.is_dir()]
    above = {path.resolve() for path in (folder, *folder.parents)}
    return [path for path in found if path.resolve() not in above]  # A link may lead back up.


def _pictures_in(folder: Path) -> list[Path]:
    return [Path(entry) for entry in _listed(folder) if Path(entry).suffix.lower() in STILL_FORMATS]


def pictures_under(folder: Path) -> Iterator[Path]:
    """Every picture in a folder and its subfolders, in natural order."""
    yield from _pictures_in(folder)
    for subfolder in _subfolders(folder):
        yield from pictures_under(subfolder)


def side_of(name: str) -> Literal["degraded", "reference"] | None:
    """The side that a folder's or a file's name speaks of: `Low`, `hazy_images`, `01_indoor_GT`, `haze-free`."""
    said = words(name)
    if REFERENCE_WORDS.intersection(said) or "hazefree" in "".join(said):
        return "reference"
    return "degraded" if DEGRADED_WORDS.intersection(said) else None


def _other_words(folder: Path) -> set[str]:
    return set(words(folder.name)) - DEGRADED_WORDS - REFERENCE_WORDS


def _partners(degraded: list[Path], references: list[Path]) -> list[Sides]:
    """`test_input` goes with `test_gt`, and `low` with `high`, which leaves out `low_enhanced`."""
    possible = [Sides(*sides) for sides in product(degraded, references)]
    chosen = [sides for sides in possible if _other_words(sides.degraded) == _other_words(sides.reference)] or possible
    if len({folder for sides in chosen for folder in sides}) < 2 * len(chosen):
        raise UsageError(
            f"cannot choose among {', '.join(map(str, degraded + references))}",
            "name the folder of degraded pictures, and the other side with --references",
        )
    return chosen


def _by_split(sides: Sides) -> list[Sides]:
    """Some sets have `low/train` and `low/test` in place of `train/low` and `test/low`."""
    inner = [Sides(folder, sides.reference / folder.name) for folder in _subfolders(sides.degraded)]
    splits = [split for split in inner if _ANY_SPLIT_WORD.intersection(words(split.degraded.name))]
    return splits if splits and all(split.reference.is_dir() for split in splits) else [sides]


def _sides_under(folder: Path) -> Iterator[Sides]:
    subfolders = _subfolders(folder)
    degraded, references = ([sub for sub in subfolders if side_of(sub.name) == s] for s in ("degraded", "reference"))
    if degraded and references:
        for sides in _partners(degraded, references):
            yield from _by_split(sides)
    elif {side_of(path.stem) for path in _pictures_in(folder)} >= {"degraded", "reference"}:
        yield Sides(folder, folder)
    else:
        for subfolder in subfolders:
            yield from _sides_under(subfolder)


def find_sides(folder: Path, split: Split) -> list[Sides]:
    """The subsets under a folder. Where it holds several splits, only those of `split`."""
    found = {sides: set(words(str(sides.degraded.relative_to(folder)))) for sides in _sides_under(folder)}
    if not found:
        raise NoPairsError(
            f"found no pairs in {folder}",
            "expected folders side by side, such as low and high, or hazy and clear; for others, use --references",
        )
    for wanted in _SPLIT_WORDS[split]:
        if chosen := [sides for sides, said in found.items() if said & wanted]:
            return chosen
    return [sides for sides, said in found.items() if not said & _ANY_SPLIT_WORD] or list(found)
