"""The formats of stills, by suffix and by content. A new one is a record here and a module in `media.codecs`."""

import re
from pathlib import Path

from unmurk.errors import UnmurkError
from unmurk.media.codec import Codec, Holds

_PHOTO = Holds.ICC | Holds.ORIENTATION
_HDR = Holds.HDR | Holds.GAIN_MAP
_TIFF = rb"II[*+]\0|MM\0[*+]"
_BRAND = rb"....ftyp(....){0,13}"  # Then any of the brands that a HEIF or MP4 file begins by listing.

CODECS = (
    Codec(
        "JPEG",
        "jpeg",
        (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
        rb"\xff\xd8\xff",
        _PHOTO | Holds.GREY | Holds.VIEWS | Holds.GAIN_MAP,
        max_side=65500,
        max_exif=65527,
    ),
    Codec(
        "PNG",
        "png",
        (".png", ".apng"),
        rb"\x89PNG\r\n\x1a\n",
        _PHOTO | Holds.GREY | Holds.ALPHA | Holds.ANIMATION | Holds.HDR,
        bits=16,
        max_side=1_000_000,  # libpng reads no more.
    ),
    Codec("TIFF", "tiff", (".tif", ".tiff"), _TIFF, ~(Holds.ANIMATION | _HDR), bits=16),
    Codec("WebP", "webp", (".webp",), rb"RIFF....WEBP", _PHOTO | Holds.ALPHA | Holds.ANIMATION, max_side=16383),
    Codec(
        "AVIF",
        "avif",
        (".avif",),
        _BRAND + rb"avi[fs]",
        _PHOTO | Holds.GREY | Holds.ALPHA | Holds.ANIMATION | _HDR,
        bits=12,
        max_side=16384,
    ),
    Codec(
        "GIF",
        "gif",
        (".gif",),
        rb"GIF8[79]a",
        Holds.ALPHA | Holds.ANIMATION,  # Browsers pass over a GIF's profile.
        max_side=65535,
        caveat="GIF holds 256 colours a frame, no partial transparency, and delays in hundredths of a second",
    ),
    Codec("BMP", "bmp", (".bmp",), rb"BM", Holds.GREY | Holds.ALPHA | Holds.ICC),
    Codec(
        "JPEG XL",
        "jxl",
        (".jxl",),
        rb"\xff\x0a|\0\0\0\x0cJXL ",
        Holds.GREY | Holds.ALPHA | Holds.ORIENTATION,
        bits=16,
    ),
    Codec(
        "HEIC",
        "heic",
        (".heic", ".heif", ".hif"),
        rb"(?!%savi[fs])%s(hei[cx]|m[is]f1)" % (_BRAND, _BRAND),
        _PHOTO | Holds.GREY | Holds.ALPHA | Holds.PAGES | _HDR,
        bits=10,
        max_side=16384,
        extra="heic",
    ),
    Codec(
        "camera RAW",
        "raw",
        (".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw", ".3fr", ".iiq"),
        _TIFF + rb"|IIR[OS]|MMOR|IIU\0|FUJIFILM|IIII|MMMM|....ftypcrx ",
    ),
)
STILL_FORMATS = {suffix: codec for codec in CODECS for suffix in codec.suffixes}


def identify(path: Path) -> Codec:
    """Name a still's format by its first bytes, because downloads and exports often carry the wrong suffix.

    The suffix decides only between formats that begin alike, as TIFF and most camera RAW formats do.
    """
    with path.open("rb") as file:
        head = file.read(64)
    if not head:
        raise UnmurkError("the file is empty")
    found = [codec for codec in CODECS if re.match(codec.signature, head, re.DOTALL)]
    if not found:
        *others, last = (codec.name for codec in CODECS)
        raise UnmurkError("not a picture", f"the file is not {', '.join(others)} or {last}")
    named = STILL_FORMATS.get(path.suffix.lower())
    return max(found, key=lambda codec: (codec is named, codec.writable))
