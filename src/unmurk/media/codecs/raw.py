"""Camera RAW, developed to 16 bits as the camera exposed it, with the highlights that the camera's JPEG would clip."""

import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile

from unmurk.errors import UnmurkError, needs_extra
from unmurk.media import colour, develop
from unmurk.media.codec import GAMUTS, ReadOptions
from unmurk.media.contents import Contents, Part
from unmurk.media.metadata import Metadata, exif, ifd
from unmurk.media.picture import Frame, Picture, check_size
from unmurk.media.speckle import without_speckle
from unmurk.media.structures import jpeg, tiff

with needs_extra("raw"):
    import rawpy

_SRGB_CURVE = 13  # Its code point in ITU-T H.273.
_SPACES = {"srgb": rawpy.ColorSpace.sRGB, "p3": rawpy.ColorSpace.P3D65, "rec2020": rawpy.ColorSpace.Rec2020}
_LEAST_SATURATION = 0.75  # Many sensors saturate below their stated level. LibRaw allows them the same share.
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

    def decode(self, options: ReadOptions) -> Picture:
        # OpenMP keeps a team of threads for each thread that uses it, and a forked child would wait for them for ever.
        with self._raw as raw, ThreadPoolExecutor(1) as short_lived:
            light, white, brightest = short_lived.submit(_light, raw, options).result()
        pixels = develop.developed(light, white, brightest)
        icc = b""
        if pixels.shape[2] == 3:
            icc = colour.profile_for_codes(GAMUTS[options.gamut], _SRGB_CURVE, grey=False) or colour.srgb_profile()
            pixels = pixels if options.draft else without_speckle(pixels)
        return Picture([Frame(pixels, replace(self._metadata.turned(1), icc=icc), is_photo=True, brightest=brightest)])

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


def _light(raw: rawpy.RawPy, options: ReadOptions) -> tuple[np.ndarray, float, float]:
    """Linear samples with no colour clipped, and `white` and `brightest` as `develop.developed` takes them."""
    colours, black = raw.num_colors, min(raw.black_level_per_channel)
    stated = [each for each in (raw.camera_whitebalance, raw.daylight_whitebalance) if min(each[:colours]) > 0]
    balance = next(iter(stated), [1.0] * 4)
    balance = [each or balance[1] for each in balance]
    gains = np.array(balance[:colours]) / min(balance[:colours])
    reached = (int(raw.raw_image_visible.max()) - black) / max(raw.white_level - black, 1)
    saturation = reached if _LEAST_SATURATION < reached < 1 else 1
    light = raw.postprocess(
        user_wb=balance,
        # Where green saturates, red and blue still hold detail. This scales the largest gain to 1 to keep that.
        highlight_mode=rawpy.HighlightMode.Blend,
        adjust_maximum_thr=0,
        user_sat=round(saturation * (raw.white_level - black)),
        no_auto_bright=True,
        gamma=(1, 1),
        output_bps=16,
        output_color=_SPACES[options.gamut],
        fbdd_noise_reduction=rawpy.FBDDNoiseReductionMode.Light,  # For hot pixels.
        half_size=options.draft,
    )
    return np.atleast_3d(light), float(1 / (saturation * gains.max())), max(float(saturation * gains.mean()), 1)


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
