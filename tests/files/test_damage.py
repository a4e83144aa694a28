"""Damage that a decoder can notice is refused, and the harmless oddities of real writers are not."""

import re
import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from files.builders import animated, chunk, encoded, samsung_trailer, segment, with_chunks, with_segments, xmp

from unmurk import LimitError, UnmurkError
from unmurk.media import read_rgb, upright_size

END = b"\xff\xd9"


@pytest.fixture
def read(tmp_path):
    def run(data):
        (tmp_path / "a").write_bytes(data)
        return read_rgb(tmp_path / "a")

    return run


@pytest.fixture(scope="module")
def photo(fine_photo):
    return fine_photo[::4, ::4].copy()


def sequential_scan_header_zeroed(data):
    at = data.index(b"\xff\xda") + 11
    return data[:at] + bytes(3) + data[at + 3 :]


ODDITIES = {
    "zeros before the end": lambda data: data[:-2] + bytes(100) + END,
    "a filler before the end": lambda data: data[:-2] + b"\x55" * 100 + b"\xff\xff" + END,
    "bytes between segments": lambda data: data.replace(b"\xff\xda", b"\0\1\xff\xda"),
    "an unknown JFIF version": lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\3"),
    "a zeroed scan header": sequential_scan_header_zeroed,
    "no end marker": lambda data: data[:-2],
    "a trailer for an end marker": lambda data: data[:-2] + samsung_trailer(b"Image_UTC_Data", b"\xff\xc4" * 9),
}


@pytest.mark.parametrize("oddity", ODDITIES)
def test_a_jpegs_oddity_passes_and_hides_no_damage(read, photo, oddity):
    data = encoded(photo, "JPEG", quality=95)
    assert np.array_equal(read(ODDITIES[oddity](data)), read(data))
    for damaged in (data[:3000] + data[5000:], data[:5000] + data[3000:]):  # The scan ends too late, or too early.
        with pytest.raises(UnmurkError, match=r"damaged|truncated"):
            read(ODDITIES[oddity](damaged))


def test_a_webcams_padded_restart_intervals_pass(read, photo):
    data = encoded(photo, "JPEG", restart_marker_rows=1)
    assert np.array_equal(read(re.sub(rb"(?=\xff[\xd0-\xd7])", bytes(20), data)), read(data))


def test_a_progressive_jpeg_that_ends_between_scans_is_refused(read, photo):
    data = encoded(photo, "JPEG", progressive=True)
    with pytest.raises(UnmurkError, match="truncated"):
        read(data[: data.rindex(b"\xff\xc4")])


def test_a_twelve_bit_jpeg_with_a_hole_is_refused(read, photo):
    data = bytes(imagecodecs.jpeg8_encode(photo * np.uint16(16), 90, bitspersample=12))
    with pytest.raises(UnmurkError, match="damaged"):
        read(data[:3000] + data[5000:])


@pytest.mark.parametrize("kind", [b"IHDR", b"acTL", b"fcTL", b"IDAT", b"fdAT"])
def test_a_flipped_bit_in_a_png_is_refused(read, photo, kind):
    data = animated(photo, "PNG")
    for at in (data.index(kind) + 3, data.index(kind) + 6):
        with pytest.raises(UnmurkError, match="checksum"):
            read(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :])


def test_a_png_that_lacks_a_frame_is_refused(read, photo):
    data = animated(photo, "PNG")
    with pytest.raises(UnmurkError, match="3 frames and holds 2"):
        read(data[: data.rindex(b"fcTL") - 4] + chunk(b"IEND", b""))


def test_damaged_text_is_named_and_stops_nothing(tmp_path, restore, dark):
    (tmp_path / "a.png").write_bytes(with_chunks(encoded(dark, "PNG"), chunk(b"tEXt", b"Title\0x")[:-4] + bytes(4)))
    assert restore(tmp_path / "a.png")[1].notes == ("left out: damaged text",)


def test_a_frame_past_the_screen_is_refused_from_the_header(tmp_path, photo):
    data = encoded(photo, "GIF")
    (tmp_path / "a.gif").write_bytes(data.replace(struct.pack("<c4H", b",", 0, 0, 150, 100), b"," + bytes(4) + b"ZZZZ"))
    with pytest.raises(UnmurkError, match="past the 150x100 screen"):
        upright_size(tmp_path / "a.gif")


@pytest.mark.parametrize("compression", ["jpeg", "lzw", "zlib", "packbits", "zstd"])
def test_a_zeroed_strip_is_refused(tmp_path, read, photo, compression):
    tifffile.imwrite(tmp_path / "a.tif", photo, compression=compression)
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        middle = file.pages[0].dataoffsets[0] + file.pages[0].databytecounts[0] // 3
    data = (tmp_path / "a.tif").read_bytes()
    with pytest.raises(UnmurkError, match="damaged"):
        read(data[:middle] + bytes(2000) + data[middle + 2000 :])


@pytest.mark.parametrize("layout", [{"rowsperstrip": 32}, {"tile": (32, 48)}])
@pytest.mark.parametrize("compression", [None, "lzw", "zlib", "packbits", "zstd"])
def test_a_sound_strip_that_is_too_short_is_refused(tmp_path, photo, compression, layout):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, photo, compression=compression, **layout)
    assert np.array_equal(read_rgb(path), photo)
    with tifffile.TiffFile(path, mode="r+b") as file:
        page = file.pages[0]
        short = bytes(tifffile.TIFF.COMPRESSORS[page.compression](bytes(range(250)) * 4))
        file.filehandle.seek(page.dataoffsets[1])
        file.filehandle.write(short)
        sizes = page.tags[325 if page.is_tiled else 279]
        sizes.overwrite((sizes.value[0], len(short), *sizes.value[2:]))
    with pytest.raises(UnmurkError, match="damaged"):
        read_rgb(path)


@pytest.mark.parametrize("compression", ["tiff_ccitt", "group3", "group4", "tiff_lzw", "packbits"])
@pytest.mark.parametrize("bit_order", [1, 2])
def test_strips_of_single_bits_are_not_taken_for_short(read, photo, compression, bit_order):
    bits = photo[..., 0] > 128
    data = encoded(bits, "TIFF", compression=compression, tiffinfo={266: bit_order}, strip_size=500)
    assert np.array_equal(read(data)[..., 0] > 0, bits)


@pytest.mark.parametrize("compression", ["lerc", "lzma", "png"])
def test_tiles_of_rare_codecs_are_not_taken_for_short(tmp_path, photo, compression):
    tifffile.imwrite(tmp_path / "a.tif", photo, compression=compression, tile=(32, 48))
    assert np.array_equal(read_rgb(tmp_path / "a.tif"), photo)


def test_a_strip_with_no_bytes_is_refused(tmp_path, photo):
    tifffile.imwrite(tmp_path / "a.tif", photo, rowsperstrip=50, compression="zlib")
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+b") as file:
        file.pages[0].tags[279].overwrite((file.pages[0].databytecounts[0], 0))
    with pytest.raises(UnmurkError, match="strips are missing"):
        read_rgb(tmp_path / "a.tif")


def test_pages_in_a_loop_are_refused(tmp_path, read, photo):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([photo] * 3), photometric="rgb")
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        second, last_link = file.pages[1].offset, file.pages.next_page_offset
    data = (tmp_path / "a.tif").read_bytes()
    with pytest.raises(UnmurkError, match="loop"):
        read(data[:last_link] + struct.pack("<I", second) + data[last_link + 4 :])


def test_bands_count_towards_the_limit(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", np.zeros((16, 16, 400), np.uint8), photometric="minisblack", planarconfig="contig"
    )
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+b") as file:
        for code in (256, 257):
            file.pages[0].tags[code].overwrite(10_000)
    with pytest.raises(LimitError):
        read_rgb(tmp_path / "a.tif")


def test_a_content_type_that_crashes_libheifs_binding_is_refused(read, photo):
    with pytest.raises(UnmurkError, match="content type"):
        read(encoded(photo, "AVIF", xmp=xmp({})).replace(b"application/", b"\xe1pplication/"))


def test_tags_that_overlap_take_no_more_memory_than_their_file(tmp_path, restore, dark):
    rows = b"".join(struct.pack("<HHII", 65000 + n, 7, 50_000, 8 + n) for n in range(500))
    block = (b"II*\0\x08\0\0\0" + struct.pack("<H", 500) + rows).ljust(60_000, b"\0")
    (tmp_path / "a.jpg").write_bytes(with_segments(encoded(dark, "JPEG"), segment(0xE1, b"Exif\0\0" + block)))
    assert restore(tmp_path / "a.jpg", "b.tif")[0].stat().st_size < 500_000


@pytest.mark.parametrize("offset", [0, 10**6])
def test_a_tiff_whose_depth_cannot_be_read_is_refused(tmp_path, restore, dark, offset):
    tifffile.imwrite(source := tmp_path / "a.tif", dark)
    with tifffile.TiffFile(source) as file:
        at = file.pages[0].tags["BitsPerSample"].offset + 8
    data = source.read_bytes()
    source.write_bytes(data[:at] + offset.to_bytes(4, "little") + data[at + 4 :])
    with pytest.raises(UnmurkError, match="tag 258"):
        restore(source)
