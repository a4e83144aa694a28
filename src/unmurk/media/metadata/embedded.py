"""Find the JPEG previews that makers hide in blocks of their own design."""

import re
from collections.abc import Iterator

# The first byte of the signature is left out, because Minolta and Sony overwrite it.
_START = re.compile(rb"\xd8\xff[\xc0\xc4\xdb\xe0-\xef\xfe]")
_MAX_SEGMENTS = 32


def jpegs(data: bytes | bytearray) -> Iterator[slice]:
    """Where each lies. One that is cut short runs to the end of `data`."""
    position = 1
    while found := _START.search(data, position):
        position, at = found.end(), found.start() + 1
        # Three bytes can match by chance, but not a chain of segments that leads to a scan.
        for _ in range(_MAX_SEGMENTS):
            if data[at : at + 2] == b"\xff\xda":
                end = data.find(b"\xff\xd9", at)
                position = len(data) if end < 0 else end + 2
                yield slice(found.start() - 1, position)
                break
            if data[at : at + 1] != b"\xff":
                break
            at += 2 + int.from_bytes(data[at + 2 : at + 4])
