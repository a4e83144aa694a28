"""What a file says of its pixels reaches the engine: their colour space, and whether they are a photo."""

import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from files.builders import box, chunk, encoded, with_chunks, xmp
from PIL import Image, ImageCms

from unmurk import UnmurkError
from unmurk.media import preview
from unmurk.media.stills import read_picture

LABELS = np.kron(np.random.default_rng(0).choice(np.uint8([0, 1, 2, 7]), (6, 9)), np.ones((20, 20), np.uint8))


def in_srgb(file):
    image = Image.open(file)
    profile = ImageCms.core.profile_frombytes(image.info["icc_profile"])
    return np.asarray(ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB")), float)


@pytest.mark.parametrize(
    ("colour", "shown"),
    [(chunk(b"gAMA", (100000).to_bytes(4)), (229, 168, 122)), (chunk(b"cICP", bytes([12, 13, 0, 1])), (215, 93, 31))],
)
def test_previews_and_comparisons_have_the_colours_that_a_browser_shows(tmp_path, restore, colour, shown):
    (tmp_path / "a.png").write_bytes(
        with_chunks(encoded(np.full((16, 16, 3), (200, 100, 50), np.uint8), "PNG"), colour)
    )
    assert colour in restore(tmp_path / "a.png", compare=tmp_path / "both.jpg")[0].read_bytes()
    assert in_srgb(tmp_path / "both.jpg")[0, 0] == pytest.approx(shown, abs=3)
    data, _ = preview.encoded(read_picture(tmp_path / "a.png").frames[0])
    assert in_srgb(io.BytesIO(data))[0, 0] == pytest.approx(shown, abs=3)


def test_a_fine_photo_in_linear_light_is_fine(tmp_path, restore, fine_photo):
    linear = imagecodecs.png_encode(np.rint((fine_photo[::2, ::2] / 255) ** 2.2 * 65535).astype(np.uint16), 1)
    (tmp_path / "a.png").write_bytes(with_chunks(linear, chunk(b"gAMA", (100000).to_bytes(4))))
    assert restore(tmp_path / "a.png", task="auto")[1].task == "fine"


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp", ".gif"])
@pytest.mark.parametrize("mode", ["L", "P"])
def test_a_label_mask_keeps_its_bytes(tmp_path, restore, suffix, mode):
    mask, source = Image.fromarray(LABELS, mode), tmp_path / f"a{suffix}"
    if mode == "P":
        mask.putpalette(np.random.default_rng(0).integers(0, 60, 768, np.uint8).tobytes())
    mask.save(source)
    assert restore(source, task="auto")[0].read_bytes() == source.read_bytes()


def test_a_reduced_mask_gains_no_class(tmp_path, restore):
    Image.fromarray(LABELS).save(tmp_path / "a.png")
    result = np.asarray(Image.open(restore(tmp_path / "a.png", task="auto", long_edge=70)[0]))
    assert (result.shape, set(result.flat)) == ((47, 70), {0, 1, 2, 7})


def test_a_mask_beside_a_dark_page_keeps_its_palette(tmp_path, restore, dark_photo):
    palette = np.random.default_rng(0).integers(0, 9000, (3, 256), np.uint16)
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(dark_photo[::2, ::2], metadata=None)
        writer.write(LABELS, colormap=palette, metadata=None)
    with tifffile.TiffFile(restore(tmp_path / "a.tif", task="auto")[0]) as file:
        assert file.pages[0].asarray().mean() > 2 * dark_photo.mean()
        assert np.array_equal(file.pages[1].asarray(), LABELS)
        assert np.array_equal(file.pages[1].colormap, palette)


@pytest.mark.parametrize(
    "mark",
    [
        chunk(b"tEXt", b"Software\0gnome-screenshot"),
        chunk(
            b"iTXt",
            b"XML:com.adobe.xmp\0\0\0\0\0"
            + xmp({"exif": "http://ns.adobe.com/exif/1.0/"}, "", "<exif:UserComment>Screenshot</exif:UserComment>"),
        ),
    ],
    ids=["GNOME", "Apple"],
)
def test_a_file_that_calls_itself_a_screenshot_is_restored_only_on_request(tmp_path, restore, dark, mark):
    (tmp_path / "a.png").write_bytes(with_chunks(encoded(dark, "PNG"), mark))
    assert [restore(tmp_path / "a.png", task=task)[1].changed for task in ("auto", "dark")] == [False, True]


@pytest.mark.parametrize("lossless", [False, True])
@pytest.mark.parametrize(("dtype", "channels"), [("u1", 1), ("u1", 4), ("u2", 3)])
def test_jpeg_xl_keeps_its_depth_channels_and_losslessness(tmp_path, restore, fine_photo, dtype, channels, lossless):
    scale = np.iinfo(dtype).max // 255
    pixels = (fine_photo[:40, 200:260, [0, 1, 2, 0][:channels]].astype(dtype) * scale).squeeze().copy()
    data = imagecodecs.jpegxl_encode(pixels, None if lossless else 95, lossless=lossless, effort=2)
    (tmp_path / "a.jxl").write_bytes(data)
    result = imagecodecs.jpegxl_decode(restore(tmp_path / "a.jxl", strength=1e-6)[0].read_bytes())
    assert (result.shape, result.dtype) == (pixels.shape, pixels.dtype)
    error = np.abs(result - pixels.astype(float)).mean() / scale
    assert error < 0.01 if lossless else 0.01 < error < 4


def test_jpeg_xl_metadata_may_be_compressed(tmp_path, restore, dark):
    packet = xmp({"xmp": "http://ns.adobe.com/xap/1.0/"}, 'xmp:Rating="4"')
    data = imagecodecs.jpegxl_encode(dark, 80, usecontainer=True, effort=2)
    (tmp_path / "a.jxl").write_bytes(bytes(data) + box(b"brob", b"xml ", imagecodecs.brotli_encode(packet)))
    assert b'xmp:Rating="4"' in restore(tmp_path / "a.jxl")[0].read_bytes()


def test_a_jpeg_xl_animation_is_refused_by_name(tmp_path, restore, dark):
    (tmp_path / "a.jxl").write_bytes(imagecodecs.jpegxl_encode(np.stack([dark] * 2), 50, effort=1))
    with pytest.raises(UnmurkError, match="animations"):
        restore(tmp_path / "a.jxl")
