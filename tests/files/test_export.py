"""--format, --depth and --long-edge."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from files.builders import animated, encoded, xmp
from PIL import Image

from unmurk import UnmurkError, UsageError
from unmurk.files import FileOptions, output_suffix


def test_the_options_apply_to_a_whole_folder(tmp_path, run_unmurk, dark, fine_photo):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/dark.jpg").write_bytes(encoded(dark, "JPEG"))
    (tmp_path / "in/fine.png").write_bytes(encoded(fine_photo, "PNG"))
    options = ["--format", ".TIF", "--depth", 16, "--long-edge", 300, "--fast"]
    assert run_unmurk("enhance", "in", "-o", "out", *options, cwd=tmp_path).returncode == 0
    results = [tifffile.imread(tmp_path / "out" / name) for name in ("dark.tif", "fine.tif")]
    assert [(pixels.shape, pixels.dtype) for pixels in results] == [((100, 150, 3), "u2"), ((200, 300, 3), "u2")]
    assert len(np.unique(results[0])) > 1000  # It was restored at the new depth.
    assert results[1].mean() / 257 == pytest.approx(fine_photo.mean(), abs=0.5)


@pytest.mark.parametrize(
    ("format", "suffixes"), [("webp", ".webp .webp .mov"), ("mkv", ".jpg .tif .mkv"), ("same", ".jpg .heic .mov")]
)
def test_a_format_applies_to_its_own_kind(format, suffixes):
    options = FileOptions(format=format)
    assert [output_suffix(name, options) for name in ("a.jpg", "a.heic", "a.mov")] == suffixes.split()


@pytest.mark.parametrize(
    "options",
    [{"format": "dng"}, {"depth": 12}, {"long_edge": 0}, {"format": "jpg", "depth": 16}, {"quality": 7.5}],
)
def test_wrong_options_are_refused(options):
    with pytest.raises(UsageError):
        FileOptions(**options)


def test_a_name_that_contradicts_the_format_is_refused(tmp_path, restore, dark):
    (tmp_path / "a.png").write_bytes(encoded(dark, "PNG"))
    with pytest.raises(UsageError, match=r"use \.jpg"):
        restore(tmp_path / "a.png", "b.png", format="jpg")


def test_a_fine_photo_is_reduced_too_and_a_small_one_keeps_its_bytes(tmp_path, restore, fine_photo):
    source = tmp_path / "a.png"
    source.write_bytes(imagecodecs.png_encode(fine_photo[:90, :120] * np.uint16(257), 1))
    assert np.array_equal(Image.open(restore(source, strength=0, depth=8)[0]), fine_photo[:90, :120])
    assert Image.open(restore(source, strength=0, long_edge=40)[0]).size == (40, 30)
    assert restore(source, strength=0, depth=16, long_edge=120)[0].read_bytes() == source.read_bytes()


def test_a_depth_that_the_format_lacks_is_named(tmp_path, restore, dark):
    (tmp_path / "a.webp").write_bytes(animated(dark, "WEBP"))
    target, restored = restore(tmp_path / "a.webp", depth=16, long_edge=30)
    assert (Image.open(target).size, Image.open(target).n_frames) == ((30, 20), 3)
    assert restored.notes == ("WebP is written with no more than 8 bits",)


def test_a_map_is_not_resized(tmp_path, restore, dark):
    tifffile.imwrite(tmp_path / "a.tif", dark, extratags=[(33550, "d", 3, (30.0, 30.0, 0.0))])
    with pytest.raises(UnmurkError, match="georeference"):
        restore(tmp_path / "a.tif", long_edge=50)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif", ".heic", ".jxl", ".gif"])
def test_a_result_records_its_last_restoration_beside_the_xmp_that_it_had(tmp_path, restore, tags, dark, suffix):
    packet = xmp({"xmp": "http://ns.adobe.com/xap/1.0/"}, 'xmp:Rating="4"')
    (tmp_path / "a.jpg").write_bytes(encoded(dark, "JPEG", xmp=packet))
    target = restore(restore(tmp_path / "a.jpg", "b" + suffix, strength=0.1)[0], "c" + suffix, strength=0.5)[0]
    found = tags(target)
    assert [found[f"XMP:{name}"] for name in ("Rating", "Task", "Strength", "Shadows")] == [4, "dark", 0.5, 1]
    assert target.read_bytes().count(b"unmurk:Task") == 1
