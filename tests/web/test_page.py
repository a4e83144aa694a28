"""The page in headless Chromium."""

import io
import os
import re
import shutil
import zipfile
from base64 import b64decode

import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from playwright.sync_api import expect, sync_playwright

from unmurk import Enhancer
from unmurk.evaluation.metrics import psnr
from unmurk.files import FileOptions, restore_file
from unmurk.settings import CONTROLS

OFFLINE = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", *OFFLINE.split()])


@pytest.fixture
def page(browser, client):
    with browser.new_context(viewport={"width": 1000, "height": 700}) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(60_000)
        page.asked = []
        page.on("request", lambda request: page.asked.append(request.url.removeprefix("blob:")))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(str(client.base_url))
        yield page
        assert not errors
        assert all(url.startswith(str(client.base_url)) for url in page.asked)


def pick(page, files):
    page.set_input_files("#picker", [{"name": name, "mimeType": "", "buffer": data} for name, data in files])


def settle(page):
    page.wait_for_selector("#viewer[aria-busy=false]:not(.blank)")


def shown_after(page):
    """The pixels of the preview, at its own size."""
    settle(page)
    return as_shown(page.get_by_alt_text("After"))


def as_shown(element):
    """An image element's pixels in sRGB, as the browser converts them."""
    script = """(image) => {
        const canvas = document.createElement("canvas");
        [canvas.width, canvas.height] = [image.naturalWidth, image.naturalHeight];
        canvas.getContext("2d").drawImage(image, 0, 0);
        return canvas.toDataURL().split(",")[1];
    }"""
    return Image.open(io.BytesIO(b64decode(element.evaluate(script)))).convert("RGB")


def download(page, button):
    with page.expect_download() as started:
        page.get_by_role("button", name=button, exact=True).click()
    return started.value.suggested_filename, started.value.path().read_bytes()


def as_the_command_writes(tmp_path, content, enhancer, **options):
    (tmp_path / "in.jpg").write_bytes(content)
    restore_file(tmp_path / "in.jpg", tmp_path / "out.jpg", enhancer, FileOptions(**options))
    return (tmp_path / "out.jpg").read_bytes()


def test_the_sample_by_keyboard_alone(page):
    expect(page.locator("#viewer")).to_be_hidden()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    settle(page)
    expect(page.locator("#detected")).to_contain_text("Detected")
    presses = {"#divider": "ArrowRight", "[value=auto]": "ArrowRight", "#strength": "ArrowLeft", "#actual": "Enter"}
    for selector, key in presses.items():
        for _ in range(20):
            if page.locator(f"{selector}:focus").count():
                break
            page.keyboard.press("Tab")
        page.keyboard.press(key)
    expect(page.locator("#divider")).to_have_attribute("aria-valuenow", "55")
    expect(page.locator(".status")).to_have_text("Set to dark · 95%")
    expect(page.locator("#actual")).to_have_attribute("aria-pressed", "true")


def test_the_preview_follows_the_controls_and_matches_the_download(page, dark_jpeg, decode, tmp_path):
    pick(page, [("night.jpg", dark_jpeg)])
    first = np.asarray(shown_after(page))
    page.get_by_label("Both", exact=True).check()
    page.get_by_label("Strength").first.fill("0.5")
    preview = np.asarray(shown_after(page))
    name, content = download(page, "Download")
    assert (name, content) == ("night_unmurk.jpg", as_the_command_writes(tmp_path, dark_jpeg, Enhancer("both", 0.5)))
    assert psnr(preview, decode(content)) > 38 > 25 > psnr(first, decode(content))
    assert sum(url.endswith("/uploads") for url in page.asked) == 1


def test_zoom_shows_the_full_picture_and_pans(page, dark_photo, encode, decode):
    pick(page, [("wide.png", encode(np.tile(dark_photo, (2, 2, 1))))])
    fitted, picture = shown_after(page), page.get_by_alt_text("After")
    page.get_by_role("button", name="100%").click()
    full, before = shown_after(page), picture.bounding_box()
    page.mouse.move(200, 300)
    page.mouse.down()
    page.mouse.move(150, 270)
    after = picture.bounding_box()
    assert (after["width"], after["x"] - before["x"], after["y"] - before["y"]) == pytest.approx(
        (1200, -50, -30), abs=1
    )
    page.mouse.up()
    result = Image.fromarray(decode(download(page, "Download")[1]))
    assert fitted.width < full.width == 1200
    assert psnr(np.asarray(full), np.asarray(result)) > 35
    assert psnr(np.asarray(fitted), np.asarray(result.resize(fitted.size, Image.Resampling.LANCZOS))) > 37


def test_a_zip_holds_the_good_files_and_names_stay_text(page, dark_jpeg, tmp_path):
    odd = "<img src=x onerror=alert(1)>.jpg"
    pick(page, [("a.jpg", dark_jpeg), ("cut.jpg", dark_jpeg[:9000]), ("A.jpg", dark_jpeg), (odd, dark_jpeg)])
    settle(page)
    expect(page.locator("li.failed")).to_have_text(re.compile(r"cut.jpg\s+The file is truncated"))
    expect(page.locator(".name").last).to_have_text(odd)
    page.get_by_text("Options for all files", exact=True).click()
    page.get_by_label("Remove location").check()
    archive = zipfile.ZipFile(io.BytesIO(download(page, "Download all")[1]))
    assert archive.namelist() == ["a.jpg", "A (2).jpg", "_img src=x onerror=alert(1)_.jpg"]
    expected = as_the_command_writes(tmp_path, dark_jpeg, Enhancer(), strip_metadata=True)
    assert {archive.read(name) for name in archive.namelist()} == {expected}
    expect(page.locator("#announcement")).to_have_text("3 of 4 files are in the zip")


@pytest.mark.parametrize("event", ["new DragEvent('drop', {dataTransfer", "new ClipboardEvent('paste', {clipboardData"])
def test_dropped_and_pasted_files_are_kept_until_removed_or_left(page, client, dark_jpeg, event, eventually):
    earlier = set(client.stored())
    script = f"""(bytes) => {{
        const transfer = new DataTransfer();
        for (const name of ["1.jpg", "2.jpg"]) transfer.items.add(new File([new Uint8Array(bytes)], name));
        document.dispatchEvent({event}: transfer}}));
    }}"""
    page.evaluate(script, list(dark_jpeg))
    expect(page.locator(".thumbnail img")).to_have_count(2)
    page.get_by_label("Remove 1.jpg").click()
    expect(page.locator("#name")).to_have_text("2.jpg")
    eventually(lambda: len(set(client.stored()) - earlier) == 1)
    page.reload()
    eventually(lambda: set(client.stored()) <= earlier)


@pytest.mark.parametrize(
    ("chunk", "data"), [(b"cICP", bytes([9, 13, 0, 1])), (b"gAMA", (100_000).to_bytes(4))], ids=["BT.2020", "linear"]
)
def test_previews_have_the_colours_that_the_browser_gives_the_file(page, fine_photo, encode, chunk, data):
    (info := PngImagePlugin.PngInfo()).add(chunk, data)
    pick(page, [("a.png", content := encode(fine_photo, pnginfo=info))])
    settle(page)
    script = """async (bytes) => {
        const image = Object.assign(new Image(), { src: URL.createObjectURL(new Blob([new Uint8Array(bytes)])) });
        return image.decode().then(() => image);
    }"""
    file = np.asarray(as_shown(page.evaluate_handle(script, list(content))))
    assert psnr(np.asarray(as_shown(page.get_by_alt_text("Before"))), file) > 32 > 25 > psnr(fine_photo, file)


def test_the_page_offers_every_task(page):
    offered = page.locator("[name=task]").evaluate_all("(inputs) => inputs.map((input) => input.value)")
    assert offered == list(CONTROLS["task"].choices)


def test_heic_is_shown(page, shared_data):
    page.set_input_files("#picker", shared_data / "formats/heic/RGBA_10__29x100.heif")
    assert shown_after(page).size == (29, 100)


def test_a_long_clip_shows_progress_and_is_cancelled_and_the_next_goes_on(page, dark_clip):
    pick(page, [("long.mp4", dark_clip(20_000))])
    expect(page.locator(".status")).to_contain_text("left")
    pick(page, [("short.mp4", dark_clip(10))])
    page.get_by_role("button", name="Cancel").first.click()
    expect(page.locator(".status")).to_have_text(["Cancelled", re.compile("Ready")])
    assert download(page, "Download")[0] == "short_unmurk.mp4"


def test_phone_width_in_both_themes(page, dark_jpeg):
    page.set_viewport_size({"width": 340, "height": 700})
    pick(page, [("a very long name " * 6 + ".jpg", dark_jpeg), ("b.jpg", dark_jpeg)])
    settle(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    levels = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        levels.append(Image.open(io.BytesIO(page.locator("#controls").screenshot())).convert("L").getpixel((2, 2)))
    assert levels[0] > 200 > 60 > levels[1]
