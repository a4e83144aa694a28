"""Choose how a clip's new frames are encoded."""

import os
import struct
from dataclasses import dataclass, replace
from fractions import Fraction

import av

from unmurk.errors import UsageError
from unmurk.media.containers import Container
from unmurk.media.video.colour import BT709, FULL, LIMITED, Colour, planar_format
from unmurk.media.video.track import VideoTrack

QUALITY = 70

_ENCODERS = {
    "h264": "libx264",
    "hevc": "libx265",
    "av1": "libsvtav1",
    "vp9": "libvpx-vp9",
    "prores": "prores_ks",
    "ffv1": "ffv1",
}
_SDR = Colour(BT709, LIMITED, BT709, BT709)

os.environ.setdefault("SVT_LOG", "0")  # The AV1 encoder has no other way to be told to print nothing.


@dataclass(frozen=True)
class Encoding:
    encoder: str
    pixel_format: str
    size: tuple[int, int]
    colour: Colour
    options: dict[str, str]
    notes: tuple[str, ...]


def choose_encoding(
    track: VideoTrack, container: Container, codec: str | None, quality: int | None, *, strip: bool, compatible: bool
) -> Encoding:
    """The encoding that keeps most of a track, unless `codec` or `compatible` says otherwise."""
    size, colour, bits, notes = track.size, track.colour, max(track.bits, 10 if track.colour.is_hdr else 8), []
    if compatible:
        size, bits = (size[0] + size[0] % 2, size[1] + size[1] % 2), 8
        colour = _SDR if colour.is_hdr else replace(colour, range=LIMITED) if colour.range == FULL else colour
    if codec and codec not in container.codecs:
        raise UsageError(f"this container cannot hold {codec}", f"use {' or '.join(container.codecs)}, or write .mkv")
    candidates = [codec] if codec else sorted(container.codecs, key=lambda name: bits > 8 and name == "h264")

    # Subsampled colour needs even sides. Where the depth cannot be kept, the next below it is.
    is_odd = bool(size[0] % 2 or size[1] % 2)
    choices = (
        (name, depth, planar_format(chroma, depth))
        for depth in dict.fromkeys([min(bits, 12), min(bits, 10), 10, 8])
        for name in candidates
        for chroma in (["444"] if is_odd and name not in ("vp9", "ffv1") else ["420", "422"])
    )
    codec, depth, pixel_format = next((choice for choice in choices if _supports(choice[0], choice[2])), ("", 0, ""))
    if not codec:
        raise UsageError(f"{candidates[0]} cannot hold a clip of {size[0]}x{size[1]}", "choose another --codec")
    if track.pixel_format.name == pixel_format.replace("yuv", "yuvj") and codec == "h264" and colour.range == FULL:
        pixel_format = track.pixel_format.name  # The same layout under its old name, which spares a conversion.

    if depth < bits:
        notes.append(f"{codec} keeps only {depth} of the {bits} bits")
    if track.colour.is_hdr and not colour.is_hdr:
        notes.append("HDR was converted to SDR")
    across, down = track.subsampling
    if "420" in pixel_format and down == 1 and len(track.pixel_format.components) > 2:
        notes.append("colour was subsampled to 4:2:0")

    options = _options(codec, quality or QUALITY, track, is_hdr=colour.is_hdr, strip=strip)
    # Each new sample of colour is the mean of its pixels, so it sits where the old one did, or in their middle.
    if "420" in pixel_format and (location := track.chroma_location if across == 2 else "center"):
        options["chroma_sample_location"] = location
    if not track.has_even_rate:  # Reordered frames would make MP4 state the wrong duration.
        options["bf"] = "0"
    return Encoding(_ENCODERS[codec], pixel_format, size, colour, options, tuple(notes))


def without_delay(encoding: Encoding, rate: Fraction) -> Encoding:
    """The same for a live source: no frame is held back, and a viewer can join every two seconds."""
    options = {
        "libx264": {"tune": "zerolatency", "thread_type": "slice"},
        "libx265": {"tune": "zerolatency"},
        "libvpx-vp9": {"lag-in-frames": "0"},
    }.get(encoding.encoder, {})
    return replace(encoding, options=encoding.options | options | {"g": str(min(max(round(2 * rate), 1), 120))})


def _supports(codec: str, pixel_format: str) -> bool:
    return any(known.name == pixel_format for known in av.Codec(_ENCODERS[codec], "w").video_formats or ())


def rate_factor(quality: int) -> float:
    """Quality on x264's scale: 13 at the best, and 22 by default."""
    return 43 - quality * 0.3


def _options(codec: str, quality: int, track: VideoTrack, *, is_hdr: bool, strip: bool) -> dict[str, str]:
    crf, side_data = rate_factor(quality), track.side_data if is_hdr else {}
    # Captions, and AVCHD's record of the date, place and exposure, travel in the frames.
    has_camera_data = track.side_data.get("SEI_UNREGISTERED", b"")[16:20] == b"MDPM"
    carried = {"a53cc": str(int(not strip)), "udu_sei": str(int(has_camera_data and not strip))}
    if codec == "h264":
        # On the grain that restoring brings out, B-frames take a third more time to save an eighth of the bytes.
        options = {"preset": "veryfast", "crf": f"{crf:.1f}", "bf": "0", **carried}
        options["x264-params"] = ":".join(_hdr10_settings(side_data, "mastering-display", "cll"))
        return options | ({} if track.field_order is None else {"flags": "+ildct+ilme"})
    if codec == "hevc":
        settings = ":".join(["log-level=none", *_hdr10_settings(side_data, "master-display", "max-cll")])
        return {"preset": "superfast", "crf": f"{crf + 1:.1f}", "dolbyvision": "0", "x265-params": settings, **carried}
    if codec == "av1":
        settings = ":".join(_hdr10_settings(side_data, "mastering-display", "content-light", in_steps=False))
        return {"preset": "10", "crf": f"{crf * 1.4:.0f}", "dolbyvision": "0", "svtav1-params": settings}
    if codec == "vp9":
        return {"crf": f"{crf * 1.4:.0f}", "deadline": "realtime", "cpu-used": "6", "row-mt": "1"}
    return {}


def _hdr10_settings(side_data: dict[str, bytes], display: str, light: str, *, in_steps: bool = True) -> list[str]:
    """FFmpeg's AVMasteringDisplayMetadata and AVContentLightMetadata, under an encoder's names for the two.

    x264 and x265 count in the steps of SMPTE ST 2086, and SVT-AV1 takes the values themselves.
    """

    def pair(first: Fraction, second: Fraction, steps: int) -> str:
        return "({},{})".format(
            *(round(value * steps) if in_steps else f"{float(value):.5f}" for value in (first, second))
        )

    settings = []
    if mastering := side_data.get("MASTERING_DISPLAY_METADATA"):
        values = [Fraction(top, bottom or 1) for top, bottom in struct.iter_unpack("ii", mastering[:80])]
        red, green, blue, white = (pair(values[n], values[n + 1], 50000) for n in (0, 2, 4, 6))
        settings.append(f"{display}=G{green}B{blue}R{red}WP{white}L{pair(values[9], values[8], 10000)}")
    if levels := side_data.get("CONTENT_LIGHT_LEVEL"):
        settings.append("{}={},{}".format(light, *struct.unpack_from("II", levels)))
    return settings
