"""AVIF, still and animated. libavif codes the pixels, and `structures.heif` does the rest."""

from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np

from unmurk.media.codec import WriteOptions
from unmurk.media.contents import Contents
from unmurk.media.metadata import Block, Metadata
from unmurk.media.picture import Frame, Picture, Size, upright_size
from unmurk.media.samples import as_colour, as_depth
from unmurk.media.structures import heif
from unmurk.media.structures.tracks import Track

QUALITY = 85

_LOSSLESS, _SPEED = 100, 8
_STILL_BRANDS, _SEQUENCE_BRANDS = b"avif\0\0\0\0avifmif1miaf", b"avis\0\0\0\0avismsf1iso8"
_SRGB_CODES, _UNSPECIFIED_CODES = {"primaries": 1, "transfer": 13}, {"primaries": 2, "transfer": 2}
_TIMESCALE = 90_000  # Whole ticks for delays in milliseconds and for the usual frame rates.


class Reader:
    def __init__(self, path: Path) -> None:
        self._file = file = heif.read(path.read_bytes())
        self._tracks = _shown_tracks(file)
        # For each picture or for the one animation: its item, its properties, and its coded size if they lack it.
        self._parts: list[tuple[int, list[Block], Size | None]]
        if self._tracks:
            self._parts = [(file.primary, self._tracks[0].properties, self._tracks[0].size)]
        else:
            self._parts = [(number, file.properties(number), None) for number in file.pictures()]
        self.sizes = [upright_size(heif.crop(each, size)[2:], heif.orientation(each)) for _, each, size in self._parts]
        self.sizes *= len(self._tracks[0].samples) if self._tracks else 1

    def contents(self) -> Contents:
        return self._file.contents(self._tracks)

    def decode(self) -> Picture:
        picture = Picture([], lossless=False)
        for number, properties, size in self._parts:
            heif.refuse_hdr(properties)
            flags = dict(properties).get(b"av1C", bytes(3))[2]
            picture.bit_depth = 12 if flags & 0x20 else 10 if flags & 0x40 else 8
            picture.subsampled = flags & 0x1C == 0x0C
            shown = self._decoded(number, properties, size, picture.bit_depth)
            metadata = self._file.metadata(number, properties, grey=shown[0].shape[2] < 3)
            picture.frames += [Frame(pixels, metadata, heif.orientation(properties)) for pixels in shown]
        if self._tracks:
            track = self._tracks[0]
            picture.sequence, picture.plays = "animation", track.plays
            picture.sound = tuple(each for each in self._file.tracks if each.is_sound)
            for frame, ticks in zip(picture.frames, track.durations, strict=True):
                frame.delay_ms = 1000 * ticks / track.timescale
        return picture

    def _decoded(self, number: int, properties: list[Block], size: Size | None, bits: int) -> list[np.ndarray]:
        alone = self._file.only([] if self._tracks else [number], self._tracks)
        alone = replace(alone, brands=_SEQUENCE_BRANDS if self._tracks else _STILL_BRANDS)
        count = len(self._tracks[0].samples) if self._tracks else 1
        _, _, width, height = heif.crop([each for each in properties if each[0] != b"clap"], size)
        stack = imagecodecs.avif_decode(heif.serialised(alone), numthreads=0)
        if stack.shape[count > 1 :][:2] != (height, width):
            raise ValueError("its pixels are not of the size that it states")
        stack = stack.reshape(count, height, width, -1)
        left, top, width, height = heif.crop(properties, size)
        return [as_depth(pixels[top : top + height, left : left + width], pixels.dtype, bits) for pixels in stack]


def _shown_tracks(file: heif.Heif) -> tuple[Track, ...]:
    """An animation's colour, then its alpha if it has any."""
    colour = [track for track in file.tracks if track.is_picture and track.coding == b"av01"][:1]
    return (*colour, *[track for track in file.tracks if track.is_alpha][:1]) if colour else ()


def write(picture: Picture, file: BinaryIO, options: WriteOptions) -> None:
    first = picture.frames[0]
    lossless = picture.lossless and not options.quality
    bits = 8 if first.pixels.dtype == np.uint8 else 10 if picture.bit_depth == 10 else 12
    # Given one channel, imagecodecs would take no notice of the quality.
    stack = np.stack([frame.pixels if lossless else as_colour(frame.pixels) for frame in picture.frames])
    if bits > 8:
        stack = np.rint(np.arange(2**16) * ((2**bits - 1) / (2**16 - 1))).astype(np.uint16)[stack]
    encoded = imagecodecs.avif_encode(
        stack,
        _LOSSLESS if lossless else options.quality or QUALITY,
        speed=_SPEED,
        bitspersample=bits,
        pixelformat="400" if first.is_grey else "420" if picture.subsampled and not lossless else "444",
        numthreads=max(options.threads, 2),  # libaom's pixels are the same on any number of threads but one.
        **(_UNSPECIFIED_CODES if first.metadata.icc else _SRGB_CODES),  # type: ignore[arg-type]
    )
    file.write(heif.serialised(_described(heif.read(bytes(encoded)), picture)))


def _described(bare: heif.Heif, picture: Picture) -> heif.Heif:
    """The encoder's file, with the picture's profile, orientation, timing, sound and metadata."""
    first = picture.frames[0]
    profile = [(b"colr", b"prof" + first.metadata.icc)] if first.metadata.icc else []
    transforms = heif.transforms(first.orientation)
    items = {
        number: heif.with_properties(item, profile + transforms if number == bare.primary else transforms)
        for number, item in bare.items.items()
    }
    # A frame with no delay gets the one that browsers give it.
    durations = [min(round((frame.delay_ms or 100) * _TIMESCALE / 1000), 2**32 - 1) for frame in picture.frames]
    tracks = [
        replace(
            track,
            properties=track.properties + (profile if track.is_picture else []) + transforms,
            timescale=_TIMESCALE,
            durations=durations,
            plays=picture.plays,
        )
        for track in bare.tracks
    ]
    if tracks:
        tracks += [replace(track, number=number) for number, track in enumerate(picture.sound, len(tracks) + 1)]
    return replace(bare, items=items, tracks=tuple(tracks)).with_metadata(bare.primary, first.metadata)


def strip(data: bytes) -> bytes:
    file = heif.read(data)
    sound = tuple(track for track in file.tracks if track.is_sound)
    kept = file.only(file.pictures(), _shown_tracks(file) + sound)
    for number in file.pictures():
        needed = file.metadata(number, []).stripped()
        kept = kept.with_metadata(number, Metadata(xmp=needed.xmp))  # The orientation is not EXIF's here.
    return heif.serialised(replace(kept, brands=file.brands.replace(b"tmap", b"mif1")))
