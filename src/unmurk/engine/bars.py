"""Black bars and white borders."""

from dataclasses import dataclass

from unmurk.engine.pixels import Pixels
from unmurk.engine.tiles import Window


@dataclass(frozen=True)
class Bars:
    def window(self, pixels: Pixels) -> Window:
        raise NotImplementedError


def find_bars(pixels: Pixels, earlier: Bars | None = None) -> Bars | None:
    return None
