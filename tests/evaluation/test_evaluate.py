import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio

from unmurk import Enhancer, enhance
from unmurk.errors import UnmurkError, UsageError
from unmurk.evaluation import look
from unmurk.evaluation.baselines import gamma
from unmurk.evaluation.colour import ciede2000
from unmurk.evaluation.comparison import compare
from unmurk.evaluation.methods import Function
from unmurk.evaluation.metrics import psnr
from unmurk.evaluation.niqe import niqe
from unmurk.evaluation.sets import find_set


def test_models_are_scored_without_the_extras(paired, tmp_path):
    dark, fine = paired("set", ["cup", "spoon"], (96, 192))["cup"]
    absent = "sys.modules.update(dict.fromkeys(['torch', 'skimage', 'scipy', 'optuna', 'av', 'fastapi', 'cv2']))"
    code = f"import sys; {absent}; from unmurk.cli import main; main()"
    command = [
        sys.executable,
        "-c",
        code,
        "evaluate",
        "set",
        "set/low",
        "--model",
        "dark",
        "--json",
        "--html",
        "a.html",
    ]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True, cwd=tmp_path, timeout=300).stdout
    with_references, without = json.loads(output)["results"]
    result = Enhancer(model="dark").enhance(dark)
    assert with_references["pictures"][0]["psnr"] == pytest.approx(peak_signal_noise_ratio(fine, result))
    assert without["pictures"][0]["niqe"] == pytest.approx(niqe(result))


def test_one_method_on_one_set_keeps_the_json_of_the_first_release(evaluate, paired):
    pairs = paired("sots/indoor", "12") | paired("sots/outdoor", "3")
    report = evaluate("sots", "--baseline", "gamma", "--json")
    scores = [psnr(gamma(dark), fine) for dark, fine in pairs.values()]
    assert (report["method"], report["scoring"], report["count"]) == ("gamma", "standard", 3)
    assert report["mean"]["psnr"] == pytest.approx(np.mean(scores))
    assert report["subsets"]["indoor/low"]["psnr"] == pytest.approx(np.mean(scores[:2]))
    assert report["pictures"][2]["name"] == "outdoor/low/3.png"
    assert {"psnr", "ssim", "mse", "mae", "ad", "md"} <= set(report["pictures"][2])
    assert report["pictures"][2]["ciede2000"] == pytest.approx(ciede2000(gamma(pairs["3"][0]), pairs["3"][1]))


def test_every_method_is_scored_on_every_set(evaluate, paired, lay_out):
    sets = {"first": paired("a", "12"), "b": paired("b", "21")}  # The same names, for other pictures.
    for folder, pairs in zip("ab", sets.values(), strict=True):
        for name, (dark, _) in pairs.items():
            lay_out(f"out/{folder}/{name}.png", pixels=dark * 3)
    methods = {
        "gamma": gamma,
        "theirs": lambda dark: dark * 3,
        "dark --strength 0.5": Enhancer(model="dark", strength=0.5),
        "unmurk --strength 0.5": Enhancer(strength=0.5),
        "quick": Enhancer("dark", strength=0.5, fast=True),
    }
    options = ["--model", "dark", "--model", "auto", "--variant", "quick=--task=dark --fast", "--strength", "0.5"]
    report = evaluate("first=a", "b", *options, "--baseline", "gamma", "--results", "theirs=out", "--json")
    assert {(each["set"], each["method"]): each["mean"]["psnr"] for each in report["results"]} == pytest.approx(
        {
            (title, name): np.mean([psnr(method(dark), fine) for dark, fine in pairs.values()])
            for title, pairs in sets.items()
            for name, method in methods.items()
        }
    )
    assert [each["seconds"] is None for each in report["results"][:3]] == [False, True, False]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ((), ["unmurk"]),
        (("--baseline", "input"), ["input"]),
        (("--baseline", "input", "--fast"), ["input", "unmurk --fast"]),
    ],
)
def test_unmurk_is_scored_if_nothing_else_is_or_if_it_has_options(evaluate, paired, options, expected):
    paired("set", "1")
    assert [each["method"] for each in evaluate("set", *options, "--json")["results"]] == expected


@pytest.mark.parametrize(
    ("typed", "name"),
    [("lr=1", "lr=1"), ("lr=1/*.png", str(Path("lr=1/*.png"))), ("Ours*=lr=1", "Ours*"), ("Ours=lr=1/*.png", "Ours")],
)
def test_a_name_is_told_from_a_path_with_an_equals_sign(evaluate, paired, lay_out, typed, name):
    lay_out("lr=1/1.png", pixels=paired("set", "1")["1"][0])
    assert evaluate("set", "--results", typed, "--json")["method"] == name


def test_perfect_results_give_strict_json(evaluate, paired):
    paired("set")
    report = evaluate("set", "--results", "set/high", "--json", "--scoring", "rsend-authors")
    assert (report["scoring"], report["mean"]["psnr"], report["mean"]["mse"]) == ("rsend-authors", None, 0)
    assert (report["interval"]["psnr"], report["interval"]["mse"]) == (None, [0, 0])


def test_without_references_niqe_and_the_look_are_measured(evaluate, lay_out, dark_photo):
    photo = dark_photo[:192, 200:400]
    lay_out("photos/night.png", pixels=photo)
    lay_out("photos/out/night.png", pixels=gamma(photo))
    methods = ("--baseline", "gamma", "--results", "photos/out")
    ours, theirs = evaluate("photos", *methods, "--json")["results"]
    assert (ours["count"], ours["mean"]) == (1, theirs["mean"])
    assert ours["mean"]["niqe"] == pytest.approx(niqe(gamma(photo)))
    assert ours["mean"]["shadows_lifted"] == look.shadows_lifted(look.Look(photo), look.Look(gamma(photo)))
    assert ours["mean"]["highlights_kept"] is None
    assert "Scored without references: photos." in evaluate("photos", *methods, "--measures", "niqe")

    ours, theirs = evaluate("photos", *methods, "--measures", "Reframed, dim_mist", "--json")["results"]
    assert ours["mean"] == {"reframed": 0, "dim_mist": look.dim_mist(gamma, photo)}
    assert theirs["mean"] == {"reframed": None, "dim_mist": None}


def test_photos_whose_names_sound_like_pairs_can_be_scored_alone(evaluate, lay_out):
    lay_out("photos/dark street.png", "photos/clear sky.png")
    assert evaluate("photos", "--no-references", "--baseline", "input", "--json")["count"] == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("set --model dark --model dark", "dark is named twice"),
        ("set set", "set is named twice"),
        ("set --variant=--quick", "No such option"),
        ("set --variant='open", "closing quotation"),
        ("set --variant=--strength=9", "strength is 9"),
        ("set --measures lpips", "choose from psnr"),
        ("set/low --measures psnr", "found no references"),
        ("set/low set --references set/high", "once for each set"),
        ("set/low --references set/high --no-references", "contradict"),
        ("set --results absent", "absent is not a folder"),
        ("set --results name=", "is empty"),
        ("set --latex a.txt --markdown a.txt", "both name"),
    ],
)
def test_wrong_usage_is_named(evaluate, paired, arguments, message):
    paired("set", "1")
    with pytest.raises(UsageError, match=message):
        evaluate(*arguments.split())


def test_an_empty_set_and_a_damaged_photo_are_named(evaluate, tmp_path):
    with pytest.raises(UnmurkError, match="found no pictures"):
        evaluate(".")
    (tmp_path / "broken.png").write_text("no picture")
    with pytest.raises(UnmurkError, match=r"broken\.png"):
        evaluate(".")


@pytest.mark.parametrize("option", ["--csv", "--html", "--markdown", "--latex"])
@pytest.mark.parametrize("name", ["set/high/1.png", "link.csv"])
def test_a_report_never_overwrites_a_picture(evaluate, paired, tmp_path, option, name):
    paired("set", "1")
    (tmp_path / "link.csv").hardlink_to(tmp_path / "set/high/1.png")
    before = (tmp_path / name).read_bytes()
    with pytest.raises(UsageError):
        evaluate("set", "--baseline", "input", option, name)
    assert (tmp_path / name).read_bytes() == before


def test_reports_are_written_though_nobody_reads_the_table(paired, tmp_path):
    paired("set", "1")
    command = [sys.executable, "-m", "unmurk", "evaluate", "set", "--baseline", "input", "--csv", "a.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tmp_path) as process:
        process.stdout.close()
        process.wait(timeout=300)
    assert "low/1.png" in (tmp_path / "a.csv").read_text()


def test_a_function_that_works_in_place_spoils_no_other(paired, tmp_path):
    dark, fine = paired("set", "1")["1"]
    methods = [Function("in place", lambda pixels: np.multiply(pixels, 4, out=pixels)), Function("ours", enhance)]
    [evaluation] = compare([find_set(tmp_path / "set")], methods, ["psnr"]).evaluations
    assert evaluation.rows[0].values[:, 0] == pytest.approx([psnr(dark * 4, fine), psnr(enhance(dark), fine)])


def test_a_function_may_return_floats(paired, tmp_path):
    paired("set", "1")
    methods = [Function("bytes", lambda pixels: pixels * 4), Function("floats", lambda pixels: pixels * 4 / 255)]
    [evaluation] = compare([find_set(tmp_path / "set")], methods, ["psnr", "shadows_lifted", "dusk_step"]).evaluations
    np.testing.assert_array_equal(*evaluation.rows[0].values)


def test_the_time_is_that_of_the_method_once_it_is_loaded(paired, tmp_path):
    paired("set", "1")
    costs, spent = iter([50, 2]), []
    slow_at_first = Function("a", lambda pixels: spent.append(next(costs)) or pixels, clock=lambda: sum(spent))
    [evaluation] = compare([find_set(tmp_path / "set")], [slow_at_first], ["psnr"]).evaluations
    assert evaluation.overall[0].seconds == 2
