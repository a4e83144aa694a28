"""Find burnt-in text, such as a camera's timestamp or a subtitle, so that it does not count as a highlight.

Text is a low, wide band near the top or the bottom, made of many thin strokes in one ink, with nothing like it just
above or below. Lamps are fewer and rounder, and lit windows or leaves vary in level and go on beyond the band.
"""

import logging
import math
from collections.abc import Iterator

import numpy as np

from unmurk.engine.pixels import Pixels, levels_at, runs

log = logging.getLogger(__name__)

_MARGIN = 0.25  # The share of the height, at the top and at the bottom, that is searched.
_TALLEST = 0.085  # Of the height.
_CELL = 8  # Columns of the thumbnail, averaged: a line of text stands out, and texture does not.
_STEP = 0.05  # Text that differs less than this from the rows beside it, in those cells, does no harm.
_COLUMNS = 960
_CONTRAST = 0.6  # Ink goes at least this share of the way from its ground to white.
_WHITE_INK = 220  # Of 255.
_STROKES = 5

type Box = tuple[int, int, int, int]  # Top, bottom, left and right.


def without_text(thumb: Pixels, pixels: Pixels) -> Pixels:
    """The thumbnail of `pixels`, with their text painted over from the rows above and below. Both are upright."""
    side = len(thumb)
    for top, bottom, left, right in text_boxes(thumb, pixels):
        log.debug("leaving out text in the thumbnail's rows %d to %d, columns %d to %d", top, bottom, left, right)
        above, below = thumb[top - 1 if top else bottom], thumb[bottom if bottom < side else top - 1]
        shares = np.linspace(0, 1, bottom - top, dtype=np.float32)[:, None, None]
        thumb[top:bottom, left:right] = above[left:right] + shares * (below - above)[left:right]
    return thumb


def text_boxes(thumb: Pixels, pixels: Pixels) -> list[Box]:
    """Where text lies in the thumbnail. Lines that touch share a box, since each is painted from what is beside it."""
    side, (height, width, channels) = len(thumb), pixels.shape
    boxes: list[Box] = []
    for first, last in _striped_rows(thumb):
        # One line of pixels for each row of the thumbnail. Red and green hold white, yellow, orange and green text.
        lines, every = (2 * np.arange(first, last) + 1) * height // (2 * side), math.ceil(width / _COLUMNS)
        planes = [levels_at(pixels[:, ::every, channel], lines) for channel in ((0, 1) if channels >= 3 else (0,))]
        levels = np.maximum(planes[0], planes[-1])
        ground = float(levels[:, ::8].mean())
        # On a light ground, such as fog, the text or its outline may be black. That is sought in the negative.
        views = [(levels, ground), *([(255 - levels, 255 - ground)] if ground > 128 else [])]
        bands = (band for view in views for band in _bands(*view, height / side / every, _TALLEST * side))
        for top, bottom, left, right in bands:
            # The thumbnail's filter, the letters' tails and their outlines all reach beyond the strokes.
            pad, scale = 2 + (bottom - top) // 2, side / levels.shape[1]
            top, bottom = max(first + top - pad, 0), min(first + bottom + pad, side)
            left, right = max(int(left * scale) - pad, 0), min(int(right * scale) + pad, side)
            for other in [
                box for box in boxes if box[1] >= top and box[0] <= bottom and box[2] <= right and box[3] >= left
            ]:
                boxes.remove(other)
                top, bottom = min(top, other[0]), max(bottom, other[1])
                left, right = min(left, other[2]), max(right, other[3])
            boxes.append((top, bottom, left, right))
    return boxes


def _striped_rows(thumb: Pixels) -> Iterator[tuple[int, int]]:
    """In each margin, the rows around those where a band starts and ends. Without any, no full-size pixel is read."""
    side, margin = len(thumb), round(_MARGIN * len(thumb))
    for start in (0, side - margin):
        cells = np.einsum("ijk->ij", thumb[start : start + margin].reshape(margin, -1, 3 * _CELL)) / (3 * _CELL)
        # Text may touch the picture's edge, so the rows past that count as the margin's middle level.
        beyond = np.sort(cells, 0)[None, margin // 2].repeat(3, 0)
        cells = np.vstack([beyond, cells] if start == 0 else [cells, beyond])
        steps = cells[3:] - cells[:-3]
        rises, falls = ((marks[:, 1:] & marks[:, :-1]) for marks in (steps > _STEP, steps < -_STEP))
        if (both := rises.any(0) & falls.any(0)).any():
            rows = start + np.flatnonzero((rises | falls)[:, both].any(1))
            yield max(int(rows[0]) - 8, 0), min(int(rows[-1]) + 8, side)


def _bands(levels: Pixels, ground: float, row_height: float, tallest: float) -> Iterator[Box]:
    """The boxes that hold a line of light text, where the mean level is `ground`. `row_height` is in columns."""
    ink = levels > (ground + 255) / 2
    starts = ink[:, 1:] > ink[:, :-1]
    for top, bottom in runs(starts.sum(1, np.int32) >= _STROKES):
        if not 2 <= bottom - top <= tallest:
            continue
        height = (bottom - top) * row_height
        for left, right in runs(ink[top:bottom].max(0), gap=round(2 * height)):
            strokes = np.count_nonzero(starts[top:bottom, left:right]) / (bottom - top)
            if right - left < 4 * height or strokes < max(_STROKES, 1.1 * (right - left) / max(height, 6)):
                continue
            inked, box = ink[top:bottom, left:right], levels[top:bottom, left:right]
            # Above a line of text, and below its letters' tails, there is at least one row with next to no ink.
            tails = max(3, (bottom - top) // 2 + 1)
            beside = ink[max(top - 3, 0) : top, left:right], ink[bottom : bottom + tails, left:right]
            share = np.count_nonzero(inked) / inked.size
            if not 0.12 < share < 0.6 or any(len(rows) and rows.mean(1).min() > share / 12 for rows in beside):
                continue
            pen, paper = np.sort(box[inked])[::-1], np.sort(box[~inked])
            brightest, usual, between = pen[len(pen) // 20], pen[len(pen) // 4], paper[len(paper) // 2]
            is_one_ink = brightest > _WHITE_INK and brightest - usual < (255 - between) / 7
            if is_one_ink and usual - between > max(_CONTRAST * (255 - between), 30):
                yield top, bottom, left, right
