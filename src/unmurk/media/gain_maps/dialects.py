"""The three ways to say what a gain map's levels mean: ISO 21496-1's block, Adobe's XMP, and Apple's headroom."""

import struct

import numpy as np

from unmurk.media.gain_maps import Coding
from unmurk.media.metadata import ifd, xmp

ISO_VERSIONS = bytes(4)  # The least that a reader needs, and the writer's.
ADOBE = "http://ns.adobe.com/hdr-gain-map/1.0/"
_APPLE = "http://ns.apple.com/HDRGainMap/1.0/"
_HAS_COLOURS, _IN_BASE_SPACE = 0x80, 0x40
_DENOMINATOR = 10**6
# In the order of `Coding.columns`, with their defaults.
_ADOBE_COLUMNS = {"GainMapMin": 0, "GainMapMax": np.nan, "Gamma": 1, "OffsetSDR": 1 / 64, "OffsetHDR": 1 / 64}
_APPLE_HEADROOM, _APPLE_GAIN = 33, 48


def from_iso(block: bytes) -> Coding:
    least_version, _, flags = struct.unpack_from(">HHB", block)
    if least_version or flags & ~(_HAS_COLOURS | _IN_BASE_SPACE):
        raise ValueError("it is of another version")
    fractions = np.frombuffer(block, ">i4", 2 * (2 + (15 if flags & _HAS_COLOURS else 5)), 5)
    denominators = fractions[1::2].view(">u4")
    if not denominators.all():
        raise ValueError("it divides by zero")
    numbers = fractions[::2] / denominators
    low, high, gamma, sdr_offset, hdr_offset = numbers[2:].reshape(-1, 5).T
    return Coding(low, high, gamma, sdr_offset, hdr_offset, (numbers[0], numbers[1]), bool(flags & _IN_BASE_SPACE))


def as_iso(coding: Coding) -> bytes:
    rows = np.stack(coding.columns, 1)
    flags = _HAS_COLOURS * (len(rows) == 3) | _IN_BASE_SPACE * coding.in_base_space
    fractions = (
        struct.pack(">iI", round(each * _DENOMINATOR), _DENOMINATOR) for each in (*coding.headrooms, *rows.flat)
    )
    return ISO_VERSIONS + bytes([flags]) + b"".join(fractions)


def from_adobe(packet: bytes) -> Coding | None:
    values = xmp.values(packet, ADOBE)
    if "GainMapMax" not in values:
        return None
    if values.get("BaseRenditionIsHDR", ["false"])[0].lower() != "false":
        raise ValueError("its base picture is the HDR one")
    low, high, gamma, sdr_offset, hdr_offset = (
        np.array(values.get(name, [default]), float) for name, default in _ADOBE_COLUMNS.items()
    )
    if any(len(each) not in (1, 3) for each in (low, high, gamma, sdr_offset, hdr_offset)):
        raise ValueError("it does not have a number for each colour")
    headrooms = float(values.get("HDRCapacityMin", [0])[0]), float(values.get("HDRCapacityMax", [high.max()])[0])
    return Coding(low, high, gamma, sdr_offset, hdr_offset, headrooms)


def as_adobe(coding: Coding) -> bytes:
    values = {
        "Version": "1.0",
        "HDRCapacityMin": f"{coding.headrooms[0]:f}",
        "HDRCapacityMax": f"{coding.headrooms[1]:f}",
    }
    sequences = ""
    for name, column in zip(_ADOBE_COLUMNS, coding.columns, strict=True):
        if len(set(column)) == 1:
            values[name] = f"{column[0]:f}"
        else:
            items = "".join(f"<rdf:li>{value:f}</rdf:li>" for value in column)
            sequences += f"<hdrgm:{name}><rdf:Seq>{items}</rdf:Seq></hdrgm:{name}>"
    return xmp.extended(b"", {"hdrgm": ADOBE}, values | {"BaseRenditionIsHDR": "False"}, sequences)


def apple_headroom(packet: bytes, exif: bytes) -> float:
    """How many times brighter than white the map can make a pixel: from the map's XMP, or the photo's maker note."""
    if stated := xmp.values(packet, _APPLE).get("HDRGainMapHeadroom"):
        return max(float(stated[0]), 1)
    note = ifd.content(ifd.from_block(exif), ifd.EXIF_IFD, ifd.MAKER_NOTE)
    if not note.startswith(b"Apple iOS\0"):
        raise ValueError("it does not state its headroom")
    entries = ifd.TiffData(b"MM\0*" + note[4:]).entries(14)  # The note's offsets count from its own start.
    (top, bottom), (gain_top, gain_bottom) = (
        struct.unpack_from(">ii", note, entries[code].start) if code in entries else (0, 1)
        for code in (_APPLE_HEADROOM, _APPLE_GAIN)
    )
    gain = gain_top / gain_bottom
    # Apple's published rule, as libavif's apps/shared/avifjpeg.c has it too.
    if top / bottom < 1:
        return 2 ** max(1.8 - 20 * gain if gain <= 0.01 else 1.601 - 0.101 * gain, 0)
    return 2 ** max(3 - 70 * gain if gain <= 0.01 else 2.303 - 0.303 * gain, 0)
