"""A network cut into the graphs that the engine runs. Their tensors have channels last, as the engine's arrays do."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unmurk.engine.constants import NOISE_CELL, NOISE_CELLS, THUMBNAIL_SIDE
from unmurk.engine.kernels import BLOCK, BLOCK_OUTPUTS
from unmurk.networks.detail import Detail, ToldDetail
from unmurk.networks.excitation import Gates
from unmurk.networks.meter import NoiseMeter


class ChannelsLast(nn.Module):
    """Calls `function(network, *inputs)`, with channels last outside and first inside."""

    def __init__(self, network: nn.Module, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.network, self.function = network, function

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.function(self.network, *(x.permute(0, 3, 1, 2) for x in inputs)).permute(0, 2, 3, 1)


class Part(NamedTuple):
    module: nn.Module
    examples: dict[str, Tensor]  # by input name; only the first input may vary in size
    any_size: bool = True


def parts_of(network: Any) -> dict[str, Part]:
    """Each graph by its name in a model folder. `network` is in evaluation mode."""
    if hasattr(network, "detail"):
        detail, parts = on_blocks(network.detail), {}
        if hasattr(network, "tone"):
            thumb = {"thumbnail": torch.rand(1, THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3)}
            parts["tone"] = Part(ChannelsLast(network, lambda net, x: net.maps(x)[0]), thumb, any_size=False)
        if hasattr(network, "meter"):
            cells = {"cells": torch.rand(1, NOISE_CELL * NOISE_CELLS, NOISE_CELL * NOISE_CELLS, 3)}
            parts["meter"] = Part(ChannelsLast(network.meter, NoiseMeter.estimate), cells, any_size=False)
        blocks = {"blocks": torch.rand(1, 9, 9, detail.stem.in_channels)}
        return {**parts, "detail": Part(ChannelsLast(detail, Detail.correction), blocks)}
    inputs, parts = {"image": torch.rand(1, 32, 32, 3)}, {}
    if hasattr(network, "gates"):
        gates = ChannelsLast(network, type(network).gates)(inputs["image"].to(next(network.parameters()).device))
        if gates.numel():
            parts["gates"] = Part(ChannelsLast(network, _gates_and_picture), inputs)
            inputs = {**inputs, "gates": gates}
    return {**parts, "tile": Part(ChannelsLast(network, type(network).tile), inputs)}


def _gates_and_picture(network: Any, image: Tensor) -> Tensor:
    """One column: the gates, and then the pixels of the pass that measured them."""
    gates = Gates()
    restored = network._restore(image, gates).permute(0, 2, 3, 1)
    return torch.cat([each.flatten() for each in (*gates.used, restored)]).view(1, 1, -1, 1)


@torch.no_grad()
def on_blocks(detail: Detail) -> Detail:
    """A copy whose `correction` takes and gives 2x2 blocks as `engine.passes` lays them out.

    The result is the same, but every convolution has a channel count that fills the CPU's vector registers.
    """
    detail = deepcopy(detail)
    stem, head = detail.stem, detail.head
    assert stem.bias is not None and head.bias is not None
    # out, picture, colour, block row, row, block column, column -> out, (picture, row, column, colour), block row, ...
    weight = stem.weight.reshape(len(stem.weight), -1, 3, 2, 2, 2, 2).permute(0, 1, 4, 6, 2, 3, 5).flatten(1, 4)
    if isinstance(detail, ToldDetail):  # Each output reads the noise map in the first of its four blocks.
        weight = torch.cat([weight, F.pad(detail.told.weight, (0, 1, 0, 1))], 1)
    # The graph's inputs are in [0, 1], and the network's in [-1, 1].
    detail.stem = _conv(2 * weight, stem.bias - weight.sum((1, 2, 3)))

    spare = BLOCK_OUTPUTS - BLOCK
    order = torch.arange(BLOCK).view(3, 4).T.flatten()  # pixel_shuffle has the colour outermost
    weight, bias = F.pad(head.weight[order], (0, 0) * 3 + (0, spare)), F.pad(head.bias[order], (0, spare))
    detail.head = _conv(weight / 2, bias / 2)
    return detail


def _conv(weight: Tensor, bias: Tensor) -> nn.Conv2d:
    layer = nn.Conv2d(weight.shape[1], len(weight), weight.shape[2], device="meta")
    layer.weight, layer.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias)
    return layer
