"""The tracks of an animated HEIF: read into samples, and written anew with no dates, names or user data."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

from unmurk.media.boxes import Fields, box, children
from unmurk.media.contents import Contents, Part
from unmurk.media.metadata import Block

# The properties that decode or show a picture, whether it is an item or a track.
SHOWING = {
    *(b"av1C", b"hvcC", b"avcC", b"jpgC", b"a1op", b"a1lx", b"lsel", b"ccst", b"auxC", b"auxi"),
    *(b"ispe", b"pixi", b"pasp", b"colr", b"clli", b"mdcv", b"clap", b"irot", b"imir"),
}
_PICTURES = (b"pict", b"vide")
_SOUND, _AUXILIARY = b"soun", b"auxv"
_TABLES = (b"stss", b"ctts", b"sgpd", b"sbgp")  # Key frames, order of display, and the samples that sound warms up on.
_VISUAL_ENTRY, _COMPRESSOR_NAME = 78, slice(42, 74)
_FOR_EVER = 2**64 - 1
_IDENTITY = struct.pack(">9I", 1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30)
_UNDETERMINED_LANGUAGE = 0x55C4


@dataclass(frozen=True, eq=False)
class Track:
    number: int
    handler: bytes
    coding: bytes  # Such as av01 or mp4a.
    entry: bytes  # The sample entry: whole for sound, and without its properties for pictures.
    properties: list[Block]
    timescale: int  # Ticks in a second.
    durations: list[int]
    samples: list[bytes]
    tables: list[Block]
    references: list[Block]
    start: int = 0  # The tick at which playing begins.
    plays: int = 0  # 0 is for ever.

    @property
    def is_picture(self) -> bool:
        return self.handler in _PICTURES

    @property
    def is_sound(self) -> bool:
        return self.handler == _SOUND

    @property
    def is_alpha(self) -> bool:
        return self.handler == _AUXILIARY and b"alpha" in dict(self.properties).get(b"auxi", b"alpha")

    @property
    def size(self) -> tuple[int, int]:
        return (0, 0) if self.is_sound else struct.unpack_from(">HH", self.entry, 24)

    @property
    def called(self) -> str:
        return "sound" if self.is_sound else "video track"


def read(movie: bytes, piece: Callable[[int, int], bytes]) -> tuple[tuple[Track, ...], Contents]:
    """The tracks of pictures and sound in a `moov` box, and what else it holds. `piece` gives bytes of the file."""
    found, others = [], set()
    for kind, content in children(movie):
        parts = dict(children(content)) if kind == b"trak" else {}
        if kind == b"udta" or b"udta" in parts:
            others.add(Part("user data"))
        if kind == b"trak":
            media = dict(children(parts.get(b"mdia", b"")))
            known = media.get(b"hdlr", b"")[8:12] in (*_PICTURES, _SOUND, _AUXILIARY)
            if known and (track := _track(parts, media, piece)).samples:
                found.append(track)
            else:
                others.add(Part("data track"))
    if len({track.number for track in found}) < len(found):
        raise ValueError("two of its tracks have one number")
    return tuple(found), others


def _track(parts: dict[bytes, bytes], media: dict[bytes, bytes], piece: Callable[[int, int], bytes]) -> Track:
    tables = dict(children(dict(children(media[b"minf"]))[b"stbl"]))
    handler_kind = media[b"hdlr"][8:12]
    coding, entry = children(tables[b"stsd"][8:])[0]
    properties = []
    if handler_kind != _SOUND:
        properties = [each for each in children(entry[_VISUAL_ENTRY:]) if each[0] in SHOWING]
        entry = entry[: _COMPRESSOR_NAME.start] + bytes(32) + entry[_COMPRESSOR_NAME.stop : _VISUAL_ENTRY]
    samples = _samples(tables, piece)
    durations: list[int] = []
    for count, duration in _rows(tables[b"stts"], ">II"):
        durations += [duration] * min(count, len(samples) - len(durations))
    header, word = _after_dates(parts[b"tkhd"])
    number, _, length = header.number(4), header.number(4), header.number(word)
    timescale = _after_dates(media[b"mdhd"])[0].number(4)
    if len(durations) < len(samples) or not timescale:
        raise ValueError("a track has samples without times")
    start, plays = 0, 0  # With no edit list, browsers play for ever.
    if edits := dict(children(parts.get(b"edts", b""))).get(b"elst"):
        for edit_length, edit_start, _ in _rows(edits, ">QqI" if edits[0] else ">IiI")[-1:]:
            start = max(edit_start, 0)
            plays = 1 if not edits[3] & 1 else 0 if length == 256**word - 1 else -(-length // max(edit_length, 1))
    references = [each for each in children(parts.get(b"tref", b"")) if each[0] in (b"auxl", b"prem")]
    kept = [each for each in tables.items() if each[0] in _TABLES]
    return Track(
        number, handler_kind, coding, entry, properties, timescale, durations, samples, kept, references, start, plays
    )


def _after_dates(content: bytes) -> tuple[Fields, int]:
    """The fields of a header that follow its two dates, and how many bytes its times have."""
    fields = Fields(content)
    word = 8 if fields.version_and_flags()[0] else 4
    fields.take(2 * word)
    return fields, word


def _rows(table: bytes, layout: str) -> list[tuple[int, ...]]:
    fields = Fields(table[4:])
    return list(struct.iter_unpack(layout, fields.take(fields.number(4) * struct.calcsize(layout))))


def _samples(tables: dict[bytes, bytes], piece: Callable[[int, int], bytes]) -> list[bytes]:
    same_size, count = struct.unpack_from(">4xII", tables[b"stsz"])
    sizes = [] if same_size else _rows(tables[b"stsz"][4:], ">I")
    chunks = _rows(tables[b"co64"], ">Q") if b"co64" in tables else _rows(tables[b"stco"], ">I")
    changes = {first: per_chunk for first, per_chunk, _ in _rows(tables[b"stsc"], ">III")}
    samples: list[bytes] = []
    per_chunk = 0
    for number, (start,) in enumerate(chunks, 1):
        per_chunk = changes.get(number, per_chunk)
        for _ in range(min(per_chunk, count - len(samples))):
            samples.append(piece(start, same_size or sizes[len(samples)][0]))
            start += len(samples[-1])
    if len(samples) < count:
        raise ValueError(f"a track declares {count} samples and holds {len(samples)}")
    return samples


def handler(kind: bytes) -> bytes:
    return box(b"hdlr", bytes(8), kind, bytes(13))


def movie(tracks: tuple[Track, ...], starts: dict[int, int]) -> bytes:
    """A `moov` box, or nothing. Each track's samples lie in one run, from the offset in `starts`."""
    if not tracks:
        return b""
    timescale = tracks[0].timescale
    header = struct.pack(">B19xIQIH10x", 1, timescale, _lengths(tracks[0], timescale)[1], 1 << 16, 1 << 8)
    next_number = min(max(track.number for track in tracks) + 1, 2**32 - 1)
    return box(
        b"moov",
        box(b"mvhd", header, _IDENTITY, bytes(24), next_number.to_bytes(4)),
        *(_track_box(track, timescale, starts[track.number]) for track in tracks),
    )


def _lengths(track: Track, timescale: int) -> tuple[int, int]:
    """Of one play and of all, in the movie's ticks."""
    once = max(sum(track.durations) - track.start, 0) * timescale // track.timescale
    return once, min(once * track.plays, _FOR_EVER) if track.plays else _FOR_EVER


def _track_box(track: Track, timescale: int, start: int) -> bytes:
    def table(kind: bytes, layout: str, rows: list[tuple[int, ...]], head: bytes = bytes(4)) -> bytes:
        return box(kind, head, len(rows).to_bytes(4), *(struct.pack(layout, *row) for row in rows))

    once, length = _lengths(track, timescale)
    samples = box(
        b"stbl",
        box(
            b"stsd", struct.pack(">4xI", 1), box(track.coding, track.entry, *(box(*each) for each in track.properties))
        ),
        table(b"stts", ">II", [(len(list(run)), duration) for duration, run in groupby(track.durations)]),
        table(b"stsc", ">III", [(1, len(track.samples), 1)]),
        table(b"stsz", ">I", [(len(sample),) for sample in track.samples], bytes(8)),
        table(b"stco", ">I", [(start,)]),
        *(box(*each) for each in track.tables),
    )
    return box(
        b"trak",
        box(
            b"tkhd",
            struct.pack(">BxxB16xI4xQ12xHxx", 1, 1, track.number, length, track.is_sound << 8),  # Enabled; volume.
            _IDENTITY,
            struct.pack(">HxxHxx", *track.size),
        ),
        box(b"tref", *(box(*each) for each in track.references)) if track.references else b"",
        box(b"edts", table(b"elst", ">QqI", [(once, track.start, 1 << 16)], bytes([1, 0, 0, track.plays != 1]))),
        box(
            b"mdia",
            box(b"mdhd", struct.pack(">B19xIQHxx", 1, track.timescale, sum(track.durations), _UNDETERMINED_LANGUAGE)),
            handler(track.handler),
            box(
                b"minf",
                box(b"smhd", bytes(8)) if track.is_sound else box(b"vmhd", b"\0\0\0\1", bytes(8)),
                box(b"dinf", box(b"dref", struct.pack(">4xI", 1), box(b"url ", b"\0\0\0\1"))),  # In this file.
                samples,
            ),
        ),
    )
