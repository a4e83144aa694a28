import pytest

from unmurk.engine.models import SHIPPED
from unmurk.errors import UsageError
from unmurk.training.learner import learning_rate
from unmurk.training.recipe_files import choose_recipe, load_recipe, recipe_names, with_settings

MINE = 'based_on = "rsend"\n# für Nachtaufnahmen\nepochs = 3\nlearning_rate = 1e-4\n'


@pytest.mark.parametrize("name", recipe_names())
def test_every_named_recipe_loads(name):
    assert name.startswith(load_recipe(name).model)


@pytest.mark.parametrize("model", SHIPPED)
def test_the_default_fine_tunes_and_starting_afresh_learns_faster(model):
    tuned, afresh = choose_recipe(model), choose_recipe(model, from_scratch=True)
    assert (tuned.model, tuned.from_scratch, afresh.from_scratch) == (model, False, True)
    assert afresh.learning_rate > tuned.learning_rate


def test_the_printed_rsend_schedule():
    recipe = load_recipe("rsend-paper")
    rates = [learning_rate(recipe, epoch / recipe.epochs) for epoch in (0, 37.5, 75, 300, 600, 675, 750)]
    assert rates == pytest.approx([1e-8, 1.0005e-5, 2e-5, 2e-5, 2e-5, 1.0005e-5, 1e-8], rel=1e-6)


def test_the_printed_atrous_rate_is_constant():
    assert {learning_rate(load_recipe("atrous-paper"), progress) for progress in (0, 0.5, 1, 1.01)} == {0.84}


@pytest.mark.parametrize("saved", [MINE.encode(), MINE.encode("utf-8-sig"), MINE.replace("\n", "\r\n").encode()])
def test_a_file_changes_its_base_however_it_was_saved(tmp_path, saved):
    (tmp_path / "mine.toml").write_bytes(saved)
    recipe = load_recipe(tmp_path / "mine.toml")
    assert recipe == load_recipe("rsend").changed(epochs=3, learning_rate=1e-4)
    assert recipe.minutes is None


def test_paths_in_a_file_start_from_its_folder(tmp_path):
    (tmp_path / "base.toml").write_text('based_on = "dark"\nmodel = "runs/first"\nfeatures_folder = "vgg"')
    (tmp_path / "mine.toml").write_text('based_on = "base.toml"\nbatch = 2')
    recipe = load_recipe(tmp_path / "mine.toml")
    assert (recipe.batch, recipe.model, recipe.features_folder) == (2, f"{tmp_path}/runs/first", f"{tmp_path}/vgg")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learning_rat = 0.1", "there is no key 'learning_rat'"),
        ("learning_rate = 0,1", "not valid TOML.*line 2"),
        ("learning_rate = nan", "learning_rate is nan"),
        ("batch = 0", "batch is 0"),
        ("batch = true", "batch is True"),
        ("losses = { mea = 1 }", "losses.mea is 'mea'"),
        ("losses = { mae = 0 }", "at least one loss"),
        ("[losses]\nmae = 1\nbatch = 4", "losses.batch"),
        ("warm_up = 0.6\nhold = 0.6", "more than the whole run"),
        ('network = { denoiser = "false" }', "network.denoiser"),
        ("format = 3", "recipe format 3"),
    ],
)
def test_a_fault_is_named(tmp_path, line, message):
    (tmp_path / "mine.toml").write_text(f'based_on = "dark"\n{line}')
    with pytest.raises(UsageError, match=message):
        load_recipe(tmp_path / "mine.toml")


@pytest.mark.parametrize(
    ("saved", "message"), [(b'based_on = "mine.toml"', "based on itself"), (MINE.encode("utf-16"), "save it as UTF-8")]
)
def test_an_unusable_file_is_named(tmp_path, saved, message):
    (tmp_path / "mine.toml").write_bytes(saved)
    with pytest.raises(UsageError, match=message):
        load_recipe(tmp_path / "mine.toml")


def test_settings_change_single_entries():
    settings = ["losses.mae=2", "losses.tone=0", "precision=fp32", "mirror=false", "crop=[64, 96]", "seed = 4"]
    recipe = with_settings(load_recipe("dark"), settings)
    assert recipe.losses == load_recipe("dark").losses | {"mae": 2, "tone": 0}
    assert (recipe.precision, recipe.mirror, recipe.crop, recipe.seed) == ("fp32", False, (64, 96), 4)
