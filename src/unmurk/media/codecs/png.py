"""PNG and animated PNG."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np

from unmurk.media import colour
from unmurk.media.animation import Disposal, Patch, check_on_canvas, composited
from unmurk.media.codec import ReadOptions, WriteOptions
from unmurk.media.contents import Contents, Part, label
from unmurk.media.deflate import deflated
from unmurk.media.metadata import Block, Metadata, embedded, exif, photoshop
from unmurk.media.picture import Frame, Picture, truncated, upright_size

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PIXELS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"acTL", b"fcTL", b"fdAT")
_HINTS = (b"sBIT", b"bKGD", b"pHYs")  # These help to show the pixels that they came with.
_COLOUR = (b"gAMA", b"cHRM", b"sRGB", b"cICP", b"iCCP")
_TEXT = (b"tEXt", b"zTXt", b"iTXt")
_NAMES = {b"tIME": "time of last change", b"caBX": "content credentials", b"bKGD": "background colour"}
_NAMES |= dict.fromkeys((b"cLLI", b"mDCV"), "HDR light levels")
_XMP = b"XML:com.adobe.xmp"
_RAW = b"Raw profile type "  # ImageMagick's way, from before PNG had chunks for these.
_RAW_NAMES = (b"exif", b"app1", b"xmp", b"iptc", b"8bim", b"icc", b"icm")
_CONTROL = struct.Struct(">IIIIIHHBB")  # Number, width, height, left, top, delay as a fraction, disposal, blending.
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # By the number of channels.
_UP_FILTER = 2
_CHUNK_BYTES = 2**20
_INCH = 0.0254
_MAX_RATIO = 500


class Reader:
    def __init__(self, path: Path) -> None:
        self._chunks, self._damage = _chunks(path.read_bytes())
        self._first = dict(reversed(self._chunks))
        self._metadata = _read_metadata(self._chunks)
        self._orientation = exif.orientation(self._metadata.exif)
        self._size: tuple[int, int] = struct.unpack_from(">II", self._first[b"IHDR"])
        self._patches = self._read_patches() if b"acTL" in self._first else []
        self.sizes = [upright_size(self._size, self._orientation)] * max(len(self._patches), 1)

    def _read_patches(self) -> list[tuple[bytes, list[Block]]]:
        """Each frame's control chunk, and its data."""
        patches: list[tuple[bytes, list[Block]]] = []
        for kind, content in self._chunks:
            if kind == b"fcTL":
                _, width, height, left, top, *_ = _CONTROL.unpack(content)
                check_on_canvas(left, top, (width, height), self._size)
                patches.append((content, []))
            elif kind in (b"IDAT", b"fdAT") and patches:
                patches[-1][1].append((b"IDAT", content if kind == b"IDAT" else content[4:]))
        if len(patches) != (declared := int.from_bytes(self._first[b"acTL"][:4])):
            raise ValueError(f"it declares {declared} frames and holds {len(patches)}")
        return patches

    def contents(self) -> Contents:
        found = self._metadata.contents() | self._damage
        for kind, content in self._chunks:
            if kind in _TEXT and not _named_content(kind, content):
                found.add(Part("text", label(content.partition(b"\0")[0])))
            elif kind not in (*_PIXELS, *_COLOUR, *_TEXT, b"sBIT", b"pHYs", b"eXIf"):
                found.add(Part(_NAMES.get(kind, f"{label(kind)} chunk")))
        kinds = [kind for kind, _ in self._chunks]
        if self._patches and b"IDAT" in kinds[: kinds.index(b"fcTL")]:
            found.add(Part("picture for viewers without animation"))
        return found

    def decode(self, options: ReadOptions) -> Picture:
        if not self._patches:
            pixels = self._decoded(self._first[b"IHDR"][:8], [chunk for chunk in self._chunks if chunk[0] == b"IDAT"])
            return Picture([Frame(pixels, self._metadata, self._orientation)])
        patches, delays = [], []
        for control, data in self._patches:
            *_, left, top, numerator, denominator, disposal, blends = _CONTROL.unpack(control)
            patches.append(Patch(self._decoded(control[4:12], data), left, top, Disposal(disposal), bool(blends)))
            delays.append(1000 * numerator / (denominator or 100))
        shown = zip(composited((patches.pop(0) for _ in delays), self._size), delays, strict=True)
        frames = [Frame(pixels, self._metadata, self._orientation, delay) for pixels, delay in shown]
        return Picture(frames, "animation", plays=int.from_bytes(self._first[b"acTL"][4:]))

    def _decoded(self, size: bytes, data: list[Block]) -> np.ndarray:
        """libpng gets a file of these pixels alone. Pillow would cut 16 bits to 8."""
        palette = [(kind, self._first[kind]) for kind in (b"PLTE", b"tRNS") if kind in self._first]
        header = (b"IHDR", size + self._first[b"IHDR"][8:])
        return np.atleast_3d(imagecodecs.png_decode(b"".join(_pieces([header, *palette, *data]))))


def write(picture: Picture, file: BinaryIO, options: WriteOptions) -> None:
    first = picture.frames[0]
    header = struct.pack(">IIBBxxx", *first.size, 8 * first.pixels.itemsize, _COLOUR_TYPES[first.pixels.shape[2]])
    chunks = [(b"IHDR", header), *_metadata_chunks(first.metadata)]
    if picture.is_animation:
        chunks.append((b"acTL", struct.pack(">II", len(picture.frames), picture.plays)))
    number = 0  # Frames' control and data chunks share one sequence.
    for frame in picture.frames:
        if picture.is_animation:
            seconds = Fraction(frame.delay_ms / 1000).limit_denominator(int(65535 / max(frame.delay_ms / 1000, 1)) or 1)
            chunks.append((b"fcTL", _CONTROL.pack(number, *frame.size, 0, 0, *seconds.as_integer_ratio(), 0, 0)))
            number += 1
        data = _compressed(frame.pixels)
        for start in range(0, len(data), _CHUNK_BYTES):
            part = data[start : start + _CHUNK_BYTES]
            chunks.append((b"IDAT", part) if frame is first else (b"fdAT", number.to_bytes(4) + part))
            number += frame is not first
    file.writelines(_pieces(chunks))


def _compressed(pixels: np.ndarray) -> bytes:
    """Each row as its difference from the row above. libpng would take several times as long."""
    rows = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">")).reshape(len(pixels), -1).view(np.uint8)
    filtered = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
    filtered[:, 0], filtered[0, 1:] = _UP_FILTER, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    return deflated(filtered)


def strip(data: bytes) -> bytes:
    header, *chunks = _chunks(data)[0]
    kept = list(_metadata_chunks(_read_metadata([header, *chunks]).stripped()))
    needed = {*_PIXELS, *_HINTS} - {kind for kind, _ in kept}
    return b"".join(_pieces([header, *kept, *(chunk for chunk in chunks if chunk[0] in needed)]))


def _chunks(data: bytes) -> tuple[list[Block], Contents]:
    """The chunks, and what is passed over: text with a wrong checksum, and anything after the end."""
    chunks, passed_over, start = [], set(), len(_SIGNATURE)
    while (kind := data[start + 4 : start + 8]) != b"IEND":
        end = start + 12 + int.from_bytes(data[start : start + 4])
        if end > len(data):
            raise truncated()
        content = data[start + 8 : end - 4]
        if _checksum(kind, content) == data[end - 4 : end]:
            chunks.append((kind, content))
        elif kind in _TEXT:
            passed_over.add(Part("damaged text"))
        else:
            raise ValueError(f"its {label(kind)} chunk has a wrong checksum")
        start = end
    if not chunks or chunks[0][0] != b"IHDR" or len(chunks[0][1]) != 13:
        raise ValueError("it has no header")
    if data[start + 12 :].strip(b"\0\r\n "):
        passed_over.add(Part("data after the picture"))
    return chunks, passed_over


def _checksum(kind: bytes, content: bytes) -> bytes:
    return imagecodecs.deflate_crc32(content, zlib.crc32(kind)).to_bytes(4)


def _pieces(chunks: Iterable[Block]) -> Iterator[bytes]:
    yield _SIGNATURE
    for kind, content in (*chunks, (b"IEND", b"")):
        yield from (len(content).to_bytes(4), kind, content, _checksum(kind, content))


def _inflated(data: bytes) -> bytes:
    """Text or a profile, up to a size that none reaches in earnest."""
    return zlib.decompressobj().decompress(data, min(_MAX_RATIO * len(data), 2**28) + 2**12)


def _text(kind: bytes, content: bytes) -> bytes:
    rest = content.partition(b"\0")[2]
    if kind == b"iTXt":  # A compression flag and method, a language and a translated keyword come first.
        text = rest[2:].split(b"\0", 2)[-1]
        return _inflated(text) if rest[0] else text
    return _inflated(rest[1:]) if kind == b"zTXt" else rest


def _named_content(kind: bytes, content: bytes) -> Block | None:
    """The metadata in a chunk, under ImageMagick's name for it. Viewers pass over a chunk that they cannot read."""
    try:
        return _unpacked(kind, content)
    except ValueError, IndexError, zlib.error:
        return None


def _unpacked(kind: bytes, content: bytes) -> Block | None:
    keyword = content[:80].partition(b"\0")[0] if kind in _TEXT else b""
    if kind == b"eXIf":
        return b"exif", content
    if kind == b"iCCP":
        return b"icc", _text(b"zTXt", content)
    if kind == b"pHYs" and content[8:] == b"\1":
        return b"dpi", content
    if keyword == _XMP:
        return b"xmp", _text(kind, content)
    if keyword.startswith(_RAW) and (name := keyword.removeprefix(_RAW).lower()) in _RAW_NAMES:
        _, size, *lines = _text(kind, content).strip().splitlines()  # Then its bytes, in hexadecimal.
        return name, bytes.fromhex(b"".join(lines)[: 2 * int(size)].decode())
    return None


def _read_metadata(chunks: list[Block]) -> Metadata:
    found: dict[bytes, bytes] = {}
    native = []
    for kind, content in chunks:
        if named := _named_content(kind, content):
            if kind not in _TEXT or named[0] not in found:  # PNG's own chunks win over ImageMagick's.
                found[named[0]] = named[1]
        elif _suits_new_pixels(kind, content):
            native.append((kind, content))
    iptc = found.get(b"iptc", b"")
    across, down = struct.unpack_from(">II", found.get(b"dpi", bytes(8)))
    colours = {kind: content for kind, content in reversed(chunks) if kind in _COLOUR}
    icc = found.get(b"icc") or found.get(b"icm", b"")
    if icc:
        colours[b"iCCP"] = _profile_chunk(icc)
    else:
        colours.pop(b"iCCP", None)
    return Metadata(
        icc=_profile(colours, icc, grey=chunks[0][1][9] in (0, 4)),
        hdr=colour.hdr_codes(*codes[:2]) if len(codes := colours.get(b"cICP", b"")) == 4 else None,
        exif=(found.get(b"exif") or found.get(b"app1", b"")).removeprefix(exif.PREFIX),
        xmp=found.get(b"xmp", b""),
        photoshop=found.get(b"8bim") or (iptc if iptc.startswith(b"8BIM") else photoshop.from_iptc(iptc)),
        dpi=(across * _INCH, down * _INCH) if across and down else None,
        png_colour=tuple(colours.items()),
        native=tuple(native),
    )


def _suits_new_pixels(kind: bytes, content: bytes) -> bool:
    # A last letter in lower case marks a chunk as safe to copy. ImageMagick repeats EXIF as text, thumbnail and all.
    safe = kind == b"tIME" or kind[3:].islower()
    stale = kind in _TEXT and content.startswith((b"exif:thumb", b"exif:MakerNote", _RAW, _XMP))
    return safe and not stale and _SIGNATURE not in content and not any(embedded.jpegs(b"\0" + content))


def _profile(chunks: dict[bytes, bytes], icc: bytes, *, grey: bool) -> bytes:
    """The profile that says what the colour chunks do, in the standard's order of precedence."""
    if len(codes := chunks.get(b"cICP", b"")) == 4:
        return colour.profile_for_codes(codes[0], codes[1], grey=grey)
    if icc or b"sRGB" in chunks:
        return icc
    gamma = 1e5 / (int.from_bytes(chunks.get(b"gAMA", b"")[:4]) or 45455)
    chromaticities = colour.SRGB_CHROMATICITIES
    if len(chunks.get(b"cHRM", b"")) == 32:
        chromaticities = tuple(value / 1e5 for value in struct.unpack(">8I", chunks[b"cHRM"]))
    return colour.profile(chromaticities, gamma, grey=grey)


def _profile_chunk(icc: bytes) -> bytes:
    return b"ICC profile\0\0" + zlib.compress(icc)


def _metadata_chunks(metadata: Metadata) -> Iterator[Block]:
    if metadata.hdr and not metadata.png_colour:
        yield b"cICP", bytes([*metadata.hdr, 0, 1])  # As RGB, in the full range.
    elif metadata.icc and not metadata.png_colour:
        yield b"iCCP", _profile_chunk(metadata.icc)
    yield from metadata.png_colour
    if metadata.dpi:
        yield b"pHYs", struct.pack(">IIB", *(min(round(dots / _INCH), 2**31 - 1) for dots in metadata.dpi), 1)
    if metadata.exif:
        yield b"eXIf", metadata.exif
    if metadata.xmp:
        yield b"iTXt", _XMP + bytes(5) + metadata.whole_xmp
    if metadata.photoshop:
        lines = metadata.photoshop.hex("\n", -36)
        yield b"zTXt", _RAW + b"iptc\0\0" + zlib.compress(f"\niptc\n{len(metadata.photoshop):8}\n{lines}\n".encode())
    yield from metadata.native
