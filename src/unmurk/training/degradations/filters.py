"""Blurs. The wide ones work at a quarter of the size, which is all the detail that light and haze have."""

import torch
import torch.nn.functional as F
from torch import Tensor


def stretched(planes: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(planes, like.shape[2:], mode="bilinear")


def _quartered(planes: Tensor) -> Tensor:
    return F.avg_pool2d(planes, 4, ceil_mode=True)


def _box(planes: Tensor, radius: int) -> Tensor:
    planes = F.avg_pool2d(planes, (1, 2 * radius + 1), 1, (0, radius), count_include_pad=False)
    return F.avg_pool2d(planes, (2 * radius + 1, 1), 1, (radius, 0), count_include_pad=False)


def blurred(planes: Tensor, sigma: float) -> Tensor:
    radius, channels = min(int(2.5 * sigma) + 1, min(planes.shape[2:]) - 1), planes.shape[1]
    taps = torch.exp(-0.5 * (torch.arange(-radius, radius + 1) / sigma) ** 2)
    taps = (taps / taps.sum()).expand(channels, 1, -1)
    planes = F.conv2d(F.pad(planes, (radius,) * 4, "reflect"), taps[:, :, None], groups=channels)
    return F.conv2d(planes, taps[..., None], groups=channels)


def glow(planes: Tensor) -> Tensor:
    return stretched(_box(_box(_quartered(planes), 2), 2), planes)


def guided(source: Tensor, guide: Tensor, radius: int = 6, smoothing: float = 0.01) -> Tensor:
    """Blur `source`, but not across the edges of `guide` (the guided filter of He et al. 2010)."""
    small_guide, small_source = _quartered(guide), _quartered(source)
    guide_mean, source_mean = _box(small_guide, radius), _box(small_source, radius)
    covariance = _box(small_guide * small_source, radius) - guide_mean * source_mean
    slope = covariance / (_box(small_guide**2, radius) - guide_mean**2 + smoothing)
    offset = source_mean - slope * guide_mean
    return stretched(_box(slope, radius), guide) * guide + stretched(_box(offset, radius), guide)
