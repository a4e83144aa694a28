"""Other tools' outputs: finding them, and scoring those that are cropped or missing."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from unmurk.errors import UnmurkError
from unmurk.evaluation.alignment import Area, locate
from unmurk.evaluation.baselines import gamma
from unmurk.evaluation.metrics import psnr
from unmurk.evaluation.results import find_results


@pytest.fixture
def found(tmp_path):
    def find(pictures, results, pattern="*"):
        for name in results:
            (tmp_path / "out" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "out" / name).touch()
        paths = [tmp_path / "set" / name for name in pictures]
        matches = find_results(paths, tmp_path / "out", pattern)
        return [path in matches and matches[path].relative_to(tmp_path / "out").as_posix() for path in paths]

    return find


@pytest.mark.parametrize(
    "stems",
    [
        ["1", "2", "22", "111"],
        ["1400_1", "1400_2", "1400_10", "1401_1"],
        ["0001_0.8_0.2", "0002_0.8_0.08", "0002_1_0.2"],
        ["low00690", "low00691"],
        ["IMG_1", "IMG_1_2", "IMG_2"],
        ["01_indoor_hazy", "02_indoor_hazy"],
        ["été", "dark", "street", "high street"],
    ],
    ids=lambda stems: stems[0],
)
@pytest.mark.parametrize(
    "form",
    [
        "{}.JPG",
        "{}_out.png",
        "{}-FFA.png",
        "{} (1).png",
        "{}.jpg.png",
        "enhanced_{}.png",
        "epoch2_{}_x1.png",
        "a/{}.png",
    ],
)
def test_results_are_found_despite_a_prefix_or_a_suffix(found, stems, form):
    results = [form.format(stem) for stem in stems]
    assert found([f"{stem}.png" for stem in stems], [*results, "loss.png"]) == results


@pytest.mark.parametrize(
    "results",
    [
        ["normal1.png", "normal1_2.png"],
        ["Low/low1.png", "Low/low1_2.png", "Normal/normal1.png"],
        ["low1_23.4dB.png", "low1_2_19.0dB.png"],
        ["0007_low1.png", "0008_low1_2.png"],
    ],
)
def test_results_are_found_under_names_that_vary(found, results):
    assert found(["Low/low1.png", "Low/low1_2.png"], results) == results[:2]


def test_no_other_file_stands_in_for_a_missing_result(found):
    results = ["1_out.png", "12_out.png", "loss_epoch_3.png"]
    assert found(["1.png", "12.png", "2.png", "3.png"], results) == [*results[:2], False, False]


def test_a_result_belongs_to_the_set_that_its_folder_names(found):
    assert found(["a/low/1.png", "b/low/1.png"], ["b/1.png"]) == [False, "b/1.png"]


def test_doubt_is_never_settled_by_a_guess(found):
    with pytest.raises(UnmurkError, match=r"(?s)a.1\.png or of another.*3\.png has several results"):
        found(["a/1.png", "b/1.png", "3.png"], ["1.png", "3_real_A.png", "3_fake_B.png"])
    assert found(["3.png"], [], "*_fake_B.png") == ["3_fake_B.png"]


@given(st.integers(0, 9), st.integers(0, 9), st.integers(0, 9), st.integers(1, 9), st.booleans())
def test_a_cropped_or_padded_result_is_located(dark_photo, fine_photo, top, left, bottom, right, is_padded):
    outer, inner = np.s_[100:200, 200:330], np.s_[100 + top : 200 - bottom, 200 + left : 330 - right]
    result, degraded = (fine_photo[outer], dark_photo[inner]) if is_padded else (fine_photo[inner], dark_photo[outer])
    assert locate(result, degraded) == Area.of(result, *((-top, -left) if is_padded else (top, left)))


@pytest.mark.parametrize("size", [(592, 400), (608, 416), (256, 256)])
def test_a_resized_result_is_not_taken_for_a_crop(dark_photo, fine_photo, size):
    assert locate(np.asarray(Image.fromarray(fine_photo).resize(size)), dark_photo) is None


def test_faulty_results_are_named_and_what_is_common_can_be_scored(evaluate, paired, lay_out, caplog):
    pairs = paired("set", ["whole", "cropped", "missing", "resized", "broken"])
    paired("unseen", "1")
    lay_out("out/whole.png", pixels=gamma(pairs["whole"][0]))
    lay_out("out/cropped.png", pixels=gamma(pairs["cropped"][0])[3:-3, 4:-4])
    root = lay_out("out/resized.png", pixels=Image.fromarray(pairs["resized"][1]).resize((32, 32)))
    (root / "out/broken.png").write_text("no picture")
    methods = ("--results", "out", "--baseline", "gamma")
    with pytest.raises(UnmurkError, match=r"(?s)broken.png.*cropped.png is 56x42.*missing.png has no.*32x32.*--common"):
        evaluate("set", *methods)

    ours, theirs, alone = evaluate("set", "unseen", *methods, "--common", "--json")["results"]
    assert ours["mean"] == theirs["mean"]
    dark, fine = (pixels[3:-3, 4:-4] for pixels in pairs["cropped"])
    assert theirs["pictures"][0]["psnr"] == pytest.approx(psnr(gamma(dark), fine))
    assert (ours["count"], ours["cropped"], len(ours["left_out"])) == (2, ["low/cropped.png"], 3)
    assert (alone["set"], alone["method"], alone["count"]) == ("unseen", "gamma", 1)
    assert all(f"{name}.png" in caplog.text for name in pairs if name != "whole")
    assert "Left out for every method: 3 of 5 in set." in evaluate("set", *methods, "--common")


def test_a_folder_without_any_result_is_an_error_even_with_common(evaluate, paired, lay_out):
    paired("set", "1")
    lay_out("out/other.png")
    with pytest.raises(UnmurkError, match="found no results in out"):
        evaluate("set", "--results", "out", "--baseline", "gamma", "--common")
