"""Masks, which say what part of a picture counts."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from unmurk.engine.pixels import Pixels, colour_of, is_instance
from unmurk.errors import UsageError


@dataclass(frozen=True)
class Mask:
    """A user's mask as a value that can be hashed, compared and sent to another process."""

    height: int
    width: int
    bits: bytes

    @classmethod
    def of(cls, mask: Any) -> Mask:
        """From a picture file or a PIL image, whose white part counts, or an array or tensor, whose non-zeros do."""
        if isinstance(mask, Mask):
            return mask
        counts = _white_part(mask) if is_instance(mask, "PIL.Image", "Image") else None
        if counts is None:
            counts = _read(mask) if isinstance(mask, str | os.PathLike) else as_bools(mask)
        if not counts.any():
            raise UsageError(
                "the mask leaves out the whole picture", "make it white, or True, where the picture counts"
            )
        return cls(len(counts), counts.shape[1], np.packbits(counts).tobytes())

    def array(self) -> Pixels:
        flat = np.unpackbits(np.frombuffer(self.bits, np.uint8), count=self.height * self.width)
        return flat.view(bool).reshape(self.height, self.width)


def as_bools(mask: Any) -> Pixels:
    """Height x width, True where an array or a tensor of any dtype is not zero."""
    if is_instance(mask, "torch", "Tensor"):
        mask = mask.bool().cpu().numpy()
    array = np.ma.filled(mask, 0) if is_instance(mask, "numpy.ma", "MaskedArray") else np.asarray(mask)
    if array.ndim == 3 and len(array) == 1 and array.shape[2] > 4:
        array = array[0]
    has_channels = array.ndim == 3 and array.shape[2] <= 4
    if array.dtype.kind not in "biuf" or not (array.ndim == 2 or has_channels) or not array.size:
        raise UsageError(f"the mask holds {array.dtype} in the shape {array.shape}", "use numbers, height x width")
    counts = array if array.dtype == bool else (array > 0) | (array < 0)  # NaN is neither.
    return colour_of(counts).max(2) if has_channels else counts


def _read(path: str | os.PathLike[str]) -> Pixels:
    from PIL import Image

    try:
        with Image.open(path) as image:
            return _white_part(image)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UsageError(f"the mask {path} cannot be read", getattr(error, "strerror", "") or str(error)) from error


def _white_part(image: Any) -> Pixels:
    """Where the upright picture, laid on black, has over half of its highest level. That ignores a JPEG's ringing."""
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image)
    if image.has_transparency_data:
        grey, alpha = np.moveaxis(np.asarray(image.convert("RGBA").convert("LA")), 2, 0)
        levels = grey.astype(np.uint16) * alpha if grey[alpha > 0].any() else alpha * (alpha.min() == 0)
    else:
        levels = np.asarray(image if image.mode[0] in "IF" else image.convert("L"))
    return levels > levels.max() / 2
