"""The classifier behind `task="auto"`."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unmurk.networks.tone import conv_norm


class HazeClassifier(nn.Module):
    """Half-size thumbnail -> the logit for its being hazy, at any exposure.

    It sees only local level, contrast and colourfulness, so it cannot learn the few training photos by heart.
    """

    side = 128

    def __init__(self) -> None:
        super().__init__()
        self.cells = nn.Sequential(conv_norm(14, 16), nn.ReLU(), conv_norm(16, 32, 2), nn.ReLU())
        self.regions = nn.Sequential(conv_norm(32, 32), nn.ReLU(), conv_norm(32, 48, 2), nn.ReLU())
        self.verdict = nn.Sequential(nn.Conv2d(2 * 48, 48, 1), nn.ReLU(), nn.Conv2d(48, 1, 1))

    def forward(self, picture: Tensor) -> Tensor:
        x = self.regions(self.cells(_cell_measures(picture)))
        return self.verdict(torch.cat([F.adaptive_avg_pool2d(x, 1), x.amax((2, 3), keepdim=True)], 1))

    def probability(self, thumb: Tensor) -> Tensor:
        return self(F.avg_pool2d(thumb, 2)).sigmoid()


def _cell_measures(picture: Tensor) -> Tensor:
    """For each 4x4 cell: its mean, darkest and brightest level, its ranges of tone and colour, and their logarithms."""
    mean, highest, lowest = F.avg_pool2d(picture, 4), F.max_pool2d(picture, 4), -F.max_pool2d(-picture, 4)
    mean, highest, lowest = mean.contiguous(), highest.contiguous(), lowest.contiguous()  # for the sums over colours
    contrast = (highest - lowest).mean(1, keepdim=True)
    colour = mean.amax(1, keepdim=True) - mean.amin(1, keepdim=True)
    warmth = (mean[:, :1] - mean[:, 2:]).abs()
    levels = [mean.mean(1, keepdim=True), lowest.amin(1, keepdim=True), highest.amax(1, keepdim=True)]
    # Under water or in a sandstorm one colour has no veil, so the strongest colour's darkest point counts too.
    measures = torch.cat([*levels, lowest.amax(1, keepdim=True), contrast, colour, warmth], 1)
    # One copy is at a normal exposure, where a dim veil looks like any other.
    normal = measures / (levels[2].square().mean((2, 3), keepdim=True).sqrt() + 0.03)
    return torch.cat([2 * normal - 1, torch.log(measures + 2 / 255) / 2 + 1], 1)
