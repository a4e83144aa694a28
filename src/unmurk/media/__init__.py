"""Files to pixels and back, with all else in the file kept.

NumPy and the decoders are imported when a file needs them, so that planning a run loads none.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from unmurk.errors import UnmurkError

if TYPE_CHECKING:
    import numpy as np

__all__ = ["pixel_count", "read_rgb", "upright_size"]


def read_rgb(path: str | os.PathLike[str]) -> np.ndarray:
    """A picture's first frame, upright and without alpha: height x width x 3, uint8 or uint16."""
    from unmurk.engine.orientation import upright
    from unmurk.media.samples import as_colour, as_depth
    from unmurk.media.stills import read_picture

    with _naming(path):
        frame = read_picture(Path(path)).frames[0]
    rgb = as_colour(upright(frame.pixels, frame.orientation))[..., :3].astype(frame.pixels.dtype, "C", copy=False)
    return as_depth(rgb, "uint16") if rgb.dtype.kind == "f" else rgb


def upright_size(path: str | os.PathLike[str]) -> tuple[int, int]:
    """The width and height of what `read_rgb` returns, without decoding."""
    from unmurk.media.stills import read_sizes

    with _naming(path):
        return read_sizes(Path(path))[0]


def pixel_count(path: str | os.PathLike[str]) -> int:
    """The pixels in all of a picture's pages or frames, without decoding."""
    from unmurk.media.stills import read_sizes

    with _naming(path):
        return sum(width * height for width, height in read_sizes(Path(path)))


@contextmanager
def _naming(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except UnmurkError as error:
        raise type(error)(f"{path}: {error.summary}", error.detail) from error
