"""Deer hunting optimisation (DHO), whose members close in on the two best points so far."""

import math

from unmurk.tuning.swarm import Search, Swarm
from unmurk.tuning.woa import encircle


def dho(swarm: Swarm) -> Search:
    hunters = yield from swarm.scatter()
    angles = swarm.rng.uniform(0, 2 * math.pi, swarm.size)
    rounds, round_number = swarm.budget / swarm.size, 0
    while True:
        round_number += 1
        for index, hunter in enumerate(hunters):
            wind_speed, wind_angle = swarm.rng.uniform(0, 2), swarm.rng.uniform(0, 2 * math.pi)
            angles[index] += wind_angle - swarm.rng.uniform(0, math.pi / 8)  # Less the deer's angle of view.
            if wind_speed < 1:
                stride = wind_speed * math.log(round_number + 1 / rounds) / 4 * swarm.uniform(-1, 1)
                emphasis = swarm.uniform(0, 2)
                guide = swarm.best if emphasis.mean() >= 1 else swarm.runner_up
                position = encircle(guide.position, hunter, stride, emphasis)
            else:
                position = encircle(swarm.best.position, hunter, wind_speed, math.cos(angles[index]))
            hunters[index] = yield from swarm.visit(position)
