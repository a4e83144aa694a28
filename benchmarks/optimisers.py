"""Compare the swarms with random search and TPE at equal evaluations, and print Markdown tables."""

import argparse
import json
import math
from collections.abc import Callable
from contextlib import suppress
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import optuna
from PIL import Image

from unmurk.tuning.sampler import OPTIMISERS
from unmurk.tuning.studies import make_sampler
from unmurk.tuning.swarm import Point, Swarm

NAMES = [*OPTIMISERS, "tpe", "random"]
# Dimensions, evaluations and members: the defaults of `unmurk tune`, and those of `SwarmSampler`.
SIZES = (3, 24, 6), (6, 100, 8)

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
# The settings at which the real job is trained. A search gets the score of the nearest.
BATCHES, EPOCHS, RATES = np.array([4, 7, 13, 25, 48]), np.arange(1, 11), np.logspace(-5, 0, 21)

Cost = Callable[[np.ndarray], float]  # of a position in [-1, 1] along each axis


def least_found(optimiser: Callable, cost: Cost, dimensions: int, trials: int, swarm_size: int, seed: int) -> float:
    """A swarm without Optuna, whose bookkeeping would take ten times as long as the search."""
    swarm = Swarm(dimensions, swarm_size, trials, np.random.default_rng(seed))
    position = next(search := optimiser(swarm))
    for _ in range(trials):
        position = search.send(Point(position, cost(position)))
    return swarm.best.cost


def best_value(name: str, cost: Cost, dimensions: int, trials: int, swarm_size: int, seed: int) -> float:
    if name in OPTIMISERS:
        return least_found(OPTIMISERS[name], cost, dimensions, trials, swarm_size, seed)
    if name == "random":
        return min(map(cost, np.random.default_rng(seed).uniform(-1, 1, (trials, dimensions))))
    study = optuna.create_study(sampler=make_sampler(name, swarm_size, trials, seed))
    study.optimize(_objective(cost, dimensions), trials)
    return study.best_value


def _objective(cost: Cost, dimensions: int) -> Callable:
    return lambda trial: cost(np.array([trial.suggest_float(f"x{i}", -1, 1) for i in range(dimensions)]))


def shifted_cost(function: str, dimensions: int, seed: int) -> Cost:
    """Whales and deer hunters drift to the centre of the range, so each seed puts the optimum somewhere else."""
    radius, formula = FUNCTIONS[function]
    optimum = np.random.default_rng([seed, 1]).uniform(-0.7, 0.7, dimensions)
    return lambda position: formula(radius * (position - optimum))


def shifted(function: str, dimensions: int, seed: int) -> Callable:
    """The same, as an Optuna objective."""
    return _objective(shifted_cost(function, dimensions, seed), dimensions)


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    for row in (headings, ["---"] * len(headings), *rows):
        print(f"| {' | '.join(row)} |", flush=True)


def _mean(values: np.ndarray) -> str:
    """With the half-width of its 95% interval."""
    return f"{values.mean():.2f} ± {1.96 * values.std(ddof=1) / len(values) ** 0.5:.2f}"


def compare_on_functions(size: tuple[int, int, int], seeds: int) -> None:
    runs = product(NAMES, FUNCTIONS, range(seeds))
    values = [best_value(name, shifted_cost(function, size[0], seed), *size, seed) for name, function, seed in runs]
    values = np.reshape(values, (len(NAMES), len(FUNCTIONS), seeds))
    # Swarms of one seed start from the same points, so ties are common. They share their ranks.
    ranks = (0.5 + (values[:, None] > values).sum(1) + (values[:, None] == values).sum(1) / 2).mean(1)
    print("\n{} dimensions, {} evaluations, swarms of {}, {} seeds:\n".format(*size, seeds))
    print_table(
        ["Optimiser", *FUNCTIONS, "Mean rank"],
        [
            [NAMES[i], *(f"{value:.3g}" for value in np.median(values[i], axis=1)), _mean(ranks[i])]
            for i in ranks.mean(1).argsort()
        ],
    )


def train_grid(folder: Path) -> np.ndarray:
    """PSNR by batch, epochs and rate, of the atrous network with its printed recipe on 24 pairs of 64x64 pixels."""
    from unmurk.evaluation.pairs import read_pair
    from unmurk.training.recipe_files import choose_recipe
    from unmurk.training.sources import find_data
    from unmurk.tuning.objective import sample_of

    with TemporaryDirectory() as small:
        for side in ("input", "target"):
            Path(small, side).mkdir()
        for index, pair in enumerate(sample_of(find_data([folder]), 24).pair_sets[0]):
            for side, pixels in zip(("input", "target"), read_pair(pair), strict=True):
                Image.fromarray(pixels).resize((64, 64)).save(Path(small, side, f"{index}.png"))
        recipe, data = choose_recipe(recipe="atrous-paper"), find_data([small])
        recipe = recipe.changed(crop=(32, 32), validation_share=0.25, epochs=len(EPOCHS))
        scores = [
            [_psnr_by_epoch(recipe.changed(batch=batch, learning_rate=rate), data) for rate in RATES.tolist()]
            for batch in BATCHES.tolist()
        ]
    return np.swapaxes(scores, 1, 2)


def _psnr_by_epoch(recipe, data) -> np.ndarray:
    """The printed rate is constant, so one run passes through the end of every shorter one. A diverged one has 0."""
    from unmurk.training.loop import Diverged, Run

    run, scores = Run(recipe, data, None, "cpu", overwrite=False), np.zeros(len(EPOCHS))
    last_steps = np.ceil(EPOCHS * run.batches.epoch_size / recipe.batch)

    def watch(progress, _) -> None:
        if progress.step in last_steps:
            scores[last_steps == progress.step] = run.validation.score(run.learner.average()).psnr

    with suppress(Diverged):
        run.finish(watch)
    return np.nan_to_num(scores)


def compare_on_training(grid: np.ndarray, seeds: int) -> None:
    axes = [np.interp(np.log(axis), np.log(axis[[0, -1]]), (-1, 1)) for axis in (BATCHES, EPOCHS, RATES)]

    def cost(position: np.ndarray) -> float:
        psnr = grid[tuple(abs(axis - at).argmin() for axis, at in zip(axes, position, strict=True))]
        return 1 / psnr if psnr > 0 else math.inf

    psnr = {name: 1 / np.array([best_value(name, cost, *SIZES[0], seed) for seed in range(seeds)]) for name in NAMES}
    print(f"\nThe best validation PSNR over {seeds} seeds; the best of the grid is {grid.max():.2f} dB:\n")
    print_table(
        ["Optimiser", "Mean", "Median", "Worst tenth"],
        [
            [name, _mean(psnr[name]), *(f"{value:.2f}" for value in np.quantile(psnr[name], (0.5, 0.1)))]
            for name in sorted(psnr, key=lambda name: -psnr[name].mean())
        ],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = parser.add_subparsers(dest="job", required=True)
    jobs.add_parser("functions")
    training = jobs.add_parser("training")
    training.add_argument("pairs", type=Path)
    training.add_argument("--grid", type=Path, help="a JSON file that keeps the trained scores for the next time")
    arguments = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if arguments.job == "functions":
        compare_on_functions(SIZES[0], seeds=120)
        compare_on_functions(SIZES[1], seeds=30)
    elif arguments.grid and arguments.grid.exists():
        compare_on_training(np.array(json.loads(arguments.grid.read_text())), seeds=300)
    else:
        scores = train_grid(arguments.pairs)
        if arguments.grid:
            arguments.grid.write_text(json.dumps(scores.tolist()))
        compare_on_training(scores, seeds=300)
