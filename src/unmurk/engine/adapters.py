"""The kinds of picture that the library takes, as arrays and back: NumPy arrays, PIL images and torch tensors.

Neither Pillow nor torch is imported until a caller passes one of its objects.
"""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from unmurk.engine.info import PictureInfo, wraps_by_xmp
from unmurk.engine.mask import as_bools
from unmurk.engine.pixels import Pixels, colour_of, is_instance, with_channels
from unmurk.errors import UsageError

_ARRAY_MODES = ("L", "LA", "RGB", "RGBA", "RGBX", "I;16", "I;16L", "I;16B", "I", "F")
_ORIENTATION_TAG = 0x0112


def is_tensor(image: object) -> bool:
    return is_instance(image, "torch", "Tensor")


def as_array(image: Any) -> Pixels:
    """One picture as height x width x channel on the CPU: a view where that is possible."""
    if is_tensor(image):
        if len(batch := tensor_batch(image)) > 1:
            raise UsageError(f"the tensor holds {len(batch)} pictures", "pass them one at a time")
        picture = batch[0].cpu()
        # NumPy lacks bfloat16. Within [0, 1], float16 holds its values.
        return np.moveaxis((picture.half() if "bfloat" in str(picture.dtype) else picture).numpy(), 0, -1)
    return with_channels(_pil_array(image) if is_instance(image, "PIL.Image", "Image") else image)


def info_of(image: Any, said: PictureInfo | None) -> PictureInfo:
    """What a picture says about itself, unless the caller has said it. A masked array's mask always counts."""
    info = said or (_pil_info(image) if is_instance(image, "PIL.Image", "Image") else PictureInfo())
    if is_instance(image, "numpy.ma", "MaskedArray") and np.ma.is_masked(image):
        visible = ~colour_of(np.atleast_3d(image.mask)).max(2)
        if info.visible is not None and as_bools(info.visible).shape != visible.shape:
            raise UsageError("visible has another shape than the masked array", "give it the same height and width")
        return replace(info, visible=visible if info.visible is None else visible & as_bools(info.visible))
    if is_instance(image, "PIL.Image", "Image") and image.mode == "1":
        return replace(info, is_photo=False)
    return info


def like(image: Any, before: Pixels, after: Pixels) -> Any:
    """The inverse of `as_array`: `after` in the type and shape of `image`, whose own pixels are `before`."""
    if is_tensor(image):
        import torch

        planes = torch.from_numpy(np.ascontiguousarray(np.moveaxis(after, -1, 0)))
        return planes.reshape(image.shape).to(image.device, image.dtype)
    if is_instance(image, "PIL.Image", "Image"):
        return _pil_like(image, before, after)
    if is_instance(image, "numpy.ma", "MaskedArray"):
        return np.ma.MaskedArray(after.reshape(image.shape), copy.copy(image.mask), fill_value=image.fill_value)
    return after.reshape(image.shape)


def copy_of(image: Any) -> Any:
    """For a picture whose owner may change it before it is restored. What is not a picture stays as it is."""
    if is_tensor(image):
        return image.detach().clone()
    return image.copy() if isinstance(image, np.ndarray) or is_instance(image, "PIL.Image", "Image") else image


def tensor_batch(images: Any) -> Any:
    """Batch x channel x height x width, or an error that says how to fix the call."""
    kind = str(images.dtype).removeprefix("torch.")
    if kind not in ("uint8", "uint16", "float16", "bfloat16", "float32", "float64"):
        raise UsageError(f"the tensor is {images.dtype}", "convert it to uint8, uint16, or float in [0, 1]")
    if images.ndim not in (3, 4) or images.shape[-3] > 4 or images.numel() == 0:
        raise UsageError(
            f"the shape {tuple(images.shape)} is not that of pictures",
            "use [batch x] channel x height x width; move channels with movedim(-1, -3), or add one with [None]",
        )
    return images.detach() if images.ndim == 4 else images.detach()[None]


def _pil_array(image: Any) -> Pixels:
    if image.mode == "P":
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    elif image.mode == "1":
        image = image.convert("L")
    elif image.mode not in _ARRAY_MODES:
        raise UsageError(f"the image has mode {image.mode}", 'pass image.convert("RGB")')
    pixels = np.asarray(image)
    if image.mode == "I":  # How Pillow holds some 16-bit files.
        if pixels.min() < 0 or pixels.max() > 65535:
            raise UsageError("the mode I image has values outside 16 bits", "scale them to 0..65535")
        return pixels.astype(np.uint16)
    return pixels


def _pil_info(image: Any) -> PictureInfo:
    image.load()  # A TIFF is turned upright by this, and loses its tag.
    try:
        orientation = image.getexif().get(_ORIENTATION_TAG)
    except SyntaxError, ValueError, OSError, Warning:  # Viewers show a picture whose EXIF is damaged as it is stored.
        orientation = None
    xmp, exponent = image.info.get("xmp") or b"", 0 if "srgb" in image.info else image.info.get("gamma", 0)
    visible = None
    if image.mode != "P" and "transparency" in image.info:  # This one colour is see-through, and must stay so.
        visible = (np.atleast_3d(image) != image.info["transparency"]).any(2)
    return PictureInfo(
        orientation=orientation if orientation in range(1, 9) else 1,
        icc=image.info.get("icc_profile") or b"",
        gamma=1 / exponent if 0.1 <= exponent <= 10 else None,
        visible=visible,
        wraps=wraps_by_xmp(xmp) if isinstance(xmp, bytes) else None,
    )


def _pil_like(image: Any, before: Pixels, after: Pixels) -> Any:
    """A new image in the mode of `image`, with its profile and metadata."""
    from PIL import Image

    if image.mode == "1" or np.array_equal(before, after):
        return image.copy()
    info = dict(image.info)
    if image.mode == "P":
        result = Image.fromarray(after).quantize()
        info.pop("transparency", None)  # It is in the new palette.
    else:
        stored = np.ascontiguousarray(after, np.int32 if image.mode == "I" else after.dtype)
        result = Image.frombytes(image.mode, image.size, stored.data)
    result.info = info
    return result
