"""How much a file holds, by its header, and so what work on it may take."""

from dataclasses import dataclass, replace
from pathlib import Path

from unmurk.files import is_clip
from unmurk.scheduler.watchdog import Allowance

# Each allowance is several times what the most demanding sound file was measured to need.
HEADER_SECONDS = 10.0  # Mostly for imports.
BASE_SECONDS = 30.0  # One tile of a large model, or the compilation of a pixel loop.
SECONDS_PER_MEGAPIXEL = 20.0  # Decoding or encoding.
SECONDS_PER_MEGABYTE = 0.2  # Copying a long clip, or reading it to its end.
BASE_BYTES = 2e9
BYTES_PER_PIXEL = 128  # A few copies in floating point.
BYTES_PER_FILE_BYTE = 8
FRAMES_IN_FLIGHT = 32  # A video encoder takes in many frames before it gives one out.


@dataclass(frozen=True)
class Extent:
    """The size of a picture or a clip. All but `file_bytes` is 0 while the header is unread."""

    file_bytes: int
    is_clip: bool = False
    width: int = 0  # Of the first page or frame, as it is shown.
    height: int = 0
    pixels: int = 0  # In all of a picture's pages, or in one frame of a clip.

    def as_picture(self) -> Extent:
        """For work on one frame of a clip."""
        return replace(self, is_clip=False)

    def allowance(self, base_seconds: float | None = None) -> Allowance:
        pixels = self.pixels * (FRAMES_IN_FLIGHT if self.is_clip else 1)
        seconds = (SECONDS_PER_MEGAPIXEL * pixels + SECONDS_PER_MEGABYTE * self.file_bytes) / 1e6
        memory = BYTES_PER_PIXEL * pixels + BYTES_PER_FILE_BYTE * self.file_bytes
        return Allowance((base_seconds or BASE_SECONDS) + seconds, BASE_BYTES + memory)


def header_allowance(path: Path) -> Allowance:
    return Extent(path.stat().st_size).allowance(HEADER_SECONDS)


def read_extent(path: Path) -> Extent:
    """Read a file's header. This runs native decoders, so call it only in a worker."""
    if is_clip(path):
        from unmurk.media.video import probe

        clip = probe(path)
        sizes = [(clip.width, clip.height)]
    else:
        from unmurk.media.stills import read_sizes

        sizes = read_sizes(path)
    return Extent(path.stat().st_size, is_clip(path), *sizes[0], sum(width * height for width, height in sizes))
