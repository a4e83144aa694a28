"""JPEG XL. imagecodecs codes the pixels but hides the header, which has the colour space and the orientation."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np

from unmurk.engine.transfer import GAMMAS, HDR_TRANSFERS
from unmurk.errors import UnmurkError
from unmurk.media import colour
from unmurk.media.boxes import box, boxes, children
from unmurk.media.codec import ReadOptions, WriteOptions
from unmurk.media.contents import Contents, Part, label
from unmurk.media.metadata import Block, Metadata, exif, ifd
from unmurk.media.picture import Frame, Picture, Size, truncated, upright_size
from unmurk.media.samples import as_depth, unpremultiplied
from unmurk.media.structures import jpeg

QUALITY = 92

_SIGNATURE = b"\xff\x0a"
_CONTAINER = box(b"JXL ", b"\r\n\x87\n") + box(b"ftyp", b"jxl \0\0\0\0jxl ")
_UNDERSTOOD = (b"JXL ", b"ftyp", b"jxll", b"jxli", b"jxlc", b"jxlp", b"Exif", b"xml ")
_NAMES = {b"jbrd": "data for rebuilding the original JPEG", b"jhgm": "gain map", b"jumb": "content credentials"}
_MAX_UNPACKED = 2**24
_EFFORT = 4
_FLOAT_MARGIN = 0.5  # Lossy coding overshoots white.

# The four ways in which a number may be coded, each as an offset and a count of bits. Two bits choose among them.
_SIDE = ((1, 9), (1, 13), (1, 18), (1, 30))
_ENUM = ((0, 0), (1, 0), (2, 4), (18, 6))
_INTEGER_BITS, _FLOAT_BITS = ((8, 0), (10, 0), (12, 0), (1, 6)), ((32, 0), (16, 0), (24, 0), (1, 6))
_CHROMATICITY = ((0, 19), (1 << 19, 19), (1 << 20, 20), (1 << 21, 21))
_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))
_GREY, _CUSTOM = 1, 2
_WHITES = {10: (1 / 3, 1 / 3), 11: (0.314, 0.351)}


class _Bits:
    """Reads a codestream's first bytes. Runs of bits are text, in the order of reading, so that they can be joined."""

    def __init__(self, data: bytes) -> None:
        self.text, self.at = "".join(f"{byte:08b}"[::-1] for byte in data[:2048]), 0

    def read(self, count: int) -> int:
        self.at += count
        if self.at > len(self.text):
            raise truncated()
        return int("0" + self.text[self.at - count : self.at][::-1], 2)

    def coded(self, ways: tuple[tuple[int, int], ...]) -> int:
        offset, count = ways[self.read(2)]
        return offset + self.read(count)

    def since(self, start: int) -> str:
        return self.text[start : self.at]


def _written(value: int, count: int) -> str:
    return f"{value:0{count}b}"[::-1]


@dataclass
class _Header:
    """The defaults are the standard's."""

    size: Size
    orientation: int = 1
    bits: int = 8
    premultiplied: bool = False
    is_xyb: bool = True  # Lossy, and stored in a space of its own, from which the decoder converts.
    icc: bytes | None = b""  # None for an embedded profile.
    # As runs of bits, for a new header:
    size_bits: str = ""
    depth_bits: str = "000"
    channel_bits: str = "100"
    colour_bits: str = "1"
    end: int = 0  # The byte at which the frames begin, if the header has no optional parts.


def _read_header(stream: bytes) -> _Header:
    bits = _Bits(stream)
    bits.read(16)
    header = _Header(_size(bits), size_bits=bits.since(0))
    if not bits.read(1):
        if has_extra_fields := bits.read(1):
            header.orientation = 1 + bits.read(3)
            if bits.read(1):
                _size(bits)  # At which to show it.
            if bits.read(1) or bits.read(1):
                raise UnmurkError("JPEG XL animations and previews are not supported", "save it as AVIF, WebP or PNG")
        start = bits.at
        header.bits, header.depth_bits = _depth(bits), bits.since(start)
        start = bits.at
        bits.read(1)
        header.premultiplied, header.channel_bits = _alpha(bits), bits.since(start)
        header.is_xyb, start = bool(bits.read(1)), bits.at
        header.icc, header.colour_bits = _profile(bits), bits.since(start)
        bits.read(has_extra_fields + 2)  # Tone mapping, and extensions.
    header.end = (bits.at + 1 + 7) // 8  # After a last flag, and padding.
    return header


def _size(bits: _Bits) -> Size:
    is_small = bits.read(1)

    def side() -> int:
        return 8 * (1 + bits.read(5)) if is_small else bits.coded(_SIDE)

    height, ratio = side(), bits.read(3)
    return height * _RATIOS[ratio - 1][0] // _RATIOS[ratio - 1][1] if ratio else side(), height


def _depth(bits: _Bits) -> int:
    is_float = bits.read(1)
    count = bits.coded(_FLOAT_BITS if is_float else _INTEGER_BITS)
    bits.read(4 * is_float)
    return count


def _alpha(bits: _Bits) -> bool:
    """Read the extra channels, and say whether alpha is premultiplied."""
    count = bits.coded(((0, 0), (1, 0), (2, 4), (1, 12)))
    if count == 0 or (count == 1 and bits.read(1)):
        return False
    if count > 1 or bits.coded(_ENUM) != 0:
        raise UnmurkError("JPEG XL files with channels besides colour and alpha are not supported", "save it as RGB")
    _depth(bits)
    bits.coded(((0, 0), (3, 0), (4, 0), (1, 3)))  # Subsampling.
    bits.read(8 * bits.coded(((0, 0), (0, 4), (16, 5), (48, 10))))  # Its name.
    return bool(bits.read(1))


def _profile(bits: _Bits) -> bytes | None:
    def chromaticities(count: int) -> tuple[float, ...]:
        packed = [bits.coded(_CHROMATICITY) for _ in range(2 * count)]
        return tuple((-(value + 1 >> 1) if value & 1 else value >> 1) / 1e6 for value in packed)

    if bits.read(1):
        return b""
    is_embedded, space = bits.read(1), bits.coded(_ENUM)
    if is_embedded:
        return None
    code = bits.coded(_ENUM)
    white = chromaticities(1) if code == _CUSTOM else _WHITES.get(code, colour.SRGB_CHROMATICITIES[:2])
    code = 1 if space == _GREY else bits.coded(_ENUM)
    primaries = chromaticities(3) if code == _CUSTOM else colour.chromaticities(code)[2:]
    gamma = 1e7 / bits.read(24) if bits.read(1) else _gamma(bits.coded(_ENUM))
    bits.coded(_ENUM)  # The rendering intent.
    return colour.profile((*white, *primaries), gamma, grey=space == _GREY)


def _gamma(transfer: int) -> float | None:
    """The exponent that an H.273 code point stands for; None for sRGB's curve."""
    if transfer in HDR_TRANSFERS:
        raise UnmurkError(f"JPEG XL in {HDR_TRANSFERS[transfer]} is not supported", "save it as AVIF or PNG")
    return GAMMAS.get(transfer)


def _parts(data: bytes) -> tuple[bytes, list[Block]]:
    """The codestream, and the boxes around it."""
    if data.startswith(_SIGNATURE):
        return data, []
    if any(each.end > len(data) for each in boxes(data)):
        raise truncated()
    found = [
        (content[:4], bytes(imagecodecs.brotli_decode(content[4:], out=_MAX_UNPACKED)))
        if kind == b"brob" and content[:4] in (b"Exif", b"xml ")
        else (content[:4] if kind == b"brob" else kind, content)
        for kind, content in children(data)
    ]
    pieces = (content if kind == b"jxlc" else content[4:] for kind, content in found if kind in (b"jxlc", b"jxlp"))
    return b"".join(pieces), found


def _read_metadata(found: list[Block]) -> Metadata:
    block = dict(found).get(b"Exif", b"")
    block = block[4 + int.from_bytes(block[:4]) :]
    return Metadata(exif=block, xmp=dict(found).get(b"xml ", b""), dpi=exif.dpi(ifd.from_block(block)))


class Reader:
    def __init__(self, path: Path) -> None:
        self._data = path.read_bytes()
        self._stream, self._boxes = _parts(self._data)
        self._header = _read_header(self._stream)
        self._was_jpeg = b"jbrd" in dict(self._boxes)
        if self._header.icc is None and not self._was_jpeg:
            raise UnmurkError("JPEG XL files with an embedded ICC profile are not supported", "save it as PNG or TIFF")
        self._metadata = replace(_read_metadata(self._boxes), icc=self._header.icc or b"")
        self.sizes = [upright_size(self._header.size, self._header.orientation)]

    def contents(self) -> Contents:
        others = (kind for kind, _ in self._boxes if kind not in _UNDERSTOOD)
        return self._metadata.contents() | {Part(_NAMES.get(kind, f"{label(kind)} box")) for kind in others}

    def decode(self, options: ReadOptions) -> Picture:
        header, metadata = self._header, self._metadata
        pixels = np.atleast_3d(imagecodecs.jpegxl_decode(self._stream, keeporientation=True))
        if pixels.dtype.kind != "f":
            pixels = as_depth(pixels, pixels.dtype, header.bits)
        elif not pixels.max() <= 1 + _FLOAT_MARGIN:
            raise UnmurkError("HDR stills (float beyond 1) are not supported", "export the picture as SDR")
        else:
            pixels.clip(0, 1, out=pixels)
        if header.icc is None:  # The JPEG that it was made from has the same profile.
            original = bytes(imagecodecs.jpegxl_decode_jpeg(self._data, numthreads=1))
            metadata = replace(metadata, icc=jpeg.read_metadata(jpeg.header(original)[0]).icc)
        else:
            metadata = replace(metadata, native=((b"colr", header.colour_bits.encode()),))
        frame = Frame(unpremultiplied(pixels) if header.premultiplied else pixels, metadata, header.orientation)
        lossless = not (header.is_xyb or self._was_jpeg)
        return Picture([frame], lossless=lossless, bit_depth=header.bits, contents=metadata.contents())


def write(picture: Picture, file: BinaryIO, options: WriteOptions) -> None:
    frame = picture.frames[0]
    pixels, icc = frame.pixels, frame.metadata.icc
    lossless = picture.lossless and not options.quality
    colour_bits = dict(frame.metadata.native).get(b"colr", b"").decode()
    if not colour_bits:  # A profile cannot be written, so this is sRGB: grey or not, D65, its curve, relative intent.
        pixels, icc = colour.to_srgb(pixels, icc), b""
        colour_bits = "00" + "10" + "10" + "0" + "01" + _written(13 - 2, 4) + "10" if frame.is_grey else "1"
    if not lossless and (icc or pixels.dtype != np.uint8):  # The encoder takes all but bytes for linear sRGB.
        lossless = frame.has_alpha  # Not every decoder takes alpha as floats.
        pixels = pixels if lossless else colour.to_linear_srgb(pixels, icc)
    encoded = imagecodecs.jpegxl_encode(
        np.ascontiguousarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels),
        None if lossless else min(options.quality or QUALITY, 99),
        lossless=lossless,
        effort=_EFFORT,
        planar=False,
        numthreads=options.threads,
    )
    stream, found = _parts(bytes(encoded))
    header = _read_header(stream)
    if pixels.dtype != frame.pixels.dtype:
        header.depth_bits = "011" + _written(8 * min(frame.pixels.itemsize, 2) - 1, 6)
    text = "".join(
        [
            *(
                header.size_bits,
                "01",
                _written(frame.orientation - 1, 3),
                "000",
            ),  # No other size, preview or animation.
            *(header.depth_bits, header.channel_bits, _written(header.is_xyb, 1), colour_bits),
            "1001",  # The default tone mapping, no extensions, and the default transform.
        ]
    )
    head = int(text[::-1], 2).to_bytes((len(text) + 7) // 8, "little")
    file.write(_file(head + stream[header.end :], found, frame.metadata))


def strip(data: bytes) -> bytes:
    stream, found = _parts(data)
    return _file(stream, found, Metadata(xmp=_read_metadata(found).stripped().xmp))


def _file(stream: bytes, found: list[Block], metadata: Metadata) -> bytes:
    """A bare codestream, unless it has metadata or must state its level."""
    level = dict(found).get(b"jxll", b"")[:1]
    parts = [(b"jxll", level), (b"Exif", metadata.exif and bytes(4) + metadata.exif), (b"xml ", metadata.whole_xmp)]
    extras = [box(kind, content) for kind, content in parts if content]
    return b"".join([_CONTAINER, *extras, box(b"jxlc", stream)]) if extras else stream
