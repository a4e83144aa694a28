"""Write the detail stage as an 8-bit ONNX graph, whose sums are exact on every CPU.

ONNX Runtime's own upsampling is slow, so here it is part of the sum that follows it.
"""

import operator
from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Any, cast

import numpy as np
import onnx
import torch
import torch.nn.functional as F
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, fx, nn

from unmurk.networks.detail import Detail
from unmurk.networks.export import OPSET
from unmurk.networks.levels import Levels, Seen, byte_weights, levels_for, shared_shape, summary, thinned, windows_of

_OUTLIERS = 1e-4  # More than usual may be clipped, since all steps of the first layer show as grain.


class _Correction(nn.Module):
    def __init__(self, detail: Detail) -> None:
        super().__init__()
        self.detail = detail

    def forward(self, blocks: Tensor) -> Tensor:
        return self.detail.correction(blocks)


@torch.no_grad()
def quantised_detail(detail: Detail, samples: Sequence[Tensor]) -> bytes:
    """The graph of a detail stage that works on blocks, with its ranges measured on `samples` of them."""
    traced = fx.symbolic_trace(_Correction(_decorrelated(detail, samples)))
    return _Writer(traced, *_observed(traced, samples)).model().SerializeToString()


def _decorrelated(detail: Detail, samples: Iterable[Tensor]) -> Detail:
    """The same function, with the half-size features turned to their principal axes.

    Brightness then fills a few channels instead of all, which leaves finer steps for texture in the others.
    """
    turned: Any = deepcopy(detail)
    moments = []
    with turned.fuse.register_forward_pre_hook(lambda _, inputs: moments.append(inputs[0][0].flatten(1).cov())):
        for sample in samples:
            turned.correction(sample)
    axes = torch.linalg.eigh(torch.stack(moments).mean(0)).eigenvectors
    for writer in (turned.stem, turned.up1):
        writer.weight.copy_(torch.einsum("ab,aihw->bihw", axes, writer.weight))
        writer.bias.copy_(writer.bias @ axes)
    for reader in (turned.down1, turned.fuse):
        reader.weight.copy_(torch.einsum("ab,oahw->obhw", axes, reader.weight))
    return cast(Detail, turned)


def _observed(traced: fx.GraphModule, samples: Iterable[Tensor]) -> tuple[dict[fx.Node, Seen], dict[fx.Node, Tensor]]:
    """What each tensor held, and the covariance of the windows that each convolution read."""
    values, windows = defaultdict(list), defaultdict(list)
    for sample in samples:
        interpreter = fx.Interpreter(traced, garbage_collect_values=False)
        interpreter.run(sample)
        for node, planes in interpreter.env.items():
            values[node].append(thinned(planes))
            if node.op == "call_module":
                layer: Any = traced.get_submodule(str(node.target))
                source = interpreter.env[node.all_input_nodes[0]]
                windows[node].append(windows_of(layer, source))
    seen = {node: summary(torch.cat(parts, 1), _OUTLIERS) for node, parts in values.items()}
    return seen, {node: torch.cat(parts, 1).cov(correction=0) for node, parts in windows.items()}


def _choose_levels(seen: dict[fx.Node, Seen]) -> dict[fx.Node, Levels]:
    source, *inner, output = seen
    families = {node: [node] for node in inner}
    for node in inner:
        if node.target in (operator.add, F.interpolate):
            joined = [member for tied in (node, *node.all_input_nodes) for member in families[tied]]
            families |= dict.fromkeys(joined, joined)
    levels = {source: Levels(1 / 255, 0, torch.ones(len(seen[source].mean)))}
    for node in inner:
        shape = shared_shape(seen[member] for member in families[node])
        # The pixel loop that reads the output takes one step for all channels.
        levels[node] = levels_for(seen[node], torch.ones(len(shape)) if output in node.users else shape)
    # A change of whole levels is rounded once, where any other would be rounded again with the result.
    levels[inner[-1]] = levels[inner[-1]]._replace(step=1 / 255, zero=128)
    return levels


class _Writer:
    """Turns the traced convolutions, sums and upsamplings into ONNX Runtime's channels-last 8-bit operators."""

    def __init__(self, traced: fx.GraphModule, seen: dict[fx.Node, Seen], covariances: dict[fx.Node, Tensor]) -> None:
        self.traced, self.seen, self.covariances, self.levels = traced, seen, covariances, _choose_levels(seen)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def model(self) -> onnx.ModelProto:
        source, *inner, _ = self.traced.graph.nodes
        for node in inner:
            if node.op == "call_module":
                self._convolution(node)
            elif node.target is operator.add:
                self._sum(node)
        ends = [
            [helper.make_tensor_value_info(node.name, TensorProto.UINT8, [1, None, None, len(self.seen[node].mean)])]
            for node in (source, inner[-1])
        ]
        graph = helper.make_graph(self.nodes, "detail", ends[0], ends[1], self.constants)
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        step, zero, _ = self.levels[inner[-1]]
        helper.set_model_props(model, {"step": repr(step), "zero": str(zero)})
        return model

    def _convolution(self, node: fx.Node) -> None:
        layer: Any = self.traced.get_submodule(str(node.target))
        (source,), user = node.all_input_nodes, next(iter(node.users))
        result = user if user.target is F.relu else node  # bytes stop at zero, which is the ReLU
        before, after = self.levels[source], self.levels[result]
        rounded, steps, bias = byte_weights(layer, before, after, self.seen[source].mean, self.covariances[node])
        weights = [self._constant(*pair) for pair in ((rounded, "int8"), (steps, "float32"), (0, "int8"))]
        inputs = [
            source.name,
            *self._scale(source),
            *weights,
            *self._scale(result),
            self._constant(bias, "int32"),
        ]
        self._add("QLinearConv", inputs, result.name, channels_last=1, strides=layer.stride, pads=layer.padding * 2)

    def _sum(self, node: fx.Node) -> None:
        first, second = node.all_input_nodes
        if second.target is not F.interpolate:
            inputs = [first.name, *self._scale(first), second.name, *self._scale(second), *self._scale(node)]
            self._add("QLinearAdd", inputs, node.name)
            return
        # Repeating the channels doubles the columns, and broadcasting over pairs of rows doubles the rows.
        (small,) = second.all_input_nodes
        wide = self._add("Concat", [small.name] * 2, axis=3)
        size = self._add("Shape", [small.name], end=2)
        rows, pairs = (
            self._add("Reshape", [name, self._add("Concat", [size, self._constant([count, -1], "int64")], axis=0)])
            for name, count in ((wide, 1), (first.name, 2))
        )
        total = self._add("QLinearAdd", [pairs, *self._scale(first), rows, *self._scale(small), *self._scale(node)])
        self._add("Reshape", [total, self._add("Shape", [first.name])], node.name)

    def _scale(self, node: fx.Node) -> list[str]:
        return [self._constant(self.levels[node].step, "float32"), self._constant(self.levels[node].zero, "uint8")]

    def _constant(self, value: Any, dtype: str) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value).astype(dtype), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def _add(self, kind: str, inputs: list[str], output: str = "", **attributes: Any) -> str:
        output = output or f"t{len(self.nodes)}"
        domain = "com.microsoft" if kind.startswith("QLinear") else ""
        self.nodes.append(helper.make_node(kind, inputs, [output], domain=domain, **attributes))
        return output
