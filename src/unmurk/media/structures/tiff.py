"""TIFF's pages: metadata as tags, and a file from directories and compressed strips.

tifffile writes no EXIF or GPS directory, cannot keep a maker note at its offset, and cannot copy a page as it is.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

from unmurk.media.contents import Contents, Part
from unmurk.media.metadata import Metadata, exif, geotiff, ifd, photoshop
from unmurk.media.metadata.ifd import Directory, Order, Tag

SUBFILE_TYPE, WIDTH, HEIGHT, BITS, COMPRESSION, PHOTOMETRIC = 254, 256, 257, 258, 259, 262
STRIP_OFFSETS, SAMPLES, ROWS_PER_STRIP, STRIP_SIZES, PLANAR, PREDICTOR = 273, 277, 278, 279, 284, 317
TILE_WIDTH, TILE_HEIGHT, TILE_OFFSETS, TILE_SIZES, SUB_IFDS, EXTRA_SAMPLES, SAMPLE_FORMAT = (
    322,
    323,
    324,
    325,
    330,
    338,
    339,
)
ICC = 34675
_XMP, _PHOTOSHOP = 700, 34377
_UNDERSTOOD = {*exif.STORAGE, *geotiff.TAGS, _XMP, ifd.IPTC, _PHOTOSHOP, ICC}
_NAMES = {SUB_IFDS: "overviews", 37724: "Photoshop layers", 52545: "content credentials"}


@dataclass(frozen=True)
class StoredPage:
    """A page as its file holds it, to be copied with no re-encoding."""

    path: Path
    order: Order
    layout: Directory
    extents: list[tuple[int, int]]  # The offset and the size of each strip or tile.

    def segments(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            for offset, size in self.extents:
                file.seek(offset)
                yield file.read(size)


def read_metadata(directory: Directory, order: Order) -> Metadata:
    resources, records = ifd.content(directory, _PHOTOSHOP), ifd.content(directory, ifd.IPTC)
    return Metadata(
        icc=ifd.content(directory, ICC),
        exif=ifd.as_block(exif.descriptive(directory), order),
        xmp=ifd.content(directory, _XMP),
        photoshop=photoshop.without_iptc(resources) + photoshop.from_iptc(records) if records else resources,
        dpi=exif.dpi(directory),
        geotiff={code: directory[code] for code in geotiff.TAGS if code in directory},
    )


def contents(directory: Directory) -> Contents:
    others = {code: tag for code, tag in directory.items() if code not in _UNDERSTOOD and code not in _NAMES}
    named = {Part(name) for code, name in _NAMES.items() if code in directory}
    return named | exif.directory_contents(others) | read_metadata(directory, "little").contents()


def tags(metadata: Metadata, orientation: int, *, may_pin: bool) -> Directory:
    """The inverse of `read_metadata`."""
    records = photoshop.iptc(metadata.photoshop)
    blocks = {
        ICC: Tag(ifd.UNDEFINED, metadata.icc),
        _XMP: Tag(ifd.BYTE, metadata.whole_xmp),
        ifd.IPTC: Tag(ifd.UNDEFINED, records),
        _PHOTOSHOP: Tag(ifd.BYTE, photoshop.without_iptc(metadata.photoshop)),
    }
    found = exif.descriptive(ifd.from_block(metadata.exif), may_pin=may_pin) | metadata.geotiff
    for code, dots in zip((exif.X_RESOLUTION, exif.Y_RESOLUTION), metadata.dpi or (1, 1), strict=True):
        found[code] = ifd.numbers(ifd.RATIONAL, *Fraction(min(dots, 4e5)).limit_denominator(10**4).as_integer_ratio())
    found[exif.RESOLUTION_UNIT] = ifd.numbers(ifd.SHORT, 2 if metadata.dpi else 1)  # Inches, or none.
    if orientation != 1:
        found[exif.ORIENTATION] = ifd.numbers(ifd.SHORT, orientation)
    return found | {code: tag for code, tag in blocks.items() if tag.data}


def write(file: BinaryIO, pages: list[tuple[Directory, Iterable[bytes]]], order: Order, *, big: bool = False) -> None:
    """Write each page's strips or tiles, then the directories. Only the first page may have a pinned maker note."""
    file.write(ifd.with_pinned(ifd.header(0, order, big=big), pages[0][0], order))
    pointer = ifd.LONG8 if big else ifd.LONG
    directories = []
    for directory, segments in pages:
        offsets, sizes = zip(*((file.tell() if data else 0, file.write(data)) for data in segments), strict=True)
        codes = (TILE_OFFSETS, TILE_SIZES) if TILE_WIDTH in directory else (STRIP_OFFSETS, STRIP_SIZES)
        extents: Directory = {codes[0]: ifd.numbers(pointer, *offsets), codes[1]: ifd.numbers(pointer, *sizes)}
        directories.append(directory | extents)
    file.write(bytes(file.tell() % 2))
    first = file.tell()
    for directory in directories:
        end = file.tell() + len(ifd.packed(directory, 0, order, big=big))
        file.write(ifd.packed(directory, file.tell(), order, big=big, link=0 if directory is directories[-1] else end))
    file.seek(0)
    file.write(ifd.header(first, order, big=big))
