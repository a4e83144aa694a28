import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from unmurk.training.degradations import (
    add_fog,
    add_haze,
    add_mist,
    add_noise,
    add_plain_haze,
    add_thick_haze,
    add_tinted_haze,
    darken,
    invent_depth,
    nightfall,
    shade,
    underexpose,
)
from unmurk.training.degradations.colour import to_linear, to_srgb
from unmurk.training.examples import seeded
from unmurk.training.views import as_batch


@pytest.fixture
def photos(scenes):
    return torch.cat([as_batch(scene) for scene in scenes])


@pytest.mark.parametrize(
    "degrade", [darken, nightfall, add_haze, add_plain_haze, add_thick_haze, add_fog, add_tinted_haze]
)
@given(st.integers(1, 3), st.integers(1, 40), st.integers(1, 40), st.sampled_from([0.0, 1.0, 9.0]))
def test_any_photo_gives_an_8_bit_input_and_a_target_in_range(degrade, count, height, width, gain):
    with seeded(count, height, width):
        clean = (torch.rand(count, 3, height, width) * gain).clamp(0, 1)
        degraded, target = degrade(clean, invent_depth(clean))
    assert degraded.shape == target.shape == clean.shape
    assert torch.cat([degraded, target]).min() >= 0
    assert torch.cat([degraded, target]).max() <= 1 + 1e-5
    torch.testing.assert_close(degraded * 255, (degraded * 255).round())


@pytest.mark.parametrize("degrade", [add_noise, shade, underexpose, lambda clean: add_mist(clean, invent_depth(clean))])
@given(st.integers(1, 3), st.integers(32, 50), st.integers(32, 50), st.sampled_from([0.0, 1.0, 9.0]))
def test_the_shipped_models_examples_are_in_range(degrade, count, height, width, gain):
    with seeded(count, height, width):
        clean = (torch.rand(count, 3, height, width) * gain).clamp(0, 1)
        both = torch.stack(degrade(clean))
    assert both.shape[1:] == clean.shape
    assert 0 <= both.min() <= both.max() <= 1 + 1e-5


def test_made_noise_leaves_the_tone_alone(photos):
    with seeded(0):
        noisy, noiseless = add_noise(photos)
    assert (noisy - noiseless).std() > 2 / 255
    assert (noisy - noiseless).mean((1, 2, 3)).abs().max() < 3 / 255


def test_darkness_takes_light_away(photos):
    with seeded(0):
        dark, target = darken(photos, invent_depth(photos))
    assert (dark.mean((1, 2, 3)) < target.mean((1, 2, 3))).all()
    assert dark.mean() < 0.6 * target.mean()


@pytest.mark.parametrize("degrade", [add_haze, add_plain_haze, add_mist])
def test_haze_thickens_with_depth(degrade):
    black, depth = torch.zeros(16, 3, 32, 32), torch.linspace(0, 1, 32).expand(16, 1, 32, 32)
    with seeded(0):
        hazy, _ = degrade(black, depth)
    near, middle, far = (hazy[..., column].mean() for column in (0, 16, 31))
    assert 0 < near < middle < far


@pytest.mark.parametrize("degrade", [add_haze, add_tinted_haze])
def test_clearing_real_haze_leaves_a_dim_photo_no_darker(degrade, photos):
    dim = 0.3 + 0.2 * photos
    with seeded(0):
        hazy, target = degrade(dim, invent_depth(dim))
    assert (target.mean((1, 2, 3)) > hazy.mean((1, 2, 3)).clamp(max=0.45) - 0.02).all()


def test_invented_depth_is_farther_at_the_top(photos):
    with seeded(0):
        depth = invent_depth(photos)
    assert depth[:, :, :8].mean() > depth[:, :, -8:].mean() + 0.3


def test_the_transfer_curves_are_those_of_srgb():
    levels = torch.linspace(0, 1, 256)
    assert to_linear(torch.tensor(128 / 255)).item() == pytest.approx(0.21586, abs=1e-5)
    np.testing.assert_allclose(to_srgb(to_linear(levels)), levels, atol=1e-5)
