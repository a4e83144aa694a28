"""Pipes, segments and numbered frames, through the command, and the library's iterator."""

import io
import json
import subprocess
import sys
from threading import Timer

import av
import numpy as np
import pytest
from PIL import Image
from systems import OWN_TERMINAL, ctrl_c, posix_only

import unmurk
from unmurk.files import FileOptions, restore_file
from unmurk.media.video import preview_frame
from unmurk.media.video.frames import ClipFrame
from unmurk.streams.addresses import Pipe, shown
from unmurk.streams.feed import open_feed

COMMAND = [sys.executable, "-m", "unmurk", "enhance", "--fast"]


def piped(*arguments, input=b""):
    return subprocess.run([*COMMAND, *map(str, arguments)], input=input, capture_output=True, timeout=120)


def test_a_picture_passes_through_a_pipe(dark):
    source = io.BytesIO()
    Image.fromarray(dark).save(source, "PNG")
    result = Image.open(io.BytesIO(piped("-", input=source.getvalue()).stdout))
    assert result.format == "PNG"
    assert np.array_equal(result, unmurk.enhance(dark, fast=True))


@pytest.mark.parametrize(
    ("name", "options", "format"),
    [("a.nut", "-c:v rawvideo -c:a pcm_s16le", "same"), ("a.ts", "-c:v libx264 -c:a aac", "mp4"), ("a.mp4", "", "ts")],
)
def test_a_piped_clip_loses_no_frame_and_no_sound(tmp_path, make_clip, times, ffmpeg, decoded, name, options, format):
    source, target = make_clip(name, options, seconds=1), tmp_path / "result"
    done = piped("-", "-o", "-", "--format", format, input=source.read_bytes())
    target.write_bytes(done.stdout)
    assert b"25 frames, 0 lost" in done.stderr
    assert np.diff(times(target)) == pytest.approx([0.04] * 24, abs=1e-3)
    assert len(ffmpeg("-i", target, "-ar", 8000, "-f", "u8", "-")) == pytest.approx(8000, abs=600)
    assert decoded(target).mean() > 1.5 * decoded(source).mean()


@pytest.mark.parametrize(
    ("name", "options", "into_frame"),
    [
        *((name, "", 0) for name in ("a.mkv", "a.avi", "a.wmv")),  # These state their length.
        *((name, "", 20) for name in ("a.ts", "a.y4m", "a.nut", "a.flv")),
        ("a.mkv", "-live 1 -cluster_time_limit 50", 20),
    ],
)
@pytest.mark.parametrize("is_piped", [True, False])
def test_a_source_that_breaks_off_is_refused_or_salvaged(make_clip, name, options, into_frame, is_piped):
    def frames(data, salvage=False):
        path.write_bytes(data)
        source = Pipe(data[:4096], io.BufferedReader(io.BytesIO(data[4096:]), 100)) if is_piped else path
        with open_feed(source, 1, salvage=salvage) as feed:
            return sum(isinstance(item, ClipFrame) for item in feed), feed.reader.is_damaged

    path = make_clip(name, f"-an -vf noise=alls=40:allf=t {options}")
    with av.open(path) as clip:
        whole, place = path.read_bytes(), [packet.pos for packet in clip.demux()][7] + into_frame
    assert frames(whole) == (10, False)
    with pytest.raises(unmurk.UnmurkError, match=r"cut off|damaged"):
        frames(whole[:place])
    assert frames(whole[:place], salvage=True) in [(count, True) for count in range(5, 9)]


@posix_only  # Windows runs no handler while a read waits.
def test_ctrl_c_ends_a_pipe_that_has_stalled(tmp_path, make_clip, eventually):
    data = make_clip("a.nut", "-an -c:v rawvideo", seconds=1).read_bytes()
    with subprocess.Popen([*COMMAND, "-", "-o", tmp_path / "%d.png"], stdin=subprocess.PIPE, **OWN_TERMINAL) as process:
        try:
            process.stdin.write(data[:-9000])
            process.stdin.flush()
            eventually((tmp_path / "24.png").exists)
            ctrl_c(process)
            assert process.wait(60) == 130
        finally:
            process.kill()


def test_a_file_in_the_way_is_kept(tmp_path, make_clip, times):
    source, target = make_clip("a.mkv").read_bytes(), tmp_path / "b.mp4"
    target.write_bytes(b"mine")
    done = piped("-", "-o", target, "--json", input=source)
    assert (done.returncode, json.loads(done.stdout)["status"], target.read_bytes()) == (1, "failed", b"mine")
    assert piped("-", "-o", target, "--overwrite", input=source).returncode == 0
    assert len(times(target)) == 10


def test_segments_hold_every_frame_once(tmp_path, make_clip, times, streams):
    piped(make_clip("a.mp4", seconds=2.4), "-o", tmp_path / "parts", "--segment", 1)
    parts = sorted((tmp_path / "parts").iterdir())
    assert [(part.name, len(times(part)), len(streams(part))) for part in parts] == [
        (f"00000{number}.mkv", frames, 2) for number, frames in ((1, 25), (2, 25), (3, 10))
    ]


def test_numbered_frames_and_the_iterator_agree(tmp_path, make_clip, ffmpeg):
    ffmpeg("-i", make_clip("flat.mp4"), "-c", "copy", "-metadata:s:v", "rotate=90", source := tmp_path / "a.mp4")
    piped(source, "-o", tmp_path / "frames" / "%03d.png")
    paths, frames = sorted((tmp_path / "frames").iterdir()), list(unmurk.enhance_frames(source, bgr=True))
    assert [path.name for path in paths] == [f"{number:03d}.png" for number in range(1, 11)]
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(10) / 25)
    for path, frame in zip(paths, frames, strict=True):
        assert (frame.pixels.shape, frame.pixels.flags.c_contiguous) == (preview_frame(source).shape, True)
        assert np.array_equal(Image.open(path), frame.pixels[..., ::-1])


@pytest.mark.parametrize(
    ("arguments", "input", "status", "words"),
    [
        (["-"], b"", 1, "the pipe is empty"),
        (["-"], b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:1,\na.ts\n", 1, "not a picture"),
        (["-", "-", "-o", "-"], b"", 2, "one input"),
        (["-", "--compare"], b"", 2, "--compare does not work"),
        (["-", "-o", "ftp://me:secret@127.0.0.1/a"], b"", 2, "cannot write to ftp://127.0.0.1:"),
    ],
)
def test_what_cannot_work_is_explained(arguments, input, status, words):
    done = piped(*arguments, input=input)
    assert (done.returncode, done.stdout, words in done.stderr.decode()) == (status, b"", True)


@pytest.mark.parametrize(
    "rest",
    ["me:SECRET@cam/a", "me:S@SECRET@cam", "me:1/SECRET@cam", "SECRET:1#2@cam", "cam?pw=S@SECRET", "cam/pw=SECRET"],
)
def test_no_password_is_shown(rest):
    assert shown(f"RTSP://{rest}") in ("rtsp://cam", "rtsp://...")


def test_watching_restores_a_file_once_it_has_arrived(tmp_path, dark):
    (inbox := tmp_path / "inbox").mkdir()
    Image.fromarray(dark).save(inbox / "early.png")
    whole = (inbox / "early.png").read_bytes()
    with subprocess.Popen([*COMMAND, inbox, "--watch", "--json"], stdout=subprocess.PIPE, **OWN_TERMINAL) as watcher:
        (limit := Timer(120, watcher.kill)).start()
        try:
            assert json.loads(watcher.stdout.readline())["status"] == "restored"
            (inbox / "late.png").write_bytes(whole[:500])
            assert json.loads(watcher.stdout.readline())["status"] == "failed"  # Its sender has stalled.
            (inbox / "late.png").write_bytes(whole)
            assert json.loads(watcher.stdout.readline())["output"] == str(inbox / "late_unmurk.png")
        finally:
            ctrl_c(watcher)
            rest = watcher.stdout.read()
            limit.cancel()
    assert (watcher.returncode, rest) == (130, b"")
    assert (inbox / "late_unmurk.png").read_bytes() == (inbox / "early_unmurk.png").read_bytes()


def test_a_clip_is_denoised_over_time_as_live_frames_are(tmp_path, make_clip):
    source = make_clip("a.mkv", "-an -c:v ffv1 -vf noise=alls=12:allf=t")
    restore_file(source, tmp_path / "b.mkv", unmurk.Enhancer("dark"), FileOptions(codec="ffv1"))
    written, enhancer = preview_frame(tmp_path / "b.mkv", 0.38).mean(2), unmurk.Enhancer("dark")
    live, alone = list(unmurk.enhance_frames(source, enhancer))[-1].pixels, enhancer(preview_frame(source, 0.38))
    assert np.abs(written - live.mean(2)).mean() < np.abs(written - alone.mean(2)).mean() / 2
