"""Random numbers and fields, one for each picture of a batch, shaped to broadcast against it."""

import torch
import torch.nn.functional as F
from torch import Tensor

from unmurk.training.degradations.filters import stretched


def uniform(batch: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    return low + (high - low) * torch.rand(len(batch), channels, 1, 1, device=batch.device)


def chance(batch: Tensor, probability: float) -> Tensor:
    """1 with that probability, else 0."""
    return (uniform(batch, 0, 1) < probability).float()


def between(low: float, high: float) -> float:
    """One number for the whole batch."""
    return low + (high - low) * float(torch.rand(()))


def happens(probability: float) -> bool:
    return between(0, 1) < probability


def smooth_field(batch: Tensor, cells: int, channels: int = 1) -> Tensor:
    """Noise of about unit variance that changes `cells` times across the picture."""
    knots = torch.randn(len(batch), channels, cells, cells, device=batch.device)
    return stretched(F.interpolate(knots, (64, 64), mode="bicubic", align_corners=True), batch)


def blotches(batch: Tensor, size: float, channels: int) -> Tensor:
    """Noise whose grains are `size` pixels wide."""
    rows, columns = (max(1, int(side / size)) for side in batch.shape[2:])
    return stretched(torch.randn(len(batch), channels, rows, columns, device=batch.device), batch)
