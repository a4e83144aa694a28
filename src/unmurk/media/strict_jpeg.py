"""Decode a JPEG, and refuse one that libjpeg finds damaged.

For libjpeg even half a picture missing is only a warning, and it reports only the first. So where it warns, the
harmless oddities that cameras write are taken out, and what is left must decode without any warning.
"""

import re

import numpy as np
import simplejpeg

from unmurk.media.picture import truncated
from unmurk.media.structures import jpeg as segments

_COLOUR_SPACES = {1: "GRAY", 3: "RGB", 4: "CMYK"}
_SEQUENTIAL = (b"\xc0", b"\xc1", b"\xc9")
_WHOLE_SPECTRUM = b"\0\x3f\0"  # The end of a sequential scan's header, which some cameras leave at zero.
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0xd(\d)")
_RESTART = re.compile(rb"(\xff[\xd0-\xd7])")
_WARNING = re.compile(r"(?i)corrupt|premature|inconsistent")


def decode(data: bytes, channels: int, least_side: int = 0) -> np.ndarray:
    """Height x width x channels, uint8, or uint16 for more than 8 bits. With `least_side`, it may be reduced to that.

    Raises:
        ValueError: with libjpeg's words, for a damaged file.
        UnmurkError: for a truncated one.
    """
    try:
        return simplejpeg.decode_jpeg(data, _COLOUR_SPACES[channels], min_height=least_side, min_width=least_side)
    except ValueError:
        pass
    header, scan_start = segments.header(data)
    has_end = data.find(segments.END, scan_start) >= 0
    parts = segments.coded(data + segments.END)
    if any(marker in _SEQUENTIAL for marker, _ in header):
        scans = [content for (marker, content), _ in parts if marker == segments.SCAN]
        if sum(content[0] for content in scans) < channels:
            raise truncated()
        parts = [
            ((marker, content[:-3] + _WHOLE_SPECTRUM if marker == segments.SCAN else content), scan)
            for (marker, content), scan in parts
        ]
    elif not has_end:  # Only the end marker says that a progressive file has all its scans.
        raise truncated()
    head = segments.START + segments.joined(segments.colour_coding(header))
    try:
        return _decode_tidy(head, segments.assembled(parts), channels)
    except ValueError as error:
        if has_end:
            raise
        raise truncated() from error


def _decode_tidy(head: bytes, body: bytes, channels: int) -> np.ndarray:
    try:
        return simplejpeg.decode_jpeg(head + body, _COLOUR_SPACES[channels])
    except ValueError as error:
        left_over = _LEFT_OVER.search(str(error))
        if not left_over:
            if _WARNING.search(str(error)):
                raise
            return _decode_rare(head + body)
        if left_over[2] != "9":  # Webcams pad each restart interval.
            tidier = b"".join(_unpadded(piece) for piece in _RESTART.split(body[: -len(segments.END)])) + segments.END
            return simplejpeg.decode_jpeg(head + tidier, _COLOUR_SPACES[channels])
        # A decoder that lost its way also ends early, but then what is left is compressed data, not one byte repeated.
        padding = set(body[: -len(segments.END)].rstrip(b"\xff")[-int(left_over[1]) :])
        if padding != {0} and (len(padding) > 1 or int(left_over[1]) < 4):
            raise
        return simplejpeg.decode_jpeg(head + body, _COLOUR_SPACES[channels], strict=False)


def _unpadded(scan: bytes) -> bytes:
    bare = scan.rstrip(b"\0")
    return scan[: len(bare) + bare.endswith(b"\xff")]  # In a scan, 0xFF is always followed by a zero.


def _decode_rare(data: bytes) -> np.ndarray:
    """12 bits, or an unusual subsampling. The only decoder for these hides libjpeg's warnings.

    What can still be found is a scan that runs out early: then bytes put after it change the picture.
    """
    import imagecodecs

    pixels = imagecodecs.jpeg8_decode(data)
    if not np.array_equal(pixels, imagecodecs.jpeg8_decode(data[: -len(segments.END)] + b"\x55" * 64 + segments.END)):
        raise ValueError("its compressed data ends before the picture does")
    return np.atleast_3d(pixels)
