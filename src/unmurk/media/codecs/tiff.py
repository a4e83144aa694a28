"""TIFF and GeoTIFF. tifffile decodes the pages, and `structures.tiff` writes them."""

import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import BinaryIO

import numpy as np
import tifffile
from tifffile import TiffPage

from unmurk.engine.pixels import white
from unmurk.errors import UnmurkError
from unmurk.media import colour
from unmurk.media.codec import ReadOptions, WriteOptions
from unmurk.media.contents import Contents, Part
from unmurk.media.deflate import deflated
from unmurk.media.metadata import Metadata, exif, geotiff, ifd
from unmurk.media.metadata.ifd import Directory
from unmurk.media.picture import Frame, Picture, check_size, truncated, upright_size
from unmurk.media.raster import Raster, colour_bands
from unmurk.media.samples import as_depth, unpremultiplied
from unmurk.media.strict_tiff import decode_page, extents
from unmurk.media.structures import jpeg, tiff

_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _MASK, _CMYK = range(6)  # Photometric interpretations.
_UNSPECIFIED, _PREMULTIPLIED_ALPHA, _ALPHA = range(3)  # Extra samples.
_OLD_JPEG, _JPEG, _DEFLATE = 6, 7, 8
# Compressions whose strips hold nothing but samples: none, fax, LZW, Deflate, PackBits, LZMA and Zstandard.
_PLAIN = (1, 2, 3, 4, 5, _DEFLATE, 32773, 32946, 34925, 50000)
_DNG_VERSION = 50706
_NOT_LAYOUT = {exif.ORIENTATION, exif.X_RESOLUTION, exif.Y_RESOLUTION, exif.RESOLUTION_UNIT, *range(512, 522)}
_NOT_LAYOUT |= {tiff.STRIP_OFFSETS, tiff.STRIP_SIZES, tiff.TILE_OFFSETS, tiff.TILE_SIZES}
_DECODING = {258, 259, 262, 266, 277, 278, 284, 317, 320, 322, 323, 339, 347}  # Tags that decide what samples mean.
_FLOAT_MARGIN = 0.05  # Resampling leaves values a little outside 0 to 1.
_STRIP_BYTES = 2**18


class Reader:
    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
            source = ifd.TiffData(data)
            try:
                every = {offset: source.directory(offset) for offset in source.offsets()}
            except EOFError:
                raise truncated() from None
            self._layouts = {offset: source.codes(offset) & _DECODING for offset in every}
        if any(_DNG_VERSION in tags for tags in every.values()):
            raise UnmurkError("this is a DNG RAW file", "give it the suffix .dng")
        self._order = source.order
        full_size = {offset: tags for offset, tags in every.items() if not ifd.number(tags, tiff.SUBFILE_TYPE) & 1}
        self._pages = full_size or every
        self._had_overviews = len(self._pages) < len(every)
        self.sizes = [upright_size(_size(tags), _orientation(tags)) for tags in self._pages.values()]

    def contents(self) -> Contents:
        found = {part for tags in self._pages.values() for part in tiff.contents(tags)}
        return found | {Part("overviews")} if self._had_overviews else found

    def decode(self, options: ReadOptions) -> Picture:
        frames: list[Frame] = []
        with tifffile.TiffFile(self._path) as file:
            for offset, tags in self._pages.items():
                file.filehandle.seek(offset)
                page = tifffile.TiffPage(file, index=len(frames))
                # tifffile passes over a damaged tag, and would decode with that tag's default.
                if lost := self._layouts[offset] - {tag.code for tag in page.tags}:
                    raise ValueError(f"its tag {min(lost)}, which says how pixels are stored, cannot be read")
                frames.append(_frame(page, _samples(page, tags), tiff.read_metadata(tags, self._order)))
                frames[-1].orientation, frames[-1].stored = _orientation(tags), self._stored(page, tags)
        return Picture(frames)

    def _stored(self, page: TiffPage, tags: Directory) -> tiff.StoredPage | None:
        if page.compression not in (*_PLAIN, _JPEG):
            return None
        kept = {*exif.STORAGE - _NOT_LAYOUT, tiff.ICC}  # The profile too, since a CMYK frame has lost its own.
        layout = {code: tag for code, tag in tags.items() if code in kept}
        return tiff.StoredPage(self._path, self._order, layout, extents(page))


def _size(tags: Directory) -> tuple[int, int]:
    return ifd.number(tags, tiff.WIDTH), ifd.number(tags, tiff.HEIGHT)


def _orientation(tags: Directory) -> int:
    return turn if (turn := ifd.number(tags, exif.ORIENTATION)) in range(1, 9) else 1


def _samples(page: TiffPage, tags: Directory) -> np.ndarray:
    """Height x width x bands."""
    if page.photometric not in range(6) and page.compression not in (_JPEG, _OLD_JPEG):
        name = getattr(page.photometric, "name", page.photometric)
        raise UnmurkError(f"TIFFs in {name} colour are not supported", "save it as RGB")
    if page.dtype is None or not (page.dtype.kind in "bf" or page.dtype in (np.uint8, np.uint16)):
        raise UnmurkError(f"TIFFs of {page.dtype} samples are not supported", "save it as uint8, uint16 or float")
    planes, depth, height, width, bands = page.shaped
    if depth > 1:
        raise UnmurkError("TIFF volumes are not supported", "save its slices as pages")
    if (width, height) != _size(tags):
        raise ValueError("it states two sizes")
    check_size([(width, height * -(-planes * bands // 4))])  # Each four bands take the memory of one picture.
    check_size([(page.tilewidth, page.tilelength)])
    samples = decode_page(page, is_map=any(code in tags for code in geotiff.TAGS))
    return np.moveaxis(samples.reshape(planes, height, width, bands), 0, 2).reshape(height, width, -1)


def _frame(page: TiffPage, samples: np.ndarray, metadata: Metadata) -> Frame:
    photometric, extras = page.photometric, tuple(map(int, page.extrasamples))
    if photometric == _PALETTE:
        palette = np.asarray(page.colormap).T
        palette = palette >> 8 if palette.max() > 255 else palette
        return Frame(
            np.dstack([palette.astype(np.uint8)[samples[..., 0].astype(np.uint16)], samples[..., 1:2]]), metadata
        )
    if samples.dtype == bool:
        shown = ~samples if photometric == _WHITE_IS_ZERO else samples
        return Frame(shown[..., : 3 if shown.shape[2] > 2 else 1] * np.uint8(255), metadata, restorable=False)
    if samples.dtype.kind == "u" and isinstance(page.bitspersample, int):
        samples = as_depth(samples, samples.dtype, page.bitspersample)
    if photometric == _WHITE_IS_ZERO:
        samples[..., 0] = white(samples.dtype) - samples[..., 0]
    elif photometric == _CMYK:
        samples, metadata = colour.cmyk_to_srgb(samples, metadata.icc), replace(metadata, icc=b"")

    count = samples.shape[2]
    alphas = [count - len(extras) + n for n, kind in enumerate(extras) if kind != _UNSPECIFIED]
    bands = colour_bands(count, next(iter(alphas), None), geotiff.band_colours(metadata.geotiff))
    if _PREMULTIPLIED_ALPHA in extras:
        samples[..., bands] = unpremultiplied(samples[..., bands])
        extras = tuple(_ALPHA if kind == _PREMULTIPLIED_ALPHA else kind for kind in extras)

    frame = Frame(samples, metadata, restorable=photometric != _MASK, was_cmyk=photometric == _CMYK)
    nodata, is_rgb = geotiff.nodata(metadata.geotiff), count - len(extras) > 2
    if nodata is None and bands == list(range(count)) and is_rgb == (count > 2) and samples.dtype.kind == "u":
        return replace(frame, pixels=np.ascontiguousarray(samples))
    # Bands that the file leaves undescribed are extra ones.
    extras = (*[_UNSPECIFIED] * (count - len(extras) - (3 if is_rgb else 1)), *extras)
    frame.raster = Raster(samples, bands, nodata, extras)
    frame.pixels, frame.visible = frame.raster.extracted()
    if frame.pixels.dtype.kind == "f":
        _clip_to_unit_range(frame.pixels)
    return frame


def _clip_to_unit_range(pixels: np.ndarray) -> None:
    low, high = pixels.min(), pixels.max()
    if low < -_FLOAT_MARGIN or high > 1 + _FLOAT_MARGIN:
        raise UnmurkError(
            f"HDR or unscaled float TIFFs are not supported (values from {low:g} to {high:g})",
            "scale the values to run from 0 to 1, or save it with 16 bits",
        )
    pixels.clip(0, 1, out=pixels)


def write(picture: Picture, file: BinaryIO, options: WriteOptions) -> None:
    # Copied pages, maker notes and comments in Unicode all depend on the byte order that they came with.
    orders = [frame.stored.order for frame in picture.frames if frame.stored]
    order = next(iter(orders), ifd.byte_order(picture.frames[0].metadata.exif))
    pages: list[tuple[Directory, Iterable[bytes]]] = []
    for frame in picture.frames:
        layout, segments = _copied(frame.stored) if frame.stored else _encoded(frame, order, options.threads)
        may_pin = not pages and order == ifd.byte_order(frame.metadata.exif)
        pages.append((tiff.tags(frame.metadata, frame.orientation, may_pin=may_pin) | layout, segments))
    size = sum((frame.raster.samples if frame.raster else frame.pixels).nbytes for frame in picture.frames)
    tiff.write(file, pages, order, big=size > 2**32 - 2**28)


def _copied(page: tiff.StoredPage) -> tuple[Directory, Iterable[bytes]]:
    def bare(strip: bytes) -> bytes:
        """A strip can be a whole JPEG file, with its EXIF."""
        head = jpeg.START + jpeg.joined(jpeg.colour_coding(jpeg.header(strip)[0]))
        return head + jpeg.assembled(jpeg.coded(strip + jpeg.END))

    is_jpeg = ifd.number(page.layout, tiff.COMPRESSION) == _JPEG
    return page.layout, (bare(strip) if is_jpeg and strip else strip for strip in page.segments())


def _encoded(frame: Frame, order: ifd.Order, threads: int) -> tuple[Directory, Iterable[bytes]]:
    samples = frame.raster.filled(frame.pixels) if frame.raster else frame.pixels
    extras = frame.raster.extra_samples if frame.raster else (_ALPHA,) * frame.has_alpha
    height, width, count = samples.shape
    is_float, rows = samples.dtype.kind == "f", max(_STRIP_BYTES // samples[0].nbytes, 1)
    shorts = {
        tiff.BITS: [8 * samples.itemsize] * count,
        tiff.COMPRESSION: [_DEFLATE],
        tiff.PHOTOMETRIC: [_RGB if count - len(extras) > 2 else _BLACK_IS_ZERO],
        tiff.SAMPLES: [count],
        tiff.PLANAR: [1],
        tiff.PREDICTOR: [] if is_float else [2],  # Each sample as its difference from the one to its left.
        tiff.EXTRA_SAMPLES: list(extras),
        tiff.SAMPLE_FORMAT: [3] * count if is_float else [],
    }
    layout: Directory = {code: ifd.numbers(ifd.SHORT, *values) for code, values in shorts.items() if values}
    longs = {tiff.WIDTH: width, tiff.HEIGHT: height, tiff.ROWS_PER_STRIP: rows}

    def compressed(top: int) -> bytes:
        original = samples[top : top + rows]
        strip = original.copy()
        if not is_float:
            strip[:, 1:] -= original[:, :-1]
        return deflated(strip if order == sys.byteorder else strip.byteswap())

    def strips() -> Iterator[bytes]:
        with ThreadPoolExecutor(threads) as pool:
            yield from pool.map(compressed, range(0, height, rows))

    return layout | {code: ifd.numbers(ifd.LONG, value) for code, value in longs.items()}, strips()
