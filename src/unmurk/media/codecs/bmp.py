"""BMP. Pillow reads it; it is written here, because Pillow's has no alpha and no profile."""

import io
import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL.BmpImagePlugin import BmpImageFile

from unmurk.media.codec import ReadOptions, WriteOptions
from unmurk.media.contents import Contents, Part
from unmurk.media.metadata import Metadata
from unmurk.media.picture import Frame, Picture

_FILE_HEADER = struct.Struct("<2sI4xI")
_V5_HEADER = struct.Struct("<IiiHHIIiiI4x4I4s48xIII4x")
_EMBEDDED, _SRGB = b"DEBM", b"BGRs"
_MASKS = (0xFF0000, 0xFF00, 0xFF, 0xFF000000)
_INCH = 0.0254


class Reader:
    def __init__(self, path: Path) -> None:
        self._data = path.read_bytes()
        self._image = _opened(self._data)
        self.sizes = [self._image.size]
        dpi = self._image.info.get("dpi", (0, 0))
        self._metadata = Metadata(icc=self._data[_profile(self._data)], dpi=dpi if all(dpi) else None)

    def contents(self) -> Contents:
        beyond = self._data[max(_rows(self._data).stop, _profile(self._data).stop) :].strip(b"\0")
        return self._metadata.contents() | ({Part("data after the picture")} if beyond else set())

    def decode(self, options: ReadOptions) -> Picture:
        mode = {"1": "L", "P": "RGB"}.get(self._image.mode, self._image.mode)
        return Picture([Frame(np.atleast_3d(np.asarray(self._image.convert(mode))), self._metadata)])


def _opened(data: bytes) -> BmpImageFile:
    return BmpImageFile(io.BytesIO(data))  # `Image.open` has a lower limit on pixels than ours.


def _profile(data: bytes) -> slice:
    if data[_FILE_HEADER.size] == _V5_HEADER.size:
        *_, space, _, start, size = _V5_HEADER.unpack_from(data, _FILE_HEADER.size)
        if space == _EMBEDDED:
            return slice(_FILE_HEADER.size + start, _FILE_HEADER.size + start + size)
    return slice(0, 0)


def _rows(data: bytes) -> slice:
    image = _opened(data)
    decoder, _, start, arguments = image.tile[0]
    assert isinstance(arguments, tuple)
    size = arguments[1] * image.height if decoder == "raw" else int.from_bytes(data[34:38], "little") or len(data)
    return slice(start, start + size)


def strip(data: bytes) -> bytes:
    """The headers, the palette, the rows and the profile stay where they are, and all else is erased."""
    rows, profile = _rows(data), _profile(data)
    palette = _opened(data).palette
    tables = len(palette.palette) if palette else 4 * 256  # Pillow gives none for greys, nor the channels' masks.
    headers = slice(0, min(_FILE_HEADER.size + data[_FILE_HEADER.size] + tables, rows.start))
    kept = bytearray(min(max(rows.stop, profile.stop), len(data)))
    for span in (headers, rows, profile):
        kept[span] = data[span]
    kept[2:6] = len(kept).to_bytes(4, "little")
    return bytes(kept)


def write(picture: Picture, file: BinaryIO, options: WriteOptions) -> None:
    frame = picture.frames[0]
    (width, height), icc = frame.size, frame.metadata.icc
    channels = [[0], [0, 0, 0, 1], [2, 1, 0], [2, 1, 0, 3]][frame.pixels.shape[2] - 1]
    rows = frame.pixels[::-1, :, channels].reshape(height, -1)
    rows = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4)))
    palette = b"".join(bytes([level, level, level, 0]) for level in range(256)) if len(channels) == 1 else b""
    rows_start = _V5_HEADER.size + len(palette)
    info = _V5_HEADER.pack(
        *(_V5_HEADER.size, width, height, 1, 8 * len(channels), 3 if frame.has_alpha else 0, rows.size),
        *(round(dots / _INCH) for dots in frame.metadata.dpi or (0, 0)),
        *(len(palette) // 4, *_MASKS, _EMBEDDED if icc else _SRGB, 4, rows_start + rows.size if icc else 0, len(icc)),
    )
    start = _FILE_HEADER.size + rows_start
    file.writelines([_FILE_HEADER.pack(b"BM", start + rows.size + len(icc), start), info, palette, rows.tobytes(), icc])
