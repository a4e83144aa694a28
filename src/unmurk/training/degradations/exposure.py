"""Photos whose fault is their exposure: taken too dark, or with their shadows as deep as they came."""

import torch
from torch import Tensor

from unmurk.networks.curve import brightness
from unmurk.training.degradations.camera import press_shadows
from unmurk.training.degradations.colour import gain_to, lifted, to_linear, to_srgb
from unmurk.training.degradations.draws import chance, uniform
from unmurk.training.degradations.editing import as_edited, opened, with_true_black
from unmurk.training.degradations.filters import guided


def underexpose(clean: Tensor) -> tuple[Tensor, Tensor]:
    """Well-exposed photos -> (input, target)."""
    clean = with_true_black(clean, 0.7)
    light = to_linear(clean)
    # The highlights get back the range that the photo's camera pressed out of them.
    light = light / (1 - uniform(clean, 0, 0.92) * light.amax(1, keepdim=True))
    # Some have shade that the photo's camera or its owner had already opened.
    lit = guided(brightness(clean), brightness(clean)).clamp(0, 1)
    light = light * torch.exp2(chance(clean, 0.5) * uniform(clean, 0, 4) * (lit - 0.8).clamp(max=0))
    stops = uniform(clean, 0, 7)
    shot = press_shadows(to_srgb(light * torch.exp2(-stops)))
    # Some pictures are dim because their values were scaled.
    shot = torch.lerp(shot, clean * torch.exp2(-0.6 * stops), chance(clean, 0.12))
    # A sensor's black is never quite neutral.
    shot = (shot + chance(clean, 0.5) * uniform(clean, -0.003, 0.004, 3)).clamp(0, 1)
    # Rounding loses more of red and blue, which white balance had to amplify, so the faintest shots turn green.
    shot[:, ::2] = (shot[:, ::2] - chance(clean, 0.65) * uniform(clean, 0, 0.009) * uniform(clean, 0.4, 1, 2)).relu()
    # Nothing in a dark picture tells how bright its photo was, so targets are drawn towards one exposure.
    target = lifted(clean, (gain_to(0.46, clean) ** 0.5).clamp(0.7, 1.4))
    return shot, opened(target, 0.45, 7)


def shade(photos: Tensor) -> tuple[Tensor, Tensor]:
    """Photos of any key, with their own nights and backlight -> (input, target)."""
    shots = to_srgb(to_linear(photos) * torch.exp2(-chance(photos, 0.5) * uniform(photos, 0, 1.3)))
    return shots, as_edited(shots)
