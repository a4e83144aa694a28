"""Photoshop's image resources, which is where JPEG and PNG keep IPTC."""

import struct
from collections.abc import Iterator

from unmurk.media.contents import Contents, Part

_IPTC = 0x0404
_THUMBNAILS = (0x0409, 0x040C)
_COPIES = (0x0422, 0x0423, 0x0424)  # Second copies of EXIF and XMP, which hold thumbnails of their own.
_NAMES = {
    _IPTC: "IPTC",
    **dict.fromkeys(_THUMBNAILS, "thumbnail"),
    **dict.fromkeys(_COPIES, "Photoshop's copy of the tags"),
}


def _resources(block: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Each resource's number, its content, and the whole of it as stored."""
    start = 0
    while start + 12 <= len(block):
        size_at = start + 6 + (block[start + 6] + 2) // 2 * 2  # After a name that is padded to an even length.
        size = int.from_bytes(block[size_at : size_at + 4])
        end = size_at + 4 + size
        yield int.from_bytes(block[start + 4 : start + 6]), block[size_at + 4 : end], block[start : end + size % 2]
        start = end + size % 2


def contents(block: bytes) -> Contents:
    numbers = {number for number, _, _ in _resources(block)}
    return {Part(_NAMES[each]) if each in _NAMES else Part("Photoshop data", f"{each:#06x}") for each in numbers}


def without_copies(block: bytes) -> bytes:
    return b"".join(whole for number, _, whole in _resources(block) if number not in _THUMBNAILS + _COPIES)


def iptc(block: bytes) -> bytes:
    return next((content for number, content, _ in _resources(block) if number == _IPTC), b"")


def without_iptc(block: bytes) -> bytes:
    return b"".join(whole for number, _, whole in _resources(block) if number != _IPTC)


def from_iptc(records: bytes) -> bytes:
    if not records:
        return b""
    return struct.pack(">4sHHI", b"8BIM", _IPTC, 0, len(records)) + records + bytes(len(records) % 2)
