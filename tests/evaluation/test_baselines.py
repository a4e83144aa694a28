import numpy as np
import pytest

from unmurk.evaluation.baselines import BASELINES, equalise
from unmurk.evaluation.comparison import compare
from unmurk.evaluation.methods import Function
from unmurk.evaluation.metrics import psnr
from unmurk.evaluation.protocols import RSEND_AUTHORS, STANDARD
from unmurk.evaluation.sets import find_set


@pytest.mark.parametrize(
    ("name", "degraded"), [("gamma", "dark_photo"), ("clahe", "dark_photo"), ("dcp", "hazy_photo")]
)
def test_baselines_help(request, name, degraded, fine_photo):
    pixels = request.getfixturevalue(degraded)
    assert psnr(BASELINES[name](pixels), fine_photo) > psnr(pixels, fine_photo) + 1


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.filterwarnings("error")
def test_baselines_take_the_smallest_flat_pictures(name, level):
    result = BASELINES[name](np.full((11, 12, 3), level, np.uint8))
    assert result.shape == (11, 12, 3)
    assert abs(result.astype(int) - level).max() <= 3


@pytest.mark.parametrize("name", BASELINES)
def test_baselines_treat_16_bits_as_8(name, hazy_photo):
    pixels = hazy_photo[:64, :64]
    assert psnr(BASELINES[name](pixels * np.uint16(257)), BASELINES[name](pixels)) > 50


def test_clahe_matches_opencv(fine_photo):
    cv2 = pytest.importorskip("cv2")
    plane = np.tile(fine_photo[..., 1], (2, 2))
    assert abs(equalise(plane).astype(int) - cv2.createCLAHE(2.0, (8, 8)).apply(plane)).mean() < 0.5


@pytest.mark.parametrize(
    ("baseline", "protocol", "expected"),
    [("input", STANDARD, (7.77, 0.195)), ("gamma", RSEND_AUTHORS, (21.4, 0.878))],
)
def test_known_scores_on_lol(shared_data, baseline, protocol, expected):
    methods = [Function(baseline, BASELINES[baseline])]
    [evaluation] = compare([find_set(shared_data / "lolv1")], methods, ["psnr", "ssim"], protocol=protocol).evaluations
    assert [each.mean for each in evaluation.overall[0].estimates.values()] == pytest.approx(expected, rel=0.005)
