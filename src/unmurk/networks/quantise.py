"""Make the faster, 8-bit graph of what a network runs on tiles, and keep it if it stays true to the network.

What measures the whole picture stays in floating point: its errors would shift the exposure.
"""

import logging
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime
import torch
import torch.nn.functional as F
from torch import Tensor

from unmurk.engine.passes import pack_blocks
from unmurk.engine.providers import CPU, session_for
from unmurk.networks.atrous import Atrous
from unmurk.networks.padding import padded
from unmurk.networks.parts import on_blocks
from unmurk.networks.quantise_detail import quantised_detail
from unmurk.networks.quantise_papers import quantised_parts
from unmurk.networks.rsend import RSEND

MOST_ERROR = 1.1  # as an RMS over the samples, in 8-bit levels
SAMPLE_PIXELS = {"rsend": 16_000, "atrous": 70_000}  # at most; each of those takes a tenth of a second


@torch.no_grad()
def graphs_in_bytes(network: Any, samples: Sequence[Tensor]) -> dict[str, bytes]:
    """The graphs by their names, with ranges measured on `samples`; or nothing, if they stray from the network.

    Each is a typical input, 3 x H x W, or one that has been through a curve, with its noise map: 7 x H x W.
    """
    images = [sample[None].float().cpu() for sample in samples]
    if is_paper := isinstance(network, RSEND | Atrous):
        images = [_thinned_out(image, network) for image in images]
    # A model also meets pictures, and parts of them, that need no help. Its own results stand in for those.
    images += [network(image).clamp(0, 1) for image in images[::4] if image.shape[1] == 3]
    graphs, error = (_tile_in_bytes if is_paper else _detail_in_bytes)(network, images)
    logging.getLogger(__name__).debug("the 8-bit graph is off by %.2f levels", error)
    return {f"{name}-int8": graph for name, graph in graphs.items()} if error < MOST_ERROR else {}


def _thinned_out(image: Tensor, network: RSEND | Atrous) -> Tensor:
    """Every nth pixel, which keeps the noise and the whole scene at a fraction of the cost."""
    step = math.ceil(math.sqrt(image[0, 0].numel() / SAMPLE_PIXELS[network.architecture]))
    return padded(image[..., ::step, ::step], network.multiple)


def _tile_in_bytes(network: Any, images: Sequence[Tensor]) -> tuple[dict[str, bytes], float]:
    graphs = quantised_parts(network, images)
    session, results, wanted = session_for(graphs.get("gates", graphs["tile"]), 1, CPU), [], []
    for image in images[::4]:  # Both graphs end in the picture.
        results.append(_as_array(_output(session, image)).ravel()[-image.numel() :].clip(0, 1))
        wanted.append(_as_array(network(image)).ravel().clip(0, 1))
    return graphs, _error(results, wanted)


def _detail_in_bytes(network: Any, images: Sequence[Tensor]) -> tuple[dict[str, bytes], float]:
    inputs = [network.toned(image)[:2] if image.shape[1] == 3 else (image[:, :3], image[:, 3:]) for image in images]
    blocks = [_as_blocks(toned, guide, network.detail.multiple) for toned, guide in inputs]
    detail = on_blocks(network.detail)
    graph = quantised_detail(detail, blocks)
    session = session_for(graph, 1, CPU)
    step, zero = (float(session.get_modelmeta().custom_metadata_map[name]) for name in ("step", "zero"))
    changes = [(_output(session, (block * 255).round().byte())[:, :12].float() - zero) * step for block in blocks]
    return {"detail": graph}, _error(changes, [detail.correction(block)[:, :12] for block in blocks])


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


def _output(session: onnxruntime.InferenceSession, *inputs: Tensor) -> Tensor:
    feed = {node.name: _as_array(planes) for node, planes in zip(session.get_inputs(), inputs, strict=True)}
    return torch.from_numpy(session.run(None, feed)[0]).permute(0, 3, 1, 2)


def _error(results: Sequence[Any], wanted: Sequence[Any]) -> float:
    return 255 * float(np.mean([((a - b) ** 2).mean() for a, b in zip(results, wanted, strict=True)])) ** 0.5
