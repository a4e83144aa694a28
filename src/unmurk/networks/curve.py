"""The curve, in torch. `engine.kernels.apply_curve` is the same for arrays, and `engine.maps` names its maps."""

import torch
import torch.nn.functional as F
from torch import Tensor

from unmurk.engine import kernels

KNEE, LAST_KNEE, FALL = float(kernels.KNEE), float(kernels.LAST_KNEE), float(kernels.FALL)
PALE, TO_WHITE = float(kernels.PALE), float(kernels.TO_WHITE)
BASE_RADIUS = 0.05  # of the picture's side: smaller things count as texture
BASE_EDGE = 0.3  # a step of this share of the local level counts as an edge


def curve_maps(
    like: Tensor,
    slope: Tensor | float = 1,
    offset: Tensor | float = 0,
    bend: Tensor | float = 1,
    saturation: Tensor | float = 1,
    base: Tensor | float = 0,
    lift: Tensor | float = 1,
    shoulder: Tensor | float = 0,
) -> Tensor:
    """All 14 maps, with the batch and the size of `like`. The defaults change nothing."""
    zero = torch.zeros_like(like[:, :1])
    parts = zip((slope, offset, bend, saturation, base, lift, shoulder), (3, 3, 3, 1, 2, 1, 1), strict=True)
    return torch.cat([(zero + part).expand(-1, channels, -1, -1) for part, channels in parts], 1)


def apply_maps(image: Tensor, maps: Tensor) -> Tensor:
    """Stretch the maps over the pictures, and apply the curve. The result may pass 0 or 1."""
    if torch.jit.is_tracing() or maps.shape[2:] != image.shape[2:]:
        maps = F.interpolate(maps, image.shape[2:], mode="bilinear")
    slope, offset, bend, saturation, base, lift, shoulder = maps.split([3, 3, 3, 1, 2, 1, 1], 1)
    colour = lifted(bent(slope * image + offset, bend), base, lift)
    grey = colour.mean(1, keepdim=True)
    colour = saturation * (colour - grey)
    # Near white a camera has clipped, so the little colour there is not to be made stronger.
    whiteness = shoulder * ((image.amin(1, keepdim=True) - PALE) * TO_WHITE).clamp(0, 1)
    colour = grey + colour + whiteness * (image - image.mean(1, keepdim=True) - colour)
    return colour * (1 + shoulder * (roll_off(colour, image) - 1))


def bent(level: Tensor, bend: Tensor) -> Tensor:
    """A curve for each colour that keeps 0 at 0 and 1 at 1, with the slope `bend` at black."""
    return bend * level / (1 + (bend - 1) * level.clamp(0, 1))


def brightness(image: Tensor) -> Tensor:
    """Halfway between the mean and the largest colour, so that a deep blue does not pass for a shadow."""
    return (image.amax(1, keepdim=True) + image.mean(1, keepdim=True)) / 2


def lifted(image: Tensor, base: Tensor, lift: Tensor) -> Tensor:
    """One gain for all colours: `lift` where the base picture is black, falling to 1 where that reaches 1.

    The gain follows the base picture and not the pixel, so texture is scaled and never flattened.
    """
    level = (base[:, :1] * brightness(image) + base[:, 1:]).clamp(0, 1)
    return image * (lift * (1 + (lift * lift - 1) * fall(level)).rsqrt())


def fall(level: Tensor) -> Tensor:
    """How far the gain has given way at this level. With `level` alone, midtones stay dull; with its square, flat."""
    return level * (FALL + (1 - FALL) * level)


def lift_for(gain: Tensor, level: Tensor, most: Tensor | float) -> Tensor:
    """The lift that has this gain left where the base picture is at `level`, or else `most`."""
    given_way = fall(level.clamp(max=0.9))
    return ((1 / gain**2 - given_way) / (1 - given_way)).clamp(min=1 / most**2).rsqrt()


def roll_off(image: Tensor, source: Tensor) -> Tensor:
    """The factor that eases the largest colour towards white instead of clipping it, but never below its source."""
    top, knee = image.amax(1, keepdim=True), source.amax(1, keepdim=True).clamp(KNEE, LAST_KNEE)
    over = (top - knee).clamp(min=0)
    return 1 - over * over / ((over + 1 - knee) * top.clamp(min=KNEE))


def base_maps(image: Tensor, cell: int = 2) -> Tensor:
    """Two maps, a and b, with one value for each cell, such that a * brightness + b follows edges and not texture.

    This is the guided filter of He et al. (2010), with an edge threshold in proportion to the level.
    """
    level = brightness(image)
    mean, square = _box(F.avg_pool2d(torch.cat([level, level * level], 1), cell, ceil_mode=True)).split(1, 1)
    variance = (square - mean * mean).clamp(min=0)
    follows = variance / (variance + (BASE_EDGE * (mean + 0.02)) ** 2)
    return _box(torch.cat([follows, mean * (1 - follows)], 1))


def _box(planes: Tensor) -> Tensor:
    """The mean around each point, as two matrix products: pooling is several times as slow."""
    rows, columns = (_window(int(size), planes) for size in planes.shape[2:])
    return rows @ planes @ columns.T


def _window(size: int, like: Tensor) -> Tensor:
    places = torch.arange(size, device=like.device)
    near = ((places[:, None] - places).abs() <= max(1, round(BASE_RADIUS * size))).to(like.dtype)
    return near / near.sum(1, keepdim=True)
