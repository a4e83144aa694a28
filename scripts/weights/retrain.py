"""Train the openly licensed weights from nothing: `dark`, `haze`, the denoisers and the classifier.

    python scripts/weights/retrain.py PICTURES WORK [--output src/unmurk/weights]

PICTURES holds the files that src/unmurk/weights/credits.tsv lists, each under its `file` name. WORK keeps the sets and
the runs, so the same command resumes. It needs the dev extra.
"""

import argparse
import shutil
from pathlib import Path
from typing import Any

from pictures import write_sharp, write_small
from torch import Tensor

from unmurk.engine.models import CLASSIFIER
from unmurk.networks import build_network
from unmurk.networks.folder import load_network, save_model
from unmurk.training.batches import Batches
from unmurk.training.classifier import train_classifier
from unmurk.training.display import train_with_display
from unmurk.training.examples import seeded
from unmurk.training.mix import portion_out
from unmurk.training.patches import Patches
from unmurk.training.recipe_files import load_recipe
from unmurk.training.sources import find_data

BEST = {"detail_widths": [48, 64, 128], "detail_depth": 2}
LIGHT = {"detail_widths": [16, 32, 32], "detail_depth": [0, 1, 1]}  # behind a curve, where speed counts most
# Each run: its recipe, the network that it starts untrained, and its sets of pictures.
RUNS: dict[str, tuple[str, str, dict[str, Any], list[str]]] = {
    "meter": ("noise-meter", "denoiser", {}, ["sharp"]),
    "noise": ("noise-detail", "denoiser", {}, ["sharp"]),
    "noise-best": ("noise-best-detail", "denoiser", BEST, ["sharp"]),
    "noise-light": ("noise-light-detail", "denoiser", LIGHT, ["sharp"]),
    "dark": ("dark-tone", "lifter", LIGHT, ["clear", "any"]),
    "haze": ("haze-tone", "unveiler", LIGHT, ["clear"]),
}
SUMMARIES = {
    "dark": "The default for dark pictures: a curve that keeps colour and highlights, then the denoiser.",
    "haze": "The default for hazy pictures: a curve that takes off the veil, then the denoiser.",
    "noise": "The denoiser alone, for the task noise.",
    "noise-best": "The larger denoiser, for --best.",
}
ABOUT = {
    "source": "Trained for unmurk from scratch, by scripts/weights/retrain.py.",
    "data": "Openly licensed photos and panoramas, credited in credits.tsv beside this folder, and drawings.",
    "terms": "CC BY 4.0. Commercial use is allowed; the model card states the doubts about the pictures' licences.",
    "commercial_use": True,
}


def make_sets(pictures: Path, work: Path) -> None:
    if (finished := work / "sets-are-made").exists():
        return
    files = sorted(pictures.iterdir())
    photos = [path for path in files if path.suffix in (".jpg", ".jpeg", ".png")]
    write_sharp(photos, work / "sharp")
    write_small(photos, [path for path in files if path.suffix == ".hdr"], work / "clear", work / "any")
    finished.touch()


def train_all(work: Path) -> None:
    for name, (recipe, architecture, config, sets) in RUNS.items():
        # A run keeps the stages that it does not train, so its start must hold no earlier weights.
        with seeded(0):
            untrained: Any = build_network(architecture, **config)
        start = save_model(untrained, work / "untrained" / name, untrained.task, {})
        data = find_data(photos=[work / each for each in sets])
        train_with_display(load_recipe(recipe).changed(model=str(start.folder)), data, work / name, "auto", False)
    if not (work / CLASSIFIER.name).exists():
        train_classifier(work / "clear", work / "any", work / CLASSIFIER.name)


def assemble(work: Path, output: Path) -> None:
    """Give every model the one meter, and `dark` and `haze` a denoiser, so that each folder is whole."""
    trained: dict[str, Any] = {name: load_network(work / name) for name in RUNS}
    samples = calibration_patches(work, trained["noise"])
    for name, summary in SUMMARIES.items():
        network = trained[name]
        network.meter = trained["meter"].meter
        if network.task != "noise":
            network.detail = trained["noise-light"].detail
        save_model(network, output / name, network.task, {"summary": summary, **ABOUT}, samples)
    shutil.copy(work / CLASSIFIER.name, output)


def calibration_patches(work: Path, denoiser: Any) -> list[Tensor]:
    """Training patches, from which the 8-bit graphs get their ranges."""
    recipe = load_recipe("noise-detail").changed(patches_per_picture=1)
    batches = Batches(recipe, portion_out(recipe, find_data(photos=[work / "sharp"])))
    stream = Patches(recipe, batches, denoiser).starting_at(0)
    return [patch for _ in range(16) for patch in next(stream)[0]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--output", type=Path, help="where the models go; WORK/weights by default")
    arguments = parser.parse_args()
    make_sets(arguments.pictures, arguments.work)
    train_all(arguments.work)
    assemble(arguments.work, arguments.output or arguments.work / "weights")


if __name__ == "__main__":
    main()
