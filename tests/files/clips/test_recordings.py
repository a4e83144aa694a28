"""What dashcams, recorders and broadcasts leave behind."""

import numpy as np
import pytest

from unmurk import UnmurkError
from unmurk.media.video import preview_frame, probe

# A flash and a beep, both a second in.
MARKED = "-vf drawbox=c=white:t=fill:enable='eq(n,25)' -af volume=0:enable='not(between(t,1,1.1))' -ar 48000"
BUSY = "-vf noise=alls=30:allf=t -g 10"


@pytest.fixture
def marks(ffmpeg):
    """The times of the flashes and of the beeps, as ffmpeg plays a clip."""

    def find(path):
        pictures = "-map", "0:v", "-vsync", "cfr", "-r", 100, "-s", "8x8", "-pix_fmt", "gray", "-f", "rawvideo", "-"
        sound = (
            "-map",
            "0:a",
            "-af",
            "aresample=8000:async=1:min_hard_comp=0.01:first_pts=0",
            "-ac",
            1,
            "-f",
            "s16le",
            "-",
        )
        # Both are asked for each time, so that ffmpeg starts its clock at the earlier of the two.
        light = np.frombuffer(ffmpeg("-i", path, *pictures, "-map", "0:a", "-f", "null", "-"), np.uint8)[::64] > 230
        loud = np.abs(np.frombuffer(ffmpeg("-i", path, *sound, "-map", "0:v", "-f", "null", "-"), np.int16)) > 1000
        return [at[np.diff(at, prepend=-1) > 0.5] for at in (np.flatnonzero(light) / 100, np.flatnonzero(loud) / 8000)]

    return find


def join(path, *parts):
    path.write_bytes(b"".join(part if isinstance(part, bytes) else part.read_bytes() for part in parts))
    return path


@pytest.mark.parametrize(
    ("name", "options", "suffix"),
    [
        ("a.ts", "-c:v libx264 -c:a aac -output_ts_offset 50000", ".ts"),
        ("a.mpg", "-c:v mpeg2video -bf 2 -q:v 2", ".mp4"),
        ("a.flv", "-c:v flv -q:v 2 -c:a mp3", ".flv"),
        ("a.wmv", "-q:v 2", ".mp4"),
    ],
)
def test_other_containers_are_restored_in_sync(make_clip, restore, times, marks, name, options, suffix):
    source = make_clip(name, f"{options} {MARKED.replace('48000', '44100')}", seconds=1.4)
    target, restored = restore(source, task="auto")
    assert (target.suffix, restored.task, len(times(target))) == (suffix, "dark", 35)
    assert ("is only read" in str(restored.notes)) == (suffix != source.suffix)
    assert np.subtract(*marks(target)) == pytest.approx(np.subtract(*marks(source)), abs=0.03)


@pytest.mark.parametrize(("name", "options"), [("a.h264", "-r 15"), ("a.hevc", "-r 50 -x265-params log-level=none")])
def test_a_raw_stream_keeps_its_rate(make_clip, restore, times, name, options):
    rate = int(options.split()[1])
    target, _ = restore(make_clip(name, f"-an {options}"), strength=0)
    assert len(times(target)) >= 0.4 * rate
    assert np.diff(times(target)) == pytest.approx(1 / rate, abs=1e-4)


@pytest.mark.parametrize(("name", "offset"), [("b.mts", 0), ("b.mp4", 0), ("b.mkv", 3600)])
def test_joined_recordings_play_one_after_the_other(tmp_path, make_clip, restore, times, marks, name, offset):
    first, second = (
        make_clip(f"{n}.ts", f"-c:v libx264 -c:a aac {MARKED} -output_ts_offset {at}", seconds=1.4)
        for n, at in enumerate((0, offset))
    )
    target, restored = restore(join(tmp_path / "a.mts", first, second, first), name, strength=name == "b.mts")
    assert np.diff(times(target)) == pytest.approx([0.04] * 104, abs=1e-3)
    flashes, beeps = marks(target)
    assert flashes == pytest.approx([1, 2.4, 3.8], abs=0.04)
    assert beeps == pytest.approx(flashes, abs=0.04)
    assert restored.notes == ("the clock jumps at 2 places, where the parts were joined end to end",)


def test_a_pause_in_the_picture_is_no_new_clock(make_clip, restore, times):
    source = make_clip(
        "a.ts", "-c:v libx264 -vf select='not(between(t,0.2,11.7))' -vsync vfr -c:a aac -ar 8000", seconds=12
    )
    assert times(restore(source)[0]) == pytest.approx(times(source), abs=1e-3)


@pytest.mark.parametrize("codec", ["libx264", "libx264 -x264-params open-gop=1:b-adapt=0", "mpeg2video -bf 2"])
def test_a_padded_capture_is_restored_from_its_first_key_frame(tmp_path, make_clip, restore, times, codec):
    data = make_clip("whole.ts", f"-an -c:v {codec} {BUSY}", seconds=1.6).read_bytes()
    source = join(tmp_path / "a.ts", data[len(data) // 8 :], bytes(200_001))
    target, restored = restore(source)
    assert len(times(target)) >= 20
    assert times(target) == pytest.approx(times(tmp_path / "whole.ts")[-len(times(target)) :], abs=1e-3)
    assert "before a first key frame" in restored.notes[0]


def test_an_avi_that_starts_between_key_frames_stays_in_sync(tmp_path, make_clip, ffmpeg, restore, marks):
    whole = make_clip("whole.mp4", f"{MARKED} -bf 0 -x264-params keyint=20:scenecut=0", seconds=1.6)
    ffmpeg("-i", whole, "-ss", 0.2, "-c", "copy", "-copyinkf", tmp_path / "a.avi")
    for name in ("b.avi", "b.mp4"):
        flashes, beeps = marks(restore(tmp_path / "a.avi", name)[0])
        assert (len(flashes), beeps) == (1, pytest.approx(flashes, abs=0.04))


def test_frames_that_change_size_keep_their_resolution_and_shape(tmp_path, make_clip, restore, times, fine_photo):
    small, large, narrow = (
        make_clip(f"{n}.ts", f"-an -c:v libx264 -qp 4 -vf {filters},setsar=1", fine_photo[::4, ::4])
        for n, filters in enumerate(("scale=64:48", "null", "crop=48:96"))
    )
    target, restored = restore(join(tmp_path / "a.ts", small, large, narrow), "b.mkv", strength=0, codec="ffv1")
    assert (probe(target).width, probe(target).height, len(times(target))) == (128, 96, 30)
    assert np.abs(preview_frame(target, 0.6) - preview_frame(large).astype(int)).mean() < 0.1
    assert np.abs(preview_frame(target, 1)[:, 40:88] - preview_frame(narrow).astype(int)).mean() < 1
    assert preview_frame(target, 1)[:, :40].max() == 0
    assert "fitted into 128x96" in restored.notes[-1]


def test_each_camera_is_judged_and_restored_by_itself(tmp_path, make_clip, restore, ffmpeg, fine_photo):
    fine, dark = make_clip("fine.mp4", photo=fine_photo[::4, ::4]), make_clip("dark.mp4", "-s 96x64")
    ffmpeg("-i", fine, "-i", dark, "-map", 0, "-map", "1:v", "-c", "copy", tmp_path / "a.mp4")
    target, restored = restore(tmp_path / "a.mp4", task="auto")

    def mean(path, camera=0):
        return np.frombuffer(ffmpeg("-i", path, "-map", f"0:v:{camera}", "-f", "rawvideo", "-"), np.uint8).mean()

    assert (restored.task, restored.notes) == ("dark", ())
    assert [mean(target), mean(target, 1)] == pytest.approx([mean(fine), mean(restore(dark, task="auto")[0])], abs=1)


def test_tracks_in_unknown_codecs_are_named(tmp_path, make_clip, restore, streams):
    (tmp_path / "s.srt").write_text("1\n00:00:00,100 --> 00:00:00,300\nHello\n")
    source = make_clip("a.mkv", "-c:a flac", extra=("-i", tmp_path / "s.srt"))
    source.write_bytes(source.read_bytes().replace(b"A_FLAC", b"A_WHAT").replace(b"S_TEXT/ASS", b"S_TEXT/NEW"))
    target, restored = restore(source)
    assert restored.notes == ("stream 1 (audio) was left out", "stream 2 (subtitle) was left out")
    assert len(streams(target)) == 1


def test_sound_that_changes_its_channels_is_converted(tmp_path, make_clip, restore, streams):
    parts = (make_clip(f"{n}.ts", f"-c:v libx264 -c:a ac3 -ac {n}") for n in (2, 6))
    target, _ = restore(join(tmp_path / "a.ts", *parts), compatible=True)
    assert float(streams(target, "a")[0]["duration"]) == pytest.approx(0.8, abs=0.07)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.ts", "-c:v libx264"), ("a.mp4", "-movflags +faststart"), ("a.mkv", ""), ("a.flv", ""), ("a.wmv", "")],
)
def test_salvage_keeps_what_decodes_of_a_cut_off_clip(make_clip, restore, times, name, options):
    source = make_clip(name, f"{BUSY} {options}", seconds=2)
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 3 // 4 | 1])
    with pytest.raises(UnmurkError, match="--salvage"):
        restore(source)
    target, restored = restore(source, strength=0, salvage=True)
    assert len(times(target)) >= len(times(source)) - 1 > 20
    assert "salvaged" in str(restored.notes)


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
def test_damage_that_the_decoder_patches_is_refused_or_salvaged(make_clip, restore, times, ffprobe, codec):
    source = make_clip("a.mp4", f"{BUSY} -an -c:v {codec}", seconds=2)
    packet, data = ffprobe(source, "-show_packets")["packets"][20], bytearray(source.read_bytes())
    middle = int(packet["pos"]) + int(packet["size"]) // 2
    data[middle : middle + 300] = np.random.default_rng(0).bytes(300)
    source.write_bytes(data)
    with pytest.raises(UnmurkError, match=r"damaged at 0:00\.\d+, after frame (19|20).*--salvage"):
        restore(source)
    target, restored = restore(source, salvage=True)
    assert (len(times(target)), times(target)[-1]) == (pytest.approx(50, abs=1), pytest.approx(1.96))
    assert "damaged at 1 place" in restored.notes[0]
