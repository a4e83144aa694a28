import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from unmurk.evaluation import filters, look
from unmurk.evaluation.look import Look


@given(st.integers(1, 70), st.integers(1, 40), st.integers(1, 4))
def test_the_filters_are_scipys(height, width, sigma):
    image = np.random.default_rng(height).integers(0, 256, (height, width, 3)).astype(float)
    np.testing.assert_allclose(filters.gaussian(image, sigma), ndimage.gaussian_filter(image, (sigma, sigma, 0)))
    side = 4 * sigma - 1
    np.testing.assert_array_equal(filters.minimum(image[..., 0], side), ndimage.minimum_filter(image[..., 0], side))


@pytest.fixture(scope="module")
def photo(fine_photo):
    """With highlights, colour, shadows and black."""
    pixels = fine_photo[::2, ::2] // 4 * 2
    pixels[:60, :60] += 128
    pixels[-60:, :60] = 0
    return pixels


def test_a_result_at_half_the_level_shows_in_each_measure(photo):
    before, after = Look(photo), Look(photo // 2)
    assert [measure(before, after) for measure in look.OF_A_RESULT] == pytest.approx([0.5, 1, 0.5, 0, 0.5], abs=0.1)
    assert look.black_level(before, Look(photo + 1)) - look.black_level(before, before) == pytest.approx(1)
    assert look.colour_kept(before, Look(photo[..., [1, 1, 1]])) == 0


def test_only_a_method_that_looks_at_the_whole_frame_depends_on_it(photo):
    def levelled(pixels):
        return (pixels * (60 / pixels.mean())).clip(0, 255).astype(np.uint8)

    def sudden(pixels):
        return pixels * np.uint8(2 if pixels.mean() < 25 else 1)

    for measure, faulty, least in (
        (look.reframed, levelled, 0.05),
        (look.between_bars, levelled, 0.5),
        (look.dusk_step, sudden, 20),
    ):
        assert measure(np.copy, photo) == 0
        assert measure(faulty, photo) > least


def test_clearing_dim_mist_leaves_less_veil(hazy_photo):
    mist = hazy_photo[::4, ::4]
    assert look.dim_mist(lambda pixels: pixels - pixels.min(), mist) < 0.5 < look.dim_mist(np.copy, mist)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("level", [0, 200])
def test_a_flat_picture_gives_no_warning_and_no_infinity(level):
    flat = Look(np.full((11, 11, 3), level, np.uint8))
    values = [one(flat, flat) for one in look.OF_A_RESULT] + [one(np.copy, flat.pixels) for one in look.OF_A_METHOD]
    assert all(math.isnan(value) or value == 0 for value in values)
