"""Camera RAW, developed to 16-bit sRGB as the camera exposed it."""

import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile

from unmurk.errors import UnmurkError, needs_extra
from unmurk.media import colour
from unmurk.media.contents import Contents, Part
from unmurk.media.metadata import Metadata, exif, ifd
from unmurk.media.picture import Frame, Picture, check_size
from unmurk.media.structures import jpeg, tiff

with needs_extra("raw"):
    import rawpy

_SRGB_CURVE = (2.4, 12.92)
_JPEG_XL, _CORRECTIONS = 52546, 51009
_SENSOR_DATA = (32803, 34892)  # Photometric interpretations: a mosaic, and linear colour.
_DNG_TAGS = {33421, 33422, *range(50706, 51200)} - {50740}  # Without the maker's private data, which holds offsets.


class Reader:
    def __init__(self, path: Path) -> None:
        self._data = path.read_bytes()
        self._raw = rawpy.RawPy()  # `rawpy.imread` warns of a hang after fork, which `decode` prevents.
        try:
            self._raw.open_buffer(io.BytesIO(_without_jpeg_xl(self._data)))
        except rawpy.LibRawFileUnsupportedError as error:
            raise UnmurkError("the RAW file is damaged, or from a camera that LibRaw does not know") from error
        sizes = self._raw.sizes
        self.sizes = [(sizes.height, sizes.width) if sizes.flip & 4 else (sizes.width, sizes.height)]
        self._tags, self._metadata = self._read_metadata()

    def contents(self) -> Contents:
        """Without the tags for developing the sensor's data, which are used up."""
        found = self._metadata.contents() | ({Part("maker note")} if ifd.maker_note(self._tags) else set())
        return found if self._metadata.exif else found | {Part("any EXIF, which cannot be read from this kind of RAW")}

    def decode(self) -> Picture:
        # OpenMP keeps a team of threads for each thread that uses it, and a forked child would wait for them for ever.
        with self._raw as raw, ThreadPoolExecutor(1) as short_lived:
            options = {"use_camera_wb": True, "no_auto_bright": True, "output_bps": 16, "gamma": _SRGB_CURVE}
            pixels = np.atleast_3d(short_lived.submit(lambda: raw.postprocess(**options)).result())
        icc = colour.srgb_profile() if pixels.shape[2] == 3 else b""
        return Picture([Frame(pixels, replace(self._metadata.turned(1), icc=icc), is_photo=True)])

    def _read_metadata(self) -> tuple[ifd.Directory, Metadata]:
        """Most RAW files have TIFF's tags. The others may have EXIF in their JPEG preview."""
        tags = ifd.from_block(self._data)
        found = tiff.read_metadata(tags, ifd.byte_order(self._data))
        if not found.exif:
            try:
                preview = self._raw.extract_thumb()
            except rawpy.LibRawError:
                return tags, Metadata()
            if preview.format == rawpy.ThumbFormat.JPEG:
                found = jpeg.read_metadata(jpeg.header(bytes(preview.data))[0])
                tags = ifd.from_block(found.exif)
        block = ifd.as_block(exif.descriptive(tags), ifd.byte_order(found.exif))
        return tags, Metadata(exif=block, xmp=found.xmp, photoshop=found.photoshop, dpi=found.dpi)


def _without_jpeg_xl(data: bytes) -> bytes:
    """A DNG whose sensor data is JPEG XL, which LibRaw cannot decode, uncompressed. Other files as they are."""
    source = ifd.TiffData(data)
    top = source.directory(source.first)
    for offset in [source.first, *np.frombuffer(ifd.content(top, tiff.SUB_IFDS)[:64], "<u4").tolist()]:
        own = source.directory(offset)
        if ifd.number(own, tiff.COMPRESSION) == _JPEG_XL and ifd.number(own, tiff.PHOTOMETRIC) in _SENSOR_DATA:
            break
    else:
        return data
    if ifd.number(own, tiff.SAMPLE_FORMAT) == 3 or _CORRECTIONS in own:
        raise UnmurkError(
            "DNGs in lossy JPEG XL, with floats or with corrections to apply, are not supported",
            "convert it to an uncompressed DNG, or export it as TIFF",
        )
    check_size([(ifd.number(own, tiff.WIDTH), ifd.number(own, tiff.HEIGHT))])
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        file.filehandle.seek(offset)
        samples = np.atleast_3d(tifffile.TiffPage(file, index=0).asarray())
    kept = {*_DNG_TAGS, 271, 272, exif.ORIENTATION, tiff.WIDTH, tiff.HEIGHT, tiff.PHOTOMETRIC, tiff.SAMPLES}
    tags = {code: tag for code, tag in (top | own).items() if code in kept}
    tags[tiff.BITS] = ifd.numbers(ifd.SHORT, *[16] * samples.shape[2])
    tags[tiff.COMPRESSION] = ifd.numbers(ifd.SHORT, 1)
    plain = io.BytesIO()
    tiff.write(plain, [(tags, [samples.astype("<u2").tobytes()])], "little")
    return plain.getvalue()
