"""Residual blocks with squeeze and excitation (Hu et al. 2018), whose gates can be fixed from outside.

A gate depends on the mean of the whole picture, so tiles that measured their own would not match at the seams.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unmurk.networks.layers import conv, zeroed


class Gates:
    """The gates of one pass, in the order in which the blocks ask for them: measured, or taken from `fixed`."""

    def __init__(self, fixed: Tensor | None = None) -> None:
        self.fixed = fixed
        self.used: list[Tensor] = []

    def take(self, excitation: Excitation, features: Tensor) -> Tensor:
        if self.fixed is None:
            gate = excitation(features)
        else:
            start = sum(earlier.shape[1] for earlier in self.used)
            gate = self.fixed[:, start : start + excitation.channels]
        self.used.append(gate)
        return gate


class Excitation(nn.Module):
    """Feature maps -> one weight in (0, 1) for each channel."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = channels
        self.squeeze, self.excite = conv(channels, channels // 4, 1), conv(channels // 4, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        return self.excite(F.relu(self.squeeze(F.adaptive_avg_pool2d(features, 1)))).sigmoid()


class GatedBlock(nn.Module):
    def __init__(self, channels: int, excitation: bool, batch_norm: bool) -> None:
        super().__init__()
        self.first, self.second = conv(channels, channels), conv(channels, channels)
        self.norm = nn.BatchNorm2d(channels) if batch_norm else nn.Identity()
        self.excitation = Excitation(channels) if excitation else None

    def forward(self, features: Tensor, gates: Gates) -> Tensor:
        change = self.second(F.relu(self.norm(self.first(features)), inplace=True))
        if self.excitation is None:
            return features + change
        return torch.addcmul(features, change, gates.take(self.excitation, change))


class GatedStage(nn.Module):
    """A convolution that widens the input, then gated residual blocks."""

    def __init__(
        self, inputs: int, channels: int, blocks: int, excitation: bool, batch_norm: bool = False, stride: int = 1
    ) -> None:
        super().__init__()
        self.stem = conv(inputs, channels, stride=stride)
        self.blocks = nn.ModuleList(GatedBlock(channels, excitation, batch_norm) for _ in range(blocks))

    def forward(self, planes: Tensor, gates: Gates) -> Tensor:
        features = F.relu(self.stem(planes.contiguous(memory_format=torch.channels_last)), inplace=True)
        for block in self.blocks:
            features = block(features, gates)
        return features


class GatedCorrection(GatedStage):
    """A stage that adds what it finds to its input."""

    def __init__(self, inputs: int, channels: int, blocks: int, excitation: bool, batch_norm: bool = False) -> None:
        super().__init__(inputs, channels, blocks, excitation, batch_norm)
        self.head = zeroed(conv(channels, inputs))

    def forward(self, planes: Tensor, gates: Gates) -> Tensor:
        return planes + self.head(super().forward(planes, gates))
