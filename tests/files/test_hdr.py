"""PQ and HLG stills, and photos with a gain map. libultrahdr writes the sources and judges the results."""

import struct

import imagecodecs
import numpy as np
import pytest
from files.builders import box, chunk, encoded, heic, segment, with_chunks, with_segments, xmp
from PIL import Image

from unmurk.media.stills import read_picture


def pq(nits):
    power = (nits / 10000) ** 0.1593017578125
    return np.rint(65535 * ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375).astype(np.uint16)


def hdr_of(path):
    frame = read_picture(path).frames[0].ungraded
    return frame.metadata.hdr, frame.pixels / 65535


@pytest.fixture
def night(fine_photo):
    """Light, with 1 for white: a dark scene, and a lamp four times as bright as white."""
    light = (fine_photo[::4, ::4][:96, :128] / 255) ** 2.2 * 0.02
    light[8:24, 8:24] = 4
    return light


@pytest.mark.parametrize("transfer", [16, 18])
@pytest.mark.parametrize("suffix", [".png", ".avif", ".heic"])
def test_hdr_is_restored_and_stays_hdr(tmp_path, restore, night, transfer, suffix):
    signal = pq(500 * night) if transfer == 16 else np.rint(65535 * np.sqrt(night / 4)).astype(np.uint16)
    source = tmp_path / "a.png"
    source.write_bytes(with_chunks(imagecodecs.png_encode(signal), chunk(b"cICP", bytes([9, transfer, 0, 1]))))
    target, restored = restore(source, "b" + suffix)
    codes, result = hdr_of(target)
    assert codes == (9, transfer)
    assert result[32:].mean() > signal[32:].mean() / 65535 + 0.05
    assert result[16, 16] == pytest.approx(signal[16, 16] / 65535, abs=0.03)  # The lamp, which is above SDR's range.
    assert not [note for note in restored.notes if "depth" not in note]
    assert restore(target, "c" + suffix, strength=0)[0].read_bytes() == target.read_bytes()
    assert hdr_of(restore(target, "d" + suffix, strength=0, strip_metadata=True)[0])[0] == codes


def test_hdr_in_a_format_without_it_is_graded_and_named(tmp_path, restore, dark):
    codes = box(b"colr", struct.pack(">4sHHHB", b"nclx", 9, 18, 6, 0x80))
    (tmp_path / "a.heic").write_bytes(heic(np.full_like(dark, 191), properties=[codes], deep=True))
    target, restored = restore(tmp_path / "a.heic", "b.jpg", strength=0)
    assert "the JPEG result is SDR, graded from HDR" in restored.notes
    assert np.mean(Image.open(target)) == pytest.approx(200, abs=3)  # HLG's paper white, with room above it.
    assert Image.open(target).info["icc_profile"]


@pytest.mark.parametrize("format", ["JPEG", "WEBP"])
def test_hdr_by_profile_in_an_8_bit_format_stays_in_8_bits(tmp_path, restore, dark, format):
    profile = bytes(128) + struct.pack(">I4sII4s4xBBBB", 1, b"cicp", 144, 12, b"cicp", 9, 16, 0, 1)
    (tmp_path / f"a.{format}").write_bytes(encoded(dark, format, icc_profile=profile))
    target, restored = restore(tmp_path / f"a.{format}")
    assert "graded from HDR" in str(restored.notes)
    assert (Image.open(target).format, np.asarray(Image.open(target)).shape) == (format, dark.shape)


@pytest.fixture
def ultra_hdr(tmp_path, night):
    light = np.dstack([night, np.ones(night.shape[:2])]).astype(np.float16)
    (tmp_path / "a.jpg").write_bytes(imagecodecs.ultrahdr_encode(light))
    return tmp_path / "a.jpg"


def on_hdr_screen(path):
    return imagecodecs.ultrahdr_decode(path.read_bytes())[..., :3].astype(float)


@pytest.mark.parametrize("options", [{}, {"strip_metadata": True}, {"strip_metadata": True, "strength": 0}])
@pytest.mark.parametrize("suffix", [".jpg", ".avif", ".heic"])
def test_a_gain_map_keeps_the_highlights_and_shows_the_new_shadows(restore, ultra_hdr, suffix, options):
    source = restore(ultra_hdr, "b" + suffix, strength=0)[0]
    target, restored = restore(source, "c" + suffix, **options)
    assert "gain map" not in str(restored.notes)
    jpeg = restore(target, "d.jpg", strength=0)[0]
    light, sdr = on_hdr_screen(jpeg), (np.asarray(Image.open(jpeg)) / 255) ** 2.2
    assert light[16, 16] == pytest.approx(on_hdr_screen(ultra_hdr)[16, 16], rel=0.1)
    assert light[16, 16].min() > 3
    assert light[32:].mean() == pytest.approx(sdr[32:].mean(), rel=0.1, abs=0.003)


def test_a_lifted_place_is_not_lifted_again_by_its_gain(tmp_path, restore, dark):
    """Apple's form of map, with two stops everywhere."""
    packet = xmp({"HDRGainMap": "http://ns.apple.com/HDRGainMap/1.0/"}, 'HDRGainMap:HDRGainMapHeadroom="4"')
    gain = encoded(np.full((50, 75), 255, np.uint8), "JPEG", xmp=packet)
    photo = encoded(dark, "JPEG")
    head = b"MPF\0II*\0" + struct.pack("<IHHHIII", 8, 1, 0xB002, 7, 32, 26, 0)
    index = head + struct.pack("<IIIxxxxIIIxxxx", 0x030000, 0, 0, 0, len(gain), len(photo) + len(head) + 32 - 6)
    (tmp_path / "a.jpg").write_bytes(with_segments(photo, segment(0xE2, index)) + gain)
    for strength, expected in (0.001, 4), (1, 1):
        target = restore(tmp_path / "a.jpg", strength=strength)[0]
        levels = np.asarray(Image.open(target)) / 255
        sdr = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
        assert on_hdr_screen(target).mean() / sdr.mean() == pytest.approx(expected, rel=0.15)


def test_a_gain_map_follows_its_photo_to_another_size_and_is_named_where_it_cannot_go(restore, ultra_hdr):
    assert on_hdr_screen(restore(ultra_hdr, long_edge=64)[0])[8, 8].min() > 3
    assert "gain map" in restore(ultra_hdr, "b.png")[1].notes[-1]
    ultra_hdr.write_bytes(ultra_hdr.read_bytes()[:-100])
    target, restored = restore(ultra_hdr)
    assert "gain map" in restored.notes[-1]
    assert b"hdr-gain-map" not in target.read_bytes()
