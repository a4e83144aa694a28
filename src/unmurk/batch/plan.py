"""Decide what is written where, and skip what the records show to be done. Local and cluster runs share this."""

import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from unmurk.batch.contact_sheet import ContactSheet
from unmurk.batch.jobs import UP_TO_DATE, Action, Job, Outcome, Status, failure
from unmurk.batch.layout import Group, Layout, Member
from unmurk.batch.listing import RESULTS_MARKER, Listing, list_folder, list_named, walk
from unmurk.batch.names import is_result
from unmurk.batch.off_limits import LIBRARY, is_library
from unmurk.batch.records import Provenance, options_digest, origin_digest, read_records, stamp_digest
from unmurk.batch.selection import Selection
from unmurk.batch.storage import Kind, LocalPath, Location, locate
from unmurk.batch.storage.location import digest
from unmurk.errors import UnmurkError, UsageError
from unmurk.files import FileOptions, check_target, is_clip
from unmurk.settings import Settings

if TYPE_CHECKING:
    from unmurk.series import Goal

# Format 1 had no such first line. Its results have no records, so nothing tells them from files put there since.
_MARKER_FORMAT = b"format 2\n"
_MARKER_TEXT = _MARKER_FORMAT + b"This folder holds results, which unmurk does not take for inputs.\n"
_RECORDS_AT_ONCE = 1000


def names_a_file(output: str) -> bool:
    """Whether -o means one file: it ends in what could be a format's suffix, and is not a folder already."""
    has_suffix = re.search(r"[^/\\.]\.([a-z][a-z0-9]{1,3}|3gp|3fr)$", output, re.IGNORECASE)
    return bool(has_suffix) and locate(output).kind() is not Kind.FOLDER


class Planner:
    """Turns inputs and an output into jobs, one folder at a time, without opening a picture.

    Args:
        inputs: paths or URLs of files and folders.
        output: a folder, or a file for one input. With None, each result goes beside its input.
        overwrite: write outputs that are up to date, and replace other files in the way. Never an input.
        compare: also write a side-by-side picture of each input and its result.
        selection: which pictures and clips to restore.
        copy_others: copy into `output` the files that are not restored.

    Raises:
        UsageError: before anything is written.
    """

    def __init__(
        self,
        inputs: Sequence[str],
        output: str | None,
        settings: Settings,
        options: FileOptions,
        *,
        overwrite: bool = False,
        compare: bool = False,
        selection: Selection | None = None,
        copy_others: bool = False,
    ) -> None:
        self._inputs = [locate(address) for address in inputs]
        self._output = None if output is None else locate(output)
        self._output_identity = self._output and self._output.identity()
        self._named = list_named(self._inputs, self._output_identity)
        self._named_identities = {location.identity() for location in self._inputs}
        # Pictures that the controls name are inputs too.
        self._aids = [LocalPath(path) for path in (settings.mask, settings.like) if isinstance(path, str)]
        self._to_one_file = output is not None and names_a_file(output)
        if self._output:
            self._check_output(self._output, options)
        if copy_others and (output is None or self._to_one_file):
            raise UsageError("--copy-others needs a folder to copy into", "name one with -o")
        if copy_others and options.strip_metadata:
            raise UsageError("copies would keep their metadata", "leave out --copy-others or --strip-metadata")
        self._selection = selection or Selection()
        self._layout = Layout(options, compare, self._selection, copy_others)
        self.goals: Mapping[Location, Goal] = {}  # For the frames of series.
        self._options = options_digest(settings, options)
        self._overwrite = overwrite
        self._destinations: set[tuple[str, ...]] = set()

    @property
    def is_one_picture(self) -> bool:
        return len(self._inputs) == 1 and not self._named.folders and not is_clip(self._inputs[0].name)

    def __iter__(self) -> Iterator[Job | Outcome]:
        """For every input, its job, or its outcome if that is settled already. Output folders are made on the way."""
        for part in self._lay_out():
            if isinstance(part, Group):
                yield from self._plan_group(part)
            else:
                yield part

    def count(self) -> int:
        """How many inputs there are, from a listing of its own."""
        listings = walk(self._named, self._output_identity)
        return sum(len(listing.files) + len(listing.others) + len(listing.left_out) for listing in listings)

    def pictures(self) -> Iterator[Location]:
        """The pictures that the run restores, from a listing of its own."""
        for listing in walk(self._named, self._output_identity):
            for file in listing.files:
                if not is_clip(file.name) and not self._selection.reason_to_skip([*listing.steps, file.name]):
                    yield file

    def contact_sheets(self) -> list[ContactSheet]:
        """One for the output folder, or else for each input folder. There are none if only files were named."""
        folders = [self._output] if self._output and self._named.folders else self._named.folders
        return [ContactSheet(folder, overwrite=self._overwrite) for folder in folders]

    def _check_output(self, output: Location, options: FileOptions) -> None:
        if self._named_identities == {self._output_identity}:
            raise UsageError(f"{output} is the input, which is never overwritten", "name another output, or none")
        if not self._to_one_file:
            if output.kind() not in (Kind.FOLDER, Kind.MISSING):
                raise UsageError(f"{output} is not a folder")
        elif len(self._inputs) > 1 or self._named.folders:
            raise UsageError(f"{output} names one file, but the input is not one", f"for a folder, write {output}/")
        elif self._named.files:
            check_target(self._named.files[0].name, output.name, options)

    def _lay_out(self) -> Iterator[Group | Outcome]:
        named, output = self._named, self._output
        if output is None:
            return self._layout.beside(named)
        if self._to_one_file:
            return self._layout.as_one_file(named, output)
        self._mark_if_nested(output)
        self._output_identity = output.identity()  # Marking may have made the folder.
        if len(self._inputs) == len(named.folders) == 1:
            named = list_folder(named.folders[0], (), self._output_identity)
        return self._layout.mirrored(named, output, self._output_identity)

    def _mark_if_nested(self, output: Location) -> None:
        """Mark an output folder inside an input folder, unless it holds pictures already: they may be originals."""
        if not output.lineage() & {folder.identity() for folder in self._named.folders}:
            return
        marker = output / RESULTS_MARKER
        if not marker.stamp() and not any(held.files for held in walk(Listing(folders=[output]))):
            _refuse_library(output.real_parts())
            marker.write_bytes(_MARKER_TEXT)

    def _plan_group(self, group: Group) -> Iterator[Job | Outcome]:
        destination, planned = group.destination, 0
        try:
            self._claim(destination)
            stamps = destination.stamps([name for member in group.members for name in member.outputs])
            sources = _look_up_sources(group.members, stamps)
            may_hold_originals = self._may_hold_originals(destination)
            for start in range(0, len(group.members), _RECORDS_AT_ONCE):
                members = group.members[start : start + _RECORDS_AT_ONCE]
                taken = [name for member in members for name in member.outputs if name in stamps]
                records = {} if self._overwrite else read_records(destination, taken)
                for member in members:
                    origin, source_stamp = sources[member.source]
                    job = self._job(member, destination, origin, may_hold_originals)
                    yield self._settle(job, source_stamp, stamps, records)
                    planned += 1
        except (OSError, UnmurkError) as error:
            reason = f"cannot write into {destination}: {failure(destination, error).reason}"
            yield from (Outcome(member.source, Status.FAILED, reason) for member in group.members[planned:])

    def _claim(self, destination: Location) -> None:
        real = destination.real_parts()
        if real in self._destinations:
            raise UnmurkError("it is a link to another output folder")
        _refuse_library(real)
        self._destinations.add(real)
        destination.make_folder()

    def _job(self, member: Member, destination: Location, origin: str, may_hold_originals: bool) -> Job:
        goal = self.goals.get(member.source)
        options = digest(self._options, repr(goal)) if goal else self._options
        return Job(
            member.source,
            destination / member.result,
            destination / member.comparison if member.comparison else None,
            origin,
            options if member.action is Action.RESTORE else digest(member.action),
            overwrite=self._overwrite,
            among_inputs=may_hold_originals and not is_result(member.result),
            action=member.action,
            goal=goal,
        )

    def _settle(
        self, job: Job, source_stamp: str | None, stamps: dict[str, str], records: dict[str, list[Provenance]]
    ) -> Job | Outcome:
        """Skip the job if no stamp has changed since it was done. Where one has, its worker compares the content."""

        def is_done(name: str) -> bool:
            wanted = job.options, stamp_digest(job.origin, source_stamp, stamps.get(name))
            return [(version.options, version.stamp) for version in records.get(name, ())] == [wanted]

        if job.action is Action.BLANK_SIDECAR and job.target.name not in stamps:
            return Outcome(job.source, Status.SKIPPED, "a sidecar, which --strip-metadata leaves out")
        if all(is_done(output.name) for output in job.outputs):
            return Outcome(job.source, Status.SKIPPED, UP_TO_DATE, job.target, job.comparison)
        for output in job.outputs:
            if output.name in stamps:
                identity = output.identity()
                if job.action is Action.CARRY_SIDECAR and identity == job.source.identity():  # a.cr2 -o a.jpg
                    return Outcome(job.source, Status.SKIPPED, "it is the result's sidecar too")
                if self._is_input(identity):
                    reason = f"its output {output} is among the inputs, which are never overwritten"
                    return Outcome(job.source, Status.FAILED, reason)
                if identity in self._named_identities:  # Named, but left out as an earlier result. It may not be one.
                    job = replace(job, among_inputs=True)
        return job

    def _may_hold_originals(self, destination: Location) -> bool:
        """Whether this output folder is in an input folder, where a file that unmurk did not write is an input."""
        if not self._output or not destination.lineage() & self._named_identities:
            return False
        marker = self._output.read_small_files([RESULTS_MARKER]).get(RESULTS_MARKER, _MARKER_FORMAT)
        return marker.startswith(_MARKER_FORMAT) or self._output_identity in self._named_identities

    def _is_input(self, identity: Hashable) -> bool:
        index = bisect_left(self._input_hashes, hash(identity))
        return hash(identity) in self._input_hashes[index : index + 1]

    @cached_property
    def _input_hashes(self) -> Sequence[int]:
        """The hashed identity of every input, sorted: a link anywhere among them may lead to any output."""
        listings = walk(self._named, self._output_identity)
        files = chain(self._aids, (file for listing in listings for file in listing.files + listing.others))
        return array("q", sorted(hash(file.identity()) for file in files))


def _look_up_sources(members: Sequence[Member], stamps: dict[str, str]) -> dict[Location, tuple[str, str | None]]:
    """Each source's origin, and its stamp if it has a result already."""
    by_folder = defaultdict(list)
    for member in members:
        by_folder[member.source.parent].append(member)
    found = {}
    for folder, inside in by_folder.items():
        real = folder.real_parts()
        own = folder.stamps([member.source.name for member in inside if member.result in stamps])
        for member in inside:
            found[member.source] = origin_digest(real, member.source.name), own.get(member.source.name)
    return found


def _refuse_library(real_parts: Sequence[str]) -> None:
    if library := next(filter(is_library, real_parts), None):
        raise UnmurkError(f"{library} is {LIBRARY}, which new files would upset", "name a folder outside it with -o")
