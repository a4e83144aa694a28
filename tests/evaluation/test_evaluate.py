import csv
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio

from unmurk import Enhancer
from unmurk.evaluation.baselines import BASELINES, equalise
from unmurk.evaluation.metrics import mean_scores, psnr
from unmurk.evaluation.pairs import find_pairs
from unmurk.evaluation.protocols import RSEND_AUTHORS, STANDARD
from unmurk.evaluation.scoring import score_pairs

ODD_NAME = "=1+1 <b>[red]"


@pytest.fixture
def pairs(lay_out, dark_photo, fine_photo):
    for name, crop in (("cup", np.s_[:96, :128]), (ODD_NAME, np.s_[200:296, 300:428])):
        lay_out(f"set/low/{name}.png", pixels=dark_photo[crop])
        root = lay_out(f"set/high/{name}.png", pixels=fine_photo[crop])
    return root / "set"


def test_a_model_is_scored_without_the_extras(pairs, dark_photo, fine_photo):
    absent = "sys.modules.update(dict.fromkeys(['torch', 'skimage', 'scipy', 'optuna', 'av', 'fastapi', 'cv2']))"
    code = f"import sys; {absent}; from unmurk.cli import main; main()"
    command = [sys.executable, "-c", code, "evaluate", pairs, "--model", "dark", "--json"]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    scores = {picture["name"]: picture["psnr"] for picture in report["pictures"]}
    result = Enhancer(model="dark").enhance(dark_photo[:96, :128])
    assert scores["low/cup.png"] == pytest.approx(peak_signal_noise_ratio(fine_photo[:96, :128], result))
    assert report["mean"]["psnr"] == pytest.approx(np.mean(list(scores.values())))


def test_names_stay_text_in_every_format(run_unmurk, pairs, tmp_path):
    files = ("--csv", tmp_path / "scores.csv", "--html", tmp_path / "report.html")
    done = run_unmurk("evaluate", pairs / "low", "--references", pairs / "high", "--baseline", "gamma", *files)
    assert ODD_NAME in done.stdout
    rows = list(csv.DictReader((tmp_path / "scores.csv").read_text().splitlines()))
    assert [row["name"] for row in rows] == [f"'{ODD_NAME}.png", "cup.png", "mean"]
    assert re.search(rf"mean +{float(rows[-1]['psnr']):.2f}", done.stdout)
    page = (tmp_path / "report.html").read_text()
    assert "<b>" not in page
    assert page.count("data:image/jpeg") == 6


def test_perfect_results_give_strict_json(run_unmurk, pairs):
    done = run_unmurk("evaluate", pairs, "--results", pairs / "high", "--json", "--scoring", "rsend-authors")
    report = json.loads(done.stdout, parse_constant=pytest.fail)
    assert (report["scoring"], report["mean"]["psnr"], report["mean"]["mse"]) == ("rsend-authors", None, 0)


@pytest.mark.parametrize("options", [("--baseline", "dcp", "--fast"), ("--model", "dark", "--results", ".")])
def test_two_methods_at_once_are_wrong_usage(run_unmurk, pairs, options):
    done = run_unmurk("evaluate", pairs, *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert "one thing at a time" in done.stderr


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
    rows = score_pairs(find_pairs(shared_data / "lolv1"), BASELINES[baseline], protocol)
    assert mean_scores(row.scores for row in rows)[:2] == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("option", ["--csv", "--html"])
@pytest.mark.parametrize("name", ["high/cup.png", "link.csv"])
def test_a_report_never_overwrites_a_picture(run_unmurk, pairs, option, name):
    (pairs / "link.csv").hardlink_to(pairs / "high/cup.png")
    before = (pairs / name).read_bytes()
    done = run_unmurk("evaluate", pairs, "--baseline", "input", option, pairs / name)
    assert (done.returncode, done.stdout, (pairs / name).read_bytes()) == (2, "", before)
