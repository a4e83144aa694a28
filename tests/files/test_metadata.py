"""Metadata is written and read back with exiftool."""

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

PROFILE = imagecodecs.cms_profile("adobergb")
KEPT = {
    "EXIF:Make": "Lantern",
    "EXIF:DateTimeOriginal": "2020:01:02 03:04:05",
    "EXIF:ExposureTime": 0.25,
    "EXIF:GPSLatitude": 48.5,
    "XMP:Title": "Café at night",
    "IPTC:Keywords": "dusk",
}
WITH_IPTC = (".jpg", ".png", ".tif")
SUFFIXES = (*WITH_IPTC, ".webp", ".avif")


@pytest.fixture(scope="module")
def tagged(tmp_path_factory, dark, exiftool):
    folder = tmp_path_factory.mktemp("tagged")
    for suffix in SUFFIXES:
        Image.fromarray(dark).save(folder / f"a{suffix}", icc_profile=PROFILE, dpi=(300, 150))
    assignments = [f"-{name}={value}" for name, value in KEPT.items()]
    exiftool("-overwrite_original", "-ExifByteOrder=MM", *assignments, folder)
    return lambda suffix: folder / f"a{suffix}"


@pytest.mark.parametrize(
    ("suffix", "new_suffix"),
    [*zip(SUFFIXES, SUFFIXES, strict=True), *zip(SUFFIXES, (*SUFFIXES[1:], ".jpg"), strict=True), (".tif", ".jpg")],
)
def test_metadata_is_kept(tagged, restore, tags, suffix, new_suffix):
    target, restored = restore(tagged(suffix), f"b{new_suffix}")
    expected = dict(KEPT)
    if {suffix, new_suffix} <= set(WITH_IPTC):
        assert Image.open(target).info["dpi"] == pytest.approx((300, 150), abs=0.02)
    else:
        del expected["IPTC:Keywords"]
    assert expected.items() <= tags(target).items()
    assert Image.open(target).info["icc_profile"] == PROFILE
    assert any("IPTC" in note for note in restored.notes) == (suffix in WITH_IPTC and new_suffix not in WITH_IPTC)


@pytest.mark.parametrize("strength", [0, 1])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_stripping_leaves_no_trace_and_keeps_the_profile(tagged, restore, tags, suffix, strength):
    target, _ = restore(tagged(suffix), strength=strength, strip_metadata=True)
    assert not KEPT.keys() & tags(target).keys()
    assert not any(words in target.read_bytes() for words in (b"Lantern", b"at night", b"dusk"))
    assert Image.open(target).info["icc_profile"] == PROFILE
    assert np.array_equal(Image.open(target), Image.open(tagged(suffix))) == (strength == 0)


@pytest.mark.parametrize("suffix", [".jpg", ".gif", ".png"])
def test_comments_are_kept_unless_stripped(tmp_path, restore, dark, suffix):
    text = PngImagePlugin.PngInfo()
    text.add_text("Comment", "12 Mill Lane")
    source = tmp_path / f"a{suffix}"
    Image.fromarray(dark).save(source, comment="12 Mill Lane", pnginfo=text, progressive=True)
    assert b"12 Mill Lane" in restore(source)[0].read_bytes()
    target, _ = restore(source, strength=0, strip_metadata=True)
    assert b"12 Mill Lane" not in target.read_bytes()
    assert np.array_equal(Image.open(target), Image.open(source))


def test_what_describes_the_old_pixels_goes(tmp_path, restore, dark, exiftool, tags):
    source, thumbnail = tmp_path / "a.jpg", tmp_path / "thumbnail.jpg"
    Image.fromarray(dark).save(source)
    Image.fromarray(dark[:9, :9]).save(thumbnail)
    stale = [f"-ThumbnailImage<={thumbnail}", f"-Photoshop:PhotoshopThumbnail<={thumbnail}", "-XMP-tiff:Orientation#=6"]
    exiftool(*stale, "-EXIF:Orientation#=6", "-XMP-hdrgm:Version=1.0", "-XMP:Title=kept", source)
    source.write_bytes(source.read_bytes() + b"an attached clip")
    target, _ = restore(source)
    found = tags(target)
    assert not {"EXIF:ThumbnailImage", "Photoshop:PhotoshopThumbnail"} & found.keys()
    assert (found["EXIF:Orientation"], found["XMP:Orientation"], found["XMP:Title"]) == (6, 6, "kept")
    assert not any(words in target.read_bytes() for words in (thumbnail.read_bytes(), b"hdr-gain-map", b"attached"))


def test_long_xmp_goes_between_jpeg_and_png(tmp_path, restore, dark, exiftool, tags):
    Image.fromarray(dark).save(tmp_path / "a.jpg")
    (tmp_path / "long.txt").write_text("long " * 20000)  # too long for Windows' command line
    exiftool(f"-XMP:Description<={tmp_path / 'long.txt'}", "-XMP:Title=short", tmp_path / "a.jpg")
    source = tmp_path / "a.jpg"
    for name in ("b.jpg", "c.png", "d.jpg"):
        source, _ = restore(source, name)
        found = tags(source)
        assert (len(found["XMP:Description"].split()), found["XMP:Title"]) == (20000, "short")


@pytest.mark.parametrize("block", [b"", b"II*\0\xff\xff\0\0", b"MM\0*\0\0\0\x08\xff\xff\x01\x12", b"not TIFF at all"])
def test_broken_exif_does_not_stop_a_photo(tmp_path, restore, dark, block):
    Image.fromarray(dark).save(tmp_path / "a.jpg", exif=b"Exif\0\0" + block)
    assert all(restore(tmp_path / "a.jpg", name)[1].changed for name in ("b.jpg", "b.tif", "b.avif"))


def in_srgb(path):
    image = Image.open(path)
    if "icc_profile" not in image.info:
        return np.asarray(image.convert("RGB"), float)
    profile = ImageCms.core.profile_frombytes(image.info["icc_profile"])
    return np.asarray(ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB")), float)


def test_a_format_without_profiles_gets_srgb(tmp_path, restore):
    Image.new("RGB", (8, 8), (80, 160, 60)).save(tmp_path / "a.png", icc_profile=PROFILE)
    target, _ = restore(tmp_path / "a.png", "b.gif", strength=0)
    assert np.abs(in_srgb(target) - in_srgb(tmp_path / "a.png")).max() < 4


def test_colour_codes_become_a_profile(tmp_path, restore):
    pixels = np.full((8, 8, 3), (200, 100, 50), np.uint8)
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(pixels, 95, primaries=12, transfer=13))
    target, _ = restore(tmp_path / "a.avif", strength=0.001)
    assert in_srgb(target)[0, 0] == pytest.approx([215, 93, 31], abs=4)  # That Display P3 colour, in sRGB.


def test_png_gamma_is_kept_or_becomes_a_profile(tmp_path, restore):
    linear = PngImagePlugin.PngInfo()
    linear.add(b"gAMA", (100000).to_bytes(4))
    Image.new("RGB", (8, 8), (55, 55, 55)).save(tmp_path / "a.png", pnginfo=linear)
    assert Image.open(restore(tmp_path / "a.png")[0]).info["gamma"] == 1
    assert in_srgb(restore(tmp_path / "a.png", "b.jpg", strength=0)[0])[0, 0] == pytest.approx([128] * 3, abs=2)
