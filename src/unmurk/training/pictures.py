"""Decode pictures as they are needed. A set of any size trains in bounded memory."""

import os
from typing import NamedTuple

import numpy as np

from unmurk.evaluation.pairs import Pair, read_pair
from unmurk.media import read_rgb
from unmurk.training.recipe import View
from unmurk.training.sources import Photo
from unmurk.training.views import SMALLEST_ZOOM, Size, resized, scaled

type Source = Pair | Photo

_EXCERPT_SIDE = 768
_EPOCHS_PER_EXCERPT = 16


class _Kept(NamedTuple):
    """What views need of a picture. For a small one, both are the picture itself."""

    overview: list[np.ndarray]
    excerpt: list[np.ndarray]  # of the sensor's own pixels


class PictureStore:
    """Keeps what it decodes until it is full, and reads the rest from disk each time.

    It evicts nothing: an epoch visits every picture once, so the one used last is the last that is needed again.
    Of a large picture it keeps a reduced copy and an excerpt, which moves every few epochs. Decoding such a picture
    for each view would take longer than learning from it.
    """

    def __init__(self, crop: Size, capacity_bytes: float) -> None:
        self._crop, self._room = np.array(crop), capacity_bytes
        self._kept: dict[Source, _Kept] = {}
        self._excerpted: dict[Source, int] = {}
        self._period = 0

    def set_epoch(self, epoch: int) -> None:
        self._period = epoch // _EPOCHS_PER_EXCERPT

    def get(self, source: Source, view: View) -> list[np.ndarray]:
        """A pair's two pictures, or a photo and its depth map if it has one, all of one size."""
        kept = self._kept.get(source)
        if kept is None or (view == "crop" and self._excerpted.get(source, self._period) != self._period):
            kept = self._read(source)
        return kept.excerpt if view == "crop" else kept.overview

    def _read(self, source: Source) -> _Kept:
        pictures = list(read_pair(source)) if isinstance(source, Pair) else _read_photo(source)
        scale = (self._crop / pictures[0].shape[:2]).max() / SMALLEST_ZOOM
        is_large = scale < 0.5 and max(pictures[0].shape) > _EXCERPT_SIDE
        kept, arrays = _Kept(pictures, pictures), pictures
        if is_large:
            kept = _Kept([scaled(picture, scale) for picture in pictures], self._excerpt(source, pictures))
            arrays = kept.overview + kept.excerpt
        size = 0 if source in self._kept else sum(array.nbytes for array in arrays)
        if size <= self._room:
            self._kept[source], self._room = kept, self._room - size
            if is_large:
                self._excerpted[source] = self._period
        return kept

    def _excerpt(self, source: Source, pictures: list[np.ndarray]) -> list[np.ndarray]:
        name = (source.degraded if isinstance(source, Pair) else source.path).name
        full = np.array(pictures[0].shape[:2])
        height, width = extent = np.maximum(2 * self._crop, _EXCERPT_SIDE).clip(max=full)
        top, left = np.random.default_rng([self._period, *os.fsencode(name)]).integers(0, full - extent + 1)
        return [picture[top : top + height, left : left + width].copy() for picture in pictures]


def _read_photo(photo: Photo) -> list[np.ndarray]:
    pixels = read_rgb(photo.path)
    if photo.depth is None:
        return [pixels]
    depth = read_rgb(photo.depth)[..., :1]
    # Maps come in any unit, so the farthest point sets the scale.
    depth = (depth * np.float32(255 / max(1, depth.max()))).round().astype(np.uint8)
    return [pixels, resized(depth, pixels.shape[:2])]
