"""The page's controls and its look, in headless Chromium."""

import io
import re

import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from playwright.sync_api import expect
from web.user import as_shown, unzipped

from unmurk import Enhancer
from unmurk.evaluation.metrics import psnr
from unmurk.settings import AMOUNTS, CONTROLS


def test_the_main_path(user, dark_jpeg, decode, as_the_command_writes):
    user.pick([("night.jpg", dark_jpeg), ("other.jpg", dark_jpeg)])
    first = user.after()
    user.page.get_by_label("Both", exact=True).check()
    user.slider("Strength").fill("0.5")
    preview = user.after()
    saved, content = user.download()
    assert (saved, content) == ("night_unmurk.jpg", as_the_command_writes(dark_jpeg, task="both", strength=0.5))
    assert psnr(preview, decode(content)) > 36 > 28 > psnr(first, decode(content))
    archive = unzipped(user.download("Download all")[1])
    assert archive == {"night_unmurk.jpg": content, "other_unmurk.jpg": as_the_command_writes(dark_jpeg)}
    assert user.proxy.count("POST /uploads$") == 2


def test_the_sample_by_keyboard_alone(user):
    page = user.page
    expect(page.locator("#viewer")).to_be_hidden()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    user.settle()
    presses = {"#divider": "ArrowRight", "#actual": "Enter", "[value=auto]": "ArrowRight", "#strength": "ArrowLeft"}
    for selector, key in presses.items():
        for _ in range(20):
            if page.locator(f"{selector}:focus").count():
                break
            page.keyboard.press("Tab")
        page.keyboard.press(key)
    expect(page.locator("#divider")).to_have_attribute("aria-valuenow", "55")
    expect(page.locator("#actual")).to_have_attribute("aria-pressed", "true")
    expect(page.get_by_label("Dark", exact=True)).to_be_checked()
    expect(user.slider("Strength")).to_have_attribute("aria-valuetext", "99%")
    offered = page.locator("[name=task]").evaluate_all("(inputs) => inputs.map((input) => input.value)")
    assert offered == list(CONTROLS["task"].choices)


def test_sliders_start_where_auto_put_them_and_are_reset_and_undone(user, dark_photo, encode):
    user.pick([("a.png", encode(dark_photo))])
    automatic, amounts = user.after(), Enhancer().analyze(dark_photo).amounts
    assert {name: float(user.page.input_value(f"#{name}")) for name in AMOUNTS} == pytest.approx(vars(amounts))
    expect(user.button("Reset shadows")).to_be_disabled()

    box = user.slider("Shadows").bounding_box()
    user.page.mouse.move(box["x"] + box["width"] / 2, middle := box["y"] + box["height"] / 2)
    user.page.mouse.down()
    user.page.mouse.move(box["x"] + box["width"] / 8, middle, steps=5)
    user.page.mouse.up()
    dragged = user.after()
    assert dragged.mean() < automatic.mean() - 10
    user.button("Reset shadows").click()
    np.testing.assert_array_equal(user.after(), automatic)
    user.button("Undo").click()
    np.testing.assert_array_equal(user.after(), dragged)
    user.page.keyboard.press("Control+z")  # The whole drag.
    expect(user.button("Undo")).to_be_disabled()
    expect(user.slider("Shadows")).to_have_attribute("aria-valuetext", f"Auto · {amounts.shadows:.0%}")
    user.button("Redo").click()
    np.testing.assert_array_equal(user.after(), dragged)


def test_the_histogram_marks_what_is_clipped(user, encode):
    pixels = np.full((192, 192, 3), 120, np.uint8)
    pixels[:48], pixels[-96:] = 0, 255
    user.pick([("a.png", encode(pixels)), ("b.png", encode(pixels[48:96]))])
    expect(user.page.locator("#histogram span")).to_have_text(["25.0% black", "50.0% clipped"])
    user.open(1)
    level = user.after().mean() / 255
    expect(user.page.locator("#histogram .lit")).to_have_count(0)
    tallest = """(level) => {
        const { data } = document.querySelector("#histogram canvas").getContext("2d").getImageData(0, 90, 600, 1);
        return Math.abs(data.findIndex((value) => value) / data.length - level) < 0.03;
    }"""
    user.page.wait_for_function(tallest, arg=level)


def test_settings_are_copied_to_all_and_auto_stays_auto(user, dark_photo, fine_photo, encode):
    user.pick([("a.png", encode(dark_photo)), ("b.png", encode(fine_photo))])
    user.slider("Strength").fill("0.8")
    user.button("Copy to all").click()
    user.open(1)
    expect(user.slider("Strength")).to_have_value("0.8")
    assert psnr(user.after(), fine_photo) > 33
    user.button("Undo").click()
    user.expect_statuses("Edited", "Looks fine$")


def test_a_match_is_the_commands_like(user, serve, dark_photo, encode, decode, as_the_command_writes, tmp_path):
    first, second = (
        encode(np.ascontiguousarray(part), "JPEG") for part in (dark_photo[:, :400], dark_photo[:, 200:] * 3)
    )
    (tmp_path / "first.jpg").write_bytes(first)
    expected = as_the_command_writes(second, like=tmp_path / "first.jpg", exposure=-0.5)
    user.pick([("first.jpg", first), ("second.jpg", second)])
    user.slider("Exposure").fill("-0.5")
    user.button("Match the others to this one").click()
    user.expect_statuses("Matched", "Matched")
    user.proxy.port = serve().base_url.port
    assert unzipped(user.download("Download all")[1])["second_unmurk.jpg"] == expected
    user.button("Remove first.jpg").click()
    user.page.reload()
    assert psnr(matched := user.after(), decode(expected)) > 33
    user.button("Reset the match").click()
    assert psnr(user.after(), matched) < 33


def test_a_preset_gives_the_command_the_pages_file(user, dark_jpeg, run_unmurk, tmp_path):
    page = user.page
    user.pick([("a.jpg", dark_jpeg)])
    user.slider("Exposure").fill("-0.5")
    user.slider("White balance").fill("1")
    page.get_by_label("Photo format").select_option("PNG")
    page.get_by_label("Long edge").fill("300")
    page.get_by_label("Best noise removal").check()
    name, content = user.download()
    picture = Image.open(io.BytesIO(content))
    assert (name, picture.format, max(picture.size)) == ("a_unmurk.png", "PNG", 300)
    preset = user.download("Save preset")[1]
    (tmp_path / "a.jpg").write_bytes(dark_jpeg)
    (tmp_path / "look.toml").write_bytes(preset)
    run_unmurk("enhance", "a.jpg", "--preset", "look.toml", cwd=tmp_path)
    assert (tmp_path / name).read_bytes() == content

    def load(text):
        page.set_input_files("#preset-picker", {"name": "look.toml", "mimeType": "", "buffer": text.encode("utf-16")})

    user.button("Reset all").click()
    page.get_by_label("Best noise removal").uncheck()
    load(preset.decode().replace("\n", "\r\n") + "threads = 2")
    expect(user.messages).to_contain_text("did not use threads")
    assert user.download("Save preset")[1] == preset
    load("shadows = 3")
    expect(user.messages).to_contain_text("Could not use look.toml: shadows is 3")


def test_zoom_shows_the_full_picture_and_pans(user, dark_photo, encode, decode):
    user.pick([("wide.png", encode(np.tile(dark_photo, (2, 2, 1))))])
    fitted, picture = user.after(), user.page.get_by_alt_text("After")
    user.page.get_by_role("button", name="100%").click()
    full, before = user.after(), picture.bounding_box()
    user.page.mouse.move(450, 300)
    user.page.mouse.down()
    user.page.mouse.move(400, 270)
    after = picture.bounding_box()
    moved = after["width"], after["x"] - before["x"], after["y"] - before["y"]
    assert moved == pytest.approx((1200, -50, -30), abs=1)
    user.page.mouse.up()
    result = Image.fromarray(decode(user.download()[1]))
    assert fitted.shape[1] < full.shape[1] == 1200
    assert psnr(full, np.asarray(result)) > 35
    assert psnr(fitted, np.asarray(result.resize(fitted.shape[1::-1], Image.Resampling.LANCZOS))) > 35


def test_the_original_is_never_labelled_after(user, dark_jpeg):
    user.pick([("a.jpg", dark_jpeg), ("b.jpg", dark_jpeg)])
    user.settle()
    box = user.page.locator("#after-tag").bounding_box()
    labelled = user.page.screenshot(clip=box)
    user.page.locator("#divider").press("End")
    covered = user.page.screenshot(clip=box)
    user.page.locator("#after-tag").evaluate("(tag) => tag.hidden = true")
    assert labelled != covered == user.page.screenshot(clip=box)
    user.open(1)
    expect(user.page.locator("#divider")).to_have_attribute("aria-valuenow", "50")


def test_a_zip_names_what_it_lacks_and_names_stay_text(user, dark_jpeg, as_the_command_writes):
    odd = '<img src=x onerror="alert(1)">.jpg'
    user.pick([("a.jpg", dark_jpeg), ("cut.jpg", dark_jpeg[:9000]), ("A.jpg", dark_jpeg), (odd, dark_jpeg)])
    expect(user.page.locator("li.failed")).to_have_text(re.compile(r"cut.jpg\s+The file is truncated"))
    expect(user.page.locator(".name").last).to_have_text(odd)
    user.page.get_by_label("Remove location").check()
    archive = unzipped(user.download("Download all")[1])
    assert set(archive) == {"A_unmurk.jpg", "a_2_unmurk.jpg", "_img src=x onerror=_alert(1)___unmurk.jpg"}
    assert set(archive.values()) == {as_the_command_writes(dark_jpeg, strip_metadata=True)}
    expect(user.messages).to_contain_text("3 of 4 files are in the zip. Left out: cut.jpg (the file is truncated")


def test_a_dropped_folder_keeps_its_shape_and_only_its_photos(user, dark_jpeg, tmp_path):
    for name in ("a.jpg", "a.xmp", "Thumbs.db", "._a.jpg", "README", "day 2/a.jpg"):
        (path := tmp_path / "trip" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(dark_jpeg)
    devtools = user.page.context.new_cdp_session(user.page)
    data = {"items": [], "files": [str(tmp_path / "trip")], "dragOperationsMask": 1}
    for event in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": event, "x": 300, "y": 300, "data": data})
    expect(user.messages).to_contain_text("Skipped 3 files of another kind: a.xmp, README, Thumbs.db")
    assert list(unzipped(user.download("Download all")[1])) == ["trip/a_unmurk.jpg", "trip/day 2/a_unmurk.jpg"]


def test_a_pasted_photo_is_added(user, dark_jpeg):
    script = """(bytes) => {
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([new Uint8Array(bytes)], "image.jpg"));
        document.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
    }"""
    user.page.evaluate(script, list(dark_jpeg))
    assert user.after().shape == (400, 600, 3)


@pytest.mark.parametrize(
    ("chunk", "data"), [(b"cICP", bytes([9, 13, 0, 1])), (b"gAMA", (100_000).to_bytes(4))], ids=["BT.2020", "linear"]
)
def test_previews_have_the_colours_that_the_browser_gives_the_file(user, fine_photo, encode, chunk, data):
    (info := PngImagePlugin.PngInfo()).add(chunk, data)
    user.pick([("a.png", content := encode(fine_photo, pnginfo=info))])
    user.settle()
    script = """async (bytes) => {
        const image = Object.assign(new Image(), { src: URL.createObjectURL(new Blob([new Uint8Array(bytes)])) });
        return image.decode().then(() => image);
    }"""
    file = as_shown(user.page.evaluate_handle(script, list(content)))
    assert psnr(as_shown(user.page.get_by_alt_text("Before")), file) > 32 > 25 > psnr(fine_photo, file)


def test_heic_is_shown(user, shared_data):
    user.page.set_input_files("#picker", shared_data / "formats/heic/RGBA_10__29x100.heif")
    assert user.after().shape[:2] == (100, 29)


@pytest.mark.parametrize("size", [(320, 568), (760, 360)], ids=["upright", "on its side"])
def test_on_a_phone_all_is_in_reach(user, dark_jpeg, size):
    page = user.page
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    user.pick([("a very long name " * 6 + ".jpg", dark_jpeg), ("cut.jpg", dark_jpeg[:9000]), ("a.xmp", b"")])
    expect(user.messages.locator("p")).to_be_in_viewport(ratio=1)
    expect(page.locator("#tabs .faults")).to_have_text("1 problem")
    user.settle()
    user.slider("White balance").scroll_into_view_if_needed()
    expect(page.get_by_alt_text("After")).to_be_in_viewport(ratio=0.99)
    too_small = """() => [...document.querySelectorAll("button, select, summary, input, #divider")]
        .filter((each) => each.checkVisibility())
        .map((each) => (each.type === "checkbox" ? each.labels[0] : each))
        .filter((each) => Math.min(each.offsetWidth, each.offsetHeight) < 44)
        .map((each) => each.outerHTML)"""
    overflow = (
        "[...document.querySelectorAll('html, header, #adjust, #files')].map((e) => e.scrollWidth - e.clientWidth)"
    )
    for tab in ("adjust", "files"):
        page.check(f"[value={tab}]")
        assert (page.evaluate(too_small), page.evaluate(overflow)) == ([], [0] * 4)
    user.open(1)
    expect(page.locator("#status")).to_contain_text("truncated")
    expect(page.locator("#status")).to_be_in_viewport()


def test_both_themes(user):
    levels = []
    for scheme in ("light", "dark"):
        user.page.emulate_media(color_scheme=scheme)
        levels.append(Image.open(io.BytesIO(user.page.screenshot())).convert("L").getpixel((2, 2)))
    assert levels[0] > 200 > 60 > levels[1]
