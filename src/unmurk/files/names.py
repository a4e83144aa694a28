"""What a file's name alone says, so that outputs can be planned without opening anything."""

import unicodedata
from pathlib import PurePath

from unmurk.errors import UsageError
from unmurk.files.options import FileOptions
from unmurk.media.containers import CLIP_SUFFIXES, CONTAINERS, clip_suffix
from unmurk.media.formats import STILL_FORMATS

type Name = str | PurePath

RESULT_TAG = "_unmurk"
COMPARISON_TAG = "_unmurk_compare"
XMP = ".xmp"


def folded(name: str) -> str:
    """Equal for names that macOS, Windows or a memory card would take for one."""
    return unicodedata.normalize("NFC", name).casefold()


def is_clip(name: Name) -> bool:
    return PurePath(name).suffix.lower() in CLIP_SUFFIXES


def is_media(name: Name) -> bool:
    """Whether this names a picture or a clip. The `._name` files that macOS leaves on cards hold neither."""
    path = PurePath(name)
    return (path.suffix.lower() in STILL_FORMATS or is_clip(path)) and not path.name.startswith("._")


def output_suffix(name: Name, options: FileOptions) -> str:
    """The suffix that was asked for, or else the input's own if that can be written. TIFF holds all that others do."""
    if options.suffix in (CONTAINERS if is_clip(name) else STILL_FORMATS):
        return options.suffix
    suffix = PurePath(name).suffix
    if is_clip(name):
        return ".mp4" if options.compatible and suffix.lower() != ".mp4" else clip_suffix(suffix, options.codec)
    format = STILL_FORMATS.get(suffix.lower())
    if format and format.writable and (not format.extra or options.format == "same"):
        return suffix
    return ".jpg" if options.compatible else ".tif"


def check_target(source: Name, target: Name, options: FileOptions) -> None:
    """Refuse a target whose suffix names no format that this source can be written in."""
    if is_clip(source):
        kind, allowed = "clip", [".mp4"] if options.compatible else list(CONTAINERS)
    else:
        kind, allowed = "picture", [suffix for suffix, format in STILL_FORMATS.items() if format.writable]
    if options.suffix in allowed:
        allowed = [options.suffix] if is_clip(source) else list(STILL_FORMATS[options.suffix].suffixes)
    if PurePath(target).suffix.lower() not in allowed:
        raise UsageError(f"cannot write this {kind} as {PurePath(target).name}", f"use {' '.join(allowed)}")
