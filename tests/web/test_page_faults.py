"""The page keeps its work, and shows what is so, whatever happens between it and the server."""

import io
import re
import subprocess

import av
import numpy as np
import pytest
from playwright.sync_api import expect
from web.user import unzipped

from unmurk.evaluation.metrics import psnr

LONG = 20_000  # Frames: more than any test waits for.


@pytest.fixture(autouse=True)
def no_clip_left_running(user):
    yield
    for cancel in user.button("Cancel", user.rows).all():
        cancel.click()
    expect(user.button("Cancel", user.rows)).to_have_count(0)


def test_the_list_its_settings_and_running_work_come_back(user, client, dark_jpeg, dark_clip, eventually):
    page, earlier = user.page, set(client.stored())
    user.pick([("a.jpg", dark_jpeg), ("b.jpg", dark_jpeg), ("long.mp4", dark_clip(LONG))])
    user.expect_statuses("Dark", "Dark", "left")
    user.open(1)
    user.slider("Strength").fill("0.4")
    page.get_by_label("Photo format").select_option("PNG")
    page.reload()
    page.goto(f"{user.proxy.url}api/health")
    page.go_back()
    user.expect_statuses("Dark$", "Edited", r"^\d+% · .* left")
    expect(page.locator("#name")).to_have_text("b.jpg")
    expect(user.slider("Strength")).to_have_value("0.4")
    expect(page.get_by_label("Photo format")).to_have_value("png")
    assert (user.proxy.count("POST /uploads$"), user.proxy.count("/results$")) == (3, 1)

    other_tab = page.context.new_page()
    other_tab.goto(user.proxy.url)
    expect(other_tab.locator("#files li")).to_have_count(3)
    for _ in range(20):
        user.slider("Strength").press("ArrowRight")
    other_tab.locator(".open").nth(1).click()
    for tab in (other_tab, page):
        expect(tab.locator("#strength")).to_have_value("0.6")
    other_tab.get_by_label("Remove a.jpg").click()
    user.expect_statuses("Edited", "left")
    user.button("Remove all").click()
    expect(other_tab.locator("#welcome")).to_be_visible()
    eventually(lambda: set(client.stored()) <= earlier)


def test_leaving_in_mid_upload_is_warned_of_and_a_removal_is_undone(user, dark_jpeg):
    with user.proxy.fault("hold", "POST /uploads$"):
        user.pick([("a.jpg", dark_jpeg)])
        user.slider("Strength").fill("0.4")
        user.page.click("h1")  # Browsers ask only on a page that has been clicked.
        with user.page.expect_event("dialog") as asked:
            user.page.close(run_before_unload=True)
        asked.value.dismiss()
    before = user.after()
    user.button("Remove a.jpg").click()
    user.button("Undo").click()
    np.testing.assert_array_equal(user.after(), before)


def test_after_a_restart_files_are_sent_again_or_asked_for(user, serve, dark_jpeg, as_the_command_writes):
    user.pick([("old.jpg", dark_jpeg)])
    user.slider("Strength").fill("0.4")
    user.settle()
    user.page.reload()  # The page now holds only the next file's bytes.
    user.pick([("new.jpg", dark_jpeg)])
    user.wait_for_uploads(2)
    with user.proxy.fault("drop"):
        user.button("Download all").click()
        expect(user.messages).to_contain_text("The server is out of reach")
        user.expect_statuses("Waiting for the server", "Waiting for the server")
        user.proxy.port = serve(token="a-new-token").base_url.port
    expect(user.messages).to_contain_text("The server has a new token")

    def give_the_token():
        tab = user.page.context.new_page()
        tab.goto(user.proxy.url)
        for token, heading in ("wrong", "This server needs its token"), ("a-new-token", "That token is wrong"):
            expect(tab.get_by_role("heading")).to_have_text(heading)
            tab.get_by_label("Token").fill(token)
            tab.get_by_role("button", name="Open").click()
        expect(tab.locator("#files li")).to_have_count(2)
        tab.close()

    assert list(unzipped(user.saved_by(give_the_token)[1])) == ["new_unmurk.jpg"]
    expect(user.messages).to_have_text(
        re.compile(r"^\s*1 of 2 files are in the zip. Left out: old.jpg \(the server no")
    )
    user.expect_statuses("add it again", "Ready")
    user.pick([("old.jpg", dark_jpeg)])
    user.expect_statuses("Edited", "Ready")
    assert user.download() == ("old_unmurk.jpg", as_the_command_writes(dark_jpeg, strength=0.4))


def test_a_loss_of_the_network_is_ridden_out(user, eventually):
    with user.proxy.fault("drop"):
        user.button("Try the sample").click()
        expect(user.messages).to_contain_text("out of reach")
    bright = user.after()
    expect(user.messages).to_be_empty()
    with user.proxy.fault(502):
        user.slider("Exposure").fill("-2")
        expect(user.page.locator("#after-tag")).to_have_text("Updating…")
        expect(user.page.get_by_alt_text("After")).to_have_css("opacity", "0.25")
    dim = user.after()
    with user.proxy.fault("cut", "draft"):
        asked = user.proxy.count("draft")
        user.slider("Exposure").fill("0")
        eventually(lambda: user.proxy.count("draft") > asked)
    np.testing.assert_array_equal(user.after(), bright)
    assert dim.mean() < bright.mean() - 10


def test_a_failed_preview_leaves_no_old_picture(user, dark_jpeg, decode):
    page = user.page
    user.pick([("a.jpg", dark_jpeg)])
    user.settle()
    with user.proxy.fault(500, "previews/finished"):
        with user.proxy.fault(500, "previews/draft"):
            user.slider("Strength").fill("0.3")
            expect(page.locator("#notice")).to_contain_text("The preview failed")
            expect(page.get_by_alt_text("After")).to_be_hidden()
        user.button("Try again").click()
        user.settle()
        expect(page.locator("#after-tag")).to_have_text("Draft")
        expect(page.locator("#notice")).to_contain_text("The preview failed")
    user.button("Try again").click()
    assert psnr(user.after(), decode(user.download()[1])) > 36
    expect(page.locator("#notice")).to_be_hidden()


def test_a_download_is_a_snapshot_and_finishes(user, dark_jpeg, dark_clip, as_the_command_writes):
    page = user.page
    user.pick([("long.mp4", dark_clip(LONG))])
    user.expect_statuses("left")
    user.pick([("a.jpg", dark_jpeg), ("b.jpg", dark_jpeg), ("short.mp4", dark_clip(10))])
    user.expect_statuses("left", "Dark", "Dark", "Waiting for its turn")
    user.button("Download all").click()
    expect(user.messages).to_contain_text("2 of 4 ready")
    user.slider("Strength").fill("0.2")
    page.get_by_label("Remove location").check()
    for name in ("b.jpg", "short.mp4"):
        user.button(f"Remove {name}").click()
    page.reload()
    expect(user.messages).to_contain_text("2 of 4 ready")

    with user.proxy.fault("drop", "/file$"):
        user.button("Cancel", user.rows).click()
        expect(user.button("Save", user.messages)).to_be_visible()
        user.button("Remove all").click()
    archive = unzipped(user.saved_by(page.reload)[1])
    expect(user.messages).to_contain_text("3 of 4 files are in the zip. Left out: long.mp4 (cancelled)")
    assert archive["a_unmurk.jpg"] == archive["b_unmurk.jpg"] == as_the_command_writes(dark_jpeg)
    with av.open(io.BytesIO(archive["short_unmurk.mp4"])) as clip:
        assert len(list(clip.decode(video=0))) == 10


def test_clips_keep_their_work_when_options_change(user, dark_clip):
    user.pick([("short.mp4", dark_clip(10))])
    user.expect_statuses("Ready")
    user.pick([("long.mp4", dark_clip(LONG))])
    user.expect_statuses("Ready", "left")
    user.page.get_by_label("Remove location").check()
    user.expect_statuses("Restored with earlier settings", "With earlier settings: .* left")
    user.button("Undo").click()
    user.expect_statuses("Ready", r"^\d+% .* left")
    user.open(0)
    assert user.download()[0] == "short_unmurk.mp4"

    user.button("Cancel", user.rows).click()
    user.expect_statuses("Ready", "Cancelled")
    user.slider("Strength").fill("0.5")
    user.button("Restore again", user.rows).click()
    user.expect_statuses("Edited · Ready", "Cancelled")
    assert list(unzipped(user.download("Download all")[1])) == ["short_unmurk.mp4"]
    expect(user.messages).to_contain_text("Left out: long.mp4 (cancelled)")
    user.expect_statuses("Ready", "Cancelled")
    user.button("Restore", user.rows).click()
    user.expect_statuses("Ready", "left")


def test_a_clip_that_the_browser_cannot_play_is_played_as_a_copy(user, dark_clip, tmp_path):
    (tmp_path / "in.mp4").write_bytes(dark_clip(10))
    # A result of this depth is HEVC, and with sound a browser that lacks HEVC reports no error.
    arguments = "-i in.mp4 -f lavfi -i sine=d=0.4 -c:v libx265 -x265-params log-level=none -pix_fmt yuv420p10le out.mp4"
    subprocess.run(["ffmpeg", "-v", "error", *arguments.split()], cwd=tmp_path, check=True)
    user.pick([("deep.mp4", (tmp_path / "out.mp4").read_bytes())])
    user.button("Play", user.rows).click()
    expect(user.page.locator("#player p")).to_contain_text("as a copy for this browser")
    expect(user.page.locator("video")).to_have_js_property("videoWidth", 320)
    user.button("Close").click()
    with av.open(io.BytesIO(user.download()[1])) as clip:
        assert clip.streams.video[0].cctx.name == "hevc"
