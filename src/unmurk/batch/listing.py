"""Find the inputs: among what the user named, and then one folder at a time."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from unmurk.batch.jobs import Outcome, Status, failure
from unmurk.batch.names import is_result
from unmurk.batch.storage import Kind, Location
from unmurk.errors import UnmurkError, UsageError
from unmurk.files import is_media

# Marks an output folder that lies inside an input folder, so that later runs can tell results from originals.
RESULTS_MARKER = ".unmurk-results"

_EARLIER_RESULT = "an earlier result"
_OUTPUT_FOLDER = "the output folder"
_NOT_MEDIA = "not a picture or a clip"
_NOT_REGULAR = "not a regular file"


@dataclass
class Listing:
    """The pictures and clips at one level, the folders to go into, and what was left out. The first two are sorted."""

    files: list[Location] = field(default_factory=list)
    folders: list[Location] = field(default_factory=list)
    left_out: list[Outcome] = field(default_factory=list)

    def skip(self, location: Location, reason: str) -> None:
        self.left_out.append(Outcome(location, Status.SKIPPED, reason))


def list_named(locations: Sequence[Location], output: Hashable = None) -> Listing:
    """The inputs among `places`, each once, however often it was named or contained in a named folder."""
    named = _sort_out(locations)
    folders = {folder.identity(): folder for folder in reversed(named.folders)}
    if output in folders:  # On a rerun, a wildcard catches it.
        named.skip(folders.pop(output), _OUTPUT_FOLDER)
    named.folders = sorted(
        (folder for folder in folders.values() if len(folder.lineage() & folders.keys()) == 1),
        key=lambda folder: folder.real_parts(),
    )
    real_parts = cache(lambda folder: folder.real_parts())
    is_walked = cache(lambda folder: bool(folder.lineage() & folders.keys()))
    files = {(*real_parts(file.parent), file.name): file for file in reversed(named.files)}
    # A wildcard catches the last run's results along with their inputs. Results named by themselves are meant.
    only_results = all(is_result(file.name) for file in named.files) and not folders
    named.files = []
    for file in map(files.__getitem__, sorted(files)):
        if is_walked(file.parent):
            continue
        if is_result(file.name) and not only_results:
            named.skip(file, _EARLIER_RESULT)
        else:
            named.files.append(file)
    return named


def _sort_out(locations: Sequence[Location]) -> Listing:
    named, missing = Listing(), 0
    for location in locations:
        try:
            kind = location.kind()
        except OSError as error:
            named.left_out.append(failure(location, error))
            continue
        if kind is Kind.FOLDER:
            named.folders.append(location)
        elif kind is Kind.MISSING:
            missing += 1
            named.left_out.append(Outcome(location, Status.FAILED, "no such file or folder"))
        elif kind is Kind.FILE and is_media(location.name):
            named.files.append(location)
        else:
            status = Status.FAILED if len(locations) == 1 else Status.SKIPPED
            named.left_out.append(Outcome(location, status, _NOT_MEDIA if kind is Kind.FILE else _NOT_REGULAR))
    if missing == len(locations):
        raise UsageError(str(locations[0]), "no such file or folder")
    return named


def list_folder(folder: Location, *, named: bool, output: Hashable = None) -> Listing:
    """What `folder` holds. `named` says that the user asked for this very folder; `output` is an identity to avoid."""
    listing = Listing()
    try:
        entries = sorted(folder.entries(), key=lambda entry: entry[0])
    except (OSError, UnmurkError) as error:
        return Listing(left_out=[failure(folder, error)])
    if not named and (RESULTS_MARKER, Kind.FILE) in entries:
        listing.skip(folder, "holds earlier results")
        return listing
    for name, kind in entries:
        location = folder / name
        if name.startswith("."):
            if kind is Kind.FOLDER or is_media(name):
                listing.skip(location, "hidden")
        elif not name:
            listing.skip(location, "a folder with an empty name")  # From a key with two slashes in a row.
        elif kind is Kind.FOLDER_LINK:
            listing.skip(location, "a link to a folder, which is followed only when named as an input")
        elif kind is Kind.FOLDER:
            if location.identity() == output:
                listing.skip(location, _OUTPUT_FOLDER)
            else:
                listing.folders.append(location)
        elif not is_media(name):
            listing.skip(location, _NOT_MEDIA)
        elif kind is not Kind.FILE:
            listing.skip(location, _NOT_REGULAR)
        elif is_result(name):
            listing.skip(location, _EARLIER_RESULT)
        else:
            listing.files.append(location)
    return listing


def walk(named: Listing, output: Hashable = None) -> Iterator[Listing]:
    """`named`, then the listing of every folder under it."""
    yield named
    waiting = [(folder, True) for folder in named.folders]
    while waiting:
        folder, is_named = waiting.pop()
        listing = list_folder(folder, named=is_named, output=output)
        yield listing
        waiting += [(folder, False) for folder in listing.folders]
