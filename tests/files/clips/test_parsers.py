"""Seeded mutations of what the project's own parsers read. `MUTATIONS=100000` fuzzes them at length."""

import io
import os
import random
from contextlib import suppress

import av
import pytest

from unmurk import UnmurkError
from unmurk.media.boxes import box
from unmurk.media.video import bitstream, integrity, matroska, mp4

MUTATIONS = int(os.environ.get("MUTATIONS", 300))


def mutated(data, count=MUTATIONS, start=0):
    draw = random.Random(0)
    for _ in range(count):
        copy = bytearray(data)
        for _ in range(draw.randint(1, 4)):
            at, size = draw.randrange(start, len(data)), draw.choice([1, 1, 4, 8])
            copy[at : at + size] = draw.choice([bytes(size), b"\xff" * size, draw.randbytes(size), b"\0\0\0\1"[-size:]])
        yield bytes(copy[: draw.choice([None, None, draw.randrange(len(data))])])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", ""),
        ("a.ts", "-c:v libx264"),
        ("a.mp4", "-c:v libx265 -x265-params log-level=none:max-cll=1,1"),
        ("a.mp4", "-c:v libaom-av1 -cpu-used 8"),
        ("a.mov", "-c:v mjpeg -pix_fmt yuvj420p"),
    ],
)
def test_a_stripped_packet_is_stable_and_damage_is_a_value_error(make_clip, name, options):
    with av.open(make_clip(name, f"-an -s 16x16 -frames:v 1 {options}")) as file:
        packet = next(file.demux())
        context = packet.stream.cctx
        codec, header, data = context.codec.canonical_name, context.extradata or b"", bytes(packet)
    stripped = bitstream.stripped(codec, header)[1]
    assert stripped(stripped(data)) == stripped(data) != b""
    for damaged in mutated(data):
        with suppress(ValueError):
            assert len(stripped(damaged)) <= 1.5 * len(damaged)
    for damaged in mutated(header) if header else ():
        with suppress(ValueError):
            assert len(bitstream.stripped(codec, damaged)[0]) <= 1.5 * len(damaged)


def test_any_boxes_can_be_carried_into_a_result(tmp_path, make_clip, add_boxes, sphere):
    source = make_clip("a.mp4", "-metadata title=a")
    add_boxes(source, "entry/avc1", *sphere, box(b"vexu", box(b"proj", b"half")), box(b"lhvC", bytes(8)))
    add_boxes(source, "moov/udta", box(b"XMP_", b"<a b='c'/>"))
    data, result = source.read_bytes(), tmp_path / "result.mp4"
    empty = make_clip("empty.mp4", f"-metadata comment={'x' * 4000}").read_bytes()
    for number, damaged in enumerate(mutated(data, start=data.index(b"moov") - 4)):
        extras = mp4.Extras(mp4.parse(damaged), {1: 1, 2: 2}, strip=number % 3 == 0, is_hdr=True, is_copy=number % 2)
        assert len(extras.padding) < 4000
        result.write_bytes(empty)
        extras.add_to(result)
        assert result.read_bytes().index(b"mdat") == empty.index(b"mdat")
        assert list(mp4.tracks(mp4.read(result))) == [1, 2]


@pytest.mark.parametrize("name", ["a.mkv", "a.avi", "a.wmv", "a.ts", "a.mp4"])
def test_any_header_is_either_cut_short_or_not(make_clip, name):
    data = make_clip(name).read_bytes()
    assert not integrity.is_cut_short(data)
    assert not integrity.ends_in_a_packet(data)
    for damaged in mutated(data[:600]):
        assert {integrity.is_cut_short(damaged), integrity.ends_in_a_packet(damaged)} <= {False, True}
        assert all(each.start <= each.end for each in matroska.elements(damaged))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi"])
def test_a_damaged_clip_is_restored_or_refused(make_clip, restore, name):
    source, outcomes = make_clip(name, "-s 32x32 -c:v libx264 -c:a aac -b:a 8k", seconds=0.2), set()
    for number, damaged in enumerate(mutated(source.read_bytes(), MUTATIONS // 20)):
        source.write_bytes(damaged)
        try:
            restore(source, strength=number % 2, strip_metadata=number % 3 == 0, salvage=number % 5 == 0)
            outcomes.add("restored")
        except UnmurkError:
            outcomes.add("refused")
    assert outcomes == {"restored", "refused"}


def test_a_pipe_is_judged_as_the_file_is_however_it_is_read(make_clip):
    data = make_clip("a.mkv", "-s 32x32 -an -live 1 -cluster_time_limit 50").read_bytes()
    for number, damaged in enumerate(mutated(data, start=data.index(b"\x1fC\xb6u"))):
        file, size = io.BytesIO(damaged), 1 + number % 300
        pipe = integrity.Tally(lambda _, file=file, size=size: file.read(size if file.tell() else 4))
        assert pipe.is_cut_short("matroska") == (matroska.walked(damaged) not in (None, len(damaged)))
