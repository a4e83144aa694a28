"""A quick look at a clip. Damage is passed over here, and found when the clip is restored."""

from pathlib import Path

import numpy as np

from unmurk.engine.orientation import upright
from unmurk.media.samples import as_depth
from unmurk.media.video.source import Clip, ClipInfo


def probe(path: Path) -> ClipInfo:
    """A clip's size and length, from its header and its first frame."""
    return Clip(path, salvage=True).info


def preview_frame(path: Path, seconds: float = 0) -> np.ndarray:
    """The frame at this time as it is shown: upright, 8-bit SDR RGB."""
    frame = Clip(path, salvage=True).frame_at(seconds)
    return np.ascontiguousarray(upright(as_depth(frame.pixels(), np.uint8), frame.track.orientation))
