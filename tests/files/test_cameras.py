"""HEIC and RAW, from files that the tests build."""

import sys

import numpy as np
import pi_heif
import pytest
import rawpy
import tifffile
from files.builders import LENS, box, canon_exif, dng, heic, xmp
from PIL import Image, ImageCms

from unmurk import Enhancer, UnmurkError
from unmurk.files import restore_file
from unmurk.media import read_rgb, upright_size
from unmurk.media.speckle import without_speckle

FROM_XYZ_TO_BT2020 = (17167, -3557, -2534, -6667, 16165, 158, 176, -428, 9421)


@pytest.fixture(scope="module")
def photo(fine_photo):
    return np.asarray(Image.fromarray(fine_photo).resize((24, 16)).resize((96, 64), Image.Resampling.BICUBIC))


@pytest.mark.parametrize("deep", [False, True])
def test_heic_becomes_tiff_with_its_depth_and_tags(tmp_path, restore, tags, photo, deep):
    (tmp_path / "a.heic").write_bytes(heic(photo, exif=canon_exif(">"), deep=deep))
    target, restored = restore(tmp_path / "a.heic", strength=0)
    pixels = tifffile.imread(target)
    assert pixels.dtype == (np.uint16 if deep else np.uint8)
    assert np.abs(pixels / (257 if deep else 1) - photo).mean() < 2
    assert tags(target)["MakerNotes:LensModel"] == LENS
    assert restored.notes == ("the result is TIFF; --format same keeps HEIC",)


def test_heic_is_turned_once(tmp_path, restore, photo):
    exif = Image.Exif()
    exif[274] = 6
    (tmp_path / "a.heic").write_bytes(heic(photo, properties=[box(b"irot", b"\3")], exif=exif.tobytes()[6:]))
    result = Image.open(restore(tmp_path / "a.heic", "b.png", strength=0)[0])
    assert result.size == upright_size(tmp_path / "a.heic")
    assert result.getexif()[274] == 1
    assert np.abs(np.asarray(result, float) - np.rot90(photo, -1)).mean() < 2


def test_every_picture_of_a_heic_becomes_a_page(tmp_path, restore, photo):
    (tmp_path / "a.heic").write_bytes(heic(photo, pictures=3))
    assert Image.open(restore(tmp_path / "a.heic")[0]).n_frames == 3


@pytest.mark.parametrize("deep", [False, True])
def test_with_the_same_format_a_heic_stays_one_and_a_fine_one_keeps_its_bytes(tmp_path, restore, tags, photo, deep):
    source = tmp_path / "a.heic"
    source.write_bytes(heic(photo // 6, exif=canon_exif(">"), properties=[box(b"irot", b"\3")], deep=deep))
    assert restore(source, strength=0, format="same")[0].read_bytes() == source.read_bytes()
    expected = read_rgb(restore(source)[0])
    target, restored = restore(source, format="same")
    assert (target.name, restored.notes, tags(target)["MakerNotes:LensModel"]) == ("a.heic", (), LENS)
    assert read_rgb(target).dtype == expected.dtype
    assert np.abs(read_rgb(target) / (257 if deep else 1) - expected / (257 if deep else 1)).mean() < 2.5
    stripped = restore(source, strength=0, format="same", strip_metadata=True)[0]
    assert LENS.encode() not in stripped.read_bytes()
    assert np.array_equal(read_rgb(stripped), read_rgb(source))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_heic_holds_odd_sizes_alpha_pages_and_the_orientation(tmp_path, restore, photo, channels):
    pixels = photo[:63, :95, [0, 1, 2, 0][:channels]].squeeze()
    pages = [Image.fromarray(each) for each in (pixels, pixels[::-1])]
    pages[0].save(tmp_path / "a.tif", save_all=True, append_images=pages[1:], tiffinfo={274: 6})
    result = pi_heif.open_heif(restore(tmp_path / "a.tif", "b.heic", strength=0)[0])
    for page, image in zip(pages, result, strict=True):
        assert np.array_equal(image.to_pillow().convert(page.mode), np.rot90(page, -1))


def test_writing_heic_without_its_extra_names_that(tmp_path, restore, photo, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    (tmp_path / "a.heic").write_bytes(heic(photo))
    with pytest.raises(UnmurkError, match=r"unmurk\[heic\]"):
        restore(tmp_path / "a.heic", format="same")


def test_raw_keeps_highlights_that_only_green_has_lost(tmp_path, restore):
    ramp = np.repeat(np.float32([0.1, 0.5, 1.1, 1.4, 1.7, 4]), 16)[None, :, None].repeat(32, 0)
    (tmp_path / "a.dng").write_bytes(dng(ramp, neutral=(0.5, 1, 0.5)))
    steps = read_rgb(restore(tmp_path / "a.dng", strength=0)[0])[16, 8::16] / 257
    assert steps[[0, 1, 5], 1] == pytest.approx([89, 188, 255], abs=1)  # sRGB's curve, and white.
    assert np.diff(steps[:, 1]).min() > 2
    assert np.ptp(steps, axis=1).max() < 1  # None is pink.


def test_raw_loses_its_hot_pixels(tmp_path, restore):
    light = np.full((64, 96, 3), 0.02, np.float32)
    light[[20, 20, 41, 41], [20, 61, 20, 61]] = 1  # One at each place in the mosaic.
    (tmp_path / "a.dng").write_bytes(dng(light))
    result = read_rgb(restore(tmp_path / "a.dng", strength=0)[0]) / 257
    assert result.max() < 64  # The ground is at 39, and they would be near white.


def test_raw_loses_its_colour_speckle_and_keeps_its_colour_edges(tmp_path, restore):
    light = np.full((64, 96, 3), 0.05, np.float32)
    light[:, 48:] = 0.3, 0.03, 0.03
    noisy = light + np.random.default_rng(0).normal(0, 0.006, light.shape).astype(np.float32)
    (tmp_path / "a.dng").write_bytes(dng(noisy))
    plain = rawpy.imread(str(tmp_path / "a.dng")).postprocess(
        use_camera_wb=True, no_auto_bright=True, gamma=(2.4, 12.92)
    )
    result = read_rgb(restore(tmp_path / "a.dng", strength=0)[0]) / 257
    before, after = (pixels[8:-8, :, 0] - pixels[8:-8, :, 1].astype(float) for pixels in (plain, result))
    assert after[:, 8:40].std() < before[:, 8:40].std() / 3
    assert after.mean(0)[[44, 51]] == pytest.approx(before.mean(0)[[44, 51]], abs=8)


@pytest.mark.parametrize("size", [(1, 1), (2, 30), (49, 5), (110, 37)])
def test_despeckling_keeps_the_brightness_and_treats_every_edge_alike(size):
    pixels = np.random.default_rng(0).normal(30000, 500, (*size, 3)).astype(np.uint16)
    result = without_speckle(pixels).astype(float)
    assert result @ [1, 2, 1] == pytest.approx(pixels @ [1, 2, 1], abs=2)
    assert without_speckle(pixels[::-1, ::-1])[::-1, ::-1] == pytest.approx(result, abs=100)
    assert np.std(result[..., 0] - result[..., 1]) <= np.std(pixels[..., 0] - pixels[..., 1].astype(float)) / 2


def test_raw_in_a_wide_gamut_keeps_a_colour_that_srgb_lacks(tmp_path, restore):
    light = np.full((32, 32, 3), (0.02, 0.3, 0.03), np.float32)
    (tmp_path / "a.dng").write_bytes(dng(light, from_xyz=FROM_XYZ_TO_BT2020))
    wide = restore(tmp_path / "a.dng", "wide.tif", strength=0, gamut="rec2020")[0]
    assert (read_rgb(wide)[16, 16] / 65535) ** 2.2 == pytest.approx(light[0, 0], abs=0.008)
    profile = ImageCms.core.profile_frombytes(Image.open(wide).info["icc_profile"])
    assert profile.green_primary[1][:2] == pytest.approx((0.17, 0.797), abs=0.03)
    assert read_rgb(restore(tmp_path / "a.dng", strength=0)[0])[16, 16, 0] == 0


@pytest.mark.parametrize(
    "layout", [{}, {"mosaic": False}, {"mosaic": False, "compression": 52546, "compressionargs": {"lossless": True}}]
)
def test_raw_is_developed_to_srgb_with_a_profile(tmp_path, restore, photo, layout):
    packet = xmp(
        {"crs": "http://ns.adobe.com/camera-raw-settings/1.0/", "xmp": "http://ns.adobe.com/xap/1.0/"},
        'crs:Exposure2012="+2.00" xmp:Rating="4"',
    )
    (tmp_path / "a.dng").write_bytes(dng(photo, tags=[(700, "B", len(packet), packet)], **layout))
    target, restored = restore(tmp_path / "a.dng", strength=0)
    assert np.abs(read_rgb(target) / 257 - photo).mean() < 4
    assert read_rgb(target).mean((0, 1)) / 257 == pytest.approx(photo.mean((0, 1)), abs=1)
    result = Image.open(target)
    assert "sRGB" in ImageCms.core.profile_frombytes(result.info["icc_profile"]).profile_description
    assert result.getexif()[271] == "Lantern"
    assert b'Rating="4"' in result.info["xmp"]
    assert b"camera-raw" not in target.read_bytes()
    assert restored.notes[-1] == "left out: Camera Raw settings"


def test_a_dng_that_cannot_be_developed_right_is_refused_with_the_cause(tmp_path, restore, photo):
    (tmp_path / "a.dng").write_bytes(dng(photo, mosaic=False, compression=52546, tags=[(51009, "B", 8, bytes(8))]))
    with pytest.raises(UnmurkError, match="lossy JPEG XL"):
        restore(tmp_path / "a.dng")


def test_less_exposure_opens_up_a_raws_highlights(tmp_path):
    ramp = np.repeat(np.float32([0.1, 0.8, 1.1, 1.4]), 16)[None, :, None].repeat(32, 0)
    (tmp_path / "a.dng").write_bytes(dng(ramp, neutral=(0.5, 1, 0.5)))
    results = []
    for stops in (0, -2):
        enhancer = Enhancer(exposure=stops, shadows=0, dehaze=0, white_balance=0)
        assert restore_file(tmp_path / "a.dng", tmp_path / "a.tif", enhancer).amounts.exposure == stops
        results.append(read_rgb(tmp_path / "a.tif")[16, 8::16, 1] / 257)
    assert results[1][:2] == pytest.approx([44, 124], abs=1)  # A quarter of the light, in sRGB's curve.
    assert results[1][3] - results[1][1] > 1.3 * (results[0][3] - results[0][1])
