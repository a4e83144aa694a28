"""Name what a result lacks of its source, by taking stock of both."""

import re
from collections.abc import Iterator
from pathlib import Path

from unmurk.media import contents
from unmurk.media.containers import Container
from unmurk.media.contents import Contents, Part, label
from unmurk.media.metadata import xmp
from unmurk.media.video import matroska, mp4
from unmurk.media.video.source import Clip, Recording
from unmurk.media.video.track import VideoTrack

# Tags about the making of the old file, and about how its video was encoded.
STALE_TAGS = re.compile(
    r"major_brand|minor_version|compatible_brands|encoder(-\w+)?|software|alpha_mode"
    r"|(duration|bps|number_of_|_stat).*|wmf?sdk.*|deviceconformancetemplate|isvbr"
    r"|has(audio|video|metadata|keyframes|cuepoints)|(audio|video|data)size|last(keyframe)?(timestamp|location)|canseektoend",
    re.I,
)
_PLUMBING_TAGS = re.compile(r"handler_name|vendor_id|variant_bitrate|filename|mimetype|stereo_mode", re.I)
_MAX_TAGS = 30  # That are named.

_SPHERE, _STEREO, _PROFILE = "360 projection", "stereo layout", "colour profile"
_MASTERING, _LIGHT, _AMBIENT = "HDR10 mastering data", "HDR10 light levels", "HDR viewing environment"
_DOLBY = "Dolby Vision data"

# What frames carry, by FFmpeg's names. An empty name is for what only served the old encoding.
_SIDE_DATA = {
    "SPHERICAL": _SPHERE,
    "STEREO3D": _STEREO,
    "ICC_PROFILE": _PROFILE,
    "MASTERING_DISPLAY_METADATA": _MASTERING,
    "CONTENT_LIGHT_LEVEL": _LIGHT,
    "AMBIENT_VIEWING_ENVIRONMENT": _AMBIENT,
    "DOVI_RPU_BUFFER": _DOLBY,
    "DOVI_METADATA": _DOLBY,
    "DYNAMIC_HDR_PLUS": "HDR10+ data",
    "DYNAMIC_HDR_VIVID": "HDR Vivid data",
    "A53_CC": "closed captions",
    "AFD": "active format description",
    "S12M_TIMECODE": "each frame's timecode",
    "SEI_UNREGISTERED": "camera data in the video stream",
    "EXIF": "each frame's EXIF",
    **dict.fromkeys(("VIEW_ID", "THREE_D_REFERENCE_DISPLAYS"), ""),
    **dict.fromkeys(("DISPLAYMATRIX", "PANSCAN", "GOP_TIMECODE", "FILM_GRAIN_PARAMS"), ""),
}
_BOXES = {
    b"sv3d": _SPHERE,
    mp4.SPHERE: _SPHERE,
    b"st3d": _STEREO,
    b"clap": "",
    b"colrprof": _PROFILE,
    b"mdcv": _MASTERING,
    b"clli": _LIGHT,
    b"amve": _AMBIENT,
    b"dvcC": _DOLBY,
    b"dvvC": _DOLBY,
    b"lhvC": "second eye",
    b"SA3D": "spatial sound's layout",
    mp4.C2PA: "content credentials",
    b"sefd": "Samsung's slow-motion and camera data",
    mp4.TRAILER: "data after the end of the clip",
}
# Boxes that hold the file together or set up a codec, and those that are counted as tags or chapters.
_PLUMBING_BOXES = re.compile(
    rb"ftyp|styp|sidx|ssix|prft|mfra|pdin|moov|mvhd|mvex|iods|trak|tkhd|edts|tref|tapt|load|mdia|udta|free|skip|wide"
    rb"|...C|esds|d263|glbl|btrt|pasp|fiel|colr....|chrm|wave|chan|chnl|srat|dac.|dec3|dOps|dfLa|damr|alac|ddts|dmlp"
    rb"|chpl|hnti|hinf|loci|name|\xa9...|titl|dscp|perf|gnre|auth|albm|cprt|yrrc|\0\0\0\0",
    re.S,
)


def left_out(source: Clip, result: Clip) -> list[str]:
    """A note that names all that is missing, or none."""
    result.read_as_far_as(source)
    before = {part for part in _contents(source) if part.name} | _missing_tags(source, result)
    if source.main.colour.is_hdr and not result.main.colour.is_hdr:  # That has its own note.
        before = {part for part in before if "HDR" not in part.name and part.name != _DOLBY}
    return contents.left_out(before, set(_contents(result)))


def not_streamed(source: Recording, container: Container, path: Path | None) -> list[str]:
    """The same for a result that cannot be read back. It names all but what is known to be written."""
    kept = {"", "pixel aspect", "chroma location", "interlacing", "closed captions", _MASTERING, _LIGHT}
    kept |= {"rotation"} if container.has_boxes or container.is_matroska else set()
    parts = [
        *_track_contents(source.main),
        *(_box_contents(mp4.read(path)) if path and source.demuxer == "mov" else ()),
    ]
    return contents.left_out({part for part in parts if part.name not in kept}, set())


def _contents(clip: Clip) -> Iterator[Part]:
    if clip.chapters:
        yield Part("chapters")
    for number, (_, track) in enumerate(sorted(clip.tracks.items()), 1):
        for name, detail in _track_contents(track):
            yield Part(f"camera {number}'s {name}" if name and number > 1 else name, detail)
    if clip.demuxer == "mov":
        yield from _box_contents(mp4.read(clip.path))


def _track_contents(track: VideoTrack) -> Iterator[Part]:
    for kind, data in track.side_data.items():
        if kind != "STEREO3D" or any(data[:4]):  # The first kind of stereo is none.
            yield Part(_SIDE_DATA.get(kind, f"the frames' {kind} data"))
    location = track.chroma_location if track.subsampling == (2, 2) else None
    facts = {
        Part("rotation", str(track.orientation)): track.orientation != 1,
        Part("pixel aspect", f"{float(track.pixel_aspect or 1):.2f}"): track.pixel_aspect not in (None, 1),
        Part("chroma location", str(location)): location not in (None, "left"),  # Players assume that one.
        Part("interlacing"): track.field_order is not None,
        Part("alpha channel"): track.has_alpha,
        Part("crop"): any(id in track.matroska_settings for id in matroska.CROP),
    }
    yield from (part for part, is_there in facts.items() if is_there)


def _box_contents(root: mp4.Node) -> Iterator[Part]:
    media = [trak for trak in mp4.tracks(root).values() if mp4.entry(trak).children]  # The others are named as streams.
    owners = [root, *root.find(b"moov"), *media]
    owners += [node for owner in owners for node in owner.find(b"udta")] + [mp4.entry(trak) for trak in media]
    for node in (node for owner in owners for node in owner.children):
        is_tags = node.kind == b"meta" and any(node.find(b"hdlr")) and not any(node.find(b"xml "))
        if node.is_xmp:
            yield from xmp.contents(node.content)
        elif node.name in _BOXES or not (is_tags or _PLUMBING_BOXES.fullmatch(node.name)):
            yield Part(_BOXES.get(node.name, f"{label(node.kind)} box"))


def _missing_tags(source: Clip, result: Clip) -> Contents:
    """Containers rename tags and respell their values, so a tag counts as kept if either is found."""
    kept = [(key, value) for tags in (result.tags, *result.stream_tags) for key, value in tags.items()]
    keys, values = {_short(key) for key, _ in kept}, {value for _, value in kept}
    missing = {
        _short(key)
        for tags in (source.tags, *source.stream_tags)
        for key, value in tags.items()
        if value.strip() not in ("", "und") and not (STALE_TAGS.fullmatch(key) or _PLUMBING_TAGS.fullmatch(key))
        if _short(key) not in keys and value not in values
    }
    return (
        {Part(f"tags ({', '.join(sorted(missing)[:_MAX_TAGS])}{', ...' * (len(missing) > _MAX_TAGS)})")}
        if missing
        else set()
    )


def _short(key: str) -> str:
    """A tag's name without its maker's prefix or its language."""
    return label(re.sub(r"^com\.(apple\.quicktime|\w+)\.|-[a-z]{3}$", "", key.lower()).replace(".", " "))
