"""What goes into restoring one file, and what comes out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from unmurk.engine.amounts import Amounts
from unmurk.errors import UsageError
from unmurk.media.codec import GAMUTS
from unmurk.media.containers import CODECS, CONTAINERS
from unmurk.media.formats import STILL_FORMATS
from unmurk.settings import Control

_FORMATS = tuple(suffix[1:] for suffix in (*(s for s, codec in STILL_FORMATS.items() if codec.writable), *CONTAINERS))

type Progress = Callable[[int, int], None]  # Frames done, and frames expected.


class _FormatControl(Control):
    """Takes a suffix in either case, with or without its dot."""

    def checked(self, value: Any) -> Any:
        return super().checked(value.lower().removeprefix(".") if isinstance(value, str) else value)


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
        format: the suffix that `output_suffix` gives to every picture, or to every clip if it is a clip's. "same"
            keeps each file's own, HEIC too, which None makes TIFF.
        depth: 8 or 16 bits in each sample of a picture.
        long_edge: the most pixels on a picture's longer side. No picture is enlarged.
        gamut: the colours that a camera RAW is developed into. Other pictures keep their own.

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
    format: str | None = _option(
        None, "The format of pictures, or of clips, as a suffix.", choices=("same", *_FORMATS), metavar="EXT|same"
    )
    depth: int | None = _option(None, "Bits in a picture's samples.", limits=(8, 16), is_whole=True, metavar="8|16")
    long_edge: int | None = _option(
        None, "Reduce pictures to this on their longer side.", limits=(1, 100_000), is_whole=True, metavar="PIXELS"
    )
    gamut: str = _option("srgb", "The colours that camera RAW is developed into.", choices=tuple(GAMUTS))

    def __post_init__(self) -> None:
        for name, control in FILE_CONTROLS.items():
            object.__setattr__(self, name, control.checked(getattr(self, name)))
        if self.compatible and self.codec not in (None, "h264"):
            raise UsageError(f"--compatible writes H.264, not {self.codec}", "leave out --codec or --compatible")
        if self.compatible and self.suffix in CONTAINERS and self.suffix != ".mp4":
            raise UsageError(f"--compatible writes MP4, not {self.format}", "leave out --format or --compatible")
        if self.depth not in (None, 8, 16):
            raise UsageError(f"depth is {self.depth}", "use 8 or 16")
        if self.depth == 16 and (codec := STILL_FORMATS.get(self.suffix)) and codec.bits == 8:
            raise UsageError(f"{codec.name} holds 8 bits, not 16", "use --format tif or png, or leave out --depth")

    @property
    def suffix(self) -> str:
        """Of `format`, with its dot; empty where files keep their own."""
        return "" if self.format in (None, "same") else f".{self.format}"


FILE_CONTROLS: Mapping[str, Control] = {
    each.name: (_FormatControl if each.name == "format" else Control)(each.name, each.default, **each.metadata)
    for each in fields(FileOptions)
}


@dataclass(frozen=True)
class Restored:
    """What was done to one file."""

    task: str  # "dark", "haze", "both", "noise", "adjusted" or "fine"
    changed: bool  # Whether any pixel was restored.
    notes: tuple[str, ...] = ()  # For the user: a change of format, or something that could not be carried.
    amounts: Amounts | None = None  # Of a picture, or of its first restored page. In a clip they change with time.
