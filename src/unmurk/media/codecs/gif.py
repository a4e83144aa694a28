"""GIF. Pillow codes each frame by itself: given them all, it would merge equal ones and paint over transparency."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import GifImagePlugin, Image
from PIL.GifImagePlugin import GifImageFile

from unmurk.media.animation import Disposal, Patch, check_on_canvas, composited
from unmurk.media.codec import ReadOptions, WriteOptions
from unmurk.media.contents import Contents, Part
from unmurk.media.metadata import Block, Metadata, xmp
from unmurk.media.picture import Frame, Picture, truncated

_SIGNATURE = b"GIF89a"
_IMAGE, _EXTENSION, _END = b",", b"!", b";"
_CONTROL, _COMMENT = b"!\xf9\x04", b"!\xfe"
_LOOP = (b"!\xff\x0bNETSCAPE2.0\x03\x01", b"!\xff\x0bANIMEXTS1.0\x03\x01")
_PROFILE, _XMP = b"!\xff\x0bICCRGBG1012", b"!\xff\x0bXMP DataXMP"
_XMP_END = b"\x01" + bytes(range(255, -1, -1)) + b"\0"  # Wherever a reader of blocks lands in it, it finds the end.
_DISPOSALS = {2: Disposal.CLEAR, 3: Disposal.UNDO, 4: Disposal.UNDO}
_HAS_PALETTE = 0x80
_TRANSPARENT = 255


class Reader:
    def __init__(self, path: Path) -> None:
        (_, self._header), *blocks, (_, self._trailer) = _blocks(path.read_bytes())
        self._size: tuple[int, int] = struct.unpack_from("<HH", self._header, 6)
        self._images: list[tuple[bytes, bytes]] = []  # Each with the fields of its control block.
        self._extensions = []
        control = bytes(4)
        for kind, block in blocks:
            if kind == _IMAGE:
                left, top, width, height = struct.unpack_from("<4H", block, 1)
                check_on_canvas(left, top, (width, height), self._size)
                self._images.append((block, control))
                control = bytes(4)
            elif block.startswith(_CONTROL):
                control = block[3:7]
            else:
                self._extensions.append(block)
        self.sizes = [self._size] * len(self._images)
        self._others = [block for block in self._extensions if not block.startswith((*_LOOP, _PROFILE, _XMP))]
        self._metadata = Metadata(
            icc=_unblocked(self._extension(_PROFILE)),
            xmp=self._extension(_XMP).removesuffix(_XMP_END),
            native=tuple((_EXTENSION, block) for block in self._others if block.startswith((_COMMENT, b"!\xff"))),
        )

    def _extension(self, *names: bytes) -> bytes:
        return next((block[len(names[0]) :] for block in self._extensions if block.startswith(names)), b"")

    def contents(self) -> Contents:
        names = {_COMMENT: "comment", b"!\xff": "application data"}
        found = self._metadata.contents() | {Part(names.get(block[:2], "GIF extension")) for block in self._others}
        return found | {Part("data after the picture")} if self._trailer.strip(b";\0\r\n ") else found

    def decode(self, options: ReadOptions) -> Picture:
        shown = list(composited(self._patches(), self._size))
        if all(pixels[..., 3].all() for pixels in shown):
            for index, pixels in enumerate(shown):
                shown[index] = pixels[..., :3].copy()
        frames = [
            Frame(pixels, self._metadata, delay_ms=10 * int.from_bytes(control[1:3], "little"))
            for pixels, (_, control) in zip(shown, self._images, strict=True)
        ]
        repeats = int.from_bytes(self._extension(*_LOOP)[:2], "little")  # After the first play; 0 is for ever.
        return Picture(frames, "animation", plays=(repeats and repeats + 1) if self._extension(*_LOOP) else 1)

    def _patches(self) -> Iterator[Patch]:
        for image, (flags, _, _, transparent) in self._images:
            head = _SIGNATURE + image[5:9] + self._header[10:] + _CONTROL + bytes([flags & 1, 0, 0, transparent, 0])
            alone = GifImageFile(io.BytesIO(head + _IMAGE + bytes(4) + image[5:] + _END))
            left, top = struct.unpack_from("<HH", image, 1)
            disposal = _DISPOSALS.get(flags >> 2 & 7, Disposal.KEEP)
            yield Patch(np.asarray(alone.convert("RGBA")), left, top, disposal, blends=True)


def write(picture: Picture, file: BinaryIO, options: WriteOptions) -> None:
    first, metadata = picture.frames[0], picture.frames[0].metadata
    file.write(_SIGNATURE + struct.pack("<HHBxx", *first.size, 0x70))
    if picture.is_animation and picture.plays != 1:
        file.write(_LOOP[0] + struct.pack("<Hx", min(max(picture.plays - 1, 0), 65535)))
    if metadata.icc:
        file.write(_PROFILE + _blocked(metadata.icc))
    if metadata.xmp and b"\0" not in metadata.whole_xmp:  # XMP is not cut into blocks, so a zero would end it.
        file.write(_XMP + metadata.whole_xmp + _XMP_END)
    file.writelines(block for _, block in metadata.native)
    for frame in picture.frames:
        flags = 2 << 2 | 1 if frame.has_alpha else 1 << 2  # Cleared afterwards, with a transparent colour; or kept.
        file.write(_CONTROL + struct.pack("<BHBx", flags, min(round(frame.delay_ms / 10), 65535), _TRANSPARENT))
        file.write(_image_block(frame))
    file.write(_END)


def _image_block(frame: Frame) -> bytes:
    image = Image.fromarray(np.ascontiguousarray(frame.pixels[..., :3])).quantize(256 - frame.has_alpha)
    palette = bytes(image.getpalette() or ()).ljust(3 * 256, b"\0")
    if frame.has_alpha:
        image.paste(_TRANSPARENT, mask=Image.fromarray(frame.pixels[..., 3] < 128))
    block = b"".join(GifImagePlugin.getdata(image))
    return block[:9] + bytes([_HAS_PALETTE | 7]) + palette + block[10:]


def strip(data: bytes) -> bytes:
    (_, header), *blocks, _ = _blocks(data)
    kept = [header]
    for kind, block in blocks:
        if kind == _IMAGE or block.startswith(_PROFILE):
            kept.append(block)
        elif block.startswith((_CONTROL, *_LOOP)):
            kept.append(block[: 7 if block.startswith(_CONTROL) else 18] + b"\0")
        elif block.startswith(_XMP) and (packet := xmp.essential(block[len(_XMP) :].removesuffix(_XMP_END))):
            kept.append(_XMP + packet + _XMP_END)
    return b"".join([*kept, _END])


def _blocked(content: bytes) -> bytes:
    pieces = (content[start : start + 255] for start in range(0, len(content), 255))
    return b"".join(bytes([len(piece)]) + piece for piece in pieces) + b"\0"


def _unblocked(data: bytes) -> bytes:
    pieces, start = [], 0
    while start < len(data):
        pieces.append(data[start + 1 : start + 1 + data[start]])
        start += 1 + data[start]
    return b"".join(pieces)


def _blocks(data: bytes) -> list[Block]:
    """The whole file, cut into its header, its blocks, and its end mark with all that follows."""

    def palette_size(flags: int) -> int:
        return 6 << (flags & 7) if flags & _HAS_PALETTE else 0

    try:
        end = 13 + palette_size(data[10])
        blocks = [(b"", data[:end])]
        # A missing end mark looks the same as missing frames, so it is an error too.
        while (kind := bytes([data[end]])) != _END:
            start = end
            if kind not in (_IMAGE, _EXTENSION):  # Padding, which viewers pass over.
                end += 1
                continue
            end += 11 + palette_size(data[start + 9]) if kind == _IMAGE else 2
            while data[end]:
                end += data[end] + 1
            end += 1
            blocks.append((kind, data[start:end]))
    except IndexError:
        raise truncated() from None
    return [*blocks, (_END, data[end:])]
