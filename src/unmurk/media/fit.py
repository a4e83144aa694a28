"""Fit a picture to what a format can hold, and say what that costs its pixels."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from unmurk.engine.orientation import upright
from unmurk.engine.pixels import white
from unmurk.errors import LimitError
from unmurk.media import colour, samples
from unmurk.media.codec import Codec, Holds
from unmurk.media.metadata import exif
from unmurk.media.picture import Frame, Picture


def check_fits(side: int, codec: Codec) -> None:
    if side > codec.max_side:
        raise LimitError(f"{codec.name} holds no side over {codec.max_side} pixels, and this has {side}", "use TIFF")


def fit(picture: Picture, codec: Codec, *, converts: bool = True) -> list[str]:
    """Change the picture so that `codec` can write it, and take from its metadata what belongs to the old pixels.

    Args:
        converts: False if the picture was read from this very format.

    Returns:
        Notes on what the pixels lost.
    """
    notes = [codec.caveat] if converts and codec.caveat else []
    if len(picture.frames) > 1 and Holds[picture.sequence.upper()] not in codec.holds:
        if Holds.PAGES in codec.holds:
            notes.append("the animation's frames became pages")
        else:
            notes.append(f"{codec.name} holds only the first of these {len(picture.frames)} pages or frames")
            del picture.frames[1:]
    for frame in picture.frames:
        if converts or frame.ungraded:  # A grade has 16 bits, whatever its file had.
            notes += _convert(frame, picture.bit_depth, codec)
        if frame.ungraded:
            notes.append(f"the {codec.name} result is SDR, graded from HDR")
        if Holds.GAIN_MAP not in codec.holds or len(picture.frames) > 1:
            frame.gain_map = None
        if frame.was_cmyk and not frame.stored:
            notes.append("CMYK was converted to sRGB")
        if Holds.ORIENTATION not in codec.holds:
            turn_upright(frame)
        frame.metadata = frame.metadata.refreshed(frame.size, frame.orientation)
        if converts:
            frame.metadata = replace(frame.metadata, exif=exif.within(frame.metadata.exif, codec.max_exif))
    return list(dict.fromkeys(notes))


def turn_upright(frame: Frame) -> None:
    if frame.orientation != 1:
        frame.set_pixels(np.ascontiguousarray(upright(frame.pixels, frame.orientation)))
        frame.gain_map = frame.gain_map and frame.gain_map.turned(frame.orientation)
        frame.metadata, frame.orientation = frame.metadata.turned(frame.orientation), 1


def _convert(frame: Frame, bit_depth: int, codec: Codec) -> Iterator[str]:
    frame.stored, frame.metadata = None, replace(frame.metadata, png_colour=(), native=())
    is_float = frame.pixels.dtype.kind == "f"
    if frame.pixels.dtype != np.uint8 and not (is_float and Holds.FLOAT in codec.holds):
        if is_float or (bit_depth or 16) > codec.bits:
            yield f"the depth was reduced to what {codec.name} holds"
        frame.set_pixels(samples.as_depth(frame.pixels, np.uint16 if codec.bits > 8 else np.uint8))
    if frame.has_alpha and Holds.ALPHA not in codec.holds:
        if frame.pixels[..., -1].min() < white(frame.pixels.dtype):
            yield f"{codec.name} has no transparency, so the picture was laid on white"
        frame.set_pixels(samples.on_white(frame.pixels))
    yield from _fit_colours(frame, codec)
    if frame.raster and frame.raster.has_other_bands and Holds.BANDS not in codec.holds:
        yield f"{codec.name} holds only the colour bands"


def _fit_colours(frame: Frame, codec: Codec) -> Iterator[str]:
    needs_colour = frame.is_grey and Holds.GREY not in codec.holds
    if frame.metadata.icc and (Holds.ICC not in codec.holds or needs_colour):
        frame.set_pixels(colour.to_srgb(frame.pixels, frame.metadata.icc))
        frame.metadata = replace(frame.metadata, icc=b"")
        yield "colours were converted to sRGB"
    if needs_colour:
        frame.set_pixels(samples.as_colour(frame.pixels))
