"""Seeded mutations of every kind of file end in a result or a clear refusal. UNMURK_MUTATIONS=5000 fuzzes at length."""

import io
import os
import random
import tempfile
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from files import builders
from files.builders import animated, box, canon_exif, chunk, encoded, samsung_trailer, segment

from unmurk import Enhancer, UnmurkError
from unmurk.files import FileOptions, output_suffix, restore_file
from unmurk.media import read_rgb
from unmurk.media.codec import WriteOptions
from unmurk.media.fit import fit
from unmurk.media.formats import STILL_FORMATS, identify
from unmurk.media.stills import read_picture, write_picture, write_stripped

COUNT = int(os.environ.get("UNMURK_MUTATIONS", 60))
PROFILE = imagecodecs.cms_profile("adobergb")[:24] + bytes(12) + imagecodecs.cms_profile("adobergb")[36:]
PACKET = builders.xmp(
    {"c": "http://ns.adobe.com/camera-raw-settings/1.0/", "GPano": "http://ns.google.com/photos/1.0/panorama/"},
    'c:Exposure="1" GPano:ProjectionType="equirectangular"',
    "<c:Curve><rdf:Seq><rdf:li>0</rdf:li></rdf:Seq></c:Curve>",
)
EXIF = canon_exif(">", inside=b"\xff\xd8\xff\xdb\0\2\xff\xda\0\2\xff\xd9")
RESOURCES = b"8BIM\4\4\0\0\0\0\0\x06\x1c\2\x19\0\1a8BIM\4\x0c\0\0\0\0\0\2ab"
TAGGED = {"exif": b"Exif\0\0" + EXIF, "xmp": PACKET, "icc_profile": PROFILE}
GDAL = '<GDALMetadata><Item name="COLORINTERP" sample="0" role="colorinterp">Red</Item></GDALMetadata>'


def tiff(pixels):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        extra = [(42112, "s", 0, GDAL), (42113, "s", 0, "0"), (34377, "B", len(RESOURCES), RESOURCES), (274, "H", 1, 6)]
        writer.write(pixels, extratags=extra, resolution=(72, 72), compression="lzw", iccprofile=PROFILE)
        writer.write(pixels, compression="jpeg", tile=(16, 16))
    return file.getvalue()


def ultra_hdr(pixels):
    return bytes(imagecodecs.ultrahdr_encode(np.dstack([pixels / 16, pixels[..., 0] >= 0]).astype(np.float16)))


def with_gain_map(pixels):
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "a.jpg"), Path(folder, "a.avif")
        source.write_bytes(ultra_hdr(pixels))
        restore_file(source, target, Enhancer(strength=0))
        return target.read_bytes()


SEEDS = {
    "jpg": lambda p: encoded(p, "JPEG", **TAGGED) + samsung_trailer(b"Name", b"data"),
    "hdr.jpg": ultra_hdr,
    "mpo": lambda p: animated(p, "MPO"),
    "png": lambda p: builders.with_chunks(
        animated(p, "PNG", exif=EXIF), chunk(b"gAMA", (10**5).to_bytes(4)), chunk(b"cHRM", (30_000).to_bytes(4) * 8)
    ),
    "gif": lambda p: animated(p, "GIF", comment="a", loop=2),
    "bmp": lambda p: encoded(p[..., 0], "BMP"),
    "webp": lambda p: animated(p, "WEBP", **TAGGED),
    "tif": tiff,
    "avif": lambda p: encoded(np.dstack([p, p[..., 0]]), "AVIF", **TAGGED),
    "map.avif": with_gain_map,
    "sequence.avif": lambda p: animated(p, "AVIF"),
    "heic": lambda p: builders.heic(p, exif=EXIF, properties=[box(b"irot", b"\1")]),
    "jxl": lambda p: bytes(imagecodecs.jpegxl_encode(p, 80, usecontainer=True)) + box(b"Exif", bytes(4), EXIF),
    "dng": lambda p: builders.dng(p, mosaic=False, compression=52546),
}
BLOCKS = {
    "EXIF": (0xE1, b"Exif\0\0", EXIF),
    "XMP": (0xE1, b"http://ns.adobe.com/xap/1.0/\0", PACKET),
    "Photoshop": (0xED, b"Photoshop 3.0\0", RESOURCES),
    "ICC": (0xE2, b"ICC_PROFILE\0\1\1", PROFILE),
}


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(min(len(data), rng.choice([200, 1000, len(data)])) or 1)
        replacements = [bytes([byte ^ 1 << rng.randrange(8) for byte in data[at : at + 1]]), rng.randbytes(1)]
        new = rng.choice([*replacements, *replacements, b"\0", bytes(4), b"\xff" * 4, b"\x7f\xff", b""])
        data[at : at + (len(new) or rng.randrange(1, 40))] = new
    return bytes(data)


def with_checksums(png):
    """So that a mutation gets past the first check."""
    data, start = bytearray(png), 8
    while (end := start + 12 + int.from_bytes(data[start : start + 4])) <= len(data):
        data[end - 4 : end] = zlib.crc32(data[start + 4 : end - 4]).to_bytes(4)
        start = end
    return bytes(data)


def rewritten(source, rng):
    """What `restore_file` does to a file, without the engine's time."""
    found, picture, target = identify(source), read_picture(source), source.with_name("result")
    codec = rng.choice(
        [found] * 5 * found.writable + [STILL_FORMATS[each] for each in (".jpg", ".tif", ".png", ".gif")]
    )
    strips = rng.random() < 0.4
    if strips and codec is found and hasattr(codec.module, "strip"):
        write_stripped(source, codec, target)
    else:
        for frame in picture.frames:
            frame.metadata = frame.metadata.stripped() if strips else frame.metadata
            frame.gain_map = frame.gain_map and frame.gain_map.refitted(frame.pixels, frame.pixels)
            frame.set_pixels(rng.choice([frame.pixels, frame.pixels.copy()]))
        fit(picture, codec, converts=codec is not found)
        write_picture(picture, codec, target, WriteOptions())
    return target


def restored(source, rng):
    options = FileOptions(strip_metadata=rng.random() < 0.4)
    suffix = rng.choice([output_suffix(source, options)] * 3 + [".jpg", ".tif", ".png", ".gif"])
    target = source.with_name(f"result{suffix}")
    restore_file(source, target, Enhancer("dark", rng.choice([0, 1]), fast=True, threads=1), options)
    return target


@pytest.mark.parametrize("kind", SEEDS)
def test_a_mutated_file_is_rewritten_or_refused(tmp_path, dark, monkeypatch, kind):
    monkeypatch.setattr("unmurk.media.picture.MAX_PIXELS", 10**6)  # Made-up sizes take long, and find nothing.
    source = tmp_path / f"a.{kind}"
    source.write_bytes(seed := SEEDS[kind](dark[:32, :48].copy()))
    assert read_rgb(restored(source, random.Random(0))).shape == read_rgb(source).shape
    for number in range(COUNT):
        rng = random.Random(f"{kind} {number}")
        data = mutated(seed, rng)
        source.write_bytes(with_checksums(data) if kind == "png" else data)
        try:
            target = rewritten(source, rng)
        except UnmurkError:
            continue
        assert read_rgb(target).shape == read_rgb(source).shape, number


@pytest.mark.parametrize("kind", BLOCKS)
def test_mutated_metadata_never_stops_a_photo(tmp_path, dark, kind):
    marker, name, block = BLOCKS[kind]
    photo = encoded(dark[:16, :16], "JPEG")
    for number in range(COUNT):
        rng = random.Random(f"{kind} {number}")
        (tmp_path / "a.jpg").write_bytes(builders.with_segments(photo, segment(marker, name + mutated(block, rng))))
        result = (rewritten if number % 10 else restored)(tmp_path / "a.jpg", rng)
        assert read_rgb(result).shape == (16, 16, 3), number
