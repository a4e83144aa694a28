"""Write the papers' networks as ONNX graphs whose wide convolutions run in 8 bits.

Pictures go in and out in float32, as do the layers that read or write one. Here a copy of the network has its wide
layers swapped for stand-ins, which compute nothing and leave ONNX Runtime's 8-bit operators in the trace.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from copy import deepcopy
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from unmurk.networks.atrous import Atrous
from unmurk.networks.excitation import GatedStage, Gates
from unmurk.networks.export import part_graph
from unmurk.networks.layers import doubled
from unmurk.networks.levels import Levels, Seen, byte_weights, levels_for, shared_shape, summary, thinned, windows_of
from unmurk.networks.parts import parts_of
from unmurk.networks.rsend import RSEND


@torch.no_grad()
def quantised_tile(network: RSEND | Atrous, images: Sequence[Tensor]) -> bytes:
    """The graph `tile`, with its ranges measured on `images`, each 1 x 3 x H x W."""
    copy: Any = deepcopy(network)
    part = parts_of(copy)["tile"]
    if isinstance(copy, Atrous):
        layers = [layer for pair in copy.deep.children() for layer in pair.children()]
        return part_graph(part._replace(module=_AtrousInBytes(copy, layers, _Survey(copy, layers, images))))
    # The decomposition stays in float32: it sees the few levels of a dark picture, and all that follows amplifies it.
    stages: list[Any] = [
        each for each in copy.modules() if isinstance(each, GatedStage) and each is not copy.decomposition.features
    ]
    # So does the last block of the denoiser, whose errors would go straight into the result.
    chosen = {stage: stage.blocks[:-1] if stage is copy.denoiser else stage.blocks for stage in stages}
    blocks = [block for some in chosen.values() for block in some]
    for block in (block for block in blocks if isinstance(block.norm, nn.BatchNorm2d)):
        block.first, block.norm = fuse_conv_bn_eval(block.first, block.norm), nn.Identity()
    survey = _Survey(copy, [layer for block in blocks for layer in (block, block.first, block.second)], images)
    for stage, some in chosen.items():
        stage.blocks = nn.ModuleList([_BlocksInBytes(some, survey), *stage.blocks[len(some) :]])
    copy.dark_regions = _FoldedDarkRegions(copy.dark_regions)
    return part_graph(part)


class _Survey:
    """What some layers read and wrote, and for a residual block, the change that it made."""

    def __init__(self, network: nn.Module, layers: Sequence[nn.Module], images: Sequence[Tensor]) -> None:
        self._values: dict[tuple[nn.Module, str], list[Tensor]] = defaultdict(list)
        with ExitStack() as hooks:
            for layer in layers:
                hooks.enter_context(layer.register_forward_hook(self._note))
            for image in images:
                network(image)

    def _note(self, layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        self._values[layer, "input"].append(thinned(inputs[0]))
        self._values[layer, "output"].append(thinned(output))
        if isinstance(layer, nn.Conv2d):
            self._values[layer, "windows"].append(windows_of(layer, inputs[0]))
        else:
            self._values[layer, "change"].append(thinned(output - inputs[0]))

    def seen(self, layer: nn.Module, what: str) -> Seen:
        return summary(torch.cat(self._values[layer, what], 1))

    def covariance(self, layer: nn.Module) -> Tensor:
        return torch.cat(self._values[layer, "windows"], 1).cov(correction=0)


class _Operator(torch.autograd.Function):
    """One ONNX operator in a trace. Its result has the shape and the dtype of `like`, and no meaning."""

    @staticmethod
    def forward(context: Any, name: str, attributes: dict[str, Any], like: Tensor, *inputs: Tensor) -> Tensor:
        return torch.zeros_like(like)

    @staticmethod
    def symbolic(graph: Any, name: str, attributes: dict[str, Any], like: Any, *inputs: Any) -> Any:
        return graph.op(name, *inputs, **attributes).setType(like.type().with_sizes([None] * 4))


def _operator(name: str, like: Tensor, *inputs: Tensor, **attributes: Any) -> Tensor:
    result: Tensor = _Operator.apply(name, attributes, like, *inputs)
    return result


def _scale(levels: Levels) -> tuple[Tensor, Tensor]:
    return torch.tensor(levels.step), torch.tensor(levels.zero, dtype=torch.uint8)


def _channel_scales(levels: Levels) -> tuple[Tensor, Tensor]:
    return levels.step * levels.shape, torch.full((len(levels.shape),), levels.zero, dtype=torch.uint8)


def _to_bytes(planes: Tensor, levels: Levels) -> Tensor:
    """Bytes have their channels last."""
    return _operator("QuantizeLinear", planes.byte(), planes, *_channel_scales(levels), axis_i=1).permute(0, 2, 3, 1)


def _to_planes(values: Tensor, levels: Levels) -> Tensor:
    values = values.permute(0, 3, 1, 2)
    return _operator("DequantizeLinear", values.float(), values, *_channel_scales(levels), axis_i=1)


def _sum(first: Tensor, of_first: Levels, second: Tensor, of_second: Levels, result: Levels) -> Tensor:
    inputs = first, *_scale(of_first), second, *_scale(of_second), *_scale(result)
    return _operator("com.microsoft::QLinearAdd", first, *inputs)


class _ConvInBytes:
    """A convolution that keeps the size. An output whose levels start at zero has been through a ReLU."""

    def __init__(self, layer: nn.Conv2d, before: Levels, after: Levels, survey: _Survey) -> None:
        self.before, self.after = before, after
        self._attributes = {"channels_last_i": 1, "pads_i": [*layer.padding] * 2, "dilations_i": [*layer.dilation]}
        weight, self._steps, bias = byte_weights(
            layer, before, after, survey.seen(layer, "input").mean, survey.covariance(layer)
        )
        self._weight, self._bias = weight.to(torch.int8), bias.to(torch.int32)

    def __call__(self, values: Tensor, gate: Tensor | None = None) -> Tensor:
        """A gate costs nothing here: it scales the step of each output's weights, and so its bias too."""
        steps = self._steps if gate is None else self._steps * gate.flatten()
        weights = self._weight, steps, torch.tensor(0, dtype=torch.int8)
        inputs = values, *_scale(self.before), *weights, *_scale(self.after), self._bias
        like = torch.empty(*map(int, values.shape[:3]), len(self._weight), dtype=torch.uint8)
        return _operator("com.microsoft::QLinearConv", like, *inputs, **self._attributes)


class _BlocksInBytes(nn.Module):
    """Blocks that follow one another in one of RSEND's stages."""

    def __init__(self, blocks: Any, survey: _Survey) -> None:
        super().__init__()
        sums = [survey.seen(blocks[0], "input"), *(survey.seen(block, "output") for block in blocks)]
        shape = shared_shape(sums)
        self._sums, self._blocks = [levels_for(seen, shape) for seen in sums], []
        for block, before in zip(blocks, self._sums, strict=False):
            hidden = survey.seen(block.second, "input")
            first = _ConvInBytes(block.first, before, levels_for(hidden, shared_shape([hidden])), survey)
            second = _ConvInBytes(block.second, first.after, levels_for(survey.seen(block, "change"), shape), survey)
            self._blocks.append((first, second, block.excitation))

    def forward(self, features: Tensor, gates: Gates) -> Tensor:
        values = _to_bytes(features, self._sums[0])
        for (first, second, excitation), after in zip(self._blocks, self._sums[1:], strict=True):
            change = second(first(values), gates.take(excitation, features) if excitation else None)
            values = _sum(values, first.before, change, second.after, after)
        return _to_planes(values, self._sums[-1])


class _FoldedDarkRegions(nn.Module):
    """`DarkRegions`, with its merge done before the attention is enlarged. That spares most passes at full size."""

    def __init__(self, regions: Any) -> None:
        super().__init__()
        self.regions = regions

    def forward(self, illumination: Tensor) -> Tensor:
        regions = self.regions
        features, (own, *shares) = F.relu(regions.stem(illumination)), regions.merge.weight.chunk(3, 1)
        attention = sum(share * path(features).sigmoid() for share, path in zip(shares, regions.attention, strict=True))
        merged: Tensor = (features * doubled(own + attention)).sum(1, keepdim=True) + regions.merge.bias
        return merged


def _prelu(values: Tensor, slopes: Tensor, before: Levels, after: Levels) -> Tensor:
    """PReLU has no 8-bit operator, and its float one is slow. So a depthwise convolution scales the negative part."""
    zero, channels = _scale(before)[1], len(slopes)
    signs = torch.where(slopes < 0, -1, 1).to(torch.int8).view(-1, 1, 1, 1)
    weights = signs, slopes.abs().clamp(min=1e-6), torch.tensor(0, dtype=torch.int8)
    negative = _operator("Clip", values, values, torch.tensor(0, dtype=torch.uint8), zero)
    inputs = negative, *_scale(before), *weights, *_scale(after)
    negative = _operator("com.microsoft::QLinearConv", values, *inputs, channels_last_i=1, group_i=channels)
    return _sum(_operator("Clip", values, values, zero), before, negative, after, after)


class _AtrousInBytes(nn.Module):
    """`Atrous.tile`, with channels last. A change to the LL band alone is the same change all over its block."""

    def __init__(self, network: Any, layers: Sequence[Any], survey: _Survey) -> None:
        super().__init__()
        self.network, self._layers = network, []
        before = levels_for(seen := survey.seen(layers[0], "input"), shared_shape([seen]))
        for convolution, activation in zip(layers[::2], layers[1::2], strict=True):
            raw = levels_for(seen := survey.seen(convolution, "output"), shared_shape([seen]))
            # With the same step, the positive values are not rounded a second time.
            after = levels_for(survey.seen(activation, "output"), raw.shape, least_step=raw.step)
            self._layers.append((_ConvInBytes(convolution, before, raw, survey), activation.weight.detach(), after))
            before = after

    def forward(self, pixels: Tensor) -> Tensor:
        network, image = self.network, pixels.permute(0, 3, 1, 2)
        shallow = network.shallow(2 * F.avg_pool2d(image, network.band_scale) - 1)
        values = _to_bytes(F.max_pool2d(shallow, 2), self._layers[0][0].before)
        merging, deep = network.merge.weight.detach()[:, :, 0, 0].T, network.merge.bias
        for index, (convolution, slopes, levels) in enumerate(self._layers):
            values = _prelu(convolution(values), slopes, convolution.after, levels)
            if index % 2:
                weights, merging = merging[: len(slopes)], merging[len(slopes) :]
                features = _operator("DequantizeLinear", values.float(), values, *_scale(levels))
                deep = deep + features @ (levels.shape[:, None] * weights)
        change = network.shortcut(shallow) + doubled(deep.permute(0, 3, 1, 2))
        return (image + F.interpolate(change, scale_factor=float(network.band_scale))).permute(0, 2, 3, 1)
