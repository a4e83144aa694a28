"""The whale optimisation algorithm (WOA), whose members circle or spiral toward the best point so far."""

import math

import numpy as np

from unmurk.tuning.swarm import Point, Search, Swarm


def encircle(prey: np.ndarray, hunter: Point, stride: float | np.ndarray, emphasis: float | np.ndarray) -> np.ndarray:
    return prey - stride * abs(emphasis * prey - hunter.position)


def woa(swarm: Swarm) -> Search:
    whales = yield from swarm.scatter()
    while True:
        for index, whale in enumerate(whales):
            if swarm.rng.random() < 0.5:
                stride = 2 * (1 - swarm.progress) * swarm.uniform(-1, 1)
                prey = np.where(abs(stride) < 1, swarm.best.position, whales[swarm.rng.integers(swarm.size)].position)
                position = encircle(prey, whale, stride, swarm.uniform(0, 2))
            else:
                turn = swarm.rng.uniform(-1, 1)
                spiral = math.exp(turn) * math.cos(2 * math.pi * turn)
                position = swarm.best.position + spiral * abs(swarm.best.position - whale.position)
            whales[index] = yield from swarm.visit(position)
