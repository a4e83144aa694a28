"""Find the inputs: among what the user named, and then one folder at a time."""

from collections.abc import Container, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from unmurk.batch.jobs import Outcome, Status, failure
from unmurk.batch.names import is_result
from unmurk.batch.off_limits import off_limits
from unmurk.batch.sidecars import find_sidecars
from unmurk.batch.storage import Kind, LocalPath, Location
from unmurk.batch.storage.location import OWN_PREFIX
from unmurk.errors import UnmurkError, UsageError
from unmurk.files import is_media

# Marks an output folder that lies inside an input folder, so that later runs stay out of it.
RESULTS_MARKER = f"{OWN_PREFIX}-results"
NOT_MEDIA = "not a picture or a clip"

_EARLIER_RESULT = "an earlier result"
_OUTPUT_FOLDER = "the output folder"
_NOT_REGULAR = "not a regular file"


@dataclass
class Listing:
    """What there is at one level. Files and folders are sorted."""

    files: list[Location] = field(default_factory=list)  # Pictures and clips.
    others: list[Location] = field(default_factory=list)  # Regular files of other kinds.
    folders: list[Location] = field(default_factory=list)  # Those to go into.
    left_out: list[Outcome] = field(default_factory=list)
    steps: tuple[str, ...] = ()  # The names from the named folder down to this one. What the user named has none.

    def skip(self, location: Location, reason: str) -> None:
        self.left_out.append(Outcome(location, Status.SKIPPED, reason))


def list_named(locations: Sequence[Location], output: Hashable = None) -> Listing:
    """The inputs among `locations`, each once, however often it is named or reached from a named folder.

    Raises:
        UsageError: if none of them exists.
    """
    named = _sort_out(locations)
    folders = {folder.identity(): folder for folder in reversed(named.folders)}
    if output in folders:  # On a rerun, a wildcard catches it.
        named.skip(folders.pop(output), _OUTPUT_FOLDER)

    @cache
    def subfolders(folder: Location) -> frozenset[Location]:
        """Those that the run goes on to from this resolved folder."""
        return frozenset(list_folder(folder, (), output).folders if is_walked(folder) else ())

    @cache
    def is_walked(folder: Location) -> bool:
        return folder.identity() in folders or is_reached(folder)

    def is_reached(folder: Location) -> bool:
        """Lying in a named folder is not enough: one on the way may be hidden, a library or a results folder."""
        is_seen = folder.parent != folder and folder in subfolders(folder.parent)
        return is_seen and not _reason_to_stay_out(folder, _names_in(folder))

    resolved = cache(lambda folder: folder.resolved())
    real_parts = cache(lambda folder: folder.real_parts())
    named.folders = sorted((folder for folder in folders.values() if not is_reached(resolved(folder))), key=real_parts)

    def unreached(files: list[Location]) -> list[Location]:
        unique = {(*real_parts(file.parent), file.name): file for file in reversed(files)}
        in_order = map(unique.__getitem__, sorted(unique))
        return [file for file in in_order if file.name.startswith(".") or not is_walked(resolved(file.parent))]

    # A wildcard catches the last run's results along with their inputs. Results named by themselves are meant.
    only_results = all(is_result(file.name) for file in named.files) and not folders
    files, named.files, named.others = unreached(named.files), [], unreached(find_sidecars(named.files) + named.others)
    for file in files:
        if is_result(file.name) and not only_results:
            named.skip(file, _EARLIER_RESULT)
        else:
            named.files.append(file)
    return named


def _sort_out(locations: Sequence[Location]) -> Listing:
    named, missing, alone = Listing(), 0, len(locations) == 1
    for location in locations:
        try:
            kind = location.kind()
        except OSError as error:
            named.left_out.append(failure(location, error))
            continue
        if kind is Kind.FOLDER:
            # A wildcard catches libraries and bins too, so only one that is named by itself is meant.
            if not alone and (what := _off_limits(location, _names_in(location))):
                named.skip(location, what)
            else:
                named.folders.append(location)
        elif kind is Kind.MISSING:
            missing += 1
            named.left_out.append(Outcome(location, Status.FAILED, "no such file or folder"))
        elif kind is Kind.FILE and is_media(location.name):
            named.files.append(location)
        elif alone:
            named.left_out.append(Outcome(location, Status.FAILED, NOT_MEDIA if kind is Kind.FILE else _NOT_REGULAR))
        elif kind is Kind.FILE and is_result(location.name):
            named.skip(location, _EARLIER_RESULT)
        elif kind is Kind.FILE:
            named.others.append(location)
        else:
            named.skip(location, _NOT_REGULAR)
    if missing == len(locations):
        raise UsageError(str(locations[0]), "no such file or folder")
    return named


def _names_in(folder: Location) -> set[str]:
    try:
        return {name for name, _ in folder.entries()}
    except OSError, UnmurkError:
        return set()  # Listing it as an input will say why.


def _off_limits(folder: Location, holds: Container[str] = ()) -> str | None:
    at_root = isinstance(folder, LocalPath) and folder.absolute().parent.address == "/"
    what = off_limits(folder.name, holds, at_root=at_root)
    return what and f"{what}, which is read only when it is the only input"


def _reason_to_stay_out(folder: Location, holds: Container[str]) -> str | None:
    return "holds earlier results" if RESULTS_MARKER in holds else _off_limits(folder, holds)


def list_folder(folder: Location, above: tuple[str, ...] = (), output: Hashable = None) -> Listing:
    """What `folder` holds. If the run stays out of it, the listing has only the reason.

    Args:
        above: the `steps` of the listing that `folder` was found in. With none, the user asked for this very folder.
        output: the identity of the output folder, which is left out.
    """
    listing = Listing()
    try:
        entries = sorted(folder.entries(), key=lambda entry: entry[0])
    except (OSError, UnmurkError) as error:
        return Listing(left_out=[failure(folder, error)])
    if above and (why := _reason_to_stay_out(folder, {name for name, _ in entries})):
        listing.skip(folder, why)
        return listing
    listing.steps = (*above, folder.name)
    for name, kind in entries:
        location = folder / name
        if name.startswith("."):
            if (kind is Kind.FOLDER and not name.startswith(OWN_PREFIX)) or is_media(name):
                listing.skip(location, "hidden")
        elif not name:
            listing.skip(location, "a folder with an empty name")  # From a key with two slashes in a row.
        elif kind is Kind.FOLDER_LINK:
            listing.skip(location, "a link to a folder, which is followed only when named as an input")
        elif kind is Kind.FOLDER:
            # By name first: a recycle bin often may not be listed, which would count as a failure.
            if why := _OUTPUT_FOLDER if location.identity() == output else _off_limits(location):
                listing.skip(location, why)
            else:
                listing.folders.append(location)
        elif kind is not Kind.FILE:
            listing.skip(location, _NOT_REGULAR)
        elif is_result(name):
            listing.skip(location, _EARLIER_RESULT)
        elif not is_media(name):
            listing.others.append(location)
        else:
            listing.files.append(location)
    return listing


def walk(named: Listing, output: Hashable = None) -> Iterator[Listing]:
    """`named`, then the listing of every folder under it."""
    yield named
    waiting = [(folder, named.steps) for folder in named.folders]
    while waiting:
        listing = list_folder(*waiting.pop(), output)
        yield listing
        waiting += [(folder, listing.steps) for folder in listing.folders]
