"""The `noise` networks: a meter that measures a picture's noise, and a detail stage that is told what it read."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unmurk.networks.detail import Depth, ToldDetail
from unmurk.networks.meter import NoiseMeter, mosaic, noise_map
from unmurk.networks.tone import quartered, thumbnail


class Denoiser(nn.Module):
    architecture = "denoiser"
    task = "noise"

    def __init__(self, detail_widths: Sequence[int] = (32, 32, 64), detail_depth: Depth = 1) -> None:
        super().__init__()
        self.config: dict[str, Any] = {"detail_widths": list(detail_widths), "detail_depth": detail_depth}
        self.meter, self.detail = NoiseMeter(), ToldDetail(detail_widths, detail_depth)

    def toned(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """As a restorer's, with no curve: the picture, and its noise map."""
        level = quartered(thumbnail(image.detach()))
        told = noise_map(self.meter.estimate(mosaic(image)).detach(), torch.ones_like(level[:, :1]), level)
        return image, F.interpolate(told, image.shape[2:], mode="bilinear")

    def forward(self, image: Tensor) -> Tensor:
        return self.detail(*self.toned(image))
