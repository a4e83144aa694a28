"""Synthetic low light: underexposure, backlight and night."""

import torch
import torch.nn.functional as F
from torch import Tensor

from unmurk.training.degradations.camera import add_sensor_noise, press_shadows, store
from unmurk.training.degradations.colour import blueward, gain_to, lifted, to_linear, to_srgb
from unmurk.training.degradations.draws import blotches, chance, smooth_field, uniform
from unmurk.training.degradations.editing import opened, with_true_black
from unmurk.training.degradations.filters import glow, guided

USUAL_MEAN = 0.48


def darken(clean: Tensor, depth: Tensor) -> tuple[Tensor, Tensor]:
    """Well-exposed photos -> (input, target). 40% are underexposed, 20% backlit and 40% lit by lamps at night."""
    kind = uniform(clean, 0, 1)
    backlit, night = (kind < 0.2).float(), (kind > 0.6).float()
    # Nothing in a dark picture tells how bright its photo was, so a model could only learn that by heart.
    clean = lifted(with_true_black(clean), (gain_to(USUAL_MEAN - 0.12 * night, clean) ** 0.8).clamp(0.7, 2))
    value = clean.amax(1, keepdim=True)
    brightness = guided(value, value).clamp(0, 1)

    # The share of the darkening that each pixel escapes.
    lit = backlit * _bright_areas(brightness) + night * _pools_of_light(brightness)
    stops = torch.lerp(uniform(clean, 1.5, 6.5), uniform(clean, 1.5, 4.5), backlit)
    stops = torch.lerp(stops, uniform(clean, 2, 5.5), night)

    # The target keeps some of a night's shade and lamp colour, or models would turn night into day.
    shade = torch.exp2(-night * (1 - lit) * _stops_of_shade(brightness, depth))
    cast = torch.exp(night * blueward(clean) * uniform(clean, -0.5, 0.15) * chance(clean, 0.6))
    scene = to_linear(clean) * shade * cast
    lamplight = night * lamps(clean)

    flare = (0.4 + 0.6 * night) * chance(clean, 0.5) * uniform(clean, 0, 0.2) ** 2 * torch.exp2(-stops)
    captured = scene * (_headroom(clean) * torch.exp2(-stops * (1 - lit))) + lamplight + flare
    target = opened(to_srgb(scene + 1.5 * lamplight), 0.36 - 0.14 * night, 2.5)
    return store(press_shadows(to_srgb(add_sensor_noise(captured)))), target


def _bright_areas(brightness: Tensor) -> Tensor:
    return torch.sigmoid((brightness - uniform(brightness, 0.55, 0.9)) * uniform(brightness, 6, 16))


def _pools_of_light(brightness: Tensor) -> Tensor:
    field = smooth_field(brightness, 6) + 0.4 * smooth_field(brightness, 14)
    return torch.sigmoid(2.5 * (field - uniform(brightness, 0.6, 1.8))) * (0.35 + 0.65 * brightness)


def _stops_of_shade(brightness: Tensor, depth: Tensor) -> Tensor:
    shadows = torch.sigmoid(2 * smooth_field(depth, 4) + 4 * (0.45 - brightness))
    return uniform(depth, 0, 0.7) + uniform(depth, 0, 2.5) * shadows + uniform(depth, 1, 4.5) * depth**2


def lamps(clean: Tensor) -> Tensor:
    """Small coloured lights with their glow, in linear light."""
    spots = F.relu(blotches(clean, 6, 1) + 0.7 * smooth_field(clean, 9) - uniform(clean, 2.0, 3.2))
    cores = (3 * spots) ** 2 * torch.exp(0.5 * smooth_field(clean, 6, 3))
    return cores + glow(cores) * uniform(clean, 0.1, 1)


def _headroom(clean: Tensor) -> Tensor:
    """How much brighter than white the photo's clipped areas really were."""
    clipped = ((clean.amin(1, keepdim=True) - 0.9) * 10).clamp(0, 1)
    return 1 + uniform(clean, 0, 12) * chance(clean, 0.5) * clipped**2
