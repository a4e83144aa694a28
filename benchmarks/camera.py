"""Measure what `unmurk train --camera` gains, beside the same training on made-up noise alone."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from optimisers import print_table

from unmurk import Enhancer
from unmurk.evaluation import metrics
from unmurk.evaluation.pairs import find_pairs, read_pair
from unmurk.training.loop import train
from unmurk.training.recipe_files import load_recipe
from unmurk.training.sources import TrainingData, find_data
from unmurk.tuning.objective import sample_of


def scores(model, pairs) -> np.ndarray:
    """PSNR and SSIM of each pair, and both again at the reference's mean colour, which leaves out the exposure."""
    enhancer, rows = Enhancer(model=model, task="dark"), []
    for dark, reference in map(read_pair, pairs):
        result = enhancer.enhance(dark)
        matched = metrics.to_8_bits(result / 255 * reference.mean((0, 1)) / result.mean((0, 1)))
        rows.append([score(each, reference) for each in (result, matched) for score in (metrics.psnr, metrics.ssim)])
    return np.array(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("camera", type=Path, help="dark photos to learn the noise from")
    parser.add_argument("photos", type=Path, help="good photos, of which 100 are taken")
    parser.add_argument("test", type=Path, help="pairs from the same camera")
    parser.add_argument("--steps", type=int, default=300)
    arguments = parser.parse_args()
    data = sample_of(find_data(photos=[arguments.photos], camera=arguments.camera), 100)
    pairs, recipe = find_pairs(arguments.test), load_recipe("dark-camera").changed(steps=arguments.steps)
    runs = {
        "Fine-tuned on made-up noise": (
            recipe.changed(mix=[{"kind": "noisy", "view": "crop"}]),
            TrainingData([], data.photo_sets),
        ),
        "Adapted with `--camera`": (recipe, data),
    }
    results = {"`dark`": (shipped := scores("dark", pairs))}
    for name, run in runs.items():
        with TemporaryDirectory() as folder:
            train(*run, folder)
            results[name] = scores(folder, pairs)
    print_table(
        ["Model", "PSNR", "SSIM", "Matched PSNR", "Matched SSIM", "Pairs whose SSIM rose"],
        [
            [
                name,
                *map("{:.{}f}".format, found.mean(0), (2, 3, 2, 3), strict=True),
                f"{(found[:, 1] > shipped[:, 1]).sum()} of {len(pairs)}" if found is not shipped else "",
            ]
            for name, found in results.items()
        ],
    )
