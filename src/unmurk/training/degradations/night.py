"""Night scenes that must stay night: lit things on a black ground."""

import torch
from torch import Tensor

from unmurk.training.degradations.camera import add_sensor_noise, store
from unmurk.training.degradations.colour import blueward, from_black, power, to_linear, to_srgb
from unmurk.training.degradations.darkness import lamps
from unmurk.training.degradations.draws import chance, smooth_field, uniform
from unmurk.training.degradations.editing import as_edited
from unmurk.training.degradations.filters import guided


def nightfall(clean: Tensor, depth: Tensor) -> tuple[Tensor, Tensor]:
    """Well-exposed photos -> (a night shot, that shot without noise and lifted as a photographer would lift it).

    The target comes from the night shot and not from the photo, since no daylight is there to be restored.
    """
    cast = torch.exp(blueward(clean) * uniform(clean, -1.3, 0.5) * chance(clean, 0.8))
    coloured_lights = torch.exp(chance(clean, 0.35) * smooth_field(clean, 4, 3) * uniform(clean, 0, 1))
    scene = power(to_linear(clean), uniform(clean, 1, 1.7)) * _light(clean, depth) * cast * coloured_lights
    sky = chance(clean, 0.65) * torch.sigmoid((depth - uniform(depth, 0.25, 0.8)) * 60)
    sky_glow = 10 ** uniform(clean, -4.3, -2) * torch.exp(0.4 * smooth_field(clean, 3)) * cast.sqrt()
    # A camera that exposes for the lamps leaves even the lit ground dim.
    has_lamps = chance(clean, 0.7)
    scene = scene * torch.exp2(-has_lamps * chance(clean, 0.5) * uniform(clean, 0, 3.5))
    # A few views are of the sky alone, with its stars or a moon.
    heavens = chance(clean, 0.1)
    linear = torch.lerp(scene + lamps(clean) * has_lamps, sky_glow + _moon_and_stars(clean), heavens)
    linear = torch.lerp(linear, sky_glow + lamps(clean) * has_lamps, sky * (1 - heavens))
    crushed = uniform(clean, 0, 0.025) * chance(clean, 0.6)
    noisy, noiseless = (from_black(to_srgb(x), crushed) for x in (add_sensor_noise(linear), linear))
    return store(noisy), as_edited(noiseless)


def _moon_and_stars(clean: Tensor) -> Tensor:
    rows, columns = (torch.linspace(0, 1, side) for side in clean.shape[2:])
    distance = torch.hypot(rows[:, None] - uniform(clean, 0.2, 0.8), columns - uniform(clean, 0.2, 0.8))
    moon = chance(clean, 0.4) * (distance < uniform(clean, 0.02, 0.25)) * (0.3 + 0.5 * clean.mean(1, keepdim=True))
    stars = (torch.rand_like(clean[:, :1]) < uniform(clean, 0, 0.2) ** 2) * torch.rand_like(clean[:, :1]) ** 2
    return moon + stars * 10 ** uniform(clean, -2.3, -0.7)


def _light(clean: Tensor, depth: Tensor) -> Tensor:
    """Lamps light what is near, what is pale, or pools of the ground. All else lies stops below."""
    value = clean.amax(1, keepdim=True)
    pale = guided(value, value) - value.mean((2, 3), keepdim=True)
    drive = uniform(clean, 0, 10) * (depth.mean((2, 3), keepdim=True) - depth) + uniform(clean, 0, 10) * pale
    lit = torch.sigmoid(drive + uniform(clean, 0.5, 2) * smooth_field(clean, 6) - uniform(clean, 0, 2))
    # In some scenes one small thing is floodlit, and the rest is all but black.
    lone, field = chance(clean, 0.25), smooth_field(clean, 8) + 8 * pale
    spot = torch.sigmoid(10 * (field - field.amax((2, 3), keepdim=True) + uniform(clean, 0.4, 1.4)))
    stops_below = (1 - torch.lerp(lit, spot, lone)) * (uniform(clean, 2, 7.5) + 3 * lone)
    return torch.exp2(uniform(clean, -2, 1.5) + lone - stops_below)
