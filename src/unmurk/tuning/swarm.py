"""What the optimisers share. Each is a generator: it yields a position in [-1, 1]^D and is sent what was found."""

import math
from collections.abc import Generator
from typing import NamedTuple

import numpy as np


class Point(NamedTuple):
    """An evaluated position. A lower cost is better; that of a failed or unfinished evaluation is infinite."""

    position: np.ndarray
    cost: float


Search = Generator[np.ndarray, Point]


def better(held: Point, other: Point) -> Point:
    return other if other.cost < held.cost else held


class Swarm:
    """The record of one search: its best two points, and how much of its budget of evaluations is spent."""

    def __init__(self, dimensions: int, size: int, budget: int, rng: np.random.Generator) -> None:
        self.dimensions, self.size, self.budget, self.rng = dimensions, size, budget, rng
        self.best = self.runner_up = Point(self.uniform(-1, 1), math.inf)
        self._evaluations = 0

    @property
    def progress(self) -> float:
        return min(self._evaluations / self.budget, 1)

    def uniform(self, low: float = 0, high: float = 1) -> np.ndarray:
        """One random number for each dimension."""
        return self.rng.uniform(low, high, self.dimensions)

    def visit(self, position: np.ndarray) -> Generator[np.ndarray, Point, Point]:
        point = yield position.clip(-1, 1)
        self._evaluations += 1
        self.best, self.runner_up, _ = sorted([self.best, self.runner_up, point], key=lambda found: found.cost)
        return point

    def scatter(self) -> Generator[np.ndarray, Point, list[Point]]:
        """Place every member at random."""
        members = []
        for _ in range(self.size):
            members.append((yield from self.visit(self.uniform(-1, 1))))
        return members
