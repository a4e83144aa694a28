"""HEIC. Its encoders are all GPL, so writing it needs the `heic` extra."""

import io
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pi_heif

from unmurk.errors import UnmurkError, needs_extra
from unmurk.media.codec import ReadOptions, WriteOptions
from unmurk.media.contents import Contents
from unmurk.media.gain_maps import GainMap, in_heif
from unmurk.media.metadata import Metadata
from unmurk.media.picture import Frame, Picture, upright_size
from unmurk.media.samples import as_colour, as_depth, unpremultiplied
from unmurk.media.structures import heif

QUALITY = 70  # libheif's scale, on which this is about JPEG's 92.

_LOSSLESS, _RGB, _BT601 = -1, 0, 6
_TILE_SIDE, _MAX_UNTILED = 1024, 4096  # Phones' decoders take no larger frame.


class Reader:
    def __init__(self, path: Path) -> None:
        self._file = heif.read(path.read_bytes())
        self._pictures = {number: self._file.properties(number) for number in self._file.pictures()}
        if self._file.tracks and not self._pictures:
            raise UnmurkError("HEIC sequences are not supported", "export it as a clip")
        self.sizes = [upright_size(heif.crop(each)[2:], heif.orientation(each)) for each in self._pictures.values()]

    def contents(self) -> Contents:
        return self._file.contents()

    def decode(self, options: ReadOptions) -> Picture:
        """libheif turns the pixels upright, so that is how every program has them."""
        picture = Picture([], lossless=False)
        for number, properties in self._pictures.items():
            image, turn = _opened(self._file.only([number])), heif.orientation(properties)
            pixels = _pixels(image)
            metadata = self._file.metadata(number, properties, grey=pixels.shape[2] < 3)
            gain_map = in_heif.read(self._file, number, _decoded)
            picture.frames.append(Frame(pixels, metadata.turned(turn), gain_map=gain_map and gain_map.turned(turn)))
            picture.bit_depth = max(picture.bit_depth, image.info["bit_depth"])
            picture.subsampled = image.info.get("chroma") == 420
        return picture


def _opened(file: heif.Heif) -> pi_heif.HeifFile:
    return pi_heif.open_heif(heif.serialised(file), convert_hdr_to_8bit=False, hdr_to_16bit=False)


def _pixels(image: pi_heif.HeifFile) -> np.ndarray:
    pixels = np.atleast_3d(np.array(image))  # A copy: a view would not keep the decoded image alive.
    pixels = as_depth(pixels, pixels.dtype, image.info["bit_depth"])
    return unpremultiplied(pixels) if image.premultiplied_alpha else pixels


def _decoded(file: heif.Heif) -> np.ndarray:
    return _pixels(_opened(file))


def write(picture: Picture, file: BinaryIO, options: WriteOptions) -> None:
    quality = options.quality or (_LOSSLESS if picture.lossless else QUALITY)
    chroma = 420 if picture.subsampled and quality != _LOSSLESS else 444
    whole = None
    for frame in picture.frames:
        pixels = as_colour(frame.pixels) if frame.has_alpha else frame.pixels
        page = _encoded(pixels, frame.metadata, quality, chroma, options.threads)
        turns = heif.transforms(frame.orientation)
        shown = [number for number, item in page.items.items() if number == page.primary or item.auxiliary_type]
        page = replace(page, items=page.items | {each: heif.with_properties(page.items[each], turns) for each in shown})
        whole, number = whole.joined(page) if whole else (_with_gain_map(page, frame.gain_map), page.primary)
        whole = whole.with_metadata(number, frame.metadata)
    assert whole
    file.write(heif.serialised(whole))


def strip(data: bytes) -> bytes:
    file = heif.read(data)
    return heif.serialised(_with_gain_map(file.stripped(), in_heif.read(file, file.primary, _decoded)))


def _with_gain_map(file: heif.Heif, gain_map: GainMap | None) -> heif.Heif:
    return in_heif.attached(file, gain_map, _encoded(gain_map.levels, Metadata(), QUALITY)) if gain_map else file


def _encoded(pixels: np.ndarray, metadata: Metadata, quality: int, chroma: int = 444, threads: int = 1) -> heif.Heif:
    """A file of these pixels and their colour space alone. Deep ones get 10 bits."""
    with needs_extra("heic"):
        import pillow_heif

    height, width, channels = pixels.shape
    mode = {1: "L", 3: "RGB", 4: "RGBA"}[channels] + (";16" if pixels.itemsize == 2 else "")
    primaries, transfer = heif.codes_for(metadata)
    file = io.BytesIO()
    pillow_heif.encode(
        mode,
        (width, height),
        pixels.tobytes(),
        file,
        quality=quality,
        chroma=chroma,
        icc_profile=metadata.icc or None,
        color_primaries=primaries,
        transfer_characteristics=transfer,
        matrix_coefficients=_RGB if quality == _LOSSLESS and channels > 1 else _BT601,
        tile_size=_TILE_SIDE if max(height, width) > _MAX_UNTILED else 0,
        enc_params={"preset": "fast", "x265:pools": threads, "x265:frame-threads": 1, "x265:info": 0},
    )
    return heif.read(file.getvalue())
