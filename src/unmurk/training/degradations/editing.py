"""What an editor would do to a photo. Targets are made with these, since a photo as its own target is too timid."""

import torch
import torch.nn.functional as F
from torch import Tensor

from unmurk.networks.curve import base_maps, brightness, lift_for, lifted, roll_off
from unmurk.training.degradations.colour import from_black
from unmurk.training.degradations.filters import glow, stretched

REACH = 1.25  # a lift leaves alone what is brighter than 1 / REACH


def key_of(photos: Tensor, share: float = 0.6) -> Tensor:
    """The level of the darker `share` of a picture, so that a bright sky does not hide its shadows."""
    levels = F.avg_pool2d(brightness(photos), 4, ceil_mode=True).flatten(1).sort().values
    darker = levels[:, levels.shape[1] // 10 : 1 + int(share * levels.shape[1])]
    return ((darker + 0.02).log().mean(1).exp() - 0.02).view(-1, 1, 1, 1)


def opened(photos: Tensor, key: Tensor | float, most: Tensor | float, share: float = 0.6) -> Tensor:
    """Shadows lifted towards `key`, by a gain of `most` or less. Highlights keep their colour and texture."""
    now = key_of(photos, share).clamp(min=0.004)
    lift = lift_for((key / now).clamp(min=1), REACH * now, most)
    result = lifted(photos, stretched(REACH * base_maps(photos), photos), lift)
    # The same saturation looks stronger when it is brighter, so some is given back.
    gain = (brightness(result) + 0.02) / (brightness(photos) + 0.02)
    result = torch.lerp(result.mean(1, keepdim=True), result, gain**-0.1)
    return result * roll_off(result, photos)


def with_true_black(photos: Tensor, share: Tensor | float = 1, most: float = 0.1) -> Tensor:
    """With `share` of the darkest spot's level taken off. Half of that spot's tint goes with it."""
    darkest = F.avg_pool2d(photos, 4, ceil_mode=True).amin((2, 3), keepdim=True).clamp(max=most)
    return from_black(photos, share * (darkest + darkest.mean(1, keepdim=True)) / 2)


def as_edited(shots: Tensor) -> Tensor:
    """Open a shot's shadows and hold its black down. Night stays night: lamps limit the gain, and daylight does not."""
    levels = F.avg_pool2d(brightness(shots), 2, ceil_mode=True)
    top = levels.amax((2, 3), keepdim=True)
    is_day = (8 * (levels > 0.45).float().mean((2, 3), keepdim=True) - 0.2).clamp(0, 1)
    shots = from_black(with_true_black(shots, 0.65 - 0.25 * is_day, 0.08), 0.009 - 0.007 * is_day)
    usual = 0.38 + 0.05 * is_day
    key = usual * (key_of(shots).clamp(min=0.004) / usual) ** (0.2 - 0.13 * is_day)
    edited = opened(shots, key, (6.5 + 7.5 * is_day) * (0.35 / (top + 0.01)).clamp(1, 2.5))
    # Against the light, a third of the picture may still lie in shadow when its key is right.
    edited = opened(edited, 0.27, 1 + 1.2 * is_day, 0.35)
    # What was all but black has more cast than colour.
    doubtful = 0.35 / (1 + (glow(brightness(shots)) / 0.06) ** 2)
    return torch.lerp(edited, edited.mean(1, keepdim=True), doubtful)
