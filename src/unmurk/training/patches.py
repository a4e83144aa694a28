"""Batches for the detail stage alone: small patches of pictures that have been through the tone stage."""

from collections import deque
from collections.abc import Iterator
from itertools import count, islice

import numpy as np
import torch
from torch import Tensor

from unmurk.networks.meter import noise_map, true_noise
from unmurk.networks.restorer import Restorer
from unmurk.training.batches import Batches
from unmurk.training.degradations.draws import chance, smooth_field, uniform
from unmurk.training.degradations.filters import glow
from unmurk.training.examples import seeded
from unmurk.training.recipe import Recipe

_POOLED_BATCHES = 8


class Patches:
    """Making and toning a picture costs far more than learning from a patch, so each one serves for many steps.

    An input has six channels: the toned patch and the original. As with `Batches`, each depends only on its step.
    """

    def __init__(self, recipe: Recipe, batches: Batches, network: Restorer) -> None:
        self._recipe, self._batches, self._network = recipe, batches, network
        self.epoch_size = batches.epoch_size * recipe.patches_per_picture

    def starting_at(self, first_step: int) -> Iterator[tuple[Tensor, Tensor]]:
        recipe = self._recipe
        fresh = self._toned_batches(first_step // recipe.patches_per_picture)
        pool = deque(islice(fresh, _POOLED_BATCHES), _POOLED_BATCHES)
        for step in count(first_step):
            if step > first_step and step % recipe.patches_per_picture == 0:
                pool.append(next(fresh))
            limits = [_POOLED_BATCHES, *(side - recipe.patch + 1 for side in recipe.crop)]
            places = np.random.default_rng([recipe.seed, step]).integers(0, limits, (len(pool[0]), 3))
            patches = torch.stack(
                [
                    pool[batch][index, top : top + recipe.patch, left : left + recipe.patch]
                    for index, (batch, top, left) in enumerate(places)
                ]
            ).permute(0, 3, 1, 2)
            yield patches[:, :-3], patches[:, -3:]

    def _toned_batches(self, first: int) -> Iterator[Tensor]:
        for index, batch in enumerate(self._batches.starting_at(first), first):
            with seeded(self._recipe.seed, index, 0, 1):
                toned = self._toned(*batch)
            yield toned

    @torch.no_grad()
    def _toned(self, sources: Tensor, targets: Tensor) -> Tensor:
        """Toned pictures, sources and targets, with channels last."""
        device = next(self._network.parameters()).device
        sources, targets = sources.to(device), targets.to(device)
        if not hasattr(self._network, "tone"):
            return torch.cat(_with_any_curve(sources, targets), 1).permute(0, 2, 3, 1).contiguous()
        toned, guides, _ = self._network.toned(sources)
        toned = toned.clamp(0, 1)
        # Targets take the exposure and colour that the tone stage chose, so that `fast` and the default agree.
        chosen, wanted = (pictures.mean((2, 3), keepdim=True) + 0.02 for pictures in (toned, targets))
        targets = (targets * chosen / wanted).clamp(0, 1)
        return torch.cat([toned, guides, targets], 1).permute(0, 2, 3, 1).contiguous()


def _with_any_curve(noisy: Tensor, clean: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A denoiser alone serves every task, so it learns behind made-up curves: (toned, noise map, toned target)."""
    noise, device = true_noise(noisy, clean).cpu(), noisy.device
    noisy, clean = noisy.cpu(), clean.cpu()
    level, has_curve = glow(clean.amax(1, keepdim=True)), chance(clean, 0.8)
    veil = has_curve * chance(clean, 0.5) * uniform(clean, 0.3, 0.95) * clean.amin((1, 2, 3), keepdim=True)
    level = (level - veil).clamp(min=0)
    wanted = (uniform(clean, 0.3, 0.8) / (level.mean((2, 3), keepdim=True) + 0.008)).clamp(1, 25)
    gain = wanted ** (has_curve * uniform(clean, 0.7, 1.1) * (1 + 0.1 * smooth_field(clean, 3)))
    gain = gain / (1 + (gain - 1) * level * uniform(clean, 0, 1))
    balance = 1 + has_curve * uniform(clean, -0.08, 0.08, 3)
    toned, target = (((pictures - veil) * (gain * balance)).clamp(0, 1) for pictures in (noisy, clean))
    # The meter errs, on all three readings together and on each alone.
    noise = noise * torch.exp(uniform(clean, -0.2, 0.2) + uniform(clean, -0.15, 0.15, 3))
    return toned.to(device), noise_map(noise, gain, glow(noisy)).to(device), target.to(device)
