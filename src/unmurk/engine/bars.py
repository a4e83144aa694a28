"""Find black bars and white borders.

A bar is of one level, apart from a little text, and ends at a straight edge that runs along much of the picture. A
night sky or a black backdrop may be as flat, but ends at an outline. A few thousand samples are read, at any size.
"""

import math
from dataclasses import dataclass

import numpy as np

from unmurk.engine.pixels import Pixels, centres, green_of, levels_at
from unmurk.engine.tiles import Window

# Levels are of 255. Video's black is 16 where a program has not expanded its range.
_BLACK, _WHITE = 20, 235
_CODEC_NOISE = 3
_RINGING = 16  # How far, in pixels, a codec's ringing reaches into a bar.
_LINES = 48
_MIN_SIDE = 32
_TEXT_SHARE = 0.15  # Of a line across a bar, a timestamp covers less than this.
_TEXT_LINES = 5  # And a line of subtitles is less thick than this, of _LINES.
# The share of an edge that must be a step. Centred bars are the usual kind, so they need the least proof.
_CENTRED, _OFF_CENTRE, _ALONE = 0.4, 0.7, 0.85
_WIDEST_ALONE = 0.25

type Widths = tuple[int, int]  # Of the bars before and after the picture, along one axis.


@dataclass(frozen=True)
class Bars:
    """The bars of a picture of this `shape`. They are within `tolerance` of `level`."""

    shape: tuple[int, ...]
    widths: tuple[Widths, Widths]  # Top and bottom, then left and right.
    level: float
    tolerance: float

    def window(self, pixels: Pixels) -> Window:
        """What lies between the bars, in the same picture at any size. At another size, their edges are found anew."""
        plane, spans = green_of(pixels), []
        for lines, widths, size in zip((plane, plane.T), self.widths, self.shape, strict=True):
            before, after = (
                self._width_in(side, width, len(lines) / size) if width and len(lines) != size else width
                for side, width in zip((lines, lines[::-1]), widths, strict=True)
            )
            spans.append(slice(before, len(lines) - after))
        return spans[0], spans[1]

    def hold_for(self, plane: Pixels) -> bool:
        """Whether another frame is as empty where these bars are."""
        if plane.shape != self.shape:
            return False
        for lines, widths in zip((plane, plane.T), self.widths, strict=True):
            for side, width in zip((lines, lines[::-1]), widths, strict=True):
                # Text may be on some lines of a bar, and ringing on its innermost ones.
                if width and np.median(self._busy(side, centres(5, width)).mean(1)) > 2 * _TEXT_SHARE:
                    return False
        return True

    def _busy(self, lines: Pixels, numbers: Pixels) -> Pixels:
        return _distances(lines, numbers, self.level) > max(self.tolerance, 1)

    def _width_in(self, lines: Pixels, width: int, scale: float) -> int:
        slack, guess = math.ceil(2 * scale), round(width * scale)
        numbers = np.arange(max(guess - slack - 1, 0), min(guess + slack + 1, len(lines)))
        steps = np.diff(_distances(lines, numbers, self.level).mean(1))
        return int(numbers[1 + steps.argmax()]) if steps.size and steps.max() > 0 else guess


def find_bars(pixels: Pixels, earlier: Bars | None = None) -> Bars | None:
    """The bars of a picture, height x width x channel.

    Args:
        earlier: those of the frame before. They are returned for as long as they hold and no wider ones appear, so that
            bars neither jitter nor vanish where a scene is as black as they are.
    """
    plane = green_of(pixels)
    found = _found(plane) if min(plane.shape) >= _MIN_SIDE else None
    if earlier and earlier.hold_for(plane):
        slack = 2 + max(plane.shape) // 100
        if not found or (np.subtract(found.widths, earlier.widths) <= slack).all():
            return earlier
    return found


def _found(plane: Pixels) -> Bars | None:
    down, across = (_with_ends(size) for size in plane.shape)
    grid = levels_at(plane, down, across)
    rims = np.sort([grid[0], grid[-1], grid[:, 0], grid[:, -1]])[:, [_LINES // 4, _LINES // 2, -_LINES // 4]].tolist()
    # A lossless bar is exactly flat, which tells it from even the darkest picture. Only then is noise allowed for.
    exact = {level for low, level, high in rims if level in (low, high)}
    noisy = {rims[i][1] for i in (0, 2) if max(rims[i][2], rims[i + 1][2]) - min(rims[i][0], rims[i + 1][0]) <= 2}
    for tolerance, levels in ((0, exact), (_CODEC_NOISE, noisy)):
        for level in sorted(level for level in levels if not _BLACK < level < _WHITE):
            if bars := _found_at(plane, np.abs(grid - level) > tolerance, level, tolerance):
                return bars
    return None


def _found_at(plane: Pixels, busy: Pixels, level: float, tolerance: float) -> Bars | None:
    """`busy` marks the samples of the coarse grid that are not of this level."""
    boxed, apart = [], []
    for lines, marks in ((plane, busy), (plane.T, busy.T)):
        # Where there are bars on all four sides, each edge is only as long as the picture between the other two.
        used = np.flatnonzero(marks.mean(0) > _TEXT_SHARE)
        if len(used) < _TEXT_LINES:
            return None
        first, last = (used[0], used[-1]) if used[0] > 0 and used[-1] < _LINES - 1 else (0, _LINES - 1)
        start, stop = _with_ends(lines.shape[1])[[first, last]]
        inside, shares = lines[:, start : stop + 1], marks[:, first : last + 1].mean(1)
        edges = [_edge(inside[::way], shares[::way], level, tolerance) for way in (1, -1)]
        for side, way in enumerate((1, -1)):
            # Subtitles close under the picture hide its edge from the coarse grid, so try where a centred one would be.
            width, step = edges[1 - side]
            if edges[side][1] < _OFF_CENTRE <= step and width > edges[side][0]:
                mirrored = _step_at(inside[::way], width, level, tolerance)
                edges[side] = (width, mirrored) if mirrored >= _OFF_CENTRE else edges[side]
        # The moon, too, has black on four sides. So those shorter edges count in full only if all four are straight.
        boxed.append(_agreed(edges, _OFF_CENTRE, widest_alone=0))
        edges = [(width, step * inside.shape[1] / lines.shape[1]) for width, step in edges]
        may_be_alone = level <= _BLACK and not tolerance
        apart.append(_agreed(edges, _CENTRED, widest_alone=may_be_alone * _WIDEST_ALONE * len(lines)))
    widths = boxed if np.all(boxed) else apart
    return Bars(plane.shape, (widths[0], widths[1]), level, tolerance) if np.any(widths) else None


def _edge(lines: Pixels, shares: Pixels, level: float, tolerance: float) -> tuple[int, float]:
    """The width of the empty stretch with which `lines` start, and the share of its far edge that is a step."""
    is_picture = "".join("x" if share > _TEXT_SHARE else " " for share in shares.tolist())
    first = is_picture.find("x" * _TEXT_LINES)
    if first <= 0 or shares[:first].mean() > 2 * _TEXT_SHARE:
        return 0, 0.0
    start, stop = _with_ends(len(lines))[first - 1 : first + 1]
    numbers = np.arange(max(start - 2, 0), min(stop + _RINGING + 3, len(lines)))
    distances = _distances(lines, numbers, level)
    # The picture starts after the last empty line before the coarse grid's first busy one.
    empty = np.flatnonzero((distances[: stop - numbers[0]] > tolerance).mean(1) <= _TEXT_SHARE)
    edge = int(empty[-1]) + 1 if empty.size else 1
    # Or a codec's ringing starts there, and the true edge is a much larger step further on.
    # Text that runs across the edge would make such steps too, so the furthest samples do not count.
    means = np.sort(distances[edge - 1 : edge + _RINGING + 1])[:, : -round(_TEXT_SHARE * _LINES)].mean(1)
    if len(means) > 1 and (late := int(np.diff(means).argmax())):
        ringing, picture = means[:late].max(), means[late + 1]
        edge += late if ringing < max(min(_CODEC_NOISE, picture / 3), picture / 10) else 0
    width = int(numbers[0]) + edge
    return width, _step_at(lines, width, level, tolerance)


def _step_at(lines: Pixels, width: int, level: float, tolerance: float) -> float:
    """The share of an edge where the picture is clearly further from the level than the bar is."""
    outer, inner = _distances(lines, np.clip([width - 2, width + 1], 0, len(lines) - 1), level)
    return float((inner > 2 * outer + tolerance).mean())


def _agreed(edges: list[tuple[int, float]], centred: float, widest_alone: float) -> Widths:
    """The widths of two opposite bars, from each side's empty stretch and the straightness of its edge."""
    (narrow, narrow_step), (wide, wide_step) = sorted(edges)
    first, second = edges
    if narrow and wide - narrow <= 2 and max(narrow_step, wide_step) >= centred:
        return first[0], second[0]
    if min(narrow_step, wide_step) >= _OFF_CENTRE:
        return first[0], second[0]
    if narrow_step >= _OFF_CENTRE:  # On the other side, the picture itself is as empty as a bar.
        return narrow, narrow
    if wide_step >= _OFF_CENTRE and narrow and wide - narrow <= _RINGING:  # The other edge is lost in ringing.
        return wide, wide
    if wide_step >= _ALONE and wide <= widest_alone:
        return (wide, 0) if first[0] == wide else (0, wide)
    return 0, 0


def _with_ends(size: int) -> Pixels:
    """`_LINES` evenly spaced indices, from the first to the last."""
    return np.arange(_LINES) * (size - 1) // (_LINES - 1)


def _distances(lines: Pixels, numbers: Pixels, level: float) -> Pixels:
    """How far samples along these lines are from a level: line x sample."""
    return np.abs(levels_at(lines, numbers, centres(_LINES, lines.shape[1])) - level)
