"""JPEG, and its stereo form, MPO."""

import struct
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np

from unmurk.media import colour
from unmurk.media.codec import ReadOptions, WriteOptions
from unmurk.media.contents import Contents
from unmurk.media.gain_maps import GainMap, in_jpeg
from unmurk.media.metadata import Block, Metadata, exif
from unmurk.media.picture import Frame, Picture, upright_size
from unmurk.media.samples import as_depth
from unmurk.media.strict_jpeg import decode
from unmurk.media.structures import jpeg as segments

MIN_QUALITY = 90  # Restoring brings out detail that the source's own quality may be too coarse for.
_LOSSLESS_SOURCE_QUALITY = 95
_DRAFT_SIDE = 400


class _View:
    def __init__(self, data: bytes) -> None:
        self.data, self.trailer = segments.split_trailer(data)
        self.header, self.scan_start = segments.header(self.data)
        self.metadata = segments.read_metadata(self.header)
        self.orientation = exif.orientation(self.metadata.exif)
        frame = segments.frame_header(self.header)
        self.bits, height, width, self.channels = struct.unpack_from(">BHHB", frame)
        self.size = upright_size((width, height), self.orientation)
        self.component_names = frame[6::3]
        self.subsampled = self.channels == 3 and frame[7::3] == b"\x22\x11\x11"

    def decode(self, *, draft: bool) -> Frame:
        pixels = decode(self.data, self.channels, _DRAFT_SIDE if draft else 0)
        pixels = as_depth(pixels, pixels.dtype, self.bits)
        if self.channels != 4:
            # A draft has lost the grain by which photos are told from graphics.
            return Frame(pixels, self.metadata, self.orientation, is_photo=draft or None)
        pixels = colour.cmyk_to_srgb(~pixels, self.metadata.icc)  # Inks are stored inverted.
        return Frame(pixels, replace(self.metadata, icc=b""), self.orientation, was_cmyk=True)


class Reader:
    def __init__(self, path: Path) -> None:
        self._data = path.read_bytes()
        self._views = _views(self._data)
        self.sizes = [view.size for view in self._views]

    def contents(self) -> Contents:
        return {part for view in self._views for part in view.metadata.contents() | segments.contents(view.header)}

    def decode(self, options: ReadOptions) -> Picture:
        first = self._views[0]
        frames = [view.decode(draft=options.draft) for view in self._views]
        frames[0].gain_map = None if options.draft else in_jpeg.read(self._data, first.metadata.exif)
        return Picture(
            frames,
            "views",
            lossless=False,
            quality=_quality(_tables(first.header)),
            subsampled=first.subsampled,
            bit_depth=first.bits,
            contents=set() if options.draft else self._beyond_header(),
        )

    def _beyond_header(self) -> Contents:
        """What lies between the scans and after the end. It takes a pass over the file, and no result has any."""
        first = self._views[0]
        found = list(segments.walk(first.data if first.data.endswith(segments.END) else first.data + segments.END))
        later = [segment for segment, start, _ in found if start > first.scan_start]
        parts = segments.contents(later) | segments.read_metadata(later).contents() | segments.attachment(first.trailer)
        end = found[-1][2]
        for span, is_view in segments.listed(self._data):
            parts |= segments.attachment(first.data[end : span.start])
            parts |= set() if is_view else segments.attachment(self._data[span])
            end = max(end, span.stop)
        return parts | segments.attachment(first.data[end:])


def _views(data: bytes) -> list[_View]:
    return [_View(data), *(_View(data[span]) for span, is_view in segments.listed(data) if is_view)]


def write(picture: Picture, file: BinaryIO, options: WriteOptions) -> None:
    level = options.quality or max(picture.quality or _LOSSLESS_SOURCE_QUALITY, MIN_QUALITY)
    views: list[tuple[bytes, segments.Buffer]] = []
    for frame in picture.frames:
        metadata, maps = _with_gain_map(frame.metadata, frame.gain_map)
        deep = frame.pixels.dtype != np.uint8  # Only where the source was a 12-bit JPEG.
        encoded = imagecodecs.jpeg8_encode(
            frame.pixels >> 4 if deep else np.ascontiguousarray(frame.pixels),
            level,
            subsampling="420" if picture.subsampled else "444",
            bitspersample=12 if deep else 8,
        )
        views += [(segments.joined(segments.metadata_segments(metadata)), segments.without_jfif(encoded)), *maps]
    file.writelines(segments.joined_views(views, stereo=not maps))


def strip(data: bytes) -> bytes:
    views: list[tuple[bytes, segments.Buffer]] = []
    shown = _views(data)
    for view in shown:
        gain_map = in_jpeg.read(data, view.metadata.exif) if len(shown) == 1 else None
        metadata, maps = _with_gain_map(view.metadata.stripped(), gain_map)
        jfif, *kept = segments.metadata_segments(metadata)
        coding = segments.colour_coding(view.header)
        adobe = [segment for segment in coding if segments.is_kind(segment, segments.ADOBE)]
        # A JFIF segment holds the DPI but also declares YCbCr, so a file in other colours gets none.
        is_ycbcr = len(adobe) < len(coding) or not (adobe or view.channels == 4 or view.component_names == b"RGB")
        head = [jfif] * is_ycbcr + kept + adobe
        views += [(segments.joined(head), segments.assembled(segments.coded(view.data + segments.END))), *maps]
    return b"".join(segments.joined_views(views, stereo=not maps))


def _with_gain_map(metadata: Metadata, gain_map: GainMap | None) -> tuple[Metadata, list[tuple[bytes, bytes]]]:
    if gain_map is None:
        return metadata, []
    metadata, view = in_jpeg.attached(gain_map, metadata)
    return metadata, [view]


def _tables(header: list[Block]) -> tuple[tuple[int, ...], ...]:
    """The quantisation tables: brightness first, then colour."""
    tables = {}
    for marker, content in header:
        while marker == segments.TABLES and content:
            wide, number = divmod(content[0], 16)
            tables[number] = struct.unpack_from(">64H" if wide else "64B", content, 1)
            content = content[129 if wide else 65 :]
    return tuple(tables[number] for number in sorted(tables))


@cache
def _tables_at(quality: int) -> tuple[tuple[int, ...], ...]:
    return _tables(segments.header(bytes(imagecodecs.jpeg8_encode(np.zeros((1, 1, 3), np.uint8), quality)))[0])


@lru_cache
def _quality(tables: tuple[tuple[int, ...], ...]) -> int:
    """The lowest quality, from MIN_QUALITY up, that is nowhere coarser than these tables."""
    for quality in range(MIN_QUALITY, 100):
        ours = _tables_at(quality)
        if tables and all(np.less_equal(ours[min(n, 1)], table).all() for n, table in enumerate(tables)):
            return quality
    return 100
