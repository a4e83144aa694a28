"""A quick look at a clip."""

from pathlib import Path

import numpy as np

from unmurk.engine.orientation import upright
from unmurk.media.samples import as_depth
from unmurk.media.video import hdr
from unmurk.media.video.colour import Planes
from unmurk.media.video.source import ClipInfo, open_clip


def probe(path: Path) -> ClipInfo:
    with open_clip(path) as clip:
        return clip.info


def preview_frame(path: Path, seconds: float = 0) -> np.ndarray:
    """The frame at this time as it is shown: upright, 8-bit SDR RGB."""
    with open_clip(path) as clip:
        rgb = Planes.of(clip.frame_at(seconds), clip.colour).to_rgb()
    if clip.colour.is_hdr:
        rgb = hdr.to_sdr(rgb, clip.colour, bt709=True)
    return np.ascontiguousarray(upright(as_depth(rgb, np.uint8), clip.orientation))
