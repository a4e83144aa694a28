"""Learn one camera's noise from its dark photos alone, and give it to good photos.

The flattest blocks of a dark photo hold little but noise. They tell its size at each level, how much each photo has,
and its spectrum, which holds the coarseness and the colour that the camera's processing gives it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from unmurk.errors import UnmurkError
from unmurk.media import read_rgb
from unmurk.training.degradations.colour import to_linear, to_srgb
from unmurk.training.degradations.draws import between, uniform
from unmurk.training.degradations.filters import blurred

BLOCK = 32
MOST_PHOTOS = 100
_MOST_BLOCKS = 40  # along each side of a photo
_FLAT_SHARE = 0.2
_FEWEST_BLOCKS = 10  # of one level in one photo. The flattest of fewer would not be flat.


@dataclass(frozen=True)
class CameraNoise:
    """Levels and sizes are of stored values, with white at 1."""

    levels: np.ndarray
    sizes: np.ndarray  # the RMS of a usual photo's noise at each of `levels`
    strengths: Tensor  # each photo's noise, as a multiple of that
    lights: Tensor  # each photo's mean, in linear light
    kernel: Tensor  # 3 x 3 x BLOCK x BLOCK: turns white noise into the camera's, both of unit size
    white: int  # the largest stored value

    def shoot(self, photos: Tensor) -> tuple[Tensor, Tensor]:
        """Good photos -> (noisy, noiseless), each about as dark and as noisy as one of the camera's own."""
        like = torch.randint(len(self.lights), (len(photos), 1, 1, 1))
        # Reduced photos are sharper than any camera is at 100%.
        light = to_linear(blurred(photos, between(0.2, 0.9)))
        exposure = self.lights[like] / (light.mean((1, 2, 3), keepdim=True) + 1e-3) * uniform(photos, -0.7, 0.7).exp()
        noiseless = to_srgb(light * exposure.clamp(max=1))
        size = torch.from_numpy(np.interp(noiseless.mean(1, keepdim=True).numpy(), self.levels, self.sizes)).float()
        size = size * self.strengths[like] * uniform(photos, -0.25, 0.25).exp()
        # The sizes were measured after rounding, which is about to add its own share again.
        size = (size**2 - 1 / (12 * self.white**2)).clamp(min=0).sqrt()
        noisy = (noiseless + size * self._unit_noise(photos)).clamp(0, 1)
        return (noisy * self.white).round() / self.white, noiseless

    def _unit_noise(self, like: Tensor) -> Tensor:
        response, white = torch.fft.rfft2(self.kernel, like.shape[2:]), torch.fft.rfft2(torch.randn(like.shape))
        return torch.fft.irfft2((response * white[:, None]).sum(2), like.shape[2:])


class _Reading(NamedTuple):
    """The flattest blocks that one photo has in one octave of levels."""

    photo: int
    octave: int
    level: float
    size: float
    spectrum: Tensor  # BLOCK x BLOCK x 3 x 3: between the colours, summed over the blocks at unit size


def learn_noise(paths: Sequence[Path]) -> CameraNoise:
    """From up to `MOST_PHOTOS` of these photos, spread evenly over the list."""
    readings: list[_Reading] = []
    lights: list[Tensor] = []
    white = 255
    for index in np.linspace(0, len(paths) - 1, min(len(paths), MOST_PHOTOS)).round().astype(int):
        pixels = read_rgb(paths[index])
        blocks = _blocks(pixels)
        if own := list(_read(blocks, len(lights))):
            readings += own
            lights.append(to_linear(blocks).mean())
            white = max(white, np.iinfo(pixels.dtype).max)
    if not readings:
        raise UnmurkError(
            "found no noise to learn in the camera's photos",
            "they need plain areas that are not pure black, at the camera's own size",
        )
    photos, octaves, levels, sizes = (np.array(column) for column in list(zip(*readings, strict=True))[:4])
    octaves = np.unique(octaves, return_inverse=True)[1]
    levels = _medians(levels, octaves)
    usual, strengths = _factorised(sizes, octaves, photos, levels)
    is_plain = sizes / (usual[octaves] * strengths[photos]) <= 1.15  # In the others, texture has added to the noise.
    spectrum = torch.stack([reading.spectrum for reading in readings])[torch.from_numpy(is_plain)].sum(0)
    return CameraNoise(levels, usual, torch.tensor(strengths).float(), torch.stack(lights), _kernel(spectrum), white)


def _blocks(pixels: np.ndarray) -> Tensor:
    """N x 3 x BLOCK x BLOCK, from all over a picture."""
    rows, columns = (side // BLOCK for side in pixels.shape[:2])
    grid = pixels[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, columns, BLOCK, 3).transpose(0, 2, 4, 1, 3)
    grid = grid[:: rows // _MOST_BLOCKS + 1, :: columns // _MOST_BLOCKS + 1]
    return torch.from_numpy(grid.astype(np.float32) / np.iinfo(pixels.dtype).max).flatten(0, 1)


def _read(blocks: Tensor, photo: int) -> Iterator[_Reading]:
    levels, residues = blocks.mean((1, 2, 3)), _without_shading(blocks)
    roughness = residues.mean(1).square().mean((1, 2))
    # Clipping hides noise, and bars and masks have none.
    is_live = ((blocks == 0).float().mean((1, 2, 3)) < 0.5) & (blocks.amax((1, 2, 3)) < 1)
    for axis in (2, 3):
        is_live &= (blocks.diff(dim=axis) != 0).any(axis).any(1).all(1)  # No row or column is of one colour.
    octaves = levels.log2().floor()
    for octave in octaves[is_live].unique():
        members = (is_live & (octaves == octave)).nonzero()[:, 0]
        if len(members) >= _FEWEST_BLOCKS:
            flat = members[roughness[members].argsort()[: round(_FLAT_SHARE * len(members))]]
            size = residues[flat].square().mean().sqrt()
            yield _Reading(
                photo, int(octave), float(levels[flat].mean()), float(size), _spectrum(residues[flat] / size)
            )


def _without_shading(blocks: Tensor) -> Tensor:
    """Less the nearest quadratic surface."""
    y, x = torch.cartesian_prod(*[torch.linspace(-1, 1, BLOCK)] * 2).T
    surfaces = torch.linalg.qr(torch.stack([x**0, x, y, x * x, x * y, y * y], 1)).Q
    return blocks - (blocks.flatten(2) @ surfaces @ surfaces.T).view_as(blocks)


def _spectrum(noise: Tensor) -> Tensor:
    window = torch.hann_window(BLOCK)
    waves = torch.fft.fft2(noise * window * window[:, None])
    return torch.einsum("nayx,nbyx->yxab", waves, waves.conj()).real


def _kernel(spectrum: Tensor) -> Tensor:
    """The filter whose response is the square root of this spectrum."""
    powers, colours = torch.linalg.eigh(spectrum)
    response = colours * powers.clamp(min=0).sqrt()[..., None, :] @ colours.mT
    kernel = torch.fft.fftshift(torch.fft.ifft2(response.permute(2, 3, 0, 1)).real, (2, 3))
    return kernel * 3**0.5 / kernel.norm()


def _factorised(
    sizes: np.ndarray, octaves: np.ndarray, photos: np.ndarray, levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sizes as the product of one for each octave and one for each photo, whose ISO may differ (a median polish)."""
    strengths = np.ones(photos.max() + 1)
    for _ in range(5):
        # Noise grows no faster than the root of the level. What does is texture, which bright parts seldom lack.
        usual = np.minimum.accumulate(_medians(sizes / strengths[photos], octaves) / levels**0.5) * levels**0.5
        strengths = _medians(sizes / usual[octaves], photos)
    return usual, strengths


def _medians(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Of two middle values the lower, since texture only ever adds."""
    return np.array([np.quantile(values[groups == group], 0.5, method="lower") for group in range(groups.max() + 1)])
