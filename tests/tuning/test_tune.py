import json
import math
import shlex
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import get_args

import optuna
import pytest
from PIL import Image

from unmurk.cli.commands.tune import command as tune
from unmurk.engine.models import find_model
from unmurk.errors import UnmurkError, UsageError
from unmurk.training.recipe import Tuner
from unmurk.training.recipe_files import choose_recipe
from unmurk.training.sources import find_data
from unmurk.tuning import SwarmSampler
from unmurk.tuning.objective import Bounds, TrialObjective, sample_of
from unmurk.tuning.pso import TUNED, USUAL
from unmurk.tuning.sampler import OPTIMISERS
from unmurk.tuning.search import best_trial, search
from unmurk.tuning.studies import (
    DEFAULT_OPTIMISER,
    JOURNAL_NAME,
    STUDY_NAME,
    Method,
    choose_method,
    open_study,
    stored_study,
)

SMALL = Bounds(batch=(2, 4), epochs=(1, 2), learning_rate=(1e-5, 1e-3))


@pytest.fixture(scope="module")
def pairs(tmp_path_factory, hazy_photo, fine_photo):
    folder = tmp_path_factory.mktemp("pairs")
    for side, photo in (("hazy", hazy_photo), ("clear", fine_photo)):
        (folder / side).mkdir()
        for index in range(6):
            Image.fromarray(photo[60 * index :, 90 * index :][:48, :48]).save(folder / side / f"{index}.png")
    return folder


@pytest.fixture(scope="module")
def objective(pairs):
    recipe = choose_recipe(recipe="atrous-paper").changed(crop=(32, 32), precision="fp32", learning_rate=1e-4)
    return TrialObjective(recipe, find_data([pairs]), SMALL)


def study_for(objective, folder, optimiser="smpso"):
    return open_study(folder, objective.identity(), Method(optimiser, 4, None), 8, seed=0)


def test_two_workers_share_one_study_and_print_a_valid_command(run_unmurk, pairs, tmp_path):
    options = ["--model", "atrous", "--crop", 32, "--batch", 2, 4, "--epochs", 1, 2, "--set", "precision=fp32"]
    command = ["tune", pairs, *options, "--trials", 8, "--optimiser", "smpso", "--seed", 0, "--json", "-o", tmp_path]
    with ThreadPoolExecutor() as pool:
        workers = list(pool.map(lambda _: run_unmurk(*command), range(2)))
    assert [worker.returncode for worker in workers] == [0, 0], [worker.stderr for worker in workers]
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(tmp_path / JOURNAL_NAME)))
    trials = optuna.load_study(study_name=STUDY_NAME, storage=storage).trials
    assert len(trials) == sum(worker.stderr.count("trial ") for worker in workers) in (8, 9)
    best = max((json.loads(worker.stdout) for worker in workers), key=lambda found: found["psnr"])
    assert best["psnr"] == pytest.approx(1 / min(trial.value for trial in trials))
    assert Image.open(tmp_path / "history.png").format == "PNG"
    recipe = json.loads(run_unmurk(*shlex.split(best["command"])[1:], "--dry-run").stdout)
    assert all(recipe[key] == best[key] for key in ("batch", "steps", "learning_rate"))


@pytest.mark.parametrize("optimiser", ["smpso", "random"])
def test_a_search_starts_from_the_recipe_and_resumes_without_repeats(objective, tmp_path, optimiser):
    first = list(search(study_for(objective, tmp_path, optimiser), objective, trials=2, minutes=1))
    later = list(search(study_for(objective, tmp_path, optimiser), objective, trials=4, minutes=1))
    assert [trial.number for trial in first + later] == [0, 1, 2, 3]
    assert first[0].params["learning_rate"] == objective.recipe.learning_rate
    assert len({trial.params["learning_rate"] for trial in first + later}) == 4


def test_diverged_trials_score_worst_and_the_search_goes_on(objective, tmp_path):
    wild = TrialObjective(
        objective.recipe.changed(weight_decay=1), objective.data, Bounds((2, 2), (3, 3), (1e20, 1e30))
    )
    study = study_for(wild, tmp_path)
    assert [trial.value for trial in search(study, wild, trials=2, minutes=1)] == [math.inf] * 2
    with pytest.raises(UnmurkError, match="no trial has given a score"):
        best_trial(study)


def test_a_study_of_another_job_or_format_is_refused(objective, tmp_path):
    study = study_for(objective, tmp_path)
    with pytest.raises(UsageError, match="differs in its data"):
        study_for(TrialObjective(objective.recipe, sample_of(objective.data, 4), SMALL), tmp_path)
    with pytest.raises(UsageError, match="differs in its starting weights"):
        study_for(replace(objective, start=find_model("rsend")), tmp_path)
    study.set_user_attr("unmurk", {"format": 3})
    with pytest.raises(UnmurkError, match="has format 3"):
        study_for(objective, tmp_path)


def test_the_command_and_recipes_know_every_optimiser():
    option = next(option for option in tune.params if option.name == "optimiser")
    assert set(option.type.choices) == set(get_args(Tuner)) == {*OPTIMISERS, "tpe", "random"}
    assert DEFAULT_OPTIMISER in option.help


def test_a_new_study_takes_what_was_asked_for_then_the_recipes_then_the_default(objective):
    assert choose_method({}, None, None, choose_recipe("atrous").tuner) == (DEFAULT_OPTIMISER, 6, None)
    assert choose_method({}, None, None, objective.recipe.tuner) == ("smpso", 6, TUNED)
    assert choose_method({}, "pso", 9, objective.recipe.tuner) == ("pso", 9, USUAL)


@pytest.mark.parametrize("asked", [None, "smpso"])
def test_a_study_resumes_with_its_own_optimiser_and_constants(tmp_path, asked):
    def bowl(trial):
        return sum((trial.suggest_float(name, -5, 5) - 1) ** 2 for name in "xy")

    def unbroken(constants):
        study = optuna.create_study(sampler=SwarmSampler("smpso", 4, 20, 0, constants))
        study.optimize(bowl, 20)
        return [trial.params for trial in study.trials]

    own = Method("smpso", 4, (0.5, 1, 0.3))
    open_study(tmp_path, {}, own, 20, seed=0).optimize(bowl, 7)
    resumed = open_study(tmp_path, {}, choose_method(stored_study(tmp_path), asked, None, "woa"), 20, seed=0)
    resumed.optimize(bowl, 13)
    assert [trial.params for trial in resumed.trials] == unbroken(own.constants) != unbroken(None)
    assert choose_method(stored_study(tmp_path), "pso", None, None) == ("pso", 4, USUAL)


@pytest.mark.parametrize("rates", [(0, 1), (1, 0.1), (0.1, math.nan)])
def test_wrong_bounds_are_refused(rates):
    with pytest.raises(UsageError, match="learning_rate"):
        Bounds((1, 2), (1, 2), rates)
