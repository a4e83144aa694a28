"""Haze under a dim or coloured sky, which should clear to a picture that is neither dark nor of the opposite colour."""

import torch
from torch import Tensor

from unmurk.training.degradations.camera import store
from unmurk.training.degradations.colour import blueward
from unmurk.training.degradations.draws import chance, uniform
from unmurk.training.degradations.haze import kept_bright, veil


def add_tinted_haze(clean: Tensor, depth: Tensor) -> tuple[Tensor, Tensor]:
    """Clear photos -> (input, target). The light that tints the haze tints the scene too; half of that tint stays."""
    hazy, target = veil(clean, depth)
    hue = blueward(clean) * uniform(clean, -0.18, 0.26) + chance(clean, 0.4) * uniform(clean, -0.08, 0.08, 3)
    cast = torch.exp(hue - hue.amax(1, keepdim=True))
    dimming = uniform(clean, 0.6, 1)
    # The target is exposed as if the day had been brighter.
    target = kept_bright((target * (cast / cast.mean(1, keepdim=True)).sqrt() * dimming**0.3).clamp(0, 1), hazy)
    return store(hazy * cast * dimming, 0.4), target
