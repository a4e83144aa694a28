"""The engine, the exported file and the tensor path all give what the torch modules give."""

from functools import partial

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

import unmurk
from unmurk.engine.backend import OnnxBackend
from unmurk.engine.graphs import onnx_graph
from unmurk.engine.maps import BEND, UNCHANGED
from unmurk.engine.models import SHIPPED, find_model
from unmurk.engine.passes import Placement, apply_curve
from unmurk.engine.thumbnail import thumbnail
from unmurk.networks import tone
from unmurk.networks.backend import TorchBackend
from unmurk.networks.curve import apply_maps
from unmurk.networks.export import whole_graph
from unmurk.networks.folder import load_network
from unmurk.networks.parts import parts_of


def in_bytes(model):
    return unmurk.Enhancer(model=model, white_balance=0, backend=partial(OnnxBackend, int8=True))


def as_tensor(pixels):
    return torch.tensor(pixels).permute(2, 0, 1)[None]


def as_array(images):
    return images[0].detach().permute(1, 2, 0).numpy()


@pytest.fixture(params=SHIPPED)
def case(request, dark_photo, hazy_photo):
    """A model's name, a small float photo of odd size, and the torch module's result."""
    photo = (dark_photo if find_model(request.param).task == "dark" else hazy_photo)[::3, ::3][:131, :197]
    # The engine leaves out a denoiser that would have no work.
    photo = (photo + np.random.default_rng(0).normal(0, 3, photo.shape)).round().clip(0, 255).astype("f4") / 255
    return request.param, photo, as_array(load_network(request.param)(as_tensor(photo))).clip(0, 1)


@given(st.integers(1, 900), st.integers(1, 900))
def test_thumbnails_are_made_as_in_training(height, width):
    pixels = np.random.default_rng(0).random((height, width, 3), np.float32)
    assert np.abs(thumbnail(pixels) - as_array(tone.thumbnail(as_tensor(pixels)))).max() < 2e-4


@given(st.integers(1, 70), st.integers(1, 450), st.sampled_from([2, 5, 64]), st.booleans(), st.sampled_from([0.1, 1]))
def test_the_curve_matches_torch_on_each_of_its_paths(height, width, side, is_plain, white):
    random = np.random.default_rng(0)
    pixels = white * random.random((height, width, 3), np.float32)
    maps = UNCHANGED + 0.5 * random.random((side, side, 14), np.float32)
    if is_plain:  # The upper rows of maps then take the shorter path.
        maps[: side // 2 + 1, :, :6], maps[..., BEND] = maps[0, 0, :6], 1
    result = np.empty_like(pixels)
    apply_curve(pixels, maps, Placement(0, 0, height, width), result, 1)
    assert np.abs(result - as_array(apply_maps(as_tensor(pixels), as_tensor(maps))).clip(0, 1)).max() < 1e-4


def test_sixteen_bits_keep_their_depth_through_the_8_bit_denoiser(dark_photo):
    noisy = (dark_photo[:200, :300] / 255 + np.random.default_rng(0).normal(0, 0.01, (200, 300, 3))).clip(0, 1)
    deep = (65535 * noisy).round().astype(np.uint16)
    result, exact = unmurk.enhance(deep, "dark"), unmurk.enhance(deep / 65535, "dark")
    assert len(np.unique(result)) > 10_000
    error = 255 * (result / 65535 - exact)
    assert np.sqrt((error**2).mean()) < 1.6
    assert abs(error.mean()) < 0.5
    best, exact = (unmurk.enhance(each, "dark", best=True) for each in (deep, deep / 65535))
    assert np.abs(best / 65535 - exact).max() < 1e-4


def test_the_engine_matches_torch(case):
    name, photo, expected = case
    assert np.abs(unmurk.enhance(photo, model=name, white_balance=0) - expected).max() < 3e-4


def test_bytes_stay_close_to_torch(case):
    name, photo, expected = case
    error = in_bytes(name)((photo * 255).round().astype(np.uint8)) - 255 * expected
    assert np.sqrt((error**2).mean()) < 2  # `dark` has about 20 levels of noise to remove here


@pytest.mark.parametrize("name", ["dark", "haze"])
@pytest.mark.parametrize("photo", ["astronaut", "chelsea", "rocket", "camera"])
def test_bytes_stay_close_on_pictures_that_a_model_was_not_made_for(name, photo):
    pixels = getattr(data, photo)()[:300, :400]
    error = in_bytes(name)(pixels) - 255 * unmurk.enhance(pixels / 255, model=name, white_balance=0)
    assert np.sqrt((error**2).mean()) < 1.6
    assert abs(error.mean()) < 0.5


@pytest.mark.parametrize("name", ["dark", "haze"])
def test_fast_is_the_tone_stage_alone(dark_photo, name):
    photo = dark_photo[:300, :290] / np.float32(255)
    toned = as_array(load_network(name).toned(as_tensor(photo))[0]).clip(0, 1)
    assert np.abs(unmurk.enhance(photo, model=name, white_balance=0, fast=True) - toned).max() < 3e-4


def test_the_exported_file_matches_torch_at_other_sizes(case):
    name, photo, expected = case
    session = onnxruntime.InferenceSession(whole_graph(load_network(name)))
    assert (
        np.abs(session.run(None, {"image": as_tensor(photo).numpy()})[0][0].transpose(1, 2, 0) - expected).max() < 3e-4
    )
    assert session.run(None, {"image": np.zeros((3, 3, 1, 300), np.float32)})[0].shape == (3, 3, 1, 300)


@pytest.mark.parametrize("name", SHIPPED)
def test_the_graphs_that_cuda_runs_match_the_onnx_files(name):
    model = find_model(name)
    for graph, part in parts_of(load_network(name)).items():
        inputs = [example[0].detach().contiguous().numpy() for example in part.examples.values()]
        expected = onnx_graph(model.folder / f"{graph}.onnx", 1)(*inputs)
        assert np.allclose(TorchBackend(1, "cpu").graph(model, graph)(*inputs), expected, rtol=1e-3, atol=1e-3)


def test_tensors_match_torch(case):
    name, photo, expected = case
    enhancer = unmurk.Enhancer(model=name, white_balance=0, backend=partial(TorchBackend, device="cpu"))
    assert np.abs(as_array(enhancer(as_tensor(photo))) - expected).max() < 3e-4
