"""EXIF blocks. They are edited in place where they can be, because makers' notes hold offsets into them."""

import re
import struct

from unmurk.media.contents import Contents, Part
from unmurk.media.metadata import embedded, ifd
from unmurk.media.metadata.ifd import Directory, Entry, Tag, TiffData

PREFIX = b"Exif\0\0"
ORIENTATION = 274
_WIDTH, _HEIGHT, _PIXEL_WIDTH, _PIXEL_HEIGHT = 256, 257, 40962, 40963
X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 282, 283, 296
_USER_COMMENT, _COLOUR_SPACE, _INTEROP_INDEX = 37510, 40961, 1
_TIME_TAKEN, _FRACTION_TAKEN = 36867, 37521
_THUMBNAILS = {513: 514, 273: 279}  # Offset tag -> length tag, for JPEG and for uncompressed thumbnails.

# Tags of the top directory that describe the photo, not how its pixels are stored.
_DESCRIPTIVE = {
    *(269, 270, 271, 272, 285, 297, 305, 306, 315, 316, 33432),  # Names, camera, page, software, date, author.
    *(286, 287, 318, 319),  # Position on the page, white point and primaries.
    *(18246, 18249, *range(40091, 40096)),  # Windows' rating, title, comment, author, keywords and subject.
    *range(33434, 33438),  # Exposure, which TIFF/EP puts here.
    *range(65000, 65536),  # For private use.
    *(36867, 50341, ifd.EXIF_IFD, ifd.GPS_IFD),  # The time of taking, and hints for printers.
}
# Tags that say how pixels are stored, which a result says for itself.
STORAGE = {*range(254, 267), 273, 274, *range(277, 285), 292, 293, 296, 317, 320, *range(322, 326), 332, 334}
STORAGE |= {*range(338, 342), 347, *range(512, 533)}

# Maker notes whose offsets count from their own start, so that they can move.
_MOVABLE = (b"Apple iOS", b"Nikon\0\2", b"FUJIFILM", b"OLYMPUS\0", b"OM SYSTEM", b"PENTAX \0", b"HDRP")
_PINNABLE = range(16, 2**16)  # After any header, and with little padding before it.


def orientation(block: bytes) -> int:
    """From 1, upright, to 8. A missing or impossible value means upright, as it does to viewers."""
    tiff = TiffData(block)
    entry = tiff.entries(tiff.first).get(ORIENTATION)
    return tiff.value(entry) if entry and 1 <= tiff.value(entry) <= 8 else 1


def comment(block: bytes) -> bytes:
    return ifd.content(ifd.from_block(block), ifd.EXIF_IFD, _USER_COMMENT)[8:].strip(b"\0 ")  # After its encoding.


def capture_time(block: bytes) -> str:
    """When the photo was taken, as text that sorts in that order. Empty if the camera did not say."""
    tags = ifd.from_block(block)
    time, fraction = (
        re.sub(rb"\D", b"", ifd.content(tags, ifd.EXIF_IFD, code)[:32]) for code in (_TIME_TAKEN, _FRACTION_TAKEN)
    )
    return (time + fraction.ljust(9, b"0")).decode() if len(time) == 14 and int(time) else ""


def dpi(directory: Directory) -> tuple[float, float] | None:
    per_inch = {2: 1, 3: 2.54}.get((ifd.content(directory, RESOLUTION_UNIT) or b"\2")[0])
    across, down = (_rational(directory.get(code)) for code in (X_RESOLUTION, Y_RESOLUTION))
    return (across * per_inch, down * per_inch) if per_inch and across and down else None


def _rational(tag: Tag | Directory | None) -> float:
    if not isinstance(tag, Tag) or tag.type != ifd.RATIONAL:
        return 0
    numerator, denominator = struct.unpack_from("<II", tag.data)
    return numerator / denominator if denominator else 0


def contents(block: bytes) -> Contents:
    tiff = TiffData(block)
    if block and not tiff.entries(tiff.first):
        return {Part("unreadable EXIF")}
    found = directory_contents(tiff.directory(tiff.first))
    return found | {Part("thumbnail")} if block and _thumbnail_spans(tiff) else found


def directory_contents(directory: Directory) -> Contents:
    found = set()
    for code, tag in directory.items():
        if code == ifd.GPS_IFD:
            found |= {Part("GPS position")} if tag else set()
        elif isinstance(tag, dict):
            found |= directory_contents(tag)
        elif code not in STORAGE:
            found.add(Part("maker note") if code == ifd.MAKER_NOTE else Part("EXIF", f"tag {code}"))
            found |= {Part("preview") for _ in embedded.jpegs(tag.data)}
    return found


def descriptive(directory: Directory, *, may_pin: bool = True) -> Directory:
    """The tags that can go into another file's directory."""
    return _movable({code: tag for code, tag in directory.items() if code in _DESCRIPTIVE and tag}, may_pin=may_pin)


def _movable(directory: Directory, *, may_pin: bool = True) -> Directory:
    """Without a maker note that would read as garbage in a new block."""
    note = ifd.maker_note(directory)
    if note and note.data.startswith(_MOVABLE):
        return _with_maker_note(directory, note._replace(pinned_at=0))
    return directory if not note or (may_pin and note.pinned_at in _PINNABLE) else _with_maker_note(directory, None)


def _with_maker_note(directory: Directory, note: Tag | None) -> Directory:
    photo = directory.get(ifd.EXIF_IFD)
    if not isinstance(photo, dict):
        return directory
    others = {code: tag for code, tag in photo.items() if code != ifd.MAKER_NOTE}
    return directory | {ifd.EXIF_IFD: others | {ifd.MAKER_NOTE: note} if note else others}


def within(block: bytes, limit: int) -> bytes:
    """No longer than `limit`: whole, or without its maker note, or nothing."""
    if len(block) > limit:
        block = ifd.as_block(_with_maker_note(ifd.from_block(block), None), ifd.byte_order(block))
    return block if len(block) <= limit else b""


def essential(block: bytes) -> bytes:
    """What shows the picture right: its orientation, and the mark by which cameras say Adobe RGB with no profile."""
    kept: Directory = {}
    if (turn := orientation(block)) != 1:
        kept[ORIENTATION] = ifd.numbers(ifd.SHORT, turn)
    if ifd.content(ifd.from_block(block), ifd.EXIF_IFD, ifd.INTEROP_IFD, _INTEROP_INDEX) == b"R03\0":
        interop: Directory = {_INTEROP_INDEX: Tag(ifd.ASCII, b"R03\0")}
        kept[ifd.EXIF_IFD] = {_COLOUR_SPACE: ifd.numbers(ifd.SHORT, 0xFFFF), ifd.INTEROP_IFD: interop}
    return ifd.as_block(kept)


def refreshed(block: bytes, size: tuple[int, int], turn: int) -> bytes:
    """State this size and orientation, and erase the thumbnail and every preview."""
    data = bytearray(block)
    tiff = TiffData(data)
    top = tiff.entries(tiff.first)
    photo = tiff.entries(tiff.value(top[ifd.EXIF_IFD])) if ifd.EXIF_IFD in top else {}
    for span in _thumbnail_spans(tiff) if top else [slice(0, len(data))]:
        data[span] = bytes(len(data[span])) if span.stop < len(data) else b""
    for span in list(embedded.jpegs(data)):
        data[span] = bytes(len(data[span]))
    for entry, value in (
        (tiff.link(tiff.first), 0),
        (top.get(ORIENTATION), turn),
        *zip((top.get(_WIDTH), top.get(_HEIGHT)), size, strict=True),
        *zip((photo.get(_PIXEL_WIDTH), photo.get(_PIXEL_HEIGHT)), size, strict=True),
    ):
        if entry and entry.size <= 4 and value < 256**entry.size and entry.start + entry.size <= len(data):
            data[entry.start : entry.start + entry.size] = value.to_bytes(entry.size, tiff.order)
    block = bytes(data)
    if orientation(block) == turn:
        return block
    return ifd.as_block(_movable(ifd.from_block(block)) | {ORIENTATION: ifd.numbers(ifd.SHORT, turn)}, tiff.order)


def _thumbnail_spans(tiff: TiffData) -> list[slice]:
    link = tiff.link(tiff.first)
    tags = tiff.entries(tiff.value(link))

    def each(entry: Entry) -> list[int]:
        step = 2 if entry.type == ifd.SHORT else 4
        return [tiff.number(at, step) for at in range(entry.start, entry.start + entry.size, step)]

    spans = []
    for offsets, lengths in _THUMBNAILS.items():
        if offsets in tags and lengths in tags:
            starts, sizes = each(tags[offsets]), each(tags[lengths])
            if min(starts) > link.start and any(sizes):  # Strips follow one another.
                spans.append(slice(min(starts), max(starts) + sizes[-1]))
    return spans
