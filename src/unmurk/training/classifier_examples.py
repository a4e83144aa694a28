"""Labelled pictures for the classifier behind `task="auto"`. The labels follow from how each picture was made."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from unmurk.training.degradations import add_mist, nightfall, underexpose
from unmurk.training.degradations.colour import power, recolour
from unmurk.training.degradations.draws import blotches, chance, smooth_field, uniform
from unmurk.training.degradations.filters import glow

UNSURE = -1.0


class Examples(NamedTuple):
    pictures: Tensor
    labels: Tensor  # from 0 (clear) to 1 (hazy), or UNSURE


def _mean(pictures: Tensor) -> Tensor:
    return pictures.mean((1, 2, 3))


def _clear(pictures: Tensor) -> Examples:
    return Examples(pictures, torch.zeros(len(pictures)))


def fine(photos: Tensor) -> Examples:
    """Photos of any key are clear if they have some deep shadow. Without, they may truly be misty."""
    darkest, brightest = photos.amin(1).flatten(1).quantile(0.002, 1), photos.amax(1).flatten(1).quantile(0.99, 1)
    labels = torch.where(darkest < 0.15 * brightest, 0.0, UNSURE)
    photos = power(recolour(photos), torch.exp(uniform(photos, -0.15, 0.15)))
    # Lamps tint a picture, and prints and film have no true black. Neither is haze.
    photos = photos * torch.exp(chance(photos, 0.15) * _cast(photos, 0))
    return Examples(torch.lerp(photos, torch.ones(()), chance(photos, 0.3) * uniform(photos, 0, 0.08)), labels)


def on_white(photos: Tensor, depth: Tensor) -> Examples:
    """Product shots: the near part of a photo on a plain, bright ground."""
    subject = (depth < depth.flatten(1).median(1).values.view(-1, 1, 1, 1) * uniform(depth, 0.6, 1.2)).float()
    return fine(torch.lerp(uniform(photos, 0.88, 1.1).clamp(max=1), photos, subject))


def pages(photos: Tensor) -> Examples:
    """Scans and screenshots: lines of marks on paper, some around a picture."""
    side = photos.shape[-1]
    lines = torch.sin(torch.arange(side).view(1, 1, -1, 1) * uniform(photos, 0.6, 3)) > uniform(photos, -0.6, 0.5)
    text = lines * _boxes(photos) * (0.6 + 0.4 * blotches(photos, 1.5, 1)).clamp(0, 1) * uniform(photos, 0.2, 0.9)
    paper = (uniform(photos, 0.75, 1.15) * uniform(photos, 0.97, 1.03, 3)).clamp(max=1)
    return _clear(torch.lerp(paper * (1 - text), photos, _boxes(photos, 1) * chance(photos, 0.4)))


def _boxes(like: Tensor, least: float = 0) -> Tensor:
    cells = torch.randn(len(like), 1, *torch.randint(3, 9, (2,)).tolist())
    return (F.interpolate(cells, like.shape[2:]) > least).float()


def dark(photos: Tensor) -> Examples:
    return _with_raised_black(underexpose(recolour(photos))[0])


def night(photos: Tensor, depth: Tensor) -> Examples:
    return _with_raised_black(nightfall(recolour(photos), depth)[0])


def _with_raised_black(pictures: Tensor) -> Examples:
    """Noise and flare leave a dark picture's black some levels up, which its black point takes care of."""
    return _clear(pictures + chance(pictures, 0.6) * uniform(pictures, 0, 0.06) * (1 - pictures))


def hazy(photos: Tensor, depth: Tensor) -> Examples:
    """The label grows with the contrast that the haze took. Some of it is sand or water, and some is dim or lamplit."""
    # Steps in an invented depth leave seams that real haze lacks, and that would be easier to learn than haze.
    depth = torch.lerp(depth, glow(depth), chance(depth, 0.6))
    pictures, cleared = add_mist(recolour(photos), depth)
    contrast, full = (_mean(F.avg_pool2d(each, 2).diff(dim=3).abs()) for each in (pictures, cleared))
    dimming = uniform(photos, -1.6, 0) + chance(photos, 0.4) * 0.4 * smooth_field(photos, 3)
    light = torch.exp(chance(photos, 0.25) * _cast(photos, 0.5) + chance(photos, 0.3) * dimming)
    return Examples((pictures * light).clamp(0, 1), ((0.95 - contrast / full) / 0.25).clamp(0, 1))


def _cast(like: Tensor, water: float) -> Tensor:
    """The logarithm of an orange light or, for a share of the pictures, of water's blue-green."""
    orange, blue_green = (like.new_tensor(hue).view(1, 3, 1, 1) for hue in ([0, -0.35, -1], [-1.6, -0.1, -0.1]))
    hue = torch.lerp(orange, blue_green, chance(like, water)) + uniform(like, -0.15, 0, 3)
    return hue * uniform(like, 0.2, 1.3)


def joined(examples: list[Examples]) -> Examples:
    return Examples(*(torch.cat(column) for column in zip(*examples, strict=True)))


def varied(pictures: Tensor) -> Tensor:
    """Changes that leave every label true: a turn or a mirror, and for some pictures no colour, or a frame."""
    pictures = pictures.flip(3) if torch.rand(()) < 0.5 else pictures
    pictures = pictures.transpose(2, 3) if torch.rand(()) < 0.2 else pictures
    pictures = pictures.contiguous(memory_format=torch.channels_last)
    grey, framed = torch.randint(len(pictures), (2, len(pictures) // 12))
    pictures[grey] = pictures[grey].mean(1, keepdim=True)
    some, from_centre = pictures[framed], torch.linspace(-1, 1, pictures.shape[-1]).abs()
    frame = (from_centre > uniform(some, 0.9, 1.03)) | (from_centre[:, None] > uniform(some, 0.75, 1.03))
    pictures[framed] = torch.where(frame, chance(some, 0.3), some)
    return pictures
