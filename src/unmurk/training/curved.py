"""Teach the denoiser of `dark` with pairs that differ only in noise, whose targets are as dark as their inputs."""

from collections.abc import Iterator

import torch
from torch import Tensor

from unmurk.networks.curve import apply_maps
from unmurk.networks.restorer import Restorer
from unmurk.networks.tone import thumbnail
from unmurk.training.batches import Batches


@torch.no_grad()
def behind_curve(network: Restorer, noisy: Tensor, noiseless: Tensor) -> tuple[Tensor, Tensor]:
    """The input, and as its target the noiseless shot under the very curve that the input gets."""
    device = next(network.parameters()).device
    maps, _ = network.maps(thumbnail(noisy.to(device)))
    return noisy, apply_maps(noiseless.to(device), maps).clamp(0, 1).cpu()


class CurvedBatches:
    """The curve is applied here and not by the loader's workers, which have no network."""

    def __init__(self, batches: Batches, network: Restorer) -> None:
        self._batches, self._network, self.epoch_size = batches, network, batches.epoch_size

    def starting_at(self, step: int) -> Iterator[tuple[Tensor, Tensor]]:
        return (behind_curve(self._network, *batch) for batch in self._batches.starting_at(step))
