"""The tone stage: from a thumbnail to smooth maps and a few values for the whole scene."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unmurk.engine.constants import THUMBNAIL_SIDE
from unmurk.networks.layers import doubled, zeroed

SCENE_VALUES = 18  # each restorer gives them its own meaning


def thumbnail(image: Tensor, side: int = THUMBNAIL_SIDE) -> Tensor:
    if not torch.jit.is_tracing() and image.shape[2:] == (side, side):
        return image
    if torch.jit.is_tracing():  # few runtimes implement ONNX's antialiased Resize
        return _triangle_filter(image.shape[2]) @ image @ _triangle_filter(image.shape[3]).T
    return F.interpolate(image, (side, side), mode="bilinear", antialias=True)


def quartered(thumb: Tensor) -> Tensor:
    """A quarter of each side, from two of every 16 pixels, as `engine.measure` has it."""
    return (thumb[:, :, 1::4, 1::4] + thumb[:, :, 2::4, 2::4]) / 2


def _triangle_filter(size: int) -> Tensor:
    step = torch.ones(size).sum() / THUMBNAIL_SIDE  # a tensor, so that a traced graph takes any size
    centres = (torch.arange(THUMBNAIL_SIDE)[:, None] + 0.5) * step - 0.5
    weights = F.relu(1 - (torch.arange(size).float() - centres).abs() / step.clamp(min=1))
    return weights / weights.sum(1, keepdim=True)


def linear_and_log(thumb: Tensor) -> Tensor:
    """Twice the channels, around zero. The logarithm spreads out the few levels that a dark picture uses."""
    return torch.cat([2 * thumb - 1, torch.log(thumb + 1 / 255) / 2 + 1], 1)


def extremes(levels: Tensor) -> Tensor:
    """Linear and log levels -> for each 4x4 cell, the highest and the negated lowest, of each colour and of any.

    The darkest points tell how thick haze is, and the brightest how far a picture can be lifted. Convolutions and
    averages are slow to learn either.
    """
    parts = [part for planes in (levels, -levels) for part in F.max_pool2d(planes, 4).split(3, 1)]
    return torch.cat([planes for part in parts for planes in (part, part.amax(1, keepdim=True))], 1)


def conv_norm(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs))


class GatedBlock(nn.Module):
    """Residual block with squeeze and excitation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.a, self.b = conv_norm(width, width), conv_norm(width, width)
        self.squeeze, self.excite = nn.Conv2d(width, width // 4, 1), nn.Conv2d(width // 4, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        change = self.b(F.relu(self.a(x)))
        means = F.avg_pool2d(change, [int(side) for side in change.shape[2:]])  # trains faster than adaptive pooling
        return x + change * self.excite(F.relu(self.squeeze(means))).sigmoid()


class Tone(nn.Module):
    """A U-Net from the thumbnail to two half-size maps and the values for the scene.

    Its top level has no blocks: they would take half of its time, for maps that have to be smooth anyway.
    """

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.down = nn.ModuleList(conv_norm(a, b, 2) for a, b in pairwise((6, *widths)))
        self.hint = nn.ModuleList(zeroed(nn.Conv2d(16, width, 1)) for width in widths[1:])
        self.encode = nn.ModuleList(GatedBlock(width) for width in widths[1:])
        self.scene = nn.Sequential(
            nn.Conv2d(widths[-1], 128, 1), nn.ReLU(), zeroed(nn.Conv2d(128, widths[-1] + SCENE_VALUES, 1))
        )
        self.up = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.decode = nn.ModuleList(GatedBlock(width) for width in widths[1:-1])
        self.head = zeroed(nn.Conv2d(widths[0], 2, 3))

    def forward(self, thumb: Tensor) -> tuple[Tensor, Tensor]:
        levels = linear_and_log(thumb)
        skips, cells = [F.relu(self.down[0](levels))], extremes(levels)
        for down, hint, block in zip(self.down[1:], self.hint, self.encode, strict=True):
            skips.append(block(F.relu(down(skips[-1]) + hint(cells))))
            cells = F.max_pool2d(cells, 2)
        x = skips[-1]
        scene = self.scene(F.adaptive_avg_pool2d(x, 1))
        x = x + scene[:, SCENE_VALUES:]
        for level in reversed(range(1, len(self.up))):
            x = self.decode[level - 1](skips[level] + doubled(self.up[level](x)))
        x = F.relu(skips[0] + doubled(self.up[0](x)))
        # Half precision in the maps would show as bands in a sky.
        with torch.autocast(thumb.device.type, enabled=False):
            return 0.2 * F.pad(self.head(x.float()), (1, 1, 1, 1), "replicate"), scene[:, :SCENE_VALUES].float()
