"""Where inputs and outputs live: one interface over local paths and object-store URLs."""

# A listing makes millions of places, and a Path costs several times the memory and time of a string.
# ruff: noqa: PTH110, PTH111, PTH112, PTH113, PTH116, PTH118, PTH119, PTH120

import os
import re
import stat
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from unmurk.errors import UsageError


class Kind(Enum):
    FILE = auto()
    FOLDER = auto()
    FOLDER_LINK = auto()
    SPECIAL = auto()  # A pipe, socket or device: reading one could block for ever.
    MISSING = auto()


@dataclass(frozen=True, slots=True)
class Location(ABC):
    """A file or folder, spelled as the user gave it. Failures are raised as OSError or UnmurkError."""

    address: str

    def __str__(self) -> str:
        return self.address

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def parent(self) -> Self: ...

    @abstractmethod
    def __truediv__(self, name: str) -> Self: ...

    @abstractmethod
    def absolute(self) -> Self:
        """The same place, spelled so that it does not depend on the working directory."""

    @abstractmethod
    def real_parts(self) -> tuple[str, ...]:
        """The steps from the root, with links followed."""

    @abstractmethod
    def identity(self) -> Hashable:
        """Equal for all spellings of one file or folder, links included."""

    @abstractmethod
    def lineage(self) -> set[Hashable]:
        """The identities of this place and of every folder above it."""

    @abstractmethod
    def kind(self) -> Kind:
        """What is here, with links followed."""

    @abstractmethod
    def entries(self) -> Iterator[tuple[str, Kind]]:
        """The names in this folder, in no order."""

    @abstractmethod
    def existing(self, names: list[str]) -> set[str]:
        """Those of `names` that are taken in this folder, which need not exist."""

    @abstractmethod
    def make_folder(self) -> None: ...

    @abstractmethod
    def reading(self) -> AbstractContextManager[Path]:
        """A local path with this file's content."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[Path]:
        """A local path whose content, if any is written, becomes this file's."""


@dataclass(frozen=True, slots=True)
class LocalPath(Location):
    @property
    def name(self) -> str:
        name = os.path.basename(self.address)
        return self.real_parts()[-1].strip(":/\\") if name in ("", ".", "..") else name

    @property
    def parent(self) -> Self:
        return type(self)(os.path.dirname(self.address) or ".")

    def __truediv__(self, name: str) -> Self:
        return type(self)(name if self.address == "." else os.path.join(self.address, name))

    def absolute(self) -> Self:
        return type(self)(str(Path(self.address).absolute()))

    def real_parts(self) -> tuple[str, ...]:
        return Path(os.path.realpath(self.address)).parts

    def identity(self) -> Hashable:
        try:
            status = os.stat(self.address)
        except OSError:
            return self.real_parts()
        # Some network drives number every file 0.
        return (status.st_dev, status.st_ino) if status.st_ino else self.real_parts()

    def lineage(self) -> set[Hashable]:
        real = Path(*self.real_parts())
        return {LocalPath(str(path)).identity() for path in (real, *real.parents)}

    def kind(self) -> Kind:
        try:
            mode = Path(self.address).stat().st_mode
        except (FileNotFoundError, NotADirectoryError):
            return Kind.MISSING
        return Kind.FILE if stat.S_ISREG(mode) else Kind.FOLDER if stat.S_ISDIR(mode) else Kind.SPECIAL

    def entries(self) -> Iterator[tuple[str, Kind]]:
        with os.scandir(self.address) as entries:
            for entry in entries:
                yield entry.name, _kind_of(entry)

    def existing(self, names: list[str]) -> set[str]:
        # Asked one by one, since only the disk knows whether it tells A.jpg from a.jpg.
        return {name for name in names if os.path.lexists((self / name).address)}

    def make_folder(self) -> None:
        Path(self.address).mkdir(parents=True, exist_ok=True)

    def reading(self) -> AbstractContextManager[Path]:
        return nullcontext(Path(self.address))

    writing = reading


def _kind_of(entry: os.DirEntry[str]) -> Kind:
    if entry.is_symlink():
        if os.path.isdir(entry):
            return Kind.FOLDER_LINK
        # A broken link counts as a file, so that it is reported as a picture that cannot be read.
        return Kind.SPECIAL if os.path.exists(entry) and not os.path.isfile(entry) else Kind.FILE
    return Kind.FILE if entry.is_file() else Kind.FOLDER if entry.is_dir() else Kind.SPECIAL


def locate(address: str) -> Location:
    """The place that a path or a URL names."""
    url = re.match(r"([a-z][a-z0-9+]+)://(.*)", address, re.IGNORECASE | re.DOTALL)
    if not url:
        if not address:
            raise UsageError("a path is empty")
        # Shells leave the ~ in --output=~/x alone.
        return LocalPath(str(Path(os.path.expanduser(address))))
    scheme, rest = url[1].lower(), url[2]
    if scheme == "file":
        return LocalPath(str(Path(unquote(urlsplit(address).path))))
    if scheme not in ("s3", "s3a") or not rest.strip("/"):
        raise UsageError(f"cannot use {address}", "give a path, or a URL of the form s3://BUCKET/KEY")
    from unmurk.batch.s3 import S3Path

    return S3Path(f"s3://{rest.strip('/')}")
