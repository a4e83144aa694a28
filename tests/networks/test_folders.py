import json
import shutil
from functools import partial

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

import unmurk
from unmurk.engine.backend import OnnxBackend
from unmurk.engine.models import SHIPPED, SHIPPED_FOLDER, find_model
from unmurk.networks import build_network
from unmurk.networks.folder import load_network, save_model


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED_FOLDER / "dark", tmp_path / "mine")


def test_a_saved_network_runs_in_bytes_and_loads_again(tmp_path, dark_photo):
    network = load_network("dark")
    sample = torch.tensor(dark_photo[::2, ::2] / 255).permute(2, 0, 1)
    record = save_model(network, tmp_path, "dark", {"source": "a test"}, [sample])
    assert "detail-int8" in record.graphs
    assert find_model(tmp_path) == record
    photo = dark_photo[::2, ::2]
    in_bytes = unmurk.Enhancer(model=tmp_path, backend=partial(OnnxBackend, int8=True))
    assert np.abs(in_bytes(photo) - 255 * unmurk.enhance(photo / 255, "dark")).mean() < 1
    assert all(
        map(torch.equal, network.state_dict().values(), load_network(tmp_path).state_dict().values(), strict=True)
    )


def test_an_untrained_network_changes_nothing_and_a_new_one_replaces_it(folder, dark_photo):
    assert unmurk.enhance(dark_photo, model=folder).mean() > 2 * dark_photo.mean()
    untrained = build_network("dark", detail_depth=0)
    save_model(untrained, folder, "dark", {}, [torch.rand(3, 64, 64)])
    assert np.array_equal(unmurk.enhance(dark_photo, model=folder), dark_photo)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("model.json", b"{", "damaged"),
        ("model.json", b'{"format": 99}', "upgrade unmurk"),
        ("tone.onnx", b"nonsense", "cannot be loaded"),
        ("tone.onnx", (SHIPPED_FOLDER / "classifier.onnx").read_bytes(), "damaged"),
    ],
    ids=["manifest", "version", "graph", "other graph"],
)
def test_a_damaged_folder_is_named_with_its_cause(folder, dark_photo, name, content, cause):
    (folder / name).write_bytes(content)
    with pytest.raises(unmurk.UnmurkError, match=cause):
        unmurk.enhance(dark_photo / 255, model=folder)


def test_models_lists_every_shipped_model_with_its_terms(run_unmurk):
    records = [json.loads(line) for line in run_unmurk("models", "--json").stdout.splitlines()]
    assert [record["name"] for record in records] == list(SHIPPED)
    for record in records:
        is_papers = record["name"] in ("rsend", "atrous")
        assert ("research" if is_papers else "cc by 4.0") in record["about"]["terms"].lower()
        assert record["about"]["commercial_use"] is not is_papers


def test_export_writes_one_file_and_replaces_nothing_unasked(run_unmurk, folder, tmp_path):
    assert run_unmurk("export", "--model", folder, cwd=tmp_path).returncode == 0
    session = onnxruntime.InferenceSession(tmp_path / "mine.onnx")
    dark = np.tile(np.linspace(0, 0.1, 40, dtype=np.float32), (1, 3, 30, 1))
    assert session.run(None, {"image": dark})[0].mean() > 2 * dark.mean()
    assert run_unmurk("export", "--model", folder, cwd=tmp_path).returncode == 2
    assert run_unmurk("export", "--model", folder, "-o", folder / "tone.onnx", "--overwrite").returncode == 2


def test_a_fast_export_is_the_curve_alone_and_states_its_terms(run_unmurk, tmp_path, dark_photo):
    assert run_unmurk("export", "--fast", cwd=tmp_path).returncode == 0
    session, photo = onnxruntime.InferenceSession(tmp_path / "dark-fast.onnx"), dark_photo[:90, :131] / np.float32(255)
    result = session.run(None, {"image": photo.transpose(2, 0, 1)[None]})[0][0].transpose(1, 2, 0)
    assert np.abs(result - unmurk.enhance(photo, "dark", fast=True)).max() < 3e-4
    stated = session.get_modelmeta().custom_metadata_map
    assert (stated["terms"], stated["commercial_use"]) == (find_model("dark").about.terms, "true")
    assert "no curve" in run_unmurk("export", "--fast", "--model", "atrous", cwd=tmp_path).stderr


def test_8_bit_weights_are_too_small_to_saturate_avx2(tmp_path, dark_photo):
    sample = torch.tensor(dark_photo[:96, :96]).permute(2, 0, 1) / 255
    record = save_model(load_network("noise"), tmp_path, "noise", {}, [sample])
    assert record.stages[-1].precisions["int8"].weight_bits == 7
    constants = map(onnx.numpy_helper.to_array, onnx.load(record.graph_file("detail-int8")).graph.initializer)
    largest = max(np.abs(weights.astype(int)).max() for weights in constants if weights.ndim == 4)
    assert 2**14 < 2 * 255 * largest < 2**15


@pytest.mark.parametrize(
    ("name", "config"), [("rsend", {"excitation": False, "denoiser": False}), ("atrous", {"levels": 2})]
)
def test_a_papers_variant_gets_an_8_bit_graph_that_follows_it(tmp_path, dark_photo, name, config):
    network, shipped = build_network(name, **config), load_network(name).state_dict()
    # A gate passes about half.
    network.load_state_dict({key: shipped[key] / (1 + (".second." in key)) for key in network.state_dict()})
    photo = dark_photo[::3, ::3][:96, :128]
    record = save_model(network, tmp_path, "dark", {}, [torch.tensor(photo).permute(2, 0, 1) / 255])
    assert record.stages[0].precisions["int8"].graph == "tile-int8"
    enhancer = unmurk.Enhancer(model=tmp_path, white_balance=0)
    assert np.sqrt(np.mean((enhancer(photo) - 255 * enhancer(photo / 255)) ** 2)) < 1.6
