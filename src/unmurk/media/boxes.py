"""The boxes that HEIC, AVIF, MP4 and QuickTime files are made of."""

from collections.abc import Iterator
from mmap import mmap
from typing import NamedTuple

type Data = bytes | bytearray | mmap


class Box(NamedTuple):
    kind: bytes
    start: int  # Of its content.
    end: int


def boxes(data: Data, start: int = 0, end: int | None = None) -> Iterator[Box]:
    end = len(data) if end is None else min(end, len(data))
    while start + 8 <= end:
        size, content = int.from_bytes(data[start : start + 4]) or end - start, start + 8
        if size == 1:
            size, content = int.from_bytes(data[content : content + 8]), content + 8
        yield Box(bytes(data[start + 4 : start + 8]), content, start + size)
        start = max(start + size, content)


def is_cut_short(data: Data) -> bool:
    return any(box.end > len(data) and box.kind in (b"meta", b"moov", b"moof", b"mdat") for box in boxes(data))


def box(kind: bytes, *parts: bytes) -> bytes:
    return b"".join([(8 + sum(map(len, parts))).to_bytes(4), kind, *parts])


def children(data: bytes) -> list[tuple[bytes, bytes]]:
    """The kind and the content of each box in `data`."""
    return [(each.kind, data[each.start : each.end]) for each in boxes(data)]


class Fields:
    """Reads the big-endian numbers of a box, one after another."""

    def __init__(self, content: bytes) -> None:
        self._content, self._at = content, 0

    def take(self, size: int) -> bytes:
        self._at += size
        if self._at > len(self._content):
            raise ValueError("a box is shorter than its fields")
        return self._content[self._at - size : self._at]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def version_and_flags(self) -> tuple[int, int]:
        return self.number(1), self.number(3)

    def rest(self) -> bytes:
        return self._content[self._at :]
