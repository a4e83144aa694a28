"""Make the faster, 8-bit graph of a network's detail stage, and keep it if it stays true to the network.

The tone stage stays in floating point: its errors would shift a whole picture's exposure.
"""

import logging
from collections.abc import Sequence

import numpy as np
import onnxruntime
import torch
import torch.nn.functional as F
from torch import Tensor

from unmurk.engine.passes import pack_blocks
from unmurk.networks.denoiser import Denoiser
from unmurk.networks.padding import padded
from unmurk.networks.parts import on_blocks
from unmurk.networks.quantise_detail import quantised_detail
from unmurk.networks.restorer import Restorer

MOST_ERROR = 1.1  # as an RMS over the samples, in 8-bit levels


@torch.no_grad()
def detail_in_bytes(network: Restorer | Denoiser, samples: Sequence[Tensor]) -> bytes | None:
    """The graph, with its ranges measured on `samples`.

    Each is a typical input, 3 x H x W, or one that has been through a curve, with its noise map: 7 x H x W.
    """
    images = [sample[None].float().cpu() for sample in samples]
    # A model also meets pictures, and parts of them, that need no help. Its own results stand in for those.
    images += [network(image).clamp(0, 1) for image in images[::4] if image.shape[1] == 3]
    inputs = [network.toned(image)[:2] if image.shape[1] == 3 else (image[:, :3], image[:, 3:]) for image in images]
    blocks = [_as_blocks(toned, guide, network.detail.multiple) for toned, guide in inputs]
    detail = on_blocks(network.detail)
    graph = quantised_detail(detail, blocks)
    changes = [change[:, :12] for change in _outputs(graph, [(block * 255).round().byte() for block in blocks])]
    error = _error(changes, [detail.correction(block)[:, :12] for block in blocks])
    logging.getLogger(__name__).debug("the 8-bit graph is off by %.2f levels", error)
    return graph if error < MOST_ERROR else None


def _as_blocks(toned: Tensor, guide: Tensor, multiple: int) -> Tensor:
    """`guide` is the original picture, or a noise map."""
    pictures = [_as_array(planes.clamp(0, 1))[0] for planes in (toned, guide) if planes.shape[1] == 3]
    spare = 0 if len(pictures) == 2 else guide.shape[1]
    blocks = torch.from_numpy(pack_blocks(pictures, multiple, 1, spare)).permute(2, 0, 1)[None]
    if spare:
        blocks[:, -spare:] = F.pad(padded(guide, multiple)[:, :, ::2, ::2], (0, 1, 0, 1), "replicate")
    return blocks


def _as_array(planes: Tensor) -> np.ndarray:
    return planes.permute(0, 2, 3, 1).contiguous().numpy()


def _outputs(graph: bytes, inputs: list[Tensor]) -> list[Tensor]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    notes = session.get_modelmeta().custom_metadata_map
    outputs = (session.run(None, {session.get_inputs()[0].name: _as_array(planes)})[0] for planes in inputs)
    step, zero = float(notes["step"]), float(notes["zero"])
    return [(torch.from_numpy(output).permute(0, 3, 1, 2) - zero) * step for output in outputs]


def _error(results: list[Tensor], wanted: list[Tensor]) -> float:
    return 255 * float(np.mean([(a - b).square().mean() for a, b in zip(results, wanted, strict=True)])) ** 0.5
