"""The elements of Matroska's track headers that PyAV can neither read nor set."""

import io
from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av

from unmurk.media.boxes import Data

SIGNATURE = b"\x1aE\xdf\xa3"
type Settings = dict[int, bytes]  # The content of each element, by its ID in RFC 9559.

CROP = (0x54AA, 0x54BB, 0x54CC, 0x54DD)  # Bottom, top, left and right.
_SEGMENT, _TRACKS, _TRACK, _NUMBER, _NAME, _VIDEO, _VOID = 0x18538067, 0x1654AE6B, 0xAE, 0xD7, 0x536E, 0xE0, 0xEC
_DISPLAY_WIDTH, _DISPLAY_HEIGHT, _DISPLAY_UNIT, _STEREO, _PROJECTION = 0x54B0, 0x54BA, 0x54B2, 0x53B8, 0x7670
_COLOUR, _CHROMA_SITING, _HDR10 = 0x55B0, (0x55B7, 0x55B8), (0x55BC, 0x55BD, 0x55D0)
_CHROMA_LOCATIONS = {b"\1\2": "left", b"\2\2": "center", b"\1\1": "topleft", b"\2\1": "top"}
# The display size is that of one eye. By stereo mode: side by side or in columns, and above each other or in rows.
_ONE_EYE = dict.fromkeys((1, 8, 9, 11), Fraction(1, 2)) | dict.fromkeys((2, 3, 6, 7), Fraction(2))

PADDING = " " * 1024  # Added to a track's title, to make room for `add_settings`.


class Element(NamedTuple):
    id: int
    start: int  # Of its content.
    end: int


def elements(data: Data, start: int = 0, end: int | None = None) -> Iterator[Element]:
    """An ID and a size each show their width by their first set bit. A size of all ones is unknown."""
    end = len(data) if end is None else min(end, len(data))
    while start < end and (size_at := start + 9 - data[start].bit_length()) < end:
        width = 9 - data[size_at].bit_length()
        unknown, content = 2 ** (7 * width) - 1, size_at + width
        size = int.from_bytes(data[size_at:content]) & unknown
        element = Element(int.from_bytes(data[start:size_at]), content, end if size == unknown else content + size)
        yield element
        start = max(element.end, content)


def is_cut_short(data: Data) -> bool:
    """One that was written to a pipe states no length, but each of its clusters or blocks does."""
    segment = next(_find(data, _SEGMENT), None)
    if segment is None or segment.end != len(data):
        return bool(segment and segment.end > len(data))
    return walked(data) not in (None, len(data))


def walked(data: Data) -> int | None:
    """Where the last element that starts in `data` ends, or where its header starts if even that is cut.

    One of unknown size is entered. None is for bytes that are no element, such as padding.
    """
    at = 0
    while at < len(data):
        size_at = at + 9 - data[at].bit_length()
        if size_at > at + 4 or data[size_at : size_at + 1] == b"\0":
            return None
        if size_at >= len(data) or (content := size_at + 9 - data[size_at].bit_length()) > len(data):
            break
        unknown = 2 ** (7 * (content - size_at)) - 1
        size = int.from_bytes(data[size_at:content]) & unknown
        at = content if size == unknown else content + size
    return at


def video_settings(stream: Any) -> Settings:
    """How a stream of any container is to be shown, as FFmpeg would say it in a Matroska header."""
    header = io.BytesIO()
    try:
        with av.open(header, "w", format="matroska") as trial:
            trial.add_stream_from_template(stream, opaque=True)
            trial.start_encoding()
    except av.FFmpegError, ValueError:
        return {}
    data = header.getvalue()
    return next((_parsed(data[at:end]) for _, at, end in _find(data, _SEGMENT, _TRACKS, _TRACK, _VIDEO)), {})


def chroma_location(settings: Settings) -> str | None:
    colour = _parsed(settings.get(_COLOUR, b""))
    return _CHROMA_LOCATIONS.get(b"".join(colour.get(siting, b"") for siting in _CHROMA_SITING))


def carried(settings: Settings, size: tuple[int, int], pixel_aspect: Fraction | None) -> Settings:
    """Those of a source's settings that still hold for its new frames."""
    kept = {id: content for id, content in settings.items() if id in (*CROP, _STEREO, _PROJECTION)}
    if hdr10 := {id: content for id, content in _parsed(settings.get(_COLOUR, b"")).items() if id in _HDR10}:
        kept[_COLOUR] = _packed(hdr10)
    if pixel_aspect not in (None, 1) or _STEREO in kept:
        bottom, top, left, right = (int.from_bytes(settings.get(id, b"")) for id in CROP)
        shape = Fraction(max(size[0] - left - right, 1), max(size[1] - top - bottom, 1)) * (pixel_aspect or 1)
        shape *= _ONE_EYE.get(int.from_bytes(kept.get(_STEREO, b"")), 1)
        kept[_DISPLAY_WIDTH], kept[_DISPLAY_HEIGHT] = shape.numerator.to_bytes(8), shape.denominator.to_bytes(8)
        kept[_DISPLAY_UNIT] = b"\3"  # The two are only a ratio.
    return kept


def add_settings(path: Path, tracks: Mapping[int, Settings]) -> None:
    """Add to the headers of these tracks, by number. Each gives up its title's `PADDING`, so nothing else moves."""
    with path.open("r+b") as file:
        head = file.read(2**24)
        for _, start, end in _find(head, _SEGMENT, _TRACKS, _TRACK):
            children = [(id, head[at:stop]) for id, at, stop in elements(head, start, end)]
            added = tracks.get(int.from_bytes(dict(children)[_NUMBER]))
            if added:
                content = b"".join(_edited(id, old, added) for id, old in children)
                file.seek(start)
                file.write(content + _packed({_VOID: bytes(end - start - len(content) - len(_packed({_VOID: b""})))}))


def _edited(id: int, content: bytes, added: Settings) -> bytes:
    if id == _VIDEO:
        video = _parsed(content)
        colour = _parsed(video.get(_COLOUR, b"")) | _parsed(added.get(_COLOUR, b""))
        content = _packed(video | added | ({_COLOUR: _packed(colour)} if colour else {}))
    elif id == _NAME and not (content := content.removesuffix(PADDING.encode())):
        return b""
    return _packed({id: content})


def _find(data: Data, *path: int, start: int = 0, end: int | None = None) -> Iterator[Element]:
    for element in elements(data, start, end):
        if element.id == path[0]:
            yield from _find(data, *path[1:], start=element.start, end=element.end) if path[1:] else [element]
            if element.id in (_SEGMENT, _TRACKS):  # What follows the first is long, and may be padding.
                return


def _parsed(content: bytes) -> Settings:
    return {id: content[start:end] for id, start, end in elements(content)}


def _packed(settings: Settings) -> bytes:
    return b"".join(
        id.to_bytes((id.bit_length() + 7) // 8) + (1 << 28 | len(content)).to_bytes(4) + content
        for id, content in settings.items()
    )
