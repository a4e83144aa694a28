"""Checkpoints, studies and recipes that release 0.1.0 wrote go on as they began."""

import csv
import json
import shutil
from pathlib import Path

import optuna
import pytest
from training.stored_cases import STORED, run, stopped_at, write_pairs

from unmurk.engine.models import find_model
from unmurk.training.recipe_files import load_recipe
from unmurk.training.stored import checkpoint_notes
from unmurk.tuning.studies import JOURNAL_NAME, STUDY_NAME, choose_method, stored_study

RECIPES = json.loads((STORED / "recipes.json").read_text())


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))
    write_pairs()


def first_keys(recipe):
    return recipe.model_dump(mode="json", exclude={"keep", "tuner"})


def last_scores(path):
    *_, row = csv.DictReader(Path(path).read_text().splitlines())
    return [float(row[key]) for key in ("step", "psnr", "ssim")]


@pytest.mark.parametrize("first_line", ["format = 1", ""])
@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_based_on_a_named_one_has_the_keys_that_it_had(name, first_line, tmp_path):
    (tmp_path / "mine.toml").write_text(f'{first_line}\nbased_on = "{name}"\nseed = 7')
    assert first_keys(load_recipe(tmp_path / "mine.toml")) == RECIPES[name] | {"seed": 7}


def test_format_2_is_based_on_todays_recipes_and_a_retired_name_still_opens(tmp_path):
    (tmp_path / "mine.toml").write_text('format = 2\nbased_on = "dark-tone"')
    assert load_recipe(tmp_path / "mine.toml") == load_recipe("dark-tone")
    assert first_keys(load_recipe("dark-tone")) != RECIPES["dark-tone"]
    assert first_keys(load_recipe("haze-base")) == RECIPES["haze-base"]


def test_a_run_ends_as_it_did_under_its_own_release_even_if_it_is_stopped_again(stored, capsys):
    with stopped_at(3):
        assert run("dark", "-o", "dark")
    assert checkpoint_notes(Path("dark"))["format"] == 2
    assert run("dark", "-o", "dark") == 0
    assert "Resuming at step 3" in capsys.readouterr().err
    assert last_scores("dark/history.csv") == pytest.approx(last_scores("dark-history.csv"), abs=1e-3)
    model = find_model(Path("dark"))
    assert (model.architecture, model.about.terms) == ("dark", "")
    assert model.about.training["recipe"]["losses"] == RECIPES["dark"]["losses"]


def test_a_run_keeps_its_recipe_and_the_terms_of_the_weights_that_it_began_with(stored):
    assert run("haze-tone", "-o", "haze-tone") == 0
    model = find_model("haze-tone")
    assert model.architecture == "haze"
    assert model.about.terms.startswith("Research only")
    assert model.about.training["recipe"]["losses"] == RECIPES["haze-tone"]["losses"]


def test_another_command_is_refused_and_with_overwrite_starts_from_todays_recipe(stored, capsys):
    assert run("dark", "-o", "dark", "--set", "seed=1")
    assert "holds a run that differs" in capsys.readouterr().err
    Path("pairs/low/0.bmp").unlink()
    Path("pairs/high/0.bmp").unlink()
    with stopped_at(1):
        run("dark", "-o", "dark", "--overwrite")
    notes = checkpoint_notes(Path("dark"))
    assert notes["run"]["mix"] == load_recipe("dark").model_dump(mode="json")["mix"]
    assert json.loads(notes["start"]["manifest"])["architecture"] == find_model("dark").architecture


def test_a_study_goes_on_from_the_weights_that_it_began_with(stored, capsys):
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(f"study/{JOURNAL_NAME}"))
    study = optuna.load_study(study_name=STUDY_NAME, storage=storage)
    study.enqueue_trial(study.trials[0].params)
    assert run("study", "--trials", 2, "-o", "study") == 0
    assert "Searching with smpso" in capsys.readouterr().err
    assert choose_method(stored_study(Path("study")), None, None, None) == ("smpso", 6, (1.5, 1.5, 0.5))
    first, again = (1 / trial.value for trial in study.trials)
    assert again == pytest.approx(first, abs=0.01)
