"""One file to one file. The command, the server and the cluster all call `restore_file`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unmurk.files.names import check_target, is_clip, is_media, output_suffix
from unmurk.files.options import CODECS, FILE_CONTROLS, FileOptions, Restored
from unmurk.files.restore import restore_file

if TYPE_CHECKING:
    from unmurk.files.series import restore_series

__all__ = [
    "CODECS",
    "FILE_CONTROLS",
    "FileOptions",
    "Restored",
    "check_target",
    "is_clip",
    "is_media",
    "output_suffix",
    "restore_file",
    "restore_series",
]


def __getattr__(name: str) -> Any:
    # It loads the engine, which planning a run does without.
    if name != "restore_series":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.series").restore_series
