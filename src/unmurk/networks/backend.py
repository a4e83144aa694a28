"""The torch back end, for CUDA and other devices. It runs the engine's plans, and decides nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import Tensor, nn

from unmurk.engine.backend import Backend
from unmurk.engine.graphs import Graph
from unmurk.engine.models import WEIGHTS, ModelRecord
from unmurk.engine.passes import Placement
from unmurk.engine.pixels import Pixels, white
from unmurk.engine.plan import Stage
from unmurk.engine.tiles import Window
from unmurk.errors import UnmurkError
from unmurk.networks.curve import apply_maps
from unmurk.networks.folder import load_network
from unmurk.networks.padding import padded
from unmurk.networks.parts import parts_of


class TorchBackend(Backend):
    """Its tiles are float32 tensors in [0, 1] on `device`, with channels last. It takes arrays and tensors alike."""

    takes_tensors = True

    def __init__(self, threads: int, device: str | torch.device = "cuda") -> None:
        super().__init__(threads)
        self._device = torch.device(device)
        self.device = self._device.type
        if self.device == "cuda" and not torch.cuda.is_available():
            cause = (
                "it finds no NVIDIA device or driver" if torch.version.cuda else "this build of it is for the CPU only"
            )
            raise UnmurkError("CUDA is not available", f"it runs through PyTorch, and {cause}")

    def graph(self, model: ModelRecord, name: str) -> Graph:
        return _TorchGraph(_parts(self._network(model))[name], self._device)

    def read(self, pixels: Any, *, clean: bool = False) -> Tensor:
        if isinstance(pixels, np.ndarray):
            return self._tensor(super().to_numpy(super().read(pixels, clean=clean)))
        colour = pixels[..., : 3 if pixels.shape[2] >= 3 else 1].to(self._device).float() / _white(pixels)
        return (colour.nan_to_num().clamp(0, 1) if clean else colour).expand(-1, -1, 3)

    @contextmanager
    def writing(self, target: Any) -> Iterator[Tensor]:
        tile = self.empty(target)
        yield tile
        colour = tile[..., : 3 if target.shape[2] >= 3 else 1]
        is_array = isinstance(target, np.ndarray)
        top = white(target.dtype) if is_array else _white(target)
        stored = colour if top == 1 else (colour * top).round_()
        target[..., : colour.shape[2]] = stored.cpu().numpy() if is_array else stored.to(target.device, target.dtype)

    def empty(self, like: Any, dtype: DTypeLike = np.float32) -> Tensor:
        return torch.empty((*like.shape[:2], 3), dtype=torch.float32, device=self._device)

    def to_numpy(self, tile: Tensor) -> Pixels:
        return tile.cpu().numpy()

    def copy_where(self, source: Any, target: Any, where: Pixels) -> None:
        if isinstance(target, np.ndarray):
            super().copy_where(source, target, where)
        else:
            target[:] = torch.where(torch.from_numpy(where[..., None]).to(target.device), source, target)

    def curve(self, stage: Stage, source: Tensor, placement: Placement, keep: Window, target: Tensor) -> None:
        maps = self._stretched(stage.measured, placement.inner(keep), target)
        with _in_float32(self._device):
            target[:] = _pixels(apply_maps(_planes(source[keep]), _planes(maps))).clamp(0, 1)

    def detail(self, stage: Stage, toned: Tensor, source: Tensor, keep: Window, target: Tensor) -> None:
        with _in_float32(self._device):
            restored = self._network(stage.model).detail(_planes(toned), _planes(source))
        target[:] = _checked(toned[keep].lerp(_pixels(restored)[keep], stage.amount), stage.model)

    def denoise(self, stage: Stage, toned: Tensor, placement: Placement, keep: Window, target: Tensor) -> None:
        self.detail(stage, toned, self._stretched(stage.measured, placement, toned), keep, target)

    def network(self, stage: Stage, source: Tensor, keep: Window, target: Tensor) -> None:
        held = [_planes(self._tensor(stage.measured))] if stage.spec.measure else []
        with _in_float32(self._device):
            restored = self._network(stage.model).tile(padded(_planes(source), stage.spec.multiple), *held)
        target[:] = source[keep].lerp(_checked(_pixels(restored)[keep], stage.model), stage.amount)

    def apply_table(self, source: Tensor, table: Pixels, target: Tensor) -> None:
        entries, position = self._tensor(table), source.clamp(0, 1) * (len(table) - 1)
        cells = position.int().clamp(max=len(table) - 2)
        target[:] = entries[cells].lerp_(entries[cells + 1], position - cells)

    def apply_strength(self, source: Tensor, restored: Tensor, strength: float, target: Tensor) -> None:
        """As `engine.kernels.apply_strength`."""
        before = source.clamp(0, 1)
        limit = (restored > before).float()
        room = (limit - restored).abs() / ((limit - before).abs() + 1e-6)
        target[:] = before + (restored - before) * (min(strength, 1) + max(strength - 1, 0) * room)

    def _stretched(self, measured: Pixels, placement: Placement, tile: Tensor) -> Tensor:
        """Maps, side x side x map, at each pixel of a tile."""
        maps = self._tensor(measured)
        for axis, table in enumerate(placement.cells(tile.shape, len(maps))):
            cells, shares = map(self._tensor, table)
            before, after = maps.index_select(axis, cells), maps.index_select(axis, cells + 1)
            maps = before.lerp_(after, shares.view(-1, 1) if axis else shares.view(-1, 1, 1))
        return maps

    def _tensor(self, array: Pixels) -> Tensor:
        return torch.tensor(array, device=self._device)

    def _network(self, model: ModelRecord) -> Any:
        weights = model.folder / WEIGHTS
        return _loaded(model.folder, self._device, weights.is_file() and weights.stat().st_mtime_ns)


class _TorchGraph:
    """Stands in for one of a model folder's ONNX graphs."""

    metadata: ClassVar[dict[str, str]] = {}

    def __init__(self, module: nn.Module, device: torch.device) -> None:
        self._module, self._device = module, device

    def __call__(self, *inputs: Pixels) -> Pixels:
        with _in_float32(self._device):
            output: Tensor = self._module(*(torch.tensor(array, device=self._device)[None] for array in inputs))
        return output[0].cpu().numpy()


@contextmanager
def _in_float32(device: torch.device) -> Iterator[None]:
    """A caller's autocast would put bands into skies, and a caller's gradient mode would keep every activation."""
    with torch.no_grad(), torch.autocast(device.type, enabled=False):
        yield


@lru_cache(8)
def _loaded(folder: Path, device: torch.device, changed: int) -> nn.Module:
    with torch.inference_mode(False):  # Weights made under a caller's inference mode would be usable only there.
        network: Any = load_network(folder).requires_grad_(False)
        return network.to(device, torch.float32, memory_format=torch.channels_last)


@lru_cache(8)
def _parts(network: nn.Module) -> dict[str, nn.Module]:
    with torch.inference_mode(False), _in_float32(next(network.parameters()).device):
        return {name: part.module for name, part in parts_of(network).items()}


def _checked(restored: Tensor, model: ModelRecord) -> Tensor:
    if not restored.isfinite().all():
        raise model.damaged("its weights give NaN")
    return restored.clamp(0, 1)


def _white(pixels: Tensor) -> int:
    return 1 if pixels.is_floating_point() else torch.iinfo(pixels.dtype).max


def _planes(tile: Tensor) -> Tensor:
    """Height x width x channel -> 1 x channel x height x width, as the networks take it."""
    return tile[None].permute(0, 3, 1, 2)


def _pixels(planes: Tensor) -> Tensor:
    return planes[0].permute(1, 2, 0)
