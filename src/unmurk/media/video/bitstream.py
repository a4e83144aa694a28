"""Keep only what a decoder needs of compressed video, which is not decoded here.

Cameras put their place, date and name between a frame's slices. Each codec has a list of what may stay, and a codec
that has none is not copied. Data that does not parse raises ValueError.
"""

import re
from collections.abc import Callable, Iterator

from unmurk.media.boxes import Fields

type Filter = Callable[[bytes], bytes]

# Codecs whose frames and headers have no place for anything but the picture.
_ONLY_PICTURES = ("vp8", "vp9", "prores", "ffv1", "h263", "flv1")

# Slices, parameter sets and delimiters, from table 7-1 of H.264 and of H.265. HEVC's 62 and 63 are Dolby Vision.
_H264_UNITS, _H264_SEI = {*range(1, 6), *range(7, 12), 13, 14, 15, 19, 20}, {6}
_HEVC_UNITS, _HEVC_SEI = {*range(10), *range(16, 22), *range(32, 38), 62, 63}, {39, 40}
# Buffering, field order, pan and scan, recovery points, film grain, 3D, orientation, HDR, 360 and alpha.
_SEI_MESSAGES = {0, 1, 2, 6, 19, 45, 47, 129, 137, 144, *range(147, 157), 165, 176}
_SEI_REGISTERED, _SEI_UNREGISTERED = 4, 5
_DYNAMIC_HDR = (b"\xb5\0\x3c", b"\xb5\0\x3b")  # HDR10+ and Dolby Vision, by their providers' codes in ITU-T T.35.
_X264_VERSION = re.compile(rb"\xdcE\xe9\xbd\xe6\xd9H\xb7\x96,\xd8 \xd9#\xee\xefx264 - core \d{1,4}")

_AV1_UNITS, _AV1_METADATA = {1, 2, 3, 4, 6, 7}, 5  # Headers, frames and tiles.
_AV1_PICTURE_METADATA = (b"\1", b"\2", b"\3", *(b"\4" + code for code in _DYNAMIC_HDR))  # HDR, and scalability.

_JPEG_TABLES, _JPEG_SCAN, _JPEG_END = {*range(0xC0, 0xD0), 0xDB, 0xDC, 0xDD}, 0xDA, 0xD9
_JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")


def stripped(codec: str, header: bytes) -> tuple[bytes, Filter]:
    """A stream's header with only what its decoder needs, and the function that does the same to each packet."""
    if codec in ("h264", "hevc"):
        return _Nal(is_hevc=codec == "hevc").stripped(header)
    if codec == "av1":
        return header[:4] + _av1(header[4:]) if header[:1] >= b"\x80" else _av1(header), _av1
    if codec == "mjpeg":
        return b"", _jpeg
    if codec in _ONLY_PICTURES:
        return header if codec == "ffv1" else b"", bytes
    raise ValueError(f"what {codec} may hide is not known")


class _Cursor(Fields):
    """It is true until all has been taken."""

    def __bool__(self) -> bool:
        return self._at < len(self._content)

    @property
    def at(self) -> int:
        return self._at


class _Nal:
    """H.264 and HEVC. Their units come after start codes, or after lengths if the header is MP4's kind."""

    def __init__(self, *, is_hevc: bool) -> None:
        self._is_hevc, self._length_size = is_hevc, 0

    def stripped(self, header: bytes) -> tuple[bytes, Filter]:
        if not header or header.startswith((b"\0\0\1", b"\0\0\0\1")):
            return self._packet(header), self._packet
        cursor = _Cursor(header)
        kept = cursor.take(22 if self._is_hevc else 5)
        self._length_size = (kept[-1] & 3) + 1
        if self._is_hevc:
            arrays = [(cursor.take(1), self._listed(cursor, cursor.number(2))) for _ in range(cursor.number(1))]
            filled = [kind + len(units).to_bytes(2) + _sized(units, 2) for kind, units in arrays if units]
            return kept + bytes([len(filled)]) + b"".join(filled), self._packet
        for reserved in (0xE0, 0):  # The sequence's parameter sets, and then the picture's.
            units = self._listed(cursor, cursor.number(1) & ~reserved)
            kept += bytes([reserved | len(units)]) + _sized(units, 2)
        format = header[cursor.at : cursor.at + 3]  # The High profiles add the chroma format and depths.
        return kept + (format + b"\0" if len(format) == 3 else b""), self._packet

    def _listed(self, cursor: _Cursor, count: int) -> list[bytes]:
        return [kept for _ in range(count) if (kept := self._unit(cursor.take(cursor.number(2))))]

    def _packet(self, data: bytes) -> bytes:
        if not self._length_size:
            units = (self._unit(unit.rstrip(b"\0")) for unit in data.split(b"\0\0\1")[1:])
            return b"".join(b"\0\0\0\1" + unit for unit in units if unit)
        cursor, kept = _Cursor(data), []
        while cursor:
            if unit := self._unit(cursor.take(cursor.number(self._length_size))):
                kept.append(unit)
        return _sized(kept, self._length_size)

    def _unit(self, unit: bytes) -> bytes:
        if not unit:
            return b""
        if self._is_hevc:
            kind, start, allowed, sei = unit[0] >> 1 & 63, 2, _HEVC_UNITS, _HEVC_SEI
        else:
            kind, start, allowed, sei = unit[0] & 31, 1, _H264_UNITS, _H264_SEI
        if kind not in sei:
            return unit if kind in allowed else b""
        # Within a unit, a 3 follows any two zeros that could be taken for the start of the next.
        messages = b"".join(_sei_messages(unit[start:].replace(b"\0\0\3", b"\0\0")))
        return messages and unit[:start] + re.sub(rb"\0\0(?=[\0-\3])", b"\0\0\3", messages + b"\x80")


def _sized(units: list[bytes], width: int) -> bytes:
    if any(len(unit) >> 8 * width for unit in units):
        raise ValueError("a unit is too long")
    return b"".join(len(unit).to_bytes(width) + unit for unit in units)


def _sei_messages(data: bytes) -> Iterator[bytes]:
    """A message's type and size are each a sum of bytes, of which all but the last are 255."""

    def number() -> int:
        total = 0
        while (byte := cursor.number(1)) == 255:
            total += 255
        return total + byte

    cursor = _Cursor(data.rstrip(b"\0").removesuffix(b"\x80"))
    while cursor:
        start, kind = cursor.at, number()
        payload = cursor.take(number())
        if kind in _SEI_MESSAGES or (kind == _SEI_REGISTERED and payload.startswith(_DYNAMIC_HDR)):
            yield data[start : cursor.at]
        elif kind == _SEI_UNREGISTERED and (version := _X264_VERSION.match(payload)):
            yield bytes([kind, version.end() + 1]) + version[0] + b"\0"  # Decoders work round old versions' faults.


def _av1(data: bytes) -> bytes:
    cursor, kept = _Cursor(data), []
    while cursor:
        start, header = cursor.at, cursor.number(1)
        cursor.take(header >> 2 & 1)  # The extension.
        size = 0 if header & 2 else len(data) - cursor.at
        for shift in range(0, 56 if header & 2 else 0, 7):
            size |= ((byte := cursor.number(1)) & 127) << shift
            if byte < 128:
                break
        kind, payload = header >> 3 & 15, cursor.take(size)
        if kind in _AV1_UNITS or (kind == _AV1_METADATA and payload.startswith(_AV1_PICTURE_METADATA)):
            kept.append(data[start : cursor.at])
    return b"".join(kept)


def _jpeg(data: bytes) -> bytes:
    """The tables and scans of one picture, and the Adobe segment that says whether it is RGB."""
    cursor = _Cursor(data)
    kept = [cursor.take(2)]
    if kept != [b"\xff\xd8"]:
        raise ValueError("a frame is no JPEG")
    is_scan = False
    while found := _JPEG_MARKER.search(data, cursor.at):
        before, marker = cursor.take(found.start() - cursor.at), cursor.take(2)
        kept += [before] * is_scan
        if marker[1] == _JPEG_END:
            return b"".join(kept) + marker
        size = cursor.number(2)
        content, is_scan = cursor.take(max(size - 2, 0)), marker[1] == _JPEG_SCAN
        is_adobe = marker[1] == 0xEE and content.startswith(b"Adobe") and len(content) == 12
        if is_scan or is_adobe or marker[1] in _JPEG_TABLES or content == b"CS=ITU601\0":  # FFmpeg's limited range.
            kept.append(marker + size.to_bytes(2) + content)
    raise ValueError("a frame has no end")
