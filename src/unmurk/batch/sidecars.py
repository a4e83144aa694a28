"""XMP sidecars, in which photo managers keep ratings and keywords: `a.xmp` as Adobe names them, or `a.cr2.xmp`."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from unmurk.atomic import atomic_write
from unmurk.batch.names import split_suffix
from unmurk.batch.storage import Kind, Location
from unmurk.errors import LimitError, UnmurkError
from unmurk.files.names import XMP

MAX_BYTES = 32 * 10**6
_BLANK = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"/>\n'


def find_sidecars(photos: Sequence[Location]) -> list[Location]:
    """The sidecars beside photos that were named one by one."""
    wanted: dict[Location, list[str]] = defaultdict(list)
    for photo in photos:
        wanted[photo.parent] += (photo.name, split_suffix(photo.name)[0])
    found: list[Location] = []
    for folder, stems in wanted.items():
        with suppress(OSError, UnmurkError):  # The photo's own job will say what is wrong with its folder.
            taken = folder.stamps([stem + suffix for stem in stems for suffix in (XMP, XMP.upper())])
            # Where the disk ignores case, both spellings answer for one file.
            found += {name.lower(): folder / name for name in sorted(taken)}.values()
    return [sidecar for sidecar in found if sidecar.kind() is Kind.FILE]


def write_sidecar(source: Path, target: Path, *, blank: bool) -> list[str]:
    """Write a result's sidecar from its original's, and return notes on what was left out.

    Editing instructions would be applied to restored pixels again, and the result's own tag says how it is turned.
    """
    from unmurk.media.contents import left_out
    from unmurk.media.metadata import xmp

    if source.stat().st_size > MAX_BYTES:
        raise LimitError(f"a sidecar may have at most {MAX_BYTES // 10**6} MB")
    packet = source.read_bytes()
    kept = b"" if blank else xmp.without_orientation(xmp.refreshed(packet))
    with atomic_write(target) as partial:
        partial.write_bytes(kept or _BLANK)
    return list(left_out(xmp.contents(packet), xmp.contents(kept)))
