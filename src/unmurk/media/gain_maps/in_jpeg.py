"""A JPEG's gain map is a second JPEG after it. It is written as Ultra HDR, with ISO 21496-1's block as well."""

import struct
from dataclasses import replace

import imagecodecs
import numpy as np

from unmurk.media.gain_maps import QUALITY, GainMap, dialects, unless_unusable
from unmurk.media.metadata import Block, Metadata, xmp
from unmurk.media.picture import check_size
from unmurk.media.strict_jpeg import decode
from unmurk.media.structures import jpeg as segments

_CONTAINER = "http://ns.google.com/photos/1.0/container/"


def read(data: bytes, exif: bytes) -> GainMap | None:
    for span, _ in segments.listed(data):
        if segments.is_gain_map(data[span]):
            with unless_unusable():
                return _decoded(data[span], exif)
    return None


def _decoded(data: bytes, exif: bytes) -> GainMap:
    header, _ = segments.header(data)
    _, height, width, channels = struct.unpack_from(">BHHB", segments.frame_header(header))
    check_size([(width, height)])
    pixels, packet = decode(data, channels), segments.read_metadata(header).xmp
    for segment in header:
        if segments.is_kind(segment, segments.ISO_GAIN_MAP):
            with unless_unusable():
                return GainMap.of(pixels, dialects.from_iso(segment[1][len(segments.ISO_GAIN_MAP[1]) :]))
    if coding := dialects.from_adobe(packet):
        return GainMap.of(pixels, coding)
    return GainMap.of_apple(pixels, dialects.apple_headroom(packet, exif))


def attached(gain_map: GainMap, photo: Metadata) -> tuple[Metadata, tuple[bytes, bytes]]:
    """The photo's metadata, which now announces the map, and the map as a view for `joined_views`."""
    coded = segments.without_jfif(imagecodecs.jpeg8_encode(np.ascontiguousarray(gain_map.levels), QUALITY))
    own = Metadata(xmp=dialects.as_adobe(gain_map.coding), native=(_iso(dialects.as_iso(gain_map.coding)),))
    head = segments.joined(segments.metadata_segments(own))
    items = "".join(
        f'<rdf:li rdf:parseType="Resource"><Container:Item Item:Mime="image/jpeg" Item:Semantic={item}/></rdf:li>'
        for item in ('"Primary"', f'"GainMap" Item:Length="{len(segments.START) + len(head) + len(coded)}"')
    )
    packet = xmp.extended(
        photo.xmp,
        {"hdrgm": dialects.ADOBE, "Container": _CONTAINER, "Item": f"{_CONTAINER}item/"},
        {"Version": "1.0"},
        f"<Container:Directory><rdf:Seq>{items}</rdf:Seq></Container:Directory>",
    )
    return replace(photo, xmp=packet, native=(_iso(dialects.ISO_VERSIONS), *photo.native)), (head, bytes(coded))


def _iso(content: bytes) -> Block:
    return segments.ISO_GAIN_MAP[0], segments.ISO_GAIN_MAP[1] + content
