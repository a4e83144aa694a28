"""What goes into restoring one file, and what comes out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from unmurk.errors import UsageError
from unmurk.settings import Control

CODECS = ("h264", "hevc", "av1", "vp9", "prores", "ffv1")

Progress = Callable[[int, int], None]  # Frames done, and frames expected.


def _option(default: Any, help: str, **facts: Any) -> Any:
    return field(default=default, metadata={"help": help, **facts})


@dataclass(frozen=True)
class FileOptions:
    """How results are written. The command and the HTTP API derive their options from `FILE_CONTROLS`.

    Args:
        strip_metadata: write only what is needed to show the picture and play its sound.
        compatible: clips become 8-bit SDR H.264 MP4, and HEIC and RAW become JPEG.
        codec: for clips, one of `CODECS`.
        quality: from 1 to 100, for lossy stills and for clips.
        salvage: keep what decodes of a cut-off or damaged clip, which is otherwise refused.

    Raises:
        UsageError: for a value that is not allowed, or two that contradict each other.
    """

    strip_metadata: bool = _option(False, "Keep only what is needed to show the picture: no place, date or camera.")
    compatible: bool = _option(False, "Write clips as 8-bit H.264 MP4, and HEIC or RAW as JPEG.")
    codec: str | None = _option(None, f"For clips: {', '.join(CODECS)}.", choices=CODECS, metavar="NAME")
    quality: int | None = _option(
        None, "For clips and lossy pictures.", limits=(1, 100), is_whole=True, metavar="1..100"
    )
    salvage: bool = _option(False, "Keep what decodes of a cut-off or damaged clip, and say what was lost.")

    def __post_init__(self) -> None:
        for name, control in FILE_CONTROLS.items():
            object.__setattr__(self, name, control.checked(getattr(self, name)))
        if self.compatible and self.codec not in (None, "h264"):
            raise UsageError(f"--compatible writes H.264, not {self.codec}", "leave out --codec or --compatible")


FILE_CONTROLS: Mapping[str, Control] = {
    each.name: Control(each.name, each.default, **each.metadata) for each in fields(FileOptions)
}


@dataclass(frozen=True)
class Restored:
    """What was done to one file."""

    task: str  # "dark", "haze", "both" or "fine"
    changed: bool  # Whether any pixel was restored.
    notes: tuple[str, ...] = ()  # For the user: a change of format, or something that could not be carried.
