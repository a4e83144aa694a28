"""Lay the outputs out: beside their inputs, or in a tree that mirrors them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from unmurk.batch.jobs import Outcome, Status
from unmurk.batch.listing import NOT_MEDIA, Listing, list_folder, walk
from unmurk.batch.names import Names, split_suffix
from unmurk.batch.selection import Selection
from unmurk.batch.storage import Location
from unmurk.files import FileOptions, output_suffix
from unmurk.files.names import RESULT_TAG, folded


class Member(NamedTuple):
    """One input, and the names of its outputs."""

    source: Location
    result: str
    comparison: str | None = None
    copies: bool = False

    @property
    def outputs(self) -> list[str]:
        return [self.result, self.comparison] if self.comparison else [self.result]


@dataclass
class Group:
    """Inputs whose outputs share a folder."""

    destination: Location
    members: list[Member] = field(default_factory=list)


class Layout:
    def __init__(self, options: FileOptions, compare: bool, selection: Selection, copy_others: bool) -> None:
        self._suffix_for = partial(output_suffix, options=options)
        self._compare, self._selection, self._copy_others = compare, selection, copy_others

    def as_one_file(self, named: Listing, target: Location) -> Iterator[Group | Outcome]:
        yield from named.left_out
        members = self._members(named.files, [target.name], Names(target.parent)) if named.files else []
        yield from self._grouped(named, target.parent, members)

    def beside(self, named: Listing) -> Iterator[Group | Outcome]:
        for listing in walk(named):
            yield from listing.left_out
            yield from (Outcome(file, Status.SKIPPED, NOT_MEDIA) for file in listing.others)
            if listing is named:
                by_folder = defaultdict(list)
                for file in named.files:
                    by_folder[file.parent.real_parts()].append(file)
                for files in by_folder.values():
                    yield from self._grouped(named, files[0].parent, self._beside_named(files))
            elif listing.files:
                yield from self._grouped(listing, listing.files[0].parent, self._beside(listing.files))

    def mirrored(self, listing: Listing, destination: Location, output: Hashable) -> Iterator[Group | Outcome]:
        """`listing`'s files go into `destination`, and its folders into folders there."""
        yield from listing.left_out
        names = Names(destination)
        folder_names = names.of_folders(listing.folders)
        members = self._members(listing.files, names.of_results(listing.files, self._suffix_for, ""), names)
        if self._copy_others:
            members += map(partial(Member, copies=True), listing.others, names.of_copies(listing.others))
        else:
            yield from (Outcome(file, Status.SKIPPED, NOT_MEDIA) for file in listing.others)
        yield from self._grouped(listing, destination, members, names)
        for folder, name in zip(listing.folders, folder_names, strict=True):
            yield from self.mirrored(list_folder(folder, listing.steps, output), destination / name, output)

    def _beside(self, files: Sequence[Location]) -> list[Member]:
        names = Names(files[0].parent)
        return self._members(files, names.of_results(files, self._suffix_for, RESULT_TAG), names)

    def _beside_named(self, files: Sequence[Location]) -> list[Member]:
        """Name results as a run on the whole folder would, lest a.heic's take the name of a.tif's from another day."""
        if not self._compare and all(file.name.endswith(self._suffix_for(file.name)) for file in files):
            return self._beside(files)
        folder = files[0].parent
        stems = {folded(split_suffix(file.name)[0]) for file in files}
        rivals = {file.name for file in list_folder(folder).files if folded(split_suffix(file.name)[0]) in stems}
        everyone = sorted(rivals | {file.name for file in files})
        whole = dict(zip(everyone, self._beside([folder / name for name in everyone]), strict=True))
        return [whole[file.name]._replace(source=file) for file in files]

    def _members(self, sources: Sequence[Location], results: Sequence[str], names: Names) -> list[Member]:
        comparisons = names.of_comparisons(results) if self._compare else [None] * len(results)
        return list(map(Member, sources, results, comparisons))

    def _grouped(
        self, listing: Listing, destination: Location, members: list[Member], names: Names | None = None
    ) -> Iterator[Group | Outcome]:
        """Apply the selection. It comes after naming, so that a file's result has one name whatever is selected."""
        group = Group(destination)
        for member in members:
            source = member.source
            if member.copies or not (reason := self._selection.reason_to_skip([*listing.steps, source.name])):
                group.members.append(member)
            elif names and self._copy_others:
                keeps_format = split_suffix(member.result)[1] == split_suffix(source.name)[1]
                name = member.result if keeps_format else names.of_copies([source])[0]
                group.members.append(Member(source, name, copies=True))
            else:
                yield Outcome(source, Status.SKIPPED, reason)
        if group.members:
            yield group
