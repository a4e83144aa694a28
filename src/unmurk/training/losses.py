"""The terms that a recipe can weigh. Equation numbers are those of the RSEND paper."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unmurk.engine.constants import NOISE_CELL
from unmurk.errors import UsageError
from unmurk.networks.curve import apply_maps
from unmurk.networks.detail import ToldDetail
from unmurk.networks.meter import mosaic, true_noise
from unmurk.networks.restorer import Restorer
from unmurk.networks.tone import thumbnail
from unmurk.training.perceptual import load_perceptual_loss
from unmurk.training.recipe import Recipe


def charbonnier(result: Tensor, target: Tensor, epsilon: float = 1e-3) -> Tensor:
    """Eq. 10, as a mean over pixels."""
    return ((result - target).square() + epsilon**2).sqrt().mean()


def log_mse(result: Tensor, target: Tensor) -> Tensor:
    """Minus the mean PSNR, in bels: unlike MSE, it lets no bad picture outweigh the others."""
    return ((result - target).square().mean((1, 2, 3)) + 1e-4).log10().mean() + 4


def log_noise(result: Tensor, target: Tensor) -> Tensor:
    """As `log_mse`, but still keen at 45 dB, where a denoiser does harm by touching a clean picture."""
    return ((result - target).square().mean((1, 2, 3)) + 2e-5).log10().mean() + 4.7


def misreading(measured: Tensor, true: Tensor) -> Tensor:
    """The meter's error as a ratio. Noise of less than half a level counts for little."""
    return F.smooth_l1_loss((measured + 0.5 / 255).log(), (true + 0.5 / 255).log(), beta=0.1)


def dissimilarity(result: Tensor, target: Tensor) -> Tensor:
    """1 - SSIM, over square windows that overlap by half."""

    def local(planes: Tensor) -> Tensor:
        return F.avg_pool2d(F.avg_pool2d(planes, 4), 2, 1)

    result, target = result.contiguous(), target.contiguous()
    result_mean, target_mean = local(result), local(target)
    product, squares = result_mean * target_mean, result_mean**2 + target_mean**2
    covariance, variances = local(result * target) - product, local(result**2 + target**2) - squares
    return 1 - ((2 * product + 1e-4) * (2 * covariance + 9e-4) / ((squares + 1e-4) * (variances + 9e-4))).mean()


def matched(result: Tensor, target: Tensor) -> Tensor:
    """The result at the target's mean, which takes the guess of exposure out of the terms that teach denoising."""
    gain = target.mean((1, 2, 3), keepdim=True) / result.detach().mean((1, 2, 3), keepdim=True).clamp(min=0.05)
    return result * gain.clamp(0.5, 2)


def spatial_consistency(result: Tensor, source: Tensor, region: int = 4) -> Tensor:
    """Eq. 6: steps between neighbouring regions should stay as they are in the input."""
    after, before = (F.avg_pool2d(picture.mean(1), region) for picture in (result, source))
    changes = ((after.diff(dim=axis).abs() - before.diff(dim=axis).abs()).square().sum() for axis in (1, 2))
    return 2 * torch.stack(list(changes)).sum() / after.numel()  # Each step counts for both of its regions.


def exposure_control(result: Tensor, level: float = 0.6, region: int = 16) -> Tensor:
    """Eq. 7."""
    return (F.avg_pool2d(result.mean(1), region) - level).abs().mean()


def colour_constancy(result: Tensor) -> Tensor:
    """Eq. 8: the squared differences between the three channel means."""
    means = result.mean((2, 3))
    return (means - means.roll(1, 1)).square().sum(1).mean()


def shadow_error(result: Tensor, target: Tensor) -> Tensor:
    """The error in square roots, where a black that turns brown counts as it does to the eye."""
    result, target = ((pictures.clamp(min=0) + 0.004).sqrt() for pictures in (result, target))
    return charbonnier(result, target)


def lost_highlights(result: Tensor, source: Tensor) -> Tensor:
    """The share of its texture that a bright area has lost."""
    bright = (-F.max_pool2d(-source.mean(1, keepdim=True), 4) > 0.5).float()
    after, before = (
        F.avg_pool2d((grey - F.interpolate(F.avg_pool2d(grey, 4), grey.shape[2:])).abs(), 4) * bright
        for grey in (result.mean(1, keepdim=True), source.mean(1, keepdim=True))
    )
    return (F.relu(before - after).sum((1, 2, 3)) / (before.sum((1, 2, 3)) + 0.1)).mean()


def roughness(maps: Tensor) -> Tensor:
    """Without this term the tone stage paints a small copy of the picture into its maps, which blurs large photos."""
    return maps.diff(dim=2).abs().mean() + maps.diff(dim=3).abs().mean()


def feature_range(features: list[Tensor], limit: float = 2) -> Tensor:
    """Left alone, the detail stage learns to switch itself off with huge features, which 8 bits cannot hold."""
    # Permuted, the gradient has the features' own layout, which saves a fifth of a step.
    excesses = [
        F.softshrink(planes.permute(0, 2, 3, 1), limit).abs().sum().float() / planes.numel() for planes in features
    ]
    return torch.stack(excesses).sum()


def as_rounded(features: Tensor, size: float = 0.03) -> Tensor:
    """With noise like that of 8 bits, which is white, and on each principal axis in proportion to the features' spread.

    Those of other places, times a random number, have just that spread. The seed is fixed so that a run can resume.
    """
    others = (features - features.mean((0, 2, 3), keepdim=True)).flip(0, 3)
    draws = torch.randn(others[:, :1].shape, generator=torch.Generator().manual_seed(0))
    return features + size * draws.to(others) * others


class Pass(NamedTuple):
    """What a term can look at. Only `dark` and `haze` have a tone stage with maps."""

    source: Tensor
    target: Tensor
    result: Tensor
    toned: Tensor
    maps: Tensor
    features: list[Tensor]  # of the detail stage, at each of its scales


_TERMS: dict[str, Callable[[Pass], Tensor]] = {
    "charbonnier": lambda p: charbonnier(p.result, p.target),
    "colour": lambda p: colour_constancy(p.result),
    "exposure": lambda p: exposure_control(p.result),
    "feature_range": lambda p: feature_range(p.features),
    "highlights": lambda p: lost_highlights(p.result, p.source),
    "log_mse": lambda p: log_mse(p.result, p.target),
    "log_noise": lambda p: log_noise(p.result, p.target),
    "mae": lambda p: F.l1_loss(p.result, p.target),
    "matched_charbonnier": lambda p: charbonnier(matched(p.result, p.target), p.target),
    "matched_ssim": lambda p: dissimilarity(matched(p.result, p.target), p.target),
    "noise_reading": lambda p: misreading(p.result, p.target),
    "roughness": lambda p: roughness(p.maps),
    "shadows": lambda p: shadow_error(p.result, p.target),
    "spatial": lambda p: spatial_consistency(p.result, p.source),
    "tone": lambda p: charbonnier(F.avg_pool2d(p.toned, 2), F.avg_pool2d(p.target, 2)),
}


_NEEDS_STAGE = {"tone": "tone", "roughness": "tone", "feature_range": "detail", "noise_reading": "meter"}


class Objective(nn.Module):
    """(input, target) -> loss. It holds the network, so that Accelerate's wrappers cover every stage of it."""

    def __init__(self, network: nn.Module, recipe: Recipe) -> None:
        super().__init__()
        self.network: Any = network  # Its stages depend on its architecture.
        self.stage = recipe.stage
        weights = {name: weight for name, weight in recipe.losses.items() if weight}
        for name, stage in _NEEDS_STAGE.items():
            if name in weights and not hasattr(network, stage):
                raise UsageError(f"the loss {name} needs a {stage} stage", "this model has none")
        self.weights = {
            name: weight
            for name, weight in weights.items()
            if self.stage in ("both", _NEEDS_STAGE.get(name, self.stage))
        }
        if not self.weights:
            raise UsageError(f"none of these losses applies to the {self.stage} stage")
        self.perceptual_weight = self.weights.pop("perceptual", 0)
        if self.perceptual_weight:
            self.perceptual = load_perceptual_loss(recipe.features, recipe.features_folder)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        seen = self._pass(source, target)
        terms = [self.perceptual_weight * self.perceptual(seen.result, seen.target)] if self.perceptual_weight else []
        with torch.autocast(source.device.type, enabled=False):
            terms += [weight * _TERMS[name](seen) for name, weight in self.weights.items()]
        return torch.stack(terms).sum()

    def _pass(self, source: Tensor, target: Tensor) -> Pass:
        if self.stage == "meter":
            cells = mosaic(source)
            # The engine fills what is masked or transparent with one colour, which must not pass for a clean picture.
            cells[::4, :, : 4 * NOISE_CELL] = cells[::4].mean((2, 3), keepdim=True)
            reading = self.network.meter(cells)
            return Pass(source, true_noise(source, target), reading, reading, reading, [])
        if self.stage != "detail" and not isinstance(self.network, Restorer):
            result = self.network(source).float()
            return Pass(source, target, result, result, result, [])
        if self.stage == "tone":  # At a small size, which is quick and hides noise that this stage cannot remove.
            source, target = (thumbnail(pictures, self.network.side) for pictures in (source, target))
            maps, local = self.network.maps(source)
            source, target = (F.avg_pool2d(pictures, 2) for pictures in (source, target))
            toned = apply_maps(source, maps.contiguous())
            return Pass(source, target, toned, toned, local, [])
        if self.stage == "detail":
            toned, guide = source[:, :3], source[:, 3:]
            source = local = toned
        else:
            toned, guide, local = self.network.toned(source)
        detail, features = self.network.detail, list[Tensor]()
        with ExitStack() as hooks:
            for layer in (detail.down2, detail.up2, detail.up1, detail.fuse):
                hooks.enter_context(layer.register_forward_pre_hook(lambda _, inputs: features.extend(inputs)))
            if isinstance(detail, ToldDetail):  # Most of its 8-bit graph's error arises in these features.
                hooks.enter_context(detail.fuse.register_forward_pre_hook(lambda _, inputs: as_rounded(*inputs)))
            return Pass(source, target, detail(toned, guide), toned, local, features)
