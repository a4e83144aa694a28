"""Decode a TIFF page, and refuse what tifffile would make up: strips that are missing, and the end of a short one."""

import math
from functools import partial

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, FILLORDER, TIFF, TiffPage

from unmurk.engine.cores import side_by_side
from unmurk.media.picture import truncated
from unmurk.media.strict_jpeg import decode
from unmurk.media.structures import jpeg

_FAX = COMPRESSION.CCITTRLE, COMPRESSION.CCITTFAX3, COMPRESSION.CCITTFAX4


def extents(page: TiffPage) -> list[tuple[int, int]]:
    """The offset and the size of each strip or tile."""
    return list(zip(page.dataoffsets, page.databytecounts, strict=False))


def decode_page(page: TiffPage, *, is_map: bool) -> np.ndarray:
    stated, file = extents(page), page.parent.filehandle
    if any(offset + size > file.size for offset, size in stated):
        raise truncated()
    # GDAL leaves out the tiles of a map that hold no data.
    if len(stated) < math.prod(page.chunked) or not all(all(each) or (is_map and not any(each)) for each in stated):
        raise ValueError("some of its strips are missing")
    file.set_lock(True)
    samples: np.ndarray = side_by_side(page.asarray, partial(_check_segments, page))[0]
    return samples


def _check_segments(page: TiffPage) -> None:
    """tifffile only logs what is wrong with a strip, and a program may turn that log off. So each is decoded again."""
    is_jpeg, file = page.compression == COMPRESSION.JPEG, page.parent.filehandle
    gives_pictures = page.compression in {*TIFF.IMAGE_COMPRESSIONS, *_FAX}  # tifffile pads only plain bytes.
    if page.is_contiguous or (gives_pictures and not is_jpeg):
        return
    for index, (offset, size) in enumerate(extents(page)[: math.prod(page.chunked)]):
        with file.lock:
            file.seek(offset)
            data = file.read(size)
        if data and is_jpeg:
            tables = (page.jpegtables or jpeg.START).removesuffix(jpeg.END)
            decode(tables + data[len(jpeg.START) :], page.shaped[-1])
        elif data and not _is_whole(page, index, data):
            raise ValueError("one of its strips ends early")


def _is_whole(page: TiffPage, index: int, data: bytes) -> bool:
    _, (_, _, top, left, _), (_, rows, columns, bands) = page.decode(None, index)
    bits = page.bitspersample * bands if isinstance(page.bitspersample, int) else sum(page.bitspersample)
    if page.fillorder == FILLORDER.LSB2MSB:
        data = bytes(imagecodecs.bitorder_decode(data))
    room = math.prod(page.chunks) * np.dtype(page.dtype).itemsize
    length = memoryview(TIFF.DECOMPRESSORS[page.compression](data, out=room)).nbytes
    # Some writers cut the tiles at the picture's edges.
    rows_inside, columns_inside = min(rows, page.imagelength - top), min(columns, page.imagewidth - left)
    whole, *cut = (
        height * math.ceil(width * bits / 8)
        for height, width in [(rows, columns), (rows_inside, columns), (rows_inside, columns_inside)]
    )
    return length >= whole or length in cut
