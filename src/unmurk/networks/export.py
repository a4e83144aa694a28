"""Turn torch modules into ONNX graphs."""

import io
import json
import warnings
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from unmurk import __version__
from unmurk.engine.manifest import About
from unmurk.networks.curve import apply_maps
from unmurk.networks.parts import Part
from unmurk.networks.tone import thumbnail

OPSET = 17


def part_graph(part: Part) -> bytes:
    if not part.any_size:
        return _folded(_trace(part.module, part.examples, {}))
    return _trace(part.module, part.examples, {next(iter(part.examples)): {1: "height", 2: "width"}})


def whole_graph(network: nn.Module, about: About | None = None, *, fast: bool = False) -> bytes:
    """One graph for other runtimes: `image` to `output`, both float32 RGB in [0, 1], N x 3 x H x W of any size.

    Args:
        about: where the weights came from and their terms, which the file's metadata then states.
        fast: leave out all that follows the curve.
    """
    axes = {0: "batch", 2: "height", 3: "width"}
    clipped = nn.Sequential(_Toned(network) if fast else network, nn.Hardtanh(0, 1))
    model = onnx.load_from_string(_trace(clipped, {"image": torch.rand(2, 3, 45, 67)}, {"image": axes, "output": axes}))
    facts = {name: value for name, value in vars(about or About()).items() if name != "training"}
    stated = {name: value for name, value in facts.items() if value not in ("", None)}
    onnx.helper.set_model_props(model, {name: v if isinstance(v, str) else json.dumps(v) for name, v in stated.items()})
    model.producer_name, model.producer_version, model.doc_string = "unmurk", __version__, facts["terms"]
    return model.SerializeToString()


class _Toned(nn.Module):
    def __init__(self, restorer: Any) -> None:
        super().__init__()
        self.restorer = restorer

    def forward(self, image: Tensor) -> Tensor:
        return apply_maps(image, self.restorer.maps(thumbnail(image))[0])


def _folded(graph: bytes) -> bytes:
    """With its constants worked out, which halves the time to load it. Its operators stay standard."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder, "folded.onnx"))
        onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        model = onnx.load(options.optimized_model_filepath)
    # ONNX Runtime lists every operator set that it knows, and an older release would refuse those.
    model.ClearField("opset_import")
    model.opset_import.append(onnx.helper.make_opsetid("", OPSET))
    return model.SerializeToString()


def _trace(module: nn.Module, examples: Mapping[str, Tensor], axes: Mapping[str, Mapping[int, str]]) -> bytes:
    graph = io.BytesIO()
    # The tracing exporter takes a second where the newer one takes a minute. Parity tests cover what it warns of.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module.eval(),
            tuple(examples.values()),
            graph,  # type: ignore[arg-type]
            input_names=list(examples),
            output_names=["output"],
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    return graph.getvalue()
