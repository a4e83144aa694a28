"""What a format of stills declares, and what its module provides."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Protocol, cast

if TYPE_CHECKING:
    from unmurk.media.contents import Contents
    from unmurk.media.picture import Picture, Size

GAMUTS = {"srgb": 1, "p3": 12, "rec2020": 9}  # With their primaries' code points in ITU-T H.273.


class Holds(Flag):
    """What a format can hold of a picture. Lost metadata needs no flag: `media.contents` finds it in the result."""

    NOTHING = 0
    GREY = auto()
    ALPHA = auto()
    FLOAT = auto()
    BANDS = auto()  # Channels that are neither colour nor alpha.
    PAGES = auto()
    VIEWS = auto()
    ANIMATION = auto()
    ICC = auto()
    ORIENTATION = auto()
    HDR = auto()  # PQ and HLG.
    GAIN_MAP = auto()


class Reader(Protocol):
    """An open file, of which only the header has been parsed."""

    sizes: list[Size]  # Of each frame, upright.

    def contents(self) -> Contents:
        """All that the file holds besides its frames, whether or not it is understood."""

    def decode(self, options: ReadOptions) -> Picture: ...


@dataclass(frozen=True)
class ReadOptions:
    """What the caller asks of a decoder. One that has no such choice takes no notice."""

    gamut: str = "srgb"  # To develop a RAW into: one of `GAMUTS`.
    draft: bool = False  # The pixels are only to be measured, so they may be reduced to save time.


@dataclass(frozen=True)
class WriteOptions:
    """What the caller asks of an encoder."""

    quality: int | None = None  # From 1 to 100. None follows the source.
    threads: int = 1


class Module(Protocol):
    """A module of `media.codecs`. Given a damaged file, it may raise any exception."""

    Reader: Callable[[Path], Reader]

    def write(self, picture: Picture, file: BinaryIO, options: WriteOptions) -> None:
        """Encode a picture that `media.fit` has made ready. A format that is only read has no `write`."""

    def strip(self, data: bytes) -> bytes:
        """Rebuild a file from only what shows its picture, with no re-encoding. Without `strip`, `write` does that."""


@dataclass(frozen=True, eq=False)
class Codec:
    """A format of stills.

    Args:
        module_name: in `media.codecs`. It is imported when a file needs it, so that planning a run loads no decoder.
        suffixes: in lower case, the usual one first.
        signature: a regular expression that matches the start of a file, within its first 64 bytes.
        holds: nothing, if the format is only read.
        bits: the most bits in an integer sample that is written.
        max_exif: the most bytes of EXIF that all readers take.
        extra: the package's extra that writing needs. Such a format is written only on request.
        caveat: what a picture of another format loses by becoming this one.
    """

    name: str
    module_name: str
    suffixes: tuple[str, ...]
    signature: bytes
    holds: Holds = Holds.NOTHING
    bits: int = 8
    max_side: int = 2**31 - 1
    max_exif: int = 2**31 - 1
    extra: str = ""
    caveat: str = ""

    @property
    def writable(self) -> bool:
        return bool(self.holds)

    @property
    def module(self) -> Module:
        return cast(Module, import_module(f"unmurk.media.codecs.{self.module_name}"))
