"""RSEND: a Retinex network with squeeze and excitation and dark region detection, for low light.

Equation numbers are the paper's. docs/papers.md lists the choices made where its text is silent.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unmurk.networks.excitation import GatedCorrection, GatedStage, Gates
from unmurk.networks.layers import conv, doubled
from unmurk.networks.padding import padded

WIDTH = 32


class Decomposition(nn.Module):
    """Picture -> reflectance and illumination, both in (0, 1) (Eq. 1)."""

    def __init__(self, excitation: bool) -> None:
        super().__init__()
        self.features = GatedStage(3, WIDTH, 2, excitation, batch_norm=True)
        self.reflectance, self.illumination = conv(WIDTH, 3), conv(WIDTH, 1)

    def forward(self, image: Tensor, gates: Gates) -> tuple[Tensor, Tensor]:
        features = self.features(image, gates)
        return self.reflectance(features).float().sigmoid(), self.illumination(features).float().sigmoid()


class DarkRegions(nn.Module):
    """Weights the illumination by attention maps found at two scales (Eq. 2)."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = conv(1, WIDTH)
        self.attention = nn.ModuleList(conv(WIDTH, WIDTH, kernel, stride=2) for kernel in (3, 5))
        self.merge = conv(3 * WIDTH, 1, 1)

    def forward(self, illumination: Tensor) -> Tensor:
        features = F.relu(self.stem(illumination))
        weighted = [features * doubled(path(features).sigmoid()) for path in self.attention]
        return self.merge(torch.cat([features, *weighted], 1))


class IlluminationEnhancer(nn.Module):
    """A U-shaped network that gives unbounded radiance, then maps its tones into (0, 2) (Eq. 3)."""

    def __init__(self, excitation: bool) -> None:
        super().__init__()
        self.encoder = GatedStage(4, WIDTH, 1, excitation)
        self.bottleneck = GatedStage(WIDTH, 2 * WIDTH, 2, excitation, stride=2)
        self.narrow = conv(2 * WIDTH, WIDTH, 1)
        self.decoder = GatedStage(2 * WIDTH, WIDTH, 1, excitation)
        self.head = conv(WIDTH, 1)

    def forward(self, illumination: Tensor, reflectance: Tensor, gates: Gates) -> Tensor:
        skip = self.encoder(torch.cat([illumination, reflectance], 1), gates)
        deep = doubled(self.narrow(self.bottleneck(skip, gates)))
        radiance = F.softplus(self.head(self.decoder(torch.cat([skip, deep], 1), gates)).float())
        return 2 * radiance / (1 + radiance)  # Reinhard's operator


class RSEND(nn.Module):
    """The three switches are the paper's ablations: the residual reconstruction, the SE gates and the denoiser."""

    architecture = "rsend"
    reach = 44
    multiple = 2
    tile_pixels = 530_000  # Its 32 channels at full size take much memory.

    def __init__(self, residual: bool = True, excitation: bool = True, denoiser: bool = True) -> None:
        super().__init__()
        self.config = {"residual": residual, "excitation": excitation, "denoiser": denoiser}
        self.decomposition = Decomposition(excitation)
        self.dark_regions = DarkRegions()
        self.enhancer = IlluminationEnhancer(excitation)
        self.refinement = GatedCorrection(1, WIDTH, 1, excitation)
        self.denoiser = GatedCorrection(3, WIDTH, 4, excitation, batch_norm=True) if denoiser else None

    def forward(self, image: Tensor) -> Tensor:
        return self.tile(padded(image, self.multiple))[..., : image.shape[2], : image.shape[3]]

    def tile(self, image: Tensor, gates: Tensor | None = None) -> Tensor:
        """Restore a picture with even sides. Given `gates`, each pixel depends only on those within `reach`."""
        return self._restore(image, Gates(gates))

    def gates(self, image: Tensor) -> Tensor:
        """Every gate that a pass over this picture measures: N x G x 1 x 1. G is 0 without excitation."""
        gates = Gates()
        self._restore(padded(image, self.multiple), gates)
        return torch.cat(gates.used, 1) if gates.used else image[:, :0, :1, :1]

    def _restore(self, image: Tensor, gates: Gates) -> Tensor:
        reflectance, illumination = self.decomposition(image, gates)
        illumination = self.enhancer(self.dark_regions(illumination), reflectance, gates)
        restored = self.refinement(illumination, gates) * reflectance
        if self.config["residual"]:
            restored = restored + image  # Eq. 4
        return restored if self.denoiser is None else self.denoiser(restored, gates)
