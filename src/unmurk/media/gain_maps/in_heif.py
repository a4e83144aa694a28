"""In HEIC and AVIF a gain map is a hidden picture. A `tmap` item, or Apple's reference, joins it to the photo."""

import struct
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from unmurk.media.gain_maps import GainMap, dialects, unless_unusable
from unmurk.media.picture import check_size
from unmurk.media.structures import heif
from unmurk.media.structures.heif import Heif, Item, Property

_APPLE = b"urn:com:apple:photo:2020:aux:hdrgainmap"
_TURNS = (b"irot", b"imir")
_PQ = 16


def read(file: Heif, number: int, decode: Callable[[Heif], np.ndarray]) -> GainMap | None:
    """The map of one picture, lying as that is stored. `decode` gives the pixels of a file's primary picture."""

    def pixels(own: int) -> np.ndarray:
        check_size([heif.crop(file.properties(own))[2:]])
        alone = file.only([own])
        plain = tuple(each for each in alone.items[own].properties if each.kind not in (*_TURNS, b"auxC"))
        return decode(
            replace(alone, items=alone.items | {own: replace(alone.items[own], properties=plain, hidden=False)})
        )

    for item in file.items.values():
        if item.kind == b"tmap" and item.references.get(b"dimg", [])[:1] == [number] and item.data.startswith(b"\0"):
            with unless_unusable():
                coding = dialects.from_iso(item.data[1:])
                return GainMap.of(pixels(item.references[b"dimg"][1]), coding)
    for own, item in file.items.items():
        if item.auxiliary_type == _APPLE and number in item.references.get(b"auxl", ()):
            with unless_unusable():
                headroom = dialects.apple_headroom(file.metadata(own, []).xmp, file.metadata(number, []).exif)
                return GainMap.of_apple(pixels(own), headroom)
    return None


def attached(file: Heif, gain_map: GainMap, coded: Heif) -> Heif:
    """`file` with a map for its primary picture. `coded` is a file of the map's levels alone."""
    photo = file.items[file.primary]
    file, own = file.joined(coded)
    turns = [each for each in photo.shown_as if each[0] in _TURNS]
    hidden = replace(heif.with_properties(file.items[own], turns), hidden=True)
    # These describe the HDR picture that the two make.
    primaries = heif.colour_of(file.properties(file.primary))[1][0]
    properties = (
        Property(b"ispe", dict(photo.shown_as)[b"ispe"]),
        Property(b"colr", struct.pack(">4sHHHB", b"nclx", primaries, _PQ, 6, 0x80)),
    )
    coding = replace(gain_map.coding, in_base_space=True)
    joint = Item(b"tmap", b"\0" + dialects.as_iso(coding), properties, {b"dimg": [file.primary, own]})
    return replace(file, brands=file.brands + b"tmap", items=file.items | {own: hidden, max(file.items) + 1: joint})
