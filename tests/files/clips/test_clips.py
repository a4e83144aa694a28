import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from systems import linux_only

from unmurk import Enhancer, UnmurkError, UsageError
from unmurk.files import FileOptions, restore_file
from unmurk.media.video import preview_frame, probe

FAINT = 0.001
HLG = "-c:v libx265 -x265-params log-level=none -pix_fmt yuv420p10le -colorspace bt2020nc -color_primaries bt2020"
TO_HDR = "zscale=min=gbr:pin=bt709:tin=bt709:rin=full:m=bt2020nc:p=bt2020:r=limited:npl=203:t="
CHAPTERS = ";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=400\ntitle=Cellar\n"
KEPT = ("width", "height", "sample_aspect_ratio", "color_range", "color_space", "color_transfer", "color_primaries")


@pytest.fixture
def check_whole(streams, times, ffmpeg, decoded):
    def check(source, target):
        assert times(target) == pytest.approx(times(source), abs=1e-4)
        before, after = streams(source, "v")[0], streams(target, "v")[0]
        assert {key: after.get(key) for key in KEPT if key in before} == {k: before[k] for k in KEPT if k in before}
        assert np.abs((decoded(target) - decoded(source)).mean(0)).max() < 1
        if source.suffix == ".avi":
            assert float(streams(target, "a")[0]["duration"]) == pytest.approx(0.45, abs=0.05)
        for kind in "as":
            if streams(source, kind):
                copy = "-map", f"0:{kind}", "-c", "copy", "-f", "data", "-"
                assert ffmpeg("-i", target, *copy) == ffmpeg("-i", source, *copy)
                starts = [float(streams(path, kind)[0]["start_time"]) for path in (source, target)]
                assert starts[1] == pytest.approx(starts[0], abs=1e-3)

    return check


@pytest.mark.parametrize(
    ("name", "options", "codec", "pixel_format"),
    [
        ("a.mp4", "-vf setsar=4/3", "h264", "yuv420p"),
        ("a.MOV", "-vf scale=out_color_matrix=bt709 -colorspace bt709 -color_range tv", "h264", "yuv420p"),
        ("full.mp4", "-pix_fmt yuvj420p", "h264", "yuvj420p"),
        ("uneven.mp4", "-vf setpts=(N*N+N)/100/TB -vsync vfr -enc_time_base 1/90000", "h264", "yuv420p"),
        ("late.mkv", "-output_ts_offset 5 -c:a flac", "h264", "yuv420p"),
        ("odd.mp4", "-vf scale=127:95 -pix_fmt yuv444p", "h264", "yuv444p"),
        ("odd.webm", "-vf scale=127:95 -deadline realtime", "vp9", "yuv420p"),
        ("deep.mov", "-c:v prores_ks -pix_fmt yuv422p10le -c:a pcm_s24le", "hevc", "yuv420p10le"),
        ("hlg.mp4", f"-vf {TO_HDR}arib-std-b67 {HLG} -color_trc arib-std-b67", "hevc", "yuv420p10le"),
        ("pq.mkv", f"-vf {TO_HDR}smpte2084 {HLG} -color_trc smpte2084 -c:a flac", "hevc", "yuv420p10le"),
        ("a.mts", "-c:v libx264 -flags +ildct+ilme -c:a ac3 -f mpegts", "h264", "yuv420p"),
        ("a.avi", "-c:v mpeg4 -q:v 2 -c:a mp3", "h264", "yuv420p"),
    ],
)
def test_a_faint_pass_changes_nothing(
    make_clip, restore, fine_photo, check_whole, streams, name, options, codec, pixel_format
):
    source = make_clip(name, options, fine_photo[::4, ::4])
    target, _ = restore(source, strength=FAINT)
    check_whole(source, target)
    assert (streams(target, "v")[0]["codec_name"], streams(target, "v")[0]["pix_fmt"]) == (codec, pixel_format)


def test_every_shared_clip_stays_whole(shared_data, restore, check_whole, streams, ffprobe):
    for source in sorted((shared_data / "formats/video").iterdir()):
        target, restored = restore(source, strength=FAINT)
        if "slow_motion" not in source.name:  # Its container's colour tags contradict its frames'.
            check_whole(source, target)
        before, after = (
            [
                data["displaymatrix"]
                for data in streams(path, "v")[0].get("side_data_list", [])
                if "displaymatrix" in data
            ]
            for path in (source, target)
        )
        assert after == before
        old, new = (ffprobe(path, "-show_format")["format"]["tags"] for path in (source, target))
        assert all(new[key] == old[key] for key in old if key == "creation_time" or key.startswith("com."))
        assert len(streams(source)) - len(streams(target)) == sum(note.startswith("stream") for note in restored.notes)


@pytest.mark.parametrize("options", ["", "-c:v png -pix_fmt rgb24", "-c:v png -pix_fmt gray"])
def test_a_clip_is_restored_as_its_frames_would_be(tmp_path, make_clip, restore, decoded, options):
    source = make_clip("a.mov", options)
    calls = []
    target, restored = restore(source, task="auto", compare=tmp_path / "both.png", progress=lambda *n: calls.append(n))
    Image.fromarray(preview_frame(source)).save(tmp_path / "frame.png")
    photo = np.asarray(Image.open(restore(tmp_path / "frame.png")[0]))
    assert (restored.task, restored.changed, calls[0], calls[-1]) == ("dark", True, (1, 10), (10, 10))
    assert decoded(target).mean(0) == pytest.approx(photo.mean((0, 1)), abs=2)
    assert np.abs(np.asarray(Image.open(tmp_path / "both.png"), float)[:, 128:] - photo).mean() < 8


def test_a_rotated_clip_is_judged_upright(tmp_path, make_clip, restore, ffmpeg, decoded):
    source = make_clip("a.mp4", "-qp 0")
    ffmpeg("-i", source, "-vf", "transpose=clock", "-qp", 0, tmp_path / "sideways.mp4")
    data = (tmp_path / "sideways.mp4").read_bytes()
    at = data.index(b"tkhd") + 44
    quarter_turn = np.array([0, -65536, 0, 65536, 0], ">i4").tobytes()
    (tmp_path / "turned.mp4").write_bytes(data[:at] + quarter_turn + data[at + 20 :])
    info = probe(tmp_path / "turned.mp4")
    assert (info.width, info.height, info.frames) == (128, 96, 10)
    assert np.array_equal(preview_frame(tmp_path / "turned.mp4"), preview_frame(source))
    upright, turned = (
        decoded(restore(path, codec="h264", quality=100)[0]) for path in (source, tmp_path / "turned.mp4")
    )
    assert np.abs(upright - turned).mean() < 4


@pytest.mark.parametrize(("suffix", "subtitles"), [(".mp4", "mov_text"), (".mkv", "srt")])
@pytest.mark.parametrize("strength", [0, 1])
def test_chapters_subtitles_and_dates_are_kept_or_stripped_and_named(
    tmp_path, make_clip, restore, ffprobe, suffix, subtitles, strength
):
    (tmp_path / "c.txt").write_text(CHAPTERS)
    (tmp_path / "s.srt").write_text("1\n00:00:00,100 --> 00:00:00,300\nHello\n")
    tags = (
        "-metadata creation_time=2020-01-02T03:04:05Z -metadata location=+48.8500+002.3500/ -metadata:s:s language=fra"
    )
    source = make_clip(
        f"a{suffix}", f"{tags} -c:s {subtitles}", extra=("-i", tmp_path / "c.txt", "-i", tmp_path / "s.srt")
    )
    for strip in (False, True):
        target, restored = restore(source, strength=strength, strip_metadata=strip)
        text = json.dumps(ffprobe(target, "-show_format", "-show_streams", "-show_chapters"))
        assert [word in text for word in ("Cellar", '"fra"', "2020-01-02", "+48.85")] == [not strip] * 4
        named = ("subtitle", "chapters", "creation_time", "location")
        assert all(word in " ".join(restored.notes) for word in named) if strip else restored.notes == ()


def test_a_tag_that_is_not_utf8_keeps_its_bytes(make_clip, restore):
    source = make_clip("a.avi", "-c:v mpeg4 -metadata title=CafX")
    source.write_bytes(source.read_bytes().replace(b"CafX", b"Caf\xe9"))
    assert b"Caf\xe9" in restore(source)[0].read_bytes()


def test_a_fine_clip_is_not_encoded_again(make_clip, restore, fine_photo, ffmpeg):
    source = make_clip("a.mp4", photo=fine_photo[::4, ::4])
    target, restored = restore(source, task="auto")
    assert (restored.task, restored.changed, target.read_bytes()) == ("fine", False, source.read_bytes())
    for target, _ in (restore(source, task="auto", strip_metadata=True), restore(source, "b.mkv", task="auto")):
        assert len({ffmpeg("-i", path, "-an", "-vsync", 0, "-f", "rawvideo", "-") for path in (source, target)}) == 1


def test_fades_do_not_make_a_fine_clip_dark_and_a_dark_shot_does(make_clip, restore, fine_photo):
    fades = make_clip("a.mp4", "-vf fade=in:0:25,fade=out:70:25", fine_photo[::4, ::4], seconds=4)
    assert not restore(fades, task="auto")[1].changed
    shots = make_clip(
        "b.mp4", "-vf lutyuv=y=val/6+13:u=val/6+107:v=val/6+107:enable='gt(n,20)'", fine_photo[::4, ::4], 1.2
    )
    target, restored = restore(shots, task="auto")
    assert restored.task == "dark"
    assert preview_frame(target).mean() == pytest.approx(preview_frame(shots).mean(), abs=1)
    assert preview_frame(target, 1).mean() > 2 * preview_frame(shots, 1).mean()


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084"])
def test_hdr_is_restored_as_sdr_would_be(make_clip, restore, decoded, streams, transfer):
    source = make_clip("a.mp4", f"-vf {TO_HDR}{transfer} {HLG} -color_trc {transfer} -crf 10")
    expected = decoded(restore(make_clip("sdr.mp4", "-crf 10"))[0]).mean(0)
    to_sdr = "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,tonemap=reinhard:peak=5:desat=0,zscale=t=bt709"
    assert decoded(restore(source)[0], to_sdr).mean(0) == pytest.approx(expected, abs=14)
    target, restored = restore(source, compatible=True)
    assert decoded(target).mean(0) == pytest.approx(expected, abs=14)
    assert (streams(target, "v")[0]["color_transfer"], restored.notes) == ("bt709", ("HDR was converted to SDR",))


def test_compatible_plays_anywhere(make_clip, restore, streams, decoded):
    source = make_clip("a.mkv", "-vf scale=127:95 -pix_fmt yuvj444p -c:a flac")
    target, restored = restore(source, strength=0, compatible=True)
    video, audio = streams(target)
    assert (target.suffix, video["codec_name"], video["pix_fmt"], audio["codec_name"]) == (
        ".mp4",
        "h264",
        "yuv420p",
        "aac",
    )
    assert float(audio["duration"]) == pytest.approx(0.4, abs=0.03)
    assert decoded(target).mean(0) == pytest.approx(decoded(source).mean(0), abs=1)
    assert "converted to aac" in restored.notes[0]
    assert target.read_bytes().index(b"moov") < target.read_bytes().index(b"mdat")


@pytest.mark.parametrize("codec", ["hevc", "av1", "vp9", "prores", "ffv1"])
def test_codecs_print_nothing(make_clip, restore, streams, capfd, codec):
    target, _ = restore(make_clip("a.mp4"), "b.mkv", codec=codec)
    assert streams(target, "v")[0]["codec_name"] == codec
    assert capfd.readouterr().err == ""


@pytest.mark.skipif(not hasattr(os, "sched_getscheduler"), reason="this system has no scheduling policies")
def test_av1_does_not_leave_the_caller_real_time(make_clip, restore):
    restore(make_clip("a.mp4"), "b.mkv", codec="av1")
    assert os.sched_getscheduler(0) != os.SCHED_FIFO


def test_quality_sets_the_size_and_a_codec_must_fit_its_container(make_clip, restore):
    source = make_clip("a.mp4", "-an")
    assert restore(source, quality=20)[0].stat().st_size < restore(source, quality=95)[0].stat().st_size / 2
    with pytest.raises(UsageError, match="cannot hold prores"):
        restore(source, "a.mp4", codec="prores")
    target, restored = restore(source, codec="prores")
    assert (target.suffix, restored.notes) == (".mov", ("written as .mov, since .mp4 cannot hold prores",))


BUSY = "-vf noise=alls=30:allf=t -g 10"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", "-movflags +faststart"),
        ("a.mp4", "-movflags frag_keyframe"),
        ("b.mp4", ""),
        ("a.mkv", ""),
        ("a.avi", ""),
        ("a.mts", "-f mpegts"),
    ],
)
def test_a_cut_off_clip_is_refused_with_the_position(tmp_path, make_clip, restore, name, options):
    source = make_clip(name, f"{BUSY} {options}", seconds=2)
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 3 // 4 | 1])
    with pytest.raises(UnmurkError, match="cut off at byte" if name == "b.mp4" else r"cut off at 0:01\.\d"):
        restore(source)
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("strength", [0, 1])
def test_a_damaged_clip_is_refused_with_the_position(tmp_path, make_clip, restore, name, strength):
    source = make_clip(name, BUSY, seconds=2)
    data = bytearray(source.read_bytes())
    data[len(data) // 2 : len(data) * 6 // 10] = bytes(len(data) * 6 // 10 - len(data) // 2)
    source.write_bytes(data)
    with pytest.raises(UnmurkError, match=r"damaged at 0:0[01]\.\d\d, after frame [12]\d"):
        restore(source, strength=strength)
    assert not list((tmp_path / "out").iterdir())


def test_a_playlist_with_a_clips_name_is_not_followed(tmp_path, make_clip, restore):
    make_clip("other.mp4")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(UnmurkError, match="not a clip"):
        restore(tmp_path / "list.mp4")


def test_an_interrupted_run_leaves_nothing(tmp_path, make_clip, restore):
    def interrupt(done, total):
        if done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        restore(make_clip("a.mp4"), progress=interrupt)
    assert not list((tmp_path / "out").iterdir())


@linux_only  # Only a forked worker inherits the blocked import.
def test_without_the_extra_the_error_names_the_install_command(tmp_path):
    (tmp_path / "a.mp4").write_bytes(b"x")
    script = "import sys; sys.modules['av'] = None; from unmurk.cli import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", script, "enhance", tmp_path / "a.mp4"], capture_output=True, text=True
    )
    assert result.returncode == 1
    assert 'pip install "unmurk[video]"' in result.stderr


def test_a_mask_holds_for_every_frame(tmp_path, make_clip):
    source, target, mask = make_clip("a.mp4", "-an"), tmp_path / "b.mkv", np.zeros((48, 64), bool)
    mask[:, 32:] = True
    restore_file(source, target, Enhancer("dark", mask=mask), FileOptions(codec="ffv1"))
    for seconds in (0, 0.38):
        before, after = (preview_frame(path, seconds).astype(int) for path in (source, target))
        assert np.abs(after - before)[:, :64].mean() < 0.1
        assert after[:, 64:].mean() > 1.5 * before[:, 64:].mean()
