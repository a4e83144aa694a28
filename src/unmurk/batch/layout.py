"""Lay the outputs out: beside their inputs, or in a tree that mirrors them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from unmurk.batch.jobs import Action, Outcome, Status
from unmurk.batch.listing import NOT_MEDIA, Listing, list_folder, walk
from unmurk.batch.names import Names, split_suffix
from unmurk.batch.selection import Selection
from unmurk.batch.storage import Location
from unmurk.files import FileOptions, output_suffix
from unmurk.files.names import RESULT_TAG, XMP, folded


class Member(NamedTuple):
    """One input, and the names of its outputs."""

    source: Location
    result: str
    comparison: str | None = None
    action: Action = Action.RESTORE

    @property
    def outputs(self) -> list[str]:
        return [self.result, self.comparison] if self.comparison else [self.result]


@dataclass
class Group:
    """Inputs whose outputs share a folder."""

    destination: Location
    members: list[Member]


class Layout:
    def __init__(self, options: FileOptions, compare: bool, selection: Selection, copy_others: bool) -> None:
        self._suffix_for = partial(output_suffix, options=options)
        self._compare, self._selection, self._copy_others = compare, selection, copy_others
        self._for_sidecars = Action.BLANK_SIDECAR if options.strip_metadata else Action.CARRY_SIDECAR

    def as_one_file(self, named: Listing, target: Location) -> Iterator[Group | Outcome]:
        yield from named.left_out
        if named.files:
            names = Names(target.parent)
            yield from self._grouped(named, names, self._members(named.files, [target.name], names))

    def beside(self, named: Listing) -> Iterator[Group | Outcome]:
        for listing in walk(named):
            yield from listing.left_out
            for part in _by_folder(named) if listing is named else [listing]:
                if part.files or part.others:
                    names = Names((part.files or part.others)[0].parent)
                    name = self._beside_named if listing is named else self._beside
                    yield from self._grouped(part, names, name(part.files, names))

    def mirrored(self, listing: Listing, destination: Location, output: Hashable) -> Iterator[Group | Outcome]:
        """`listing`'s files go into `destination`, and its folders into folders there."""
        yield from listing.left_out
        names = Names(destination)
        folder_names = names.of_folders(listing.folders)
        results = names.of_results(listing.files, self._suffix_for, "")
        yield from self._grouped(listing, names, self._members(listing.files, results, names))
        for folder, name in zip(listing.folders, folder_names, strict=True):
            yield from self.mirrored(list_folder(folder, listing.steps, output), destination / name, output)

    def _beside(self, files: Sequence[Location], names: Names) -> list[Member]:
        return self._members(files, names.of_results(files, self._suffix_for, RESULT_TAG), names)

    def _beside_named(self, files: Sequence[Location], names: Names) -> list[Member]:
        """Name results as a run on the whole folder would, lest a.heic's take the name of a.tif's from another day."""
        if not files or (not self._compare and all(file.name.endswith(self._suffix_for(file.name)) for file in files)):
            return self._beside(files, names)
        stems = {folded(split_suffix(file.name)[0]) for file in files}
        siblings = [file.name for file in list_folder(names.folder).files]
        rivals = {name for name in siblings if folded(split_suffix(name)[0]) in stems}
        everyone = sorted(rivals | {file.name for file in files})
        whole = dict(zip(everyone, self._beside([names.folder / name for name in everyone], names), strict=True))
        return [whole[file.name]._replace(source=file) for file in files]

    def _members(self, sources: Sequence[Location], results: Sequence[str], names: Names) -> list[Member]:
        comparisons = names.of_comparisons(results) if self._compare else [None] * len(results)
        return list(map(Member, sources, results, comparisons, strict=True))

    def _grouped(self, listing: Listing, names: Names, photos: list[Member]) -> Iterator[Group | Outcome]:
        """The selected photos and their sidecars, with the other files skipped or copied.

        Selecting comes after naming, so that a photo's result has one name whatever else is selected.
        """
        members, others = [], dict.fromkeys(listing.others, NOT_MEDIA)
        for photo in photos:
            if not (reason := self._selection.reason_to_skip([*listing.steps, photo.source.name])):
                members.append(photo)
            elif self._copy_others and split_suffix(photo.result)[1] == split_suffix(photo.source.name)[1]:
                members.append(Member(photo.source, photo.result, action=Action.COPY))
            else:
                others[photo.source] = reason
        for sidecar in self._sidecars(listing.others, members, names):
            del others[sidecar.source]
            members.append(sidecar)
        if self._copy_others:
            members += map(partial(Member, action=Action.COPY), others, names.of_copies(list(others)), strict=True)
        else:
            yield from (Outcome(file, Status.SKIPPED, reason) for file, reason in others.items())
        if members:
            yield Group(names.folder, members)

    def _sidecars(self, others: Sequence[Location], photos: Sequence[Member], names: Names) -> list[Member]:
        """Each is named after its photo's result, as it is after the photo."""
        waiting = {(file.parent, folded(file.name)): file for file in others if folded(file.name).endswith(XMP)}
        found = []
        for source, result, _, action in photos if waiting else ():
            for old, new in ((source.name, result), (split_suffix(source.name)[0], split_suffix(result)[0])):
                if action is Action.RESTORE and (sidecar := waiting.pop((source.parent, folded(old + XMP)), None)):
                    found.append(Member(sidecar, names.of_sidecar(new, XMP), action=self._for_sidecars))
        return found


def _by_folder(named: Listing) -> Iterable[Listing]:
    parts: dict[tuple[str, ...], Listing] = defaultdict(Listing)
    for file in named.files:
        parts[file.parent.real_parts()].files.append(file)
    for file in named.others:
        parts[file.parent.real_parts()].others.append(file)
    return parts.values()
