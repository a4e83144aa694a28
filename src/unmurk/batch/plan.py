"""Decide what is written where. Local and cluster runs share these rules."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, repeat

import numpy as np

from unmurk.batch.jobs import OUTPUT_EXISTS, Job, Outcome, Status, Step, failure
from unmurk.batch.layout import Group, Layout
from unmurk.batch.listing import RESULTS_MARKER, Listing, list_folder, list_named, walk
from unmurk.batch.storage import Kind, Location, locate
from unmurk.errors import UnmurkError, UsageError
from unmurk.files import FileOptions, check_target, is_clip


def names_a_file(output: str) -> bool:
    """Whether -o means one file: it ends in what could be a format's suffix, and is not a folder already."""
    has_suffix = re.search(r"[^/\\.]\.([a-z][a-z0-9]{1,3}|3gp|3fr)$", output, re.IGNORECASE)
    return bool(has_suffix) and locate(output).kind() is not Kind.FOLDER


class Planner:
    """Turns inputs and an output into steps, one folder at a time. Wrong usage is raised before any step."""

    def __init__(
        self,
        inputs: Sequence[str],
        output: str | None,
        options: FileOptions,
        *,
        overwrite: bool = False,
        compare: bool = False,
    ) -> None:
        self._inputs = [locate(address) for address in inputs]
        self._output = None if output is None else locate(output)
        self._output_identity = self._output and self._output.identity()
        self._named = list_named(self._inputs, self._output_identity)
        self._to_one_file = output is not None and names_a_file(output)
        if self._output:
            self._check_output(self._output, options)
        self._layout = Layout(options, compare)
        self._overwrite = overwrite
        self._fingerprints = self._fingerprint_inputs() if overwrite else None
        self._destinations: set[tuple[str, ...]] = set()

    @property
    def is_one_picture(self) -> bool:
        return len(self._inputs) == 1 and not self._named.folders and not is_clip(self._inputs[0].name)

    def steps(self) -> Iterator[Step]:
        """One step for every input. Output folders are made on the way."""
        for part in self._lay_out():
            if isinstance(part, Group):
                yield from self._plan_group(part)
            else:
                yield part

    def count(self) -> int:
        """How many steps there will be, from a listing of its own."""
        return sum(len(listing.files) + len(listing.left_out) for listing in walk(self._named, self._output_identity))

    def _check_output(self, output: Location, options: FileOptions) -> None:
        if [location.identity() for location in self._inputs] == [self._output_identity]:
            raise UsageError(f"{output} is the input, which is never overwritten", "name another output, or none")
        if not self._to_one_file:
            if output.kind() not in (Kind.FOLDER, Kind.MISSING):
                raise UsageError(f"{output} is not a folder")
        elif len(self._inputs) > 1 or self._named.folders:
            raise UsageError(f"{output} names one file, but the input is not one", f"for a folder, write {output}/")
        elif self._named.files:
            check_target(self._named.files[0].name, output.name, options)

    def _fingerprint_inputs(self) -> np.ndarray:
        """The hashed identity of every input, sorted: a link anywhere among them may lead to any output."""
        also_output = [location for location in self._inputs if location.identity() == self._output_identity]
        named = Listing(files=self._inputs, folders=self._named.folders + also_output)
        files = (file for listing in walk(named) for file in listing.files)
        return np.sort(np.fromiter((hash(file.identity()) for file in files), np.int64))

    def _is_input(self, location: Location, source: Location) -> bool:
        if self._fingerprints is None:  # Nothing will be replaced, so this only chooses the message.
            return location.identity() == source.identity()
        fingerprint = hash(location.identity())
        index = np.searchsorted(self._fingerprints, fingerprint)
        return fingerprint in self._fingerprints[index : index + 1]

    def _lay_out(self) -> Iterator[Group | Outcome]:
        named, output = self._named, self._output
        if output is None:
            return self._layout.beside(named)
        if self._to_one_file:
            return self._layout.as_one_file(named, output)
        self._mark_if_nested(output)
        avoided = output.identity()
        if len(self._inputs) == len(named.folders) == 1:
            contents = list_folder(named.folders[0], named=True, output=avoided)
            return self._layout.mirrored(contents, output, avoided, named=False)
        return self._layout.mirrored(named, output, avoided, named=True)

    def _mark_if_nested(self, output: Location) -> None:
        """Mark an output folder inside an input folder, unless it holds pictures already: they may be originals."""
        if not output.lineage() & {folder.identity() for folder in self._named.folders}:
            return
        if not output.existing([RESULTS_MARKER]) and not any(held.files for held in walk(Listing(folders=[output]))):
            output.make_folder()
            with (output / RESULTS_MARKER).writing() as marker:
                marker.write_text("This folder holds results, which unmurk does not take for inputs.\n")

    def _plan_group(self, group: Group) -> Iterator[Step]:
        try:
            self._claim(group.destination)
            existing = group.destination.existing([*chain(group.results, group.comparisons or ())])
        except (OSError, UnmurkError) as error:
            reason = f"cannot write into {group.destination}: {failure(group.destination, error).reason}"
            yield from (Outcome(source, Status.FAILED, reason) for source in group.sources)
            return
        comparisons = group.comparisons or repeat(None)
        for source, result, comparison in zip(group.sources, group.results, comparisons, strict=False):
            job = Job(source, group.destination / result, group.destination / comparison if comparison else None)
            yield self._settle(job, result in existing, comparison in existing)

    def _claim(self, destination: Location) -> None:
        real = destination.real_parts()
        if real in self._destinations:
            raise UnmurkError("it is a link to another output folder")
        self._destinations.add(real)
        destination.make_folder()

    def _settle(self, job: Job, target_exists: bool, comparison_exists: bool) -> Step:
        for location, exists in ((job.target, target_exists), (job.comparison, comparison_exists)):
            if location and exists and self._is_input(location, job.source):
                reason = f"its output {location} is among the inputs, which are never overwritten"
                return Outcome(job.source, Status.FAILED, reason)
        if self._overwrite:
            return job
        if target_exists and (comparison_exists or not job.comparison):
            return Outcome(job.source, Status.SKIPPED, OUTPUT_EXISTS, job.target)
        if comparison_exists:
            return Job(job.source, job.target, notes=(f"{job.comparison} exists and was kept",))
        return Job(job.source, job.target, job.comparison, keep_target=target_exists)
