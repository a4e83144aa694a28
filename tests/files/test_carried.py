"""What a file holds is kept, or named."""

import io

import av
import imagecodecs
import numpy as np
import pytest
import tifffile
from files.builders import (
    LENS,
    animated,
    box,
    canon_exif,
    chunk,
    encoded,
    samsung_trailer,
    segment,
    with_chunks,
    with_segments,
)
from PIL import Image, ImageOps

from unmurk.media.contents import Part, left_out
from unmurk.media.structures import heif

CLIP = box(b"ftyp", b"mp42") + box(b"moov")


@pytest.mark.parametrize("order", "<>")
def test_a_maker_note_stays_readable_through_every_format(tmp_path, restore, dark, tags, order):
    source = tmp_path / "a.jpg"
    source.write_bytes(encoded(dark, "JPEG", exif=b"Exif\0\0" + canon_exif(order)))
    for name in ("b.tif", "c.tif", "d.avif", "e.png", "f.jxl", "g.jpg"):
        source, restored = restore(source, name)
        found = tags(source)
        assert (found["MakerNotes:LensModel"], found["EXIF:UserComment"], restored.notes) == (LENS, "夜景", ()), name


def test_a_maker_note_that_cannot_keep_its_offsets_is_dropped_and_named(tmp_path, restore, dark):
    block = canon_exif().replace((86).to_bytes(4, "little"), (70_000).to_bytes(4, "little"))
    (tmp_path / "a.png").write_bytes(encoded(dark, "PNG", exif=block.ljust(70_000, b"\0") + block[86:]))
    for name in ("b.tif", "b.jpg"):
        target, restored = restore(tmp_path / "a.png", name)
        assert restored.notes == ("left out: maker note",)
        assert Image.open(target).getexif()[271] == "Canon"


def test_exif_that_spans_two_segments_is_kept(tmp_path, restore, dark, tags):
    exif = Image.Exif()
    exif[270], exif[315] = "long " * 14000, "After the long one"
    block = exif.tobytes()[6:]
    parts = (segment(0xE1, b"Exif\0\0" + part) for part in (block[:65000], block[65000:]))
    (tmp_path / "a.jpg").write_bytes(with_segments(encoded(dark, "JPEG"), *parts))
    for name in ("b.jpg", "b.tif"):
        target, restored = restore(tmp_path / "a.jpg", name)
        assert (tags(target)["EXIF:Artist"], restored.notes) == ("After the long one", ())


@pytest.mark.parametrize(
    ("name", "build", "called"),
    [
        ("a.jpg", lambda p: encoded(p, "JPEG") + samsung_trailer(b"MotionPhoto_Data", CLIP), "motion photo's clip"),
        ("a.jpg", lambda p: encoded(p, "JPEG") + CLIP, "motion photo's clip"),
        ("a.jpg", lambda p: encoded(p, "JPEG") + encoded(p, "JPEG"), "preview or depth map"),
        ("a.jpg", lambda p: with_segments(encoded(p, "JPEG"), segment(0xEB, b"JP\0\1")), "content credentials"),
        ("a.png", lambda p: with_chunks(encoded(p, "PNG"), chunk(b"ab\x1bD", b"")), "ab?D chunk"),
        ("a.png", lambda p: animated(p, "PNG", default_image=True), "picture for viewers without animation"),
        ("a.avif", lambda p: encoded(p, "AVIF") + box(b"sefd", b"x"), "sefd box"),
        ("a.tif", lambda p: encoded(p, "TIFF", tiffinfo={270: "kept", 50838: 1}), "part of the EXIF (tag 50838)"),
    ],
)
def test_what_cannot_be_carried_is_named(tmp_path, restore, dark, name, build, called):
    (tmp_path / name).write_bytes(build(dark))
    assert restore(tmp_path / name)[1].notes == (f"left out: {called}",)


def test_a_long_list_of_losses_is_cut_short():
    before = {Part("XMP", name) for name in "abcdefg"}
    assert left_out(before, {Part("XMP", "a")}) == ["left out: part of the XMP (b, c, d, e and 2 more)"]


@pytest.mark.parametrize("options", [{}, {"strength": 0, "strip_metadata": True}])
def test_an_avif_animation_keeps_its_sound(tmp_path, restore, dark, ffmpeg, options):
    ffmpeg("-f", "lavfi", "-i", "sine=duration=0.3", tmp_path / "sound.m4a")
    (sound,) = heif.read((tmp_path / "sound.m4a").read_bytes()).tracks
    silent = heif.read(animated(dark, "AVIF"))
    tracks = (*silent.tracks, type(sound)(**vars(sound) | {"number": 2}))
    (tmp_path / "a.avif").write_bytes(heif.serialised(heif.Heif(silent.brands, silent.primary, silent.items, tracks)))

    def packets(path):
        with av.open(path) as container:
            return [(packet.pts, bytes(packet)) for packet in container.demux(audio=0) if packet.size]

    target, restored = restore(tmp_path / "a.avif", **options)
    assert (packets(target), restored.notes) == (packets(tmp_path / "sound.m4a"), ())
    assert restore(tmp_path / "a.avif", "b.webp")[1].notes == ("left out: sound",)


def test_a_deep_avif_animation_keeps_its_depth(tmp_path, restore, dark):
    frames = np.stack([dark[:32, :32]] * 2).astype(np.uint16) * 4
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(frames, 90, speed=9, bitspersample=10))
    result = imagecodecs.avif_decode(restore(tmp_path / "a.avif", strength=0.001)[0].read_bytes())
    assert np.abs(result - frames.astype(float)).mean() < 6


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif", ".jxl", ".bmp", ".gif"])
@pytest.mark.parametrize("orientation", [5, 6])
def test_pixels_stay_as_stored_where_the_format_holds_an_orientation(
    tmp_path, restore, fine_photo, suffix, orientation
):
    exif = Image.Exif()
    exif[274] = orientation
    stored = fine_photo[:48, 200:280]
    Image.fromarray(stored).save(tmp_path / "a.png", exif=exif)
    shown = np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / "a.png")))
    data = restore(tmp_path / "a.png", f"b{suffix}", strength=0.001)[0].read_bytes()
    if suffix == ".jxl":
        as_stored, as_shown = (imagecodecs.jpegxl_decode(data, keeporientation=keep) for keep in (True, False))
    else:
        image = Image.open(io.BytesIO(data))
        as_stored = tifffile.imread(io.BytesIO(data)) if suffix == ".tif" else np.asarray(image.convert("RGB"))
        as_shown = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
    assert np.abs(as_stored - (shown if suffix in (".bmp", ".gif") else stored).astype(float)).mean() < 3
    assert np.abs(as_shown - shown.astype(float)).mean() < 3
