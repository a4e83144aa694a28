"""`unmurk enhance`, run as a user runs it."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image
from systems import WINDOWS, ctrl_c, linux_only, needs_symlinks, posix_only, slashed

MANY = [f"in/{number:03}.png" for number in range(24)]


def brightness(path):
    return np.asarray(Image.open(path)).mean()


def test_one_photo_is_restored_beside_itself_and_the_choice_is_told(pictures, run_unmurk):
    pictures("night.jpg")
    result = run_unmurk("enhance", "night.jpg")
    assert (result.returncode, result.stdout) == (0, "")
    assert "night.jpg: restored as dark -> night_unmurk.jpg" in result.stderr
    assert "on cpu" in result.stderr
    assert brightness("night_unmurk.jpg") > 2 * brightness("night.jpg")


def test_a_mixed_folder_is_reported_file_by_file_and_resumed(pictures, enhance, contents, fine_photo):
    pictures("in/dark.jpg", "in/deep/er/dark.png", "in/cut.jpg")
    pictures("in/fine.jpg", pixels=fine_photo)
    Path("in/cut.jpg").write_bytes(Path("in/cut.jpg").read_bytes()[:900])
    Path("in/empty.png").touch()
    Path("in/notes.txt").write_text("not a picture")
    before = contents("in")

    first = enhance("in", "-o", "out")
    failed = dict.fromkeys(["in/cut.jpg", "in/empty.png"], "failed")
    assert first.returncode == 1
    assert first.statuses == failed | {
        "in/dark.jpg": "restored",
        "in/deep/er/dark.png": "restored",
        "in/fine.jpg": "unchanged",
        "in/notes.txt": "skipped",
    }
    assert all(f"{name}: failed: {first.lines[name]['reason']}" in slashed(first.stderr) for name in failed)
    assert "empty" in first.lines["in/empty.png"]["reason"]
    assert [first.lines["in/dark.jpg"][key] for key in ("output", "task", "device")] == ["out/dark.jpg", "dark", "cpu"]
    written = contents("out")
    assert written.keys() == {"dark.jpg", "deep/er/dark.png", "fine.jpg"}
    assert written["fine.jpg"] == before["fine.jpg"]

    second = enhance("in", "-o", "out")
    assert second.statuses == dict.fromkeys(first.statuses, "skipped") | failed
    assert contents("out") == written

    third = enhance("in", "-o", "out", "--strength", "0.5")
    assert third.statuses == first.statuses
    assert contents("out")["dark.jpg"] != written["dark.jpg"]
    assert contents("in") == before


@needs_symlinks
def test_a_broken_link_fails(pictures, enhance):
    pictures("in/a.jpg")
    Path("in/broken.jpg").symlink_to("nowhere.jpg")
    assert enhance("in", "-o", "out").statuses == {"in/a.jpg": "restored", "in/broken.jpg": "failed"}


def test_a_picture_comes_out_the_same_alone_and_among_others(pictures, enhance, contents):
    pictures(*MANY[:6])
    enhance("in", "-o", "together")
    enhance(MANY[3], "-o", "alone")
    assert contents("alone")["003.png"] == contents("together")["003.png"]


def test_a_later_comparison_leaves_the_result_as_it_is(pictures, enhance):
    pictures("a.png")
    enhance("a.png")
    before = Path("a_unmurk.png").stat()
    line = enhance("a.png", "--compare").lines["a.png"]
    assert (line["status"], line["comparison"]) == ("skipped", "a_unmurk_compare.jpg")
    assert Path("a_unmurk.png").stat().st_ctime_ns == before.st_ctime_ns
    assert Image.open("a_unmurk_compare.jpg").width >= 2 * Image.open("a.png").width


@pytest.mark.parametrize(("arguments", "folder"), [([], "."), (["-o", "demo"], "demo")])
def test_the_sample_needs_no_input(here, enhance, contents, arguments, folder):
    result = enhance("--sample", *arguments)
    assert (result.returncode, list(result.statuses.values())) == (0, ["restored"])
    assert contents(folder).keys() == {"sample_unmurk.jpg", "sample_unmurk_compare.jpg"}


def test_any_name_is_restored_and_shown_as_text(pictures, run_unmurk, enhance):
    names = ["in/[red]a [1].jpg", "in/-x %d.jpg", "in/夜.jpg"]
    names += [] if WINDOWS else ["in/\x1b[2J\n.jpg"]
    names += [os.fsdecode(b"in/caf\xe9.jpg")] if sys.platform == "linux" else []
    pictures(*names)
    assert enhance("in", "-o", "out").statuses == dict.fromkeys(names, "restored")
    shown = run_unmurk("enhance", "in", "-o", "out").stderr
    assert "\x1b" not in shown
    assert len(shown.splitlines()) == len(names) + 1


@pytest.mark.skipif(not WINDOWS, reason="elsewhere the shell expands wildcards")
def test_wildcards_are_expanded_in_inputs_alone(pictures, enhance):
    pictures("a1.jpg", "a[1].jpg", "b.png", "c.png", "in/d.png", "in/e.jpg")
    assert enhance("a[1].jpg", "?.png", "-o", "1").lines.keys() == {"a[1].jpg", "b.png", "c.png"}
    assert enhance("in", "--include", "*.png", "-o", "2").statuses == {"in/d.png": "restored", "in/e.jpg": "skipped"}


HOSTILE = "\x1b]0;title\x07\x9b2J\u202e"


@posix_only
@pytest.mark.parametrize(
    "arguments",
    [
        ["enhance", f"{HOSTILE}.jpg"],
        ["enhance", "a.jpg", "-o", f"{HOSTILE}.pdf"],
        ["enhance", f"--{HOSTILE}.jpg"],
        ["enhance", "a.jpg", "--preset", HOSTILE],
        ["evaluate", ".", HOSTILE],
        ["evaluate", "set", "--baseline", "input"],
    ],
)
def test_no_message_lets_a_name_act_on_the_terminal(pictures, run_unmurk, arguments):
    pictures("a.jpg", f"set/low/{HOSTILE}.png", f"set/high/{HOSTILE}.png", f"set/high/spare{HOSTILE}.png")
    result = run_unmurk(*arguments)
    shown = result.stdout + result.stderr
    assert "\\x1b]0;title\\x07" in shown
    assert not set(shown) & set("\x1b\x07\x9b\u202e")


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["a.jpg", "--copy-others"],
        ["a.jpg", "-o", "out", "--copy-others", "--strip-metadata"],
        ["a.jpg", "--task", "haze", "--model", "dark"],
        ["a.jpg", "--mask", "absent.png"],
        ["a.jpg", "--task", "fog"],
        ["a.jpg", "--strength", "2"],
        ["a.jpg", "--ray", "nonsense"],
        ["a.jpg", "--sample"],
    ],
)
def test_wrong_usage_has_status_2_and_writes_nothing(pictures, enhance, arguments):
    pictures("a.jpg")
    result = enhance(*arguments)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert [path.name for path in Path().iterdir()] == ["a.jpg"]


@pytest.mark.parametrize("stop", [ctrl_c, subprocess.Popen.kill])
def test_a_stopped_run_is_finished_by_the_next(pictures, start_enhance, enhance, contents, dark_photo, stop):
    pictures(*MANY, pixels=dark_photo)
    process = start_enhance("in", "-o", "out", "--threads", 1)  # On many, the run could end before the signal.
    process.stdout.readline()
    stop(process)
    later = process.stdout.readlines()  # Before waiting: a pipe on Windows holds only a dozen lines.
    assert (process.wait(60) == 130) == (stop is ctrl_c)
    assert "Traceback" not in process.stderr.read()
    done = {f"in/{path.name}" for path in Path("out").glob("[0-9]*")}
    assert 0 < len(done) < len(MANY)
    if stop is ctrl_c:
        assert len(done) == 1 + len(later)

    assert enhance("in", "-o", "out").statuses == {name: "skipped" if name in done else "restored" for name in MANY}
    assert contents("out").keys() == contents("in").keys()
    assert all(brightness(path) > 2 * dark_photo.mean() for path in Path("out").glob("*.png"))


@posix_only
def test_a_write_that_fails_half_way_leaves_nothing_and_is_redone(pictures, enhance, contents, dark_photo):
    import resource

    pictures("in/large.png", pixels=dark_photo)
    pictures("in/small.jpg")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    result = enhance("in", "-o", "out", preexec_fn=limit_file_size)
    assert (result.returncode, result.statuses) == (1, {"in/large.png": "failed", "in/small.jpg": "restored"})
    assert "too large" in result.lines["in/large.png"]["reason"]
    assert contents("out").keys() == {"small.jpg"}
    assert enhance("in", "-o", "out").statuses == {"in/large.png": "restored", "in/small.jpg": "skipped"}


def on_terminal(start_enhance, *arguments):
    """What the command draws when its messages go to a terminal."""
    terminal, far_end = os.openpty()
    process = start_enhance(*arguments, stderr=far_end, env=os.environ | {"TERM": "xterm", "COLUMNS": "100"})
    os.close(far_end)
    drawn = b""
    with os.fdopen(terminal, "rb", buffering=0) as screen, pytest.raises(OSError, match="Input/output"):
        while True:
            drawn += screen.read(4096)
    assert process.wait() == 0
    return drawn.decode()


@linux_only
def test_a_terminal_shows_bars_for_the_files_and_for_a_clip(pictures, clip, start_enhance):
    pictures(*MANY[:4])
    clip("in/[b]night.mp4", frames=60)
    drawn = on_terminal(start_enhance, "in", "-o", "out")
    assert "5/5" in drawn
    assert "[b]night.mp4" in drawn


def test_options_for_clips_reach_the_encoder(clip, enhance):
    av = pytest.importorskip("av")
    clip("a.mkv", frames=5)
    assert enhance("a.mkv", "--compatible").lines["a.mkv"]["output"] == "a_unmurk.mp4"
    enhance("a.mkv", "--codec", "ffv1")
    for name, codec in [("a_unmurk.mp4", "h264"), ("a_unmurk.mkv", "ffv1")]:
        with av.open(name) as container:
            assert container.streams.video[0].cctx.codec.name == codec


def test_options_for_pictures_reach_the_encoder(here, enhance, dark_photo):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "someone"
    Image.fromarray(dark_photo).save("a.jpg", exif=exif, quality=90)
    enhance("a.jpg", "-o", "kept.jpg")
    enhance("a.jpg", "-o", "bare.jpg", "--strip-metadata", "--quality", "20")
    assert [b"someone" in Path(name).read_bytes() for name in ("kept.jpg", "bare.jpg")] == [True, False]
    assert Path("bare.jpg").stat().st_size < Path("kept.jpg").stat().st_size / 2


def test_ctrl_c_drops_the_clip_under_way(clip, start_enhance, contents, wait_until):
    clip("long.mp4", frames=3000)
    process = start_enhance("long.mp4", "-o", "out")
    wait_until(lambda: list(Path("out").glob(".*.part/.*.part")))
    ctrl_c(process)
    assert (process.wait(60), process.stdout.read(), contents("out")) == (130, "", {})


def test_one_photo_imports_nothing_heavy(pictures):
    pictures("a.jpg")
    command = [sys.executable, "-X", "importtime", "-m", "unmurk", "enhance", "a.jpg"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "numpy" in imported
    assert not imported & {"rich", "fsspec", "ray", "torch", "av", "pandas"}
