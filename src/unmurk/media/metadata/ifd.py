"""TIFF's tag directories, which EXIF uses too.

Imaging libraries rewrite tags as they understand them, which changes types and drops what they do not know. Here a
value is only bytes.
"""

from collections.abc import Iterator
from mmap import mmap
from typing import Literal, NamedTuple

import numpy as np

BYTE, ASCII, SHORT, LONG, RATIONAL, UNDEFINED, LONG8 = 1, 2, 3, 4, 5, 7, 16
EXIF_IFD, GPS_IFD, INTEROP_IFD, MAKER_NOTE = 34665, 34853, 40965, 37500
IPTC = 33723

Order = Literal["little", "big"]

# Bytes in one value of each type. The two rational types are pairs of 4-byte numbers.
_SIZES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}
_CHILDREN = {0: (EXIF_IFD, GPS_IFD), EXIF_IFD: (INTEROP_IFD,)}


class Tag(NamedTuple):
    type: int
    data: bytes  # Little-endian.
    pinned_at: int = 0  # The offset at which a maker note must stay, since it holds offsets itself.


type Directory = dict[int, Tag | Directory]


class Entry(NamedTuple):
    """Where a tag's value lies."""

    type: int
    start: int
    size: int


class TiffData:
    """Reads the directories of a TIFF file or an EXIF block. What points outside the data is passed over."""

    def __init__(self, data: bytes | bytearray | mmap) -> None:
        self.data = data
        self.order = byte_order(data)
        self.big = self.number(2, 2) == 43
        self.word = 8 if self.big else 4
        self.first = self.number(self.word, self.word) if data[:2] in (b"II", b"MM") else 0
        # Pages may share a value, which is read once. Values that only overlap could add up to any size.
        self._tags: dict[Entry, Tag] = {}
        self._bytes_left = 2 * len(data)

    def number(self, start: int, size: int) -> int:
        return int.from_bytes(self.data[start : start + size], self.order)

    def value(self, entry: Entry) -> int:
        return self.number(entry.start, min(entry.size, _SIZES[entry.type]))

    def _rows(self, offset: int) -> range:
        head, row = (8, 20) if self.big else (2, 12)
        count = min(self.number(offset, head), max(len(self.data) - offset, 0) // row) if offset else 0
        return range(offset + head, offset + head + count * row, row)

    def link(self, offset: int) -> Entry:
        """The pointer from this directory to the next."""
        return Entry(LONG8 if self.big else LONG, self._rows(offset).stop, self.word)

    def offsets(self) -> Iterator[int]:
        """The chain of top directories.

        Raises:
            ValueError: if the chain leads back into itself.
            EOFError: if it leads past the end.
        """
        offset, seen, bytes_left = self.first, set(), len(self.data)
        while offset:
            bytes_left -= self.link(offset).start - offset
            if self.link(offset).start + self.word > len(self.data):
                raise EOFError
            if offset in seen or bytes_left < 0:
                raise ValueError("its pages form a loop")
            yield offset
            seen.add(offset)
            offset = self.value(self.link(offset))

    def codes(self, offset: int) -> set[int]:
        """Of all the tags that a directory lists, readable or not."""
        return {self.number(row, 2) for row in self._rows(offset)}

    def entries(self, offset: int) -> dict[int, Entry]:
        found = {}
        for row in self._rows(offset):
            kind = self.number(row + 2, 2)
            size = _SIZES.get(kind, 0) * self.number(row + 4, self.word)
            start = row + 4 + self.word
            if size > self.word:
                start = self.number(start, self.word)
            if size and start + size <= len(self.data):
                found[self.number(row, 2)] = Entry(kind, start, size)
        return found

    def directory(self, offset: int, parent: int = 0) -> Directory:
        """A directory's tags, with the EXIF and GPS directories in place of the pointers to them."""
        found: Directory = {}
        for code, entry in self.entries(offset).items():
            if code in _CHILDREN.get(parent, ()):
                found[code] = self.directory(self.value(entry), code)
            elif entry in self._tags or entry.size <= self._bytes_left:
                found[code] = self._tag(entry, code)
        return found

    def _tag(self, entry: Entry, code: int) -> Tag:
        if entry not in self._tags:
            self._bytes_left -= entry.size
            data = bytes(self.data[entry.start : entry.start + entry.size])
            # IPTC is bytes, though most writers declare it as numbers.
            tag = Tag(UNDEFINED if code == IPTC else entry.type, data, entry.start if code == MAKER_NOTE else 0)
            self._tags[entry] = tag._replace(data=_ordered(tag, self.order))
        return self._tags[entry]


def byte_order(data: bytes | bytearray | mmap) -> Order:
    return "big" if data[:2] == b"MM" else "little"


def _ordered(tag: Tag, order: Order) -> bytes:
    """A value's bytes, from little-endian to this order or back."""
    unit = 4 if tag.type in (RATIONAL, 10) else _SIZES[tag.type]
    return tag.data if order == "little" else np.frombuffer(tag.data, f"u{unit}").byteswap().tobytes()


def numbers(kind: int, *values: int) -> Tag:
    return Tag(kind, np.array(values, f"<u{4 if kind == RATIONAL else _SIZES[kind]}").tobytes())


def content(directory: Directory, *path: int) -> bytes:
    """The bytes of the tag that these codes lead to, or none."""
    found: Tag | Directory = directory
    for code in path:
        found = found.get(code, {}) if isinstance(found, dict) else {}
    return found.data if isinstance(found, Tag) else b""


def number(directory: Directory, code: int) -> int:
    """A tag's first value, or 0."""
    tag = directory.get(code)
    return int.from_bytes(tag.data[: _SIZES[tag.type]], "little") if isinstance(tag, Tag) else 0


def header(first: int, order: Order, *, big: bool = False) -> bytes:
    version = (43).to_bytes(2, order) + (8).to_bytes(2, order) + bytes(2) if big else (42).to_bytes(2, order)
    return (b"MM" if order == "big" else b"II") + version + first.to_bytes(8 if big else 4, order)


def packed(directory: Directory, offset: int, order: Order, *, big: bool = False, link: int = 0) -> bytes:
    """A directory and its values, to be placed at the even `offset`. A pinned value is only pointed to."""
    word, count_size = (8, 8) if big else (4, 2)
    table, values = [len(directory).to_bytes(count_size, order)], []
    here = offset + count_size + (4 + 2 * word) * len(directory) + word
    for code, tag in sorted(directory.items()):
        field, value = here.to_bytes(word, order), b""
        if isinstance(tag, dict):
            kind, count, value = LONG8 if big else LONG, 1, packed(tag, here, order, big=big)
        else:
            kind, count = tag.type, len(tag.data) // _SIZES[tag.type]
            if len(tag.data) <= word:
                field = _ordered(tag, order).ljust(word, b"\0")
            elif tag.pinned_at:
                field = tag.pinned_at.to_bytes(word, order)
            else:
                value = _ordered(tag, order) + bytes(len(tag.data) % 2)
        table += [code.to_bytes(2, order), kind.to_bytes(2, order), count.to_bytes(word, order), field]
        values.append(value)
        here += len(value)
    return b"".join([*table, link.to_bytes(word, order), *values])


def maker_note(directory: Directory) -> Tag | None:
    photo = directory.get(EXIF_IFD)
    note = photo.get(MAKER_NOTE) if isinstance(photo, dict) else None
    return note if isinstance(note, Tag) else None


def with_pinned(head: bytes, directory: Directory, order: Order) -> bytes:
    """The start of a file, padded up to the directory's pinned maker note, then that note. Its length is even."""
    if (note := maker_note(directory)) and note.pinned_at:
        head = head.ljust(note.pinned_at, b"\0") + _ordered(note, order)
    return head + bytes(len(head) % 2)


def as_block(directory: Directory, order: Order = "little") -> bytes:
    """A directory behind a TIFF header: the form of an EXIF block."""
    if not directory:
        return b""
    block, note = header(8, order) + packed(directory, 8, order), maker_note(directory)
    if not note or not 0 < note.pinned_at < len(block):
        return with_pinned(block, directory, order)
    first = len(with_pinned(b"", directory, order))  # The tags do not fit before the note, so they follow it.
    return with_pinned(header(first, order), directory, order) + packed(directory, first, order)


def from_block(block: bytes) -> Directory:
    tiff = TiffData(block)
    return tiff.directory(tiff.first)
