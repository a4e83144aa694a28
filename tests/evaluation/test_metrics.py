import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import color, data
from skimage import metrics as oracle

from unmurk.errors import UsageError
from unmurk.evaluation.colour import ciede2000, difference
from unmurk.evaluation.metrics import Scores, mean_scores, psnr, score, ssim
from unmurk.evaluation.niqe import niqe

# Two colours in L*a*b* and their difference: the test data of Sharma, Wu and Dalal (2005), Table 1.
SHARMA = """
50.0000 2.6772 -79.7751 50.0000 0.0000 -82.7485 2.0425
50.0000 3.1571 -77.2803 50.0000 0.0000 -82.7485 2.8615
50.0000 2.8361 -74.0200 50.0000 0.0000 -82.7485 3.4412
50.0000 -1.3802 -84.2814 50.0000 0.0000 -82.7485 1.0000
50.0000 -1.1848 -84.8006 50.0000 0.0000 -82.7485 1.0000
50.0000 -0.9009 -85.5211 50.0000 0.0000 -82.7485 1.0000
50.0000 0.0000 0.0000 50.0000 -1.0000 2.0000 2.3669
50.0000 -1.0000 2.0000 50.0000 0.0000 0.0000 2.3669
50.0000 2.4900 -0.0010 50.0000 -2.4900 0.0009 7.1792
50.0000 2.4900 -0.0010 50.0000 -2.4900 0.0010 7.1792
50.0000 2.4900 -0.0010 50.0000 -2.4900 0.0011 7.2195
50.0000 2.4900 -0.0010 50.0000 -2.4900 0.0012 7.2195
50.0000 -0.0010 2.4900 50.0000 0.0009 -2.4900 4.8045
50.0000 -0.0010 2.4900 50.0000 0.0010 -2.4900 4.8045
50.0000 -0.0010 2.4900 50.0000 0.0011 -2.4900 4.7461
50.0000 2.5000 0.0000 50.0000 0.0000 -2.5000 4.3065
50.0000 2.5000 0.0000 73.0000 25.0000 -18.0000 27.1492
50.0000 2.5000 0.0000 61.0000 -5.0000 29.0000 22.8977
50.0000 2.5000 0.0000 56.0000 -27.0000 -3.0000 31.9030
50.0000 2.5000 0.0000 58.0000 24.0000 15.0000 19.4535
50.0000 2.5000 0.0000 50.0000 3.1736 0.5854 1.0000
50.0000 2.5000 0.0000 50.0000 3.2972 0.0000 1.0000
50.0000 2.5000 0.0000 50.0000 1.8634 0.5757 1.0000
50.0000 2.5000 0.0000 50.0000 3.2592 0.3350 1.0000
60.2574 -34.0099 36.2677 60.4626 -34.1751 39.4387 1.2644
63.0109 -31.0961 -5.8663 62.8187 -29.7946 -4.0864 1.2630
61.2901 3.7196 -5.3901 61.4292 2.2480 -4.9620 1.8731
35.0831 -44.1164 3.7933 35.0232 -40.0716 1.5901 1.8645
22.7233 20.0904 -46.6940 23.0331 14.9730 -42.5619 2.0373
36.4612 47.8580 18.3852 36.2715 50.5065 21.2231 1.4146
90.8027 -2.0831 1.4410 91.1528 -1.6435 0.0447 1.4441
90.9257 -0.5406 -0.9208 88.6381 -0.8985 -0.7239 1.5381
6.7747 -0.2908 -2.4247 5.8714 -0.0985 -2.2286 0.6377
2.0776 0.0795 -1.1350 0.9033 -0.0636 -0.5514 0.9082
"""


def skimage_ssim(first, second):
    axis = 2 if first.ndim == 3 else None
    options = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": axis}
    return oracle.structural_similarity(first, second, **options)


@pytest.mark.parametrize("degraded", ["dark_photo", "hazy_photo"])
def test_photo_scores_match_scikit_image(request, degraded, fine_photo):
    result = request.getfixturevalue(degraded)
    scores = score(result, fine_photo)
    assert scores.psnr == pytest.approx(oracle.peak_signal_noise_ratio(fine_photo, result), abs=1e-9)
    assert scores.mse == pytest.approx(oracle.mean_squared_error(fine_photo, result))
    assert scores.ssim == pytest.approx(skimage_ssim(result, fine_photo), abs=1e-9)


@given(
    st.integers(11, 150),
    st.integers(11, 150),
    st.sampled_from([(), (3,), (4,)]),
    st.integers(0, 250),
    st.integers(2, 256),
)
def test_ssim_matches_scikit_image_at_any_size_and_level(height, width, channels, level, spread):
    noise = np.random.default_rng(level).integers(level, level + spread, (2, height, width, *channels))
    first, second = noise.clip(0, 255).astype(np.uint8)
    assert ssim(first, second) == pytest.approx(skimage_ssim(first, second), abs=1e-9)


def test_differences_are_result_less_reference():
    reference = np.full((20, 20, 3), 100, np.uint8)
    result = reference.copy()
    result[:5], result[5:10] = 110, 70
    assert score(result, reference)[2:] == (250, 10, -5, 30)


def test_every_dtype_is_rounded_to_8_bits(hazy_photo, fine_photo):
    expected = score(hazy_photo, fine_photo)
    assert score((hazy_photo - 0.4) / 255, fine_photo * np.uint16(257)) == expected
    assert psnr(hazy_photo * np.uint16(257) - 100, fine_photo) == expected.psnr


def test_equal_pictures_score_perfectly(fine_photo):
    assert score(fine_photo, fine_photo) == pytest.approx((math.inf, 1, 0, 0, 0, 0), abs=1e-6)


def test_the_mean_is_over_pictures():
    assert mean_scores([Scores(10, 0.5, 1, 1, -1, 3), Scores(20, 1, 3, 2, 1, 5)]) == (15, 0.75, 2, 1.5, 0, 4)


def test_unlike_or_tiny_pictures_are_refused(fine_photo):
    with pytest.raises(UsageError, match="differ in shape"):
        score(fine_photo[:1], fine_photo)
    with pytest.raises(UsageError, match="11 pixels"):
        ssim(fine_photo[:10], fine_photo[:10])


def test_views_score_as_their_copies(hazy_photo, fine_photo):
    views = hazy_photo[:50:2, 90:10:-1, ::-1], fine_photo[:80, :25].swapaxes(0, 1)
    assert score(*views) == score(*(view.copy() for view in views))


def test_ciede2000_gives_the_published_differences_in_both_directions():
    columns = np.loadtxt(SHARMA.splitlines()).T
    for first, second in ((columns[:3], columns[3:6]), (columns[3:6], columns[:3])):
        assert difference(first, second) == pytest.approx(columns[6], abs=5e-5)


@pytest.mark.parametrize("highest", [3, 255])
def test_ciede2000_of_pictures_matches_scikit_image(highest):
    first, second = np.random.default_rng(0).integers(0, highest, (2, 130, 130, 3), np.uint8, endpoint=True)
    expected = color.deltaE_ciede2000(color.rgb2lab(first), color.rgb2lab(second)).mean()
    assert ciede2000(first, second) == pytest.approx(expected, abs=1e-3)
    assert ciede2000(first, first) == 0


@pytest.mark.parametrize(
    ("photo", "divisor", "expected", "within"),
    [
        ("coffee", 1, 4.11524, 1e-4),
        ("chelsea", 1, 2.62552, 1e-4),
        ("astronaut", 1, 3.06495, 1e-3),
        ("coffee", 8, 7.95933, 0.01),
    ],
)
def test_niqe_gives_the_values_of_basicsr(photo, divisor, expected, within):
    """From `calculate_niqe` at commit 8d56e3a. In flat areas, its rounding errors decide the signs that NIQE counts."""
    assert niqe(getattr(data, photo)() // divisor) == pytest.approx(expected, abs=within)


@pytest.mark.filterwarnings("error")
def test_niqe_has_no_value_without_two_blocks_of_detail(fine_photo):
    for pixels in (fine_photo[:95], fine_photo[:191, :191], np.full((200, 200, 3), 77, np.uint8)):
        assert math.isnan(niqe(pixels))
    assert niqe(np.pad(fine_photo[:96, :192], ((0, 200), (0, 0), (0, 0)))) > 0
