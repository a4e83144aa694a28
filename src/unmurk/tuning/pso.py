"""Particle swarm optimisation (PSO), and its hybrid with spider monkeys (SMPSO). Equations are the paper's."""

import math
from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from unmurk.tuning.smo import Troop
from unmurk.tuning.swarm import Point, Search, Swarm, better

_FIRST_INERTIA, _LAST_INERTIA = 0.9, 0.4


class Constants(NamedTuple):
    """What the paper leaves open: c1 and c2 of Eq. 8a, and the longest step along an axis that runs from -1 to 1."""

    own_pull: float
    swarm_pull: float
    top_speed: float


USUAL = Constants(1.5, 1.5, 0.5)
TUNED = Constants(2.25, 2.5, 1)  # by `benchmarks/smpso_constants.py`


class Particle:
    def __init__(self, swarm: Swarm, start: Point, constants: Constants) -> None:
        self.swarm, self.point, self.best, self._constants = swarm, start, start, constants
        self.velocity = swarm.uniform(-constants.top_speed, constants.top_speed)
        self.improved = False

    def swarm_velocity(self, inertia: float) -> np.ndarray:
        """Eq. 8a."""
        goals = (self._constants.own_pull, self.best), (self._constants.swarm_pull, self.swarm.best)
        pulls = (pull * self.swarm.uniform() * (goal.position - self.point.position) for pull, goal in goals)
        return inertia * self.velocity + sum(pulls)

    def move(self, velocity: np.ndarray) -> Generator[np.ndarray, Point]:
        """Eq. 8b, 9, 16 and 19, all read as minimising."""
        before, top_speed = self.point, self._constants.top_speed
        self.point = yield from self.swarm.visit(before.position + velocity.clip(-top_speed, top_speed))
        self.velocity = self.point.position - before.position
        self.improved = self.point.cost < before.cost
        self.best = better(self.best, self.point)


def pso(swarm: Swarm, constants: Constants) -> Search:
    particles = [Particle(swarm, start, constants) for start in (yield from swarm.scatter())]
    while True:
        for particle in particles:
            inertia = _FIRST_INERTIA + (_LAST_INERTIA - _FIRST_INERTIA) * swarm.progress
            yield from particle.move(particle.swarm_velocity(inertia))


def smpso(swarm: Swarm, constants: Constants, leader_sign: int = 1) -> Search:
    """A particle that has just improved moves as a monkey; any other flies as in PSO.

    A `leader_sign` of -1 gives Eq. 18 as printed, which steps away from the global leader.
    """
    particles = [Particle(swarm, start, constants) for start in (yield from swarm.scatter())]
    troop = Troop(swarm, [particle.point for particle in particles])
    while True:
        for group in troop.groups:
            for index in group.members:
                particle = particles[index]
                if particle.improved:
                    peer = particles[group.peer_of(index, swarm.rng)]
                    to_leader = leader_sign * (swarm.best.position - particle.point.position)
                    spread = peer.point.position - group.leader.position
                    yield from particle.move(swarm.uniform() * to_leader + swarm.uniform() * spread)
                else:
                    yield from particle.move(particle.swarm_velocity(adaptive_inertia(swarm.best, particle.best)))
        points = [particle.point for particle in particles]
        troop.learn(points)
        troop.regroup_if_stuck(points)


def adaptive_inertia(swarm_best: Point, own_best: Point) -> float:
    """Eq. 17. The smaller magnitude goes on top, which keeps the ratio within 0 to 1 for costs of any sign."""
    smaller, larger = sorted((abs(swarm_best.cost), abs(own_best.cost)))
    return 1.1 - (1 if larger == 0 else 0 if math.isinf(larger) else smaller / larger)
