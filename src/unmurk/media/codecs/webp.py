"""WebP, still and animated."""

import io
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image
from PIL.WebPImagePlugin import WebPImageFile

from unmurk.media.codec import ReadOptions, WriteOptions
from unmurk.media.contents import Contents, Part, label
from unmurk.media.metadata import Block, Metadata, exif, ifd
from unmurk.media.picture import Frame, Picture, Size, truncated, upright_size

QUALITY = 92

_ANIMATED, _HAS_XMP, _HAS_EXIF, _HAS_ALPHA, _HAS_ICC = 0x02, 0x04, 0x08, 0x10, 0x20
_PIXELS = (b"ALPH", b"VP8 ", b"VP8L")
_UNDERSTOOD = (*_PIXELS, b"VP8X", b"ANIM", b"ANMF", b"ICCP", b"EXIF", b"XMP ")
_REPLACES_CANVAS = b"\x02"
_LOSSLESS_EFFORT = 25


class Reader:
    def __init__(self, path: Path) -> None:
        self._data = path.read_bytes()
        chunks = _file_chunks(self._data)
        self._found = dict(chunks)
        self._patches = [content for kind, content in chunks if kind == b"ANMF"]
        self._kinds = {*self._found, *(kind for patch in self._patches for kind, _ in _chunks(patch[16:]))}
        self._metadata = _read_metadata(self._found)
        self._orientation = exif.orientation(self._metadata.exif)
        self.sizes = [upright_size(_size(*chunks[0]), self._orientation)] * max(len(self._patches), 1)

    def contents(self) -> Contents:
        found = {Part(f"{label(kind)} chunk") for kind in self._kinds if kind not in _UNDERSTOOD}
        if self._data[8 + int.from_bytes(self._data[4:8], "little") :].strip(b"\0"):
            found.add(Part("data after the picture"))
        return found | self._metadata.contents()

    def decode(self, options: ReadOptions) -> Picture:
        delays = [int.from_bytes(patch[12:15], "little") for patch in self._patches] or [0]
        shown = zip(self._pixels(), delays, strict=True)
        frames = [Frame(pixels, self._metadata, self._orientation, delay) for pixels, delay in shown]
        plays = int.from_bytes(self._found.get(b"ANIM", b"")[4:6], "little")
        return Picture(frames, "animation", plays, lossless=b"VP8 " not in self._kinds)

    def _pixels(self) -> Iterator[np.ndarray]:
        image = WebPImageFile(io.BytesIO(self._data))
        for index in range(image.n_frames):
            image.seek(index)
            yield np.asarray(image)


def _size(kind: bytes, content: bytes) -> Size:
    """From a file's first chunk. libwebp would make room for the whole canvas before it says how large that is."""
    if kind == b"VP8X":
        return 1 + int.from_bytes(content[4:7], "little"), 1 + int.from_bytes(content[7:10], "little")
    if kind == b"VP8L":
        bits = int.from_bytes(content[1:5], "little")
        return 1 + (bits & 0x3FFF), 1 + (bits >> 14 & 0x3FFF)
    width, height = struct.unpack_from("<HH", content, 6)
    return width & 0x3FFF, height & 0x3FFF


def _read_metadata(chunks: dict[bytes, bytes]) -> Metadata:
    block = chunks.get(b"EXIF", b"").removeprefix(exif.PREFIX)
    dpi = exif.dpi(ifd.from_block(block))
    return Metadata(icc=chunks.get(b"ICCP", b""), exif=block, xmp=chunks.get(b"XMP ", b""), dpi=dpi)


def write(picture: Picture, file: BinaryIO, options: WriteOptions) -> None:
    """Frames are joined here, because libwebp would merge equal ones."""
    first = picture.frames[0]
    lossless = picture.lossless and not options.quality
    level = _LOSSLESS_EFFORT if lossless else options.quality or max(picture.quality, QUALITY)
    size = b"".join((side - 1).to_bytes(3, "little") for side in first.size)

    def encoded(frame: Frame) -> list[Block]:
        alone = io.BytesIO()
        Image.fromarray(frame.pixels).save(alone, "WEBP", quality=level, lossless=lossless, exact=lossless, method=2)
        return [chunk for chunk in _file_chunks(alone.getvalue()) if chunk[0] in _PIXELS]

    if picture.is_animation:
        body = [(b"ANIM", struct.pack("<IH", 0, min(picture.plays, 65535)))]
        for frame in picture.frames:
            head = bytes(6) + size + min(round(frame.delay_ms), 2**24 - 1).to_bytes(3, "little") + _REPLACES_CANVAS
            body.append((b"ANMF", head + _joined(encoded(frame))))
    else:
        body = encoded(first)
    file.write(_extended(picture.is_animation * _ANIMATED | first.has_alpha * _HAS_ALPHA, size, body, first.metadata))


def strip(data: bytes) -> bytes:
    chunks = _file_chunks(data)
    body = [
        (kind, content[:16] + _joined(chunk for chunk in _chunks(content[16:]) if chunk[0] in _PIXELS))
        if kind == b"ANMF"
        else (kind, content)
        for kind, content in chunks
        if kind in (*_PIXELS, b"ANIM", b"ANMF")
    ]
    kind, header = chunks[0]
    if kind != b"VP8X":
        return _file(body)
    return _extended(header[0] & (_ANIMATED | _HAS_ALPHA), header[4:10], body, _read_metadata(dict(chunks)).stripped())


def _extended(flags: int, size: bytes, body: list[Block], metadata: Metadata) -> bytes:
    packet = metadata.whole_xmp
    flags |= bool(metadata.icc) * _HAS_ICC | bool(metadata.exif) * _HAS_EXIF | bool(packet) * _HAS_XMP
    header = (b"VP8X", struct.pack("<I", flags) + size)
    return _file([header, (b"ICCP", metadata.icc), *body, (b"EXIF", metadata.exif), (b"XMP ", packet)])


def _file_chunks(data: bytes) -> list[Block]:
    return list(_chunks(next(_chunks(data))[1].removeprefix(b"WEBP")))


def _file(chunks: Iterable[Block]) -> bytes:
    return _joined([(b"RIFF", b"WEBP" + _joined(chunks))])


def _chunks(data: bytes) -> Iterator[Block]:
    start = 0
    while start + 8 <= len(data):
        kind, size = struct.unpack_from("<4sI", data, start)
        if start + 8 + size > len(data):
            raise truncated()
        yield kind, data[start + 8 : start + 8 + size]
        start += 8 + size + size % 2


def _joined(chunks: Iterable[Block]) -> bytes:
    return b"".join(struct.pack("<4sI", kind, len(data)) + data + bytes(len(data) % 2) for kind, data in chunks if data)
