import math
import pickle

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from unmurk.errors import UsageError
from unmurk.tuning.axes import Axis
from unmurk.tuning.pso import adaptive_inertia
from unmurk.tuning.sampler import OPTIMISERS, SwarmSampler
from unmurk.tuning.smo import Troop, smo
from unmurk.tuning.swarm import Point, Swarm

optuna.logging.set_verbosity(optuna.logging.ERROR)
every_optimiser = pytest.mark.parametrize("name", OPTIMISERS)
SPACE = {name: FloatDistribution(-5, 5) for name in "xyz"}


def bowl(trial):
    return 1 + sum((trial.suggest_float(name, -5, 5) - at) ** 2 for name, at in zip("xyz", (1, -2, 3), strict=True))


def study_of(name, objective, trials, seed=0, **options):
    study = optuna.create_study(sampler=SwarmSampler(name, budget=trials, seed=seed), **options)
    study.optimize(objective, trials)
    return study


def least_cost(name, seed, evaluations=400):
    swarm = Swarm(3, 8, evaluations, np.random.default_rng(seed))
    search = OPTIMISERS[name](swarm)
    position = next(search)
    for _ in range(evaluations):
        position = search.send(Point(position, float(((position - (0.2, -0.4, 0.6)) ** 2).sum())))
    return swarm.best.cost


@pytest.mark.parametrize("name", ["smpso", "pso", "smo", "woa", "dho"])
def test_each_optimiser_beats_random_search(name):
    guesses = np.random.default_rng(0).uniform(-1, 1, (9, 400, 3))
    random = np.median(((guesses - (0.2, -0.4, 0.6)) ** 2).sum(axis=2).min(axis=1))
    assert np.median([least_cost(name, seed) for seed in range(9)]) < random / 2


@every_optimiser
def test_a_resumed_study_goes_on_as_if_never_stopped(name, tmp_path):
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(tmp_path / "study")))
    for trials in (5, 14, 21):
        sampler = SwarmSampler(name, budget=40, seed=0)
        study = optuna.create_study(storage=storage, study_name="s", sampler=sampler, load_if_exists=True)
        study.optimize(bowl, trials)
    assert [trial.params for trial in study.trials] == [trial.params for trial in study_of(name, bowl, 40).trials]


@every_optimiser
def test_maximising_mirrors_minimising(name):
    upward = study_of(name, lambda trial: -bowl(trial), 30, direction="maximize")
    assert upward.best_params == study_of(name, bowl, 30).best_params


@every_optimiser
@pytest.mark.parametrize("outcome", [math.inf, math.nan, None])
def test_the_search_outlasts_diverged_failed_and_pruned_trials(name, outcome):
    def fragile(trial):
        cost = bowl(trial)
        if trial.number > 9 and trial.params["x"] > -1:
            return cost
        if outcome is None:
            raise optuna.TrialPruned
        return outcome

    assert study_of(name, fragile, 60).best_params["x"] > -1


def test_workers_with_one_seed_share_a_swarm_without_repeats():
    storage = optuna.storages.InMemoryStorage()
    optuna.create_study(storage=storage, study_name="s")
    workers = [optuna.load_study(study_name="s", storage=storage, sampler=SwarmSampler(seed=0)) for _ in range(3)]
    workers[0].ask(SPACE)  # Its worker was killed.
    for _ in range(40):
        for worker, trial in [(worker, worker.ask(SPACE)) for worker in workers][::-1]:
            worker.tell(trial, bowl(trial))
    assert len({tuple(trial.params.values()) for trial in workers[0].trials}) > 110
    assert workers[0].best_value < 1.3


def test_an_enqueued_trial_leads_the_swarm():
    study = optuna.create_study(sampler=SwarmSampler("woa", budget=40, seed=0))
    study.enqueue_trial({"x": 1, "y": -2, "z": 3})
    study.optimize(lambda trial: -100 if bowl(trial) == 1 else 0, 40)
    assert np.median([bowl(trial) for trial in study.trials[-8:]]) < 3


def test_mixed_and_conditional_parameters_under_threads():
    def objective(trial):
        cost = abs(math.log10(trial.suggest_float("rate", 1e-6, 1, log=True)) + 3) + trial.suggest_int("fixed", 0, 0)
        if trial.suggest_categorical("kind", ["a", None, 3]) == "a":
            cost += 1 + trial.suggest_int("extra", 0, 10, step=5)
        return cost

    study = optuna.create_study(sampler=pickle.loads(pickle.dumps(SwarmSampler(seed=1))))
    study.optimize(objective, 100, n_jobs=2)
    assert study.best_value < 0.3


@given(
    st.floats(-1, 1),
    st.sampled_from(
        [
            FloatDistribution(1e-5, 1, log=True),
            FloatDistribution(-1, 0.9, step=0.1),
            IntDistribution(1, 64, log=True),
            IntDistribution(-4, 8, step=3),
            CategoricalDistribution(["a", None, 2]),
        ]
    ),
)
def test_a_coordinate_names_a_valid_value_that_maps_back(coordinate, distribution):
    axis = Axis(distribution)
    value = axis.value(coordinate)
    optuna.trial.create_trial(params={"p": value}, distributions={"p": distribution}, value=0)
    assert axis.value(axis.coordinate(value)) == pytest.approx(value)


def test_a_stalled_troop_splits_and_then_fuses():
    swarm = Swarm(2, 30, 100, np.random.default_rng(0))
    points = [Point(swarm.uniform(), 1.0)] * 30
    troop, counts = Troop(swarm, points), []
    for _ in range(3 * 16):
        troop.learn(points)
        troop.regroup_if_stuck(points)
        counts.append(len(troop.groups))
    assert counts[14::16] + counts[-1:] == [1, 2, 3, 1]


def test_monkeys_leave_a_stalled_local_leader():
    search = smo(Swarm(2, 4, 100, np.random.default_rng(0)))
    next(search)
    proposals = [search.send(Point(np.zeros(2), 1.0)) for _ in range(4 + 2 * 8 + 3)]
    assert not np.any(proposals[3:-4])
    assert np.any(proposals[-4:])


@pytest.mark.parametrize(
    ("best", "own", "inertia"), [(1, 1, 0.1), (1, 4, 0.85), (-4, -1, 0.85), (0, 0, 0.1), (1, math.inf, 1.1)]
)
def test_inertia_is_least_for_the_best_particle(best, own, inertia):
    assert adaptive_inertia(Point(None, best), Point(None, own)) == pytest.approx(inertia)


def test_wrong_use_is_refused():
    with pytest.raises(UsageError, match="choose from smpso"):
        SwarmSampler("ants")
    with pytest.raises(UsageError, match="at least 4"):
        SwarmSampler(swarm_size=3)
    with pytest.raises(UsageError, match="constants are"):
        SwarmSampler("woa", constants=(1, 1, 1))
    with pytest.raises(UsageError, match="one objective"):
        study_of("pso", lambda trial: (bowl(trial), 1), 2, directions=["minimize"] * 2)
