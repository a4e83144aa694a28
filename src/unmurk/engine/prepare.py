"""Step 1: the picture as a viewer sees it. It is upright, in a display curve, and holds only what counts."""

import numpy as np

from unmurk.engine.cores import Once
from unmurk.engine.framing import Framing
from unmurk.engine.graphics import is_graphic
from unmurk.engine.orientation import upright
from unmurk.engine.overlays import without_text
from unmurk.engine.pixels import Pixels, as_rgb, centres, check_range, white
from unmurk.engine.thumbnail import thumbnail

_SAMPLED_SIDE = 1024  # Four samples to a thumbnail pixel each way average out most of the noise.


class Prepared:
    """What the measurements may see of one picture. Each view is made when it is first asked for, by any thread.

    Args:
        pixels: height x width x channel, as stored.
    """

    def __init__(self, pixels: Pixels, framing: Framing, threads: int = 1) -> None:
        self.pixels, self.framing, self._threads = pixels, framing, threads
        self.window = framing.window(pixels)
        self.shape: tuple[int, ...] = pixels[self.window].shape[:2]  # Of the window, as stored.
        self.once = Once()  # `cached_property` would let two threads make the same view.

    @property
    def thumbnail(self) -> Pixels:
        """Float32 RGB, 256 x 256 x 3: upright, without bars, and with burnt-in text painted over."""
        return self.once("thumbnail", self._thumbnail)

    def _thumbnail(self) -> Pixels:
        inside, framing = self.pixels[self.window], self.framing
        self.check_range()
        if framing.transfer or framing.masks or self._is_partly_transparent():
            inside = self.sample(*(centres(min(size, _SAMPLED_SIDE), size) for size in self.shape))
        small = np.ascontiguousarray(upright(thumbnail(inside, self._threads), framing.orientation))
        return without_text(small, upright(inside, framing.orientation))

    @property
    def is_photo(self) -> bool:
        """False for a label mask, a depth map, a screenshot or a drawing."""
        if self.framing.is_photo is not None:
            return self.framing.is_photo
        return not self.once(
            "graphic", lambda: is_graphic(self.pixels[self.window], is_masked=bool(self.framing.masks))
        )

    def sample(self, rows: Pixels, columns: Pixels) -> Pixels:
        """These rows and columns of the window, as stored, in float32 RGB and the display curve.

        Pixels that are transparent or masked count as the mean of the others, so that a cut-out or a map's black margin
        does not look like night.
        """
        rows, columns = rows + self.window[0].start, columns + self.window[1].start
        taken = self.pixels[rows].take(columns, 1)
        colour = as_rgb(taken) * np.float32(1 / white(taken.dtype))
        hidden = self.framing.hidden(rows, columns, self.pixels.shape)
        if taken.dtype.kind == "f":
            colour = np.nan_to_num(colour, copy=False).clip(0, 1, colour)
        if taken.shape[2] % 2 == 0:
            hidden = taken[..., -1] <= 0 if hidden is None else hidden | (taken[..., -1] <= 0)
        if self.framing.transfer:
            colour = self.framing.transfer.to_display(colour)
        if hidden is not None and 0 < (count := np.count_nonzero(hidden)) < hidden.size:
            total = np.einsum("hw,hwc->hc", (~hidden).astype(np.float32), colour).sum(0, np.float64)
            colour[hidden] = total / (hidden.size - count)
        return colour

    def check_range(self) -> None:
        """Refuse floats outside [0, 1]. A pixel that a mask leaves out may hold anything."""
        if self.pixels.dtype.kind != "f":
            return
        height, width = self.pixels.shape[:2]
        if not self.framing.masks:
            check_range(self.pixels.min(), self.pixels.max())
            return
        for top in range(0, height, _SAMPLED_SIDE):
            band = self.pixels[top : top + _SAMPLED_SIDE]
            hidden = self.framing.hidden(top + np.arange(len(band)), np.arange(width), self.pixels.shape)
            counts = True if hidden is None else ~hidden[..., None]
            check_range(band.min(initial=1, where=counts), band.max(initial=0, where=counts))

    def _is_partly_transparent(self) -> bool:
        rows, columns = (-(-size // _SAMPLED_SIDE) for size in self.shape)
        return self.pixels.shape[2] % 2 == 0 and bool((self.pixels[self.window][::rows, ::columns, -1] <= 0).any())
