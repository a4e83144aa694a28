"""Draw the figures of docs/papers.md: RSEND's maps, the Haar bands and the optimisers' convergence.

The default pictures are the bundled sample, which is CC0, and NASA's public-domain portrait from scikit-image, hazed.
"""

import argparse
from importlib.resources import files
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter
from optimisers import FUNCTIONS, SIZES, best_value, shifted_cost
from PIL import Image
from skimage import data
from torch import Tensor

from unmurk.evaluation.metrics import to_8_bits
from unmurk.media import read_rgb
from unmurk.networks import haar
from unmurk.networks.folder import load_network
from unmurk.tuning.sampler import OPTIMISERS

SIDE = 384
SEEDS = 40
DETAIL_GAIN = 8


def as_batch(pixels: np.ndarray) -> Tensor:
    image = Image.fromarray(to_8_bits(pixels))
    image.thumbnail((SIDE, SIDE))
    return torch.tensor(np.array(image)).permute(2, 0, 1)[None] / 255


def grid(panels: dict[str, Tensor], columns: int) -> Figure:
    """A panel of one channel is a map, and gets a scale."""
    height, width = next(iter(panels.values())).shape[2:]
    rows = len(panels) // columns
    figure = Figure((11, rows * (11 / columns * height / width + 0.3)), dpi=100, layout="constrained")
    for axes, (title, panel) in zip(figure.subplots(rows, columns).flat, panels.items(), strict=True):
        if panel.shape[1] == 1:
            shown = axes.imshow(panel[0, 0], "magma", vmin=panel.quantile(0.005), vmax=panel.quantile(0.995))
            figure.colorbar(shown, axes.inset_axes((1.02, 0, 0.03, 1))).ax.tick_params(labelsize=8)
        else:
            axes.imshow(panel[0].permute(1, 2, 0).clamp(0, 1))
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    return figure


def rsend_maps(image: Tensor, model: str) -> Figure:
    network, outputs = load_network(model), {}
    for module in (network.decomposition, *network.dark_regions.attention, network.refinement):
        module.register_forward_hook(lambda module, _, output: outputs.update({module: output}))
    result = network(image)
    reflectance, illumination = outputs[network.decomposition]
    attention = torch.cat([outputs[path] for path in network.dark_regions.attention], 1).sigmoid()
    panels = {
        "Input": image,
        "Reflectance": reflectance,
        "Illumination": illumination,
        "Dark-region attention, mean of 64 maps": attention.mean(1, keepdim=True),
        "Illumination, enhanced and refined": outputs[network.refinement],
        "Result": result,
    }
    return grid(panels, 3)


def haar_bands(image: Tensor, model: str) -> Figure:
    """Details are shown around mid-grey, with their contrast raised."""
    panels = {}
    for name, picture, level in (("Input", image, 1), ("Input", image, 2), ("Result", load_network(model)(image), 1)):
        low, details = haar.decompose(picture, level)
        panels[f"{name}, level {level}: LL"] = low / 2**level
        for band in ("horizontal", "vertical", "diagonal"):
            panels[f"{name}, level {level}: {band}"] = 0.5 + DETAIL_GAIN * getattr(details[-1], band) / 2**level
    return grid(panels, 4)


def least_so_far(optimiser: str, function: str, seed: int) -> np.ndarray:
    dimensions, trials, swarm_size = SIZES[1]
    cost, costs = shifted_cost(function, dimensions, seed), []
    best_value(optimiser, lambda at: costs.append(cost(at)) or costs[-1], dimensions, trials, swarm_size, seed)
    return np.minimum.accumulate(costs)


def convergence() -> Figure:
    figure = Figure((11, 3.4), dpi=100, layout="constrained")
    for axes, function in zip(figure.subplots(1, len(FUNCTIONS)), FUNCTIONS, strict=True):
        for name in (*OPTIMISERS, "random"):
            median = np.median([least_so_far(name, function, seed) for seed in range(SEEDS)], axis=0)
            style = {"color": "black", "linestyle": ":"} if name == "random" else {}
            axes.semilogy(np.arange(len(median)) + 1, median, label=name, **style)
        axes.set(title=function, xlabel="Evaluations")
        axes.yaxis.set(major_formatter=LogFormatter(), minor_formatter=LogFormatter())
        axes.spines[["top", "right"]].set_visible(False)
    figure.supylabel(f"Least cost, median of {SEEDS} seeds", fontsize=10)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=8, frameon=False)
    return figure


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a folder")
    parser.add_argument("--dark", type=Path, default=files("unmurk") / "sample.jpg", help="a picture for RSEND")
    parser.add_argument("--hazy", type=Path, help="a picture for the atrous network")
    parser.add_argument("--rsend", default="rsend", metavar="DIR", help="a model in place of the shipped one")
    parser.add_argument("--atrous", default="atrous", metavar="DIR", help="likewise")
    arguments = parser.parse_args()
    hazy = read_rgb(arguments.hazy) if arguments.hazy else data.astronaut()[:340] / 255 * 0.55 + 0.4
    arguments.output.mkdir(parents=True, exist_ok=True)
    rsend_maps(as_batch(read_rgb(arguments.dark)), arguments.rsend).savefig(arguments.output / "rsend.jpg")
    haar_bands(as_batch(hazy), arguments.atrous).savefig(arguments.output / "haar.jpg")
    convergence().savefig(arguments.output / "convergence.png")


if __name__ == "__main__":
    main()
