"""What results are called, and how inputs that would share a name each get their own."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, count
from sys import intern
from typing import NamedTuple

from unmurk.batch.storage import Location
from unmurk.files.names import COMPARISON_TAG, RESULT_TAG, XMP, folded, is_media

split_suffix = os.path.splitext


def is_result(name: str) -> bool:
    """Whether this is the name of a result written beside its input, of its sidecar, or of a comparison."""
    stem, suffix = split_suffix(name)
    if suffix.lower() == XMP and is_media(stem):
        return is_result(stem)
    return stem.endswith((RESULT_TAG, COMPARISON_TAG))


class _Wish(NamedTuple):
    stem: str
    ending: str = ""
    old_suffix: str = ""  # Joins the stem if the name is taken.

    @property
    def converts(self) -> bool:
        return not self.ending.endswith(self.old_suffix)


class Names:
    """Hands out the names of one output folder, each once.

    They depend only on the inputs, which come sorted, and never on what the folder holds, so a rerun gives the same.
    """

    def __init__(self, folder: Location) -> None:
        self.folder = folder
        self._taken: set[str] = set()

    def of_folders(self, folders: Sequence[Location]) -> list[str]:
        return self._grant(_told_apart(folders, [_Wish(folder.name) for folder in folders]))

    def of_results(self, files: Sequence[Location], suffix_for: Callable[[str], str], tag: str) -> list[str]:
        def wish(name: str) -> _Wish:
            stem, suffix = split_suffix(name)
            return _Wish(stem, intern(tag + suffix_for(name)), intern(suffix))

        return self._grant(_told_apart(files, [wish(file.name) for file in files]))

    def of_copies(self, files: Sequence[Location]) -> list[str]:
        return self.of_results(files, lambda name: split_suffix(name)[1], "")

    def of_sidecar(self, stem: str, suffix: str) -> str:
        return self._grant([_Wish(stem, suffix)])[0]

    def of_comparisons(self, results: Sequence[str]) -> list[str]:
        ending = f"{COMPARISON_TAG}.jpg"
        parts = map(split_suffix, results)
        return self._grant([_Wish(stem.removesuffix(RESULT_TAG), ending, suffix) for stem, suffix in parts])

    def _grant(self, wishes: Sequence[_Wish]) -> list[str]:
        # First choices go out before any second choice, and to a.tif before a.heic, which only becomes a TIFF.
        names = [""] * len(wishes)
        for converts in (False, True):
            for index, wish in enumerate(wishes):
                if wish.converts == converts and (name := self._claim(wish.stem + wish.ending)):
                    names[index] = name
        return [name or self._second_choice(wish) for name, wish in zip(names, wishes, strict=True)]

    def _second_choice(self, wish: _Wish) -> str:
        marks = chain([wish.old_suffix[1:]] if wish.converts else [], map(str, count(2)))
        return next(filter(None, (self._claim(f"{wish.stem}_{mark}{wish.ending}") for mark in marks)))

    def _claim(self, wanted: str) -> str | None:
        """The name that was granted, or None if it is taken."""
        name = self.folder.legal_name(wanted)
        if (key := folded(name)) in self._taken:
            return None
        self._taken.add(key)
        return name


def _told_apart(locations: Sequence[Location], wishes: list[_Wish]) -> list[_Wish]:
    """Where inputs from different folders wish for one name, put their folders in front: may_a.jpg, june_a.jpg."""
    if all(location.parent == locations[0].parent for location in locations):
        return wishes
    rivals = defaultdict(list)
    for index, wish in enumerate(wishes):
        rivals[folded(wish.stem + wish.ending)].append(index)
    for indices in rivals.values():
        if len(indices) > 1:
            folders = [locations[index].parent.real_parts()[1:] for index in indices]
            shared = len(os.path.commonprefix(folders))  # noqa: RUF071
            for index, folder in zip(indices, folders, strict=True):
                wishes[index] = wishes[index]._replace(stem="_".join([*folder[shared:], wishes[index].stem]))
    return wishes
