"""Save and load model folders: a manifest, safetensors weights and ONNX graphs. Loading one runs no code from it."""

import os
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from unmurk.atomic import atomic_write
from unmurk.engine.manifest import About, stages_for
from unmurk.engine.models import MANIFEST, WEIGHTS, ModelRecord, find_model
from unmurk.errors import UnmurkError
from unmurk.networks import build_network
from unmurk.networks.export import part_graph
from unmurk.networks.parts import parts_of
from unmurk.networks.quantise import graphs_in_bytes


def load_network(model: str | os.PathLike[str] | ModelRecord) -> nn.Module:
    """The torch module of a shipped model or a model folder, on the CPU and in evaluation mode."""
    record = model if isinstance(model, ModelRecord) else find_model(model)
    network = build_network(record.architecture, **record.config)
    try:
        network.load_state_dict(safetensors.torch.load_file(record.folder / WEIGHTS))
    except (OSError, RuntimeError, safetensors.SafetensorError) as error:
        raise UnmurkError(f"{record.folder / WEIGHTS} cannot be loaded", str(error)) from error
    return network.eval()


def save_model(
    network: nn.Module,
    directory: str | os.PathLike[str],
    task: str,
    about: dict[str, Any],
    samples: Sequence[Tensor] = (),
) -> ModelRecord:
    """Write a folder that `--model` takes. `task` is "dark", "haze" or "noise"; `about` is the weights' origin.

    `samples` are a few dozen typical inputs, each 3 x H x W. With them, the network also
    gets a faster, 8-bit graph, if that stays true to the network.
    """
    folder = Path(directory)
    plain: Any = deepcopy(network)
    plain.to("cpu", torch.float32, memory_format=torch.contiguous_format).eval()
    graphs = {name: part_graph(part) for name, part in parts_of(plain).items()}
    if len(samples):
        graphs |= graphs_in_bytes(plain, samples)
    local = getattr(plain, "detail", plain)
    stages = stages_for(graphs, local.reach, local.multiple, getattr(local, "tile_pixels", None))
    record = ModelRecord(plain.architecture, plain.config, task, stages, About.of(about), folder)
    files = {f"{name}.onnx": graph for name, graph in graphs.items()}
    files[WEIGHTS] = safetensors.torch.save({name: value.contiguous() for name, value in plain.state_dict().items()})
    files[MANIFEST] = record.manifest().encode()  # last, so that a new folder is not a model until it is whole
    for name, content in files.items():
        with atomic_write(folder / name) as temporary:
            temporary.write_bytes(content)
    for name in {"detail-int8", "tile-int8", "gates-int8"} - set(
        graphs
    ):  # a model that was here before may have had one
        (folder / f"{name}.onnx").unlink(missing_ok=True)
    return record
