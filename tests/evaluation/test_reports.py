import csv
import io
import re
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from PIL import Image
from web.conftest import chromium, playwright  # noqa: F401 (fixtures)

ODD = r"""@a|b\|c <b>[red]x[/red](y) *z* _y_ `x` $1$ ~~w~~ &amp; 5% #1 {^} --"'"""
ODD_FILE = "=1+1 &amp; [red]"  # as odd as every file system allows


@pytest.fixture
def odd_run(evaluate, paired):
    """A comparison in which the set, a method and a picture have names that each format would act on."""
    paired("set", [ODD_FILE, *"2345"])
    sides = (f"{ODD}=set/low", "--references", "set/high")
    return lambda *options: evaluate(*sides, "--baseline", "gamma", "--results", f"{ODD}=set/low", *options)


@pytest.fixture
def visit(chromium, tmp_path):  # noqa: F811
    problems = []
    with chromium.new_context(viewport={"width": 1000, "height": 900}) as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        yield lambda name: page.goto((tmp_path / name).as_uri()) and page
    assert problems == []


def test_the_text_and_the_csv_hold_the_figures_of_the_json(odd_run):
    best, behind = odd_run("--json")["results"]
    text = odd_run("--csv", "a.csv")
    assert f"{ODD} (5)" in text
    assert re.search(rf"gamma +\*{best['mean']['psnr']:.2f} ", text)
    assert "[{:.2f}, {:.2f}]".format(*behind["interval"]["psnr"]) in text
    assert behind["from_best"]["psnr"][1] < 0

    rows = list(csv.DictReader(Path("a.csv").read_text("utf-8").splitlines()))
    assert list(rows[0])[:8] == ["name", "psnr", "ssim", "mse", "mae", "ad", "md", "scoring"]
    assert [row["name"] for row in rows[-2:]] == [f"'{ODD_FILE}.png", "mean"]
    assert (rows[-1]["set"], rows[-1]["method"], rows[-1]["seconds"]) == (f"'{ODD}", f"'{ODD}", "")
    assert [float(rows[-1][f"ssim_{end}"]) for end in ("low", "high")] == behind["interval"]["ssim"]


def test_one_method_on_one_set_lists_every_picture(evaluate, paired):
    paired("set", [ODD_FILE, "cup"])
    text = evaluate("set", "--baseline", "gamma", "--csv", "a.csv")
    rows = list(csv.DictReader(Path("a.csv").read_text("utf-8").splitlines()))
    assert [row["name"] for row in rows] == [f"low/{ODD_FILE}.png", "low/cup.png", "mean"]
    for row in rows:
        assert re.search(rf"{re.escape(row['name'])} +{float(row['psnr']):.2f}", text)


def test_names_stay_text_in_markdown(odd_run):
    odd_run("--markdown", "a.md")
    page = MarkdownIt().enable(["table", "strikethrough"]).render(Path("a.md").read_text("utf-8"))
    first, second = (re.findall("<td.*?>(.*?)</td>", row) for row in page.split("<tr>")[2:])
    assert "<" not in first[0] + second[1]
    assert (unescape(first[0]), unescape(second[1]), len(second)) == (f"{ODD} (5)", ODD, 6)
    assert re.fullmatch(r"<strong>[\d.]+</strong> \[[\d.]+, [\d.]+\]", first[2])


def test_names_stay_text_in_latex(odd_run):
    odd_run("--latex", "a.tex")
    rows = [line.split(" & ") for line in Path("a.tex").read_text("utf-8").splitlines() if line.endswith(r"\\")]
    assert {len(row) for row in rows} == {6}
    assert rows[1][2].startswith(r"\textbf{")
    assert rows[3][1] == (
        r"@a\textbar{}b\textbackslash{}\textbar{}c \textless{}b\textgreater{}{[}red{]}x{[}/red{]}(y) {*}z{*} \_y\_ "
        r"\textasciigrave{}x\textasciigrave{} \$1\$ \textasciitilde{}\textasciitilde{}w\textasciitilde{}"
        r"\textasciitilde{} \&amp; 5\% \#1 \{\textasciicircum{}\} -{}-{}\texttt{\char34}\textquotesingle{}"
    )


def test_the_page_shows_names_as_text_and_the_worst_picture_first(odd_run, visit):
    results = odd_run("--html", "a.html", "--json")["results"]
    page = visit("a.html")
    psnr = {one["name"]: one["psnr"] + two["psnr"] for one, two in zip(*(r["pictures"] for r in results), strict=True)}
    assert page.locator("h3").all_text_contents() == sorted(psnr, key=psnr.get)
    assert page.title() == f"gamma, {ODD} on {ODD}"
    assert page.locator("article").first.locator("b").all_text_contents() == ["Input", "gamma", ODD, "Reference"]


def test_crops_move_together_and_show_a_large_picture_at_full_size(evaluate, lay_out, visit):
    down, across = np.mgrid[:700, :900]
    # Red and green tell the place, and blue has lines that any reduction would blend.
    ruler = np.stack([across / 4, down / 4, 100 + across % 2 * 100], axis=2).astype(np.uint8)
    lay_out("set/low/1.png", "set/high/1.png", pixels=ruler)
    evaluate("set", "--baseline", "input", "--html", "a.html")
    page = visit("a.html")

    def centres():
        page.evaluate("new Promise(requestAnimationFrame)")
        shots = [np.array(Image.open(io.BytesIO(crop.screenshot())), int) for crop in page.locator(".crop").all()]
        middles = [shot[len(shot) // 2, shot.shape[1] // 2 - 4 :][:8] for shot in shots]
        assert len(middles) == 3
        assert all(np.ptp(middle[:, 2]) > 80 for middle in middles)
        return np.array([4 * middle[:, :2].mean(axis=0) for middle in middles])

    whole = page.locator(".whole").last
    box = whole.bounding_box()
    whole.click(position={"x": box["width"] * 400 / 900, "y": box["height"] * 300 / 700})
    assert abs(centres() - (400, 300)).max() < 10
    page.select_option("#zoom", "1")
    page.locator("article").press("ArrowDown")
    page.locator(".crop").first.drag_to(
        page.locator(".crop").first, source_position={"x": 50, "y": 50}, target_position={"x": 150, "y": 50}
    )
    assert abs(centres() - (300, 332)).max() < 10
