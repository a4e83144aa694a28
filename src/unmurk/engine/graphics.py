"""What is not a photograph."""

from unmurk.engine.pixels import Pixels


def is_graphic(pixels: Pixels) -> bool:
    return False
