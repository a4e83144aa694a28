"""Burnt-in text."""

from unmurk.engine.pixels import Pixels


def without_text(thumb: Pixels, pixels: Pixels) -> Pixels:
    return thumb
