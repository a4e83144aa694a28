"""RSEND's gates: the pass that measures them also restores a picture that fits one tile."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

import unmurk
from unmurk.engine.backend import OnnxBackend
from unmurk.engine.models import SHIPPED_FOLDER
from unmurk.networks.export import part_graph
from unmurk.networks.folder import load_network
from unmurk.networks.parts import ChannelsLast, Part
from unmurk.networks.rsend import RSEND


@pytest.fixture
def photo(dark_photo):
    return dark_photo[::4, ::4][:41, :67]


@pytest.fixture
def used():
    return []


@pytest.fixture
def enhancer(used):
    class Recording(OnnxBackend):
        def graph(self, model, name):
            used.append(name)
            return super().graph(model, name)

    return unmurk.Enhancer(model="rsend", backend=lambda threads: Recording(threads, "cpu"))


@pytest.mark.parametrize(("scale", "suffix"), [(1, "-int8"), (1 / 255, "")])
def test_one_pass_gives_the_pixels_of_two(enhancer, used, photo, scale, suffix):
    photo = photo * scale
    plan = enhancer.plan(photo)
    once = enhancer.apply(photo, plan)
    assert used == [f"gates{suffix}"]
    twice = enhancer.apply(photo, replace(plan, stages=(replace(plan.stages[0], done=None),)))
    assert used == [f"gates{suffix}", f"tile{suffix}"]
    assert np.abs(once.astype(float) - twice).max() <= (1 if suffix else 1e-4)


def test_other_pixels_or_gates_or_precision_get_their_own_pass(enhancer, used, photo):
    plan, changed = enhancer.plan(photo), photo.copy()
    changed[5, 5] += 1
    blended = enhancer.plan(photo // 2).blend(plan, 0.5)
    used.clear()
    enhancer.apply(changed, plan)
    enhancer.apply(photo, blended)
    enhancer.apply(photo * np.float32(1 / 255), plan)
    assert used == ["tile-int8", "tile-int8", "tile"]


@pytest.mark.parametrize("size", [(1, 1), (4, 6), (41, 67)])
def test_the_gates_in_8_bits_are_those_of_the_network(enhancer, photo, size):
    """In the smallest pictures, the zeros around them make most of each mean."""
    photo = photo[: size[0], : size[1]]
    in_bytes, exact = (enhancer.plan(each).stages[0].measured for each in (photo, photo / 255))
    assert np.abs(in_bytes - exact).mean() < 0.005


def test_a_folder_whose_graph_gives_only_gates_still_works(enhancer, photo, tmp_path):
    folder = shutil.copytree(SHIPPED_FOLDER / "rsend", tmp_path / "old")
    gates = Part(ChannelsLast(load_network("rsend"), RSEND.gates), {"image": torch.rand(1, 32, 32, 3)})
    (folder / "gates.onnx").write_bytes(part_graph(gates))
    stated = {"format": 1, "architecture": "rsend", "config": {}, "task": "dark", "about": {}}
    (folder / "model.json").write_text(json.dumps(stated | {"graphs": ["gates", "tile"], "reach": 44, "multiple": 2}))
    assert np.abs(unmurk.enhance(photo, model=folder, device="cpu") - 255 * enhancer(photo / 255)).max() < 0.51
