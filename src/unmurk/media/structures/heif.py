"""HEIF, the container of HEIC and AVIF.

A file is taken apart into items and tracks, and a new one is built from those that are wanted. Decoders get only such
new files, so they never see metadata, and nothing that is not understood can pass into a stripped file.
"""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from unmurk.engine.orientation import upright
from unmurk.media import colour
from unmurk.media.boxes import Fields, box, children, is_cut_short
from unmurk.media.contents import Contents, Part, label
from unmurk.media.metadata import Block, Metadata, exif, ifd
from unmurk.media.picture import Size, truncated
from unmurk.media.structures import tracks
from unmurk.media.structures.tracks import Track

_PICTURES = (b"av01", b"hvc1", b"avc1", b"jpeg", b"grid", b"iden", b"iovl")
_XMP_TYPE = b"application/rdf+xml"
_XMP_BOX = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_ALPHA = (b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", b"urn:mpeg:hevc:2015:auxid:1")
_TRANSFORMS = (b"clap", b"irot", b"imir")


class Property(NamedTuple):
    kind: bytes
    content: bytes
    essential: bool = False


@dataclass(frozen=True)
class Item:
    kind: bytes
    data: bytes
    properties: tuple[Property, ...] = ()
    references: dict[bytes, list[int]] = field(default_factory=dict)  # By kind, the items that this one points to.
    content_type: bytes = b""
    hidden: bool = False

    @property
    def shown_as(self) -> list[Block]:
        return [(kind, content) for kind, content, _ in self.properties]

    @property
    def auxiliary_type(self) -> bytes:
        return dict(self.shown_as).get(b"auxC", b"")[4:].partition(b"\0")[0]

    @property
    def is_metadata(self) -> bool:
        return self.kind == b"Exif" or self.content_type == _XMP_TYPE


@dataclass(frozen=True)
class Heif:
    brands: bytes  # The content of the `ftyp` box.
    primary: int
    items: dict[int, Item]
    tracks: tuple[Track, ...] = ()
    others: Contents = field(default_factory=set)  # What was passed over in reading.

    def pictures(self) -> list[int]:
        """The items that are shown by themselves, the primary one first."""
        inputs = {number for item in self.items.values() for number in item.references.get(b"dimg", ())}
        found = [
            number
            for number, item in self.items.items()
            if item.kind in _PICTURES
            and not (item.hidden or number in inputs or item.references.keys() & {b"thmb", b"auxl"})
        ]
        return list(dict.fromkeys([self.primary] * (self.primary in self.items) + found))

    def needed_by(self, numbers: list[int]) -> list[int]:
        """These pictures, and the tiles and alpha planes that they are made of."""
        alphas: dict[int, list[int]] = {}
        for number, item in self.items.items():
            for owner in item.references.get(b"auxl", ()) if item.auxiliary_type in _ALPHA else ():
                alphas.setdefault(owner, []).append(number)
        found, seen = list(numbers), set(numbers)
        for number in found:  # It grows on the way.
            for other in (*self.items[number].references.get(b"dimg", ()), *alphas.get(number, ())):
                if other not in seen and other in self.items:
                    found.append(other)
                    seen.add(other)
        return found

    def only(self, numbers: list[int], kept_tracks: tuple[Track, ...] = ()) -> Heif:
        """Only what shows these pictures."""
        items = {number: self.items[number] for number in sorted(self.needed_by(numbers))}
        for number, item in items.items():
            shows = tuple(each for each in item.properties if each.kind in tracks.SHOWING or each.essential)
            references = {
                kind: kept
                for kind in (b"dimg", b"auxl", b"prem")
                if (kept := [other for other in item.references.get(kind, ()) if other in items])
            }
            items[number] = replace(item, properties=shows, references=references)
        return Heif(self.brands, next(iter(numbers), 0), items, kept_tracks)

    def stripped(self, kept_tracks: tuple[Track, ...] = ()) -> Heif:
        """Only what is known to be needed to show the pictures."""
        kept = self.only(self.pictures(), kept_tracks)
        for number in self.pictures():
            needed = self.metadata(number, []).stripped()
            kept = kept.with_metadata(number, Metadata(xmp=needed.xmp))  # The orientation is not EXIF's here.
        return replace(kept, brands=self.brands.replace(b"tmap", b"mif1"))

    def joined(self, other: Heif) -> tuple[Heif, int]:
        """With another file's items too. Also returns the number that its primary one now has."""
        shift, items = max(self.items), dict(self.items)
        for number, item in other.items.items():
            references = {kind: [each + shift for each in numbers] for kind, numbers in item.references.items()}
            items[number + shift] = replace(item, references=references)
        return replace(self, items=items), other.primary + shift

    def properties(self, number: int) -> list[Block]:
        """A picture's own properties, then those by which its first tile says how it is coded."""
        item = self.items.get(number, Item(b"", b""))
        tiles = [self.items[other] for other in item.references.get(b"dimg", ())[:1] if other in self.items]
        coding = [each for tile in tiles for each in tile.shown_as if each[0] in (b"av1C", b"hvcC", b"colr")]
        return item.shown_as + coding

    def metadata(self, number: int, properties: list[Block], *, grey: bool = False) -> Metadata:
        """Of one picture. An item that names no picture describes the primary one."""
        own = [item for item in self.items.values() if number in item.references.get(b"cdsc", [self.primary])]
        block = next((item.data for item in own if item.kind == b"Exif"), b"")
        block = block[4 + int.from_bytes(block[:4]) :].removeprefix(exif.PREFIX)
        icc, codes = colour_of(properties)
        return Metadata(
            icc=icc or colour.profile_for_codes(*codes, grey=grey),
            hdr=colour.hdr_codes(*codes),
            exif=block,
            xmp=next((item.data for item in own if item.content_type == _XMP_TYPE), b""),
            dpi=exif.dpi(ifd.from_block(block)),
        )

    def with_metadata(self, number: int, metadata: Metadata) -> Heif:
        items = dict(self.items)
        describes = {b"cdsc": [number]} if number in items else {}
        if metadata.exif:
            items[max(items, default=0) + 1] = Item(b"Exif", bytes(4) + metadata.exif, references=describes)
        if metadata.xmp:
            items[max(items, default=0) + 1] = Item(b"mime", metadata.whole_xmp, (), describes, _XMP_TYPE)
        return replace(self, items=items)

    def contents(self, shown_tracks: tuple[Track, ...] = ()) -> Contents:
        pictures = self.pictures()
        found, needed = set(self.others), set(self.needed_by(pictures))
        for number in pictures or [self.primary]:
            found |= self.metadata(number, self.properties(number)).contents()
        tiles = {number for item in self.items.values() for number in item.references.get(b"dimg", ())}
        for number, item in self.items.items():
            if number in needed:
                unknown = (kind for kind, _ in item.shown_as if kind not in tracks.SHOWING)
                found |= {Part(f"{label(kind)} property") for kind in unknown}
                found |= {Part("HDR light levels") for kind, _ in item.shown_as if kind in (b"clli", b"mdcv")}
            elif number not in tiles and not item.is_metadata:
                found.add(Part(_called(item)))
        return found | {Part(track.called) for track in self.tracks if track not in shown_tracks}


def _called(item: Item) -> str:
    kind = item.auxiliary_type.lower()
    if item.kind == b"tmap" or b"gainmap" in kind:
        return "gain map"
    if b"depth" in kind or kind.endswith(b"auxid:2"):
        return "depth map"
    if b"thmb" in item.references:
        return "thumbnail"
    return "auxiliary picture" if item.kind in _PICTURES else "vendor's data"


def colour_of(properties: list[Block]) -> tuple[bytes, tuple[int, int]]:
    """The ICC profile, if there is one, and the H.273 codes of the primaries and the transfer curve."""
    found = {content[:4]: content[4:] for kind, content in reversed(properties) if kind == b"colr"}
    return found.get(b"prof") or found.get(b"rICC", b""), struct.unpack_from(">HH", found.get(b"nclx", b"\0\2\0\2"))


def codes_for(metadata: Metadata) -> tuple[int, int]:
    """The primaries and the transfer that a new file states: HDR's, none beside a profile, or else sRGB's."""
    return metadata.hdr or ((2, 2) if metadata.icc else (1, 13))


def crop(properties: list[Block], size: Size | None = None) -> tuple[int, int, int, int]:
    """The left, top, width and height of what is shown of the coded picture."""
    found = dict(reversed(properties))
    if size is None and b"ispe" not in found:
        raise ValueError("it does not state its size")
    width, height = size or struct.unpack_from(">4xII", found[b"ispe"])
    if b"clap" not in found:
        return 0, 0, width, height
    numbers = struct.unpack_from(">IIIIiIiI", found[b"clap"])  # Fractions: the size, then the centre's offset.
    shown_width, shown_height, right, down = (
        top / bottom for top, bottom in zip(numbers[::2], numbers[1::2], strict=True)
    )
    left, top = int((width - shown_width) / 2 + right), int((height - shown_height) / 2 + down)
    if min(left, top) < 0 or left + shown_width > width or top + shown_height > height:
        raise ValueError("its crop reaches past the picture")
    return left, top, round(shown_width), round(shown_height)


def orientation(properties: list[Block]) -> int:
    """The EXIF orientation that these rotations and mirrorings add up to. A HEIF's own EXIF is only a copy of it."""
    stored = shown = np.arange(6).reshape(2, 3)
    for kind, content in properties:
        if kind == b"irot":
            shown = np.rot90(shown, content[0] & 3)
        elif kind == b"imir":
            shown = np.flip(shown, content[0] & 1)
    return next(turn for turn in range(1, 9) if np.array_equal(upright(stored, turn), shown))


def transforms(turn: int) -> list[Block]:
    """The inverse of `orientation`."""
    rotations: list[list[Block]] = [[], *([(b"irot", bytes([quarters]))] for quarters in (1, 2, 3))]
    mirrors: list[list[Block]] = [[], [(b"imir", b"\0")], [(b"imir", b"\1")]]
    return next(each for rotation in rotations for mirror in mirrors if orientation(each := rotation + mirror) == turn)


def read(data: bytes) -> Heif:
    if is_cut_short(data):
        raise truncated()
    bytes_left = 4 * len(data)  # Items may share bytes, but overlapping ones could add up to any size.

    def piece(source: bytes, start: int, size: int) -> bytes:
        nonlocal bytes_left
        bytes_left -= size + 1
        if start + size > len(source):
            raise truncated()
        if bytes_left < 0:
            raise ValueError("its parts overlap")
        return source[start : start + size]

    top = children(data)
    found = dict(reversed(top))
    meta = dict(children(found.get(b"meta", b"")[4:]))
    items = _read_items(meta, data, piece) if b"iinf" in meta else {}
    movie, others = tracks.read(found.get(b"moov", b""), lambda start, size: piece(data, start, size))
    for kind, content in top:
        if kind == b"uuid" and content.startswith(_XMP_BOX):
            items[max(items, default=0) + 1] = Item(b"mime", content[len(_XMP_BOX) :], content_type=_XMP_TYPE)
        elif kind not in (b"ftyp", b"meta", b"moov", b"mdat", b"free", b"skip"):
            others.add(Part("motion photo's clip" if kind == b"mpvd" else f"{label(kind)} box"))
    if b"ster" in dict(children(meta.get(b"grpl", b""))):
        others.add(Part("stereo pairing"))
    return Heif(found[b"ftyp"], int.from_bytes(meta.get(b"pitm", b"")[4:8]), items, movie, others)


def _read_items(meta: dict[bytes, bytes], data: bytes, piece: Callable[[bytes, int, int], bytes]) -> dict[int, Item]:
    pieces: dict[int, list[bytes]] = {}
    for number, is_inline, start, size in _extents(Fields(meta.get(b"iloc", b""))):
        source = meta.get(b"idat", b"") if is_inline else data
        pieces.setdefault(number, []).append(piece(source, start, size or max(len(source) - start, 0)))
    properties, references = _properties(meta.get(b"iprp", b"")), _references(meta.get(b"iref", bytes(4)))
    items = {}
    for _, entry in children(meta[b"iinf"][8 if any(meta[b"iinf"][:1]) else 6 :]):
        fields = Fields(entry)
        version, flags = fields.version_and_flags()
        number, _, kind = fields.number(4 if version > 2 else 2), fields.number(2), fields.take(4)
        content_type = [*fields.rest().split(b"\0"), b""][1] if kind == b"mime" else b""  # After the item's name.
        if not content_type.isascii():
            raise ValueError("an item's content type is not text")
        joined = b"".join(pieces.get(number, ()))
        own = tuple(properties.get(number, ()))
        items[number] = Item(kind, joined, own, references.get(number, {}), content_type, bool(flags & 1))
    return items


def _extents(table: Fields) -> Iterator[tuple[int, bool, int, int]]:
    """Each piece of each item: the item's number, whether it lies in the `idat` box, its offset and its size."""
    version, _ = table.version_and_flags()
    (offset_size, length_size), (base_size, index_size) = divmod(table.number(1), 16), divmod(table.number(1), 16)
    number_size = 4 if version > 1 else 2
    for _ in range(table.number(number_size)):
        number, method, _ = table.number(number_size), table.number(2 if version else 0) & 15, table.number(2)
        base = table.number(base_size)
        for _ in range(table.number(2)):
            table.take(index_size if version else 0)
            yield number, method == 1, base + table.number(offset_size), table.number(length_size)


def _properties(content: bytes) -> dict[int, list[Property]]:
    parts = children(content)
    every = children(dict(parts).get(b"ipco", b""))
    found: dict[int, list[Property]] = {}
    for table in (Fields(content) for kind, content in parts if kind == b"ipma"):
        version, flags = table.version_and_flags()
        size = 1 + (flags & 1)
        for _ in range(table.number(4)):
            own = found.setdefault(table.number(4 if version else 2), [])
            for _ in range(table.number(1)):
                essential, index = divmod(table.number(size), 1 << 8 * size - 1)
                if index > len(every):
                    raise ValueError("an item has a property that is not there")
                own += [Property(*every[index - 1], bool(essential))] if index else []
    return found


def _references(content: bytes) -> dict[int, dict[bytes, list[int]]]:
    size = 4 if any(content[:1]) else 2
    found: dict[int, dict[bytes, list[int]]] = {}
    for kind, entry in children(content[4:]):
        fields = Fields(entry)
        others = found.setdefault(fields.number(size), {}).setdefault(kind, [])
        others += [fields.number(size) for _ in range(fields.number(2))]
    return found


def with_properties(item: Item, added: list[Block]) -> Item:
    return replace(item, properties=(*item.properties, *(Property(*each, each[0] in _TRANSFORMS) for each in added)))


def serialised(heif: Heif) -> bytes:
    # An animation's primary item is its first sample, which is stored once.
    payload, places = bytearray(), {}
    for track in heif.tracks:
        places[track.number] = len(payload)
        payload += b"".join(track.samples)
    starts = {track.samples[0]: places[track.number] for track in heif.tracks}
    for item in heif.items.values():
        if item.data not in starts:
            starts[item.data] = len(payload)
            payload += item.data

    def head(base: int) -> bytes:
        meta = _meta(heif, {data: base + start for data, start in starts.items()}) if heif.items else b""
        movie = tracks.movie(heif.tracks, {number: base + start for number, start in places.items()})
        return box(b"ftyp", heif.brands) + meta + movie + (8 + len(payload)).to_bytes(4) + b"mdat"

    return head(len(head(0))) + payload


def _meta(heif: Heif, starts: dict[bytes, int]) -> bytes:
    every: dict[Block, int] = {}
    locations, entries, references, associations = [], [], [], []
    for number, item in sorted(heif.items.items()):
        extent = struct.pack(">HII", 1, starts[item.data], len(item.data)) if item.data else bytes(2)
        locations.append(struct.pack(">Hxx", number) + extent)
        names = b"\0" + (item.content_type + b"\0" if item.kind == b"mime" else b"")
        entries.append(box(b"infe", struct.pack(">BxxBHxx", 2, item.hidden, number), item.kind, names))
        for kind, others in item.references.items():
            references.append(box(kind, struct.pack(f">HH{len(others)}H", number, len(others), *others)))
        indices = [each.essential << 15 | every.setdefault(each[:2], len(every) + 1) for each in item.properties]
        if indices:
            associations.append(struct.pack(f">HB{len(indices)}H", number, len(indices), *indices))
    count = len(heif.items).to_bytes(2)
    # A group of alternatives tells readers to prefer the picture with its gain map to the one without.
    groups = [
        box(b"altr", struct.pack(">4xIIII", max(heif.items) + number, 2, number, item.references[b"dimg"][0]))
        for number, item in heif.items.items()
        if item.kind == b"tmap" and b"dimg" in item.references
    ]
    return box(
        b"meta",
        bytes(4),
        tracks.handler(b"pict"),
        box(b"pitm", bytes(4), heif.primary.to_bytes(2)) if heif.primary in heif.items else b"",
        box(b"iloc", bytes(4), b"\x44\0", count, *locations),  # Offsets and lengths have four bytes.
        box(b"iinf", bytes(4), count, *entries),
        box(b"iref", bytes(4), *references) if references else b"",
        box(
            b"iprp",
            box(b"ipco", *(box(*each) for each in every)),
            box(b"ipma", b"\0\0\0\1", len(associations).to_bytes(4), *associations),  # Indices have two bytes.
        ),
        box(b"grpl", *groups) if groups else b"",
    )
