"""Each control moves one thing, in one direction, on any photo."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.ndimage import laplace

import unmurk


@pytest.fixture(scope="module")
def photo(fine_photo):
    return fine_photo[::2, ::2]


def cast(pixels):
    return np.ptp(np.log(pixels.mean((0, 1))))


def rises(values):
    return all(later > earlier for earlier, later in pairwise(values))


def test_exposure_is_in_stops(photo):
    results = [unmurk.enhance(photo, exposure=stops) for stops in (-2, -1, 0, 1, 2)]
    assert rises([result.mean() for result in results])
    assert np.array_equal(results[2], photo)
    assert ((results[1] / 255) ** 2.2).mean() == pytest.approx(((photo / 255) ** 2.2).mean() / 2, rel=0.02)


def test_shadows_lifts_a_good_photo_too(photo):
    shade = photo.max(2) < 60
    levels = [unmurk.enhance(photo, shadows=amount)[shade].mean() for amount in (0, 0.5, 1, 2)]
    assert rises(levels)
    assert levels[2] > 1.15 * levels[0]


def test_dehaze_takes_off_more_and_more_of_the_veil(hazy_photo):
    hazy = hazy_photo[::2, ::2]
    assert rises([-unmurk.enhance(hazy, dehaze=amount).min(2).mean() for amount in (0, 0.5, 1, 1.5, 2)])


def test_dehaze_shows_on_a_good_photo(photo):
    assert np.abs(unmurk.enhance(photo, dehaze=1) - photo.astype(int)).mean() > 2


def test_denoise_smooths_more_and_more(fine_photo):
    noisy = (fine_photo[:200, :300] + np.random.default_rng(0).normal(0, 6, (200, 300, 3))).clip(0, 255).astype("u1")
    results = (unmurk.enhance(noisy, shadows=0, dehaze=0, denoise=amount) for amount in (0, 0.3, 1, 2))
    assert rises([-np.abs(laplace(result.mean(2))).mean() for result in results])


def test_white_balance_takes_out_a_lamps_cast(photo):
    lamplit = (photo.mean(2, keepdims=True) * [1, 0.75, 0.45]).astype(np.uint8)
    results = [unmurk.enhance(lamplit, shadows=0, dehaze=0, white_balance=amount) for amount in (0, 0.5, 1)]
    assert rises([-cast(result) for result in results])
    assert cast(results[2]) < 0.15 * cast(lamplit)


@pytest.mark.parametrize("dimming", [1, 0.5, 0.25])
def test_the_amounts_that_auto_chose_repeat_its_result(hazy_photo, dark_photo, dimming):
    for picture in (hazy_photo[::2, ::2] * dimming).astype(np.uint8), dark_photo[::2, ::2]:
        amounts = unmurk.Enhancer().analyze(picture).amounts
        assert np.array_equal(unmurk.enhance(picture, **vars(amounts)), unmurk.enhance(picture))
