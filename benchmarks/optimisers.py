"""Compare the swarms with random search and TPE at equal evaluations, and print Markdown tables.

python benchmarks/optimisers.py functions
python benchmarks/optimisers.py training PAIRS
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import optuna
from PIL import Image

from unmurk.evaluation.pairs import read_pair
from unmurk.training.recipe_files import choose_recipe
from unmurk.training.sources import find_data
from unmurk.tuning.objective import Bounds, TrialObjective, sample_of
from unmurk.tuning.sampler import OPTIMISERS
from unmurk.tuning.studies import make_sampler

NAMES = [*OPTIMISERS, "tpe", "random"]

# Each is least, at 0, where x is 0. The number is half the width of its usual range.
FUNCTIONS = {
    "Sphere": (5.12, lambda x: x @ x),
    "Rosenbrock": (2.048, lambda x: (100 * (x[1:] + 1 - (x[:-1] + 1) ** 2) ** 2 + x[:-1] ** 2).sum()),
    "Rastrigin": (5.12, lambda x: (x * x + 10 - 10 * np.cos(2 * np.pi * x)).sum()),
    "Ackley": (
        32.768,
        lambda x: 20 + np.e - 20 * np.exp(-0.2 * np.sqrt((x * x).mean())) - np.exp(np.cos(2 * np.pi * x).mean()),
    ),
}


def best_value(name: str, objective: Callable, trials: int, swarm_size: int, seed: int) -> float:
    study = optuna.create_study(sampler=make_sampler(name, swarm_size, trials, seed))
    study.optimize(objective, trials)
    return study.best_value


def shifted(function: str, dimensions: int, seed: int) -> Callable:
    """Whales and deer hunters drift to the centre of the range, so each seed puts the optimum somewhere else."""
    radius, formula = FUNCTIONS[function]
    optimum = np.random.default_rng([seed, 1]).uniform(-0.7, 0.7, dimensions) * radius
    return lambda trial: formula([trial.suggest_float(f"x{i}", -radius, radius) for i in range(dimensions)] - optimum)


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    for row in (headings, ["---"] * len(headings), *rows):
        print(f"| {' | '.join(row)} |", flush=True)


def compare_on_functions(dimensions: int, trials: int, swarm_size: int, seeds: int) -> None:
    search = partial(best_value, trials=trials, swarm_size=swarm_size)
    values = np.array(
        [
            [
                [search(name, shifted(function, dimensions, seed), seed=seed) for seed in range(seeds)]
                for function in FUNCTIONS
            ]
            for name in NAMES
        ]
    )
    ranks = values.argsort(axis=0).argsort(axis=0).mean(axis=(1, 2)) + 1
    print(f"\n{dimensions} dimensions, {trials} evaluations, swarms of {swarm_size}: the median of {seeds} seeds\n")
    print_table(
        ["Optimiser", *FUNCTIONS, "Mean rank"],
        [[NAMES[i], *(f"{v:.3g}" for v in np.median(values[i], axis=1)), f"{ranks[i]:.1f}"] for i in ranks.argsort()],
    )


def compare_on_training(folder: str, trials: int, swarm_size: int, seeds: int) -> None:
    """The atrous network with its printed SGD recipe, on 24 pairs reduced to 64 pixels, so a trial takes a second."""
    with TemporaryDirectory() as small:
        for side in ("input", "target"):
            Path(small, side).mkdir()
        for index, pair in enumerate(sample_of(find_data([folder]), 24).pair_sets[0]):
            for side, pixels in zip(("input", "target"), read_pair(pair), strict=True):
                Image.fromarray(pixels).resize((64, 64)).save(Path(small, side, f"{index}.png"))
        recipe = choose_recipe(recipe="atrous-paper").changed(crop=(32, 32), validation_share=0.25)
        objective = TrialObjective(
            recipe, find_data([small]), Bounds(batch=(4, 48), epochs=(1, 10), learning_rate=(1e-5, 1))
        )
        psnr = {
            name: [1 / best_value(name, objective, trials, swarm_size, seed) for seed in range(seeds)] for name in NAMES
        }
    print(f"\n{trials} trials, swarms of {swarm_size}: the best validation PSNR over {seeds} seeds\n")
    print_table(
        ["Optimiser", "Mean", "Worst", "Best"],
        [
            [name, *(f"{summary(psnr[name]):.2f}" for summary in (np.mean, min, max))]
            for name in sorted(psnr, key=lambda name: -np.mean(psnr[name]))
        ],
    )


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if sys.argv[1] == "functions":
        compare_on_functions(dimensions=3, trials=24, swarm_size=6, seeds=40)
        compare_on_functions(dimensions=10, trials=300, swarm_size=12, seeds=20)
    else:
        compare_on_training(sys.argv[2], trials=16, swarm_size=4, seeds=8)
