"""The photo whose treatment `like` gives to others."""

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from unmurk.engine.adapters import as_array, info_of
from unmurk.engine.constants import THUMBNAIL_SIDE
from unmurk.engine.framing import Framing, find_framing
from unmurk.engine.info import PictureInfo
from unmurk.engine.prepare import Prepared
from unmurk.errors import UnmurkError, UsageError


@dataclass(frozen=True)
class Reference:
    """All that is measured of a photo, as a value that can be hashed, compared and sent to another process."""

    thumbnail: bytes

    @classmethod
    def of(cls, photo: Any) -> Reference:
        """From a picture file, or from a picture of any kind that `enhance` takes."""
        if isinstance(photo, Reference):
            return photo
        if not isinstance(photo, str | os.PathLike):
            return _measured(as_array(photo), info_of(photo, None))
        try:
            status = Path(photo).stat()
            return _read(Path(photo), (status.st_size, status.st_mtime_ns, status.st_ino))
        except (OSError, UnmurkError) as error:
            cause = getattr(error, "strerror", "") or str(error)
            raise UsageError(f"the photo to be like, {photo}, cannot be read", cause) from error

    def prepared(self) -> Prepared:
        pixels = np.frombuffer(self.thumbnail, "<u2").reshape(THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3)
        return Prepared(pixels, Framing(is_photo=True))


def _measured(pixels: np.ndarray, info: PictureInfo) -> Reference:
    thumbnail = Prepared(pixels, find_framing(pixels, info)).thumbnail
    return Reference(np.rint(65535 * thumbnail.clip(0, 1)).astype("<u2").tobytes())


@lru_cache(4)
def _read(path: Path, stamp: tuple[int, ...]) -> Reference:
    from unmurk.media.stills import read_picture

    frame = read_picture(path).frames[0]
    return _measured(frame.pixels, frame.info())
