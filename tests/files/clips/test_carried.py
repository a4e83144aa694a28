"""What a clip holds beside its pixels is kept, or named."""

import io

import av
import pytest
from PIL import Image

from unmurk.media.boxes import box

XMP = (
    bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
    + b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4" crs:Exposure2012="+2" '
    b'xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/"/></rdf:RDF></x:xmpmeta>'
)
AMBIENT = box(b"amve", bytes.fromhex("002fe9a03d134042"))
HDR10 = (
    "-an -c:v libx265 -pix_fmt yuv420p10le -colorspace bt2020nc -color_primaries bt2020 -color_trc smpte2084 "
    "-chroma_sample_location topleft -x265-params log-level=none:max-cll=1000,400:"
    "transfer=smpte2084:colorprim=bt2020:chromaloc=2:"  # FFmpeg 7 goes by the frames, and not by its options for these.
    "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
)


@pytest.fixture
def camera_clip(make_clip, add_boxes, sphere):
    source = make_clip("a.mp4", "-metadata title=Cellar -metadata location=+48.8500+002.3500/")
    add_boxes(source, "entry/avc1", *sphere, AMBIENT)
    add_boxes(source, "moov/udta", box(b"\xa9mak", b"\0\4\0\0Acme"), box(b"LENS", b"Wide"))
    add_boxes(source, "moov/trak", box(b"udta", box(b"name", b"Front")))
    add_boxes(source, "", box(b"uuid", XMP), box(b"sefd", b"slow motion, SEFT"))
    return source


@pytest.mark.parametrize(("name", "strength"), [("b.mp4", 1), ("b.mov", 1), ("b.3gp", 1), ("b.mov", 0)])
def test_boxes_are_carried(camera_clip, restore, tags, ffmpeg, sphere, name, strength):
    target, restored = restore(camera_clip, name, strength)
    before, after, data = tags(camera_clip), tags(target), target.read_bytes()
    for key in ("Make", "Title", "LensSerialNumber", "TrackName", "LocationInformation"):
        assert after.get(f"QuickTime:{key}") == before.get(f"QuickTime:{key}")
    assert (after["QuickTime:Make"], after["XMP:Rating"], b"Exposure2012" in data) == ("Acme", 4, False)
    assert [data.count(each) for each in (*sphere, AMBIENT, b"LENSWide", b"Front")] == [1] * 5
    assert data.endswith(b"SEFT")
    assert data.index(b"moov") < data.index(b"mdat")
    assert restored.notes == ("left out: Camera Raw settings",)
    assert len(ffmpeg("-xerror", "-i", target, "-an", "-pix_fmt", "gray", "-f", "rawvideo", "-")) == 10 * 128 * 96


def test_what_another_container_cannot_hold_is_named(camera_clip, restore):
    (note,) = restore(camera_clip, "b.avi")[1].notes
    assert not [name for name in ("360", "XMP", "LENS", "make", "location", "Samsung") if name not in note]
    assert "stereo" not in note  # H.264 itself says that.


def test_matroska_keeps_the_projection_and_the_pixel_aspect(make_clip, add_boxes, sphere, restore, streams):
    source = make_clip("a.mp4", "-an -vf setsar=4/3")
    add_boxes(source, "entry/avc1", *sphere)
    for name in ("b.mkv", "c.webm"):
        source, restored = restore(source, name)
        (video,) = streams(source)
        shown = {key: value for each in video["side_data_list"] for key, value in each.items()}
        assert (shown["projection"], shown["type"]) == ("equirectangular", "top and bottom")
        assert (video["sample_aspect_ratio"], "title" in video["tags"], restored.notes) == ("4:3", False, ())


def test_old_pixels_and_unknown_boxes_are_left_out_and_named(make_clip, add_boxes, restore):
    thumbnail = io.BytesIO()
    Image.new("RGB", (8, 8)).save(thumbnail, "JPEG")
    source = make_clip("a.mp4", "-c:v libx265 -x265-params log-level=none")
    eyes, half = box(b"eyes", box(b"stri", bytes(4), b"\3")), box(b"proj", box(b"prji", bytes(4), b"hequ"))
    add_boxes(source, "moov/udta", box(b"CNTH", thumbnail.getvalue()))
    add_boxes(source, "moov", box(b"gps ", bytes(16)))  # A dashcam's index of places in the old file.
    with av.open(source) as file:
        parameter_sets = file.streams.video[0].cctx.extradata[22:]
    add_boxes(source, "entry/hev1", box(b"lhvC", b"\1\xf0\0\xfc\xcf", parameter_sets), box(b"vexu", eyes, half))
    add_boxes(source, "", b"a maker's trailer")
    target, restored = restore(source)
    assert restored.notes == ("left out: CNTH box, data after the end of the clip, gps box, second eye, stereo layout",)
    assert [part in target.read_bytes() for part in (b"JFIF", b"eyes", half)] == [False, False, True]


@pytest.mark.parametrize(("name", "codec"), [("b.mp4", "av1"), ("b.mp4", "h264"), ("b.mkv", "hevc"), ("b.mkv", "ffv1")])
def test_hdr10_data_and_chroma_location(make_clip, restore, ffprobe, streams, name, codec):
    target, restored = restore(make_clip("a.mp4", HDR10), name, codec=codec)
    if codec == "ffv1":  # It has no place for the data, and the source's container had none.
        assert restored.notes[1] == "left out: HDR10 light levels, HDR10 mastering data"
    elif codec == "h264":  # Older versions of ffprobe do not show it.
        assert restored.notes == ()
        assert bytes.fromhex("33c286c4") in target.read_bytes()  # Green's coordinates.
    else:
        frame = ffprobe(target, "-show_frames")["frames"][0]
        data = {key: value for each in frame["side_data_list"] for key, value in each.items()}
        fractions = [data[key].split("/") for key in ("red_x", "green_y", "max_luminance", "min_luminance")]
        assert [int(top) / int(bottom) for top, bottom in fractions] == pytest.approx([0.68, 0.69, 1000, 0.005], 0.01)
        assert (data["max_content"], data["max_average"], restored.notes) == (1000, 400, ())
    assert streams(target)[0]["chroma_location"] == "topleft"
