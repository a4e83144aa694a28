"""The tags of GeoTIFF and of GDAL."""

import re

from unmurk.media.contents import Contents, Part
from unmurk.media.metadata import ifd
from unmurk.media.metadata.ifd import Directory, Tag

_METADATA, _NODATA = 42112, 42113
_GEOREFERENCE = (33550, 33920, 33922, 34264, 34735, 34736, 34737, 50844)
TAGS = (*_GEOREFERENCE, _METADATA, _NODATA)

_STATISTICS = re.compile(rb'[ \n]{0,9}<Item name="STATISTICS_[^<]*</Item>')
_BAND_COLOUR = re.compile(rb'(?i)<Item name="COLORINTERP" sample="(\d{1,5})"[^<>]*>(red|green|blue|alpha|gray)<')


def nodata(tags: Directory) -> float | None:
    text = ifd.content(tags, _NODATA).strip(b"\0 ")
    return float(text) if text else None


def band_colours(tags: Directory) -> dict[str, int]:
    """The band that GDAL names for each of red, green, blue, alpha and gray."""
    return {name.decode().lower(): int(band) for band, name in _BAND_COLOUR.findall(ifd.content(tags, _METADATA))}


def contents(tags: Directory) -> Contents:
    text = ifd.content(tags, _METADATA)
    present = {
        "georeference": any(code in tags for code in _GEOREFERENCE),
        "nodata value": _NODATA in tags,
        "band statistics": _STATISTICS.search(text),
        "GDAL metadata": re.search(rb'<Item name="(?!STATISTICS_|COLORINTERP)', text),
    }
    return {Part(name) for name, found in present.items() if found}


def refreshed(tags: Directory) -> Directory:
    """Without the old pixels' statistics, by which a GIS would stretch the new ones."""
    if _METADATA not in tags:
        return tags
    return tags | {_METADATA: Tag(ifd.ASCII, _STATISTICS.sub(b"", ifd.content(tags, _METADATA)))}


def essential(tags: Directory) -> Directory:
    """Which bands are colours, and which value is no data. GDAL's own text can hold a photo's whole EXIF."""
    items = "".join(
        f'<Item name="COLORINTERP" sample="{band}" role="colorinterp">{name.title()}</Item>'
        for name, band in band_colours(tags).items()
    )
    kept: Directory = {_METADATA: Tag(ifd.ASCII, f"<GDALMetadata>{items}</GDALMetadata>\0".encode())} if items else {}
    if (value := nodata(tags)) is not None:
        kept[_NODATA] = Tag(ifd.ASCII, f"{value:.17g}\0".encode())
    return kept
