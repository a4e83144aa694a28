"""The `dark` and `haze` networks of model format 1, which users' stored models and training runs hold.

They use the curve's first ten maps, and their detail stage sees the original picture in place of a noise map.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from unmurk.networks.curve import curve_maps
from unmurk.networks.detail import Depth, Detail
from unmurk.networks.restorer import Restorer


class FirstRestorer(Restorer):
    side = 256
    maps_used: tuple[float, float]  # of haze thickness and log gain

    def _add_denoiser(self, widths: Sequence[int], depth: Depth) -> None:
        self.detail = Detail(widths, depth)

    def _curve(self, thumb: Tensor, exposure: Tensor, local: Tensor, scene: Tensor) -> tuple[Tensor, Tensor]:
        local = local * local.new_tensor(self.maps_used).view(1, 2, 1, 1)
        thickness, lift = local.split(1, 1)  # (N, 1, 128, 128) each; all else is one value for the scene
        airlight, tilt, exposure, black, gain, vividness, lifted_vividness, bend = scene.split([3] * 5 + [1] * 3, 1)
        # The factors set how fast each value learns, and the limits keep an untrained network's picture finite.
        unveil = (thickness * (1 + 0.2 * tilt)).clamp(-1, 2.3).exp()  # 1 / transmission
        exposure = exposure.clamp(-1, 3).exp()
        offset = (0.8 + 0.2 * airlight) * (1 - unveil) + 0.02 * black
        lift = lift + 0.3 * bend * thickness
        saturation = (0.3 * vividness + 0.1 * lifted_vividness * lift).clamp(-0.5, 0.7).exp()
        bend = (lift + gain).clamp(-2, 4).exp()
        return curve_maps(local, exposure * unveil, exposure * offset, bend, saturation), local

    @torch.no_grad()
    def _guide(self, image: Tensor, thumb: Tensor, maps: Tensor) -> Tensor:
        return image


class FirstDark(FirstRestorer):
    architecture = task = "dark"
    default_tone_widths = (16, 32, 64, 64, 96)
    maps_used = (0.0, 1.0)


class FirstHaze(FirstRestorer):
    architecture = task = "haze"
    default_tone_widths = (32, 48, 64, 96, 128)
    maps_used = (1.0, 0.0)
