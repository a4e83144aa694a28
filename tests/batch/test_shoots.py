"""--series, --like, the amounts and the contact sheet, through the command."""

import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import Image
from systems import WINDOWS

from unmurk import Enhancer
from unmurk.files import restore_series
from unmurk.files.series import Shot, goals_of


@pytest.fixture
def dusk(here, fine_photo):
    """Twelve frames, whose names do not sort as text."""
    Path("in").mkdir()
    for number in range(12):
        noise = np.random.default_rng(number).normal(0, 1, (80, 120, 3))
        pixels = (fine_photo[::5, ::5] * (0.4 - 0.012 * number) + noise).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(f"in/f{number}.jpg", quality=97)
    return [f"f{number}.jpg" for number in range(12)]


def test_a_series_is_steady_resumes_to_the_same_bytes_and_is_the_librarys(dusk, enhance, contents):
    Path("in/f5b.jpg").write_bytes(b"\xff\xd8\xff")
    result = enhance("in", "-o", "out", "--series", "--fast")
    assert [name for name, status in result.statuses.items() if status != "restored"] == ["in/f5b.jpg"]
    assert np.abs(np.diff([np.mean(Image.open(f"out/{name}")) for name in dusk])).max() < 1.5

    whole = contents("out")
    for name in dusk[4:]:
        Path("out", name).unlink()
    statuses = enhance("in", "-o", "out", "--series", "--fast", "--threads", 1).statuses
    assert [statuses[f"in/{name}"] for name in dusk] == ["skipped"] * 4 + ["restored"] * 8
    assert contents("out") == whole

    list(restore_series(*([Path(folder, name) for name in dusk] for folder in ("in", "own")), Enhancer(fast=True)))
    assert contents("own") == whole


@pytest.mark.parametrize(("times", "order"), [("312", "10 a 2"), ("31 ", "2 10 a"), ("111", "2 10 a")])
def test_frames_go_by_capture_time_if_all_have_one_or_else_by_name(times, order, dark_photo):
    from unmurk.series import read

    enhancer = Enhancer(fast=True)
    reading = read(enhancer.prepare(dark_photo[::4, ::4]), enhancer)
    shots = {name: Shot(time.strip(), reading) for name, time in zip(["2", "10", "a"], times, strict=True)}
    assert list(goals_of(shots)) == order.split()


def test_like_is_an_input_whose_change_redoes_the_results(dusk, enhance):
    shutil.copy("in/f11.jpg", "model.jpg")
    arguments = "in/f0.jpg", "in/f11.jpg", "-o", "out", "--like", "model.jpg", "--fast"
    first, last = enhance(*arguments).lines.values()
    assert first["amounts"] == last["amounts"]
    assert np.mean(Image.open("out/f0.jpg")) > np.mean(Image.open("out/f11.jpg")) + 10
    shutil.copy("in/f0.jpg", "model.jpg")
    assert set(enhance(*arguments).statuses.values()) == {"restored"}
    assert enhance("in/f0.jpg", "-o", "model.jpg", "--like", "model.jpg", "--overwrite").returncode == 1
    assert enhance(*arguments, "--series").returncode == 2


def test_the_amounts_give_the_same_picture_again_and_the_xmp_has_them(dusk, enhance):
    (line,) = enhance("in/f0.jpg", "-o", "a.png").lines.values()
    given = [f"--{name.replace('_', '-')}={value}" for name, value in line["amounts"].items()]
    enhance("in/f0.jpg", "-o", "b.png", *given, "--strip-metadata")
    assert np.array_equal(Image.open("a.png"), Image.open("b.png"))
    assert line["amounts"]["shadows"] > 0
    assert f'unmurk:Shadows="{line["amounts"]["shadows"]}"'.encode() in Image.open("a.png").info["xmp"]
    assert b"unmurk" not in Path("b.png").read_bytes()


def test_the_contact_sheet_links_every_comparison_and_is_kept_once_edited(pictures, enhance):
    pictures("in/a.jpg", "in/sub/&lt;#é%41.png" if WINDOWS else 'in/sub/<b>"#?é%41.png')
    sheet = Path("out/index_unmurk_compare.html")
    for _ in range(2):
        assert enhance("in", "-o", "out", "--compare", "--fast").returncode == 0
        page = sheet.read_text("utf-8")
        assert "<b>" not in page
        links = {Path("out", unquote(link)) for link in re.findall(r'(?:href|src)="([^"#?]*)"', page)}
        assert links == {*Path("out").rglob("*.jpg"), *Path("out").rglob("*.png")}
    sheet.write_text(page + "My picks", "utf-8")
    assert enhance("in", "-o", "out", "--compare", "--fast").statuses[sheet.as_posix()] == "failed"
    assert sheet.read_text("utf-8").endswith("My picks")
