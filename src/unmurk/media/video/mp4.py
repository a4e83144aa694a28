"""The boxes of MP4 and QuickTime that FFmpeg does not carry: they are read from the source and added to the result."""

import mmap
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from unmurk.media.boxes import Data, box, boxes
from unmurk.media.metadata import xmp

_XMP = b"uuid" + bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
SPHERE = b"uuid" + bytes.fromhex("ffcc8263f8554a938814587a02521fdd")  # Google's first form of the 360 box, in XML.
C2PA = b"uuid" + bytes.fromhex("d8fec3d61b0e483c92975828877ec481")
TRAILER = b"trailer"  # Stands for bytes after the last box.
_SONY_USER_DATA = b"uuid" + bytes.fromhex("55534d5421d24fcebb88695cfac9c740")

# Which boxes are opened, by the box that they are in. This also bounds the depth.
_ENTRY = b"entry"  # Stands for a sample entry, whose kind is its codec's.
_OPENED = {
    b"": (b"moov",),
    b"moov": (b"trak", b"udta", b"meta"),
    b"trak": (b"mdia", b"udta", b"meta"),
    b"mdia": (b"minf",),
    b"minf": (b"stbl",),
    b"stbl": (b"stsd",),
    b"udta": (b"meta",),
    b"meta": (b"ilst",),
    _ENTRY: (b"vexu",),
}
_MEDIA = (b"mdat", b"moof", b"free", b"skip", b"wide", bytes(4))
_MAX_BYTES = 2**24  # Of a box beside the movie. A larger one is media of some kind.

# In a sample entry: how to show the picture or play the sound.
_SPATIAL = (b"st3d", b"sv3d", b"vexu", b"hfov")
_PRESENTATION = (*_SPATIAL, b"clap", b"gama", b"colrprof", b"colrrICC", b"SA3D", b"SAND")
_HDR = (b"amve", b"mdcv", b"clli")
_DESCRIPTIVE = (b"udta", b"meta", b"sefd", _XMP, SPHERE, _SONY_USER_DATA)
_OF_THE_OLD_FILE = (b"chpl", b"hnti", b"hinf", b"free")  # FFmpeg writes the chapters anew.
_PICTURE = re.compile(rb"\xff\xd8\xff[\xc4\xdb\xe0-\xef]|\x89PNG\r\n|\0\0\0.ftyp", re.S)
_PERSONAL_IN_SPHERE = re.compile(
    rb"(<GSpherical:(?!Spherical>|Stitched>|ProjectionType>|StereoMode>|Initial|FullPano|CroppedArea)\w+>)[^<]*"
)


@dataclass(frozen=True)
class Node:
    """A box. `fields` is what comes before its children, and all of its content if it was not opened."""

    kind: bytes
    fields: bytes = b""
    children: list[Node] = field(default_factory=list)

    @property
    def name(self) -> bytes:
        """The kind, with the type inside for the kinds that have many."""
        return self.kind + self.fields[: {b"uuid": 16, b"colr": 4}.get(self.kind, 0)]

    @property
    def content(self) -> bytes:
        """The fields that follow the name."""
        return self.fields[len(self.name) - len(self.kind) :]

    @property
    def is_xmp(self) -> bool:
        return self.name in (_XMP, b"XMP_")

    def find(self, *path: bytes) -> Iterator[Node]:
        for child in self.children:
            if path[0] in (child.kind, _ENTRY):
                yield from child.find(*path[1:]) if path[1:] else [child]

    def packed(self) -> bytes:
        return box(self.kind, self.fields, *(child.packed() for child in self.children))


def read(path: Path) -> Node:
    """A file's boxes, without its media."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return parse(data)


def parse(data: Data) -> Node:
    root, end = Node(b""), 0
    for kind, start, stop in boxes(data):
        if kind == bytes(4) or (kind != b"mdat" and not start <= stop <= len(data)):
            break
        end = stop
        if kind == b"moov":
            root.children.append(_node(kind, bytes(data[start:stop]), b"", b""))
        elif kind not in _MEDIA:
            root.children.append(Node(kind, bytes(data[start:stop]) if stop - start <= _MAX_BYTES else b""))
    if bytes(data[max(end, len(data) - 4096) :]).strip(b"\0\xff"):
        root.children.append(Node(TRAILER))
    return root


def _node(kind: bytes, content: bytes, parent: bytes, handler: bytes) -> Node:
    if parent == b"stsd":
        # A sound entry's fields grew with each of QuickTime's versions.
        sound = {b"\0\0": 28, b"\0\1": 44, b"\0\2": 64}.get(content[8:10])
        start = {b"vide": 78, b"soun": sound}.get(handler)
    elif kind in _OPENED.get(parent, ()):
        start = 8 if kind == b"stsd" else 4 if kind == b"meta" and content[4:8] != b"hdlr" else 0
    else:
        start = None
    found = [] if start is None else list(boxes(content, start))
    if not all(each.start <= each.end <= len(content) for each in found) or not found:
        return Node(kind, content)
    if kind == b"mdia":
        handler = next((content[at + 8 : at + 12] for name, at, _ in found if name == b"hdlr"), b"")
    role = _ENTRY if parent == b"stsd" else b"item" if parent == _ENTRY else kind
    return Node(kind, content[:start], [_node(name, content[at:end], role, handler) for name, at, end in found])


def tracks(root: Node) -> dict[int, Node]:
    """The tracks by ID."""
    found = ((trak, head.fields) for trak in root.find(b"moov", b"trak") for head in trak.find(b"tkhd"))
    return {int.from_bytes(head[20:24] if head[:1] == b"\1" else head[12:16]): trak for trak, head in found}


def entry(trak: Node) -> Node:
    """A track's first sample entry."""
    return next(trak.find(b"mdia", b"minf", b"stbl", b"stsd", _ENTRY), Node(b""))


@dataclass(frozen=True)
class Extras:
    """What is carried from one file into another.

    Args:
        source: the source's boxes.
        track_ids: for each track of the result, the ID of its source.
        strip: carry only what says how to show the picture and play the sound.
        is_hdr: whether the result is still HDR.
        is_copy: whether the video is the source's own, with any second eye.
    """

    source: Node
    track_ids: Mapping[int, int]
    strip: bool
    is_hdr: bool
    is_copy: bool

    @property
    def padding(self) -> str:
        """Given to FFmpeg as a comment, to make room for `add_to`."""
        owners = [*self.source.find(b"moov"), *self.source.find(b"moov", b"trak")]
        nodes = [node for owner in owners for node in (*self._descriptive(owner), *self._presentation(entry(owner)))]
        return " " * (64 + sum(len(node.packed()) for node in nodes))

    def add_to(self, path: Path) -> None:
        """The source's user data takes the place of FFmpeg's, whose room is reused, so no sample moves."""
        with path.open("r+b") as file:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                result, place = parse(data), next(each for each in boxes(data) if each.kind == b"moov")
            movie, old_tracks = next(result.find(b"moov")), tracks(self.source)
            chapters = list(movie.find(b"udta", b"chpl"))
            self._replace_descriptive(movie, next(self.source.find(b"moov"), Node(b"")))
            if chapters:
                user_data = next((node for node in movie.find(b"udta") if node.children), None)
                (user_data or movie).children.extend(chapters if user_data else [Node(b"udta", b"", chapters)])
            for id, trak in tracks(result).items():
                if old := old_tracks.get(self.track_ids.get(id, -1)):
                    self._replace_descriptive(trak, old)
                    added = self._presentation(entry(old))
                    # FFmpeg restates a copied track's projection in a second form, and then cannot read the two.
                    names, children = {*_SPATIAL, *(node.name for node in added)}, entry(trak).children
                    children[:] = [node for node in children if node.name not in names] + added if children else []
            packed = movie.packed()
            file.seek(place.start - 8)
            file.write(packed + box(b"free", bytes(place.end - place.start - len(packed))))
            file.seek(0, 2)
            # Samsung's box is found from the end of the file.
            for node in sorted(self._descriptive(self.source), key=lambda node: node.kind == b"sefd"):
                file.write(node.packed())

    def _replace_descriptive(self, owner: Node, old: Node) -> None:
        owner.children[:] = [node for node in owner.children if node.name not in _DESCRIPTIVE] + self._descriptive(old)

    def _descriptive(self, owner: Node) -> list[Node]:
        if self.strip:
            return [
                replace(node, fields=_PERSONAL_IN_SPHERE.sub(rb"\1", node.fields))
                for node in owner.children
                if node.name == SPHERE
            ]
        return [kept for node in owner.children if node.name in _DESCRIPTIVE and (kept := _refreshed(node))]

    def _presentation(self, entry: Node) -> list[Node]:
        nodes = [node for node in entry.children if node.name in _PRESENTATION or (node.name in _HDR and self.is_hdr)]
        if not self.is_copy and any(entry.find(b"lhvC")):  # The second eye is gone, so nothing may point to it.
            nodes = [replace(node, children=list(node.find(b"proj"))) for node in nodes]
        elif self.is_copy:
            nodes += entry.find(b"lhvC")
        return [_anonymous(node) if self.strip and node.kind == b"sv3d" else node for node in nodes]


def _refreshed(node: Node) -> Node | None:
    """A descriptive box without what shows the old pixels, or points into the old file."""
    if node.is_xmp:
        return replace(node, fields=node.name.removeprefix(node.kind) + xmp.refreshed(node.content))
    has_offsets = node.kind == b"meta" and (any(node.find(b"iloc")) or b"iloc" in node.fields)
    is_unread = node.kind in _DESCRIPTIVE and not (node.fields or node.children)
    if node.kind in _OF_THE_OLD_FILE or has_offsets or is_unread or _PICTURE.search(node.fields):
        return None
    return replace(node, children=[kept for child in node.children if (kept := _refreshed(child))])


def _anonymous(sphere: Node) -> Node:
    """The 360 box without the name of the camera or program that wrote it."""
    parts = (Node(kind, sphere.fields[start:end]) for kind, start, end in boxes(sphere.fields) if kind == b"proj")
    return Node(sphere.kind, b"", [Node(b"svhd", bytes(5)), *parts])
