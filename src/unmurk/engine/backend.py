"""Back ends: what runs a model's graphs, and carries out each kind of stage on one tile.

`Backend` does all that touches pixels with the native loops, so a new runtime is a subclass with one method, `graph`.
A back end whose tiles live on another device overrides the rest too, as `networks.backend.TorchBackend` does.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from unmurk.engine import passes
from unmurk.engine.graphs import Graph, onnx_graph
from unmurk.engine.kernels import BLOCK_OUTPUTS, NOISE_MAPS
from unmurk.engine.manifest import SAFE_WEIGHT_BITS, Variant
from unmurk.engine.models import ModelRecord
from unmurk.engine.native import sums_saturate
from unmurk.engine.passes import Placement
from unmurk.engine.pixels import (
    Pixels,
    as_rgb,
    colour_of,
    copy_channels,
    has_plain_rows,
    plain_rows,
    white,
    working_dtype,
)
from unmurk.engine.plan import Stage
from unmurk.engine.providers import CPU, OPENVINO, find_provider, is_available
from unmurk.engine.tiles import Window

Tile = Any  # RGB, height x width x 3, in the back end's own kind of array.

_DTYPES = {"float32": np.float32, "int8": np.uint8}
_LARGEST_OUTPUT = 1e6  # Far beyond any sound graph, and small enough that no product in the pixel loops overflows.


class Backend(ABC):
    """Runs stages on tiles. Each stage's method writes the `keep` part of its result into `target`.

    Args:
        threads: how many cores one picture may use.
    """

    device = "cpu"
    takes_tensors = False  # Whether `read` and `writing` take torch tensors as well as NumPy arrays.

    def __init__(self, threads: int) -> None:
        self.threads = threads

    @abstractmethod
    def graph(self, model: ModelRecord, name: str) -> Graph:
        """One of the model's graphs. It is asked for on every use, so keep what is slow to load."""

    def takes_int8(self, variant: Variant) -> bool:
        """Whether to run this 8-bit graph in place of the float32 one."""
        return False

    def run(self, model: ModelRecord, name: str, *inputs: Pixels, shape: tuple[int, ...] | None = None) -> Pixels:
        """A graph's output, checked, since a model folder may come from anywhere. It has the dtype of the input."""
        output = np.asarray(self.graph(model, name)(*inputs))
        if output.dtype != inputs[0].dtype or output.ndim != 3 or not output.size or shape not in (None, output.shape):
            raise model.damaged(f"its graph {name} gave {output.dtype} in the shape {output.shape}")
        if output.dtype.kind == "f" and not -_LARGEST_OUTPUT < output.min() <= output.max() < _LARGEST_OUTPUT:
            raise model.damaged(f"its graph {name} gave NaN or values out of all range")
        return np.ascontiguousarray(output)

    def read(self, pixels: Any, *, clean: bool = False) -> Tile:
        """The colours of a part of a picture. With `clean`, floats may be NaN or out of range, and are made safe."""
        rgb = as_rgb(pixels)
        return np.nan_to_num(rgb).clip(0, 1) if clean and rgb.dtype.kind == "f" else rgb

    @contextmanager
    def writing(self, target: Any) -> Iterator[Tile]:
        """A tile whose content ends up in the colour channels of `target`, a part of the result."""
        if target.shape[2] == 3 and has_plain_rows(target):
            yield target
            return
        tile = self.empty(target, working_dtype(target.dtype))
        yield tile
        copy_channels(tile, colour_of(target))

    def empty(self, like: Any, dtype: DTypeLike = np.float32) -> Tile:
        return np.empty((*like.shape[:2], 3), dtype)

    def to_numpy(self, tile: Tile) -> Pixels:
        """Float32 in [0, 1]."""
        return tile * np.float32(1 / white(tile.dtype))

    def copy_where(self, source: Any, target: Any, where: Pixels) -> None:
        np.copyto(target, source, where=where[..., None])

    def curve(self, stage: Stage, source: Tile, placement: Placement, keep: Window, target: Tile) -> None:
        passes.apply_curve(source[keep], stage.measured, placement.inner(keep), target, self.threads)

    def detail(self, stage: Stage, toned: Tile, source: Tile, keep: Window, target: Tile) -> None:
        """`toned` is what the curve made of `source`."""
        blocks = passes.pack_blocks([toned, source], stage.spec.multiple, self.threads, dtype=_DTYPES[stage.precision])
        self._correct(stage, blocks, toned, keep, target)

    def denoise(self, stage: Stage, toned: Tile, placement: Placement, keep: Window, target: Tile) -> None:
        """The stage holds a noise map, from `engine.noise`."""
        blocks = passes.pack_blocks([toned], stage.spec.multiple, self.threads, NOISE_MAPS, _DTYPES[stage.precision])
        passes.pack_noise(stage.measured, placement, toned.shape, blocks, self.threads)
        self._correct(stage, blocks, toned, keep, target)

    def network(self, stage: Stage, source: Tile, keep: Window, target: Tile) -> None:
        image, held = padded(self.to_numpy(source), stage.spec.multiple), [stage.measured] * bool(stage.spec.measure)
        if stage.done and stage.done.precision == stage.precision and np.array_equal(stage.done.source, image):
            restored = stage.done.restored
        else:
            restored = self.run(stage.model, stage.graph, image, *held, shape=image.shape)
        passes.apply_strength(source[keep], plain_rows(restored)[keep], stage.amount, target, self.threads)

    def apply_table(self, source: Tile, table: Pixels, target: Tile) -> None:
        """Look up each sample in a table that spans [0, 1] evenly."""
        passes.apply_table(source, table, target, self.threads)

    def apply_strength(self, source: Tile, restored: Tile, strength: float, target: Tile) -> None:
        passes.apply_strength(source, restored, strength, target, self.threads)

    def _correct(self, stage: Stage, blocks: Pixels, toned: Tile, keep: Window, target: Tile) -> None:
        change = self.run(stage.model, stage.graph, blocks, shape=(len(blocks) - 1, blocks.shape[1] - 1, BLOCK_OUTPUTS))
        step, zero = self._scale(stage.model, stage.graph) if change.dtype == np.uint8 else (1.0, 0.0)
        passes.add_blocks(toned, change, stage.amount * step, zero, keep, target, self.threads)

    def _scale(self, model: ModelRecord, name: str) -> tuple[float, float]:
        metadata = self.graph(model, name).metadata
        try:
            step, zero = float(metadata["step"]), float(metadata["zero"])
        except KeyError, ValueError:
            step = zero = math.nan
        if not (0 < step <= 1 and 0 <= zero <= 255):
            raise model.damaged(f"its graph {name} does not say what its 8-bit values stand for")
        return step, zero


class OnnxBackend(Backend):
    """ONNX Runtime, the default. The small measuring graphs stay on its CPU provider, so every device plans alike.

    Args:
        device: "cpu", "openvino", "webgpu" or the name of an execution provider. "auto" is the CPU's, but gives the
            float32 graphs of whole networks to OpenVINO's if that is available.
        int8: whether the CPU's provider runs 8-bit graphs. It does so only where this CPU's sums for them are exact.
    """

    def __init__(self, threads: int, device: str = "auto", int8: bool = True) -> None:
        super().__init__(threads)
        self.device = "cpu" if device == "auto" else device
        self._provider = find_provider(self.device)
        self._is_auto = device == "auto"
        self._int8 = int8 and self._provider == CPU

    def takes_int8(self, variant: Variant) -> bool:
        return self._int8 and (variant.weight_bits <= SAFE_WEIGHT_BITS or not sums_saturate())

    def graph(self, model: ModelRecord, name: str) -> Graph:
        stage, file = model.stages[-1], model.graph_file(name)
        if "int8" in stage.precisions and name in stage.precisions["int8"].graphs:
            return onnx_graph(file, self.threads)
        if stage.kind == "network":
            provider = OPENVINO if self._is_auto and is_available(OPENVINO) else self._provider
            return onnx_graph(file, self.threads, provider)
        if any(name == each.measure for each in model.stages):
            # These gain nothing from threads, among which their logarithms would round differently.
            return onnx_graph(file, 1)
        return onnx_graph(file, self.threads, self._provider)


def padded(rgb: Pixels, multiple: int) -> Pixels:
    """With the bottom and right edges repeated until both sides are a multiple of `multiple`."""
    widths = [(0, -size % multiple) for size in rgb.shape[:2]]
    return np.pad(rgb, [*widths, (0, 0)], "edge") if np.any(widths) else np.ascontiguousarray(rgb)
