import csv
import json
import shutil
from copy import deepcopy

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from unmurk import Enhancer
from unmurk.errors import UnmurkError, UsageError
from unmurk.evaluation.metrics import psnr
from unmurk.networks.folder import load_network
from unmurk.training.display import train_with_display
from unmurk.training.loop import Diverged, Run, train
from unmurk.training.sources import find_data
from unmurk.training.stored import CHECKPOINT, checkpoint_notes
from unmurk.training.validation import Validation


@pytest.fixture(scope="module")
def pairs(pairs_folder):
    return find_data([pairs_folder])


@pytest.fixture(scope="module")
def finished(tmp_path_factory, pairs, tiny):
    folder, recipe = tmp_path_factory.mktemp("model"), tiny("rsend-scratch", steps=20, learning_rate=2e-3)
    return folder, recipe, train(recipe, pairs, folder)


class Stop(Exception):
    pass


def stop_at(step):
    def watch(progress, _):
        if progress.step == step:
            raise Stop

    return watch


def test_a_model_learns_and_the_engine_runs_its_folder(finished, fine_photo):
    folder, _, outcome = finished
    photo = fine_photo[::5, ::5]
    dark = (photo * 0.27).astype(np.uint8)
    assert psnr(Enhancer(model=folder).enhance(dark), photo) > psnr(dark, photo) + 6
    with (folder / "history.csv").open() as file:
        first, *_, last = csv.DictReader(file)
    assert (first["step"], last["step"], float(last["psnr"])) == ("0", "20", outcome.psnr)
    assert outcome.psnr > float(first["psnr"]) + 2
    assert {"curves.png", "samples.jpg", "weights.safetensors", "tile.onnx"} < {path.name for path in folder.iterdir()}


def test_the_record_tells_how_the_model_was_made_and_names_no_folder(finished, pairs_folder):
    manifest = (finished[0] / "model.json").read_text()
    about = json.loads(manifest)["about"]
    assert (about["source"], about["pairs"], about["recipe"]["learning_rate"]) == ("trained from scratch", 24, 2e-3)
    assert str(pairs_folder.parent) not in manifest


@pytest.mark.parametrize("model", ["dark", "haze", "rsend", "atrous"])
def test_fine_tuning_starts_from_the_shipped_weights(model, pairs_folder, photos_folder, tiny):
    recipe = tiny(model, steps=1, validation_pictures=1)
    tuned = train(recipe, find_data([pairs_folder], photos=[photos_folder])).network.state_dict()
    change = max((tuned[key] - shipped).abs().max() for key, shipped in load_network(model).state_dict().items())
    assert 0 < change < 2 * recipe.learning_rate


@pytest.mark.parametrize(
    ("name", "inherits"),
    [("dark", True), ("rsend", True), ("haze-tone", True), ("dark-scratch", False), ("noise-scratch", False)],
)
def test_terms_follow_the_weights_that_a_model_keeps(name, inherits, photos_folder, tiny):
    recipe = tiny(name, mix=[{"kind": "unchanged"}], patch=32, validation_pictures=1)
    run = Run(recipe, find_data(photos=[photos_folder]), None, "cpu", overwrite=False)
    run.progress.add_row(0, 20, 0.5)
    assert run.start.about.terms
    assert run.about().get("terms") == (run.start.about.terms if inherits else None)


def test_good_photos_alone_teach_dehazing(photos_folder, tiny):
    photos, recipe = find_data(photos=[photos_folder]), tiny(mix=[{"kind": "plain-hazy"}], validation_share=0.3)
    assert train(recipe.changed(steps=40), photos).psnr > train(recipe.changed(learning_rate=1e-9), photos).psnr + 2


def test_the_printed_atrous_recipe_runs(pairs, tiny):
    assert np.isfinite(train(tiny("atrous-paper"), pairs).psnr)


@pytest.mark.parametrize("name", ["rsend-scratch", "atrous-paper", "dark-scratch"])
def test_a_stopped_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, pairs, tiny, name):
    recipe, steps = tiny(name, steps=5, checkpoint_seconds=0, momentum=0.9, learning_rate=1e-3), []
    with pytest.raises(Stop):
        train(recipe, pairs, tmp_path, watch=stop_at(3))
    resumed = train(recipe, pairs, tmp_path, watch=lambda progress, _: steps.append(progress.step))
    assert steps == [4, 5]
    torch.testing.assert_close(resumed.network.state_dict(), train(recipe, pairs).network.state_dict(), rtol=0, atol=0)


@pytest.fixture
def scored(monkeypatch):
    """Validation gives these scores in turn, so that the best is known. Returns the weights that each was given to."""

    def script(*scores):
        seen, score = [], Validation.score

        def scripted(self, network):
            seen.append(deepcopy(network.state_dict()))
            return score(self, network)._replace(psnr=scores[len(seen) - 1])

        monkeypatch.setattr(Validation, "score", scripted)
        return seen

    return script


@pytest.fixture(scope="module")
def fine_tuning(tiny):
    """It is validated after every five steps."""
    return tiny("atrous", steps=15, crop=(64, 64), validation_pictures=1, checkpoint_seconds=0)


def assert_holds(folder, weights):
    torch.testing.assert_close(load_network(folder).state_dict(), weights, rtol=0, atol=0)


def test_fine_tuning_keeps_its_best_weights_across_a_stop_and_gives_the_last_when_asked(
    tmp_path, pairs, fine_tuning, scored, capsys
):
    seen = scored(20, 22, 21, 19)
    with pytest.raises(Stop):
        train(fine_tuning, pairs, tmp_path, watch=stop_at(7))
    train_with_display(fine_tuning, pairs, tmp_path, "cpu", overwrite=False)
    assert "from 20.00 to 22.00 dB at step 5, whose weights were kept. Use the model" in capsys.readouterr().err
    assert_holds(tmp_path, seen[1])
    about = json.loads((tmp_path / "model.json").read_text())["about"]
    assert (about["steps"], about["validation"]["psnr"]) == (5, 22)

    train_with_display(fine_tuning.changed(keep="last"), pairs, tmp_path, "cpu", overwrite=False)
    said = capsys.readouterr().err
    assert "go on using atrous" in said
    assert "Use the model" not in said
    assert_holds(tmp_path, seen[3])


def test_fine_tuning_that_does_harm_keeps_its_start_and_is_not_recommended(tmp_path, pairs, fine_tuning, capsys):
    harmful = fine_tuning.changed(steps=2, learning_rate=0.02)
    train_with_display(harmful, pairs, tmp_path, "cpu", overwrite=False)
    said = capsys.readouterr().err
    assert "holds the starting weights" in said
    assert "Use the model" not in said
    assert_holds(tmp_path, load_network("atrous").state_dict())


def test_training_from_scratch_keeps_its_last_weights(tmp_path, pairs, tiny, scored):
    scored(20, 19)
    assert train(tiny(), pairs, tmp_path).psnr == 19


def test_a_run_that_was_stored_with_no_best_weights_keeps_its_last(tmp_path, pairs, fine_tuning, scored):
    seen = scored(20, 22, 19)
    with pytest.raises(Stop):
        train(fine_tuning.changed(steps=10), pairs, tmp_path, watch=stop_at(2))
    notes, tensors = checkpoint_notes(tmp_path), load_file(tmp_path / CHECKPOINT)
    del notes["progress"]["best"], notes["progress"]["keeps_best"], notes["start"]
    tensors = {key: tensor.clone() for key, tensor in tensors.items() if not key.startswith("best.")}
    save_file(tensors, tmp_path / "old", {"unmurk": json.dumps(notes | {"format": 1})})
    (tmp_path / "old").replace(tmp_path / CHECKPOINT)
    train(fine_tuning.changed(steps=10), pairs, tmp_path)
    assert_holds(tmp_path, seen[2])


def test_runs_in_one_process_may_differ_in_precision(pairs, tiny):
    half, single = (train(tiny(precision=precision), pairs).psnr for precision in ("bf16", "fp32"))
    assert 0 < abs(half - single) < 1


def test_the_first_budget_to_be_spent_ends_the_run(pairs, tiny):
    assert train(tiny(epochs=1, steps=100), pairs).steps == 11  # 22 training pairs, two at a time
    assert train(tiny(minutes=1e-6, steps=100), pairs).steps == 1


def test_a_larger_budget_continues_a_finished_run(tmp_path, finished, pairs):
    folder, recipe, steps = shutil.copytree(finished[0], tmp_path / "copy"), finished[1], []
    train(recipe.changed(steps=21), pairs, folder, watch=lambda progress, _: steps.append(progress.step))
    assert steps == [21]


def test_another_run_never_replaces_a_model_unasked(tmp_path, finished, pairs, photos_folder, tiny):
    folder, recipe = shutil.copytree(finished[0], tmp_path / "copy"), finished[1]
    weights = (folder / "weights.safetensors").read_bytes()
    with pytest.raises(UsageError, match="differs in seed"):
        train(recipe.changed(seed=1), pairs, folder)
    with pytest.raises(UsageError, match="differs in data"):
        train(recipe, find_data(photos=[photos_folder]), folder)
    (folder / "checkpoint.safetensors").write_bytes(b"cut short")
    with pytest.raises(UnmurkError, match="is damaged"):
        train(recipe, pairs, folder)
    (folder / "checkpoint.safetensors").unlink()
    with pytest.raises(UsageError, match="already holds a model"):
        train(recipe, pairs, folder)
    assert (folder / "weights.safetensors").read_bytes() == weights
    train(tiny(), pairs, folder, overwrite=True)
    assert load_network(folder).architecture == "atrous"


def test_divergence_is_an_error_and_writes_no_model(tmp_path, pairs, tiny):
    with pytest.raises(Diverged):
        train(tiny("atrous-paper", steps=30, learning_rate=1e12, checkpoint_seconds=0), pairs, tmp_path)
    assert not (tmp_path / "model.json").exists()


def test_an_ablation_needs_a_fresh_start(pairs, tiny):
    with pytest.raises(UsageError, match="--from-scratch"):
        train(tiny("rsend", network={"denoiser": False}), pairs)


def test_one_pair_trains_and_says_what_its_scores_are(tmp_path, scenes, write_pictures, tiny, caplog):
    write_pictures(tmp_path / "hazy", {"a.png": scenes[0] / 2 + 100})
    write_pictures(tmp_path / "clear", {"a.png": scenes[0]})
    assert train(tiny(), find_data([tmp_path])).steps == 3
    assert "scores are of training pictures" in caplog.text


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_missing_gpu_is_an_error(pairs, tiny):
    with pytest.raises(UnmurkError, match="no CUDA device"):
        train(tiny(), pairs, device="cuda")
