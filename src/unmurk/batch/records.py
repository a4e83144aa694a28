"""The record of what each output came from, by which a rerun knows what is done and what is unmurk's to replace.

Each output has a small JSON file in the hidden folder `.unmurk` beside it. A file for each output needs no lock
between workers, and no append, which buckets lack. It holds only one-way hashes: no name, path, date or metadata.
"""

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from unmurk.batch.storage import Location
from unmurk.batch.storage.location import OWN_PREFIX, digest
from unmurk.files import FILE_CONTROLS, FileOptions
from unmurk.settings import Settings

FORMAT = 1
# Raise this in a release that makes other files from the same input, options and weights. Reruns then redo them.
REVISION = 1


@dataclass(frozen=True, slots=True)
class Provenance:
    """How one version of an output was made. Every field is a hash."""

    origin: str  # Where the input was.
    input: str  # What the input held.
    options: str  # The options, and the weights of the models.
    output: str  # What was written.
    stamp: str = ""  # The stamps of both files when that was last seen to be so. While they last, neither is read.


def origin_digest(real_folder: Sequence[str], name: str) -> str:
    # Short, so that searching likely paths and dates for a match would find many wrong ones.
    return digest(*real_folder, name, length=8)


def options_digest(settings: Settings, options: FileOptions) -> str:
    """A hash of all but the input that decides an output's bytes."""
    chosen = {name: value for name, value in asdict(options).items() if value != FILE_CONTROLS[name].default}
    return digest(json.dumps([REVISION, settings.fingerprint(), chosen], sort_keys=True))


def content_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def stamp_digest(origin: str, input_stamp: str | None, output_stamp: str | None) -> str:
    return digest(origin, str(input_stamp), str(output_stamp))


def read_records(folder: Location, outputs: Collection[str]) -> dict[str, list[Provenance]]:
    """The record of each of these outputs in `folder`. It is empty if missing, damaged or in another format."""
    files = {output: _record_name(output) for output in outputs}
    contents = (folder / OWN_PREFIX).read_small_files(files.values())
    return {output: _parse(contents.get(file, b"")) for output, file in files.items()}


def write_record(output: Location, versions: Sequence[Provenance], *, durable: bool) -> None:
    """Record that `output` is one of `versions`. There are two while it is being replaced."""
    content = json.dumps({"format": FORMAT, "versions": [asdict(version) for version in versions]}) + "\n"
    (output.parent / OWN_PREFIX / _record_name(output.name)).write_bytes(content.encode(), durable=durable)


def _record_name(output: str) -> str:
    return f".{digest(output)}.json"


def _parse(content: bytes) -> list[Provenance]:
    try:
        record = json.loads(content)
        return [Provenance(**version) for version in record["versions"]] if record["format"] == FORMAT else []
    except ValueError, TypeError, KeyError, RecursionError:
        return []
