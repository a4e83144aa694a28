"""Choose SMPSO's free constants, on functions that `optimisers.py` does not report."""

import argparse
from functools import partial
from itertools import product

import numpy as np
from optimisers import SIZES, least_found, print_table

from unmurk.tuning.pso import USUAL, Constants, smpso

GRID = [Constants(*values) for values in product((0, 0.75, 1.5, 2.25), (1, 1.5, 2, 2.5, 3, 4), (0.25, 0.5, 1, 2))]


def _zakharov(x):
    tilt = x @ np.arange(1, len(x) + 1) / 2
    return x @ x + tilt**2 + tilt**4


# Each is least, at 0, where x is 0. They take x in about [-2, 2].
FUNCTIONS = {
    "Ellipsoid": lambda x: (x * x) @ 100 ** (np.arange(len(x)) / len(x)),
    "Schwefel 1.2": lambda x: (x.cumsum() ** 2).sum(),
    "Zakharov": _zakharov,
    "Alpine": lambda x: abs(10 * x * np.sin(10 * x) + x).sum(),
    "Salomon": lambda x: 1 - np.cos(20 * np.pi * np.sqrt(x @ x)) + np.sqrt(x @ x),
    # One setting matters most, and far from its best value nothing does.
    "Well": lambda x: 1 - np.exp(-8 * x[0] ** 2 - x[1:] @ x[1:] / len(x)),
}


def score(constants: Constants, seeds: range) -> float:
    """The geometric mean of the error that a search leaves, over all functions and sizes."""
    logs = []
    for (dimensions, trials, swarm_size), formula, seed in product(SIZES, FUNCTIONS.values(), seeds):
        rng = np.random.default_rng([seed, 2])
        optimum = rng.uniform(-0.9, 0.9, dimensions)
        # Eq. 17 divides two costs, so it matters whether the best is near 0. That of 1/PSNR is not.
        floor = formula(np.full(dimensions, 0.5)) * (seed % 2)
        cost = lambda position: floor + formula(position - optimum)  # noqa: B023, E731
        found = least_found(partial(smpso, constants=constants), cost, dimensions, trials, swarm_size, seed)
        logs.append(np.log(found - floor + 1e-9))
    return float(np.exp(np.mean(logs)))


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    finalists = sorted(GRID, key=partial(score, seeds=range(10)))[:10]
    scores = {constants: score(constants, range(10, 70)) for constants in {*finalists, USUAL}}
    print_table(
        [*Constants._fields, "Error, as a share of the untuned"],
        [[*map(str, best), f"{scores[best] / scores[USUAL]:.2f}"] for best in sorted(scores, key=scores.get)],
    )
