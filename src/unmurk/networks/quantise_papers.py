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
def quantised_parts(network: RSEND | Atrous, images: Sequence[Tensor]) -> dict[str, bytes]:
    """The graph of each of its parts, with their ranges measured on `images`, each 1 x 3 x H x W."""
    copy: Any = deepcopy(network).requires_grad_(False)
    parts = parts_of(copy)
    if isinstance(copy, Atrous):
        return {"tile": part_graph(parts["tile"]._replace(module=_AtrousInBytes(copy, images)))}
    # The decomposition stays in float32: it sees the few levels of a dark picture, and all that follows amplifies it.
    stages: list[Any] = [
        each for each in copy.modules() if isinstance(each, GatedStage) and each is not copy.decomposition.features
    ]
    # So do the last two blocks of the denoiser, whose errors would go straight into the result.
    chosen = {stage: stage.blocks[:-2] if stage is copy.denoiser else stage.blocks for stage in stages}
    blocks = [block for some in chosen.values() for block in some]
    for block in (block for block in blocks if isinstance(block.norm, nn.BatchNorm2d)):
        block.first, block.norm = fuse_conv_bn_eval(block.first, block.norm), nn.Identity()
    decoder = copy.enhancer.decoder  # Its stem is as wide as a block. Those of the other stages are not.
    layers = [decoder.stem, *(layer for block in blocks for layer in (block, block.first, block.second))]
    survey = _Survey(copy, layers, images)
    copy.enhancer.decoder = _BlocksInBytes(chosen.pop(decoder), survey, decoder.stem)
    for stage, some in chosen.items():
        stage.blocks = nn.ModuleList([_BlocksInBytes(some, survey), *stage.blocks[len(some) :]])
    copy.decomposition = _JoinedDecomposition(copy.decomposition)
    copy.dark_regions = _FoldedDarkRegions(copy.dark_regions)
    return {name: part_graph(part) for name, part in parts.items()}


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

    def mean(self, values: Tensor) -> Tensor:
        """That of a 3x3 convolution's output with no gate, from the mean of what each tap reads. Zero is the byte 0."""

        def taps(size: int) -> Tensor:
            places = torch.arange(size)
            return torch.stack([places < size - 1, places >= 0, places > 0])

        _, height, width, channels = values.shape
        rows = values.reshape(1, 1, height, -1)
        rows = _operator("MatMulInteger", rows[:, :, :1].expand(-1, -1, 3, -1).int(), taps(height).byte(), rows)
        means = taps(width).float() @ rows.float().reshape(1, 3, width, channels) / (height * width)
        steps = self._steps * self.before.step * self.after.shape
        weight = _operator("DequantizeLinear", self._weight.float(), self._weight, steps, axis_i=0)
        products = weight.reshape(len(steps), -1) @ means.permute(0, 3, 1, 2).reshape(-1, 1)
        return products.view(1, -1, 1, 1) + (self._bias * steps).view(1, -1, 1, 1)


class _ConvOnPairs(_ConvInBytes):
    """The same, with each pair of pixels as one of twice the channels. ONNX Runtime is slow for 16 of them."""

    def __init__(self, layer: nn.Conv2d, before: Levels, after: Levels, survey: _Survey) -> None:
        super().__init__(layer, before, after, survey)
        both = torch.cat([F.pad(self._weight, (pixel, 1 - pixel)) for pixel in (0, 1)])
        self._weight = both.unflatten(3, (-1, 2)).permute(0, 4, 1, 2, 3).flatten(1, 2).contiguous()
        self._steps, self._bias, reach = self._steps.repeat(2), self._bias.repeat(2), int(layer.padding[0])
        self._attributes["pads_i"] = [reach, reach // 2] * 2

    def __call__(self, values: Tensor, gate: Tensor | None = None) -> Tensor:
        return super().__call__(values.reshape(1, values.shape[1], -1, len(self._weight))).reshape(values.shape)


class _BlocksInBytes(nn.Module):
    """Blocks that follow one another in one of RSEND's stages, after its `stem` and a ReLU if that is given."""

    def __init__(self, blocks: Any, survey: _Survey, stem: nn.Conv2d | None = None) -> None:
        super().__init__()
        sums = [survey.seen(blocks[0], "input"), *(survey.seen(block, "output") for block in blocks)]
        shape = shared_shape(sums)
        self._sums, self._blocks = [levels_for(seen, shape) for seen in sums], []
        self._stem = None
        if stem:
            before = levels_for(seen := survey.seen(stem, "input"), shared_shape([seen]))
            self._stem = _ConvInBytes(stem, before, self._sums[0], survey)
        for block, before in zip(blocks, self._sums, strict=False):
            hidden = survey.seen(block.second, "input")
            first = _ConvInBytes(block.first, before, levels_for(hidden, shared_shape([hidden])), survey)
            second = _ConvInBytes(block.second, first.after, levels_for(survey.seen(block, "change"), shape), survey)
            self._blocks.append((first, second, block.excitation))

    def forward(self, features: Tensor, gates: Gates) -> Tensor:
        values = (
            self._stem(_to_bytes(features, self._stem.before)) if self._stem else _to_bytes(features, self._sums[0])
        )
        for (first, second, excitation), after in zip(self._blocks, self._sums[1:], strict=True):
            hidden = first(values)
            # Where the gates are fixed, the mean is not used, and so is left out of the graph.
            change = second(hidden, gates.take(excitation, second.mean(hidden)) if excitation else None)
            values = _sum(values, first.before, change, second.after, after)
        return _to_planes(values, self._sums[-1])


class _JoinedDecomposition(nn.Module):
    """`Decomposition`, with its two heads as one. ONNX Runtime takes as long for one channel as for 16."""

    def __init__(self, decomposition: Any) -> None:
        super().__init__()
        self.features, heads = decomposition.features, (decomposition.reflectance, decomposition.illumination)
        self._weight, self._bias = torch.cat([head.weight for head in heads]), torch.cat([head.bias for head in heads])

    def forward(self, image: Tensor, gates: Gates) -> tuple[Tensor, Tensor]:
        both = F.conv2d(self.features(image, gates), self._weight, self._bias, padding=1).sigmoid()
        return both[:, :3], both[:, 3:]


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


def _relu(values: Tensor, levels: Levels) -> Tensor:
    return _operator("Clip", values, values, _scale(levels)[1])


def _prelu(values: Tensor, slopes: Tensor, before: Levels, after: Levels) -> Tensor:
    """PReLU has no 8-bit operator, and its float one is slow. So a depthwise convolution scales the negative part."""
    zero, channels = _scale(before)[1], len(slopes)
    signs = torch.where(slopes < 0, -1, 1).to(torch.int8).view(-1, 1, 1, 1)
    weights = signs, slopes.abs().clamp(min=1e-6), torch.tensor(0, dtype=torch.int8)
    negative = _operator("Clip", values, values, torch.tensor(0, dtype=torch.uint8), zero)
    inputs = negative, *_scale(before), *weights, *_scale(after)
    negative = _operator("com.microsoft::QLinearConv", values, *inputs, channels_last_i=1, group_i=channels)
    return _sum(_relu(values, before), before, negative, after, after)


class _AtrousInBytes(nn.Module):
    """`Atrous.tile`, with channels last. A change to the LL band alone is the same change all over its block.

    The first layer stays in float32, and the second's PReLU is not rounded for the shortcut, which leads straight out.
    """

    def __init__(self, network: Any, images: Sequence[Tensor]) -> None:
        super().__init__()
        layers = [layer for pair in (network.shallow, *network.deep) for layer in pair][2:]
        survey = _Survey(network, layers, images)
        self.network = network
        self._layers: list[tuple[_ConvInBytes, Tensor, Levels]] = []
        before = levels_for(seen := survey.seen(layers[0], "input"), shared_shape([seen]))
        for convolution, activation in zip(layers[::2], layers[1::2], strict=True):
            raw = levels_for(seen := survey.seen(convolution, "output"), shared_shape([seen]))
            # With the same step, the positive values are not rounded a second time.
            after = levels_for(survey.seen(activation, "output"), raw.shape, least_step=raw.step)
            kind = _ConvInBytes if self._layers else _ConvOnPairs
            self._layers.append((kind(convolution, before, raw, survey), activation.weight, after))
            before = after

    def forward(self, pixels: Tensor) -> Tensor:
        network, side = self.network, self.network.band_scale
        strips = pixels.reshape(1, pixels.shape[1] // side, side, -1)  # Each is a row of blocks.
        sums = sum((strips[:, :, row] for row in range(1, side)), strips[:, :, 0]).reshape(
            1, strips.shape[1], -1, 3 * side
        )
        small = sums @ (torch.eye(3).repeat(side, 1) * 2 / side**2) - 1
        (convolution, slopes, levels), *deeper = self._layers
        first, bend = network.shallow[0](small.permute(0, 3, 1, 2)), network.shallow[1].weight.view(-1, 1, 1) - 1
        raw = convolution(_to_bytes(first + bend * first.clamp(max=0), convolution.before))  # PReLU, but faster.
        weights, positive = network.shortcut.weight[:, :, 0, 0], _relu(raw, convolution.after)
        shallow = _mixed(raw, convolution.after, slopes * weights) + _mixed(
            positive, convolution.after, (1 - slopes) * weights
        )
        values = _prelu(raw, slopes, convolution.after, levels)
        values = _operator(
            "com.microsoft::NhwcMaxPool", values[:, ::2, ::2], values, kernel_shape_i=[2, 2], strides_i=[2, 2]
        )
        merging, deep = network.merge.weight[:, :, 0, 0], network.merge.bias + network.shortcut.bias
        for index, (convolution, slopes, levels) in enumerate(deeper):
            values = _prelu(convolution(values), slopes, convolution.after, levels)
            if index % 2:
                weights, merging = merging[:, : len(slopes)], merging[:, len(slopes) :]
                deep = deep + _mixed(values, levels, weights)
        change = shallow + doubled(deep.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        wide = torch.cat([change] * side, 3).reshape(1, strips.shape[1], 1, -1)
        return (strips + wide).reshape(pixels.shape)


def _mixed(values: Tensor, levels: Levels, weights: Tensor) -> Tensor:
    """A 1x1 convolution from bytes to floats. Unsigned weights may have all 8 bits, as their sums never saturate."""
    matrix = (weights * levels.shape).T
    steps, zeros = matrix.abs().amax(0).clamp(min=1e-12) / 127, torch.full((len(weights),), 128, dtype=torch.uint8)
    step, zero = _scale(levels)
    inputs = values, ((matrix / steps).round() + 128).byte().contiguous(), step, steps, zero, zeros
    return _operator("com.microsoft::MatMulIntegerToFloat", values[..., : len(weights)].float(), *inputs)
