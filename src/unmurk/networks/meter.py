"""The noise meter: from a few full-size cells of a picture to the level and the coarseness of its noise."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unmurk.engine.constants import MOST_NOISE
from unmurk.engine.constants import NOISE_CELL as CELL
from unmurk.engine.constants import NOISE_CELLS as CELLS

LEAST_NOISE = 0.1 / 255  # keeps the logarithm of a clean picture's noise finite
MOST_HIDDEN_NOISE = 2 / 255

_SCALES = 3
_MEASURES = 2 * 4 * _SCALES + 3


def mosaic(images: Tensor) -> Tensor:
    """Cells from all over each picture, side by side."""
    for axis in (2, 3):
        size = torch.ones(images.shape[axis], dtype=torch.int64).sum()  # a tensor, so that a traced graph takes any
        starts = (2 * torch.arange(CELLS) + 1) * (size - CELL).clamp(min=0) // (2 * CELLS)
        images = images.index_select(axis, ((starts[:, None] + torch.arange(CELL)).flatten() % size).to(images.device))
    return images


def luma_and_chroma(images: Tensor) -> Tensor:
    """Three uncorrelated channels, scaled so that grey noise keeps its size in the first."""
    axes = images.new_tensor([[2, 2, 2], [3, 0, -3], [1.732, -3.464, 1.732]]) / 6
    return (axes @ images.flatten(2)).view(images.shape)  # ONNX Runtime would pad a convolution to 16 channels


def true_noise(noisy: Tensor, clean: Tensor) -> Tensor:
    """What the meter should read, N x 3 x 1 x 1: the RMS of luma noise, of its coarse part, and of colour noise."""
    error = luma_and_chroma(noisy - clean)
    # Burnt-out and pure black areas hold no noise, and say nothing about the rest.
    is_live = ((clean.amin(1, keepdim=True) < 0.98) & (noisy.amax(1, keepdim=True) > 0)).float()
    live = is_live.mean((2, 3), keepdim=True).clamp(min=0.1)
    bands = error[:, :1], 2 * F.avg_pool2d(error[:, :1], 4), 1.5 * F.avg_pool2d(error[:, 1:], 3)
    return torch.cat([(band.square().mean((1, 2, 3), keepdim=True) / live).sqrt() for band in bands], 1)


def noise_map(noise: Tensor, gain: Tensor, source: Tensor) -> Tensor:
    """What the denoiser is told, in [0, 1]: the three noise levels after the curve's gain, and the source's level.

    Square roots give faint noise and deep shadows their share of 8 bits.
    """
    return torch.cat([noise * gain / MOST_NOISE, source.mean(1, keepdim=True)], 1).clamp(0, 1).sqrt()


class NoiseMeter(nn.Module):
    """Each cell votes with the sizes of its Haar coefficients, and flat cells learn to outvote textured ones."""

    def __init__(self, width: int = 48) -> None:
        super().__init__()
        self.cell = nn.Sequential(nn.Conv2d(_MEASURES, width, 1), nn.ReLU(), nn.Conv2d(width, width, 1), nn.ReLU())
        self.trust = nn.Conv2d(width, 4, 1)
        self.reading = nn.Sequential(nn.Linear(4 * (width + _MEASURES), width), nn.ReLU(), nn.Linear(width, 3))
        signs = torch.tensor([[1.0, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]])
        self.haar = nn.Buffer(signs.view(3, 1, 2, 2).repeat(3, 1, 1, 1) / 2, persistent=False)
        # Nine bands become four: luma and chroma, each along the axes and diagonally. So a turn changes nothing.
        groups = F.one_hot(torch.tensor([0, 0, 1, 2, 2, 3, 2, 2, 3])).T.float()
        self.groups = nn.Buffer((groups / groups.sum(1, keepdim=True)).view(4, 9, 1, 1), persistent=False)

    def forward(self, cells: Tensor) -> Tensor:
        """A mosaic -> N x 3 x 1 x 1, as `true_noise`."""
        with torch.autocast(cells.device.type, enabled=False):
            measures = self._measures(cells.float())
            features = self.cell(measures)
            votes = (3 * self.trust(features)).flatten(2).softmax(2)  # (N, 4, cells)
            pooled = votes @ torch.cat([features, measures], 1).flatten(2).transpose(1, 2)
            return (2 * self.reading(pooled.flatten(1)) - 5).exp()[:, :, None, None]

    def estimate(self, cells: Tensor) -> Tensor:
        """What the denoiser is told. Faint noise has been through a camera's own denoiser, and reads too low."""
        # The meter cannot tell a clean picture from a noisy one in a few levels, so it reads a dim one enlarged.
        scale = (0.5 / (cells.amax((1, 2, 3), keepdim=True) + 1e-4)).clamp(min=1)
        reading = self(cells * scale)
        return (reading + reading.clamp(max=MOST_HIDDEN_NOISE)) / scale

    def _measures(self, cells: Tensor) -> Tensor:
        """For each cell and scale, the RMS and the mean size of the bands: they differ where there are edges."""
        planes = luma_and_chroma(cells)
        luma = planes[:, :1]
        sizes = [F.avg_pool2d(luma, CELL), F.max_pool2d(luma, CELL), -F.max_pool2d(-luma, CELL)]
        for scale in range(_SCALES):
            bands, side = F.conv2d(planes, self.haar, stride=2, groups=3), CELL >> scale + 1
            variance = F.avg_pool2d(bands * bands, side) - F.avg_pool2d(bands, side) ** 2  # a slope is no noise
            sizes += [F.conv2d(variance, self.groups).clamp(min=0).sqrt()]
            sizes += [F.conv2d(F.avg_pool2d(bands.abs(), side), self.groups)]
            planes = F.avg_pool2d(planes, 2)
        return (torch.cat(sizes, 1).clamp(min=0) + LEAST_NOISE).log() / 2 + 2.5
