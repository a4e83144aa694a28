"""Haze of every kind, by the scattering model: seen = scene * t + airlight * (1 - t), with t = exp(-thickness)."""

import torch
from torch import Tensor

from unmurk.training.degradations.colour import blueward, neutralise, power
from unmurk.training.degradations.draws import chance, smooth_field, uniform
from unmurk.training.degradations.editing import key_of, opened, with_true_black
from unmurk.training.degradations.filters import glow
from unmurk.training.degradations.haze import left_over

SKY = 0.96  # the depth from which on a picture may be hidden altogether
KEPT = 0.02  # the share of the haze that stays in a target: with none at all, distance is lost and shadows block up


def add_mist(clean: Tensor, depth: Tensor) -> tuple[Tensor, Tensor]:
    """Clear photos -> (input, target), under haze that is even or deep, patchy, tinted, dim or lit by a lamp."""
    clean = with_true_black(neutralise(clean), 0.7, 0.2)
    # Open shade is blue and dusk is dim, and neither is the haze's doing.
    clean = power(
        clean, torch.exp(chance(clean, 0.25) * uniform(clean, 0, 0.5) - blueward(clean) * uniform(clean, -0.04, 0.1))
    )
    # Some scenes get a clear foreground, cut from the near part of another photo of the batch.
    foreground = chance(clean, 0.15) * torch.sigmoid((uniform(clean, 0.1, 0.3) - depth.roll(1, 0)) * 300)
    clean = torch.lerp(clean, clean.roll(1, 0), foreground)

    # Fine particles scatter blue most, and far hills turn blue.
    blueness = chance(clean, 0.3) * uniform(clean, 0, 1)
    thickness = _thickness(depth) * (1 - 0.9 * foreground) * (1 + 0.25 * blueness * blueward(clean))
    airlight = _airlight(clean, blueness)
    # The thicker the haze, the likelier that the sky is nothing but airlight. It stays so in the target.
    is_overcast = uniform(clean, 0.2, 1.6) < thickness.amax((1, 2, 3), keepdim=True)
    sky = is_overcast * torch.sigmoid((depth - SKY) * 150) * (1 - foreground)
    # Haze lies low, so the sky above it may be clearer than the far ground.
    is_above = (1 - is_overcast.float()) * chance(clean, 0.5) * torch.sigmoid((depth - SKY) * 150)
    thickness = thickness * (1 - glow(is_above) * uniform(clean, 0.2, 0.8))
    # Haze dims the light that reaches the scene as well. The target is exposed as if the day had been brighter.
    daylight = (airlight.mean((1, 2, 3), keepdim=True) + 0.2).clamp(max=1)
    clean = torch.lerp(clean * daylight, airlight, sky)

    # Scattering is linear in light. A camera's contrast undoes some or all of sRGB's curve.
    gamma = uniform(clean, 0.3, 2.2).clamp(min=1)
    scene, airlight = power(clean, gamma), power(airlight, gamma)

    def veiled(transmission: Tensor) -> Tensor:
        return power(torch.lerp(airlight, scene, power(transmission, gamma.sqrt())), 1 / gamma)

    transmission = torch.exp(-thickness)
    hazy, target = veiled(transmission), veiled(left_over(transmission) * transmission**KEPT) / daylight**0.8
    # Smog and dusk tint the scene as they tint the haze. Half of that stays, or the result would look false.
    hue = chance(clean, 0.25) * (blueward(clean) * uniform(clean, -0.2, 0.24) + uniform(clean, -0.05, 0.05, 3))
    # A lens darkens the corners. In flat fog that looks like a thing to bring out, and is not.
    rows, columns = (torch.linspace(-1, 1, side) ** 2 for side in clean.shape[2:])
    vignette = 1 - chance(clean, 0.5) * uniform(clean, 0, 0.07) * (rows[:, None] + columns)
    hazy = hazy * torch.exp(hue - hue.amax(1, keepdim=True)) * vignette
    target = (target * torch.exp(hue / 2) * vignette).clamp(0, 1)
    # The colour of what was far away is a guess, and a muted guess looks less wrong.
    target = torch.lerp(target.mean(1, keepdim=True), target, transmission.mean(1, keepdim=True).clamp(min=0.1) ** 0.1)
    # Haze adds light, so its exact removal leaves a darker picture than a photographer would.
    target = opened(target, (0.7 * key_of(hazy)).clamp(max=0.27), 1.8)
    # Grain teaches that clearing an empty sky has a price.
    return (hazy + torch.randn_like(hazy) * uniform(clean, 0, 0.006)).clamp(0, 1), target


def _thickness(depth: Tensor) -> Tensor:
    """From a veil that starts at the camera, as through a long lens, to one that starts behind a clear foreground."""
    clear_range = chance(depth, 0.25) * uniform(depth, 0.05, 0.45)
    distance = power((depth - clear_range).clamp(min=0) / (1 - clear_range), torch.exp(uniform(depth, -0.6, 0.7)))
    nearest = (clear_range == 0) * uniform(depth, 0.15, 1.1) ** 2
    patches = chance(depth, 0.25) * uniform(depth, 0, 0.5) * (smooth_field(depth, 5) + 0.4 * smooth_field(depth, 12))
    return (nearest + torch.exp(uniform(depth, -2, 1) + 2 * clear_range) * distance) * torch.exp(patches)


def _airlight(clean: Tensor, blueness: Tensor) -> Tensor:
    tint = chance(clean, 0.4) * (uniform(clean, -0.08, 0.08) * blueward(clean) + uniform(clean, -0.015, 0.015, 3))
    # Mostly even, but at times much brighter on one side, towards the sun or around a lamp.
    unevenness = uniform(clean, 0, 0.2) ** 2 + chance(clean, 0.12) * uniform(clean, 0, 0.3)
    level = (1 - 0.45 * uniform(clean, 0, 1) ** 1.4) * torch.exp(unevenness * smooth_field(clean, 3))
    # Its colour drifts too, most of all from the horizon up.
    height = torch.linspace(1, -1, clean.shape[2]).view(-1, 1)
    drift = uniform(clean, -0.05, 0.05) * height * (blueward(clean) + uniform(clean, -1, 1))
    tint = tint + chance(clean, 0.5) * (drift + uniform(clean, 0, 0.012) * smooth_field(clean, 3, 3))
    return (level * (1 + tint + 0.14 * blueness * blueward(clean))).clamp(max=1)
