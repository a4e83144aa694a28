"""With strip_metadata, nothing is written but what shows the picture and plays its sound."""

import io
import re

import pytest
from PIL import Image

from unmurk.media.boxes import box

AVCHD = "17ee8c60f84d11d98cd60800200c9a66+MDPM-SECRET"  # The UUID of a camcorder's data, and the data.
X265 = "-c:v libx265 -x265-params log-level=none"


@pytest.fixture
def strip(restore):
    def run(source, *arguments, **options):
        assert b"SECRET" in source.read_bytes()
        target, restored = restore(source, *arguments, strip_metadata=True, **options)
        assert b"SECRET" not in target.read_bytes()
        assert "SECRET" not in str(restored.notes)
        return target, " ".join(restored.notes)

    return run


@pytest.fixture
def samples(ffmpeg):
    """A digest of every decoded frame and sound."""
    return lambda path: [line.split(b",")[-1] for line in ffmpeg("-i", path, "-f", "framemd5", "-").splitlines()[-15:]]


@pytest.mark.parametrize("strength", [0, 1])
def test_only_video_and_sound_are_written(tmp_path, make_clip, strip, streams, strength):
    (tmp_path / "s.srt").write_text("1\n00:00:00,100 --> 00:00:00,300\nGPS SECRET\n")
    (tmp_path / "c.txt").write_text(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=400\ntitle=SECRET\n")
    (tmp_path / "route.gpx").write_text("SECRET")
    extra = "-i", tmp_path / "s.srt", "-i", tmp_path / "c.txt", "-attach", tmp_path / "route.gpx"
    tags = (
        "-metadata:s:t mimetype=text/xml -metadata:s:v language=SECRET -metadata:s:a language=fra -metadata at=SECRET"
    )
    target, notes = strip(make_clip("a.mkv", f"{tags} -c:a flac", extra=extra), strength=strength)
    video, sound = streams(target)
    assert (video["codec_type"], sound["codec_name"], sound["tags"]["language"]) == ("video", "flac", "fra")
    assert all(word in notes for word in ("subtitle", "attachment", "chapters", "tags (at"))


def test_sound_whose_header_has_tags_is_converted(make_clip, strip):
    source = make_clip("a.webm", "-c:a libvorbis -deadline realtime")
    source.write_bytes(re.sub(rb"(\x03vorbis....).{6}", rb"\1SECRET", source.read_bytes(), flags=re.S))
    assert "(audio, vorbis) was converted to opus" in strip(source, strength=0)[1]


@pytest.mark.parametrize(("name", "output"), [("a.mts", "b.mts"), ("a.mts", "b.mp4"), ("a.mp4", "b.mkv")])
def test_a_fine_clip_loses_the_data_between_its_slices_and_no_pixel(make_clip, strip, samples, name, output):
    source = make_clip(
        name, f"-an -c:v libx264 -bsf:v h264_metadata=sei_user_data={AVCHD} {'-f mpegts' * ('mts' in name)}"
    )
    target, notes = strip(source, output, strength=0)
    assert samples(target)[-10:] == samples(source)[-10:]
    assert "camera data in the video stream" in notes


def test_camcorder_data_is_carried_unless_stripped(make_clip, restore, strip):
    source = make_clip("a.mts", f"-an -c:v libx264 -bsf:v h264_metadata=sei_user_data={AVCHD} -f mpegts")
    target, restored = restore(source)
    assert (b"MDPM-SECRET" in target.read_bytes(), restored.notes) == (True, ())
    assert "camera data" in strip(source)[1]


def test_hevcs_header_is_stripped_and_its_hdr_data_stays(make_clip, strip, samples, ffprobe):
    source = make_clip("a.mp4", f"-an {X265}:max-cll=1000,400")
    source.write_bytes(source.read_bytes().replace(b"x265 (build", b"SECRETbuild"))
    target, _ = strip(source, strength=0)
    assert samples(target)[-10:] == samples(source)[-10:]
    assert "'max_content': 1000" in str(ffprobe(target, "-show_frames"))


def test_each_jpeg_of_a_fine_clip_loses_its_exif(tmp_path, ffmpeg, dark, strip, samples):
    exif, jpeg = Image.Exif(), io.BytesIO()
    exif[0x010F] = "SECRET"
    Image.fromarray(dark[:96, :128]).save(jpeg, "JPEG", exif=exif, comment="SECRET", restart_marker_rows=1)
    (tmp_path / "a.jpg").write_bytes(jpeg.getvalue() + b"SECRET")
    ffmpeg("-loop", 1, "-i", tmp_path / "a.jpg", "-frames:v", 10, "-c", "copy", tmp_path / "a.mov")
    target, notes = strip(tmp_path / "a.mov", strength=0)
    assert samples(target)[-10:] == samples(tmp_path / "a.mov")[-10:]
    assert "EXIF" in notes


def test_a_codec_that_is_not_understood_is_encoded_again(make_clip, strip, streams):
    source = make_clip("a.avi", "-an -c:v mpeg4")
    source.write_bytes(re.sub(rb"(\xb2)Lavc..", rb"\1SECRET", source.read_bytes()))
    assert streams(strip(source, strength=0)[0])[0]["codec_name"] == "h264"


@pytest.mark.parametrize("strength", [0, 1])
def test_of_the_boxes_only_the_projection_stays(make_clip, add_boxes, sphere, strip, streams, strength):
    source = make_clip("a.mp4", "-metadata:s:v handler_name=SECRET")
    add_boxes(source, "entry/avc1", *sphere, box(b"who?", b"SECRET"))
    for place in ("moov/udta", "moov/trak", "moov", ""):
        add_boxes(source, place, box(b"LENS", b"SECRET"), box(b"free", b"SECRET"))
    target, notes = strip(source, strength=strength)
    assert [each["side_data_type"] for each in streams(target)[0]["side_data_list"]] == [
        "Stereo 3D",
        "Spherical Mapping",
    ]
    assert notes == "left out: LENS box, who? box"


def test_captions_go(tmp_path, make_clip, restore, strip):
    source = make_clip("a.ts", "-an -f h264")
    text = b"".join(b"\xfc" + pair for pair in (b"SE", b"CR", b"ET"))
    payload = b"\xb5\0\x31GA94\3\x43\xff" + text + b"\xff"
    sei = b"\0\0\1\6\4" + bytes([len(payload)]) + payload + b"\x80"
    slices = re.split(rb"(?=\0\0\x01[\x01\x41])", source.read_bytes())
    (tmp_path / "a.h264").write_bytes(b"".join(slices[:3]) + sei + b"".join(slices[3:]))  # They start late.
    for stripped in (False, True):
        target, restored = restore(tmp_path / "a.h264", strip_metadata=stripped)
        assert (text in target.read_bytes(), "captions" in str(restored.notes)) == (not stripped, stripped)
