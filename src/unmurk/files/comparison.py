"""The side-by-side picture."""

from pathlib import Path

import numpy as np

from unmurk.atomic import atomic_write
from unmurk.media.codec import WriteOptions
from unmurk.media.fit import fit
from unmurk.media.formats import STILL_FORMATS
from unmurk.media.metadata import Metadata
from unmurk.media.picture import Frame, Picture
from unmurk.media.samples import as_depth, within
from unmurk.media.stills import write_picture

MAX_SIDE = 4096


def reduced(pixels: np.ndarray) -> np.ndarray:
    """One half of a comparison: 8-bit, and no larger than a screen can use."""
    return within(as_depth(pixels, np.uint8), MAX_SIDE)


def write_comparison(path: Path, before: np.ndarray, after: np.ndarray, icc: bytes = b"") -> None:
    """Write upright pixels, before on the left and after on the right, with no metadata but the colour profile."""
    codec = STILL_FORMATS[path.suffix.lower()]
    picture = Picture([Frame(np.hstack([reduced(before), reduced(after)]), Metadata(icc=icc))], lossless=False)
    fit(picture, codec)
    with atomic_write(path) as partial:
        write_picture(picture, codec, partial, WriteOptions())
