"""AVIF, still and animated. libavif codes the pixels, and `structures.heif` does the rest."""

from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np

from unmurk.media.codec import ReadOptions, WriteOptions
from unmurk.media.contents import Contents
from unmurk.media.gain_maps import GainMap, in_heif
from unmurk.media.metadata import Block
from unmurk.media.picture import Frame, Picture, Size, upright_size
from unmurk.media.samples import as_colour, as_depth
from unmurk.media.structures import heif
from unmurk.media.structures.tracks import Track

QUALITY = 85

_LOSSLESS, _SPEED = 100, 8
_STILL_BRANDS, _SEQUENCE_BRANDS = b"avif\0\0\0\0avifmif1miaf", b"avis\0\0\0\0avismsf1iso8"
_LAYOUT = imagecodecs.AVIF.PIXEL_FORMAT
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

    def decode(self, options: ReadOptions) -> Picture:
        picture = Picture([], lossless=False)
        for number, properties, size in self._parts:
            picture.bit_depth, picture.subsampled = _bits(properties), _flags(properties) & 0x1C == 0x0C
            shown = _decoded(self._file, self._tracks, number, properties, size)
            metadata = self._file.metadata(number, properties, grey=shown[0].shape[2] < 3)
            picture.frames += [Frame(pixels, metadata, heif.orientation(properties)) for pixels in shown]
        if not self._tracks:
            picture.frames[0].gain_map = in_heif.read(self._file, self._parts[0][0], _decoded_primary)
        else:
            track = self._tracks[0]
            picture.sequence, picture.plays = "animation", track.plays
            picture.sound = tuple(each for each in self._file.tracks if each.is_sound)
            for frame, ticks in zip(picture.frames, track.durations, strict=True):
                frame.delay_ms = 1000 * ticks / track.timescale
        return picture


def _decoded(
    file: heif.Heif, tracks: tuple[Track, ...], number: int, properties: list[Block], size: Size | None
) -> list[np.ndarray]:
    alone = file.only([] if tracks else [number], tracks)
    alone = replace(alone, brands=_SEQUENCE_BRANDS if tracks else _STILL_BRANDS)
    count = len(tracks[0].samples) if tracks else 1
    _, _, width, height = heif.crop([each for each in properties if each[0] != b"clap"], size)
    stack = imagecodecs.avif_decode(heif.serialised(alone), numthreads=0)
    if stack.shape[count > 1 :][:2] != (height, width):
        raise ValueError("its pixels are not of the size that it states")
    stack = stack.reshape(count, height, width, -1)
    left, top, width, height = heif.crop(properties, size)
    return [
        as_depth(pixels[top : top + height, left : left + width], pixels.dtype, _bits(properties)) for pixels in stack
    ]


def _decoded_primary(file: heif.Heif) -> np.ndarray:
    properties = file.properties(file.primary)
    return _decoded(file, (), file.primary, properties, None)[0]


def _bits(properties: list[Block]) -> int:
    flags = _flags(properties)
    return 12 if flags & 0x20 else 10 if flags & 0x40 else 8


def _flags(properties: list[Block]) -> int:
    return dict(properties).get(b"av1C", bytes(3))[2]


def _shown_tracks(file: heif.Heif) -> tuple[Track, ...]:
    """An animation's colour, then its alpha if it has any."""
    colour = [track for track in file.tracks if track.is_picture and track.coding == b"av01"][:1]
    return (*colour, *[track for track in file.tracks if track.is_alpha][:1]) if colour else ()


def write(picture: Picture, file: BinaryIO, options: WriteOptions) -> None:
    first = picture.frames[0]
    lossless = picture.lossless and not options.quality
    bits = 8 if first.pixels.dtype == np.uint8 else 10 if picture.bit_depth in (8, 10) else 12
    # Given one channel, imagecodecs would take no notice of the quality.
    stack = np.stack([frame.pixels if lossless else as_colour(frame.pixels) for frame in picture.frames])
    if bits > 8:
        stack = np.rint(np.arange(2**16) * ((2**bits - 1) / (2**16 - 1))).astype(np.uint16)[stack]
    primaries, transfer = heif.codes_for(first.metadata)
    encoded = imagecodecs.avif_encode(
        stack,
        _LOSSLESS if lossless else options.quality or QUALITY,
        speed=_SPEED,
        bitspersample=bits,
        pixelformat=_LAYOUT.YUV400
        if first.is_grey
        else _LAYOUT.YUV420
        if picture.subsampled and not lossless
        else _LAYOUT.YUV444,
        numthreads=max(options.threads, 2),  # libaom's pixels are the same on any number of threads but one.
        primaries=primaries,
        transfer=transfer,
    )
    file.write(heif.serialised(_with_gain_map(_described(heif.read(bytes(encoded)), picture), first.gain_map)))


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
    kept = file.stripped(_shown_tracks(file) + sound)
    return heif.serialised(_with_gain_map(kept, in_heif.read(file, file.primary, _decoded_primary)))


def _with_gain_map(file: heif.Heif, gain_map: GainMap | None) -> heif.Heif:
    if gain_map is None:
        return file
    levels = np.ascontiguousarray(as_colour(gain_map.levels))[None]
    layout = _LAYOUT.YUV400 if gain_map.levels.shape[2] == 1 else _LAYOUT.YUV444
    coded = imagecodecs.avif_encode(levels, QUALITY, speed=_SPEED, pixelformat=layout, numthreads=2)
    return in_heif.attached(file, gain_map, heif.read(bytes(coded)))
