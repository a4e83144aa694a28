"""Every still that real cameras and programs wrote, in ../shared/data/formats."""

import json

import imagecodecs
import numpy as np
import pi_heif
import pytest
from PIL import Image, ImageOps

from unmurk.files import FileOptions, is_clip, is_media, output_suffix
from unmurk.media import read_rgb

KEPT = ("EXIF:Make", "EXIF:DateTimeOriginal", "EXIF:GPSLatitude", "XMP:CreatorTool", "ICC_Profile:ProfileDescription")


def distinct_name(source):
    return source.name + output_suffix(source, FileOptions())


@pytest.fixture(scope="module")
def stills(shared_data):
    files = sorted((shared_data / "formats").rglob("*"))
    return [path for path in files if is_media(path) and not is_clip(path)]


def test_pixels_frames_and_tags_survive(stills, restore, exiftool):
    targets = [restore(source, distinct_name(source), strength=0.001)[0] for source in stills]
    befores, afters = (json.loads(exiftool("-j", "-G0", "-n", *paths)) for paths in (stills, targets))
    for source, target, before, after in zip(stills, targets, befores, afters, strict=True):
        old, new = read_rgb(source), read_rgb(target)
        assert (old.shape, old.dtype) == (new.shape, new.dtype), source
        assert np.abs(old[::3] - new[::3].astype(np.float32)).mean() < 0.04 * np.iinfo(old.dtype).max, source
        kept = [name for name in before if name.startswith((*KEPT, "MakerNotes:", "IPTC:", "GeoTiff:"))]
        assert [after.get(name) for name in kept] == [before.get(name) for name in kept], source
        assert not [name for name in after if "ThumbnailImage" in name], source
        if source.suffix in (".gif", ".webp", ".mpo") or source.name == "multipage.tiff":
            assert Image.open(target).n_frames == Image.open(source).n_frames, source


def test_stripping_a_fine_photo_keeps_its_pixels(stills, restore, exiftool):
    targets = []
    for source in stills:
        targets.append(restore(source, distinct_name(source), strength=0, strip_metadata=True)[0])
        assert np.array_equal(read_rgb(targets[-1]), read_rgb(source)), source
    left = json.loads(
        exiftool(
            "-j",
            "-GPS*",
            "-XMP:all",
            "--XMP-hdrgm:all",
            "-IPTC:all",
            "-ExifIFD:all",
            "-Make",
            *targets,
        )
    )
    # A gain map is listed in the XMP.
    assert {name for tags in left for name in tags if not name.startswith("DirectoryItem")} == {"SourceFile"}


def test_a_phones_heic_is_turned_once(shared_data, restore):
    source = shared_data / "formats/heic/arrow.heic"
    target, restored = restore(source, strength=0)
    assert np.array_equal(ImageOps.exif_transpose(Image.open(target)), pi_heif.open_heif(source).to_pillow())
    assert "the result is TIFF" in restored.notes[0]


def test_every_image_of_a_heic_becomes_a_page(shared_data, restore):
    assert Image.open(restore(shared_data / "formats/heic/zPug_3.heic")[0]).n_frames == 3


@pytest.mark.parametrize("name", ["colour/apple_gainmap_new.jpg", "multi_jpeg/seine_sdr_gainmap_srgb.jpg"])
def test_a_phones_gain_map_reaches_a_reader_of_ultra_hdr(shared_data, restore, name):
    target = restore(shared_data / "formats" / name, strength=0.001)[0]
    assert imagecodecs.ultrahdr_decode(target.read_bytes())[..., :3].max() > 1.3
