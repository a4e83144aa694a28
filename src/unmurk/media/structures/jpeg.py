"""The segments around a JPEG's pixels: metadata, the index of a multi-picture file, and what follows the end."""

import hashlib
import re
import struct
from collections.abc import Iterable, Iterator
from itertools import takewhile

from unmurk.media.contents import Contents, Part
from unmurk.media.metadata import Block, Metadata, embedded, exif, ifd, xmp
from unmurk.media.picture import truncated

type Buffer = bytes | memoryview

START, END = b"\xff\xd8", b"\xff\xd9"
TABLES, SCAN, COMMENT = b"\xdb", b"\xda", b"\xfe"
FRAME_MARKERS = {bytes([marker]) for marker in range(0xC0, 0xD0)} - {b"\xc4", b"\xc8", b"\xcc"}
MAX_CONTENT = 65533
MAX_EXIF = MAX_CONTENT - len(exif.PREFIX)
_CODING = {*FRAME_MARKERS, b"\xc4", b"\xcc", TABLES, SCAN, b"\xdc", b"\xdd", END[1:]}  # What a decoder reads.

# Each kind of metadata: its marker, and the name that its content starts with.
JFIF = (b"\xe0", b"JFIF\0")
EXIF = (b"\xe1", b"Exif\0")
XMP = (b"\xe1", b"http://ns.adobe.com/xap/1.0/\0")
XMP_EXTENSION = (b"\xe1", b"http://ns.adobe.com/xmp/extension/\0")
ICC = (b"\xe2", b"ICC_PROFILE\0")
INDEX = (b"\xe2", b"MPF\0")
PHOTOSHOP = (b"\xed", b"Photoshop 3.0\0")
ADOBE = (b"\xee", b"Adobe")  # Says how the colours are coded.
ISO_GAIN_MAP = (b"\xe2", b"urn:iso:std:iso:ts:21496:-1\0")
_STALE = {  # These belong to the old pixels.
    (b"\xe0", b"JFXX\0"): "thumbnail",
    (b"\xe2", b"FPXR\0"): "preview",
    ISO_GAIN_MAP: "gain map",
    (b"\xea", b"AROT\0"): "HDR curve",
    (b"\xeb", b"JP"): "content credentials",
}
_UNDERSTOOD = (JFIF, EXIF, XMP, XMP_EXTENSION, ICC, INDEX, PHOTOSHOP, ADOBE, *_STALE)

_TIFF_HEADERS = (b"II*\0", b"MM\0*")
_MARKER = re.compile(rb"\xff[^\x00\xff\xd0-\xd8\x01]")
_GAIN_MAP = re.compile(rb"(?i)hdr-?gain-?map|ts:21496")
_VERSION, _COUNT, _ENTRIES = 0xB000, 0xB001, 0xB002
_ENTRY = struct.Struct("<IIIHH")  # Flags and type, size, offset, two dependants.
_VIEW, _STEREO_VIEW, _PRIMARY, _FIRST = 0x02, 0x020002, 0x030000, 1 << 29


def walk(data: bytes) -> Iterator[tuple[Block, int, int]]:
    """Each segment of the picture, with where it starts and ends."""
    end = len(START)
    while found := _MARKER.search(data, end):
        if found[0] == END:
            yield (END[1:], b""), *found.span()
            return
        end = found.end() + max(int.from_bytes(data[found.end() : found.end() + 2]), 2)
        yield (found[0][1:], data[found.end() + 2 : end]), found.start(), end
    raise truncated()


def header(data: bytes) -> tuple[list[Block], int]:
    """The segments before the pixels, and where the pixels' first segment starts."""
    segments: list[Block] = []
    for segment, start, _ in walk(data):
        if segment[0] == SCAN:
            return segments, start
        segments.append(segment)
    raise ValueError("it holds no pixels")


def frame_header(segments: list[Block]) -> bytes:
    return next((content for marker, content in segments if marker in FRAME_MARKERS), b"")


def without_jfif(encoded: bytes | bytearray) -> Buffer:
    """What follows the first segment of an encoder's file."""
    _, _, end = next(walk(bytes(encoded[:64])))
    return memoryview(encoded)[end:]


def is_gain_map(data: bytes) -> bool:
    return bool(_GAIN_MAP.search(data, 0, 4096))


def is_kind(segment: Block, *kinds: Block) -> bool:
    return any(segment[0] == marker and segment[1].startswith(name) for marker, name in kinds)


def coded(data: bytes) -> list[tuple[Block, bytes]]:
    """The segments that a decoder reads, each with the compressed data that follows it, if it is a scan."""
    found = list(walk(data))
    starts = [start for _, start, _ in found[1:]]
    return [
        (segment, data[end:following] if segment[0] == SCAN else b"")
        for (segment, _, end), following in zip(found, starts, strict=False)
        if segment[0] in _CODING
    ]


def colour_coding(segments: list[Block]) -> list[Block]:
    """The segments by which a decoder tells YCbCr from RGB and CMYK, cut down to that."""
    found = [(JFIF[0], JFIF[1] + b"\1\1\0\0\1\0\1\0\0") for segment in segments if is_kind(segment, JFIF)][:1]
    return found + [(ADOBE[0], segment[1][:12]) for segment in segments if is_kind(segment, ADOBE)][-1:]


def assembled(parts: Iterable[tuple[Block, bytes]]) -> bytes:
    """The inverse of `coded`, with the end marker and without the start marker."""
    return b"".join([*(piece for segment, scan in parts for piece in (joined([segment]), scan)), END])


def joined(segments: Iterable[Block]) -> bytes:
    return b"".join(b"\xff" + marker + (len(content) + 2).to_bytes(2) + content for marker, content in segments)


def read_metadata(segments: list[Block]) -> Metadata:
    def contents(kind: Block) -> list[bytes]:
        return [segment[1][len(kind[1]) :] for segment in segments if is_kind(segment, kind)]

    block, *more = [part[1:] for part in contents(EXIF)] or [b""]
    # A long block goes on in the next segments. One with a header of its own is a second block.
    continued = takewhile(lambda part: not part.startswith(_TIFF_HEADERS), more)
    block += b"".join(continued)
    dpi = exif.dpi(ifd.from_block(block))
    for jfif in contents(JFIF)[:1]:
        unit, across, down = struct.unpack_from(">2xBHH", jfif.ljust(7, b"\0"))
        if unit in (1, 2) and across and down:
            dpi = (across, down) if unit == 1 else (across * 2.54, down * 2.54)
    foreign = _foreign(segments)
    with_previews = {marker for marker, content in foreign if any(embedded.jpegs(content))}  # These can span several.
    return Metadata(
        icc=b"".join(part[2:] for part in sorted(contents(ICC))),  # Each part starts with its number.
        exif=block,
        xmp=next(iter(contents(XMP)), b""),
        xmp_extension=b"".join(part[40:] for part in sorted(contents(XMP_EXTENSION))),  # Digest, size, offset.
        photoshop=b"".join(contents(PHOTOSHOP)),
        dpi=dpi,
        native=tuple(segment for segment in foreign if segment[0] not in with_previews),
    )


def _foreign(segments: list[Block]) -> list[Block]:
    """Comments, and vendors' segments."""
    return [
        segment
        for segment in segments
        if (b"\xe0" <= segment[0] <= b"\xef" or segment[0] == COMMENT) and not is_kind(segment, *_UNDERSTOOD)
    ]


def contents(segments: list[Block]) -> Contents:
    """What these segments hold that `read_metadata` does not give a name to."""
    found = {Part(name) for kind, name in _STALE.items() if any(is_kind(segment, kind) for segment in segments)}
    for marker, _ in _foreign(segments):
        found.add(Part("comment" if marker == COMMENT else f"APP{marker[0] - 0xE0} segment"))
    if any(is_kind(segment, JFIF) and any(segment[1][12:14]) for segment in segments):
        found.add(Part("thumbnail"))
    if sum(is_kind(segment, EXIF) and segment[1].startswith(_TIFF_HEADERS, 6) for segment in segments) > 1:
        found.add(Part("second EXIF block"))
    if sum(is_kind(segment, XMP) for segment in segments) > 1:
        found.add(Part("second XMP packet"))
    return found


def attachment(data: bytes) -> Contents:
    """What a picture that the index lists, or what follows the end, is to users."""
    if not data.strip(b"\0\xff\r\n "):
        return set()
    if b"ftyp" in data and b"moov" in data:
        return {Part("motion photo's clip")}
    if not data.startswith(START):
        return {Part("data after the picture")}
    return {Part("gain map" if is_gain_map(data) else "preview or depth map")}


def split_trailer(data: bytes) -> tuple[bytes, bytes]:
    """Cut off Samsung's trailer, which its own directory locates, and which can stand where the end marker should."""
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    if not data.endswith(b"SEFT") or start < 0 or not data.startswith(b"SEFH", start):
        return data, b""
    # Each row gives how far before the directory its block starts.
    start -= max(
        (int.from_bytes(data[at : at + 4], "little") for at in range(start + 16, len(data) - 8, 12)), default=0
    )
    return (data[:start], data[start:]) if start > 0 else (data, b"")


def metadata_segments(metadata: Metadata) -> Iterator[Block]:
    def segment(kind: Block, content: bytes) -> Block:
        return kind[0], kind[1] + content

    def parts(content: bytes, size: int = 65400) -> list[tuple[int, bytes]]:
        return [(start, content[start : start + size]) for start in range(0, len(content), size)]

    unit, density = (1, [min(max(round(dots), 1), 65535) for dots in metadata.dpi]) if metadata.dpi else (0, [1, 1])
    yield segment(JFIF, struct.pack(">BBBHHxx", 1, 1, unit, *density))
    for _, part in parts(metadata.exif, MAX_EXIF):
        yield segment(EXIF, b"\0" + part)
    packet, extension = metadata.xmp, metadata.xmp_extension
    if len(XMP[1] + packet) > MAX_CONTENT:
        packet, extension = b"", metadata.whole_xmp
    digest = hashlib.md5(extension, usedforsecurity=False).hexdigest().upper().encode()
    if packet or extension:
        yield segment(XMP, xmp.pointing_to(packet, digest) if extension else packet)
    for start, part in parts(extension):
        yield segment(XMP_EXTENSION, digest + struct.pack(">II", len(extension), start) + part)
    profile = parts(metadata.icc)
    for number, (_, part) in enumerate(profile, 1):
        yield segment(ICC, bytes([number, len(profile)]) + part)
    for _, part in parts(metadata.photoshop):
        yield segment(PHOTOSHOP, part)
    yield from metadata.native


def listed(data: bytes) -> Iterator[tuple[slice, bool]]:
    """Where each further picture of a multi-picture file lies, and whether it is a view of a stereo photo."""
    for segment, start, _ in takewhile(lambda found: found[0][0] != SCAN, walk(data)):
        if is_kind(segment, INDEX):
            tiff = ifd.TiffData(segment[1][len(INDEX[1]) :])
            table = tiff.entries(tiff.first).get(_ENTRIES, ifd.Entry(0, 0, 0))
            rows = [[tiff.number(at + step, 4) for step in (0, 4, 8)] for at in range(table.start, sum(table[1:]), 16)]
            base, end = start + 4 + len(INDEX[1]), 0
            for kind, size, offset in sorted(rows[1:], key=lambda row: row[2]):
                at = base + offset
                if at >= end and data.startswith(START, at):  # Editors often keep the index and drop what it lists.
                    end = at + size
                    yield slice(at, end), _is_view(kind, data[at : at + 4096])
            return


def _is_view(kind: int, head: bytes) -> bool:
    if kind & 0xFFFFFF:
        return kind >> 16 & 0xFF == _VIEW
    # No type is given to gain maps and depth maps, which describe themselves, nor by some writers to plain views.
    return not is_gain_map(head) and b"ns.apple.com" not in head


def joined_views(views: list[tuple[bytes, Buffer]], *, stereo: bool = True) -> list[Buffer]:
    """The pieces of a file. Each view is its metadata segments and the rest; several views get an index.

    Unless they are `stereo`, the first is the photo and the others serve it, as a gain map does.
    """

    def index(entries: bytes) -> bytes:
        tags: ifd.Directory = {
            _VERSION: ifd.Tag(ifd.UNDEFINED, b"0100"),
            _COUNT: ifd.Tag(ifd.LONG, struct.pack("<I", len(views))),
            _ENTRIES: ifd.Tag(ifd.UNDEFINED, entries),
        }
        return joined([(INDEX[0], INDEX[1] + ifd.as_block(tags))])

    pieces = [piece for view in views for piece in (START, *view)]
    if len(views) > 1:
        sizes = [len(START) + len(head) + len(rest) for head, rest in views]
        sizes[0] += len(index(bytes(_ENTRY.size * len(views))))
        base = len(START) + len(views[0][0]) + 4 + len(INDEX[1])
        first, other = (_STEREO_VIEW, _STEREO_VIEW) if stereo else (_PRIMARY, 0)
        entries = [_ENTRY.pack(_FIRST | first, sizes[0], 0, 0, 0)]
        entries += [_ENTRY.pack(other, sizes[n], sum(sizes[:n]) - base, 0, 0) for n in range(1, len(views))]
        pieces.insert(2, index(b"".join(entries)))
    return pieces
