"""Choose what the bytes of an 8-bit graph stand for, and round its weights.

ONNX Runtime's own quantiser gives all channels of a tensor one step, which drowns fine texture. Here each channel has a
step of its own, folded into the weights on either side.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from unmurk.engine.manifest import SAFE_WEIGHT_BITS

# The share of a channel's values that may be clipped at each end. Those lie on the hardest edges, where it does not
# show; making room for them would add noise to every smooth area.
OUTLIERS = 2e-5
VALUES_PER_SAMPLE = 6000
WINDOWS_PER_SAMPLE = 300
LARGEST_WEIGHT = 2 ** (SAFE_WEIGHT_BITS - 1)
LARGEST_BIAS = 2**30


class Seen(NamedTuple):
    """What each channel of a tensor held, over all samples."""

    low: Tensor
    mean: Tensor
    high: Tensor


class Levels(NamedTuple):
    """A tensor's bytes stand for (byte - zero) * step * shape[channel]. Tensors that are added share a shape."""

    step: float
    zero: int
    shape: Tensor


def thinned(planes: Tensor) -> Tensor:
    """Channel x value: enough of a picture's values for `summary`."""
    channels = planes[0].flatten(1)
    return channels[:, :: 1 + channels.shape[1] // VALUES_PER_SAMPLE].clone()


def windows_of(layer: Any, planes: Tensor) -> Tensor:
    """Some of the windows that a convolution reads, one in each column."""
    stride = 1 + math.isqrt(planes[0, 0].numel() // WINDOWS_PER_SAMPLE)
    return F.unfold(planes, layer.kernel_size, layer.dilation, layer.padding, stride)[0]


def summary(values: Tensor, outliers: float = OUTLIERS) -> Seen:
    rank = 1 + int(outliers * values.shape[1])
    low, high = (values.topk(rank, largest=largest).values[:, -1] for largest in (False, True))
    return Seen(low.clamp(max=0), values.mean(1), high.clamp(min=0))


def shared_shape(tensors: Iterable[Seen]) -> Tensor:
    """The size of each channel, in tensors that are added to one another."""
    shape = torch.stack([torch.maximum(-seen.low, seen.high) for seen in tensors]).mean(0)
    return shape.clamp(min=0.02 * float(shape.max()) + 1e-6)


def levels_for(seen: Seen, shape: Tensor, least_step: float = 1e-6 / 255) -> Levels:
    low, high = float((seen.low / shape).min()), float((seen.high / shape).max())
    step = max((high - low) / 255, least_step)
    return Levels(step, round(-low / step), shape)


def byte_weights(
    layer: Any, before: Levels, after: Levels, mean: Tensor, covariance: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """A convolution as QLinearConv takes it: whole weights, the step of each output's weights, and a whole bias.

    Args:
        mean: of each channel that it reads.
        covariance: of the windows that it reads.
    """
    weight = layer.weight * before.shape.view(1, -1, 1, 1) / after.shape.view(-1, 1, 1, 1)
    steps = weight.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-4) / LARGEST_WEIGHT
    # Behind a layer that is always zero, the steps would be so fine that the bias overflowed its 32 bits.
    steps = steps.maximum((layer.bias / after.shape).abs().view_as(steps) / (before.step * LARGEST_BIAS))
    units = before.shape.repeat_interleave(weight[0, 0].numel())
    rounded = _rounded(weight / steps, covariance / torch.outer(units, units))
    # Rounding the weights shifts each channel's mean, and the bias takes that back.
    shift = (rounded * steps - weight).sum((2, 3)) @ (mean / before.shape)
    bias = (layer.bias / after.shape - shift) / (before.step * steps.flatten())
    return rounded, steps.flatten(), bias.round()


def _rounded(weight: Tensor, covariance: Tensor) -> Tensor:
    """Whole numbers. The weights that are left make up for each rounding, as in GPTQ (Frantar et al. 2023)."""
    columns, covariance = weight.flatten(1).double(), covariance.double()
    damping = (1e-3 * covariance.diag().mean() + 1e-12) * torch.eye(len(covariance))
    spread = torch.linalg.cholesky(torch.linalg.inv(covariance + damping), upper=True)
    for index, row in enumerate(spread):
        error = columns[:, index] - columns[:, index].round().clamp(-LARGEST_WEIGHT, LARGEST_WEIGHT)
        columns[:, index:] -= torch.outer(error, row[index:] / row[index])
    return columns.round().float().view(weight.shape)
