"""Frames for a browser."""

import io

import numpy as np

from unmurk.media.codec import WriteOptions
from unmurk.media.fit import fit, turn_upright
from unmurk.media.formats import STILL_FORMATS
from unmurk.media.metadata import Metadata
from unmurk.media.picture import Frame, Picture
from unmurk.media.samples import as_depth

_QUALITY = 94


def encoded(frame: Frame) -> tuple[bytes, str]:
    """The frame as a file that looks as the frame's own would, and its media type: upright, with only its profile."""
    shown = Frame(as_depth(frame.pixels, np.uint8), Metadata(icc=frame.metadata.icc), frame.orientation)
    turn_upright(shown)
    name = "png" if shown.has_alpha else "jpeg"
    codec, picture, file = STILL_FORMATS[f".{name}"], Picture([shown]), io.BytesIO()
    fit(picture, codec)
    codec.module.write(picture, file, WriteOptions(_QUALITY))
    return file.getvalue(), f"image/{name}"
