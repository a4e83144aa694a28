"""A PQ or HLG still is read as an SDR grade of itself, and becomes HDR again where its result can be."""

from dataclasses import replace

import numpy as np

from unmurk.media import colour, samples
from unmurk.media.picture import Frame


def as_sdr(frame: Frame) -> Frame:
    """An SDR frame as it is. Of an HDR one, its grade, in the same primaries, with the frame as its `ungraded`."""
    if not (codes := frame.metadata.hdr or colour.hdr_codes_in(frame.metadata.icc)):
        return frame
    from unmurk.media import hdr  # It loads the compiler's runtime, which reading an SDR file does not need.

    frame.metadata, frame.pixels = replace(frame.metadata, hdr=codes), samples.as_depth(frame.pixels, np.uint16)
    colours, alpha = samples.split_alpha(frame.pixels)
    pixels = np.dstack([hdr.to_sdr(samples.as_colour(colours), codes[1])[..., : colours.shape[2]], alpha])
    icc = colour.profile(colour.chromaticities(codes[0]), None, grey=frame.is_grey)
    metadata = replace(frame.metadata, icc=icc, hdr=None, png_colour=())
    return replace(frame, pixels=pixels, metadata=metadata, ungraded=frame, stored=None, is_photo=True)


def as_hdr(frame: Frame, *, changed: bool) -> Frame:
    """The inverse of `as_sdr`. A grade that was not `changed` gives the very pixels that it came from."""
    if not (source := frame.ungraded) or not source.metadata.hdr:
        return frame
    pixels = source.pixels
    if changed:
        from unmurk.media import hdr

        (new, alpha), old = samples.split_alpha(frame.pixels), samples.split_alpha(pixels)[0]
        colours = hdr.from_sdr(samples.as_colour(new), samples.as_colour(old), source.metadata.hdr[1])
        pixels = np.dstack([colours[..., : new.shape[2]], alpha])
    # Not an HDR profile: its code points say the same, and all these formats' readers know those.
    metadata = replace(frame.metadata, icc=b"", hdr=source.metadata.hdr)
    return replace(frame, pixels=pixels, metadata=metadata, ungraded=None)
