"""The depth and the size that the user asks for. Each function says whether it changed the frame."""

import numpy as np

from unmurk.engine.graphics import is_graphic
from unmurk.errors import UnmurkError
from unmurk.media import samples
from unmurk.media.picture import Frame

_MAX_LABELS = 256


def set_depth(frame: Frame, bits: int) -> bool:
    if frame.pixels.dtype == f"uint{bits}" or not frame.restorable:
        return False
    _drop_raster(frame, "depth")
    frame.set_pixels(samples.as_depth(frame.pixels, f"uint{bits}"))
    return True


def reduce(frame: Frame, long_edge: int) -> bool:
    if max(frame.size) <= long_edge:
        return False
    if frame.metadata.geotiff:
        raise UnmurkError("a GeoTIFF cannot be resized", "its georeference would be wrong, so leave out --long-edge")
    _drop_raster(frame, "size")
    frame.set_pixels(samples.within(frame.pixels, long_edge, blends=not _holds_labels(frame)))
    frame.gain_map = frame.gain_map and frame.gain_map.within(long_edge)
    return True


def _drop_raster(frame: Frame, what: str) -> None:
    if frame.raster and (frame.raster.has_other_bands or frame.raster.nodata is not None or frame.visible is not None):
        raise UnmurkError(f"cannot change the {what} of a TIFF with nodata or further bands", "use a GIS for that")
    frame.raster = None


def _holds_labels(frame: Frame) -> bool:
    """Whether it is a mask or a depth map, in which a blend of two values would be a wrong third."""
    if not is_graphic(frame.pixels):
        return False
    sample = frame.pixels[:: -(-frame.size[1] // 256), :: -(-frame.size[0] // 256)]
    return frame.is_grey or len(np.unique(sample.reshape(-1, sample.shape[2]), axis=0)) <= _MAX_LABELS
