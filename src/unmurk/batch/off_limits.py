"""Folders whose pictures are not the user's photos to restore: applications' libraries, recycle bins, the system's."""

from collections.abc import Container

LIBRARY = "a photo or video library"
_RECYCLE_BIN = "a recycle bin"
_SYSTEM = "a system or application folder"

# Photos, iPhoto, Aperture, Lightroom, Capture One, iMovie, Final Cut and Apple TV keep a database of these files.
_LIBRARY_ENDINGS = (
    *(".photoslibrary", ".photolibrary", ".migratedphotolibrary", ".aplibrary", ".migratedaplibrary", ".apvault"),
    *(".lrlibrary", ".lrdata", ".lrcat-data", ".cocatalog", ".imovielibrary", ".fcpbundle", ".tvlibrary"),
    *("iphoto library", "photo booth library", "ipod photo cache"),
)
_BUNDLE_ENDINGS = (".app", ".framework", ".bundle", ".sparsebundle", ".backupdb")

_BY_NAME = {
    **dict.fromkeys(["$recycle.bin", "#recycle", "@recycle", "network trash folder"], _RECYCLE_BIN),
    **dict.fromkeys(["system volume information", "program files", "program files (x86)", "programdata"], _SYSTEM),
    **dict.fromkeys(["$windows.~bt", "$windows.~ws", "windows.old", "found.000", "lost+found", "__macosx"], _SYSTEM),
    # The thumbnails and snapshots of Synology's and QNAP's servers.
    **dict.fromkeys(["@eadir", "@__thumb", "#snapshot", "@recently-snapshot"], _SYSTEM),
}
# People give such names to albums too, so these count only in this spelling, or with this inside.
_BY_EXACT_NAME = {"RECYCLER": _RECYCLE_BIN, "RECYCLED": _RECYCLE_BIN}
_BY_NAME_AND_CONTENT = {
    "windows": ("System32", _SYSTEM),
    "appdata": ("Roaming", _SYSTEM),
    "library": ("Application Support", _SYSTEM),
    "captureone": ("Cache", LIBRARY),
    "trash": ("info", _RECYCLE_BIN),
}
_AT_THE_ROOT = {"dev", "proc", "sys", "usr", "System"}


def is_library(name: str) -> bool:
    """Whether a folder of this name belongs to an application whose database a new file in it would upset."""
    return name.casefold().endswith(_LIBRARY_ENDINGS)


def off_limits(name: str, holds: Container[str] = (), *, at_root: bool = False) -> str | None:
    """What kind of folder this is, if runs stay out of it. `holds` is the names in it, where they are known."""
    folded = name.casefold()
    if is_library(name):
        return LIBRARY
    if folded.endswith(_BUNDLE_ENDINGS) or (at_root and name in _AT_THE_ROOT):
        return _SYSTEM
    if "CACHEDIR.TAG" in holds:
        return "a cache"
    sign, kind = _BY_NAME_AND_CONTENT.get(folded, ("", None))
    return _BY_NAME.get(folded) or _BY_EXACT_NAME.get(name) or (kind if kind and sign in holds else None)
