"""The detail stage: it removes the noise and JPEG blocks that the curve has amplified."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unmurk.networks.layers import zeroed
from unmurk.networks.padding import padded

type Depth = int | Sequence[int]


class LocalBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.a, self.b = nn.Conv2d(width, width, 3, padding=1), zeroed(nn.Conv2d(width, width, 3, padding=1))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.b(F.relu(self.a(x)))


class Detail(nn.Module):
    """A residual U-Net from half size down. Nothing in it is global, so tiles match the whole picture.

    `depth` counts the blocks at an eighth of the size. As a list, it also says whether there is one at a quarter of the
    size before and after them: 2 is [1, 2, 1].
    """

    multiple = 8

    def __init__(self, widths: Sequence[int], depth: Depth, inputs: int = 6) -> None:
        super().__init__()
        half, quarter, eighth = widths
        before, middle, after = (1, depth, 1) if isinstance(depth, int) else depth
        if not {before, after} <= {0, 1}:
            raise ValueError("the first and the last of detail_depth are 0 or 1")
        self.reach = 16 + 8 * (before + after) + 16 * middle
        self.tile_pixels = min(800_000, 26_000_000 // max(half, quarter))  # in float32, at about equal memory
        self.stem = nn.Conv2d(inputs, half, 4, 2, 1)
        self.down1 = nn.Conv2d(half, quarter, 3, 2, 1)
        self.enc = LocalBlock(quarter) if before else nn.Sequential()
        self.down2 = nn.Conv2d(quarter, eighth, 3, 2, 1)
        self.mid = nn.Sequential(*(LocalBlock(eighth) for _ in range(middle)))
        self.up2 = nn.Conv2d(eighth, quarter, 1)
        self.dec = LocalBlock(quarter) if after else nn.Sequential()
        self.up1, self.fuse = nn.Conv2d(quarter, half, 1), nn.Conv2d(half, quarter, 3, padding=1)
        self.head = zeroed(nn.Conv2d(quarter, 12, 1))

    def correction(self, both: Tensor) -> Tensor:
        """The toned and the original picture in [-1, 1] -> twice the change to each 2x2 block, as 12 channels."""
        return self._from_half(self.stem(both))

    def _from_half(self, half: Tensor) -> Tensor:
        quarter = self.enc(F.relu(self.down1(half)))
        x = self.mid(F.relu(self.down2(quarter)))
        x = self.dec(quarter + F.interpolate(self.up2(x), scale_factor=2.0))
        return self.head(F.relu(self.fuse(half + F.interpolate(self.up1(x), scale_factor=2.0))))

    def forward(self, toned: Tensor, image: Tensor) -> Tensor:
        height, width = image.shape[2:]
        toned = toned.clamp(0, 1)
        change = self.correction(padded(torch.cat([toned, image], 1) * 2 - 1, self.multiple))
        return toned + 0.5 * F.pixel_shuffle(change, 2)[:, :, :height, :width].float()


class ToldDetail(Detail):
    """The same network, given a noise map (see `meter.noise_map`) in place of the original picture."""

    def __init__(self, widths: Sequence[int], depth: Depth) -> None:
        super().__init__(widths, depth, inputs=3)
        self.told = nn.Conv2d(4, widths[0], 1, bias=False)

    def forward(self, toned: Tensor, noise: Tensor) -> Tensor:
        """`noise` has the size of `toned`. Each 2x2 block is told the values at its first pixel."""
        height, width = toned.shape[2:]
        toned = toned.clamp(0, 1)
        picture, told = (padded(planes * 2 - 1, self.multiple) for planes in (toned, noise))
        change = self._from_half(self.stem(picture) + self.told(told[:, :, ::2, ::2]))
        return toned + 0.5 * F.pixel_shuffle(change, 2)[:, :, :height, :width].float()
