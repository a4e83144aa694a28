"""What planning and running ask of a file or folder, wherever it is stored."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Self

OWN_PREFIX = ".unmurk"  # All that a run leaves in a folder, apart from results, has a name that starts so.


class Kind(Enum):
    FILE = auto()
    FOLDER = auto()
    FOLDER_LINK = auto()
    SPECIAL = auto()  # A pipe, socket or device: reading one could block for ever.
    MISSING = auto()


def digest(*texts: str, length: int = 16) -> str:
    """A one-way hash of `texts`, as `length` hexadecimal digits."""
    return hashlib.sha256("\0".join(texts).encode(errors="surrogatepass")).hexdigest()[:length]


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

    def legal_name(self, name: str) -> str:
        """`name`, changed as far as it must be for a file in this folder."""
        return name

    def absolute(self) -> Self:
        """The same location, spelled so that it does not depend on the working directory."""
        return self

    def resolved(self) -> Self:
        """The same location, absolute and with links followed."""
        return self

    @abstractmethod
    def real_parts(self) -> tuple[str, ...]:
        """The steps from the root, with links followed."""

    def identity(self) -> Hashable:
        """Equal for all spellings of one file or folder, links included."""
        return self.address

    def lineage(self) -> set[Hashable]:
        """The identities of this location and of every folder above it."""
        step = self.resolved()
        found = {step.identity()}
        while step.parent != step:
            step = step.parent
            found.add(step.identity())
        return found

    @abstractmethod
    def kind(self) -> Kind:
        """What is here, with links followed."""

    @abstractmethod
    def entries(self) -> Iterator[tuple[str, Kind]]:
        """The names in this folder, in no order."""

    @abstractmethod
    def stamps(self, names: Collection[str]) -> dict[str, str]:
        """A stamp for each of `names` that is taken in this folder, which need not exist.

        A stamp is read without opening the file, and changes whenever the content does. It may change at other times.
        """

    def stamp(self) -> str | None:
        """This file's stamp, or None if its name is free."""
        return self.parent.stamps([self.name]).get(self.name)

    @abstractmethod
    def read_small_files(self, names: Collection[str]) -> dict[str, bytes]:
        """The content of those of `names` that are files in this folder, which need not exist."""

    @abstractmethod
    def write_bytes(self, content: bytes, *, durable: bool = True) -> None:
        """Replace this file, whole or not at all. `durable` waits until a power cut could not undo that."""

    @abstractmethod
    def make_folder(self) -> None: ...

    @abstractmethod
    def reading(self) -> AbstractContextManager[Path]:
        """A local path with this file's content."""

    @abstractmethod
    def staging(self) -> AbstractContextManager[Path]:
        """An empty local folder in which to prepare this file. It goes at the end, with all that is in it."""

    @abstractmethod
    def publish(self, staged: Path) -> None:
        """Replace this file, whole or not at all, by one that `atomic_write` made in a staging folder."""
