"""Stripping leaves only what shows the picture, and no copy of the old pixels stays beside restored ones."""

import base64
import io
import struct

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
    xmp,
)
from PIL import Image

from unmurk.media import read_rgb

SECRET = b"12 Mill Lane"
PACKET = xmp({"photoshop": "http://ns.adobe.com/photoshop/1.0/"}, 'photoshop:City="12 Mill Lane"')


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, metadata=None, **options)
    return file.getvalue()


def riff(data, more):
    return b"RIFF" + struct.pack("<I", len(data + more) - 8) + data[8:] + more


def jpeg_in_tiff(pixels):
    strip = with_segments(encoded(pixels, "JPEG"), segment(0xFE, SECRET))
    return tiff(
        iter([strip]), shape=pixels.shape, dtype="u1", compression="jpeg", photometric="ycbcr", rowsperstrip=112
    )


HIDING_PLACES = {
    "vendor.jpg": lambda p: with_segments(encoded(p, "JPEG"), segment(0xE5, SECRET)),
    "reserved marker.jpg": lambda p: with_segments(encoded(p, "JPEG"), segment(0xEE, b"Adobe\0d\0\0\0\0\1" + SECRET)),
    "after the scan.jpg": lambda p: encoded(p, "JPEG")[:-2] + segment(0xFE, SECRET) + b"\xff\xd9",
    "between segments.jpg": lambda p: encoded(p, "JPEG").replace(b"\xff\xda", SECRET + b"\xff\xda"),
    "trailer.jpg": lambda p: encoded(p, "JPEG") + SECRET,
    "samsung.jpg": lambda p: encoded(p, "JPEG")[:-2] + samsung_trailer(b"Place", SECRET),
    "private chunk.png": lambda p: with_chunks(encoded(p, "PNG"), chunk(b"gpSx", SECRET)),
    "profile name.png": lambda p: with_chunks(
        encoded(p, "PNG"), chunk(b"iCCP", SECRET + b"\0\0" + imagecodecs.zlib_encode(imagecodecs.cms_profile("srgb")))
    ),
    "trailer.png": lambda p: animated(p, "PNG") + SECRET,
    "private chunk.webp": lambda p: riff(animated(p, "WEBP"), b"GPS " + struct.pack("<I", len(SECRET)) + SECRET),
    "plain text.gif": lambda p: animated(p, "GIF")[:-1] + b"!\x01\x0c" + SECRET + b"\0;",
    "trailer.bmp": lambda p: encoded(p, "BMP") + SECRET,
    "item.avif": lambda p: encoded(p, "AVIF", xmp=PACKET),
    "free box.avif": lambda p: encoded(p, "AVIF") + box(b"free", SECRET),
    "track.avif": lambda p: animated(p, "AVIF", xmp=PACKET),
    "box.avif": lambda p: animated(p, "AVIF") + box(b"uuid", bytes.fromhex("be7acfcb97a942e89c71999491e3afac"), PACKET),
    "box.jxl": lambda p: bytes(imagecodecs.jpegxl_encode(p, usecontainer=True, effort=1)) + box(b"xml ", PACKET),
    "gdal.tif": lambda p: tiff(
        p, extratags=[(42112, "s", 0, b'<Item name="EXIF_GPSAreaInformation">%s</Item>' % SECRET)]
    ),
    "georeference.tif": lambda p: tiff(p, extratags=[(34737, "s", 0, SECRET)]),
    "private tag.tif": lambda p: tiff(p, extratags=[(50000, "s", 0, SECRET)]),
    "strip.tif": jpeg_in_tiff,
}
UNNAMED = ("reserved marker.jpg", "between segments.jpg", "profile name.png", "free box.avif", "strip.tif")  # Padding.


@pytest.mark.parametrize("strength", [0, 1])
@pytest.mark.parametrize("name", HIDING_PLACES)
def test_stripping_empties_every_hiding_place(tmp_path, restore, dark, name, strength):
    source = tmp_path / name
    source.write_bytes(HIDING_PLACES[name](dark[:32, :48].copy()))
    assert SECRET in source.read_bytes()
    target, restored = restore(source, strength=strength, strip_metadata=True)
    assert SECRET not in target.read_bytes()
    assert np.array_equal(read_rgb(target), read_rgb(source)) == (strength == 0)
    assert name in UNNAMED or restored.notes[-1].startswith("left out: ")
    assert "Mill" not in str(restored.notes)


def test_a_stripped_avif_animation_keeps_its_frames_and_loses_its_dates(tmp_path, restore, dark, tags):
    (tmp_path / "a.avif").write_bytes(animated(np.dstack([dark, dark[..., 0]]), "AVIF"))
    assert tags(tmp_path / "a.avif")["QuickTime:CreateDate"].startswith("2")
    target, _ = restore(tmp_path / "a.avif", strength=0, strip_metadata=True)
    assert all(value.startswith("0000") for name, value in tags(target).items() if name.endswith("CreateDate"))
    before, after = (imagecodecs.avif_decode(path.read_bytes()) for path in (tmp_path / "a.avif", target))
    assert after.shape == (3, 100, 150, 4)
    assert np.array_equal(before, after)


@pytest.mark.parametrize("strength", [0, 1])
def test_what_shows_the_picture_survives_stripping(tmp_path, restore, dark, tags, exiftool, strength):
    (tmp_path / "a.jpg").write_bytes(encoded(dark, "JPEG"))
    needed = {"XMP:ProjectionType": "equirectangular", "XMP:FullPanoWidthPixels": 150, "EXIF:InteropIndex": "R03"}
    exiftool(
        "-n", *(f"-{name}={value}" for name, value in needed.items()), "-PoseHeadingDegrees=77", tmp_path / "a.jpg"
    )
    found = tags(restore(tmp_path / "a.jpg", strength=strength, strip_metadata=True)[0])
    assert needed.items() <= found.items()
    assert "XMP:PoseHeadingDegrees" not in found


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp", ".gif"])
def test_stripping_keeps_a_palettes_indices(tmp_path, restore, suffix):
    labels = Image.fromarray(np.tile(np.uint8([0, 1, 2, 7]).repeat(8), (16, 1)), "P")
    labels.putpalette(np.random.default_rng(0).bytes(768))
    labels.save(tmp_path / f"a{suffix}", optimize=False)
    result = Image.open(restore(tmp_path / f"a{suffix}", strength=0, strip_metadata=True)[0])
    assert (result.mode, result.tobytes(), result.getpalette()) == ("P", labels.tobytes(), labels.getpalette())


@pytest.mark.parametrize("suffix", [".jpg", ".tif", ".webp"])
@pytest.mark.parametrize(
    ("namespace", "form", "called"),
    [
        ("http://ns.google.com/photos/1.0/image/", ('a:Data="{}"', ""), "picture inside the XMP"),
        ("http://ns.google.com/photos/1.0/depthmap/", ("", "<a:Data>{}</a:Data>"), "depth map"),
        ("http://vendor.example/", ("", "<a:Original>\n{}</a:Original>"), "picture inside the XMP"),
    ],
)
def test_no_copy_of_the_old_pixels_stays_in_xmp(tmp_path, restore, dark, suffix, namespace, form, called):
    copy = base64.b64encode(encoded(dark[:8, :8], "JPEG")).decode()
    attributes, elements = (part.format(copy) for part in form)
    packet = xmp({"a": namespace, "xmp": "http://ns.adobe.com/xap/1.0/"}, f'xmp:Rating="4" {attributes}', elements)
    (tmp_path / "a.jpg").write_bytes(encoded(dark, "JPEG", xmp=packet))
    target, restored = restore(tmp_path / "a.jpg", f"b{suffix}")
    assert copy[:40].encode() not in target.read_bytes()
    assert b'Rating="4"' in target.read_bytes()
    assert restored.notes == (f"left out: {called}",)


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
@pytest.mark.parametrize("first_byte", [b"\xff", b"\x02"])
def test_no_preview_stays_in_a_maker_note(tmp_path, restore, dark, tags, suffix, first_byte):
    preview = first_byte + encoded(dark[:16, :16], "JPEG")[1:]
    (tmp_path / "a.jpg").write_bytes(encoded(dark, "JPEG", exif=b"Exif\0\0" + canon_exif(inside=preview)))
    target, restored = restore(tmp_path / "a.jpg", f"b{suffix}")
    assert preview[-40:] not in target.read_bytes()
    assert tags(target)["MakerNotes:LensModel"] == LENS
    assert restored.notes == ("left out: preview",)


def test_no_preview_stays_in_a_vendors_segments(tmp_path, restore, dark):
    preview = encoded(dark, "JPEG")
    parts = segment(0xE4, preview[:700]), segment(0xE4, preview[700:]), segment(0xE5, b"harmless")
    (tmp_path / "a.jpg").write_bytes(with_segments(encoded(dark[::-1], "JPEG"), *parts))
    target, restored = restore(tmp_path / "a.jpg")
    assert preview[-40:] not in target.read_bytes()
    assert b"harmless" in target.read_bytes()
    assert restored.notes == ("left out: APP4 segment",)
