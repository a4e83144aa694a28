"""HEIC and RAW, from files that the tests build."""

import struct

import numpy as np
import pytest
import tifffile
from files.builders import LENS, box, canon_exif, dng, heic, xmp
from PIL import Image, ImageCms

from unmurk import UnmurkError
from unmurk.media import read_rgb, upright_size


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
    assert restored.notes == ("HEIC cannot be written, so the result is TIFF",)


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


def test_hdr_heic_is_refused(tmp_path, restore, photo):
    (tmp_path / "a.heic").write_bytes(heic(photo, properties=[box(b"colr", struct.pack(">4sHHHx", b"nclx", 9, 18, 9))]))
    with pytest.raises(UnmurkError, match="HLG"):
        restore(tmp_path / "a.heic")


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
    assert np.abs(read_rgb(target) / 257 - photo).mean() < 3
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
