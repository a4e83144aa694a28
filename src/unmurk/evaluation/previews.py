"""The pictures that a report's page shows."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from unmurk.evaluation.alignment import Area
from unmurk.evaluation.filters import gaussian
from unmurk.evaluation.metrics import to_8_bits

_DETAIL_SIDE = 640
_OVERVIEW_SIDE = 480
_SEARCH_SIDE = 64


class Panel(NamedTuple):
    """JPEGs of a picture's part at full size, and of the whole, reduced. `overview` is empty if the part is all."""

    detail: bytes
    overview: bytes


class Preview(NamedTuple):
    """`focus` is the x and y at which the pictures differ most, and `part` is what the panels hold at full size."""

    shape: tuple[int, int]
    part: Area
    focus: tuple[int, int]
    panels: list[Panel]


def preview(degraded: np.ndarray, others: list[np.ndarray]) -> Preview:
    """Panels of the input and then of the others: the results and any reference, all of one size."""
    height, width = degraded.shape[:2]
    images = [Image.fromarray(to_8_bits(pixels)) for pixels in (degraded, *others)]
    x, y = _focus(images[1:] if len(others) > 1 else images)
    top, left = (max(0, min(at - _DETAIL_SIDE // 2, side - _DETAIL_SIDE)) for at, side in ((y, height), (x, width)))
    part = Area(top, left, min(top + _DETAIL_SIDE, height), min(left + _DETAIL_SIDE, width))
    return Preview((height, width), part, (x, y), [_panel(image, part) for image in images])


def _focus(images: list[Image.Image]) -> tuple[int, int]:
    small = np.array([image.resize((_SEARCH_SIDE,) * 2, Image.Resampling.BOX) for image in images], float)
    # A difference in overall brightness shows without a crop.
    spread = (small - small.mean(axis=(1, 2), keepdims=True)).std(axis=0).sum(axis=2)
    row, column = divmod(int(gaussian(spread, 2).argmax()), _SEARCH_SIDE)
    return int((column + 0.5) * images[0].width / _SEARCH_SIDE), int((row + 0.5) * images[0].height / _SEARCH_SIDE)


def _panel(image: Image.Image, part: Area) -> Panel:
    detail = image.crop((part.left, part.top, part.right, part.bottom))
    if detail.size == image.size:
        return Panel(_jpeg(detail, 95), b"")
    image.thumbnail((_OVERVIEW_SIDE, _OVERVIEW_SIDE))
    return Panel(_jpeg(detail, 95), _jpeg(image, 80))


def _jpeg(image: Image.Image, quality: int) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality, subsampling="4:4:4")
    return file.getvalue()
