"""Score the models on the test sets.

    python benchmarks/quality.py DATA [--dark NAME|DIR] [--haze NAME|DIR] [--sets NAME...]

DATA holds the folders named below. benchmarks/look.py measures real photos, which have no reference.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import unmurk
from unmurk.evaluation.metrics import psnr, ssim
from unmurk.evaluation.pairs import find_pairs, read_pair

SETS = {"lolv1": "dark", "sice": "dark", "sots-outdoor": "haze", "sots-indoor": "haze", "hazerd": "haze"}
SETS["polyu"] = "noise"
VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "best": {"best": True},
    "fast": {"fast": True},
    "auto": {"task": "auto"},
}


def scores(folder: Path, enhancer: unmurk.Enhancer) -> tuple[float, float]:
    results = ((enhancer(degraded), reference) for degraded, reference in map(read_pair, find_pairs(folder)))
    decibels, similarity = np.mean([(psnr(*pair), ssim(*pair)) for pair in results], axis=0)
    return decibels, similarity


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    for task in ("dark", "haze"):
        parser.add_argument(f"--{task}", help=f"in place of the shipped {task} model")
    arguments = parser.parse_args()
    print("| Set | Variant | PSNR / SSIM |\n|---|---|---|")
    for name in arguments.sets:
        task = SETS[name]
        for variant in arguments.variants:
            if task == "noise" and variant in ("fast", "auto"):
                continue
            model = {} if task == "noise" else {f"{task}_model": getattr(arguments, task)}
            enhancer = unmurk.Enhancer(**{"task": task, **model, **VARIANTS[variant]})
            print("| {} | {} | {:.2f} / {:.4f} |".format(name, variant, *scores(arguments.data / name, enhancer)))


if __name__ == "__main__":
    main()
