"""Pixels, depth, alpha and frames, checked with other readers than the ones that the package uses."""

import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps, ImageSequence
from systems import linux_only, needs_symlinks

from unmurk import Enhancer, LimitError, UnmurkError, UsageError
from unmurk.files import FileOptions, is_media, output_suffix, restore_file
from unmurk.media import read_rgb, upright_size

SUFFIXES = [".jpg", ".png", ".tif", ".webp", ".avif", ".gif", ".bmp"]
FAINT = 0.001


def saved(path, pixels, **options):
    Image.fromarray(pixels).save(path, **options)
    return path


def shown(path, mode="RGB"):
    return np.asarray(ImageOps.exif_transpose(Image.open(path)).convert(mode), float)


def with_alpha(pixels):
    ramp = np.linspace(0, np.iinfo(pixels.dtype).max, pixels.shape[1]).astype(pixels.dtype)
    return np.dstack([pixels, np.broadcast_to(ramp, pixels.shape[:2])])


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("new_suffix", SUFFIXES)
def test_every_format_becomes_every_other(tmp_path, restore, dark, suffix, new_suffix):
    source = saved(tmp_path / f"a{suffix}", dark[:31, :45])
    target, restored = restore(source, f"b{new_suffix.upper()}")
    assert (restored.task, restored.changed) == ("dark", True)
    assert Image.open(target).format == Image.registered_extensions()[new_suffix]
    assert np.abs(shown(target) - Enhancer("dark", fast=True).enhance(read_rgb(source))).mean() < 5


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_one_pixel(tmp_path, restore, dark, suffix):
    target, _ = restore(saved(tmp_path / f"a{suffix}", dark[:1, :1]))
    assert Image.open(target).size == (1, 1)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_fine_photo_keeps_its_bytes(tmp_path, restore, fine_photo, suffix):
    source = saved(tmp_path / f"a{suffix}", fine_photo[::2, ::2])
    target, restored = restore(source, task="auto")
    assert (restored.task, restored.changed) == ("fine", False)
    assert target.read_bytes() == source.read_bytes()


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp", ".avif", ".bmp"])
def test_a_fine_photo_keeps_its_pixels_in_another_format(tmp_path, restore, dark, suffix):
    source = saved(tmp_path / "a.jpg", dark)
    target, _ = restore(source, f"b{suffix}", strength=0)
    assert np.array_equal(shown(target), shown(source))


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp", ".bmp"])
def test_alpha_is_untouched(tmp_path, restore, dark, suffix):
    target, _ = restore(saved(tmp_path / "a.png", with_alpha(dark)), f"b{suffix}")
    assert np.array_equal(shown(target, "RGBA")[..., 3], with_alpha(dark)[..., 3])


def test_jpeg_says_that_it_cannot_hold_alpha(tmp_path, restore, dark):
    target, restored = restore(saved(tmp_path / "a.png", with_alpha(dark)), "b.jpg")
    assert shown(target)[:, 0].min() > 245
    assert "transparency" in restored.notes[0]


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp", ".avif"])
def test_grey_stays_grey(tmp_path, restore, dark, suffix):
    target, _ = restore(saved(tmp_path / f"a{suffix}", dark[..., 1]))
    assert Image.open(target).mode == "L" or (suffix == ".avif" and np.ptp(shown(target), axis=2).max() == 0)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_sixteen_bits_survive(tmp_path, restore, dark, channels):
    deep = with_alpha(dark * np.uint16(256) + np.random.default_rng(0).integers(0, 256, dark.shape, np.uint16))
    pixels = np.ascontiguousarray(deep[..., [[0], [0, 3], [0, 1, 2], [0, 1, 2, 3]][channels - 1]]).squeeze()
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    target, _ = restore(tmp_path / "a.png")
    assert np.array_equal(imagecodecs.png_decode(target.read_bytes()), Enhancer("dark", fast=True).enhance(pixels))


@pytest.mark.parametrize(("suffix", "bits"), [(".jpg", 12), (".avif", 10), (".avif", 12)])
def test_deep_lossy_formats_keep_their_depth(tmp_path, restore, dark, suffix, bits):
    pixels = dark.astype(np.uint16) << (bits - 8)
    encode, decode = {
        ".jpg": (imagecodecs.jpeg8_encode, imagecodecs.jpeg8_decode),
        ".avif": (imagecodecs.avif_encode, imagecodecs.avif_decode),
    }[suffix]
    (tmp_path / f"a{suffix}").write_bytes(encode(pixels, 95, bitspersample=bits))
    target, _ = restore(tmp_path / f"a{suffix}", strength=FAINT)
    assert np.abs(decode(target.read_bytes()) - pixels.astype(float)).mean() < 2**bits / 100


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif"])
def test_orientation_is_applied_once(tmp_path, restore, fine_photo, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    source = saved(tmp_path / f"a{suffix}", fine_photo[:70, 200:300], exif=exif)
    assert upright_size(source) == shown(source).shape[1::-1]
    for options in ({"strength": FAINT}, {"strength": 0, "strip_metadata": True}):
        target, _ = restore(source, **options)
        assert np.abs(shown(target) - shown(source)).mean() < 3


@pytest.mark.parametrize(
    "options", [{"quality": 60}, {"quality": 97, "progressive": True}, {"qtables": "web_very_high"}]
)
def test_jpeg_quality_is_no_lower_than_the_sources(tmp_path, restore, dark, options):
    source = saved(tmp_path / "a.jpg", dark, subsampling="4:4:4", **options)
    before, after = Image.open(source), Image.open(restore(source)[0])
    assert all(np.less_equal(after.quantization[n], before.quantization[n]).all() for n in (0, 1))
    assert after.layer == before.layer


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp", ".avif"])
@pytest.mark.parametrize("new_suffix", [".gif", ".png", ".webp", ".avif"])
def test_animations_keep_frames_and_timing(tmp_path, restore, fine_photo, suffix, new_suffix):
    frames = [fine_photo[:160:4, :240:4].copy() for _ in range(3)]
    for number, frame in enumerate(frames):
        frame[10:20, 10 * number : 10 * number + 10] = 0
    source = tmp_path / f"a{suffix}"
    rest = [Image.fromarray(frame) for frame in frames[1:]]
    saved(source, frames[0], save_all=True, append_images=rest, duration=[10, 250, 40], loop=3, lossless=True)
    target, _ = restore(source, f"b{new_suffix}", strength=FAINT)

    def played(path):
        frames = ImageSequence.Iterator(Image.open(path))
        return [(np.asarray(frame.convert("RGB"), float), frame.info["duration"]) for frame in frames]

    for (after, delay), (before, old_delay) in zip(played(target), played(source), strict=True):
        assert delay == old_delay
        assert np.abs(after - before).mean() < 4
    if suffix == new_suffix != ".avif":
        assert Image.open(target).info["loop"] == 3


@pytest.mark.parametrize("disposal", [0, 1, 2])
def test_animated_png_patches_are_put_together(tmp_path, restore, dark, ffmpeg, disposal):
    frames = [Image.new("RGBA", (30, 20)) for _ in range(3)]
    for number, frame in enumerate(frames):
        frame.paste(Image.fromarray(dark[:8, :8] + 50 * number), (6 * number, 4 * number))
    frames[0].save(tmp_path / "a.png", save_all=True, append_images=frames[1:], disposal=disposal, blend=1)
    target, _ = restore(tmp_path / "a.png", strength=FAINT)
    before, after = (ffmpeg("-i", path, "-f", "rawvideo", "-") for path in (tmp_path / "a.png", target))
    assert before == after


def test_both_views_of_a_stereo_photo_are_restored(tmp_path, restore, dark):
    source = saved(tmp_path / "a.mpo", dark, save_all=True, append_images=[Image.fromarray(dark[::-1])])
    left, right = map(np.asarray, ImageSequence.all_frames(Image.open(restore(source)[0])))
    assert min(left.mean(), right.mean()) > 2 * dark.mean()
    assert left[:20].mean() == pytest.approx(right[-20:].mean(), abs=15)


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_cmyk_comes_out_in_the_right_colours(tmp_path, restore, suffix):
    inks = np.zeros((16, 48, 4), np.uint8)
    inks[:, :16, 1:3], inks[:, 16:32, 3] = 255, 255
    Image.frombytes("CMYK", (48, 16), inks.tobytes()).save(tmp_path / f"a{suffix}")
    target, restored = restore(tmp_path / f"a{suffix}", strength=FAINT)
    assert np.abs(shown(target)[8, 8::16] - [[237, 28, 36], [35, 31, 32], [255, 255, 255]]).max() < 40
    assert restored.notes == ("CMYK was converted to sRGB",)


def test_a_wrong_suffix_loses_nothing(tmp_path, restore, dark):
    target, restored = restore(saved(tmp_path / "a.jpg", with_alpha(dark), format="PNG"))
    assert Image.open(target).mode == "RGBA"
    assert "PNG in spite of its name" in restored.notes[0]


@pytest.mark.parametrize(
    "name", ["a[shrink=2].jpg", "-a b%d.JPEG", "夜.tif", pytest.param("caf\udce9.tif", marks=linux_only)]
)
def test_names_are_only_names(tmp_path, restore, dark, name):
    assert shown(restore(saved(tmp_path / name, dark))[0]).shape == dark.shape


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_truncated_picture_is_refused(tmp_path, dark, suffix):
    data = saved(tmp_path / f"a{suffix}", dark).read_bytes()

    @given(st.integers(32, len(data) - 8))
    def check(length):
        (tmp_path / f"a{suffix}").write_bytes(data[:length])
        with pytest.raises(UnmurkError, match="truncated"):
            restore_file(tmp_path / f"a{suffix}", tmp_path / f"b{suffix}", Enhancer())

    check()
    assert len(list(tmp_path.iterdir())) == 1


def test_a_jpeg_with_a_hole_is_refused_and_one_with_padding_is_not(tmp_path, restore, dark_photo):
    data = saved(tmp_path / "a.jpg", dark_photo, quality=95).read_bytes()
    (tmp_path / "a.jpg").write_bytes(data[:5000] + data[15000:])
    with pytest.raises(UnmurkError, match="damaged"):
        restore(tmp_path / "a.jpg")
    (tmp_path / "a.jpg").write_bytes(data.replace(b"\xff\xda", b"\0\0\xff\xda") + b"a trailer")
    assert restore(tmp_path / "a.jpg")[1].changed


@pytest.mark.parametrize(("data", "cause"), [(b"", "empty"), (b"<html>", "not a picture"), (None, "No such file")])
def test_what_is_no_picture_is_named_with_its_cause(tmp_path, restore, data, cause):
    if data is not None:
        (tmp_path / "a.jpg").write_bytes(data)
    with pytest.raises(UnmurkError, match=cause):
        restore(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [
        (".png", struct.pack(">II", 150, 100), struct.pack(">II", 30000, 20000)),
        (".jpg", struct.pack(">HH", 100, 150), struct.pack(">HH", 20000, 30000)),
        (".gif", struct.pack("<HH", 150, 100), struct.pack("<HH", 30000, 20000)),
        (".bmp", struct.pack("<II", 150, 100), struct.pack("<II", 30000, 20000)),
    ],
)
def test_the_pixel_limit_is_read_from_the_header(tmp_path, restore, dark, suffix, old, new):
    source = saved(tmp_path / f"a{suffix}", dark)
    data = source.read_bytes().replace(old, new, 1)
    source.write_bytes(data[:29] + zlib.crc32(data[12:29]).to_bytes(4) + data[33:] if suffix == ".png" else data)
    with pytest.raises(LimitError, match=r"600 megapixels.*limit is 500"):
        restore(source)


def test_a_side_that_the_target_cannot_hold_is_refused(tmp_path, restore):
    with pytest.raises(LimitError, match="WebP holds no side over 16383"):
        restore(saved(tmp_path / "a.png", np.zeros((1, 17000), np.uint8)), "b.webp")


def test_a_damaged_text_chunk_does_not_stop_a_png(tmp_path, restore, dark):
    chunk = b"zTXtRaw profile type exif\0\0junk"
    data = saved(tmp_path / "a.png", dark).read_bytes()
    (tmp_path / "a.png").write_bytes(
        data[:33] + (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + data[33:]
    )
    assert restore(tmp_path / "a.png")[1].changed


@needs_symlinks
def test_the_source_is_never_the_target(tmp_path, dark):
    source = saved(tmp_path / "a.jpg", dark)
    (tmp_path / "b.jpg").symlink_to(source)
    for arguments in ({"target": tmp_path / "b.jpg"}, {"target": tmp_path / "c.jpg", "compare": source}):
        with pytest.raises(UsageError, match="never overwritten"):
            restore_file(source, enhancer=Enhancer(), **arguments)


def test_the_comparison_has_before_left_and_after_right(tmp_path, restore, dark):
    target, _ = restore(saved(tmp_path / "a.png", dark), compare=tmp_path / "both.png")
    assert np.array_equal(shown(tmp_path / "both.png"), np.hstack([dark, shown(target)]))


def test_outputs_are_planned_from_names():
    assert [is_media(name) for name in ("a.JPG", "a.mov", "a.CR3", "._a.jpg", "a.txt")] == [True] * 3 + [False] * 2
    names = ("a.JPEG", "a.heic", "a.dng", "a.MOV")
    assert [output_suffix(name, FileOptions()) for name in names] == [".JPEG", ".tif", ".tif", ".MOV"]
    assert [output_suffix(name, FileOptions(compatible=True)) for name in names] == [".JPEG", ".jpg", ".jpg", ".mp4"]
