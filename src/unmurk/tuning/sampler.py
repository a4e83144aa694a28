"""The swarm optimisers as one Optuna sampler."""

import math
import secrets
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, RandomSampler
from optuna.search_space import IntersectionSearchSpace
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from unmurk.errors import UsageError
from unmurk.tuning.axes import Axis
from unmurk.tuning.dho import dho
from unmurk.tuning.pso import TUNED, USUAL, Constants, pso, smpso
from unmurk.tuning.smo import smo
from unmurk.tuning.swarm import Point, Search, Swarm
from unmurk.tuning.woa import woa

CONSTANTS = {"smpso": TUNED, "smpso-untuned": USUAL, "smpso-printed": USUAL, "pso": USUAL}
OPTIMISERS: dict[str, Callable[..., Search]] = {
    "smpso": partial(smpso, constants=CONSTANTS["smpso"]),
    "smpso-untuned": partial(smpso, constants=CONSTANTS["smpso-untuned"]),
    "smpso-printed": partial(smpso, constants=CONSTANTS["smpso-printed"], leader_sign=-1),
    "pso": partial(pso, constants=CONSTANTS["pso"]),
    "smo": smo,
    "woa": woa,
    "dho": dho,
}
SMALLEST_SWARM = 4  # Two groups of two.


class SwarmSampler(BaseSampler):
    """SMPSO, PSO, spider monkey, whale or deer hunting optimisation, for studies with one objective.

    Trial n is the optimiser's n-th evaluation, and the swarm is rebuilt by replaying the study's trials. So it needs
    no state of its own: a study resumes, and workers share it, through any Optuna storage. A trial that failed, was
    pruned or still runs counts as worst. `budget` is the planned number of trials, which sets the pace of the
    schedules. Parameters that only some trials have are sampled at random. `constants` stand in for those
    of SMPSO or PSO: the pull of a particle's own best point, that of the swarm's, and the longest step.
    """

    def __init__(
        self,
        optimiser: str = "smpso",
        swarm_size: int = 8,
        budget: int = 100,
        seed: int | None = None,
        constants: Sequence[float] | None = None,
    ) -> None:
        if optimiser not in OPTIMISERS:
            raise UsageError(f"there is no optimiser named {optimiser}", f"choose from {', '.join(OPTIMISERS)}")
        if swarm_size < SMALLEST_SWARM or budget < 1:
            raise UsageError(f"a swarm needs at least {SMALLEST_SWARM} members, and a budget of at least one trial")
        if constants is not None and (optimiser not in CONSTANTS or len(constants) != len(Constants._fields)):
            raise UsageError(f"constants are ({', '.join(Constants._fields)}), for {', '.join(CONSTANTS)}")
        self._optimiser, self._swarm_size, self._budget, self._constants = optimiser, swarm_size, budget, constants
        self._seed = secrets.randbits(32) if seed is None else seed
        self._cache = _Cache()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._optimiser, self._swarm_size, self._budget, self._seed, self._constants)

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        if len(study.directions) > 1:
            raise UsageError("SwarmSampler takes one objective")
        if self._cache.study is not study:
            self._cache.start(study)
        space = self._cache.shared_space.calculate(study)
        return {name: distribution for name, distribution in space.items() if not distribution.single()}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        earlier = study.get_trials(deepcopy=False)[: trial.number]
        replay = self._cache.replay
        if replay is None or not replay.leads_to(search_space, earlier):
            swarm = Swarm(len(search_space), self._swarm_size, self._budget, np.random.default_rng(self._seed))
            given = {"constants": Constants(*self._constants)} if self._constants else {}
            replay = self._cache.replay = _Replay(
                OPTIMISERS[self._optimiser](swarm, **given), study.direction, search_space
            )
        return replay.next_after(earlier)

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        # Seeded by the trial, so that workers with one seed do not repeat each other.
        seed = np.random.SeedSequence([self._seed, trial.number, *param_name.encode()]).generate_state(1)[0]
        return RandomSampler(int(seed)).sample_independent(study, trial, param_name, param_distribution)


class _Cache(threading.local):
    """What one thread has worked out from a study's trials so far."""

    study: Study | None = None

    def start(self, study: Study) -> None:
        self.study, self.shared_space = study, IntersectionSearchSpace()
        self.replay: _Replay | None = None


class _Replay:
    """An optimiser that has been told a study's first trials."""

    def __init__(self, search: Search, direction: StudyDirection, space: dict[str, BaseDistribution]) -> None:
        self._search, self._space = search, space
        self._axes = {name: Axis(distribution) for name, distribution in space.items()}
        self._sign = -1 if direction == StudyDirection.MAXIMIZE else 1
        self._proposal = next(search)
        self._told = 0
        self._told_unfinished: list[int] = []

    def leads_to(self, space: dict[str, BaseDistribution], trials: list[FrozenTrial]) -> bool:
        """Whether all that it was told still holds."""
        if space != self._space or self._told > len(trials):
            return False
        return not any(trials[number].state.is_finished() for number in self._told_unfinished)

    def next_after(self, trials: list[FrozenTrial]) -> dict[str, Any]:
        for trial in trials[self._told :]:
            self._proposal = self._search.send(self._point(trial))
            if not trial.state.is_finished():
                self._told_unfinished.append(trial.number)
        self._told = len(trials)
        return {name: axis.value(at) for (name, axis), at in zip(self._axes.items(), self._proposal, strict=True)}

    def _point(self, trial: FrozenTrial) -> Point:
        """Where the trial really was. Where that is the proposal rounded, the swarm keeps the fraction."""
        position = self._proposal.copy()
        for index, (name, axis) in enumerate(self._axes.items()):
            if trial.distributions.get(name) == self._space[name] and trial.params[name] != axis.value(position[index]):
                position[index] = axis.coordinate(trial.params[name])
        return Point(position, self._sign * trial.values[0] if trial.state == TrialState.COMPLETE else math.inf)
