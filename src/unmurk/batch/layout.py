"""Lay the outputs out: beside their inputs, or in a tree that mirrors them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from unmurk.batch.jobs import Outcome
from unmurk.batch.listing import Listing, list_folder, walk
from unmurk.batch.names import RESULT_TAG, Names, folded, split_suffix
from unmurk.batch.storage import Location
from unmurk.files import FileOptions, output_suffix


@dataclass
class Group:
    """Inputs whose outputs share a folder, and the names of those outputs."""

    destination: Location
    sources: Sequence[Location]
    results: Sequence[str]
    comparisons: Sequence[str] | None


class Layout:
    def __init__(self, options: FileOptions, compare: bool) -> None:
        self._suffix_for = partial(output_suffix, options=options)
        self._compare = compare

    def as_one_file(self, named: Listing, target: Location) -> Iterator[Group | Outcome]:
        yield from named.left_out
        if named.files:
            yield self._group(target.parent, named.files, [target.name], Names())

    def beside(self, named: Listing) -> Iterator[Group | Outcome]:
        for listing in walk(named):
            yield from listing.left_out
            if listing is named:
                by_folder = defaultdict(list)
                for file in named.files:
                    by_folder[file.parent.real_parts()].append(file)
                yield from map(self._beside_named, by_folder.values())
            elif listing.files:
                yield self._beside(listing.files)

    def mirrored(
        self, listing: Listing, destination: Location, output: Hashable, *, named: bool
    ) -> Iterator[Group | Outcome]:
        """`listing`'s files go into `destination`, and its folders into folders there."""
        yield from listing.left_out
        names = Names()
        folder_names = names.of_folders(listing.folders)
        if listing.files:
            yield self._group(destination, listing.files, names.of_results(listing.files, self._suffix_for, ""), names)
        for folder, name in zip(listing.folders, folder_names, strict=True):
            inner = list_folder(folder, named=named, output=output)
            yield from self.mirrored(inner, destination / name, output, named=False)

    def _beside(self, files: Sequence[Location]) -> Group:
        names = Names()
        return self._group(files[0].parent, files, names.of_results(files, self._suffix_for, RESULT_TAG), names)

    def _beside_named(self, files: Sequence[Location]) -> Group:
        """Name results as a run on the whole folder would, lest a.heic's take the place of a.tif's from another day."""
        if not self._compare and all(file.name.endswith(self._suffix_for(file.name)) for file in files):
            return self._beside(files)
        folder = files[0].parent
        stems = {folded(split_suffix(file.name)[0]) for file in files}
        siblings = [file.name for file in list_folder(folder, named=True).files]
        rivals = {name for name in siblings if folded(split_suffix(name)[0]) in stems}
        everyone = sorted(rivals | {file.name for file in files})
        whole = self._beside([folder / name for name in everyone])
        index_of = {name: index for index, name in enumerate(everyone)}
        wanted = [index_of[file.name] for file in files]
        comparisons = whole.comparisons and [whole.comparisons[index] for index in wanted]
        return Group(folder, files, [whole.results[index] for index in wanted], comparisons)

    def _group(self, destination: Location, sources: Sequence[Location], results: Sequence[str], names: Names) -> Group:
        return Group(destination, sources, results, names.of_comparisons(results) if self._compare else None)
