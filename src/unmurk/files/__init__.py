"""One file to one file. The command, the server and the cluster all call `restore_file`."""

from unmurk.files.names import check_target, is_clip, is_media, output_suffix
from unmurk.files.options import CODECS, FILE_CONTROLS, FileOptions, Restored
from unmurk.files.restore import restore_file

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
]
