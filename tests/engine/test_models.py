"""Model folders: old ones give the pixels that they gave, and damaged ones are refused.

`format_1` holds two tiny models of random weights that version 0.1.0 saved, and the pixels that it made with them.
"""

import json
import shutil
from dataclasses import replace
from functools import partial, reduce
from operator import getitem
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unmurk
from unmurk.engine import passes
from unmurk.engine.backend import Backend, OnnxBackend
from unmurk.engine.manifest import Variant, parse_manifest
from unmurk.engine.models import SHIPPED_FOLDER, find_model
from unmurk.engine.native import sums_saturate

OLD = Path(__file__).parent / "format_1"
PIXELS = dict(np.load(OLD / "pixels.npz"))
PHOTO = PIXELS["photo"]
IN_BYTES, IN_FLOATS = (partial(OnnxBackend, int8=int8) for int8 in (True, False))


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(OLD / "dark", tmp_path / "mine")


def distance(first, second):
    return np.abs(first.astype(int) - second).max()


WIDE_WEIGHTS = pytest.mark.skipif(sums_saturate(), reason="needs a CPU whose 8-bit sums do not saturate")


@WIDE_WEIGHTS
@pytest.mark.parametrize("name", ["dark", "haze"])
def test_format_1_gives_the_pixels_that_it_gave(name):
    enhancer = unmurk.Enhancer(model=OLD / name, backend=IN_BYTES)
    assert distance(enhancer(PHOTO), PIXELS[name]) <= 1
    assert distance(enhancer.replace(fast=True)(PHOTO), PIXELS[f"{name}_fast"]) <= 1
    assert distance(enhancer.replace(strength=1.2)(PHOTO.astype(np.uint16) * 257), PIXELS[f"{name}_deep"]) <= 4


@WIDE_WEIGHTS
def test_the_two_precisions_are_both_used_and_agree():
    in_bytes, in_floats = (unmurk.Enhancer(model=OLD / "dark", backend=each)(PHOTO) for each in (IN_BYTES, IN_FLOATS))
    assert 0 < distance(in_bytes, in_floats) <= 3


def test_a_cpu_whose_sums_saturate_takes_only_narrow_weights(monkeypatch):
    monkeypatch.setattr("unmurk.engine.backend.sums_saturate", lambda: True)
    assert np.array_equal(*(unmurk.Enhancer(model=OLD / "dark", backend=each)(PHOTO) for each in (IN_BYTES, IN_FLOATS)))
    assert OnnxBackend(1).takes_int8(Variant("detail-int8", 1000, weight_bits=7))


@pytest.mark.parametrize("name", ["rsend", "atrous"])
def test_format_1_of_a_papers_network_becomes_what_is_shipped(name):
    record = find_model(name)
    stage = record.stages[0]
    old = {"format": 1, "architecture": name, "config": record.config, "task": record.task, "about": {}}
    old |= {
        "reach": stage.reach,
        "multiple": stage.multiple,
        "graphs": sorted(set(record.graphs) - {"tile-int8", "gates-int8"}),
    }
    in_floats = replace(stage, precisions={"float32": replace(stage.precisions["float32"], measure=None)})
    assert parse_manifest(json.dumps(old).encode()).stages == (in_floats,)


def test_a_migrated_manifest_loses_nothing():
    record = find_model(OLD / "dark")
    assert (record.about.terms, record.about.training) == ("MIT", {"steps": 0})
    assert json.loads(record.manifest())["format"] == 2
    assert vars(parse_manifest(record.manifest().encode())) | {"folder": record.folder} == vars(record)


@pytest.mark.parametrize(
    ("field", "value"),
    [("multiple", -256), ("multiple", 3), ("reach", 10**9), ("reach", 1.5), ("task", "fine"), ("graphs", "tone")],
)
def test_a_wrong_field_is_named(folder, field, value):
    stated = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(stated | {field: value}))
    with pytest.raises(unmurk.UnmurkError, match=f"model.json is damaged: {field} is"):
        unmurk.Enhancer(model=folder)


def paths_in(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [found for key, child in children for found in [(*path, key), *paths_in(child, (*path, key))]]


@settings(max_examples=150)
@given(st.data())
def test_no_manifest_gets_past_the_checks(tmp_path_factory, data):
    """Each either restores the photo or is refused. None may crash, or raise another kind of error."""
    folder = shutil.copytree(OLD / "dark", tmp_path_factory.getbasetemp() / "mutated", dirs_exist_ok=True)
    stated = json.loads(
        data.draw(st.sampled_from([(folder / "model.json").read_text(), find_model(folder).manifest()]))
    )
    *path, last = data.draw(st.sampled_from([path for path in paths_in(stated) if path[0] != "config"]))
    names = ["tone", "detail", "detail-int8", "curve", "network", "../tone", "", None, True, [], {}, [{}], 0.5]
    reduce(getitem, path, stated)[last] = data.draw(st.sampled_from(names) | st.integers(-300, 3000))
    (folder / "model.json").write_text(json.dumps(stated))
    try:
        result = unmurk.Enhancer(model=folder, backend=data.draw(st.sampled_from([IN_BYTES, IN_FLOATS])))(PHOTO)
    except unmurk.UnmurkError:
        return
    assert abs(result.mean() - PIXELS["dark"].mean()) < 2


def change_weights(file, change):
    graph = onnx.load(file)
    for tensor in graph.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            changed = change(onnx.numpy_helper.to_array(tensor)).astype(np.float32)
            tensor.CopyFrom(onnx.numpy_helper.from_array(changed, tensor.name))
    onnx.save(graph, file)


@pytest.mark.parametrize("strength", [1, 0.5])
@pytest.mark.parametrize(
    ("graph", "change"),
    [
        ("tone", lambda weights: weights * np.nan),
        ("detail", lambda weights: weights * np.nan),
        ("detail", lambda weights: weights * 1e12),
        ("detail", lambda weights: weights * 0 - 4 * (weights.ndim == 1)),  # Finite, but all black.
    ],
)
def test_a_damaged_graph_gives_an_error_and_no_picture(folder, graph, change, strength):
    change_weights(folder / f"{graph}.onnx", change)
    with pytest.raises(unmurk.UnmurkError, match="damaged"):
        unmurk.Enhancer(model=folder, strength=strength, backend=IN_FLOATS)(PHOTO)


def test_a_papers_network_that_gives_nan_is_refused(tmp_path):
    folder = shutil.copytree(SHIPPED_FOLDER / "atrous", tmp_path / "mine")
    change_weights(folder / "tile.onnx", lambda weights: weights * np.nan)
    with pytest.raises(unmurk.UnmurkError, match="NaN"):
        unmurk.enhance(PHOTO / 255, model=folder)


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_picture_is_not_blamed_on_the_model(level):
    assert unmurk.enhance(np.full((40, 50, 3), level, np.uint8), "both").std() < 20


def test_own_models_go_behind_auto(dark_photo, hazy_photo, fine_photo):
    enhancer = unmurk.Enhancer(dark_model=OLD / "dark", haze_model="atrous")
    dark, hazy = dark_photo[::4, ::4], hazy_photo[::4, ::4]
    assert np.array_equal(enhancer(dark), unmurk.enhance(dark, model=OLD / "dark"))
    assert np.array_equal(enhancer(hazy), unmurk.enhance(hazy, model="atrous"))
    assert np.array_equal(enhancer(fine_photo), fine_photo)


def test_only_the_shipped_haze_model_leaves_a_cast_to_the_white_balance(hazy_photo):
    sandy = (hazy_photo[::4, ::4] * np.array([1, 0.75, 0.35])).astype(np.uint8)
    balanced = [{}, {"model": "haze"}, {"model": SHIPPED_FOLDER / "haze"}, {"model": "dark"}, {"best": True}]
    for options in *balanced, {"model": "atrous"}, {"haze_model": OLD / "haze"}:
        assert bool(unmurk.Enhancer("both", **options).plan(sandy).amounts.white_balance) == (options in balanced)


def test_a_second_model_measures_what_the_first_leaves():
    photo = PHOTO / np.float32(255)
    both = unmurk.enhance(photo, "both", dark_model=OLD / "dark", haze_model="atrous")
    in_turn = unmurk.enhance(unmurk.enhance(photo, model="atrous"), model=OLD / "dark")
    assert np.abs(both - in_turn).mean() < 1 / 255


def test_a_new_back_end_is_one_class():
    class Recording(Backend):
        def graph(self, model, name):
            used.add(name)
            return OnnxBackend(1).graph(model, name)

    used = set()
    assert distance(unmurk.Enhancer(model=OLD / "haze", backend=Recording)(PHOTO), PIXELS["haze"]) <= 1
    assert used == {"tone", "detail"}


def test_a_missing_provider_is_an_error_and_not_a_silent_cpu():
    with pytest.raises(unmurk.UnmurkError, match="AbacusExecutionProvider is not available"):
        unmurk.Enhancer(device="AbacusExecutionProvider")


def zeros(*shape):
    return np.zeros(shape, np.float32)


RGB, PLACE, ALL = zeros(8, 8, 3), passes.Placement(0, 0, 8, 8), np.s_[0:8, 0:8]


@pytest.mark.parametrize(
    ("run", "arguments"),
    [
        (passes.apply_curve, (RGB, zeros(4, 4, 3), PLACE, RGB)),
        (passes.apply_curve, (RGB, zeros(1, 1, 14), PLACE, RGB)),
        (passes.apply_curve, (RGB, zeros(4, 4, 14), PLACE, zeros(4, 8, 3))),
        (passes.apply_curve, (zeros(8, 8, 1), zeros(4, 4, 14), PLACE, RGB)),
        (passes.pack_blocks, ([RGB, RGB], -256)),
        (passes.pack_blocks, ([zeros(4, 8, 3), RGB], 8)),
        (passes.add_blocks, (RGB, zeros(3, 4, 16), 1, 0, ALL, RGB)),
        (passes.apply_strength, (RGB, RGB[:, ::-1], 1, RGB)),
        (passes.apply_strength, (RGB, RGB.astype(float), 1, RGB)),
        (passes.apply_table, (RGB, zeros(1), RGB)),
    ],
)
def test_the_native_loops_are_given_no_wrong_shape(run, arguments):
    with pytest.raises(ValueError, match=r"pixel loop|cannot be padded"):
        run(*arguments, threads=1)
