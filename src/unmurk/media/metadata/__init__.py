"""All that a picture file holds besides pixels, as the bytes that it was stored in."""

import re
from dataclasses import dataclass, field, replace
from typing import Self

from unmurk.media.contents import Contents, Part
from unmurk.media.metadata import exif, geotiff, photoshop, xmp
from unmurk.media.metadata.ifd import Directory

type Block = tuple[bytes, bytes]  # A chunk or a segment: its kind, then its content.

# What phones and desktops write as the comment or the software of a screenshot or a chart.
_NO_PHOTO = re.compile(rb"(?i)^(gnome-)?screenshot$|^(Greenshot|ShareX|Spectacle|Flameshot|Matplotlib)\b")


@dataclass(frozen=True)
class Metadata:
    icc: bytes = b""  # The profile in which viewers show the pixels, however the file names it. Empty for sRGB.
    hdr: tuple[int, int] | None = None  # For PQ or HLG: the primaries and the transfer, as in ITU-T H.273.
    exif: bytes = b""
    xmp: bytes = b""
    xmp_extension: bytes = b""  # What did not fit in a JPEG's first XMP segment.
    photoshop: bytes = b""  # Image resources, IPTC among them.
    dpi: tuple[float, float] | None = None
    geotiff: Directory = field(default_factory=dict)
    png_colour: tuple[Block, ...] = ()  # The chunks that `icc` stands for.
    native: tuple[Block, ...] = ()  # Comments and vendors' blocks, which only the source's format can hold.

    @property
    def whole_xmp(self) -> bytes:
        return xmp.merged(self.xmp, self.xmp_extension)

    def contents(self) -> Contents:
        """All but the native blocks, which each format names."""
        found = {Part(name) for name, value in (("colour profile", self.icc), ("DPI", self.dpi)) if value}
        found |= exif.contents(self.exif) | xmp.contents(self.xmp) | xmp.contents(self.xmp_extension)
        return found | photoshop.contents(self.photoshop) | geotiff.contents(self.geotiff)

    def says_no_photo(self) -> bool:
        """Whether the program that wrote the file calls it a screenshot or a chart."""
        software = [content.removeprefix(b"Software\0") for _, content in self.native if content[:9] == b"Software\0"]
        return any(map(_NO_PHOTO.search, [*software, exif.comment(self.exif), xmp.comment(self.xmp)]))

    def turned(self, orientation: int) -> Self:
        """For pixels to which this orientation has been applied."""
        dpi = self.dpi[::-1] if self.dpi and orientation > 4 else self.dpi
        return replace(self, xmp=xmp.without_orientation(self.xmp), dpi=dpi)

    def refreshed(self, size: tuple[int, int], orientation: int) -> Self:
        """For new pixels, stored at this size and orientation: without copies of the old ones, or what edits them."""
        return replace(
            self,
            exif=exif.refreshed(self.exif, size, orientation),
            xmp=xmp.refreshed(self.xmp),
            xmp_extension=xmp.refreshed(self.xmp_extension),
            photoshop=photoshop.without_copies(self.photoshop),
            geotiff=geotiff.refreshed(self.geotiff),
        )

    def stripped(self) -> Metadata:
        """Only what is known to be needed to show the picture."""
        return Metadata(
            icc=self.icc,
            hdr=self.hdr,
            exif=exif.essential(self.exif),
            xmp=xmp.essential(self.xmp),
            dpi=self.dpi,
            geotiff=geotiff.essential(self.geotiff),
            png_colour=self.png_colour,
        )
