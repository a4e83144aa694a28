"""Spider monkey optimisation (SMO), with its six phases."""

from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from unmurk.tuning.swarm import Point, Search, Swarm, better

_FIRST_PERTURBATION, _LAST_PERTURBATION = 0.1, 0.4


@dataclass
class Group:
    """`stalled` counts the rounds since its leader last improved."""

    members: list[int]
    leader: Point
    stalled: int = 0

    def peer_of(self, member: int, rng: np.random.Generator) -> int:
        others = [other for other in self.members if other != member]
        return others[rng.integers(len(others))]


class Troop:
    """The groups and their leaders: fission while the global leader stalls, then fusion."""

    def __init__(self, swarm: Swarm, points: list[Point]) -> None:
        self._swarm, self._leader, self._stalled = swarm, swarm.best, 0
        self._most_groups = max(2, swarm.size // 10)
        self._form_groups(1, points)

    def learn(self, points: list[Point]) -> None:
        """The global and the local leader learning phases."""
        self._stalled = 0 if self._swarm.best.cost < self._leader.cost else self._stalled + 1
        self._leader = self._swarm.best
        for group in self.groups:
            leader = better(group.leader, _fittest(group.members, points))
            group.leader, group.stalled = leader, group.stalled + 1 if leader is group.leader else 0

    def regroup_if_stuck(self, points: list[Point]) -> None:
        """The global leader decision phase."""
        if self._stalled > self._swarm.size // 2:
            self._stalled = 0
            self._form_groups(len(self.groups) % self._most_groups + 1, points)

    def _form_groups(self, count: int, points: list[Point]) -> None:
        parts = [part.tolist() for part in np.array_split(range(len(points)), count)]
        self.groups = [Group(members, _fittest(members, points)) for members in parts]


def _fittest(members: list[int], points: list[Point]) -> Point:
    return min((points[member] for member in members), key=lambda point: point.cost)


def smo(swarm: Swarm) -> Search:
    monkeys = yield from swarm.scatter()
    troop = Troop(swarm, monkeys)
    while True:
        for group in troop.groups:
            yield from _follow_local_leader(swarm, group, monkeys)
        for group in troop.groups:
            yield from _follow_global_leader(swarm, group, monkeys)
        troop.learn(monkeys)
        for group in troop.groups:
            # Regrouping starts this count again, so a limit above the troop's own would never be reached.
            if group.stalled >= swarm.size // 2:
                yield from _redirect(swarm, group, monkeys)
        troop.regroup_if_stuck(monkeys)


def _perturbed_dimensions(swarm: Swarm) -> np.ndarray:
    return swarm.uniform() >= _FIRST_PERTURBATION + (_LAST_PERTURBATION - _FIRST_PERTURBATION) * swarm.progress


def _try_step(
    swarm: Swarm, group: Group, monkeys: list[Point], member: int, leader: Point, dimensions: np.ndarray
) -> Search:
    """Eq. 13 and 14 in the chosen dimensions; the monkey moves only if that is better."""
    own, peer = monkeys[member].position, monkeys[group.peer_of(member, swarm.rng)].position
    step = swarm.uniform() * (leader.position - own) + swarm.uniform(-1, 1) * (peer - own)
    monkeys[member] = better(monkeys[member], (yield from swarm.visit(own + step * dimensions)))


def _one_dimension(swarm: Swarm) -> np.ndarray:
    return np.arange(swarm.dimensions) == swarm.rng.integers(swarm.dimensions)


def _follow_local_leader(swarm: Swarm, group: Group, monkeys: list[Point]) -> Search:
    for member in group.members:
        dimensions = _perturbed_dimensions(swarm)
        dimensions = dimensions if dimensions.any() else _one_dimension(swarm)
        yield from _try_step(swarm, group, monkeys, member, group.leader, dimensions)


def _follow_global_leader(swarm: Swarm, group: Group, monkeys: list[Point]) -> Search:
    """As many one-dimensional steps as the group has members; fitter monkeys get more of them."""
    fitness = np.array([1 / (1 + cost) if cost >= 0 else 1 - cost for _, cost in monkeys])
    top = fitness.max()
    chances = 0.9 * np.divide(fitness, top, out=np.ones(swarm.size), where=fitness < top) + 0.1
    chosen = (member for member in cycle(group.members) if swarm.rng.random() < chances[member])
    for member in islice(chosen, len(group.members)):
        yield from _try_step(swarm, group, monkeys, member, swarm.best, _one_dimension(swarm))


def _redirect(swarm: Swarm, group: Group, monkeys: list[Point]) -> Search:
    """The local leader decision phase: start afresh, or head for the global leader and away from the local one."""
    group.stalled = 0
    for member in group.members:
        own = monkeys[member].position
        led = own + swarm.uniform() * (swarm.best.position - own) + swarm.uniform() * (own - group.leader.position)
        monkeys[member] = yield from swarm.visit(np.where(_perturbed_dimensions(swarm), swarm.uniform(-1, 1), led))
